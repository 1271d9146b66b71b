//! Object files, with their C headers.

use cranelift_object::{ObjectBuilder, ObjectModule};
use lanescope_ir::Module;
use lanescope_source::{Diagnostic, Position, Span};

use crate::Options;
use crate::header::{Header, identifier};
use crate::line_table::{Subprogram, add_line_table};
use crate::machine::{Architecture, compile, define, failure};
use crate::unwind::add_unwind_tables;

pub struct Object {
    /// It needs only the C library and its maths library.
    pub code: Vec<u8>,
    pub header: String,
}

impl Object {
    /// How every header starts.
    pub const HEADER_START: &str = "/* Made by lanescope. */";
}

/// Each entry point's names in C start with `name`, and then its own if there are several. With `locate`, the object
/// has a line table.
pub fn object(
    module: &Module,
    architecture: Architecture,
    options: &Options,
    name: &str,
    locate: Option<&dyn Fn(Span) -> Option<Position>>,
) -> Result<Object, Diagnostic> {
    let at = module.entry_points.first().map_or(Span::NONE, |entry| module.functions[&entry.function].span);
    let isa = architecture.isa(true).map_err(|error| failure(at, error))?;
    if isa.name() != "x64" && cfg!(windows) && architecture == Architecture::Host {
        return Err(failure(at, "object files for Windows on Arm are not supported"));
    }
    let name = identifier(name);
    let builder = ObjectBuilder::new(isa.clone(), name.clone(), cranelift_module::default_libcall_names());
    let (mut output, mut header) =
        (ObjectModule::new(builder.map_err(|error| failure(at, error))?), Header::new(&name));
    let (mut described, mut functions) = (Vec::new(), Vec::new());
    for entry in &module.entry_points {
        let (code, interface) = compile(&*isa, (module, entry), options, false)?;
        let prefix =
            if module.entry_points.len() == 1 { name.clone() } else { format!("{name}_{}", entry.name) };
        let symbol = header.add(&prefix, &interface, options.subgroup_size);
        let id = define(&mut output, &symbol, &code).map_err(|error| failure(at, error))?;
        if let Some(locate) = locate {
            described.push(Subprogram::new((id, symbol), &code, &module.functions[&entry.function], locate));
        }
        functions.push((id, code));
    }
    let mut product = output.finish();
    add_unwind_tables(&mut product, &functions).map_err(|error| failure(at, error))?;
    add_line_table(&mut product, &described).map_err(|error| failure(at, error))?;
    Ok(Object { code: product.emit().map_err(|error| failure(at, error))?, header: header.finish() })
}
