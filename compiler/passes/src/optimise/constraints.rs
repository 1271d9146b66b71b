//! Records what the other passes must not assume, while the code is still as its author wrote it.

use std::sync::Arc;

use lanescope_ir::{
    Attributes, BuiltIn, Decoration, Function, Global, Imm, InstData, Module, Name, Space, Stage, Type,
};
use rustc_hash::FxHashSet;

/// Naming one of these makes a fragment shader run once for each sample, whether or not it uses the value.
const PER_SAMPLE: [BuiltIn; 4] = [
    BuiltIn::SampleId,
    BuiltIn::SamplePosition,
    BuiltIn::BaryCoordSmoothSampleAMD,
    BuiltIn::BaryCoordNoPerspSampleAMD,
];

pub fn note_constraints(module: &mut Module) -> bool {
    mark_strict_floats(module) | mark_repacking(module) | keep_per_sample_inputs(module)
}

fn mark(module: &mut Module, names: FxHashSet<Name>, attribute: Attributes) -> bool {
    let mut changed = false;
    for func in module.functions.values_mut() {
        if names.contains(&func.name) && !func.attributes.contains(attribute) {
            Arc::make_mut(func).attributes |= attribute;
            changed = true;
        }
    }
    changed
}

fn mark_strict_floats(module: &mut Module) -> bool {
    let entries = module.entry_points.iter().filter(|entry| entry.has_float_controls());
    let reached = entries.flat_map(|entry| module.reachable_from(&entry.function));
    mark(module, reached.map(|func| func.name.clone()).collect(), Attributes::STRICT_FLOATS)
}

fn mark_repacking(module: &mut Module) -> bool {
    let mut repacking = FxHashSet::default();
    let may_trace = module.entry_points.is_empty()
        || module.entry_points.iter().any(|entry| entry.stage.is_ray_tracing());
    for func in module.functions.values().filter(|_| may_trace) {
        let repacks = |call: &InstData| {
            matches!(&call.imm, Imm::Opaque(opaque) if opaque.repacks())
                || call.imm.functions().any(|callee| repacking.contains(callee))
        };
        if func.calls().any(repacks) {
            repacking.insert(func.name.clone());
        }
    }
    mark(module, repacking, Attributes::REPACKS)
}

fn keep_per_sample_inputs(module: &mut Module) -> bool {
    let mut changed = false;
    for index in 0..module.entry_points.len() {
        let entry = &module.entry_points[index];
        if entry.stage != Stage::Fragment {
            continue;
        }
        let functions = module.reachable_from(&entry.function);
        let inputs: Vec<_> = functions.into_iter().flat_map(|func| per_sample_inputs(func)).collect();
        let interface = &mut module.entry_points[index].interface;
        for input in inputs {
            let built_in = input.decorations.built_in();
            let is_same = |kept: &Arc<Global>| {
                kept.name == input.name || (built_in.is_some() && kept.decorations.built_in() == built_in)
            };
            if !interface.iter().any(is_same) {
                interface.push(input);
                changed = true;
            }
        }
    }
    changed
}

fn per_sample_inputs(func: &Function) -> impl Iterator<Item = Arc<Global>> {
    let loaded = func.walk().filter_map(|inst| match func[inst].imm {
        Imm::SystemValue(built_in) if PER_SAMPLE.contains(&built_in) => {
            Some(Arc::new(variable_of(built_in, func.ty(func[inst].result()))))
        }
        _ => None,
    });
    let is_per_sample =
        |global: &&Arc<Global>| global.space == Space::Input && global.decorations.has(Decoration::Sample);
    func.used_globals().filter(is_per_sample).cloned().chain(loaded)
}

fn variable_of(built_in: BuiltIn, ty: &Type) -> Global {
    let is_integer = *ty == Type::I32;
    let flat = is_integer.then_some((Decoration::Flat, None));
    Global {
        name: format!("gl_{built_in:?}").into(),
        is_anonymous: false,
        space: Space::Input,
        ty: if is_integer { Type::S32 } else { ty.clone() },
        decorations: [(Decoration::BuiltIn, Some(built_in as u32))].into_iter().chain(flat).collect(),
        initializer: None,
    }
}
