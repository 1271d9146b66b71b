//! Reads a unit's files in order, following `#if` and `#include`.

use std::path::Path;

use lanescope_language::VersionRule;
use lanescope_source::{Code, Contents, Diagnostic, File, Location};

use super::chunk::{Segment, lex_chunk};
use super::dialect::{self, end_of_line};
use super::directive::Directive;
use super::expand::Mode;
use super::macros::{Fault, expected, fault};
use super::output::{Inclusion, Site};
use super::state::State;
use super::{branches, include};
use crate::token::TokenKind;

/// How deeply `#include`s may nest.
const MAX_INCLUDE_DEPTH: usize = 200;
/// How much text a unit may include, counting a file each time and skipped groups hardly at all.
const MAX_INCLUDED_BYTES: usize = 32 << 20;
/// What an `#include` and a directive or skipped run count for at least.
const INCLUDE_BYTES: usize = 256;
const SEGMENT_BYTES: usize = 8;

/// An `#if` whose `#endif` is still to come.
struct Conditional {
    opened_at: Location,
    is_active: bool,
    /// No later branch can be taken.
    is_decided: bool,
    has_else: bool,
}

impl State<'_> {
    pub(super) fn read_unit(&mut self, root: File) {
        let site = self.enter(root, None);
        let start = Location { file: root, start: 0, end: 0 };
        self.check_readable(root, site, start);
        self.define_options(site, start);
        let prelude = self.options.framing.as_ref().and_then(|framing| framing.prelude.as_ref());
        for path in prelude.into_iter().chain(&self.options.preamble) {
            self.read_version_ahead(site);
            let preamble = self.db.loaded_file(path);
            self.check_readable(preamble, site, start);
            let preamble = self.enter(preamble, None);
            self.read_file(preamble);
        }
        self.read_file(site);
        let has_version = self.version.is_some()
            || self.options.version != VersionRule::Own
            || self.options.framing.is_some();
        if !has_version && matches!(root.contents(self.db), Contents::Text(_)) {
            let message =
                format!("there is no `#version`, so this is read as `#version {}`", self.dialect().version);
            self.output.diagnostics.insert(0, Diagnostic::warning(Code::MissingVersion, start, message));
        }
    }

    /// A `#version` that starts the root governs the preambles too.
    fn read_version_ahead(&mut self, root: Site) {
        let parts = self
            .parts(root.file, true)
            .into_iter()
            .filter(|(marker, _)| marker.is_none_or(|it| self.is_own(it)));
        let db = self.db;
        let first = parts
            .flat_map(|(_, chunks)| chunks)
            .find_map(|&(offset, chunk)| Some((offset, lex_chunk(db, chunk).segments.first()?)));
        if let Some((offset, Segment::Directive(run))) = first
            && run.tokens.text(1) == "version"
        {
            self.directive(Directive { run, site: Site { offset, ..root } }, &mut Vec::new(), true);
        }
    }

    fn check_readable(&mut self, file: File, site: Site, at: Location) {
        let reason = match file.contents(self.db) {
            Contents::Text(_) => return,
            Contents::Binary(_) => "it is not text",
            Contents::Missing => "there is no such file",
            Contents::Unreadable(reason) => reason,
        };
        self.report(
            site,
            Diagnostic::error(
                Code::Unreadable,
                at,
                format!("cannot read `{}`: {reason}", file.path(self.db).display()),
            ),
        );
    }

    fn enter(&mut self, file: File, parent: Option<(usize, Location)>) -> Site {
        self.output.inclusions.push(Inclusion { file, parent, line_marks: Vec::new(), inactive: Vec::new() });
        Site { file, offset: 0, inclusion: self.output.inclusions.len() - 1 }
    }

    fn read_file(&mut self, whole: Site) {
        let is_included = !self.open_files.is_empty();
        self.open_files.push((whole.file, self.macros.generation));
        let mut conditionals: Vec<Conditional> = Vec::new();
        let mut is_first = !is_included;
        let parts = self.parts(whole.file, whole.inclusion == 0).into_iter();
        'file: for (marker, &(offset, chunk)) in
            parts.flat_map(|(mut marker, chunks)| chunks.iter().map(move |it| (marker.take(), it)))
        {
            self.is_in_other_section = marker.map_or(self.is_in_other_section, |marker| !self.is_own(marker));
            let (site, lexed) = (Site { offset, ..whole }, lex_chunk(self.db, chunk));
            for (index, segment) in lexed.segments.iter().enumerate() {
                if self.stopped {
                    break 'file;
                } else if self.is_in_other_section {
                    break;
                }
                let is_active = conditionals.last().is_none_or(|last| last.is_active);
                if is_included {
                    let place = segment.run().place(0..usize::MAX);
                    self.included_bytes +=
                        SEGMENT_BYTES + usize::from(is_active) * (place.end - place.start) as usize;
                }
                match segment {
                    Segment::Directive(run) => {
                        let directive = Directive { run, site };
                        self.directive(directive, &mut conditionals, is_first);
                        self.note_activity(directive, is_active, &conditionals);
                    }
                    _ if !is_active => {}
                    Segment::Code(run) => self.code(chunk, index, run, site),
                    Segment::Define(run, definition) => {
                        self.before_directive();
                        let definition = definition.as_ref().map_err(|fault| Fault::clone(fault));
                        if let Err(fault) =
                            definition.and_then(|found| self.define(Directive { run, site }, found))
                        {
                            self.report_fault(site, run, fault);
                        }
                    }
                }
                is_first = false;
            }
            if let Some(start) = lexed.open_comment {
                let at = Location { file: site.file, start: offset + start, end: offset + start + 2 };
                self.report(
                    site,
                    Diagnostic::error(Code::Preprocessor, at, "this comment has no closing `*/`"),
                );
            }
        }
        self.expand_call(Mode::Closed);
        for conditional in conditionals {
            self.report(
                whole,
                Diagnostic::error(
                    Code::Preprocessor,
                    conditional.opened_at,
                    "this conditional has no `#endif`",
                ),
            );
        }
        self.open_files.pop();
    }

    /// Ends an inactive region at the directive that ends its branch, and starts one after any that skips.
    fn note_activity(&mut self, directive: Directive, was_active: bool, conditionals: &[Conditional]) {
        let (at, regions) =
            (directive.location(), &mut self.output.inclusions[directive.site.inclusion].inactive);
        let skipping = conditionals.iter().rev().take_while(|open| !open.is_active).take(2).count();
        let is_branch = matches!(directive.name(), "elif" | "else") && skipping < 2;
        if let Some(last) = regions.last_mut().filter(|_| !was_active && (skipping == 0 || is_branch)) {
            last.end = at.start;
        }
        if skipping > 0 && (was_active || is_branch) {
            regions.push(at.end..at.file.text(self.db).len() as u32);
        }
    }

    fn directive(&mut self, directive: Directive, conditionals: &mut Vec<Conditional>, is_first: bool) {
        self.db.unwind_if_revision_cancelled();
        self.before_directive();
        let is_active = conditionals.last().is_none_or(|last| last.is_active);
        let whole_line = 0..directive.tokens().len();
        let result = match directive.name() {
            "if" | "ifdef" | "ifndef" => {
                let holds = is_active && self.holds(directive);
                let (opened_at, is_decided) = (directive.location(), holds || !is_active);
                conditionals.push(Conditional { opened_at, is_active: holds, is_decided, has_else: false });
                Ok(())
            }
            "elif" | "else" | "endif" => self.continue_conditional(directive, conditionals),
            _ if !is_active => Ok(()),
            "" => Ok(()),
            "undef" => self.undefine(directive),
            "include" => self.include(directive),
            "version" => self.version(directive, is_first),
            "extension" => self.change_dialect(directive, dialect::extension),
            "pragma" => self.pragma(directive),
            "line" => {
                self.line(directive);
                Ok(())
            }
            "error" => Err(Diagnostic::error(
                Code::ErrorDirective,
                whole_line,
                format!("#{}", directive.run.text_from(1)),
            )),
            name => {
                Err(Diagnostic::error(Code::Preprocessor, 0..2, format!("there is no directive `#{name}`")))
            }
        };
        if let Err(fault) = result {
            self.report_fault(directive.site, directive.run, fault);
        }
    }

    /// Whether the condition of a directive holds. One with an error does not.
    fn holds(&mut self, directive: Directive) -> bool {
        if let Some(outcome) = branches::forced_outcome(self.db, self.options, directive.location()) {
            return outcome;
        }
        if matches!(directive.name(), "if" | "elif") {
            let value = self.read_expanded(directive, Mode::Condition, |tokens, mut evaluator| {
                let value = evaluator.expression()?;
                end_of_line(tokens, evaluator.position).map(|()| value)
            });
            return value.is_some_and(|value| value != 0);
        }
        if let Err(fault) = directive.macro_name().and_then(|_| end_of_line(directive.tokens(), 3)) {
            self.report_fault(directive.site, directive.run, fault);
        }
        self.is_defined(directive.tokens().text(2), directive.site) == (directive.name() == "ifdef")
    }

    fn continue_conditional(
        &mut self,
        directive: Directive,
        conditionals: &mut Vec<Conditional>,
    ) -> Result<(), Fault> {
        let name = directive.name();
        let Some(conditional) = conditionals.last_mut() else {
            return Err(Diagnostic::error(Code::Preprocessor, 0..2, format!("`#{name}` has no `#if`")));
        };
        if name == "endif" {
            conditionals.pop();
        } else if conditional.has_else {
            conditional.is_active = false;
            return Err(Diagnostic::error(
                Code::Preprocessor,
                0..2,
                format!("`#{name}` cannot follow `#else`"),
            ));
        } else {
            conditional.has_else = name == "else";
            conditional.is_active =
                !conditional.is_decided && (conditional.has_else || self.holds(directive));
            conditional.is_decided |= conditional.is_active;
        }
        if name == "elif" { Ok(()) } else { end_of_line(directive.tokens(), 2) }
    }

    fn include(&mut self, directive: Directive) -> Result<(), Fault> {
        self.expand_call(Mode::Closed);
        let (site, operand) = (directive.site, 2..directive.tokens().len());
        let written = header_name(directive)?;
        let name = &written[1..written.len() - 1];
        let loaded = |path: &Path| self.db.loaded_file(path);
        let file = include::find(self.db, self.options, site.file, &written, &loaded).map_err(|folders| {
            Diagnostic::error(Code::MissingInclude, operand.clone(), format!("cannot find `{name}`"))
                .with_note(format!("looked in {folders}"))
        })?;
        let at = site.locate(directive.run, operand.clone());
        self.output.includes.push((at, file));
        if self.once_only.contains(file.real_path(self.db)) {
            return Ok(());
        }
        // With the same macros as last time, no guard can end the recursion.
        if self.open_files.contains(&(file, self.macros.generation)) {
            return Err(Diagnostic::error(Code::Preprocessor, operand, format!("`{name}` includes itself"))
                .with_note("an `#ifndef` guard around its text would break the cycle"));
        }
        self.included_bytes += INCLUDE_BYTES;
        if self.open_files.len() > MAX_INCLUDE_DEPTH {
            self.stop(site, at, format!("includes nest more deeply than the limit of {MAX_INCLUDE_DEPTH}"));
        } else if self.included_bytes > MAX_INCLUDED_BYTES {
            self.stop(
                site,
                at,
                format!("the included text is over the limit of {} MiB", MAX_INCLUDED_BYTES >> 20),
            );
        } else {
            self.check_readable(file, site, at);
            let included = self.enter(file, Some((site.inclusion, at)));
            self.read_file(included);
        }
        Ok(())
    }
}

/// With its quotes or angle brackets.
fn header_name(directive: Directive) -> Result<String, Fault> {
    let tokens = directive.tokens();
    match tokens.kind(2) {
        TokenKind::String => end_of_line(tokens, 3)?,
        TokenKind::Less if tokens.kind(tokens.len() - 1) == TokenKind::Greater => {}
        TokenKind::Less => return Err(fault(2, "this `<` has no closing `>` at the end of the line")),
        _ => return Err(expected("`\"file\"` or `<file>`", tokens, 2)),
    }
    Ok(directive.run.text_from(2))
}
