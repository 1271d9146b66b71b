//! Splits the inputs and outputs that are matrices, arrays or blocks into scalars and vectors.
//!
//! Such a variable becomes a private one, which each entry point copies from or to its parts.

use std::sync::Arc;

use lanescope_ir::{
    Builder, BuiltIn, Decoration, Decorations, EntryPoint, Function, Global, Module, Op, Rewrite, Scalar,
    Space, Stage, StructType, Type, Value, public_name,
};

use crate::globals;

/// A scalar or vector varying, with the indices of its place in the whole.
type Part = (Arc<Global>, Vec<u32>);

/// `location` is the next free one.
fn parts_of(whole: Global, path: Vec<u32>, location: &mut u32, parts: &mut Vec<Part>) {
    *location = whole.decorations.get(Decoration::Location).unwrap_or(*location);
    let mut decorations = whole.decorations.filtered(|it| it != Decoration::Location);
    if whole.ty.as_vector().is_some() || decorations.built_in().is_some() {
        if decorations.built_in().is_none() {
            decorations.insert(Decoration::Location, Some(*location));
            *location += whole.ty.locations();
        }
        return parts.push((Global { decorations, ..whole }.into(), path));
    }
    for (index, ty) in
        (0..whole.ty.part_count().unwrap_or(0)).filter_map(|index| Some((index, whole.ty.part(index)?)))
    {
        let (member, mut decorations) =
            (whole.ty.as_struct().map(|it| &it.members[index as usize]), decorations.clone());
        member.iter().for_each(|member| decorations.merge(&member.decorations));
        let name = match member {
            Some(member) if whole.is_anonymous => member.name.clone(),
            Some(member) => format!("{}_{}", public_name(&whole.name), member.name).into(),
            None => format!("{}_{index}", public_name(&whole.name)).into(),
        };
        let part =
            Global { name, is_anonymous: false, space: whole.space, ty, decorations, initializer: None };
        parts_of(part, [&path[..], &[index]].concat(), location, parts);
    }
}

/// Whether any code may use one member of a block.
fn uses_member(module: &Module, block: &Global, member: u32) -> bool {
    let in_function = |func: &Arc<Function>| {
        let is_block = |&pointer: &Value| func.as_global(pointer).is_some_and(|it| it.name == block.name);
        let mut uses =
            func.walk().map(|inst| &func[inst]).filter(|inst| inst.args.first().is_some_and(is_block));
        uses.any(|inst| inst.op != Op::DerefMember || inst.imm.indices() == [member])
    };
    module.functions.values().any(in_function)
}

fn copy(b: &mut Builder<'_>, private: &Arc<Global>, parts: &[Part]) {
    for (part, path) in parts {
        let (whole, part_pointer) = (b.func.global(private), b.func.global(part));
        let own = path.iter().fold(whole, |pointer, &index| b.deref_part(pointer, index));
        let (from, to) = if part.space == Space::Input { (part_pointer, own) } else { (own, part_pointer) };
        let value = b.load(from);
        b.store(to, value);
    }
}

pub(super) fn split(module: &mut Module) -> Result<(), String> {
    for entry in &mut module.entry_points {
        entry
            .interface
            .retain(|it| it.space == Space::Output && it.decorations.built_in() != Some(BuiltIn::PointSize));
    }
    for whole in globals::all(module).iter().filter(|it| matches!(it.space, Space::Input | Space::Output)) {
        let mut parts = Vec::new();
        parts_of(Global::clone(whole), Vec::new(), &mut 0, &mut parts);
        parts.retain(|(part, path)| match (part.decorations.built_in(), path.first()) {
            (Some(built_in), Some(&member)) => {
                built_in == BuiltIn::Position || uses_member(module, whole, member)
            }
            _ => true,
        });
        if parts.iter().any(|(part, _)| part.decorations.built_in() == Some(BuiltIn::PointSize)) {
            return Err("a point there is always one pixel".into());
        }
        if parts.iter().any(|(part, _)| part.decorations.get(Decoration::Component).is_some_and(|it| it > 0))
        {
            return Err(format!("`{}` has a `component`", whole.name));
        }
        if whole.ty.as_vector().is_some() || whole.decorations.built_in().is_some() {
            continue;
        }
        for (part, _) in &mut parts {
            Arc::make_mut(part).name = globals::new_name(module, &part.name);
        }
        let is_user = |entry: &&EntryPoint| module.globals_of(entry).contains(&whole);
        let users =
            Vec::from_iter(module.entry_points.iter().filter(is_user).map(|entry| entry.function.clone()));
        let private = Arc::new(Global {
            name: globals::new_name(module, &format!("{}_whole", public_name(&whole.name))),
            is_anonymous: false,
            space: Space::Private,
            decorations: Decorations::NONE,
            ty: plain(&whole.ty),
            initializer: None,
        });
        globals::replace(module, whole, &private);
        for user in users {
            let mut is_first = true;
            Arc::make_mut(&mut module.functions[&user]).rewrite(|b, inst| {
                let is_start = std::mem::take(&mut is_first);
                if if whole.space == Space::Input { is_start } else { b.func[inst].op == Op::Return } {
                    copy(b, &private, &parts);
                }
                Rewrite::Keep
            });
        }
    }
    // GLSL asks for `flat` only in the fragment shader, and WGSL in both.
    let vertex_entries = module.entry_points.iter().filter(|entry| entry.stage == Stage::Vertex);
    for global in Vec::from_iter(vertex_entries.flat_map(|entry| module.globals_of(entry)).cloned()) {
        if global.space == Space::Output
            && global.decorations.has(Decoration::Location)
            && global.ty.scalar().is_some_and(Scalar::is_int)
        {
            globals::edit(module, &global, |global| global.decorations.insert(Decoration::Flat, None));
        }
    }
    Ok(())
}

/// A block as a structure. It is never loaded or stored as a whole.
fn plain(ty: &Type) -> Type {
    let Some(mut block) = ty.as_struct().filter(|it| it.is_block).cloned() else { return ty.clone() };
    block.members.iter_mut().for_each(|member| member.decorations = Decorations::NONE);
    Type::Struct(StructType { is_block: false, ..block }.into())
}
