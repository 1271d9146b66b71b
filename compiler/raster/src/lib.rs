//! A graphics pipeline in software, as the Vulkan specification has it.
//!
//! This crate runs no shader. [`lower`] turns each stage into code that any engine has: it reads its inputs from
//! buffers of [records](record) and writes its outputs to others. [`draw`] does all that lies between the stages,
//! and hands each batch of invocations to an [`Engine`].

mod assemble;
mod blend;
mod clip;
mod coverage;
mod draw;
mod engine;
mod framebuffer;
mod lower;
mod merge;
pub mod record;
mod scan;
mod setup;
mod state;
mod tessellate;
mod watch;

pub use assemble::{Attribute, Draw, Topology};
pub use blend::{Blend, BlendFactor, BlendOp, Equation};
pub use draw::Pipeline;
pub use engine::{Batch, Buffers, Engine, Halt, Invoke};
pub use framebuffer::{DepthBuffer, Framebuffer};
pub use lower::{Interface, Setting, lower};
pub use state::{DepthBias, DepthState, PolygonMode, State, Stencil, StencilOp, Viewport};
pub use watch::Probe;
