//! Microsoft's compiler for HLSL.

use std::ffi::OsString;

use lanescope_ir::{Stage, TargetEnv};
use lanescope_program::Program;
use lanescope_source::{Diagnostic, Label, Severity};

use super::mirror::Mirror;
use super::{Compiler, OUTPUT, Request, message};
use crate::Place;

pub(super) const COMPILER: Compiler = Compiler {
    program: Program::new("dxc", "a build of DXC that writes SPIR-V, such as the Vulkan SDK's"),
    arguments,
    diagnostics,
    found_no_entry_point: |_| false,
    tidy: |words| words,
};

/// `None` for a stage that only a library can hold.
fn profile(stage: Stage) -> Option<&'static str> {
    Some(match stage {
        Stage::Vertex => "vs",
        Stage::TessControl => "hs",
        Stage::TessEvaluation => "ds",
        Stage::Geometry => "gs",
        Stage::Fragment => "ps",
        Stage::Compute => "cs",
        Stage::Task => "as",
        Stage::Mesh => "ms",
        _ => return None,
    })
}

/// One entry point is compiled with its own profile, and any other number as a library.
fn arguments(request: &Request, mirror: &Mirror<'_>) -> Vec<OsString> {
    let is_wanted = |name: &str| request.entry.name.as_ref().is_none_or(|wanted| wanted == name);
    let entries = Vec::from_iter(mirror.entry_points.iter().filter(|(name, _)| is_wanted(name)));
    let needs_1_2 =
        entries.iter().any(|(_, stage)| stage.is_ray_tracing() || matches!(stage, Stage::Task | Stage::Mesh));
    let minor = match request.env {
        Some(TargetEnv::Vulkan(minor)) => minor.min(3),
        _ => 1 + u8::from(needs_1_2),
    };
    let env = format!("-fspv-target-env=vulkan1.{minor}");
    let mut arguments = Vec::from(
        ["-spirv", "-O0", "-fspv-debug=vulkan-with-source", &env, "-Fo", OUTPUT].map(OsString::from),
    );
    match entries[..] {
        [&(name, stage)] if let Some(profile) = profile(stage) => {
            arguments.extend(["-T", &format!("{profile}_6_7"), "-E", name].map(Into::into));
        }
        _ => arguments.extend(["-T", "lib_6_7"].map(Into::into)),
    }
    arguments
}

/// They have Clang's form, `FILE:LINE:COLUMN: error: TEXT`, and each is followed by an excerpt.
fn diagnostics(said: &str, mirror: &Mirror<'_>) -> Vec<Diagnostic<Place>> {
    let mut all = Vec::<Diagnostic<Place>>::new();
    for row in said.lines() {
        let kinds = ["fatal error: ", "error: ", "warning: ", "note: "].into_iter();
        let Some((start, kind)) = kinds.filter_map(|kind| Some((row.find(kind)?, kind))).min() else {
            continue;
        };
        let at = match Vec::from_iter(row[..start].rsplitn(4, ':'))[..] {
            [""] => None,
            [" ", column, line, file] if let (Ok(line), Ok(column)) = (line.parse(), column.parse()) => {
                mirror.token(file, line, column)
            }
            _ => continue,
        };
        let text = mirror.unmirrored(&row[start + kind.len()..]);
        match (kind, all.last_mut(), at) {
            ("note: ", Some(last), Some(at)) => last.labels.push(Label { at, message: text }),
            ("note: ", last, _) => last.into_iter().for_each(|last| last.notes.push(text.clone())),
            ("warning: ", _, at) => all.push(message(Severity::Warning, at.unwrap_or_default(), text)),
            (_, _, at) => all.push(message(Severity::Error, at.unwrap_or_default(), text)),
        }
    }
    all
}
