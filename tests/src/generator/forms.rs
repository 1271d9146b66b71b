//! The forms that expressions take. Each is defined for all values of its operands.
//!
//! In a form, `#` is the result's type and `@` the last bit's number in one of its components. `$` and
//! a letter is an operand:
//!
//! | Letter | Type |
//! |---|---|
//! | `x` | The result's |
//! | `s`, `v`, `2` to `4` | A scalar, some vector, or that vector, of the result's components |
//! | `B`, `I`, `U`, `F` | The result's shape, of `bool`, `int`, `uint` or `float` |
//! | `b`, `i`, `u`, `f` | Those scalars |
//! | `N`, `Z` | The result's shape, of some numbers or of some integers |
//! | `R`, `T` | The result's shape, of some floats; the same, and tame |
//! | `A` | Any type |
//! | `V` | Some vector of `bool` |
//! | `p`, `q`, `r` | `vec2`, `vec4`, `uvec2` |
//! | `l`, `m` | The factors of a product that gives the result |
//! | `c`, `w` | A column and a row of the result |
//! | `t`, `M` | The result transposed; some matrix of its components |
//! | `D`, `E` | A `mat2` and a `mat3` of its components |
//!
//! A letter stands for one type throughout a form.

use super::types::{Scalar, Type};

/// A form on floats multiplies at most `degree` operands together, and needs `carry` bits more than that.
pub(super) struct Form {
    pub text: &'static str,
    pub degree: u32,
    pub carry: u32,
}

/// A degree, a carry, and the forms that have them.
type Group = (u32, u32, &'static [&'static str]);

const ANY: Group = (1, 0, &["($b ? $x : $x)"]);

const BOOLEANS: Group = (1, 0, &["#($N)", "mix($x, $x, $x)"]);
const BOOLEAN: Group = (
    1,
    0,
    &[
        "($N < $N)", "($N <= $N)", "($N > $N)", "($N >= $N)", "($N < $N)", "($N > $N)", "($N != $N)", "($A == $A)", "($A != $A)",
        "($b && $b)", "($b || $b)", "($b ^^ $b)", "!$b", "any($V)", "all($V)", "(($u & 3u) == 0u)", "($i < $u)", "isnan($f)", "isinf($f)",
    ],
);
const BOOLEAN_VECTORS: Group = (
    1,
    0,
    &[
        "lessThan($N, $N)", "lessThanEqual($N, $N)", "greaterThan($N, $N)", "greaterThanEqual($N, $N)", "equal($N, $N)",
        "notEqual($N, $N)", "notEqual($x, $x)", "not($x)",
    ],
);

const INTEGERS: Group = (
    1,
    0,
    &[
        "($x + $x)", "($x - $x)", "($x * $x)", "($x + $s)", "($s - $x)", "($x * $s)", "($x & $x)", "($x | $x)", "($x ^ $x)", "($s ^ $x)",
        "(- $x)", "(+ $x)", "(~$x)", "($x / (($x & #(15)) + #(1)))", "($x / #(4))", "(($x & #(127)) % (($x & #(15)) + #(1)))",
        "($x << ($x & #(@)))", "($x >> ($x & #(@)))", "($x << ($u & @u))", "($x >> ($i & @))", "($x >> 3)", "min($x, $x)", "max($x, $s)",
        "clamp($x, $x & #(7), ($x & #(63)) | #(8))", "mix($x, $x, $B)", "#($B)", "#($Z)", "#($Z)",
    ],
);
/// glslang folds `abs` and `sign` wrongly at other widths than 32, so these take no constant.
const SIGNED: Group = (1, 0, &["abs($x ^ #(id))", "sign($x ^ #(id))", "($x / #(-3))"]);
const UNSIGNED: Group = (1, 0, &["($x % #(8))", "($x % (($x >> 1) | #(1)))"]);
const WORDS: Group = (
    1,
    0,
    &["bitfieldExtract($x, $i & 15, $i & 15)", "bitfieldInsert($x, $x, $i & 15, $i & 15)", "bitfieldReverse($x)", "#(abs($R))"],
);
const INTS: Group = (
    1,
    0,
    &["abs($x)", "sign($x)", "($x + $V.length())", "bitCount($I)", "bitCount($U)", "findLSB($U)", "findMSB($I)", "findMSB($U)", "#($R)", "floatBitsToInt(abs($F) + 1.0)"],
);
const UINTS: Group = (1, 0, &["($I + $x)", "($b ? $I : $x)", "max($I, $x)", "floatBitsToUint(-abs($F) - 1.0)"]);
const UINT: Group = (
    1,
    0,
    &["packHalf2x16(ceil(min(abs($p), 99.0)) + 1.0)", "packUnorm2x16(floor($p))", "packSnorm2x16(floor($p))", "packUnorm4x8(floor($q))", "packSnorm4x8(floor($q))"],
);
const UINT64: Group = (1, 0, &["packUint2x32($r)"]);

const FLOATS: &[Group] = &[
    (
        1,
        0,
        &[
            "(- $x)", "abs($x)", "sign($x)", "floor($x)", "ceil($x)", "trunc($x)", "roundEven($x)", "fract($x)", "min($x, $x)", "max($x, $s)",
            "clamp($x, #(-2.5), #(3))", "clamp($x, #(0), #(1))", "step($x, $x)", "step($s, $x)", "mix($x, $x, $B)", "#($B)", "#($I >> 29)",
            "#($U & 7u)", "mod($x, #(2))", "#($T)",
        ],
    ),
    (1, 1, &["($x + $x)", "($x - $x)", "($x + $s)", "($s - $x)", "($x * #(0.5))", "($x / #(2))", "ldexp($x, $I & 1)"]),
    (2, 0, &["($x * $x)", "($x * $s)", "($s * $x)"]),
    (2, 1, &["fma($x, $x, $x)"]),
    (2, 2, &["mix($x, $x, $x)", "mix($x, $x, $s)", "faceforward($x, $x, $x)"]),
];
const FLOAT: &[Group] = &[(2, 2, &["dot($v, $v)", "determinant($D)"]), (3, 2, &["determinant($E)"])];
const FLOAT_VECTORS: Group = (2, 2, &["($l * $m)"]);
const VEC3: Group = (2, 1, &["cross($x, $x)"]);
const VECTORS: Group = (1, 0, &["#($s)", "#($4)"]);
const VEC2S: Group = (1, 0, &["$3.zx", "$2.yy", "#($s, $3)"]);
const VEC3S: Group = (1, 0, &["$2.yxy", "$4.wzx", "#($2, $s)", "#($s, $2)"]);
const VEC4S: Group = (1, 0, &["$3.bgrr", "#($2, $2)", "#($3, $s)", "#($s, $2, $s)"]);
const SCALARS: Group = (1, 0, &["#($v)", "$v.y", "$v[$u & 1u]"]);
const MATRICES: &[Group] = &[
    (1, 0, &["(- $x)", "transpose($t)", "#($s)", "#($M)"]),
    (1, 1, &["($x + $x)", "($x - $x)", "($x + $s)", "($s - $x)"]),
    (2, 0, &["($x * $s)", "matrixCompMult($x, $x)", "outerProduct($c, $w)"]),
    (2, 2, &["($l * $m)", "($l * $m)"]),
];

/// Forms of `vec4` that are only close on any two machines. Their operands are small.
pub(super) const APPROXIMATE: &[&str] = &[
    "sin($x)", "cos($x)", "tan($x / 8.0)", "asin($x / 9.0)", "acos($x / 9.0)", "atan($x)", "atan($x + 0.1, $x + 0.1)", "sinh($x)", "cosh($x)",
    "tanh($x)", "asinh($x)", "acosh(abs($x) + 1.5)", "atanh($x / 9.0)", "radians($x)", "degrees($x)", "exp($x)", "exp2($x)", "log($x + 9.0)",
    "log2($x + 9.0)", "sqrt($x + 8.0)", "inversesqrt($x + 9.0)", "(1.0 / sqrt($x + 9.0))", "pow($x + 9.0, $x / 4.0)", "pow($x + 9.0, #(2))",
    "pow($x + 9.0, #(0.5))", "pow(#(2), $x)", "($x / ($x + 0.1))", "mod($x + 0.1, abs($x) + 0.25)", "round($x + 0.1)", "#(length($v))",
    "#(distance($x, $x))", "#(length($x - $x))", "normalize($x + 0.1)", "reflect($x, normalize($x + 0.1))",
    "refract(normalize($x + 0.1), normalize($x + 0.1), 0.6)", "smoothstep(-9.0, $s, $x)", "smoothstep($x - 17.0, $x, $x)",
    "#(inverse($D + mat2(20)))", "#(inverse($E + mat3(30))[1], 0) * 50.0", "inverse(mat4($M) + mat4(40)) * $x", "#(determinant(mat4($M)))",
    "unpackUnorm4x8($u)", "unpackSnorm4x8($u)", "#(unpackUnorm2x16($u), unpackSnorm2x16($u))", "unpackHalf2x16($u & 0xbfffbfffu).xyxy",
    "#($U)", "#($I)", "#(uintBitsToFloat($U >> 3 | 0x30000000u))",
];

pub(super) fn forms_of(ty: &Type) -> Vec<Form> {
    let mut groups = vec![ANY];
    let mut add = |applies: bool, more: &[Group]| groups.extend(more.iter().filter(|_| applies));
    add(matches!(ty, Type::Matrix(..)), MATRICES);
    if let &Type::Vector(scalar, count) = ty {
        add(true, [&[SCALARS][..], &[VECTORS, VEC2S], &[VECTORS, VEC3S], &[VECTORS, VEC4S]][count - 1]);
        add(scalar == Scalar::Bool, &[BOOLEANS, if count == 1 { BOOLEAN } else { BOOLEAN_VECTORS }]);
        add(matches!(scalar, Scalar::Int(_)), &[INTEGERS, SIGNED]);
        add(matches!(scalar, Scalar::Uint(_)), &[INTEGERS, UNSIGNED]);
        add(scalar == Scalar::Int(32), &[WORDS, INTS]);
        add(scalar == Scalar::Uint(32), &[WORDS, UINTS]);
        add((scalar, count) == (Scalar::Uint(32), 1), &[UINT]);
        add((scalar, count) == (Scalar::Uint(64), 1), &[UINT64]);
        add(scalar.is_float(), FLOATS);
        add(scalar.is_float(), if count == 1 { FLOAT } else { &[FLOAT_VECTORS; 4] });
        add(scalar.is_float() && count == 3, &[VEC3]);
    }
    let forms = |(degree, carry, texts): Group| texts.iter().map(move |&text| Form { text, degree, carry });
    groups.into_iter().flat_map(forms).collect()
}
