//! Gives each buffer, texture and sampler of an entry point a binding of its own.

use std::sync::Arc;

use lanescope_ir::{Decoration, Global, Imm, Module, Op, Rewrite, Space, Type, public_name};
use rustc_hash::FxHashSet;

use crate::globals::{self, descriptor, follow, functions};
use crate::text::Binding;

/// How far a resource moves if its binding is taken. It depends on no other resource, so that stages agree.
const OFFSET: u32 = 100;

fn slot((group, binding): (u32, u32)) -> String {
    format!("@group({group}) @binding({binding})")
}

/// Returns where each resource then is.
pub(super) fn assign(module: &mut Module) -> Vec<Binding> {
    let (mut resources, mut bindings) = (globals::resources(module), Vec::new());
    // Of those that share a binding, a buffer keeps it before a texture, and a texture before a sampler.
    resources.sort_by_key(|it| {
        (
            it.space == Space::PushConstant,
            descriptor(it),
            it.space == Space::Handle,
            matches!(it.ty.without_arrays(), Type::Sampler { .. }),
        )
    });
    let used = Vec::from_iter(
        module
            .entry_points
            .iter()
            .map(|entry| FxHashSet::from_iter(module.globals_of(entry).iter().map(|it| it.name.clone()))),
    );
    let mut taken = FxHashSet::from_iter(resources.iter().map(|it| descriptor(it)));
    let mut shift = |global: &mut Global| {
        let (group, own) = descriptor(global);
        let binding = (own.saturating_add(OFFSET)..=u32::MAX).find(|&it| taken.insert((group, it)));
        global.decorations.insert(Decoration::Binding, binding.or(Some(own)));
    };
    for (index, source) in resources.iter().enumerate() {
        if source.space == Space::PushConstant {
            bindings.push(Binding::of(source, "var<immediate>".into()));
            continue;
        }
        let clashes = |other: &Arc<Global>| {
            descriptor(other) == descriptor(source)
                && used.iter().any(|all| all.contains(&other.name) && all.contains(&source.name))
        };
        let mut global = Global::clone(source);
        if resources[..index].iter().any(clashes) {
            shift(&mut global);
        }
        // OpenGL has no sets.
        global.decorations.insert(Decoration::DescriptorSet, Some(descriptor(source).0));
        if source.space == Space::Handle {
            global.decorations =
                global.decorations.filtered(|it| !matches!(it, Decoration::Coherent | Decoration::Volatile));
        }
        globals::edit(module, source, |it| *it = global.clone());
        bindings.push(Binding::of(source, slot(descriptor(&global))));
        if let &Type::SampledImage(image) = global.ty.without_arrays() {
            let part = |name, element| Global { name, ty: global.ty.with_element(element), ..global.clone() };
            let name = globals::new_name(module, &format!("{}_sampler", public_name(&global.name)));
            let mut sampler = part(name, Type::Sampler { compare: image.depth });
            shift(&mut sampler);
            bindings.push(Binding {
                name: sampler.name.to_string(),
                ..Binding::of(source, slot(descriptor(&sampler)))
            });
            let parts =
                [part(format!("{}.0", global.name).into(), Type::Image(image)), sampler].map(Arc::new);
            globals::redirect(module, &global, &|b, _, path| {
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
