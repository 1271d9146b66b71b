//! Hovers: what a name is, an entry point's shader info, a helper's summary and a subgroup call's lowering.

use lanescope_driver::view::{self, Explanation, Kind, Request};
use lanescope_driver::{Database, Error, FunctionInfo, Location, editor};

use super::context::Context;
use super::figures;
use super::markdown::{escaped, fenced};

/// The profile that a subgroup call is explained for if neither the editor nor the target has one.
const DEFAULT_PROFILE: &str = "portable";
/// How many lines of a lowering a hover shows.
const MAX_LINES: usize = 24;

/// Markdown, and the text that it is about.
pub fn hover(db: &Database, context: &Context, offset: u32) -> Option<(String, Location)> {
    let Context { file, shader, options, .. } = context;
    let editor = shader.editor();
    let (at, description) = editor.describe(db, *file, offset)?;
    let mut sections =
        Vec::from_iter((!description.code.is_empty()).then(|| fenced(shader.name(), &description.code)));
    sections.extend(description.notes.into_iter().chain(description.comment.as_deref().map(escaped)));
    let named =
        editor.entity_at(db, *file, at.start).filter(|(_, entity)| entity.kind == editor::Kind::Function);
    // A language with no navigation has this only at a function's own head.
    let defined = named.and_then(|(_, entity)| entity.declarations.first().copied()).unwrap_or(at);
    let is_its_head = |head: Location| head.file == defined.file && head.start == defined.start;
    let function = shader
        .function_at(db, defined.file, defined.start)
        .filter(|it| shader.locate(db, it.span).is_some_and(is_its_head));
    sections.extend(function.map(|function| describe_behaviour(db, context, &function)));
    // The words of a macro are not what the cursor is on, but their subgroup operations still happen there.
    if let Some(function) = shader.function_at(db, *file, at.start) {
        let mut options = options.clone();
        if options.machine().is_ok_and(|machine| machine.profile().is_none()) {
            options.profile = Some(DEFAULT_PROFILE.into());
        }
        let explain = |name| view::explain_subgroup_call(db, *shader, &options, &function.symbol, name);
        sections.extend(
            editor.built_ins_at(db, *file, at.start).into_iter().filter_map(explain).map(describe_lowering),
        );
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

fn describe_behaviour(db: &Database, context: &Context, function: &FunctionInfo) -> String {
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
        Err(Error::Usage(reason)) => escaped(&format!("There is no shader info: {reason}.")),
        Err(Error::Input(_)) => "There is no shader info until it compiles.".into(),
    };
    let dialect =
        context.shader.describe_dialect(db).filter(|_| context.shader.is_entry_point(db, &function.symbol));
    let dialect = dialect.map_or(String::new(), |dialect| format!("{dialect}.\n\n"));
    let figures = context.figures.as_ref().filter(|_| context.shader.is_entry_point(db, &function.symbol));
    let rows = figures.map(|figures| &figures.rows).filter(|rows| !rows.is_empty());
    let figures = rows.map_or(String::new(), |rows| fenced("text", &figures::describe(rows)) + "\n\n");
    let ignored: String =
        context.ignored_settings.iter().map(|reason| format!("\n\n{}", escaped(reason))).collect();
    format!("{dialect}{figures}{info}{ignored}")
}
