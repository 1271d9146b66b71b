//! Joins `main` and what it reaches into a module with one entry point.

use std::sync::Arc;

use indexmap::IndexMap;
use lanescope_ir::{
    Builder, BuiltIn, Constant, Decoration, EntryPoint, ExecutionMode, Function, Global, Imm, Mode, Module,
    Name, Op, Space, Stage, TargetEnv,
};
use lanescope_source::{Db, Diagnostic, Span};
use rustc_hash::FxHashSet;

use crate::check::check_header;
use crate::check::layout::{self, Group, Meaning, Setting};
use crate::dialect::Dialect;
use crate::item::{items, unit_dialect};
use crate::lower::{function_ir, initializer_ir};
use crate::outline::definition;
use crate::survey::{adjustments, survey};
use crate::unit::Unit;

const MAIN: Name = Name::new_inline("main");

/// The unit as a module, or the errors that only linking finds. There may be none of those, if the
/// cause is among its [`diagnostics`](crate::diagnostics).
pub fn link(db: &dyn Db, unit: Unit) -> Result<Module, Vec<Diagnostic>> {
    let main = definition(db, unit, &MAIN)
        .ok_or_else(|| vec![Diagnostic::error(Span::NONE, "there is no `void main()` to compile")])?;
    let main = function_ir(db, main).clone().ok_or_else(Vec::new)?;
    let (survey, dialect) = (survey(db, unit), unit_dialect(db, unit));
    if survey.diagnostics.iter().any(Diagnostic::is_error)
        || items(db, unit).iter().any(|&item| check_header(db, item).is_broken)
    {
        return Err(Vec::new());
    }
    let mut linker = Linker { db, unit, module: Module::default(), seen: FxHashSet::default() };
    let initializers: Vec<_> = items(db, unit).iter().filter_map(|&item| initializer_ir(db, item)).collect();
    initializers.iter().try_for_each(|initializer| linker.add(initializer.clone()))?;
    let span = main.span;
    linker.add(with_calls_first(main, &initializers))?;
    let mut module = linker.module;

    let declared = survey.globals.iter().map(|(global, _)| adjustments(db, unit).apply(global));
    let used: Vec<_> = module
        .functions
        .values()
        .flat_map(|function| function.used_globals())
        .filter(|global| global.space == Space::Output)
        .cloned()
        .collect();
    let interface: IndexMap<_, _> = declared
        .filter(|global| !matches!(global.space, Space::Private | Space::Shared))
        .chain(used.iter().cloned())
        .map(|global| (global.name.clone(), global))
        .collect();
    let interface: Vec<_> = interface.into_values().collect();
    let mut modes = declared_modes(&survey.settings, dialect)
        .map_err(|missing| vec![Diagnostic::error(span, missing)])?;
    for kind in implied_modes(&interface, &used, dialect, &modes) {
        modes.extend(
            modes.iter().all(|mode| mode.kind != kind).then_some(Mode { kind, literals: Vec::new() }),
        );
    }
    module.entry_points.push(EntryPoint {
        name: MAIN,
        stage: dialect.stage,
        function: MAIN,
        workgroup_size: workgroup_size(db, unit),
        modes,
        interface,
    });
    Ok(module)
}

/// In the stages that have workgroups.
pub fn workgroup_size(db: &dyn Db, unit: Unit) -> Option<[Constant; 3]> {
    let declared = || layout::workgroup_size(&survey(db, unit).settings).unwrap_or([1; 3].map(Constant::i32));
    unit_dialect(db, unit).stage.has_workgroups().then(declared)
}

struct Linker<'db> {
    db: &'db dyn Db,
    unit: Unit,
    module: Module,
    seen: FxHashSet<Name>,
}

impl Linker<'_> {
    /// Adds a function after all that it calls.
    fn add(&mut self, root: Arc<Function>) -> Result<(), Vec<Diagnostic>> {
        let with_calls = |function: Arc<Function>| {
            let calls = function.walk().filter_map(|inst| match &function[inst].imm {
                Imm::Callee(name) => Some((name.clone(), function[inst].loc.span)),
                _ => None,
            });
            (calls.collect::<Vec<_>>().into_iter(), function)
        };
        self.seen.insert(root.name.clone());
        let mut path = vec![with_calls(root)];
        while let Some((calls, _)) = path.last_mut() {
            let Some((symbol, span)) = calls.next() else {
                path.pop().into_iter().for_each(|(_, function)| self.module.add_function(function));
                continue;
            };
            if self.seen.insert(symbol.clone()) {
                let name = symbol.split('.').next().unwrap_or_default();
                let item = definition(self.db, self.unit, &symbol);
                let item = item.ok_or_else(|| {
                    vec![Diagnostic::error(span, format!("`{name}` has a prototype, but no body"))]
                })?;
                path.push(with_calls(function_ir(self.db, item).clone().ok_or_else(Vec::new)?));
            } else if symbol == MAIN && !self.module.functions.contains_key(&MAIN) {
                return Err(vec![Diagnostic::error(span, "`main` cannot be called")]);
            }
        }
        Ok(())
    }
}

fn with_calls_first(mut main: Arc<Function>, callees: &[Arc<Function>]) -> Arc<Function> {
    if !callees.is_empty() {
        let main = Arc::make_mut(&mut main);
        let mut b = Builder::new(main);
        for callee in callees {
            b.loc.span = callee.span;
            b.inst(Op::Call, Imm::Callee(callee.name.clone()), &[]);
        }
        let calls = b.into_insts();
        main.body.insts.splice(0..0, calls);
    }
    main
}

/// The modes that layouts give, with the defaults of those that may be left out.
fn declared_modes(settings: &[Setting], dialect: &Dialect) -> Result<Vec<Mode>, String> {
    use ExecutionMode as M;
    let mode = |setting: &Setting| match setting.meaning {
        Meaning::Mode(kind, _) => Some(Mode { kind, literals: Vec::from_iter(setting.value) }),
        _ => None,
    };
    let mut modes: Vec<_> = settings.iter().filter_map(mode).collect();
    let lacks = |group: Group, like: M| {
        !settings.iter().any(|setting| matches!(setting.meaning, Meaning::Mode(kind, of) if of == group && (group != Group::Alone || kind == like)))
    };
    // Each group of modes that a stage needs, with its default or else an example of how to give it.
    let needs: &[(Group, M, Result<&[u32], &str>)] = match dialect.stage {
        Stage::TessControl => &[(Group::Alone, M::OutputVertices, Err("layout(vertices = 3) out;"))],
        Stage::TessEvaluation => &[
            (Group::InputPrimitive, M::Triangles, Err("layout(triangles) in;")),
            (Group::Spacing, M::SpacingEqual, Ok(&[])),
            (Group::Winding, M::VertexOrderCcw, Ok(&[])),
        ],
        Stage::Geometry => &[
            (Group::InputPrimitive, M::Triangles, Err("layout(triangles) in;")),
            (Group::OutputPrimitive, M::OutputTriangleStrip, Err("layout(triangle_strip) out;")),
            (Group::Alone, M::OutputVertices, Err("layout(max_vertices = 3) out;")),
            (Group::Alone, M::Invocations, Ok(&[1])),
        ],
        _ => &[],
    };
    for &(_, kind, default) in needs.iter().filter(|(group, kind, _)| lacks(*group, *kind)) {
        let literals = default.map_err(|example| {
            format!("a {} shader needs a line such as `{example}`", dialect.stage.describe())
        })?;
        modes.push(Mode { kind, literals: literals.to_vec() });
    }
    // SPIR-V wants room for at least one vertex.
    modes
        .iter_mut()
        .filter(|mode| mode.kind == M::OutputVertices)
        .for_each(|mode| mode.literals[0] = mode.literals[0].max(1));
    Ok(modes)
}

/// The modes that follow from the stage, and from the outputs that are declared and used.
fn implied_modes(
    interface: &[Arc<Global>],
    used: &[Arc<Global>],
    dialect: &Dialect,
    modes: &[Mode],
) -> Vec<ExecutionMode> {
    use ExecutionMode as M;
    let has = |kind| modes.iter().any(|mode| mode.kind == kind);
    let uses = |built_in| used.iter().any(|global| global.decorations.built_in() == Some(built_in));
    let is_fragment = dialect.stage == Stage::Fragment;
    let is_upside_down = dialect.env == Some(TargetEnv::OpenGl) && !has(M::OriginUpperLeft);
    let rules = [
        (is_fragment, if is_upside_down { M::OriginLowerLeft } else { M::OriginUpperLeft }),
        (uses(BuiltIn::FragDepth), M::DepthReplacing),
        (uses(BuiltIn::FragStencilRefEXT), M::StencilRefReplacingEXT),
        (has(M::PostDepthCoverage), M::EarlyFragmentTests),
        (interface.iter().any(|global| global.decorations.has(Decoration::XfbBuffer)), M::Xfb),
    ];
    rules.into_iter().filter_map(|(holds, mode)| holds.then_some(mode)).collect()
}
