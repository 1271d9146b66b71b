//! The constants that WGSL cannot spell, or that naga cannot read.
//!
//! A specialization constant stays open as an `override`, unless it is the size of something.

use std::sync::Arc;

use lanescope_ir::{
    Builder, Constant, ConstantData, Decorations, Function, Global, Imm, Length, Module, Op, Rewrite, Scalar,
    Space, SpecKind, Type, Value, Values,
};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::globals;
use crate::prepare::fix_constants;

fn lengths(ty: &Type, found: &mut Vec<Constant>) {
    match ty {
        Type::Array(array) => {
            found.extend(if let Length::Spec(length) = &array.length { Some(length.clone()) } else { None });
            lengths(&array.element, found);
        }
        Type::Struct(structure) => structure.members.iter().for_each(|member| lengths(&member.ty, found)),
        Type::Pointer(pointer) => lengths(&pointer.pointee, found),
        _ => {}
    }
}

/// Fixes those that a workgroup's size, an array's length or a global's first value depends on.
pub(super) fn fix_sizes(module: &mut Module) -> Result<Option<String>, String> {
    let mut pending =
        Vec::from_iter(module.entry_points.iter().flat_map(|entry| entry.workgroup_size.clone()).flatten());
    pending.extend(globals::all(module).iter().filter_map(|global| global.initializer.clone()));
    let types = FxHashSet::from_iter(
        module.functions.values().flat_map(|func| func.values.values().map(|it| &it.ty)),
    );
    types.into_iter().for_each(|ty| lengths(ty, &mut pending));
    let (mut ids, mut seen) = (FxHashSet::default(), FxHashSet::default());
    while let Some(constant) = pending.pop() {
        match constant.as_spec().filter(|_| seen.insert(constant.clone())).map(|spec| &spec.kind) {
            Some(SpecKind::Input { id, .. }) => _ = ids.insert(*id),
            Some(SpecKind::Derived { args, .. }) => pending.extend(args.iter().cloned()),
            None => {}
        }
    }
    fix_constants(module, &|id| ids.contains(&id))
}

fn is_not_finite(constant: &Constant) -> bool {
    match (constant.data(), constant.ty().scalar()) {
        (ConstantData::Components(all), Some(Scalar::F32)) => {
            all.iter().any(|&bits| !f32::from_bits(bits as u32).is_finite())
        }
        (ConstantData::Parts(parts), _) => parts.iter().any(is_not_finite),
        _ => false,
    }
}

/// Loads it from a private variable, where no rule about constant expressions reaches it.
fn hidden(b: &mut Builder<'_>, name: String, ty: Type, value: Constant) -> Value {
    let global = Global {
        name: name.into(),
        is_anonymous: false,
        space: Space::Private,
        ty,
        decorations: Decorations::NONE,
        initializer: Some(value),
    };
    let pointer = b.func.global(&Arc::new(global));
    b.load(pointer)
}

fn computed(b: &mut Builder<'_>, constant: &Constant, known: &mut FxHashMap<Constant, Value>) -> Value {
    if let Some(&value) = known.get(constant) {
        return value;
    }
    let ty = constant.ty();
    let mut unfolded = |b: &mut Builder<'_>, op, imm, args: &[Constant]| {
        let args: Values = args.iter().map(|arg| computed(b, arg, known)).collect();
        let inst = b.inst(op, imm, &args);
        b.func.add_result(inst, ty.clone())
    };
    let value = match constant.as_spec().map(|spec| &spec.kind) {
        Some(SpecKind::Derived { op, imm, args }) => unfolded(b, *op, imm.clone(), args),
        // In its other sign, an integer would be an operation on constants.
        Some(SpecKind::Input { name, id, signed }) if *ty == Type::I32 => hidden(
            b,
            format!("{name}_value.{id}"),
            if *signed { Type::S32 } else { Type::I32 },
            constant.clone(),
        ),
        _ if !is_not_finite(constant) => b.constant(constant.clone()),
        _ if let (&Type::F32, Some(&[bits])) = (ty, constant.components()) => {
            let bits = hidden(b, format!("bits_{bits:x}"), Type::I32, Constant::i32(bits as u32));
            b.convert(Op::Bitcast, bits, ty)
        }
        _ => unfolded(
            b,
            Op::Construct,
            Imm::None,
            &Vec::from_iter((0..).map_while(|index| constant.part(index))),
        ),
    };
    known.insert(constant.clone(), value);
    value
}

/// Makes instructions of infinities, NaNs and operations on specialization constants.
pub(super) fn compute(func: &mut Function) {
    func.rewrite(|b, inst| {
        for (index, arg) in b.func[inst].args.clone().into_iter().enumerate() {
            if let Some(constant) =
                b.func.as_constant(arg).filter(|it| it.as_spec().is_some() || is_not_finite(it)).cloned()
            {
                b.func[inst].args[index] = computed(b, &constant, &mut FxHashMap::default());
            }
        }
        Rewrite::Keep
    });
}
