//! `lanescope run`

use std::cell::OnceCell;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use clap::{Args, ValueEnum};
use lanescope_driver::stages::is_made_of;
use lanescope_driver::{
    Database, Error, Options, Report, Shader, Target, check_suffix, has_suffix, shader_at, write_as_named,
};
use lanescope_run::{
    self as running, Binding, Dispatch, Filter, Image, ImageSource, Program, Resources, Sampler, Workers,
    Wrap, amber, encode_png,
};

use super::Stopped;
use super::kernel::KernelOptions;
use super::messages::Messages;
use super::options::CompileOptions;

/// The most that `--buffer` makes of zeros.
const MAX_ZEROS: usize = 1 << 31;
/// Along each side of a picture.
const MAX_PIXELS: u32 = 8192;

#[derive(Args)]
pub(super) struct Arguments {
    file: PathBuf,
    /// What runs the shader
    #[arg(long, default_value = "cpu")]
    engine: Engine,
    /// The workgroups to run
    #[arg(long, value_name = "X,Y,Z", default_value = "1", value_parser = |text: &str| triple(text, ',', 1))]
    groups: [u32; 3],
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
    outputs: Vec<(Binding, String)>,
    /// Print a buffer afterwards, by its declared members
    #[arg(long = "print", value_name = "SET.BINDING", value_parser = binding)]
    printed: Vec<Binding>,
    /// The size of a fragment shader's picture
    #[arg(long, value_name = "WxH", default_value = "512x512", value_parser = size, requires = "picture")]
    size: [u32; 3],
    /// Draw a fragment shader, as a PNG file
    #[arg(short = 'o', long = "output", value_name = "FILE", conflicts_with = "groups")]
    picture: Option<PathBuf>,
    /// The most steps of one workgroup: turns of loops in native code, instructions in the interpreter
    #[arg(long, value_name = "N", default_value_t = Dispatch::default().max_steps)]
    max_steps: u64,
    /// The most threads to use [default: all cores]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=4096))]
    threads: Option<u32>,
    /// Run this many times from the same inputs, and print the times
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    repeat: Option<u32>,
    #[command(flatten)]
    pub options: CompileOptions,
    #[command(flatten)]
    kernel: KernelOptions,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Engine {
    /// Native code
    Cpu,
    /// The reference interpreter
    Interp,
}

/// One to three numbers; those left out are `rest`.
pub(super) fn triple(text: &str, separator: char, rest: u32) -> Result<[u32; 3], String> {
    let numbers =
        text.split(separator).map(|number| number.trim().parse().ok()).collect::<Option<Vec<u32>>>();
    let numbers = numbers.filter(|numbers| numbers.len() <= 3);
    let numbers =
        numbers.ok_or_else(|| format!("expected one to three numbers with `{separator}` between them"))?;
    Ok(std::array::from_fn(|axis| numbers.get(axis).copied().unwrap_or(rest)))
}

fn size(text: &str) -> Result<[u32; 3], String> {
    match triple(text, 'x', 0)? {
        [width @ 1..=MAX_PIXELS, height @ 1..=MAX_PIXELS, 0] => Ok([width, height, 1]),
        _ => Err(format!("expected a width and a height, of 1 to {MAX_PIXELS}")),
    }
}

fn binding(text: &str) -> Result<Binding, String> {
    match text.split('.').map(|number| number.parse().ok()).collect::<Option<Vec<u32>>>().as_deref() {
        Some(&[index]) => Ok(Binding::argument(index)),
        Some(&[set, binding]) => Ok(Binding::new(set, binding)),
        Some(&[set, binding, element]) => Ok(Binding { set, binding, element }),
        _ => Err(
            "expected SET.BINDING, SET.BINDING.ELEMENT in an array of descriptors, or a kernel's argument"
                .into(),
        ),
    }
}

fn assignment(text: &str) -> Result<(Binding, String), String> {
    let (name, value) = text.split_once('=').ok_or("expected SET.BINDING, `=` and a value")?;
    Ok((binding(name)?, value.to_owned()))
}

fn sampler(text: &str) -> Result<(Binding, Sampler), String> {
    let ((binding, words), mut sampler) = (assignment(text)?, Sampler::default());
    for word in words.split(',') {
        match word {
            "linear" => sampler.filter = Filter::Linear,
            "nearest" => sampler.filter = Filter::Nearest,
            "repeat" => sampler.wrap = Wrap::Repeat,
            "mirror" => sampler.wrap = Wrap::Mirror,
            "clamp" => sampler.wrap = Wrap::Clamp,
            "border" => sampler.wrap = Wrap::Border,
            _ => {
                return Err(format!("`{word}` is none of linear, nearest, repeat, mirror, clamp and border"));
            }
        }
    }
    Ok((binding, sampler))
}

fn read(path: impl AsRef<Path>) -> Result<Vec<u8>, String> {
    std::fs::read(&path).map_err(|error| format!("cannot read `{}`: {error}", path.as_ref().display()))
}

pub(super) fn buffer(source: &str) -> Result<Vec<u8>, String> {
    match source.strip_prefix("zero:").map(str::parse) {
        Some(Ok(size @ ..=MAX_ZEROS)) => Ok(vec![0; size]),
        Some(_) => Err(format!("`{source}` needs a number of bytes, up to {MAX_ZEROS}")),
        None => read(source),
    }
}

pub(super) fn run(arguments: &Arguments, messages: &mut Messages) -> Result<(), Stopped> {
    let (Arguments { file, options, .. }, started) = (arguments, Instant::now());
    if file.is_dir() {
        return Err(messages.usage(format!("`{}` is a folder, and a run is of one shader", file.display())));
    }
    if amber::Script::is_named(file) {
        return run_script(arguments, messages);
    }
    arguments.check_suffixes().map_err(|message| messages.usage(message))?;
    let db = Database::default();
    let source = options.sources(&db, std::slice::from_ref(file), messages)?.swap_remove(0);
    let options = options.over(&source.variants[0], Target::Spirv);
    let shader = shader_at(&db, &source.path, &options.source);
    let outputs = arguments.outputs.iter().map(|(_, path)| Path::new(path));
    if let Some(path) = outputs.chain(arguments.picture.as_deref()).find(|path| is_made_of(&db, shader, path))
    {
        return Err(
            messages.usage(format!("cannot write `{}`: it is one of the shader's own files", path.display()))
        );
    }
    let mut session = Session { arguments, db: &db, shader, messages, workers: OnceCell::new() };
    session.run(&options, started).map_err(|error| messages.failure(&db, shader, error))
}

fn run_script(arguments: &Arguments, messages: &mut Messages) -> Result<(), Stopped> {
    struct Host<'a>(&'a Database, &'a mut Messages);

    impl amber::Host for Host<'_> {
        fn print(&mut self, text: &str) {
            self.1.print(text);
        }

        fn report(&mut self, shader: Option<Shader>, report: Report) {
            self.1.report(self.0, shader, report);
        }
    }

    let mut db = Database::default();
    let source =
        arguments.options.sources(&db, std::slice::from_ref(&arguments.file), messages)?.swap_remove(0);
    let (path, mut options) =
        (source.path.clone(), arguments.options.over(&source.variants[0], Target::Spirv));
    let script = amber::Script::read(&mut db, &path)
        .map_err(|error| messages.failure(&db, shader_at(&db, &path, &options.source), error))?;
    let (engine, workers, max_steps) = (arguments.engine(), &arguments.workers(), arguments.max_steps);
    for turn in 0..arguments.options.subgroup_sizes.len().max(1) {
        options.subgroup_size = arguments.options.subgroup_sizes.get(turn).copied().or(options.subgroup_size);
        script.run(
            &db,
            &amber::Settings { options: &options, engine, workers, max_steps },
            &mut Host(&db, messages),
        );
    }
    Ok(())
}

struct Session<'a> {
    arguments: &'a Arguments,
    db: &'a Database,
    shader: Shader,
    messages: &'a mut Messages,
    workers: OnceCell<Workers>,
}

/// What a dispatch leaves.
struct Results {
    resources: Resources,
    picture: Option<Image>,
}

impl<'a> Session<'a> {
    /// What is printed and written is from the first run at the first subgroup size.
    fn run(&mut self, options: &Options, started: Instant) -> Result<(), Error> {
        let (arguments, program) = (self.arguments, self.compile(options)?);
        let compile_time = started.elapsed();
        let inputs = arguments.resources(&program).map_err(Error::Usage)?;
        let (results, mut best) = self.dispatch(&program, &inputs, true)?;
        for _ in 1..arguments.repeat.unwrap_or(1) {
            best = best.min(self.dispatch(&program, &inputs, false)?.1);
        }
        self.deliver(&program, &results).map_err(Error::Usage)?;
        if arguments.repeat.is_some() {
            let [compile, best] = [compile_time, best].map(|time| time.as_secs_f64() * 1e3);
            self.messages.print(&format!("compile_ms={compile:.3} best_dispatch_ms={best:.3}\n"));
        }
        for &size in arguments.options.subgroup_sizes.iter().skip(1) {
            let other = self.compile(&Options { subgroup_size: Some(size), ..options.clone() })?;
            let (others, _) = self.dispatch(&other, &inputs, false)?;
            if let Some((what, [first, second])) =
                program.first_difference([&results.resources, &others.resources]).or_else(|| {
                    running::picture_difference([results.picture.as_ref()?, others.picture.as_ref()?])
                })
            {
                let first_size = program.subgroup_size;
                self.messages.unmet(format!(
                    "{what} is {first} with subgroups of {first_size}, but {second} with subgroups of {size}"
                ));
            }
        }
        Ok(())
    }

    fn compile(&mut self, options: &Options) -> Result<Program<'a>, Error> {
        let (program, warnings) = Program::new(
            self.db,
            self.shader,
            options,
            self.arguments.engine(),
            self.arguments.kernel.local,
        )?;
        warnings.into_iter().for_each(|report| self.messages.report(self.db, Some(self.shader), report));
        Ok(program)
    }

    fn dispatch(
        &mut self,
        program: &Program<'_>,
        inputs: &Resources,
        prints: bool,
    ) -> Result<(Results, Duration), Error> {
        let dispatch = Dispatch {
            groups: if self.arguments.picture.is_some() {
                self.arguments.size
            } else {
                self.arguments.groups
            },
            max_steps: self.arguments.max_steps,
            ..self.arguments.kernel.launch(Dispatch::default())
        };
        let workers = self.workers.get_or_init(|| self.arguments.workers());
        let mut print = |text: &str| {
            if prints {
                self.messages.print(text);
            }
        };
        let (mut resources, started) = (inputs.clone(), Instant::now());
        let (picture, warnings) = match self.arguments.picture {
            Some(_) => program
                .draw(dispatch, &mut resources, workers, &mut print)
                .map(|(picture, warnings)| (Some(picture), warnings))?,
            None => (None, program.run(dispatch, &mut resources, workers, &mut print)?),
        };
        let time = started.elapsed();
        warnings.into_iter().for_each(|report| self.messages.report(self.db, Some(self.shader), report));
        Ok((Results { resources, picture }, time))
    }

    fn deliver(
        &mut self,
        program: &Program<'_>,
        Results { resources: results, picture }: &Results,
    ) -> Result<(), String> {
        if let Some((path, picture)) = self.arguments.picture.as_ref().zip(picture.as_ref()) {
            write_as_named(path, &encode_png(picture)?)
                .map_err(|error| format!("cannot write `{}`: {error}", path.display()))?;
        }
        for binding in &self.arguments.printed {
            self.messages.print(&program.print(*binding, &results.buffers[binding])?);
        }
        for (binding, path) in &self.arguments.outputs {
            let is_png = has_suffix(Path::new(path), &["png"]);
            let bytes = match results.images.get(binding) {
                Some(image) if is_png => &program.png(*binding, image)?,
                Some(image) => &image.bytes,
                None => &results.buffers[binding],
            };
            write_as_named(path.as_ref(), bytes)
                .map_err(|error| format!("cannot write `{path}`: {error}"))?;
        }
        Ok(())
    }
}

impl Arguments {
    fn engine(&self) -> running::Engine {
        match self.engine {
            Engine::Cpu => running::Engine::Cpu,
            Engine::Interp => running::Engine::Interpreter,
        }
    }

    fn workers(&self) -> Workers {
        let cores = || std::thread::available_parallelism().map_or(1, usize::from);
        Workers::new(if self.engine == Engine::Cpu {
            self.threads.map_or_else(cores, |count| count as usize)
        } else {
            1
        })
    }

    fn check_suffixes(&self) -> Result<(), String> {
        self.picture.iter().try_for_each(|path| check_suffix(path, "a PNG picture", Some("png")))?;
        self.outputs.iter().try_for_each(|(binding, path)| {
            match self.images.iter().any(|image| image.0 == *binding) {
                true => check_suffix(path.as_ref(), "raw texels", Some("png")),
                false => check_suffix(path.as_ref(), "a buffer's raw bytes", None),
            }
        })
    }

    /// They include all that is to be printed or written.
    fn resources(&self, program: &Program<'_>) -> Result<Resources, String> {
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
        let written = self
            .outputs
            .iter()
            .map(|output| &output.0)
            .filter(|binding| !resources.images.contains_key(binding));
        match written.chain(&self.printed).find(|binding| !resources.buffers.contains_key(binding)) {
            Some(binding) => {
                Err(format!("no buffer is given for {binding}, so there is nothing to print or write"))
            }
            None => Ok(resources),
        }
    }
}
