//! Running a shader on the application's resources.

pub mod amber;
mod argument;
mod device;
mod frequency;
mod graphics;
mod images;
mod inputs;
mod launch;
mod picture;

use std::borrow::Cow;
use std::cell::{Cell, OnceCell};
use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use lanescope_cpu::{Executable, SUBGROUP_SIZES};
use lanescope_driver::{Error, Options, Purpose, Report, Shader, optimised_module};
use lanescope_interpret::{ModelOptions, Outcome, check, interpret};
use lanescope_ir::{Decoration, Dim, Module, SourceLanguage, Stage, Type, public_name};
use lanescope_resources::{Stop, first_difference, print_block};
use lanescope_source::{Db, Diagnostic};

pub use argument::parse_argument;
pub use device::Device;
pub use graphics::{Context, Failure, Host};
pub use images::{ImageSource, PICTURE_SUFFIXES, decode as decode_image, encode, first_level};
pub use inputs::{Assignment, Control};
pub use lanescope_resources::{
    Binding, Border, Compare, Dispatch, Filter, Image, Resources, Sampler, Wrap, progress,
};
pub use launch::Launch;
pub use picture::{Camera, Focus, History, Mesh, Picture, Scene, View};

pub use lanescope_cpu::Workers;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Engine {
    /// Native code, at the subgroup sizes that it has.
    Cpu,
    Interpreter,
    /// The interpreter on the source as it is written, with errors for all that is undefined on a device.
    Checked,
    /// Compute shaders and the draws of Amber scripts, through Vulkan.
    Device(Device),
}

/// A shader that is ready to run, at one subgroup size.
pub struct Program<'db> {
    db: &'db dyn Db,
    pub shader: Shader,
    options: Options,
    module: &'db Module,
    /// With neither, it is interpreted.
    code: Option<Executable>,
    device: Option<Device>,
    device_time: Cell<Option<Duration>>,
    is_checked: bool,
    pub subgroup_size: u32,
    is_for_opengl: bool,
    /// It draws as OpenGL does, where y and texture coordinates point up.
    is_y_up: bool,
    /// Of the pipeline that it ends, as they were written. Their resources are its own too.
    earlier_stages: Vec<&'db Module>,
    /// The type of each descriptor, even of those that the optimiser found no use for.
    declared: OnceCell<BTreeMap<Binding, Type>>,
}

impl<'db> Program<'db> {
    /// Gives the warnings too. `local` is the workgroup size that a kernel will be run with.
    pub fn new(
        db: &'db dyn Db,
        shader: Shader,
        options: &Options,
        engine: Engine,
        local: Option<[u32; 3]>,
    ) -> Result<(Program<'db>, Vec<Report>), Error> {
        Program::compile(db, shader, options, (engine, local), None)
    }

    /// For a stage of a pipeline, `lower` gives the module to run in place of the shader's own.
    fn compile(
        db: &'db dyn Db,
        shader: Shader,
        options: &Options,
        (engine, local): (Engine, Option<[u32; 3]>),
        lower: Option<&mut dyn FnMut(Purpose) -> Result<&'db Module, Error>>,
    ) -> Result<(Program<'db>, Vec<Report>), Error> {
        let reports = options.judge(db, shader.diagnostics(db))?;
        let size = options.machine().map_err(Error::Usage)?.size();
        let device = if let Engine::Device(device) = engine { Some(device) } else { None };
        let usual_size = || device.map_or(Ok(Dispatch::default().subgroup_size), Device::subgroup_size);
        let subgroup_size = size.map_or_else(usual_size, Ok)?;
        let is_native = engine == Engine::Cpu && SUBGROUP_SIZES.contains(&subgroup_size);
        let purpose = match engine {
            Engine::Checked => Purpose::AsWritten,
            _ if is_native => Purpose::Native,
            _ => Purpose::Interpreted,
        };
        let module = optimised_module(db, shader, options, purpose)?;
        if module.entry_points.len() != 1 {
            let count = module.entry_points.len();
            return Err(Error::Usage(format!(
                "the module has {count} entry points, so name one to run with `--entry`"
            )));
        }
        check_bindings_are_distinct(module)?;
        module.entry_points[0].check_default_rounding().map_err(|error| shader.failure(db, [error]))?;
        let module = lower.map_or(Ok(module), |lower| lower(purpose))?;
        let is_for_opengl = shader.is_for_opengl(db);
        let dispatch = Dispatch { subgroup_size, local, is_for_opengl, ..Dispatch::default() };
        let code = if is_native { native_code(module, dispatch) } else { Ok(None) };
        let code = code.map_err(|error| shader.failure(db, [error]))?;
        Ok((
            Program {
                db,
                shader,
                options: options.clone(),
                module,
                code,
                device,
                device_time: Cell::default(),
                subgroup_size,
                is_checked: engine == Engine::Checked,
                is_for_opengl,
                is_y_up: false,
                earlier_stages: Vec::new(),
                declared: OnceCell::new(),
            },
            reports,
        ))
    }

    pub fn stage(&self) -> Stage {
        self.module.entry_points[0].stage
    }

    /// The shader before any pass, which has all that it declares.
    pub fn as_written(&self) -> Result<&'db Module, Error> {
        optimised_module(self.db, self.shader, &self.options, Purpose::AsWritten)
    }

    /// Gives stand-ins for what the resources lack, and then makes the assignments. Says what still has a stand-in,
    /// in lines such as `count = 64`.
    pub fn complete(
        &self,
        dispatch: Dispatch,
        assignments: &[Assignment],
        resources: &mut Resources,
    ) -> Result<Vec<String>, Error> {
        let (module, groups) = (self.as_written()?, dispatch.groups);
        let declared = module.entry_points[0].workgroup_size.as_ref();
        let declared =
            declared.map(|size| size.each_ref().map(|it| it.default_value().as_uint().unwrap_or(1)));
        let size = declared.unwrap_or(dispatch.local.unwrap_or([1; 3]).map(u64::from));
        let extent =
            inputs::Extent::Invocations(std::array::from_fn(|axis| size[axis] * u64::from(groups[axis])));
        inputs::complete(&[module], extent, assignments, resources).map_err(Error::Usage)
    }

    /// Each stage whose resources it has, as it was written.
    fn stages(&self) -> Result<Vec<&'db Module>, Error> {
        Ok([&self.earlier_stages[..], &[self.as_written()?]].concat())
    }

    /// The image or the sampler of a source name.
    pub fn descriptor_named(&self, name: &str) -> Result<Binding, Error> {
        inputs::descriptor_named(&self.stages()?, name).map_err(Error::Usage)
    }

    /// The buffer that a source name is in, and what the lines that [`Self::print`] has for it start with.
    pub fn buffer_named(&self, path: &str) -> Result<(Binding, String), Error> {
        inputs::binding_of(&self.stages()?, path).map_err(Error::Usage)
    }

    fn fitted(&self, dispatch: Dispatch) -> Dispatch {
        Dispatch { subgroup_size: self.subgroup_size, is_for_opengl: self.is_for_opengl, ..dispatch }
    }

    /// Runs a compute shader or a kernel, and gives the warnings. The dispatch's subgroup size is ignored.
    pub fn run(
        &self,
        dispatch: Dispatch,
        resources: &mut Resources,
        workers: &Workers,
        print: &mut dyn FnMut(&str),
    ) -> Result<Vec<Report>, Error> {
        if !matches!(self.stage(), Stage::Compute | Stage::Kernel) {
            return Err(Error::Usage(format!("a {} shader is no compute shader", self.stage().describe())));
        }
        let dispatch = self.fitted(dispatch);
        if let Some(device) = self.device {
            return self.run_on(device, dispatch, resources, print).map(|()| Vec::new());
        }
        conclude(
            self.db,
            self.shader,
            &self.options,
            match &self.code {
                Some(code) => {
                    Outcome { warnings: Vec::new(), result: code.run(dispatch, resources, workers, print) }
                }
                None => interpreted(self.module, self.is_checked, dispatch, resources, print),
            },
        )
    }

    /// Between the rows of a file and those of the image at a binding. A cube's faces are top-down everywhere.
    fn reoriented<'a>(&self, binding: Binding, image: Cow<'a, Image>) -> Cow<'a, Image> {
        match self.declared(binding).and_then(Type::as_image).map_or(Dim::D2, |image| image.dim) {
            dim if self.is_y_up && !matches!(dim, Dim::Cube | Dim::D1) => {
                Cow::Owned(images::upside_down(&image, dim))
            }
            _ => image,
        }
    }

    fn declared(&self, binding: Binding) -> Option<&Type> {
        let declared = self.declared.get_or_init(|| {
            let module = self.as_written().unwrap_or(self.module);
            let stages = self.earlier_stages.iter().chain([&module]);
            let globals = stages.flat_map(|stage| stage.globals_of(&stage.entry_points[0]));
            // Of two blocks for one buffer, the first is shown.
            globals
                .rev()
                .filter_map(|global| {
                    Some((Binding::among_resources(global)?, global.ty.without_arrays().clone()))
                })
                .chain(argument::buffer_blocks(module))
                .collect()
        });
        declared.get(&Binding { element: 0, ..binding })
    }

    /// Makes an image in the format that the shader declares for it. A texture from a file gets every level.
    pub fn image(&self, binding: Binding, source: ImageSource<'_>) -> Result<Image, String> {
        let declared = self.declared(binding).and_then(Type::as_image);
        let image = images::make(source, declared)?;
        Ok(match source {
            ImageSource::File(..) => declared
                .into_iter()
                .fold(self.reoriented(binding, Cow::Owned(image)).into_owned(), images::with_levels),
            ImageSource::Raw(..) => image,
        })
    }

    /// The image at a binding, as a file of that name holds it.
    pub fn encode(&self, binding: Binding, image: &Image, name: &Path) -> Result<Vec<u8>, String> {
        encode(&self.reoriented(binding, Cow::Borrowed(image)), name)
    }

    /// A line for each member of a buffer.
    pub fn print(&self, binding: Binding, bytes: &[u8]) -> Result<String, String> {
        let block = self.declared(binding).filter(|ty| ty.as_struct().is_some());
        Ok(print_block(block.ok_or_else(|| format!("the shader uses no buffer at {binding}"))?, bytes))
    }

    /// The first thing that two runs from the same resources disagree on, and what each left there.
    /// Floats agree if they differ by at most `tolerance`, which beyond 1 is relative.
    pub fn first_difference(
        &self,
        [one, other]: [&Resources; 2],
        tolerance: f64,
    ) -> Option<(String, [String; 2])> {
        let in_buffers =
            one.buffers.iter().zip(other.buffers.values()).find_map(|((&binding, one), other)| {
                let at = one.iter().zip(other).position(|(a, b)| a != b)?;
                match self.declared(binding).map(|block| first_difference(block, [one, other], tolerance)) {
                    Some(Some(difference)) => Some((
                        format!("`{}` of the buffer at {binding}", difference.member),
                        difference.values,
                    )),
                    Some(None) if tolerance > 0.0 => None,
                    _ => Some((
                        format!("byte {at} of the buffer at {binding}"),
                        [one, other].map(|bytes| bytes[at].to_string()),
                    )),
                }
            });
        let in_images = || {
            one.images.iter().zip(other.images.values()).find_map(|((binding, one), other)| {
                let (at, values) = images::first_difference([one, other], tolerance)?;
                Some((format!("texel {at:?} of the image at {binding}"), values))
            })
        };
        in_buffers.or_else(in_images)
    }
}

/// There is none at a subgroup size that native code lacks.
fn native_code(module: &Module, dispatch: Dispatch) -> Result<Option<Executable>, Diagnostic> {
    let Dispatch { subgroup_size, local, is_for_opengl, .. } = dispatch;
    let settings =
        lanescope_cpu::Options { subgroup_size, workgroup_size: local.or(Some([1; 3])), is_for_opengl };
    SUBGROUP_SIZES
        .contains(&subgroup_size)
        .then(|| Executable::new(module, &module.entry_points[0], &settings))
        .transpose()
}

fn interpreted(
    module: &Module,
    is_checked: bool,
    dispatch: Dispatch,
    resources: &mut Resources,
    print: &mut dyn FnMut(&str),
) -> Outcome {
    match is_checked {
        true => check((module, &module.entry_points[0]), model_of(module), dispatch, resources, print),
        false => interpret(module, &module.entry_points[0], dispatch, resources, print),
    }
}

fn model_of(module: &Module) -> ModelOptions {
    use SourceLanguage::{HLSL, Slang, WGSL};
    ModelOptions { is_workgroup_coherent: matches!(module.source, Some((HLSL | Slang | WGSL, _))) }
}

/// The warnings of a run, or else its errors.
fn conclude(db: &dyn Db, shader: Shader, options: &Options, outcome: Outcome) -> Result<Vec<Report>, Error> {
    let mut reports: Vec<_> = outcome.warnings.into_iter().map(|it| resolve_fault(db, shader, it)).collect();
    options.levels.drop_allowed_faults(db, &mut reports);
    match outcome.result.map_err(|stop| stop_to_error(db, shader, stop)) {
        Ok(()) => {}
        Err(Error::Input(fault)) => reports.extend(fault),
        Err(usage) => return Err(usage),
    }
    options.judge(db, reports)
}

/// A fault of a run is about the source. So in a compiled module it is shown there, if the module says where that is.
fn resolve_fault(db: &dyn Db, shader: Shader, fault: Diagnostic) -> Report {
    let original = shader
        .locate(db, fault.at)
        .filter(|at| shader.preprocessor().is_none() && at.file != shader.root(db));
    match original {
        Some(at) => fault.map(|span| shader.locate(db, span).unwrap_or(at)),
        None => shader.resolve(db, fault),
    }
}

fn stop_to_error(db: &dyn Db, shader: Shader, stop: Stop) -> Error {
    let fault = match stop {
        Stop::Unbound(message) => return Error::Usage(message),
        Stop::Fault(fault) => fault,
        Stop::OutOfSteps(fault) => fault.with_note("if it does end, raise the limit with `--max-steps`"),
    };
    Error::Input(vec![resolve_fault(db, shader, fault)])
}

/// OpenGL numbers each kind of resource apart, and a run has one buffer and one image for each binding.
fn check_bindings_are_distinct(module: &Module) -> Result<(), Error> {
    let mut users = BTreeMap::new();
    let used = module.functions.values().flat_map(|function| function.used_globals());
    for global in used.filter(|global| !global.decorations.has(Decoration::DescriptorSet)) {
        let Some(binding) = Binding::among_resources(global) else { continue };
        let element = global.ty.without_arrays();
        let kind = (global.space, element.as_image().map(|image| image.storage));
        let name = public_name(element.as_struct().map_or(&global.name, |block| &block.name));
        let (other_kind, other) = *users.entry((binding, kind.1.is_some())).or_insert((kind, name));
        if other_kind != kind {
            return Err(Error::Usage(format!(
                "`{other}` and `{name}` both have the binding {}, and a run cannot give them different contents",
                binding.binding
            )));
        }
    }
    Ok(())
}

/// As [`Program::first_difference`], for two pictures.
pub fn picture_difference(pictures: [&Image; 2]) -> Option<(String, [String; 2])> {
    images::first_difference(pictures, 0.0).map(|([x, y, _], values)| (format!("pixel ({x}, {y})"), values))
}
