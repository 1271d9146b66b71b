//! The directives that need no other file and do not nest.

use std::sync::Arc;

use lanescope_language::VersionRule;
use lanescope_source::{Code, Diagnostic, Location};

use super::chunk::lines;
use super::condition::Evaluator;
use super::dialect::{self, end_of_line};
use super::expand::Mode;
use super::lexer::{Run, lex};
use super::macros::{Fault, Macro, expected, fault};
use super::output::{Definition, KeptDirective, LineMark, Site, SourceName};
use super::stage::stage_from_pragma;
use super::state::State;
use crate::dialect::{Dialect, Pragmas};
use crate::extension::Extension;
use crate::token::{TokenKind, Tokens};

/// A directive's line, from its `#`, and where it is.
#[derive(Clone, Copy)]
pub(super) struct Directive<'a> {
    pub run: &'a Run,
    pub site: Site,
}

impl<'a> Directive<'a> {
    pub(super) fn tokens(self) -> &'a Tokens {
        &self.run.tokens
    }

    pub(super) fn name(self) -> &'a str {
        self.run.tokens.text(1)
    }

    pub(super) fn location(self) -> Location {
        self.site.locate(self.run, 0..self.tokens().len())
    }

    pub(super) fn macro_name(self) -> Result<&'a str, Fault> {
        match self.tokens().kind(2) {
            TokenKind::Identifier => Ok(self.tokens().text(2)),
            _ => Err(expected("a macro name", self.tokens(), 2)),
        }
    }
}

impl State<'_> {
    /// Defines the macros of the unit's options, and reports what is wrong with them `at`.
    pub(super) fn define_options(&mut self, site: Site, at: Location) {
        for (name, value) in &self.options.defines {
            let line = format!("#define {name} {value}").replace(['\n', '\r'], " ");
            match Macro::parse(&lex(&line).runs[0]) {
                Ok(definition) => {
                    drop(self.macros.set(&definition.name.clone(), Some(&Arc::new(definition))))
                }
                Err(fault) => {
                    let message = format!("cannot define `{name}` as the options ask: {}", fault.message);
                    self.report(site, Diagnostic::error(Code::Preprocessor, at, message));
                }
            }
        }
        self.options.undefines.iter().for_each(|name| _ = self.macros.set(name, None));
    }

    pub(super) fn define(&mut self, directive: Directive, definition: &Arc<Macro>) -> Result<(), Fault> {
        let (name, before) = (&definition.name, self.output.token_count());
        let location = directive.site.locate(directive.run, 2..3);
        if self.macros.set(name, Some(definition)).is_some() {
            let mut error = Diagnostic::error(
                Code::Preprocessor,
                location,
                format!("macro `{name}` is already defined differently"),
            );
            error = match self.output.definition(name, before) {
                Some(earlier) => error.with_label(earlier, "the earlier definition"),
                None => error.with_note("the earlier definition is in the options"),
            };
            self.report(directive.site, error);
        }
        self.output.definitions.push(Definition { name: name.clone(), before, location });
        check_reserved(name, self.dialect())
    }

    pub(super) fn undefine(&mut self, directive: Directive) -> Result<(), Fault> {
        let name = directive.macro_name()?;
        self.macros.set(name, None);
        end_of_line(directive.tokens(), 3)?;
        check_reserved(name, self.dialect())
    }

    /// Expands the rest of a directive, for `read` to read. `None` if that gave an error, now reported.
    pub(super) fn read_expanded<T>(
        &mut self,
        directive: Directive,
        mode: Mode,
        read: impl FnOnce(&Tokens, Evaluator) -> Result<T, Fault>,
    ) -> Option<T> {
        let Directive { run, site } = directive;
        let operands = Run::new(run.tokens.slice(2..run.tokens.len()), run.places[2..].to_vec());
        let expansion = self.expand_now(&operands, site, mode).filter(|found| found.faults.is_empty())?;
        let written = |token: usize| match expansion.origins.get(token) {
            Some(origin) => origin.range().start + 2..origin.range().end + 2,
            None => run.tokens.len()..run.tokens.len() + 1,
        };
        // An engine may define what the shader does not.
        let needs_definitions = self.dialect().is_es() && self.options.framing.is_none();
        read(&expansion.tokens, Evaluator::new(&expansion.tokens, needs_definitions))
            .map_err(|fault| self.report_fault(site, run, fault.map(|tokens| written(tokens.start))))
            .ok()
    }

    pub(super) fn line(&mut self, directive: Directive) {
        let Some((number, source)) = self.read_expanded(directive, Mode::Closed, read_line) else { return };
        // Early desktop versions give the number to the directive's own line.
        let is_early = !self.dialect().is_es() && self.dialect().version < 330;
        let end = directive.location().end;
        let next_line = lines(self.db, directive.site.file).line_of(end) + 1;
        let marks = &mut self.output.inclusions[directive.site.inclusion].line_marks;
        let source = source.or_else(|| marks.last()?.source.clone());
        let first_line = i64::from(number) + i64::from(is_early) - next_line;
        marks.push(LineMark { offset: end + 1, first_line, source });
    }

    /// `is_first` says that no token precedes it in the root or the preamble.
    pub(super) fn version(&mut self, directive: Directive, is_first: bool) -> Result<(), Fault> {
        let at = directive.location();
        if let Some(earlier) = self.version {
            if earlier != at || !is_first {
                let error = Diagnostic::error(Code::Preprocessor, at, "a shader has only one `#version`");
                self.report(directive.site, error.with_label(earlier, "the other one"));
            }
            return Ok(());
        }
        self.version = Some(at);
        if matches!(self.options.version, VersionRule::Forced(_)) {
            self.keep(directive);
            return Ok(());
        }
        self.change_dialect(directive, dialect::version)?;
        // A loader may have cut away or trimmed what comes before it.
        let on_first_line =
            || self.options.framing.is_some() || lines(self.db, at.file).line_of(at.start) == 0;
        if !is_first {
            Err(Diagnostic::error(
                Code::Preprocessor,
                0..2,
                "`#version` must come before everything but comments",
            ))
        } else if self.dialect().is_es() && self.dialect().version >= 300 && !on_first_line() {
            Err(Diagnostic::error(
                Code::Preprocessor,
                0..2,
                "`#version` must be on the first line in GLSL ES",
            ))
        } else {
            Ok(())
        }
    }

    pub(super) fn change_dialect(
        &mut self,
        directive: Directive,
        change: fn(&mut Dialect, &Tokens) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        self.keep(directive);
        let mut dialect = self.dialect().clone();
        let result = change(&mut dialect, directive.tokens());
        self.output.dialects.push(Arc::new(dialect));
        result
    }

    fn keep(&mut self, directive: Directive) {
        let (before, tokens) = (self.output.token_count(), directive.run.tokens.clone());
        self.output.directives.push(KeptDirective { before, tokens, location: directive.location() });
    }

    pub(super) fn pragma(&mut self, directive: Directive) -> Result<(), Fault> {
        let words: Vec<&str> = directive.tokens().iter().skip(2).map(|(_, text)| text).collect();
        if words == ["once"] {
            self.once_only.insert(directive.site.file.real_path(self.db));
            return Err(Diagnostic::warning(Code::NotPortable, 0..3, "`#pragma once` is not portable")
                .with_note("other GLSL compilers ignore it; an `#ifndef` guard works in all of them"));
        }
        self.keep(directive);
        match words[..] {
            ["STDGL", "invariant", "(", "all", ")"] => self.output.all_invariant = true,
            [name] if let Some(pragma) = Pragmas::named(name) => {
                let dialect = Dialect { pragmas: self.dialect().pragmas | pragma, ..self.dialect().clone() };
                self.output.dialects.push(dialect.into());
            }
            ["shader_stage", "(", name, ")"] => {
                let stage =
                    stage_from_pragma(name).ok_or_else(|| fault(4, format!("there is no stage `{name}`")))?;
                if *self.pragma_stage.get_or_insert(stage) != stage {
                    return Err(fault(4, "an earlier `#pragma shader_stage` names another stage"));
                }
            }
            ["shader_stage", ..] => return Err(fault(2, "expected `shader_stage(NAME)`")),
            ["optimize" | "debug", "(", _, ")"] => {}
            [name @ ("optimize" | "debug"), ..] => {
                return Err(fault(2, format!("expected `{name}(on)` or `{name}(off)`")));
            }
            _ => {}
        }
        Ok(())
    }
}

fn read_line(tokens: &Tokens, mut evaluator: Evaluator) -> Result<(u32, Option<SourceName>), Fault> {
    let number = |evaluator: &mut Evaluator| {
        let at = evaluator.position;
        if tokens.kind(at) == TokenKind::Identifier {
            return Err(expected("a number", tokens, at));
        }
        u32::try_from(evaluator.expression()?).map_err(|_| fault(at, "`#line` takes no negative number"))
    };
    let line = number(&mut evaluator)?;
    let source = match (tokens.kind(evaluator.position), tokens.text(evaluator.position)) {
        (TokenKind::End, _) => None,
        (TokenKind::String, quoted) => {
            evaluator.position += 1;
            Some(SourceName::Path(quoted[1..quoted.len() - 1].into()))
        }
        _ => Some(SourceName::Number(number(&mut evaluator)?)),
    };
    end_of_line(tokens, evaluator.position).map(|()| (line, source))
}

/// What is wrong with defining or undefining `name`, which may be only a warning.
fn check_reserved(name: &str, dialect: &Dialect) -> Result<(), Fault> {
    // This extension exists so that headers can implement other extensions, macros and all.
    let is_free = || Extension::from_name("GL_EXT_spirv_intrinsics").is_some_and(|found| dialect.has(found));
    if name == "defined" {
        Err(fault(2, "`defined` cannot be the name of a macro"))
    } else if name.starts_with("GL_") && !is_free() {
        Err(fault(2, "macro names that start with `GL_` are reserved"))
    } else if name.contains("__") && !is_free() {
        let is_predefined = matches!(name, "__LINE__" | "__FILE__" | "__VERSION__");
        let is_error = dialect.is_es() && (dialect.version < 300 || is_predefined);
        let report = if is_error { Diagnostic::error } else { Diagnostic::warning };
        Err(report(Code::ReservedName, 2..3, "macro names that contain `__` are reserved"))
    } else {
        Ok(())
    }
}
