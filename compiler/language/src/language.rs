//! What the compiler asks of a language.

use std::borrow::Cow;
use std::path::Path;
use std::sync::Arc;

use lanescope_ir::interface::StageInterface;
use lanescope_ir::{
    Constant, DescriptorIndexing, Function, Global, Module, Name, SourceLanguage, Stage, TargetEnv, Type,
};
use lanescope_source::{Db, Diagnostic, File, Location, Position, Span};

use crate::editor::{Editor, NoEditor};
use crate::unit::Unit;

/// Brings the file at a path into the database, if it is not there yet.
pub type LoadFile<'a> = &'a dyn Fn(&Path) -> File;

/// One unit, as the front end of its language sees it.
///
/// A language has to give the first five methods. The others have defaults, most of which read
/// [`module`](Self::module). A front end overrides those to answer for one function without translating the rest,
/// or for code that has errors.
pub trait Language {
    /// The language's name in editors and in Markdown's code blocks.
    fn name(&self) -> &'static str;

    fn unit(&self) -> Unit;

    /// The errors and warnings that the front end finds short of linking, in source order.
    fn check(&self, db: &dyn Db) -> Vec<Diagnostic<Location>>;

    /// The unoptimised IR, or the errors that only linking finds. Those may be none, if [`check`](Self::check)
    /// has the cause.
    fn module<'db>(&self, db: &'db dyn Db) -> Result<Cow<'db, Module>, Vec<Diagnostic>>;

    /// The text that a span of the IR came from.
    fn locate(&self, db: &dyn Db, span: Span) -> Option<Location>;

    /// Loads each file that a query could ask [`Db::loaded_file`] for. The driver calls this outside any query,
    /// before the first question and again after each change.
    fn load_files(&self, _db: &dyn Db, _load: LoadFile<'_>) {}

    /// As [`module`](Self::module), with a function that is no entry point made the only one, so that it can be run
    /// alone. There is none unless the function takes and gives nothing.
    fn module_for_function(&self, _db: &dyn Db, _symbol: &str) -> Option<Result<Module, Vec<Diagnostic>>> {
        None
    }

    /// A global's type in the source, where that is not its type in memory.
    fn declared_type(&self, _db: &dyn Db, _global: &Global) -> Option<Type> {
        None
    }

    fn preprocessor(&self) -> Option<&dyn Preprocessor> {
        None
    }

    /// The preamble and each included file, once, in the order in which they are first read.
    fn included_files<'db>(&self, db: &'db dyn Db) -> &'db [File] {
        self.preprocessor().map_or(&[], |preprocessor| preprocessor.included_files(db))
    }

    fn editor(&self) -> &dyn Editor {
        &NoEditor
    }

    /// Makes a diagnostic about the IR ready for a person.
    fn resolve(&self, db: &dyn Db, diagnostic: Diagnostic) -> Diagnostic<Location> {
        let top = Location { file: self.unit().root(db), start: 0, end: 0 };
        diagnostic.map(|span| self.locate(db, span).unwrap_or(top))
    }

    /// A place as the command line shows it, which obeys `#line`.
    fn position(&self, db: &dyn Db, at: Location) -> Position {
        Position::physical(db, at)
    }

    /// The place that an output's debug information gives for a span.
    fn debug_position(&self, db: &dyn Db, span: Span) -> Option<Position> {
        Some(self.position(db, self.locate(db, span)?))
    }

    /// What debug information calls the language of the unit's files, with its version.
    fn source_language(&self, db: &dyn Db) -> Option<(SourceLanguage, u32)> {
        self.module(db).ok()?.source
    }

    /// The functions that have bodies, in source order.
    fn functions(&self, db: &dyn Db) -> Vec<FunctionInfo> {
        let module = self.module(db);
        let functions = module.iter().flat_map(|module| module.functions.values());
        functions.map(|function| FunctionInfo::of_symbol(&function.name, function.span)).collect()
    }

    /// Whether one of [`Self::functions`] has this symbol.
    fn defines(&self, db: &dyn Db, symbol: &str) -> bool {
        self.functions(db).iter().any(|function| function.symbol == symbol)
    }

    /// The function whose text covers a byte.
    fn function_at(&self, db: &dyn Db, file: File, offset: u32) -> Option<FunctionInfo> {
        let starts_before = |at: Location| at.file == file && at.start <= offset;
        self.functions(db)
            .into_iter()
            .rfind(|function| self.locate(db, function.span).is_some_and(starts_before))
    }

    /// The unoptimised IR of one function, unless there is no such function or it has an error.
    fn function(&self, db: &dyn Db, symbol: &str) -> Option<Arc<Function>> {
        self.module(db).ok()?.functions.get(symbol).cloned()
    }

    /// Other methods take an entry point by its index in this list.
    fn entry_points(&self, db: &dyn Db) -> Vec<EntryInfo> {
        self.module(db).iter().flat_map(|module| &module.entry_points).map(EntryInfo::from).collect()
    }

    fn workgroup_size(&self, db: &dyn Db, entry: usize) -> Option<[Constant; 3]> {
        self.module(db).ok()?.entry_points.get(entry)?.workgroup_size.clone()
    }

    /// What an entry point shares with the application and with other stages.
    fn interface<'db>(&self, db: &'db dyn Db, entry: usize) -> Option<StageInterface<'db>> {
        let module = self.module(db).ok()?;
        Some(StageInterface::of_module(&module, module.entry_points.get(entry)?, self.target_env(db)))
    }

    /// The environment that the code is for. `None` is Vulkan, in whichever version the code needs.
    fn target_env(&self, db: &dyn Db) -> Option<TargetEnv> {
        self.unit().options(db).env
    }

    /// The lowest minor version that SPIR-V output may have, if no environment is given.
    fn least_spirv_version(&self, _db: &dyn Db) -> u8 {
        0
    }

    fn descriptor_indexing(&self, _db: &dyn Db) -> DescriptorIndexing {
        DescriptorIndexing::WhenMarked
    }

    /// Which dialect the code is read as, and why, in a sentence with no full stop.
    fn describe_dialect(&self, _db: &dyn Db) -> Option<String> {
        None
    }

    /// A warning at the code that made the unit OpenGL's, if that was a guess.
    fn opengl_guess(&self, _db: &dyn Db) -> Option<Diagnostic<Location>> {
        None
    }

    /// Into how many tasks the front end's work can be cut, so that several threads can fill the cache.
    fn task_count(&self, _db: &dyn Db) -> usize {
        0
    }

    /// Does one of those tasks, and names the function whose IR it finished, if any. They are best started in the
    /// order of their indices.
    fn run_task(&self, _db: &dyn Db, _index: usize) -> Option<Name> {
        None
    }
}

/// What a language with `#include` and macros can tell.
pub trait Preprocessor {
    /// The preamble and each included file, once, in the order in which they are first read.
    fn included_files<'db>(&self, db: &'db dyn Db) -> &'db [File];

    /// The files that it would include if it took every branch of every `#if`.
    fn includable_files<'db>(&self, db: &'db dyn Db) -> &'db [File];

    /// The expanded source, unless the preprocessor itself found an error.
    fn preprocessed(&self, db: &dyn Db) -> Option<PreprocessedText>;
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PreprocessedText {
    pub text: String,
    /// For each line of `text`, the source that made it. A blank line has none.
    pub lines: Vec<Option<Location>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FunctionInfo {
    pub name: Name,
    /// Its name in the IR, which tells overloads apart: `name`, `name.1` and so on.
    pub symbol: Name,
    /// Of its name.
    pub span: Span,
    /// As its language spells it, without the parameters' names.
    pub signature: String,
}

impl FunctionInfo {
    /// For a language whose functions have the names that they have in the IR.
    pub fn of_symbol(symbol: &Name, span: Span) -> FunctionInfo {
        FunctionInfo { name: symbol.clone(), symbol: symbol.clone(), span, signature: format!("fn {symbol}") }
    }
}

/// What is known of an entry point before any function is translated.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct EntryInfo {
    /// The symbol of its function.
    pub function: Name,
    pub stage: Stage,
}

impl From<&lanescope_ir::EntryPoint> for EntryInfo {
    fn from(entry: &lanescope_ir::EntryPoint) -> EntryInfo {
        EntryInfo { function: entry.function.clone(), stage: entry.stage }
    }
}
