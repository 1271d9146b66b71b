//! The CPU targets: object files with their headers, and machine code as text.

use std::io::Read;
use std::path::{Path, PathBuf};

use lanescope_cpu::{Architecture, Object, SUBGROUP_SIZES};
use lanescope_ir::text::{Line, Listing};
use lanescope_resources::Dispatch;
use lanescope_source::Db;

use crate::compile::{Purpose, optimised_module};
use crate::error::Error;
use crate::options::Options;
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
        is_for_opengl: shader.is_for_opengl(db, options),
    })
}

/// Its names in C start with `name`.
pub(crate) fn object(
    db: &dyn Db,
    shader: Shader,
    options: &Options,
    architecture: Architecture,
    name: &str,
) -> Result<Object, Error> {
    let (settings, module) =
        (settings(db, shader, options)?, optimised_module(db, shader, options, Purpose::Native)?);
    lanescope_cpu::object(module, architecture, &settings, name).map_err(|error| shader.failure(db, [error]))
}

/// Where the header of an object file goes.
pub(crate) fn header_path(object: &Path) -> Result<PathBuf, String> {
    let (path, mut start) = (object.with_extension("h"), Vec::new());
    let is_foreign = path.is_file()
        && std::fs::File::open(&path).and_then(|file| file.take(64).read_to_end(&mut start)).is_ok()
        && !start.starts_with(Object::HEADER_START.as_bytes());
    if path == object || is_foreign {
        return Err(format!("the header would replace `{}`, so name another output", path.display()));
    }
    Ok(path)
}

/// For a helper, the instructions that came from it.
pub(crate) fn listing(
    db: &dyn Db,
    shader: Shader,
    options: &Options,
    architecture: Architecture,
    function: Option<&str>,
) -> Result<Listing, Error> {
    let (settings, module) =
        (settings(db, shader, options)?, optimised_module(db, shader, options, Purpose::Native)?);
    let whole = lanescope_cpu::listing(module, architecture, &settings)
        .map_err(|error| shader.failure(db, [error]))?;
    let Some(wanted) = function else { return Ok(whole) };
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
