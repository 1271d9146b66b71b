//! The variables that only OpenGL has and SPIR-V has no built-in for: the fixed-function state,
//! attributes and varyings, and the old fragment outputs. They become ordinary variables.
//!
//! Attributes take the locations that they traditionally alias. A varying has the same location in
//! every stage, above those that a shader of its age can use for its own.

use lanescope_ir::{Decorations, Member, StructType, Type};

use super::types;
use crate::dialect::Dialect;
use crate::extension::Extension::*;
use crate::gate::{ALWAYS, Gate, NEVER, Stages, since, with};

pub(crate) struct Legacy {
    pub name: &'static str,
    /// As GLSL spells it.
    ty: &'static str,
    pub role: Role,
    pub gate: Gate,
    /// One line, for people.
    pub description: &'static str,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Uniform,
    /// With its location.
    In(u32),
    Out(u32),
    /// A hint to the driver that SPIR-V cannot give, so it stays in the shader.
    Hint,
}

macro_rules! legacy {
    ($($role:expr, $ty:literal $name:literal, $gate:expr, $description:literal;)*) => {
        pub(crate) static ALL: &[Legacy] = {
            use Role::*;
            &[$(Legacy { name: $name, ty: $ty, role: $role, gate: $gate, description: $description },)*]
        };
    };
}

const OPENGL: Gate = ALWAYS.opengl();
const FIXED: Gate = since(110, NEVER).until(150, 0).opengl();
const ATTRIBUTE: Gate = FIXED.only(Stages::VERTEX);
const WRITTEN: Gate = FIXED.only(Stages::PER_VERTEX_OUT);
const READ: Gate = FIXED.only(Stages::FRAGMENT);
const COLOURS: Gate = OPENGL.until(420, 300).only(Stages::FRAGMENT);

legacy! {
    In(0), "vec4" "gl_Vertex", ATTRIBUTE, "The vertex's position in object space.";
    In(2), "vec3" "gl_Normal", ATTRIBUTE, "The vertex's normal.";
    In(3), "vec4" "gl_Color", ATTRIBUTE, "The vertex's colour.";
    In(4), "vec4" "gl_SecondaryColor", ATTRIBUTE, "The vertex's secondary colour.";
    In(5), "float" "gl_FogCoord", ATTRIBUTE, "The vertex's fog coordinate.";
    In(8), "vec4" "gl_MultiTexCoord0", ATTRIBUTE, "The vertex's coordinates for texture unit 0.";
    In(9), "vec4" "gl_MultiTexCoord1", ATTRIBUTE, "The vertex's coordinates for texture unit 1.";
    In(10), "vec4" "gl_MultiTexCoord2", ATTRIBUTE, "The vertex's coordinates for texture unit 2.";
    In(11), "vec4" "gl_MultiTexCoord3", ATTRIBUTE, "The vertex's coordinates for texture unit 3.";
    In(12), "vec4" "gl_MultiTexCoord4", ATTRIBUTE, "The vertex's coordinates for texture unit 4.";
    In(13), "vec4" "gl_MultiTexCoord5", ATTRIBUTE, "The vertex's coordinates for texture unit 5.";
    In(14), "vec4" "gl_MultiTexCoord6", ATTRIBUTE, "The vertex's coordinates for texture unit 6.";
    In(15), "vec4" "gl_MultiTexCoord7", ATTRIBUTE, "The vertex's coordinates for texture unit 7.";

    Out(16), "vec4" "gl_FrontColor", WRITTEN, "The colour of a front face.";
    Out(17), "vec4" "gl_FrontSecondaryColor", WRITTEN, "The secondary colour of a front face.";
    Out(18), "vec4" "gl_BackColor", WRITTEN, "The colour of a back face.";
    Out(19), "vec4" "gl_BackSecondaryColor", WRITTEN, "The secondary colour of a back face.";
    Out(20), "float" "gl_FogFragCoord", WRITTEN, "The distance to compute fog from.";
    Out(21), "vec4" "gl_ClipVertex", WRITTEN, "The position to test against the user's clip planes.";
    Out(22), "vec4[]" "gl_TexCoord", WRITTEN, "The coordinates for each texture unit.";
    In(16), "vec4" "gl_Color", READ, "The interpolated colour.";
    In(17), "vec4" "gl_SecondaryColor", READ, "The interpolated secondary colour.";
    In(20), "float" "gl_FogFragCoord", READ, "The interpolated fog distance.";
    In(22), "vec4[]" "gl_TexCoord", READ, "The interpolated coordinates for each texture unit.";
    Out(0), "vec4" "gl_FragColor", COLOURS, "The fragment's colour.";
    Out(0), "vec4[]" "gl_FragData", COLOURS, "The fragment's colour for each draw buffer.";

    Uniform, "gl_DepthRangeParameters" "gl_DepthRange", OPENGL, "The viewport's depth range.";
    Uniform, "int" "gl_NumSamples", since(400, 320).or(&[ARB_sample_shading, OES_sample_variables]).opengl(), "The samples in each pixel of the framebuffer.";
    Uniform, "mat4" "gl_ModelViewMatrix", FIXED, "The model-view matrix.";
    Uniform, "mat4" "gl_ModelViewMatrixInverse", FIXED, "The inverse of the model-view matrix.";
    Uniform, "mat4" "gl_ModelViewMatrixTranspose", FIXED, "The transpose of the model-view matrix.";
    Uniform, "mat4" "gl_ModelViewMatrixInverseTranspose", FIXED, "The inverse transpose of the model-view matrix.";
    Uniform, "mat4" "gl_ProjectionMatrix", FIXED, "The projection matrix.";
    Uniform, "mat4" "gl_ProjectionMatrixInverse", FIXED, "The inverse of the projection matrix.";
    Uniform, "mat4" "gl_ProjectionMatrixTranspose", FIXED, "The transpose of the projection matrix.";
    Uniform, "mat4" "gl_ProjectionMatrixInverseTranspose", FIXED, "The inverse transpose of the projection matrix.";
    Uniform, "mat4" "gl_ModelViewProjectionMatrix", FIXED, "The product of the projection and model-view matrices.";
    Uniform, "mat4" "gl_ModelViewProjectionMatrixInverse", FIXED, "The inverse of the product of the projection and model-view matrices.";
    Uniform, "mat4" "gl_ModelViewProjectionMatrixTranspose", FIXED, "The transpose of the product of the projection and model-view matrices.";
    Uniform, "mat4" "gl_ModelViewProjectionMatrixInverseTranspose", FIXED, "The inverse transpose of the product of the projection and model-view matrices.";
    Uniform, "mat4[32]" "gl_TextureMatrix", FIXED, "The matrix of each texture unit.";
    Uniform, "mat4[32]" "gl_TextureMatrixInverse", FIXED, "The inverse of the matrix of each texture unit.";
    Uniform, "mat4[32]" "gl_TextureMatrixTranspose", FIXED, "The transpose of the matrix of each texture unit.";
    Uniform, "mat4[32]" "gl_TextureMatrixInverseTranspose", FIXED, "The inverse transpose of the matrix of each texture unit.";
    Uniform, "mat3" "gl_NormalMatrix", FIXED, "The matrix that takes normals to eye space.";
    Uniform, "float" "gl_NormalScale", FIXED, "The factor that rescales transformed normals.";
    Uniform, "vec4[6]" "gl_ClipPlane", FIXED, "The user's clip planes.";
    Uniform, "gl_PointParameters" "gl_Point", FIXED, "How points are sized.";
    Uniform, "gl_MaterialParameters" "gl_FrontMaterial", FIXED, "The material of front faces.";
    Uniform, "gl_MaterialParameters" "gl_BackMaterial", FIXED, "The material of back faces.";
    Uniform, "gl_LightSourceParameters[32]" "gl_LightSource", FIXED, "The lights.";
    Uniform, "gl_LightModelParameters" "gl_LightModel", FIXED, "The scene's ambient light.";
    Uniform, "gl_LightModelProducts" "gl_FrontLightModelProduct", FIXED, "The front material under the ambient light.";
    Uniform, "gl_LightModelProducts" "gl_BackLightModelProduct", FIXED, "The back material under the ambient light.";
    Uniform, "gl_LightProducts[32]" "gl_FrontLightProduct", FIXED, "The front material times each light.";
    Uniform, "gl_LightProducts[32]" "gl_BackLightProduct", FIXED, "The back material times each light.";
    Uniform, "vec4[32]" "gl_TextureEnvColor", FIXED, "The constant colour of each texture unit.";
    Uniform, "vec4[32]" "gl_EyePlaneS", FIXED, "Each unit's plane in eye space that generates the coordinate s.";
    Uniform, "vec4[32]" "gl_EyePlaneT", FIXED, "Each unit's plane in eye space that generates the coordinate t.";
    Uniform, "vec4[32]" "gl_EyePlaneR", FIXED, "Each unit's plane in eye space that generates the coordinate r.";
    Uniform, "vec4[32]" "gl_EyePlaneQ", FIXED, "Each unit's plane in eye space that generates the coordinate q.";
    Uniform, "vec4[32]" "gl_ObjectPlaneS", FIXED, "Each unit's plane in object space that generates the coordinate s.";
    Uniform, "vec4[32]" "gl_ObjectPlaneT", FIXED, "Each unit's plane in object space that generates the coordinate t.";
    Uniform, "vec4[32]" "gl_ObjectPlaneR", FIXED, "Each unit's plane in object space that generates the coordinate r.";
    Uniform, "vec4[32]" "gl_ObjectPlaneQ", FIXED, "Each unit's plane in object space that generates the coordinate q.";
    Hint, "vec4[2]" "gl_BoundingBox", since(NEVER, 320).only(Stages::CONTROL), "The corners of a box that holds the patch.";
    Hint, "vec4[2]" "gl_BoundingBoxEXT", with(&[EXT_primitive_bounding_box]).only(Stages::CONTROL), "The corners of a box that holds the patch.";
    Hint, "vec4[2]" "gl_BoundingBoxOES", with(&[OES_primitive_bounding_box]).only(Stages::CONTROL), "The corners of a box that holds the patch.";
    Uniform, "gl_FogParameters" "gl_Fog", FIXED, "The fog's colour and fall-off.";
}

/// Each structure's members, in runs of one type.
const STRUCTURES: &[(&str, &[(&str, &str)])] = &[
    ("gl_DepthRangeParameters", &[("float", "near far diff")]),
    (
        "gl_PointParameters",
        &[(
            "float",
            "size sizeMin sizeMax fadeThresholdSize distanceConstantAttenuation distanceLinearAttenuation distanceQuadraticAttenuation",
        )],
    ),
    ("gl_MaterialParameters", &[("vec4", "emission ambient diffuse specular"), ("float", "shininess")]),
    (
        "gl_LightSourceParameters",
        &[
            ("vec4", "ambient diffuse specular position halfVector"),
            ("vec3", "spotDirection"),
            (
                "float",
                "spotExponent spotCutoff spotCosCutoff constantAttenuation linearAttenuation quadraticAttenuation",
            ),
        ],
    ),
    ("gl_LightModelParameters", &[("vec4", "ambient")]),
    ("gl_LightModelProducts", &[("vec4", "sceneColor")]),
    ("gl_LightProducts", &[("vec4", "ambient diffuse specular")]),
    ("gl_FogParameters", &[("vec4", "color"), ("float", "density start end scale")]),
];

/// One of the structures of the fixed-function state, and the dialects that have it.
pub(super) fn structure(name: &str) -> Option<(Type, Gate)> {
    let (name, runs) = STRUCTURES.iter().find(|(known, _)| *known == name)?;
    let members = runs.iter().flat_map(|(ty, names)| {
        names.split(' ').map(|name| Member {
            name: name.into(),
            ty: types::parse(ty),
            decorations: Decorations::default(),
        })
    });
    let structure = StructType { name: (*name).into(), members: members.collect(), is_block: false };
    Some((Type::Struct(structure.into()), if name.contains("Depth") { OPENGL } else { FIXED }))
}

/// The row for a name in a dialect, or failing that any.
pub(crate) fn find(name: &str, dialect: Option<&Dialect>) -> Option<&'static Legacy> {
    let rows = ALL.iter().rev().filter(|row| row.name == name);
    rows.max_by_key(|row| dialect.is_some_and(|dialect| row.gate.fits_stage(dialect)))
}

/// A member that the compatibility profile adds to `gl_PerVertex`, and its location.
pub(crate) fn per_vertex(name: &str) -> Option<(&'static Legacy, u32)> {
    ALL.iter().find_map(|row| match row.role {
        Role::Out(location) if row.name == name && row.gate == WRITTEN => Some((row, location)),
        _ => None,
    })
}

impl Legacy {
    pub(crate) fn ty(&self) -> Type {
        types::parse(self.ty)
    }
}
