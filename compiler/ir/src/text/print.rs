//! The printer's entry points, and the listing that ties its lines to the source.

use std::fmt;

use lanescope_source::Span;

use super::VERSION;
use super::notation::{quoted, symbol};
use super::print_body::BodyPrinter;
use super::print_type::Declarations;
use crate::Name;
use crate::function::{Function, Loc, Value};
use crate::immediate::Inst;
use crate::module::{EntryPoint, Module};

/// Printed IR.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Listing {
    pub text: String,
    /// One for each line of the text.
    pub lines: Vec<Line>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Line {
    /// Its span is [`Span::NONE`] for a line that no source made.
    pub loc: Loc,
    /// The function that the line is in, which `loc.inlined_at` and `inst` belong to.
    pub function: Option<Name>,
    /// The instruction that starts on the line.
    pub inst: Option<Inst>,
}

impl Line {
    pub fn span(&self) -> Span {
        self.loc.span
    }
}

/// What a comment is asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    Inst(Inst),
    /// A result or a parameter.
    Value(Value),
}

pub(super) type Comments<'a> = &'a dyn Fn(&Function, Origin) -> Option<String>;

#[derive(Clone, Copy, Default)]
pub struct Printer<'a> {
    comments: Option<Comments<'a>>,
    earlier: Option<&'a Module>,
}

impl<'a> Printer<'a> {
    /// A printer that ends each line with what `comments` says of its instruction and its values.
    pub fn with_comments(comments: &'a dyn Fn(&Function, Origin) -> Option<String>) -> Self {
        Printer { comments: Some(comments), earlier: None }
    }

    /// A printer for what passes made of `earlier`. Values keep the names that they have there, so the
    /// two listings differ only where the code does.
    pub fn after(earlier: &'a Module) -> Self {
        Printer { comments: None, earlier: Some(earlier) }
    }

    fn body(self, func: &Function, declarations: &mut Declarations) -> Listing {
        let mut printer = BodyPrinter::new(func, declarations, self.comments);
        if let Some(earlier) = self.earlier.and_then(|module| module.functions.get(&func.name)) {
            printer.keep_names_of(earlier);
        }
        printer.function()
    }

    /// A whole module, which is a valid `.lir` file.
    pub fn module(self, module: &Module) -> Listing {
        let mut declarations = Declarations::default();
        let entries: String =
            module.entry_points.iter().map(|entry| entry_point(&mut declarations, entry)).collect();
        let bodies: Vec<_> =
            module.functions.values().map(|func| self.body(func, &mut declarations)).collect();
        let kept = kept(&mut declarations, module);
        let mut facts: String = module.capabilities.iter().map(|it| format!("capability {it:?}\n")).collect();
        facts.extend(module.extensions.iter().map(|name| format!("extension {}\n", quoted(name))));
        facts.extend(module.source.map(|(language, version)| format!("source {language:?} {version}\n")));
        let sections =
            [format!("lir {VERSION}\n"), facts, declarations.types, declarations.globals, kept + &entries];
        Listing::join(sections.into_iter().map(Listing::plain).chain(bodies))
    }

    /// One function, after the declarations that it uses.
    pub fn function(self, func: &Function) -> Listing {
        let mut declarations = Declarations::default();
        let body = self.body(func, &mut declarations);
        Listing::join([Listing::plain(declarations.types), Listing::plain(declarations.globals), body])
    }

    /// Some instructions of a function, with what they contain. Values are named as they appear.
    pub fn insts(self, func: &Function, insts: &[Inst]) -> Listing {
        BodyPrinter::new(func, &mut Declarations::default(), self.comments).fragment(insts)
    }
}

fn kept(declarations: &mut Declarations, module: &Module) -> String {
    let mut names: Vec<_> = module.globals.iter().map(|global| declarations.global(global)).collect();
    names.extend(module.spec_constants.iter().map(|constant| declarations.constant(constant, false)));
    if names.is_empty() { String::new() } else { format!("keep {}\n", names.join(", ")) }
}

fn entry_point(declarations: &mut Declarations, entry: &EntryPoint) -> String {
    let mut facts = Vec::new();
    if let Some(size) = &entry.workgroup_size {
        let size = size.each_ref().map(|extent| declarations.constant(extent, false));
        facts.push(format!("workgroup_size {}", size.join(", ")));
    }
    for mode in &entry.modes {
        let literals: Vec<_> = mode.literals.iter().map(u32::to_string).collect();
        let literals = if literals.is_empty() { String::new() } else { format!("({})", literals.join(", ")) };
        facts.push(format!("mode {:?}{literals}", mode.kind));
    }
    if !entry.blend_equations.is_empty() {
        let equations: Vec<_> = entry.blend_equations.iter().map(|name| symbol(name).to_string()).collect();
        facts.push(format!("blend {}", equations.join(", ")));
    }
    if !entry.interface.is_empty() {
        let globals: Vec<_> = entry.interface.iter().map(|global| declarations.global(global)).collect();
        facts.push(format!("interface {}", globals.join(", ")));
    }
    let facts = if facts.is_empty() { String::new() } else { format!(" {{\n  {}\n}}", facts.join("\n  ")) };
    format!("entry {} {} = {}{facts}\n", entry.stage, symbol(&entry.name), symbol(&entry.function))
}

impl Listing {
    fn plain(text: String) -> Listing {
        Listing { lines: vec![Line::default(); text.lines().count()], text }
    }

    /// The sections that are not empty, with a blank line between each two.
    fn join(sections: impl IntoIterator<Item = Listing>) -> Listing {
        let mut whole = Listing::default();
        for section in sections.into_iter().filter(|section| !section.text.is_empty()) {
            if !whole.text.is_empty() {
                whole.text.push('\n');
                whole.lines.push(Line::default());
            }
            whole.text.push_str(&section.text);
            whole.lines.extend(section.lines);
        }
        whole
    }
}

impl fmt::Display for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&Printer::default().module(self).text)
    }
}

impl fmt::Display for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&Printer::default().function(self).text)
    }
}

impl fmt::Display for crate::types::Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&Declarations::default().ty(self))
    }
}

impl fmt::Display for crate::constant::Constant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&Declarations::default().constant(self, false))
    }
}
