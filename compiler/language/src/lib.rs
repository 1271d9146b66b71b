//! The interface between a source language and the rest of lanescope.
//!
//! A language is one implementation of [`Language`]: diagnostics, a module of the IR, and whichever
//! [editor features](editor::Editor) it has. The driver and the editor layer see a shader only through it.

pub mod editor;
mod language;
pub mod rename;
mod unit;

pub use language::{EntryInfo, FunctionInfo, Language, LoadFile, PreprocessedText, Preprocessor};
pub use unit::{Framing, OpenSlots, Slots, TEST_MACRO, Unit, UnitOptions, VersionRule};
