//! Ties each instruction of a compiler's SPIR-V to the source.
//!
//! Debug information covers statements. The heads of functions are found by their names.

use std::ops::Range;

use lanescope_spirv::SourceLine;
use lanescope_spirv::read::SourceLines;
use lanescope_spirv::words::{decode_string, instructions};
use rspirv::spirv::Op;
use rustc_hash::FxHashMap;

use crate::outline::{Head, Outline};
use crate::{Place, Source};

/// The byte that a compiler's line and column stand for, with the index of its source.
pub(crate) type Resolve<'a> = &'a dyn Fn(&SourceLine) -> Option<(usize, u32)>;

struct Function {
    id: u32,
    /// The indices of its instructions.
    instructions: Range<usize>,
}

struct Tying<'a> {
    sources: &'a [Source],
    code: Vec<&'a [u32]>,
    names: FxHashMap<u32, String>,
    places: Vec<Option<Place>>,
}

fn is(instruction: &[u32], op: Op) -> bool {
    instruction[0] & 0xffff == op as u32
}

pub(crate) fn places(words: &[u32], sources: &[Source], resolve: Resolve<'_>) -> Vec<Option<Place>> {
    let (code, lines) = (Vec::from_iter(instructions(words)), SourceLines::of(words));
    let mut last: Option<(SourceLine, Option<Place>)> = None;
    let place_of = |index| {
        let line = lines.of_instruction(index)?;
        if last.as_ref().is_none_or(|(known, _)| *known != line) {
            let place = resolve(&line).map(|(source, offset)| rest_of_statement(sources, source, offset));
            last = Some((line, place));
        }
        last.as_ref()?.1.clone()
    };
    let places = (0..code.len()).map(place_of).collect();
    let named = code.iter().filter(|it| is(it, Op::Name) && it.len() > 2);
    let names = named.map(|it| (it[1], decode_string(&it[2..]).0)).collect();
    let mut tying = Tying { sources, code, names, places };
    let functions = tying.functions();
    functions.iter().for_each(|function| tying.tie_head(function));
    tying.tie_library(&functions);
    tying.places
}

/// Compilers give only where something starts, or its operator. So a place goes on to the end of the statement or
/// of the line, and a call begins at its name.
fn rest_of_statement(sources: &[Source], source: usize, offset: u32) -> Place {
    let outline = &sources[source].outline;
    let mut first = outline.token_from(offset);
    if first >= outline.len() {
        return Place { source, range: offset..offset };
    }
    first -= usize::from(first > 0 && outline.word(first) == "(" && outline.is_word(first - 1));
    let goes_on = |&token: &usize| {
        let gap = outline.slice(outline.range(token - 1).end..outline.range(token).start);
        !matches!(outline.word(token), ";" | "{" | "}") && !gap.contains(['\n', '\r'])
    };
    let last = (first + 1..outline.len()).take(256).take_while(goes_on).last().unwrap_or(first);
    Place { source, range: outline.range(first).start..outline.range(last).end }
}

/// The last name in `input.uv`, `Light::lit` or `in.var.TEXCOORD0`.
pub(crate) fn last_part(name: &str) -> &str {
    name.rsplit(['.', ':']).next().unwrap_or(name)
}

impl<'a> Tying<'a> {
    fn outline(&self, source: usize) -> &'a Outline {
        &self.sources[source].outline
    }

    fn functions(&self) -> Vec<Function> {
        let mut functions = Vec::<Function>::new();
        for (index, instruction) in self.code.iter().enumerate() {
            match (instruction, functions.last_mut()) {
                (&&[_, _, id, ..], _) if is(instruction, Op::Function) => {
                    functions.push(Function { id, instructions: index..index + 1 });
                }
                (_, Some(open)) => open.instructions.end = index + 1,
                _ => {}
            }
        }
        functions
    }

    /// Code may have been inlined into a function, so its head is the one around its code that has its name.
    fn tie_head(&mut self, function: &Function) {
        let name = self.names.get(&function.id).map_or("", |name| last_part(name));
        let has_its_name = |&(source, head): &(usize, &Head)| self.outline(source).word(head.name) == name;
        let mut own = self.places[function.instructions.clone()].iter().flatten();
        let mut around =
            own.clone().filter_map(|at| Some((at.source, self.outline(at.source).head_at(at.range.start)?)));
        let mut anywhere = (0..self.sources.len())
            .flat_map(|source| self.outline(source).heads().iter().map(move |head| (source, head)));
        let head = around
            .clone()
            .find(has_its_name)
            .or_else(|| around.next())
            .or_else(|| anywhere.find(has_its_name));
        let at_name = head.map(|(source, head)| Place { source, range: self.outline(source).name_of(head) });
        self.places[function.instructions.start] = at_name.or_else(|| own.next().cloned());
    }

    /// A function of the compiler's own library has no source, so its code is at its first call. What else a
    /// compiler adds is at the head of its function.
    fn tie_library(&mut self, functions: &[Function]) {
        let by_id: FxHashMap<_, _> = functions.iter().map(|function| (function.id, function)).collect();
        let own =
            functions.iter().rev().filter_map(|it| Some((it, self.places[it.instructions.start].clone()?)));
        let mut pending: Vec<_> = own.collect();
        while let Some((function, otherwise)) = pending.pop() {
            for index in function.instructions.clone().skip(1) {
                let at = self.places[index].get_or_insert_with(|| otherwise.clone()).clone();
                let callee = self.code[index].get(3).filter(|_| is(self.code[index], Op::FunctionCall));
                let callee = callee.and_then(|id| by_id.get(id));
                pending.extend(
                    callee.filter(|it| self.places[it.instructions.end - 1].is_none()).map(|&it| (it, at)),
                );
            }
        }
    }
}
