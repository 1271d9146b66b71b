//! The forms in which a SPIR-V module is saved.

use lanescope_spirv::{Output, disassemble};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Encoding {
    #[default]
    Binary,
    Assembly,
    /// A header with an array.
    C,
    Rust,
}

impl Encoding {
    pub(crate) fn suffix(self) -> &'static str {
        match self {
            Encoding::Binary => "spv",
            Encoding::Assembly => "spvasm",
            Encoding::C => "spv.h",
            Encoding::Rust => "spv.rs",
        }
    }

    /// `name` is an identifier.
    pub(crate) fn encode(self, module: &Output, name: &str) -> Vec<u8> {
        let words = || word_list(&module.bytes(), 8, ", ", "    ");
        match self {
            Encoding::Binary => module.bytes(),
            Encoding::Assembly => disassemble(module).text.into(),
            Encoding::C => format!(
                "#pragma once\n#include <stdint.h>\n\nstatic const uint32_t {name}[] = {{\n{},\n}};\n",
                words()
            )
            .into(),
            Encoding::Rust => {
                let (name, count) = (name.to_uppercase(), module.words.len());
                format!("#[rustfmt::skip]\npub static {name}: [u32; {count}] = [\n{},\n];\n", words()).into()
            }
        }
    }
}

/// A binary module's words in hexadecimal, so many on each line, with nothing after the last.
pub fn word_list(binary: &[u8], per_line: usize, separator: &str, indent: &str) -> String {
    let words: Vec<_> =
        binary.as_chunks().0.iter().map(|&word| format!("{:#010x}", u32::from_le_bytes(word))).collect();
    let lines: Vec<_> =
        words.chunks(per_line).map(|line| format!("{indent}{}", line.join(separator))).collect();
    lines.join(",\n")
}
