//! A temporary folder to run commands in.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

pub struct Sandbox {
    root: PathBuf,
    _folder: tempfile::TempDir,
}

#[derive(Debug)]
pub struct Outcome {
    /// None if a signal ended it.
    pub code: Option<i32>,
    pub out: String,
    pub err: String,
}

impl Outcome {
    pub fn of(command: &mut Command) -> Outcome {
        let output = command
            .output()
            .unwrap_or_else(|error| panic!("cannot run {:?}: {error}", command.get_program()));
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Outcome { code: output.status.code(), out: text(&output.stdout), err: text(&output.stderr) }
    }

    /// Its standard output if it succeeded, and otherwise all that it printed.
    pub fn result(self) -> Result<String, String> {
        if self.code == Some(0) {
            Ok(self.out)
        } else {
            Err(format!("exit {:?}: {}{}", self.code, self.err, self.out))
        }
    }

    /// The standard output of a command that has to succeed.
    #[track_caller]
    pub fn success(self) -> String {
        self.result().unwrap_or_else(|printed| panic!("{printed}"))
    }

    /// The standard error of a command that has to end with this status.
    #[track_caller]
    pub fn failure(self, code: i32) -> String {
        assert_eq!(self.code, Some(code), "{}", self.err);
        self.err
    }
}

impl Sandbox {
    /// A new folder that holds these files.
    pub fn with(files: &[(&str, &str)]) -> Sandbox {
        let folder = tempfile::tempdir().unwrap();
        // Windows would put `\\?\` before it.
        let root = if cfg!(windows) { folder.path().into() } else { folder.path().canonicalize().unwrap() };
        let sandbox = Sandbox { root, _folder: folder };
        files.iter().for_each(|(name, text)| sandbox.write(name, text));
        sandbox
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root.join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        let path = self.path(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, contents).unwrap();
    }

    /// Makes `name` a symbolic link, whose text is `target`.
    #[cfg(unix)]
    pub fn link(&self, name: &str, target: &str) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::os::unix::fs::symlink(target, self.path(name)).unwrap();
    }

    #[track_caller]
    pub fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap_or_else(|error| panic!("cannot read {name}: {error}"))
    }

    /// Runs `lanescope` here, with arguments that white space separates.
    pub fn run(&self, arguments: &str) -> Outcome {
        self.run_program(crate::binary(), arguments.split_whitespace())
    }

    pub fn run_program(
        &self,
        program: impl AsRef<OsStr>,
        arguments: impl IntoIterator<Item = impl AsRef<OsStr>>,
    ) -> Outcome {
        Outcome::of(Command::new(program).args(arguments).current_dir(&self.root))
    }
}
