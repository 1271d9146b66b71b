//! Where outputs go, what they are called, and when they are made again.

use lanescope_testing::Sandbox;
use lanescope_testing::editor::Editor;
use serde_json::json;

const EMPTY: &str = "#version 450\nvoid main() {}\n";

#[test]
fn saving_rebuilds_each_includer_whatever_the_saved_files_name() {
    let mut editor = Editor::with(&[
        ("app/lanescope.toml", "[build]\non-save = true\n"),
        ("app/plain.comp", "#include \"../common/size.h\"\n#include \"noise.comp\"\nvoid main() {}\n"),
        ("app/noise.comp", "float noise() { return 0.5; }\n"),
        ("app/fast.comp", "#version 450\n#include \"plain.comp\"\n"),
        ("app/other.comp", EMPTY),
        ("common/size.h", "layout(local_size_x = 4) in;\n"),
    ]);
    let outputs = json!(["fast", "plain"].map(|name| editor.uri(&format!("app/build/{name}.comp.spv"))));
    for saved in ["app/noise.comp", "app/plain.comp", "common/size.h"] {
        editor.open(saved);
        editor.save(saved);
        let mut built = editor.wait_for("lanescope/built", |_| true);
        built["outputs"].as_array_mut().unwrap().sort_by_key(ToString::to_string);
        assert_eq!((&built["ok"], &built["outputs"]), (&json!(true), &outputs), "{saved}");
    }
    editor.sandbox.run("build app").success();
    assert!(editor.sandbox.run("build app/noise.comp").failure(1).contains("void main()"));
}

#[cfg(unix)]
#[test]
fn no_output_of_a_project_follows_a_link_out_of_it_or_into_a_pipe() {
    let outside = Sandbox::with(&[("file", "/* Made by lanescope. */")]);
    for name in ["a.comp.o", "a.comp.h", "a.comp.o.d"] {
        let sandbox = Sandbox::with(&[
            ("a.comp", EMPTY),
            ("lanescope.toml", "build.targets = ['cpu']"),
            ("build/keep", ""),
        ]);
        sandbox.run_program("mkfifo", ["pipe"]).success();
        for target in [outside.path("file"), outside.path("missing"), sandbox.path("pipe")] {
            let link = sandbox.path(&format!("build/{name}"));
            std::os::unix::fs::symlink(target, &link).unwrap();
            assert!(sandbox.run("build -MD").failure(2).contains(name));
            std::fs::remove_file(link).unwrap();
            assert_eq!(sandbox.path("build").read_dir().unwrap().count(), 1);
        }
    }
}

#[cfg(unix)]
#[test]
fn only_a_stream_that_is_named_itself_is_written_to() {
    let sandbox = Sandbox::with(&[("a.comp", EMPTY)]);
    sandbox.run_program("mkfifo", ["pipe"]).success();
    std::os::unix::fs::symlink("pipe", sandbox.path("a.comp.spv")).unwrap();
    for command in ["build a.comp", "build a.comp -o a.comp.spv"] {
        assert!(sandbox.run(command).failure(2).contains("not a plain file"));
    }
    let script = "cat pipe > piped & \"$0\" build a.comp -MD -o pipe; wait; \"$0\" build a.comp -o /dev/fd/1 > redirected";
    sandbox.run_program("sh", ["-c", script, lanescope_testing::binary().to_str().unwrap()]).success();
    sandbox.run("build a.comp -o plain").success();
    assert_eq!(
        ["piped", "redirected"].map(|name| sandbox.read(name)),
        ["plain"; 2].map(|name| sandbox.read(name))
    );
    assert!(!sandbox.path("pipe.d").exists());
}

#[test]
#[cfg_attr(windows, ignore = "needs cc")]
fn shaders_with_like_names_link_into_one_program() {
    let names =
        ["near/blur.comp", "far/blur.comp", "near_blur.comp", "x-y.comp", "x_y.comp", "far/sole.comp"];
    for project in [&[("lanescope.toml", "")][..], &[]] {
        let (sandbox, mut host) = (Sandbox::with(project), String::new());
        names.iter().for_each(|name| sandbox.write(name, EMPTY));
        for (n, name) in names.iter().enumerate() {
            sandbox.run(&format!("build {name} --target cpu -o {n}.o")).success();
            host += &format!("#include \"{n}.h\"\n");
        }
        host += "int main(void) { return far_blur_comp_size_x - sole_comp_size_x; }\n";
        sandbox.write("host.c", host);
        sandbox.run_program("cc", "host.c 0.o 1.o 2.o 3.o 4.o 5.o -lm -o host".split(' ')).success();
        sandbox.run("build . --target cpu -o all/").success();
        assert_eq!(sandbox.read("all/far/blur.comp.h"), sandbox.read("1.h"));
    }
}

#[test]
fn two_builds_never_share_an_output() {
    let project = "build.targets = ['cpu', 'aarch64']\n[[shader]]\nfiles = 'a.comp'\nvariants = { v = {}, 'v.aarch64' = {} }";
    let sandbox = Sandbox::with(&[("lanescope.toml", project), ("a.comp", EMPTY)]);
    assert!(sandbox.run("build").failure(2).contains("would both be built"));
}

#[test]
fn a_name_never_promises_another_format() {
    let sandbox = Sandbox::with(&[
        ("a.comp", EMPTY),
        ("a.frag", "#version 120\nvoid main() { gl_FragColor = vec4(1); }"),
    ]);
    for (command, name) in [
        ("run a.frag -o ", "x.tiff"),
        ("run a.comp --image 0.0=2x2 --out 0.0=", "x.JPG"),
        ("run a.comp --buffer 0.0=zero:4 --out 0.0=", "x.png"),
        ("build a.comp -o ", "x.ptx"),
        ("build a.comp --target ptx -o ", "x.spv"),
    ] {
        assert!(sandbox.run(&format!("{command}{name}")).failure(2).contains(name));
        assert!(!sandbox.path(name).exists());
    }
}

#[test]
fn a_projects_profile_promises_no_subgroup_size() {
    let shader = "#version 450
        #extension GL_KHR_shader_subgroup_ballot : require
        layout(local_size_x = 64) in;
        layout(binding = 0) buffer Out { uint size, voters; };
        void main() { size = gl_SubgroupSize; voters = subgroupBallotBitCount(subgroupBallot(gl_LocalInvocationIndex > 3)); }";
    let sandbox = Sandbox::with(&[("a.comp", shader)]);
    let built_with = |project, options| {
        sandbox.write("lanescope.toml", project);
        sandbox.run(&format!("build a.comp -o a.spv {options}")).success();
        sandbox.write("lanescope.toml", "");
        sandbox.run("run a.spv --subgroup-size 64 --buffer 0.0=zero:8 --print 0.0").success()
    };
    for profile in
        ["profile = 'radv-wave32'", "profile = 'intel'", "profile = 'p'\nprofiles.p.subgroup-size = 16"]
    {
        assert_eq!(built_with(profile, ""), "size = 64\nvoters = 60\n");
    }
    assert!(built_with("profile = 'nvk'\nsubgroup-size = 32", "").starts_with("size = 32"));
    assert!(built_with("profile = 'nvk'", "--profile nvk").starts_with("size = 32"));
}
