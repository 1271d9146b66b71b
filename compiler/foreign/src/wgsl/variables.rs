//! Prepares naga's IR for the debugger.
//!
//! naga's SPIR-V names only `var`s, and gives no line to a jump. So each parameter and each `let` gets a variable
//! that holds its value, which the optimiser removes again, and each jump gets an empty statement before it. A `var`
//! gets its first value from a statement where it is declared, and not at the start of its function.

use std::ops::Range;

use naga::proc::TypeResolution;
use naga::valid::{FunctionInfo, ModuleInfo};
use naga::{
    Block, Expression, Function, Handle, LocalVariable, Module, Span, Statement, Type, TypeInner, UniqueArena,
};
use rustc_hash::FxHashMap;

use crate::outline::{Head, Outline};

/// A variable's name in naga's IR ends in this and its index among the [`Variable`]s.
pub(super) const INDEX_MARK: char = '@';

/// A parameter, a `let` or a `var`.
pub(super) struct Variable {
    /// The bytes in which it can be named.
    pub scope: Range<u32>,
    /// Where the block that it is in starts.
    pub block_start: u32,
}

/// A name that a function's text declares.
struct Declaration<'a> {
    keyword: &'a str,
    name: &'a str,
    /// The name that is all of its value, as in `let b = a;`.
    copied: Option<&'a str>,
    has_value: bool,
    /// From its keyword to its `;`.
    bytes: Range<u32>,
    variable: Option<Variable>,
}

fn declarations<'a>(outline: &'a Outline, head: &Head) -> Vec<Declaration<'a>> {
    let (mut found, mut blocks) = (Vec::new(), Vec::<Range<usize>>::new());
    for token in head.body..outline.closer(head.body) {
        blocks.retain(|block| block.contains(&token));
        let next = |wanted| (token..outline.len()).find(|&token| outline.word(token) == wanted);
        match outline.word(token) {
            "{" => blocks.push(token..outline.closer(token)),
            "for" => blocks.extend(next("{").map(|body| token..outline.closer(body))),
            keyword @ ("let" | "var") => {
                // `var<function> name`
                let name = token + if outline.word(token + 1) == "<" { 4 } else { 1 };
                let (Some(end), Some(block)) = (next(";"), blocks.last()) else { continue };
                let scope = outline.range(end).end..outline.range(block.end).end;
                found.push(Declaration {
                    keyword,
                    name: outline.word(name),
                    copied: (outline.word(end - 2) == "=").then(|| outline.word(end - 1)),
                    has_value: outline.words(name..end).any(|word| word == "="),
                    bytes: outline.range(token).start..scope.start,
                    variable: Some(Variable { scope, block_start: outline.range(block.start).start }),
                });
            }
            _ => {}
        }
    }
    found
}

/// Returns the variables of all functions.
pub(super) fn keep_in_memory(module: &mut Module, info: &ModuleInfo, outline: &Outline) -> Vec<Variable> {
    let heads: FxHashMap<_, _> = outline.heads().iter().map(|head| (outline.word(head.name), head)).collect();
    let helpers = module.functions.iter_mut().map(|(handle, function)| (function, &info[handle]));
    let entries = module
        .entry_points
        .iter_mut()
        .enumerate()
        .map(|(index, entry)| (&mut entry.function, info.get_entry_point(index)));
    let mut variables = Vec::new();
    for (function, info) in helpers.chain(entries) {
        if let Some(head) = function.name.as_deref().and_then(|name| heads.get(name)) {
            let body = outline.range(head.body).start..outline.range(outline.closer(head.body)).end;
            let (types, variables, stores) = (&mut module.types, &mut variables, FxHashMap::default());
            Keeper { function, info, types, variables, stores, first_values: Vec::new(), body }
                .run(declarations(outline, head));
        }
    }
    variables
}

struct Keeper<'a> {
    function: &'a mut Function,
    info: &'a FunctionInfo,
    types: &'a mut UniqueArena<Type>,
    variables: &'a mut Vec<Variable>,
    /// What is to follow the computation of each named value.
    stores: FxHashMap<Handle<Expression>, Vec<Statement>>,
    /// The stores that give `var`s their first values and are yet to be placed, each with its declaration.
    first_values: Vec<(Statement, Span)>,
    /// The bytes of the function's body, with its braces.
    body: Range<u32>,
}

impl Keeper<'_> {
    fn run(mut self, mut declared: Vec<Declaration<'_>>) {
        let unclaimed = |declared: &[Declaration<'_>], keyword, name: &str| {
            declared.iter().position(|it| it.keyword == keyword && it.name == name && it.variable.is_some())
        };
        for (handle, local) in self.function.local_variables.iter_mut() {
            if let Some(name) = &mut local.name
                && let Some(index) = unclaimed(&declared, "var", name)
            {
                *name += &format!("{INDEX_MARK}{}", self.variables.len());
                let Declaration { variable, has_value, bytes, .. } = &mut declared[index];
                self.variables.extend(variable.take());
                let (span, expressions) = (Span::new(bytes.start, bytes.end), &mut self.function.expressions);
                let is_zeroed = !*has_value && self.types[local.ty].inner.is_constructible(self.types);
                let zero = || is_zeroed.then(|| expressions.append(Expression::ZeroValue(local.ty), span));
                if let Some(value) = local.init.take().or_else(zero) {
                    let pointer = expressions.append(Expression::LocalVariable(handle), span);
                    self.first_values.push((Statement::Store { pointer, value }, span));
                }
            }
        }
        let mut at_start = Vec::new();
        for (value, expression) in self.function.expressions.clone().iter() {
            if let Expression::FunctionArgument(index) = *expression
                && let Some(name) = self.function.arguments[index as usize].name.clone()
            {
                self.keep(value, &name, Variable { scope: self.body.clone(), block_start: self.body.start });
            }
            at_start.extend(expression.needs_pre_emit().then_some(value));
        }
        for (value, name) in self.function.named_expressions.clone() {
            // naga has only the last name of a value.
            let mut next = unclaimed(&declared, "let", &name);
            while let Some(index) = next {
                let Declaration { name, copied, ref mut variable, .. } = declared[index];
                variable.take().into_iter().for_each(|variable| self.keep(value, name, variable));
                next = declared[..index]
                    .iter()
                    .rposition(|it| Some(it.name) == copied)
                    .filter(|&it| declared[it].keyword == "let");
            }
        }
        let mut body = Block::from_vec(
            at_start.iter().filter_map(|value| self.stores.remove(value)).flatten().collect(),
        );
        let old = std::mem::take(&mut self.function.body);
        body.extend_block(self.rewrite(old));
        self.function.body = body;
    }

    /// Pointers, textures and samplers can be in no variable.
    fn keep(&mut self, value: Handle<Expression>, name: &str, variable: Variable) {
        let resolution = &self.info[value].ty;
        if !resolution.inner_with(self.types).is_constructible(self.types)
            || matches!(resolution.inner_with(self.types), TypeInner::RayQuery { .. })
        {
            return;
        }
        let ty = match resolution {
            TypeResolution::Handle(ty) => *ty,
            TypeResolution::Value(inner) => {
                self.types.insert(Type { name: None, inner: inner.clone() }, Span::UNDEFINED)
            }
        };
        let name = Some(format!("{name}{INDEX_MARK}{}", self.variables.len()));
        let local =
            self.function.local_variables.append(LocalVariable { name, ty, init: None }, Span::UNDEFINED);
        let pointer = self.function.expressions.append(Expression::LocalVariable(local), Span::UNDEFINED);
        self.variables.push(variable);
        self.stores.entry(value).or_default().push(Statement::Store { pointer, value });
    }

    fn rewrite(&mut self, block: Block) -> Block {
        let mut new = Block::with_capacity(block.len());
        for (mut statement, span) in block.span_into_iter() {
            // Such a store has to come before the variable's first use, on every path and in no loop.
            let reached = match (&statement, span.to_range()) {
                (Statement::Emit(values), _) => {
                    let starts = values
                        .clone()
                        .filter_map(|it| Some(self.function.expressions.get_span(it).to_range()?.start));
                    starts.filter(|&start| self.body.contains(&(start as u32))).max().unwrap_or(0)
                }
                (Statement::Loop { .. }, _) | (_, None) => end_of((&statement, &span)),
                (_, Some(range)) => range.start,
            };
            for (store, at) in
                self.first_values.extract_if(.., |(_, at)| at.to_range().is_some_and(|at| at.end <= reached))
            {
                new.push(store, at);
            }
            let mut nested = |block: &mut Block| *block = self.rewrite(std::mem::take(block));
            let mut computed = Vec::new();
            match &mut statement {
                Statement::Block(block) => nested(block),
                Statement::If { accept, reject, .. } => [accept, reject].into_iter().for_each(nested),
                Statement::Loop { body, continuing, .. } => [body, continuing].into_iter().for_each(nested),
                Statement::Switch { cases, .. } => cases.iter_mut().for_each(|case| nested(&mut case.body)),
                Statement::Emit(values) => computed.extend(values.clone()),
                Statement::Call { result, .. } | Statement::Atomic { result, .. } => computed.extend(*result),
                Statement::WorkGroupUniformLoad { result, .. }
                | Statement::SubgroupBallot { result, .. }
                | Statement::SubgroupGather { result, .. }
                | Statement::SubgroupCollectiveOperation { result, .. } => computed.push(*result),
                jump @ (Statement::Return { .. }
                | Statement::Break
                | Statement::Continue
                | Statement::Kill) => {
                    // A return that the text lacks is at the closing brace.
                    let is_implied = !span.is_defined() && matches!(jump, Statement::Return { .. });
                    let at = if is_implied { Span::new(self.body.end - 1, self.body.end) } else { span };
                    new.push(
                        Statement::Emit(naga::Range::from_index_range(0..0, &self.function.expressions)),
                        at,
                    );
                }
                _ => {}
            }
            new.push(statement, span);
            computed
                .iter()
                .filter_map(|value| self.stores.remove(value))
                .flatten()
                .for_each(|store| new.push(store, span));
        }
        new
    }
}

/// The furthest byte of a statement and of all that it holds.
fn end_of((statement, span): (&Statement, &Span)) -> usize {
    let blocks = match statement {
        Statement::Block(block) => vec![block],
        Statement::If { accept, reject, .. } => vec![accept, reject],
        Statement::Loop { body, continuing, .. } => vec![body, continuing],
        Statement::Switch { cases, .. } => cases.iter().map(|case| &case.body).collect(),
        _ => Vec::new(),
    };
    blocks
        .into_iter()
        .flat_map(Block::span_iter)
        .map(end_of)
        .fold(span.to_range().map_or(0, |range| range.end), usize::max)
}
