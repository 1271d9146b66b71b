//! Macro definitions, and the table of those in force.
//!
//! A definition holds no position, so moving it changes no expansion.

use std::hash::{BuildHasher, Hash, Hasher};
use std::ops::Range;
use std::sync::Arc;

use lanescope_source::{Code, Diagnostic};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use smol_str::SmolStr;

use super::lexer::{Names, Run, first_token, hash_name};
use crate::token::{TokenKind, Tokens};

/// A diagnostic about a range of tokens in a run.
pub(super) type Fault = Diagnostic<Range<usize>>;

pub(super) fn fault(token: usize, message: impl Into<String>) -> Fault {
    Diagnostic::error(Code::Preprocessor, token..token + 1, message)
}

/// Says what should have been at `token` of a directive.
pub(super) fn expected(what: &str, tokens: &Tokens, token: usize) -> Fault {
    match tokens.text(token) {
        "" => fault(token, format!("expected {what}, found the end of the line")),
        found => fault(token, format!("expected {what}, found `{found}`")),
    }
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Macro {
    hash: u64,
    pub(super) name: SmolStr,
    /// `None` for an object-like macro.
    pub(super) parameters: Option<Vec<SmolStr>>,
    pub(super) body: Tokens,
    /// For each token of the body, the parameter that it names.
    pub(super) uses: Vec<Option<usize>>,
    /// For each token of the body after the first, whether space precedes it. A redefinition must agree.
    spacing: Vec<bool>,
    names: Names,
    /// Only for `__LINE__`: the number of the first line of the text that is being expanded.
    pub(super) first_line: Option<i64>,
}

impl Hash for Macro {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.hash, self.first_line).hash(state);
    }
}

impl Macro {
    fn new(name: &str, parameters: Option<Vec<SmolStr>>, body: Tokens, spacing: Vec<bool>) -> Macro {
        let positions: FxHashMap<&str, usize> =
            parameters.iter().flatten().map(SmolStr::as_str).zip(0..).collect();
        Macro {
            hash: FxBuildHasher.hash_one((name, &body)),
            name: name.into(),
            uses: body.iter().map(|(_, text)| positions.get(text).copied()).collect(),
            names: Names::new(&body),
            parameters,
            body,
            spacing,
            first_line: None,
        }
    }

    /// A macro that stands for one token.
    pub(super) fn constant(name: &str, value: &str) -> Macro {
        let mut body = Tokens::default();
        body.push(first_token(value).0, value);
        Macro::new(name, None, body, Vec::new())
    }

    pub(super) fn line(first_line: i64) -> Macro {
        Macro { first_line: Some(first_line), ..Macro::constant("__LINE__", "0") }
    }

    /// Reads a whole `#define` line.
    pub(super) fn parse(line: &Run) -> Result<Macro, Fault> {
        let tokens = &*line.tokens;
        if tokens.kind(2) != TokenKind::Identifier {
            return Err(expected("a macro name", tokens, 2));
        }
        let (mut parameters, mut start) = (None, 3);
        if tokens.kind(3) == TokenKind::OpenParen && !line.is_spaced(3) {
            let (list, end) = parse_parameters(tokens, 4)?;
            (parameters, start) = (Some(list), end);
        }
        let spacing = (start + 1..tokens.len()).map(|token| line.is_spaced(token)).collect();
        Ok(Macro::new(tokens.text(2), parameters, tokens.slice(start..tokens.len()), spacing))
    }
}

/// The parameters that start at `at`, and the index after their `)`.
fn parse_parameters(tokens: &Tokens, mut at: usize) -> Result<(Vec<SmolStr>, usize), Fault> {
    let (mut parameters, mut seen) = (Vec::new(), FxHashSet::default());
    if tokens.kind(at) == TokenKind::CloseParen {
        return Ok((parameters, at + 1));
    }
    loop {
        match (tokens.kind(at), tokens.text(at)) {
            (TokenKind::Identifier, name) if seen.insert(name) => parameters.push(name.into()),
            (TokenKind::Identifier, name) => {
                return Err(fault(at, format!("two parameters are named `{name}`")));
            }
            (TokenKind::Dot, _) => return Err(fault(at, "GLSL has no variadic macros")),
            _ => return Err(expected("a parameter name", tokens, at)),
        }
        match tokens.kind(at + 1) {
            TokenKind::Comma => at += 2,
            TokenKind::CloseParen => return Ok((parameters, at + 2)),
            _ => return Err(expected("`,` or `)`", tokens, at + 1)),
        }
    }
}

const FILTER_WORDS: usize = 256;

/// The macros that the unit has defined and undefined so far.
pub(super) struct MacroTable {
    /// `None` after an `#undef`, which also hides a predefined macro.
    macros: FxHashMap<SmolStr, Option<Arc<Macro>>>,
    /// A bit for the hash of each name in `macros`.
    filter: [u64; FILTER_WORDS],
    /// Counts the changes.
    pub generation: u32,
}

/// Makes a predefined macro on demand.
pub(super) type Predefined<'a> = &'a dyn Fn(&str) -> Option<Macro>;

impl MacroTable {
    pub(super) fn new() -> MacroTable {
        MacroTable { macros: FxHashMap::default(), filter: [0; FILTER_WORDS], generation: 0 }
    }

    /// Defines or undefines a name. Returns the definition that it had, if that was different.
    pub(super) fn set(&mut self, name: &str, definition: Option<&Arc<Macro>>) -> Option<Arc<Macro>> {
        let (word, bit) = filter_bit(hash_name(name));
        self.filter[word] |= bit;
        let old = self.macros.insert(name.into(), definition.cloned()).flatten();
        if old.as_ref() == definition {
            return None;
        }
        self.generation += 1;
        old
    }

    pub(super) fn get(&self, name: &str, predefined: Predefined) -> Option<Arc<Macro>> {
        self.macros.get(name).cloned().unwrap_or_else(|| predefined(name).map(Arc::new))
    }

    pub(super) fn all(&self) -> Vec<Arc<Macro>> {
        let mut all: Vec<_> = self.macros.values().flatten().cloned().collect();
        all.sort_by(|a, b| a.name.cmp(&b.name));
        all
    }

    /// The macros that expanding `run` may reach without pasting, given that it reaches `known`.
    pub(super) fn reachable(
        &self,
        run: &Run,
        known: Vec<Arc<Macro>>,
        predefined: Predefined,
    ) -> Vec<Arc<Macro>> {
        // A definition in the table is known by its address, and one made on demand by its name.
        let mut seen: FxHashSet<*const Macro> = known.iter().map(Arc::as_ptr).collect();
        let mut seen_reserved = FxHashSet::<SmolStr>::default();
        let mut visit = |tokens: &Tokens, names: &Names, found: &mut Vec<Arc<Macro>>| {
            for &token in &names.reserved {
                let name = tokens.text(token as usize);
                if seen_reserved.insert(name.into()) {
                    found.extend(self.get(name, predefined));
                }
            }
            if self.macros.is_empty() {
                return;
            }
            for &(hash, token) in &names.ordinary {
                let (word, bit) = filter_bit(hash);
                if self.filter[word] & bit != 0
                    && let Some(Some(definition)) = self.macros.get(tokens.text(token as usize))
                    && seen.insert(Arc::as_ptr(definition))
                {
                    found.push(definition.clone());
                }
            }
        };
        let (mut found, mut next) = (known, 0);
        visit(&run.tokens, &run.names, &mut found);
        while let Some(definition) = found.get(next).cloned() {
            visit(&definition.body, &definition.names, &mut found);
            next += 1;
        }
        found
    }
}

fn filter_bit(hash: u32) -> (usize, u64) {
    (hash as usize / 64 % FILTER_WORDS, 1 << (hash % 64))
}
