//! The words of a command line whose flags follow no one convention.

use std::collections::VecDeque;
use std::ffi::OsString;
use std::path::PathBuf;

use lanescope_driver::Stage;

pub(super) struct Words(VecDeque<OsString>);

pub(super) enum Word {
    Flag(String),
    File(PathBuf),
}

/// The refusal of a flag that the real program has.
pub(super) fn unsupported(flag: &str) -> String {
    format!("lanescope does not support `{flag}`")
}

/// A stage by glslang's name for it, or by glslc's longer one.
pub(super) fn stage(name: &str) -> Option<Stage> {
    let short = match name {
        "vertex" => "vert",
        "tesscontrol" => "tesc",
        "tesseval" => "tese",
        "geometry" => "geom",
        "fragment" => "frag",
        "compute" => "comp",
        short => short,
    };
    Stage::from_name(short).filter(|&stage| stage != Stage::Kernel)
}

impl Words {
    pub(super) fn new(words: impl Iterator<Item = OsString>) -> Words {
        Words(words.collect())
    }

    pub(super) fn next(&mut self) -> Option<Word> {
        let word = self.0.pop_front()?;
        let is_flag = word.len() > 1 && word.as_encoded_bytes().starts_with(b"-");
        Some(if is_flag { Word::Flag(word.to_string_lossy().into()) } else { Word::File(word.into()) })
    }

    /// The word after a flag.
    pub(super) fn path(&mut self, flag: &str) -> Result<PathBuf, String> {
        self.0.pop_front().map(PathBuf::from).ok_or_else(|| format!("`{flag}` needs a value after it"))
    }

    pub(super) fn text(&mut self, flag: &str) -> Result<String, String> {
        Ok(self.path(flag)?.to_string_lossy().into())
    }

    /// The value of a flag of one letter, which is attached to it or else follows it.
    pub(super) fn attached(&mut self, flag: &str) -> Result<String, String> {
        if flag.len() > 2 { Ok(flag[2..].into()) } else { self.text(flag) }
    }

    /// Takes the next word if it reads as something.
    pub(super) fn take_if<T>(&mut self, read: impl FnOnce(&str) -> Option<T>) -> Option<T> {
        let value = read(self.0.front()?.to_str()?)?;
        self.0.pop_front();
        Some(value)
    }

    pub(super) fn number(&mut self, flag: &str) -> Result<u32, String> {
        self.take_if(|word| word.parse().ok()).ok_or_else(|| format!("`{flag}` needs a number after it"))
    }
}
