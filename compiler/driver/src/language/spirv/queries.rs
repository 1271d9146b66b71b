//! A `.spv` or `.spvasm` file, as queries.
//!
//! An edit assembles and cuts the whole file again, which is quick. A function is translated again only
//! if its own piece or the declarations have changed.

use std::path::Path;
use std::sync::Arc;

use lanescope_ir::{Function, Module, Name};
use lanescope_language::{FunctionInfo, LoadFile};
use lanescope_source::{Code, Contents, Db, Diagnostic, File, Location, Span, line_index};
use lanescope_spirv::read::{self, Declarations, Outline, Piece, SourceLines};
use lanescope_spirv::{Assembly, SourceLine, assemble, quote};
use rustc_hash::FxHashMap;

use crate::error::Report;

/// Empty for a file that is not text.
#[salsa::tracked(no_eq)]
pub(super) fn assembly(db: &dyn Db, file: File) -> Assembly {
    assemble(file.text(db))
}

#[salsa::tracked(no_eq)]
fn binary(db: &dyn Db, file: File) -> Result<Vec<u32>, String> {
    match file.contents(db) {
        Contents::Binary(bytes) => read::words(bytes),
        Contents::Text(_) => Ok(Vec::new()),
        Contents::Missing => Err("there is no such file".into()),
        Contents::Unreadable(reason) => Err(format!("this file cannot be read: {reason}")),
    }
}

fn as_assembly(db: &dyn Db, file: File) -> Option<&Assembly> {
    matches!(file.contents(db), Contents::Text(_)).then(|| assembly(db, file))
}

fn words(db: &dyn Db, file: File) -> &[u32] {
    as_assembly(db, file)
        .map_or_else(|| binary(db, file).as_deref().unwrap_or_default(), |assembly| &assembly.words)
}

/// The minor version that the output keeps. Assembly states none.
pub(super) fn version(db: &dyn Db, file: File) -> u8 {
    read::version(words(db, file))
}

#[salsa::tracked(no_eq)]
fn outline(db: &dyn Db, file: File) -> Outline {
    let symbols = as_assembly(db, file).map_or(&[][..], |assembly| &assembly.symbols);
    Outline::of(words(db, file), &|id| Some(&symbols.get((id as usize).checked_sub(1)?)?.name))
}

/// The declarations, or a function by its place in the file.
#[salsa::tracked]
fn piece(db: &dyn Db, file: File, function: Option<usize>) -> Result<Piece, Diagnostic> {
    let outline = outline(db, file);
    match function.and_then(|index| outline.functions().get(index)) {
        Some(piece) => piece.clone(),
        None => outline.declarations().cloned().map_err(Clone::clone),
    }
}

#[salsa::tracked(no_eq)]
fn declarations(db: &dyn Db, file: File) -> Result<Declarations, Diagnostic> {
    read::declarations(piece(db, file, None).as_ref().map_err(Clone::clone)?, || {
        outline(db, file).functions()
    })
}

#[salsa::tracked]
fn translated(db: &dyn Db, file: File, index: usize) -> Result<Option<Arc<Function>>, Diagnostic> {
    let declarations = declarations(db, file).as_ref().map_err(Clone::clone)?;
    Ok(read::function(declarations, piece(db, file, Some(index)).as_ref().map_err(Clone::clone)?)?
        .map(Arc::new))
}

/// Or else the faults, of which each function has at most one.
#[salsa::tracked]
pub(super) fn module(db: &dyn Db, file: File) -> Result<Module, Vec<Diagnostic>> {
    let declarations = declarations(db, file).as_ref().map_err(|fault| vec![fault.clone()])?;
    let (mut functions, mut faults) = (Vec::new(), Vec::new());
    for index in 0..declarations.function_names().count() {
        match translated(db, file, index) {
            Ok(function) => functions.extend(function.clone()),
            Err(fault) => faults.push(fault.clone()),
        }
    }
    if faults.is_empty() {
        read::link(declarations, &functions).map_err(|fault| vec![fault])
    } else {
        Err(faults)
    }
}

/// A binary gets one, since its other faults mostly follow from the first.
pub(super) fn errors(db: &dyn Db, file: File) -> Vec<Report> {
    let in_text = |span: Span| Location { file, start: span.start, end: span.end };
    let faults = || {
        module(db, file).as_ref().err().into_iter().flatten().map(|fault| resolve(db, file, fault.clone()))
    };
    match (binary(db, file), as_assembly(db, file)) {
        (Err(reason), _) => vec![Diagnostic::error(Code::Unreadable, in_text(Span::NONE), reason)],
        (_, None) => faults().take(1).collect(),
        (_, Some(assembly)) if assembly.errors.is_empty() => faults().collect(),
        (_, Some(assembly)) => assembly.errors.iter().map(|error| error.clone().map(in_text)).collect(),
    }
}

/// Those that have bodies, with or without errors.
pub(super) fn functions(db: &dyn Db, file: File) -> Vec<FunctionInfo> {
    let names = declarations(db, file).iter().flat_map(Declarations::function_names);
    let defined = names.enumerate().filter(|&(index, _)| !matches!(translated(db, file, index), Ok(None)));
    defined.map(|(index, name)| FunctionInfo::of_symbol(name, Outline::function_span(index))).collect()
}

/// The function whose text covers a byte of assembly.
pub(super) fn function_at(db: &dyn Db, file: File, offset: u32) -> Option<FunctionInfo> {
    let statements = &as_assembly(db, file)?.statements;
    let here = statements.partition_point(|statement| statement.range.start <= offset).checked_sub(1)?;
    let span = Outline::function_span(outline(db, file).function_of(here)?);
    functions(db, file).into_iter().find(|function| function.span == span)
}

/// The place of each function in the file.
#[salsa::tracked]
fn function_indices(db: &dyn Db, file: File) -> FxHashMap<Name, usize> {
    declarations(db, file).iter().flat_map(Declarations::function_names).cloned().zip(0..).collect()
}

pub(super) fn function(db: &dyn Db, file: File, symbol: &str) -> Option<Arc<Function>> {
    match function_indices(db, file).get(symbol) {
        Some(&index) => translated(db, file, index).clone().ok()?,
        None => read::library_function(symbol),
    }
}

pub(super) fn entry_points(db: &dyn Db, file: File) -> &[lanescope_ir::EntryPoint] {
    declarations(db, file).as_ref().map_or(&[], Declarations::entry_points)
}

#[salsa::tracked(no_eq)]
fn source_lines(db: &dyn Db, file: File) -> SourceLines {
    SourceLines::of(words(db, file))
}

/// Where the module says that an instruction came from.
pub(super) fn source_line(db: &dyn Db, file: File, span: Span) -> Option<SourceLine> {
    source_lines(db, file).of_instruction(outline(db, file).instruction(span)?)
}

fn statement(db: &dyn Db, file: File, span: Span) -> Option<Location> {
    let range = &as_assembly(db, file)?.statements.get(outline(db, file).instruction(span)?)?.range;
    Some(Location { file, start: range.start, end: range.end })
}

/// In the original source if that can be found, and else in the assembly. The head of a function stays
/// in the assembly, where an editor offers its views.
pub(super) fn locate(db: &dyn Db, file: File, span: Span) -> Option<Location> {
    let own = statement(db, file, span);
    own.filter(|_| span.start == 0).or_else(|| original(db, file, &source_line(db, file, span)?)).or(own)
}

/// The source file that a module's debug information names. A compiler names its input from where it ran, which
/// is mostly the module's folder or one above.
fn find_original(db: &dyn Db, module: File, name: &str, file_at: LoadFile<'_>) -> Option<File> {
    let (named, folder) = (Path::new(name), module.path(db).parent()?);
    let above = folder.ancestors().map(|above| above.join(named));
    let candidates = above.chain(named.file_name().map(|name| folder.join(name)));
    candidates.map(|path| file_at(&path)).find(|&file| matches!(file.contents(db), Contents::Text(_)))
}

pub(super) fn load_originals(db: &dyn Db, module: File, load: LoadFile<'_>) {
    for name in source_lines(db, module).file_names() {
        find_original(db, module, name, load);
    }
}

fn original(db: &dyn Db, module: File, at: &SourceLine) -> Option<Location> {
    let file = find_original(db, module, &at.file, &|path| db.loaded_file(path))?;
    let line = line_index(db, file).line(at.line - 1)?;
    let text = file.text(db)[line].trim_end();
    let column = text.char_indices().nth(at.column as usize - 1).map_or(0, |(offset, _)| offset);
    let start = u32::from(line.start()) + (text.len() - text[column..].trim_start().len()) as u32;
    Some(Location { file, start, end: u32::from(line.start()) + text.len() as u32 })
}

/// A binary has no text to point at, so the message names the instruction and its word.
pub(super) fn resolve(db: &dyn Db, file: File, mut diagnostic: Diagnostic) -> Report {
    let (outline, line) = (outline(db, file), source_line(db, file, diagnostic.at));
    diagnostic.notes.extend(line.map(|at| format!("this came from {}:{}", at.file.escape_debug(), at.line)));
    if as_assembly(db, file).is_none() {
        let describe = |span| {
            let index = outline.instruction(span)?;
            let quoted = quote(words(db, file), index).map(|text| format!(", `{text}`")).unwrap_or_default();
            Some(format!("at word {}{quoted}", outline.offset(index)?))
        };
        diagnostic.message.extend(describe(diagnostic.at).map(|place| format!(" ({place})")));
        let labels = std::mem::take(&mut diagnostic.labels).into_iter();
        diagnostic
            .notes
            .extend(labels.filter_map(|label| Some(format!("{}: {}", describe(label.at)?, label.message))));
    }
    diagnostic.map(|span| statement(db, file, span).unwrap_or(Location { file, start: 0, end: 0 }))
}

#[cfg(test)]
mod tests {
    use super::{Arc, Contents, Path, function};
    use crate::database::Database;

    #[test]
    fn an_edit_translates_only_its_own_function_again() {
        let (mut db, path) = (Database::default(), Path::new("/a.spvasm"));
        let mut functions = |body: &str| {
            let text = format!(
                "OpCapability Shader OpCapability Linkage OpMemoryModel Logical GLSL450
                %void = OpTypeVoid %bool = OpTypeBool %true = OpConstantTrue %bool %action = OpTypeFunction %void
                %edited = OpFunction %void None %action %1 = OpLabel {body} OpFunctionEnd
                %kept = OpFunction %void None %action %2 = OpLabel %3 = OpFunctionCall %void %edited OpReturn OpFunctionEnd"
            );
            db.set_contents(path, Contents::from_text(&text));
            ["edited", "kept"].map(|name| function(&db, db.file(path), name).unwrap())
        };
        let (before, after) =
            (functions("OpReturn"), functions("\n%4 = OpLogicalNot %bool %true OpUnreachable"));
        assert!(before[0] != after[0] && Arc::ptr_eq(&before[1], &after[1]));
    }
}
