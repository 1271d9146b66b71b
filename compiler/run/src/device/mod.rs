//! The engine that is the machine's own Vulkan device.
//!
//! Each dispatch or draw takes copies of its resources to a [worker](lanescope_vulkan), and brings them back.

mod bind;
mod draw;

use std::time::Duration;

pub(crate) use draw::draw;
use lanescope_driver::{Error, gpu};
use lanescope_ir::Stage;
use lanescope_resources::{Dispatch, Resources};
use lanescope_source::{Code, Diagnostic, Span};
use lanescope_vulkan::protocol::{Command, Pipeline};
use lanescope_vulkan::{Driver, Failure};

use crate::{Program, conclude, interpreted};
use bind::Copies;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Device {
    /// Among the machine's, from 0.
    pub index: u8,
    /// The interpreter runs each dispatch too, and floats have to agree to this many decimal digits.
    pub compared_digits: Option<u8>,
    /// The time of each dispatch and draw is printed.
    pub prints_times: bool,
}

impl Device {
    fn driver(self) -> Driver {
        Driver::Device(self.index)
    }

    /// The size that it has unless a pipeline asks for another.
    pub(crate) fn subgroup_size(self) -> Result<u32, Error> {
        self.driver()
            .describe()
            .map(|it| it.subgroup_size)
            .map_err(|failure| Error::Usage(failure.to_string()))
    }

    /// Runs a command, and gives each memory's bytes afterwards.
    fn run(
        self,
        first: &Program<'_>,
        copies: Copies,
        command: Command,
        print: &mut dyn FnMut(&str),
    ) -> Result<Vec<Vec<u8>>, Error> {
        let name = if matches!(command, Command::Dispatch(_)) { "dispatch" } else { "draw" };
        let ran = self.driver().run(copies.into_run(command)).map_err(|failure| match failure {
            Failure::Unsupported(lack) => first.fault(Code::Unsupported, lack),
            Failure::Missing(message) | Failure::Failed(message) => Error::Usage(message),
        })?;
        first.device_time.set(ran.time);
        if let Some(time) = ran.time.filter(|_| self.prints_times) {
            print(&format!("{name}_ms={:.3}\n", time.as_secs_f64() * 1e3));
        }
        Ok(ran.memory)
    }
}

/// A compute shader has the subgroups that its program says. The other stages have those only on request.
fn pipeline(programs: &[Program<'_>]) -> Result<Pipeline, Error> {
    let stages: Vec<_> = programs.iter().map(|program| (program.shader, &program.options)).collect();
    let mut pipeline = gpu::pipeline(programs[0].db, &stages)?;
    for (stage, program) in pipeline.stages.iter_mut().zip(programs) {
        let is_required = program.stage() == Stage::Compute || program.options.subgroup_size.is_some();
        stage.subgroup_size = is_required.then_some(program.subgroup_size);
    }
    Ok(pipeline)
}

impl Program<'_> {
    /// What its last run took by the device's own clock, if a device ran it.
    pub fn device_time(&self) -> Option<Duration> {
        self.device_time.get()
    }

    fn fault(&self, code: Code, message: String) -> Error {
        self.shader.failure(self.db, [Diagnostic::error(code, Span::NONE, message)])
    }

    pub(crate) fn run_on(
        &self,
        device: Device,
        dispatch: Dispatch,
        resources: &mut Resources,
        print: &mut dyn FnMut(&str),
    ) -> Result<(), Error> {
        let programs = std::slice::from_ref(self);
        let (copies, places) = Copies::of(pipeline(programs)?, programs, resources).map_err(Error::Usage)?;
        let expected = device.compared_digits.map(|digits| (digits, resources.clone()));
        places
            .take_back(&mut device.run(self, copies, Command::Dispatch(dispatch.groups), print)?, resources);
        let Some((digits, mut expected)) = expected else { return Ok(()) };
        conclude(
            self.db,
            self.shader,
            &self.options,
            interpreted(self.module, false, dispatch, &mut expected, print),
        )?;
        match self.first_difference([resources, &expected], 0.1f64.powi(digits.into())) {
            None => Ok(()),
            Some((what, [found, expected])) => Err(self.fault(
                Code::RunFailed,
                format!("{what} is {found} on the device, but {expected} in the interpreter"),
            )),
        }
    }
}
