//! The words of a script, line by line. `#` starts a comment, and a backslash joins two lines.

use std::ops::Range;
use std::str::FromStr;

use lanescope_source::{Code, Diagnostic};

use super::Fault;

/// Besides spaces.
const SEPARATORS: [char; 4] = [',', '(', ')', '|'];

#[derive(Clone)]
pub(super) struct Tokens<'a> {
    text: &'a str,
    /// Where the word last taken is.
    pub last: Range<usize>,
}

impl<'a> Tokens<'a> {
    pub(super) fn new(text: &'a str) -> Tokens<'a> {
        Tokens { text, last: 0..0 }
    }

    fn rest(&self) -> &'a str {
        &self.text[self.last.end..]
    }

    /// At the word last taken.
    pub(super) fn fault<T>(&self, message: impl Into<String>) -> Result<T, Fault> {
        Err(Diagnostic::error(Code::Syntax, self.last.clone(), message))
    }

    /// The next word on this line.
    pub(super) fn on_line(&mut self) -> Option<&'a str> {
        let mut rest = self.rest();
        loop {
            rest = rest
                .trim_start_matches(|c: char| c != '\n' && (c.is_whitespace() || SEPARATORS.contains(&c)));
            match rest
                .strip_prefix('\\')
                .and_then(|after| after.trim_start_matches([' ', '\t', '\r']).strip_prefix('\n'))
            {
                Some(next_line) => rest = next_line,
                None => break,
            }
        }
        let word = rest
            .split(|c: char| c.is_whitespace() || c == '#' || SEPARATORS.contains(&c))
            .next()
            .filter(|word| !word.is_empty())?;
        let start = self.text.len() - rest.len();
        self.last = start..start + word.len();
        Some(word)
    }

    /// The next word on any line.
    pub(super) fn anywhere(&mut self) -> Option<&'a str> {
        let mut ahead = self.clone();
        loop {
            if let Some(word) = ahead.on_line() {
                *self = ahead;
                return Some(word);
            }
            ahead.last.end += ahead.rest().find('\n')? + 1;
        }
    }

    pub(super) fn word(&mut self, what: &str) -> Result<&'a str, Fault> {
        self.on_line().map_or_else(|| self.fault(format!("expected {what} after this")), Ok)
    }

    /// Takes the next word on this line if `read` makes something of it.
    pub(super) fn next_if<T>(&mut self, read: impl FnOnce(&'a str) -> Option<T>) -> Option<T> {
        let mut ahead = self.clone();
        let value = read(ahead.on_line()?)?;
        *self = ahead;
        Some(value)
    }

    pub(super) fn eat(&mut self, keyword: &str) -> bool {
        self.next_if(|word| (word == keyword).then_some(())).is_some()
    }

    pub(super) fn expect(&mut self, keyword: &str) -> Result<(), Fault> {
        if self.eat(keyword) { Ok(()) } else { self.fault(format!("expected `{keyword}` after this")) }
    }

    pub(super) fn number<T: FromStr>(&mut self) -> Result<T, Fault> {
        let word = self.word("a number")?;
        word.parse().or_else(|_| self.fault(format!("`{word}` is not a number that fits here")))
    }

    /// A keyword and its number.
    pub(super) fn named<T: FromStr>(&mut self, keyword: &str) -> Result<T, Fault> {
        self.expect(keyword)?;
        self.number()
    }

    /// The value of the next word in a table. Case and a prefix such as `VK_COMPARE_OP_` do not count.
    pub(super) fn one_of<T: Copy>(&mut self, table: &[(&str, T)]) -> Result<T, Fault> {
        let word = self.word("a value")?;
        let lower = word.to_ascii_lowercase();
        let is_named = |name: &str| {
            lower.strip_suffix(name).is_some_and(|prefix| {
                prefix.is_empty() || (prefix.starts_with("vk_") && prefix.ends_with('_'))
            })
        };
        let longest = table.iter().filter(|row| is_named(row.0)).max_by_key(|row| row.0.len());
        longest.map_or_else(|| self.unsupported(word), |row| Ok(row.1))
    }

    pub(super) fn pair<T: FromStr>(&mut self) -> Result<[T; 2], Fault> {
        Ok([self.number()?, self.number()?])
    }

    /// The next keyword of a block, or `None` at its end.
    pub(super) fn within_block(&mut self) -> Result<Option<&'a str>, Fault> {
        self.anywhere().map_or_else(
            || self.fault("expected `END` after this"),
            |word| Ok((word != "END").then_some(word)),
        )
    }

    pub(super) fn end_line(&mut self) -> Result<(), Fault> {
        self.on_line().map_or(Ok(()), |word| self.fault(format!("`{word}` is not expected here")))
    }

    /// The lines after this one, up to the first that `ends` them or the end of the text.
    pub(super) fn lines_until(&mut self, ends: impl Fn(&str) -> bool) -> Range<usize> {
        let mut lines = self.rest().split_inclusive('\n');
        let start = self.last.end + lines.next().map_or(0, str::len);
        let end = start + lines.take_while(|line| !ends(line.trim())).map(str::len).sum::<usize>();
        self.last = end..end;
        start..end
    }

    pub(super) fn unsupported<T>(&self, word: &str) -> Result<T, Fault> {
        self.fault(format!("lanescope does not support `{word}` here"))
    }
}
