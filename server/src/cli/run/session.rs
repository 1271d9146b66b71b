//! Running one shader: at each subgroup size, as often as is asked, and then delivering the results.

use std::cell::OnceCell;
use std::path::Path;
use std::time::{Duration, Instant};

use lanescope_debug::Assigned;
use lanescope_driver::{
    Database, Error, Options, Report, Severity, Shader, Stage, has_suffix, write_as_named,
};
use lanescope_run::{self as running, Binding, Image, Program, Resources, Workers, encode_png};

use super::Arguments;
use super::syntax::Named;
use crate::cli::messages::Messages;

pub(super) struct Session<'a> {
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
    pub(super) fn new(
        arguments: &'a Arguments,
        db: &'a Database,
        shader: Shader,
        messages: &'a mut Messages,
    ) -> Self {
        Session { arguments, db, shader, messages, workers: OnceCell::new() }
    }

    /// What is printed and written is from the first run at the first subgroup size.
    pub(super) fn run(&mut self, options: &Options, started: Instant) -> Result<(), Error> {
        let (arguments, program) = (self.arguments, self.compile(options)?);
        let compile_time = started.elapsed();
        let (inputs, stand_ins) =
            arguments.resources(&program, arguments.check || arguments.trace.is_some())?;
        self.messages.note_stand_ins(if arguments.trace.is_some() { &[] } else { &stand_ins });
        self.check_deliveries(&program, &inputs)?;
        let (results, mut best) = self.dispatch(&program, &inputs, true)?;
        for _ in 1..arguments.repeat.unwrap_or(1) {
            best = best.min(self.dispatch(&program, &inputs, false)?.1);
        }
        self.deliver(&program, &results)?;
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

    /// Faults on the way are warnings, as they are only what `--check` asks for.
    pub(super) fn trace(&mut self, options: &Options, focus: [u32; 3]) -> Result<(), Error> {
        let Session { arguments, db, shader, .. } = *self;
        let (launch, stand_ins) = arguments.launch(db, (shader, options), focus)?;
        self.messages.note_stand_ins(&stand_ins);
        let workers = self.workers.get_or_init(|| arguments.workers());
        let traced = lanescope_debug::trace(&launch, workers, &mut |Assigned { span, name, value }| {
            let place = shader.locate(db, span).map(|at| self.messages.position(db, Some(shader), at));
            let place = place.map(|at| format!("{}:{}: ", at.path.display(), at.line)).unwrap_or_default();
            self.messages.print(&format!("{place}{name} = {value}\n"));
        });
        for fault in traced.faults.into_iter().filter(|_| !arguments.check) {
            self.messages.report(db, Some(shader), Report { severity: Severity::Warning, ..fault });
        }
        traced.result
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
        let dispatch = self.arguments.dispatch(program);
        let workers = self.workers.get_or_init(|| self.arguments.workers());
        let mut print = |text: &str| {
            if prints {
                self.messages.print(text);
            }
        };
        let (mut resources, started) = (inputs.clone(), Instant::now());
        let draws =
            self.arguments.picture.is_some() || self.arguments.check && program.stage() == Stage::Fragment;
        let (picture, warnings) = match draws {
            true => program.draw(dispatch, &mut resources, workers, &mut print)?,
            false => (None, program.run(dispatch, &mut resources, workers, &mut print)?),
        };
        if picture.is_none() && self.arguments.picture.is_some() {
            return Err(Error::Usage("the shader writes no colour, so there is no picture".into()));
        }
        let time = started.elapsed();
        warnings.into_iter().for_each(|report| self.messages.report(self.db, Some(self.shader), report));
        Ok((Results { resources, picture }, time))
    }

    /// Before the run, which may be long.
    fn check_deliveries(&self, program: &Program<'_>, inputs: &Resources) -> Result<(), Error> {
        let written =
            self.arguments.outputs.iter().map(|output| output.0).filter(|it| !inputs.images.contains_key(it));
        let printed = self.arguments.printed.iter().map(|named| Ok(resolve(program, named)?.0));
        let buffers: Vec<_> = written.map(Ok).chain(printed).collect::<Result<_, Error>>()?;
        match buffers.iter().find(|binding| !inputs.buffers.contains_key(binding)) {
            Some(binding) => Err(Error::Usage(format!(
                "no buffer is given for {binding}, so there is nothing to print or write"
            ))),
            None => Ok(()),
        }
    }

    fn deliver(&mut self, program: &Program<'_>, results: &Results) -> Result<(), Error> {
        for named in &self.arguments.printed {
            let (binding, path) = resolve(program, named)?;
            let all = program.print(binding, &results.resources.buffers[&binding]).map_err(Error::Usage)?;
            let is_within = |line: &&str| {
                line.strip_prefix(&path)
                    .is_some_and(|rest| path.is_empty() || rest.starts_with([' ', '.', '[']))
            };
            self.messages.print(&all.split_inclusive('\n').filter(is_within).collect::<String>());
        }
        self.write(program, results).map_err(Error::Usage)
    }

    fn write(
        &mut self,
        program: &Program<'_>,
        Results { resources: results, picture }: &Results,
    ) -> Result<(), String> {
        if let Some((path, picture)) = self.arguments.picture.as_ref().zip(picture.as_ref()) {
            write_as_named(path, &encode_png(picture)?)
                .map_err(|error| format!("cannot write `{}`: {error}", path.display()))?;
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

/// A buffer, and the path of the members in it that are meant.
fn resolve(program: &Program<'_>, named: &Named) -> Result<(Binding, String), Error> {
    match named {
        Named::Binding(binding) => Ok((*binding, String::new())),
        Named::Path(path) => program.buffer_named(path),
    }
}
