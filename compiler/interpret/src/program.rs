//! The code that a machine runs, which no step changes and clones share.

use std::sync::Arc;

use cranelift_entity::PrimaryMap;
use lanescope_ir::{EntryPoint, Function, Hardware, Inst, InstData, Loc, Module, Op, Space, Type};

use crate::flow::OpenRegion;
use crate::inspect::Location;

/// What a step needs to know of the instruction that it starts at.
#[derive(Clone, Copy)]
pub(crate) struct Step {
    pub statement: Option<Loc>,
    /// How many instructions it runs. The expansion of a composite one is one step between its branches.
    pub length: usize,
    /// The opcode before expansion.
    pub origin: Op,
    pub reach: Reach,
}

/// Whose memory an instruction may access.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reach {
    /// Its own invocation's, or none.
    Private,
    Shared,
}

impl Reach {
    fn of(func: &Function, inst: &InstData) -> Reach {
        match inst.args.first().map(|&first| func.ty(first)) {
            Some(Type::Pointer(to)) if matches!(to.space, Space::Function | Space::Private) => Reach::Private,
            Some(Type::Pointer(_) | Type::Image(_) | Type::SampledImage(_)) => Reach::Shared,
            _ => Reach::Private,
        }
    }
}

pub(crate) struct Program {
    /// The functions that the entry point reaches, with their composite instructions expanded.
    pub module: Module,
    /// For each function.
    pub steps: Vec<PrimaryMap<Inst, Step>>,
    pub entry: EntryPoint,
    /// The number of the entry point's function.
    pub main: usize,
}

impl Program {
    pub(crate) fn new(original: &Module, entry: &EntryPoint) -> Program {
        let (mut module, mut steps) = (Module::default(), Vec::new());
        for written in original.reachable_from(&entry.function) {
            let mut func = Function::clone(written);
            let expansions = func.expand(Hardware::REFERENCE);
            let mut own: PrimaryMap<_, _> = func
                .insts
                .iter()
                .map(|(inst, data)| Step {
                    statement: statement_of(&func, data.loc)
                        .filter(|&own| !closes_own_statement(&func, data, own)),
                    length: 1,
                    origin: written[expansions.origin(inst)].op,
                    reach: Reach::of(&func, data),
                })
                .collect();
            let order: Vec<_> = func.walk().collect();
            let is_plain = |inst: Inst| !func[inst].op.is_construct() && !func[inst].op.is_terminator();
            let are_one = |a, b| expansions.origin(a) == expansions.origin(b) && is_plain(a) && is_plain(b);
            for parts in order.chunk_by(|&a, &b| are_one(a, b)) {
                own[parts[0]].length = parts.len();
            }
            steps.push(own);
            module.add_function(Arc::new(func));
        }
        let main = module.functions.get_index_of(&entry.function).expect("the module is valid");
        Program { module, steps, entry: entry.clone(), main }
    }

    pub(crate) fn function(&self, index: usize) -> &Function {
        &self.module.functions[index]
    }

    pub(crate) fn location(&self, open: &OpenRegion) -> Location<'_> {
        let function = self.function(open.function);
        Location { function, inst: open.rest(function)[0] }
    }
}

/// Where the function does not list its statements, or the code was inlined, each span counts as one.
fn statement_of(func: &Function, loc: Loc) -> Option<Loc> {
    let is_listed = !func.debug.statements.is_empty() && loc.inlined_at.is_none();
    let span = if is_listed { func.debug.statement_at(loc.span)? } else { loc.span };
    (!span.is_none()).then_some(Loc { span, ..loc })
}

/// The jump at the end of an arm has the place of its `if`, and does not begin that again.
fn closes_own_statement(func: &Function, inst: &InstData, own: Loc) -> bool {
    inst.imm.target().is_some_and(|construct| statement_of(func, func[construct].loc) == Some(own))
}
