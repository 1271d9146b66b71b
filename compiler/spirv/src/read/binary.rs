//! From the bytes of a `.spv` file to words.

use rspirv::spirv::MAGIC_NUMBER;

use crate::words::HEADER_WORDS;

const NEWEST_VERSION: u8 = 6;

/// The words of a module in either byte order, if its header is that of SPIR-V 1.0 to 1.6.
pub fn words(bytes: &[u8]) -> Result<Vec<u32>, String> {
    let (chunks, rest) = bytes.as_chunks();
    let order = [u32::from_le_bytes, u32::from_be_bytes]
        .into_iter()
        .find(|order| chunks.first().is_some_and(|&first| order(first) == MAGIC_NUMBER));
    let order = order.ok_or("this is not SPIR-V: word 0 is not its magic number")?;
    let words: Vec<u32> = chunks.iter().map(|&chunk| order(chunk)).collect();
    if words.len() < HEADER_WORDS || !rest.is_empty() {
        return Err(format!("the module is cut short at word {}", words.len()));
    }
    match words[1].to_be_bytes() {
        [0, 1, 0..=NEWEST_VERSION, 0] => Ok(words),
        [_, major, minor, _] => Err(format!(
            "word 1 gives the version {major}.{minor}, and lanescope reads SPIR-V 1.0 to 1.{NEWEST_VERSION}"
        )),
    }
}

/// The minor version in a module's header.
pub fn version(words: &[u32]) -> u8 {
    words.get(1).map_or(0, |word| word.to_be_bytes()[2])
}
