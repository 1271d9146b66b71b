//! The words and punctuation of the three languages, without blanks and comments.

use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// A name, a keyword or a part of a number.
    Word,
    /// With its quotes.
    String,
    /// From a `#` to the end of its line.
    Directive,
    /// One character.
    Punctuation,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Token {
    pub kind: Kind,
    pub range: Range<u32>,
}

fn is_in_word(character: char) -> bool {
    character == '_' || character.is_alphanumeric()
}

/// The length of the first line, with those that backslashes join to it.
fn line_length(text: &str) -> usize {
    let is_joined = |end: usize| text[..end].ends_with('\\') || text[..end].ends_with("\\\r");
    text.match_indices(['\n', '\r']).map(|(end, _)| end).find(|&end| !is_joined(end)).unwrap_or(text.len())
}

fn comment_length(text: &str, nests: bool) -> usize {
    let (mut depth, mut at) = (1, 2);
    while depth > 0 && at < text.len() {
        match text.as_bytes()[at..] {
            [b'*', b'/', ..] => (depth, at) = (depth - 1, at + 2),
            [b'/', b'*', ..] if nests => (depth, at) = (depth + 1, at + 2),
            _ => at += 1,
        }
    }
    at
}

fn string_length(text: &str) -> usize {
    let mut is_escaped = true;
    let ends = |character: char| {
        let was_escaped = std::mem::take(&mut is_escaped);
        is_escaped = character == '\\' && !was_escaped;
        !was_escaped && matches!(character, '"' | '\n')
    };
    text.find(ends).map_or(text.len(), |end| end + 1)
}

/// Block comments nest in WGSL alone.
pub(crate) fn tokenize(text: &str, comments_nest: bool) -> Vec<Token> {
    let (mut tokens, mut at) = (Vec::new(), 0);
    while let Some(first) = text[at..].chars().next() {
        let rest = &text[at..];
        let (kind, length) = match first {
            '/' if rest.starts_with("//") => (None, rest.find(['\n', '\r']).unwrap_or(rest.len())),
            '/' if rest.starts_with("/*") => (None, comment_length(rest, comments_nest)),
            '#' => (Some(Kind::Directive), line_length(rest)),
            '"' => (Some(Kind::String), string_length(rest)),
            _ if is_in_word(first) => (Some(Kind::Word), rest.find(|c| !is_in_word(c)).unwrap_or(rest.len())),
            _ => ((!first.is_whitespace()).then_some(Kind::Punctuation), first.len_utf8()),
        };
        tokens.extend(kind.map(|kind| Token { kind, range: at as u32..(at + length) as u32 }));
        at += length;
    }
    tokens
}
