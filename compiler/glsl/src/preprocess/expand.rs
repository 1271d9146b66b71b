//! Macro expansion of one run of tokens, as a pure function of the run and the macros given.
//!
//! A macro is disabled while its replacement is rescanned, and its name met during that time is
//! never expanded afterwards.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use lanescope_source::{Code, Db, Diagnostic};
use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use super::lexer::first_token;
use super::macros::{Fault, Macro};
use crate::token::{TokenKind, Tokens};

/// The tokens that one use of a macro may make, counting those of intermediate steps.
const MAX_EXPANSION_TOKENS: usize = 1 << 21;
/// The same for all the uses in a unit.
pub(super) const MAX_UNIT_EXPANSION_TOKENS: usize = 1 << 24;
/// How deeply macro calls may nest in each other's arguments.
const MAX_ARGUMENT_DEPTH: usize = 256;

/// The tokens of the run that gave rise to a token.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Origin {
    pub first: u32,
    pub last: u32,
    /// Whether they are a use of a macro, named by the first, rather than the token itself.
    pub is_expansion: bool,
}

impl Origin {
    pub(super) fn written(token: usize) -> Origin {
        Origin { first: token as u32, last: token as u32, is_expansion: false }
    }

    pub(super) fn range(self) -> Range<usize> {
        self.first as usize..self.last as usize + 1
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Mode {
    /// Code that more code may follow.
    Open,
    Closed,
    /// The expression of an `#if`, in which `defined` is an operator.
    Condition,
}

/// A macro call that the end of an open run interrupted.
#[derive(Clone, Copy, Debug)]
pub(super) struct Unfinished {
    /// The token of the run from which nothing has been expanded.
    pub from: usize,
    pub open_parens: usize,
}

#[derive(Debug)]
pub(crate) struct Expansion {
    pub tokens: Arc<Tokens>,
    pub origins: Vec<Origin>,
    pub(super) faults: Vec<Fault>,
    /// Names made by `##` that are not among the macros given. If one is a macro, this result is void.
    pub(super) pasted: Vec<SmolStr>,
    pub(super) unfinished: Option<Unfinished>,
    /// What counts towards [`MAX_UNIT_EXPANSION_TOKENS`].
    pub(super) cost: usize,
}

/// `line_of` gives the line of a token of `source`, counted from the first line of `__LINE__`.
pub(super) fn expand(
    db: &dyn Db,
    source: &Tokens,
    macros: &[Arc<Macro>],
    mode: Mode,
    line_of: &dyn Fn(usize) -> i64,
) -> Expansion {
    let expander = Expander {
        db,
        source,
        mode,
        line_of,
        macros,
        by_name: macros.iter().map(|definition| definition.name.as_str()).zip(0..).collect(),
        disabled: vec![false; macros.len()],
        position: 0,
        stack: Vec::new(),
        depth: 0,
        cost: 0,
        cost_limit: 0,
        faults: Vec::new(),
        pasted: Vec::new(),
    };
    expander.run()
}

#[derive(Clone)]
struct Token<'a> {
    kind: TokenKind,
    text: Cow<'a, str>,
    origin: Origin,
    /// Never to be expanded.
    hidden: bool,
}

type Argument<'a> = Vec<Token<'a>>;

enum Entry<'a> {
    Token(Token<'a>),
    /// The end of the replacement of the macro with this index.
    Enable(usize),
    /// The end of an argument that is being expanded on its own.
    Barrier,
}

enum Stop {
    Unfinished { open_parens: usize },
    TooLarge,
    TooDeep,
}

struct Expander<'a> {
    db: &'a dyn Db,
    source: &'a Tokens,
    mode: Mode,
    line_of: &'a dyn Fn(usize) -> i64,
    macros: &'a [Arc<Macro>],
    by_name: FxHashMap<&'a str, usize>,
    disabled: Vec<bool>,
    /// The next token of `source`.
    position: usize,
    /// What is read before `source`, last entry first.
    stack: Vec<Entry<'a>>,
    depth: usize,
    cost: usize,
    cost_limit: usize,
    faults: Vec<Fault>,
    pasted: Vec<SmolStr>,
}

impl<'a> Expander<'a> {
    fn run(mut self) -> Expansion {
        let (mut tokens, mut origins, mut unfinished) =
            (Tokens::default(), Vec::with_capacity(self.source.len()), None);
        while self.position < self.source.len() && self.cost <= MAX_UNIT_EXPANSION_TOKENS {
            self.copy_plain(&mut tokens, &mut origins);
            let (from, made, faults) = (self.position, tokens.len(), self.faults.len());
            let Err(stop) = self.expand_next(&mut tokens, &mut origins) else { continue };
            tokens.truncate(made);
            origins.truncate(made);
            self.faults.truncate(faults);
            let name = self.source.text(from);
            let message = match stop {
                Stop::Unfinished { open_parens } => {
                    unfinished = Some(Unfinished { from, open_parens });
                    break;
                }
                Stop::TooLarge => {
                    format!("`{name}` expands to more than the limit of {MAX_EXPANSION_TOKENS} tokens")
                }
                Stop::TooDeep => {
                    format!("macro calls nest more deeply than the limit of {MAX_ARGUMENT_DEPTH}")
                }
            };
            self.faults.push(Diagnostic::error(Code::Limit, Origin::written(from).range(), message));
            tokens.push(TokenKind::Identifier, name);
            origins.push(Origin::written(from));
            self.stack.clear();
            self.disabled.fill(false);
            self.depth = 0;
        }
        self.pasted.sort();
        self.pasted.dedup();
        let Expander { faults, pasted, cost, .. } = self;
        Expansion { tokens: Arc::new(tokens), origins, faults, pasted, unfinished, cost }
    }

    /// Copies the source up to its next macro in one step, as most tokens are none.
    fn copy_plain(&mut self, tokens: &mut Tokens, origins: &mut Vec<Origin>) {
        let source = self.source;
        let is_active = |&at: &usize| {
            source.kind(at) == TokenKind::Identifier
                && (self.mode == Mode::Condition || self.by_name.contains_key(source.text(at)))
        };
        let plain = self.position..(self.position..source.len()).find(is_active).unwrap_or(source.len());
        self.position = plain.end;
        origins.extend(plain.clone().map(Origin::written));
        tokens.append(source, plain);
    }

    /// Expands the next token of the source, with whatever arguments it takes.
    fn expand_next(&mut self, tokens: &mut Tokens, origins: &mut Vec<Origin>) -> Result<(), Stop> {
        self.cost_limit = self.cost + MAX_EXPANSION_TOKENS;
        while let Some(token) = self.next() {
            if let Some(token) = self.replace(token)? {
                tokens.push(token.kind, &token.text);
                origins.push(token.origin);
            }
            self.leave_finished_macros();
            if self.stack.is_empty() {
                break;
            }
        }
        Ok(())
    }

    fn error(&mut self, at: Origin, message: impl Into<String>) {
        self.faults.push(Diagnostic::error(Code::Preprocessor, at.range(), message));
    }

    /// Counts a token towards the limits, and a long one as several.
    fn charge(&mut self, token: &Token) -> Result<(), Stop> {
        self.cost += 1 + token.text.len() / 16;
        if self.cost.is_multiple_of(4096) {
            self.db.unwind_if_revision_cancelled();
        }
        if self.cost > self.cost_limit { Err(Stop::TooLarge) } else { Ok(()) }
    }

    fn leave_finished_macros(&mut self) {
        while let Some(&Entry::Enable(index)) = self.stack.last() {
            self.disabled[index] = false;
            self.stack.pop();
        }
    }

    fn peek(&mut self) -> TokenKind {
        self.leave_finished_macros();
        match self.stack.last() {
            Some(Entry::Token(token)) => token.kind,
            Some(_) => TokenKind::End,
            None => self.source.kind(self.position),
        }
    }

    fn next(&mut self) -> Option<Token<'a>> {
        let kind = self.peek();
        if kind == TokenKind::End {
            return None;
        }
        if let Some(Entry::Token(mut token)) = self.stack.pop() {
            token.hidden |= self.macro_named(&token).is_some_and(|index| self.disabled[index]);
            return Some(token);
        }
        let at = self.position;
        self.position += 1;
        Some(Token { kind, text: self.source.text(at).into(), origin: Origin::written(at), hidden: false })
    }

    fn macro_named(&self, token: &Token) -> Option<usize> {
        if token.kind == TokenKind::Identifier { self.by_name.get(&*token.text).copied() } else { None }
    }

    /// Whether the input, having run out, goes on in another run.
    fn may_continue(&self) -> bool {
        self.mode == Mode::Open && self.depth == 0
    }

    /// Pushes the replacement of a token for rescanning, or else returns the token to put out.
    fn replace(&mut self, token: Token<'a>) -> Result<Option<Token<'a>>, Stop> {
        if self.mode == Mode::Condition && token.text == "defined" {
            return Ok(Some(self.defined(token)));
        }
        let Some(index) = self.macro_named(&token).filter(|_| !token.hidden) else { return Ok(Some(token)) };
        let definition = &*self.macros[index];
        let mut origin = Origin { is_expansion: true, ..token.origin };
        if let Some(first_line) = definition.first_line {
            let line = (first_line + (self.line_of)(origin.last as usize)).max(0);
            return Ok(Some(Token { kind: TokenKind::Number, text: line.to_string().into(), ..token }));
        }
        let mut arguments = Vec::new();
        if let Some(parameters) = &definition.parameters {
            match self.peek() {
                TokenKind::OpenParen => {}
                TokenKind::End if self.may_continue() => return Err(Stop::Unfinished { open_parens: 0 }),
                _ => return Ok(Some(token)),
            }
            let Some((found, close)) = self.arguments(&token)? else { return Ok(Some(token)) };
            (origin.first, origin.last) = (origin.first.min(close.first), origin.last.max(close.last));
            arguments = found;
            let (wanted, mut given) = (parameters.len(), arguments.len());
            if wanted == 0 && given == 1 && arguments[0].is_empty() {
                given = 0;
            }
            if given != wanted {
                let plural = if wanted == 1 { "" } else { "s" };
                let name = &definition.name;
                self.error(
                    origin,
                    format!("macro `{name}` takes {wanted} argument{plural}, but is given {given}"),
                );
                return Ok(Some(Token { origin, ..token }));
            }
        }
        self.charge(&token)?;
        let replacement = self.substitute(definition, &arguments, origin)?;
        self.disabled[index] = true;
        self.stack.push(Entry::Enable(index));
        self.push(replacement);
        Ok(None)
    }

    fn push(&mut self, tokens: Vec<Token<'a>>) {
        self.stack.extend(tokens.into_iter().rev().map(Entry::Token));
    }

    fn defined(&mut self, operator: Token<'a>) -> Token<'a> {
        let mut take = |kind| if self.peek() == kind { self.next() } else { None };
        let parenthesised = take(TokenKind::OpenParen).is_some();
        let name = take(TokenKind::Identifier);
        if name.is_none() || parenthesised && take(TokenKind::CloseParen).is_none() {
            self.error(operator.origin, "expected `defined NAME` or `defined(NAME)`");
        }
        let is_defined = name.is_some_and(|name| self.macro_named(&name).is_some());
        Token { kind: TokenKind::Number, text: if is_defined { "1" } else { "0" }.into(), ..operator }
    }

    /// Reads from a `(` to its `)`, whose origin it also returns. Without one, it reads nothing.
    fn arguments(&mut self, name: &Token) -> Result<Option<(Vec<Argument<'a>>, Origin)>, Stop> {
        let (mut read, mut commas, mut open_parens) = (Vec::new(), Vec::new(), 0);
        while let Some(token) = self.next() {
            self.charge(&token)?;
            match token.kind {
                TokenKind::OpenParen => open_parens += 1,
                TokenKind::CloseParen if open_parens == 1 => {
                    let separators = commas.into_iter().rev().chain([0]);
                    let mut arguments: Vec<_> =
                        separators.map(|separator| read.drain(separator..).skip(1).collect()).collect();
                    arguments.reverse();
                    return Ok(Some((arguments, token.origin)));
                }
                TokenKind::CloseParen => open_parens -= 1,
                TokenKind::Comma if open_parens == 1 => commas.push(read.len()),
                _ => {}
            }
            read.push(token);
        }
        if self.may_continue() {
            return Err(Stop::Unfinished { open_parens });
        }
        self.error(name.origin, format!("the arguments of macro `{}` have no closing `)`", name.text));
        self.push(read);
        Ok(None)
    }

    fn expand_argument(&mut self, argument: &[Token<'a>]) -> Result<Vec<Token<'a>>, Stop> {
        if self.depth == MAX_ARGUMENT_DEPTH {
            return Err(Stop::TooDeep);
        }
        self.depth += 1;
        self.stack.push(Entry::Barrier);
        self.push(argument.to_vec());
        let mut expanded = Vec::new();
        while let Some(token) = self.next() {
            expanded.extend(self.replace(token)?);
        }
        self.stack.pop();
        self.depth -= 1;
        Ok(expanded)
    }

    /// The body of a macro with its parameters replaced and its `#` and `##` carried out.
    fn substitute(
        &mut self,
        definition: &'a Macro,
        arguments: &[Argument<'a>],
        origin: Origin,
    ) -> Result<Vec<Token<'a>>, Stop> {
        let body = &definition.body;
        let mut expanded: Vec<Option<Vec<Token<'a>>>> = vec![None; arguments.len()];
        let mut result = Vec::with_capacity(body.len());
        // Where the left operand of a `##` starts in `result`; an empty argument leaves it empty.
        let (mut at, mut left, mut pastes) = (0, 0, false);
        while at < body.len() {
            let (kind, start) = (body.kind(at), result.len());
            let made = |kind, text| Token { kind, text, origin, hidden: false };
            match (kind, definition.uses[at], definition.uses.get(at + 1)) {
                (TokenKind::HashHash, ..) => {
                    if at == 0 || at + 1 == body.len() {
                        self.error(
                            origin,
                            format!("`##` needs a token on each side in macro `{}`", definition.name),
                        );
                    }
                    (at, pastes) = (at + 1, true);
                    continue;
                }
                (TokenKind::Hash, _, Some(&Some(parameter))) => {
                    result.push(made(TokenKind::String, stringify(&arguments[parameter]).into()));
                    at += 1;
                }
                (_, Some(parameter), _) if pastes || body.kind(at + 1) == TokenKind::HashHash => {
                    result.extend_from_slice(&arguments[parameter]);
                }
                (_, Some(parameter), _) => {
                    if expanded[parameter].is_none() {
                        expanded[parameter] = Some(self.expand_argument(&arguments[parameter])?);
                    }
                    result.extend(expanded[parameter].iter().flatten().cloned());
                }
                (_, None, _) => result.push(made(kind, body.text(at).into())),
            }
            result[start..].iter().try_for_each(|token| self.charge(token))?;
            if !std::mem::take(&mut pastes) {
                left = start;
            } else if left < start
                && start < result.len()
                && let Some(token) = self.paste(&result[start - 1], &result[start], origin)
            {
                self.charge(&token)?;
                result.splice(start - 1..=start, [token]);
            }
            at += 1;
        }
        Ok(result)
    }

    fn paste(&mut self, left: &Token, right: &Token, origin: Origin) -> Option<Token<'a>> {
        let text = format!("{}{}", left.text, right.text);
        let (kind, length) = first_token(&text);
        if length != text.len() {
            self.error(
                origin,
                format!("pasting `{}` and `{}` does not give one token", left.text, right.text),
            );
            return None;
        }
        if kind == TokenKind::Identifier && !self.by_name.contains_key(text.as_str()) {
            self.pasted.push(text.as_str().into());
        }
        Some(Token { kind, text: text.into(), origin, hidden: false })
    }
}

fn stringify(tokens: &[Token]) -> String {
    let is_word = |token: &Token| matches!(token.kind, TokenKind::Identifier | TokenKind::Number);
    let mut text = String::new();
    for (index, token) in tokens.iter().enumerate() {
        if index > 0 && is_word(token) && is_word(&tokens[index - 1]) {
            text.push(' ');
        }
        text.push_str(&token.text);
    }
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))
}
