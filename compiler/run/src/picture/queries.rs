//! What an editor asks about a picture, to know which controls to offer.

use std::path::PathBuf;

use lanescope_ir::{ImageType, Stage, public_name};
use lanescope_raster::record::Key;
use lanescope_resources::{Binding, Resources};

use super::shadertoy::Channel;
use super::{Picture, Scene, view};
use crate::{Assignment, Control, inputs};

impl Picture<'_> {
    /// Whether the scene's camera makes a difference.
    pub fn has_camera(&self, scene: &Scene) -> bool {
        self.camera.is_some() || (self.written.len() == 1 && scene.mesh.is_some())
    }

    pub fn has_vertex_shader(&self) -> bool {
        self.interface(Stage::Vertex).is_some()
    }

    pub fn has_target_of(&self, assignment: &Assignment) -> bool {
        assignment.has_target(&self.written)
    }

    pub(super) fn shows_view(&self) -> bool {
        self.interface(Stage::Fragment)
            .is_some_and(|it| it.outputs.slot(Key::Location(view::LOCATION)).is_some())
    }

    fn uses(&self, name: &str) -> bool {
        let functions = self.graphics.programs.iter().flat_map(|program| program.module.functions.values());
        functions.flat_map(|func| func.used_globals()).any(|global| public_name(&global.name) == name)
    }

    /// Whether time makes a difference.
    pub fn is_animated(&self) -> bool {
        let mut is_animated = self.has_history();
        inputs::each_uniform(&self.written, &mut |place| {
            is_animated |= inputs::mentions(place.name, &["time", "iframe"])
                && (!self.is_shadertoy || self.uses(place.name));
        });
        is_animated
    }

    /// The uniforms that the scene does not decide, with the values that the resources give them.
    pub fn controls(&self, resources: &mut Resources) -> Vec<Control> {
        let is_the_scenes = |path: &str| match self.is_shadertoy {
            true => path.starts_with('i') && path[1..].starts_with(char::is_uppercase),
            false => inputs::mentions(
                path,
                &["time", "mouse", "resolution", "viewport", "viewpos", "campos", "camerapos"],
            ),
        };
        inputs::controls(&self.written, resources).into_iter().filter(|it| !is_the_scenes(&it.path)).collect()
    }

    /// The name, the binding and the type of each image that the code uses.
    pub fn textures(&self) -> Vec<(&str, Binding, ImageType)> {
        let images = inputs::descriptors(&self.written).into_iter().filter_map(|(global, binding)| {
            Some((public_name(&global.name), binding, global.ty.without_arrays().as_image()?))
        });
        images.filter(|image| self.uses(image.0)).collect()
    }

    /// The images that Shadertoy's channels name.
    pub fn channel_files(&self) -> impl Iterator<Item = PathBuf> {
        self.channels.iter().filter(|channel| !channel.is_pass()).map(|channel| channel.file.clone())
    }

    /// Whether a frame depends on the one before.
    pub fn has_history(&self) -> bool {
        self.channels.iter().any(Channel::is_pass)
    }
}
