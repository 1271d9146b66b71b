//! A run that is set up for someone to watch, with the one invocation that they want to see.

use lanescope_driver::{Error, Options, Purpose, Report, Shader, optimised_module};
use lanescope_interpret::{Checker, Machine, ModelOptions, check};
use lanescope_ir::{Module, Space, Traits};
use lanescope_resources::{Dispatch, Resources, Stop};
use lanescope_source::{Db, Diagnostic};

use crate::{Program, Workers, conclude, model_of, native_code, resolve_fault, stop_to_error};

/// The shader is as it was written, and its machines are [checked](Machine::checked).
#[derive(Clone)]
pub struct Launch<'db> {
    pub db: &'db dyn Db,
    pub shader: Shader,
    pub options: Options,
    /// For a stage of a pipeline, its inputs and outputs have become plain variables of the same names.
    pub module: &'db Module,
    /// As it was before that.
    pub written: &'db Module,
    pub dispatch: Dispatch,
    /// As they are before the first workgroup, with a pipeline's own buffers.
    pub resources: Resources,
    /// The *focus* is this lane of this workgroup.
    pub workgroup: [u32; 3],
    pub lane: usize,
    model: ModelOptions,
    /// Before its first step.
    start: Machine,
}

impl<'db> Program<'db> {
    /// Sets up what [`Program::run`] would do. The focus is a global invocation. A pixel's is from [`Picture::launch`].
    ///
    /// [`Picture::launch`]: crate::Picture::launch
    pub fn launch(
        &self,
        dispatch: Dispatch,
        resources: Resources,
        focus: [u32; 3],
    ) -> Result<Launch<'db>, Error> {
        let ([x, y, z], [across, down, deep]) = (focus, dispatch.groups);
        self.launch_module(self.as_written()?, dispatch, resources, focus)?.ok_or_else(|| {
            Error::Usage(format!(
                "with `--groups {across},{down},{deep}` there is no invocation ({x}, {y}, {z})"
            ))
        })
    }

    /// There is none if the dispatch lacks that invocation.
    pub(crate) fn launch_module(
        &self,
        module: &'db Module,
        dispatch: Dispatch,
        resources: Resources,
        focus: [u32; 3],
    ) -> Result<Option<Launch<'db>>, Error> {
        let (db, shader, dispatch) = (self.db, self.shader, self.fitted(dispatch));
        let start = Machine::checked(module, &module.entry_points[0], dispatch, &resources);
        let start = start.map_err(|stop| stop_to_error(db, shader, stop))?;
        let (options, model, written) = (self.options.clone(), model_of(module), self.as_written()?);
        Ok(start.find_invocation(focus).map(|(workgroup, lane)| Launch {
            db,
            shader,
            options,
            module,
            written,
            dispatch,
            resources,
            workgroup,
            lane,
            model,
            start,
        }))
    }
}

impl Launch<'_> {
    /// A machine before the first workgroup.
    pub fn machine(&self) -> Machine {
        self.start.clone()
    }

    pub fn checker(&self) -> Checker {
        Checker::new(&self.start, self.model)
    }

    /// How many workgroups run before that one.
    pub fn workgroups_before(&self, [x, y, z]: [u32; 3]) -> u64 {
        let [across, down, _] = self.start.workgroups().map(u64::from);
        (u64::from(z) * down + u64::from(y)) * across + u64::from(x)
    }

    /// A machine before the focus's workgroup. Native code runs the earlier ones, if they can change what it sees.
    /// There is none if native code cannot, and the interpreter has to.
    pub fn machine_at_focus(&self, workers: &Workers) -> Option<Machine> {
        let (earlier, mut machine) = (self.workgroups_before(self.workgroup), self.machine());
        if earlier > 0 && self.writes_memory() {
            if !std::ptr::eq(self.module, self.written) {
                return None;
            }
            let module = optimised_module(self.db, self.shader, &self.options, Purpose::Native).ok()?;
            let (code, mut resources) = (native_code(module, self.dispatch).ok()??, self.resources.clone());
            code.run_first(earlier, self.dispatch, &mut resources, workers, &mut |_| {}).ok()?;
            machine = Machine::checked(self.module, &self.module.entry_points[0], self.dispatch, &resources)
                .ok()?;
        }
        machine.start_workgroup(self.workgroup);
        Some(machine)
    }

    /// Runs the whole dispatch as [`Engine::Checked`](crate::Engine::Checked) does.
    pub fn check(&self, print: &mut dyn FnMut(&str)) -> Result<Vec<Report>, Error> {
        let (entry, mut resources) = (&self.module.entry_points[0], self.resources.clone());
        let outcome = check((self.module, entry), self.model, self.dispatch, &mut resources, print);
        conclude(self.db, self.shader, &self.options, outcome)
    }

    /// Makes a fault ready for a person, unless they have allowed its code.
    pub fn report(&self, fault: Diagnostic) -> Option<Report> {
        let mut reports = vec![resolve_fault(self.db, self.shader, fault)];
        self.options.levels.drop_allowed_faults(self.db, &mut reports);
        self.options.levels.apply(self.db, &mut reports);
        reports.pop()
    }

    pub fn error(&self, stop: Stop) -> Error {
        stop_to_error(self.db, self.shader, stop)
    }

    /// Whether one workgroup can leave something for another.
    pub fn writes_memory(&self) -> bool {
        self.written.functions.values().any(|func| {
            func.walk().map(|inst| &func[inst]).filter(|inst| inst.traits().contains(Traits::WRITES)).any(
                |inst| {
                    let Some(&first) = inst.args.first().filter(|_| inst.imm.functions().next().is_none())
                    else {
                        return false;
                    };
                    let is_own = |space| {
                        matches!(space, Space::Function | Space::Private | Space::Output | Space::Shared)
                    };
                    func.ty(first).as_pointer().map_or(func.ty(first).is_handle(), |to| !is_own(to.space))
                },
            )
        })
    }
}
