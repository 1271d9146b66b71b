//! Runs a script's commands, and checks its expectations.

use std::cmp::Ordering;
use std::collections::hash_map::Entry;
use std::ops::Range;

use lanescope_driver::{Database, Error, Options, Report, Shader, shader_at};
use lanescope_ir::Stage;
use lanescope_resources::{Dispatch, Image, Resources};
use lanescope_source::{Code, Diagnostic};
use rustc_hash::FxHashMap;

use super::data::Tolerance;
use super::{Bound, Buffer, Command, Expectation, Fault, Role, Script};
use crate::{Engine, Program, Workers};

/// The share by which equal floats may differ, as in Amber.
const ROUNDING: f64 = 1e-8;

pub struct Settings<'a> {
    /// What a pipeline says of its entry point, constants and subgroup size comes first.
    pub options: &'a Options,
    pub engine: Engine,
    pub workers: &'a Workers,
    pub max_steps: u64,
}

/// Takes what a script has to say. It has passed if no report is an error.
pub trait Host {
    fn print(&mut self, text: &str);
    /// `shader` is the one that it is about, if it is not about the script.
    fn report(&mut self, shader: Option<Shader>, report: Report);
}

struct Run<'a> {
    db: &'a Database,
    script: &'a Script,
    settings: &'a Settings<'a>,
    host: &'a mut dyn Host,
    buffers: Vec<Buffer>,
    /// By pipeline.
    programs: FxHashMap<usize, Program<'a>>,
}

/// Its reason has been reported.
struct Stopped;

impl Script {
    /// Goes on past an expectation that fails, but not past a shader that cannot run.
    pub fn run(&self, db: &Database, settings: &Settings<'_>, host: &mut dyn Host) {
        let mut run = Run {
            db,
            script: self,
            settings,
            host,
            buffers: self.buffers.clone(),
            programs: FxHashMap::default(),
        };
        _ = run.commands(&self.commands);
    }
}

impl Run<'_> {
    fn commands(&mut self, mut commands: &[(Range<usize>, Command)]) -> Result<(), Stopped> {
        while let Some((at, command)) = commands.split_off_first() {
            let whole = |message: Option<String>| {
                message.map(|message| Diagnostic::error(Code::RunFailed, at.clone(), message))
            };
            let fault = match *command {
                Command::Repeat { times, commands: count } => {
                    let body = commands.split_off(..count).unwrap_or_default();
                    (0..times).try_for_each(|_| self.commands(body)).map(|()| None)?
                }
                Command::Run { pipeline, groups } => self.run(at, pipeline, groups).map(|()| None)?,
                Command::Copy { from, to } => {
                    (self.buffers[to].extent, self.buffers[to].bytes) =
                        (self.buffers[from].extent, self.buffers[from].bytes.clone());
                    None
                }
                Command::Write { buffer, offset, ref bytes } => {
                    let (all, end) = (&mut self.buffers[buffer].bytes, offset + bytes.len());
                    all.resize(all.len().max(end), 0);
                    all[offset..end].copy_from_slice(bytes);
                    None
                }
                Command::Expect(ref expectation) => unmet(&self.buffers[expectation.buffer], expectation),
                Command::ExpectAlike { buffers, limit } => {
                    whole(difference(buffers.map(|n| &self.buffers[n]), limit))
                }
                Command::ExpectColour { buffer, corner, size, ref colour, ref tolerances } => {
                    whole(wrong_colour(&self.buffers[buffer], [corner, size], colour, tolerances))
                }
            };
            if let Some(fault) = fault {
                self.host.report(None, self.script.resolve(self.db, fault));
            }
        }
        Ok(())
    }

    fn run(&mut self, at: &Range<usize>, pipeline: usize, groups: [u32; 3]) -> Result<(), Stopped> {
        let mut options = self.settings.options.clone();
        (options.source.stage, options.source.never_guesses_opengl) = (Some(Stage::Compute), true);
        let source = self.script.pipelines[pipeline].shader.map(|shader| &self.script.shaders[shader]);
        let shader = source.map(|source| shader_at(self.db, &self.script.path_of(source), &options.source));
        let outcome = match shader {
            Some(shader) => self.dispatch(shader, options, pipeline, groups),
            None => Err(Error::Usage("the pipeline has no shader".into())),
        };
        outcome.map_err(|error| {
            match error {
                Error::Input(reports) => {
                    reports.into_iter().for_each(|report| self.host.report(shader, report))
                }
                Error::Usage(message) => self.host.report(
                    None,
                    self.script.resolve(self.db, Diagnostic::error(Code::RunFailed, at.clone(), message)),
                ),
            }
            Stopped
        })
    }

    fn dispatch(
        &mut self,
        shader: Shader,
        mut options: Options,
        index: usize,
        groups: [u32; 3],
    ) -> Result<(), Error> {
        let (pipeline, settings) = (&self.script.pipelines[index], self.settings);
        let program = match self.programs.entry(index) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(place) => {
                options.entry = pipeline.entry.clone().or(options.entry).or(Some("main".into()));
                options.specializations.extend(pipeline.specializations.iter().cloned());
                options.subgroup_size = pipeline.subgroup_size.or(options.subgroup_size);
                place.insert(Program::new(self.db, shader, &options, settings.engine, None)?.0)
            }
        };
        let mut given =
            Resources { samplers: pipeline.samplers.iter().copied().collect(), ..Resources::default() };
        for bound in &pipeline.bound {
            let buffer = &self.buffers[bound.buffer];
            let bytes = buffer.bytes[bound.range(buffer)].to_vec();
            match bound.role {
                Role::Buffer(binding) => _ = given.buffers.insert(binding, bytes),
                Role::Image(binding) => {
                    _ = given.images.insert(binding, image(buffer, bytes).map_err(Error::Usage)?)
                }
                Role::PushConstants => given.push_constants = Some(bytes),
            }
        }
        let (mut left, dispatch) =
            (given.clone(), Dispatch { groups, max_steps: settings.max_steps, ..Dispatch::default() });
        let warnings =
            program.run(dispatch, &mut left, settings.workers, &mut |text| self.host.print(text))?;
        warnings.into_iter().for_each(|warning| self.host.report(Some(shader), warning));
        // One buffer may be bound twice, so only what has changed goes back.
        for bound in &pipeline.bound {
            let [before, after] = match bound.role {
                Role::Buffer(binding) => [&given, &left].map(|resources| &resources.buffers[&binding]),
                Role::Image(binding) => [&given, &left].map(|resources| &resources.images[&binding].bytes),
                Role::PushConstants => continue,
            };
            let range = bound.range(&self.buffers[bound.buffer]);
            let places = self.buffers[bound.buffer].bytes[range].iter_mut().zip(before.iter().zip(after));
            places
                .filter(|(_, (before, after))| before != after)
                .for_each(|(place, (_, &after))| *place = after);
        }
        Ok(())
    }
}

impl Bound {
    fn range(&self, buffer: &Buffer) -> Range<usize> {
        let end =
            self.size.map_or(usize::MAX, |size| self.offset.saturating_add(size)).min(buffer.bytes.len());
        self.offset.min(end)..end
    }
}

fn image(buffer: &Buffer, bytes: Vec<u8>) -> Result<Image, String> {
    let format =
        buffer.format.as_texels().ok_or_else(|| format!("`{}` has no format of an image", buffer.name))?;
    let extent = buffer.extent.unwrap_or([(bytes.len() / format.size()) as u32, 1, 1]);
    match extent.iter().map(|&axis| axis as usize).product::<usize>() * format.size() == bytes.len() {
        true => Ok(Image { format, extent, bytes }),
        false => Err(format!("the data of `{}` does not fit its size", buffer.name)),
    }
}

fn unmet(buffer: &Buffer, expectation: &Expectation) -> Option<Fault> {
    let Expectation { format, offset, passes, ref tolerances, ref values, .. } = *expectation;
    let mut faults = values.iter().enumerate().filter_map(|(n, (expected, at))| {
        let place = format!("`{}` at byte {}", buffer.name, offset + format.offset(n));
        let Some(found) = buffer.bytes.get(offset..).and_then(|bytes| format.read(bytes, n)) else {
            return Some(Diagnostic::error(
                Code::FailedExpectation,
                at.clone(),
                format!("there is no {place}, as it has {} bytes", buffer.bytes.len()),
            ));
        };
        let [a, b] = [found, *expected].map(|bits| format.as_float(bits));
        let order = match format.scalar.is_float() {
            _ if Tolerance::allows(tolerances, n % format.rows, a, b) => Some(Ordering::Equal),
            true if passes == [Ordering::Equal] && (a - b).abs() < ROUNDING * b.abs() => {
                Some(Ordering::Equal)
            }
            true => a.partial_cmp(&b).or((a.is_nan() && b.is_nan()).then_some(Ordering::Equal)),
            false => Some(format.as_integer(found).cmp(&format.as_integer(*expected))),
        };
        let relation = match passes {
            [Ordering::Equal] => "",
            [Ordering::Less] => "less than ",
            [Ordering::Greater] => "more than ",
            [Ordering::Less, Ordering::Equal] => "at most ",
            [Ordering::Greater, Ordering::Equal] => "at least ",
            _ => "anything but ",
        };
        let holds = order.map_or(relation == "anything but ", |order| passes.contains(&order));
        let message = || {
            format!("{place} is {}, and {relation}{} is expected", format.show(found), format.show(*expected))
        };
        (!holds).then(|| Diagnostic::error(Code::FailedExpectation, at.clone(), message()))
    });
    let first = faults.next()?;
    Some(match faults.count() {
        0 => first,
        more => first.with_note(format!("{} of the {} values are wrong", more + 1, values.len())),
    })
}

fn difference([one, other]: [&Buffer; 2], limit: Option<f64>) -> Option<String> {
    let (format, a, b) = (one.format, &one.name, &other.name);
    if one.bytes.len() != other.bytes.len() {
        return Some(format!("`{a}` has {} bytes, and `{b}` has {}", one.bytes.len(), other.bytes.len()));
    }
    let mut pairs =
        (0..).map_while(|n| Some((n, format.read(&one.bytes, n)?, format.read(&other.bytes, n)?)));
    let Some(limit) = limit else {
        let (n, found, expected) = pairs.find(|(_, found, expected)| found != expected)?;
        let [found, expected] = [found, expected].map(|bits| format.show(bits));
        return Some(format!("`{a}` at byte {} is {found}, and `{b}` has {expected}", format.offset(n)));
    };
    let squares: Vec<_> = pairs.map(|(_, a, b)| (format.as_float(a) - format.as_float(b)).powi(2)).collect();
    let error = (squares.iter().sum::<f64>() / squares.len().max(1) as f64).sqrt();
    (error > limit || error.is_nan())
        .then(|| format!("`{a}` differs from `{b}` by {error}, as a root mean square"))
}

fn wrong_colour(
    buffer: &Buffer,
    [corner, size]: [[u32; 2]; 2],
    colour: &[f64],
    tolerances: &[Tolerance],
) -> Option<String> {
    let Image { format, extent, bytes } = match image(buffer, buffer.bytes.clone()) {
        Ok(image) => image,
        Err(fault) => return Some(fault),
    };
    if (0..2).any(|axis| corner[axis].saturating_add(size[axis]) > extent[axis]) {
        return Some(format!("`{}` is only {}x{}", buffer.name, extent[0], extent[1]));
    }
    let mut places =
        (corner[1]..corner[1] + size[1]).flat_map(|y| (corner[0]..corner[0] + size[0]).map(move |x| (x, y)));
    places.find_map(|(x, y)| {
        let texel = &bytes[(y as usize * extent[0] as usize + x as usize) * format.size()..][..format.size()];
        let found = format
            .unpack(texel)
            .map(|channel| if format.is_integer() { channel } else { (channel * 255.0).round() });
        let holds = |n: usize| found[n] == colour[n] || Tolerance::allows(tolerances, n, found[n], colour[n]);
        let message = || {
            format!(
                "`{}` at ({x}, {y}) is {:?}, and {colour:?} is expected",
                buffer.name,
                &found[..colour.len()]
            )
        };
        (!(0..colour.len()).all(holds)).then(message)
    })
}
