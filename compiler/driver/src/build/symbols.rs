//! The names that object files have in C.
//!
//! A shader is named after its file unless a neighbour would get the same name. Its neighbours are
//! found on disk, so that it has one name whether it is built alone or with them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use ignore::WalkBuilder;
use lanescope_cpu::identifier;
use rustc_hash::FxHashMap;

use super::job::Job;
use crate::database::Database;
use crate::project::{Project, is_shader, variants};
use crate::spellings::with_slashes;

/// A shader, with the name of a variant.
type Build = (PathBuf, Option<String>);

/// Gives each job that needs one a name that no other shader or variant has.
pub(super) fn assign(db: &Database, jobs: &mut [Job]) {
    let mut by_project = BTreeMap::<_, (_, Vec<_>)>::new();
    for job in jobs.iter_mut().filter(|job| job.options.has_c_names()) {
        let project = Project::of_shader(db, &job.source).ok().flatten();
        by_project.entry(project.map(|it| &it.root)).or_insert((project, Vec::new())).1.push(job);
    }
    for (project, jobs) in by_project.into_values() {
        let sources: Vec<_> = jobs.iter().map(|job| job.source.clone()).collect();
        let (root, neighbours) =
            project.map_or_else(|| surroundings(&sources), |it| (it.root.clone(), it.shaders()));
        let builds_of = |path: &PathBuf| {
            let all = variants(db, project, path, None).unwrap_or_default();
            all.into_iter().map(|variant| (path.clone(), variant.name)).collect::<Vec<_>>()
        };
        let names = distinct_names(&root, neighbours.iter().chain(&sources).flat_map(builds_of).collect());
        for job in jobs {
            job.symbol = names[&(job.source.clone(), job.variant.clone())].clone();
        }
    }
}

/// The folder and the shaders that stand in for a project. For sources under the current folder,
/// those are that folder and its shaders, down to the sources' depth.
fn surroundings(sources: &[PathBuf]) -> (PathBuf, Vec<PathBuf>) {
    let holds_all = |folder: &Path| sources.iter().all(|source| source.starts_with(folder));
    let Some(here) = std::env::current_dir().ok().filter(|here| holds_all(here)) else {
        let common = sources[0].ancestors().skip(1).find(|folder| holds_all(folder));
        return (common.unwrap_or(Path::new("")).to_owned(), Vec::new());
    };
    let depth = sources.iter().map(|source| source.components().count() - here.components().count()).max();
    let paths = WalkBuilder::new(&here).max_depth(depth).build().flatten().map(ignore::DirEntry::into_path);
    let shaders = paths.filter(|path| is_shader(None, path)).collect();
    (here, shaders)
}

/// Each gets the first of these that tells it apart: its file's name, its path, or that with a checksum.
fn distinct_names(root: &Path, builds: BTreeSet<Build>) -> FxHashMap<Build, String> {
    let choices = |(path, variant): &Build| {
        let relative = with_slashes(path.strip_prefix(root).unwrap_or(path)).display().to_string();
        let (file, variant) = (path.file_name().unwrap_or_default().display(), variant.as_deref());
        let ending = variant.map(|name| format!("/{name}")).unwrap_or_default();
        let whole = format!("{relative}{ending}");
        let summed = format!("{whole}_{:08x}", crc32fast::hash(whole.as_bytes()));
        [summed, whole, format!("{file}{ending}")].map(|name| identifier(&name)).to_vec()
    };
    // The last of each list is the current choice.
    let mut remaining: Vec<Vec<String>> = builds.iter().map(choices).collect();
    loop {
        let mut users = FxHashMap::<String, usize>::default();
        remaining
            .iter()
            .flat_map(|names| names.last())
            .for_each(|name| *users.entry(name.clone()).or_default() += 1);
        let clashing =
            remaining.iter_mut().filter(|names| names.len() > 1 && users[&names[names.len() - 1]] > 1);
        if clashing.map(Vec::pop).count() == 0 {
            return builds
                .into_iter()
                .zip(remaining.into_iter().filter_map(|mut names| names.pop()))
                .collect();
        }
    }
}
