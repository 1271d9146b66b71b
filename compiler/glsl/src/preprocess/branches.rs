//! The branches of a file's `#if`s, for an editor that has a unit take one against its condition.
//!
//! A branch is known by its number in the file, which stays the same while code is typed.

use lanescope_language::{Unit, UnitOptions};
use lanescope_source::{Db, File, Location};

use super::{preprocess, written};

/// For each `#if`, `#elif` and `#else` in order: where it starts, and the number of its conditional's first branch.
#[salsa::tracked]
fn branches(db: &dyn Db, file: File) -> Vec<(u32, u32)> {
    let (mut found, mut open) = (Vec::new(), Vec::new());
    for run in written(db, file) {
        match run.directive() {
            Some("if" | "ifdef" | "ifndef") => open.push(found.len() as u32),
            Some("elif" | "else") => {}
            Some("endif") => {
                open.pop();
                continue;
            }
            _ => continue,
        }
        found.extend(open.last().map(|&first| (run.extent().start, first)));
    }
    found
}

/// The outermost branch that leaves a byte out.
pub(crate) fn inactive_branch(db: &dyn Db, unit: Unit, file: File, offset: u32) -> Option<u32> {
    let mut regions = preprocess(db, unit).inactive_regions(file);
    let region = regions.find(|region| region.start < offset && offset <= region.end)?;
    let after = branches(db, file).partition_point(|&(start, _)| start < region.start);
    Some(after.checked_sub(1)? as u32)
}

/// Whether the condition of a directive has to hold or to fail, for one of the options' branches to be taken.
pub(super) fn forced_outcome(db: &dyn Db, options: &UnitOptions, directive: Location) -> Option<bool> {
    let mut taken = options.taken_branches.iter().filter(|(file, _)| *file == directive.file);
    taken.find_map(|&(file, taken)| {
        let all = branches(db, file);
        let own = all.partition_point(|&(start, _)| start <= directive.start).checked_sub(1)?;
        (all.get(taken as usize)?.1 == all[own].1).then_some(own == taken as usize)
    })
}
