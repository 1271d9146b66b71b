//! The stages of a graphics pipeline as [`Program`]s, which the rasteriser invokes.

use std::sync::Mutex;

use lanescope_cpu::{Bound, Workers};
use lanescope_driver::{Error, Options, Purpose, Report, Shader, optimised_module};
use lanescope_interpret::Outcome;
use lanescope_ir::{Module, Stage};
use lanescope_raster::{
    self as raster, Buffers, Draw, Framebuffer, Halt, Interface, Invoke, Pipeline, Probe, Setting, State,
};
use lanescope_resources::{Dispatch, Resources, Stop};
use lanescope_source::{Db, Diagnostic};

use crate::{Engine, Program, View, conclude, device, interpreted, stop_to_error};

/// Native code takes batches that stay in the nearest cache. The interpreter copies every resource for each.
const NATIVE_BATCH: usize = 512;
const INTERPRETED_BATCH: usize = 1 << 15;

/// Takes what a run has to say.
pub trait Host {
    fn print(&mut self, text: &str);
    /// `shader` is the one that it is about, if it is about one.
    fn report(&mut self, shader: Option<Shader>, report: Report);
}

/// An error, and the shader that it is about.
pub struct Failure {
    pub shader: Option<Shader>,
    pub error: Error,
}

impl From<String> for Failure {
    fn from(message: String) -> Failure {
        Failure { shader: None, error: Error::Usage(message) }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Failure {
        Failure { shader: None, error }
    }
}

/// What a draw runs with.
pub struct Context<'a> {
    pub resources: &'a mut Resources,
    pub workers: &'a Workers,
    pub max_steps: u64,
    pub host: &'a mut dyn Host,
    /// It is asked before each batch, and ends the draw with an error.
    pub is_cancelled: &'a (dyn Fn() -> bool + Sync),
}

pub(crate) struct Graphics<'db> {
    /// In the pipeline's order.
    pub programs: Vec<Program<'db>>,
    pub interfaces: Vec<Interface>,
    pub setting: Setting,
}

/// A stage, and the form that its engine takes it in.
type Compiled = (Shader, Options, Purpose);

/// The last of some stages, lowered to follow the others. There is none if one of them has errors.
#[salsa::tracked(no_eq, lru = 16)]
fn lowered(
    db: &dyn Db,
    stages: Vec<Compiled>,
    setting: Setting,
    view: View,
) -> Option<Result<(Module, Interface), Stop>> {
    let ((shader, options, purpose), earlier) = stages.split_last()?;
    let before = match earlier {
        [] => None,
        _ => Some(&lowered(db, earlier.to_vec(), setting, view.clone()).as_ref()?.as_ref().ok()?.1),
    };
    let (module, lower) = (optimised_module(db, *shader, options, *purpose).ok()?, |module: &Module| {
        Ok(raster::lower(module, before, setting)?)
    });
    Some(match view != View::Colour && module.entry_points[0].stage == Stage::Fragment {
        true => {
            view.module(db, *shader, options, *purpose).map_err(Stop::Unbound).and_then(|shown| lower(&shown))
        }
        false => lower(module),
    })
}

/// The stage of the entry point that the options pick.
pub(crate) fn stage_of(db: &dyn Db, shader: Shader, options: &Options) -> Option<Stage> {
    match shader.entry_points(db) {
        entries if entries.len() <= 1 => Some(entries.first()?.stage),
        _ => {
            Some(optimised_module(db, shader, options, Purpose::AsWritten).ok()?.entry_points.first()?.stage)
        }
    }
}

impl<'db> Graphics<'db> {
    /// The stages may be in any order. Gives their warnings too.
    pub(crate) fn new(
        db: &'db dyn Db,
        stages: &[(Shader, Options)],
        engine: Engine,
        (setting, view): (Setting, &View),
    ) -> Result<(Graphics<'db>, Vec<(Shader, Report)>), Failure> {
        let mut stages: Vec<_> = stages
            .iter()
            .map(|(shader, options)| (stage_of(db, *shader, options), *shader, options))
            .collect();
        stages.sort_by_key(|(stage, ..)| stage.map(Pipeline::rank));
        // A stage that has no entry point gets its own error below.
        if let Some(kinds) = stages.iter().map(|stage| stage.0).collect::<Option<Vec<_>>>() {
            Pipeline::check(&kinds)?;
        }
        let (mut graphics, mut chain, mut warnings) =
            (Graphics { programs: Vec::new(), interfaces: Vec::new(), setting }, Vec::new(), Vec::new());
        for (_, shader, options) in stages {
            let mut lower = |purpose| {
                chain.push((shader, options.clone(), purpose));
                let outcome = lowered(db, chain.clone(), setting, view.clone())
                    .as_ref()
                    .expect("each stage so far has compiled");
                let (module, interface) =
                    outcome.as_ref().map_err(|stop| stop_to_error(db, shader, stop.clone()))?;
                graphics.interfaces.push(interface.clone());
                Ok(module)
            };
            // A device has its own fixed functions.
            let lower =
                (!matches!(engine, Engine::Device(_))).then_some(&mut lower as &mut dyn FnMut(_) -> _);
            let compiled = Program::compile(db, shader, options, (engine, None), lower);
            let (program, reports) = compiled.map_err(|error| Failure { shader: Some(shader), error })?;
            graphics.programs.push(program);
            warnings.extend(reports.into_iter().map(|report| (shader, report)));
        }
        Ok((graphics, warnings))
    }

    pub(crate) fn draw(
        &self,
        state: &State,
        draw: &Draw<'_>,
        target: &mut Framebuffer,
        context: &mut Context<'_>,
    ) -> Result<(), Failure> {
        if let Program { device: Some(on), shader, .. } = self.programs[0] {
            let outcome = device::draw(
                (on, &self.programs, self.setting.patch_vertices),
                (state, draw),
                target,
                context,
            );
            return outcome.map_err(|error| Failure { shader: Some(shader), error });
        }
        let mut stages =
            Stages { programs: &self.programs, warnings: vec![Vec::new(); self.programs.len()], context };
        let outcome = self.pipeline(state).draw(draw, target, &mut stages);
        for (program, warnings) in self.programs.iter().zip(stages.warnings) {
            let reports =
                conclude(program.db, program.shader, &program.options, Outcome { warnings, result: Ok(()) });
            let reports = reports.map_err(|error| Failure { shader: Some(program.shader), error })?;
            reports.into_iter().for_each(|report| context.host.report(Some(program.shader), report));
        }
        outcome.map_err(|halt| self.failure(halt))
    }

    /// Finds the invocations behind a pixel, which is counted as the framebuffer's rows are. It reports no warning.
    pub(crate) fn probe(
        &self,
        (state, draw): (&State, &Draw<'_>),
        pixel: [u32; 2],
        target: &mut Framebuffer,
        context: &mut Context<'_>,
    ) -> Result<Option<Probe>, Failure> {
        let mut stages =
            Stages { programs: &self.programs, warnings: vec![Vec::new(); self.programs.len()], context };
        self.pipeline(state).probe(draw, pixel, target, &mut stages).map_err(|halt| self.failure(halt))
    }

    pub(crate) fn pipeline<'a>(&'a self, state: &'a State) -> Pipeline<'a> {
        Pipeline { stages: &self.interfaces, setting: self.setting, state }
    }

    fn failure(&self, Halt(stage, stop): Halt) -> Failure {
        let Program { db, shader, .. } = self.programs[stage];
        Failure { shader: Some(shader), error: stop_to_error(db, shader, stop) }
    }
}

struct Stages<'a, 'c, 'db> {
    programs: &'a [Program<'db>],
    /// For each stage, the first at each place.
    warnings: Vec<Vec<Diagnostic>>,
    context: &'a mut Context<'c>,
}

impl raster::Engine for Stages<'_, '_, '_> {
    fn bind(
        &mut self,
        stage: usize,
        work: &mut dyn FnMut(&dyn Invoke) -> Result<(), Stop>,
    ) -> Result<(), Stop> {
        let Context { resources, workers, max_steps, host, is_cancelled } = self.context;
        let program = &self.programs[stage];
        let (dispatch, printed) =
            (program.fitted(Dispatch { max_steps: *max_steps, ..Dispatch::default() }), Mutex::default());
        let mut run =
            |runner: &Runner<'_>| work(&Invoker { runner, printed: &printed, is_cancelled: *is_cancelled });
        let outcome = match &program.code {
            Some(code) => {
                code.bind(dispatch, resources, |bound| run(&Runner::Native(bound, workers))).flatten()
            }
            None => run(&Runner::Interpreted {
                module: program.module,
                is_checked: program.is_checked,
                dispatch,
                state: Mutex::new((&mut **resources, &mut self.warnings[stage])),
            }),
        };
        let printed: String = printed.into_inner().unwrap_or_default();
        if !printed.is_empty() {
            host.print(&printed);
        }
        outcome
    }
}

struct Invoker<'a, 'r> {
    runner: &'a Runner<'r>,
    printed: &'a Mutex<String>,
    is_cancelled: &'a (dyn Fn() -> bool + Sync),
}

enum Runner<'a> {
    Native(&'a Bound<'a>, &'a Workers),
    Interpreted {
        module: &'a Module,
        is_checked: bool,
        dispatch: Dispatch,
        state: Mutex<(&'a mut Resources, &'a mut Vec<Diagnostic>)>,
    },
}

impl Invoke for Invoker<'_, '_> {
    fn invoke(&self, groups: [u32; 3], mut buffers: Buffers<'_>) -> Result<(), Stop> {
        if (self.is_cancelled)() {
            return Err(Stop::Unbound("the draw was cancelled".into()));
        }
        let print = &mut |text: &str| self.printed.lock().expect("no thread has panicked").push_str(text);
        match *self.runner {
            Runner::Native(bound, _) => bound.run(groups, &buffers.read(), &mut buffers.written(), print),
            Runner::Interpreted { module, is_checked, dispatch, ref state } => {
                let (resources, warnings) = &mut *state.lock().expect("no thread has panicked");
                buffers.copy_to(resources);
                let outcome =
                    interpreted(module, is_checked, Dispatch { groups, ..dispatch }, resources, print);
                buffers
                    .written()
                    .into_iter()
                    .for_each(|(binding, bytes)| bytes.copy_from_slice(&resources.buffers[&binding]));
                resources.buffers.retain(|binding, _| !binding.is_of_pipeline());
                for warning in outcome.warnings {
                    if !warnings.iter().any(|known| (known.code, known.at) == (warning.code, warning.at)) {
                        warnings.push(warning);
                    }
                }
                outcome.result
            }
        }
    }

    fn batch_size(&self) -> usize {
        if matches!(self.runner, Runner::Native(..)) { NATIVE_BATCH } else { INTERPRETED_BATCH }
    }

    /// One thread keeps what is printed in order.
    fn on_each_thread(&self, work: &(dyn Fn() + Sync)) {
        match *self.runner {
            Runner::Native(bound, workers) if !bound.prints() => workers.on_each(work),
            _ => work(),
        }
    }
}
