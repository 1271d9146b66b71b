//! Runs a script's commands.

use std::ops::Range;

use lanescope_driver::{Database, Error, Options, Shader, shader_at};
use lanescope_ir::{Dim, Stage};
use lanescope_raster::Setting;
use lanescope_resources::{Dispatch, Image, Resources};
use lanescope_source::{Code, Diagnostic};

use super::expect::{difference, unmet, wrong_colour};
use super::{Attached, Bound, Buffer, Command, Pipeline, Role, Script};
use crate::graphics::{Failure, Graphics, Host};
use crate::{Engine, Program, Workers};

pub struct Settings<'a> {
    /// What a pipeline says of its entry point, constants and subgroup size comes first.
    pub options: &'a Options,
    pub engine: Engine,
    pub workers: &'a Workers,
    pub max_steps: u64,
}

pub(super) struct Run<'a> {
    pub db: &'a Database,
    pub script: &'a Script,
    pub settings: &'a Settings<'a>,
    pub host: &'a mut dyn Host,
    pub buffers: Vec<Buffer>,
    /// What has been compiled so far.
    programs: Vec<(&'a Attached, Program<'a>)>,
    pub pipelines: Vec<((&'a [Attached], Setting), Graphics<'a>)>,
}

/// Its reason has been reported.
struct Stopped;

impl Script {
    /// Goes on past an expectation that fails, but not past a shader that cannot run. It has passed if no report
    /// is an error.
    pub fn run(&self, db: &Database, settings: &Settings<'_>, host: &mut dyn Host) {
        let (buffers, programs, pipelines) = (self.buffers.clone(), Vec::new(), Vec::new());
        _ = Run { db, script: self, settings, host, buffers, programs, pipelines }.commands(&self.commands);
    }
}

impl<'a> Run<'a> {
    fn commands(&mut self, mut commands: &[(Range<usize>, Command)]) -> Result<(), Stopped> {
        let pipelines = &self.script.pipelines;
        while let Some((at, command)) = commands.split_off_first() {
            let whole = |message: String| Diagnostic::error(Code::RunFailed, at.clone(), message);
            let outcome = match *command {
                Command::Repeat { times, commands: count } => {
                    let body = commands.split_off(..count).unwrap_or_default();
                    (0..times).try_for_each(|_| self.commands(body)).map(|()| Ok(None))?
                }
                Command::Run { pipeline, groups } => {
                    self.dispatch(&pipelines[pipeline], groups).map(|()| None)
                }
                Command::Draw { pipeline, ref shape } => {
                    self.draw(&pipelines[pipeline], shape).map(|()| None)
                }
                Command::Clear { pipeline, values } => {
                    self.clear(&pipelines[pipeline], values).map(|()| None)
                }
                Command::Copy { from, to } => {
                    (self.buffers[to].extent, self.buffers[to].bytes) =
                        (self.buffers[from].extent, self.buffers[from].bytes.clone());
                    Ok(None)
                }
                Command::Write { buffer, offset, ref bytes } => {
                    let (all, end) = (&mut self.buffers[buffer].bytes, offset + bytes.len());
                    all.resize(all.len().max(end), 0);
                    all[offset..end].copy_from_slice(bytes);
                    Ok(None)
                }
                Command::Expect(ref expectation) => Ok(unmet(&self.buffers[expectation.buffer], expectation)),
                Command::ExpectAlike { buffers, likeness } => {
                    Ok(difference(buffers.map(|n| &self.buffers[n]), likeness).map(whole))
                }
                Command::ExpectColour(ref probe) => {
                    Ok(wrong_colour(&self.buffers[probe.buffer], probe).map(whole))
                }
            };
            match outcome {
                Ok(fault) => {
                    fault.into_iter().for_each(|it| self.host.report(None, self.script.resolve(self.db, it)))
                }
                Err(Failure { shader, error: Error::Input(reports) }) => {
                    reports.into_iter().for_each(|report| self.host.report(shader, report));
                    return Err(Stopped);
                }
                Err(Failure { error: Error::Usage(message), .. }) => {
                    self.host.report(None, self.script.resolve(self.db, whole(message)));
                    return Err(Stopped);
                }
            }
        }
        Ok(())
    }

    pub(super) fn shader(&self, attached: &Attached) -> (Shader, Options) {
        let mut options = self.settings.options.clone();
        (options.source.stage, options.source.never_guesses_opengl) = (Some(attached.stage), true);
        options.entry = attached.entry.clone().or(options.entry).or(Some("main".into()));
        options.specializations.extend(attached.specializations.iter().cloned());
        options.subgroup_size = attached.subgroup_size.or(options.subgroup_size);
        let path = self.script.path_of(&self.script.shaders[attached.shader]);
        (shader_at(self.db, &path, &options.source), options)
    }

    fn dispatch(&mut self, pipeline: &'a Pipeline, groups: [u32; 3]) -> Result<(), Failure> {
        let [attached @ Attached { stage: Stage::Compute, .. }] = &pipeline.shaders[..] else {
            return Err(String::from("the pipeline needs a compute shader, and no other").into());
        };
        let ((shader, options), settings) = (self.shader(attached), self.settings);
        let failure = |error| Failure { shader: Some(shader), error };
        let known = self.programs.iter().position(|known| known.0 == attached).unwrap_or(self.programs.len());
        if known == self.programs.len() {
            self.programs.push((
                attached,
                Program::new(self.db, shader, &options, settings.engine, None).map_err(failure)?.0,
            ));
        }
        let given = self.resources(pipeline)?;
        let (mut left, dispatch) =
            (given.clone(), Dispatch { groups, max_steps: settings.max_steps, ..Dispatch::default() });
        let warnings = self.programs[known]
            .1
            .run(dispatch, &mut left, settings.workers, &mut |text| self.host.print(text));
        warnings.map_err(failure)?.into_iter().for_each(|warning| self.host.report(Some(shader), warning));
        self.take_back(pipeline, [&given, &left]);
        Ok(())
    }

    /// A copy of what the pipeline's shaders see.
    pub(super) fn resources(&mut self, pipeline: &Pipeline) -> Result<Resources, String> {
        let mut given =
            Resources { samplers: pipeline.samplers.iter().copied().collect(), ..Resources::default() };
        for bound in &pipeline.bound {
            let buffer = &mut self.buffers[bound.buffer];
            match bound.role {
                Role::Buffer(binding) => {
                    _ = given.buffers.insert(binding, buffer.bytes[bound.range(buffer)].to_vec())
                }
                Role::PushConstants => {
                    given.push_constants = Some(buffer.bytes[bound.range(buffer)].to_vec())
                }
                Role::Image(binding) => {
                    let image = buffer.image(bound)?;
                    let is_normalised = image.format.range().is_some();
                    given
                        .samplers
                        .entry(binding)
                        .and_modify(|sampler| sampler.clamps_reference = is_normalised);
                    given.images.insert(binding, image);
                }
                _ => {}
            }
        }
        Ok(given)
    }

    /// One buffer may be bound twice, so only what has changed goes back.
    pub(super) fn take_back(&mut self, pipeline: &Pipeline, before_and_after: [&Resources; 2]) {
        for bound in &pipeline.bound {
            let [before, after] = match bound.role {
                Role::Buffer(binding) => before_and_after.map(|resources| &resources.buffers[&binding]),
                Role::Image(binding) => before_and_after.map(|resources| &resources.images[&binding].bytes),
                _ => continue,
            };
            if before == after {
                continue;
            }
            let range = bound.range(&self.buffers[bound.buffer]);
            let places = self.buffers[bound.buffer].bytes[range].iter_mut().zip(before.iter().zip(after));
            places
                .filter(|(_, (before, after))| before != after)
                .for_each(|(place, (_, &after))| *place = after);
        }
    }
}

impl Bound {
    pub(super) fn range(&self, buffer: &Buffer) -> Range<usize> {
        let start = self.offset.saturating_add(buffer.level_bytes(self.level).start);
        let end = self.size.map_or(usize::MAX, |size| start.saturating_add(size)).min(buffer.bytes.len());
        start.min(end)..end
    }
}

impl Buffer {
    /// Its texels' format and extent, with no bytes.
    fn shape(&self) -> Option<Image> {
        Some(Image {
            levels: self.levels,
            samples: self.samples,
            ..Image::new(self.format.texel?, self.extent?, Vec::new())
        })
    }

    fn level_bytes(&self, level: u32) -> Range<usize> {
        self.shape().map_or(0..0, |shape| shape.level_bytes(level, Dim::D3))
    }

    /// A copy of its levels from the bound one on. It gets room for those that it lacks.
    pub(super) fn image(&mut self, bound: &Bound) -> Result<Image, String> {
        let format = self.format.texel.filter(|texel| texel.size() == self.format.bytes);
        let format = format.ok_or_else(|| format!("`{}` has no format of an image", self.name))?;
        let Some(shape) = self.shape().filter(|_| !bound.is_texel_buffer) else {
            let bytes = self.bytes[bound.range(self)].to_vec();
            return Ok(Image::new(format, [(bytes.len() / format.size()) as u32, 1, 1], bytes));
        };
        self.bytes.resize(self.level_bytes(self.levels).start, 0);
        let (extent, levels) = (shape.level_extent(bound.level, Dim::D3), self.levels - bound.level);
        Ok(Image {
            extent,
            levels,
            bytes: self.bytes[self.level_bytes(bound.level).start..].to_vec(),
            ..shape
        })
    }
}
