//! Joins `main` and what it reaches into a module with one entry point.

mod capabilities;
mod modes;

use std::sync::Arc;

use crate::builtins::constants::ENABLE_MICROMAPS;
use crate::extension::Extension;
use crate::hir::Binding;
use indexmap::IndexMap;
use lanescope_ir::{
    Builder, Constant, Decoration, EntryPoint, Function, Imm, Mode, Module, Name, Op, Opaque, OpaqueOperand,
    Space, Stage, Traits, Type,
};
use lanescope_language::Unit;
use lanescope_source::{Code, Db, Diagnostic, Span};
use rspirv::spirv::Op as Spv;
use rustc_hash::FxHashSet;

use crate::check::layout;
use crate::check::symbols::{Key, Symbol, declared_anywhere};
use crate::check::{DECODER, check_header};
use crate::embedded::first_hole;
use crate::item::{Item, items, unit_dialect};
use crate::lower::{function_ir, initializer_ir, spread_through_globals};
use crate::outline::definition;
use crate::survey::{adjustments, survey};
use modes::{blend_equations, declared_modes, implied_modes};

const MAIN: Name = Name::new_inline("main");

/// The unit as a module, or the errors that only linking finds. There may be none of those, if the
/// cause is among its [`diagnostics`](crate::diagnostics).
pub(crate) fn link(db: &dyn Db, unit: Unit) -> Result<Module, Vec<Diagnostic>> {
    if let Some(hole) = first_hole(db, unit) {
        let message = format!(
            "this shader is not whole until its script has filled in `{}`",
            hole.lines().next().unwrap_or(hole)
        );
        return Err(vec![Diagnostic::error(Code::Link, Span::NONE, message)]);
    }
    let main = definition(db, unit, &MAIN).ok_or_else(|| {
        vec![Diagnostic::error(Code::Link, Span::NONE, "there is no `void main()` to compile")]
    })?;
    link_from(db, unit, main)
}

/// As [`link`], from a `void NAME()`. In a stage that cannot run alone, it is a compute shader of one invocation.
pub(crate) fn link_function(
    db: &dyn Db,
    unit: Unit,
    symbol: &str,
) -> Option<Result<Module, Vec<Diagnostic>>> {
    let function = definition(db, unit, symbol)?;
    check_header(db, function).signature().filter(|it| it.params.is_empty() && it.result == Type::Void)?;
    Some(link_from(db, unit, function).map(|mut module| {
        let entry = &mut module.entry_points[0];
        if !matches!(entry.stage, Stage::Compute | Stage::Fragment) {
            (entry.stage, entry.workgroup_size) = (Stage::Compute, Some([1; 3].map(Constant::i32)));
            entry.modes.clear();
            entry.interface.retain(|global| !matches!(global.space, Space::Input | Space::Output));
        }
        module
    }))
}

/// A function that is not the unit's own, after all that it calls.
pub(crate) fn with_callees(db: &dyn Db, unit: Unit, function: Function) -> Result<Module, Vec<Diagnostic>> {
    let mut linker = Linker { db, unit, module: Module::default(), seen: FxHashSet::default() };
    linker.add(function.into())?;
    Ok(linker.module)
}

fn link_from(db: &dyn Db, unit: Unit, main: Item<'_>) -> Result<Module, Vec<Diagnostic>> {
    let (survey, dialect) = (survey(db, unit), unit_dialect(db, unit));
    if let Some(span) = survey.bindless {
        let message =
            "lanescope can check `GL_ARB_bindless_texture`, but not compile it: SPIR-V has no such handles";
        return Err(vec![Diagnostic::error(Code::Unsupported, span, message)]);
    }
    let main = function_ir(db, main).clone().ok_or_else(Vec::new)?;
    if survey.diagnostics.iter().any(Diagnostic::is_error)
        || items(db, unit).iter().any(|&item| check_header(db, item).is_broken)
    {
        return Err(Vec::new());
    }
    let mut linker = Linker { db, unit, module: Module::default(), seen: FxHashSet::default() };
    let initializers: Vec<_> = items(db, unit).iter().filter_map(|&item| initializer_ir(db, item)).collect();
    initializers.iter().try_for_each(|initializer| linker.add(initializer.clone()))?;
    let (span, name) = (main.span, main.name.clone());
    linker.add(with_micromap_mode(db, unit, with_calls_first(main, &initializers)))?;
    let mut module = Module { spec_constants: survey.spec_constants.clone(), ..linker.module };
    spread_through_globals(&mut module);

    let declared = survey.globals.iter().map(|(global, _)| adjustments(db, unit).apply(global));
    let used: Vec<_> = module
        .functions
        .values()
        .filter(|_| dialect.stage != Stage::Compute)
        .flat_map(|function| function.used_globals())
        .filter(|global| global.space == Space::Output)
        .cloned()
        .collect();
    let interface: IndexMap<_, _> = declared
        .filter(|global| {
            global.space != Space::Private
                && (global.space != Space::Shared || global.decorations.has(Decoration::Aliased))
        })
        .chain(used.iter().cloned())
        .map(|global| (global.name.clone(), global))
        .collect();
    let interface: Vec<_> = interface.into_values().collect();
    let mut modes = declared_modes(&survey.settings, dialect)
        .map_err(|missing| vec![Diagnostic::error(Code::Link, span, missing)])?;
    let begins = |imm: &Imm| matches!(imm, Imm::Opaque(opaque) if opaque.opcode == Spv::BeginInvocationInterlockEXT as u32);
    let is_interlocked = module.functions[&name].insts.values().any(|inst| begins(&inst.imm));
    for kind in implied_modes(&interface, &used, dialect, &modes, is_interlocked) {
        modes.extend(
            modes.iter().all(|mode| mode.kind != kind).then_some(Mode { kind, literals: Vec::new() }),
        );
    }
    module.entry_points.push(EntryPoint {
        name: name.clone(),
        stage: dialect.stage,
        function: name,
        workgroup_size: workgroup_size(db, unit),
        modes,
        blend_equations: blend_equations(&survey.settings),
        interface,
    });
    module.extensions = capabilities::vendor_extensions(dialect);
    module.capabilities =
        capabilities::implied(&module, dialect).into_iter().chain(survey.capabilities.clone()).collect();
    Ok(module)
}

/// In the stages that have workgroups.
pub(crate) fn workgroup_size(db: &dyn Db, unit: Unit) -> Option<[Constant; 3]> {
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
            let calls = function.calls();
            let calls = calls.flat_map(|inst| inst.imm.functions().map(|name| (name.clone(), inst.loc.span)));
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
                let decoded = symbol.strip_suffix(DECODER);
                let item = definition(self.db, self.unit, decoded.unwrap_or(&symbol));
                let item =
                    item.ok_or_else(|| vec![Diagnostic::error(Code::Link, span, self.why_missing(&symbol))])?;
                let function = function_ir(self.db, item).clone().ok_or_else(Vec::new)?;
                path.push(with_calls(if decoded.is_some() {
                    self.decoder(symbol, &function).ok_or_else(Vec::new)?
                } else {
                    function
                }));
            } else if symbol == MAIN && !self.module.functions.contains_key(&MAIN) {
                return Err(vec![Diagnostic::error(Code::Link, span, "`main` cannot be called")]);
            }
        }
        Ok(())
    }

    fn why_missing(&self, symbol: &str) -> String {
        let name = symbol.split('.').next().unwrap_or_default();
        match declared_anywhere(self.db, self.unit, Key::Name(name.into())) {
            [Symbol::SubroutineType(_), ..] => format!("no function is a `subroutine({name})`"),
            _ => format!("`{name}` has a prototype, but no body"),
        }
    }

    /// SPIR-V gives a decoding function a pointer to its block, and learns the block's size from that.
    fn decoder(&self, name: Name, decode: &Function) -> Option<Arc<Function>> {
        let types: Vec<_> = decode.body.params.iter().map(|&param| decode.ty(param)).collect();
        let referent = declared_anywhere(self.db, self.unit, Key::from(&types[0].as_struct()?.name))
            .iter()
            .find_map(|symbol| match symbol {
            Symbol::Reference(referent, _) => referent.as_ref(),
            _ => None,
        })?;
        let mut decoder = Function::new(name, decode.result.clone());
        decoder.span = decode.span;
        let block = decoder.add_param(Type::pointer(Space::Physical, referent.stored.clone()));
        let coordinates = [types[1], types[2]].map(|ty| decoder.add_param(ty.clone()));
        let mut b = Builder::new(&mut decoder);
        b.loc.span = decode.span;
        let address = b.typed(Op::AddressOf, Imm::None, &[block], &Type::ADDRESS);
        let args = [b.construct(types[0], &[address]), coordinates[0], coordinates[1]];
        let result = b.call(&decode.name, &args, &decode.result);
        b.inst(Op::Return, Imm::None, result.as_slice());
        b.finish();
        Some(decoder.into())
    }
}

fn with_calls_first(mut main: Arc<Function>, callees: &[Arc<Function>]) -> Arc<Function> {
    if !callees.is_empty() {
        let main = Arc::make_mut(&mut main);
        let mut b = Builder::new(main);
        for callee in callees {
            b.loc.span = callee.span;
            b.call(&callee.name, &[], &Type::Void);
        }
        let calls = b.into_insts();
        main.body.insts.splice(0..0, calls);
    }
    main
}

/// The mode `OpacityMicromapIdKHR` takes a constant, so the IR has it as an instruction.
fn with_micromap_mode(db: &dyn Db, unit: Unit, mut main: Arc<Function>) -> Arc<Function> {
    const MODE: u32 = 6031;
    const CAPABILITY: u32 = 6032;
    if !unit_dialect(db, unit).has(Extension::EXT_opacity_micromap_ray_query_mode) {
        return main;
    }
    let declared = declared_anywhere(db, unit, Key::Name(ENABLE_MICROMAPS.into())).last();
    let value = match declared.and_then(Symbol::as_variable).map(|it| &it.binding) {
        Some(Binding::Constant(value)) => value.clone(),
        _ => Constant::bool(false),
    };
    let mode = Opaque {
        operands: vec![OpaqueOperand::Literal(MODE), OpaqueOperand::Value { signed: false }],
        traits: Traits::WRITES,
        capabilities: vec![CAPABILITY],
        ..Opaque::new(Spv::ExecutionModeId as u32)
    };
    let mut b = Builder::new(Arc::make_mut(&mut main));
    let value = b.constant(value);
    let inst = b.inst(Op::Opaque, Imm::Opaque(mode.into()), &[value]);
    b.func.body.insts.insert(0, inst);
    main
}
