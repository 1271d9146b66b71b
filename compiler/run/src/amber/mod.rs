//! Amber's compute scripts, in AmberScript and VkScript: both are read into one [`Script`].

mod amberscript;
mod data;
mod execute;
mod tokens;
mod vkscript;

use std::ops::Range;
use std::path::{Path, PathBuf};

use lanescope_driver::{Database, Error};
use lanescope_resources::{Binding, Sampler};
use lanescope_source::{Contents, Diagnostic, Location, has_suffix};

use data::{Format, Tolerance};
pub use execute::{Host, Settings};

/// What is wrong at some bytes of the script.
type Fault = Diagnostic<Range<usize>>;

#[derive(Default)]
pub struct Script {
    path: PathBuf,
    shaders: Vec<Source>,
    buffers: Vec<Buffer>,
    pipelines: Vec<Pipeline>,
    /// With where each stands.
    commands: Vec<(Range<usize>, Command)>,
}

struct Source {
    name: String,
    /// That of a file in its language.
    suffix: &'static str,
    text: SourceText,
}

enum SourceText {
    Within(Range<usize>),
    File(PathBuf),
}

#[derive(Clone)]
struct Buffer {
    name: String,
    format: Format,
    /// In elements, if it is an image.
    extent: Option<[u32; 3]>,
    bytes: Vec<u8>,
}

#[derive(Clone, Default)]
struct Pipeline {
    shader: Option<usize>,
    entry: Option<String>,
    specializations: Vec<(u32, String)>,
    subgroup_size: Option<u32>,
    bound: Vec<Bound>,
    samplers: Vec<(Binding, Sampler)>,
}

#[derive(Clone)]
struct Bound {
    buffer: usize,
    role: Role,
    offset: usize,
    size: Option<usize>,
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Buffer(Binding),
    Image(Binding),
    PushConstants,
}

enum Command {
    Run {
        pipeline: usize,
        groups: [u32; 3],
    },
    /// The commands that follow, that many times.
    Repeat {
        times: u32,
        commands: usize,
    },
    Copy {
        from: usize,
        to: usize,
    },
    /// Grows the buffer if need be.
    Write {
        buffer: usize,
        offset: usize,
        bytes: Vec<u8>,
    },
    Expect(Expectation),
    /// With a limit for the root of the mean square difference, or else byte for byte.
    ExpectAlike {
        buffers: [usize; 2],
        limit: Option<f64>,
    },
    /// A rectangle of an image has one colour, whose channels are 0 to 255.
    ExpectColour {
        buffer: usize,
        corner: [u32; 2],
        size: [u32; 2],
        colour: Vec<f64>,
        tolerances: Vec<Tolerance>,
    },
}

struct Expectation {
    buffer: usize,
    format: Format,
    offset: usize,
    /// The orders of the found value to the expected one that pass.
    passes: &'static [std::cmp::Ordering],
    /// For each component; the first serves those that have none.
    tolerances: Vec<Tolerance>,
    /// The bits of each, and where it stands.
    values: Vec<(u64, Range<usize>)>,
}

impl Script {
    pub fn is_named(path: &Path) -> bool {
        has_suffix(path, &["amber", "vkscript"])
    }

    /// Reads a script, and gives the database a file for each of its shaders. `path` is absolute.
    pub fn read(db: &mut Database, path: &Path) -> Result<Script, Error> {
        let text = match db.file(path).contents(db) {
            Contents::Text(text) => text.clone(),
            Contents::Unreadable(reason) => {
                return Err(Error::Usage(format!("cannot read `{}`: {reason}", path.display())));
            }
            _ => return Err(Error::Usage(format!("there is no file `{}`", path.display()))),
        };
        let mut script = Script { path: path.to_owned(), ..Script::default() };
        let is_vkscript =
            !text.starts_with("#!amber") && text.lines().any(|line| line.trim_end() == "[test]");
        let outcome = if is_vkscript {
            vkscript::parse(&text, &mut script)
        } else {
            amberscript::parse(&text, &mut script)
        };
        outcome.map_err(|fault| Error::Input(vec![script.resolve(db, fault)]))?;
        for source in &script.shaders {
            if let SourceText::Within(range) = &source.text {
                // Blank lines give the shader's lines their numbers in the script. `#version` may have to stay first.
                let (own, blank) =
                    (&text[range.clone()], "\n".repeat(text[..range.start].matches('\n').count()));
                let version =
                    own.split_inclusive('\n').next().filter(|line| line.trim_start().starts_with("#version"));
                let (first, rest) = own.split_at(version.map_or(0, str::len));
                let padded = [first, &blank, rest].concat();
                db.set_contents(&script.path_of(source), Contents::from_text(&padded));
            }
        }
        Ok(script)
    }

    fn path_of(&self, source: &Source) -> PathBuf {
        let SourceText::File(path) = &source.text else {
            let mut name = self.path.clone().into_os_string();
            name.push(format!("#{}.{}", source.name.replace(['/', '\\'], "_"), source.suffix));
            return name.into();
        };
        path.clone()
    }

    fn resolve(&self, db: &Database, fault: Fault) -> Diagnostic<Location> {
        let file = db.file(&self.path);
        fault.map(|at| Location { file, start: at.start as u32, end: at.end as u32 })
    }
}
