use super::evaluate;
use crate::{Constant, Imm, Op, Scalar, Type};

fn int(value: i32) -> Constant {
    Constant::i32(value as u32)
}

fn floats(ty: Type, values: &[f64]) -> Constant {
    Constant::from_components(&ty, values.iter().map(|&value| Scalar::F32.encode_float(value)))
}

fn vector(values: &[f64]) -> Constant {
    floats(Type::vector(Scalar::F32, values.len() as u8), values)
}

fn matrix(columns: u8, rows: u8, values: &[f64]) -> Constant {
    floats(Type::Matrix { scalar: Scalar::F32, columns, rows }, values)
}

#[track_caller]
fn check(op: Op, args: &[Constant], expected: Constant) {
    let types: Vec<_> = args.iter().map(Constant::ty).collect();
    assert_eq!(op.result_type(&Imm::None, &types, Some(expected.ty())).as_ref(), Some(expected.ty()));
    assert_eq!(evaluate(op, &Imm::None, &args.iter().collect::<Vec<_>>(), expected.ty()), Some(expected));
}

#[test]
fn what_spirv_leaves_undefined_has_one_value() {
    check(Op::IDiv, &[int(7), int(0)], int(0));
    check(Op::IDiv, &[int(i32::MIN), int(-1)], int(i32::MIN));
    check(Op::IShl, &[int(1), int(33)], int(2));
    check(Op::F2I, &[vector(&[1e20])], int(i32::MAX));
    check(Op::F2U, &[vector(&[f64::NAN])], int(0));
    check(Op::FMin, &[vector(&[f64::NAN, 1.0]), vector(&[2.0, f64::NAN])], vector(&[2.0, 1.0]));
}

#[test]
fn the_opcode_carries_the_sign() {
    check(Op::IMod, &[int(-7), int(3)], int(2));
    check(Op::IRem, &[int(-7), int(3)], int(-1));
    check(Op::IShr, &[int(-8), int(1)], int(-4));
    check(Op::UShr, &[int(-8), int(28)], int(15));
    check(Op::IMulHigh, &[int(-2), int(3)], int(-1));
    check(Op::UMulHigh, &[int(-2), int(3)], int(2));
    check(Op::IFindMsb, &[int(-5)], int(2));
    check(Op::IFindMsb, &[int(-1)], int(-1));
}

#[test]
fn bit_fields() {
    check(Op::UBitfieldExtract, &[int(0xf0), int(4), int(4)], int(15));
    check(Op::IBitfieldExtract, &[int(0xf0), int(4), int(4)], int(-1));
    check(Op::IBitfieldExtract, &[int(-1), int(32), int(0)], int(0));
    check(Op::BitfieldInsert, &[int(0xffff), int(0x12), int(4), int(4)], int(0xff2f));
    check(Op::BitfieldInsert, &[int(1), int(-2), int(0), int(32)], int(-2));
}

#[test]
fn packing_puts_the_first_component_lowest() {
    check(Op::PackUnorm4x8, &[vector(&[1.0, 0.0, 2.0, 0.2])], int(0x33ff_00ff));
    check(Op::PackSnorm2x16, &[vector(&[-1.0, 1.0])], int(0x7fff_8001));
    check(Op::UnpackSnorm2x16, &[int(0x7fff_8000)], vector(&[-1.0, 1.0]));
    check(Op::UnpackHalf2x16, &[int(0x4000_3c00)], vector(&[1.0, 2.0]));
    let halves = Constant::from_components(&Type::Vector(Scalar::I32, 2), [1, 2]);
    check(Op::Bitcast, &[halves], Constant::splat(&Type::Scalar(Scalar::I64), 0x2_0000_0001));
}

#[test]
fn matrices_are_stored_by_columns() {
    let tall = || matrix(2, 3, &[1.0, 2.0, 3.0, 4.0, 5.0, 6.0]);
    check(Op::MatMul, &[tall(), vector(&[1.0, 10.0])], vector(&[41.0, 52.0, 63.0]));
    check(Op::MatMul, &[vector(&[1.0, 10.0, 100.0]), tall()], vector(&[321.0, 654.0]));
    check(Op::Transpose, &[tall()], matrix(3, 2, &[1.0, 4.0, 2.0, 5.0, 3.0, 6.0]));
    check(Op::Inverse, &[matrix(2, 2, &[1.0, 3.0, 2.0, 4.0])], matrix(2, 2, &[-2.0, 1.5, 1.0, -0.5]));
    check(Op::FCross, &[vector(&[1.0, 2.0, 3.0]), vector(&[4.0, 5.0, 6.0])], vector(&[-3.0, 6.0, -3.0]));
}

#[test]
fn an_expression_over_specialization_constants_stays_open() {
    let size = Constant::spec_input("SIZE".into(), 3, false, int(8));
    let double = Constant::apply(Op::IMul, &Imm::None, &[&size, &int(2)], &Type::I32).unwrap();
    assert!(!double.is_known());
    assert_eq!(double.default_value(), &int(16));
    assert_eq!(Constant::apply(Op::U2F, &Imm::None, &[&size], &Type::F32), None);
}
