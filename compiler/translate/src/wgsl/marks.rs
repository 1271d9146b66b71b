//! Carries the source's names and lines through naga, which keeps neither for values.
//!
//! naga's spans are offsets into the SPIR-V. Before each statement goes a store of its instruction's number to a
//! variable, and those stores are taken out of the text again.

use lanescope_source::Span;
use lanescope_spirv::Output;
use lanescope_spirv::words::{decode_string, instructions};
use naga::{Arena, Block, Expression, Function, GlobalVariable, Handle, Literal, Range, Statement};
use rspirv::spirv::Op;
use rustc_hash::FxHashMap;

const VARIABLE: &str = "lanescope_source_line";

pub(super) struct Marks<'a> {
    words: &'a [u32],
    /// Each instruction's offset in bytes, in order.
    places: Vec<(u32, Span)>,
    names: FxHashMap<u32, String>,
    /// How far naga's offsets are behind, since it does not count all the words of the declarations.
    lag: u32,
}

impl<'a> Marks<'a> {
    pub(super) fn add(module: &mut naga::Module, written: &'a Output) -> Marks<'a> {
        let named = instructions(&written.words).filter(|it| it[0] & 0xffff == Op::Name as u32);
        let mut marks = Marks {
            words: &written.words,
            places: written.places().map(|(offset, _, loc)| (offset, loc.span)).collect(),
            names: named.map(|it| (it[1], decode_string(&it[2..]).0)).collect(),
            lag: 0,
        };
        let starts =
            module.functions.iter().filter_map(|(handle, _)| module.functions.get_span(handle).to_range());
        marks.lag = marks.places[0].0.saturating_sub(starts.map(|it| it.start as u32).min().unwrap_or(0));
        let ty = naga::Type { name: None, inner: naga::TypeInner::Scalar(naga::Scalar::U32) };
        let variable = GlobalVariable {
            name: Some(VARIABLE.into()),
            space: naga::AddressSpace::Private,
            binding: None,
            ty: module.types.insert(ty, naga::Span::UNDEFINED),
            init: None,
            memory_decorations: naga::MemoryDecorations::empty(),
        };
        let variable = module.global_variables.append(variable, naga::Span::UNDEFINED);
        for (_, function) in module.functions.iter_mut() {
            marks.name_values(function);
            let pointer =
                function.expressions.append(Expression::GlobalVariable(variable), naga::Span::UNDEFINED);
            function.body =
                marks.mark(std::mem::take(&mut function.body), &mut function.expressions, pointer);
        }
        marks
    }

    /// If a line of the text is a mark, what it stands for.
    pub(super) fn span_of(&self, line: &str) -> Option<Span> {
        if line.strip_prefix("var<private> ").is_some_and(|rest| rest.starts_with(VARIABLE)) {
            return Some(Span::NONE);
        }
        let index: usize =
            line.strip_prefix(VARIABLE)?.strip_prefix(" = ")?.strip_suffix("u;")?.parse().ok()?;
        Some(self.places.get(index)?.1)
    }

    fn instruction(&self, span: naga::Span) -> Option<usize> {
        let start = span.to_range()?.start as u32 + self.lag;
        self.places.partition_point(|&(offset, _)| offset <= start).checked_sub(1)
    }

    fn name_values(&self, function: &mut Function) {
        for (_, local) in function.local_variables.iter_mut() {
            let id = local.name.as_ref().and_then(|name| name.strip_prefix("phi_")?.parse().ok());
            local.name = id.and_then(|id: u32| self.names.get(&id).cloned()).or(local.name.take());
        }
        // An instruction's result is the last expression that it made.
        let mut results = FxHashMap::default();
        for (handle, _) in function.expressions.iter().filter(|it| !it.1.needs_pre_emit()) {
            results
                .extend(self.instruction(function.expressions.get_span(handle)).map(|index| (index, handle)));
        }
        for (index, handle) in results {
            let &[first, _, id, ..] = &self.words[self.places[index].0 as usize / 4..] else { continue };
            let is_no_value = matches!(
                Op::from_u32(first & 0xffff),
                Some(Op::AccessChain | Op::Phi | Op::Store | Op::ImageWrite)
            );
            if let Some(name) = self.names.get(&id).filter(|_| first >> 16 > 3 && !is_no_value) {
                function.named_expressions.insert(handle, name.clone());
            }
        }
    }

    fn mark(&self, block: Block, expressions: &mut Arena<Expression>, pointer: Handle<Expression>) -> Block {
        let mut marked = Block::new();
        for (mut statement, span) in block.span_into_iter() {
            let mut nested =
                |block: &mut Block| *block = self.mark(std::mem::take(block), expressions, pointer);
            match &mut statement {
                Statement::Block(block) => nested(block),
                Statement::If { accept, reject, .. } => [accept, reject].into_iter().for_each(nested),
                Statement::Loop { body, continuing, .. } => [body, continuing].into_iter().for_each(nested),
                Statement::Switch { cases, .. } => {
                    for case in cases {
                        // No case falls through by now, though naga says so of one that ends in a branch.
                        case.fall_through &= case.body.is_empty();
                        nested(&mut case.body);
                    }
                }
                _ => {}
            }
            let alone = |it| (Statement::Emit(Range::new_from_bounds(it, it)), expressions.get_span(it));
            let parts = match statement {
                Statement::Emit(values) => values.map(alone).collect(),
                other => vec![(other, span)],
            };
            for (statement, span) in parts {
                if let Some(index) = self.instruction(span) {
                    let value = expressions.append(Expression::Literal(Literal::U32(index as u32)), span);
                    marked.push(Statement::Store { pointer, value }, span);
                }
                marked.push(statement, span);
            }
        }
        marked
    }
}
