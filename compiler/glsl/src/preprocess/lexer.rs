//! Turns text into tokens, grouped into directives and the runs of code between them.
//!
//! Lexing never fails and needs no context: what is wrong with a token is for its reader to say.

use std::borrow::Cow;
use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::Arc;

use memchr::{memchr_iter, memchr2, memchr2_iter, memmem};
use rustc_hash::FxBuildHasher;

use crate::token::{TokenKind, Tokens};

/// A range of bytes in the text that was lexed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Place {
    pub start: u32,
    pub end: u32,
}

impl Place {
    pub(super) fn shifted(self, by: u32) -> Place {
        Place { start: self.start + by, end: self.end + by }
    }
}

/// The identifiers among some tokens, with most repeats left out: all that could be macros.
#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct Names {
    /// The hash and token index of each that only a `#define` can make a macro.
    pub ordinary: Vec<(u32, u32)>,
    /// The token index of each that may be predefined.
    pub reserved: Vec<u32>,
}

impl Names {
    pub(super) fn new(tokens: &Tokens) -> Names {
        let (mut names, mut recent) = (Names::default(), [(0, u32::MAX); 128]);
        for (&kind, token) in tokens.kinds().iter().zip(0..) {
            if kind != TokenKind::Identifier {
                continue;
            }
            let text = tokens.text(token as usize);
            let hash = hash_name(text);
            let seen = std::mem::replace(&mut recent[hash as usize % 128], (hash, token));
            if seen.0 == hash && tokens.text(seen.1 as usize) == text {
                continue;
            }
            if text.starts_with("GL_") || text.starts_with("__") || text == "VULKAN" {
                names.reserved.push(token);
            } else {
                names.ordinary.push((hash, token));
            }
        }
        names
    }
}

pub(super) fn hash_name(name: &str) -> u32 {
    FxBuildHasher.hash_one(name.as_bytes()) as u32
}

/// Tokens as they were written.
#[derive(Debug)]
pub(crate) struct Run {
    pub tokens: Arc<Tokens>,
    pub places: Vec<Place>,
    pub(super) names: Names,
}

impl Run {
    pub(super) fn new(tokens: Tokens, places: Vec<Place>) -> Run {
        Run { names: Names::new(&tokens), tokens: Arc::new(tokens), places }
    }

    /// Where some tokens are, or the end of the run if they lie past it.
    pub(super) fn place(&self, tokens: Range<usize>) -> Place {
        let end = self.places[tokens.end.min(self.places.len()) - 1].end;
        Place { start: self.places.get(tokens.start).map_or(end, |place| place.start), end }
    }

    /// Its tokens from `from` on, as they were written but for the amount of space.
    pub(super) fn text_from(&self, from: usize) -> String {
        let spaced = |token| if token > from && self.is_spaced(token) { " " } else { "" };
        (from..self.tokens.len()).flat_map(|token| [spaced(token), self.tokens.text(token)]).collect()
    }

    /// Whether white space or a comment comes before a token.
    pub(super) fn is_spaced(&self, token: usize) -> bool {
        self.places[token - 1].end != self.places[token].start
    }
}

pub(crate) struct Lexed {
    /// None is empty. A directive starts with its `#`, and no other run does.
    pub runs: Vec<Run>,
    /// Where a comment starts that the text does not close.
    pub open_comment: Option<u32>,
}

pub(crate) fn lex(text: &str) -> Lexed {
    let spliced = Spliced::new(text);
    let (text, bytes) = (&*spliced.text, spliced.text.as_bytes());
    let mut lexed = Lexed { runs: Vec::new(), open_comment: None };
    let (mut tokens, mut places) = (Tokens::for_text(text), Vec::with_capacity(bytes.len() / 2));
    let mut finish_run = |tokens: &mut Tokens, places: &mut Vec<Place>| {
        if !tokens.is_empty() {
            lexed.runs.push(Run::new(tokens.clone(), places.clone()));
            tokens.truncate(0);
            places.clear();
        }
    };
    let (mut at, mut starts_line) = (0, true);
    while let Some(&byte) = bytes.get(at) {
        match (byte, bytes.get(at + 1)) {
            (b' ' | b'\t' | 0x0b | 0x0c, _) => at += 1,
            (b'\n' | b'\r', _) => {
                if tokens.kind(0) == TokenKind::Hash {
                    finish_run(&mut tokens, &mut places);
                }
                (at, starts_line) = (at + 1, true);
            }
            (b'/', Some(b'/')) => at = line_end(bytes, at),
            (b'/', Some(b'*')) => match memmem::find(&bytes[at + 2..], b"*/") {
                Some(length) => at += length + 4,
                None => {
                    lexed.open_comment = Some(spliced.place(at..at + 1).start);
                    break;
                }
            },
            _ => {
                let (kind, length) = first_token(&text[at..]);
                if starts_line && kind == TokenKind::Hash {
                    finish_run(&mut tokens, &mut places);
                }
                tokens.push(kind, &text[at..at + length]);
                places.push(spliced.place(at..at + length));
                (at, starts_line) = (at + length, false);
            }
        }
    }
    finish_run(&mut tokens, &mut places);
    lexed
}

/// The kind and length of the token that `text`, which is not empty, starts with.
#[inline]
pub(crate) fn first_token(text: &str) -> (TokenKind, usize) {
    let bytes = text.as_bytes();
    match bytes {
        [b'a'..=b'z' | b'A'..=b'Z' | b'_', ..] => (TokenKind::Identifier, skip(bytes, 1, is_word)),
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => (TokenKind::Number, number_length(bytes)),
        [b'"', ..] => string(bytes),
        [0x80..=0xff, ..] => (TokenKind::Stray, skip(bytes, 1, |byte| byte >= 0x80)),
        _ => {
            let longest = match bytes {
                [b'<', b'<', b'=', ..] | [b'>', b'>', b'=', ..] => 3,
                [first, second, ..] if first == second || *second == b'=' => 2,
                _ => 1,
            };
            for length in (1..=longest).rev() {
                if let Some(kind) = TokenKind::from_spelling(&text[..length]) {
                    return (kind, length);
                }
            }
            (TokenKind::Stray, 1)
        }
    }
}

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

fn skip(bytes: &[u8], from: usize, wanted: impl Fn(u8) -> bool) -> usize {
    from + bytes[from..].iter().take_while(|&&byte| wanted(byte)).count()
}

fn line_end(bytes: &[u8], from: usize) -> usize {
    memchr2(b'\n', b'\r', &bytes[from..]).map_or(bytes.len(), |length| from + length)
}

/// Takes any suffix, so that `3D` can be pasted. Unlike C, it splits `0xE+1` and `1.0.xx`.
fn number_length(bytes: &[u8]) -> usize {
    let digits = |from| skip(bytes, from, |byte| byte.is_ascii_digit());
    let mut end = digits(0);
    if bytes.get(end) == Some(&b'.') {
        end = digits(end + 1);
    }
    if let [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] = bytes[end..] {
        end += 2;
    }
    skip(bytes, end, is_word)
}

/// A string that its line does not close is one stray token.
fn string(bytes: &[u8]) -> (TokenKind, usize) {
    let mut at = 1;
    loop {
        match bytes[at..] {
            [b'"', ..] => return (TokenKind::String, at + 1),
            [b'\\', b'"' | b'\\', ..] => at += 2,
            [] | [b'\n' | b'\r', ..] => return (TokenKind::Stray, at),
            _ => at += 1,
        }
    }
}

/// Text with each backslash and newline pair taken out.
struct Spliced<'a> {
    text: Cow<'a, str>,
    /// For each splice, its offset in `text` and the bytes removed up to and including it.
    splices: Vec<(usize, usize)>,
}

impl<'a> Spliced<'a> {
    fn new(original: &'a str) -> Spliced<'a> {
        let (mut text, mut splices, mut copied) = (String::new(), Vec::new(), 0);
        for at in memchr_iter(b'\\', original.as_bytes()) {
            let length = match original.as_bytes()[at + 1..] {
                [b'\r', b'\n', ..] => 3,
                [b'\r' | b'\n', ..] => 2,
                _ => continue,
            };
            text.push_str(&original[copied..at]);
            copied = at + length;
            splices.push((text.len(), copied - text.len()));
        }
        let text = if splices.is_empty() { original.into() } else { (text + &original[copied..]).into() };
        Spliced { text, splices }
    }

    /// Where a range that is not empty was in the original.
    #[inline]
    fn place(&self, range: Range<usize>) -> Place {
        let original = |offset: usize| {
            let before = self.splices.partition_point(|splice| splice.0 <= offset);
            (offset + before.checked_sub(1).map_or(0, |last| self.splices[last].1)) as u32
        };
        Place { start: original(range.start), end: original(range.end - 1) + 1 }
    }
}

/// The offsets at which the lines of a text start, after the first.
#[derive(PartialEq, Eq)]
pub(super) struct Lines(Vec<u32>);

impl Lines {
    pub(super) fn new(text: &str) -> Lines {
        let breaks =
            memchr2_iter(b'\n', b'\r', text.as_bytes()).filter(|&at| !text[at..].starts_with("\r\n"));
        Lines(breaks.map(|at| at as u32 + 1).collect())
    }

    /// Counted from 0.
    pub(super) fn line_of(&self, offset: u32) -> i64 {
        self.0.partition_point(|&start| start <= offset) as i64
    }
}
