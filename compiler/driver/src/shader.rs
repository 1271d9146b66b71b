//! One unit in any language. This is the only place that lists the languages.

use std::ops::Deref;
use std::path::Path;
use std::sync::Arc;

use lanescope_glsl::Glsl;
use lanescope_ir::{Function, Name, Stage, TargetEnv};
use lanescope_language::{Language, Unit, UnitOptions};
use lanescope_source::{Db, File, has_suffix};

use crate::database::Database;
use crate::language::{Lir, Spirv};

/// It dereferences to its [`Language`], and adds what is the same for all of them.
///
/// Take it anew after each change to the database, since that is when the files that it now needs are loaded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Shader {
    Glsl(Glsl),
    Spirv(Spirv),
    Lir(Lir),
}

/// Makes a unit into a shader of one language.
type InLanguage = fn(Unit) -> Shader;

/// The suffixes that name a language, with sources before what may be built from them. A file with any other is GLSL.
const SUFFIXES: [(&[&str], InLanguage); 2] =
    [(&["lir"], |unit| Shader::Lir(Lir(unit))), (&["spvasm", "spv"], |unit| Shader::Spirv(Spirv(unit)))];

/// The suffixes of the languages other than GLSL.
pub(crate) fn language_suffixes() -> impl Iterator<Item = &'static str> {
    SUFFIXES.iter().flat_map(|(suffixes, _)| suffixes.iter().copied())
}

fn named_language(path: &Path) -> Option<InLanguage> {
    SUFFIXES.iter().find(|(suffixes, _)| has_suffix(path, suffixes)).map(|&(_, in_language)| in_language)
}

/// Whether a file's suffix says that it is a whole shader, in a language other than GLSL.
pub(crate) fn has_language_suffix(path: &Path) -> bool {
    named_language(path).is_some()
}

impl Deref for Shader {
    type Target = dyn Language;

    fn deref(&self) -> &Self::Target {
        match self {
            Shader::Glsl(glsl) => glsl,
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
        let in_language = named_language(root.path(db)).unwrap_or(|unit| Shader::Glsl(Glsl(unit)));
        in_language(db.unit(root, options, |unit| in_language(unit).load_files(db, &|path| db.file(path))))
    }

    pub fn root(self, db: &dyn Db) -> File {
        self.unit().root(db)
    }

    pub fn options(self, db: &dyn Db) -> &UnitOptions {
        self.unit().options(db)
    }

    /// The files that it is made of, the root first.
    pub fn files(self, db: &dyn Db) -> impl Iterator<Item = File> {
        let included = self.preprocessor().map_or(&[][..], |it| it.included_files(db));
        std::iter::once(self.root(db)).chain(included.iter().copied())
    }

    /// As [`Self::files`], with those that it includes only in branches that it does not take.
    pub fn reachable_files(self, db: &dyn Db) -> impl Iterator<Item = File> {
        let includable = self.preprocessor().map_or(&[][..], |it| it.includable_files(db));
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
        let entries = self.entry_points(db);
        self.functions(db)
            .iter()
            .any(|function| entries.iter().any(|entry| entry.function == function.symbol))
    }

    pub fn is_for_opengl(self, db: &dyn Db) -> bool {
        self.target_env(db) == Some(TargetEnv::OpenGl)
    }
}
