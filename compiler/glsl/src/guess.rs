//! Tells the user where a unit with no target environment points to OpenGL, and what to do about it.

use std::ops::Range;

use lanescope_ir::Decoration;
use lanescope_ir::interface::needed_slot;
use lanescope_language::Unit;
use lanescope_source::{Code, Db, Diagnostic, Location, Span};

use crate::item::{locate, tokens_at, unit_dialect};
use crate::preprocess::{ApiEvidence, preprocess};
use crate::survey::{free_slots, survey};
use crate::token::TokenKind;

const REMEDY: &str = "if the shader is for OpenGL, give `--target-env opengl`";
const PROJECT_REMEDY: &str = "in `lanescope.toml`, that is `target-env = \"opengl\"`";

/// It means something only for a unit with no target environment.
#[salsa::tracked(returns(copy))]
pub fn api_evidence(db: &dyn Db, unit: Unit) -> ApiEvidence {
    preprocess(db, unit).api_evidence
}

/// A warning at the token that made the unit OpenGL's, if that was a guess.
pub(crate) fn opengl_guess(db: &dyn Db, unit: Unit) -> Option<Diagnostic<Location>> {
    // Under an engine, that is no surprise.
    let is_a_guess = unit.options(db).framing.is_none();
    let reason = preprocess(db, unit).reason_for_opengl.as_ref().filter(|_| is_a_guess)?;
    let (at, labels) = reason.place.clone().filter(|_| !unit_dialect(db, unit).is_vulkan())?;
    let warning = Diagnostic::warning(
        Code::GuessedOpenGl,
        at,
        format!("this shader is read as OpenGL, because it {}", reason.text),
    );
    Some(
        Diagnostic { labels, ..warning }
            .with_note(format!("`build` does not guess: {REMEDY}"))
            .with_note(PROJECT_REMEDY),
    )
}

/// Where a guess was overruled, adds the way out to the diagnostic that follows from that.
pub(crate) fn suggest_opengl(db: &dyn Db, unit: Unit, found: &mut [Diagnostic<Location>]) {
    let place = preprocess(db, unit).reason_for_opengl.as_ref().and_then(|reason| reason.place.as_ref());
    let Some(&(sign, _)) = place.filter(|_| unit_dialect(db, unit).is_vulkan()) else { return };
    let is_on_its_line = |at: Location| {
        let between = at.start.min(sign.start) as usize..at.start.max(sign.start) as usize;
        at.file == sign.file && !at.file.text(db)[between].contains(['\n', '\r'])
    };
    let candidates = found.iter_mut().filter(|it| it.is_error() || is_on_its_line(it.at));
    if let Some(chosen) = candidates.min_by_key(|it| (!it.is_error(), !is_on_its_line(it.at))) {
        chosen.message += &format!("; {REMEDY}");
        chosen.notes.push(PROJECT_REMEDY.into());
    }
}

/// An edit that gives a declaration the location or the binding that it lacks.
pub(crate) struct MissingLayout {
    /// Such as `binding = 2`.
    pub qualifier: String,
    /// Where `text` is to be inserted.
    pub at: Location,
    pub text: String,
}

/// For the declaration that has a name at `name`. The number is the first that is free.
pub(crate) fn missing_layout(db: &dyn Db, unit: Unit, name: Location) -> Option<MissingLayout> {
    let (survey, dialect) = (survey(db, unit), unit_dialect(db, unit));
    let (item, _) = tokens_at(db, unit, name.file, name.start)?;
    let mut declared = survey.globals.iter().filter(|(_, variable)| variable.span.anchor == item.anchor(db));
    // A layout before several variables would put them all in one place.
    let (Some((global, _)), None) = (declared.next(), declared.next()) else { return None };
    let globals: Vec<_> = survey.globals.iter().map(|(global, _)| global.clone()).collect();
    let free = free_slots(&[(dialect.stage, &globals)], 0);
    let (_, slot) = unit.options(db).slots.iter().chain(&free).find(|it| it.0 == global.name)?;
    let kind = needed_slot(global)?;
    let (word, first_version) =
        if kind == Decoration::Binding { ("binding", 420) } else { ("location", 410) };
    if dialect.version < if dialect.is_es() { 310 } else { first_version } {
        return None;
    }
    let (qualifier, header) = (format!("{word} = {slot}"), item.header(db));
    let place = |tokens: Range<u32>| {
        locate(db, unit, Span { anchor: item.anchor(db), start: tokens.start, end: tokens.end })
    };
    let (offset, text) = match (header.text(0), header.kind(1), place(1..2)?) {
        ("layout", TokenKind::OpenParen, opening) if &opening.file.text(db)[opening.range()] == "(" => {
            (opening.end, format!("{qualifier}, "))
        }
        _ => (place(0..1)?.start, format!("layout({qualifier}) ")),
    };
    (place(0..2)?.file == name.file).then_some(MissingLayout {
        qualifier,
        at: Location { start: offset, end: offset, ..name },
        text,
    })
}
