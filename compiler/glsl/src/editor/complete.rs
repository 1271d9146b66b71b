//! Completion: the members of a value, layout qualifiers, or all that is in scope.

use std::sync::LazyLock;

use lanescope_ir::{Name, Type};
use lanescope_language::Unit;
use lanescope_language::editor::{Completion, Completions, Kind, ListFolder};
use lanescope_source::{Db, File};
use rustc_hash::FxHashSet;

use super::cursor::{Cursor, number_at};
use super::directives;
use super::entity::kind_of_symbol;
use super::signatures::label;
use crate::builtins::{self, constants, legacy, variables};
use crate::check::check_header;
use crate::check::index::index;
use crate::check::layout_table::ROWS;
use crate::check::symbols::Symbol;
use crate::dialect::Dialect;
use crate::item::{placed_items, unit_dialect};
use crate::preprocess::{comments, preprocess, written_from};
use crate::special;
use crate::syntax::keywords::{Words, is_generic_type, is_keyword};
use crate::token::TokenKind;
use crate::types::{DIM_NAMES, Spelled};

/// More than a person scrolls through. Typing another letter asks again.
const MAX_COMPLETIONS: usize = 300;

/// Gathers the completions that fit what has been typed.
#[derive(Default)]
pub(super) struct Candidates {
    /// Where the typed text starts.
    start: u32,
    /// The nearest scope first.
    pub items: Vec<Completion>,
    typed: String,
    seen: FxHashSet<Name>,
}

impl Candidates {
    pub(super) fn new(text: &str, start: usize, end: usize) -> Candidates {
        Candidates {
            start: start as u32,
            typed: text[start..end].to_ascii_lowercase(),
            ..Candidates::default()
        }
    }

    /// Whether what was typed starts the label or one of its words, and goes on through it in order.
    fn wants(&self, label: &str) -> bool {
        let (mut typed, bytes) = (self.typed.bytes().peekable(), label.as_bytes());
        let starts_word = |at: usize| {
            at == 0
                || bytes[at - 1] == b'_'
                || bytes[at].is_ascii_uppercase() && bytes[at - 1].is_ascii_lowercase()
        };
        let first = typed.peek().map_or(Some(0), |first| {
            (0..bytes.len()).find(|&at| starts_word(at) && bytes[at].to_ascii_lowercase() == *first)
        });
        first
            .into_iter()
            .flat_map(|first| &bytes[first..])
            .for_each(|byte| _ = typed.next_if_eq(&byte.to_ascii_lowercase()));
        typed.peek().is_none() && !self.seen.contains(label)
    }

    pub(super) fn add(&mut self, label: &str, kind: Kind) -> Option<&mut Completion> {
        if !self.wants(label) {
            return None;
        }
        self.seen.insert(label.into());
        self.items.push(Completion { label: label.into(), kind, detail: None, description: None });
        self.items.last_mut()
    }

    fn add_value(
        &mut self,
        label: &str,
        kind: Kind,
        ty: impl FnOnce() -> Type,
        description: Option<&'static str>,
    ) {
        if let Some(item) = self.add(label, kind) {
            (item.detail, item.description) = (Some(Spelled(&ty()).to_string()), description);
        }
    }

    fn add_symbol(&mut self, db: &dyn Db, unit: Unit, name: &str, symbol: &Symbol) {
        let kind = kind_of_symbol(symbol).filter(|kind| *kind != Kind::Block);
        if let Some(item) = kind.and_then(|kind| self.add(name, kind)) {
            item.detail = match symbol {
                Symbol::Variable(variable) => Some(Spelled(&variable.ty).to_string()),
                Symbol::Function(signature) => Some(label(db, unit, signature).0),
                _ => None,
            };
        }
    }

    fn add_members(&mut self, receiver: &Type) {
        for member in receiver
            .as_struct()
            .filter(|_| !special::is_wrapper(receiver))
            .into_iter()
            .flat_map(|structure| &structure.members)
        {
            self.add_value(&member.name, Kind::Member, || member.ty.clone(), None);
        }
        if let Some((scalar, count)) = receiver.as_vector() {
            for letters in ["xyzw", "rgba", "stpq"].map(|letters| &letters[..count.into()]) {
                // Each component, each leading run, and each way to go on from what was typed.
                let typed = Some(self.typed.clone())
                    .filter(|typed| typed.len() < 4 && typed.chars().all(|letter| letters.contains(letter)));
                let longer = typed.iter().flat_map(|typed| {
                    [typed.clone()]
                        .into_iter()
                        .chain(letters.chars().map(move |letter| format!("{typed}{letter}")))
                });
                let runs = (2..=letters.len()).map(|length| letters[..length].to_owned());
                for swizzle in letters
                    .chars()
                    .map(String::from)
                    .chain(runs)
                    .chain(longer)
                    .filter(|swizzle| !swizzle.is_empty())
                {
                    self.add_value(
                        &swizzle,
                        Kind::Member,
                        || Type::vector(scalar, swizzle.len() as u8),
                        None,
                    );
                }
            }
        }
        if let Some(item) = receiver.element().and_then(|_| self.add("length", Kind::Function)) {
            item.detail = Some("int length()".into());
        }
    }

    pub(super) fn add_macros(&mut self, db: &dyn Db, unit: Unit, before: u32) {
        let given = unit.options(db).defines.iter().filter_map(|(name, _)| name.split('(').next());
        preprocess(db, unit)
            .macros_before(before)
            .chain(given)
            .for_each(|name| _ = self.add(name, Kind::Macro));
    }

    fn add_built_ins(&mut self, dialect: &Dialect) {
        let words = Words::all()
            .iter()
            .map(Words::text)
            .filter(|word| Words::parse(word).is_some_and(|(_, gate)| gate.is_open(dialect)));
        let keywords =
            KEYWORDS.split(' ').filter(|word| is_keyword(word, dialect) || is_generic_type(word, dialect));
        keywords.chain(words).for_each(|word| _ = self.add(word, Kind::Keyword));
        for name in TYPE_NAMES.iter() {
            if self.wants(name) && builtins::types::find(name).is_some_and(|(_, gate)| gate.is_open(dialect))
            {
                self.add(name, Kind::Type);
            }
        }
        for name in builtins::function_names() {
            let function = self.wants(name).then(|| builtins::function(name)).flatten();
            if let Some(function) = function.filter(|function| function.availability(dialect).is_ok()) {
                self.add(name, Kind::Function)
                    .into_iter()
                    .for_each(|item| item.description = Some(function.description));
            }
        }
        for row in variables::ALL.iter().filter(|row| row.gate.is_open(dialect)) {
            self.add_value(row.name, Kind::Variable, || row.ty(), Some(row.description));
        }
        for row in legacy::ALL.iter().filter(|row| row.gate.is_open(dialect)) {
            self.add_value(row.name, Kind::Variable, || row.ty(), Some(row.description));
        }
        let blocks = variables::BLOCKS
            .iter()
            .filter(|block| block.gate.is_open(dialect))
            .filter_map(|block| block.instance);
        blocks.for_each(|name| _ = self.add(name, Kind::Variable));
        let size = dialect.stage.has_workgroups().then_some("gl_WorkGroupSize");
        let limits =
            constants::ALL.iter().filter(|(_, _, gate)| gate.is_open(dialect)).map(|(name, ..)| *name);
        size.into_iter().chain(limits).for_each(|name| _ = self.add(name, Kind::Constant));
    }

    /// Keeps those that start with what was typed before those that only contain it.
    fn finish(mut self) -> Completions {
        self.items.sort_by_key(|item| {
            !item.label.get(..self.typed.len()).is_some_and(|start| start.eq_ignore_ascii_case(&self.typed))
        });
        self.items.truncate(MAX_COMPLETIONS);
        Completions { start: self.start, items: self.items }
    }
}

const KEYWORDS: &str = "if else for while do switch case default break continue return discard demote struct layout precision \
    true false terminateInvocation ignoreIntersectionEXT terminateRayEXT coopmat tensorLayoutNV tensorViewNV";

/// Types are spelled from parts. These are all the combinations that are one.
static TYPE_NAMES: LazyLock<Vec<String>> = LazyLock::new(|| {
    let join = |heads: &str, tails: &[String]| -> Vec<String> {
        heads.split(' ').flat_map(|head| tails.iter().map(move |tail| format!("{head}{tail}"))).collect()
    };
    let words = |text: &str| -> Vec<String> { text.split(' ').map(str::to_owned).collect() };
    let shapes = words("vec2 vec3 vec4 mat2 mat3 mat4 mat2x3 mat2x4 mat3x2 mat3x4 mat4x2 mat4x3");
    let dimensions = DIM_NAMES.map(|(_, name)| name).join(" ");
    let images = join(
        "sampler image texture subpassInput",
        &join(&dimensions, &words(" Array Shadow ArrayShadow MS MSArray")),
    );
    let mut names = [
        words("void bool int uint float double bfloat16_t floate4m3_t floate5m2_t floate2m1_t"),
        join(" i u b d f16 i8 u8 i16 u16 i64 u64 bf16 fe4m3 fe5m2", &shapes),
        join("int uint float", &words("8_t 16_t 32_t 64_t")),
        join(" i u i64 u64", &images),
        words("sampler samplerShadow samplerExternalOES atomic_uint accelerationStructureEXT rayQueryEXT hitObjectEXT hitObjectNV"),
    ]
    .concat();
    names.retain(|name| builtins::types::find(name).is_some());
    names
});

fn is_in_comment(db: &dyn Db, file: File, offset: usize) -> bool {
    let mut runs = written_from(db, file, offset.saturating_sub(1) as u32).peekable();
    let mut start = runs.peek().map_or(0, |run| run.chunk_start().min(offset));
    for run in runs.take_while(|run| (run.extent().start as usize) < offset) {
        let ends = (0..run.tokens().len())
            .map(|token| run.location(token).range())
            .take_while(|place| place.start < offset);
        start = ends.last().map_or(start, |place| place.end.min(offset));
    }
    let gap = &file.text(db)[start..offset];
    comments(gap).last().is_some_and(|comment| comment.end == gap.len() && !gap.ends_with("*/"))
}

pub(super) fn complete(
    db: &dyn Db,
    unit: Unit,
    file: File,
    offset: u32,
    list: ListFolder<'_>,
) -> Completions {
    let (text, end) = (file.text(db), offset as usize);
    let start = text[..end].trim_end_matches(|c: char| c.is_ascii_alphanumeric() || c == '_').len();
    let (mut found, number) = (Candidates::new(text, start, end), number_at(db, unit, file, start as u32));
    if is_in_comment(db, file, end) {
        return found.finish();
    }
    if let Some(found) = directives::complete(db, unit, file, start..end, number, list) {
        return found.finish();
    }
    let cursor = Cursor::within_item(db, unit, file, start as u32);
    let dialect = cursor.map_or_else(|| unit_dialect(db, unit), |cursor| cursor.item().dialect(db));
    match cursor {
        _ if text[start..end].starts_with(|c: char| c.is_ascii_digit()) => {}
        _ if text[..start].ends_with('.') && !cursor.is_some_and(|cursor| cursor.follows(TokenKind::Dot)) => {
        }
        Some(cursor) if cursor.follows(TokenKind::Dot) => {
            cursor.receiver().iter().for_each(|ty| found.add_members(ty))
        }
        Some(cursor) if cursor.is_layout_id() => {
            ROWS.iter()
                .filter(|row| row.gate.is_open(dialect))
                .for_each(|row| _ = found.add(row.name, Kind::Keyword));
        }
        _ => {
            let locals = cursor
                .into_iter()
                .flat_map(|cursor| index(db, cursor.item()).locals_at(cursor.token - 1).rev());
            locals.for_each(|local| found.add_symbol(db, unit, &local.name, &local.symbol));
            for placed in placed_items(db, unit).iter().rev().filter(|placed| placed.end <= number) {
                check_header(db, placed.item)
                    .named()
                    .for_each(|(name, symbol)| found.add_symbol(db, unit, name, symbol));
            }
            found.add_macros(db, unit, number);
            found.add_built_ins(dialect);
        }
    }
    found.finish()
}
