//! The validator: what it accepts, passes and back ends may take on trust.

mod body;
mod declaration;
mod image;
mod operands;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::sync::Arc;

use lanescope_source::{Code, Diagnostic, Span};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Name;
use crate::constant::Constant;
use crate::function::{Function, Global, InstData, Value};
use crate::immediate::{Imm, Inst};
use crate::module::{EntryPoint, Module};
use crate::op::Op;
use crate::stage::Stage;
use crate::types::{ImageType, Space, Type};

pub use body::MAX_NESTING;

/// The broken rule, in words that lack only a place.
type Check = Result<(), String>;

fn require(holds: bool, rule: &str) -> Check {
    if holds { Ok(()) } else { Err(rule.to_owned()) }
}

/// Checks all that a function can get wrong alone, which leaves out the signatures of its callees.
pub fn validate_function(func: &Function) -> Result<(), Diagnostic> {
    body::check(func)
}

/// A function that is valid alone, with what remains to be checked against its module.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ValidFunction {
    /// Each global that it uses, once.
    globals: Vec<Value>,
    /// The instructions that name functions.
    calls: Vec<Inst>,
    /// The instructions that only one stage may have.
    stage_bound: Vec<(Inst, Stage)>,
}

impl ValidFunction {
    pub fn of(func: &Function) -> Result<ValidFunction, Diagnostic> {
        validate_function(func)?;
        let (mut valid, mut seen) = (ValidFunction::default(), FxHashSet::default());
        for inst in func.walk() {
            let data = &func[inst];
            valid
                .globals
                .extend(data.args.iter().filter(|&&arg| func.as_global(arg).is_some() && seen.insert(arg)));
            valid.calls.extend(data.imm.functions().next().map(|_| inst));
            valid.stage_bound.extend(only_stage(data.op).map(|stage| (inst, stage)));
        }
        Ok(valid)
    }
}

/// Checks each function, the calls among them, and the entry points. Gives the first fault.
pub fn validate(module: &Module) -> Result<(), Diagnostic> {
    validate_knowing(module, |_| None)
}

/// As [`validate`], for a caller that has checked some of the very same functions before.
pub fn validate_knowing<'k>(
    module: &Module,
    known: impl Fn(&Arc<Function>) -> Option<&'k ValidFunction>,
) -> Result<(), Diagnostic> {
    let (mut globals, mut checked) = (FxHashMap::default(), Vec::with_capacity(module.functions.len()));
    for (position, (name, func)) in module.functions.iter().enumerate() {
        let in_function = |rule| Diagnostic::error(Code::InvalidIr, func.span, rule);
        require(*name == func.name, "the function is listed under another name").map_err(in_function)?;
        let valid = known(func)
            .map_or_else(|| ValidFunction::of(func).map(Cow::Owned), |it| Ok(Cow::Borrowed(it)))?;
        let mut used = valid.globals.iter().filter_map(|&global| func.as_global(global));
        used.try_for_each(|global| one_of_its_name(&mut globals, global)).map_err(in_function)?;
        for &inst in &valid.calls {
            check_call(module, position, func, &func[inst])
                .map_err(|rule| Diagnostic::error(Code::InvalidIr, func[inst].loc.span, rule))?;
        }
        checked.push(valid);
    }
    let mut entry_names = FxHashSet::default();
    for entry in &module.entry_points {
        let span = module.functions.get(&entry.function).map_or(Span::NONE, |func| func.span);
        require(entry_names.insert((&entry.name, entry.stage)), "its stage has another of that name")
            .and_then(|()| check_entry(module, entry))
            .and_then(|()| {
                entry.interface.iter().try_for_each(|global| one_of_its_name(&mut globals, global))
            })
            .map_err(|rule| {
                Diagnostic::error(Code::InvalidIr, span, format!("entry point `{}`: {rule}", entry.name))
            })?;
        check_stage(module, entry, &checked)?;
    }
    check_kept(module, &mut globals).map_err(|rule| Diagnostic::error(Code::InvalidIr, Span::NONE, rule))
}

fn check_kept<'a>(module: &'a Module, globals: &mut FxHashMap<&'a Name, &'a Arc<Global>>) -> Check {
    module
        .globals
        .iter()
        .try_for_each(|global| validate_global(global).and(one_of_its_name(globals, global)))?;
    module.spec_constants.iter().try_for_each(validate_constant)
}

pub(crate) fn validate_global(global: &Global) -> Check {
    declaration::Types::default().global(global)
}

pub(crate) fn validate_constant(constant: &Constant) -> Check {
    declaration::Types::default().plain_value(constant.ty())?;
    declaration::constant(constant)
}

fn one_of_its_name<'a>(seen: &mut FxHashMap<&'a Name, &'a Arc<Global>>, global: &'a Arc<Global>) -> Check {
    if *seen.entry(&global.name).or_insert(global) == global {
        Ok(())
    } else {
        Err(format!("two different globals are named `{}`", global.name))
    }
}

fn check_call(module: &Module, position: usize, caller: &Function, call: &InstData) -> Check {
    let comes_before =
        |name: &Name| module.functions.get_index_of(name).is_some_and(|index| index < position);
    if let Some(name) = call.imm.functions().find(|name| !comes_before(name)) {
        return Err(format!("no function named `{name}` comes before this call"));
    }
    let Imm::Callee(name) = &call.imm else { return Ok(()) };
    let callee = &module.functions[name];
    let params = &callee.body.params;
    let result = call.results.first().map_or(&Type::Void, |&result| caller.ty(result));
    let fits = call.args.len() == params.len()
        && call.args.iter().zip(params).all(|(&arg, &param)| passes_as(caller.ty(arg), callee.ty(param)))
        && *result == callee.result;
    if fits { Ok(()) } else { Err(format!("the call does not fit the signature of `{name}`")) }
}

/// Equal, but for the format of a storage image behind a pointer, and for its being in a tile.
fn passes_as(arg: &Type, param: &Type) -> bool {
    fn alike(arg: &Type, param: &Type) -> bool {
        match (arg, param) {
            (Type::Image(arg), Type::Image(param)) => *arg == ImageType { format: arg.format, ..*param },
            (Type::Array(arg), Type::Array(param)) => {
                (&arg.length, arg.stride) == (&param.length, param.stride)
                    && alike(&arg.element, &param.element)
            }
            _ => arg == param,
        }
    }
    match (arg, param) {
        (Type::Pointer(arg), Type::Pointer(param)) => {
            let is_tile = arg.space.holds_handles() && param.space == Space::Handle;
            (arg.space == param.space || is_tile) && alike(&arg.pointee, &param.pointee)
        }
        _ => arg == param,
    }
}

fn check_entry(module: &Module, entry: &EntryPoint) -> Check {
    let func = module.functions.get(&entry.function).ok_or("its function is missing")?;
    require(
        (func.body.params.is_empty() || entry.stage == Stage::Kernel) && func.result == Type::Void,
        "its function must take and return nothing",
    )?;
    require(
        entry.workgroup_size.is_some() == entry.stage.has_workgroups() || entry.stage == Stage::Kernel,
        "it has a workgroup size if, and only if, its stage has workgroups",
    )?;
    for size in entry.workgroup_size.iter().flatten() {
        let is_positive = size.default_value().as_uint().is_some_and(|size| size > 0);
        require(*size.ty() == Type::I32 && is_positive, "a workgroup size is a positive 32-bit integer")?;
    }
    entry.interface.iter().try_for_each(|global| validate_global(global))
}

fn only_stage(op: Op) -> Option<Stage> {
    match op {
        Op::Terminate | Op::Demote | Op::IsHelperInvocation => Some(Stage::Fragment),
        Op::InterpAtCentroid | Op::InterpAtSample | Op::InterpAtOffset => Some(Stage::Fragment),
        Op::EmitVertex | Op::EndPrimitive => Some(Stage::Geometry),
        _ => None,
    }
}

/// `checked` has an entry for each function of the module.
fn check_stage(
    module: &Module,
    entry: &EntryPoint,
    checked: &[Cow<'_, ValidFunction>],
) -> Result<(), Diagnostic> {
    let stray =
        |position: usize| checked[position].stage_bound.iter().find(|(_, stage)| *stage != entry.stage);
    // Most modules have no such instruction anywhere, which spares following the calls.
    if (0..checked.len()).all(|position| stray(position).is_none()) {
        return Ok(());
    }
    for func in module.reachable_from(&entry.function) {
        if let Some(&(inst, stage)) = module.functions.get_index_of(&func.name).and_then(stray) {
            let message = format!("`{}` is only for {} shaders", func[inst].op.name(), stage.describe());
            return Err(Diagnostic::error(Code::InvalidIr, func[inst].loc.span, message));
        }
    }
    Ok(())
}
