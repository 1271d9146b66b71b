use expect_test::expect;

use super::{Summary, shader_info};
use crate::testing::module;

const COMPUTE: &str = "
    spec $SIZE: i32 = input<2> 64
    struct Item { at: f32x3 [Offset(0)], id: s32 [Offset(12)] }
    block Out { view: mat4x3<f32> [RowMajor, MatrixStride(16), Offset(0)], items: [Item, stride 16] [Offset(48)] }
    storage @out: Out [DescriptorSet(0), Binding(1)]
    shared @flag: bool
    shared @tile: [f32x3; $SIZE]
    entry comp main = main { workgroup_size $SIZE, 1, 1 }
    fn count(%id: &storage s32) {
      %0: i32 = load_system_value<SubgroupLocalInvocationId>
      %1: i32 = reduce<iadd> %0
      store_deref %id, %1
      store_deref @flag, true
      return
    }
    fn main() {
      %0: &storage [Item, stride 16] = deref_member @out, .items
      %1: &storage Item = deref_index %0, 0
      %2: &storage s32 = deref_member %1, .id
      call count(%2)
      barrier<wait Workgroup, Workgroup, acquire_release, workgroup_memory>
      %3: [f32x3; $SIZE] = load_deref @tile
      return
    }";

#[test]
fn a_compute_shader_is_described_through_its_calls() {
    expect![[r#"
        entry point main (comp)
          workgroup size: 64 x 1 x 1 (specializable)
          shared memory: 1040 bytes
          system values: SubgroupLocalInvocationId
          uses: subgroup operations wider than a quad, writes to memory, control barriers, memory barriers
          subgroup operations: reduce
          integer widths: 32
          instructions: 10
          set 0, binding 1: storage buffer Out, 48 bytes, written
               0  view: mat4x3<f32>, 48 bytes, row stride 16
              48  items: [Item], stride 16
                   0  at: f32x3, 12 bytes
                  12  id: s32, 4 bytes
          specialization constant 2: SIZE: i32 = 64
    "#]]
    .assert_eq(&shader_info(&module(COMPUTE)).to_string());
}

#[test]
fn a_helper_is_summarised_alone() {
    let summary = Summary::of(&module(COMPUTE).functions[0], |_| None);
    expect![[r#"
        count
          writes: id, flag
          system values: SubgroupLocalInvocationId
          uses: subgroup operations wider than a quad
          subgroup operations: reduce
          integer widths: 32
          instructions: 4
    "#]]
    .assert_eq(&format!("count\n{summary}"));
}

#[test]
fn a_dynamic_index_marks_its_array_and_sampling_needs_helper_lanes() {
    let input = "
        input @fixed: [f32x2; 3] [Location(0)]
        input @picked: [f64x3; 2] [Location(4), Flat]
        output @second: f32x4 [Location(0), Index(1)]
        handle @images: [image<f32, 2d>] [DescriptorSet(1), Binding(0)]
        handle @linear: sampler [DescriptorSet(0), Binding(3)]
        entry frag main = main { mode OriginUpperLeft }
        fn main() {
          %n: i32 = load_system_value<SampleId>
          %0: &input f32x2 = deref_index @fixed, 1
          %uv: f32x2 = load_deref %0
          %1: &input f64x3 = deref_index @picked, %n
          %2: f64x3 = load_deref %1
          %3: &handle image<f32, 2d> = nonuniform deref_index @images, %n
          %4: image<f32, 2d> = load_deref %3
          %5: sampler = load_deref @linear
          %6: sampled<f32, 2d> = sampled_image %4, %5
          %7: f32x4 = tex_sample %6, %uv
          store_deref @second, %7
          terminate
        }";
    expect![[r#"
        entry point main (frag)
          declares: OriginUpperLeft
          inputs read: locations 1, 4, 5, 6, 7
          outputs written: location 0
          inputs indexed dynamically: locations 4, 5, 6, 7
          64-bit inputs: locations 4, 5, 6, 7
          dual-slot inputs: locations 4, 5, 6, 7
          system values: SampleId
          uses: discard, derivatives, non-uniform descriptors
          float widths: 32, 64
          integer widths: 32
          needs: helper lanes, bindless descriptors, sample shading, dual-source blending
          instructions: 12
          set 0, binding 3: sampler linear: sampler, read
          set 1, binding 0: sampled image images: [image<f32, 2d>], read, indexed dynamically
    "#]]
    .assert_eq(&shader_info(&module(input)).to_string());
}

#[test]
fn the_vertex_index_takes_no_location() {
    let input = "
        block PerVertex { position: f32x4 [BuiltIn(Position)], clip: [f32; 2] [BuiltIn(ClipDistance)] }
        input @gl_in: [PerVertex; 32]
        input @normal: [f32x3; 32] [Location(2)]
        output @own: [f32x3; 3] [Location(1)]
        output @centre: f32x3 [Location(5), Patch]
        entry tesc main = main { mode OutputVertices(3) }
        fn main() {
          %id: i32 = load_system_value<InvocationId>
          %0: &input f32x3 = deref_index @normal, 2
          %1: f32x3 = load_deref %0
          %2: &output f32x3 = deref_index @own, %id
          store_deref %2, %1
          store_deref @centre, %1
          %3: &input PerVertex = deref_index @gl_in, %id
          %4: PerVertex = load_deref %3
          return
        }";
    expect![[r#"
        entry point main (tesc)
          declares: OutputVertices 3
          inputs read: location 2
          outputs written: locations 1, 5
          per-patch outputs: location 5
          inputs of other invocations: location 2
          system values: ClipDistance, InvocationId, Position
          clip distances: 2
          float widths: 32
          integer widths: 32
          instructions: 8
    "#]]
    .assert_eq(&shader_info(&module(input)).to_string());
}

#[test]
fn task_and_mesh_shaders_have_facts_of_their_own() {
    let input = "
        task_payload @payload: [f32x3; 2]
        output @own: [f64x4; 8] [Location(0)]
        output @other: [i32; 8] [Location(2), PerPrimitiveEXT]
        entry task launch = launch { workgroup_size 1, 1, 1 }
        entry mesh build = build { workgroup_size 8, 1, 1 }
        fn launch() {
          %0: i32x3 = load_system_value<WorkgroupId>
          %1: i32 = extract %0, .x
          opaque_exit<EmitMeshTasksEXT(value, value, value, value)> %1, 2, 1, @payload
        }
        fn build() {
          %0: i32x3 = load_system_value<LocalInvocationId>
          %1: i32 = extract %0, .x
          %2: &output f64x4 = deref_index @own, %1
          store_deref %2, f64x4(0.0)
          %3: &output i32 = deref_index @other, 0
          store_deref %3, %1
          return
        }";
    expect![[r#"
        entry point build (mesh)
          workgroup size: 8 x 1 x 1
          outputs written: locations 0, 1, 2
          64-bit outputs: locations 0, 1
          dual-slot outputs: locations 0, 1
          per-primitive outputs: location 2
          outputs of other invocations: location 2
          system values: LocalInvocationId
          float widths: 64
          integer widths: 32
          instructions: 6

        entry point launch (task)
          workgroup size: 1 x 1 x 1
          task payload: 32 bytes
          system values: WorkgroupId
          launches: ? x 2 x 1
          integer widths: 32
          instructions: 3
    "#]]
    .assert_eq(&shader_info(&module(input)).to_string());
}

#[test]
fn a_helper_costs_what_it_calls_too() {
    let input = "
        fn inner(%x: f32) -> f32 {
          %0: f32 = ddx_fine %x
          %1: f32 = fmul %0, %0
          %2: f32 = quad_swap_diagonal %1
          return %2
        }
        fn outer(%x: f32) -> f32 {
          %0: f32 = call inner(%x)
          %1: f32 = call inner(%0)
          return %1
        }";
    let module = module(input);
    let inner = Summary::of(&module.functions[0], |_| None);
    expect![[r#"
        outer
          uses: derivatives, fine derivatives, quad operations
          subgroup operations: quad_swap_diagonal
          float widths: 32
          instructions: 2, 6 with its calls
    "#]]
    .assert_eq(&format!("outer\n{}", Summary::of(&module.functions[1], |_| Some(&inner))));
}
