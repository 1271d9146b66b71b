//! The GLSL of the stages that a pipeline needs and a project does not name.
//!
//! A driver links stages: it removes outputs that nothing reads, folds inputs that are constant or equal, and moves
//! arithmetic from one stage to the other. So a stand-in writes a different value to each component that the next
//! stage reads, and takes each that the last one wrote into a chain that starts from a value of its own.

use std::fmt::Write;

use lanescope_ir::Stage::{self, *};
use lanescope_ir::{ExecutionMode, Scalar};

use super::program::{Program, Rate, Varying};

const EXTENSIONS: &str = "#version 460\n#extension GL_EXT_shader_explicit_arithmetic_types : require\n";

const RAY_GENERATION: &str = "\
#extension GL_EXT_ray_tracing : require
layout(location = 0) rayPayloadEXT vec4 payload;
void main() {
    uvec3 id = gl_LaunchIDEXT;
    traceRayEXT(accelerationStructureEXT(gl_LaunchSizeEXT.xy), id.z, 255, 0, 1, 0, vec3(id), 0.0, vec3(id.yzx), 1.0, 0);
}
";

const CALLABLE: &str = "#extension GL_EXT_ray_tracing : require\nvoid main() {}\n";

/// `before` and `after` are its neighbours, where those are real.
pub(super) fn source(stage: Stage, before: Option<&Program>, after: Option<&Program>) -> String {
    let body = match stage {
        RayGeneration => RAY_GENERATION.into(),
        Callable => CALLABLE.into(),
        Task => task(after.map_or(0, |mesh| mesh.info.task_payload_bytes)),
        _ => passing_on(stage, before, after),
    };
    format!("{EXTENSIONS}{body}")
}

fn task(payload_bytes: u64) -> String {
    format!(
        "#extension GL_EXT_mesh_shader : require\n\
         layout(local_size_x = 32) in;\n\
         taskPayloadSharedEXT uint payload[{}];\n\
         void main() {{\n    payload[gl_WorkGroupID.x] = gl_WorkGroupID.y;\n    EmitMeshTasksEXT(1, 1, 1);\n}}\n",
        payload_bytes.div_ceil(4).max(1)
    )
}

/// As many as the control shader makes, or else as the domain has corners.
pub(super) fn patch_points(control: Option<&Program>, evaluation: Option<&Program>) -> u32 {
    let declared = |kind| [control, evaluation].into_iter().flatten().find_map(|program| program.mode(kind));
    match declared(ExecutionMode::OutputVertices) {
        Some(&[count]) => count,
        _ if declared(ExecutionMode::Quads).is_some() => 4,
        _ => 3,
    }
}

fn domain(control: Option<&Program>) -> &'static str {
    let declares = |kind| control.is_some_and(|control| control.mode(kind).is_some());
    match patch_points(control, None) {
        _ if declares(ExecutionMode::Isolines) => "isolines",
        _ if declares(ExecutionMode::Triangles) => "triangles",
        points if declares(ExecutionMode::Quads) || matches!(points, 4 | 16) => "quads",
        _ => "triangles",
    }
}

/// What differs among the stages that have inputs and outputs.
struct Frame {
    declarations: String,
    /// An integer that differs among invocations.
    seed: &'static str,
    /// The subscripts of an input and of an output that is for one vertex.
    indices: [&'static str; 2],
    /// What it has to do besides.
    duties: &'static str,
    /// What goes before the name of a built-in output.
    built_ins: &'static str,
}

fn frame(stage: Stage, before: Option<&Program>, after: Option<&Program>) -> Frame {
    let plain =
        |declarations, seed| Frame { declarations, seed, indices: ["", ""], duties: "", built_ins: "" };
    match stage {
        TessControl => Frame {
            indices: ["[gl_InvocationID]"; 2],
            duties: "gl_TessLevelOuter[gl_InvocationID & 3] = gl_TessLevelInner[gl_InvocationID & 1] = float(h);",
            built_ins: "gl_out[gl_InvocationID].",
            ..plain(
                format!("layout(vertices = {}) out;", patch_points(None, after)),
                "gl_InvocationID + gl_PrimitiveID",
            )
        },
        TessEvaluation => Frame {
            indices: ["[gl_PrimitiveID]", ""],
            ..plain(format!("layout({}) in;", domain(before)), "floatBitsToUint(gl_TessCoord.x)")
        },
        Mesh => Frame {
            indices: ["", "[gl_LocalInvocationIndex]"],
            duties: "SetMeshOutputsEXT(32, 32);\n    \
                     gl_PrimitiveTriangleIndicesEXT[gl_LocalInvocationIndex] = uvec3(h, h + 1, h + 2) & 31;",
            built_ins: "gl_MeshVerticesEXT[gl_LocalInvocationIndex].",
            ..plain(
                "layout(local_size_x = 32) in;\nlayout(triangles, max_vertices = 32, max_primitives = 32) out;".into(),
                "gl_GlobalInvocationID.x",
            )
        },
        Fragment => plain("layout(location = 0) out vec4 colour;".into(), "floatBitsToUint(gl_FragCoord.x)"),
        _ => plain(String::new(), "gl_VertexIndex"),
    }
}

fn passing_on(stage: Stage, before: Option<&Program>, after: Option<&Program>) -> String {
    let inputs = before.map_or(&[][..], |program| &program.outputs);
    let outputs = after.map_or(&[][..], |program| &program.inputs);
    let Frame { mut declarations, seed, indices: [from, to], duties, built_ins } =
        frame(stage, before, after);
    if stage == Mesh || inputs.iter().any(|input| input.rate == Rate::Primitive) {
        declarations.insert_str(0, "#extension GL_EXT_mesh_shader : require\n");
    }
    let mut code = format!("    uint h = uint({seed});\n    {duties}\n");
    let mut take =
        |component: &str| _ = writeln!(code, "    h = h * 31 ^ floatBitsToUint(float({component}));");
    for (index, input) in inputs.iter().enumerate() {
        let element = declare(&mut declarations, stage, input, ("in", &format!("in{index}")), from);
        match input.count {
            1 => take(&element),
            count => (0..count).for_each(|component| take(&format!("{element}[{component}]"))),
        }
    }
    if !from.is_empty() {
        (0..4).for_each(|component| take(&format!("gl_in{from}.gl_Position[{component}]")));
    }
    let mut given = 0..;
    let mut value = |scalar: Scalar, count: u8| {
        let part = |number| match scalar {
            Scalar::F32 => format!("uintBitsToFloat(h + {number})"),
            _ => format!("h + {number}"),
        };
        let parts: Vec<_> = given.by_ref().take(count.into()).map(part).collect();
        format!("{}({})", type_name(scalar, count), parts.join(", "))
    };
    for (index, output) in outputs.iter().enumerate() {
        let element = declare(&mut declarations, stage, output, ("out", &format!("out{index}")), to);
        _ = writeln!(code, "    {element} = {};", value(output.scalar, output.count));
    }
    let result = if stage == Fragment { "colour".into() } else { format!("{built_ins}gl_Position") };
    _ = writeln!(code, "    {result} = {};", value(Scalar::F32, 4));
    if after.is_some_and(|next| next.info.interface.system_values.iter().any(|it| it.starts_with("Point"))) {
        _ = writeln!(code, "    {built_ins}gl_PointSize = {};", value(Scalar::F32, 1));
    }
    format!("{declarations}\nvoid main() {{\n{code}}}\n")
}

/// Returns the expression for the part of it that belongs to this invocation.
fn declare(
    text: &mut String,
    stage: Stage,
    varying: &Varying,
    (way, name): (&str, &str),
    index: &str,
) -> String {
    let Varying { location, component, scalar, count, rate } = *varying;
    let is_interpolated = matches!(scalar, Scalar::F16 | Scalar::F32) && rate != Rate::Flat;
    let flat = if stage == Fragment && !is_interpolated { "flat " } else { "" };
    let (qualifier, index) = match rate {
        Rate::Patch => ("patch ", ""),
        Rate::Primitive => ("perprimitiveEXT ", index),
        Rate::Vertex | Rate::Flat => ("", index),
    };
    let component = if component > 0 { format!(", component = {component}") } else { String::new() };
    let (ty, brackets) = (type_name(scalar, count), if index.is_empty() { "" } else { "[]" });
    _ = write!(
        text,
        "\nlayout(location = {location}{component}) {qualifier}{flat}{way} {ty} {name}{brackets};"
    );
    format!("{name}{index}")
}

fn type_name(scalar: Scalar, count: u8) -> String {
    let name = match scalar {
        _ if scalar.is_float() => "float",
        _ if scalar.is_signed() => "int",
        _ => "uint",
    };
    match count {
        1 => format!("{name}{}_t", scalar.bits),
        _ => format!("{}{}vec{count}", &name[..1], scalar.bits),
    }
}
