//! One unit in any language. This is the only place that lists the languages.

use std::ops::Deref;
use std::path::Path;
use std::sync::Arc;

use lanescope_foreign::{Outline, has_marked_entry_point, is_hlsl};
use lanescope_glsl::{Glsl, stage_from_path};
use lanescope_ir::{Function, Name, Stage, TargetEnv};
use lanescope_language::{Language, Unit, UnitOptions};
use lanescope_source::{Db, File, has_suffix};

use crate::database::Database;
use crate::language::{Foreign, Lir, Spirv, outline};

/// It dereferences to its [`Language`], and adds what is the same for all of them.
///
/// Take it anew after each change to the database, since that is when the files that it now needs are loaded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Shader {
    Glsl(Glsl),
    /// Slang, HLSL or WGSL.
    Foreign(Foreign),
    Spirv(Spirv),
    Lir(Lir),
}

/// Makes a unit into a shader of one language.
type InLanguage = fn(&dyn Db, Unit) -> Shader;

const GLSL: InLanguage = |_, unit| Shader::Glsl(Glsl(unit));
const FOREIGN: InLanguage = |db, unit| Shader::Foreign(Foreign::of(db, unit));

const FOREIGN_SUFFIXES: &[&str] = &["slang", "hlsl", "wgsl", "hlsli"];

/// The suffixes that name a language, with sources before what may be built from them. A file with any other is GLSL.
const SUFFIXES: [(&[&str], InLanguage); 3] = [
    (FOREIGN_SUFFIXES, FOREIGN),
    (&["lir"], |_, unit| Shader::Lir(Lir(unit))),
    (&["spvasm", "spv"], |_, unit| Shader::Spirv(Spirv(unit))),
];

/// Whether a file's suffix is that of Slang, HLSL or WGSL, which have headers and modules beside their shaders.
pub fn has_foreign_suffix(path: &Path) -> bool {
    has_suffix(path, FOREIGN_SUFFIXES)
}

/// Two kinds of file belie their suffixes. RetroArch's shaders are GLSL in files named `.slang`, and HLSL is often
/// named for its stage alone.
fn language_of(db: &dyn Db, root: File) -> InLanguage {
    let path = root.path(db);
    match named_language(path) {
        Some(_) if has_suffix(path, &["slang"]) && is_retroarch(outline(db, root)) => GLSL,
        None if is_misnamed_hlsl(db, root) => FOREIGN,
        named => named.unwrap_or(GLSL),
    }
}

/// Slang may have a `#version` too, which gives it GLSL's names.
fn is_retroarch(outline: &Outline) -> bool {
    (outline.has_directive("version") || outline.text.contains("#pragma stage "))
        && !has_marked_entry_point(outline)
}

/// GLSL is spared the outline, which would take a part of each edit's time.
#[salsa::tracked(returns(copy))]
fn is_misnamed_hlsl(db: &dyn Db, file: File) -> bool {
    let text = file.text(db);
    let has_sign =
        || ["float2", "float3", "float4", "SV_", "numthreads", "[shader("].iter().any(|it| text.contains(it));
    stage_from_path(file.path(db)).is_some()
        && !text.contains("#version")
        && has_sign()
        && is_hlsl(outline(db, file))
}

/// The suffixes of the languages other than GLSL.
pub(crate) fn language_suffixes() -> impl Iterator<Item = &'static str> {
    SUFFIXES.iter().flat_map(|(suffixes, _)| suffixes.iter().copied())
}

fn named_language(path: &Path) -> Option<InLanguage> {
    SUFFIXES.iter().find(|(suffixes, _)| has_suffix(path, suffixes)).map(|&(_, in_language)| in_language)
}

/// Whether a file's suffix says that it is in a language other than GLSL.
pub(crate) fn has_language_suffix(path: &Path) -> bool {
    named_language(path).is_some()
}

impl Deref for Shader {
    type Target = dyn Language;

    fn deref(&self) -> &Self::Target {
        match self {
            Shader::Glsl(glsl) => glsl,
            Shader::Foreign(foreign) => foreign,
            Shader::Spirv(spirv) => spirv,
            Shader::Lir(lir) => lir,
        }
    }
}

/// A query of its own, so that what depends on one function is not redone when another is added or changed.
#[salsa::tracked]
fn unoptimised_function(db: &dyn Db, shader: Shader, symbol: Name) -> Option<Arc<Function>> {
    shader.function(db, &symbol)
}

impl Shader {
    /// The shader of exactly these options, with no regard to the files beside it.
    pub fn load(db: &Database, root: File, options: &UnitOptions) -> Shader {
        let in_language = language_of(db, root);
        let load_files = |unit| in_language(db, unit).load_files(db, &|path| db.file(path));
        in_language(db, db.unit(root, options, load_files))
    }

    /// The same shader with the branches taken that lead to a byte, if `#if` leaves that out.
    pub fn reaching(mut self, db: &Database, file: File, offset: u32) -> Shader {
        while let Some(branch) = self.editor().inactive_branch(db, file, offset) {
            let mut options = self.options(db).clone();
            // A branch after a second `#else` stays off.
            if options.taken_branches.contains(&(file, branch)) {
                break;
            }
            options.taken_branches.push((file, branch));
            self = Shader::load(db, self.root(db), &options);
        }
        self
    }

    pub fn root(self, db: &dyn Db) -> File {
        self.unit().root(db)
    }

    pub fn options(self, db: &dyn Db) -> &UnitOptions {
        self.unit().options(db)
    }

    /// The files that it is made of, the root first.
    pub fn files(self, db: &dyn Db) -> impl Iterator<Item = File> {
        std::iter::once(self.root(db)).chain(self.included_files(db).iter().copied())
    }

    /// As [`Self::files`], with those that it includes only in branches that it does not take.
    pub fn reachable_files(self, db: &dyn Db) -> impl Iterator<Item = File> {
        let includable =
            self.preprocessor().map_or_else(|| self.included_files(db), |it| it.includable_files(db));
        std::iter::once(self.root(db)).chain(includable.iter().copied())
    }

    /// [`Language::function`] for use in a query.
    pub(crate) fn tracked_function<'db>(self, db: &'db dyn Db, symbol: &Name) -> Option<&'db Arc<Function>> {
        unoptimised_function(db, self, symbol.clone()).as_ref()
    }

    /// The stage of its first entry point.
    pub(crate) fn stage(self, db: &dyn Db) -> Stage {
        self.entry_points(db).first().map_or(Stage::Compute, |entry| entry.stage)
    }

    /// Whether a function is where execution starts.
    pub fn is_entry_point(self, db: &dyn Db, symbol: &str) -> bool {
        self.entry_points(db).iter().any(|entry| entry.function == symbol)
    }

    /// Whether it is a shader in its own right, and not a header or a library.
    pub fn defines_an_entry_point(self, db: &dyn Db) -> bool {
        self.entry_points(db).iter().any(|entry| self.defines(db, &entry.function))
    }

    pub fn is_for_opengl(self, db: &dyn Db) -> bool {
        self.target_env(db) == Some(TargetEnv::OpenGl)
    }
}
