//! Gives each texture and each sampler a binding of its own.

use std::sync::Arc;

use lanescope_ir::{ArrayType, Decoration, Global, Imm, Module, Op, Rewrite, Space, Type, public_name};
use rustc_hash::FxHashSet;

use super::slot;
use crate::globals::{self, descriptor, follow, functions};
use crate::text::Binding;

/// How far a sampler's binding is from that of its texture. It depends on no other resource, so that stages agree.
const SAMPLER_OFFSET: u32 = 100;

/// The same arrays, of another element.
fn with_element(ty: &Type, element: Type) -> Type {
    match ty.as_array() {
        Some(array) => {
            Type::Array(ArrayType { element: with_element(&array.element, element), ..array.clone() }.into())
        }
        None => element,
    }
}

/// Returns where each texture and sampler then is.
pub(super) fn separate(module: &mut Module) -> Vec<Binding> {
    let (resources, mut bindings) = (globals::resources(module), Vec::new());
    let mut taken = FxHashSet::from_iter(resources.iter().map(|it| descriptor(it)));
    for global in resources.iter().filter(|it| it.space == Space::Handle) {
        let (group, own) = descriptor(global);
        let mut moved = |sampler: &mut Global| {
            let binding = (own.saturating_add(SAMPLER_OFFSET)..=u32::MAX)
                .find(|&it| taken.insert((group, it)))
                .unwrap_or(own);
            sampler.decorations.insert(Decoration::Binding, Some(binding));
            Binding { name: public_name(&sampler.name).into(), ..Binding::of(global, slot(group, binding)) }
        };
        let is_shared = || {
            resources
                .iter()
                .any(|it| it.ty.without_arrays().as_image().is_some() && descriptor(it) == (group, own))
        };
        if matches!(global.ty.without_arrays(), Type::Sampler { .. }) && is_shared() {
            globals::edit(module, global, |sampler| bindings.push(moved(sampler)));
            continue;
        }
        bindings.push(Binding::of(global, slot(group, own)));
        if let &Type::SampledImage(image) = global.ty.without_arrays() {
            let part = |name, element| Global {
                name,
                ty: with_element(&global.ty, element),
                ..Global::clone(global)
            };
            let name = globals::new_name(module, &format!("{}_sampler", public_name(&global.name)));
            let mut sampler = part(name, Type::Sampler { compare: image.depth });
            bindings.push(moved(&mut sampler));
            let parts =
                [part(format!("{}.0", global.name).into(), Type::Image(image)), sampler].map(Arc::new);
            globals::redirect(module, global, &|b, _, path| {
                let loaded = parts.each_ref().map(|part| {
                    let pointer = follow(b, part, path);
                    b.load(pointer)
                });
                Rewrite::Replace(b.typed(Op::SampledImage, Imm::None, &loaded, &Type::SampledImage(image)))
            });
            globals::edit(module, &parts[0], |texture| texture.name = global.name.clone());
        }
    }
    for func in functions(module) {
        func.rewrite(|b, inst| {
            let pair = Some(&b.func[inst])
                .filter(|it| it.op == Op::ImageOf)
                .and_then(|it| b.func.producer(it.args[0]));
            pair.filter(|it| it.op == Op::SampledImage)
                .map_or(Rewrite::Keep, |pair| Rewrite::Replace(pair.args[0]))
        });
    }
    bindings
}
