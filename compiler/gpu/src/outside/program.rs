//! Finds and runs outside programs.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use wait_timeout::ChildExt;

const DEFAULT_TIME_LIMIT: Duration = Duration::from_secs(60);
/// The versions that Debian and Ubuntu put after `llc`. Those before 19 lack intrinsics that are used.
const LLVM_VERSIONS: std::ops::RangeInclusive<u32> = 19..=30;

/// What the user's own settings say. A project file never has a say, as it comes with a cloned repository.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Programs {
    pub llc: Option<PathBuf>,
    pub ptxas: Option<PathBuf>,
    pub nvdisasm: Option<PathBuf>,
}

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

    fn find(self, programs: &Programs) -> Result<PathBuf, String> {
        let (name, variable) = (self.name(), self.name().to_uppercase());
        let setting = [&programs.llc, &programs.ptxas, &programs.nvdisasm][self as usize].clone();
        let given = setting.or_else(|| std::env::var_os(&variable).map(PathBuf::from));
        let given = given.filter(|path| !path.as_os_str().is_empty());
        // A relative entry of PATH would name a folder of the project.
        let search = |name: &Path| which::which_all(name).ok()?.find(|found| found.is_absolute());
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
                 {variable} or in `lanescope.programs.{name}` of your editor's user settings"
            )
        })
    }

    /// Its output goes to files in `folder`, so nothing waits on a pipe that a stopped program's child holds.
    pub(super) fn run(
        self,
        programs: &Programs,
        folder: &Path,
        arguments: &[&str],
    ) -> Result<Output, String> {
        let path = self.find(programs)?;
        let failure = |what: &str| format!("`{}` {what}", path.display());
        let limit = std::env::var("LANESCOPE_TIME_LIMIT").ok().and_then(|seconds| seconds.parse().ok());
        let limit = limit.map_or(DEFAULT_TIME_LIMIT, Duration::from_secs);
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
