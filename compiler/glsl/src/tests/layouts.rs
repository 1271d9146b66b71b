//! Offsets and strides, against the values that the specifications' rules give.

use lanescope_ir::{Decoration, Type};

use super::module;

const MEMBERS: &str =
    "float a; vec3 b; bool c; vec2 d[2]; mat3 e; layout(row_major) mat2x3 f; Pair g[2]; double h;";

/// Each member's offset, followed by its array and matrix strides.
fn offsets(layout: &str, members: &str) -> String {
    let source = format!(
        "#version 450\n#extension GL_EXT_scalar_block_layout : require
        struct Pair {{ vec2 x; float y; }};
        layout(binding = 0, {layout}) buffer Block {{ {members} }};
        void main() {{}}"
    );
    let module = module("a.comp", &source);
    let Type::Struct(block) = &module.entry_points[0].interface[0].ty else { panic!("not a block") };
    let describe = |member: &lanescope_ir::Member| {
        let strides = [
            member.ty.as_array().and_then(|array| array.stride),
            member.decorations.get(Decoration::MatrixStride),
        ];
        let numbers: Vec<_> = member
            .decorations
            .get(Decoration::Offset)
            .into_iter()
            .chain(strides.into_iter().flatten())
            .map(|n| n.to_string())
            .collect();
        numbers.join("/")
    };
    block.members.iter().map(describe).collect::<Vec<_>>().join(" ")
}

#[test]
fn the_three_layouts() {
    assert_eq!(offsets("std140", MEMBERS), "0 16 28 32/16 64/16 112/16 160/16 192");
    assert_eq!(offsets("std430", MEMBERS), "0 16 28 32/8 48/16 96/8 120/16 152");
    assert_eq!(offsets("scalar", MEMBERS), "0 4 16 20/8 36/12 72/8 96/12 120");
}

#[test]
fn explicit_offsets_and_alignments() {
    assert_eq!(
        offsets(
            "std430",
            "layout(offset = 64) float a; float b; layout(align = 32) float c; layout(offset = 0) vec4 d;"
        ),
        "64 68 96 0"
    );
    assert_eq!(
        offsets("std430, align = 16", "float a; layout(offset = 20) float b; float c[];"),
        "0 32 48/4"
    );
}
