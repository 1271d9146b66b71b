//! Cuts assembly into tokens, and those into statements.

use std::ops::Range;

#[derive(Clone, Copy)]
pub(super) struct Token<'t> {
    /// As written, with any quotes.
    pub text: &'t str,
    pub start: u32,
}

impl Token<'_> {
    pub(super) fn range(self) -> Range<u32> {
        self.start..self.start + self.text.len() as u32
    }

    /// `OpenCL` and `OptNoneEXT` are not.
    pub(super) fn is_opcode(self) -> bool {
        self.text.strip_prefix("Op").is_some_and(|name| name.starts_with(|c: char| c.is_ascii_uppercase()))
    }

    /// The contents of a string, in which a backslash keeps the next character as it is.
    pub(super) fn string(self) -> Option<String> {
        let (mut characters, mut contents) = (self.text.strip_prefix('"')?.chars(), String::new());
        loop {
            match characters.next()? {
                '"' => return characters.next().is_none().then(|| contents.replace("\r\n", "\n")),
                '\\' => contents.push(characters.next()?),
                other => contents.push(other),
            }
        }
    }
}

pub(super) fn tokens(text: &str) -> Vec<Token<'_>> {
    let (bytes, mut tokens, mut at) = (text.as_bytes(), Vec::new(), 0);
    while let Some(&first) = bytes.get(at) {
        let rest = &bytes[at..];
        let length = match first {
            b';' => rest.iter().position(|&byte| byte == b'\n' || byte == b'\r').unwrap_or(rest.len()),
            _ if first.is_ascii_whitespace() => 1,
            _ => {
                let length = token_length(rest);
                tokens.push(Token { text: &text[at..at + length], start: at as u32 });
                length
            }
        };
        at += length;
    }
    tokens
}

fn token_length(bytes: &[u8]) -> usize {
    let (mut is_quoted, mut is_escaped) = (false, false);
    let ends = |&byte: &u8| {
        let is_plain = !is_escaped;
        is_quoted ^= is_plain && byte == b'"';
        is_escaped = is_plain && is_quoted && byte == b'\\';
        !is_quoted && (byte == b';' || byte.is_ascii_whitespace())
    };
    bytes.iter().position(ends).unwrap_or(bytes.len())
}

/// Each runs up to the next opcode or assignment, over any number of lines.
pub(super) fn statements<'a, 't>(mut tokens: &'a [Token<'t>]) -> impl Iterator<Item = &'a [Token<'t>]> {
    std::iter::from_fn(move || {
        let assigns = |at: usize| tokens.get(at + 1).is_some_and(|next| next.text == "=");
        let head = if assigns(0) { 2 + usize::from(!assigns(2)) } else { 1 };
        let length =
            (head..tokens.len()).find(|&at| tokens[at].is_opcode() || assigns(at)).unwrap_or(tokens.len());
        tokens.split_off(..length).filter(|statement| !statement.is_empty())
    })
}
