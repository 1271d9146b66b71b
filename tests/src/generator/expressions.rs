//! Expressions with no side effects, and the places that they read.
//!
//! Floats are exact in any order of evaluation. A *tame* float is a multiple of 1/4 from -8 to 8 and
//! never -0, and every variable holds one. An expression is made to a budget of `bits` on each side
//! of the point, and where that runs out its operands are tamed again.

use super::Generator;
use super::forms::forms_of;
use super::types::{BOOL, FLOAT, INT, Scalar, Type, UINT};

/// The budget that asks for a tame value.
pub(super) const TAME: u32 = 0;
const TAME_BITS: u32 = 3;

/// The greatest budget that a type's floats have the precision for.
pub(super) fn room(ty: &Type) -> u32 {
    match ty {
        Type::Vector(Scalar::Float(16), _) | Type::Matrix(Scalar::Float(16), ..) => 6,
        Type::Vector(..) | Type::Matrix(..) => 11,
        _ => TAME,
    }
}

fn has_floats(ty: &Type) -> bool {
    matches!(ty, Type::Vector(Scalar::Float(_), _) | Type::Matrix(..))
}

impl Generator {
    /// A value that a variable may hold.
    pub(super) fn value(&mut self, ty: &Type) -> String {
        let depth = self.random.u32(..=self.expression_depth);
        self.expression(ty, depth, TAME)
    }

    pub(super) fn expression(&mut self, ty: &Type, depth: u32, bits: u32) -> String {
        if depth == 0 || self.chance(0.15) {
            return self.leaf(ty);
        }
        if self.chance(0.15)
            && let Some(call) = self.pure_call(ty, depth - 1)
        {
            return call;
        }
        let (parts, is_aggregate) = (ty.parts(), matches!(ty, Type::Array(..) | Type::Struct(..)));
        if !parts.is_empty() && self.chance(if is_aggregate { 0.7 } else { 0.1 }) {
            let parts: Vec<_> =
                parts.iter().map(|part| self.expression(part, depth / 2, bits.min(room(ty)))).collect();
            return format!("{ty}({})", parts.join(", "));
        }
        if has_floats(ty) && bits < TAME_BITS {
            let wild = self.expression(ty, depth, room(ty));
            return self.tame(ty, &wild);
        }
        let mut forms = forms_of(ty);
        forms.retain(|form| !has_floats(ty) || form.degree * TAME_BITS + form.carry <= bits);
        let form = self.pick(forms);
        self.fill(form.text, ty, depth - 1, bits.saturating_sub(form.carry) / form.degree)
    }

    pub(super) fn tame(&mut self, ty: &Type, wild: &str) -> String {
        match *ty {
            Type::Vector(scalar @ Scalar::Float(_), count) => {
                let (integers, float) = (Type::Vector(Scalar::Int(32), count), Type::Vector(scalar, 1));
                format!("({ty}(({integers}({wild} * {float}(4)) << 26) >> 26) * {float}(0.25))")
            }
            Type::Matrix(..) => {
                let columns = (0..).zip(ty.parts()).map(|(n, column)| self.tame(&column, &format!("m[{n}]")));
                let helper = format!(
                    "{ty} tame({ty} m) {{ return {ty}({}); }}\n",
                    columns.collect::<Vec<_>>().join(", ")
                );
                self.helpers.insert(helper);
                format!("tame({wild})")
            }
            _ => wild.into(),
        }
    }

    /// Spells out a [form](super::forms). `bits` is the budget for floats of the result's kind.
    pub(super) fn fill(&mut self, form: &str, ty: &Type, depth: u32, bits: u32) -> String {
        let own = if let Type::Vector(scalar, _) | Type::Matrix(scalar, ..) = *ty { scalar } else { FLOAT };
        let form = form.replace('#', &ty.to_string()).replace('@', &(own.bits() - 1).to_string());
        let mut pieces = form.split('$');
        let mut text = pieces.next().unwrap_or_default().to_owned();
        let seed = self.random.u64(..);
        for (letter, rest) in pieces.map(|piece| piece.split_at(1)) {
            let outer = std::mem::replace(&mut self.random, fastrand::Rng::with_seed(seed));
            let operand = self.operand_type(letter, ty, own);
            self.random = outer;
            let bits = match letter {
                "T" => TAME,
                _ if has_floats(ty) && has_floats(&operand) || letter == "x" => bits,
                _ => room(&operand),
            };
            text.extend([&self.expression(&operand, depth, bits), rest]);
        }
        text
    }

    fn operand_type(&mut self, letter: &str, ty: &Type, own: Scalar) -> Type {
        let (width, some, is_first) = (ty.parts().len().max(1), self.random.usize(2..=4), self.random.bool());
        let shaped = |scalar| Type::Vector(scalar, width);
        let (columns, rows) =
            if let Type::Matrix(_, columns, rows) = *ty { (columns, rows) } else { (1, width) };
        match letter {
            "x" => ty.clone(),
            "s" => Type::Vector(own, 1),
            "v" => Type::Vector(own, some),
            "2" | "3" | "4" => Type::Vector(own, letter.parse().unwrap()),
            "B" => shaped(Scalar::Bool),
            "I" => shaped(Scalar::Int(32)),
            "U" => shaped(Scalar::Uint(32)),
            "F" => shaped(FLOAT),
            "b" => BOOL,
            "i" => INT,
            "u" => UINT,
            "f" => Type::Vector(FLOAT, 1),
            "N" => shaped(self.scalar(|scalar| scalar != Scalar::Bool)),
            "Z" => shaped(self.scalar(|scalar| matches!(scalar, Scalar::Int(_) | Scalar::Uint(_)))),
            "R" | "T" => shaped(self.scalar(Scalar::is_float)),
            "A" => self.some_type(),
            "V" => Type::Vector(Scalar::Bool, some),
            "p" => Type::Vector(FLOAT, 2),
            "q" => Type::Vector(FLOAT, 4),
            "r" => Type::Vector(Scalar::Uint(32), 2),
            "l" if columns == 1 && is_first => Type::Vector(own, some),
            "m" if columns == 1 && is_first => Type::Matrix(own, rows, some),
            "l" => Type::Matrix(own, some, rows),
            "m" if columns == 1 => Type::Vector(own, some),
            "m" => Type::Matrix(own, columns, some),
            "c" => Type::Vector(own, rows),
            "w" => Type::Vector(own, columns),
            "t" => Type::Matrix(own, rows, columns),
            "M" => Type::Matrix(own, some, self.random.usize(2..=4)),
            "D" => Type::Matrix(own, 2, 2),
            "E" => Type::Matrix(own, 3, 3),
            _ => panic!("no operand is `${letter}`"),
        }
    }

    fn leaf(&mut self, ty: &Type) -> String {
        if self.chance(0.8)
            && let Some((place, _)) = self.place(ty, false)
        {
            return place;
        }
        match *ty {
            Type::Vector(scalar, count) if self.chance(0.5) => {
                let Some((words, _)) = self.place(&Type::Vector(Scalar::Uint(32), count), false) else {
                    return self.literal(ty);
                };
                match scalar {
                    Scalar::Bool => format!("{ty}({words} & 4u)"),
                    Scalar::Float(_) => format!(
                        "({ty}({}({words}) >> 26) * {ty}(0.25))",
                        Type::Vector(Scalar::Int(32), count)
                    ),
                    _ => format!("{ty}({words})"),
                }
            }
            Type::Vector(..) => self.literal(ty),
            _ => format!(
                "{ty}({})",
                ty.parts().iter().map(|part| self.leaf(part)).collect::<Vec<_>>().join(", ")
            ),
        }
    }

    /// The values that algebraic rules look for are frequent.
    pub(super) fn literal(&mut self, ty: &Type) -> String {
        let small = self.pick([0, 0, 1, 1, -1, 2, 3, -4, 7]);
        match *ty {
            Type::Vector(Scalar::Bool, 1) => self.random.bool().to_string(),
            Type::Vector(Scalar::Float(bits), 1) => {
                let value =
                    if self.chance(0.6) { small.into() } else { f64::from(self.random.i32(-32..32)) / 4.0 };
                format!("({value:?}{})", ["hf", "", "lf"][usize::from(bits / 32)])
            }
            Type::Vector(scalar, 1) => {
                let (wide, top) = (self.random.u64(..), 1u64 << (scalar.bits() - 1));
                let bits =
                    if self.chance(0.75) { small as u64 } else { self.pick([wide, wide, top, top - 1]) };
                let bits = bits & (top - 1) << 1 | bits & 1;
                match scalar {
                    Scalar::Uint(32) => format!("({bits}u)"),
                    Scalar::Int(32) if bits < top => format!("({bits})"),
                    _ => format!("{ty}({bits:#x}{})", if scalar.bits() == 64 { "ul" } else { "u" }),
                }
            }
            Type::Vector(scalar, _) if self.chance(0.5) => {
                format!("{ty}({})", self.literal(&Type::Vector(scalar, 1)))
            }
            _ => format!(
                "{ty}({})",
                ty.parts().iter().map(|part| self.literal(part)).collect::<Vec<_>>().join(", ")
            ),
        }
    }

    /// A variable or a part of one, and which variable.
    pub(super) fn place(&mut self, wanted: &Type, is_written: bool) -> Option<(String, usize)> {
        let fits = |&index: &usize| {
            self.variables[index].ty.holds(wanted) && (self.variables[index].is_writable || !is_written)
        };
        let candidates: Vec<_> = (0..self.variables.len()).filter(fits).collect();
        // The later of two, so that locals are used more.
        let index = self.random.choice(&candidates).max(self.random.choice(&candidates)).copied()?;
        let (mut text, mut ty) = (self.variables[index].name.clone(), self.variables[index].ty.clone());
        while ty != *wanted || (matches!(ty, Type::Vector(_, 2..)) && self.chance(0.2)) {
            let parts = ty.parts();
            if let (Type::Vector(..), &Type::Vector(_, count)) = (&ty, wanted)
                && (count > 1 || self.chance(0.7))
            {
                let mut letters: Vec<_> = "xyzw".chars().take(parts.len()).collect();
                self.random.shuffle(&mut letters);
                return Some((format!("{text}.{}", String::from_iter(&letters[..count])), index));
            }
            let part =
                self.pick((0..parts.len()).filter(|&part| parts[part].holds(wanted)).collect::<Vec<_>>());
            text += &match ty {
                Type::Struct(..) => format!(".m{part}"),
                _ if self.chance(0.25) => format!("[{} % {}u]", self.leaf(&UINT), parts.len()),
                _ => format!("[{part}]"),
            };
            ty = parts[part].clone();
        }
        Some((text, index))
    }

    fn pure_call(&mut self, ty: &Type, depth: u32) -> Option<String> {
        let function = self.callee(|function| function.is_pure && function.result.as_ref() == Some(ty))?;
        let args: Vec<_> =
            function.params.iter().map(|(_, ty)| self.expression(ty, depth / 2, TAME)).collect();
        Some(format!("{}({})", function.name, args.join(", ")))
    }
}
