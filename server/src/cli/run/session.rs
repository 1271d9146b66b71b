//! Running a shader or a pipeline: at each subgroup size, as often as is asked, and then delivering the results.

use std::cell::OnceCell;
use std::path::Path;
use std::time::{Duration, Instant};

use indicatif::ProgressBar;
use lanescope_debug::{Assigned, Coverage};
use lanescope_driver::{Database, Error, Options, Report, Severity, Shader, has_suffix, write_as_named};
use lanescope_run::{
    self as running, Binding, Context, Failure, Focus, Host, Image, PICTURE_SUFFIXES, Program, Resources,
    View, Workers, encode, first_level,
};

use super::Arguments;
use super::subject::Subject;
use super::syntax::Named;
use crate::cli::messages::Messages;
use crate::cli::progress;

pub(super) struct Session<'a> {
    arguments: &'a Arguments,
    db: &'a Database,
    messages: &'a mut Messages,
    workers: OnceCell<Workers>,
}

/// Passes on what a run says, with or without what its shaders print.
pub(super) struct Terminal<'a> {
    pub db: &'a Database,
    pub messages: &'a mut Messages,
    pub prints: bool,
    pub progress: ProgressBar,
}

impl Host for Terminal<'_> {
    fn print(&mut self, text: &str) {
        if self.prints {
            self.progress.suspend(|| self.messages.print(text));
        }
    }

    fn report(&mut self, shader: Option<Shader>, report: Report) {
        self.progress.suspend(|| self.messages.report(self.db, shader, report));
    }
}

/// What a run leaves.
struct Results {
    resources: Resources,
    picture: Option<Image>,
}

impl<'a> Session<'a> {
    pub(super) fn new(arguments: &'a Arguments, db: &'a Database, messages: &'a mut Messages) -> Self {
        Session { arguments, db, messages, workers: OnceCell::new() }
    }

    /// What is printed and written is from the first run at the first subgroup size.
    pub(super) fn run(&mut self, stages: &[(Shader, Options)], started: Instant) -> Result<(), Failure> {
        let (arguments, subject) = (self.arguments, self.compile(stages)?);
        let (compile_time, program) = (started.elapsed(), subject.program());
        let (mut inputs, stand_ins) =
            arguments.resources(&subject, arguments.check || arguments.trace.is_some())?;
        self.messages.note_stand_ins(if arguments.trace.is_some() { &[] } else { &stand_ins });
        self.check_deliveries(&subject, &inputs)?;
        if let Subject::Drawn(picture, _) = &subject
            && arguments.outputs.is_empty()
        {
            picture.convert_textures(&mut inputs);
        }
        let (results, mut best) = self.once(&subject, &inputs, true)?;
        for _ in 1..arguments.repeat.unwrap_or(1) {
            best = best.min(self.once(&subject, &inputs, false)?.1);
        }
        self.deliver(program, &results)?;
        if arguments.repeat.is_some() {
            let [compile, best] = [compile_time, best].map(|time| time.as_secs_f64() * 1e3);
            self.messages.print(&format!("compile_ms={compile:.3} best_dispatch_ms={best:.3}\n"));
        }
        for &size in arguments.options.subgroup_sizes.iter().skip(1) {
            let resized = |(shader, options): &(Shader, Options)| {
                (*shader, Options { subgroup_size: Some(size), ..options.clone() })
            };
            let other = self.compile(&stages.iter().map(resized).collect::<Vec<_>>())?;
            let (others, _) = self.once(&other, &inputs, false)?;
            if let Some((what, [first, second])) =
                program.first_difference([&results.resources, &others.resources], 0.0).or_else(|| {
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
    pub(super) fn trace(&mut self, stages: &[(Shader, Options)], at: [u32; 3]) -> Result<(), Failure> {
        let Session { arguments, db, .. } = *self;
        let (launch, stand_ins) = arguments.launch(db, stages, Focus { at, corner: arguments.vertex })?;
        self.messages.note_stand_ins(&stand_ins);
        let (shader, workers) = (launch.shader, self.workers.get_or_init(|| arguments.workers()));
        let traced = lanescope_debug::trace(
            &launch,
            Coverage::FocusWorkgroup(workers),
            &Default::default(),
            &mut |Assigned { span, name, value }| {
                let place = shader.locate(db, span).map(|at| self.messages.position(db, Some(shader), at));
                let place =
                    place.map(|at| format!("{}:{}: ", at.path.display(), at.line)).unwrap_or_default();
                self.messages.print(&format!("{place}{name} = {value}\n"));
            },
        );
        for fault in traced.faults.into_iter().filter(|_| !arguments.check) {
            self.messages.report(db, Some(shader), Report { severity: Severity::Warning, ..fault });
        }
        traced.result.map_err(|error| Failure { shader: Some(shader), error })
    }

    fn compile(&mut self, stages: &[(Shader, Options)]) -> Result<Subject<'a>, Failure> {
        let (subject, warnings) = Subject::compile(self.db, self.arguments, stages, self.arguments.engine())?;
        warnings.into_iter().for_each(|(shader, report)| self.messages.report(self.db, Some(shader), report));
        Ok(subject)
    }

    fn once(
        &mut self,
        subject: &Subject<'_>,
        inputs: &Resources,
        prints: bool,
    ) -> Result<(Results, Duration), Failure> {
        let Session { arguments, db, .. } = *self;
        let (workers, max_steps) = (self.workers.get_or_init(|| arguments.workers()), arguments.max_steps);
        let (mut resources, started) = (inputs.clone(), Instant::now());
        let workgroups = matches!(subject, Subject::Dispatched(_))
            .then(|| arguments.dispatch().groups.into_iter().map(u64::from).fold(1, u64::saturating_mul));
        let picture = progress::during(workgroups, |progress| {
            let host = &mut Terminal { db, messages: self.messages, prints, progress };
            let context =
                &mut Context { resources: &mut resources, workers, max_steps, host, is_cancelled: &|| false };
            subject.run(arguments, context)
        })?;
        if picture.is_none() && arguments.picture.output.is_some() {
            return Err(String::from("the shader writes no colour, so there is no picture").into());
        }
        Ok((Results { resources, picture }, subject.program().device_time().unwrap_or(started.elapsed())))
    }

    /// Before the run, which may be long.
    fn check_deliveries(&self, subject: &Subject<'_>, inputs: &Resources) -> Result<(), Error> {
        let program = subject.program();
        match (subject, &self.arguments.picture.output) {
            (Subject::Dispatched(_), Some(_)) => {
                return Err(Error::Usage("a picture needs a fragment shader".into()));
            }
            (Subject::Drawn(..), None) if !self.arguments.has_results() => {
                let stage = program.stage().describe();
                return Err(Error::Usage(format!("a {stage} shader is drawn with `-o FILE.png`")));
            }
            _ => self.arguments.check_suffixes(inputs).map_err(Error::Usage)?,
        }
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
        if let Some((path, picture)) = self.arguments.picture.output.as_ref().zip(picture.as_ref()) {
            let view = self.arguments.view();
            let shown = (view != View::Colour && !has_suffix(path, &["exr"])).then(|| view.shown(picture));
            write_as_named(path, &encode(shown.as_ref().unwrap_or(picture), path)?)
                .map_err(|error| format!("cannot write `{}`: {error}", path.display()))?;
        }
        for (binding, path) in &self.arguments.outputs {
            let is_picture = has_suffix(Path::new(path), &PICTURE_SUFFIXES);
            let bytes = match results.images.get(binding) {
                Some(image) if is_picture => &program.encode(*binding, image, path.as_ref())?,
                Some(image) => &first_level(image).bytes,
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
