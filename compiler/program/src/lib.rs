//! Finds and runs outside programs.
//!
//! Only the environment says where they are. A project's file, or a workspace's settings, come with a
//! cloned repository.

mod stopping;

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use process_wrap::std::{ChildWrapper, CommandWrap};
pub use stopping::{PendingCleanup, prepare_to_exit};

const DEFAULT_TIME_LIMIT: Duration = Duration::from_secs(60);
/// How often the caller is asked whether it still wants the result.
const POLL_INTERVAL: Duration = Duration::from_millis(1);

/// How long an outside compiler may take.
pub fn time_limit() -> Duration {
    let seconds = std::env::var("LANESCOPE_TIME_LIMIT").ok().and_then(|seconds| seconds.parse::<u32>().ok());
    seconds.map_or(DEFAULT_TIME_LIMIT, |seconds| Duration::from_secs(seconds.into()))
}

pub struct Program {
    /// In upper case, it is also the environment variable for its path.
    name: &'static str,
    /// What to install to have it.
    package: &'static str,
    /// The versions that a distribution may put after its name, as in `llc-19`.
    versions: Range<u32>,
}

/// A program that has ended by itself.
pub struct Finished {
    path: PathBuf,
    advice: String,
    status: ExitStatus,
    pub out: String,
    pub err: String,
}

/// A child that does not outlive the wait for it, and nor do its own children.
struct Running(Box<dyn ChildWrapper>);

impl Running {
    fn start(command: Command) -> std::io::Result<Running> {
        #[cfg(unix)]
        let family = process_wrap::std::ProcessGroup::leader();
        #[cfg(windows)]
        let family = process_wrap::std::JobObject;
        CommandWrap::from(command).wrap(family).spawn().map(Running)
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        _ = self.0.start_kill();
        _ = self.0.inner_mut().wait();
    }
}

impl Program {
    pub const fn new(name: &'static str, package: &'static str) -> Program {
        Program { name, package, versions: 0..0 }
    }

    pub const fn with_versions(self, versions: Range<u32>) -> Program {
        Program { versions, ..self }
    }

    fn given(&self) -> Option<OsString> {
        std::env::var_os(self.name.to_uppercase()).filter(|path| !path.is_empty())
    }

    /// Whether the user has given a path for it.
    pub fn is_named(&self) -> bool {
        self.given().is_some()
    }

    fn advice(&self) -> String {
        let (Program { name, package, .. }, variable) = (self, self.name.to_uppercase());
        format!(
            "install {package}, or give its path in the environment variable {variable}, which VS Code sets from \
             the user setting `lanescope.programs.{name}`"
        )
    }

    pub fn find(&self) -> Result<PathBuf, String> {
        let (name, given) = (self.name, self.given());
        // A relative entry of PATH would name a folder of the project.
        let folders = std::env::var_os("PATH").unwrap_or_default();
        let folders =
            std::env::join_paths(std::env::split_paths(&folders).filter(|it| it.is_absolute())).ok();
        let here = std::env::current_dir().unwrap_or_default();
        let search =
            |name: &OsStr| which::which_in(name, folders.as_ref().filter(|it| !it.is_empty()), &here).ok();
        let mut names =
            self.versions.clone().rev().map(|version| format!("{name}-{version}")).chain([name.into()]);
        let found = match &given {
            Some(path) => search(path),
            None => names.find_map(|name| search(name.as_ref())),
        };
        found.ok_or_else(|| {
            let place = given.map_or("on PATH".into(), |path| format!("at `{}`", path.display()));
            format!("there is no `{name}` {place}: {}", self.advice())
        })
    }

    /// Runs it in `folder`, for as long as it `is_wanted`.
    ///
    /// Its output goes to files there, so nothing waits on a pipe. The caller has a [`PendingCleanup`] for the folder,
    /// without which an interrupt would leave the program running.
    pub fn run(
        &self,
        folder: &Path,
        arguments: &[impl AsRef<OsStr>],
        is_wanted: &mut dyn FnMut() -> bool,
    ) -> Result<Finished, String> {
        let (path, limit) = (self.find()?, time_limit());
        let failure = |what: String| format!("`{}` {what}: {}", path.display(), self.advice());
        let [out, err] = ["out", "err"].map(|name| folder.join(name));
        let mut run = || {
            let mut command = Command::new(&path);
            command.args(arguments).current_dir(folder).stdin(Stdio::null());
            command.stdout(File::create(&out)?).stderr(File::create(&err)?);
            let (mut child, start, mut status) = (Running::start(command)?, Instant::now(), None);
            while status.is_none() && start.elapsed() < limit && is_wanted() && !stopping::is_requested() {
                std::thread::sleep(POLL_INTERVAL);
                status = child.0.inner_mut().try_wait()?;
            }
            std::io::Result::Ok(status)
        };
        let status = run().map_err(|error| failure(format!("could not be run ({error})")))?;
        let status = status.ok_or_else(|| failure(format!("was stopped after {} s", limit.as_secs())))?;
        let [out, err] = [out, err]
            .map(|file| String::from_utf8_lossy(&std::fs::read(file).unwrap_or_default()).into_owned());
        Ok(Finished { path, advice: self.advice(), status, out, err })
    }
}

impl Finished {
    /// A message that ends with the start of what the program said.
    pub fn failure(&self, what: &str) -> String {
        let said: String = self.err.lines().take(3).map(|line| format!("\n{line:.300}")).collect();
        format!("`{}` {what}: {}{said}", self.path.display(), self.advice)
    }

    pub fn require_success(&self) -> Result<(), String> {
        if self.status.success() { Ok(()) } else { Err(self.failure(&format!("failed ({})", self.status))) }
    }
}
