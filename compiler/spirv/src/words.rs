//! The binary encoding: instructions and strings as words.

pub(crate) type Id = u32;

pub(crate) const HEADER_WORDS: usize = 5;

/// The instructions that follow a module's header, each with its first word.
pub(crate) fn instructions(module: &[u32]) -> impl Iterator<Item = &[u32]> {
    let mut rest = module.get(HEADER_WORDS..).unwrap_or_default();
    std::iter::from_fn(move || {
        let length = (*rest.first()? >> 16).max(1);
        rest.split_off(..length as usize)
    })
}

/// A NUL ends a string, so what follows one in `text` is left out.
pub(crate) fn encode_string(text: &str) -> Vec<u32> {
    let mut bytes: Vec<u8> = text.bytes().take_while(|&byte| byte != 0).collect();
    bytes.resize(bytes.len() / 4 * 4 + 4, 0);
    bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
}

/// The string that `words` start with, and how many of them it takes.
pub(crate) fn decode_string(words: &[u32]) -> (String, usize) {
    let bytes: Vec<u8> =
        words.iter().flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0).collect();
    (String::from_utf8_lossy(&bytes).into_owned(), words.len().min(bytes.len() / 4 + 1))
}
