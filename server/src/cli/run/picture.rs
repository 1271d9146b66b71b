//! The options of `lanescope run` that set up a picture.

use std::path::PathBuf;

use clap::Args;
use lanescope_run::{Camera, Mesh, Scene};

use super::syntax::{numbers, size};

#[derive(Args)]
#[command(next_help_heading = "Pictures")]
pub(crate) struct PictureOptions {
    /// Draw the shaders, as a PNG or EXR file
    #[arg(short = 'o', long = "output", value_name = "FILE")]
    pub(super) output: Option<PathBuf>,
    /// The size of the picture
    #[arg(long, value_name = "WxH", default_value = "512x512", value_parser = size)]
    pub(super) size: [u32; 2],
    /// What to draw: sphere, cube, plane, or a glTF or OBJ file
    #[arg(long, value_name = "NAME|FILE")]
    pub(super) mesh: Option<PathBuf>,
    /// Draw this many vertices with no attributes, and no mesh
    #[arg(long, value_name = "N", conflicts_with = "mesh")]
    vertices: Option<u32>,
    /// The instances to draw
    #[arg(long, value_name = "N", default_value_t = 1)]
    instances: u32,
    /// The samples for each pixel: 1, 2, 4, 8 or 16
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=16))]
    pub(super) samples: u32,
    /// Where the camera is: two angles in degrees, and its distance [default: 25,20,3.4]
    #[arg(long, value_name = "YAW,PITCH,DISTANCE", value_parser = numbers::<3>, allow_hyphen_values = true)]
    camera: Option<[f32; 3]>,
    /// The value of uniforms such as iTime and u_time
    #[arg(long, value_name = "SECONDS", default_value_t = 0.0, allow_hyphen_values = true)]
    time: f32,
    /// Where the mouse is pressed, in pixels from the top left
    #[arg(long, value_name = "X,Y", value_parser = numbers::<2>, allow_hyphen_values = true)]
    mouse: Option<[f32; 2]>,
    /// The number of the frame; Shadertoy's buffer passes run for each one before it too
    #[arg(long, value_name = "N", default_value_t = 0)]
    frame: u32,
    /// Draw again whenever a shader or another input changes
    #[arg(long, requires = "output")]
    pub(super) watch: bool,
}

impl PictureOptions {
    pub(super) fn scene(&self, workgroups: [u32; 3]) -> Result<Scene, String> {
        Ok(Scene {
            samples: self.samples,
            is_float: self.output.as_ref().is_some_and(|path| lanescope_driver::has_suffix(path, &["exr"])),
            time: self.time,
            frame: self.frame,
            mouse: self.mouse,
            click: self.mouse,
            camera: self.camera.map_or(Camera::default(), |[yaw, pitch, distance]| Camera {
                yaw,
                pitch,
                distance,
            }),
            mesh: self.mesh.as_deref().map(Mesh::named).transpose()?.map(Into::into),
            vertices: self.vertices,
            instances: self.instances,
            workgroups,
            ..Scene::new(self.size)
        })
    }
}
