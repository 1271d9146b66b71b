//! The options of `lanescope run`, which the debugger and the editor's runs take too, and what they stand for.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Args, Command, FromArgMatches, ValueEnum};
use lanescope_driver::disk::canonical_path;
use lanescope_driver::project::Project;
use lanescope_driver::{Contents, Database, Error, Options, Shader, Stage, check_suffix, shader_at};
use lanescope_run::{
    self as running, Assignment, Binding, Dispatch, ImageSource, Launch, Program, Resources, Sampler,
    Workers, amber,
};

use super::kernel::KernelOptions;
use super::syntax::{Named, assignment, buffer, named, read, sampler, size, triple};
use crate::cli::options::CompileOptions;
use crate::cli::with_long_options;

#[derive(Args)]
#[command(args_override_self = true)]
pub(crate) struct Arguments {
    #[arg(required_unless_present = "named_run")]
    file: Option<PathBuf>,
    /// Start from the options of a [run.NAME] in lanescope.toml
    #[arg(long = "run", value_name = "NAME")]
    named_run: Option<String>,
    /// Report races and all else that is undefined on a device, as errors
    #[arg(long, conflicts_with = "engine")]
    pub(super) check: bool,
    /// Print each assignment that this pixel or global invocation runs
    #[arg(long, value_name = "X,Y[,Z]", value_parser = |text: &str| triple(text, ',', 0))]
    pub(super) trace: Option<[u32; 3]>,
    /// What runs the shader
    #[arg(long, default_value = "cpu")]
    engine: Engine,
    /// The workgroups to run
    #[arg(long, value_name = "X,Y,Z", default_value = "1", value_parser = |text: &str| triple(text, ',', 1))]
    pub(super) groups: [u32; 3],
    /// A uniform, a buffer or a member by its name: numbers, series:START,STEP, random:SEED or FILE.npy, then :LENGTH
    #[arg(long = "set", value_name = "NAME=VALUE")]
    assignments: Vec<Assignment>,
    /// A storage or uniform buffer: a file of raw bytes, or zero:BYTES
    #[arg(long = "buffer", value_name = "SET.BINDING=FILE", value_parser = assignment)]
    buffers: Vec<(Binding, String)>,
    /// The push constants, as raw bytes
    #[arg(long, value_name = "FILE")]
    push: Option<PathBuf>,
    /// An image: a PNG file, WxH[xD] for zeros, or WxH[xD]:FILE for raw texels
    #[arg(long = "image", value_name = "SET.BINDING=FILE", value_parser = assignment)]
    images: Vec<(Binding, String)>,
    /// A sampler: linear or nearest, and repeat, mirror, clamp or border [default: linear,repeat]
    #[arg(long = "sampler", value_name = "SET.BINDING=FILTER,WRAP", value_parser = sampler)]
    samplers: Vec<(Binding, Sampler)>,
    /// Write a buffer or an image afterwards; an image is raw texels unless FILE ends in .png
    #[arg(long = "out", value_name = "SET.BINDING=FILE", value_parser = assignment)]
    pub(super) outputs: Vec<(Binding, String)>,
    /// Print a buffer afterwards, by its declared members
    #[arg(long = "print", value_name = "SET.BINDING|NAME", value_parser = named)]
    pub(super) printed: Vec<Named>,
    /// The size of a fragment shader's picture
    #[arg(long, value_name = "WxH", default_value = "512x512", value_parser = size, conflicts_with = "groups")]
    pub(super) size: [u32; 3],
    /// Draw a fragment shader, as a PNG file
    #[arg(short = 'o', long = "output", value_name = "FILE", conflicts_with = "groups")]
    pub(super) picture: Option<PathBuf>,
    /// The most steps of one workgroup: turns of loops in native code, instructions in the interpreter
    #[arg(long, value_name = "N", default_value_t = Dispatch::default().max_steps)]
    pub(super) max_steps: u64,
    /// The most threads to use [default: all cores]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=4096))]
    threads: Option<u32>,
    /// Run this many times from the same inputs, and print the times
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    pub(super) repeat: Option<u32>,
    #[command(flatten)]
    pub(in crate::cli) options: CompileOptions,
    #[command(flatten)]
    pub(super) kernel: KernelOptions,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Engine {
    /// Native code
    Cpu,
    /// The reference interpreter
    Interp,
}

impl Arguments {
    /// Reads the words that would follow `lanescope run`, with those of the run that they name.
    pub(crate) fn parse(db: &Database, words: Vec<OsString>) -> Result<Arguments, String> {
        Arguments::parse_alone(&words)?.with_named_run(db, words)
    }

    fn parse_alone(words: &[OsString]) -> Result<Arguments, String> {
        let command =
            Arguments::augment_args(Command::new("run")).no_binary_name(true).args_override_self(true);
        let matches = command.try_get_matches_from(with_long_options(words.iter().cloned()));
        matches.and_then(|matches| Arguments::from_arg_matches(&matches)).map_err(|error| {
            let text = error.to_string();
            let paragraph = text.trim_start_matches("error: ").split("\n\n").next().unwrap_or_default();
            paragraph.split_whitespace().collect::<Vec<_>>().join(" ")
        })
    }

    /// `words` are those that it was read from, which go over the named run's.
    pub(super) fn with_named_run(self, db: &Database, words: Vec<OsString>) -> Result<Arguments, String> {
        let Some(name) = &self.named_run else { return Ok(self) };
        let beside = canonical_path(self.file.as_deref().unwrap_or("lanescope.toml".as_ref()));
        let project = Project::of_shader(db, &beside)
            .map_err(|fault| format!("in `lanescope.toml`: {}", fault.message))?;
        let run = project
            .ok_or(format!("there is no `lanescope.toml` to have the run `{name}`"))?
            .named_run(name)?;
        let shaders = run.shaders.iter().filter(|_| self.file.is_none()).map(OsString::from);
        let all: Vec<_> = shaders.chain(run.options.iter().map(OsString::from)).chain(words).collect();
        Arguments::parse_alone(&all).map_err(|fault| format!("in the run `{name}`: {fault}"))
    }

    pub(crate) fn file(&self) -> &PathBuf {
        self.file.as_ref().expect("the command line or its named run has a file")
    }

    /// The shader that the options name, and how it is compiled.
    pub(crate) fn shader(&self, db: &Database) -> Result<(Shader, Options), Error> {
        let (given, path) = (self.file().display(), canonical_path(self.file()));
        match db.file(&path).contents(db) {
            Contents::Missing => return Err(Error::Usage(format!("there is no file `{given}`"))),
            _ if amber::Script::is_named(&path) => {
                return Err(Error::Usage(format!(
                    "`{given}` is an Amber script, and only a single shader can be looked into"
                )));
            }
            _ => {}
        }
        let options = self.options.for_file(db, &path)?;
        Ok((shader_at(db, &path, &options.source), options))
    }

    /// Sets the run up to be watched, with that pixel or global invocation as its focus. Lists the stand-ins too.
    pub(crate) fn launch<'db>(
        &self,
        db: &'db Database,
        (shader, options): (Shader, &Options),
        focus: [u32; 3],
    ) -> Result<(Launch<'db>, Vec<String>), Error> {
        let (program, _) = Program::new(db, shader, options, running::Engine::Checked, self.kernel.local)?;
        let (resources, stand_ins) = self.resources(&program, true)?;
        Ok((program.launch(self.dispatch(&program), resources, focus)?, stand_ins))
    }

    /// Whether it asks for anything that needs the whole dispatch to run.
    pub(super) fn has_results(&self) -> bool {
        self.check
            || self.picture.is_some()
            || self.repeat.is_some()
            || !(self.outputs.is_empty() && self.printed.is_empty())
    }

    pub(super) fn dispatch(&self, program: &Program<'_>) -> Dispatch {
        Dispatch {
            groups: if program.stage() == Stage::Fragment { self.size } else { self.groups },
            max_steps: self.max_steps,
            ..self.kernel.launch(Dispatch::default())
        }
    }

    pub(super) fn engine(&self) -> running::Engine {
        match self.engine {
            _ if self.check => running::Engine::Checked,
            Engine::Cpu => running::Engine::Cpu,
            Engine::Interp => running::Engine::Interpreter,
        }
    }

    pub(crate) fn workers(&self) -> Workers {
        let cores = || std::thread::available_parallelism().map_or(1, usize::from);
        Workers::new(if self.engine == Engine::Cpu {
            self.threads.map_or_else(cores, |count| count as usize)
        } else {
            1
        })
    }

    pub(super) fn check_suffixes(&self) -> Result<(), String> {
        self.picture.iter().try_for_each(|path| check_suffix(path, "a PNG picture", Some("png")))?;
        self.outputs.iter().try_for_each(|(binding, path)| {
            match self.images.iter().any(|image| image.0 == *binding) {
                true => check_suffix(path.as_ref(), "raw texels", Some("png")),
                false => check_suffix(path.as_ref(), "a buffer's raw bytes", None),
            }
        })
    }

    /// What the options give. If any is by name, or on request, the rest has stand-ins, which are listed too.
    pub(super) fn resources(
        &self,
        program: &Program<'_>,
        wants_stand_ins: bool,
    ) -> Result<(Resources, Vec<String>), Error> {
        let mut resources = self.given(program).map_err(Error::Usage)?;
        let stand_ins = match wants_stand_ins || !self.assignments.is_empty() || self.named_run.is_some() {
            true => program.complete(self.dispatch(program), &self.assignments, &mut resources)?,
            false => Vec::new(),
        };
        Ok((resources, stand_ins))
    }

    fn given(&self, program: &Program<'_>) -> Result<Resources, String> {
        let mut resources =
            Resources { samplers: self.samplers.iter().copied().collect(), ..Resources::default() };
        resources.push_constants = self.push.as_ref().map(read).transpose()?;
        for (binding, source) in &self.buffers {
            resources.buffers.insert(*binding, buffer(source)?);
        }
        self.kernel.bind(&mut resources)?;
        for (binding, source) in &self.images {
            let (extent, path) =
                source.split_once(':').map_or((&source[..], None), |(extent, path)| (extent, Some(path)));
            let image = match triple(extent, 'x', 1) {
                Ok(extent) => {
                    program.image(*binding, ImageSource::Raw(extent, path.map(read).transpose()?.as_deref()))
                }
                Err(_) => program.image(*binding, ImageSource::Png(&read(source)?)),
            };
            resources.images.insert(
                *binding,
                image.map_err(|fault| format!("`{source}` is no image for {binding}: {fault}"))?,
            );
        }
        Ok(resources)
    }
}
