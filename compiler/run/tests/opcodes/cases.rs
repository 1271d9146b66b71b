//! A small module for each opcode. One that needs no immediate and no pointer gets its operands from its type
//! rule, so a new row of the table is tested with no change here.

use std::fmt::Write;

use lanescope_ir::layout::{Layouts, MatrixLayout};
use lanescope_ir::{Constant, Imm, InstFlags, Op, OpClass, Scalar, Type, evaluate_with};

/// The bytes that each operand and each result has in the buffer.
const SLOT: usize = 128;

pub(crate) struct Case {
    pub name: String,
    pub text: String,
    /// What the buffer at 0.0 starts with.
    pub buffer: Vec<u8>,
    /// The offset of each result that the evaluator knows, and its value.
    pub expected: Vec<(usize, Constant)>,
}

/// What the type rules cannot suggest: a name, a stage and the body of its function.
const WRITTEN: &[(&str, &str, &str)] = &[
    (
        "parts",
        "comp",
        "%v: i32x2 = construct %n, %n
        %w: i32x2 = insert %v, 7, .x
        %s: i32x2 = swizzle %w, .yx
        %r: i32 = extract %s, .y",
    ),
    (
        "memory",
        "comp",
        "%own: &function i32 = variable
        store_deref %own, %n
        barrier<wait Workgroup, Workgroup, acquire_release, workgroup_memory>
        %shared: &storage i32 = deref_access<volatile> %word
        %length: i32 = array_length @data
        %r: i32 = atomic<iadd, Device> %shared, %length",
    ),
    (
        "addresses",
        "comp",
        "%wide: i64 = u2u %n
        %address: address = bitcast %wide
        %block: &physical Data = deref_cast %address
        %back: address = address_of %block
        %bits: i32x2 = bitcast %back
        %r: i32 = extract %bits, .x",
    ),
    (
        "address_in",
        "kernel",
        "%wide: i64 = load_deref @cell\n%is: bool = address_in<shared> %wide\n%r: i64 = bcsel %is, i64(1), i64(0)\nstore_deref @cell, %r",
    ),
    (
        "storage images",
        "comp",
        "%image: image<i32, 1d, storage, R32ui> = load_deref @cells
        %texel: i32x4 = image_load %image, %n
        image_store %image, 0, %texel
        %size: i32 = image_size %image
        %cell: &texel i32 = deref_texel @cells, %n, 0
        %r: i32 = atomic<iadd, Device> %cell, %size",
    ),
    (
        "textures",
        "comp",
        "%both: sampled<f32, 2d> = load_deref @texture
        %image: image<f32, 2d> = image_of %both
        %sampler: sampler = load_deref @filter
        %again: sampled<f32, 2d> = sampled_image %image, %sampler
        %a: f32x4 = tex_sample<lod> %again, (0.5, 0.5), 0.0
        %b: f32x4 = tex_gather<component> %both, (0.5, 0.5), 1
        %c: f32x4 = tex_fetch<lod> %image, (0, 0), 0
        %all: f32x4 = ffma %a, %b, %c
        %red: f32 = extract %all, .x
        %bits: i32 = bitcast %red
        %levels: i32 = image_levels %image
        %r: i32 = iadd %bits, %levels",
    ),
    (
        "image_samples",
        "comp",
        "%image: image<f32, 2d, multisampled> = load_deref @samples\n%r: i32 = image_samples %image",
    ),
    (
        "sampler_filter",
        "comp",
        "%both: sampled<f32, 2d> = load_deref @texture\n%r: i32 = sampler_filter %both",
    ),
    ("sampler_wrap", "comp", "%both: sampled<f32, 2d> = load_deref @texture\n%r: i32 = sampler_wrap %both"),
    (
        "sampler_texel",
        "comp",
        "%both: sampled<f32, 2d> = load_deref @texture
        %texel: f32x4 = sampler_texel %both, (0, 0)
        %red: f32 = extract %texel, .x
        %r: i32 = f2i %red",
    ),
    (
        "fragments",
        "frag",
        "%both: sampled<f32, 2d> = load_deref @texture
        %levels: f32x2 = tex_query_lod %both, (0.5, 0.5)
        %a: f32 = extract %levels, .x
        %b: f32 = interp_at_centroid @shade
        %sum: f32 = fadd %a, %b
        %r: i32 = f2i %sum
        %helps: bool = is_helper_invocation
        if %helps { terminate }
        demote",
    ),
    ("interp_at_sample", "frag", "%x: f32 = interp_at_sample @shade, 0\n%r: i32 = f2i %x"),
    ("interp_at_offset", "frag", "%x: f32 = interp_at_offset @shade, (0.25, 0.25)\n%r: i32 = f2i %x"),
    ("primitives", "geom", "emit_vertex\nend_primitive\n%r: i32 = iadd %n, 1"),
    (
        "reductions",
        "comp",
        "%id: i32 = load_system_value<LocalInvocationIndex>
        %a: i32 = reduce<iadd> %id
        %b: i32 = inclusive_scan<umax> %a
        %r: i32 = exclusive_scan<ixor> %b",
    ),
    ("call", "comp", "%r: i32 = call helper()"),
    ("opaque", "comp", "%r: i32 = opaque<BitCount(value)> %n"),
    (
        "opaque_exit",
        "comp",
        "%never: bool = ieq %n, 9\nif %never { opaque_exit<Kill()> }\n%r: i32 = iadd %n, 1",
    ),
    (
        "control",
        "comp",
        "%r: i32 = loop (%i: i32 = 0) {
          %done: bool = uge %i, %n
          if %done { break %i }
          continue
        } continue {
          %next: i32 = iadd %i, 1
          repeat %next
        }
        block {
          switch %n {
            case 9 { unreachable }
            case 0 { fallthrough }
            case default { break }
          }
          break
        }",
    ),
];

const DECLARATIONS: &str = "block Data { words: [i32, stride 4] [Offset(0)] }
    storage @data: Data [Binding(0), DescriptorSet(0)]
    handle @texture: sampled<f32, 2d> [Binding(1), DescriptorSet(0)]
    handle @cells: image<i32, 1d, storage, R32ui> [Binding(2), DescriptorSet(0)]
    handle @samples: image<f32, 2d, multisampled> [Binding(3), DescriptorSet(0)]
    handle @filter: sampler [Binding(4), DescriptorSet(0)]
    input @shade: f32 [Location(0)]
    global @cell: i64";

fn entry(stage: &str) -> String {
    let size = if stage == "comp" { "workgroup_size 1, 1, 1" } else { "" };
    format!("entry {stage} main = main {{ {size} }}")
}

fn written(&(name, stage, body): &(&str, &str, &str)) -> Case {
    let body = match stage {
        "kernel" => body.into(),
        _ => format!(
            "%words: &storage [i32, stride 4] = deref_member @data, .words
            %word: &storage i32 = deref_index %words, 0
            %n: i32 = load_deref %word
            {body}
            store_deref %word, %r"
        ),
    };
    let helper = if name == "call" { "fn helper() -> i32 {\nreturn 5\n}" } else { "" };
    let text = format!("{DECLARATIONS}\n{}\n{helper}\nfn main() {{\n{body}\nreturn\n}}", entry(stage));
    Case { name: name.into(), text, buffer: vec![0; 16], expected: Vec::new() }
}

/// The types of the operands, and that of the result.
type Signature = (Vec<Type>, Type);

/// What an opcode's type rule takes, among some operands of one type followed by some of another.
fn signatures(op: Op) -> Vec<Signature> {
    let matrix = |scalar, columns, rows| Type::Matrix { scalar, columns, rows };
    let mut types = vec![matrix(Scalar::F32, 2, 3), matrix(Scalar::F32, 4, 4), matrix(Scalar::F16, 3, 3)];
    for (scalar, counts) in [
        (Scalar::BOOL, &[1, 2][..]),
        (Scalar::F16, &[1, 3]),
        (Scalar::F32, &[1, 2, 3, 4]),
        (Scalar::F64, &[1, 2]),
        (Scalar::int(8), &[2]),
        (Scalar::I32, &[1, 4]),
        (Scalar::I64, &[1]),
    ] {
        types.extend(counts.iter().map(|&count| Type::vector(scalar, count)));
    }
    let mut lists = vec![Vec::new()];
    for first in &types {
        for count in 1..=3 {
            lists.push(vec![first; count]);
            for second in types.iter().filter(|&second| second != first && count < 3) {
                lists.extend((1..=2).map(|more| [vec![first; count], vec![second; more]].concat()));
            }
        }
    }
    let mut found = Vec::new();
    for args in lists {
        let results: Vec<_> = match op.result_type(&Imm::None, &args, None) {
            None if args.len() == 1 => {
                types.iter().filter_map(|ty| op.result_type(&Imm::None, &args, Some(ty))).collect()
            }
            inferred => Vec::from_iter(inferred),
        };
        found.extend(results.into_iter().map(|result| (args.iter().copied().cloned().collect(), result)));
    }
    found
}

/// Writes instructions whose operands come from the buffer, and whose results go there.
#[derive(Default)]
struct Generator {
    members: String,
    body: String,
    buffer: Vec<u8>,
    expected: Vec<(usize, Constant)>,
    numbers_used: usize,
}

/// A buffer holds a boolean as an integer.
fn stored(ty: &Type) -> Type {
    if ty.scalar() == Some(Scalar::BOOL) { ty.with_scalar(Scalar::I32) } else { ty.clone() }
}

impl Generator {
    fn constant(&mut self, ty: &Type) -> Constant {
        const FLOATS: [f64; 7] = [0.3, 1.7, -0.61, 0.093, -2.5, 0.77, 41.0];
        const INTEGERS: [i64; 7] = [1, -7, 20, 0x1234_5678, 3, 0, 5];
        let scalar = ty.scalar().unwrap();
        let numbers = self.numbers_used..self.numbers_used + ty.components();
        self.numbers_used = numbers.end;
        // The quadratic step keeps a matrix from being singular.
        let bits = |n: usize| match (n + n * n / 5) % 7 {
            pick if scalar.is_float() => scalar.encode_float(FLOATS[pick]),
            pick => INTEGERS[pick] as u64,
        };
        Constant::from_components(ty, numbers.map(bits))
    }

    /// Adds a member, and `%pN`, which points to it. Indexing by the invocation makes native code use vectors.
    fn slot(&mut self, value: &Constant) -> usize {
        let (offset, ty, mut layouts) = (self.buffer.len(), stored(value.ty()), Layouts::default());
        let matrix = match (&ty, layouts.of(&ty).elements(MatrixLayout::default())) {
            (Type::Matrix { .. }, Some((_, stride))) => format!(", ColMajor, MatrixStride({stride})"),
            _ => String::new(),
        };
        let array = format!("[{ty}; 1, stride {SLOT}]");
        writeln!(self.members, "m{offset}: {array} [Offset({offset}){matrix}],").unwrap();
        writeln!(self.body, "%a{offset}: &storage {array} = deref_member @data, .m{offset}").unwrap();
        writeln!(self.body, "%p{offset}: &storage {ty} = deref_index %a{offset}, %id").unwrap();
        self.buffer.extend(layouts.bytes_of(&ty, value));
        self.buffer.resize(offset + SLOT, 0);
        offset
    }

    fn operand(&mut self, value: &Constant) -> String {
        let (n, ty, stored) = (self.slot(value), value.ty(), stored(value.ty()));
        writeln!(self.body, "%v{n}: {stored} = load_deref %p{n}").unwrap();
        if *ty == stored {
            return format!("%v{n}");
        }
        writeln!(self.body, "%b{n}: {ty} = ine %v{n}, {}", Constant::zero(&stored)).unwrap();
        format!("%b{n}")
    }

    fn instruction(&mut self, op: Op, flag: &str, (args, result): &Signature) {
        let values: Vec<_> = args.iter().map(|ty| self.constant(ty)).collect();
        // The lanes and cluster sizes of subgroup operations have to be constants.
        let operand = |(index, value): (usize, &Constant)| match *value.ty() {
            Type::I32 if index > 0 && !op.is_evaluable() => "1".into(),
            _ => self.operand(value),
        };
        let operands = values.iter().enumerate().map(operand).collect::<Vec<_>>().join(", ");
        let (n, stored) = (self.slot(&Constant::zero(result)), stored(result));
        writeln!(self.body, "%r{n}: {result} = {flag} {} {operands}", op.name()).unwrap();
        if *result == stored {
            writeln!(self.body, "store_deref %p{n}, %r{n}").unwrap();
        } else {
            let [one, zero] = [1, 0].map(|bits| Constant::splat(&stored, bits));
            writeln!(self.body, "%s{n}: {stored} = bcsel %r{n}, {one}, {zero}\nstore_deref %p{n}, %s{n}")
                .unwrap();
        }
        let flags = if flag.is_empty() { InstFlags::empty() } else { InstFlags::PRECISE };
        let value = evaluate_with(flags, op, &Imm::None, &values.iter().collect::<Vec<_>>(), result);
        self.expected.extend(value.map(|value| (n, value)));
    }
}

fn generated(op: Op, name: String, signatures: &[Signature]) -> Case {
    let mut generator = Generator::default();
    for signature in signatures {
        generator.instruction(op, "", signature);
        if matches!(op.class(), OpClass::Geometry | OpClass::Matrix) {
            generator.instruction(op, "precise", signature);
        }
    }
    let Generator { members, body, buffer, expected, .. } = generator;
    let (stage, id) = match op.class() {
        OpClass::Derivative => ("frag", "iadd 0, 0"),
        _ => ("comp", "load_system_value<LocalInvocationIndex>"),
    };
    let text = format!(
        "block Data {{\n{members}}}
        storage @data: Data [Binding(0), DescriptorSet(0)]
        {}
        fn main() {{\n%id: i32 = {id}\n{body}return\n}}",
        entry(stage)
    );
    Case { name, text, buffer, expected }
}

pub(crate) fn all() -> Vec<Case> {
    use OpClass::*;
    let mut cases: Vec<_> = WRITTEN.iter().map(written).collect();
    for &op in Op::ALL.iter().filter(|op| !matches!(op.class(), Memory | Image | Stage | Call | Control)) {
        // Doubles have a case of their own, so that a target that refuses them still compiles the rest.
        let has_doubles = |(args, _): &Signature| args.first().and_then(Type::scalar) == Some(Scalar::F64);
        let (doubles, rest): (Vec<_>, Vec<_>) = signatures(op).into_iter().partition(has_doubles);
        for (suffix, signatures) in [("", rest), (".f64", doubles)].into_iter().filter(|it| !it.1.is_empty())
        {
            cases.push(generated(op, format!("{}{suffix}", op.name()), &signatures));
        }
    }
    cases
}
