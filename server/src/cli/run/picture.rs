//! The options of `lanescope run` that set up a picture.

use std::path::PathBuf;
use std::sync::Arc;

use clap::Args;
use lanescope_run::{Camera, Mesh, Scene, View};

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
    /// Draw something other than the colour: cost, divergence, or a GLSL expression as it is after a line
    #[arg(long, value_name = "WHAT[@[FILE:]LINE]", value_parser = view, allow_hyphen_values = true)]
    pub(super) show: Option<View>,
    /// Add the other stages that the project or the file's name gives it
    #[arg(long)]
    pub(super) pipeline: bool,
    /// Draw again whenever a shader or another input changes
    #[arg(long, requires = "output")]
    pub(super) watch: bool,
}

/// An expression's file is empty if none is named.
fn view(text: &str) -> Result<View, String> {
    let expression = || {
        let (text, place) = text.split_once('@')?;
        let (file, line) = place.rsplit_once(':').unwrap_or(("", place));
        Some(View::Expression { text: text.into(), file: file.into(), line: line.parse().ok()? })
    };
    match text {
        "cost" => Ok(View::Cost),
        "divergence" => Ok(View::Divergence),
        _ => expression().ok_or("expected cost, divergence, or an expression with `@` and its line".into()),
    }
}

impl PictureOptions {
    pub(super) fn load_mesh(&self) -> Result<Option<Arc<Mesh>>, String> {
        Ok(self.mesh.as_deref().map(Mesh::named).transpose()?.map(Arc::new))
    }

    /// With no mesh.
    pub(super) fn scene(&self, workgroups: [u32; 3]) -> Scene {
        Scene {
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
            vertices: self.vertices,
            instances: self.instances,
            workgroups,
            ..Scene::new(self.size)
        }
    }
}
