//! Takes what only OpenGL has out of a module, for the languages of other APIs.

use std::sync::Arc;

use lanescope_ir::{
    ArrayType, Builder, BuiltIn, Constant, Decoration, Decorations, ExecutionMode, Global, Imm, Member,
    Module, Op, Rewrite, Scalar, Space, StructType, Type, Value, Values, public_name,
};

use crate::globals::{self, descriptor, follow, functions};

/// The alignment of an array or a structure in `std140`.
const ROW: u32 = 16;

/// Returns notes for the application.
pub(crate) fn leave(module: &mut Module) -> Result<Vec<String>, String> {
    let mut notes = Vec::new();
    let mut counts_upwards = false;
    for entry in &mut module.entry_points {
        for mode in entry.modes.iter_mut().filter(|mode| mode.kind == ExecutionMode::OriginLowerLeft) {
            (mode.kind, counts_upwards) = (ExecutionMode::OriginUpperLeft, true);
        }
        entry
            .interface
            .retain(|it| !matches!(it.decorations.built_in(), Some(BuiltIn::VertexId | BuiltIn::InstanceId)));
    }
    for inst in functions(module).flat_map(|func| func.insts.values_mut()) {
        match &mut inst.imm {
            Imm::SystemValue(it @ BuiltIn::VertexId) => *it = BuiltIn::VertexIndex,
            Imm::SystemValue(it @ BuiltIn::InstanceId) => *it = BuiltIn::InstanceIndex,
            Imm::SystemValue(BuiltIn::FragCoord) if std::mem::take(&mut counts_upwards) => {
                notes.push(
                    "The source counts rows of pixels from the bottom, and this counts them from the top."
                        .into(),
                );
            }
            _ => {}
        }
    }
    notes.extend(gather_uniforms(module)?);
    Ok(notes)
}

/// A type as `std140` stores it, with its size and its alignment.
fn laid_out(ty: &Type) -> (Type, u32, u32) {
    let stored = ty.with_scalar(ty.scalar().filter(|it| !it.is_bool()).unwrap_or(Scalar::I32));
    let bytes = stored.scalar().map_or(0, |scalar| u32::from(scalar.bits / 8));
    match ty {
        Type::Array(array) => {
            let (element, size, alignment) = laid_out(&array.element);
            let (stride, count) =
                (size.next_multiple_of(alignment.max(ROW)), array.length.default_value().unwrap_or(1));
            let stored = ArrayType { element, length: array.length.clone(), stride: Some(stride) };
            (Type::Array(stored.into()), stride.saturating_mul(count), alignment.max(ROW))
        }
        Type::Struct(structure) => {
            let (mut stored, mut end, mut widest) = (StructType::clone(structure), 0_u32, ROW);
            for member in &mut stored.members {
                let (ty, size, alignment) = laid_out(&member.ty);
                let offset = end.checked_next_multiple_of(alignment).unwrap_or(end);
                (member.ty, member.decorations) =
                    (ty, Decorations::from_iter([(Decoration::Offset, Some(offset))]));
                if let matrix @ Type::Matrix { .. } = member.ty.without_arrays() {
                    let stride = Some(laid_out(matrix).2);
                    member
                        .decorations
                        .extend([(Decoration::MatrixStride, stride), (Decoration::ColMajor, None)]);
                }
                (end, widest) = (offset.saturating_add(size), widest.max(alignment));
            }
            (Type::Struct(stored.into()), end.checked_next_multiple_of(widest).unwrap_or(end), widest)
        }
        &Type::Matrix { columns, rows, .. } => {
            let stride = (bytes * u32::from(rows).next_power_of_two()).max(ROW);
            (stored, stride * u32::from(columns), stride)
        }
        _ => (stored, bytes * ty.components() as u32, bytes * (ty.components() as u32).next_power_of_two()),
    }
}

/// A value of a declared type, from where it is [`laid_out`].
fn load(b: &mut Builder<'_>, pointer: Value, ty: &Type) -> Value {
    if ty.scalar().is_none() {
        let part = |index| {
            let pointer = b.deref_part(pointer, index);
            Some(load(b, pointer, &ty.part(index)?))
        };
        let parts: Values = (0..ty.part_count().unwrap_or(0)).filter_map(part).collect();
        return b.construct(ty, &parts);
    }
    let value = b.load(pointer);
    let zero = b.constant(Constant::zero(b.ty(value)));
    if ty.scalar() == Some(Scalar::BOOL) { b.op(Op::INe, &[value, zero]) } else { value }
}

/// Makes one block of the uniforms that are outside any, and gives their offsets.
fn gather_uniforms(module: &mut Module) -> Result<Vec<String>, String> {
    let mut loose = globals::all(module);
    loose.retain(|it| it.space == Space::Handle && !it.ty.without_arrays().is_handle());
    loose.sort_by_key(|it| (it.decorations.get(Decoration::Location), it.name.clone()));
    if let Some(mixed) = loose.iter().find(|it| it.ty.contains(&Type::is_handle)) {
        return Err(format!(
            "`{}` is a structure that holds a sampler or an image",
            public_name(&mixed.name)
        ));
    }
    let Some(stage) = module.entry_points.first().map(|entry| entry.stage).filter(|_| !loose.is_empty())
    else {
        return Ok(Vec::new());
    };
    let member = |it: &Arc<Global>| Member {
        name: public_name(&it.name).into(),
        ty: it.ty.clone(),
        decorations: Decorations::NONE,
    };
    let declared =
        StructType { name: "Uniforms".into(), members: loose.iter().map(member).collect(), is_block: true };
    // Each stage has a block of its own, in a set that OpenGL's resources are never in.
    let taken = Vec::from_iter(globals::resources(module).iter().map(|it| descriptor(it)));
    let binding = (stage as u32..).find(|&binding| !taken.contains(&(1, binding)));
    let block = Arc::new(Global {
        name: globals::new_name(module, "uniforms"),
        is_anonymous: false,
        space: Space::Uniform,
        ty: laid_out(&Type::Struct(declared.into())).0,
        decorations: Decorations::from_iter([
            (Decoration::DescriptorSet, Some(1)),
            (Decoration::Binding, binding),
        ]),
        initializer: None,
    });
    let mut notes = vec![format!(
        "The uniforms outside blocks are in `{}`, at these offsets, laid out as `std140`:",
        block.name
    )];
    for ((index, uniform), member) in
        (0..).zip(&loose).zip(block.ty.as_struct().into_iter().flat_map(|it| &it.members))
    {
        let lost = if uniform.initializer.is_some() { ", which has lost its initial value" } else { "" };
        notes.push(format!(
            "  {:6}  {}{lost}",
            member.decorations.get(Decoration::Offset).unwrap_or(0),
            member.name
        ));
        globals::redirect(module, uniform, &|b, inst, path| {
            let path = [&[b.i32(index)], path].concat();
            let (pointer, ty) = (follow(b, &block, &path), b.ty(b.func[inst].result()).clone());
            Rewrite::Replace(load(b, pointer, &ty))
        });
    }
    Ok(notes)
}
