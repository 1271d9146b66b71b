//! Amber's scripts, in AmberScript and VkScript: both are read into one [`Script`].

mod amberscript;
mod data;
mod execute;
mod expect;
mod graphics;
mod names;
mod tokens;
mod vkscript;

use std::ops::Range;
use std::path::{Path, PathBuf};

use lanescope_driver::{Database, Error};
use lanescope_ir::Stage;
use lanescope_raster::{State, Topology};
use lanescope_resources::{Binding, Sampler};
use lanescope_source::{Code, Contents, Diagnostic, Location, has_suffix};

use data::{Format, Tolerance};
pub use execute::Settings;

/// What is wrong at some bytes of the script.
type Fault = Diagnostic<Range<usize>>;

#[derive(Default)]
pub struct Script {
    path: PathBuf,
    shaders: Vec<Source>,
    virtual_files: Vec<(String, Range<usize>)>,
    buffers: Vec<Buffer>,
    pipelines: Vec<Pipeline>,
    has_unrestricted_depths: bool,
    /// With where each stands.
    commands: Vec<(Range<usize>, Command)>,
}

struct Source {
    name: String,
    /// With none, it is SPIR-V that has several.
    stage: Option<Stage>,
    /// That of a file in its language.
    suffix: &'static str,
    text: SourceText,
}

enum SourceText {
    Within(Range<usize>),
    Binary(Vec<u8>),
    File(PathBuf),
    /// A vertex shader whose position is its first attribute.
    PassThrough,
}

const PASS_THROUGH: &str =
    "#version 450\nlayout(location = 0) in vec4 position;\nvoid main() { gl_Position = position; }\n";

#[derive(Clone)]
struct Buffer {
    name: String,
    format: Format,
    /// In elements, if it is an image.
    extent: Option<[u32; 3]>,
    levels: u32,
    samples: u32,
    bytes: Vec<u8>,
}

impl Buffer {
    fn new(name: String, format: Format) -> Buffer {
        Buffer { name, format, extent: None, levels: 1, samples: 1, bytes: Vec::new() }
    }
}

#[derive(Clone)]
struct Pipeline {
    shaders: Vec<Attached>,
    bound: Vec<Bound>,
    samplers: Vec<(Binding, Sampler)>,
    size: [u32; 2],
    state: State,
    patch_vertices: u32,
    restarts: bool,
    attributes: Vec<VertexData>,
}

impl Default for Pipeline {
    fn default() -> Pipeline {
        Pipeline {
            shaders: Vec::new(),
            bound: Vec::new(),
            samplers: Vec::new(),
            size: [250; 2],
            state: State::default(),
            patch_vertices: 3,
            restarts: false,
            attributes: Vec::new(),
        }
    }
}

#[derive(Clone, PartialEq)]
struct Attached {
    shader: usize,
    stage: Stage,
    entry: Option<String>,
    specializations: Vec<(u32, String)>,
    subgroup_size: Option<u32>,
}

impl Attached {
    fn new(shader: usize, stage: Stage) -> Attached {
        Attached { shader, stage, entry: None, specializations: Vec::new(), subgroup_size: None }
    }
}

#[derive(Clone)]
struct VertexData {
    buffer: usize,
    location: u32,
    format: Format,
    offset: usize,
    stride: usize,
    is_per_instance: bool,
}

#[derive(Clone)]
struct Bound {
    buffer: usize,
    role: Role,
    offset: usize,
    size: Option<usize>,
    /// The first level that is seen.
    level: u32,
    /// An image is seen as one row.
    is_texel_buffer: bool,
}

impl Bound {
    fn new(buffer: usize, role: Role) -> Bound {
        Bound { buffer, role, offset: 0, size: None, level: 0, is_texel_buffer: false }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Buffer(Binding),
    Image(Binding),
    PushConstants,
    Indices,
    Colour(u32),
    DepthStencil,
    /// For the multisampled colour attachment of that number among those.
    Resolve(usize),
}

/// What clearing a framebuffer gives it.
#[derive(Clone, Copy)]
struct ClearValues {
    colour: [f32; 4],
    depth: f32,
    stencil: u8,
}

impl Default for ClearValues {
    fn default() -> ClearValues {
        ClearValues { colour: [0.0; 4], depth: 1.0, stencil: 0 }
    }
}

enum Shape {
    /// In clip space.
    Rectangle {
        corner: [f32; 2],
        size: [f32; 2],
        is_patch: bool,
    },
    Grid {
        corner: [f32; 2],
        size: [f32; 2],
        cells: [u32; 2],
    },
    /// With no count, it goes to the end of the indices or of the first attribute.
    Arrays {
        topology: Topology,
        is_indexed: bool,
        first: u32,
        count: Option<u32>,
        instances: Range<u32>,
    },
}

enum Command {
    Run {
        pipeline: usize,
        groups: [u32; 3],
    },
    Draw {
        pipeline: usize,
        shape: Shape,
    },
    Clear {
        pipeline: usize,
        values: ClearValues,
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
    ExpectAlike {
        buffers: [usize; 2],
        likeness: Likeness,
    },
    ExpectColour(Probe),
}

#[derive(Clone, Copy)]
enum Likeness {
    Equal,
    /// The most that the root of the mean square difference may be.
    RootMeanSquare(f64),
    /// The most that the earth mover's distance between their histograms may be, in any channel.
    Histogram(f64),
}

/// A rectangle of an image has one colour.
struct Probe {
    buffer: usize,
    corner: [u32; 2],
    size: [u32; 2],
    colour: Vec<f64>,
    /// What the script writes for 1.
    unit: f64,
    tolerances: Vec<Tolerance>,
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
            let contents = match &source.text {
                SourceText::Within(range) => Contents::from_text(&padded(&text, range.clone())),
                SourceText::PassThrough => Contents::from_text(PASS_THROUGH),
                SourceText::Binary(bytes) => Contents::Binary(bytes[..].into()),
                SourceText::File(_) => continue,
            };
            db.set_contents(&script.path_of(source), contents);
        }
        for (name, range) in &script.virtual_files {
            db.set_contents(&path.with_file_name(name), Contents::from_text(&padded(&text, range.clone())));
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

/// A shader with blank lines that give its own their numbers in the script. `#version` may have to stay first.
fn padded(script: &str, range: Range<usize>) -> String {
    let (blank, own) = ("\n".repeat(script[..range.start].matches('\n').count()), &script[range]);
    let version = own.split_inclusive('\n').next().filter(|line| line.trim_start().starts_with("#version"));
    let (first, rest) = own.split_at(version.map_or(0, str::len));
    [first, &blank, rest].concat()
}

/// A module that is written as bytes in hexadecimal.
fn from_hexadecimal(text: &str, range: Range<usize>) -> Result<SourceText, Fault> {
    let bytes = text[range.clone()]
        .split_whitespace()
        .map(|word| u8::from_str_radix(word.trim_start_matches("0x"), 16));
    let fault = |_| Diagnostic::error(Code::Syntax, range.clone(), "expected bytes in hexadecimal");
    Ok(SourceText::Binary(bytes.collect::<Result<_, _>>().map_err(fault)?))
}

impl Pipeline {
    /// From a rectangle in pixels to one in clip space.
    fn in_clip_space(&self, corner: [f32; 2], size: [f32; 2]) -> [[f32; 2]; 2] {
        let scaled = |pixels: [f32; 2]| [0, 1].map(|axis| pixels[axis] / self.size[axis] as f32 * 2.0);
        [scaled(corner).map(|along| along - 1.0), scaled(size)]
    }

    fn buffer_as(&self, role: Role) -> Option<usize> {
        self.bound.iter().find(|bound| bound.role == role).map(|bound| bound.buffer)
    }
}
