//! Tests of the passes by file. Each `.lir` file in the folder of a pass is one case:
//!
//! ```text
//! // passes: fold, dce
//! // options: -O0, inline-all, profile portable, subgroup-size 4
//! // show: module
//!
//! fn f() { ... }
//!
//! //> fn f() { ... }
//! ```
//!
//! The passes run in the order given, or for `all` as the pipeline runs them. The lines that start with `//>` are
//! what is expected: the functions, the whole module, `unchanged`, or an error. `UPDATE_EXPECT=1` writes them.

use std::path::{Path, PathBuf};
use std::{fs, thread};

use expect_test::expect_file;
use lanescope_ir::{Module, text, validate};
use lanescope_passes::lower::subgroups::{Machine, Profile};
use lanescope_passes::pipeline::{self, Options, PASSES, Pass};
use lanescope_source::Diagnostic;

const EXPECTED: &str = "//>";

/// The words after `// name:`.
fn directive<'a>(input: &'a str, name: &str) -> impl Iterator<Item = &'a str> + use<'a> {
    let list =
        input.lines().find_map(|line| line.strip_prefix("// ")?.strip_prefix(name)?.strip_prefix(": "));
    list.into_iter().flat_map(|list| list.split(", "))
}

fn options(input: &str) -> Options {
    let (mut options, mut profile, mut size) = (Options::default(), None, None);
    for option in directive(input, "options") {
        match option.split_once(' ').unwrap_or((option, "")) {
            ("-O0", "") => options.optimise = false,
            ("inline-all", "") => options.inline_all = true,
            ("profile", name) => profile = Some(Profile::named(name, &Default::default()).unwrap()),
            ("subgroup-size", lanes) => size = Some(lanes.parse().unwrap()),
            _ => panic!("there is no option `{option}`"),
        }
    }
    Options { machine: Machine::new(profile, size).unwrap(), ..options }
}

#[track_caller]
fn assert_valid(module: &Module) {
    validate(module).unwrap_or_else(|fault| panic!("{} in:\n{module}", fault.message));
}

fn run_passes(input: &str, module: &mut Module) -> Result<(), Diagnostic> {
    let options = options(input);
    for name in directive(input, "passes") {
        if name == "all" {
            pipeline::run(module, &options)?;
        } else {
            let before = module.to_string();
            let changed = Pass::named(name).expect("the pass exists").run(module, &options)?;
            assert_eq!(changed, module.to_string() != before, "`{name}` says whether it changed anything");
        }
        assert_valid(module);
    }
    Ok(())
}

fn outcome(input: &str) -> String {
    let at_fault =
        |fault: Diagnostic| panic!("{} at: {:.60}", fault.message, &input[fault.at.start as usize..]);
    let mut module = text::parse(input).unwrap_or_else(at_fault);
    assert_valid(&module);
    let before = module.to_string();
    match run_passes(input, &mut module).map(|()| module.to_string()) {
        Err(fault) => format!("error: {}", fault.message),
        Ok(after) if after == before => "unchanged".into(),
        Ok(after) if directive(input, "show").eq(["module"]) => after,
        Ok(after) => after[after.find("\nfn ").unwrap() + 1..].into(),
    }
}

fn check(path: &Path) {
    let file = fs::read_to_string(path).unwrap();
    let input = file.split_once(&format!("\n{EXPECTED}")).map_or(&file[..], |(input, _)| input).trim_end();
    let commented = |line| format!("{EXPECTED} {line}").trim_end().to_owned() + "\n";
    let expected: String = outcome(input).lines().map(commented).collect();
    expect_file![path].assert_eq(&format!("{input}\n\n{expected}"));
}

fn cases(pass: &Pass) -> Vec<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/files").join(pass.name);
    folder.read_dir().into_iter().flatten().map(|entry| entry.unwrap().path()).collect()
}

/// A thread for each file, so that a failure names its file and hides no other.
#[test]
fn each_file_gives_what_it_expects() {
    thread::scope(|scope| {
        for path in PASSES.iter().flat_map(cases) {
            let thread = thread::Builder::new().name(path.display().to_string());
            thread.spawn_scoped(scope, move || check(&path)).unwrap();
        }
    });
}

#[test]
fn every_pass_has_cases() {
    let lacking: Vec<_> = PASSES.iter().filter(|pass| cases(pass).len() < 2).map(|pass| pass.name).collect();
    assert_eq!(lacking, [""; 0]);
}
