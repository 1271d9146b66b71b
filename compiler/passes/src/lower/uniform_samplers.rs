//! Takes the samplers out of OpenGL's uniform structures, for the engines that bind descriptors.
//!
//! `material.diffuse` becomes a global of that name, and is an array if `material` is. The rest of the structure
//! stays as it was named. Each sampler is bound in set 1, which OpenGL never uses, at its own location, so the stages
//! of a program agree on it.

use std::sync::Arc;

use lanescope_ir::interface::leaves;
use lanescope_ir::{
    Builder, Decoration, Function, Global, Module, Op, Rewrite, Space, StructType, Type, Value,
};
use lanescope_source::Diagnostic;
use rustc_hash::FxHashMap;

use crate::optimise::{Inlining, inline};

/// Whether it is a structure that holds a sampler, or an array of those.
fn is_mixed(ty: &Type) -> bool {
    ty.without_arrays().as_struct().is_some() && ty.contains(&Type::is_handle)
}

fn points_to_mixed(ty: &Type) -> bool {
    ty.as_pointer().is_some_and(|to| to.space == Space::Handle && is_mixed(&to.pointee))
}

fn needs_splitting(global: &Global) -> bool {
    global.space == Space::Handle && global.heap().is_none() && is_mixed(&global.ty)
}

/// What is left of a type without its samplers, if anything is.
fn plain_part(ty: &Type) -> Option<Type> {
    let Some(structure) = ty.without_arrays().as_struct() else {
        return (!ty.contains(&Type::is_handle)).then(|| ty.clone());
    };
    let mut members = structure.members.clone();
    members.retain_mut(|member| plain_part(&member.ty).map(|plain| member.ty = plain).is_some());
    let is_empty = members.is_empty();
    (!is_empty).then(|| ty.with_element(Type::Struct(StructType { members, ..structure.clone() }.into())))
}

/// A way down from a uniform, which has come only to structures that hold samplers.
#[derive(Clone)]
struct Path {
    root: Arc<Global>,
    /// Each has the type that it is taken in.
    steps: Vec<(Type, Step)>,
}

#[derive(Clone, Copy)]
enum Step {
    Member(usize),
    Element(Value),
}

impl Path {
    fn plain_pointer(&self, b: &mut Builder<'_>) -> Option<Value> {
        let root =
            b.func.global(&Global { ty: plain_part(&self.root.ty)?, ..Global::clone(&self.root) }.into());
        self.steps.iter().try_fold(root, |pointer, (ty, step)| match *step {
            Step::Element(index) => Some(b.op(Op::DerefIndex, &[pointer, index])),
            Step::Member(index) => {
                let before = ty.as_struct()?.members[..index].iter().filter_map(|it| plain_part(&it.ty));
                Some(b.deref_part(pointer, before.count() as u32))
            }
        })
    }

    fn sampler_pointer(&self, b: &mut Builder<'_>, sampler: &Type) -> Option<Value> {
        let mut name = self.root.name.to_string();
        let mut location = self.root.decorations.get(Decoration::Location).unwrap_or(0);
        for (ty, step) in &self.steps {
            if let Step::Member(index) = *step {
                let (before, rest) = ty.as_struct()?.members.split_at(index);
                name = format!("{name}.{}", rest[0].name);
                location = before.iter().map(|it| leaves(&it.ty)).fold(location, u32::saturating_add);
            }
        }
        let arrays = self.steps.iter().rev().filter_map(|(ty, _)| ty.as_array());
        let ty = arrays.fold(sampler.clone(), |element, it| Type::array(element, it.length.clone()));
        let decorations = [(Decoration::DescriptorSet, Some(1)), (Decoration::Binding, Some(location))];
        let decorations = decorations.into_iter().collect();
        let root =
            b.func.global(&Global { name: name.into(), ty, decorations, ..Global::clone(&self.root) }.into());
        Some(self.steps.iter().fold(root, |pointer, (_, step)| match *step {
            Step::Element(index) => b.op(Op::DerefIndex, &[pointer, index]),
            Step::Member(_) => pointer,
        }))
    }
}

pub fn split_uniform_samplers(module: &mut Module) -> Result<(), Diagnostic> {
    module
        .entry_points
        .iter_mut()
        .for_each(|entry| entry.interface.retain(|global| !needs_splitting(global)));
    module.globals.retain(|global| !needs_splitting(global));
    let takes_one = |func: &Arc<Function>| func.body.params.iter().any(|&it| points_to_mixed(func.ty(it)));
    if module.functions.values().any(takes_one) {
        inline(module, Inlining::All)?;
    }
    for func in module.functions.values_mut().filter(|func| func.used_globals().any(|it| needs_splitting(it)))
    {
        split_in(Arc::make_mut(func));
    }
    Ok(())
}

fn split_in(func: &mut Function) {
    let roots = func.take_globals(needs_splitting).into_iter();
    let mut paths: FxHashMap<_, _> =
        roots.map(|(value, root)| (value, Path { root, steps: Vec::new() })).collect();
    func.rewrite(|b, inst| {
        let data = &b.func[inst];
        let Some(mut path) = data.args.first().and_then(|pointer| paths.get(pointer)).cloned() else {
            return Rewrite::Keep;
        };
        let step = match data.op {
            Op::DerefMember => Step::Member(data.imm.indices()[0] as usize),
            Op::DerefIndex => Step::Element(data.args[1]),
            _ => return Rewrite::Keep,
        };
        let result = data.result();
        let [Some(whole), Some(part)] =
            [data.args[0], result].map(|pointer| b.ty(pointer).as_pointer().map(|to| to.pointee.clone()))
        else {
            return Rewrite::Keep;
        };
        path.steps.push((whole, step));
        if is_mixed(&part) {
            paths.insert(result, path);
            return Rewrite::Remove;
        }
        let pointer = if part.contains(&Type::is_handle) {
            path.sampler_pointer(b, &part)
        } else {
            path.plain_pointer(b)
        };
        pointer.map_or(Rewrite::Keep, Rewrite::Replace)
    });
}
