//! Stand-ins for a vertex shader's attributes, and for the inputs of a fragment shader that is drawn alone.

use glam::{Vec2, Vec3, Vec4};
use lanescope_raster::record::{Key, Leaf, Slot};
use lanescope_raster::{Attribute, Draw, Topology};
use lanescope_resources::TexelFormat;

use super::mesh::{Mesh, Vertex};
use super::scene::{LIGHTS, Scene};
use crate::inputs::mentions;

/// What an input seems to be for.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    Position,
    Normal,
    Tangent,
    Bitangent,
    Coordinate,
    Colour,
    ToEye,
    ToLight,
    Fixed(Vec4),
}

/// By its name alone.
fn named_role(leaf: &Leaf, is_attribute: bool) -> Option<Role> {
    let named = |words: &[&str]| mentions(&leaf.name, words);
    let is_of_instance = is_attribute && named(&["instance", "offset", "velocity"]);
    Some(match leaf.column {
        _ if !leaf.scalar.is_float() => Role::Fixed(Vec4::ZERO),
        Some(column) => Role::Fixed(Vec4::AXES[column as usize % 4]),
        _ if named(&["color", "colour", "tint"]) => Role::Colour,
        _ if is_attribute && named(&["scale", "size", "alpha"]) => Role::Fixed(Vec4::ONE),
        _ if is_of_instance || (is_attribute && named(&["joint", "bone", "rot"]) && !named(&["weight"])) => {
            Role::Fixed(Vec4::W)
        }
        _ if is_attribute && named(&["weight"]) => Role::Fixed(Vec4::X),
        _ if named(&["bitangent", "binormal"]) => Role::Bitangent,
        _ if named(&["normal", "nrm", "norm"]) => Role::Normal,
        _ if !is_attribute && named(&["light"]) && leaf.components == 3 => Role::ToLight,
        _ if !is_attribute && named(&["view", "eye"]) && leaf.components == 3 => Role::ToEye,
        _ if named(&["pos"]) => Role::Position,
        _ if named(&["tangent"]) => Role::Tangent,
        _ if named(&["uv", "tex", "coord"]) => Role::Coordinate,
        _ if is_attribute && named(&["vertex"]) => Role::Position,
        _ => return None,
    })
}

/// An attribute whose name says nothing takes the first role that is left and fits its type.
fn roles(leaves: &[Leaf], is_attribute: bool) -> Vec<Role> {
    let mut roles: Vec<_> = leaves.iter().map(|leaf| named_role(leaf, is_attribute)).collect();
    for (number, leaf) in leaves.iter().enumerate().filter(|_| is_attribute) {
        let fitting: &[_] = match leaf.components {
            1 => &[],
            2 => &[Role::Position, Role::Coordinate],
            3 => &[Role::Position, Role::Normal],
            _ => &[Role::Position],
        };
        let free = fitting.iter().copied().find(|&role| !roles.contains(&Some(role)));
        roles[number] = roles[number].or(free).or(Some(Role::Colour));
    }
    roles.into_iter().map(|role| role.unwrap_or(Role::Coordinate)).collect()
}

/// Whether a vertex shader has an attribute that a camera could look at.
pub(super) fn has_position(leaves: &[Leaf]) -> bool {
    roles(leaves, true).contains(&Role::Position)
}

/// The vertices of a draw.
pub(super) struct Geometry {
    /// For each vertex, a slot for each key.
    slots: Vec<Slot>,
    keys: Vec<Key>,
    indices: Option<Vec<u32>>,
    topology: Topology,
    count: u32,
}

/// How the vertices get to the picture.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Placement {
    /// A vertex shader has its own camera.
    ByShader,
    /// A vertex shader takes them as they are in clip space.
    InClipSpace,
    /// There is no vertex shader, and the scene's camera sees them.
    ByCamera,
    /// There is none, and they cover the picture.
    Covering,
}

impl Geometry {
    /// A triangle that covers the picture, with coordinates of 0 to 1 across it.
    pub(super) fn cover(is_y_up: bool) -> Mesh {
        let vertex = |uv: Vec2| {
            let position = uv.extend(0.0);
            Vertex { position, normal: Vec3::Z, tangent: Vec3::X, uv, colour: None }
        };
        let vertices = [Vec2::ZERO, Vec2::X * 2.0, Vec2::Y * 2.0].map(vertex).into();
        Mesh { vertices, triangles: vec![if is_y_up { [0, 1, 2] } else { [0, 2, 1] }] }
    }

    /// With no attributes.
    pub(super) fn counted(count: u32, topology: Topology) -> Geometry {
        Geometry { slots: Vec::new(), keys: Vec::new(), indices: None, topology, count }
    }

    /// Each primitive has that many `corners`.
    pub(super) fn of_mesh(
        mesh: &Mesh,
        leaves: &[Leaf],
        (topology, corners): (Topology, usize),
        (scene, placement, is_y_up, inverts_y): (&Scene, Placement, bool, bool),
    ) -> Geometry {
        let is_attribute = matches!(placement, Placement::ByShader | Placement::InClipSpace);
        let mut keys = vec![Key::POSITION];
        for leaf in leaves {
            keys.extend((!keys.contains(&leaf.key)).then_some(leaf.key));
        }
        let (roles, camera) = (roles(leaves, is_attribute), scene.projection(is_y_up) * scene.camera.view());
        let eye =
            if placement == Placement::Covering { Vec3::new(0.5, 0.5, 2.0) } else { scene.camera.position() };
        let mut slots = vec![[0; 4]; mesh.vertices.len() * keys.len()];
        for (mut vertex, record) in mesh.vertices.iter().copied().zip(slots.chunks_mut(keys.len())) {
            if is_y_up && placement != Placement::Covering {
                vertex.uv.y = 1.0 - vertex.uv.y;
            }
            if placement == Placement::InClipSpace {
                let Vec3 { x, y, z } = vertex.position;
                vertex.position = Vec3::new(
                    x,
                    if is_y_up || inverts_y { y } else { -y },
                    if z == 0.0 { 0.0 } else { 0.5 - 0.4 * z },
                );
            }
            let position = match placement {
                Placement::Covering => {
                    (vertex.uv * 2.0 - 1.0).extend(if is_y_up { -1.0 } else { 0.0 }).extend(1.0)
                }
                _ => camera * vertex.position.extend(1.0),
            };
            record[0] = position.to_array().map(f32::to_bits);
            for (leaf, role) in leaves.iter().zip(&roles).filter(|(leaf, _)| leaf.scalar.is_float()) {
                let value = match *role {
                    Role::Position => vertex.position.extend(1.0),
                    Role::Normal => vertex.normal.extend(0.0),
                    Role::Tangent => vertex.tangent.extend(1.0),
                    Role::Bitangent => vertex.normal.cross(vertex.tangent).extend(0.0),
                    Role::Coordinate => vertex.uv.extend(if is_attribute { 0.0 } else { 1.0 }).extend(1.0),
                    Role::Colour => vertex.colour.unwrap_or(Vec4::ONE),
                    Role::ToEye => (eye - vertex.position).extend(0.0),
                    Role::ToLight => (LIGHTS[0].0 - vertex.position).extend(0.0),
                    Role::Fixed(value) => value,
                };
                let components = value.to_array().into_iter().take(leaf.components.into());
                let words: Vec<u32> = match leaf.scalar.bits {
                    64 => components.flat_map(|it| bytemuck::cast::<_, [u32; 2]>(f64::from(it))).collect(),
                    _ => components.map(f32::to_bits).collect(),
                };
                let slot = keys.iter().position(|&key| key == leaf.key).expect("each leaf has a slot");
                record[slot]
                    .iter_mut()
                    .skip(leaf.first_word as usize)
                    .zip(words)
                    .for_each(|(to, word)| *to = word);
            }
        }
        let indices = primitives(mesh, topology, corners);
        Geometry { slots, keys, count: indices.len() as u32, indices: Some(indices), topology }
    }

    pub(super) fn draw(&self, scene: &Scene) -> Draw<'_> {
        let attribute = |(slot, &key): (usize, &Key)| Attribute {
            key,
            format: TexelFormat::RGBA32F,
            bytes: bytemuck::cast_slice(&self.slots[slot..]),
            stride: self.keys.len() * size_of::<Slot>(),
            is_per_instance: false,
        };
        Draw {
            topology: self.topology,
            attributes: self.keys.iter().enumerate().map(attribute).collect(),
            indices: self.indices.as_deref(),
            count: self.count,
            instances: scene.instances,
            workgroups: scene.workgroups,
            ..Draw::default()
        }
    }
}

/// A mesh's triangles as primitives of another kind. A vertex stands in for its own neighbour.
fn primitives(mesh: &Mesh, topology: Topology, corners: usize) -> Vec<u32> {
    let triangles = mesh.triangles.iter();
    match (topology, corners) {
        (_, 1) => (0..mesh.vertices.len() as u32).collect(),
        (_, 2) => triangles.flat_map(|&[a, b, c]| [a, b, b, c, c, a]).collect(),
        (Topology::LineListWithAdjacency, _) => triangles.flat_map(|&[a, b, _]| [a, a, b, b]).collect(),
        (Topology::TriangleListWithAdjacency, _) => {
            triangles.flat_map(|&[a, b, c]| [a, a, b, b, c, c]).collect()
        }
        // Two triangles in a row are one cell of a built-in mesh.
        (_, 4) => {
            mesh.triangles.as_chunks().0.iter().flat_map(|&[[a, c, d], [_, _, b]]| [a, c, d, b]).collect()
        }
        _ => triangles.flat_map(|triangle| (0..corners).map(|corner| triangle[corner.min(2)])).collect(),
    }
}
