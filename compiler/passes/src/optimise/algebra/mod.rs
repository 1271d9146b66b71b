//! Applies a table of algebraic rules.

mod pattern;
mod rules;
#[cfg(test)]
mod tests;

use std::sync::LazyLock;

use lanescope_ir::{Function, InstFlags, Op, Rewrite};
use pattern::{Pattern, Rule};

/// By the opcode that they start with.
static RULES: LazyLock<Vec<Vec<Rule>>> = LazyLock::new(|| {
    let mut by_op: Vec<_> = Op::ALL.iter().map(|_| Vec::new()).collect();
    let exact = rules::EXACT.iter().map(|text| Rule::parse(text, true));
    for rule in exact.chain(rules::INEXACT.iter().map(|text| Rule::parse(text, false))) {
        let Pattern::Apply(op, _) = rule.from else { unreachable!("a rule starts with an opcode") };
        by_op[op as usize].push(rule);
    }
    by_op
});

pub fn apply_algebra(func: &mut Function) -> bool {
    func.rewrite(|builder, inst| {
        let data = &builder.func[inst];
        let rules = &RULES[data.op as usize];
        if rules.is_empty() || data.flags.contains(InstFlags::NON_UNIFORM) {
            return Rewrite::Keep;
        }
        let result = data.result();
        builder.flags = data.flags;
        rules.iter().find_map(|rule| rule.apply(builder, result)).map_or(Rewrite::Keep, Rewrite::Replace)
    })
}
