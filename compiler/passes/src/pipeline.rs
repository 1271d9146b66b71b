//! The passes, in the order in which they run.

use std::ops::ControlFlow;
use std::sync::Arc;

use lanescope_ir::{Function, Module, validate, validate_function};
use lanescope_source::Diagnostic;

use crate::lower::structure_for_spirv;
use crate::optimise::{Inlining, fold, inline, localise_globals, remove_dead_code, variables_to_ssa};

/// How often the simplifying passes are repeated, at most.
const MAX_ROUNDS: usize = 6;

/// The default is `-O` for no target in particular.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Options {
    /// Without it, only what the target needs runs.
    pub optimise: bool,
    /// The target cannot make calls.
    pub inline_all: bool,
    /// The target is SPIR-V, with its rules for control flow.
    pub structure_for_spirv: bool,
}

impl Default for Options {
    fn default() -> Self {
        Options { optimise: true, inline_all: false, structure_for_spirv: false }
    }
}

pub struct Pass {
    /// As `--after` takes it.
    pub name: &'static str,
    pub description: &'static str,
    is_enabled: fn(&Options) -> bool,
    action: Action,
}

enum Action {
    EachFunction(fn(&mut Function) -> bool),
    /// Left out for a function alone.
    WholeModule(fn(&mut Module, &Options) -> Result<bool, Diagnostic>),
}

const fn optimisation(
    name: &'static str,
    description: &'static str,
    pass: fn(&mut Function) -> bool,
) -> Pass {
    Pass { name, description, is_enabled: |options| options.optimise, action: Action::EachFunction(pass) }
}

pub static PASSES: &[Pass] = &[
    optimisation("ssa", "turn local variables into values", variables_to_ssa),
    Pass {
        name: "inline",
        description: "replace calls by their functions' bodies, within a budget",
        is_enabled: |_| true,
        action: Action::WholeModule(|module, options| inline(module, options.inlining())),
    },
    Pass {
        name: "localise",
        description: "turn private globals into variables of the entry point",
        is_enabled: |options| options.optimise,
        action: Action::WholeModule(|module, _| Ok(localise_globals(module))),
    },
    optimisation("promote", "turn the variables that those passes exposed into values", variables_to_ssa),
    optimisation("fold", "propagate constants and copies, and decide constant branches", fold),
    optimisation("dce", "remove the code, results and variables that nothing needs", remove_dead_code),
    optimisation("simplify", "repeat the passes above while they find more", simplify),
    // Subgroup lowering goes here, followed by a row that runs `simplify` again.
    Pass {
        name: "structure",
        description: "leave only the control flow that SPIR-V can say",
        is_enabled: |options| options.structure_for_spirv,
        action: Action::EachFunction(structure_for_spirv),
    },
];

fn simplify(func: &mut Function) -> bool {
    let round = |func: &mut Function| variables_to_ssa(func) | fold(func) | remove_dead_code(func);
    (0..MAX_ROUNDS).take_while(|_| round(func)).count() > 0
}

impl Options {
    fn inlining(&self) -> Inlining {
        match self {
            Options { inline_all: true, .. } => Inlining::All,
            Options { optimise: true, .. } => Inlining::WithinBudget,
            _ => Inlining::Required,
        }
    }
}

impl Pass {
    pub fn named(name: &str) -> Option<&'static Pass> {
        PASSES.iter().find(|pass| pass.name == name)
    }
}

/// What an observer is shown after each row of [`PASSES`], whether or not the options let it run.
pub struct Step<'a> {
    pub pass: &'static Pass,
    pub changed: bool,
    /// Cheap to clone, which is how to keep the state before the next pass.
    pub module: &'a Module,
}

/// Stops the pipeline by breaking, or cancels it by unwinding.
pub type Observer<'a> = &'a mut dyn FnMut(Step<'_>) -> ControlFlow<()>;

/// Runs every pass on a module.
pub fn run(module: &mut Module, options: &Options) -> Result<(), Diagnostic> {
    run_observed(module, options, &mut |_| ControlFlow::Continue(()))
}

pub fn run_observed(
    module: &mut Module,
    options: &Options,
    observer: Observer<'_>,
) -> Result<(), Diagnostic> {
    run_passes(module, options, false, observer)
}

/// Runs the passes on one function, which keeps its calls. The observer sees a module of just that.
pub fn run_alone(
    func: Arc<Function>,
    options: &Options,
    observer: Observer<'_>,
) -> Result<Arc<Function>, Diagnostic> {
    let mut module = Module::default();
    module.add_function(func);
    run_passes(&mut module, options, true, observer)?;
    Ok(module.functions[0].clone())
}

fn run_passes(
    module: &mut Module,
    options: &Options,
    is_alone: bool,
    observer: Observer<'_>,
) -> Result<(), Diagnostic> {
    for pass in PASSES {
        let changed = match pass.action {
            _ if !(pass.is_enabled)(options) => false,
            Action::EachFunction(run) => {
                module.functions.values_mut().fold(false, |changed, func| run(Arc::make_mut(func)) | changed)
            }
            Action::WholeModule(run) => !is_alone && run(module, options)?,
        };
        if cfg!(debug_assertions) && changed {
            let checked = if is_alone { validate_function(&module.functions[0]) } else { validate(module) };
            checked.map_err(|fault| Diagnostic {
                message: format!("the pass `{}` left invalid IR: {}", pass.name, fault.message),
                ..fault
            })?;
        }
        if observer(Step { pass, changed, module }).is_break() {
            break;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use expect_test::expect;

    use super::{ControlFlow, Options, run_observed};
    use crate::testing::{functions, module};

    #[test]
    fn an_observer_sees_what_changed_and_can_stop() {
        let input = "
            private @total: f32 = 1.0
            output @out: f32 [Location(0)]
            entry frag main = main
            fn double() {
              %0: f32 = load_deref @total
              %1: f32 = fadd %0, %0
              store_deref @total, %1
              return
            }
            fn main() {
              call double()
              %0: f32 = load_deref @total
              store_deref @out, %0
              return
            }";
        let (mut module, mut changers) = (module(input), Vec::new());
        run_observed(&mut module, &Options::default(), &mut |step| {
            changers.extend(step.changed.then_some(step.pass.name));
            if step.pass.name == "fold" { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })
        .unwrap();
        assert_eq!(changers, ["inline", "localise", "promote", "fold"]);
        expect![[r#"
            fn main() {
              store_deref @out, 2.0
              return
            }
        "#]]
        .assert_eq(&functions(&module));
    }
}
