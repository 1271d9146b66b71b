//! Reads SPIR-V into the IR, in steps that a caller can cache one by one.
//!
//! An [`Outline`] cuts the module into [`Piece`]s. [`Declarations`] come from the first of those, each
//! [`Function`] from them and its own piece, and [`link`] makes the module. Time is linear in the input,
//! nothing is allocated by a count that the input states, and no input causes a panic. The reader checks
//! what it has to understand, which is much less than `spirv-val` does.

mod arithmetic;
mod binary;
mod body;
mod constants;
mod debug;
mod declarations;
mod emit;
mod flow;
mod glsl;
mod graph;
mod image;
mod interface;
mod irreducible;
mod lines;
mod memory;
mod opaque;
mod opencl;
mod outline;
mod piece;
mod plan;
mod scope;
mod subgroups;
mod term;
mod types;
mod untyped;
mod variable_pointers;

use std::sync::Arc;

use lanescope_ir::{Function, Module, Name, Space, validate};
use lanescope_source::{Code, Diagnostic};
use rustc_hash::{FxHashMap, FxHashSet};

pub use binary::{version, words};
pub use declarations::Declarations;
pub use lines::SourceLines;
pub use outline::Outline;
pub use piece::Piece;

/// The broken rule, in words that lack only a place.
type Read<T> = Result<T, String>;

const MISFIT: &str = "the types of the operands and the result do not fit the instruction";

/// How often a module with variable pointers is translated, at most, to find where they point.
const MAX_ROUNDS: usize = 32;

/// `functions` is asked only for a module with variable pointers, since those tie its functions together.
pub fn declarations<'o>(
    piece: &Piece,
    functions: impl FnOnce() -> &'o [Result<Piece, Diagnostic>],
) -> Result<Declarations, Diagnostic> {
    let mut module = Declarations::of(piece)?;
    let functions = if module.varies(Space::Storage) { functions() } else { &[] };
    for _ in 0..MAX_ROUNDS {
        let known = module.places.len();
        for piece in functions.iter().flatten() {
            if let Ok(Some((_, Some(places)))) = body::translate(&module, piece) {
                module.places = places;
            }
        }
        if module.places.len() == known {
            return Ok(module);
        }
    }
    Err(piece.error(
        0,
        format!(
            "variable pointers are derived from each other over more than the limit of {MAX_ROUNDS} levels"
        ),
    ))
}

/// A valid function, or `None` for one that is only declared.
pub fn function(declarations: &Declarations, piece: &Piece) -> Result<Option<Function>, Diagnostic> {
    Ok(body::translate(declarations, piece)?.map(|(func, _)| func))
}

/// A function of the maths library that kernels call, by its name in the IR.
pub fn library_function(name: &str) -> Option<Arc<Function>> {
    opencl::library::function(name)
}

/// A valid module of the functions that have bodies, and of the parts of the library that they call.
pub fn link(declarations: &Declarations, functions: &[Arc<Function>]) -> Result<Module, Diagnostic> {
    let mut module = Module {
        capabilities: declarations.kept_capabilities(),
        entry_points: declarations.entry_points.clone(),
        extensions: declarations.chosen_extensions(),
        source: declarations.source,
        globals: declarations.unlisted_globals(),
        spec_constants: declarations.spec_constants(),
        ..Module::default()
    };
    let by_name: FxHashMap<&Name, _> = functions.iter().map(|func| (&func.name, func)).collect();
    let calls_of = |func: &Arc<Function>| {
        let calls = func.walk().map(|inst| &func[inst]);
        let calls = calls.flat_map(|inst| inst.imm.functions().map(|name| (name.clone(), inst.loc.span)));
        (func.clone(), calls.collect::<Vec<_>>().into_iter())
    };
    let mut started = FxHashSet::default();
    for root in functions {
        let mut path = Vec::from_iter(started.insert(root.name.clone()).then(|| calls_of(root)));
        while let Some((caller, calls)) = path.last_mut() {
            match calls.next() {
                Some((name, _)) if module.functions.contains_key(&name) => {}
                Some((name, at)) if !started.insert(name.clone()) => {
                    return Err(Diagnostic::error(
                        Code::SpirvInput,
                        at,
                        format!("this call of `{name}` is recursive"),
                    ));
                }
                Some((name, at)) => {
                    let callee =
                        by_name.get(&name).map(|&func| func.clone()).or_else(|| library_function(&name));
                    let missing = || {
                        Diagnostic::error(
                            Code::SpirvInput,
                            at,
                            format!("`{name}` has no body, and linking modules is not supported"),
                        )
                    };
                    path.push(calls_of(&callee.ok_or_else(missing)?));
                }
                None => {
                    module.add_function(caller.clone());
                    path.pop();
                }
            }
        }
    }
    validate(&module).map(|()| module)
}

/// All the steps at once. Gives the first fault otherwise.
pub fn module(outline: &Outline) -> Result<Module, Diagnostic> {
    let declarations = declarations(outline.declarations().map_err(Clone::clone)?, || outline.functions())?;
    let mut functions = Vec::new();
    for piece in outline.functions() {
        functions.extend(function(&declarations, piece.as_ref().map_err(Clone::clone)?)?.map(Arc::new));
    }
    link(&declarations, &functions)
}
