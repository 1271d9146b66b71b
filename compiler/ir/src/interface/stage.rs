//! One stage, as far as matching it with others needs to know it.

use std::sync::Arc;

use lanescope_source::{Diagnostic, Span};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Decoration, EntryPoint, ExecutionMode, Global, Module, Name, Op, Space, Stage, TargetEnv, Type};

/// Whether the global of some name, or one member of it if it is a block, is statically used.
type UsageTest<'a> = Box<dyn Fn(&Name, Option<u32>) -> bool + 'a>;

pub struct StageInterface<'a> {
    pub stage: Stage,
    /// Vulkan matches resources by their bindings, and OpenGL by their names.
    pub is_vulkan: bool,
    /// In the order of declaration, each with the place where a warning about it goes.
    pub globals: Vec<(Arc<Global>, Span)>,
    /// This is asked only where there is a mismatch, so a front end can work usage out on demand.
    pub is_used: UsageTest<'a>,
    /// Writes a type as the stage's own language does.
    pub spell: fn(&Type) -> String,
}

/// A warning in one stage about something that another declares.
pub struct Mismatch {
    pub warning: Diagnostic,
    /// That declaration, as a span of the other stage, and a label for it.
    pub counterpart: Option<(Span, &'static str)>,
}

impl StageInterface<'_> {
    /// That of an entry point. A module's globals have no spans, so each is placed at its first use.
    pub fn of_module(module: &Module, entry: &EntryPoint, env: Option<TargetEnv>) -> StageInterface<'static> {
        let functions = module.reachable_from(&entry.function);
        let (mut first_uses, mut used_members) = (FxHashMap::default(), FxHashSet::default());
        for func in &functions {
            for inst in func.walk().map(|inst| &func[inst]) {
                for global in inst.args.iter().filter_map(|&arg| func.as_global(arg)) {
                    first_uses.entry(global.name.clone()).or_insert(inst.loc.span);
                }
                if inst.op != Op::DerefMember {
                    continue;
                }
                let (whole, path) = (inst.args[0], func.derefs(inst.args[0]));
                if path.clone().all(|step| step.op != Op::DerefMember)
                    && let Some(block) = func.as_global(path.last().map_or(whole, |first| first.args[0]))
                {
                    used_members.insert((block.name.clone(), inst.imm.indices()[0]));
                }
            }
        }
        let head = module.functions.get(&entry.function).map_or(Span::NONE, |func| func.span);
        let place = |global: &Arc<Global>| (global.clone(), *first_uses.get(&global.name).unwrap_or(&head));
        let globals: Vec<_> = entry.globals_with(functions).into_iter().map(place).collect();
        // Vulkan allows neither a binding with no set nor an origin at the lower left.
        let lacks_set = |(global, _): &(Arc<Global>, _)| {
            global.decorations.has(Decoration::Binding) && !global.decorations.has(Decoration::DescriptorSet)
        };
        let needs_opengl =
            entry.mode(ExecutionMode::OriginLowerLeft).is_some() || globals.iter().any(lacks_set);
        StageInterface {
            stage: entry.stage,
            is_vulkan: env.map_or(!needs_opengl, |env| env != TargetEnv::OpenGl),
            globals,
            is_used: Box::new(move |name, member| match member {
                Some(member) => used_members.contains(&(name.clone(), member)),
                None => first_uses.contains_key(name),
            }),
            spell: Type::to_string,
        }
    }
}

/// The type that an input or an output has for one vertex, in the stages that see arrays of vertices.
pub fn for_one_vertex(global: &Global, stage: Stage) -> &Type {
    let sees_arrays = match global.space {
        Space::Input => matches!(stage, Stage::TessControl | Stage::TessEvaluation | Stage::Geometry),
        _ => matches!(stage, Stage::TessControl | Stage::Mesh),
    };
    let is_arrayed = global.decorations.has(Decoration::PerVertexKHR)
        || (sees_arrays && !global.decorations.has(Decoration::Patch));
    global.ty.as_array().filter(|_| is_arrayed).map_or(&global.ty, |array| &array.element)
}
