//! Writes a validated module as SPIR-V for Vulkan or for OpenCL, in one pass over each function.
//!
//! The control flow has to be what SPIR-V can express, as [`joins`] describes. The same module
//! always gives the same words.

mod code;
mod coherence;
mod constants;
mod declarations;
mod expand;
mod flow;
mod function;
mod heaps;
mod image;
mod instruction;
mod interface;
mod joins;
mod kernel;
mod memory;
mod requirements;
mod signs;
mod types;
mod version;

use std::borrow::Cow;

use indexmap::IndexMap;
use lanescope_ir::{Capability, Loc, Module, Name, Stage, TargetEnv};
use lanescope_source::{Diagnostic, Span};
use rspirv::spirv::MAGIC_NUMBER;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

pub use code::SourceLine;
use code::{Code, Lines};
use declarations::Declarations;

/// The most ids that every consumer has to take.
const MAX_IDS: u32 = 4_194_303;

#[derive(Clone, Copy, Default)]
pub struct Options<'a> {
    /// With none, the module gets the lowest version that it needs.
    pub env: Option<TargetEnv>,
    /// The minor version of the SPIR-V that was read, which is then the lowest.
    pub input_version: u8,
    /// Where spans start in the source, if the module is to say so.
    pub lines: Option<&'a dyn Fn(Span) -> Option<SourceLine>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Output {
    pub words: Vec<u32>,
    /// One for each instruction.
    pub origins: Vec<Origin>,
}

/// What made an instruction.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Origin {
    pub loc: Loc,
    /// The function that it is in, which `loc.inlined_at` belongs to.
    pub function: Option<Name>,
}

impl Output {
    /// The contents of a `.spv` file.
    pub fn bytes(&self) -> Vec<u8> {
        self.words.iter().flat_map(|word| word.to_le_bytes()).collect()
    }

    fn append(&mut self, code: Code, function: Option<&Name>) -> Result<(), Diagnostic> {
        let (words, locs) = code.finish()?;
        self.words.extend(words);
        self.origins.extend(locs.into_iter().map(|loc| Origin { loc, function: function.cloned() }));
        Ok(())
    }
}

/// Writes the entry points of a module, and the functions that they reach. A library, which has the
/// capability `Linkage`, exports every function.
pub fn write(module: &Module, options: &Options<'_>) -> Result<Output, Diagnostic> {
    let is_library = module.capabilities.contains(&Capability::Linkage);
    if module.entry_points.is_empty() && !is_library {
        return Err(Diagnostic::error(Span::NONE, "a SPIR-V module needs an entry point"));
    }
    let is_kernel = kernel::is_kernel(module);
    if let Some(env) = options.env.filter(|_| is_kernel) {
        return Err(Diagnostic::error(
            Span::NONE,
            format!("a kernel is for OpenCL, and cannot be written for `{env}`"),
        ));
    }
    let mut reached = IndexMap::<_, Cow<'_, _>, FxBuildHasher>::default();
    let mut in_fragment_shader = FxHashSet::default();
    for entry in &module.entry_points {
        for func in module.reachable_from(&entry.function) {
            reached.entry(&func.name).or_insert_with(|| expand::expand(func, is_kernel));
            if entry.stage == Stage::Fragment {
                in_fragment_shader.insert(&func.name);
            }
        }
    }
    let exported = module.functions.values().filter(|_| is_library);
    for func in exported.clone() {
        reached.entry(&func.name).or_insert_with(|| expand::expand(func, is_kernel));
    }
    let version = version::choose(module, reached.values().map(AsRef::as_ref), options)?;
    let mut declarations = Declarations::new(version, is_kernel);
    if is_kernel && reached.values().any(|func| kernel::uses_generic_pointers(func)) {
        declarations.requires.capability(Capability::GenericPointer);
    }
    interface::declare(&mut declarations, module);
    exported.for_each(|func| declarations.export(&func.name));

    let mut lines = options.lines.map(Lines::new);
    let mut bodies = Vec::new();
    let mut system_values = FxHashMap::default();
    for (name, func) in reached {
        let func = expand::expand_for(func, version);
        let is_fragment = in_fragment_shader.contains(name);
        let written = flow::write_function(&mut declarations, &func, is_fragment, lines.as_mut())?;
        bodies.push((name, written.code));
        let mut variables = written.system_values;
        // A kernel's strings became variables only just now.
        let strings = func.used_globals().filter(|_| is_kernel && version >= version::SPIRV_1_4);
        variables.extend(strings.map(|global| declarations.global(global)));
        system_values.insert(name, variables);
    }
    let entry_points = interface::entry_points(&mut declarations, module, &system_values);

    let bound = declarations.new_id();
    if bound > MAX_IDS {
        return Err(Diagnostic::error(
            Span::NONE,
            format!("the module passes SPIR-V's limit of {MAX_IDS} ids"),
        ));
    }
    let words = vec![MAGIC_NUMBER, 1 << 16 | u32::from(version) << 8, 0, bound, 0];
    let mut output = Output { words, origins: Vec::new() };
    output.append(declarations.finish(entry_points)?, None)?;
    for (name, code) in bodies {
        output.append(code, Some(name))?;
    }
    Ok(output)
}
