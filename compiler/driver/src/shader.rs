//! One input with its options, whichever front end reads it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::IndexSet;
use lanescope_glsl::{self as glsl, FunctionInfo, MissingLayout, SourceName, Unit, UnitOptions, Word};
use lanescope_ir::{EntryPoint, Function, Module, Stage, TargetEnv, text, validate};
use lanescope_source::{Code, Contents, Db, Diagnostic, File, Location, Span, has_suffix};

use crate::database::Database;
use crate::error::{Error, Report, insert_in_order};
use crate::lines::line_index;
use crate::options::Options;
use crate::project::{in_its_program, partners, unit_among_neighbours};
use crate::{spirv_input, warnings};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Shader(Input);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Input {
    Glsl(Unit),
    /// A file that holds a whole module of the IR.
    Module(File),
    Spirv(File),
}

/// A place as the command line shows it: obeying `#line`, and counted from 1.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Position {
    pub path: PathBuf,
    pub line: u32,
    /// In characters.
    pub column: u32,
}

impl Position {
    /// As if there were no `#line`.
    pub fn physical(db: &dyn Db, at: Location) -> Position {
        let physical = line_index(db, at.file).line_col(at.start.into());
        let before = &at.file.text(db)[(at.start - physical.col) as usize..at.start as usize];
        Position {
            path: at.file.path(db).to_owned(),
            line: physical.line + 1,
            column: before.chars().count() as u32 + 1,
        }
    }
}

#[salsa::tracked]
fn read_module(db: &dyn Db, file: File) -> Result<Module, Diagnostic> {
    let refuse = |message: String| Err(Diagnostic::error(Code::Unreadable, Span::NONE, message));
    match file.contents(db) {
        Contents::Missing => refuse("there is no such file".into()),
        Contents::Unreadable(reason) => refuse(format!("this file cannot be read: {reason}")),
        _ => text::parse(file.text(db)).and_then(|module| validate(&module).map(|()| module)),
    }
}

impl Shader {
    /// `path` is absolute.
    pub fn new(db: &Database, path: &Path, options: &UnitOptions) -> Shader {
        match Shader::alone(db, path, options) {
            Shader(Input::Glsl(unit)) => Shader(Input::Glsl(in_its_program(db, unit))),
            other => other,
        }
    }

    /// With no regard to the numbers that other stages call for, which no diagnostic depends on.
    pub(crate) fn alone(db: &Database, path: &Path, options: &UnitOptions) -> Shader {
        let file = db.file(path);
        Shader(if has_suffix(path, &["lir"]) {
            Input::Module(file)
        } else if has_suffix(path, &["spv", "spvasm"]) {
            Input::Spirv(file)
        } else {
            Input::Glsl(unit_among_neighbours(db, file, options))
        })
    }

    pub fn root(self, db: &dyn Db) -> File {
        match self.0 {
            Input::Glsl(unit) => unit.root(db),
            Input::Module(file) | Input::Spirv(file) => file,
        }
    }

    /// Its unit, if it is GLSL.
    pub fn unit(self) -> Option<Unit> {
        if let Input::Glsl(unit) = self.0 { Some(unit) } else { None }
    }

    /// Its file, if that is SPIR-V.
    pub fn spirv(self) -> Option<File> {
        if let Input::Spirv(file) = self.0 { Some(file) } else { None }
    }

    /// The files that it is made of, the root first.
    pub fn files(self, db: &dyn Db) -> impl Iterator<Item = File> {
        std::iter::once(self.root(db))
            .chain(self.unit().into_iter().flat_map(|unit| glsl::included_files(db, unit)).copied())
    }

    /// The files that its output depends on: its own, and in OpenGL those of the stages that it agrees with.
    pub fn inputs(self, db: &Database) -> IndexSet<File> {
        let partners = self.unit().into_iter().flat_map(|unit| partners(db, unit));
        let shaders = [self].into_iter().chain(partners.map(|unit| Shader(Input::Glsl(unit))));
        shaders.flat_map(|shader| shader.files(db)).collect()
    }

    /// Whether a path leads to one of its inputs, through any links.
    pub fn is_made_of(self, db: &Database, path: &Path) -> bool {
        let is_one = |real| {
            self.inputs(db).iter().any(|file| file.path(db).canonicalize().is_ok_and(|own| own == real))
        };
        path.canonicalize().is_ok_and(is_one)
    }

    /// Its errors and warnings, short of linking, in source order.
    pub fn diagnostics(self, db: &dyn Db) -> Vec<Report> {
        let mut reports = match self.0 {
            Input::Glsl(unit) => glsl::diagnostics(db, unit),
            Input::Spirv(file) => spirv_input::errors(db, file),
            Input::Module(file) => Vec::from_iter(
                read_module(db, file).as_ref().err().map(|error| self.resolve(db, error.clone())),
            ),
        };
        let warnings = match self.0 {
            _ if reports.iter().any(Report::is_error) => Vec::new(),
            Input::Glsl(unit) => warnings::of_unit(db, unit),
            Input::Spirv(file) => {
                spirv_input::module(db, file).iter().flat_map(warnings::of_module).collect()
            }
            Input::Module(file) => read_module(db, file).iter().flat_map(warnings::of_module).collect(),
        };
        for warning in warnings.into_iter().map(|warning| self.resolve(db, warning)) {
            insert_in_order(&mut reports, warning);
        }
        reports
    }

    /// The front end's module, or the errors that only linking finds.
    pub(crate) fn module(self, db: &dyn Db) -> Result<Module, Vec<Diagnostic>> {
        match self.0 {
            Input::Glsl(unit) => glsl::link(db, unit),
            Input::Spirv(file) => spirv_input::module(db, file).clone(),
            Input::Module(file) => read_module(db, file).clone().map_err(|_| Vec::new()),
        }
    }

    /// Why something could not be made of it: its own errors if it has any, or else `later` ones.
    pub fn failure(self, db: &dyn Db, later: impl IntoIterator<Item = Diagnostic>) -> Error {
        let mut reports = self.diagnostics(db);
        if !reports.iter().any(Report::is_error) {
            reports.extend(later.into_iter().map(|diagnostic| self.resolve(db, diagnostic)));
        }
        Error::Input(reports)
    }

    /// Its functions that have bodies, in source order.
    pub fn functions(self, db: &dyn Db) -> Vec<FunctionInfo> {
        match self.0 {
            Input::Glsl(unit) => {
                glsl::functions(db, unit).iter().filter_map(|&item| glsl::function_info(db, item)).collect()
            }
            Input::Spirv(file) => spirv_input::functions(db, file),
            Input::Module(file) => {
                let describe = |function: &Arc<Function>| {
                    let name = function.name.clone();
                    FunctionInfo {
                        symbol: name.clone(),
                        span: function.span,
                        signature: format!("fn {name}"),
                        name,
                    }
                };
                read_module(db, file)
                    .iter()
                    .flat_map(|module| module.functions.values())
                    .map(describe)
                    .collect()
            }
        }
    }

    /// The function whose text covers a byte.
    pub fn function_at(self, db: &dyn Db, file: File, offset: u32) -> Option<FunctionInfo> {
        match self.0 {
            Input::Glsl(unit) => glsl::function_info(db, glsl::function_at(db, unit, file, offset)?),
            Input::Spirv(root) => spirv_input::function_at(db, root, offset).filter(|_| file == root),
            Input::Module(_) => {
                self.functions(db).into_iter().rfind(|function| function.span.start <= offset)
            }
        }
    }

    /// The identifiers that came from a byte.
    pub fn words_at(self, db: &dyn Db, file: File, offset: u32) -> Vec<Word> {
        self.unit().map(|unit| glsl::words_at(db, unit, file, offset)).unwrap_or_default()
    }

    /// One function as the front end made it, unless there is none or it has an error.
    pub(crate) fn try_function(self, db: &dyn Db, symbol: &str) -> Option<Arc<Function>> {
        match self.0 {
            Input::Glsl(unit) => glsl::function_ir(db, glsl::definition(db, unit, symbol)?).clone(),
            Input::Spirv(file) => spirv_input::function(db, file, symbol),
            Input::Module(file) => read_module(db, file).as_ref().ok()?.functions.get(symbol).cloned(),
        }
    }

    pub(crate) fn function(self, db: &dyn Db, symbol: &str) -> Result<Arc<Function>, Error> {
        self.try_function(db, symbol).ok_or_else(|| self.no_function(db, symbol))
    }

    pub(crate) fn no_function(self, db: &dyn Db, symbol: &str) -> Error {
        match self.failure(db, []) {
            Error::Input(reports) if reports.iter().any(Report::is_error) => Error::Input(reports),
            _ => Error::unknown(
                "function",
                symbol,
                self.functions(db).into_iter().map(|function| function.symbol),
            ),
        }
    }

    /// The stage of its first entry point.
    pub(crate) fn stage(self, db: &dyn Db) -> Stage {
        match self.0 {
            Input::Glsl(unit) => glsl::stage(db, unit),
            _ => self.declared_entry_points(db).first().map_or(Stage::Compute, |entry| entry.stage),
        }
    }

    /// Those of an input that is a module already.
    fn declared_entry_points(self, db: &dyn Db) -> &[EntryPoint] {
        match self.0 {
            Input::Glsl(_) => &[],
            Input::Module(file) => read_module(db, file).as_ref().map_or(&[], |module| &module.entry_points),
            Input::Spirv(file) => spirv_input::entry_points(db, file),
        }
    }

    /// The environment that its code is for, which is `asked` unless that was left open.
    pub(crate) fn env(self, db: &dyn Db, asked: Option<TargetEnv>) -> Option<TargetEnv> {
        asked.or_else(|| glsl::target_env(db, self.unit()?))
    }

    pub fn is_for_opengl(self, db: &dyn Db, options: &Options) -> bool {
        self.env(db, options.source.env) == Some(TargetEnv::OpenGl)
    }

    /// A warning at the code that made it OpenGL's, if that was a guess.
    pub fn opengl_guess(self, db: &dyn Db) -> Option<Report> {
        glsl::opengl_guess(db, self.unit()?)
    }

    /// The edit that gives a location or a binding to the declaration whose name is at a place.
    pub fn missing_layout(self, db: &dyn Db, name: Location) -> Option<MissingLayout> {
        glsl::missing_layout(db, self.unit()?, name)
    }

    /// Which GLSL it is read as, and why.
    pub fn describe_dialect(self, db: &dyn Db) -> Option<String> {
        self.unit().map(|unit| glsl::describe_dialect(db, unit))
    }

    /// Whether a function is where execution starts.
    pub fn is_entry_point(self, db: &dyn Db, symbol: &str) -> bool {
        match self.0 {
            Input::Glsl(_) => symbol == "main",
            _ => self.declared_entry_points(db).iter().any(|entry| entry.function == symbol),
        }
    }

    pub fn locate(self, db: &dyn Db, span: Span) -> Option<Location> {
        match self.0 {
            Input::Glsl(unit) => glsl::locate(db, unit, span),
            Input::Spirv(file) => spirv_input::locate(db, file, span),
            Input::Module(file) => {
                (!span.is_none()).then_some(Location { file, start: span.start, end: span.end })
            }
        }
    }

    pub fn resolve(self, db: &dyn Db, diagnostic: Diagnostic) -> Report {
        match self.0 {
            Input::Glsl(unit) => glsl::resolve_diagnostic(db, unit, diagnostic),
            Input::Spirv(file) => spirv_input::resolve(db, file, diagnostic),
            Input::Module(file) => diagnostic.map(|span| Location { file, start: span.start, end: span.end }),
        }
    }

    pub fn position(self, db: &dyn Db, at: Location) -> Position {
        let mut position = Position::physical(db, at);
        if let Input::Glsl(unit) = self.0 {
            let logical = glsl::logical_position(db, unit, at);
            position.line = logical.line;
            if let Some(SourceName::Path(path)) = logical.source {
                position.path = path.into();
            }
        }
        position
    }
}
