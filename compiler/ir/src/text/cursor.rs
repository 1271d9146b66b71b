//! Reads words, names, numbers and punctuation. The cursor always rests at the start of a token.

use lanescope_source::{Anchor, Code, Diagnostic, Span};

use super::notation::{is_word_char, parse_unsigned};
use crate::Name;

pub(super) type Parsed<T> = Result<T, Box<Diagnostic>>;

pub(super) struct Cursor<'t> {
    text: &'t str,
    at: usize,
    /// The end of the last token.
    end: usize,
}

/// A name, and the number that tells it from others like it.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Key {
    /// `None` for a bare number.
    pub name: Option<Name>,
    number: Option<u64>,
}

impl<'t> Cursor<'t> {
    pub(super) fn new(text: &'t str) -> Self {
        let mut cursor = Cursor { text, at: 0, end: 0 };
        cursor.advance(if text.starts_with('\u{feff}') { '\u{feff}'.len_utf8() } else { 0 });
        cursor
    }

    pub(super) fn rest(&self) -> &'t str {
        &self.text[self.at..]
    }

    pub(super) fn position(&self) -> usize {
        self.at
    }

    fn advance(&mut self, bytes: usize) {
        self.end = self.at + bytes;
        let mut rest = self.text[self.end..].trim_start();
        while rest.starts_with("//") {
            rest = rest.split_once(['\n', '\r']).map_or("", |(_, next)| next.trim_start());
        }
        self.at = self.text.len() - rest.len();
    }

    fn take(&mut self, token: &'t str) -> &'t str {
        if !token.is_empty() {
            self.advance(token.len());
        }
        token
    }

    /// Whether more of the current instruction or declaration follows.
    pub(super) fn line_goes_on(&self) -> bool {
        !(self.rest().is_empty() || self.sees("}") || self.text[self.end..self.at].contains(['\n', '\r']))
    }

    /// From `start` to the end of the last token.
    pub(super) fn span_from(&self, start: usize) -> Span {
        Span { anchor: Anchor::FILE, start: start as u32, end: self.end.max(start) as u32 }
    }

    pub(super) fn error_from<T>(&self, start: usize, message: impl Into<String>) -> Parsed<T> {
        Err(Box::new(Diagnostic::error(Code::Syntax, self.span_from(start), message)))
    }

    pub(super) fn expected<T>(&self, what: &str) -> Parsed<T> {
        let length = self.peek_word().len().max(self.rest().chars().next().map_or(0, char::len_utf8));
        let span = Span { end: (self.at + length) as u32, ..self.span_from(self.at) };
        Err(Box::new(Diagnostic::error(Code::Syntax, span, format!("expected {what}"))))
    }

    pub(super) fn sees(&self, punctuation: &str) -> bool {
        self.rest().starts_with(punctuation)
    }

    /// Takes a whole word, or punctuation.
    pub(super) fn eat(&mut self, token: &str) -> bool {
        let found =
            if token.starts_with(is_word_char) { self.peek_word() == token } else { self.sees(token) };
        if found {
            self.advance(token.len());
        }
        found
    }

    pub(super) fn expect(&mut self, token: &str) -> Parsed<()> {
        if self.eat(token) { Ok(()) } else { self.expected(&format!("`{token}`")) }
    }

    fn peek_while(&self, accepts: impl Fn(char) -> bool) -> &'t str {
        self.rest().split(|c| !accepts(c)).next().unwrap_or_default()
    }

    pub(super) fn peek_word(&self) -> &'t str {
        self.peek_while(is_word_char)
    }

    /// Takes a word that `meaning` knows.
    pub(super) fn word<T>(&mut self, what: &str, meaning: impl FnOnce(&str) -> Option<T>) -> Parsed<T> {
        let word = self.peek_word();
        let Some(meant) = meaning(word).filter(|_| !word.is_empty()) else { return self.expected(what) };
        self.take(word);
        Ok(meant)
    }

    pub(super) fn number(&mut self) -> Parsed<u32> {
        self.word("a 32-bit number", |word| parse_unsigned(word)?.try_into().ok())
    }

    pub(super) fn peek_literal(&self) -> &'t str {
        self.peek_while(|c| is_word_char(c) || matches!(c, '.' | '-' | '+' | ':'))
    }

    pub(super) fn literal(&mut self) -> &'t str {
        self.take(self.peek_literal())
    }

    pub(super) fn string(&mut self) -> Parsed<Name> {
        let Some(mut rest) = self.rest().strip_prefix('"') else { return self.expected("a string") };
        let mut text = String::new();
        while let Some(stop) = rest.find(['"', '\\', '\n']) {
            text.push_str(&rest[..stop]);
            rest = &rest[stop..];
            if let Some(after) = rest.strip_prefix('"') {
                self.advance(self.rest().len() - after.len());
                return Ok(text.into());
            }
            let Some((escaped, after)) = unescape(rest) else { break };
            text.push(escaped);
            rest = after;
        }
        self.expected("a string that ends on its line, with no escapes but `\\\"`, `\\\\` and `\\u{...}`")
    }

    /// A word or a string.
    pub(super) fn name(&mut self) -> Parsed<Name> {
        if self.sees("\"") { self.string() } else { self.word("a name", |word| Some(word.into())) }
    }

    /// The name of a function or a global, which may have dots.
    pub(super) fn symbol(&mut self) -> Parsed<Name> {
        match self.peek_while(|c| is_word_char(c) || c == '.') {
            "" => self.name(),
            symbol => Ok(self.take(symbol).into()),
        }
    }

    pub(super) fn key(&mut self) -> Parsed<Key> {
        if self.rest().starts_with(|c: char| c.is_ascii_digit()) {
            return Ok(Key { name: None, number: Some(self.word("a name", parse_unsigned)?) });
        }
        let name = Some(self.name()?);
        let number = if self.at == self.end && self.eat(".") { Some(self.number()?.into()) } else { None };
        Ok(Key { name, number })
    }
}

fn unescape(text: &str) -> Option<(char, &str)> {
    let rest = text.strip_prefix('\\')?;
    if let Some(after) = rest.strip_prefix(['"', '\\']) {
        return Some((rest.chars().next()?, after));
    }
    let (hex, after) = rest.strip_prefix("u{")?.split_once('}')?;
    Some((char::from_u32(u32::from_str_radix(hex, 16).ok()?)?, after))
}
