//! A view as an editor shows it: each source line stands above its instructions, and the values that may differ among
//! lanes are places to colour, and not remarks.

use std::collections::BTreeMap;
use std::ops::Range;

use lanescope_source::{Db, Location};
use rustc_hash::FxHashSet;

use super::ir::DIVERGENT;
use super::model::{Kind, Request, View};
use super::quote::Quoter;
use crate::shader::Shader;

pub struct Annotated {
    pub view: View,
    /// The line of the first function, which comes after the declarations.
    pub start: u32,
    /// Each mention of a divergent value, as a line and some bytes of it.
    pub divergent: Vec<(u32, Range<usize>)>,
}

/// How a language of listings is laid out.
struct Syntax {
    comment: &'static str,
    starts_function: fn(&str) -> bool,
}

const IR: Syntax = Syntax { comment: "//", starts_function: |line| line.starts_with("fn ") };
const SPIRV: Syntax = Syntax { comment: ";", starts_function: |line| line.contains("= OpFunction ") };

/// The views that have no such form, or that quote the source anyway, stay as they are.
pub fn annotate(db: &dyn Db, shader: Shader, request: &Request, view: View) -> Annotated {
    let syntax = match (request.kind, view.language) {
        (Kind::Ir, "lir") => IR,
        (Kind::Code, "spvasm") => SPIRV,
        _ => return Annotated { view, start: 0, divergent: Vec::new() },
    };
    // A listing's lines would only be said twice.
    let is_quoted = !["lir", "spvasm"].contains(&shader.name());
    let (places, mut quoter) = (BTreeMap::from_iter(view.lines), Quoter::new(db, shader));
    let (mut rows, mut start, mut quoted) = (Vec::<(String, Option<Location>)>::new(), None, None);
    let (mut names, mut divergent, mut own_file) = (FxHashSet::default(), Vec::new(), None);
    for (number, line) in (0..).zip(view.text.lines()) {
        let (at, code) = (places.get(&number).copied(), line.trim_start());
        if (syntax.starts_function)(line) {
            start.get_or_insert(rows.len() as u32);
            names.clear();
            own_file = at.map(|at| at.file);
        } else if let Some(at) = at.filter(|_| is_quoted && start.is_some() && !code.starts_with('}')) {
            let source = quoter.quote_at(at).text;
            if !source.ends_with(": }") && quoted.replace(source.clone()).is_none_or(|last| last != source) {
                let indent = if syntax.comment == IR.comment { &line[..line.len() - code.len()] } else { "" };
                // A pane is narrow, so the function's own file goes unnamed.
                let name = at
                    .file
                    .path(db)
                    .file_name()
                    .and_then(|name| name.to_str())
                    .filter(|_| own_file == Some(at.file));
                let short =
                    name.and_then(|name| source.strip_prefix(name)?.strip_prefix(':')).unwrap_or(&source);
                rows.push((format!("{indent}{} {short}", syntax.comment), Some(at)));
            }
        }
        let text = without_remarks(line, &mut names);
        let mentions = values(&text).filter(|bytes| names.contains(&text[bytes.clone()]));
        divergent.extend(mentions.map(|bytes| (rows.len() as u32, bytes)));
        rows.push((text, at));
    }
    let lines = (0..).zip(&rows).filter_map(|(number, row)| Some((number, row.1?))).collect();
    let text = rows.iter().flat_map(|(text, _)| [text, "\n"]).collect();
    Annotated { view: View { text, lines, language: view.language }, start: start.unwrap_or(0), divergent }
}

/// Takes the remarks on divergent values off a line, and notes the values' names. The remark on a branch stays.
fn without_remarks<'a>(line: &'a str, names: &mut FxHashSet<&'a str>) -> String {
    let split = line.rsplit_once("  // ").filter(|(_, remarks)| remarks.contains(DIVERGENT));
    let Some((code, remarks)) = split.filter(|(code, _)| code.matches('"').count() % 2 == 0) else {
        return line.into();
    };
    let mut kept = code.to_owned();
    for remark in remarks.split(", ") {
        match remark.strip_suffix(DIVERGENT) {
            Some("") => names.extend(values(code).next().map(|bytes| &code[bytes])),
            Some(name) => _ = names.insert(name.trim_end()),
            None => kept.extend(["  // ", remark]),
        }
    }
    kept
}

/// The bytes of each value's name, which may be in quotes.
fn values(line: &str) -> impl Iterator<Item = Range<usize>> {
    line.match_indices('%').map(|(start, _)| {
        let name = &line[start + 1..];
        let rest = name.strip_prefix('"').and_then(|rest| rest.split_once('"')).map_or(name, |parts| parts.1);
        start
            ..line.len()
                - rest.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || "_.".contains(c)).len()
    })
}
