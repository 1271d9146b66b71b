//! Which query answers each question about a unit in a foreign language.

use std::borrow::Cow;
use std::sync::Arc;

use lanescope_foreign::declaration;
use lanescope_ir::interface::StageInterface;
use lanescope_ir::{Function, Module, Name};
use lanescope_language::editor::{Description, Editor};
use lanescope_language::{EntryInfo, FunctionInfo, Language, LoadFile, Unit};
use lanescope_source::{Anchor, Code, Db, Diagnostic, File, Location, Span};

use super::files::{self, outline};
use super::kind::Kind;
use super::queries;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Foreign {
    kind: Kind,
    unit: Unit,
}

impl Foreign {
    pub(crate) fn of(db: &dyn Db, unit: Unit) -> Foreign {
        Foreign { kind: Kind::of(db, unit), unit }
    }

    /// The IR, even if it cannot be linked.
    fn unlinked(self, db: &dyn Db) -> Option<&Module> {
        queries::module(db, self.unit).as_ref()?.as_ref().ok()
    }

    fn no_entry_point(self) -> &'static str {
        match self.kind {
            Kind::Wgsl => "there is no entry point: mark a function `@vertex`, `@fragment` or `@compute`",
            Kind::Slang | Kind::Hlsl => {
                "there is no entry point: mark a function `[shader(\"STAGE\")]`, or name it with `--entry` and `--stage`"
            }
        }
    }
}

impl Language for Foreign {
    fn name(&self) -> &'static str {
        self.kind.name()
    }

    fn unit(&self) -> Unit {
        self.unit
    }

    fn check(&self, db: &dyn Db) -> Vec<Diagnostic<Location>> {
        let mut reports = queries::reports(db, self.unit);
        if let Some(Err(fault)) = queries::module(db, self.unit) {
            let note =
                "the compiler took the source, and lanescope cannot read the SPIR-V that it made of this";
            reports.push(self.resolve(db, fault.clone().with_note(note)));
        }
        reports
    }

    fn module<'db>(&self, db: &'db dyn Db) -> Result<Cow<'db, Module>, Vec<Diagnostic>> {
        let module = self.unlinked(db).ok_or_else(Vec::new)?;
        let no_entry_point = module.entry_points.is_empty().then(|| self.no_entry_point());
        match queries::compiled(db, self.unit).link_error.as_deref().or(no_entry_point) {
            Some(message) => Err(vec![Diagnostic::error(Code::Link, Span::NONE, message)]),
            None => Ok(Cow::Borrowed(module)),
        }
    }

    fn locate(&self, db: &dyn Db, span: Span) -> Option<Location> {
        queries::locate(db, self.unit, span)
    }

    fn load_files(&self, db: &dyn Db, load: LoadFile<'_>) {
        files::find(db, self.unit, load);
    }

    fn included_files<'db>(&self, db: &'db dyn Db) -> &'db [File] {
        files::included(db, self.unit)
    }

    fn editor(&self) -> &dyn Editor {
        self
    }

    /// While there is an error they are the root's, by its outline, so that an editor can keep a function's view.
    fn functions(&self, db: &dyn Db) -> Vec<FunctionInfo> {
        let Some(module) = self.unlinked(db) else {
            let root = outline(db, self.unit.root(db));
            let of_name = |name: std::ops::Range<u32>| {
                let span = Span { anchor: Anchor::FILE, start: name.start, end: name.end };
                FunctionInfo::of_symbol(&Name::from(root.slice(name)), span)
            };
            return root.heads().iter().map(|head| of_name(root.name_of(head))).collect();
        };
        let describe = |function: &Arc<Function>| {
            let at = self.locate(db, function.span)?;
            let outline = outline(db, at.file);
            let head = outline.head_at(at.start).filter(|head| outline.name_of(head).start == at.start)?;
            let (name, signature) = (outline.slice(at.start..at.end).into(), outline.signature_of(head));
            Some((at, FunctionInfo { name, symbol: function.name.clone(), span: function.span, signature }))
        };
        let mut all: Vec<_> = module.functions.values().filter_map(describe).collect();
        all.sort_by_key(|(at, _)| (at.file.path(db), at.start));
        all.into_iter().map(|(_, function)| function).collect()
    }

    fn function_at(&self, db: &dyn Db, file: File, offset: u32) -> Option<FunctionInfo> {
        let outline = outline(db, file);
        let name = outline.name_of(outline.head_at(offset)?);
        let head = Location { file, start: name.start, end: name.end };
        self.functions(db).into_iter().find(|function| self.locate(db, function.span) == Some(head))
    }

    fn function(&self, db: &dyn Db, symbol: &str) -> Option<Arc<Function>> {
        self.unlinked(db)?.functions.get(symbol).cloned()
    }

    /// A global is at its declaration if the root has that, and otherwise at its first use.
    fn interface<'db>(&self, db: &'db dyn Db, entry: usize) -> Option<StageInterface<'db>> {
        let (module, root) = (self.unlinked(db)?, self.unit.root(db));
        let (entry, outline) = (module.entry_points.get(entry)?, outline(db, root));
        let mut interface = StageInterface::of_module(module, entry, self.target_env(db));
        let at = self.locate(db, module.functions[&entry.function].span).filter(|at| at.file == root);
        let head = at.and_then(|at| outline.head_at(at.start));
        for (global, span) in &mut interface.globals {
            if let Some(name) = head.and_then(|head| declaration(outline, head, global)) {
                *span = Span { anchor: Anchor::FILE, start: name.start, end: name.end };
            }
        }
        Some(interface)
    }

    fn entry_points(&self, db: &dyn Db) -> Vec<EntryInfo> {
        self.unlinked(db).iter().flat_map(|module| &module.entry_points).map(EntryInfo::from).collect()
    }
}

impl Editor for Foreign {
    /// The language's own server says what a name is. This only marks a place for what the IR has to add.
    fn describe(&self, db: &dyn Db, file: File, offset: u32) -> Option<(Location, Description)> {
        let name = outline(db, file).callee_at(offset)?;
        Some((Location { file, start: name.start, end: name.end }, Description::default()))
    }

    /// A compiler's columns are not exact, so these are all the instructions of the statement.
    fn built_ins_at(&self, db: &dyn Db, file: File, offset: u32) -> Vec<Span> {
        let outline = outline(db, file);
        let name = outline.callee_at(offset).map_or("", |name| outline.slice(name));
        let is_subgroup_operation =
            ["Wave", "Quad", "subgroup", "quad"].iter().any(|it| name.starts_with(it));
        let around = self.function_at(db, file, offset).filter(|_| is_subgroup_operation);
        let Some(function) = around.and_then(|it| self.function(db, &it.symbol)) else { return Vec::new() };
        let statement = outline.statement_around(offset);
        let is_here = |&span: &Span| {
            self.locate(db, span).is_some_and(|at| at.file == file && statement.contains(&at.start))
        };
        let mut spans: Vec<_> = function.walk().map(|inst| function[inst].loc.span).filter(is_here).collect();
        spans.dedup();
        spans
    }
}
