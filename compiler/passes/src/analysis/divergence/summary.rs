//! What a function's divergence is in terms of its inputs, and the warnings that follow.
//!
//! A call uses its callee's summary, so nothing is inlined, and an edit that leaves a summary as it
//! was concerns no caller.

use cranelift_entity::EntitySet;
use indexmap::IndexMap;
use lanescope_ir::{
    DescriptorIndexing, Dim, Function, Imm, Inst, InstData, InstFlags, Name, Op, Scope, Space, Stage, Traits,
    Value,
};
use lanescope_source::{Code, Diagnostic, Span};
use rustc_hash::FxBuildHasher;

use super::graph::Node;
use super::variance::Variance;
use super::walk::{Input, Walk};
use crate::optimise::{fold, number_values, split_aggregates, variables_to_ssa};

/// A summary keeps no more hazards than this, so that a long chain of calls stays linear.
const MAX_HAZARDS: usize = 1024;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Summary {
    /// Each with the variance of what is stored to it, if that adds anything.
    pub(super) inputs: Vec<(Input, Option<Variance>)>,
    pub(super) result: Variance,
    /// Its own, and those of all that it calls.
    hazards: Vec<Hazard>,
}

/// An instruction that needs something to be the same among invocations.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Hazard {
    kind: Kind,
    at: Span,
    /// Of the control flow that leads to it, or of its index.
    variance: Variance,
    /// The condition that is most to blame.
    condition: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Kind {
    Barrier,
    Derivative,
    Sample,
    Descriptor,
}

fn hazard_of(func: &Function, inst: &InstData) -> Option<Kind> {
    match (inst.op, &inst.imm) {
        (_, Imm::Barrier { execution: Some(Scope::Workgroup), .. }) => Some(Kind::Barrier),
        (Op::DerefIndex, _) => {
            let array = func.ty(inst.args[0]).as_pointer()?;
            let is_descriptors = array.pointee.without_arrays().is_handle()
                || (matches!(array.space, Space::Uniform | Space::Storage)
                    && func.as_global(inst.args[0]).is_some());
            (is_descriptors && func.as_constant(inst.args[1]).is_none()).then_some(Kind::Descriptor)
        }
        _ if !inst.traits().contains(Traits::DERIVATIVE) => None,
        // The level makes no difference to an image with only one, as a shadow map all but always is.
        (Op::TexSample, _) => func
            .ty(inst.args[0])
            .as_image()
            .filter(|image| !image.depth && image.dim != Dim::Rect)
            .map(|_| Kind::Sample),
        _ => Some(Kind::Derivative),
    }
}

/// Whether a function itself has anything that a warning could be about.
pub fn has_hazards(func: &Function) -> bool {
    func.walk().any(|inst| hazard_of(func, &func[inst]).is_some())
}

impl Summary {
    /// `func` may be as a front end made it. What a callee with no summary gives is unknown.
    pub fn of<'s>(func: &Function, summary_of: impl Fn(&Name) -> Option<&'s Summary>) -> Summary {
        let mut func = func.clone();
        for pass in [split_aggregates, variables_to_ssa, fold, number_values] {
            pass(&mut func);
        }
        let summary_of = |name: &Name| summary_of(name);
        let mut walk = Walk::over(&func, &summary_of);
        let mut harmless = marked_non_uniform(&func);
        shadow_lookups(&func).for_each(|sample| _ = harmless.insert(sample));
        let mut found = IndexMap::<_, Vec<_>, FxBuildHasher>::default();
        for inst in func.walk() {
            walk.hazards(inst, &harmless, &mut |kind, at, needs| {
                found.entry((kind, at)).or_default().push(needs)
            });
        }
        let found = found.into_iter().map(|(key, needs)| {
            let (nodes, operands): (Vec<_>, Vec<_>) = needs.into_iter().unzip();
            (key, walk.graph.join(nodes), operands.into_iter().collect::<Option<Vec<_>>>())
        });
        let (found, solution) = (found.collect::<Vec<_>>(), walk.graph.solve());
        let hazards = found.into_iter().filter_map(|((kind, at), node, operands)| {
            let matters = operands.is_none_or(|operands| {
                operands.iter().any(|&operand| !solution.variance(operand).is_empty())
            });
            matters.then(|| Hazard {
                kind,
                at,
                variance: solution.variance(node),
                condition: solution.blame(node),
            })
        });
        let inputs = walk.inputs.iter().enumerate().map(|(index, (input, variable))| {
            let variance = solution.variance(variable.contents);
            (input.clone(), Some(variance).filter(|&variance| variance != Variance::of_input(index)))
        });
        Summary {
            inputs: inputs.collect(),
            result: solution.variance(walk.result),
            hazards: hazards.take(MAX_HAZARDS).collect(),
        }
    }

    /// The warnings for an entry point with this summary. An extent that is not known is `None`.
    pub fn warnings(
        &self,
        stage: Stage,
        workgroup_size: [Option<u32>; 3],
        indexing: DescriptorIndexing,
    ) -> Vec<Diagnostic> {
        let long_axes =
            Variance::AXES.into_iter().zip(workgroup_size).filter(|&(_, extent)| extent != Some(1));
        let axes: Variance = long_axes.map(|(axis, _)| axis).collect();
        let is_alone = stage.has_workgroups() && axes.is_empty();
        // One branch or early `return` may have many samples or barriers under it, and is one cause.
        let mut groups = IndexMap::<_, Vec<_>, FxBuildHasher>::default();
        for hazard in self
            .hazards
            .iter()
            .filter(|hazard| !is_alone && hazard.variance.intersects(hazard.kind.harmed_by(axes, indexing)))
        {
            let has_own_cause = hazard.kind == Kind::Descriptor || hazard.condition.is_none();
            let place = if has_own_cause { hazard.at } else { hazard.condition };
            groups.entry((hazard.kind.code(), place)).or_default().push(hazard);
        }
        groups.into_values().map(|group| group[0].warning(group.len() - 1, indexing)).collect()
    }
}

impl Kind {
    fn code(self) -> Code {
        match self {
            Kind::Barrier => Code::DivergentBarrier,
            Kind::Derivative | Kind::Sample => Code::DivergentDerivative,
            Kind::Descriptor => Code::DivergentDescriptor,
        }
    }

    /// `axes` are those along which the workgroup has several invocations.
    fn harmed_by(self, axes: Variance, indexing: DescriptorIndexing) -> Variance {
        match (self, indexing) {
            (Kind::Barrier, _) => axes | Variance::LANE | Variance::SUBGROUP,
            (Kind::Derivative | Kind::Sample, _) => axes | Variance::LANE,
            (Kind::Descriptor, DescriptorIndexing::WhenMarked) => axes | Variance::LANE | Variance::PRIMITIVE,
            // With no mark to forget, a flat index is how a draw's own number reaches its fragments.
            (Kind::Descriptor, DescriptorIndexing::Never) => axes | Variance::LANE,
            (Kind::Descriptor, DescriptorIndexing::Always) => Variance::empty(),
        }
    }
}

impl Hazard {
    /// It stands for that many `others` too.
    fn warning(&self, others: usize, indexing: DescriptorIndexing) -> Diagnostic {
        let (message, advice): (_, &[_]) = match self.kind {
            Kind::Barrier => (
                "this barrier is under divergent control flow",
                &["every invocation of the workgroup has to reach it, or the device may hang"],
            ),
            Kind::Derivative => (
                "this derivative is under divergent control flow",
                &["it is undefined where only some pixels of a quad reach it; take it before the branch"],
            ),
            Kind::Sample => (
                "this sample takes its level from derivatives, under divergent control flow",
                &[
                    "the level is undefined where only some pixels of a quad reach it",
                    "sample before the branch, or use `textureGrad`; for an image with one level, `textureLod`",
                ],
            ),
            Kind::Descriptor if indexing == DescriptorIndexing::Never => (
                "this index is divergent, and OpenGL needs it to be the same in every invocation",
                &["a device may use one invocation's element for the others too"],
            ),
            Kind::Descriptor => (
                "this descriptor's index is divergent, and is not marked `nonuniformEXT`",
                &["without the mark, a device may use one invocation's descriptor for the others too"],
            ),
        };
        let mut warning = Diagnostic::warning(self.kind.code(), self.at, message);
        warning.notes.extend(advice.iter().map(|&note| note.to_owned()));
        warning
            .notes
            .extend((others > 0).then(|| format!("the same goes for {others} more under this condition")));
        if self.condition.is_none() || self.kind == Kind::Descriptor {
            return warning;
        }
        warning.with_label(self.condition, "this differs among invocations")
    }
}

/// What has to be uniform, and an operand that makes that needless if it is uniform itself.
type Needs = (Node, Option<Node>);

impl Walk<'_> {
    fn hazards(
        &mut self,
        inst: Inst,
        harmless: &EntitySet<Value>,
        found: &mut impl FnMut(Kind, Span, Needs),
    ) {
        let (data, reached) = (&self.func[inst], self.reached[inst]);
        if let Imm::Callee(name) = &data.imm
            && let Some(callee) = (self.summary_of)(name)
        {
            for &Hazard { kind, at, variance, condition } in &callee.hazards {
                let within = self.at_call(data, callee, variance);
                let within = self.graph.condition(within, condition);
                let node = if kind == Kind::Descriptor { within } else { self.graph.join([within, reached]) };
                found(kind, at, (node, None));
            }
        }
        let Some(kind) = hazard_of(self.func, data) else { return };
        let needs = match kind {
            Kind::Descriptor | Kind::Sample if harmless.contains(data.result()) => return,
            Kind::Descriptor => (self.values[data.args[1]], Some(self.values[data.args[1]])),
            Kind::Barrier => (reached, None),
            _ => (
                reached,
                data.args
                    .get(usize::from(matches!(data.imm, Imm::Image(_))))
                    .map(|&operand| self.values[operand]),
            ),
        };
        found(kind, data.loc.span, needs);
    }
}

/// The values that are marked, and the descriptors that those were made from.
fn marked_non_uniform(func: &Function) -> EntitySet<Value> {
    let is_marked = |inst: &&InstData| inst.flags.contains(InstFlags::NON_UNIFORM);
    let mut pending: Vec<_> =
        func.walk().map(|inst| &func[inst]).filter(is_marked).flat_map(|inst| &inst.results).collect();
    let mut marked = EntitySet::new();
    while let Some(&value) = pending.pop() {
        if marked.insert(value) {
            let sources = func.producer(value).into_iter().flat_map(|inst| &inst.args);
            pending.extend(
                sources.filter(|&&arg| func.ty(arg).is_handle() || func.ty(arg).as_pointer().is_some()),
            );
        }
    }
    marked
}

/// The samples whose first channel is only compared, and whose others are unused. That is how a
/// shadow map is read without a comparing sampler.
fn shadow_lookups(func: &Function) -> impl Iterator<Item = Value> {
    let mut has_other_use = EntitySet::new();
    let is_sample = |value| func.producer(value).is_some_and(|inst| inst.op == Op::TexSample);
    for inst in func.walk().map(|inst| &func[inst]) {
        for &arg in &inst.args {
            match func.producer(arg).filter(|source| source.op == Op::Extract && is_sample(source.args[0])) {
                Some(_) if matches!(inst.op, Op::FLt | Op::FGe | Op::FStep) => {}
                Some(channel) => _ = has_other_use.insert(channel.args[0]),
                None if inst.op == Op::Extract && inst.imm.indices() == [0] => {}
                None => _ = has_other_use.insert(arg),
            }
        }
    }
    let samples = func.walk().filter(|&inst| func[inst].op == Op::TexSample).map(|inst| func[inst].result());
    samples.filter(move |&sample| !has_other_use.contains(sample))
}
