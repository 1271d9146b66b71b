//! The facts that belong to a whole unit, and the errors that only the whole unit shows.
//!
//! It reads each function through [`body_facts`], which an ordinary edit leaves unchanged.

mod adjust;
mod arrays;
mod assign;
mod interface;
mod recursion;
mod subroutines;

use std::sync::Arc;

use lanescope_ir::{Capability, Constant, Global, Name, SpecKind, TargetEnv};
use lanescope_language::Unit;
use lanescope_source::{Code, Db, Diagnostic, Span};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::builtins::variables::{self, Kind};
use crate::check::layout::{Group, Meaning, Setting};
use crate::check::symbols::{Key, Symbol};
use crate::check::{UnitFacts, check_body, check_header};
use crate::hir::{Binding, Storage, Variable};
use crate::item::{Item, ItemKind, is_all_invariant, items, unit_dialect};
pub(crate) use adjust::Adjustments;
pub(crate) use assign::free_slots;
pub use assign::{has_assigned_slots, slots_in_program};

#[derive(Default, PartialEq, Eq)]
pub(crate) struct Survey {
    /// The shader's own layout qualifiers, without repeats.
    pub settings: Vec<Setting>,
    /// The declared globals in order, each with the first variable that stands for it.
    pub globals: Vec<(Arc<Global>, Arc<Variable>)>,
    /// Those and the used uniforms and varyings of old OpenGL, with their sizes but with no assigned slot.
    unnumbered: Vec<Arc<Global>>,
    /// Those that an application can set.
    pub spec_constants: Vec<Constant>,
    /// Those that the shader spells out.
    pub capabilities: Vec<Capability>,
    /// The first use of a handle as a plain value.
    pub bindless: Option<Span>,
    adjustments: Adjustments,
    pub diagnostics: Vec<Diagnostic>,
}

#[salsa::tracked]
fn body_facts<'db>(db: &'db dyn Db, function: Item<'db>) -> UnitFacts {
    check_body(db, function).facts.clone()
}

/// The part of the survey that lowering reads. It has no spans, so it seldom changes.
#[salsa::tracked]
pub(crate) fn adjustments(db: &dyn Db, unit: Unit) -> Adjustments {
    survey(db, unit).adjustments.clone()
}

#[salsa::tracked]
pub(crate) fn survey(db: &dyn Db, unit: Unit) -> Survey {
    let mut survey = Survey::default();
    let (mut all_facts, mut calls) = (Vec::new(), Vec::new());
    let (mut used_built_ins, mut globals, mut constant_ids) =
        (FxHashMap::default(), FxHashSet::default(), FxHashMap::default());
    let mut feedback_buffer = 0;
    for &item in items(db, unit) {
        let header = check_header(db, item);
        header
            .symbols
            .iter()
            .for_each(|(_, symbol)| survey.note_feedback_defaults(symbol, &mut feedback_buffer));
        survey.check_redeclarations(&header.symbols, &header.facts, &used_built_ins);
        for variable in header.symbols.iter().filter_map(|(_, symbol)| symbol.as_variable()) {
            survey.check_constant_id(variable, &mut constant_ids);
            if let Some(global) = variable.global().filter(|global| globals.insert(&global.name)) {
                survey.globals.push((global.clone(), variable.clone()));
            }
        }
        let body = (item.kind(db) == ItemKind::Function).then(|| body_facts(db, item));
        calls.extend(
            header.signature().zip(body).map(|(signature, body)| (&signature.symbol, &body.calls[..])),
        );
        for facts in std::iter::once(&header.facts).chain(body) {
            facts.settings.iter().for_each(|setting| survey.add_setting(*setting));
            for (name, span) in &facts.built_ins {
                used_built_ins.entry(name.clone()).or_insert(*span);
            }
            all_facts.push(facts);
        }
    }
    let dialect = unit_dialect(db, unit);
    survey.adjustments.is_all_invariant = is_all_invariant(db, unit);
    survey.adjustments.has_precise_members = all_facts.iter().any(|facts| facts.has_precise_members);
    for (part, words, _) in all_facts.iter().flat_map(|facts| &facts.requalified) {
        *survey.adjustments.words.entry(part.clone()).or_default() |= *words;
    }
    survey.adjustments.rooms = all_facts.iter().flat_map(|facts| &facts.open_blocks).cloned().collect();
    // Up to Vulkan 1.2, drivers keep a killed invocation running for as long as its neighbours need it.
    survey.adjustments.discard_demotes = matches!(dialect.env, Some(TargetEnv::Vulkan(3..)))
        && all_facts.iter().any(|facts| facts.needs_helpers);
    survey.bindless = all_facts.iter().find_map(|facts| facts.bindless);
    survey.adjustments.is_bindless = survey.bindless.is_some();
    survey.capabilities = all_facts.iter().flat_map(|facts| &facts.capabilities).copied().collect();
    survey.size_arrays(&all_facts, &used_built_ins, dialect);
    survey.check_interface(dialect);
    survey.check_derivative_groups();
    survey.assign_slots(&used_built_ins, dialect, &unit.options(db).slots);
    let subroutines: Vec<_> = all_facts.iter().filter_map(|facts| facts.subroutine.as_ref()).collect();
    let reached = survey.number_subroutines(db, unit, &subroutines);
    calls.extend(reached.iter().map(|(ty, functions)| (ty, &functions[..])));
    survey.diagnostics.extend(recursion::find(&calls));
    survey
}

impl Survey {
    fn error(&mut self, code: Code, at: Span, message: String, other: Span, label: &str) {
        let error = Diagnostic::error(code, at, message);
        self.diagnostics.push(if other.is_none() { error } else { error.with_label(other, label) });
    }

    /// Derivatives are taken within groups of four invocations, which must fill the workgroup.
    fn check_derivative_groups(&mut self) {
        let size = crate::check::layout::workgroup_size(&self.settings);
        let [Some(x), Some(y), Some(z)] =
            size.map_or([Some(1); 3], |size| size.map(|extent| extent.as_uint()))
        else {
            return;
        };
        for setting in &self.settings {
            let need = match setting.meaning {
                Meaning::Mode(lanescope_ir::ExecutionMode::DerivativeGroupQuadsKHR, _)
                    if (x | y) % 2 != 0 =>
                {
                    "an even `local_size_x` and `local_size_y`"
                }
                Meaning::Mode(lanescope_ir::ExecutionMode::DerivativeGroupLinearKHR, _)
                    if x.wrapping_mul(y).wrapping_mul(z) % 4 != 0 =>
                {
                    "a workgroup whose size is a multiple of 4"
                }
                _ => continue,
            };
            self.diagnostics.push(Diagnostic::error(
                Code::InvalidLayout,
                setting.span,
                format!("`{}` needs {need}", setting.name),
            ));
        }
    }

    fn add_setting(&mut self, setting: Setting) {
        let is_rival = |other: &&Setting| match (setting.meaning, other.meaning) {
            (Meaning::Mode(_, Group::Repeatable), _) => {
                (other.meaning, other.value) == (setting.meaning, setting.value)
            }
            (Meaning::Mode(_, group), Meaning::Mode(_, other)) if group != Group::Alone => group == other,
            (meaning, other) => meaning == other,
        };
        match self.settings.iter().find(is_rival).copied() {
            None => self.settings.push(setting),
            Some(other) if (other.meaning, other.value) == (setting.meaning, setting.value) => {}
            Some(other) => self.error(
                Code::InvalidLayout,
                setting.span,
                format!("`{}` contradicts an earlier layout", setting.name),
                other.span,
                "the earlier one",
            ),
        }
    }

    /// A built-in cannot change once code has used it.
    fn check_redeclarations(
        &mut self,
        symbols: &[(Key, Symbol)],
        facts: &UnitFacts,
        used: &FxHashMap<Name, Span>,
    ) {
        let mut clash = |name: &str, span: Span| {
            let first_use = used.get(name)?;
            self.error(
                Code::Redeclared,
                span,
                format!("`{name}` cannot be redeclared after it is used"),
                *first_use,
                "used here",
            );
            Some(())
        };
        if let Some((Key::Name(name), Symbol::Block(storage, span))) = symbols.first()
            && name.starts_with("gl_")
        {
            let blocks =
                variables::BLOCKS.iter().filter(|block| block.name == name && block.storage == *storage);
            let members = variables::ALL
                .iter()
                .filter(|row| row.kind == Kind::PerVertex && *storage == Storage::Out)
                .map(|row| row.name);
            blocks.filter_map(|block| block.instance).chain(members).find_map(|name| clash(name, *span));
        } else if !facts.settings.is_empty()
            || symbols.iter().any(|(key, _)| key.name().is_some_and(|name| name == "gl_FragCoord"))
        {
            symbols.iter().find_map(|(key, symbol)| clash(key.name()?, symbol.as_variable()?.span));
        }
    }

    fn check_constant_id(&mut self, variable: &Variable, seen: &mut FxHashMap<u32, Span>) {
        let Binding::Constant(constant) = &variable.binding else { return };
        let Some(SpecKind::Input { name, id, .. }) = constant.as_spec().map(|spec| &spec.kind) else {
            return;
        };
        if *name != variable.name {
            return;
        }
        self.spec_constants.push(constant.clone());
        if let Some(other) = seen.insert(*id, variable.span) {
            self.error(
                Code::InvalidLayout,
                variable.span,
                format!("the `constant_id` {id} is taken"),
                other,
                "by this constant",
            );
        }
    }
}
