//! The shape of a file: what it declares, what can be folded, and what it includes.

use lanescope_language::Unit;
use lanescope_language::editor::{Fold, Kind, Outline};
use lanescope_source::{Db, File, Location, Span};

use super::entity::kind_of_symbol;
use super::signatures::label;
use crate::check::check_header;
use crate::check::symbols::Symbol;
use crate::item::{Item, ItemKind, locate, placed_items};
use crate::preprocess::{comments, include, preprocess, written, written_at};
use crate::syntax::ast::{BaseType, DeclarationKind, Ident, MemberGroup, TypeSpec};
use crate::syntax::parse_header;
use crate::token::TokenKind;
use crate::types::Spelled;

/// What a file declares, in order. It goes by the syntax, so a declaration with an error is there too.
pub(super) fn outline(db: &dyn Db, unit: Unit, file: File) -> Vec<Outline> {
    let (output, mut found) = (preprocess(db, unit), Vec::new());
    for placed in placed_items(db, unit) {
        let whole = output.locate(placed.start..placed.end);
        if whole.file == file {
            found.extend(Outliner { db, unit, item: placed.item, whole }.declared());
        }
    }
    for (name, at) in output.definitions().filter(|(_, at)| at.file == file) {
        let whole = written_at(db, file, at.start).map_or(at, |(line, _)| line.extent());
        found.push(Outline {
            name: name.into(),
            kind: Kind::Macro,
            detail: None,
            at,
            whole,
            children: Vec::new(),
        });
    }
    found.sort_by(|one, other| (one.at.start, &one.name).cmp(&(other.at.start, &other.name)));
    found.dedup_by(|one, other| one.at == other.at && one.name == other.name);
    found
}

struct Outliner<'db> {
    db: &'db dyn Db,
    unit: Unit,
    item: Item<'db>,
    whole: Location,
}

impl Outliner<'_> {
    fn declared(&self) -> Vec<Outline> {
        let owner = |name, kind, members| {
            Some(Outline { children: self.members(members), whole: self.whole, ..self.leaf(name, kind)? })
        };
        match &parse_header(self.db, self.item).tree.kind {
            DeclarationKind::Variables(ty, declarators) => {
                let structure = match ty {
                    TypeSpec { base: BaseType::Struct(Some(name), members), .. } => {
                        owner(name, Kind::Struct, members)
                    }
                    _ => None,
                };
                structure
                    .into_iter()
                    .chain(declarators.iter().filter_map(|it| self.leaf(&it.name, Kind::Variable)))
                    .collect()
            }
            DeclarationKind::Block(block) => {
                let instance =
                    block.instance.as_ref().and_then(|instance| self.leaf(&instance.name, Kind::Variable));
                owner(&block.name, Kind::Block, &block.members).into_iter().chain(instance).collect()
            }
            DeclarationKind::Function(prototype) if self.item.kind(self.db) == ItemKind::Function => {
                Vec::from_iter(owner(&prototype.name, Kind::Function, &[]))
            }
            _ => Vec::new(),
        }
    }

    fn members(&self, groups: &[MemberGroup]) -> Vec<Outline> {
        let members =
            groups.iter().flat_map(|group| group.declarators.iter().map(move |member| (group, member)));
        let outline = |(group, member): (&MemberGroup, &crate::syntax::ast::Declarator)| {
            let detail = self.place(group.ty.span).map(|at| at.file.text(self.db)[at.range()].to_owned());
            Some(Outline { detail, kind: Kind::Member, ..self.leaf(&member.name, Kind::Member)? })
        };
        members.filter_map(outline).collect()
    }

    fn place(&self, span: Span) -> Option<Location> {
        let Location { file, start, end } = self.whole;
        locate(self.db, self.unit, span).filter(|at| at.file == file && start <= at.start && at.end <= end)
    }

    fn leaf(&self, name: &Ident, kind: Kind) -> Option<Outline> {
        let at = self.place(name.span).filter(|_| !name.text.is_empty())?;
        let symbol = check_header(self.db, self.item)
            .symbols
            .iter()
            .map(|(_, symbol)| symbol)
            .find(|symbol| symbol.span() == name.span);
        let detail = match symbol {
            Some(Symbol::Variable(variable)) => Some(Spelled(&variable.ty).to_string()),
            Some(Symbol::Function(signature)) => Some(label(self.db, self.unit, signature).0),
            _ => None,
        };
        let kind = symbol.and_then(kind_of_symbol).unwrap_or(kind);
        Some(Outline { name: name.text.clone(), kind, detail, at, whole: at, children: Vec::new() })
    }
}

/// In no order. Some lie within one line.
pub(super) fn folds(db: &dyn Db, file: File) -> Vec<(Location, Fold)> {
    let text = file.text(db);
    let (mut folds, mut braces, mut branches, mut end) = (Vec::new(), Vec::new(), Vec::new(), 0);
    let between = |start, end| (Location { file, start, end }, Fold::Between);
    for run in written(db, file) {
        if matches!(run.directive(), Some("elif" | "else" | "endif")) {
            folds.extend(branches.pop().map(|start| between(start, run.extent().start)));
        }
        if matches!(run.directive(), Some("if" | "ifdef" | "ifndef" | "elif" | "else")) {
            branches.push(run.extent().start);
        }
        for (token, kind) in run.tokens().kinds().iter().enumerate() {
            let at = run.location(token);
            folds.extend(comment_blocks(&text[end..at.start as usize]).map(|(from, to)| {
                (Location { file, start: (end + from) as u32, end: (end + to) as u32 }, Fold::Comment)
            }));
            end = at.end as usize;
            match kind {
                TokenKind::OpenBrace if run.directive().is_none() => braces.push(at.start),
                TokenKind::CloseBrace if run.directive().is_none() => {
                    folds.extend(braces.pop().map(|start| between(start, at.start)))
                }
                _ => {}
            }
        }
    }
    folds
}

/// The runs of comments that no blank line parts.
fn comment_blocks(gap: &str) -> impl Iterator<Item = (usize, usize)> {
    let mut blocks: Vec<(usize, usize)> = Vec::new();
    for comment in comments(gap) {
        match blocks.last_mut() {
            Some(last) if gap[last.1..comment.start].matches('\n').count() < 2 => last.1 = comment.end,
            _ => blocks.push((comment.start, comment.end)),
        }
    }
    blocks.into_iter()
}

/// The name in each `#include` of a file, and what it found.
pub(super) fn includes(db: &dyn Db, unit: Unit, file: File) -> Vec<(Location, File)> {
    let mut found: Vec<_> =
        preprocess(db, unit).includes.iter().copied().filter(|(at, _)| at.file == file).collect();
    found.sort_by_key(|(at, _)| at.start);
    found.dedup();
    found
}

/// What a file's `#include`s name, in every branch of its `#if`s.
pub fn included_names(db: &dyn Db, file: File) -> impl Iterator<Item = &str> {
    include::operands(db, file).iter().map(|operand| operand.trim_matches(['"', '<', '>']))
}
