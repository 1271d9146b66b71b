//! Small integers and booleans give the same results as floats.

use std::sync::Arc;

use fastrand::Rng;
use lanescope_ir::text::parse;
use lanescope_passes::lower::integers_to_floats;

use crate::outcome;

/// `%a` and `%b` have either sign, `%p` and `%q` are positive, and `%c` and `%d` are booleans.
const INTEGERS: &[&str] = &[
    "iadd %a, %b",
    "isub %a, %b",
    "imul %a, %b",
    "idiv %a, %p",
    "udiv %p, %q",
    "imod %a, %p",
    "irem %a, %p",
    "umod %p, %q",
    "ineg %a",
    "iabs %a",
    "isign %a",
    "imin %a, %b",
    "imax %a, %b",
    "umin %p, %q",
    "umax %p, %q",
    "iclamp %a, -5, %p",
    "uclamp %p, 1, %q",
    "bcsel %c, %a, %b",
    "f2i %third",
    "extract %pair, .y",
];
const BOOLEANS: &[&str] = &[
    "ieq %a, %b",
    "ine %a, %b",
    "ilt %a, %b",
    "ige %a, %b",
    "ult %p, %q",
    "uge %p, %q",
    "flt %third, 1.0",
    "fge %third, 1.0",
    "iand %c, %d",
    "ior %c, %d",
    "ixor %c, %d",
    "inot %c",
    "ieq %c, %d",
    "any %flags",
    "all %flags",
];

#[test]
fn each_operation_keeps_its_value() {
    let mut random = Rng::with_seed(0);
    let mut row = || {
        let most = random.choice([3, 4000]).unwrap();
        [random.i32(-most..=most), random.i32(-most..=most), random.i32(1..=most), random.i32(1..=most)]
    };
    let buffer: Vec<_> = (0..64).flat_map(|_| row()).flat_map(i32::to_le_bytes).collect();
    let of_booleans =
        BOOLEANS.iter().map(|test| format!("%test: bool = {test}\n%result: i32 = bcsel %test, 1, 0"));
    for operation in INTEGERS.iter().map(|operation| format!("%result: i32 = {operation}")).chain(of_booleans)
    {
        let before = parse(&format!(
            "block Data {{ rows: [i32x4, stride 16] [Offset(0)] }}
            storage @data: Data
            entry comp main = main {{ workgroup_size 64, 1, 1 }}
            fn main() {{
              %id: i32 = load_system_value<LocalInvocationIndex>
              %rows: &storage [i32x4, stride 16] = deref_member @data, .rows
              %own: &storage i32x4 = deref_index %rows, %id
              %row: i32x4 = load_deref %own
              %a: i32 = extract %row, .x
              %b: i32 = extract %row, .y
              %p: i32 = extract %row, .z
              %q: i32 = extract %row, .w
              %float: f32 = i2f %a
              %third: f32 = fdiv %float, 3.0
              %pair: i32x2 = construct %a, %b
              %flags: boolx2 = ilt %pair, i32x2(0)
              %c: bool = extract %flags, .x
              %d: bool = extract %flags, .y
              {operation}
              %new: i32x4 = insert %row, %result, .x
              store_deref %own, %new
              return
            }}"
        ))
        .unwrap();
        let mut after = before.clone();
        assert!(integers_to_floats(Arc::make_mut(&mut after.functions[0])).unwrap());
        assert!(outcome(&after, 8, &buffer) == outcome(&before, 8, &buffer), "{operation}");
    }
}
