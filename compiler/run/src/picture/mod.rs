//! Drawing shaders as a picture, with stand-ins for all that an application would give them.
//!
//! A picture is what a window would show, so its first row is the top one for OpenGL's shaders too.

mod attributes;
mod mesh;
mod queries;
mod scene;
mod shadertoy;
pub(crate) mod uniforms;
mod view;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use lanescope_driver::dialects::is_shadertoy;
use lanescope_driver::stages::linked;
use lanescope_driver::{Database, Error, Options, Purpose, Report, Shader, optimised_module};
use lanescope_ir::{BuiltIn, Compare, Dim, ExecutionMode, Module, Stage};
use lanescope_raster::record::Key;
use lanescope_raster::{Framebuffer, Interface, Setting, State, Topology};
use lanescope_resources::{Binding, Dispatch, Encoding, Image, Resources, TexelFormat, counts_rows_upwards};
use lanescope_source::Db;

use self::attributes::{Geometry, Placement, has_position};
pub use self::mesh::Mesh;
pub use self::scene::{Camera, Scene};
use self::shadertoy::Channel;
use self::uniforms::{CameraMatrices, StandIns};
pub use self::view::View;
use crate::graphics::{Context, Failure, Graphics, stage_of};
use crate::{Assignment, Engine, ImageSource, Launch, Program, images, inputs};

/// Two triangles, or one that covers the picture and the same again.
const USUAL_VERTICES: u32 = 6;

/// The stages of one pipeline, ready to draw.
pub struct Picture<'db> {
    graphics: Graphics<'db>,
    /// Each stage before any pass.
    written: Vec<&'db Module>,
    camera: Option<CameraMatrices>,
    /// Each position has its y negated as it leaves the vertex stage.
    inverts_y: bool,
    is_shadertoy: bool,
    channels: Vec<Channel>,
    /// Shadertoy's buffers, which are drawn first.
    passes: Vec<Picture<'db>>,
}

/// What Shadertoy's passes keep from one frame to the next, by their files.
#[derive(Clone, Default)]
pub struct History {
    results: BTreeMap<PathBuf, Image>,
    resources: BTreeMap<PathBuf, Resources>,
}

/// The invocation that someone wants to watch.
#[derive(Clone, Copy, Debug, Default)]
pub struct Focus {
    /// A global invocation; or a pixel from the top left; or with no fragment shader, a vertex.
    pub at: [u32; 3],
    /// For a pixel: this vertex of its primitive, and not its fragment.
    pub corner: Option<u32>,
}

type Warnings = Vec<(Shader, Report)>;

impl<'db> Picture<'db> {
    /// Whether a shader is drawn, and not dispatched.
    pub fn takes(db: &dyn Db, shader: Shader, options: &Options) -> bool {
        stage_of(db, shader, options)
            .is_some_and(|stage| !stage.is_ray_tracing() && !matches!(stage, Stage::Compute | Stage::Kernel))
    }

    /// The files that a stage is made of, with those of its channels and passes.
    pub fn sources(db: &Database, shader: Shader, options: &Options) -> Vec<PathBuf> {
        let passes =
            if is_shadertoy(db, shader) { shadertoy::passes(db, shader, options) } else { Ok(Vec::new()) };
        let of_pass = |pass: Shader| {
            let own = pass.files(db).map(|file| file.path(db).to_owned());
            own.chain(shadertoy::channels(db, pass).into_iter().map(|channel| channel.file))
        };
        [shader].into_iter().chain(passes.unwrap_or_default()).flat_map(of_pass).collect()
    }

    /// The stages may be in any order. Gives their warnings too.
    pub fn new(
        db: &'db Database,
        stages: &[(Shader, Options)],
        engine: Engine,
        (samples, view): (u32, View),
    ) -> Result<(Picture<'db>, Warnings), Failure> {
        let shaders = linked(db, &stages.iter().map(|stage| stage.0).collect::<Vec<_>>());
        let stages: Vec<_> =
            shaders.into_iter().zip(stages).map(|(shader, (_, options))| (shader, options.clone())).collect();
        let (mut picture, mut warnings) = Picture::of_stages(db, &stages, engine, (samples, &view))?;
        if let [(shader, options)] = &stages[..]
            && is_shadertoy(db, *shader)
        {
            (picture.is_shadertoy, picture.channels) = (true, shadertoy::channels(db, *shader));
            for shader in shadertoy::passes(db, *shader, options)? {
                let (pass, own) =
                    Picture::of_stages(db, &[(shader, options.clone())], engine, (1, &View::Colour))?;
                picture.passes.push(Picture { channels: shadertoy::channels(db, shader), ..pass });
                warnings.extend(own);
            }
        }
        Ok((picture, warnings))
    }

    fn of_stages(
        db: &'db dyn Db,
        stages: &[(Shader, Options)],
        engine: Engine,
        (samples, view): (u32, &View),
    ) -> Result<(Picture<'db>, Warnings), Failure> {
        let mut written = Vec::new();
        for (shader, options) in stages {
            let module = options
                .judge(db, shader.diagnostics(db))
                .and_then(|_| optimised_module(db, *shader, options, Purpose::AsWritten));
            written.push(module.map_err(|error| Failure { shader: Some(*shader), error })?);
        }
        let entries = || written.iter().flat_map(|module| &module.entry_points);
        let control = entries().find(|entry| entry.stage == Stage::TessControl);
        let setting = Setting {
            is_for_opengl: stages.iter().any(|stage| stage.0.is_for_opengl(db))
                || entries().any(counts_rows_upwards),
            samples,
            keeps_inputs: engine == Engine::Checked,
            patch_vertices: control
                .and_then(|it| it.mode(ExecutionMode::OutputVertices)?.literals.first().copied())
                .unwrap_or(3),
        };
        let (mut graphics, warnings) = Graphics::new(db, stages, engine, (setting, view))?;
        written = graphics.programs.iter().map(Program::as_written).collect::<Result<_, _>>()?;
        let is_early = |module: &&Module| module.entry_points[0].stage != Stage::Fragment;
        let camera = CameraMatrices::of(&written.iter().copied().filter(is_early).collect::<Vec<_>>());
        let (last, earlier) = graphics.programs.split_last_mut().expect("a pipeline has a stage");
        (last.earlier_stages, last.is_y_up) = (written[..earlier.len()].to_vec(), setting.is_for_opengl);
        Ok((
            Picture {
                graphics,
                written,
                camera,
                inverts_y: stages.iter().any(|(_, options)| options.conventions.inverts_y),
                is_shadertoy: false,
                channels: Vec::new(),
                passes: Vec::new(),
            },
            warnings,
        ))
    }

    /// The last stage, which knows the resources of all.
    pub fn program(&self) -> &Program<'db> {
        self.graphics.programs.last().expect("a pipeline has a stage")
    }

    /// With those of its passes.
    pub fn shaders(&self) -> impl Iterator<Item = Shader> {
        [self]
            .into_iter()
            .chain(&self.passes)
            .flat_map(|it| &it.graphics.programs)
            .map(|program| program.shader)
    }

    fn path(&self) -> &'db Path {
        let Program { db, shader, .. } = *self.program();
        shader.root(db).path(db)
    }

    fn is_y_up(&self) -> bool {
        self.graphics.setting.is_for_opengl
    }

    fn interface(&self, stage: Stage) -> Option<&Interface> {
        self.graphics.interfaces.iter().find(|interface| interface.entry.stage == stage)
    }

    /// Gives stand-ins for what the resources lack, and then makes the assignments. Says what still has a stand-in.
    pub fn complete(
        &self,
        scene: &Scene,
        assignments: &[Assignment],
        resources: &mut Resources,
    ) -> Result<Vec<String>, Error> {
        let program = self.program();
        for channel in &self.channels {
            let binding = program.descriptor_named(&channel.name)?;
            resources.samplers.entry(binding).or_insert(channel.sampler);
            if !channel.is_pass() && !resources.images.contains_key(&binding) {
                let image = std::fs::read(&channel.file).map_err(|error| error.to_string());
                let image = image.and_then(|file| program.image(binding, ImageSource::File(&file, false)));
                let fault = |fault| {
                    Error::Usage(format!(
                        "`{}` is no image for {}: {fault}",
                        channel.file.display(),
                        channel.name
                    ))
                };
                resources.images.insert(binding, image.map_err(fault)?);
            }
        }
        let camera = self.camera.clone().or(self.has_camera(scene).then(CameraMatrices::by_names));
        let mut stand_ins = StandIns::flat(scene, self.is_y_up()).with_camera(camera);
        stand_ins.inverts_y = self.inverts_y;
        let notes =
            inputs::complete(&self.written, inputs::Extent::Picture(&stand_ins), assignments, resources);
        program.note_channel_sizes(resources);
        for (binding, image) in &resources.images {
            resources.samplers.entry(*binding).or_default().clamps_reference |=
                image.format.range().is_some();
        }
        notes.map_err(Error::Usage)
    }

    /// Gives the textures the form that native code takes, so that no draw has to.
    pub fn convert_textures(&self, resources: &mut Resources) {
        self.graphics
            .programs
            .iter()
            .flat_map(|program| &program.code)
            .for_each(|code| code.convert_textures(resources));
    }

    fn geometry(&self, scene: &Scene) -> Geometry {
        let (first, is_y_up) = (&self.graphics.interfaces[0], self.is_y_up());
        let draws_points = self
            .interface(Stage::Fragment)
            .is_some_and(|it| it.inputs.iter().any(|it| it.key == Key::of(BuiltIn::PointCoord)));
        let topology = match self.interface(Stage::Geometry).map(Interface::input_vertices) {
            _ if self.interface(Stage::TessControl).is_some() => Topology::PatchList,
            Some(1) => Topology::PointList,
            Some(2) => Topology::LineList,
            Some(4) => Topology::LineListWithAdjacency,
            Some(6) => Topology::TriangleListWithAdjacency,
            None if draws_points && first.entry.stage == Stage::Vertex => Topology::PointList,
            _ => Topology::TriangleList,
        };
        let leaves: Vec<_> =
            first.inputs.iter().filter(|leaf| matches!(leaf.key, Key::Location(_))).cloned().collect();
        let (placement, usual): (_, fn() -> Mesh) = match first.entry.stage {
            Stage::Fragment if scene.mesh.is_some() => (Placement::ByCamera, Mesh::sphere),
            Stage::Fragment if is_y_up => (Placement::Covering, || Geometry::cover(true)),
            Stage::Fragment => (Placement::Covering, || Geometry::cover(false)),
            _ if scene.vertices.is_some() || !has_position(&leaves) => {
                return Geometry::counted(scene.vertices.unwrap_or(USUAL_VERTICES), topology);
            }
            _ if self.camera.is_some() => (Placement::ByShader, Mesh::sphere),
            _ => (Placement::InClipSpace, || Mesh::plane(1)),
        };
        let primitives = (topology, topology.corners(self.graphics.setting.patch_vertices));
        Geometry::of_mesh(
            &scene.mesh.clone().unwrap_or_else(|| usual().into()),
            &leaves,
            primitives,
            (scene, placement, is_y_up, self.inverts_y),
        )
    }

    /// It takes the output at the lowest location. There is none if the shaders write no colour.
    fn target(&self, scene: &Scene) -> Result<(Framebuffer, State, bool), String> {
        let outputs = self.interface(Stage::Fragment).into_iter().flat_map(|it| &it.output_leaves);
        let located = outputs
            .filter_map(|leaf| if let Key::Location(at) = leaf.key { Some((at, leaf.scalar)) } else { None });
        let colour = located.min_by_key(|&(location, _)| (location != view::LOCATION, location));
        let format = match colour.map(|colour| colour.1) {
            Some(scalar) if scalar.is_int() => {
                TexelFormat::plain(if scalar.is_signed() { Encoding::Sint } else { Encoding::Uint }, 32, 4)
            }
            _ if scene.is_float || colour.is_some_and(|it| it.0 == view::LOCATION) => TexelFormat::RGBA32F,
            _ => TexelFormat::RGBA8,
        };
        let (mut state, has_depth) = (State::default(), self.written.len() > 1 || scene.mesh.is_some());
        (state.depth.tests, state.depth.writes, state.depth.compare) = (true, true, Compare::LessOrEqual);
        let attachment = (colour.map_or(0, |colour| colour.0), format);
        Ok((
            Framebuffer::new(scene.size, self.graphics.setting.samples, attachment, has_depth)?,
            state,
            colour.is_some(),
        ))
    }

    /// Gives each channel that names a pass its newest result, or else zeros.
    fn bind_passes(
        &self,
        scene: &Scene,
        history: &History,
        resources: &mut Resources,
    ) -> Result<(), Failure> {
        for channel in self.channels.iter().filter(|channel| channel.is_pass()) {
            let extent = [scene.size[0], scene.size[1], 1];
            let newest = history.results.get(&channel.file).filter(|image| image.extent == extent).cloned();
            let image = newest.map_or_else(|| Image::zeros(TexelFormat::RGBA32F, extent, 1), Ok)?;
            resources.images.insert(self.program().descriptor_named(&channel.name)?, image);
        }
        self.program().note_channel_sizes(resources);
        Ok(())
    }

    /// The part of a frame that comes before the picture's own shaders.
    pub fn draw_passes(
        &self,
        scene: &Scene,
        history: &mut History,
        context: &mut Context<'_>,
    ) -> Result<(), Failure> {
        let scene = &Scene { is_float: true, mesh: None, ..scene.clone() };
        for pass in &self.passes {
            let kept = history.resources.remove(pass.path()).unwrap_or_default();
            let mut resources = Resources { images: kept.images, ..Resources::default() };
            pass.complete(scene, &[], &mut resources)?;
            pass.convert_textures(&mut resources);
            let result = pass.draw_alone(
                scene,
                history,
                &mut Context { resources: &mut resources, host: context.host, ..*context },
            )?;
            history.results.extend(result.map(|image| (pass.path().into(), image)));
            history.resources.insert(pass.path().into(), resources);
        }
        Ok(())
    }

    /// With its rows as the framebuffer has them.
    fn draw_alone(
        &self,
        scene: &Scene,
        history: &History,
        context: &mut Context<'_>,
    ) -> Result<Option<Image>, Failure> {
        self.bind_passes(scene, history, context.resources)?;
        let (mut target, state, has_colour) = self.target(scene)?;
        self.graphics.draw(&state, &self.geometry(scene).draw(scene), &mut target, context)?;
        Ok(target.colours.pop().filter(|_| has_colour).map(|(_, image)| image.resolved()))
    }

    /// Draws one frame with resources that are [complete](Self::complete). There is no image if no colour is written.
    pub fn draw(
        &self,
        scene: &Scene,
        history: &mut History,
        context: &mut Context<'_>,
    ) -> Result<Option<Image>, Failure> {
        self.draw_passes(scene, history, context)?;
        let scene = &Scene { is_float: scene.is_float || self.has_history(), ..scene.clone() };
        let Some(mut image) = self.draw_alone(scene, history, context)? else { return Ok(None) };
        if self.has_history() && !self.shows_view() {
            history.results.insert(self.path().into(), image.clone());
        }
        if self.is_y_up() {
            image = images::upside_down(&image, Dim::D2);
        }
        // Shadertoy shows no transparency.
        if self.is_shadertoy && !self.shows_view() {
            let (size, mut white) = (image.format.size(), vec![0; image.format.size()]);
            image.format.pack([1.0; 4], &mut white);
            image
                .bytes
                .chunks_mut(size)
                .for_each(|texel| texel[size / 4 * 3..].copy_from_slice(&white[size / 4 * 3..]));
        }
        Ok(Some(image))
    }

    /// Sets up one invocation to be watched. The picture has to be for the [checked engine](Engine::Checked).
    pub fn launch(
        &self,
        scene: &Scene,
        history: &History,
        context: &mut Context<'_>,
        focus: Focus,
    ) -> Result<Launch<'db>, Failure> {
        self.bind_passes(scene, history, context.resources)?;
        let ((mut target, state, _), mut resources) = (self.target(scene)?, context.resources.clone());
        let (geometry, [width, height], [x, y, _]) = (self.geometry(scene), scene.size, focus.at);
        let (first, has_vertices) = (&self.graphics.programs[0], self.interface(Stage::Vertex).is_some());
        let (program, batch, lane) = if has_vertices && self.interface(Stage::Fragment).is_none() {
            (first, self.graphics.pipeline(&state).probe_vertex(&geometry.draw(scene), x), [0; 3])
        } else if x >= width || y >= height {
            return Err(format!("the picture is {width}x{height}, and has no pixel ({x}, {y})").into());
        } else {
            let pixel = [x, if self.is_y_up() { height - 1 - y } else { y }];
            let probe = self.graphics.probe((&state, &geometry.draw(scene)), pixel, &mut target, context)?;
            let probe = probe.filter(|_| self.interface(Stage::Fragment).is_some());
            let probe = probe.ok_or_else(|| format!("no fragment is drawn at pixel ({x}, {y})"))?;
            match (focus.corner, probe.vertices.filter(|_| has_vertices)) {
                (None, _) => (self.program(), probe.fragments, [probe.focus[0], probe.focus[1], 0]),
                (Some(corner), Some(vertices)) => (first, vertices, [corner, 0, 0]),
                _ => return Err(format!("the vertices at pixel ({x}, {y}) are not a vertex shader's").into()),
            }
        };
        resources.buffers.extend(batch.resources.buffers);
        let dispatch = Dispatch { groups: batch.groups, max_steps: context.max_steps, ..Dispatch::default() };
        let launch = program.launch_module(program.module, dispatch, resources, lane);
        let launch = launch.map_err(|error| Failure { shader: Some(program.shader), error })?;
        Ok(launch.ok_or_else(|| format!("the primitive at pixel ({x}, {y}) has no vertex {}", lane[0]))?)
    }
}

impl Program<'_> {
    /// Gives Shadertoy's `iChannelResolution` the sizes of the channels' images.
    fn note_channel_sizes(&self, resources: &mut Resources) {
        let Some(sizes) = resources.streams.get_mut("iChannelResolution") else { return };
        for (channel, size) in sizes.chunks_mut(16).enumerate() {
            let binding: Option<Binding> = self.descriptor_named(&format!("iChannel{channel}")).ok();
            if let Some(image) = binding.and_then(|binding| resources.images.get(&binding)) {
                let words = image.extent.into_iter().flat_map(|along| (along as f32).to_le_bytes());
                size.iter_mut().zip(words).for_each(|(to, byte)| *to = byte);
            }
        }
    }
}
