//! Finds where a source declares a global of the IR, by its name. No compiler's debug information says that of all.

use std::ops::Range;

use lanescope_ir::{Global, Space, public_name};

use crate::outline::{Head, Outline};
use crate::places::last_part;

/// The name's bytes in a file, for a global of the entry point that has this head there.
pub fn declaration(outline: &Outline, head: &Head, global: &Global) -> Option<Range<u32>> {
    let name = last_part(public_name(&global.name));
    let token = match global.space {
        Space::Input | Space::Output => varying(outline, head, name, global.space == Space::Input),
        _ => outside_functions(outline).find(|&token| outline.word(token) == name),
    };
    token.map(|token| outline.range(token))
}

fn outside_functions(outline: &Outline) -> impl Iterator<Item = usize> {
    let starts = [0].into_iter().chain(outline.heads().iter().map(|head| outline.closer(head.body)));
    let ends = outline.heads().iter().map(|head| head.first).chain([outline.len()]);
    starts.zip(ends).flat_map(|(start, end)| start..end)
}

/// Among the entry point's parameters, or in a struct that its head names.
fn varying(outline: &Outline, head: &Head, name: &str, is_input: bool) -> Option<usize> {
    let is_it = |&token: &usize| outline.word(token) == name;
    let parameters = head.parameters..outline.closer(head.parameters);
    let result = (head.first..head.name).chain(parameters.end..head.body).filter(|_| !is_input);
    let types = result.chain(parameters.clone()).filter(|&token| outline.is_word(token));
    let in_struct = types.flat_map(|token| outline.members_of(outline.word(token))).flatten().find(is_it);
    let in_head = parameters.into_iter().find(is_it);
    if is_input { in_head.or(in_struct) } else { in_struct.or(in_head) }
}
