//! What a debugger needs to know of a function's source: its statements and its variables.
//!
//! Both are tied to instructions by their spans, so a pass that only rewrites instructions in place keeps
//! them true. Optimisation removes the homes of variables, and the pipeline then forgets those.

use lanescope_source::Span;

use crate::Name;
use crate::constant::Constant;
use crate::function::Value;
use crate::types::Type;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct DebugInfo {
    /// The places that a step stops at, in order and apart. Of a branch or a loop, that is its condition.
    pub statements: Vec<Span>,
    /// In the order of declaration, so one that hides another comes later.
    pub variables: Vec<SourceVariable>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceVariable {
    pub name: Name,
    /// As it was declared, with the signs of its integers and the names of its members.
    pub ty: Type,
    /// The code that can see it.
    pub scope: Span,
    pub home: Home,
}

/// Where a variable's value is found.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Home {
    /// Behind this pointer.
    Memory(Value),
    Value(Value),
    Constant(Constant),
}

fn covers(outer: Span, at: Span) -> bool {
    outer.anchor == at.anchor && (outer.start..outer.end).contains(&at.start)
}

impl DebugInfo {
    /// The statement that an instruction with this span belongs to. A jump that only closes a construct has none.
    pub fn statement_at(&self, at: Span) -> Option<Span> {
        let next = self.statements.partition_point(|statement| statement.start <= at.start);
        self.statements[..next].last().copied().filter(|&statement| covers(statement, at))
    }

    /// The variables whose scope covers a span, outermost first.
    pub fn variables_at(&self, at: Span) -> impl DoubleEndedIterator<Item = &SourceVariable> {
        self.variables.iter().filter(move |variable| covers(variable.scope, at))
    }
}
