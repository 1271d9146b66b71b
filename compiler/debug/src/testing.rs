//! A shader's own tests: each `void test_NAME()` of a unit that is compiled with [`TEST_MACRO`] defined.

use lanescope_driver::{Error, FunctionInfo, Levels, Options, Report, Shader, TEST_MACRO, Warnings};
use lanescope_run::{Dispatch, Engine, Program, Resources};
use lanescope_source::{Code, Db};

const PREFIX: &str = "test_";

/// Whether a file's own text could have a test. That is far cheaper than compiling it to find out.
pub fn may_have_tests(text: &str) -> bool {
    text.contains(PREFIX) || text.contains(TEST_MACRO)
}

/// The options for a file whose functions are run by themselves. It may be a library, with no `#version`.
pub fn for_library(mut options: Options) -> Options {
    options.levels = Levels::new(&[Warnings::With(Code::MissingVersion)], &[]).under(&options.levels);
    options
}

pub fn for_tests(options: Options) -> Options {
    let mut options = for_library(options);
    options.source.defines.retain(|(name, _)| name != TEST_MACRO);
    options.source.defines.push((TEST_MACRO.into(), "1".into()));
    options
}

/// In source order, with those of the files that it includes.
pub fn tests_of(db: &dyn Db, shader: Shader) -> Vec<FunctionInfo> {
    let is_test = |function: &FunctionInfo| {
        function.name.starts_with(PREFIX) && function.signature == format!("void {}()", function.name)
    };
    shader.functions(db).into_iter().filter(is_test).collect()
}

/// The options of `lanescope run` that run a test.
pub fn options_for(test: &FunctionInfo) -> [String; 3] {
    [format!("-D{TEST_MACRO}"), format!("--entry={}", test.symbol), "--size=1x1".into()]
}

/// Runs one workgroup, or one pixel, with stand-ins for all inputs. Gives the warnings of the run.
pub fn run_test(
    db: &dyn Db,
    shader: Shader,
    options: &Options,
    test: &FunctionInfo,
    (max_steps, print): (u64, &mut dyn FnMut(&str)),
) -> Result<Vec<Report>, Error> {
    let options = Options { entry: Some(test.symbol.to_string()), ..options.clone() };
    let (program, _) = Program::new(db, shader, &options, Engine::Checked, None)?;
    let (dispatch, mut resources) = (Dispatch { max_steps, ..Dispatch::default() }, Resources::default());
    program.complete(dispatch, &[], &mut resources)?;
    program.launch(dispatch, resources, [0; 3])?.check(print)
}
