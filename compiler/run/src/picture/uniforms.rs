//! Stand-ins for the uniforms and textures of a picture, chosen by their types and by words in their names.

use glam::{Mat4, Vec3, Vec4};
use lanescope_ir::{Dim, ImageType, Module, Type, public_name};
use lanescope_resources::Image;

use super::scene::{FAR, LIGHTS, NEAR, Scene};
use crate::images::{self, ImageSource};
use crate::inputs::{Place, each_uniform, mentions};

const CHECKERBOARD: u32 = 256;
const SQUARE: u32 = 32;

/// Which of the camera's transforms a matrix has.
#[derive(Clone, Copy, Default, PartialEq)]
struct Transform {
    views: bool,
    projects: bool,
}

/// `None` for a name that says nothing.
fn named_transform(name: &str) -> Option<Transform> {
    let (lower, named) = (name.to_ascii_lowercase(), |words: &[&str]| mentions(name, words));
    // Such as `uPMatrix`, `u_mv` or `matVP`.
    let letters =
        ["matrix", "mat", "inverse", "inv", "_"].iter().fold(lower, |rest, word| rest.replace(word, ""));
    let letters = letters.strip_prefix(['u', 'g']).unwrap_or(&letters);
    let is_initials =
        ["m", "v", "p", "mv", "vp", "pv", "mvp", "pvm", "wvp"].contains(&letters) || named(&["mvp"]);
    let projects = named(&["proj", "clip", "persp", "lightspace"]) || (is_initials && letters.contains('p'));
    let views = named(&["view", "camera", "eye", "lightspace"]) || (is_initials && letters.contains('v'));
    let is_known =
        is_initials || named(&["model", "world", "normal", "joint", "bone", "tex", "uv", "bias", "rot"]);
    (views || projects || is_known).then_some(Transform { views: views || named(&["worldtoclip"]), projects })
}

/// What a picture's uniforms are worked out from.
#[derive(Clone)]
pub(crate) struct StandIns<'a> {
    pub scene: &'a Scene,
    pub is_y_up: bool,
    /// Each position has its y negated as it leaves the vertex stage.
    pub inverts_y: bool,
    /// With none, every matrix is the identity.
    camera: Option<CameraMatrices>,
}

#[derive(Clone)]
pub(super) struct CameraMatrices {
    /// The matrix that takes on what no other's name accounts for.
    remainder: Option<(String, Transform)>,
    /// Normals are turned into view space.
    has_model_view: bool,
}

impl CameraMatrices {
    /// For the stages before rasterisation. There is none if they have no matrix that could be a camera's.
    pub(super) fn of(stages: &[&Module]) -> Option<CameraMatrices> {
        let mut names: Vec<String> = Vec::new();
        each_uniform(stages, &mut |place| {
            let is_own =
                !mentions(place.name, &["light", "shadow", "inv", "prev", "normal", "joint", "bone"]);
            if matches!(place.ty, Type::Matrix { columns: 4, rows: 4, .. }) && is_own {
                names.push(place.name.into());
            }
        });
        let known = || names.iter().filter_map(|name| Some((name, named_transform(name)?)));
        let lacking =
            Transform { views: !known().any(|it| it.1.views), projects: !known().any(|it| it.1.projects) };
        let unknown = names.iter().find(|name| named_transform(name).is_none());
        let best = match lacking {
            Transform { projects: false, .. } => known().find(|it| it.1.projects).map(|it| it.0),
            _ => unknown.or(known().find(|it| it.1.views).map(|it| it.0)).or(names.first()),
        };
        let has_model_view =
            known().any(|(name, it)| it.views && !it.projects && mentions(name, &["model", "mv"]));
        best.map(|name| CameraMatrices { remainder: Some((name.clone(), lacking)), has_model_view })
    }

    /// For a fragment shader on a mesh.
    pub(super) fn by_names() -> CameraMatrices {
        CameraMatrices { remainder: None, has_model_view: false }
    }
}

impl<'a> StandIns<'a> {
    pub(crate) fn flat(scene: &'a Scene, is_y_up: bool) -> StandIns<'a> {
        StandIns { scene, is_y_up, inverts_y: false, camera: None }
    }

    pub(super) fn with_camera(self, camera: Option<CameraMatrices>) -> StandIns<'a> {
        StandIns { camera, ..self }
    }

    fn matrix(&self, name: &str) -> Mat4 {
        let Some(camera) = &self.camera else { return Mat4::IDENTITY };
        let mut transform = named_transform(name).unwrap_or_default();
        if let Some((_, lacking)) = camera.remainder.as_ref().filter(|it| it.0 == name) {
            transform = Transform {
                views: transform.views || lacking.views,
                projects: transform.projects || lacking.projects,
            };
        }
        if mentions(name, &["normal"]) {
            return if camera.has_model_view {
                Mat4::from_mat3(glam::Mat3::from_mat4(self.scene.camera.view()))
            } else {
                Mat4::IDENTITY
            };
        }
        let view = if transform.views { self.scene.camera.view() } else { Mat4::IDENTITY };
        let mirror = Mat4::from_scale(glam::vec3(1.0, if self.inverts_y { -1.0 } else { 1.0 }, 1.0));
        let whole =
            if transform.projects { mirror * self.scene.projection(self.is_y_up) * view } else { view };
        if mentions(name, &["inv"]) { whole.inverse() } else { whole }
    }

    /// Shadertoy's form, from the bottom left: where it is, and where it was pressed if it still is.
    fn mouse(&self) -> Vec4 {
        let height = self.scene.size[1] as f32;
        let [[x, y], [from_x, from_y]] = [self.scene.mouse, self.scene.click]
            .map(|at| at.map_or([0.0; 2], |[x, y]| [x, if self.is_y_up { height - y } else { y }]));
        Vec4::new(x, y, from_x, from_y)
    }

    /// One component of a scalar, a vector or a matrix.
    pub(crate) fn component(&self, place: Place<'_>, number: usize) -> f64 {
        match *place.ty {
            Type::Matrix { rows, .. } => {
                self.matrix(place.name).col(number / usize::from(rows))[number % usize::from(rows)]
            }
            _ => self.vector(place)[number.min(3)],
        }
        .into()
    }

    fn vector(&self, place: Place<'_>) -> Vec4 {
        let (scene, named) = (self.scene, |words: &[&str]| mentions(place.name, words));
        let ([width, height], is_scalar) = (scene.size.map(|side| side as f32), place.ty.components() == 1);
        let is_of_light = named(&["light", "sun"]) || mentions(place.within, &["light", "sun"]);
        let (light, brightness) =
            LIGHTS.get(place.element.unwrap_or(0) as usize).copied().unwrap_or((Vec3::Y * 9.0, 0.0));
        let grey = |value: f32| Vec3::splat(value).extend(1.0);
        match () {
            _ if named(&["channelresolution"]) => {
                Vec4::new(CHECKERBOARD as f32, CHECKERBOARD as f32, 1.0, 1.0)
            }
            _ if !is_scalar
                && named(&["resolution", "viewport", "screensize", "screendim", "windowsize"]) =>
            {
                Vec4::new(width, height, 1.0, 1.0)
            }
            _ if named(&["framerate"]) => Vec4::splat(Scene::FRAME_SECONDS.recip()),
            _ if is_scalar && named(&["frame"]) && !named(&["wire", "time", "delta"]) => {
                Vec4::splat(scene.frame as f32)
            }
            _ if !place.ty.scalar().is_some_and(|scalar| scalar.is_float()) => {
                Vec4::splat(f32::from(is_of_light && named(&["count", "num"])))
            }
            _ if named(&["delta"]) => Vec4::splat(Scene::FRAME_SECONDS),
            _ if named(&["time"]) => Vec4::splat(scene.time),
            _ if named(&["idate", "u_date"]) => Vec4::new(2000.0, 0.0, 1.0, scene.time),
            _ if named(&["mouse"]) => self.mouse(),
            _ if named(&["offset", "bias", "emissi", "fogdensity", "translat"]) => Vec4::ZERO,
            _ if is_scalar => Vec4::splat(scalar(place.name, is_of_light).unwrap_or(if named(&["aspect"]) {
                width / height
            } else {
                1.0
            })),
            _ if named(&["ambient"]) => {
                grey(if is_of_light || !mentions(place.within, &["material"]) { 0.15 } else { 1.0 })
            }
            // A light's own direction is the way that it shines.
            _ if is_of_light && place.name.eq_ignore_ascii_case("direction") => {
                (-light.normalize()).extend(0.0)
            }
            _ if is_of_light && named(&["dir"]) => light.normalize().extend(0.0),
            _ if is_of_light
                && (named(&["pos"])
                    || place.name.to_ascii_lowercase().trim_end_matches('s').ends_with("light")) =>
            {
                light.extend(1.0)
            }
            _ if is_of_light => grey(brightness),
            _ if named(&["cam", "eye", "view"]) && named(&["dir"]) => {
                (-scene.camera.position().normalize()).extend(0.0)
            }
            _ if named(&["cam", "eye", "viewpos"])
                || (named(&["pos"]) && mentions(place.within, &["cam"])) =>
            {
                scene.camera.position().extend(1.0)
            }
            _ if self.camera.is_some() && named(&["pos", "center", "centre", "origin"]) => Vec4::W,
            _ => Vec4::ONE,
        }
    }
}

/// The usual value of a float of that name.
fn scalar(name: &str, is_of_light: bool) -> Option<f32> {
    const USUAL: &[(&[&str], f32)] = &[
        (&["shininess", "specularpower", "specpower"], 32.0),
        (&["roughness"], 0.4),
        (&["metal"], 0.1),
        (&["gamma"], 2.2),
        (&["ambient"], 0.15),
        (&["near"], NEAR),
        (&["far"], FAR),
        (&["linear"], 0.05),
        (&["quadratic"], 0.01),
        (&["outercut"], 0.85),
        (&["alphacut", "alphamask", "threshold"], 0.5),
        (&["cutoff"], 0.95),
        (&["heightscale", "displacement", "tessstrength", "outlinewidth"], 0.05),
        (&["tesslevel", "tessfactor"], 4.0),
        (&["samplerate"], 44100.0),
    ];
    let reach = (is_of_light && mentions(name, &["radius", "range"])).then_some(25.0);
    reach.or(USUAL.iter().find(|row| mentions(name, row.0)).map(|row| row.1))
}

/// A checkerboard, unless the name asks for a texture that changes nothing. Says which it is, too.
pub(crate) fn texture(name: &str, declared: ImageType) -> Result<(Image, &'static str), String> {
    let named = |words: &[&str]| {
        mentions(public_name(name), words) && !declared.storage && declared.scalar.is_float()
    };
    let (plain, description) = match () {
        _ if named(&["normal"]) => (Some([0.5, 0.5, 1.0, 1.0]), "a flat normal map"),
        _ if named(&["shadow", "occlusion", "aomap"]) => (Some([1.0; 4]), "white"),
        _ if named(&["emissi"]) => (Some([0.0, 0.0, 0.0, 1.0]), "black"),
        _ if named(&["metal", "rough"]) => (Some([0.3, 0.4, 0.1, 1.0]), "a smooth material"),
        _ => (None, "a checkerboard"),
    };
    let rows = if matches!(declared.dim, Dim::D1 | Dim::Buffer) { 1 } else { CHECKERBOARD };
    let side = if declared.dim == Dim::Cube { CHECKERBOARD / 2 } else { CHECKERBOARD };
    let extent = [side, rows.min(side), if declared.dim == Dim::Cube { 6 } else { 1 }];
    let mut image = images::make(ImageSource::Raw(extent, None), Some(declared))?;
    let [light, dark] = [1.0, 0.5].map(|grey| {
        let mut texel = vec![0; image.format.size()];
        image.format.pack(plain.unwrap_or([grey, grey, grey, 1.0]), &mut texel);
        texel
    });
    for (n, texel) in (0u32..).zip(image.bytes.chunks_mut(light.len())) {
        texel.copy_from_slice(if (n / SQUARE + n / side / SQUARE).is_multiple_of(2) {
            &light
        } else {
            &dark
        });
    }
    Ok((images::with_levels(image, declared), description))
}
