//! End-to-end tests of the `lanescope` binary. Those that need an outside tool or the corpus are
//! ignored unless asked for; `.ci/run` installs the tools and asks.

mod amber;
mod checking;
mod command_line;
mod conformance;
mod debug_information;
mod debugger;
mod dialects;
mod divergence;
mod drop_in;
mod editing;
mod execution;
mod fidelity;
mod glsl;
mod gpu;
mod housekeeping;
mod includes;
mod inputs;
mod kernels;
mod languages;
mod native;
mod neovim;
mod objects;
mod outputs;
mod pictures;
mod project;
mod qualifiers;
mod random;
mod renaming;
mod running;
mod server;
mod shader_tests;
mod spirv_input;
mod stored;
mod warnings;
