//! Inputs by name: `--set`, stand-ins and named runs.

use expect_test::expect;
use lanescope_testing::Sandbox;

const SHADER: &str = "#version 450
layout(local_size_x = 4) in;
struct Light { vec3 colour; bool is_on; };
layout(binding = 0) uniform Scene { mat2 turn; Light lights[2]; uint count; } scene;
layout(push_constant) uniform Push { float scale; };
layout(binding = 1) buffer In { float values[]; };
layout(binding = 2) buffer Out { int count; vec2 results[]; };
void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i == 0) count = values.length();
    if (i < scene.count && i < values.length() && i < results.length())
        results[i] = scene.turn * vec2(values[i], scale) + (scene.lights[1].is_on ? scene.lights[1].colour.z : 0);
}";

fn npy(ty: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let header = format!("{{'descr': '{ty}', 'fortran_order': False, 'shape': ({shape}), }}\n");
    [b"\x93NUMPY\x01\0", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), data].concat()
}

#[test]
fn members_are_given_by_name_and_the_rest_are_listed_stand_ins() {
    let sandbox = Sandbox::with(&[("a.comp", SHADER)]);
    let sets =
        "--set turn=2 --set scene.lights[1].colour.z=0.5 --set scale=3 --set values=1,2,4 --set results=0:4";
    for engine in ["cpu", "interp"] {
        let outcome = sandbox.run(&format!("run a.comp --engine {engine} {sets} --print Out"));
        expect![[r#"
            note: these inputs are stand-ins, which `--set` replaces:
                  scene.lights = 0, 0, 0, 0, ...
                  scene.count = 4
                  count = 0
            count = 3
            results[0] = (2.5, 6.5)
            results[1] = (4.5, 6.5)
            results[2] = (8.5, 6.5)
            results[3] = (0.0, 0.0)
        "#]]
        .assert_eq(&format!("{}{}", outcome.err, outcome.out));
    }
}

#[test]
fn a_series_random_numbers_and_numpy_files_fill_arrays() {
    let sandbox = Sandbox::with(&[("a.comp", SHADER)]);
    sandbox.write("a.npy", npy("<i2", "2, 2", &[1, 0, 2, 0, 255, 255, 4, 0]));
    sandbox.write("b.npy", npy(">f8", "1,", &0.25f64.to_be_bytes()));
    let values = |value: &str| -> Vec<f32> {
        let printed = sandbox.run(&format!("run a.comp --set values={value} --print values")).success();
        printed.lines().map(|line| line.split_once(" = ").unwrap().1.parse().unwrap()).collect()
    };
    assert_eq!(values("series:10,-2:3"), [10.0, 8.0, 6.0]);
    assert_eq!(values("vec2(1,2.5f):5"), [1.0, 2.5, 1.0, 2.5, 1.0]);
    assert_eq!(values("a.npy"), [1.0, 2.0, -1.0, 4.0]);
    assert_eq!(values("b.npy"), [0.25]);
    let random = values("random:7,-1,1:100");
    assert!(random.iter().all(|it| it.abs() <= 1.0) && random.iter().any(|&it| it < -0.5));
    assert_eq!(random, values("random:7,-1,1:100"));
    assert_ne!(random, values("random:8,-1,1:100"));
}

#[test]
fn a_wrong_name_or_value_is_explained() {
    let sandbox = Sandbox::with(&[("a.comp", SHADER)]);
    sandbox.write("short.npy", npy("<f4", "100000000000,", &[0; 4]));
    let sets = [
        "scal=1",
        "count=1",
        "lights[2]=0",
        "turn=1,2,3",
        "Out.count=0.5",
        "scale=1:4",
        "values=0:99999999999",
        "values=short.npy",
    ];
    let first_line =
        |set| sandbox.run(&format!("run a.comp --set {set}")).failure(2).lines().next().unwrap().to_owned();
    expect![[r#"
        error: there is no input `scal`; the choices are `scene`, `Push`, `In`, `Out`, `turn`, `lights`, `count`, `scale`, `values`, `count`, `results`
        error: `count` may be `scene.count` or `Out.count`
        error: `lights[2]` names nothing, as there is no `2` there
        error: `turn` has 4 numbers, and 3 are given
        error: `0.5` is not an integer that fits, as `Out.count` needs
        error: `scale` has a fixed size, so it takes no length
        error: `values` would take more than 1 GiB
        error: invalid value 'values=short.npy' for '--set <NAME=VALUE>': cannot read `short.npy`: it is shorter than its header says"#]].assert_eq(&sets.map(first_line).join("\n"));
}

#[test]
fn a_named_run_keeps_its_options_and_the_command_line_goes_over_them() {
    let project = r#"
        [run.small]
        shader = "src/a.comp"
        groups = [2, 1]
        buffer.0.1 = "values.bin"
        set = { turn = [0, 1, 1, 0], scale = 3, scene.count = 8, lights = 0, results = "0:2" }
    "#;
    let sandbox = Sandbox::with(&[("src/a.comp", SHADER), ("lanescope.toml", project)]);
    sandbox.write("values.bin", [5f32, 6.0].map(f32::to_le_bytes).concat());
    assert_eq!(sandbox.run("run --run small --print results[1]").success(), "results[1] = (3.0, 6.0)\n");
    let mut within = std::process::Command::new(lanescope_testing::binary());
    within
        .args("run a.comp --run small --groups 1 --set scale=4 --print results[1]".split(' '))
        .current_dir(sandbox.path("src"));
    assert_eq!(lanescope_testing::Outcome::of(&mut within).success(), "results[1] = (4.0, 6.0)\n");
    assert!(sandbox.run("run --run large").failure(2).contains("the choices are `small`"));

    sandbox.write("lanescope.toml", "[run.a]\nshader = 'src/a.comp'\nout.0.1 = '../stolen'");
    assert!(sandbox.run("run --run a").failure(2).contains("there is no key `out`"));
}

#[test]
fn a_uniform_has_its_initializer_unless_it_is_set() {
    let shader = "#version 430
        layout(local_size_x = 1) in;
        uniform vec3 tint = vec3(1, 2, 3);
        uniform float weights[2] = float[](10, 20);
        uniform bool is_on = true;
        layout(binding = 0) buffer Out { float sum; };
        void main() { sum = is_on ? tint.y + tint.z + weights[1] : 0; }";
    let sandbox = Sandbox::with(&[("a.comp", shader)]);
    for engine in ["cpu", "interp"] {
        for (sets, sum) in [("", 25), ("--set tint.y=102", 125), ("--set is_on=false", 0)] {
            let printed = sandbox.run(&format!(
                "run a.comp --target-env opengl --engine {engine} --buffer 0.0=zero:4 --print sum {sets}"
            ));
            assert_eq!(printed.success(), format!("sum = {sum}.0\n"));
        }
    }
}
