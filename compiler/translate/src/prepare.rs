//! What is done to a module for either translator.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::Arc;

use lanescope_ir::{
    Builder, BuiltIn, Constant, Dim, EntryPoint, Function, ImageOperands, Imm, Inst, Module, Op, Rewrite,
    Space, Type, Value, validate,
};
use lanescope_passes::lower::structure_for_spirv;
use lanescope_passes::lower::subgroups::{Machine, lower_subgroups};
use lanescope_passes::optimise::{apply_algebra, fold, remove_dead_code, specialize};
use lanescope_source::Diagnostic;
use lanescope_spirv::{DebugOptions, Options, Output};

use crate::globals::{self, functions};
use crate::language::Language;
use crate::refusal;

/// Some entry points with only what they use, and with only the operations that the language has.
pub(crate) fn part(whole: &Module, entries: &[EntryPoint], language: Language) -> Result<Module, Diagnostic> {
    if let Some(entry) = entries.iter().find(|entry| !language.has_stage(entry.stage)) {
        let reason = format!("the {} stage is not supported there", entry.stage.describe());
        return Err(refusal(language, whole.functions[&entry.function].span, &reason));
    }
    let reached = Vec::from_iter(entries.iter().flat_map(|entry| whole.reachable_from(&entry.function)));
    let mut module = Module {
        entry_points: entries.to_vec(),
        globals: Vec::new(),
        spec_constants: Vec::new(),
        ..whole.clone()
    };
    module.functions.retain(|name, _| reached.iter().any(|func| func.name == *name));
    for entry in &mut module.entry_points {
        entry.interface.retain(|global| matches!(global.space, Space::Input | Space::Output));
    }
    // The passes have done this already, unless the user chose another profile.
    let machine = Machine::new(language.profile(), None).expect("it has no size to be wrong");
    for func in functions(&mut module) {
        func.debug.variables.clear();
        lower_subgroups(func, &machine, false);
        if func.rewrite(|b, inst| simpler(b, inst, language)) {
            fold(func);
            remove_dead_code(func);
        }
    }
    for global in globals::resources(&module).iter().filter(|global| global.is_anonymous) {
        let mut letters = global.name.chars();
        let wanted = String::from_iter(
            letters.next().map(|first| first.to_ascii_lowercase()).into_iter().chain(letters),
        );
        let name =
            if wanted == global.name { global.name.clone() } else { globals::new_name(&module, &wanted) };
        globals::edit(&mut module, global, |global| {
            (global.name, global.is_anonymous) = (name, false);
            // A buffer of WGSL or Slang has one name for its block, its variable and its only member.
            if let Type::Struct(block) = &mut global.ty
                && block.name == global.name
                && block.members.iter().all(|member| member.name == global.name)
            {
                Arc::make_mut(block).name = format!("{}_block", global.name).into();
            }
        });
    }
    Ok(module)
}

fn simpler(b: &mut Builder<'_>, inst: Inst, language: Language) -> Rewrite {
    let data = b.func[inst].clone();
    match (data.op, language) {
        // No language broadcasts from a lane that is not a constant.
        (Op::Broadcast | Op::ReadInvocation, _) if b.func.as_uint(data.args[1]).is_none() => {
            Rewrite::Replace(b.op(Op::Shuffle, &data.args))
        }
        // SPIRV-Cross would reinterpret an amount of another width.
        (Op::IShl | Op::IShr | Op::UShr, _)
            if language != Language::Wgsl && b.ty(data.args[0]) != b.ty(data.args[1]) =>
        {
            let ty = b.ty(data.args[0]).clone();
            b.func[inst].args[1] = b.convert(Op::U2U, data.args[1], &ty);
            Rewrite::Changed
        }
        (Op::TexFetch, _)
            if let (Imm::Image(optional), Some(image)) = (&data.imm, b.ty(data.args[0]).as_image())
                && !(optional.contains(ImageOperands::LOD)
                    || image.multisampled
                    || matches!(image.dim, Dim::Buffer | Dim::Rect)) =>
        {
            let level = b.i32(0);
            b.func[inst].args.insert(2, level);
            b.func[inst].imm = Imm::Image(*optional | ImageOperands::LOD);
            Rewrite::Changed
        }
        (Op::Demote, Language::Wgsl | Language::Glsl | Language::Essl) => {
            let always = b.bool(true);
            let branch = b.inst(Op::If, Imm::None, &[always]);
            for (op, imm) in [(Op::Terminate, Imm::None), (Op::Break, Imm::Target(branch))] {
                b.enter(branch, &[]);
                b.inst(op, imm, &[]);
                b.leave();
            }
            Rewrite::Remove
        }
        // A point there is always one pixel.
        (Op::StoreDeref, Language::Wgsl | Language::Hlsl)
            if built_in_at(b.func, data.args[0]) == Some(BuiltIn::PointSize)
                && b.func.as_constant(data.args[1]) == Some(&Constant::float(&Type::F32, 1.0)) =>
        {
            Rewrite::Remove
        }
        _ => Rewrite::Keep,
    }
}

/// The built-in variable that a pointer is to, which may be a member of a block.
fn built_in_at(func: &Function, pointer: Value) -> Option<BuiltIn> {
    let Some(step) = func.producer(pointer).filter(|it| it.op == Op::DerefMember) else {
        return func.decorations(pointer).built_in();
    };
    let block = func.ty(step.args[0]).as_pointer()?.pointee.as_struct()?;
    block.members[step.imm.indices()[0] as usize].decorations.built_in()
}

/// For a language that cannot ask where a draw starts. Slang asks for each `SV_VertexID`. Returns a note, if it does.
pub(crate) fn start_draws_at_zero(module: &mut Module) -> Option<String> {
    let is_base = |built_in| matches!(built_in, BuiltIn::BaseVertex | BuiltIn::BaseInstance);
    for entry in &mut module.entry_points {
        entry.interface.retain(|global| !global.decorations.built_in().is_some_and(is_base));
    }
    let mut note = None;
    for func in functions(module) {
        let zero = |b: &mut Builder<'_>, inst: Inst| match b.func[inst].imm {
            Imm::SystemValue(built_in) if is_base(built_in) => Rewrite::Replace(b.i32(0)),
            _ => Rewrite::Keep,
        };
        if func.rewrite(zero) {
            apply_algebra(func);
            note = Some("Each draw's first vertex and first instance are taken to be 0.".into());
        }
    }
    note
}

/// Gives some specialization constants their default values, and a note that says so.
pub(crate) fn fix_constants(
    module: &mut Module,
    is_fixed: &dyn Fn(u32) -> bool,
) -> Result<Option<String>, String> {
    let fixed = RefCell::new(BTreeMap::new());
    let value_of = |id, default: &Constant| {
        is_fixed(id).then(|| default.clone()).inspect(|_| _ = fixed.borrow_mut().insert(id, id.to_string()))
    };
    specialize(module, &value_of).map_err(|error| error.message)?;
    let ids = Vec::from_iter(fixed.into_inner().into_values()).join(", ");
    Ok((!ids.is_empty()).then(|| {
        format!("These specialization constants have their defaults, which `--spec` changes: {ids}.")
    }))
}

/// The SPIR-V that a translator is given.
pub(crate) fn spirv(module: &mut Module, debug: Option<DebugOptions<'_>>) -> Result<Output, String> {
    functions(module).for_each(|func| _ = structure_for_spirv(func));
    validate(module).map_err(|fault| fault.message)?;
    let options = Options { input_version: 3, has_exact_signs: true, debug, ..Options::default() };
    lanescope_spirv::write(module, &options).map_err(|error| error.message)
}
