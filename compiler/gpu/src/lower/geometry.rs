//! The opcodes that look at whole vectors and matrices, spelt out on their scalars.
//!
//! A matrix is its scalars by columns.

use lanescope_ir::Op::{self, *};
use lanescope_ir::{Scalar, Type, Value, Values};

use super::arithmetic::Emitter;

fn rows_of(ty: &Type) -> usize {
    if let Type::Matrix { rows, .. } = *ty { rows.into() } else { ty.components() }
}

impl Emitter<'_> {
    /// `None` for an opcode that works component by component.
    pub(super) fn on_whole(&mut self, op: Op, args: &[Values], types: &[&Type], ty: &Type) -> Option<Values> {
        let (a, b) = (&args[0][..], &args[args.len().min(2) - 1][..]);
        let (scalar, rows) = (ty.scalar()?, rows_of(types[0]));
        let one = |value: Value| Values::from_elem(value, 1);
        Some(match op {
            Any | All => one(self.fold(if op == Any { IOr } else { IAnd }, a)),
            Bitcast => self.reinterpret(a, scalar),
            ExtractDynamic => one((1..).zip(&a[1..]).fold(a[0], |found, (n, &part)| {
                let is_wanted = self.with_int(IEq, b[0], n);
                self.select(is_wanted, part, found)
            })),
            InsertDynamic => {
                let part = |(n, &part): (u64, &Value)| {
                    let is_wanted = self.with_int(IEq, args[2][0], n);
                    self.select(is_wanted, b[0], part)
                };
                (0..).zip(a).map(part).collect()
            }
            PackHalf2x16 | PackSnorm2x16 | PackUnorm2x16 | PackSnorm4x8 | PackUnorm4x8 => self.pack(op, a),
            UnpackHalf2x16 | UnpackSnorm2x16 | UnpackUnorm2x16 | UnpackSnorm4x8 | UnpackUnorm4x8 => {
                self.unpack(op, a[0], ty.components())
            }
            FDot => one(self.dot(a, b)),
            FLength => one(self.length(a)),
            FDistance => {
                let difference = self.zip(FSub, a, b);
                one(self.length(&difference))
            }
            FNormalize => {
                let square = self.dot(a, a);
                let factor = self.op(FRsq, &[square]);
                self.zip(FMul, a, &[factor])
            }
            FCross => {
                let turned = |of: &[Value], by: usize| [0, 1, 2].map(|n| of[(n + by) % 3]);
                let terms = [(1, 2), (2, 1)].map(|(i, j)| self.zip(FMul, &turned(a, i), &turned(b, j)));
                self.zip(FSub, &terms[0], &terms[1])
            }
            FFaceForward => {
                let cosine = self.dot(&args[2], b);
                let faces = self.with_float(FLt, cosine, 0.0);
                let part = |&part: &Value| {
                    let negated = self.op(FNeg, &[part]);
                    self.select(faces, part, negated)
                };
                a.iter().map(part).collect()
            }
            FReflect => {
                let cosine = self.dot(b, a);
                let twice = self.with_float(FMul, cosine, 2.0);
                let along = self.zip(FMul, b, &[twice]);
                self.zip(FSub, a, &along)
            }
            FRefract => self.refract(a, b, args[2][0]),
            MatMul => {
                // A vector on the left is one row.
                let rows = if types[0].as_vector().is_some() { 1 } else { rows };
                let cells =
                    b.chunks(rows_of(types[1])).flat_map(|column| (0..rows).map(move |row| (column, row)));
                cells
                    .map(|(column, row)| {
                        self.dot(&a[row..].iter().step_by(rows).copied().collect::<Values>(), column)
                    })
                    .collect()
            }
            OuterProduct => b.iter().flat_map(|&factor| self.zip(FMul, a, &[factor])).collect(),
            Transpose => (0..rows).flat_map(|row| a[row..].iter().step_by(rows).copied()).collect(),
            Determinant => one(self.determinant(a, rows)),
            Inverse => {
                let adjugate: Values =
                    (0..a.len()).map(|n| self.cofactor(a, rows, n % rows, n / rows)).collect();
                let (determinant, unit) = (self.determinant(a, rows), self.float(a[0], 1.0));
                let factor = self.op(FDiv, &[unit, determinant]);
                self.zip(FMul, &adjugate, &[factor])
            }
            FScale => self.zip(FMul, a, b),
            _ => return None,
        })
    }

    /// One scalar on the right serves every component.
    fn zip(&mut self, op: Op, left: &[Value], right: &[Value]) -> Values {
        left.iter().zip(right.iter().cycle()).map(|(&left, &right)| self.op(op, &[left, right])).collect()
    }

    fn fold(&mut self, op: Op, parts: &[Value]) -> Value {
        parts[1..].iter().fold(parts[0], |total, &part| self.op(op, &[total, part]))
    }

    pub(super) fn dot(&mut self, left: &[Value], right: &[Value]) -> Value {
        let products = self.zip(FMul, left, right);
        self.fold(FAdd, &products)
    }

    fn length(&mut self, vector: &[Value]) -> Value {
        if let [_] = vector {
            return self.op(FAbs, vector);
        }
        let square = self.dot(vector, vector);
        self.op(FSqrt, &[square])
    }

    fn refract(&mut self, incident: &[Value], normal: &[Value], eta: Value) -> Values {
        let (cosine, [zero, one]) =
            (self.dot(normal, incident), [0.0, 1.0].map(|value| self.float(eta, value)));
        let square = self.op(FMul, &[cosine, cosine]);
        let sine_squared = self.op(FSub, &[one, square]);
        let bent = self.fold(FMul, &[eta, eta, sine_squared]);
        let k = self.op(FSub, &[one, bent]);
        let (scaled, root) = (self.op(FMul, &[eta, cosine]), self.op(FSqrt, &[k]));
        let (factor, reflects) = (self.op(FAdd, &[scaled, root]), self.op(FLt, &[k, zero]));
        let (along, across) = (self.zip(FMul, incident, &[eta]), self.zip(FMul, normal, &[factor]));
        self.zip(FSub, &along, &across).into_iter().map(|part| self.select(reflects, zero, part)).collect()
    }

    /// Value numbering merges the minors that this repeats.
    fn determinant(&mut self, cells: &[Value], rows: usize) -> Value {
        if rows == 1 {
            return cells[0];
        }
        let cofactors: Values = (0..rows).map(|row| self.cofactor(cells, rows, 0, row)).collect();
        self.dot(&cells[..rows], &cofactors)
    }

    fn cofactor(&mut self, cells: &[Value], rows: usize, column: usize, row: usize) -> Value {
        let kept = (0..cells.len()).filter(|n| n / rows != column && n % rows != row);
        let minor = self.determinant(&kept.map(|n| cells[n]).collect::<Values>(), rows - 1);
        if (column + row).is_multiple_of(2) { minor } else { self.op(FNeg, &[minor]) }
    }

    fn pack(&mut self, op: Op, parts: &[Value]) -> Values {
        let (field, is_signed) =
            (Scalar::int(32 / parts.len() as u8), matches!(op, PackSnorm2x16 | PackSnorm4x8));
        let encode = |&part: &Value| {
            if op == PackHalf2x16 {
                return self.convert(F2F, part, Scalar::F16);
            }
            let [low, high] = [if is_signed { -1.0 } else { 0.0 }, 1.0].map(|bound| self.float(part, bound));
            let bounded = self.op(FClamp, &[part, low, high]);
            let scaled = self.with_float(FMul, bounded, (field.mask() >> u8::from(is_signed)) as f64);
            let whole = self.op(FRoundEven, &[scaled]);
            self.typed(if is_signed { F2I } else { F2U }, &[whole], field)
        };
        let fields: Values = parts.iter().map(encode).collect();
        self.reinterpret(&fields, Scalar::I32)
    }

    fn unpack(&mut self, op: Op, word: Value, count: usize) -> Values {
        let is_signed = matches!(op, UnpackSnorm2x16 | UnpackSnorm4x8);
        let field = if op == UnpackHalf2x16 { Scalar::F16 } else { Scalar::int(32 / count as u8) };
        let fields = self.reinterpret(&[word], field);
        let decode = |part: Value| {
            if op == UnpackHalf2x16 {
                return self.convert(F2F, part, Scalar::F32);
            }
            let whole = self.typed(if is_signed { I2F } else { U2F }, &[part], Scalar::F32);
            let scaled = self.with_float(FDiv, whole, (field.mask() >> u8::from(is_signed)) as f64);
            if is_signed { self.with_float(FMax, scaled, -1.0) } else { scaled }
        };
        fields.into_iter().map(decode).collect()
    }
}
