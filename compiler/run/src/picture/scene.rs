//! What a picture shows besides its shaders: the time, the mouse, the camera and the lights.

use std::sync::Arc;

use glam::{Mat4, Vec3, Vec4};

use super::mesh::Mesh;

#[derive(Clone)]
pub struct Scene {
    pub size: [u32; 2],
    pub samples: u32,
    /// The picture has 32-bit floats, and not 8 bits for each channel.
    pub is_float: bool,
    /// In seconds.
    pub time: f32,
    pub frame: u32,
    /// In pixels from the top left: where the mouse is, and where its button went down if it still is.
    pub mouse: Option<[f32; 2]>,
    pub click: Option<[f32; 2]>,
    pub camera: Camera,
    /// With none, the shaders decide.
    pub mesh: Option<Arc<Mesh>>,
    /// For a vertex shader that takes no attributes.
    pub vertices: Option<u32>,
    pub instances: u32,
    /// Of a task or mesh shader.
    pub workgroups: [u32; 3],
}

impl Scene {
    /// Between two frames.
    pub const FRAME_SECONDS: f32 = 1.0 / 60.0;

    pub fn new(size: [u32; 2]) -> Scene {
        Scene {
            size,
            samples: 1,
            is_float: false,
            time: 0.0,
            frame: 0,
            mouse: None,
            click: None,
            camera: Camera::default(),
            mesh: None,
            vertices: None,
            instances: 1,
            workgroups: [1; 3],
        }
    }

    /// A perspective that shows +y upwards, for OpenGL's clip space or for Vulkan's.
    pub(super) fn projection(&self, is_y_up: bool) -> Mat4 {
        let (aspect, zoom) =
            (self.size[0] as f32 / self.size[1] as f32, (FIELD_OF_VIEW.to_radians() / 2.0).tan().recip());
        let (least, up) = if is_y_up { (-1.0, 1.0) } else { (0.0, -1.0) };
        let scale = (least * NEAR - FAR) / (FAR - NEAR);
        let offset = NEAR * (least + scale);
        let [across, down] = [zoom / aspect.max(1.0), zoom * aspect.min(1.0) * up];
        Mat4::from_cols(Vec4::X * across, Vec4::Y * down, Vec4::new(0.0, 0.0, scale, -1.0), Vec4::Z * offset)
    }
}

/// Across the picture's shorter side, in degrees.
const FIELD_OF_VIEW: f32 = 45.0;
pub(super) const NEAR: f32 = 0.1;
pub(super) const FAR: f32 = 100.0;

/// Where each light is, and how bright. Those of an array after these are dark.
pub(super) const LIGHTS: [(Vec3, f32); 3] =
    [(Vec3::new(-0.6, 2.0, 2.6), 1.0), (Vec3::new(3.0, 0.5, 1.0), 0.25), (Vec3::new(0.0, -2.5, 1.5), 0.1)];

/// It looks at the origin.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Camera {
    /// In degrees from +z towards +x.
    pub yaw: f32,
    /// In degrees above the ground.
    pub pitch: f32,
    pub distance: f32,
}

impl Default for Camera {
    fn default() -> Camera {
        Camera { yaw: 25.0, pitch: 20.0, distance: 3.4 }
    }
}

impl Camera {
    pub(super) fn view(self) -> Mat4 {
        Mat4::from_translation(Vec3::NEG_Z * self.distance)
            * Mat4::from_rotation_x(self.pitch.to_radians())
            * Mat4::from_rotation_y(-self.yaw.to_radians())
    }

    pub(super) fn position(self) -> Vec3 {
        self.view().inverse().w_axis.truncate()
    }
}
