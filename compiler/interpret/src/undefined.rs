//! Undefined values: what an inactive lane gave, and in a checked run what was never written.
//!
//! Such a value is zero and carries a [`Taint`], as does all that is computed from it. Correct code often reads
//! one and then selects another value, so nothing is reported until it has an effect.

use std::rc::Rc;

use indexmap::IndexMap;
use lanescope_ir::{Function, InstData, Op};
use lanescope_source::{Code, Diagnostic, Span};
use rustc_hash::FxBuildHasher;

use crate::frame::{Taint, Word};
use crate::machine::Machine;
use crate::memory::{Address, Owner};
use crate::subgroup::InactiveRead;

/// Where an undefined value came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Cause {
    InactiveRead(InactiveRead),
    Unwritten {
        read: Span,
        address: Address,
    },
    /// The IR's `undef`, which a function gives when it ends without a `return`.
    Constant,
}

/// A [`Taint`] counts these from 1. Memory that was never written has its name beside it.
#[derive(Clone, Default)]
pub(crate) struct Causes(Rc<IndexMap<Cause, String, FxBuildHasher>>);

impl Causes {
    fn find(&self, cause: Cause) -> Option<Taint> {
        self.0.get_index_of(&cause).map(|index| Taint(index as u32 + 1))
    }

    fn add(&mut self, cause: Cause, name: String) -> Taint {
        Taint(Rc::make_mut(&mut self.0).insert_full(cause, name).0 as u32 + 1)
    }

    /// The mark of what is computed from a value with this cause.
    pub(crate) fn taint(&mut self, cause: Cause) -> Taint {
        self.find(cause).unwrap_or_else(|| self.add(cause, String::new()))
    }

    pub(crate) fn of(&self, taint: Taint) -> Option<Cause> {
        self.0.get_index(taint.0.checked_sub(1)? as usize).map(|(&cause, _)| cause)
    }
}

impl Machine {
    /// Gives a word that was just read from unwritten memory its own taint.
    pub(crate) fn blame_read(
        &mut self,
        word: Word,
        (func, inst): (&Function, &InstData),
        lane: usize,
        address: Address,
    ) -> Word {
        if { word.taint } != Taint::UNWRITTEN {
            return word;
        }
        let cause = Cause::Unwritten { read: inst.loc.span, address };
        let taint = self.causes.find(cause).unwrap_or_else(|| {
            let name = self.name_of_scalar(func, inst, lane, address);
            self.causes.add(cause, name)
        });
        Word { taint, ..word }
    }

    /// Whether a store only puts back what was unwritten, as a store to some components of a vector does.
    pub(crate) fn puts_back(&self, func: &Function, store: &InstData, word: Word, to: Address) -> bool {
        matches!(self.causes.of(word.taint), Some(Cause::Unwritten { address, .. }) if address == to)
            && func.producer(store.args[1]).is_some_and(|it| matches!(it.op, Op::Swizzle | Op::Insert))
    }

    /// Notes that a value has an effect, which is when it matters that it is undefined.
    pub(crate) fn warn_if_tainted(&mut self, taint: Taint, user: &InstData, lane: usize) {
        let Some(cause) = self.causes.of(taint) else { return };
        let (code, at) = match cause {
            Cause::InactiveRead(read) => (Code::InactiveLane, read.at),
            Cause::Unwritten { read, .. } => (Code::Uninitialised, read),
            Cause::Constant => (Code::Uninitialised, user.loc.span),
        };
        self.fault((code, at), lane, |this, blank| {
            let (message, note) = match cause {
                Cause::InactiveRead(read) => (
                    "this reads an inactive lane, and the undefined result is used".into(),
                    Some(read.explain()),
                ),
                Cause::Unwritten { address, .. } => {
                    let hint = (this.memory.owner(address) == Owner::Workgroup).then(|| {
                        "if another invocation writes it, a barrier has to come between the two".into()
                    });
                    let name = &this.causes.0[&cause];
                    (format!("{name} is read before it is written, and its value {}", effect(user)), hint)
                }
                Cause::Constant => (
                    format!("an undefined value {}", effect(user)),
                    Some("a function that ends without a `return` gives such a value".into()),
                ),
            };
            let mut fault = Diagnostic { message, ..blank };
            if ![Span::NONE, at].contains(&user.loc.span) {
                fault = fault.with_label(user.loc.span, "used here");
            }
            fault.notes.extend(note.into_iter().chain([this.first_in(lane)]));
            fault
        });
    }
}

fn effect(user: &InstData) -> &'static str {
    match user.op {
        Op::If | Op::Switch => "decides a branch",
        Op::LoadDeref => "decides an address",
        Op::Opaque => "is printed or tested",
        _ => "is used in a result",
    }
}
