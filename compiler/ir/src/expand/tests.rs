use expect_test::{Expect, expect};

use super::Hardware;
use crate::text::parse;
use crate::{Constant, Imm, InstFlags, Op, Scalar, Type, evaluate_with, validate};

fn check(hardware: Hardware, text: &str, expected: Expect) {
    let mut module = parse(text).unwrap();
    std::sync::Arc::make_mut(&mut module.functions[0]).expand(hardware);
    validate(&module).unwrap();
    expected.assert_eq(&module.to_string());
}

const NORMALIZE: &str = "fn f(%v: f16x2) -> f16x2 {\n%unit: f16x2 = fnormalize %v\nreturn %unit\n}";

#[test]
fn halves_are_rounded_once_and_nested_formulas_expand() {
    check(
        Hardware::REFERENCE,
        NORMALIZE,
        expect![[r#"
        lir 1

        fn f(%v: f16x2) -> f16x2 {
          %0: f32x2 = f2f %v
          %1: f32 = extract %0, .x
          %2: f32 = extract %0, .y
          %3: f32 = fmul %1, %1
          %4: f32 = ffma %2, %2, %3
          %5: f32 = fsqrt %4
          %6: f32 = fdiv 1.0, %5
          %7: f32x2 = construct %6, %6
          %8: f32x2 = fmul %0, %7
          %unit: f16x2 = f2f %8
          return %unit
        }
    "#]],
    );
}

#[test]
fn hardware_keeps_what_it_has() {
    let hardware = Hardware {
        has_fma: false,
        has_halves: true,
        has_samplers: true,
        instructions: &[Op::FRsq],
        ..Hardware::REFERENCE
    };
    check(
        hardware,
        NORMALIZE,
        expect![[r#"
        lir 1

        fn f(%v: f16x2) -> f16x2 {
          %0: f16 = extract %v, .x
          %1: f16 = extract %v, .y
          %2: f16 = fmul %0, %0
          %3: f16 = fmul %1, %1
          %4: f16 = fadd %3, %2
          %5: f16 = frsq %4
          %6: f16x2 = construct %5, %5
          %unit: f16x2 = fmul %v, %6
          return %unit
        }
    "#]],
    );
}

#[test]
fn a_constant_is_rounded_at_each_step_and_fused_unless_precise() {
    let vector = |values: [f32; 2]| {
        Constant::from_components(&Type::Vector(Scalar::F32, 2), values.map(|value| value.to_bits().into()))
    };
    let (a, b) = (0.1f32, 0.7f32);
    let dot = |flags| {
        let value =
            evaluate_with(flags, Op::FDot, &Imm::None, &[&vector([a, -a]), &vector([b, b])], &Type::F32);
        f32::from_bits(value.unwrap().as_splat().unwrap() as u32)
    };
    assert_eq!(dot(InstFlags::PRECISE), 0.0);
    assert_eq!(dot(InstFlags::empty()), (-a).mul_add(b, a * b));
    assert_ne!(dot(InstFlags::empty()), 0.0);
}
