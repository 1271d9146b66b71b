//! HLSL that is written for Direct3D, where `b0`, `t0` and `u0` are three registers.
//!
//! Both compilers make each of those the binding 0, and then no two of them can be bound. Where that would happen,
//! each class gets a range of bindings to itself.

use std::ffi::OsString;

use lanescope_source::{Code, Diagnostic};
use rustc_hash::FxHashMap;

use crate::{Place, Source};

/// Each class of register, with its first binding.
const SHIFTS: [(char, u32); 4] = [('b', 0), ('t', 100), ('s', 200), ('u', 300)];

pub(super) fn shift_arguments() -> impl Iterator<Item = OsString> {
    let arguments =
        |(class, first): (char, u32)| [format!("-fvk-{class}-shift"), first.to_string(), "all".into()];
    SHIFTS.into_iter().flat_map(arguments).map(Into::into)
}

/// A warning at the first register that has the number of one of another class. A texture and a sampler may share
/// one, which is how HLSL for Vulkan declares a combined image sampler.
pub(super) fn clash(sources: &[Source]) -> Option<Diagnostic<Place>> {
    if sources.iter().any(|source| source.outline.has_words(&["vk", ":", ":", "binding"])) {
        return None;
    }
    let (mut taken, mut first) = (FxHashMap::default(), None);
    for (source, Source { outline, .. }) in sources.iter().enumerate() {
        for token in 0..outline.len() {
            let name = outline.word(token + 3);
            let class = SHIFTS.iter().map(|it| it.0).find(|&class| name.starts_with(class));
            let Some(class) = class.filter(|_| outline.is_at(token, &[":", "register", "("])) else {
                continue;
            };
            let space = if outline.word(token + 4) == "," { outline.word(token + 5) } else { "space0" };
            let (class, at) =
                (if class == 's' { 't' } else { class }, Place { source, range: outline.range(token + 3) });
            let (other_class, other) = *taken.entry((&name[1..], space)).or_insert((class, name));
            if other_class != class {
                first.get_or_insert((at, name, other));
            }
        }
    }
    let (at, name, other) = first?;
    let message = format!(
        "in Vulkan `{other}` and `{name}` would be one binding, so each class of register has its own range"
    );
    let starts = Vec::from_iter(SHIFTS.map(|(class, first)| format!("`{class}0` is binding {first}")));
    Some(Diagnostic::warning(Code::BindingClash, at, message).with_note(starts.join(", ")))
}
