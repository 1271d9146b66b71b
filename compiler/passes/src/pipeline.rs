//! The passes, in the order in which they run.

use std::ops::ControlFlow;
use std::sync::Arc;

use lanescope_ir::{Function, Module, validate, validate_function};
use lanescope_source::Diagnostic;

use crate::lower::subgroups::{Machine, lower_subgroups};
use crate::lower::{integers_to_floats, is_structured_for_spirv, structure_for_spirv};
use crate::optimise::{
    Inlining, apply_algebra, branches_to_selects, branches_to_selects_eagerly, fold, forward_loads,
    hoist_invariants, inline, localise_globals, narrow_loads, nest_early_exits, note_constraints,
    number_values, remove_dead_code, remove_dead_stores, split_aggregates, unroll_loops, variables_to_ssa,
    widen_loads,
};

/// How often the simplifying passes are repeated, at most.
const MAX_ROUNDS: usize = 6;

/// The default is `-O` for no target in particular.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Options {
    /// Without it, only what the target needs runs.
    pub optimise: bool,
    /// The target cannot make calls.
    pub inline_all: bool,
    /// The target has no integer arithmetic.
    pub no_integers: bool,
    /// The target is SPIR-V, with its rules for control flow.
    pub structure_for_spirv: bool,
    /// A driver compiles the result further. It knows its registers, so what lengthens lives is left to it.
    pub is_for_a_driver: bool,
    /// What its subgroups can do.
    pub machine: Machine,
}

impl Default for Options {
    fn default() -> Self {
        Options {
            optimise: true,
            inline_all: false,
            no_integers: false,
            structure_for_spirv: false,
            is_for_a_driver: false,
            machine: Machine::default(),
        }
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
    /// Each function that is not already as the pass would leave it.
    Unless(fn(&Function) -> bool, fn(&mut Function) -> bool),
    EachFunction(fn(&mut Function) -> bool),
    /// For each function, with the options, and perhaps refusing it.
    Lowering(fn(&mut Function, &Options) -> Result<bool, Diagnostic>),
    /// Left out unless the pass before it changed something.
    Cleanup(fn(&mut Function) -> bool),
    /// For a module, or for a function alone as if it were one.
    Survey(fn(&mut Module) -> bool),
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
    Pass {
        name: "constraints",
        description: "note what float controls, traced rays and sample shading forbid the other passes",
        is_enabled: |_| true,
        action: Action::Survey(note_constraints),
    },
    optimisation("split", "split local aggregates into a variable for each part", split_aggregates),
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
    optimisation("promote", "turn the variables that those passes exposed into values", promote),
    optimisation("fold", "propagate constants and copies, and decide constant branches", fold),
    optimisation("unroll", "unroll the short loops with a known count", unroll),
    optimisation("widen", "load whole read-only vectors and matrices, to share the loads", widen_loads),
    optimisation("number", "compute each value once", number_values),
    optimisation("forward", "replace loads by what is known to be in memory", forward_loads),
    optimisation("dead-stores", "remove the stores that later ones overwrite", remove_dead_stores),
    optimisation("algebra", "apply the algebraic rules", apply_algebra),
    optimisation("early-exits", "turn inlined early returns into arms of branches", nest_early_exits),
    optimisation("dce", "remove the code, results and variables that nothing needs", remove_dead_code),
    Pass {
        name: "select",
        description: "turn small branches into selections",
        is_enabled: |options| options.optimise,
        action: Action::Lowering(|func, options| {
            Ok(if options.is_for_a_driver {
                branches_to_selects(func)
            } else {
                branches_to_selects_eagerly(func)
            })
        }),
    },
    Pass {
        name: "hoist",
        description: "move invariant code out of loops",
        is_enabled: |options| options.optimise && !options.is_for_a_driver,
        action: Action::EachFunction(hoist_invariants),
    },
    optimisation("simplify", "repeat the passes above while they find more", simplify),
    Pass {
        name: "subgroups",
        description: "rewrite the subgroup operations that the profile lacks, and those on uniform values",
        is_enabled: |options| options.optimise || options.machine != Machine::default(),
        action: Action::Lowering(|func, options| {
            Ok(lower_subgroups(func, &options.machine, options.optimise))
        }),
    },
    Pass {
        name: "tidy",
        description: "simplify what subgroup lowering made",
        is_enabled: |options| options.optimise,
        action: Action::Cleanup(simplify),
    },
    optimisation("narrow", "load only the parts that are used, where that is shorter", narrow),
    Pass {
        name: "no-integers",
        description: "compute integers and booleans as floats",
        is_enabled: |options| {
            options.no_integers || options.machine.profile().is_some_and(|it| it.no_integers)
        },
        action: Action::Lowering(without_integers),
    },
    Pass {
        name: "structure",
        description: "leave only the control flow that SPIR-V can say",
        is_enabled: |options| options.structure_for_spirv,
        action: Action::Unless(is_structured_for_spirv, structure_for_spirv),
    },
];

/// Runs each of the passes, and says whether any changed something.
fn in_turn(func: &mut Function, passes: &[fn(&mut Function) -> bool]) -> bool {
    passes.iter().fold(false, |changed, pass| pass(func) | changed)
}

fn promote(func: &mut Function) -> bool {
    in_turn(func, &[split_aggregates, variables_to_ssa])
}

/// Each round takes the loops that the last one left innermost.
fn unroll(func: &mut Function) -> bool {
    let mut rounds = 0;
    while rounds < MAX_ROUNDS && unroll_loops(func) {
        in_turn(func, &[fold, promote, fold]);
        rounds += 1;
    }
    rounds > 0
}

fn simplify(func: &mut Function) -> bool {
    let passes = [
        fold,
        promote,
        unroll,
        apply_algebra,
        number_values,
        forward_loads,
        remove_dead_stores,
        nest_early_exits,
        remove_dead_code,
        branches_to_selects,
    ];
    // It is done once every pass has seen the code as it now stands.
    let (mut changed, mut idle) = (false, 0);
    for pass in passes.iter().cycle().take(MAX_ROUNDS * passes.len()) {
        idle = if pass(func) { 0 } else { idle + 1 };
        changed |= idle == 0;
        if idle == passes.len() {
            break;
        }
    }
    changed
}

fn narrow(func: &mut Function) -> bool {
    let changed = narrow_loads(func);
    if changed {
        number_values(func);
    }
    changed
}

fn without_integers(func: &mut Function, options: &Options) -> Result<bool, Diagnostic> {
    let changed = integers_to_floats(func)?;
    Ok(changed | (options.optimise && in_turn(func, &[number_values, remove_dead_code])))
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

    /// Runs it whether or not the options call for it, and says whether it changed anything.
    pub fn run(&self, module: &mut Module, options: &Options) -> Result<bool, Diagnostic> {
        let mut functions = module.functions.values_mut();
        match self.action {
            Action::EachFunction(run) | Action::Cleanup(run) => {
                Ok(functions.fold(false, |changed, func| run(Arc::make_mut(func)) | changed))
            }
            Action::Unless(is_done, run) => {
                let pending = functions.filter(|func| !is_done(func));
                Ok(pending.fold(false, |changed, func| run(Arc::make_mut(func)) | changed))
            }
            Action::Lowering(run) => {
                functions.try_fold(false, |changed, func| Ok(run(Arc::make_mut(func), options)? | changed))
            }
            Action::Survey(run) => Ok(run(module)),
            Action::WholeModule(run) => run(module, options),
        }
    }
}

/// What an observer is shown after each row of [`PASSES`], whether or not the options let it run.
pub struct Step<'a> {
    pub pass: &'static Pass,
    pub has_run: bool,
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
    // The optimiser leaves no variable where the front end put it.
    for func in
        module.functions.values_mut().filter(|func| options.optimise && !func.debug.variables.is_empty())
    {
        Arc::make_mut(func).debug.variables = Vec::new();
    }
    let mut changed = false;
    for pass in PASSES {
        let has_run =
            (pass.is_enabled)(options) && !(is_alone && matches!(pass.action, Action::WholeModule(_)));
        let is_needless = matches!(pass.action, Action::Cleanup(_)) && !changed;
        changed = has_run && !is_needless && pass.run(module, options)?;
        if cfg!(debug_assertions) && changed {
            let checked = if is_alone { validate_function(&module.functions[0]) } else { validate(module) };
            checked.map_err(|fault| Diagnostic {
                message: format!("the pass `{}` left invalid IR: {}", pass.name, fault.message),
                ..fault
            })?;
        }
        if observer(Step { pass, has_run, changed, module }).is_break() {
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
