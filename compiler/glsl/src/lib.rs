//! The GLSL front end.

pub mod dialect;
pub mod extension;
pub mod item;
mod preprocess;
#[cfg(test)]
mod test_db;
pub mod token;
pub mod unit;
