//! The `code` view: the target's instructions.

use std::sync::Arc;

use lanescope_ir::text::Listing;
use lanescope_ir::{Builder, Constant, EntryPoint, Function, Imm, InstData, Module, Name, Op, Stage, Type};
use lanescope_source::{Db, Span};
use lanescope_spirv::{disassemble, disassemble_function};

use super::gpu;
use super::model::{Request, View};
use crate::backend::{cpu, spirv, text};
use crate::database::Database;
use crate::error::Error;
use crate::options::Options;
use crate::pipeline::{Purpose, function_alone, optimised_module};
use crate::shader::Shader;
use crate::target::Target;

pub(super) fn view(db: &Database, shader: Shader, request: &Request) -> Result<View, Error> {
    let (options, function) = (&request.options, request.function.as_deref());
    match options.target {
        Target::Spirv => {
            Ok(View::of_listing(db, shader, disassembly(db, shader, options, function)?, "spvasm"))
        }
        Target::Text(target) => {
            let (mut whole, mut spans) = (String::new(), Vec::new());
            for part in text::translations(db, shader, options, target, function)? {
                let heading = part
                    .entry
                    .map_or(String::new(), |entry| format!("\n// ---- {} ----\n", entry.escape_debug()));
                let heading = if whole.is_empty() { heading.trim_start() } else { &heading };
                spans.extend(heading.lines().map(|_| Span::NONE).chain(part.spans));
                whole.extend([heading, &part.text]);
            }
            Ok(View::new(db, shader, whole, target.language.syntax(), spans))
        }
        Target::Cpu(architecture) => {
            let listing = cpu::listing(db, shader, options, architecture, function)?;
            Ok(View::of_listing(db, shader, listing, "asm"))
        }
        Target::Gpu(_) | Target::Driver(_) => gpu::view(db, shader, request),
    }
}

/// The SPIR-V of the whole shader, or of one function alone.
fn disassembly(
    db: &dyn Db,
    shader: Shader,
    options: &Options,
    function: Option<&str>,
) -> Result<Listing, Error> {
    let Some(symbol) = function else {
        let module = optimised_module(db, shader, options, Purpose::Spirv)?;
        return Ok(disassemble(&spirv::write(db, shader, module, options)?));
    };
    let function = function_alone(db, shader, options, symbol, Purpose::Spirv)?;
    let module = scaffold(function, shader.stage(db));
    Ok(disassemble_function(&spirv::write(db, shader, &module, options)?, &module, &function.name))
}

/// A module in which the writer finds a function: an entry point that calls it, and an empty
/// function for each that it calls. None of those is shown, and errors in the real ones do not matter.
fn scaffold(function: &Arc<Function>, stage: Stage) -> Module {
    let mut module = Module::default();
    for call in function.walk().map(|inst| &function[inst]) {
        for name in call.imm.functions().filter(|name| **name != function.name) {
            module.add_function(stand_in(name, function, call).into());
        }
    }
    module.add_function(function.clone());

    let mut caller = Function::new(Name::from(format!("{}.caller", function.name)), Type::Void);
    let mut b = Builder::new(&mut caller);
    let args: Vec<_> = function
        .body
        .params
        .iter()
        .map(|&param| b.constant(Constant::undefined(function.ty(param))))
        .collect();
    b.call(&function.name, &args, &function.result);
    b.inst(Op::Return, Imm::None, &[]);
    b.finish();
    let workgroup_size = stage.has_workgroups().then(|| [1; 3].map(Constant::i32));
    let name = caller.name.clone();
    module.entry_points.push(EntryPoint {
        name: name.clone(),
        stage,
        function: name,
        workgroup_size,
        modes: Vec::new(),
        blend_equations: Vec::new(),
        interface: Vec::new(),
    });
    module.add_function(caller.into());
    module
}

fn stand_in(name: &Name, caller: &Function, call: &InstData) -> Function {
    let mut callee = Function::new(
        name.clone(),
        call.results.first().map_or(Type::Void, |&result| caller.ty(result).clone()),
    );
    call.args.iter().for_each(|&arg| _ = callee.add_param(caller.ty(arg).clone()));
    let mut b = Builder::new(&mut callee);
    b.inst(Op::Unreachable, Imm::None, &[]);
    b.finish();
    callee
}
