//! What a run is of: one shader that is dispatched, or stages that are drawn.

use lanescope_driver::{Database, Options, Report, Shader};
use lanescope_run::{
    Context, Engine, Failure, Focus, History, Host, Image, Launch, Picture, Program, Scene, View,
};

use super::Arguments;

pub(crate) enum Subject<'db> {
    Dispatched(Box<Program<'db>>),
    Drawn(Box<Picture<'db>>, Scene),
}

impl<'db> Subject<'db> {
    /// Gives the warnings too.
    pub(crate) fn compile(
        db: &'db Database,
        arguments: &Arguments,
        stages: &[(Shader, Options)],
        engine: Engine,
    ) -> Result<(Subject<'db>, Vec<(Shader, Report)>), Failure> {
        match stages {
            &[(shader, ref options)] if !Picture::takes(db, shader, options) => {
                let compiled = Program::new(db, shader, options, engine, arguments.kernel.local);
                let (program, warnings) =
                    compiled.map_err(|error| Failure { shader: Some(shader), error })?;
                Ok((
                    Subject::Dispatched(program.into()),
                    warnings.into_iter().map(|it| (shader, it)).collect(),
                ))
            }
            _ if matches!(engine, Engine::Device(_)) => Err(String::from(
                "a Vulkan device runs compute shaders and Amber scripts, and draws no picture",
            )
            .into()),
            _ => {
                let (picture, warnings) =
                    Picture::new(db, stages, engine, (arguments.picture.samples, arguments.view()))?;
                let scene = Scene {
                    mesh: arguments.picture.load_mesh()?,
                    ..arguments.picture.scene(arguments.groups)
                };
                Ok((Subject::Drawn(picture.into(), scene), warnings))
            }
        }
    }

    /// The one that knows all the resources.
    pub(crate) fn program(&self) -> &Program<'db> {
        match self {
            Subject::Dispatched(program) => program,
            Subject::Drawn(picture, _) => picture.program(),
        }
    }

    /// Gives the picture, if one is drawn and has a colour.
    pub(super) fn run(
        &self,
        arguments: &Arguments,
        context: &mut Context<'_>,
    ) -> Result<Option<Image>, Failure> {
        match self {
            Subject::Dispatched(program) => {
                let (shader, print) = (Some(program.shader), &mut |text: &str| context.host.print(text));
                let warnings = program.run(arguments.dispatch(), context.resources, context.workers, print);
                warnings
                    .map_err(|error| Failure { shader, error })?
                    .into_iter()
                    .for_each(|it| context.host.report(shader, it));
                Ok(None)
            }
            Subject::Drawn(picture, scene) => {
                picture.draw(scene, &mut history(picture, scene, arguments, context)?, context)
            }
        }
    }
}

/// Draws the frames before the scene's, if that depends on them.
fn history(
    picture: &Picture<'_>,
    scene: &Scene,
    arguments: &Arguments,
    context: &mut Context<'_>,
) -> Result<History, Failure> {
    let mut history = History::default();
    if !picture.has_history() {
        return Ok(history);
    }
    let (given, mut resources) = (arguments.given(picture.program())?, context.resources.clone());
    for frame in 0..scene.frame {
        let scene = &Scene {
            frame,
            time: scene.time - (scene.frame - frame) as f32 * Scene::FRAME_SECONDS,
            ..scene.clone()
        };
        resources = lanescope_run::Resources { images: resources.images, ..given.clone() };
        picture.complete(scene, &arguments.assignments, &mut resources)?;
        picture.draw(
            scene,
            &mut history,
            &mut Context { resources: &mut resources, host: context.host, ..*context },
        )?;
    }
    Ok(history)
}

/// For runs whose results nobody looks at.
pub(crate) struct Silence;

impl Host for Silence {
    fn print(&mut self, _: &str) {}

    fn report(&mut self, _: Option<Shader>, _: Report) {}
}

impl Arguments {
    /// Sets the run up to be watched. Lists the stand-ins too.
    pub(crate) fn launch<'db>(
        &self,
        db: &'db Database,
        stages: &[(Shader, Options)],
        focus: Focus,
    ) -> Result<(Launch<'db>, Vec<String>), Failure> {
        let (subject, _) = Subject::compile(db, self, stages, Engine::Checked)?;
        let (mut resources, stand_ins) = self.resources(&subject, true)?;
        let (picture, scene) = match subject {
            Subject::Dispatched(program) => {
                return Ok((program.launch(self.dispatch(), resources, focus.at)?, stand_ins));
            }
            Subject::Drawn(picture, scene) => (picture, scene),
        };
        let (workers, max_steps, mut earlier) = (&self.workers(), self.max_steps, History::default());
        let context = &mut Context {
            resources: &mut resources,
            workers,
            max_steps,
            host: &mut Silence,
            is_cancelled: &|| false,
        };
        if picture.has_history() {
            let (native, _) = Picture::new(db, stages, Engine::Cpu, (scene.samples, View::Colour))?;
            earlier = history(&native, &scene, self, context)?;
            native.draw_passes(&scene, &mut earlier, context)?;
        }
        Ok((picture.launch(&scene, &earlier, context, focus)?, stand_ins))
    }
}
