//! The binary encoding: instructions and strings as words.

use lanescope_ir::Scalar;
use smallvec::SmallVec;

pub(crate) type Id = u32;

pub const HEADER_WORDS: usize = 5;

/// The length of an instruction has 16 bits.
pub(crate) const MAX_INSTRUCTION_WORDS: usize = 0xffff;

/// The instructions that follow a module's header, each with its first word.
pub fn instructions(module: &[u32]) -> impl Iterator<Item = &[u32]> {
    let mut rest = module.get(HEADER_WORDS..).unwrap_or_default();
    std::iter::from_fn(move || {
        let length = (*rest.first()? >> 16).max(1);
        rest.split_off(..length as usize)
    })
}

/// A NUL ends a string, so what follows one in `text` is left out.
pub fn encode_string(text: &str) -> SmallVec<[u32; 8]> {
    let (whole, rest) = text.split('\0').next().unwrap_or_default().as_bytes().as_chunks();
    let mut last = [0; 4];
    last[..rest.len()].copy_from_slice(rest);
    whole.iter().chain([&last]).map(|&word| u32::from_le_bytes(word)).collect()
}

/// The string that `words` start with, and how many of them it takes.
pub fn decode_string(words: &[u32]) -> (String, usize) {
    let bytes: Vec<u8> =
        words.iter().flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0).collect();
    (String::from_utf8_lossy(&bytes).into_owned(), words.len().min(bytes.len() / 4 + 1))
}

/// A number of one or two words, the low one first.
pub(crate) fn decode_number(words: &[u32]) -> u64 {
    words.iter().rev().fold(0, |high, &word| high << 32 | u64::from(word))
}

/// The bits of a float's fraction, and the bias of its exponent.
pub(crate) fn float_format(scalar: Scalar) -> (u8, i32) {
    match scalar.bits {
        16 => (10, 15),
        32 => (23, 127),
        _ => (52, 1023),
    }
}
