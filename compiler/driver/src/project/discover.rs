//! Finds the shaders in a folder.
//!
//! Other languages use many of GLSL's suffixes, so a file with one of those needs a sign of GLSL in its text.

use std::path::{Path, PathBuf};

use ignore::WalkBuilder;
use lanescope_foreign::{Outline, has_entry_point};
use lanescope_glsl::editor::{RECOGNISED_BYTES, looks_like_glsl};
use lanescope_glsl::embedded::excerpts_in;
use lanescope_glsl::stage_from_path;
use lanescope_source::{Contents, Db, File, has_suffix};
use lanescope_translate::{Language, is_translation};

use super::model::{FILE_NAME, Project};
use crate::database::{Database, Listing};
use crate::dialects::{is_script, may_have_dialect, recognise};
use crate::disk;
use crate::shader::{has_foreign_suffix, has_language_suffix, language_suffixes};

/// Suffixes that mean GLSL whatever the text, as do those that start with `glsl`.
const OWN_SUFFIXES: &[&str] = &[
    "vert", "tesc", "tese", "geom", "frag", "comp", "rgen", "rint", "rahit", "rchit", "rmiss", "rcall",
    "essl", "vshader", "gshader", "fshader",
];

/// The suffixes that mean GLSL only with a sign of it in the text, and those of headers.
const OTHER_SUFFIXES: &str = "glsl glslh glsli glslv glslf glslg vs fs gs cs tcs tes tsc tse vsh fsh gsh csh mesh task \
    geo frg vertex fragment geometry compute shader h hh hpp inc inl";

/// The usual suffixes of all that a shader or a project is made of, for an editor to watch.
pub fn known_suffixes() -> Vec<&'static str> {
    let glsl = OWN_SUFFIXES.iter().copied().chain(OTHER_SUFFIXES.split(' '));
    glsl.chain(language_suffixes()).chain(["toml"]).collect()
}

fn suffix(path: &Path) -> String {
    path.extension().and_then(|suffix| suffix.to_str()).unwrap_or_default().to_ascii_lowercase()
}

/// Whether a name says that a file is GLSL, as `a.frag` and `a.frag.txt` do. `a.fs` may be F#.
pub fn has_glsl_suffix(path: &Path) -> bool {
    match suffix(path).as_str() {
        "shader" | "txt" => has_suffix(&path.with_extension(""), OWN_SUFFIXES),
        suffix => suffix.starts_with("glsl") || OWN_SUFFIXES.contains(&suffix),
    }
}

/// Whether a name ends in a stage, or in one and a suffix for source. `a.comp.spv` and `a.comp.h` are made from one.
pub fn names_a_stage(path: &Path) -> bool {
    let suffix = suffix(path);
    let is_for_source = suffix.starts_with("glsl") || ["essl", "shader", "txt"].contains(&suffix.as_str());
    stage_from_path(if is_for_source { path.to_owned() } else { format!("a.{suffix}").into() }.as_path())
        .is_some()
}

/// Whether a file is GLSL by its name, or else by its text, which is read from the disk unless it is given.
pub fn is_glsl(path: &Path, text: Option<&str>) -> bool {
    let on_disk =
        || matches!(disk::read_start(path, RECOGNISED_BYTES), Contents::Text(text) if looks_like_glsl(&text));
    has_glsl_suffix(path) || text.map_or_else(on_disk, looks_like_glsl)
}

/// As [`is_glsl`], by the text that the database has. The file is loaded only if its name leaves a doubt.
pub(crate) fn is_glsl_file(db: &Database, path: &Path) -> bool {
    has_glsl_suffix(path) || has_glsl_text(db, db.file(path))
}

#[salsa::tracked(returns(copy))]
fn has_glsl_text(db: &dyn Db, file: File) -> bool {
    looks_like_glsl(file.text(db))
}

/// The paths in a folder for which [`names_a_stage`] holds, in order.
#[salsa::tracked(returns(deref))]
pub(crate) fn named_for_stages(db: &dyn Db, folder: Listing) -> Vec<PathBuf> {
    folder.paths(db).iter().filter(|path| names_a_stage(path)).cloned().collect()
}

/// Whether a file is a shader in its own right, by its name or by its project, and not just a header.
pub fn is_shader(project: Option<&Project>, path: &Path) -> bool {
    is_shader_with_text(project, path, None) && !is_translated(path)
}

/// As [`is_shader`], for a file whose text may be an editor's.
pub fn is_shader_with_text(project: Option<&Project>, path: &Path, text: Option<&str>) -> bool {
    has_language_suffix(path) && !Contents::is_binary(path) && !is_foreign_header(path, text)
        || project.is_some_and(|project| project.groups_of(path).next().is_some())
        || in_dialect(path, text).unwrap_or_else(|| names_a_stage(path) && is_glsl(path, text))
}

/// Whether a file in one of the built-in dialects is a shader in its own right. A script is if it holds any.
fn in_dialect(path: &Path, text: Option<&str>) -> Option<bool> {
    let on_disk = (text.is_none() && may_have_dialect(path)).then(|| disk::read(path));
    let text = if let Some(Contents::Text(text)) = &on_disk { text } else { text? };
    match is_script(path) {
        true => excerpts_in(path, text).map(|found| !found.is_empty()),
        false => Some(recognise(path, text, &Path::is_file)?.is_whole(text)),
    }
}

/// Whether a file is Slang, HLSL or WGSL that shows no sign of an entry point.
fn is_foreign_header(path: &Path, text: Option<&str>) -> bool {
    let is_a_header = |text: &str| {
        let outline = Outline::of(text.into(), has_suffix(path, &["wgsl"]));
        // One of several permutations has only macros, and includes its entry point.
        let has_one = |name: String| match disk::read(&path.with_file_name(name)) {
            Contents::Text(text) => has_entry_point(&Outline::of(text[..].into(), false)),
            _ => false,
        };
        let includes_one = || {
            outline.heads().is_empty() && outline.includes().into_iter().flat_map(|it| it.names).any(has_one)
        };
        !has_entry_point(&outline) && !outline.has_directive("version") && !includes_one()
    };
    let on_disk = || matches!(disk::read(path), Contents::Text(text) if is_a_header(&text));
    has_suffix(path, &["hlsli"])
        || has_foreign_suffix(path)
            && stage_from_path(path).is_none()
            && text.map_or_else(on_disk, is_a_header)
}

/// Whether a file is what `build` has made of a shader in another language.
pub(crate) fn is_translated(path: &Path) -> bool {
    const READ_BYTES: usize = 128;
    Language::ALL.iter().any(|language| has_suffix(path, language.suffixes()))
        && matches!(disk::read_start(path, READ_BYTES), Contents::Text(text) if is_translation(&text))
}

fn files(walk: &mut WalkBuilder) -> impl Iterator<Item = PathBuf> + use<> {
    walk.sort_by_file_name(Ord::cmp)
        .build()
        .flatten()
        .map(ignore::DirEntry::into_path)
        .filter(|path| path.is_file())
}

/// What a folder stands for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wanted {
    /// What can be compiled.
    Shaders,
    /// Scripts that hold shaders too, and headers where there is nothing else.
    AllThatCanBeChecked,
}

/// Every shader under a folder, apart from hidden ones and npm's packages, in order. SPIR-V binaries count only if
/// there is nothing else, as they are usually outputs.
pub fn shaders_under(db: &Database, folder: &Path, wanted: Wanted) -> Vec<PathBuf> {
    let is_checked = wanted == Wanted::AllThatCanBeChecked;
    let belongs = |path: &PathBuf| {
        (is_checked || !is_script(path)) && is_shader(Project::of_shader(db, path).ok().flatten(), path)
    };
    let mut walk = WalkBuilder::new(folder);
    walk.standard_filters(false).hidden(true).filter_entry(|entry| entry.file_name() != "node_modules");
    let (sources, mut others): (Vec<_>, Vec<_>) = files(&mut walk).partition(belongs);
    let is_header = |path: &PathBuf| has_glsl_suffix(path) || may_be_c(path) && is_glsl(path, None);
    others.retain(|path| sources.is_empty() && (Contents::is_binary(path) || is_checked && is_header(path)));
    if sources.is_empty() { others } else { sources }
}

/// Whether a file has a suffix that headers of C have too.
pub fn may_be_c(path: &Path) -> bool {
    has_suffix(path, &["h", "inc", "inl"])
}

/// The files under a folder that may be GLSL, headers among them, apart from what git ignores. In order.
pub fn glsl_under(folder: &Path) -> Vec<PathBuf> {
    let may_be_glsl = |path: &PathBuf| {
        may_be_c(path)
            || has_glsl_suffix(path)
            || names_a_stage(path) && is_glsl(path, None)
            || !is_script(path) && in_dialect(path, None).is_some()
    };
    files_under(folder).filter(may_be_glsl).collect()
}

/// Apart from what git ignores, in order.
pub fn files_under(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    files(&mut WalkBuilder::new(folder))
}

/// Every file under a folder that may be the root of a GLSL shader. Links are followed, and what git
/// ignores is left out.
pub fn possible_roots_under(db: &Database, folder: &Path) -> Vec<PathBuf> {
    let may_be_root =
        |path: &PathBuf| has_glsl_suffix(path) || is_shader(Project::last_good(db, path).0.as_deref(), path);
    let all = files(WalkBuilder::new(folder).parents(false).follow_links(true));
    all.map(|path| db.canonical_path(&path)).filter(may_be_root).collect()
}

impl Project {
    /// Its shaders, in order. What git ignores, its own output and other projects inside it are left out.
    pub fn shaders(&self) -> Vec<PathBuf> {
        let (root, out_dir) = (self.root.clone(), self.root.join(&self.out_dir));
        let is_its_own = move |entry: &ignore::DirEntry| {
            let path = entry.path();
            path == root || !path.is_dir() || (path != out_dir && !path.join(FILE_NAME).exists())
        };
        let mut walk = WalkBuilder::new(&self.root);
        walk.parents(false).git_global(false).filter_entry(is_its_own);
        let is_listed = |path: &PathBuf| !is_script(path) || self.groups_of(path).next().is_some();
        files(&mut walk).filter(|path| is_listed(path) && is_shader(Some(self), path)).collect()
    }
}
