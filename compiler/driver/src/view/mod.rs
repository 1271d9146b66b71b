//! The views: what `lanescope show` prints and `lanescope/view` returns.

mod annotated;
mod branches;
mod choices;
mod code;
mod cost;
mod frequencies;
mod gpu;
mod info;
mod ir;
mod model;
mod passes;
mod preprocessed;
mod quote;
mod subgroups;
pub mod table;

use lanescope_gpu::drivers::Detail;
use lanescope_vulkan::Failure;

use crate::backend::cpu;
use crate::database::Database;
use crate::error::Error;
use crate::measure::Work;
use crate::shader::Shader;
use crate::target::Target;
pub use annotated::{Annotated, annotate};
pub use branches::divergent_branches;
pub use choices::{Choices, choices};
pub use cost::{Cost, cost};
pub use frequencies::Frequencies;
pub use info::resources;
pub use model::{Kind, Request, View};
pub use passes::{Outcome, Step, steps};
pub use subgroups::{Explanation, explain_subgroup_call, has_subgroup_operations};

/// It waits for any driver or other program that it needs.
pub fn view(db: &Database, shader: Shader, request: &Request) -> Result<View, Error> {
    if request.kind != Kind::Ir && (request.after.is_some() || request.diff) {
        return Err(Error::Usage("only the `ir` view can stop after a pass, or show a difference".into()));
    }
    // A view of the whole is of no use while a part that it leaves out has an error.
    if request.function.is_none() && request.kind != Kind::Preprocessed {
        shader.require_no_errors(db)?;
    }
    match request.kind {
        Kind::Ir => ir::view(db, shader, request),
        Kind::Subgroups => subgroups::view(db, shader, request),
        Kind::Code => code::view(db, shader, request),
        Kind::Info => info::view(db, shader, request),
        Kind::Cost => {
            cost(db, shader, &request.options, request.function.as_deref(), None).map(|cost| cost.view())
        }
        Kind::Passes => passes::view(db, shader, request),
        Kind::Preprocessed => preprocessed::view(db, shader, request),
    }
}

/// Slow work that needs no database.
pub type Pending = Box<dyn FnOnce() -> Result<(), Failure> + Send>;

/// What [`view`] would wait for. Once that has run, it does not.
pub fn pending_work(db: &Database, shader: Shader, request: &Request) -> Option<Pending> {
    let work = match (request.kind, request.options.target) {
        (Kind::Code, Target::Cpu(architecture)) => {
            let generation = cpu::generation(db, shader, request.options.clone(), architecture);
            let generation = generation.ok().filter(|it| !it.is_done())?;
            return Some(Box::new(move || {
                // The view itself reports a failure, at its line.
                generation.run();
                Ok(())
            }));
        }
        (Kind::Code, _) => Work::of(db, shader, &request.options, Detail::Code).ok()?,
        (Kind::Cost, _) => cost::work(db, shader, &request.options).ok()??,
        _ => return None,
    };
    (!work.is_at_hand()).then(|| Box::new(move || work.run().map(drop)) as Pending)
}

/// The facts of a view, for programs.
pub fn json(db: &Database, shader: Shader, request: &Request) -> Result<String, Error> {
    match request.kind {
        Kind::Info => view(db, shader, request).and_then(|_| info::json(db, shader, request)),
        Kind::Cost => {
            Ok(cost(db, shader, &request.options, request.function.as_deref(), None)?.json(db, shader))
        }
        _ => Err(Error::Usage("only the `info` and `cost` views have a JSON form".into())),
    }
}
