//! Numbers a unit's subroutines, and lists those of each type.
//!
//! One with no `layout(index = ...)` takes the first free number, in the order of definition.

use lanescope_ir::Name;
use lanescope_language::Unit;
use lanescope_source::{Code, Db, Span};
use rustc_hash::FxHashMap;

use super::Survey;
use crate::check::Subroutine;
use crate::check::symbols::{Symbol, declared_anywhere};

impl Survey {
    /// Gives what a call of each type may reach, in the form of a function's calls.
    pub(super) fn number_subroutines(
        &mut self,
        db: &dyn Db,
        unit: Unit,
        subroutines: &[&Subroutine],
    ) -> Vec<(Name, Vec<(Name, Span)>)> {
        let mut taken = FxHashMap::default();
        for Subroutine { function, index, .. } in subroutines {
            if let Some(other) = index.and_then(|index| taken.insert(index, function.span)) {
                self.error(
                    Code::InvalidLayout,
                    function.span,
                    "this subroutine's `index` is taken".into(),
                    other,
                    "by this one",
                );
            }
            let namesakes = declared_anywhere(db, unit, (&function.name).into()).iter();
            if let Some(other) =
                namesakes.filter_map(Symbol::as_function).find(|it| it.symbol != function.symbol)
            {
                let message = format!("the subroutine `{}` cannot be overloaded", function.name);
                self.error(Code::InvalidLayout, function.span, message, other.span, "the other function");
            }
        }
        let mut free = (0..).filter(|index| !taken.contains_key(index));
        let mut reached = indexmap::IndexMap::<Name, Vec<_>>::new();
        for Subroutine { function, types, index } in subroutines {
            let choice = (index.or_else(|| free.next()).unwrap_or_default(), function.symbol.clone());
            for ty in types {
                let choices = self.adjustments.subroutines.entry(ty.clone()).or_default();
                if choices.last() != Some(&choice) {
                    choices.push(choice.clone());
                    reached.entry(ty.clone()).or_default().push((function.symbol.clone(), function.span));
                }
            }
        }
        reached.into_iter().collect()
    }
}
