//! Looking inside a run: the debugger, traces, expressions and shader tests. No protocol's types are here.
//!
//! All of it watches the interpreter run the source as it is written. A run is deterministic, so going back is a
//! replay from a snapshot, and native code runs the workgroups before the one that is looked at.

mod breakpoints;
mod datum;
mod debugger;
mod evaluate;
mod frame;
mod lanes;
mod reverse;
mod source;
pub mod testing;
mod timeline;
mod trace;

pub use breakpoints::{Accesses, BreakpointRequest, DataBreakpoint, Placed};
pub use datum::{Datum, Region};
pub use debugger::{Debugger, Motion, Stop};
pub use evaluate::{EVAL_ENTRY, eval};
pub use frame::{Frame, FrameId, Scope};
pub use lanes::{Lane, LaneTable};
pub use lanescope_resources::BRIEF;
pub use source::{Place, at_each_place};
pub use trace::{Assigned, Coverage, Traced, trace};
