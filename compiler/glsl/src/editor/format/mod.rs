//! The formatter. It changes only the blanks between tokens and comments, and never a line break:
//! authors lay out matrices and long expressions with care, and `__LINE__` keeps its values.
//!
//! It reads tokens, not syntax, so it needs no options and works on every branch of an `#if`. What is
//! not GLSL is left as it is, and no edit is given out before the result is seen to have the same tokens.

mod foreign;
mod indent;
mod spacing;

use std::ops::{Range, RangeInclusive};

use indent::Indenter;
use lanescope_language::editor::{Edits, Indent};
use spacing::Spacer;

use crate::preprocess::{comments, lex};
use crate::token::TokenKind;

#[derive(Clone, Copy)]
struct Token<'a> {
    kind: TokenKind,
    text: &'a str,
}

struct Formatter<'a> {
    text: &'a str,
    indent: Indent,
    edits: Edits,
}

/// The edits that format a file, as far as they end `within` some bytes. `None` if they would change more
/// than its blanks, which is a fault of the formatter's.
pub(super) fn format(text: &str, indent: Indent, within: RangeInclusive<usize>) -> Option<Edits> {
    let mut edits = layout(text, Indent { width: indent.width.clamp(1, 16), ..indent });
    edits.retain(|(bytes, _)| within.contains(&bytes.end));
    differ_only_in_blanks(text, &edited(text, &edits)).then_some(edits)
}

/// A whole file after [`format`].
pub fn formatted(text: &str, indent: Indent) -> Option<String> {
    format(text, indent, 0..=text.len()).map(|edits| edited(text, &edits))
}

fn edited(text: &str, edits: &Edits) -> String {
    let (mut result, mut end) = (String::new(), 0);
    for (range, replacement) in edits {
        result.extend([&text[end..range.start], replacement]);
        end = range.end;
    }
    result + &text[end..]
}

/// Whether two texts have the same tokens in the same directives, and the same comments.
fn differ_only_in_blanks(one: &str, other: &str) -> bool {
    let tokens = |text: &str| lex(text.trim_start_matches('\u{feff}')).runs.into_iter().map(|run| run.tokens);
    let is_visible = |byte: &u8| !byte.is_ascii_whitespace() && *byte != 0x0b;
    tokens(one).eq(tokens(other)) && one.bytes().filter(is_visible).eq(other.bytes().filter(is_visible))
}

fn layout(text: &str, indent: Indent) -> Edits {
    let mark = text.len() - text.trim_start_matches('\u{feff}').len();
    let mut formatter = Formatter { text, indent, edits: Vec::new() };
    let (mut indenter, mut spacer, mut end) = (Indenter::new(indent.width), Spacer::default(), mark);
    let runs = lex(&text[mark..]).runs;
    let mut foreign = foreign::foreign_tokens(&text[mark..], &runs).into_iter();
    for run in &runs {
        let place =
            |token: usize| mark + run.places[token].start as usize..mark + run.places[token].end as usize;
        if run.tokens.kind(0) == TokenKind::Hash {
            formatter.gap(end..place(0).start, None, None, None);
            indenter.directive(run.tokens.text(1));
            end = place(run.tokens.len() - 1).end;
            continue;
        }
        for (index, (kind, spelling)) in run.tokens.iter().enumerate() {
            let (token, gap) = (Token { kind, text: spelling }, end..place(index).start);
            end = place(index).end;
            if foreign.next() == Some(true) {
                continue;
            }
            let line_start = line_start(&text[gap.clone()], gap.start == mark).map(|at| gap.start + at);
            let old = line_start.map(|start| indent.measure(leading_blanks(&text[start..gap.end])));
            let (column, of_comments) = indenter.token(token, old);
            formatter.gap(gap, spacer.token(token), old.map(|_| column), Some(of_comments));
        }
    }
    formatter.last_gap(end);
    formatter.edits
}

/// A line splice joins what is around it, so such a gap stays as it is.
fn has_splice(gap: &str) -> bool {
    gap.contains("\\\n") || gap.contains("\\\r")
}

/// Where the last line of a gap starts, if it does so in the gap and can be indented.
fn line_start(gap: &str, starts_file: bool) -> Option<usize> {
    let start = gap.rfind(['\n', '\r']).map(|at| at + 1).or(starts_file.then_some(0))?;
    let is_in_comment = comments(gap).any(|comment| comment.start < start && start < comment.end);
    (!is_in_comment && !has_splice(gap)).then_some(start)
}

fn leading_blanks(text: &str) -> &str {
    &text[..text.len() - text.trim_start_matches([' ', '\t']).len()]
}

impl Formatter<'_> {
    fn replace(&mut self, range: Range<usize>, replacement: String) {
        if self.text[range.clone()] != replacement {
            self.edits.push((range, replacement));
        }
    }

    /// Lays out what is between two tokens. Where an argument is `None`, that blank stays as it is.
    fn gap(
        &mut self,
        gap: Range<usize>,
        is_spaced: Option<bool>,
        column: Option<usize>,
        of_comments: Option<usize>,
    ) {
        let text = &self.text[gap.clone()];
        if has_splice(text) {
            return;
        }
        let mut start = 0;
        for comment in comments(text) {
            // The later lines of a comment may be aligned with its first, and code is often commented out at the margin.
            let is_at_margin =
                text[..comment.start].ends_with(['\n', '\r']) || gap.start + comment.start == 0;
            let is_last_on_line = text[comment.end..].contains(['\n', '\r']);
            let own = of_comments.filter(|_| !text[comment.clone()].contains('\n') && !is_at_margin);
            self.blank(
                gap.start + start..gap.start + comment.start,
                if is_last_on_line { own } else { column },
            );
            start = comment.end;
        }
        match is_spaced {
            _ if start > 0 || column.is_some() || text.contains(['\n', '\r']) => {
                self.blank(gap.start + start..gap.end, column);
            }
            Some(is_spaced) => self.replace(gap, if is_spaced { " " } else { "" }.into()),
            None => {}
        }
    }

    /// Empties the lines that end within a blank, and indents the one that starts there.
    fn blank(&mut self, range: Range<usize>, column: Option<usize>) {
        let text = &self.text[range.clone()];
        let starts_file = self.text[..range.start].trim_start_matches('\u{feff}').is_empty();
        let Some(last_line) = text.rfind(['\n', '\r']).map(|at| at + 1).or(starts_file.then_some(0)) else {
            return;
        };
        // With no blank after it, a backslash would join two lines.
        let is_after_backslash = self.text[..range.start].ends_with('\\');
        let kept = text.find(['\n', '\r']).filter(|_| is_after_backslash).unwrap_or(0);
        let breaks: String = [&text[..kept]].into_iter().chain(text.matches(['\n', '\r'])).collect();
        let indentation =
            column.map_or_else(|| text[last_line..].to_owned(), |column| self.indent.text(column));
        self.replace(range, breaks + &indentation);
    }

    /// A file ends with one line break.
    fn last_gap(&mut self, start: usize) {
        let end = start + self.text[start..].trim_end_matches([' ', '\t', '\r', '\n']).len();
        let is_open = comments(&self.text[start..]).last().is_some_and(|last| {
            let comment = &self.text[start..][last];
            comment.starts_with("/*") && !comment[2..].ends_with("*/")
        });
        if !is_open && end > 0 && !self.text[..end].ends_with('\\') {
            self.gap(start..end, None, None, None);
            let through_last_break = self.text.trim_end_matches(|c| c != '\n' && c != '\r');
            let own = ["\r\n", "\r"].into_iter().find(|line_break| through_last_break.ends_with(line_break));
            self.replace(end..self.text.len(), own.unwrap_or("\n").into());
        }
    }
}
