//! Writes a validated module as SPIR-V for Vulkan or for OpenCL, in one pass over each function.
//!
//! The control flow has to be what SPIR-V can express, as [`joins`] describes. The same module
//! always gives the same words.

mod code;
mod constants;
mod debug;
mod debug_types;
mod declarations;
mod exact_signs;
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
mod precision;
mod requirements;
mod signs;
mod types;
mod version;

use std::borrow::Cow;

use indexmap::IndexMap;
use lanescope_ir::{Capability, Loc, Module, Name, Stage, TargetEnv};
use lanescope_source::{Code, Diagnostic, Span};
use rspirv::spirv::MAGIC_NUMBER;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use crate::words::{HEADER_WORDS, instructions};
use code::Section;
use debug::DebugWriter;
pub use debug::{DebugOptions, SourceLine};
use declarations::Declarations;
use interface::Reach;

/// The most ids that every consumer has to take.
const MAX_IDS: u32 = 4_194_303;

#[derive(Clone, Copy, Default)]
pub struct Options<'a> {
    /// With none, the module gets the lowest version that it needs.
    pub env: Option<TargetEnv>,
    /// The minor version of the SPIR-V that was read, which is then the lowest.
    pub input_version: u8,
    /// The minor version to write, in place of the newest that `env` takes.
    pub version: Option<u8>,
    pub strips_names: bool,
    /// Each integer has the sign that its instructions take it to have, as a translator needs.
    pub has_exact_signs: bool,
    pub debug: Option<DebugOptions<'a>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Output {
    pub words: Vec<u32>,
    /// One for each instruction.
    pub(crate) locs: Vec<Loc>,
    /// In order, each with the index of its first instruction.
    pub(crate) functions: Vec<(usize, Name)>,
}

/// What made an instruction.
pub(crate) struct Origin<'a> {
    pub loc: Loc,
    /// The function that it is in, which `loc.inlined_at` belongs to.
    pub function: Option<&'a Name>,
}

impl Output {
    /// The contents of a `.spv` file.
    pub fn bytes(&self) -> Vec<u8> {
        self.words.iter().flat_map(|word| word.to_le_bytes()).collect()
    }

    /// Each instruction of a function, by its offset in bytes, with that function and the place that made it.
    pub fn places(&self) -> impl Iterator<Item = (u32, &Name, Loc)> {
        let offsets = instructions(&self.words)
            .scan(HEADER_WORDS, |next, words| Some(4 * std::mem::replace(next, *next + words.len()) as u32));
        offsets.enumerate().filter_map(|(index, offset)| {
            let Origin { loc, function } = self.origin(index);
            Some((offset, function?, loc))
        })
    }

    pub(crate) fn origin(&self, instruction: usize) -> Origin<'_> {
        let started = self.functions.partition_point(|&(first, _)| first <= instruction);
        Origin {
            loc: self.locs[instruction],
            function: self.functions[..started].last().map(|(_, name)| name),
        }
    }

    fn assemble(
        header: [u32; HEADER_WORDS],
        parts: &[(Option<&Name>, Section)],
    ) -> Result<Output, Diagnostic> {
        let (mut words, mut locs, mut functions) = (vec![&header[..]], Vec::new(), Vec::new());
        let mut instructions = 0;
        for (name, code) in parts {
            let (own_words, own_locs) = code.finish()?;
            functions.extend(name.map(|name| (instructions, name.clone())));
            instructions += own_locs.len();
            words.push(own_words);
            locs.push(own_locs);
        }
        Ok(Output { words: words.concat(), locs: locs.concat(), functions })
    }
}

/// Writes the entry points of a module, and the functions that they reach. A library, which has the
/// capability `Linkage`, exports every function.
pub fn write(module: &Module, options: &Options<'_>) -> Result<Output, Diagnostic> {
    let is_library = module.capabilities.contains(&Capability::Linkage);
    if module.entry_points.is_empty() && !is_library {
        return Err(Diagnostic::error(Code::Link, Span::NONE, "a SPIR-V module needs an entry point"));
    }
    let is_kernel = kernel::is_kernel(module);
    if let Some(env) = options.env.filter(|_| is_kernel) {
        return Err(Diagnostic::error(
            Code::Unsupported,
            Span::NONE,
            format!("a kernel is for OpenCL, and cannot be written for `{env}`"),
        ));
    }
    let mut reached = IndexMap::<_, Cow<'_, _>, FxBuildHasher>::default();
    let mut in_fragment_shader = FxHashSet::default();
    let entries: Vec<_> = module.entry_points.iter().map(|entry| Reach::of(module, entry)).collect();
    for Reach { entry, functions, .. } in &entries {
        for func in functions {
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
    declarations.strips_names = options.strips_names;
    declarations.has_exact_signs = options.has_exact_signs;
    if is_kernel && reached.values().any(|func| kernel::uses_generic_pointers(func)) {
        declarations.requires.capability(Capability::GenericPointer);
    }
    interface::declare(&mut declarations, module, &entries);
    exported.for_each(|func| declarations.export(&func.name));

    let mut debug = options.debug.map(|debug| DebugWriter::new(&mut declarations, debug));
    if debug.as_ref().is_none_or(|debug| !debug.states_language()) {
        module
            .source
            .into_iter()
            .for_each(|(language, version)| declarations.source(language, version, None));
    }
    let mut parts = Vec::new();
    let mut system_values = FxHashMap::default();
    for (name, func) in reached {
        let func = expand::expand_for(func, version);
        let is_fragment = in_fragment_shader.contains(name);
        let written = flow::write_function(&mut declarations, &func, is_fragment, debug.as_mut())?;
        parts.push((Some(name), written.code));
        let mut variables = written.system_values;
        // A kernel's strings became variables only just now.
        if is_kernel && version >= version::SPIRV_1_4 {
            variables.extend(func.used_globals().map(|global| declarations.global(global)));
        }
        system_values.insert(name, variables);
    }
    if let Some(debug) = &mut debug {
        debug.entry_points(&mut declarations, module);
    }
    let entry_points = interface::entry_points(&mut declarations, module, &entries, &system_values);

    let bound = declarations.new_id();
    if bound > MAX_IDS {
        return Err(Diagnostic::error(
            Code::Limit,
            Span::NONE,
            format!("the module passes SPIR-V's limit of {MAX_IDS} ids"),
        ));
    }
    parts.insert(0, (None, declarations.finish(entry_points)?));
    Output::assemble([MAGIC_NUMBER, 1 << 16 | u32::from(version) << 8, 0, bound, 0], &parts)
}
