//! What the instructions that only compute give, after the PTX ISA. Approximate ones are exact here.

use half::f16;

/// Such as `s32`.
#[derive(Clone, Copy)]
struct Type {
    kind: char,
    bits: u32,
}

impl Type {
    fn named(name: &str) -> Type {
        Type { kind: name.chars().next().unwrap(), bits: name[1..].parse().unwrap_or(1) }
    }

    fn integer(self, word: u64) -> i128 {
        let at_top = word << (64 - self.bits);
        (if self.kind == 's' { i128::from(at_top as i64) } else { at_top.into() }) >> (64 - self.bits)
    }

    fn cut(self, value: i128) -> u64 {
        value as u64 & u64::MAX >> (64 - self.bits)
    }

    fn float(self, word: u64) -> f64 {
        match self.bits {
            16 => f16::from_bits(word as u16).to_f64(),
            32 => f32::from_bits(word as u32).into(),
            _ => f64::from_bits(word),
        }
    }

    fn encode(self, value: f64) -> u64 {
        match self.bits {
            16 => f16::from_f64(value).to_bits().into(),
            32 => (value as f32).to_bits().into(),
            _ => value.to_bits(),
        }
    }
}

pub(super) fn compute(opcode: &[String], args: &[u64]) -> u64 {
    let words: Vec<_> = opcode.iter().map(String::as_str).collect();
    let ty = Type::named(words[words.len() - 1]);
    let arg = |n: usize| args.get(n).copied().unwrap_or(0);
    let ([a, b], count) = ([0, 1].map(|n| ty.integer(arg(n))), (arg(1) as u32).min(ty.bits));
    match words[..] {
        ["cvt", .., to, _] => convert(words[1], Type::named(to), ty, args[0]),
        ["setp", test, _] => {
            let order = if ty.kind == 'f' {
                ty.float(args[0]).partial_cmp(&ty.float(args[1]))
            } else {
                Some(a.cmp(&b))
            };
            u64::from(order.map_or(test == "neu", |order| match test {
                "eq" => order.is_eq(),
                "ne" | "neu" => order.is_ne(),
                "lt" => order.is_lt(),
                "gt" => order.is_gt(),
                "ge" => order.is_ge(),
                _ => panic!("no model of the test {test}"),
            }))
        }
        [name, ..] if ty.kind == 'f' => ty.encode(on_floats(name, [0, 1, 2].map(|n| ty.float(arg(n))))),
        ["mul", "wide", _] => (a * b) as u64,
        ["popc", _] => a.count_ones().into(),
        ["bfind", .., _] => {
            let position =
                a.checked_ilog2().map(|at| if words[1] == "shiftamt" { ty.bits - 1 - at } else { at });
            position.unwrap_or(u32::MAX).into()
        }
        _ => ty.cut(match words[..words.len() - 1] {
            ["mov"] | ["cvta", _] => a,
            ["selp"] => [b, a][args[2] as usize & 1],
            ["add"] => a + b,
            ["sub"] => a - b,
            ["mul" | "mad", "lo"] => a.wrapping_mul(b).wrapping_add(arg(2).into()),
            ["mul", "hi"] => a.wrapping_mul(b) >> ty.bits,
            ["div"] => a.checked_div(b).unwrap_or(-1),
            ["rem"] => a.checked_rem(b).unwrap_or(-1),
            ["abs"] => a.abs(),
            ["min"] => a.min(b),
            ["max"] => a.max(b),
            ["not"] => !a,
            ["and"] => a & b,
            ["or"] => a | b,
            ["xor"] => a ^ b,
            ["shl"] => a << count,
            ["shr"] => a >> count,
            ["brev"] => ((a as u64).reverse_bits() >> (64 - ty.bits)).into(),
            _ => panic!("no model of {}", opcode.join(".")),
        }),
    }
}

fn on_floats(name: &str, [a, b, c]: [f64; 3]) -> f64 {
    match name {
        "add" => a + b,
        "sub" => a - b,
        "mul" => a * b,
        "div" => a / b,
        "fma" => a.mul_add(b, c),
        "neg" => -a,
        "abs" => a.abs(),
        "min" | "max" if a.is_nan() || b.is_nan() => a.min(b),
        "min" => std::cmp::min_by(a, b, f64::total_cmp),
        "max" => std::cmp::max_by(a, b, f64::total_cmp),
        "sqrt" => a.sqrt(),
        "rsqrt" => a.sqrt().recip(),
        "rcp" => a.recip(),
        "ex2" => a.exp2(),
        "lg2" => a.log2(),
        "sin" => a.sin(),
        "cos" => a.cos(),
        _ => panic!("no model of {name}"),
    }
}

fn convert(mode: &str, to: Type, from: Type, word: u64) -> u64 {
    let rounded = || match (mode, from.float(word)) {
        ("rzi", value) => value.trunc(),
        ("rmi", value) => value.floor(),
        ("rpi", value) => value.ceil(),
        ("rni", value) => value.round_ties_even(),
        (_, value) => value,
    };
    match (to.kind, from.kind) {
        ('f', 'f') => to.encode(rounded()),
        ('f', _) if to.bits == 32 => (from.integer(word) as f32).to_bits().into(),
        ('f', _) => to.encode(from.integer(word) as f64),
        ('s', 'f') => to.cut((rounded() as i128).clamp(-1 << (to.bits - 1), (1 << (to.bits - 1)) - 1)),
        (_, 'f') => to.cut((rounded() as i128).clamp(0, (1 << to.bits) - 1)),
        _ => to.cut(from.integer(word)),
    }
}
