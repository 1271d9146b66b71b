//! Slang's compiler, which takes HLSL too.

use std::ffi::OsString;

use lanescope_program::Program;
use lanescope_source::{Diagnostic, Label, Severity};
use lanescope_spirv::words::{HEADER_WORDS, decode_string, encode_string, instructions};
use rspirv::spirv::{NonsemanticShaderDebuginfo100Op as Debug, Op};
use rustc_hash::FxHashSet;

use super::mirror::Mirror;
use super::{Compiler, Dialect, OUTPUT, Request, message};
use crate::Place;

pub(super) const COMPILER: Compiler = Compiler {
    program: Program::new(
        "slangc",
        "Slang 2026 or later, from https://shader-slang.org or with the Vulkan SDK",
    ),
    arguments,
    diagnostics,
    found_no_entry_point: |said| said.contains(NO_ENTRY_POINT),
    tidy,
};

/// The code of the error for a file that has nothing to compile.
const NO_ENTRY_POINT: &str = "E57004";
/// The warnings that a `register` has no `vk::binding`, and that bindings overlap, which lanescope finds itself.
const UNWANTED_WARNINGS: &str = "39029,39001";
/// What starts the name of a copy of a variable that it keeps for debuggers.
const COPY_PREFIX: &str = "_dbgvar_";

fn arguments(request: &Request, _: &Mirror<'_>) -> Vec<OsString> {
    let language = if request.dialect == Dialect::Slang { "slang" } else { "hlsl" };
    let output = ["-target", "spirv", "-O0", "-g2", "-fvk-use-entrypoint-name", "-o", OUTPUT];
    let messages = ["-enable-machine-readable-diagnostics", "-warnings-disable", UNWANTED_WARNINGS];
    output.into_iter().chain(messages).chain(["-lang", language]).map(Into::into).collect()
}

/// It describes each variable twice, by a copy in memory and by its values. Only the copy stays, under the
/// variable's own name.
fn tidy(module: Vec<u32>) -> Vec<u32> {
    let (mut words, mut set, mut declared) = (module[..HEADER_WORDS].to_vec(), None, FxHashSet::default());
    for instruction in instructions(&module) {
        match (Op::from_u32(instruction[0] & 0xffff), &instruction[1..]) {
            (Some(Op::ExtInstImport), [id, name @ ..]) if decode_string(name).0.contains("DebugInfo") => {
                set = Some(*id)
            }
            (Some(Op::Name), [id, text @ ..])
                if let Some(name) = decode_string(text).0.strip_prefix(COPY_PREFIX) =>
            {
                let name = encode_string(name);
                words.extend([(name.len() as u32 + 2) << 16 | Op::Name as u32, *id].into_iter().chain(name));
                continue;
            }
            (Some(Op::ExtInst), &[_, _, of, op, variable, ..]) if Some(of) == set => {
                match Debug::from_u32(op) {
                    Some(Debug::DebugDeclare) => _ = declared.insert(variable),
                    Some(Debug::DebugValue) if declared.contains(&variable) => continue,
                    _ => {}
                }
            }
            _ => {}
        }
        words.extend(instruction);
    }
    words
}

/// A row has a code, a kind, a file, where it starts and ends, and a text. The `span` after a message has its details.
fn diagnostics(said: &str, mirror: &Mirror<'_>) -> Vec<Diagnostic<Place>> {
    let (mut all, mut awaits_details) = (Vec::<Diagnostic<Place>>::new(), false);
    for row in said.lines().filter(|row| !row.starts_with(NO_ENTRY_POINT)) {
        let [_, kind, file, line, column, end_line, end_column, text] =
            Vec::from_iter(row.splitn(8, '\t'))[..]
        else {
            continue;
        };
        let offset = |line: &str, column: &str| mirror.offset(file, line.parse().ok()?, column.parse().ok()?);
        let at = offset(line, column).map(|(source, start)| Place {
            source,
            range: start..offset(end_line, end_column).map_or(start, |end| end.1.max(start)),
        });
        let text = mirror.unmirrored(text.trim_end().trim_end_matches('.'));
        let is_details = std::mem::take(&mut awaits_details);
        match (kind, all.last_mut(), at) {
            (_, _, at) if kind == "warning" || kind.ends_with("error") => {
                let severity = if kind == "warning" { Severity::Warning } else { Severity::Error };
                all.push(message(severity, at.unwrap_or_default(), text));
                awaits_details = true;
            }
            _ if text.is_empty() => {}
            ("span", Some(last), _) if is_details && text.contains(&last.message) => last.message = text,
            ("span", Some(last), _) if is_details => last.message = format!("{}: {text}", last.message),
            (_, Some(last), Some(at)) => last.labels.push(Label { at, message: text }),
            (_, Some(last), None) => last.notes.push(text),
            _ => {}
        }
    }
    all
}
