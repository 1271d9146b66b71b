//! The state of one pass over a unit, and its handling of the code between directives.

use std::cell::Cell;
use std::path::Path;
use std::sync::Arc;

use lanescope_ir::{Stage, TargetEnv};
use lanescope_language::UnitOptions;
use lanescope_source::{Code, Db, Diagnostic, File, Location};
use rustc_hash::FxHashSet;

use super::chunk::{Chunk, lines};
use super::dialect::predefined_value;
use super::expand::{Expansion, MAX_UNIT_EXPANSION_TOKENS, Mode, Unfinished, expand};
use super::lexer::{Place, Run};
use super::macros::{Fault, Macro, MacroTable};
use super::output::{Piece, Preprocessed, Site, SourceName};
use super::run_key::{RunKey, expand_run};
use super::stage::stage_from_macro;
use crate::dialect::{Dialect, Profile};
use crate::extension::ExtensionSet;
use crate::token::{TokenKind, Tokens};

/// How many diagnostics a unit may have before preprocessing stops.
const MAX_DIAGNOSTICS: usize = 10_000;
/// How often a run is expanded to learn which macros its `##`s name, before it is given them all.
const PASTE_ROUNDS: usize = 8;

/// What a pass starts from. The code may show it to be wrong, which can take another pass.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Assumed {
    pub stage: Option<Stage>,
    pub env: Option<TargetEnv>,
    /// Until a `#version` says otherwise.
    pub version: (u16, Profile),
}

pub(super) struct State<'db> {
    pub db: &'db dyn Db,
    pub options: &'db UnitOptions,
    pub output: Preprocessed<'db>,
    pub macros: MacroTable,
    /// The stage whose macro is predefined.
    pub stage: Option<Stage>,
    /// A macro was looked up whose value depends on the stage or the API.
    pub has_asked_for_assumptions: Cell<bool>,
    pub pragma_stage: Option<Stage>,
    pub version: Option<Location>,
    /// The files being read, each with the generation of the macros when it was entered.
    pub open_files: Vec<(File, u32)>,
    pub once_only: FxHashSet<&'db Path>,
    pub included_bytes: usize,
    /// The last marker, in this file or another, started a section of another shader.
    pub is_in_other_section: bool,
    /// Set when a limit is reached.
    pub stopped: bool,
    reported: FxHashSet<(Location, String)>,
    expansion_cost: usize,
    call: Option<Call>,
}

/// A macro call that began in an earlier run of the same file. Its places are offsets in that file.
struct Call {
    tokens: Tokens,
    places: Vec<Place>,
    open_parens: usize,
    site: Site,
}

impl Call {
    fn append(&mut self, run: &Run, from: usize, site: Site) {
        self.tokens.append(&run.tokens, from..run.tokens.len());
        self.places.extend(run.places[from..].iter().map(|place| place.shifted(site.offset)));
    }

    /// Follows the parentheses of the tokens that come next, to see whether they end the call.
    fn ends_in(&mut self, tokens: &Tokens) -> bool {
        tokens.kinds().iter().any(|kind| {
            match kind {
                TokenKind::OpenParen => self.open_parens += 1,
                TokenKind::CloseParen => self.open_parens = self.open_parens.saturating_sub(1),
                _ => {}
            }
            self.open_parens == 0
        })
    }
}

impl<'db> State<'db> {
    pub(super) fn new(db: &'db dyn Db, options: &'db UnitOptions, assumed: Assumed) -> State<'db> {
        let Assumed { stage, env, version: (version, profile) } = assumed;
        let dialect = Dialect {
            version,
            profile,
            stage: stage.unwrap_or(Stage::Fragment),
            env,
            extensions: ExtensionSet::default(),
            pragmas: Default::default(),
            open_slots: options.open_slots,
            unsupported_extension: None,
        };
        State {
            db,
            options,
            output: Preprocessed { dialects: vec![Arc::new(dialect)], ..Preprocessed::default() },
            macros: MacroTable::new(),
            stage,
            has_asked_for_assumptions: Cell::new(false),
            pragma_stage: None,
            version: None,
            open_files: Vec::new(),
            once_only: FxHashSet::default(),
            included_bytes: 0,
            is_in_other_section: false,
            stopped: false,
            reported: FxHashSet::default(),
            expansion_cost: 0,
            call: None,
        }
    }

    pub(super) fn dialect(&self) -> &Dialect {
        &self.output.dialects[self.output.dialects.len() - 1]
    }

    pub(super) fn report(&mut self, site: Site, mut diagnostic: Diagnostic<Location>) {
        if self.stopped || !self.reported.insert((diagnostic.at, diagnostic.message.clone())) {
            return;
        }
        if self.output.diagnostics.len() == MAX_DIAGNOSTICS {
            let message = format!("the preprocessor stopped at its limit of {MAX_DIAGNOSTICS} diagnostics");
            diagnostic = Diagnostic::error(Code::Limit, diagnostic.at, message);
            self.stopped = true;
        }
        diagnostic.labels.extend(self.output.include_chain(site.inclusion));
        self.output.diagnostics.push(diagnostic);
    }

    pub(super) fn report_fault(&mut self, site: Site, run: &Run, fault: Fault) {
        self.report(site, fault.map(|tokens| site.locate(run, tokens)));
    }

    pub(super) fn stop(&mut self, site: Site, at: Location, message: String) {
        self.report(site, Diagnostic::error(Code::Limit, at, message));
        self.stopped = true;
    }

    fn predefined(&self, name: &str, site: Site) -> Option<Macro> {
        let mark = self.output.inclusions[site.inclusion].line_marks.last();
        let value = match name {
            "__LINE__" => {
                let first_line = mark.map_or(1, |mark| mark.first_line);
                return Some(Macro::line(first_line + lines(self.db, site.file).line_of(site.offset)));
            }
            "__FILE__" => match mark.and_then(|mark| mark.source.as_ref()) {
                Some(SourceName::Path(path)) => format!("\"{path}\""),
                Some(SourceName::Number(number)) => number.to_string(),
                None => "0".into(),
            },
            _ if let Some(stage) = stage_from_macro(name) => {
                self.has_asked_for_assumptions.set(true);
                (self.stage == Some(stage)).then(|| "1".into())?
            }
            _ => {
                self.has_asked_for_assumptions.update(|has| has || name == "VULKAN");
                predefined_value(self.dialect(), name)?.to_string()
            }
        };
        Some(Macro::constant(name, &value))
    }

    pub(super) fn is_defined(&self, name: &str, site: Site) -> bool {
        self.macros.get(name, &|name| self.predefined(name, site)).is_some()
    }

    /// Calls `attempt` with the macros that a run reaches, and again if pasting finds more.
    fn expand_with(
        &mut self,
        run: &Run,
        site: Site,
        mut attempt: impl FnMut(Vec<Arc<Macro>>) -> Option<Arc<Expansion>>,
    ) -> Option<Arc<Expansion>> {
        let predefined = |name: &str| self.predefined(name, site);
        let (mut known, mut rounds, mut cost) = (Vec::new(), 0, 0);
        let expansion = loop {
            let macros = self.macros.reachable(run, known.clone(), &predefined);
            cost += macros.len();
            let expansion = attempt(macros)?;
            cost += expansion.cost;
            let named: Vec<_> =
                expansion.pasted.iter().filter_map(|name| self.macros.get(name, &predefined)).collect();
            if named.is_empty() || cost > MAX_UNIT_EXPANSION_TOKENS {
                break expansion;
            }
            known.extend(named);
            rounds += 1;
            if rounds == PASTE_ROUNDS {
                known.extend(self.macros.all());
            }
        };
        for fault in &expansion.faults {
            self.report_fault(site, run, fault.clone());
        }
        self.expansion_cost += cost;
        if self.expansion_cost > MAX_UNIT_EXPANSION_TOKENS {
            let message =
                format!("macros expand to more than the limit of {MAX_UNIT_EXPANSION_TOKENS} tokens in all");
            let last = expansion.origins.last().map_or(0..1, |origin| origin.range());
            self.stop(site, site.locate(run, last), message);
            return None;
        }
        Some(expansion)
    }

    /// Expands a run that is in no chunk, so without caching. `None` if a limit stopped it.
    pub(super) fn expand_now(&mut self, run: &Run, site: Site, mode: Mode) -> Option<Arc<Expansion>> {
        let db = self.db;
        let line_of = |token: usize| {
            let lines = lines(db, site.file);
            lines.line_of(site.offset + run.places[token].start) - lines.line_of(site.offset)
        };
        self.expand_with(run, site, |macros| Some(Arc::new(expand(db, &run.tokens, &macros, mode, &line_of))))
    }

    /// Takes in the code that is a segment of a chunk.
    pub(super) fn code(&mut self, chunk: Chunk<'db>, segment: usize, run: &Arc<Run>, site: Site) {
        if let Some(call) = &mut self.call {
            call.append(run, 0, site);
            if call.ends_in(&run.tokens) {
                self.expand_call(Mode::Open);
            }
            return;
        }
        let (db, mut key) = (self.db, None);
        let expansion = self.expand_with(run, site, |macros| {
            let has_macros = !macros.is_empty();
            let run_key = *key.insert(RunKey::new(db, chunk, segment, macros));
            has_macros.then(|| expand_run(db, run_key).clone())
        });
        self.put_out(run.clone(), expansion, key, site);
    }

    /// Directives may stand among a macro's arguments, but not between its name and its `(`.
    pub(super) fn before_directive(&mut self) {
        if self.call.as_ref().is_some_and(|call| call.open_parens == 0) {
            self.expand_call(Mode::Closed);
        }
    }

    /// Expands the call that is being gathered, if there is one.
    pub(super) fn expand_call(&mut self, mode: Mode) {
        if let Some(Call { tokens, places, site, .. }) = self.call.take() {
            let run = Arc::new(Run::new(tokens, places));
            let expansion = self.expand_now(&run, site, mode);
            self.put_out(run, expansion, None, site);
        }
    }

    fn put_out(
        &mut self,
        run: Arc<Run>,
        expansion: Option<Arc<Expansion>>,
        run_key: Option<RunKey<'db>>,
        site: Site,
    ) {
        if self.stopped {
            return;
        }
        if let Some(Unfinished { from, open_parens }) = expansion.as_ref().and_then(|found| found.unfinished)
        {
            let whole_file = Site { offset: 0, ..site };
            let call = Call { tokens: Tokens::default(), places: Vec::new(), open_parens, site: whole_file };
            self.call.insert(call).append(&run, from, site);
        }
        let (start, dialect) = (self.output.token_count(), self.output.dialects.len() - 1);
        let piece = Piece { start, dialect, run_key, run, expansion, site };
        if !piece.tokens().is_empty() {
            self.output.pieces.push(piece);
        }
    }
}
