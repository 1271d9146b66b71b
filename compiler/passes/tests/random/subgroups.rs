//! Each subgroup rewrite, run before and after under random options, sizes and lane masks.

use std::collections::BTreeSet;
use std::sync::Arc;

use fastrand::Rng;
use lanescope_ir::text::parse;
use lanescope_ir::{Module, Scalar, Type, validate};
use lanescope_passes::lower::subgroups::{Machine, Profile, ProfileSpec, Rule, lower_subgroups, report};

use crate::{outcome, seeds};

/// Of an invocation's row: `value` at 0, `result` at 32, and then words.
const ROW_BYTES: usize = 96;
const RESULT: usize = 32;
const WORDS: usize = 64;

/// One operation on `%x`, which may use `%pick`, `%k` and `%bits`. The last two are uniform.
struct Case {
    operand: Type,
    result: Type,
    operation: String,
    /// Whether it may read an inactive lane.
    is_move: bool,
    is_uniform: bool,
}

fn case(random: &mut Rng, size: u32) -> Case {
    let scalar = random
        .choice([Scalar::BOOL, Scalar::I32, Scalar::I64, Scalar::F32, Scalar::F64, Scalar::int(16)])
        .unwrap();
    let ty = Type::vector(scalar, random.choice([1, 1, 2, 3]).unwrap());
    let (cluster, constant) = (1 << random.u32(..=size.ilog2()), random.u32(..size).to_string());
    let amount = random.choice(["%k", &constant]).unwrap();
    let is_uniform = random.u8(..5) == 0;
    let of = |operand: Type, result, operation: &str| Case {
        operand,
        result,
        operation: operation.into(),
        is_move: false,
        is_uniform,
    };
    let pick =
        |random: &mut Rng, names: &'static str| random.choice(names.split(' ').collect::<Vec<_>>()).unwrap();
    match random.u8(..12) {
        0..4 => {
            let moves = [
                "broadcast_first %x".into(),
                "shuffle %x, %pick".into(),
                format!("broadcast %x, {amount}"),
                format!("shuffle_xor %x, {amount}"),
                format!("shuffle_{} %x, {amount}", pick(random, "up down")),
                format!("rotate %x, {amount}"),
                format!("rotate %x, {amount}, {cluster}"),
                format!("quad_broadcast %x, {}", pick(random, "1 %corner %corner")),
                format!("quad_swap_{} %x", pick(random, "horizontal vertical diagonal")),
            ];
            Case { is_move: true, ..of(ty.clone(), ty, &random.choice(moves).unwrap()) }
        }
        4..7 => {
            let operators = match scalar {
                Scalar::BOOL => "iand ior ixor",
                _ if scalar.is_float() => "fadd fmul fmin fmax",
                _ => "iadd imul imin imax umin umax iand ior ixor",
            };
            let (operator, kind) =
                (pick(random, operators), pick(random, "reduce inclusive_scan exclusive_scan"));
            let cluster =
                if kind == "reduce" && random.bool() { format!(", {cluster}") } else { String::new() };
            of(ty.clone(), ty, &format!("{kind}<{operator}> %x{cluster}"))
        }
        7 => of(ty, Type::BOOL, if scalar.is_float() { "vote_feq %x" } else { "vote_ieq %x" }),
        8 => of(
            Type::BOOL,
            Type::BOOL,
            random
                .choice(["elect", "vote_all %x", "vote_any %x", "quad_vote_all %x", "quad_vote_any %x"])
                .unwrap(),
        ),
        9 if random.bool() => of(Type::BOOL, Type::BALLOT, "ballot %x"),
        9 => of(
            Type::BOOL,
            Type::BALLOT,
            &format!("load_system_value<Subgroup{}Mask>", pick(random, "Eq Ge Gt Le Lt")),
        ),
        10 if random.bool() => {
            of(Type::BOOL, Type::BOOL, &format!("inverse_ballot {}", pick(random, "%bits %votes")))
        }
        10 => {
            of(Type::BOOL, Type::BOOL, &format!("ballot_bit_extract {}, %pick", pick(random, "%bits %votes")))
        }
        _ => {
            let query = pick(random, "bit_count bit_count_inclusive bit_count_exclusive find_lsb find_msb");
            of(Type::BOOL, Type::I32, &format!("ballot_{query} {}", pick(random, "%bits %votes")))
        }
    }
}

/// Only the lanes with `is_active` run the operation, and only those with `is_defined` store its result.
fn module(case: &Case, invocations: u32) -> Module {
    let Case { operand, result, operation, is_uniform, .. } = case;
    let is_bool = |ty: &Type| ty.scalar() == Some(Scalar::BOOL);
    let stored = |ty: &Type| if is_bool(ty) { ty.with_scalar(Scalar::I32) } else { ty.clone() };
    let (stored_operand, stored_result) = (stored(operand), stored(result));
    let load = |name: &str, ty: &dyn std::fmt::Display, row: &str| {
        format!(
            "%{name}_at: &storage {ty} = deref_member {row}, .{name}\n%{name}: {ty} = load_deref %{name}_at"
        )
    };
    let loads = [
        load("value", &stored_operand, if *is_uniform { "%first" } else { "%own" }),
        load("bits", &Type::BALLOT, "%first"),
        load("k", &Type::I32, "%first"),
        ["pick", "is_active", "is_defined"].map(|name| load(name, &Type::I32, "%own")).join("\n"),
    ];
    let loads = loads.join("\n");
    let (x, convert) = match is_bool(operand) {
        true => ("%x", format!("%x: {operand} = ine %value, {stored_operand}(0)")),
        false => ("%value", String::new()),
    };
    let votes = if operation.contains("%votes") { "%votes: i32x4 = ballot %x" } else { "" };
    let store = match is_bool(result) {
        true => format!(
            "%word: {stored_result} = bcsel %y, {stored_result}(1), {stored_result}(0)\nstore_deref %to, %word"
        ),
        false => "store_deref %to, %y".into(),
    };
    let operation = operation.replace("%x", x);
    let text = format!(
        "struct Row {{
          value: {stored_operand} [Offset(0)], result: {stored_result} [Offset(32)], bits: i32x4 [Offset(64)],
          k: i32 [Offset(80)], pick: i32 [Offset(84)], is_active: i32 [Offset(88)], is_defined: i32 [Offset(92)]
        }}
        block Data {{ rows: [Row, stride 96] [Offset(0)] }}
        storage @data: Data
        entry comp main = main {{ workgroup_size {invocations}, 1, 1 }}
        fn main() {{
          %id: i32 = load_system_value<LocalInvocationIndex>
          %rows: &storage [Row, stride 96] = deref_member @data, .rows
          %first: &storage Row = deref_index %rows, 0
          %own: &storage Row = deref_index %rows, %id
          {loads}
          {convert}
          %corner: i32 = iand %k, 3
          %runs: bool = ine %is_active, 0
          if %runs {{
            {votes}
            %y: {result} = {operation}
            %stores: bool = ine %is_defined, 0
            if %stores {{
              %to: &storage {stored_result} = deref_member %own, .result
              {store}
            }}
          }}
          return
        }}"
    );
    parse(&text).unwrap_or_else(|fault| panic!("{} in {text}", fault.message))
}

/// Sums and products of these floats are exact in any order.
fn rows(random: &mut Rng, case: &Case, size: u32, invocations: u32) -> Vec<u8> {
    let scalar = case.operand.scalar().filter(|scalar| !scalar.is_bool()).unwrap_or(Scalar::I32);
    let is_product = case.operation.contains("mul");
    let component = |random: &mut Rng| match scalar {
        _ if case.operand.scalar() == Some(Scalar::BOOL) => random.u64(..2),
        _ if scalar.is_float() && is_product => {
            scalar.encode_float(random.choice([-2.0, -1.0, 0.5, 1.0]).unwrap())
        }
        _ if scalar.is_float() => scalar.encode_float(f64::from(random.i32(1..99) * 2 - 99) + 0.25),
        _ => random.u64(..) | u64::from(is_product),
    };
    let (activity, variety) =
        (random.choice([0.1, 0.6, 0.95, 1.0]).unwrap(), random.choice([0.03, 1.0]).unwrap());
    let usual = [(); 3].map(|()| component(random));
    let mut bytes = Vec::new();
    for row in 0..invocations as usize {
        for usual in usual {
            let bits = if random.f32() < variety { component(random) } else { usual };
            bytes.extend(&bits.to_le_bytes()[..usize::from(scalar.bits / 8)]);
        }
        bytes.resize(row * ROW_BYTES + WORDS, 0);
        let bits = [(); 4].map(|()| random.u32(..));
        let others = [random.u32(..size), random.u32(..size), (random.f32() < activity).into(), 1];
        bytes.extend(bits.into_iter().chain(others).flat_map(u32::to_le_bytes));
    }
    bytes
}

/// Clears `is_defined` in the lanes that read an inactive one, which are those that get no 1 from it.
fn leave_out_undefined(case: &Case, size: u32, invocations: u32, bytes: &mut [u8]) {
    let probe = Case { operand: Type::I32, result: Type::I32, operation: case.operation.clone(), ..*case };
    let mut ones = bytes.to_vec();
    ones.chunks_mut(ROW_BYTES).for_each(|row| row[0] = 1);
    let (read, _) = outcome(&module(&probe, invocations), size, &ones);
    bytes
        .chunks_mut(ROW_BYTES)
        .zip(read.chunks(ROW_BYTES))
        .for_each(|(row, read)| row[ROW_BYTES - 4] = read[RESULT]);
}

/// A built-in profile, or one with random options. Its size may be left unknown.
fn machine(random: &mut Rng, size: u32) -> Machine {
    loop {
        let (bits, words) = random.choice([(32, 1), (32, 2), (32, 4), (64, 1), (64, 2)]).unwrap();
        let density = random.choice([0.3, 0.8]).unwrap();
        let mut rules: BTreeSet<_> = Rule::options().filter(|_| random.f32() < density).collect();
        // Without help, these two would seldom get their turn.
        if rules.contains(&Rule::QuadBroadcastDynamicToConst) {
            rules.insert(Rule::QuadBroadcastDynamic);
            rules.remove(&Rule::Quad);
        }
        _ = if size == 1 && random.bool() {
            rules.insert(Rule::VoteTrivial)
        } else {
            rules.remove(&Rule::VoteTrivial)
        };
        let lower = rules.iter().map(|rule| (rule.name().into(), true)).collect();
        let own = ProfileSpec {
            ballot_bits: Some(bits),
            ballot_words: Some(words),
            lower,
            ..ProfileSpec::default()
        };
        let profile = match random.u8(..3) > 0 {
            true => Profile::named("own", &[("own".into(), own)].into()).ok(),
            false => random.choice(Profile::built_in().collect::<Vec<_>>()),
        };
        let profile = profile.filter(|profile| profile.capacity() >= size);
        if let Some(Ok(machine)) =
            profile.map(|profile| Machine::new(Some(profile), random.bool().then_some(size)))
            && machine.size().is_none_or(|known| known == size)
        {
            return machine;
        }
    }
}

#[test]
fn every_rewrite_keeps_the_defined_results_and_relies_on_no_inactive_lane() {
    let mut untested: BTreeSet<_> =
        Rule::options().chain([Rule::UniformOperand, Rule::TrivialCluster, Rule::BallotWords]).collect();
    for seed in seeds(700) {
        let random = &mut Rng::with_seed(seed);
        let size = 1 << random.choice([0, 0, 1, 2, 3, 3, 4, 5, 6, 7]).unwrap();
        let (case, machine, invocations) =
            (case(random, size), machine(random, size), size + random.u32(..=size.min(8)));
        let mut bytes = rows(random, &case, size, invocations);
        if case.is_move {
            leave_out_undefined(&case, size, invocations, &mut bytes);
        }
        let (before, optimises) = (module(&case, invocations), random.bool());
        let mut after = before.clone();
        lower_subgroups(Arc::make_mut(&mut after.functions[0]), &machine, optimises);
        let context = || {
            format!(
                "seed {seed}: `{}` on {} at size {size} with {machine:?}\n{after}",
                case.operation, case.operand
            )
        };
        validate(&after).unwrap_or_else(|fault| panic!("{}, {}", fault.message, context()));
        let (expected, _) = outcome(&before, size, &bytes);
        assert!(outcome(&after, size, &bytes) == (expected, 0), "{}", context());
        for lowering in report(&before.functions[0], &machine, optimises) {
            untested.retain(|rule| !lowering.rules.contains(rule));
        }
    }
    assert!(untested.is_empty(), "no case used {untested:?}");
}
