//! What the two programs have in common: their settings, and one file's way through the compiler.

use std::path::{Path, PathBuf};

use lanescope_driver::disk::{canonical_path, take_standard_input};
use lanescope_driver::numbering::{Numbering, Shift};
use lanescope_driver::{
    Code, Contents, Database, Encoding, Error, Levels, Location, OpenSlots, Options, Position, Report,
    STANDARD_STREAM, Shader, Spellings, Stage, TargetEnv, Warnings, compile, depfile, write_as_named,
};

/// The warnings that the real programs give too.
const SHARED_WARNINGS: [Code; 2] = [Code::UnknownExtension, Code::ReservedName];
/// Where the text of glslang's `-P` is taken to be.
const PREAMBLE: &str = "<preamble>";

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum WarningMode {
    #[default]
    Shown,
    Hidden,
    Denied,
}

#[derive(Default)]
pub(super) struct Settings {
    pub options: Options,
    /// As they were given.
    pub include_dirs: Vec<PathBuf>,
    pub preamble: String,
    pub env: Option<TargetEnv>,
    /// Whether the source is read as it would be for SPIR-V, and not as OpenGL itself reads it.
    pub is_for_spirv: bool,
    /// Even in SPIR-V 1.6.
    pub terminates_on_discard: bool,
    pub numbering: Numbering,
    /// Each for one stage, or else for all.
    pub shifts: Vec<(Option<Stage>, Shift)>,
    pub warnings: WarningMode,
}

impl Settings {
    /// Both programs optimise only on request.
    pub(super) fn new() -> Settings {
        Settings { options: Options { optimise: false, ..Options::default() }, ..Settings::default() }
    }

    /// Takes `NAME` or `NAME=VALUE`. Unlike in C, a macro with no value is empty.
    pub(super) fn define(&mut self, text: &str) {
        let ((name, value), source) = (text.split_once('=').unwrap_or((text, "")), &mut self.options.source);
        source.undefines.retain(|undefined| undefined != name);
        source.defines.push((name.into(), value.into()));
    }

    fn options(&self, given: &Path, stage: Option<Stage>) -> Options {
        let (mut options, env) = (self.options.clone(), self.env.unwrap_or(TargetEnv::Vulkan(0)));
        let version = *options.spirv.version.get_or_insert(env.spirv_minor_version());
        // What the language allows follows from the version of SPIR-V.
        let version = if self.terminates_on_discard { version.min(5) } else { version };
        let takes_it = TargetEnv::all().find(|it| it.spirv_minor_version() >= version);
        let is_for_opengl = env == TargetEnv::OpenGl;
        let (source, numbering) = (&mut options.source, &self.numbering);
        (source.stage, source.env) = (stage, if is_for_opengl { Some(env) } else { takes_it });
        source.include_dirs = self.include_dirs.iter().map(|folder| canonical_path(folder)).collect();
        source.preamble = (!self.preamble.is_empty()).then(|| canonical_path(Path::new(PREAMBLE)));
        source.open_slots = OpenSlots {
            bindings: numbering.assigns_bindings || numbering.set != 0 || is_for_opengl,
            locations: numbering.assigns_locations || is_for_opengl,
        };
        if is_for_opengl && self.is_for_spirv {
            source.defines.insert(0, ("GL_SPIRV".into(), "100".into()));
        }
        let folders = given.parent().into_iter().chain(self.include_dirs.iter().map(PathBuf::as_path));
        options.debug.spellings = Spellings::of_folders(folders);
        let is_shown = |code: &&Code| self.warnings != WarningMode::Hidden && SHARED_WARNINGS.contains(code);
        let (shown, hidden): (Vec<Code>, Vec<Code>) = Code::OF_WARNINGS.iter().partition(is_shown);
        let [shown, hidden] =
            [shown, hidden].map(|codes| Vec::from_iter(codes.into_iter().map(Warnings::With)));
        options.levels =
            Levels::new(&hidden, if self.warnings == WarningMode::Denied { &shown } else { &[] });
        options
    }
}

pub(super) struct Compilation {
    db: Database,
    shader: Shader,
    options: Options,
}

/// A diagnostic, with its file as the user spelled it.
pub(super) struct Message {
    pub at: Position,
    pub is_error: bool,
    pub text: String,
}

impl Compilation {
    /// It fails if the file cannot be read.
    pub(super) fn new(
        settings: &Settings,
        given: &Path,
        stage: Option<Stage>,
    ) -> Result<Compilation, String> {
        let (mut db, mut options) = (Database::default(), settings.options(given, stage));
        if let Some(preamble) = &options.source.preamble {
            db.set_contents(preamble, Contents::from_text(&settings.preamble));
        }
        let root = db.file(&if given == STANDARD_STREAM {
            take_standard_input().into()
        } else {
            canonical_path(given)
        });
        match root.contents(&db) {
            Contents::Missing => return Err("No such file or directory".into()),
            Contents::Unreadable(reason) => return Err(reason.clone()),
            Contents::Text(_) | Contents::Binary(_) => {}
        }
        let shader = Shader::load(&db, root, &options.source);
        if let (Shader::Glsl(_), [entry]) = (shader, &shader.entry_points(&db)[..]) {
            let shifts = settings.shifts.iter().filter(|(stage, _)| stage.is_none_or(|it| it == entry.stage));
            options.conventions.numbering = Some(Numbering {
                is_for_opengl: shader.is_for_opengl(&db),
                shifts: shifts.map(|&(_, shift)| shift).collect(),
                ..settings.numbering.clone()
            });
        }
        Ok(Compilation { db, shader, options })
    }

    /// Whether it is GLSL with no `#pragma shader_stage`.
    pub(super) fn leaves_its_stage_open(&self) -> bool {
        let text = self.shader.preprocessor().and_then(|it| it.preprocessed(&self.db));
        text.is_some_and(|it| !it.text.lines().any(|line| line.starts_with("#pragma shader_stage")))
    }

    fn messages(&self, reports: Vec<Report>) -> Vec<Message> {
        let describe = |report: Report| {
            let at = self.shader.position(&self.db, report.at);
            let at = Position { path: self.options.debug.spellings.spell(&at.path), ..at };
            Message { at, is_error: report.is_error(), text: report.message }
        };
        reports.into_iter().map(describe).collect()
    }

    fn failure<T>(&self, error: Error) -> (Option<T>, Vec<Message>) {
        let at = Location { file: self.shader.root(&self.db), start: 0, end: 0 };
        let mut reports = match error {
            Error::Input(reports) => reports,
            Error::Usage(message) => vec![Report::error(Code::Unsupported, at, message)],
        };
        self.options.levels.apply(&self.db, &mut reports);
        (None, self.messages(reports))
    }

    pub(super) fn check(&self) -> Vec<Message> {
        let mut reports = self.shader.check(&self.db);
        self.options.levels.apply(&self.db, &mut reports);
        self.messages(reports)
    }

    /// As [`Self::check`], with the errors that only a whole stage can have.
    pub(super) fn link(&self) -> Vec<Message> {
        match self.shader.module(&self.db) {
            Ok(_) => self.check(),
            Err(errors) => self.failure::<()>(self.shader.failure(&self.db, errors)).1,
        }
    }

    pub(super) fn preprocess(&self) -> (Option<Vec<u8>>, Vec<Message>) {
        match self.shader.preprocessor().map(|it| it.preprocessed(&self.db)) {
            Some(Some(expanded)) => (Some(expanded.text.into()), Vec::new()),
            Some(None) => (None, self.check()),
            None => self.failure(Error::Usage("only GLSL can be preprocessed".into())),
        }
    }

    pub(super) fn compile(&self) -> (Option<Vec<u8>>, Vec<Message>) {
        match compile(&self.db, self.shader, &self.options, "") {
            Ok(artifact) => (Some(artifact.bytes), self.messages(artifact.warnings)),
            Err(error) => self.failure(error),
        }
    }

    /// A module that has compiled, in another form.
    pub(super) fn compile_as(&mut self, encoding: Encoding) -> Vec<u8> {
        self.options.spirv.encoding = encoding;
        self.compile().0.unwrap_or_default()
    }

    /// Its files on disk, as the user would spell them.
    pub(super) fn dependencies(&self) -> Vec<PathBuf> {
        let paths = self.shader.files(&self.db).map(|file| file.path(&self.db)).filter(|path| path.exists());
        paths.map(|path| self.options.debug.spellings.spell(path)).collect()
    }

    /// Writes a file, unless that is one of the shader's own.
    pub(super) fn write(&self, path: &Path, bytes: &[u8]) -> Result<(), String> {
        let is_own = |real: PathBuf| self.shader.files(&self.db).any(|file| file.real_path(&self.db) == real);
        let written = match lanescope_driver::disk::real_path(path).is_ok_and(is_own) {
            true => Err("it is one of the shader's own files".into()),
            false => write_as_named(path, bytes).map_err(|error| error.to_string()),
        };
        written.map_err(|reason| format!("cannot write '{}': {reason}", path.display()))
    }
}

pub(super) fn make_rule(target: &Path, dependencies: &[PathBuf]) -> Result<String, String> {
    depfile(target, dependencies.iter().map(PathBuf::as_path)).map_err(|error| error.to_string())
}
