//! Drafts a project file from the shaders in a folder.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use lanescope_glsl::{api_evidence, editor};
use lanescope_language::UnitOptions;

use crate::database::Database;
use crate::project::{glsl_under, is_glsl, is_shader};
use crate::shader::Shader;
use crate::spellings::with_slashes;
use crate::stages::Tally;

/// At these odds, a whole project is OpenGL's even if some folders have too little to show for it.
const OVERWHELMING: usize = 10;
const OPENGL: &str = "target-env = \"opengl\"\n";

/// The text of a `lanescope.toml` that says OpenGL, and keeps the settings that an editor had with none.
pub fn for_opengl(settings: &UnitOptions) -> String {
    let path = |path: &PathBuf| toml::Value::from(path.to_string_lossy().as_ref());
    let defines: toml::Table =
        settings.defines.iter().map(|(name, value)| (name.clone(), value.as_str().into())).collect();
    let include = toml::Value::Array(settings.include_dirs.iter().map(path).collect());
    let preamble: String =
        settings.preamble.iter().map(|file| format!("preamble = {}\n", path(file))).collect();
    format!("{OPENGL}include = {include}\ndefines = {}\n{preamble}", toml::Value::Table(defines))
}

/// The text of a `lanescope.toml` for `root`, and how many shaders it covers.
pub fn draft(db: &Database, root: &Path) -> (String, usize) {
    let files = glsl_under(root);
    let include_dirs = include_dirs(db, &files);
    let options =
        UnitOptions { include_dirs: include_dirs.iter().cloned().collect(), ..UnitOptions::default() };
    let shader = |path: &PathBuf| Shader::load(db, db.file(path), &options);
    let included: BTreeSet<_> =
        files.iter().flat_map(|path| shader(path).files(db).skip(1)).map(|file| file.path(db)).collect();
    // A file whose name gives no stage is a shader if it has a `main`, and nothing includes it.
    let (named, mut unnamed): (Vec<_>, Vec<_>) = files.iter().partition(|path| is_shader(None, path));
    unnamed.retain(|path| {
        !included.contains(path.as_path()) && is_glsl(path, None) && shader(path).defines_an_entry_point(db)
    });
    let count = named.len() + unnamed.len();
    let mut folders = BTreeMap::<_, Vec<_>>::new();
    for &path in named.iter().chain(&unnamed) {
        folders.entry(path.parent()).or_default().push(path);
    }
    let tally = |shaders: &[&PathBuf]| -> Tally {
        shaders.iter().map(|path| api_evidence(db, shader(path).unit())).collect()
    };
    let (for_opengl, others): (Vec<_>, Vec<_>) =
        folders.into_values().partition(|shaders| tally(shaders).proves_opengl(1));
    let is_all_opengl = (!for_opengl.is_empty() && tally(&others.concat()).is_silent())
        || tally(&[&named[..], &unnamed].concat()).proves_opengl(OVERWHELMING);

    let relative = |path: &Path| with_slashes(path.strip_prefix(root).unwrap_or(path)).display().to_string();
    let mut text = String::from(if is_all_opengl { OPENGL } else { "# target-env = \"vulkan1.3\"\n" });
    let folders =
        include_dirs.iter().map(|folder| if folder == root { ".".into() } else { relative(folder) });
    text += &format!("include = {}\ndefines = {{}}\n", toml::Value::from(folders.collect::<Vec<_>>()));
    let group = |comment: &str, shaders: &[&PathBuf]| {
        let pattern =
            |path: &&PathBuf| format!("    {},\n", toml::Value::from(globset::escape(&relative(path))));
        format!(
            "\n# {comment}\n[[shader]]\nfiles = [\n{}]\n",
            shaders.iter().map(pattern).collect::<String>()
        )
    };
    if !unnamed.is_empty() {
        text += &group("Their names give no stage, so it comes from their code.", &unnamed);
    }
    if !for_opengl.is_empty() && !is_all_opengl {
        text +=
            &(group("The shaders of their folders use what only OpenGL has.", &for_opengl.concat()) + OPENGL);
    }
    (text + "\n[build]\non-save = true\ntargets = [\"spirv\"]\nout-dir = \"build\"\n", count)
}

/// The folders in which the headers are that are not beside their includers.
fn include_dirs(db: &Database, files: &[PathBuf]) -> BTreeSet<PathBuf> {
    let mut folders = BTreeSet::<PathBuf>::new();
    for includer in files {
        for name in editor::included_names(db, db.file(includer)).map(Path::new) {
            let mut known = includer.parent().into_iter().chain(folders.iter().map(PathBuf::as_path));
            if !known.any(|folder| folder.join(name).is_file()) {
                let header = files.iter().find(|header| header.ends_with(name));
                folders.extend(
                    header
                        .and_then(|header| header.ancestors().nth(name.components().count()))
                        .map(Path::to_owned),
                );
            }
        }
    }
    folders
}
