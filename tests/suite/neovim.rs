//! The Neovim plug-in, in a real headless Neovim.

use std::process::Command;

use lanescope_testing::{Outcome, Sandbox, binary, in_repository};

#[test]
#[ignore = "needs Neovim 0.11 or later"]
fn the_plug_in_passes_its_tests() {
    let sandbox = Sandbox::with(&[]);
    let mut nvim = Command::new("nvim");
    nvim.args(["--clean", "--headless", "-l"]).arg(in_repository("editors/nvim/tests/run.lua")).arg(binary());
    Outcome::of(nvim.current_dir(sandbox.root()).env("XDG_STATE_HOME", sandbox.root())).success();
}
