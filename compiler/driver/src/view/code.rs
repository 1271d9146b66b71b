//! The `code` view: the target's instructions.

use std::sync::Arc;

use lanescope_ir::{Builder, Constant, EntryPoint, Function, Imm, InstData, Module, Name, Op, Stage, Type};
use lanescope_source::Db;
use lanescope_spirv::{disassemble, disassemble_function};

use super::{Request, View};
use crate::compile::{Purpose, function_alone, optimised_module, write_spirv};
use crate::error::Error;
use crate::gpu;
use crate::options::Target;
use crate::shader::Shader;

pub(super) fn view(db: &dyn Db, shader: Shader, request: &Request) -> Result<View, Error> {
    let options = &request.options;
    if let Target::Gpu(gpu) = options.target {
        let code = gpu::code(db, shader, options, gpu, request.function.as_deref())?;
        return Ok(code.compile().map_err(Error::Usage)?.view());
    }
    if let Target::Cpu(cpu) = options.target {
        let listing = crate::cpu::listing(db, shader, options, cpu, request.function.as_deref())?;
        return Ok(View::of_listing(db, shader, listing, "asm"));
    }
    let listing = match &request.function {
        None => disassemble(&write_spirv(
            db,
            shader,
            optimised_module(db, shader, options, Purpose::Target)?,
            options,
        )?),
        Some(symbol) => {
            let function = function_alone(db, shader, options, symbol, Purpose::Target)?;
            let module = scaffold(&function, shader.stage(db));
            disassemble_function(&write_spirv(db, shader, &module, options)?, &module, &function.name)
        }
    };
    Ok(View::of_listing(db, shader, listing, "spvasm"))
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
