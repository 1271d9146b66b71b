use std::collections::BTreeMap;

use expect_test::{Expect, expect};

use super::{Machine, Profile, ProfileSpec, render, report};
use crate::testing::module;

fn machine(name: &str, size: Option<u32>) -> Machine {
    Machine::new(Some(Profile::named(name, &BTreeMap::new()).unwrap()), size).unwrap()
}

fn check(machine: &Machine, body: &str, expected: Expect) {
    let module = module(&format!("fn f(%x: f32, %c: bool, %k: i32, %wide: i64x2) {{\n{body}\nreturn\n}}"));
    let listing = render(&report(&module.functions[0], machine, true), machine, |_| None);
    assert_eq!(listing.text.lines().count(), listing.lines.len());
    expected.assert_eq(&listing.text);
}

#[test]
fn a_reduction_has_a_branch_for_partial_subgroups() {
    check(
        &machine("portable", Some(4)),
        "%sum: f32 = reduce<fadd> %x",
        expect![[r#"
            // profile: portable (only ballot, broadcast, broadcast-first and indexed shuffle)
            // subgroup size: 4

            // reduce<fadd> of f32: lowered by reduce, relative_shuffle to 27 instructions
            //   reduce: portable has no such reduction or scan, so shuffles combine the lanes in logarithmic steps, following a chain of active lanes if some are not
            //   relative_shuffle: portable shuffles only by an absolute index, so each lane works out which to read
            // under uniform control flow
            %lane: i32 = load_system_value<SubgroupLocalInvocationId>
            %0: i32x4 = ballot true
            %active: i32 = extract %0, .x
            %full: bool = ieq %active, 15
            %1: f32 = if %full {
              %2: i32 = ixor %lane, 1
              %3: f32 = shuffle %x, %2
              %4: f32 = fadd %x, %3
              %5: i32 = ixor %lane, 2
              %6: f32 = shuffle %4, %5
              %7: f32 = fadd %4, %6
              yield %7
            } else {
              %8: i32 = ishl 1, %lane
              %9: i32 = isub %8, 1
              %10: i32 = iand %active, %9
              %previous: i32 = ufind_msb %10
              %11: f32 = loop (%total: f32 = %x, %link: i32 = %previous, %covered: i32 = 1) {
                %12: bool = ult %covered, 4
                if %12 {} else {
                  break %total
                }
                %13: bool = ige %link, 0
                %14: f32 = shuffle %total, %link
                %15: f32 = fadd %14, %total
                %16: f32 = bcsel %13, %15, %total
                %17: i32 = shuffle %link, %link
                %18: i32 = bcsel %13, %17, %link
                %19: i32 = ishl %covered, 1
                continue %16, %18, %19
              }
              %last: i32 = ufind_msb %active
              %20: f32 = shuffle %11, %last
              yield %20
            }
        "#]],
    );
}

#[test]
fn amd_has_instructions_of_its_own() {
    check(
        &machine("radv-wave64", None),
        "%votes: i32x4 = ballot %c
        %rank: i32 = ballot_bit_count_exclusive %votes
        %other: f32 = shuffle_xor %x, 1
        %all: bool = reduce<iand> %c, 4
        %sum: f32 = reduce<fadd> %x",
        expect![[r#"
            // profile: radv-wave64 (RADV with ACO on AMD GPUs, in waves of 64, as in Mesa 26.1)
            // subgroup size: 64

            // ballot of bool: lowered by ballot_words to 3 instructions
            //   ballot_words: radv-wave64 keeps a ballot in ordinary words, so this is integer arithmetic on them
            // under uniform control flow
            %0: i64 = native_ballot %c
            %1: i32x2 = bitcast %0
            %2: i32x4 = construct %1, 0, 0

            // ballot_bit_count_exclusive of i32x4: lowered by ballot_bit_count_to_mbcnt_amd to 1 instruction
            //   ballot_bit_count_to_mbcnt_amd: radv-wave64 counts the bits below a lane in one instruction, so that is used
            // under uniform control flow
            %0: i32 = mbcnt_amd %1

            // shuffle_xor of f32: lowered by shuffle_to_swizzle_amd to 1 instruction
            //   shuffle_to_swizzle_amd: radv-wave64 has a cheap swizzle within 32 lanes, so a constant xor uses it
            // under uniform control flow
            %0: f32 = swizzle_amd %x, 1

            // reduce<iand> of bool in clusters of 4: lowered by boolean_reduce to 7 instructions
            //   boolean_reduce: radv-wave64 does better on booleans with a ballot or a vote, so one of those gives the result
            // under uniform control flow
            %0: bool = inot %c
            %1: i64 = native_ballot %0
            %lane: i32 = load_system_value<SubgroupLocalInvocationId>
            %2: i32 = iand %lane, -4
            %3: i64 = ushr %1, %2
            %4: i64 = iand %3, i64(15)
            %5: bool = ieq %4, i64(0)

            // reduce<fadd> of f32: native
            // under uniform control flow
            %sum: f32 = reduce<fadd> %x
        "#]],
    );
}

#[test]
fn with_no_profile_only_the_size_changes() {
    let body = "%size: i32 = load_system_value<SubgroupSize>\n%same: f32 = reduce<fadd> %x, 1";
    check(
        &Machine::new(None, Some(16)).unwrap(),
        body,
        expect![[r#"
            // profile: none, so every operation is native
            // subgroup size: 16

            // SubgroupSize: lowered by known_size to 0 instructions
            //   known_size: the target has a known subgroup size, so that is a constant
            // under uniform control flow
            // the constant 16

            // reduce<fadd> of f32 in clusters of 1: native
            // under uniform control flow
            %same: f32 = reduce<fadd> %x, 1
        "#]],
    );
}

#[test]
fn a_project_defines_profiles() {
    let resolve = |text: &str| {
        let own: BTreeMap<String, ProfileSpec> = toml::from_str(&format!("[own]\n{text}")).unwrap();
        Profile::named("own", &own).and_then(|profile| Machine::new(Some(profile), None))
    };
    let text = "base = 'nvk'\nsubgroup-size = 16\nlower = { shuffle = true, elect = false }";
    check(
        &resolve(text).unwrap(),
        "%first: bool = elect\n%y: f32 = shuffle %x, %k",
        expect![[r#"
            // profile: own (based on `nvk`)
            // subgroup size: 16

            // elect: native
            // under uniform control flow
            %first: bool = elect

            // shuffle of f32: lowered by shuffle to 10 instructions
            //   shuffle: own has no shuffle, so a loop broadcasts each active lane in turn
            // under uniform control flow
            %active: i32 = native_ballot true
            %0: f32 = loop (%found: f32 = %x, %unread: i32 = %active) {
              %1: bool = ine %unread, 0
              if %1 {} else {
                break %found
              }
              %2: i32 = find_lsb %unread
              %3: f32 = read_invocation %x, %2
              %4: bool = ieq %2, %k
              %5: f32 = bcsel %4, %3, %found
              %6: i32 = ishl 1, %2
              %7: i32 = ixor %unread, %6
              continue %5, %7
            }
        "#]],
    );
    let faults = [
        "base = 'nvidia'",
        "lower.quads = true",
        "lower.shuffle_to_swizzle_amd = true",
        "lower.vote_trivial = true",
        "ballot-bits = 0",
        "subgroup-size = 12",
        "base = 'intel'\nsubgroup-size = 64",
        "native = [{ operators = ['isub'] }]",
    ];
    expect![[r#"
        in the profile `own`: there is no profile `nvidia`; the profiles are radv-wave32, radv-wave64, nvk, intel, lavapipe, turnip, asahi, portable
        in the profile `own`: there is no option `quads`; the options are to_scalar, vote_trivial, vote, vote_feq, vote_ieq, vote_bool_eq, elect, first_invocation_to_ballot, read_first_invocation, read_invocation_to_cond, subgroup_masks, inverse_ballot, ballot_bit_count_to_mbcnt_amd, relative_shuffle, shuffle_to_swizzle_amd, shuffle, shuffle_by_quads, broadcast_to_32bit, shuffle_to_32bit, boolean_shuffle, rotate_to_shuffle, rotate_clustered_to_shuffle, quad, quad_broadcast_dynamic, quad_broadcast_dynamic_to_const, quad_vote, reduce, inclusive_to_exclusive, boolean_reduce, fp64
        in the profile `own`: `shuffle_to_swizzle_amd` needs `relative_shuffle`
        `own` has `vote_trivial`, which needs a subgroup size of 1
        in the profile `own`: a ballot is 1, 2 or 4 words of 32 bits, or 1 or 2 of 64
        a subgroup size is a power of two from 1 to 128, not 12
        the ballots of `own` hold 32 lanes, not 64
        in the profile `own`: there is no operator `isub`; the operators are fadd, fmul, fmin, fmax, iadd, imul, imin, imax, umin, umax, iand, ior, ixor
    "#]].assert_eq(&faults.map(|text| resolve(text).unwrap_err() + "\n").concat());
}
