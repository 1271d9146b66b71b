//! Says what each subgroup operation of a function becomes, and why.

use lanescope_ir::text::{Line, Listing, Printer};
use lanescope_ir::{Function, Imm, Inst, InstData, Loc, Op, Region};
use lanescope_source::Span;

use super::profile::Machine;
use super::rewrite::{Replacement, lower_observed};
use super::rule::Rule;
use crate::analysis::divergence::Divergence;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Lowering {
    /// In the function that was reported on, as is `loc.inlined_at`.
    pub inst: Inst,
    pub loc: Loc,
    /// Such as `reduce<fadd> of f32x2`.
    pub operation: String,
    /// In the order in which they first applied. Empty if the operation is native.
    pub rules: Vec<Rule>,
    /// In the IR's text form, before any optimisation.
    pub code: String,
    /// Without the jumps that end regions.
    pub instructions: usize,
    /// Whether it may run under divergent control flow.
    pub is_divergent: bool,
}

/// The subgroup operations of a function that has not been lowered, in order.
pub fn report(func: &Function, machine: &Machine, optimises: bool) -> Vec<Lowering> {
    let (mut lowerings, divergence) = (Vec::new(), Divergence::of(func));
    lower_observed(
        &mut func.clone(),
        machine,
        optimises,
        |func, inst, Replacement { rules, insts, value }| {
            let region = Region { params: Vec::new(), insts };
            let code = match func.as_constant(value) {
                _ if !region.insts.is_empty() => Printer::default().insts(func, &region.insts).text,
                Some(constant) => format!("// the constant {constant}\n"),
                None => "// its operand\n".into(),
            };
            lowerings.push(Lowering {
                inst,
                loc: func[inst].loc,
                operation: describe(func, &func[inst]),
                rules,
                code,
                instructions: func
                    .walk_region(&region)
                    .filter(|&inst| !func[inst].op.is_terminator())
                    .count(),
                is_divergent: divergence.is_under_divergent_control(inst),
            });
        },
    );
    lowerings
}

fn describe(func: &Function, inst: &InstData) -> String {
    let name = match inst.imm {
        Imm::SystemValue(built_in) => format!("{built_in:?}"),
        Imm::Reduction(operator) => format!("{}<{}>", inst.op.name(), operator.name()),
        _ => inst.op.name().into(),
    };
    match (inst.op, &inst.args[..]) {
        (Op::Reduce, &[value, cluster]) | (Op::Rotate, &[value, _, cluster]) => {
            let size = func.as_uint(cluster).map(|size| format!(" of {size}")).unwrap_or_default();
            format!("{name} of {} in clusters{size}", func.ty(value))
        }
        (_, &[value, ..]) => format!("{name} of {}", func.ty(value)),
        (_, []) => name,
    }
}

impl Lowering {
    /// Such as `lowered by reduce, relative_shuffle to 31 instructions`, or `native`.
    pub fn summary(&self) -> String {
        if self.rules.is_empty() {
            return "native".into();
        }
        let names: Vec<_> = self.rules.iter().map(|rule| rule.name()).collect();
        let plural = if self.instructions == 1 { "" } else { "s" };
        format!("lowered by {} to {} instruction{plural}", names.join(", "), self.instructions)
    }

    pub fn flow(&self) -> &'static str {
        if self.is_divergent { "under divergent control flow" } else { "under uniform control flow" }
    }

    /// A sentence for each rule, on why the machine needs it.
    pub fn reasons(&self, machine: &Machine) -> impl Iterator<Item = String> {
        let name = machine.profile().map_or("the target", |profile| &profile.name);
        self.rules.iter().map(move |rule| format!("{}: {}", rule.name(), rule.reason(name)))
    }
}

/// The text of the `subgroups` view. `quote` gives one line that shows where a span is, and its source.
pub fn render(lowerings: &[Lowering], machine: &Machine, quote: impl Fn(Span) -> Option<String>) -> Listing {
    let mut listing = Listing::default();
    let mut add = |loc: Loc, text: &str| {
        for line in text.split('\n') {
            listing.text.extend([line.trim_end(), "\n"]);
            listing.lines.push(Line { loc, ..Line::default() });
        }
    };
    let profile = machine.profile().map(|profile| format!("{} ({})", profile.name, profile.description));
    let size = machine.size().map_or("unknown".into(), |size| size.to_string());
    add(
        Loc::default(),
        &format!("// profile: {}", profile.as_deref().unwrap_or("none, so every operation is native")),
    );
    add(Loc::default(), &format!("// subgroup size: {size}"));
    if lowerings.is_empty() {
        add(Loc::default(), "\n// no subgroup operations");
    }
    for lowering @ Lowering { loc, .. } in lowerings {
        add(Loc::default(), "");
        let heading = format!("{}: {}", lowering.operation, lowering.summary());
        let reasons = lowering.reasons(machine).map(|reason| format!("  {reason}"));
        for comment in
            quote(loc.span).into_iter().chain([heading]).chain(reasons).chain([lowering.flow().into()])
        {
            add(*loc, &format!("// {comment}"));
        }
        add(*loc, lowering.code.trim_end());
    }
    listing
}
