//! Hovers: an entry point's shader info, a helper's summary, a subgroup call's lowering, and what a
//! built-in is.

use lanescope_driver::view::{self, Kind, Request};
use lanescope_driver::{Database, FunctionInfo, Location, Options};

use super::context::Context;

/// The profile that a subgroup call is explained for if the editor's settings name none.
const DEFAULT_PROFILE: &str = "portable";

/// A code block that nothing in the text can close early.
fn fenced(language: &str, text: &str) -> String {
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run.max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}", text.trim_end())
}

/// Markdown, and the text that it is about.
pub(crate) fn hover(db: &Database, context: &Context, offset: u32) -> Option<(String, Location)> {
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
            sections.extend(
                view::subgroup_lowering(db, *shader, &options, &function.symbol, word.span)
                    .map(|text| fenced("lir", &text)),
            );
        }
    }
    (!sections.is_empty()).then(|| (sections.join("\n\n"), at))
}

fn describe_function(db: &Database, context: &Context, function: &FunctionInfo) -> String {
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
    format!("{}\n\n{info}", fenced("glsl", &function.signature))
}
