//! Engines' dialects of GLSL: which one a file is in, the shaders that it holds, and what the engine adds to each.
//!
//! A dialect is data. `built_in.toml` has those that need no configuration, and a project file may have more. Only
//! declarations that an engine derives from the file itself take code. `docs/dialects.md` is the manual.

mod isf;
mod model;
mod mpv;
mod sections;
mod signs;

use std::path::Path;
use std::sync::{Arc, LazyLock};

use indexmap::IndexMap;
use lanescope_glsl::declares_procedure;
pub use lanescope_glsl::embedded::is_script;
use lanescope_language::{Framing, UnitOptions};
use lanescope_source::{Db, File, has_suffix};

use model::Generator;
pub(crate) use model::{Dialect, SectionStage, stage, target_env};
pub use sections::Section;
use signs::{SIGNS, mentions};

use crate::database::Database;
use crate::shader::Shader;

const SHADERTOY: &str = "shadertoy";

static BUILT_IN: LazyLock<IndexMap<String, Dialect>> = LazyLock::new(|| {
    toml::from_str(include_str!("built_in.toml")).expect("a test reads the built-in dialects")
});

pub(crate) fn built_in() -> &'static IndexMap<String, Dialect> {
    &BUILT_IN
}

/// Whether a file's suffix is one that some built-in dialect has.
pub(crate) fn may_have_dialect(path: &Path) -> bool {
    SIGNS.iter().any(|signs| signs.takes_suffix(path))
}

/// The first built-in dialect whose signs a file has.
pub(crate) fn recognise(path: &Path, text: &str, exists: &dyn Fn(&Path) -> bool) -> Option<&'static Dialect> {
    SIGNS.iter().find(|signs| signs.hold_for(path, text, exists)).map(|signs| &BUILT_IN[signs.dialect])
}

/// Whether a file has `void NAME(`, for `mainImage` and for `main`.
#[salsa::tracked(returns(copy))]
fn entry_functions(db: &dyn Db, file: File) -> [bool; 2] {
    ["mainImage", "main"].map(|name| declares_procedure(db, file, name))
}

/// A shader from Shadertoy has `mainImage`, and nothing of its own that the site would add.
fn is_from_shadertoy(db: &Database, root: File, options: &UnitOptions) -> bool {
    let has_version =
        |file: File| file.text(db).lines().any(|line| line.trim_start().starts_with("#version"));
    options.preamble.is_none()
        && mentions(root.text(db), "mainImage")
        && entry_functions(db, root)[0]
        && Shader::load(db, root, options)
            .reachable_files(db)
            .all(|file| !entry_functions(db, file)[1] && !has_version(file))
}

pub fn is_shadertoy(db: &dyn Db, shader: Shader) -> bool {
    shader.options(db).framing.as_ref().is_some_and(|framing| framing.title == BUILT_IN[SHADERTOY].title)
}

/// The dialect of a file that no project has chosen one for. One that has a preamble is its project's business.
pub(crate) fn of_file(db: &Database, root: File, options: &UnitOptions) -> Option<&'static Dialect> {
    let path = root.path(db);
    let recognised = recognise(path, root.text(db), &|other| db.has_file(other));
    let recognised =
        recognised.filter(|it| options.preamble.is_none() || !it.has_prelude() || is_script(path));
    recognised
        .or_else(|| (!is_script(path) && is_from_shadertoy(db, root, options)).then(|| &BUILT_IN[SHADERTOY]))
}

/// Whether some line starts with a type and then the function's name.
fn defines(text: &str, function: &str) -> bool {
    text.lines().any(|line| {
        let mut words = line.split(|c: char| c == '(' || c.is_whitespace()).filter(|word| !word.is_empty());
        words.next().is_some_and(|first| first != "return") && words.next() == Some(function)
    })
}

impl Dialect {
    /// The shader that the options choose among a file's. A stage that they give goes before their section.
    pub(crate) fn shader(&self, db: &Database, root: File, options: &UnitOptions) -> Shader {
        let sections = self.sections(db, root, options);
        let fits = |section: &&Section| {
            options.stage.is_none() || section.stage.is_none_or(|it| Some(it) == options.stage)
        };
        let chosen = sections
            .get(options.section)
            .filter(fits)
            .or_else(|| sections.iter().find(fits))
            .or(sections.first());
        let (section, path) = (chosen.cloned().unwrap_or_default(), root.path(db));
        let samples = self.samples_around(path, &|other| db.has_file(other));
        let sample_texts: Vec<_> = samples.iter().map(|(sample, _)| db.file(sample).text(db)).collect();
        let libraries: Vec<_> = samples
            .into_iter()
            .filter_map(|(sample, suffix)| Some((sample.parent()?.to_owned(), suffix.clone())))
            .collect();
        let framing = Framing {
            title: self.title.clone(),
            version: self.version.clone(),
            prelude: Some(self.prelude(db, root, &section, &sample_texts))
                .filter(|text| !text.is_empty())
                .map(|text| db.generate(&self.title, &text)),
            markers: self.sections.keys().cloned().collect(),
            own_markers: section.markers,
            ignored: self.ignore.clone(),
            excerpt: section.excerpt,
            lacks_library: libraries.is_empty() && !self.libraries.is_empty(),
            libraries,
        };
        let options = UnitOptions {
            stage: options.stage.or(section.stage).or(self.stage),
            // An engine that fixes the version fixes the API too, whatever the project's other shaders are for.
            env: self.target_env.filter(|_| self.version.is_some()).or(options.env).or(self.target_env),
            never_guesses_opengl: options.never_guesses_opengl && !is_script(path),
            framing: Some(Arc::new(framing)),
            ..options.clone()
        };
        Shader::load(db, root, &options)
    }

    /// What the engine puts before one of a file's shaders. `samples` has a text from each of its libraries.
    fn prelude(&self, db: &Database, root: File, section: &Section, samples: &[&str]) -> String {
        let text = root.text(db);
        let own = text.get(section.bytes.clone()).filter(|own| !own.is_empty()).unwrap_or(text);
        let declares = |name: &str| {
            let is_global = |line: &&str| {
                ["attribute ", "in ", "uniform ", "varying "].iter().any(|it| line.starts_with(it))
            };
            match name.strip_suffix('(') {
                Some(function) => samples.iter().chain([&own]).any(|text| defines(text, function)),
                None => own
                    .lines()
                    .map(str::trim_start)
                    .filter(is_global)
                    .any(|it| it.contains(&format!(" {name};"))),
            }
        };
        let wanted = self.on_demand.iter().filter(|(sign, _)| own.contains(&sign[..]) && !declares(sign));
        let generated = match self.generator {
            Some(Generator::Mpv) => mpv::declarations(text, section.excerpt),
            Some(Generator::Isf) if has_suffix(root.path(db), &["vs"]) => {
                isf::declarations(db.file(&root.path(db).with_extension("fs")).text(db))
            }
            Some(Generator::Isf) => isf::declarations(text),
            Some(Generator::Shadertoy) => include_str!("shadertoy.glsl").into(),
            Some(Generator::Godot) | None => String::new(),
        };
        let parts =
            [&self.preamble, &generated, &section.preamble].into_iter().chain(wanted.map(|(_, text)| text));
        parts.filter(|part| !part.is_empty()).map(|part| format!("{}\n", part.trim_end())).collect()
    }
}
