//! Builds the graph for a function's values and variables.
//!
//! A variable that is still in memory has one node, for all that is ever stored to it.

use cranelift_entity::SecondaryMap;
use indexmap::IndexMap;
use lanescope_ir::{
    AtomicOp, Dim, Function, ImageType, Imm, Inst, InstData, Name, Op, Space, Traits, Type, Value, ValueDef,
};
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use super::control::Level;
use super::graph::{Graph, Node};
use super::sources::{Crossing, crossing, of_built_in, of_interface};
use super::summary::Summary;
use super::variance::Variance;
use crate::analysis::place::{Place, pointee};

/// How many instructions a part of a composite, or a term of a sum, is followed back through.
const MAX_TRACE: u32 = 5;

/// What a function's caller has a say in.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Input {
    /// With what it points to, if it is a pointer.
    Param(usize),
    Private(Name),
}

#[derive(Clone, Copy)]
pub(super) struct Variable {
    pub contents: Node,
    /// How many levels it outlives.
    depth: usize,
}

pub(super) struct Walk<'f> {
    pub func: &'f Function,
    pub summary_of: &'f dyn Fn(&Name) -> Option<&'f Summary>,
    pub graph: Graph,
    pub values: SecondaryMap<Value, Node>,
    /// What decides which lanes run each instruction.
    pub reached: SecondaryMap<Inst, Node>,
    pub result: Node,
    pub levels: Vec<Level>,
    /// An input's place here is its number in a [`Variance`].
    pub inputs: IndexMap<Input, Variable, FxBuildHasher>,
    locals: FxHashMap<Value, Variable>,
}

impl<'f> Walk<'f> {
    pub(super) fn over(func: &'f Function, summary_of: &'f dyn Fn(&Name) -> Option<&'f Summary>) -> Walk<'f> {
        let (graph, values, reached, result, levels, inputs, locals) = Default::default();
        let mut walk = Walk { func, summary_of, graph, values, reached, result, levels, inputs, locals };
        for (position, &param) in func.body.params.iter().enumerate() {
            let variable = walk.input(Input::Param(position));
            match func.ty(param).as_pointer() {
                Some(to) if matches!(to.space, Space::Function | Space::Private) => {
                    _ = walk.locals.insert(param, variable)
                }
                _ => walk.values[param] = variable.contents,
            }
        }
        walk.body();
        walk
    }

    fn input(&mut self, input: Input) -> Variable {
        let variance = Variance::of_input(self.inputs.len());
        *self
            .inputs
            .entry(input)
            .or_insert_with(|| Variable { contents: self.graph.open(variance), depth: 0 })
    }

    /// The invocation's own variable that a pointer leads into.
    fn variable(&mut self, pointer: Value) -> Option<Variable> {
        let root = self.func.root_pointer(pointer);
        match self.func.as_global(root) {
            Some(global) if global.space == Space::Private => {
                Some(self.input(Input::Private(global.name.clone())))
            }
            _ => self.locals.get(&root).copied(),
        }
    }

    pub(super) fn inst(&mut self, inst: Inst) {
        let func = self.func;
        let data = &func[inst];
        let node = match (data.op, &data.imm) {
            (Op::Variable, _) => {
                let contents = self.graph.open(Variance::empty());
                self.locals.insert(data.result(), Variable { contents, depth: self.levels.len() });
                Node::UNIFORM
            }
            (Op::LoadDeref, _) => self.load(data.args[0]),
            (Op::StoreDeref, _) => {
                self.note_escapes(&data.args[1..]);
                let stored = self.operands(data, Variance::empty());
                self.variable(data.args[0]).into_iter().for_each(|variable| self.store(variable, stored));
                return;
            }
            (Op::Extract | Op::Swizzle, Imm::Indices(picks)) => {
                let picks = if data.op == Op::Extract { &picks[..1] } else { &picks[..] };
                let parts: SmallVec<[_; 4]> =
                    picks.iter().map(|&pick| self.among(&data.args, pick, MAX_TRACE)).collect();
                let is_nested = data.op == Op::Extract && data.imm.indices().len() > 1;
                let joined = self.graph.join(parts);
                if is_nested { self.graph.part_of(joined) } else { joined }
            }
            (Op::ILt | Op::IGe | Op::ULt | Op::UGe | Op::IEq | Op::INe | Op::ISub, _) => {
                self.difference(data)
            }
            (_, &Imm::SystemValue(built_in)) => self.graph.fixed(of_built_in(built_in)),
            (_, Imm::Callee(name)) if let Some(callee) = (self.summary_of)(name) => self.call(data, callee),
            (_, Imm::Atomic(op, _)) => {
                self.note_escapes(&data.args);
                self.operands(data, if *op == AtomicOp::Load { Variance::UNKNOWN } else { Variance::LANE })
            }
            (op, _) if op.traits().contains(Traits::SUBGROUP) => match crossing(op, data.args.len() > 1) {
                Crossing::Uniform => Node::UNIFORM,
                Crossing::Follows(position) => self.graph.part_of(self.values[data.args[position]]),
                Crossing::Always(variance) => self.graph.fixed(variance),
                Crossing::Local => self.operands(data, Variance::empty()),
            },
            (op, _) if op.is_deref() || matches!(op, Op::ArrayLength | Op::DerefCast) => {
                self.operands(data, Variance::empty())
            }
            (op, imm) => {
                self.note_escapes(&data.args);
                let own = match op {
                    Op::InterpAtCentroid | Op::InterpAtSample | Op::InterpAtOffset => Variance::LANE,
                    Op::ImageLoad if func.ty(data.args[0]).as_image().is_some_and(is_subpass) => {
                        Variance::LANE
                    }
                    Op::ImageLoad => Variance::UNKNOWN,
                    Op::IsHelperInvocation => Variance::LANE,
                    _ if op.is_evaluable()
                        || matches!(imm, Imm::Image(_))
                        || matches!(op, Op::SampledImage | Op::ImageOf) =>
                    {
                        Variance::empty()
                    }
                    _ => Variance::UNKNOWN,
                };
                self.operands(data, own)
            }
        };
        data.results.iter().for_each(|&result| self.values[result] = node);
    }

    fn operands(&mut self, data: &InstData, own: Variance) -> Node {
        let own = self.graph.fixed(own);
        self.graph.join(data.args.iter().map(|&arg| self.values[arg]).chain([own]))
    }

    /// A term on both sides cancels unless a sum overflows, as in a loop from `a + id` to `b + id`.
    fn difference(&mut self, data: &InstData) -> Node {
        let whole = self.operands(data, Variance::empty());
        let [mut left, mut right] = [SmallVec::new(), SmallVec::new()];
        add_terms(self.func, data.args[0], MAX_TRACE, &mut left);
        add_terms(self.func, data.args[1], MAX_TRACE, &mut right);
        let is_common = |term: &&Value| left.contains(term) && right.contains(term);
        if left.iter().filter(is_common).all(|&term| self.values[term] == Node::UNIFORM) {
            return whole;
        }
        let (vague, rest) =
            (self.graph.part_of(whole), left.iter().chain(&right).filter(|term| !is_common(term)));
        self.graph.join(rest.map(|&term| self.values[term]).chain([vague]))
    }

    /// All lanes that read one place in memory that they share get one value.
    fn load(&mut self, pointer: Value) -> Node {
        let (func, place) = (self.func, Place::of(self.func, pointer));
        let contents = match place.space {
            // Lanes that run apart may read it before and after another's write.
            Space::Storage | Space::Shared | Space::Physical | Space::Global if place.is_volatile => {
                self.graph.fixed(Variance::UNKNOWN)
            }
            Space::Uniform | Space::Storage | Space::PushConstant | Space::Shared | Space::Handle => {
                Node::UNIFORM
            }
            Space::Physical | Space::Global | Space::Constant => Node::UNIFORM,
            // One subgroup may run rays that have different records.
            Space::ShaderRecord => self.graph.fixed(Variance::UNKNOWN),
            Space::Input | Space::Output => self.graph.fixed(of_interface(func, pointer)),
            _ if place.is_constant_table(func) => Node::UNIFORM,
            _ => match self.variable(pointer) {
                Some(variable) if !place.steps.is_empty() && is_record(pointee(func, place.root)) => {
                    self.graph.part_of(variable.contents)
                }
                Some(variable) => variable.contents,
                None => self.graph.fixed(Variance::UNKNOWN),
            },
        };
        self.graph.join([contents, self.values[pointer]])
    }

    /// The lanes that pass a store by keep what they had.
    fn store(&mut self, variable: Variable, stored: Node) {
        let parted = self.parted(variable.depth);
        self.graph.feed(stored, variable.contents);
        self.graph.feed(parted, variable.contents);
    }

    /// Anything may be stored through a pointer that is handed on.
    pub(super) fn note_escapes(&mut self, values: &[Value]) {
        let func = self.func;
        for &pointer in values.iter().filter(|&&value| func.ty(value).as_pointer().is_some()) {
            if let Some(variable) = self.variable(pointer) {
                let unknown = self.graph.fixed(Variance::UNKNOWN);
                self.graph.feed(unknown, variable.contents);
            }
        }
    }

    /// Part `index` of a composite, or of two vectors that are numbered end to end.
    fn among(&mut self, wholes: &[Value], mut index: u32, trace: u32) -> Node {
        for &whole in wholes {
            match self.func.ty(whole).as_vector().and_then(|(_, count)| index.checked_sub(count.into())) {
                Some(beyond) => index = beyond,
                None => return self.part(whole, index, trace),
            }
        }
        Node::UNIFORM
    }

    /// One component, column, element or member may be uniform when the whole is not.
    fn part(&mut self, whole: Value, index: u32, trace: u32) -> Node {
        let (func, node) = (self.func, self.values[whole]);
        let source = func.producer(whole).filter(|_| trace > 0 && node != Node::UNIFORM);
        let is_vector = matches!(func.ty(whole), Type::Vector(..));
        match source.map(|source| (source.op, &source.imm, &source.args[..])) {
            Some((_, &Imm::SystemValue(built_in), _))
                if is_vector && of_built_in(built_in) == Variance::ANY_AXIS =>
            {
                self.graph.fixed(Variance::AXES[index as usize % 3])
            }
            Some((Op::Construct, _, parts)) if is_vector => self.among(parts, index, trace - 1),
            Some((Op::Construct, _, parts)) => {
                parts.get(index as usize).map_or(node, |&part| self.values[part])
            }
            Some((Op::Swizzle, picks, sources)) => {
                self.among(sources, picks.indices()[index as usize], trace - 1)
            }
            Some((Op::Insert, path, &[old, _])) if path.indices()[0] != index => {
                self.part(old, index, trace - 1)
            }
            Some((Op::Insert, path, &[_, new])) if path.indices().len() == 1 => self.values[new],
            Some((op, _, args)) if is_vector && op.works_by_component() => {
                let parts: SmallVec<[_; 3]> =
                    args.iter().map(|&arg| self.part(arg, index, trace - 1)).collect();
                self.graph.join(parts)
            }
            _ if is_record(func.ty(whole)) => self.graph.part_of(node),
            _ => node,
        }
    }

    fn call(&mut self, call: &InstData, callee: &Summary) -> Node {
        for (input, variance) in &callee.inputs {
            let variable = match input {
                Input::Param(position) => call.args.get(*position).and_then(|&arg| self.variable(arg)),
                Input::Private(_) => Some(self.input(input.clone())),
            };
            if let Some((variable, variance)) = variable.zip(*variance) {
                let stored = self.at_call(call, callee, variance);
                self.store(variable, stored);
            }
        }
        self.at_call(call, callee, callee.result)
    }

    /// A variance in terms of a callee's inputs, at one call.
    pub(super) fn at_call(&mut self, call: &InstData, callee: &Summary, variance: Variance) -> Node {
        let mut sources = SmallVec::<[Node; 4]>::from_elem(self.graph.fixed(variance.without_inputs()), 1);
        for (input, _) in variance.inputs().map(|index| &callee.inputs[index]) {
            match *input {
                Input::Private(_) => sources.push(self.input(input.clone()).contents),
                Input::Param(position) => {
                    let Some(&arg) = call.args.get(position) else { continue };
                    sources.push(self.values[arg]);
                    sources.extend(self.variable(arg).map(|variable| variable.contents));
                }
            }
        }
        self.graph.join(sources)
    }
}

/// What an integer is the sum of. A loop's parameter is taken as it starts.
fn add_terms(func: &Function, value: Value, trace: u32, terms: &mut SmallVec<[Value; 8]>) {
    let parts = match func[value].def {
        _ if trace == 0 => None,
        ValueDef::Result(inst) if func[inst].op == Op::IAdd => Some(&func[inst].args[..]),
        ValueDef::Param(Some(inst)) if func[inst].op == Op::Loop => {
            let position = func[inst].regions[0].params.iter().position(|&param| param == value);
            position.map(|position| &func[inst].args[position..=position])
        }
        _ => None,
    };
    match parts {
        Some(parts) => parts.iter().for_each(|&part| add_terms(func, part, trace - 1, terms)),
        None => terms.push(value),
    }
}

fn is_subpass(image: ImageType) -> bool {
    image.dim == Dim::Subpass
}

/// Whether its parts have meanings of their own, so that nothing about one follows from another.
fn is_record(ty: &Type) -> bool {
    ty.without_arrays().as_struct().is_some()
}
