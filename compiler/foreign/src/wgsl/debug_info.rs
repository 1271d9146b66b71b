//! Adds the source's variables and their scopes to naga's SPIR-V, as `NonSemantic.Shader.DebugInfo`.
//!
//! The result is only for lanescope's reader, so the operands that it does not look at are left as 0.

use std::collections::BTreeMap;

use lanescope_spirv::words::{HEADER_WORDS, decode_string, encode_string, instructions};
use rspirv::spirv::{NonsemanticShaderDebuginfo100Op as Debug, Op};
use rustc_hash::FxHashSet;

use super::variables::{INDEX_MARK, Variable};

/// The word of the header that has the bound on ids.
const BOUND: usize = 3;

struct Writer {
    words: Vec<u32>,
    set: u32,
}

impl Writer {
    fn new_id(&mut self) -> u32 {
        self.words[BOUND] += 1;
        self.words[BOUND] - 1
    }

    fn push(&mut self, op: Op, parts: &[&[u32]]) {
        let operands = parts.concat();
        self.words.push((operands.len() as u32 + 1) << 16 | op as u32);
        self.words.extend(operands);
    }

    fn push_text(&mut self, op: Op, text: &str) -> u32 {
        let id = self.new_id();
        self.push(op, &[&[id], &encode_string(text)]);
        id
    }

    fn push_debug(&mut self, op: Debug, operands: &[u32]) -> u32 {
        let id = self.new_id();
        self.push(Op::ExtInst, &[&[0, id, self.set, op as u32], operands]);
        id
    }
}

/// A block of the source that declares something.
struct Scope {
    id: u32,
    end: u32,
    /// Where the one around it starts.
    parent: Option<u32>,
}

/// The scope around a byte, by its start.
fn innermost(scopes: &BTreeMap<u32, Scope>, offset: u32) -> Option<u32> {
    let last = scopes.range(..=offset).next_back().map(|(&start, _)| start);
    std::iter::successors(last, |start| scopes[start].parent).find(|start| offset < scopes[start].end)
}

/// A column of `module` is an offset in the source, plus one.
pub(super) fn with_variables(module: &[u32], variables: &[Variable]) -> Vec<u32> {
    let mut out = Writer { words: module[..HEADER_WORDS].to_vec(), set: 0 };
    out.set = out.push_text(Op::ExtInstImport, "NonSemantic.Shader.DebugInfo.100");
    let mut scopes = BTreeMap::new();
    for (start, end) in BTreeMap::from_iter(variables.iter().map(|it| (it.block_start, it.scope.end))) {
        let parent = innermost(&scopes, start);
        let id = out
            .push_debug(Debug::DebugLexicalBlock, &[0, 0, 0, parent.map_or(0, |parent| scopes[&parent].id)]);
        scopes.insert(start, Scope { id, end, parent });
    }
    // Those that no statement has been able to name so far, by the start of their scopes and their ids.
    let mut undeclared = BTreeMap::new();
    let mut named = FxHashSet::default();
    for instruction in instructions(module) {
        match (Op::from_u32(instruction[0] & 0xffff), &instruction[1..]) {
            (Some(Op::Name), &[id, ref text @ ..])
                if let Some((name, index)) = decode_string(text).0.split_once(INDEX_MARK)
                    && let Some(variable) =
                        index.parse().ok().and_then(|index: usize| variables.get(index)) =>
            {
                out.push(Op::Name, &[&[id], &encode_string(name)]);
                named.insert(id);
                let (name, scope) = (out.push_text(Op::String, name), scopes[&variable.block_start].id);
                let described = out.push_debug(Debug::DebugLocalVariable, &[name, 0, 0, 0, 0, scope]);
                undeclared.insert((variable.scope.start, id), (variable.scope.end, described));
            }
            // naga zeroes every variable, and these all get their first values from statements.
            (Some(Op::Variable), &[ty, id, class, _]) if named.contains(&id) => {
                out.push(Op::Variable, &[&[ty, id, class]])
            }
            // No statement starts a text, so this is one that naga added.
            (Some(Op::Line), [_, _, 1]) => out.push(Op::NoLine, &[]),
            (Some(Op::Line), &[_, _, column]) => {
                let offset = column - 1;
                out.words.extend(instruction);
                let around = Vec::from_iter(std::iter::successors(innermost(&scopes, offset), |start| {
                    scopes[start].parent
                }));
                let (Some(inner), Some(&outer)) = (around.first(), around.last()) else { continue };
                out.push_debug(Debug::DebugScope, &[scopes[inner].id]);
                let visible =
                    undeclared.extract_if((outer, 0)..=(offset, u32::MAX), |_, (end, _)| offset < *end);
                for ((_, id), (_, described)) in visible {
                    out.push_debug(Debug::DebugDeclare, &[described, id, 0]);
                }
            }
            _ => out.words.extend(instruction),
        }
    }
    out.words
}
