//! The drivers' subgroup profiles, against what is left in the real drivers' last NIR.

use lanescope_testing::Sandbox;
use rayon::prelude::*;

use super::drivers::with_mesa;

const PROFILES: [(&str, &str); 4] =
    [("radv-wave64", "radv:navi31"), ("nvk", "nvk:ga104"), ("turnip", "turnip:a740"), ("asahi", "asahi:m1")];

/// Each call, with the start of the intrinsic that it is in NIR. It is native where exactly one of those is left, and
/// no other that crosses lanes. `u`, `f`, `b` and `w` differ among lanes and `k` does not; `w` has 64 bits.
const CALLS: &[(&str, &str)] = &[
    ("subgroupElect()", "elect"),
    ("subgroupAll(b)", "vote_all"),
    ("subgroupAny(b)", "vote_any"),
    ("subgroupAllEqual(u)", "vote_ieq"),
    ("subgroupAllEqual(b)", "vote_ieq"),
    ("subgroupAllEqual(f)", "vote_feq"),
    ("subgroupInverseBallot(k)", "inverse_ballot"),
    ("subgroupBroadcast(u, 3)", "read_invocation "),
    ("subgroupBroadcast(b, 3)", "read_invocation "),
    ("subgroupBroadcast(w, 3) >> 9", "read_invocation "),
    ("subgroupBroadcastFirst(u)", "read_first_invocation"),
    ("subgroupShuffle(u, x.y)", "shuffle "),
    ("subgroupShuffle(b, x.y)", "shuffle "),
    ("subgroupShuffle(w, x.y) >> 9", "shuffle "),
    ("subgroupShuffleXor(u, 5)", "shuffle_xor"),
    ("subgroupShuffleXor(u, k.x)", "shuffle_xor"),
    ("subgroupShuffleUp(u, k.x)", "shuffle_up"),
    ("subgroupShuffleDown(u, 2)", "shuffle_down"),
    ("subgroupRotate(u, k.x)", "rotate"),
    ("subgroupClusteredRotate(u, 1, 4)", "rotate"),
    ("subgroupQuadBroadcast(u, 1)", "quad_broadcast"),
    ("subgroupQuadBroadcast(u, k.x)", "quad_broadcast"),
    ("subgroupQuadSwapHorizontal(u)", "quad_swap_horizontal"),
    ("subgroupQuadSwapVertical(u)", "quad_swap_vertical"),
    ("subgroupQuadSwapDiagonal(u)", "quad_swap_diagonal"),
    ("subgroupQuadAll(b)", "quad_vote_all"),
    ("subgroupQuadAny(b)", "quad_vote_any"),
    ("subgroupAdd(u)", "reduce"),
    ("subgroupAdd(f)", "reduce"),
    ("subgroupMul(u)", "reduce"),
    ("subgroupMul(f)", "reduce"),
    ("subgroupMin(u)", "reduce"),
    ("subgroupMax(f)", "reduce"),
    ("subgroupXor(u)", "reduce"),
    ("subgroupAdd(w) >> 9", "reduce"),
    ("subgroupMin(w) >> 9", "reduce"),
    ("subgroupAnd(b)", "reduce"),
    ("subgroupClusteredAdd(u, 4)", "reduce"),
    ("subgroupClusteredAdd(u, 8)", "reduce"),
    ("subgroupInclusiveAdd(u)", "inclusive_scan"),
    ("subgroupInclusiveOr(b)", "inclusive_scan"),
    ("subgroupExclusiveAdd(u)", "exclusive_scan"),
    ("subgroupExclusiveMul(f)", "exclusive_scan"),
    ("subgroupExclusiveMin(u)", "exclusive_scan"),
];

const CROSSING: [&str; 10] =
    ["elect", "vote", "ballot", "inverse", "read_", "shuffle", "rotate", "quad", "reduce", "clusive_scan"];

fn shader(call: &str) -> String {
    let kinds = "vote ballot shuffle shuffle_relative rotate quad arithmetic clustered".split(' ');
    let others = "quad_control explicit_arithmetic_types subgroup_extended_types_int64".split(' ');
    let all = kinds
        .map(|it| format!("KHR_shader_subgroup_{it}"))
        .chain(others.map(|it| format!("EXT_shader_{it}")));
    let extensions: String = all.map(|name| format!("#extension GL_{name} : require\n")).collect();
    format!(
        "#version 460\n{extensions}layout(local_size_x = 128) in;
        layout(binding = 0) buffer B {{ uvec4 v[]; }};
        layout(push_constant) uniform P {{ uvec4 k; }};
        void main() {{
            uvec4 x = v[gl_LocalInvocationIndex];
            uint u = x.x; float f = uintBitsToFloat(u); bool b = u > x.y; uint64_t w = pack64(x.zw);
            if (x.w > 3) v[gl_LocalInvocationIndex].x = uint({call});
        }}"
    )
}

#[test]
#[ignore = "needs Mesa's drivers"]
fn a_profile_lowers_what_its_driver_lowers() {
    let differences = |&(call, intrinsic): &(&str, &str)| {
        let sandbox = Sandbox::with(&[("a.comp", &shader(call))]);
        let differs = |&(profile, target): &(&str, &str)| {
            let ours =
                sandbox.run(&format!("show subgroups a.comp --target-env vulkan1.3 --profile {profile}"));
            let theirs =
                with_mesa(&sandbox, &format!("show code a.comp --target-env vulkan1.3 --target {target}"));
            assert!(
                theirs.code == Some(0) || theirs.err.contains("lacks VK_KHR_shader_quad_control"),
                "{theirs:?}"
            );
            let nir = theirs.out.split("The driver's NIR").nth(1).unwrap_or_default();
            let crosses =
                |rest: &&str| CROSSING.iter().any(|it| rest.split(' ').next().unwrap().contains(it));
            let left: Vec<_> = nir.split("= @").skip(1).filter(crosses).collect();
            let is_native = matches!(left[..], [only] if only.starts_with(intrinsic));
            (ours.success().contains(": native") != is_native).then(|| format!("{profile}: {call}"))
        };
        PROFILES.iter().filter_map(differs).collect::<Vec<_>>()
    };
    assert_eq!(CALLS.par_iter().flat_map(differences).collect::<Vec<_>>(), [""; 0]);
}
