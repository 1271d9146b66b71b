//! Modules: entry points, and the functions that they reach.
//!
//! No function calls itself, directly or through others.

use std::collections::BTreeSet;
use std::sync::Arc;

use indexmap::IndexMap;
use lanescope_source::{Code, Diagnostic, Span};
use rspirv::spirv::{Capability, ExecutionMode, SourceLanguage};
use rustc_hash::FxBuildHasher;

use crate::Name;
use crate::constant::Constant;
use crate::function::{Function, Global};
use crate::stage::Stage;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Module {
    /// Those that the code does not imply. `VulkanMemoryModel` picks that model, and `RayTracingNV`
    /// and `MeshShadingNV` those forms of their stages.
    pub capabilities: BTreeSet<Capability>,
    /// Where several extensions of SPIR-V offer one capability, the ones to take. Each needs its own
    /// extension of Vulkan.
    pub extensions: BTreeSet<Name>,
    /// The language that it was compiled from, with its version. Reflection reads more into HLSL's.
    pub source: Option<(SourceLanguage, u32)>,
    pub entry_points: Vec<EntryPoint>,
    /// Globals that stay for applications to reflect on, whether or not an entry point has them.
    pub globals: Vec<Arc<Global>>,
    /// Specialization constants that stay likewise.
    pub spec_constants: Vec<Constant>,
    /// By name, each before its callers. Shared with the cache that they came from until a pass
    /// changes them.
    pub functions: IndexMap<Name, Arc<Function>, FxBuildHasher>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EntryPoint {
    /// As the application sees it.
    pub name: Name,
    pub stage: Stage,
    /// Returns nothing, and has parameters only in a kernel.
    pub function: Name,
    /// Three 32-bit integers, in the stages that have workgroups. A kernel may leave it open.
    pub workgroup_size: Option<[Constant; 3]>,
    /// The other declared facts.
    pub modes: Vec<Mode>,
    /// The advanced blending that an OpenGL fragment shader allows. SPIR-V leaves that to the API.
    pub blend_equations: Vec<Name>,
    /// Globals that stay even if no code uses them: the next stage may declare an output as its input.
    pub interface: Vec<Arc<Global>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Mode {
    pub kind: ExecutionMode,
    pub literals: Vec<u32>,
}

impl EntryPoint {
    pub fn mode(&self, kind: ExecutionMode) -> Option<&Mode> {
        self.modes.iter().find(|mode| mode.kind == kind)
    }

    /// Whether each four invocations in a row are a quad, which derivatives are taken across.
    pub fn has_consecutive_quads(&self) -> bool {
        self.stage == Stage::Fragment || self.mode(ExecutionMode::DerivativeGroupLinearKHR).is_some()
    }

    /// Whether its floats do not behave as folding and algebra take them to.
    pub fn has_float_controls(&self) -> bool {
        use ExecutionMode::*;
        self.modes
            .iter()
            .any(|mode| matches!(mode.kind, RoundingModeRTZ | DenormFlushToZero | SignedZeroInfNanPreserve))
    }

    /// For whatever runs it with floats that round to nearest and keep their denormals.
    pub fn check_default_rounding(&self) -> Result<(), Diagnostic> {
        use ExecutionMode::*;
        match [RoundingModeRTZ, DenormFlushToZero].into_iter().find(|&kind| self.mode(kind).is_some()) {
            Some(kind) => Err(Diagnostic::error(
                Code::Unsupported,
                Span::NONE,
                format!("lanescope supports the execution mode `{kind:?}` only in SPIR-V output"),
            )),
            None => Ok(()),
        }
    }

    /// Each global that it keeps or that these functions use, once.
    pub fn globals_with<'a>(
        &'a self,
        functions: impl IntoIterator<Item = &'a Arc<Function>>,
    ) -> Vec<&'a Arc<Global>> {
        let used = functions.into_iter().flat_map(|function| function.used_globals());
        let by_name: IndexMap<_, _, FxBuildHasher> =
            self.interface.iter().chain(used).map(|global| (&global.name, global)).collect();
        by_name.into_values().collect()
    }
}

impl Module {
    /// Adds a function, after those that it calls.
    pub fn add_function(&mut self, function: Arc<Function>) {
        self.functions.insert(function.name.clone(), function);
    }

    /// `root` and the functions that it reaches, each before its callers.
    pub fn reachable_from<'a>(&'a self, root: &Name) -> Vec<&'a Arc<Function>> {
        let mut reached = vec![false; self.functions.len()];
        if let Some(index) = self.functions.get_index_of(root) {
            reached[index] = true;
        }
        for index in (0..reached.len()).rev() {
            if reached[index] {
                for callee in
                    self.functions[index].callees().filter_map(|name| self.functions.get_index_of(name))
                {
                    reached[callee] = true;
                }
            }
        }
        self.functions
            .values()
            .zip(reached)
            .filter_map(|(function, reached)| reached.then_some(function))
            .collect()
    }

    /// Each global that an entry point keeps or uses, once.
    pub fn globals_of<'a>(&'a self, entry: &'a EntryPoint) -> Vec<&'a Arc<Global>> {
        entry.globals_with(self.reachable_from(&entry.function))
    }
}
