//! Prints a module as assembly that `spirv-as` takes, with each line tied to the source that made it.

mod decode;
mod names;

use std::fmt::Write;

use lanescope_ir::text::{Line, Listing};
use lanescope_ir::{Module, Name};
use rspirv::spirv::Op as Spv;
use rustc_hash::FxHashSet;

use crate::write::{Origin, Output};
use decode::{Instruction, Token};
use names::Names;

/// The column that opcodes start in.
const INDENT: usize = 15;

pub fn disassemble(output: &Output) -> Listing {
    let version = output.words.get(1).copied().unwrap_or_default();
    let text = format!("; SPIR-V\n; Version: {}.{}\n", version >> 16, version >> 8 & 0xff);
    let header = Listing { lines: vec![Line::default(); text.lines().count()], text };
    print(header, output, &Vec::from_iter(decode::module(&output.words)), |_| true)
}

/// The instructions that came from one function of the source, inlined or not, after the declarations
/// that they use. `module` is what `output` was written from.
pub fn disassemble_function(output: &Output, module: &Module, function: &Name) -> Listing {
    let instructions = Vec::from_iter(decode::module(&output.words));
    let mut is_shown: Vec<_> =
        (0..instructions.len()).map(|index| came_from(output.origin(index), module, function)).collect();
    let mut used = FxHashSet::default();
    // Definitions come before their uses, and decorations before their targets.
    for (index, instruction) in instructions.iter().enumerate().rev() {
        let subject = match instruction.op {
            Some(Spv::Decorate | Spv::MemberDecorate) => instruction.ids().next(),
            _ => instruction.result,
        };
        is_shown[index] |=
            output.origin(index).function.is_none() && subject.is_some_and(|id| used.contains(&id));
        if is_shown[index] {
            used.extend(instruction.ids().chain(instruction.result));
        }
    }
    print(Listing::default(), output, &instructions, |index| is_shown[index])
}

/// One instruction of any module, on one line of a message. Its ids are numbers, as in the file.
pub fn quote(module: &[u32], index: usize) -> Option<String> {
    const MAX_CHARACTERS: usize = 100;
    let (instruction, names) = (decode::module(module).nth(index)?, Names::default());
    let text = assignment(&instruction, &names) + &operation(&instruction, &names);
    let kept: String = text.chars().take_while(|c| !c.is_control()).take(MAX_CHARACTERS).collect();
    Some(if kept.len() < text.len() { kept + "..." } else { kept })
}

fn assignment(instruction: &Instruction, names: &Names) -> String {
    instruction.result.map(|id| format!("%{} = ", names.get(id))).unwrap_or_default()
}

fn operation(instruction: &Instruction, names: &Names) -> String {
    let mut text = format!("Op{}", instruction.name);
    for token in &instruction.tokens {
        _ = match token {
            Token::Id(id) => write!(text, " %{}", names.get(*id)),
            Token::Word(word) => write!(text, " {word}"),
            Token::String(string) => {
                write!(text, " \"{}\"", string.replace('\\', "\\\\").replace('"', "\\\""))
            }
        };
    }
    text
}

fn came_from(origin: Origin<'_>, module: &Module, function: &Name) -> bool {
    let Some(owner) = origin.function.and_then(|name| module.functions.get(name)) else {
        return false;
    };
    let site = |id: Option<_>| owner.call_sites.get(id?);
    let mut chain = std::iter::successors(site(origin.loc.inlined_at), |call| site(call.loc.inlined_at));
    owner.name == *function || chain.any(|call| call.callee == *function)
}

fn print(
    mut listing: Listing,
    output: &Output,
    instructions: &[Instruction],
    is_shown: impl Fn(usize) -> bool,
) -> Listing {
    let names = Names::of(instructions);
    for (index, instruction) in instructions.iter().enumerate().filter(|&(index, _)| is_shown(index)) {
        let (result, origin) = (assignment(instruction, &names), output.origin(index));
        let text = format!("{result:>INDENT$}{}\n", operation(instruction, &names));
        // SPIR-V's assembly has no escape for a line break in a string.
        let line = Line { loc: origin.loc, function: origin.function.cloned(), inst: None };
        listing.lines.extend(std::iter::repeat_n(line, text.lines().count()));
        listing.text.push_str(&text);
    }
    listing
}
