//! Vertex and fragment shaders, on arrays of inputs and outputs.

use lanescope_ir::text::parse;
use lanescope_resources::{Dispatch, Resources};

use super::{OUT, words};
use crate::interpret;

/// The output `result`, the first word of the buffer, and the notes of the warnings. The input counts from 10.
fn run(stage: &str, body: &str, groups: [u32; 3], subgroup_size: u32) -> (Vec<i32>, i32, Vec<String>) {
    let module = parse(&format!(
        "block Out {{ count: i32 [Offset(0)] }}
        storage @out: Out [Binding(0), DescriptorSet(0)]
        input @given: i32 [Flat, Location(0)]
        output @result: i32 [Location(0)]
        entry {stage} main = main {{}}
        fn main() {{
          %given: i32 = load_deref @given
          {body}
          store_deref @result, %result
          %count: &storage i32 = deref_member @out, .count
          %old: i32 = atomic<iadd, Device> %count, 1
          return
        }}"
    ))
    .unwrap();
    let mut resources = Resources { buffers: [(OUT, vec![0; 4])].into(), ..Resources::default() };
    resources.streams.insert("given".into(), (10..16).flat_map(i32::to_le_bytes).collect());
    resources.streams.insert("result".into(), vec![0xff; 24]);
    let dispatch = Dispatch { groups, subgroup_size, ..Dispatch::default() };
    let outcome = interpret(&module, &module.entry_points[0], dispatch, &mut resources, &mut |_| {});
    assert_eq!(outcome.result, Ok(()));
    let notes = outcome.warnings.into_iter().flat_map(|warning| warning.notes).collect();
    (words(&resources.streams["result"]), words(&resources.buffers[&OUT])[0], notes)
}

#[test]
fn each_vertex_has_its_element_and_no_more_run_than_are_drawn() {
    let body = "%vertex: i32 = load_system_value<VertexIndex>
        %instance: i32 = load_system_value<InstanceIndex>
        %product: i32 = imul %vertex, %instance
        %result: i32 = iadd %product, %given";
    assert_eq!(run("vert", body, [5, 100, 1], 4), (vec![10, 111, 212, 313, 414, -1], 5, vec![]));
}

const SLOPE: &str = "%float: f32 = i2f %given
    %slope: f32 = fwidth %float
    %result: i32 = f2i %slope";

#[test]
fn helpers_give_derivatives_and_write_nothing() {
    let body = format!("%is_second: bool = ieq %given, 11\nif %is_second {{ demote }}\n{SLOPE}");
    for subgroup_size in [1, 8, 128] {
        // The last column's neighbours are beyond the picture, and have its inputs.
        assert_eq!(run("frag", &body, [3, 2, 1], subgroup_size), (vec![4, -1, 3, 4, 4, 3], 5, vec![]));
    }
}

#[test]
fn a_derivative_beside_a_terminated_invocation_is_undefined() {
    let body = format!("%is_second: bool = ieq %given, 11\nif %is_second {{ terminate }}\n{SLOPE}");
    let (_, count, notes) = run("frag", &body, [3, 2, 1], 4);
    assert_eq!(count, 5);
    assert_eq!(
        notes,
        ["lane 0 read lane 1, in a subgroup of 4", "first in pixel (0, 0)", "it happens 2 times"]
    );
}
