//! Finds and runs outside programs.
//!
//! Only the environment says where they are. A project's file, or a workspace's settings, come with a
//! cloned repository.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use wait_timeout::ChildExt;

/// The versions that Debian and Ubuntu put after `llc`. Those before 19 lack intrinsics that are used.
const LLVM_VERSIONS: std::ops::RangeInclusive<u32> = 19..=30;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Program {
    Llc,
    Ptxas,
    Nvdisasm,
}

pub(super) struct Output {
    pub out: String,
    pub err: String,
}

impl Program {
    fn name(self) -> &'static str {
        ["llc", "ptxas", "nvdisasm"][self as usize]
    }

    pub(super) fn find(self) -> Result<PathBuf, String> {
        let (name, variable) = (self.name(), self.name().to_uppercase());
        let given = std::env::var_os(&variable).filter(|path| !path.is_empty()).map(PathBuf::from);
        // A relative entry of PATH would name a folder of the project.
        let folders = std::env::var_os("PATH").unwrap_or_default();
        let folders =
            std::env::join_paths(std::env::split_paths(&folders).filter(|it| it.is_absolute())).ok();
        let here = std::env::current_dir().unwrap_or_default();
        let search =
            |name: &Path| which::which_in(name, folders.as_ref().filter(|it| !it.is_empty()), &here).ok();
        let versions = LLVM_VERSIONS.rev().filter(|_| self == Program::Llc);
        let mut names = versions.map(|version| format!("llc-{version}")).chain([name.into()]);
        let found = match &given {
            Some(path) => search(path),
            None => names.find_map(|name| search(name.as_ref())),
        };
        found.ok_or_else(|| {
            let place = given.map_or("on PATH".into(), |path| format!("at `{}`", path.display()));
            let package = if self == Program::Llc { "LLVM 19 or later" } else { "NVIDIA's CUDA toolkit" };
            format!(
                "there is no `{name}` {place}: install {package}, or give its path in the environment variable \
                 {variable}, which VS Code sets from the user setting `lanescope.programs.{name}`"
            )
        })
    }

    /// Its output goes to files in `folder`, so nothing waits on a pipe that a stopped program's child holds.
    pub(super) fn run(self, folder: &Path, arguments: &[&str]) -> Result<Output, String> {
        let path = self.find()?;
        let failure = |what: &str| format!("`{}` {what}", path.display());
        let limit = lanescope_vulkan::time_limit();
        let [out, err] = ["out", "err"].map(|name| folder.join(name));
        let run = || {
            let mut command = Command::new(&path);
            command.args(arguments).current_dir(folder).stdin(Stdio::null());
            let mut child = command.stdout(File::create(&out)?).stderr(File::create(&err)?).spawn()?;
            let status = child.wait_timeout(limit)?;
            if status.is_none() {
                child.kill()?;
                child.wait()?;
            }
            std::io::Result::Ok(status)
        };
        let status = run().map_err(|error| failure(&format!("could not be run: {error}")))?;
        let [out, err] = [out, err]
            .map(|file| String::from_utf8_lossy(&std::fs::read(file).unwrap_or_default()).into_owned());
        match status {
            Some(status) if status.success() => Ok(Output { out, err }),
            Some(status) => {
                let said: String = err.lines().take(3).map(|line| format!("\n{line:.300}")).collect();
                Err(failure(&format!("failed ({status}){said}")))
            }
            None => Err(failure(&format!("was stopped after {} s", limit.as_secs()))),
        }
    }
}
