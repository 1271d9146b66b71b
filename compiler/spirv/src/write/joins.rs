//! Where control flow meets: which values each result and parameter receives, and so which need a phi.
//!
//! It also checks that SPIR-V can express the jumps:
//! - A `break` names the `if` directly around it, the innermost `switch`, `block` or `loop`, or the
//!   innermost `loop`. A `continue` names the innermost `loop`.
//! - Nothing leaves a continue region, but for an `if` just before the `repeat` that only breaks.

use cranelift_entity::SecondaryMap;
use lanescope_ir::{Function, Inst, InstData, Op, Region, Value};
use lanescope_source::{Code, Diagnostic};
use smallvec::SmallVec;

#[derive(Default)]
pub(super) struct Joins {
    incoming: SecondaryMap<Value, SmallVec<[Value; 2]>>,
    /// The one value that a result or parameter receives, if there is only one.
    aliases: SecondaryMap<Value, Option<Value>>,
    continues: SecondaryMap<Inst, u32>,
}

/// The constructs that a jump from some place may name.
#[derive(Clone, Copy, Default)]
struct Scope {
    parent: Option<Inst>,
    /// Which of the parent's regions the place is in.
    region: usize,
    breakable: Option<Inst>,
    innermost_loop: Option<Inst>,
    /// Whether a continue region is around it, at any depth.
    is_continuing: bool,
    /// Whether the innermost loop can be left from here.
    may_leave_loop: bool,
}

impl Joins {
    pub(super) fn of(func: &Function) -> Result<Joins, Diagnostic> {
        let mut joins = Joins::default();
        joins.region(func, &func.body, Scope::default())?;
        Ok(joins)
    }

    /// The value that stands for this one.
    pub(super) fn resolve(&self, mut value: Value) -> Value {
        while let Some(alias) = self.aliases[value] {
            value = alias;
        }
        value
    }

    pub(super) fn is_phi(&self, receiver: Value) -> bool {
        self.aliases[receiver].is_none()
    }

    /// Each phi with each value that it receives.
    pub(super) fn edges(&self) -> impl Iterator<Item = (Value, Value)> {
        let phis = self.incoming.iter().filter(|&(receiver, _)| self.is_phi(receiver));
        phis.flat_map(move |(phi, values)| values.iter().map(move |&value| (phi, self.resolve(value))))
    }

    pub(super) fn has_one_continue(&self, looping: Inst) -> bool {
        self.continues[looping] == 1
    }

    fn region(&mut self, func: &Function, region: &Region, scope: Scope) -> Result<(), Diagnostic> {
        let ends_turn = region.insts.last().is_some_and(|&last| func[last].op == Op::Repeat);
        for (position, &inst) in region.insts.iter().enumerate() {
            let data = &func[inst];
            if data.op.is_construct() {
                let is_loop_test = ends_turn && position + 2 == region.insts.len() && is_bare_if(func, data);
                self.construct(
                    func,
                    inst,
                    Scope { may_leave_loop: scope.may_leave_loop || is_loop_test, ..scope },
                )?;
            } else if data.op.is_terminator() && !self.terminator(func, data, scope) {
                let message = format!("internal error: SPIR-V cannot express this `{}`", data.op.name());
                return Err(Diagnostic::error(Code::Unsupported, data.loc.span, message));
            }
        }
        Ok(())
    }

    fn construct(&mut self, func: &Function, inst: Inst, outer: Scope) -> Result<(), Diagnostic> {
        let data = &func[inst];
        let mut scope = Scope { parent: Some(inst), ..outer };
        if data.op != Op::If {
            scope.breakable = Some(inst);
        }
        for (index, region) in data.regions.iter().enumerate() {
            if data.op == Op::Loop {
                scope.innermost_loop = Some(inst);
                scope.may_leave_loop = index == 0;
                scope.is_continuing |= index == 1;
            }
            match data.op {
                Op::Loop if index == 0 => self.pass(&data.args, &region.params),
                Op::Switch => self.pass(&data.args[1..], &region.params),
                _ => {}
            }
            // By now a region has had all its edges, unless it is a loop's body.
            if (data.op, index) != (Op::Loop, 0) {
                self.settle(&region.params);
            }
            self.region(func, region, Scope { region: index, ..scope })?;
        }
        if data.op == Op::Loop {
            self.settle(&data.regions[0].params);
        }
        self.settle(&data.results);
        Ok(())
    }

    /// Whether SPIR-V can express it.
    fn terminator(&mut self, func: &Function, data: &InstData, scope: Scope) -> bool {
        let Some(target) = data.imm.target() else { return !scope.is_continuing };
        let (construct, names_loop) = (&func[target], Some(target) == scope.innermost_loop);
        let (receivers, is_allowed) = match data.op {
            Op::Break if construct.op == Op::Loop => {
                (&construct.results[..], names_loop && scope.may_leave_loop)
            }
            Op::Break => (&construct.results[..], [scope.parent, scope.breakable].contains(&Some(target))),
            Op::Continue => {
                self.continues[target] += 1;
                (&construct.regions[1].params[..], names_loop)
            }
            Op::Repeat => (&construct.regions[0].params[..], true),
            _ => (&construct.regions[scope.region + 1].params[..], true),
        };
        self.pass(&data.args, receivers);
        is_allowed
    }

    fn pass(&mut self, values: &[Value], receivers: &[Value]) {
        for (&value, &receiver) in values.iter().zip(receivers) {
            self.incoming[receiver].push(value);
        }
    }

    fn settle(&mut self, receivers: &[Value]) {
        for &receiver in receivers {
            let mut others = self.incoming[receiver]
                .iter()
                .map(|&value| self.resolve(value))
                .filter(|&value| value != receiver);
            let only = others.next().filter(|&first| others.all(|value| value == first));
            self.aliases[receiver] = only;
        }
    }
}

/// Whether it is an `if` whose arms only jump.
pub(super) fn is_bare_if(func: &Function, inst: &InstData) -> bool {
    inst.op == Op::If && inst.regions.iter().all(|arm| bare_jump(func, arm).is_some())
}

/// The jump that is all there is in a region.
pub(super) fn bare_jump<'f>(func: &'f Function, region: &Region) -> Option<&'f InstData> {
    let &[only] = &region.insts[..] else { return None };
    Some(&func[only]).filter(|jump| matches!(jump.op, Op::Break | Op::Continue))
}
