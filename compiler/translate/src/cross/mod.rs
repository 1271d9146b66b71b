//! Metal, HLSL and GLSL, through SPIRV-Cross. A module here has one entry point.

mod convergence;
mod glsl;
mod hlsl;
mod msl;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ops::Range;

use indexmap::IndexSet;
use lanescope_ir::{Global, InstData, Module, Scalar, Type};
use lanescope_source::Span;
use lanescope_spirv::{DebugOptions, SourceLine};
use spirv_cross2::targets::Target;
use spirv_cross2::{Compiler, SpirvCrossError};

use crate::globals::functions;
use crate::language::{Language, TextTarget};
use crate::no_built_in;
use crate::prepare;
use crate::text::Draft;

/// Why there is no text.
struct Refusal(String);

impl From<String> for Refusal {
    fn from(reason: String) -> Refusal {
        Refusal(reason)
    }
}

impl From<SpirvCrossError> for Refusal {
    fn from(error: SpirvCrossError) -> Refusal {
        use SpirvCrossError::{InvalidArgument, InvalidSpirv, UnsupportedSpirv};
        Refusal(match error {
            InvalidSpirv(reason) | UnsupportedSpirv(reason) | InvalidArgument(reason) => {
                let reason = reason.trim_end().trim_end_matches('.');
                let number =
                    reason.strip_prefix("Unsupported builtin in HLSL: ").and_then(|it| it.parse().ok());
                number.map_or_else(|| reason.into(), no_built_in)
            }
            other => other.to_string(),
        })
    }
}

/// In the target's version, or else in the first usual one that can say it.
pub(crate) fn translate(mut module: Module, target: TextTarget) -> Result<Draft, String> {
    functions(&mut module).for_each(convergence::keep_in_place);
    let mut outcome = Err(String::new());
    for &version in target.version.as_ref().map_or(target.language.usual_versions(), std::slice::from_ref) {
        let mut job =
            Job { module: module.clone(), version, draft: Draft::default(), spans: IndexSet::new() };
        let text = match target.language {
            Language::Msl => msl::translate(&mut job),
            Language::Hlsl => hlsl::translate(&mut job),
            language => glsl::translate(&mut job, language == Language::Essl),
        };
        outcome = text.map_err(|refusal| refusal.0).and_then(|text| job.finish(&text));
        if outcome.is_ok() {
            break;
        }
    }
    outcome
}

struct Job {
    module: Module,
    version: u16,
    draft: Draft,
    /// The line of an `OpLine` is an index into these, from 1.
    spans: IndexSet<Span>,
}

impl Job {
    fn compiler<T: Target>(&mut self) -> Result<Compiler<T>, Refusal> {
        let spans = RefCell::new(&mut self.spans);
        let locate = |span| {
            Some(SourceLine {
                file: String::new(),
                line: spans.borrow_mut().insert_full(span).0 as u32 + 1,
                column: 1,
            })
        };
        let written = prepare::spirv(&mut self.module, Some(DebugOptions::lines(&locate)))?;
        Ok(Compiler::new(spirv_cross2::Module::from_words(&written.words))?)
    }

    fn finish(mut self, text: &str) -> Result<Draft, String> {
        if text.contains("// unimplemented ") {
            return Err("SPIRV-Cross has no translation of this operation".into());
        }
        let text = text.replace("#extension GL_GOOGLE_cpp_style_line_directive : require\n", "");
        self.draft.add_marked(&text, |line| {
            let index: usize = line.strip_prefix("#line ")?.split(' ').next()?.parse().ok()?;
            self.spans.get_index(index.checked_sub(1)?).copied()
        });
        Ok(self.draft)
    }

    /// Whether any instruction is one of some kind.
    fn has(&self, test: impl Fn(&InstData) -> bool) -> bool {
        self.module.functions.values().any(|func| func.walk().any(|inst| test(&func[inst])))
    }

    fn computes_with(&self, scalar: Scalar) -> bool {
        let is_it = |ty: &Type| ty.scalar() == Some(scalar);
        self.module
            .functions
            .values()
            .any(|func| func.walk().flat_map(|inst| &func[inst].results).any(|&it| is_it(func.ty(it))))
    }
}

/// How many slots a resource takes. `None` for an array with no length.
fn count(global: &Global) -> Option<u32> {
    let mut arrays = std::iter::successors(global.ty.as_array(), |array| array.element.as_array());
    arrays.try_fold(1_u32, |count, array| Some(count.saturating_mul(array.length.default_value()?)))
}

/// Hands out ranges of slots of several kinds.
struct Slots<K>(BTreeMap<K, Vec<Range<u32>>>);

impl<K: Ord + Copy> Slots<K> {
    fn new() -> Self {
        Slots(BTreeMap::new())
    }

    /// The first range from `wanted` on that is free in each of the kinds.
    fn take(&mut self, kinds: &[K], mut wanted: u32, count: u32) -> u32 {
        let taken = Vec::from_iter(kinds.iter().filter_map(|kind| self.0.get(kind)).flatten().cloned());
        while let Some(other) =
            taken.iter().find(|it| it.start < wanted.saturating_add(count) && wanted < it.end)
        {
            wanted = other.end;
        }
        kinds
            .iter()
            .for_each(|&kind| self.0.entry(kind).or_default().push(wanted..wanted.saturating_add(count)));
        wanted
    }
}

/// Where an API with no sets has a binding. It depends on no other resource, so that stages agree.
fn flattened((set, binding): (u32, u32)) -> u32 {
    const BINDINGS_IN_A_SET: u32 = 8;
    set.saturating_mul(BINDINGS_IN_A_SET).saturating_add(binding)
}
