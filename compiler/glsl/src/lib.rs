//! The GLSL front end.

pub mod dialect;
pub mod extension;
pub mod item;
pub mod token;
pub mod unit;
