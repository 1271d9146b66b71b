//! Hovers: an entry point's shader info, a helper's summary, a subgroup call's lowering, and what a
//! built-in is.

use lanescope_driver::view::{self, Explanation, Kind, Request};
use lanescope_driver::{Database, FunctionInfo, Location, Options};

use super::assembly::Document;
use super::context::Context;

/// The profile that a subgroup call is explained for if the editor's settings name none.
const DEFAULT_PROFILE: &str = "portable";
/// Of a lowering.
const MAX_LINES: usize = 24;

/// A code block that nothing in the text can close early.
pub(super) fn fenced(language: &str, text: &str) -> String {
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run.max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}", text.trim_end())
}

/// Markdown, and the text that it is about.
pub(crate) fn hover(db: &Database, context: &Context, offset: u32) -> Option<(String, Location)> {
    if let Some(assembly) = Document::of(db, context) {
        return assembly.hover(offset);
    }
    let Context { file, shader, options, .. } = context;
    let (words, function) = (shader.words_at(db, *file, offset), shader.function_at(db, *file, offset));
    let at = shader.locate(db, words.first()?.span)?;
    if let Some(function) =
        function.as_ref().filter(|function| words.iter().any(|word| word.span == function.span))
    {
        return Some((describe_function(db, context, function), at));
    }
    let mut sections = Vec::new();
    for word in &words {
        // The words of a macro are not what the cursor is on, but their subgroup operations still happen there.
        let description = word.description.filter(|_| words.len() == 1);
        sections.extend(description.map(|description| format!("`{}`: {description}", word.text)));
        if let Some(function) = function.as_ref().filter(|_| word.description.is_some()) {
            let options = Options {
                profile: options.profile.clone().or(Some(DEFAULT_PROFILE.into())),
                ..options.clone()
            };
            let explanation = view::explain_subgroup_call(db, *shader, &options, &function.symbol, word.span);
            sections.extend(explanation.map(describe_lowering));
        }
    }
    (!sections.is_empty()).then(|| (sections.join("\n\n"), at))
}

/// The profiles side by side, and then the one that was asked for.
fn describe_lowering(Explanation { text, counts }: Explanation) -> String {
    let (mut names, mut costs) = (format!("{:12}", "profile"), "instructions".to_owned());
    for (name, count) in counts {
        let count = count.map_or("native".into(), |count| count.to_string());
        let width = 2 + name.chars().count().max(count.len());
        names += &format!("{name:>width$}");
        costs += &format!("{count:>width$}");
    }
    let mut lines: Vec<_> = text.lines().filter(|line| !line.is_empty()).collect();
    if lines.len() > MAX_LINES {
        lines.splice(MAX_LINES - 1.., ["// the subgroups view has the rest"]);
    }
    format!("{}\n\n{}", fenced("text", &format!("{names}\n{costs}")), fenced("lir", &lines.join("\n")))
}

pub(super) fn describe_function(db: &Database, context: &Context, function: &FunctionInfo) -> String {
    let options = context.options.clone();
    let request = Request {
        kind: Kind::Info,
        function: Some(function.symbol.to_string()),
        after: None,
        diff: false,
        options,
    };
    let info = match view::view(db, context.shader, &request) {
        Ok(view) => fenced("text", &view.text),
        Err(_) => "There is no shader info until it compiles.".into(),
    };
    let dialect =
        context.shader.describe_dialect(db).filter(|_| context.shader.is_entry_point(db, &function.symbol));
    let dialect = dialect.map_or(String::new(), |dialect| format!("{dialect}.\n\n"));
    format!("{}\n\n{dialect}{info}", fenced("glsl", &function.signature))
}
