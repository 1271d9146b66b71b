//! Makes the stages of an OpenGL program agree on the locations and bindings that they leave out.
//!
//! A program is a `[[pipeline]]`, or else the shaders of one name in one folder.

use std::path::PathBuf;

use lanescope_glsl::{self as glsl, Slots, Unit, UnitOptions};
use lanescope_ir::Stage;
use lanescope_source::{Db, File};
use rustc_hash::FxHashMap;

use super::discover::{has_source_suffix, is_shader_with_text};
use super::pairing::{PIPELINES, Pairing};
use super::programs::{Program, programs_of};
use super::{Project, variants};
use crate::database::Database;

/// A folder's entries are no input, so they are read again after each change.
#[salsa::tracked]
fn programs_in(db: &dyn Db, folder: File) -> FxHashMap<Program, Vec<PathBuf>> {
    db.report_untracked_read();
    let entries = folder.path(db).read_dir().into_iter().flatten().flatten();
    let mut paths: Vec<_> =
        entries.map(|entry| entry.path()).filter(|path| has_source_suffix(path)).collect();
    paths.sort();
    let mut programs = FxHashMap::<_, Vec<_>>::default();
    for path in paths {
        programs.entry(programs_of(None, &path).swap_remove(0)).or_default().push(path);
    }
    programs
}

/// Each program that has a say in a unit's numbers, as one unit for each stage in order.
fn programs(db: &Database, unit: Unit) -> Vec<Vec<Unit>> {
    let (path, stage) = (unit.root(db).path(db), glsl::stage(db, unit));
    if stage == Stage::Compute || !glsl::has_assigned_slots(db, unit) {
        return Vec::new();
    }
    let project = Project::of_shader(db, path).ok().flatten();
    let own_variants = variants(project, path, None).unwrap_or_default();
    let variant = own_variants
        .iter()
        .rfind(|it| it.options.source.defines.iter().all(|define| unit.options(db).defines.contains(define)));
    let pairing =
        Pairing { db, unit, path, stage, project, variant: variant.and_then(|it| it.name.as_deref()) };
    let mut programs: Vec<_> = pairing.declared_pipelines().cloned().collect();
    if programs.is_empty() {
        let folder = db.file(path.parent().unwrap_or(path));
        let namesakes = programs_in(db, folder).get(&programs_of(None, path)[0]).into_iter().flatten();
        let is_shader = |other: &&PathBuf| is_shader_with_text(project, other, Some(db.file(other).text(db)));
        programs.push(namesakes.filter(|&other| other != path).filter(is_shader).cloned().collect());
    }
    let in_order = |files: Vec<PathBuf>| {
        let units: Vec<_> = [unit].into_iter().chain(pairing.units_of(files.into_iter())).collect();
        let first_of = |&stage: &Stage| units.iter().copied().find(|&it| glsl::stage(db, it) == stage);
        let mut candidates =
            PIPELINES.iter().map(|stages| stages.iter().filter_map(first_of).collect::<Vec<_>>());
        candidates.find(|program| program.len() > 1 && program.contains(&unit))
    };
    programs.into_iter().filter_map(in_order).collect()
}

/// The unit as if it were no stage of a program.
fn alone(db: &Database, unit: Unit) -> Unit {
    db.unit(unit.root(db), &UnitOptions { slots: Slots::new(), ..unit.options(db).clone() })
}

/// The unit with the numbers that its first program calls for.
pub(crate) fn in_its_program(db: &Database, unit: Unit) -> Unit {
    let unit = alone(db, unit);
    let slots = programs(db, unit).first().map(|program| glsl::slots_in_program(db, unit, program));
    db.unit(unit.root(db), &UnitOptions { slots: slots.unwrap_or_default(), ..unit.options(db).clone() })
}

/// The units whose declarations decide a unit's numbers.
pub(crate) fn partners(db: &Database, unit: Unit) -> Vec<Unit> {
    let unit = alone(db, unit);
    programs(db, unit).concat().into_iter().filter(|&other| other != unit).collect()
}

/// One module cannot serve two programs that need it numbered differently.
pub(super) fn check_one_numbering(db: &Database, unit: Unit) -> Result<(), String> {
    let (chosen, unit) = (&unit.options(db).slots, alone(db, unit));
    for program in programs(db, unit) {
        let needed = glsl::slots_in_program(db, unit, &program);
        if let Some((name, _)) =
            needed.iter().chain(chosen).find(|slot| needed.contains(slot) != chosen.contains(slot))
        {
            return Err(format!(
                "the pipelines of `{}` need `{name}` at different places, so give it a `location` or a `binding` in every stage",
                unit.root(db).path(db).display()
            ));
        }
    }
    Ok(())
}
