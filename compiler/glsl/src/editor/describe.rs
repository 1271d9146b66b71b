//! What a hover says of a name.

use lanescope_ir::layout::Layouts;
use lanescope_ir::{Constant, Decoration, Global, SpecKind, StructType, Type};
use lanescope_language::Unit;
use lanescope_language::editor::{Description, Entity, Indent};
use lanescope_source::{Db, File, Location};

use super::cursor::Cursor;
use super::occurrences::{Target, target_at};
use super::signatures::label;
use crate::builtins;
use crate::check::check_header;
use crate::check::index::Meaning;
use crate::check::symbols::Symbol;
use crate::hir::{Binding, Storage, Variable};
use crate::item::{item_index, items};
use crate::preprocess::{comments, preprocess, written_at, written_from};
use crate::survey::adjustments;
use crate::syntax::keywords::Words;
use crate::token::TokenKind;
use crate::types::{Spelled, is_unsized_array};

/// How much of a constant, a structure or an expansion is shown.
const MAX_PARTS: usize = 16;
const MAX_LINES: usize = 40;
const MAX_TOKENS: usize = 200;

/// The identifier at a byte, and what there is to say of it.
pub(super) fn describe(db: &dyn Db, unit: Unit, file: File, offset: u32) -> Option<(Location, Description)> {
    let (at, target) = target_at(db, unit, file, offset)?;
    let (description, entity) = match target {
        Target::Token(cursor) => (of_token(cursor)?, cursor.entity()),
        Target::Macro(entity) => (of_macro(db, unit, &entity, at), Some(entity)),
    };
    let comment = entity.into_iter().flat_map(|entity| entity.declarations).find_map(|at| comment_on(db, at));
    Some((at, Description { comment, ..description }))
}

fn of_token(cursor: Cursor<'_>) -> Option<Description> {
    let (db, name, dialect) = (cursor.db, cursor.text(), cursor.item().dialect(cursor.db));
    let (meaning, mut notes) = (cursor.meaning()?, Vec::new());
    notes.extend(builtins::describe_variable(name, dialect).map(str::to_owned));
    let stored = || stored_block(cursor, &meaning);
    let code = match &meaning {
        Meaning::Symbol(Symbol::Variable(variable)) => of_variable(cursor, variable, &mut notes),
        Meaning::Symbol(Symbol::Function(signature)) => {
            let mut choices = adjustments(db, cursor.unit()).subroutines.values().flatten();
            let own = choices.find(|(_, symbol)| *symbol == signature.symbol);
            notes.extend(own.map(|(index, _)| format!("The subroutine with index {index}.")));
            label(db, cursor.unit(), signature).0
        }
        Meaning::Symbol(Symbol::SubroutineType(signature)) => {
            let choices = adjustments(db, cursor.unit()).subroutines.get(name).into_iter().flatten();
            notes.extend(
                choices.take(MAX_PARTS).map(|(index, symbol)| format!("Index {index} is `{symbol}`.")),
            );
            format!("subroutine {}", label(db, cursor.unit(), signature).0)
        }
        Meaning::Symbol(Symbol::Struct(ty, _)) => of_structure("struct", ty.as_struct()?),
        Meaning::Symbol(Symbol::Block(..) | Symbol::Reference(..)) => {
            let (storage, block) = stored()?;
            of_structure(storage_word(storage), &block)
        }
        Meaning::Member(owner, position) => {
            notes.extend(stored().and_then(|(_, block)| placement(&block, *position as usize)));
            declaration(
                &owner.members[*position as usize].ty,
                &format!("{}.{name}", Spelled(&Type::Struct(owner.clone()))),
            )
        }
        Meaning::Parameter(param) => format!("{}{}", param.passing.prefix(), declaration(&param.ty, name)),
        Meaning::Swizzle(ty) => declaration(ty, name),
        Meaning::BuiltInFunction(chosen) => {
            let function = builtins::function(name)?;
            notes.push(function.description.into());
            chosen.clone().unwrap_or_else(|| function.describe_overloads(name, &[], dialect).join("\n"))
        }
        Meaning::Symbol(_) | Meaning::Unknown => return None,
    };
    Some(Description { code, notes, comment: None })
}

/// `float name[3]`
pub(super) fn declaration(ty: &Type, name: &str) -> String {
    let (whole, element) = (Spelled(ty).to_string(), Spelled(ty.without_arrays()).to_string());
    format!("{element} {name}{}", &whole[element.len()..])
}

fn storage_word(storage: Storage) -> &'static str {
    match storage {
        Storage::Plain | Storage::Passed(_) => "",
        Storage::Const => "const",
        Storage::In => "in",
        Storage::Out => "out",
        Storage::Uniform => "uniform",
        Storage::Buffer => "buffer",
        Storage::Shared => "shared",
    }
}

fn of_variable(cursor: Cursor<'_>, variable: &Variable, notes: &mut Vec<String>) -> String {
    let is_built_in = variable.span.is_none();
    let words = if is_built_in { Words::empty() } else { variable.words - Words::STORAGE };
    let storage = [storage_word(variable.storage), (variable.words & Words::PASSED).text()];
    let words: String = words
        .iter()
        .map(Words::text)
        .chain(storage)
        .filter(|word| !word.is_empty())
        .flat_map(|word| [word, " "])
        .collect();
    let declared = format!("{words}{}", declaration(&variable.ty, &variable.name));
    match &variable.binding {
        Binding::Constant(constant) => {
            match constant.as_spec().map(|spec| &spec.kind) {
                Some(SpecKind::Input { id, .. }) => {
                    notes.push(format!("Specialization constant {id}, with its default."))
                }
                Some(_) => {
                    notes.push("It depends on specialization constants, and this is its default.".into())
                }
                None => {}
            }
            format!("{declared} = {}", value(constant.default_value(), &variable.ty))
        }
        Binding::Global(global) | Binding::Member(global, _) if !is_built_in => {
            if let (Binding::Member(_, position), Some(block)) = (&variable.binding, global.ty.as_struct()) {
                notes.extend(placement(block, *position as usize));
            }
            format!("{}{declared}", slots(&adjustments(cursor.db, cursor.unit()).apply(global)))
        }
        _ => declared,
    }
}

/// With those that were assigned for it.
fn slots(global: &Global) -> String {
    let names = [
        (Decoration::Location, "location"),
        (Decoration::DescriptorSet, "set"),
        (Decoration::Binding, "binding"),
    ];
    let slot = |(kind, name)| Some(format!("{name} = {}", global.decorations.get(kind)?));
    let slots: Vec<_> = names.into_iter().filter_map(slot).collect();
    if slots.is_empty() { String::new() } else { format!("layout({}) ", slots.join(", ")) }
}

fn value(constant: &Constant, ty: &Type) -> String {
    if let (Type::Scalar(scalar), Some(bits)) = (ty, constant.as_splat()) {
        return match scalar.bits {
            1 => (bits != 0).to_string(),
            64 if scalar.is_float() => format!("{:?}", scalar.decode_float(bits)),
            _ if scalar.is_fractional() => format!("{:?}", scalar.decode_float(bits) as f32),
            _ if scalar.is_signed() => scalar.sign_extend(bits).to_string(),
            _ => format!("{bits}u"),
        };
    }
    let part = |index| Some(value(constant.part(index)?.default_value(), &ty.part(index)?));
    let count = ty.part_count().unwrap_or(0);
    let mut parts: Vec<_> = (0..count).take(MAX_PARTS).map_while(part).collect();
    parts.extend((parts.len() < count as usize).then(|| "...".into()));
    format!("{}({})", Spelled(ty), parts.join(", "))
}

fn of_structure(keyword: &str, structure: &StructType) -> String {
    let mut text = format!("{keyword} {} {{\n", structure.name);
    for (position, member) in structure.members.iter().enumerate().take(MAX_LINES) {
        let placement = placement(structure, position)
            .map_or(String::new(), |text| format!(" // {}", text.to_lowercase()));
        text += &format!("    {};{placement}\n", declaration(&member.ty, &member.name));
    }
    text + if structure.members.len() > MAX_LINES { "    ...\n}" } else { "}" }
}

/// The block that is declared together with a name, as it is in memory.
fn stored_block(cursor: Cursor<'_>, meaning: &Meaning) -> Option<(Storage, StructType)> {
    let (db, unit) = (cursor.db, cursor.unit());
    let item = items(db, unit)[item_index(db, unit, cursor.declarations(meaning).first()?.anchor)?];
    let stored = check_header(db, item).symbols.iter().find_map(|(_, symbol)| match symbol {
        Symbol::Variable(variable) => Some((variable.storage, &variable.global()?.ty)),
        Symbol::Reference(referent, _) => Some((Storage::Buffer, &referent.as_ref()?.stored)),
        _ => None,
    })?;
    Some((stored.0, stored.1.without_arrays().as_struct().filter(|block| block.is_block)?.clone()))
}

fn placement(block: &StructType, position: usize) -> Option<String> {
    let offset =
        |position: usize| block.members.get(position)?.decorations.get(Decoration::Offset).map(u64::from);
    let (start, member) = (offset(position)?, &block.members[position]);
    let mut text = format!("Offset {start}");
    if !member.ty.contains(&is_unsized_array) {
        let size = Layouts::default().structure(block).fields()[position].occupied();
        text += &format!(", size {size}");
        let padding =
            offset(position + 1).and_then(|next| next.checked_sub(start + size)).filter(|&bytes| bytes > 0);
        text.extend(padding.map(|bytes| format!(", then {bytes} of padding")));
    }
    text.extend(
        member.ty.as_array().and_then(|array| array.stride).map(|stride| format!(", stride {stride}")),
    );
    Some(text)
}

fn of_macro(db: &dyn Db, unit: Unit, entity: &Entity, used_at: Location) -> Description {
    let line = entity
        .declarations
        .first()
        .and_then(|at| written_at(db, at.file, at.start))
        .map(|(line, _)| line.extent());
    let given =
        || unit.options(db).defines.iter().find(|(name, _)| name.split('(').next() == Some(&entity.name));
    let mut code = match line {
        Some(line) => line.file.text(db)[line.range()].lines().take(MAX_LINES).collect::<Vec<_>>().join("\n"),
        None => given().map(|(name, value)| format!("#define {name} {value}")).unwrap_or_default(),
    };
    let expansion = expansion(db, unit, used_at);
    let squeezed = |text: &str| text.split_whitespace().collect::<String>();
    if !expansion.is_empty() && !squeezed(&code).ends_with(&squeezed(&expansion)) {
        code += &format!("\n\n// Here it expands to\n{expansion}");
    }
    let notes =
        Vec::from_iter(line.is_none().then(|| "It is defined by the project file or the settings.".into()));
    Description { code, notes, comment: None }
}

/// What the use of a macro that starts at `name` becomes.
fn expansion(db: &dyn Db, unit: Unit, name: Location) -> String {
    let mut pieces = preprocess(db, unit).pieces_in(name.file);
    let Some((piece, _)) = pieces.find(|(_, extent)| extent.range().contains(&(name.start as usize))) else {
        return String::new();
    };
    let call = piece
        .range()
        .map(|token| piece.location(token))
        .filter(|at| at.start == name.start)
        .map(|at| at.end)
        .max();
    let within =
        piece.range().filter(|&token| (name.start..call.unwrap_or(0)).contains(&piece.location(token).start));
    let words: Vec<_> = within
        .take(MAX_TOKENS + 1)
        .map(|token| piece.tokens().text((token - piece.start) as usize))
        .collect();
    let text =
        words[..words.len().min(MAX_TOKENS)].join(" ") + if words.len() > MAX_TOKENS { " ..." } else { "" };
    super::formatted(&text, Indent::default()).unwrap_or(text).trim_end().into()
}

/// The comment at the end of a declaration's line, or else those directly above it.
fn comment_on(db: &dyn Db, name: Location) -> Option<String> {
    let text = name.file.text(db);
    let line_start = text[..name.start as usize].rfind('\n').map_or(0, |at| at + 1);
    let line_end = text[line_start..].find('\n').map_or(text.len(), |at| line_start + at);
    let runs = written_from(db, name.file, line_start.saturating_sub(1) as u32);
    let places = runs.flat_map(|run| {
        (0..run.tokens().len()).map(move |token| (run.location(token).range(), run.tokens().kind(token)))
    });
    let places: Vec<_> = places.take_while(|(place, _)| place.start < line_end).collect();
    let first = places.partition_point(|(place, _)| place.start < line_start);
    // A parameter or a member on its owner's line has no comment of its own.
    let before = places[first..].iter().take_while(|(place, _)| place.start < name.start as usize);
    let depth = |depth: i32, (_, kind): &(_, TokenKind)| match kind {
        TokenKind::OpenParen | TokenKind::OpenBrace => depth + 1,
        TokenKind::CloseParen | TokenKind::CloseBrace => depth - 1,
        _ => depth,
    };
    if before.fold(0, depth) > 0 {
        return None;
    }
    let after = &text[places.last()?.0.end.min(line_end)..line_end];
    let mut found: Vec<_> = comments(after).map(|comment| &after[comment]).collect();
    if found.is_empty() {
        let start =
            first.checked_sub(1).map_or_else(|| chunk_start(db, name, line_start), |last| places[last].0.end);
        let above = &text[start..places.get(first)?.0.start];
        let mut end = above.len();
        for comment in comments(above).collect::<Vec<_>>().into_iter().rev() {
            let is_trailing = first > 0 && !above[..comment.start].contains('\n');
            if is_trailing || above[comment.end..end].matches('\n').count() > 1 {
                break;
            }
            end = comment.start;
            found.insert(0, &above[comment]);
        }
    }
    let lines = found.iter().flat_map(|comment| comment.trim_end_matches("*/").lines());
    let lines: Vec<_> = lines
        .map(|line| line.trim().trim_start_matches(['/', '*', '!', '<']).trim())
        .take(MAX_LINES)
        .collect();
    Some(lines.join("\n").trim().to_owned()).filter(|text| !text.is_empty())
}

fn chunk_start(db: &dyn Db, at: Location, line_start: usize) -> usize {
    written_from(db, at.file, line_start.saturating_sub(1) as u32)
        .next()
        .map_or(line_start, |run| run.chunk_start().min(line_start))
}
