//! Which diagnostics of a script's GLSL can be trusted, when the script has yet to complete it.

use std::ops::Range;

use lanescope_language::Unit;
use lanescope_source::{Code, Db, Diagnostic, Location};

use super::{Excerpt, PLACEHOLDER, excerpts, is_script, is_word};
use crate::outline::definition;

fn own_excerpt(db: &dyn Db, unit: Unit) -> Option<&Excerpt> {
    let index = unit.options(db).framing.as_ref()?.excerpt;
    excerpts(db, unit.root(db)).as_ref()?.get(index)
}

pub(crate) fn first_hole(db: &dyn Db, unit: Unit) -> Option<&str> {
    Some(&unit.root(db).text(db)[own_excerpt(db, unit)?.holes.first()?.clone()])
}

/// Whether a word is in a text, and not just as part of a longer one.
fn has_word(text: &str, word: &str, counts: impl Fn(usize) -> bool) -> bool {
    let stands_alone =
        |at: usize| !text[..at].ends_with(is_word) && !text[at + word.len()..].starts_with(is_word);
    text.match_indices(word).any(|(at, _)| stands_alone(at) && counts(at))
}

/// Takes back what the script may make untrue.
pub(crate) fn withdraw_doubtful(db: &dyn Db, unit: Unit, found: &mut Vec<Diagnostic<Location>>) {
    let (root, Some(framing)) = (unit.root(db), &unit.options(db).framing) else { return };
    let (text, own) = (root.text(db), own_excerpt(db, unit).filter(|_| is_script(root.path(db))));
    let holes = own.map_or(&[][..], |own| &own.holes);
    let lines_of = |hole: &Range<usize>| {
        text[..hole.start].rfind(['\n', '\r']).unwrap_or(0)
            ..text[hole.end..].find(['\n', '\r']).map_or(text.len(), |length| hole.end + length)
    };
    let lines: Vec<_> = holes.iter().map(lines_of).collect();
    let is_about_a_hole = |it: &Diagnostic<Location>| {
        let line = lines.get(lines.partition_point(|line| line.end < it.at.start as usize));
        it.message.contains(PLACEHOLDER)
            || it.at.file == root && line.is_some_and(|line| line.start < it.at.end as usize)
    };
    // A script defines macros and adds chunks by their names. Its uniforms have names too, but need declaring.
    let is_named_by_script = |it: &Diagnostic<Location>| {
        let name = it.at.file.text(db)[it.at.range()].trim_matches(['<', '>', '"']);
        let is_outside = |at| excerpts(db, root).iter().flatten().all(|excerpt| !excerpt.bytes.contains(&at));
        let may_be_given = it.code == Code::MissingInclude
            || it.code == Code::Undeclared && !name.contains(char::is_lowercase);
        own.is_some() && may_be_given && !name.is_empty() && has_word(text, name, is_outside)
    };
    let is_fragment = own.is_some() && definition(db, unit, "main").is_none();
    let mut is_open = is_fragment || own.is_some_and(|own| holes.iter().any(|hole| own.is_alone(text, hole)));
    // Statements that a script splices into a function are no unit at all.
    if is_fragment && found.iter().any(|it| it.code == Code::Syntax && !is_about_a_hole(it)) {
        return found.clear();
    }
    found.retain(|it| {
        let is_doubtful = is_about_a_hole(it)
            || is_named_by_script(it)
            || framing.lacks_library && it.code == Code::MissingInclude;
        is_open |= is_doubtful && it.is_error() && it.code != Code::Undeclared;
        !is_doubtful
    });
    let needs_the_rest = |code| {
        matches!(code, Code::Undeclared | Code::Unused | Code::Uninitialised | Code::MissingReturn)
            || is_fragment && matches!(code, Code::Unavailable | Code::MissingLayout | Code::InvalidQualifier)
    };
    found.retain(|it| !(is_open && needs_the_rest(it.code)) && (holes.is_empty() || it.code != Code::Unused));
}
