//! An optimised module as Metal, HLSL, WGSL or GLSL.
//!
//! The text comes from SPIRV-Cross and naga. This crate first rewrites what the language or its translator lacks,
//! and gives each resource a slot. Afterwards it ties each line to the source, or finds the cause of a refusal.
#![cfg_attr(not(all(feature = "spirv-cross", feature = "wgsl")), allow(unused))]

mod blame;
#[cfg(feature = "spirv-cross")]
mod cross;
mod globals;
mod language;
mod opengl;
mod prepare;
mod text;
#[cfg(feature = "wgsl")]
mod wgsl;

use lanescope_ir::{BuiltIn, EntryPoint, Module, Name};
use lanescope_source::{Code, Diagnostic, Span};

pub use language::{Language, TextTarget};
use text::Draft;
pub use text::{Binding, is_translation};

/// One file's worth of text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Translation {
    /// Its one entry point, where the module has several and the language takes one at a time.
    pub entry: Option<Name>,
    pub text: String,
    /// One for each line.
    pub spans: Vec<Span>,
    pub bindings: Vec<Binding>,
}

/// Calls `poll` between steps, which may unwind.
pub fn translate(
    module: &Module,
    target: TextTarget,
    poll: &dyn Fn(),
) -> Result<Vec<Translation>, Diagnostic> {
    let together = if target.language == Language::Wgsl { usize::MAX } else { 1 };
    let of_entries = |entries: &[EntryPoint]| {
        let part = prepare::part(module, entries, target.language)?;
        let attempt = |module: &Module| {
            poll();
            draft(module.clone(), target)
        };
        let draft = attempt(&part).map_err(|reason| {
            let at = blame::culprit(&part, &|module| {
                attempt(module).is_err_and(|other| is_alike(&other, &reason))
            });
            refusal(target.language, at, &reason)
        })?;
        // Several stages may share one name.
        let EntryPoint { name, stage, .. } = &entries[0];
        let is_shared = module.entry_points.iter().any(|other| other.name == *name && other.stage != *stage);
        let name = if is_shared { format!("{name}_{stage}").into() } else { name.clone() };
        let entry = (entries.len() < module.entry_points.len()).then_some(name);
        Ok(draft.finish(entry))
    };
    module.entry_points.chunks(together).map(of_entries).collect()
}

fn draft(mut module: Module, target: TextTarget) -> Result<Draft, String> {
    target.language.check_built()?;
    if globals::all(&module).iter().any(|global| global.heap().is_some()) {
        return Err("descriptor heaps are not translated".into());
    }
    let is_for_opengl = matches!(target.language, Language::Glsl | Language::Essl);
    let mut notes = if is_for_opengl { Vec::new() } else { opengl::leave(&mut module)? };
    if matches!(target.language, Language::Hlsl | Language::Wgsl | Language::Essl) {
        notes.extend(prepare::start_draws_at_zero(&mut module));
    }
    let mut draft: Draft = match target.language {
        #[cfg(feature = "wgsl")]
        Language::Wgsl => wgsl::translate(module),
        #[cfg(feature = "spirv-cross")]
        Language::Msl | Language::Hlsl | Language::Glsl | Language::Essl => cross::translate(module, target),
        #[allow(unreachable_patterns, reason = "it is reachable without one of the features")]
        _ => Err(String::from("its translator is not built")),
    }?;
    draft.notes.extend(notes);
    Ok(draft)
}

/// The numbers in a message are ids, which change with the module.
fn is_alike(one: &str, other: &str) -> bool {
    let [one, other] = [one, other].map(|text| text.chars().filter(|it| !it.is_ascii_digit()));
    one.eq(other)
}

fn no_built_in(number: u32) -> String {
    let name = BuiltIn::from_u32(number).map_or(number.to_string(), |built_in| format!("{built_in:?}"));
    format!("it has no built-in variable `{name}`")
}

fn refusal(language: Language, at: Span, reason: &str) -> Diagnostic {
    Diagnostic::error(
        Code::Unsupported,
        at,
        format!("this cannot be written in {}: {reason}", language.title()),
    )
}
