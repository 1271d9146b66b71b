//! The options of `lanescope run`, which the debugger and the editor's runs take too, and what they stand for.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Args, Command, FromArgMatches, ValueEnum};
use lanescope_driver::disk::canonical_path;
use lanescope_driver::project::{Project, Variant};
use lanescope_driver::stages::other_stages;
use lanescope_driver::stages::stages_in;
use lanescope_driver::{Contents, Database, Error, Options, Shader, Target, check_suffix, shader_at};
use lanescope_run::{
    self as running, Assignment, Binding, Dispatch, ImageSource, PICTURE_SUFFIXES, Picture, Program,
    Resources, Sampler, View, Workers, amber,
};

use super::kernel::KernelOptions;
use super::picture::PictureOptions;
use super::subject::Subject;
use super::syntax::{Named, assignment, buffer, named, named_assignment, read, sampler, triple};
use crate::cli::options::CompileOptions;
use crate::cli::with_long_options;

#[derive(Args)]
#[command(args_override_self = true)]
pub(crate) struct Arguments {
    #[arg(required_unless_present = "named_run")]
    file: Option<PathBuf>,
    /// The other stages of a graphics pipeline
    #[arg(value_name = "STAGE_FILE")]
    other_stages: Vec<PathBuf>,
    /// Start from the options of a [run.NAME] in lanescope.toml
    #[arg(long = "run", value_name = "NAME")]
    named_run: Option<String>,
    /// Report races and all else that is undefined on a device, as errors
    #[arg(long, conflicts_with = "engine")]
    pub(super) check: bool,
    /// Print each assignment that this pixel or global invocation runs
    #[arg(long, value_name = "X,Y[,Z]", value_parser = |text: &str| triple(text, ',', 0))]
    pub(super) trace: Option<[u32; 3]>,
    /// Trace this vertex of the pixel's primitive, and not its fragment
    #[arg(long, value_name = "0|1|2", requires = "trace")]
    pub(super) vertex: Option<u32>,
    /// What runs the shader
    #[arg(long, default_value = "cpu")]
    engine: Engine,
    /// Which of the machine's Vulkan devices runs it, as `lanescope targets` numbers them
    #[arg(long, value_name = "N")]
    device: Option<u8>,
    /// Run each dispatch of a device in the interpreter too; floats have to agree to this many digits
    #[arg(long, value_name = "DIGITS", num_args = 0..=1, require_equals = true, default_missing_value = "4")]
    compare: Option<u8>,
    /// Print the time of each dispatch and draw on a device, from its timestamps
    #[arg(long)]
    times: bool,
    /// Print the cost view, weighted by how often each line runs
    #[arg(long)]
    pub(super) cost: bool,
    /// The workgroups to run
    #[arg(long, value_name = "X,Y,Z", default_value = "1", value_parser = |text: &str| triple(text, ',', 1))]
    pub(super) groups: [u32; 3],
    /// A uniform, a buffer or a member by its name: numbers, series:START,STEP, random:SEED or FILE.npy, then :LENGTH
    #[arg(long = "set", value_name = "NAME=VALUE")]
    pub(super) assignments: Vec<Assignment>,
    /// A storage or uniform buffer: a file of raw bytes, or zero:BYTES
    #[arg(long = "buffer", value_name = "SET.BINDING=FILE", value_parser = assignment)]
    buffers: Vec<(Binding, String)>,
    /// The push constants, as raw bytes
    #[arg(long, value_name = "FILE")]
    push: Option<PathBuf>,
    /// An image: a PNG, JPEG, HDR, EXR or KTX2 file, srgb:FILE, WxH[xD] for zeros, or WxH[xD]:FILE for raw texels
    #[arg(long = "image", value_name = "SET.BINDING|NAME=FILE", value_parser = named_assignment)]
    images: Vec<(Named, String)>,
    /// A sampler: filters, ways to wrap, a border colour, a comparison and a range of levels [default: linear,repeat]
    #[arg(long = "sampler", value_name = "SET.BINDING|NAME=FILTER,WRAP", value_parser = sampler)]
    samplers: Vec<(Named, Sampler)>,
    /// Write a buffer or an image afterwards; an image is raw texels unless FILE ends in .png or .exr
    #[arg(long = "out", value_name = "SET.BINDING=FILE", value_parser = assignment)]
    pub(super) outputs: Vec<(Binding, String)>,
    /// Print a buffer afterwards, by its declared members
    #[arg(long = "print", value_name = "SET.BINDING|NAME", value_parser = named)]
    pub(super) printed: Vec<Named>,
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
    #[command(flatten)]
    pub(super) picture: PictureOptions,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Engine {
    /// Native code
    Cpu,
    /// The reference interpreter
    Interp,
    /// The machine's own Vulkan device
    Vulkan,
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
        let Some(name) = &self.named_run else { return Ok(self.with_other_stages(db)) };
        let beside = canonical_path(self.file.as_deref().unwrap_or("lanescope.toml".as_ref()));
        let project = Project::of_shader(db, &beside)
            .map_err(|fault| format!("in `lanescope.toml`: {}", fault.message))?;
        let run = project
            .ok_or(format!("there is no `lanescope.toml` to have the run `{name}`"))?
            .named_run(name)?;
        let shaders = run.shaders.iter().filter(|_| self.file.is_none()).map(OsString::from);
        let all: Vec<_> = shaders.chain(run.options.iter().map(OsString::from)).chain(words).collect();
        let arguments =
            Arguments::parse_alone(&all).map_err(|fault| format!("in the run `{name}`: {fault}"))?;
        Ok(arguments.with_other_stages(db))
    }

    /// If the first has a fault, that is reported later.
    fn with_other_stages(mut self, db: &Database) -> Arguments {
        if self.picture.pipeline
            && let Ok([(shader, _)]) = self.stages(db).as_deref()
        {
            self.other_stages = other_stages(db, *shader);
        }
        self
    }

    /// An expression with no file is in the last shader that is named.
    pub(super) fn view(&self) -> View {
        let mut view = self.picture.show.clone().unwrap_or_default();
        if let View::Expression { file, .. } = &mut view {
            let last = self.other_stages.last().filter(|_| !self.picture.pipeline).unwrap_or(self.file());
            *file = canonical_path(if file.as_os_str().is_empty() { last } else { file });
        }
        view
    }

    /// Drops the values and images that are for names which the shaders lack.
    pub(super) fn forget_unknown_names(&mut self, picture: &Picture<'_>) {
        self.assignments.retain(|assignment| picture.has_target_of(assignment));
        self.images.retain(|(named, _)| descriptor(picture.program(), named).is_ok());
    }

    pub(super) fn image_sources(&self) -> &[(Named, String)] {
        &self.images
    }

    pub(crate) fn file(&self) -> &PathBuf {
        self.file.as_ref().expect("the command line or its named run has a file")
    }

    /// The shader, or each stage of the pipeline.
    pub(crate) fn files(&self) -> Vec<PathBuf> {
        [std::slice::from_ref(self.file()), &self.other_stages].concat()
    }

    /// The shaders that the options name, and how each is compiled.
    pub(crate) fn stages(&self, db: &Database) -> Result<Vec<(Shader, Options)>, Error> {
        let stage = |file: PathBuf| {
            let (given, path) = (file.display(), canonical_path(&file));
            match db.file(&path).contents(db) {
                Contents::Missing => return Err(Error::Usage(format!("there is no file `{given}`"))),
                _ if amber::Script::is_named(&path) => {
                    return Err(Error::Usage(format!(
                        "`{given}` is an Amber script, and only shaders can be looked into"
                    )));
                }
                _ => {}
            }
            let options = self.options.for_file(db, &path)?;
            Ok(stages_in(db, shader_at(db, &path, &options.source), options, self.files().len() == 1))
        };
        Ok(self.files().into_iter().map(stage).collect::<Result<Vec<_>, _>>()?.concat())
    }

    /// These options over those that an editor has for the shader.
    pub(crate) fn options_over(&self, options: Options) -> Options {
        self.options.over(&Variant { options, ..Variant::default() }, Target::Spirv)
    }

    pub(crate) fn variant(&self) -> Option<&str> {
        self.options.variant.as_deref()
    }

    /// The middle of the picture.
    pub(crate) fn central_pixel(&self) -> [u32; 2] {
        self.picture.size.map(|side| side / 2)
    }

    /// Whether it asks for anything that needs the whole dispatch to run.
    pub(super) fn has_results(&self) -> bool {
        self.check
            || self.picture.output.is_some()
            || self.repeat.is_some()
            || !(self.outputs.is_empty() && self.printed.is_empty())
    }

    /// The files that it reads besides the shaders.
    pub(super) fn inputs(&self) -> impl Iterator<Item = PathBuf> {
        let images =
            self.images.iter().map(|(_, source)| source.rsplit_once(':').map_or(&source[..], |it| it.1));
        let buffers = self.buffers.iter().map(|(_, source)| &source[..]);
        images.chain(buffers).map(PathBuf::from).chain(self.push.clone()).chain(self.picture.mesh.clone())
    }

    pub(super) fn dispatch(&self) -> Dispatch {
        Dispatch { groups: self.groups, max_steps: self.max_steps, ..self.kernel.launch(Dispatch::default()) }
    }

    pub(super) fn engine(&self) -> running::Engine {
        match self.engine {
            _ if self.check => running::Engine::Checked,
            Engine::Cpu => running::Engine::Cpu,
            Engine::Interp => running::Engine::Interpreter,
            Engine::Vulkan => running::Engine::Device(running::Device {
                index: self.device.unwrap_or(0),
                compared_digits: self.compare,
                prints_times: self.times,
            }),
        }
    }

    pub(super) fn check_engine(&self) -> Result<(), String> {
        match self.engine != Engine::Vulkan && (self.device.is_some() || self.compare.is_some() || self.times)
        {
            true => Err("`--device`, `--compare` and `--times` are for `--engine vulkan`".into()),
            false => Ok(()),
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

    /// What the options give. If any is by name, or on request, the rest has stand-ins, which are listed too.
    /// A picture always has them.
    pub(super) fn resources(
        &self,
        subject: &Subject<'_>,
        wants_stand_ins: bool,
    ) -> Result<(Resources, Vec<String>), Error> {
        let mut resources = self.given(subject.program())?;
        let is_wanted = wants_stand_ins || !self.assignments.is_empty() || self.named_run.is_some();
        let stand_ins = match subject {
            Subject::Drawn(picture, scene) => picture.complete(scene, &self.assignments, &mut resources)?,
            Subject::Dispatched(program) if is_wanted => {
                program.complete(self.dispatch(), &self.assignments, &mut resources)?
            }
            Subject::Dispatched(_) => Vec::new(),
        };
        Ok((resources, if is_wanted { stand_ins } else { Vec::new() }))
    }

    /// Refuses the name of an output that promises another format than it would have.
    pub(super) fn check_suffixes(&self, inputs: &Resources) -> Result<(), String> {
        self.picture
            .output
            .iter()
            .try_for_each(|path| check_suffix(path, "a PNG picture", &PICTURE_SUFFIXES))?;
        self.outputs.iter().try_for_each(|(binding, path)| match inputs.images.contains_key(binding) {
            true => check_suffix(path.as_ref(), "raw texels", &PICTURE_SUFFIXES),
            false => check_suffix(path.as_ref(), "a buffer's raw bytes", &[]),
        })
    }

    pub(super) fn given(&self, program: &Program<'_>) -> Result<Resources, Error> {
        let mut resources = self.given_but_images(program)?;
        for (named, source) in &self.images {
            let binding = descriptor(program, named)?;
            resources.images.insert(binding, image(program, binding, source).map_err(Error::Usage)?);
        }
        Ok(resources)
    }

    pub(super) fn given_but_images(&self, program: &Program<'_>) -> Result<Resources, Error> {
        let mut resources = self.buffers().map_err(Error::Usage)?;
        for (named, sampler) in &self.samplers {
            resources.samplers.insert(descriptor(program, named)?, *sampler);
        }
        Ok(resources)
    }

    fn buffers(&self) -> Result<Resources, String> {
        let mut resources =
            Resources { push_constants: self.push.as_ref().map(read).transpose()?, ..Resources::default() };
        for (binding, source) in &self.buffers {
            resources.buffers.insert(*binding, buffer(source)?);
        }
        self.kernel.bind(&mut resources)?;
        Ok(resources)
    }
}

fn descriptor(program: &Program<'_>, named: &Named) -> Result<Binding, Error> {
    match named {
        Named::Binding(binding) => Ok(*binding),
        Named::Path(name) => program.descriptor_named(name),
    }
}

fn image(program: &Program<'_>, binding: Binding, source: &str) -> Result<running::Image, String> {
    let (prefix, path) = source.split_once(':').map_or((source, None), |(prefix, path)| (prefix, Some(path)));
    let image = match (triple(prefix, 'x', 1), path) {
        (Ok(extent), _) => {
            program.image(binding, ImageSource::Raw(extent, path.map(read).transpose()?.as_deref()))
        }
        (_, Some(path)) if prefix == "srgb" => program.image(binding, ImageSource::File(&read(path)?, true)),
        _ => program.image(binding, ImageSource::File(&read(source)?, false)),
    };
    let binding = Binding { element: binding.element % Binding::ANY_ELEMENT, ..binding };
    image.map_err(|fault| format!("`{source}` is no image for {binding}: {fault}"))
}
