//! Everything that has one name, as a rename needs it: what the compiler makes of the name, and where it is
//! written in text that the compiler may never see.

use indexmap::IndexMap;
use lanescope_ir::{Decoration, Global, Space, Stage, TargetEnv, Type};
use lanescope_language::Unit;
use lanescope_language::editor::Kind;
use lanescope_language::rename::{Form, Interface, Namesake, Role, WrittenName};
use lanescope_source::{Db, File};

use super::cursor::Cursor;
use super::entity::macro_entity;
use super::occurrences::{of_macro, tokens_named};
use crate::check::check_header;
use crate::check::index::Meaning;
use crate::check::symbols::Symbol;
use crate::hir::Binding;
use crate::item::{ItemKind, items, stage, target_env};
use crate::preprocess::{Written, preprocess, stage_from_path, stage_from_word, written};
use crate::token::TokenKind::{self, *};

/// All that a name stands for in a unit.
pub(super) fn namesakes(db: &dyn Db, unit: Unit, name: &str) -> Vec<Namesake> {
    let blank = |entity, is_member| Namesake {
        entity,
        occurrences: Vec::new(),
        scope: None,
        is_member,
        interfaces: Vec::new(),
    };
    let mut found = IndexMap::new();
    for cursor in tokens_named(db, unit, name) {
        let Some(entity) = cursor.entity() else { continue };
        let (kind, first) = (entity.kind, entity.declarations.first().copied());
        // What is built in has no declaration to tell it by.
        let namesake = found.entry(first.ok_or(kind)).or_insert_with(|| blank(entity, true));
        namesake.occurrences.extend(cursor.occurrences());
        namesake.is_member &= kind == Kind::Member;
        if !cursor.is_declaration() && namesake.occurrences.len() > 1 {
            continue;
        }
        let is_in_function = cursor.item().kind(db) == ItemKind::Function && kind != Kind::Function;
        if cursor.is_declaration() && (is_in_function || kind == Kind::Parameter) {
            namesake.scope = Some(preprocess(db, unit).locate(cursor.placed.start..cursor.placed.end));
        } else if first.is_some() {
            namesake.interfaces.extend(interfaces(cursor));
        }
    }
    let as_macro = macro_entity(db, unit, name, 0)
        .map(|entity| Namesake { occurrences: of_macro(db, unit, &entity), ..blank(entity, false) });
    found.into_values().chain(as_macro).collect()
}

/// Code with no clue is read as a fragment shader, but a name such as `sky_vert.glsl` is a better guess here.
fn likely_stage(db: &dyn Db, unit: Unit) -> Stage {
    let (path, read_as) = (unit.root(db).path(db), stage(db, unit));
    let is_guessed = read_as == Stage::Fragment && unit.options(db).stage.or(stage_from_path(path)).is_none();
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.rsplit(['.', '_', '-']).find_map(stage_from_word).filter(|_| is_guessed).unwrap_or(read_as)
}

fn has_location(global: &Global) -> bool {
    let members = global.ty.without_arrays().as_struct().map_or(&[][..], |block| &block.members);
    let mut all = members.iter().map(|member| &member.decorations).chain([&global.decorations]);
    all.any(|decorations| decorations.has(Decoration::Location))
}

fn interfaces(cursor: Cursor<'_>) -> Vec<Interface> {
    let (db, unit) = (cursor.db, cursor.unit());
    let (stage, is_opengl) = (likely_stage(db, unit), target_env(db, unit) == Some(TargetEnv::OpenGl));
    let interface = |global: &Global, role| {
        let is_shared = match global.space {
            Space::Input => stage != Stage::Vertex,
            Space::Output => stage != Stage::Fragment,
            space => matches!(space, Space::Uniform | Space::Storage | Space::Handle | Space::Counter),
        };
        let interface = Interface { stage, space: global.space, role, is_opengl };
        // Without a location it can only be matched by name, whatever the shader is being read as.
        let is_opengl = is_opengl || interface.is_varying() && !has_location(global);
        (is_shared && stage != Stage::Compute).then_some(Interface { is_opengl, ..interface })
    };
    let block_name = |global: &Global| {
        global.ty.without_arrays().as_struct().filter(|block| block.is_block).map(|block| block.name.clone())
    };
    let through_type = |name: &str, role: Role| {
        let symbols = items(db, unit).iter().flat_map(|&item| &check_header(db, item).symbols);
        let is_it = |ty: &Type| ty.as_struct().is_some_and(|structure| structure.name == name);
        let globals = symbols.filter_map(|(_, symbol)| symbol.as_variable()?.global());
        let mut found: Vec<_> = globals
            .filter(|global| global.ty.contains(&is_it))
            .flat_map(|it| interface(it, role.clone()))
            .collect();
        found.dedup();
        found
    };
    match cursor.meaning() {
        Some(Meaning::Member(owner, _)) => through_type(&owner.name, Role::MemberOf(owner.name.clone())),
        Some(Meaning::Symbol(Symbol::Struct(..) | Symbol::Block(..))) => {
            through_type(cursor.text(), Role::Type)
        }
        Some(Meaning::Symbol(Symbol::Variable(variable))) => Vec::from_iter(match &variable.binding {
            Binding::Member(global, _) => {
                block_name(global).and_then(|it| interface(global, Role::MemberOf(it)))
            }
            // Each stage has its own name for the instance of a block.
            Binding::Global(global) if block_name(global).is_none() => {
                interface(global, Role::Variable { has_location: has_location(global) })
            }
            _ => None,
        }),
        _ => Vec::new(),
    }
}

/// Each place where a file has a name, in every branch of its `#if`s. The names of layout qualifiers do not count.
pub(super) fn written_names(db: &dyn Db, file: File, name: &str) -> Vec<WrittenName> {
    let (mut found, mut in_code) = (Vec::new(), Scanner::default());
    if !file.text(db).contains(name) {
        return found;
    }
    for run in written(db, file) {
        match run.directive() {
            None => in_code.scan(run, name, &mut found),
            Some(_) => Scanner::default().scan(run, name, &mut found),
        }
    }
    found
}

#[derive(Default)]
struct Scanner<'db> {
    previous: Option<(TokenKind, &'db str)>,
    depth: usize,
    /// The depth within the `layout(...)` that is open.
    layout: Option<usize>,
}

impl<'db> Scanner<'db> {
    fn scan(&mut self, run: Written<'db>, name: &str, found: &mut Vec<WrittenName>) {
        let mut named = run.names().filter(|(_, word)| *word == name).peekable();
        for (index, (kind, text)) in run.tokens().iter().enumerate() {
            let (before, word_before) = self.previous.replace((kind, text)).unwrap_or((End, ""));
            match kind {
                OpenParen | OpenBracket | OpenBrace => self.depth += 1,
                CloseParen | CloseBracket | CloseBrace => self.depth = self.depth.saturating_sub(1),
                _ => {}
            }
            let opened = (kind == OpenParen && word_before == "layout").then_some(self.depth);
            self.layout = opened.or(self.layout.filter(|&depth| depth <= self.depth));
            let is_layout_id = self.layout == Some(self.depth) && matches!(before, OpenParen | Comma);
            if named.next_if(|(token, _)| *token == index).is_none() || is_layout_id {
                continue;
            }
            let is_after_word =
                before == Identifier && !matches!(word_before, "return" | "else" | "case" | "do");
            let is_after_arrow = before == Greater && index >= 2 && run.tokens().kind(index - 2) == Minus;
            let continues_list = before == Comma && run.tokens().kind(index + 1) == Semicolon;
            let follows_type = is_after_word && run.tokens().kind(index + 1) != Identifier || continues_list;
            let form = match run.directive() {
                Some("define") if index == 2 => Form::MacroDefinition,
                Some("define") if index == 3 => Form::Use,
                Some(directive) if directive != "define" => Form::Condition,
                _ if before == Dot || is_after_arrow => Form::Selection,
                _ if follows_type && self.depth == 0 => Form::GlobalDeclaration,
                _ if follows_type => Form::InnerDeclaration,
                _ => Form::Use,
            };
            found.push(WrittenName {
                at: run.location(index),
                form,
                is_in_directive: run.directive().is_some(),
            });
        }
    }
}

/// Whether GLSL has its own meaning for a name, as a member or otherwise.
pub(super) fn is_built_in(name: &str, as_member: bool) -> bool {
    let is_swizzle = |set: &&str| name.len() <= 4 && name.chars().all(|letter| set.contains(letter));
    match as_member {
        true => name == "length" || ["xyzw", "rgba", "stpq"].iter().any(is_swizzle),
        false => crate::builtins::function(name).is_some(),
    }
}
