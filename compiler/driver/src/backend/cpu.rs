//! The CPU targets: object files with their headers, and machine code as text.

use std::sync::{Arc, OnceLock};

use lanescope_cpu::{Architecture, Object, SUBGROUP_SIZES};
use lanescope_ir::Module;
use lanescope_ir::text::{Line, Listing};
use lanescope_resources::Dispatch;
use lanescope_source::{Db, Diagnostic};

use super::lines::debug_position;
use crate::error::Error;
use crate::options::Options;
use crate::pipeline::{Purpose, optimised_module};
use crate::shader::Shader;

fn settings(db: &dyn Db, shader: Shader, options: &Options) -> Result<lanescope_cpu::Options, Error> {
    let size = options.machine().map_err(Error::Usage)?.size().unwrap_or(Dispatch::default().subgroup_size);
    if !SUBGROUP_SIZES.contains(&size) {
        let (least, most) = SUBGROUP_SIZES.into_inner();
        return Err(Error::Usage(format!("a subgroup on the CPU has {least} to {most} lanes, not {size}")));
    }
    Ok(lanescope_cpu::Options {
        subgroup_size: size,
        workgroup_size: None,
        is_for_opengl: shader.is_for_opengl(db),
    })
}

/// Its names in C start with `name`.
pub(crate) fn object(
    db: &dyn Db,
    shader: Shader,
    module: &Module,
    options: &Options,
    architecture: Architecture,
    name: &str,
) -> Result<Object, Error> {
    let settings = settings(db, shader, options)?;
    let locate = |span| debug_position(db, shader, options, span);
    lanescope_cpu::object(module, architecture, &settings, name, options.debug.has_lines.then_some(&locate))
        .map_err(|error| shader.failure(db, [error]))
}

/// Code generation, which cannot be cancelled and needs no database. An editor runs it with no snapshot held.
pub(crate) struct Generation {
    module: Module,
    architecture: Architecture,
    settings: lanescope_cpu::Options,
    listing: OnceLock<Result<Listing, Diagnostic>>,
}

impl Generation {
    pub(crate) fn is_done(&self) -> bool {
        self.listing.get().is_some()
    }

    pub(crate) fn run(&self) -> &Result<Listing, Diagnostic> {
        self.listing.get_or_init(|| lanescope_cpu::listing(&self.module, self.architecture, &self.settings))
    }
}

#[salsa::tracked(no_eq, returns(clone), lru = 8)]
pub(crate) fn generation(
    db: &dyn Db,
    shader: Shader,
    options: Options,
    architecture: Architecture,
) -> Result<Arc<Generation>, Error> {
    let module = optimised_module(db, shader, &options, Purpose::Native)?.clone();
    let settings = settings(db, shader, &options)?;
    Ok(Generation { module, architecture, settings, listing: OnceLock::new() }.into())
}

/// The machine code as text. With a `function`, it has only the instructions that came from that.
pub(crate) fn listing(
    db: &dyn Db,
    shader: Shader,
    options: &Options,
    architecture: Architecture,
    function: Option<&str>,
) -> Result<Listing, Error> {
    let generation = generation(db, shader, options.clone(), architecture)?;
    let module = &generation.module;
    let whole = generation.run().as_ref().map_err(|error| shader.failure(db, [error.clone()]))?;
    let Some(wanted) = function else { return Ok(whole.clone()) };
    let is_from_it = |line: &Line| {
        let Some(func) = line.function.as_ref().and_then(|name| module.functions.get(name)) else {
            return false;
        };
        let mut sites =
            std::iter::successors(line.loc.inlined_at, |&site| func.call_sites[site].loc.inlined_at);
        func.name == wanted || sites.any(|site| func.call_sites[site].callee == wanted)
    };
    let mut part = Listing::default();
    for (text, line) in whole.text.lines().zip(&whole.lines).filter(|(_, line)| is_from_it(line)) {
        part.text.extend([text, "\n"]);
        part.lines.push(line.clone());
    }
    if part.lines.is_empty() {
        part = Listing {
            text: "; no instruction is known to come from this function\n".into(),
            lines: vec![Line::default()],
        };
    }
    Ok(part)
}
