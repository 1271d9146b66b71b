//! The meshes that a picture is drawn on: three that are built in, and those of glTF and OBJ files.
//!
//! +y is up, triangles go anticlockwise seen from outside, and texture coordinates start at the top left. Each
//! mesh fits within about one unit of the origin.

use std::f32::consts::PI;
use std::path::Path;

use glam::{Mat3, Mat4, Vec2, Vec3, Vec4};
use lanescope_source::has_suffix;

#[derive(Clone, Copy, Default)]
pub(crate) struct Vertex {
    pub position: Vec3,
    pub normal: Vec3,
    /// Where u grows.
    pub tangent: Vec3,
    pub uv: Vec2,
    pub colour: Option<Vec4>,
}

#[derive(Clone, Default)]
pub struct Mesh {
    pub(crate) vertices: Vec<Vertex>,
    pub(crate) triangles: Vec<[u32; 3]>,
}

/// A scene may use one mesh many times over.
const MAX_VERTICES: usize = 1 << 25;

impl Mesh {
    pub const BUILT_IN: [&str; 3] = ["sphere", "cube", "plane"];

    /// One that is built in, or else a file.
    pub fn named(name: &Path) -> Result<Mesh, String> {
        let loaded = match name.to_str() {
            Some("sphere") => return Ok(Mesh::sphere()),
            Some("cube") => return Ok(Mesh::cube()),
            Some("plane") => return Ok(Mesh::plane(32)),
            _ if !name.is_file() => {
                Err("there is no such file, and the built-in meshes are sphere, cube and plane".into())
            }
            _ if has_suffix(name, &["obj"]) => from_obj(name),
            _ if has_suffix(name, &["gltf", "glb"]) => from_gltf(name),
            _ => Err("its name ends in none of `.gltf`, `.glb` and `.obj`".into()),
        };
        loaded.and_then(Mesh::completed).map_err(|fault| format!("`{}` is no mesh: {fault}", name.display()))
    }

    /// Adds a grid of cells, with the position and the normal that `surface` gives for each texture coordinate.
    fn add_grid(&mut self, [columns, rows]: [u32; 2], surface: impl Fn(Vec2) -> (Vec3, Vec3, Vec3)) {
        let first = self.vertices.len() as u32;
        for (row, column) in (0..=rows).flat_map(|row| (0..=columns).map(move |column| (row, column))) {
            let uv = Vec2::new(column as f32 / columns as f32, row as f32 / rows as f32);
            let (position, normal, tangent) = surface(uv);
            self.vertices.push(Vertex { position, normal, tangent, uv, colour: None });
            if row < rows && column < columns {
                let [a, b, c, d] =
                    [0, 1, columns + 1, columns + 2].map(|step| first + row * (columns + 1) + column + step);
                self.triangles.extend([[a, c, d], [a, d, b]]);
            }
        }
    }

    pub(crate) fn sphere() -> Mesh {
        let mut mesh = Mesh::default();
        mesh.add_grid([64, 32], |uv| {
            let ((sine, cosine), (radius, height)) =
                (((uv.x - 0.5) * 2.0 * PI).sin_cos(), (uv.y * PI).sin_cos());
            let position = Vec3::new(sine * radius, height, cosine * radius);
            (position, position, Vec3::new(cosine, 0.0, -sine))
        });
        mesh
    }

    fn cube() -> Mesh {
        let mut mesh = Mesh::default();
        for normal in [Vec3::X, Vec3::NEG_X, Vec3::Y, Vec3::NEG_Y, Vec3::Z, Vec3::NEG_Z] {
            let tangent = if normal.y == 0.0 { Vec3::Y.cross(normal) } else { Vec3::X };
            let place =
                |uv: Vec2| normal + tangent * (2.0 * uv.x - 1.0) + tangent.cross(normal) * (2.0 * uv.y - 1.0);
            mesh.add_grid([1; 2], |uv| (place(uv) * 0.7, normal, tangent));
        }
        mesh
    }

    /// From -1 to 1 in x and y, with that many cells along each side.
    pub(crate) fn plane(cells: u32) -> Mesh {
        let mut mesh = Mesh::default();
        mesh.add_grid([cells; 2], |uv| {
            (Vec3::new(2.0 * uv.x - 1.0, 1.0 - 2.0 * uv.y, 0.0), Vec3::Z, Vec3::X)
        });
        mesh
    }

    /// Centred and scaled, with the normals and tangents that it lacks.
    fn completed(mut self) -> Result<Mesh, String> {
        if self.triangles.is_empty() {
            return Err("it has no triangles".into());
        }
        if self.triangles.as_flattened().iter().any(|&index| index as usize >= self.vertices.len()) {
            return Err("a triangle names a vertex that it lacks".into());
        }
        let positions = || self.vertices.iter().map(|vertex| vertex.position).filter(|it| it.is_finite());
        let centre = (positions().fold(Vec3::MAX, Vec3::min) + positions().fold(Vec3::MIN, Vec3::max)) / 2.0;
        let radius = positions().fold(f32::MIN_POSITIVE, |radius, it| radius.max(it.distance(centre)));
        let mut sums = vec![[Vec3::ZERO; 2]; self.vertices.len()];
        for triangle in &self.triangles {
            let [a, b, c] = triangle.map(|index| self.vertices[index as usize]);
            let ([first, second], [s, t]) =
                ([b, c].map(|it| (it.position - a.position) / radius), [b, c].map(|it| it.uv - a.uv));
            let own = [first.cross(second), (first * t.y - second * s.y) * s.perp_dot(t).signum()];
            triangle
                .iter()
                .for_each(|&index| sums[index as usize] = [0, 1].map(|n| sums[index as usize][n] + own[n]));
        }
        for (vertex, [normal, tangent]) in self.vertices.iter_mut().zip(sums) {
            vertex.position = (vertex.position - centre) / radius * 1.15;
            vertex.normal = vertex.normal.try_normalize().or(normal.try_normalize()).unwrap_or(Vec3::Z);
            let tangent =
                vertex.tangent.try_normalize().unwrap_or(tangent).reject_from_normalized(vertex.normal);
            vertex.tangent = tangent.try_normalize().unwrap_or(vertex.normal.any_orthonormal_vector());
        }
        Ok(self)
    }
}

fn from_obj(path: &Path) -> Result<Mesh, String> {
    let bytes = std::fs::read(path).map_err(|error| error.to_string())?;
    let text = String::from_utf8_lossy(&bytes);
    let no_materials = |_: &Path| Ok(Default::default());
    let loaded = tobj::load_obj_buf(
        &mut text.trim_start_matches('\u{feff}').as_bytes(),
        &tobj::GPU_LOAD_OPTIONS,
        no_materials,
    );
    let mut mesh = Mesh::default();
    for model in loaded.map_err(|error| error.to_string())?.0 {
        let (own, first) = (model.mesh, mesh.vertices.len() as u32);
        let vector = |all: &[f32], index: usize| all.as_chunks().0.get(index).copied().map(Vec3::from_array);
        mesh.vertices.extend((0..own.positions.len() / 3).map(|index| Vertex {
            position: vector(&own.positions, index).unwrap_or_default(),
            normal: vector(&own.normals, index).unwrap_or_default(),
            tangent: Vec3::ZERO,
            uv: own.texcoords.as_chunks().0.get(index).map_or(Vec2::ZERO, |&[u, v]| Vec2::new(u, 1.0 - v)),
            colour: vector(&own.vertex_color, index).map(|colour| colour.extend(1.0)),
        }));
        mesh.triangles
            .extend(own.indices.as_chunks::<3>().0.iter().map(|corners| corners.map(|it| first + it)));
    }
    Ok(mesh)
}

/// Every list of triangles in the file's scene, where its node puts it.
fn from_gltf(path: &Path) -> Result<Mesh, String> {
    let read = || {
        let gltf::Gltf { document, blob } = gltf::Gltf::from_slice_without_validation(&std::fs::read(path)?)?;
        let document = validated(document.into_json())?;
        Ok((gltf::import_buffers(&document, path.parent(), blob)?, document))
    };
    let (buffers, document) = read().map_err(|error: gltf::Error| error.to_string())?;
    check_accessors(&document)?;
    let roots =
        document.default_scene().or(document.scenes().next()).into_iter().flat_map(|scene| scene.nodes());
    let mut pending: Vec<_> = roots.map(|node| (node, Mat4::IDENTITY)).collect();
    let (mut mesh, mut is_visited) = (Mesh::default(), vec![false; document.nodes().len()]);
    while let Some((node, outer)) = pending.pop() {
        if std::mem::replace(&mut is_visited[node.index()], true) {
            return Err("its nodes are no tree".into());
        }
        let transform = outer * Mat4::from_cols_array_2d(&node.transform().matrix());
        let turn = Mat3::from_mat4(transform);
        pending.extend(node.children().map(|child| (child, transform)));
        let primitives = node.mesh().into_iter().flat_map(|mesh| mesh.primitives());
        for primitive in primitives.filter(|it| it.mode() == gltf::mesh::Mode::Triangles) {
            let (reader, first) = (
                primitive.reader(|buffer| buffers.get(buffer.index()).map(|it| &it.0[..])),
                mesh.vertices.len(),
            );
            let positions = reader.read_positions().ok_or("a primitive's positions are missing")?;
            if first + positions.len() > MAX_VERTICES {
                return Err(format!("it has more than {MAX_VERTICES} vertices"));
            }
            let place = |position: [f32; 3]| Vertex {
                position: transform.transform_point3(position.into()),
                ..Vertex::default()
            };
            mesh.vertices.extend(positions.map(place));
            let own = &mut mesh.vertices[first..];
            for (vertex, normal) in own.iter_mut().zip(reader.read_normals().into_iter().flatten()) {
                vertex.normal = turn.inverse().transpose() * Vec3::from(normal);
            }
            for (vertex, tangent) in own.iter_mut().zip(reader.read_tangents().into_iter().flatten()) {
                vertex.tangent = turn * Vec4::from(tangent).truncate();
            }
            for (vertex, uv) in
                own.iter_mut().zip(reader.read_tex_coords(0).into_iter().flat_map(|it| it.into_f32()))
            {
                vertex.uv = uv.into();
            }
            for (vertex, colour) in
                own.iter_mut().zip(reader.read_colors(0).into_iter().flat_map(|it| it.into_rgba_f32()))
            {
                vertex.colour = Some(colour.into());
            }
            let indices: Vec<u32> =
                reader.read_indices().map_or((0..own.len() as u32).collect(), |it| it.into_u32().collect());
            mesh.triangles.extend(
                indices.as_chunks::<3>().0.iter().map(|it| it.map(|it| it.saturating_add(first as u32))),
            );
        }
    }
    Ok(mesh)
}

/// The crate's validation panics at a position's accessor that does not exist.
fn validated(root: gltf::json::Root) -> Result<gltf::Document, gltf::Error> {
    let mut used = root.meshes.iter().flat_map(|mesh| &mesh.primitives).flat_map(|it| it.attributes.values());
    if used.any(|accessor| accessor.value() >= root.accessors.len()) {
        let place = gltf::json::Path::new().field("meshes");
        return Err(gltf::Error::Validation(vec![(place, gltf::json::validation::Error::IndexOutOfBounds)]));
    }
    gltf::Document::from_json(root)
}

/// The crate's readers take each accessor's type and count on trust.
fn check_accessors(document: &gltf::Document) -> Result<(), String> {
    use gltf::Semantic;
    use gltf::accessor::{DataType::*, Dimensions::*};
    let is_sound = |accessor: &gltf::Accessor<'_>, fits: bool| {
        let stride = accessor.view().and_then(|view| view.stride()).unwrap_or(accessor.size());
        fits && (1..=4 * MAX_VERTICES).contains(&accessor.count())
            && stride >= accessor.size()
            && accessor.sparse().is_none_or(|sparse| (1..=accessor.count()).contains(&sparse.count()))
    };
    let is_readable = |primitive: gltf::Primitive<'_>| {
        primitive.indices().is_none_or(|it| {
            is_sound(&it, matches!((it.data_type(), it.dimensions()), (U8 | U16 | U32, Scalar)))
        }) && primitive.attributes().all(|(semantic, accessor)| {
            let fits = match (semantic, (accessor.data_type(), accessor.dimensions())) {
                (Semantic::Positions | Semantic::Normals, shape) => shape == (F32, Vec3),
                (Semantic::Tangents, shape) => shape == (F32, Vec4),
                (Semantic::TexCoords(0), shape) => matches!(shape, (U8 | U16 | F32, Vec2)),
                (Semantic::Colors(0), shape) => matches!(shape, (U8 | U16 | F32, Vec3 | Vec4)),
                _ => true,
            };
            is_sound(&accessor, fits)
        })
    };
    match document.meshes().flat_map(|mesh| mesh.primitives()).all(is_readable) {
        true => Ok(()),
        false => Err("an accessor has a type or a count that its attribute cannot have".into()),
    }
}
