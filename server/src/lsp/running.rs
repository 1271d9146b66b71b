//! `lanescope/runnables` and `lanescope/run`: what can be run in a document, and one invocation's values in it.

use std::ffi::OsString;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use indexmap::IndexMap;
use lanescope_debug::testing::{for_tests, may_have_tests, options_for, tests_of};
use lanescope_debug::{Assigned, Coverage, at_each_place, trace};
use lanescope_driver::project::Project;
use lanescope_driver::{Database, Error, FunctionInfo, Shader, Stage, line_index, shader_at};
use lsp_types::{Diagnostic, Location, Range, TextDocumentIdentifier, Url};
use serde::{Deserialize, Serialize};
use tower_lsp::jsonrpc::Result;

use super::convert;
use super::state::{Shared, Snapshot};
use crate::cli::RunArguments;
use crate::dap::{Focus, describe};

/// A loop over an array would otherwise give a line a value for each element.
const MAX_NAMES_ON_A_LINE: usize = 8;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Runnable {
    /// Of its function's name.
    range: Range,
    /// `shader`, `run` for a named run, or `test`.
    kind: &'static str,
    name: String,
    stage: &'static str,
    /// These three are the debugger's own `launch` attributes.
    program: String,
    args: Vec<String>,
    #[serde(flatten)]
    focus: Focus,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct RunParams {
    text_document: TextDocumentIdentifier,
    #[serde(default)]
    args: Vec<String>,
    #[serde(flatten)]
    focus: Focus,
    /// Look for faults in the whole dispatch, and not only in the focus's workgroup.
    #[serde(default)]
    check: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct RunResult {
    version: Option<i32>,
    /// Such as `pixel (4, 2)`.
    focus: String,
    values: Vec<LastValue>,
    faults: Vec<PlacedFault>,
    stand_ins: Vec<String>,
}

/// The last value that one line gave one name.
#[derive(Serialize)]
struct LastValue {
    location: Location,
    name: String,
    value: String,
    /// How often the line assigned it.
    count: u64,
}

#[derive(Serialize)]
struct PlacedFault {
    uri: Url,
    diagnostic: Diagnostic,
}

fn parse(db: &Database, root: &Path, args: &[String]) -> std::result::Result<RunArguments, String> {
    RunArguments::parse(db, [root.into()].into_iter().chain(args.iter().map(OsString::from)).collect())
}

pub(super) fn runnables(snapshot: &mut Snapshot<'_>) -> Result<Vec<Runnable>> {
    let (db, root, context) = (snapshot.db, &snapshot.root, snapshot.context(None)?);
    let (common, mut all) = (snapshot.editor_options(&context), Vec::new());
    let mut add = |shader: Shader,
                   function: &FunctionInfo,
                   (kind, name): (&'static str, &str),
                   stage: Stage,
                   args: Vec<String>| {
        let Some(at) = shader.locate(db, function.span).filter(|at| at.file.is_same(db, context.file)) else {
            return;
        };
        let arguments = parse(db, root, &args).ok().filter(|_| stage == Stage::Fragment);
        let focus = arguments.map(|it| Focus::on_pixel(it.central_pixel())).unwrap_or_default();
        let (range, program) = (convert::range(db, at), root.to_string_lossy().into());
        all.push(Runnable { range, kind, name: name.into(), stage: stage.name(), program, args, focus });
    };

    let (shader, project) = (context.shader, Project::last_good(db, root).0);
    let (entries, functions) = (shader.entry_points(db), shader.functions(db));
    for entry in entries
        .iter()
        .filter(|it| matches!(it.stage, Stage::Compute | Stage::Kernel | Stage::Fragment | Stage::Vertex))
    {
        let is_here =
            |it: &&FunctionInfo| shader.locate(db, it.span).is_some_and(|at| at.file == context.file);
        let Some(function) =
            functions.iter().filter(is_here).find(|it| context.stands_for(db, &it.symbol, &entry.function))
        else {
            continue;
        };
        let chosen = (entries.len() > 1).then(|| format!("--entry={}", entry.function));
        add(
            shader,
            function,
            ("shader", &function.name),
            entry.stage,
            common.iter().cloned().chain(chosen).collect(),
        );
        let runs = project.iter().flat_map(|project| &project.runs);
        for (name, run) in
            runs.filter(|(_, run)| run.shaders.iter().any(|path| db.canonical_path(path) == *root))
        {
            let option = |word: &str| word.split('=').next().unwrap_or_default().to_owned();
            let left_open =
                common.iter().filter(|word| run.options.iter().all(|own| option(own) != option(word)));
            let args = [format!("--run={name}")].into_iter().chain(left_open.cloned()).collect();
            add(shader, function, ("run", name), entry.stage, args);
        }
    }
    if may_have_tests(context.file.text(db)) {
        let tested = shader_at(db, root, &for_tests(context.options.clone()).source);
        for test in tests_of(db, tested) {
            let args = common.iter().cloned().chain(options_for(&test)).collect();
            add(tested, &test, ("test", &test.name), Stage::Compute, args);
        }
    }
    Ok(all)
}

/// Stops a run when its request is cancelled.
struct Interrupter(Arc<AtomicBool>);

impl Drop for Interrupter {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

/// It has a database of its own, so no edit waits for it.
pub(super) async fn run(shared: &Shared, params: RunParams) -> Result<RunResult> {
    let (uri, interrupter) = (params.text_document.uri.clone(), Interrupter(Arc::default()));
    let interrupt = interrupter.0.clone();
    shared.read_afresh(&uri, move |snapshot| run_on(snapshot, &params, &interrupt)).await
}

fn run_on(snapshot: &Snapshot<'_>, params: &RunParams, interrupt: &AtomicBool) -> Result<RunResult> {
    let (db, root) = (snapshot.db, &snapshot.root);
    let arguments = parse(db, root, &params.args).map_err(convert::refusal)?;
    let options = arguments.options_over(snapshot.context(arguments.variant())?.options);
    let refuse = |error| convert::refusal(describe(db, error));
    let mut stages = arguments.stages(db).map_err(refuse)?;
    stages[0] = (shader_at(db, root, &options.source), options);
    let launched = arguments.launch(db, &stages, params.focus.of_launch());
    let (launch, stand_ins) = launched.map_err(|failure| refuse(failure.error))?;

    let (workers, mut lines) = (arguments.workers(), IndexMap::<_, IndexMap<String, LastValue>>::new());
    let coverage = if params.check { Coverage::Everything } else { Coverage::FocusWorkgroup(&workers) };
    let traced = trace(&launch, coverage, interrupt, &mut |Assigned { span, name, value }| {
        let Some(at) = launch.shader.locate(db, span) else { return };
        let names =
            lines.entry((at.file, line_index(db, at.file).line_col(at.start.into()).line)).or_default();
        let has_room = names.len() < MAX_NAMES_ON_A_LINE;
        if let Some(known) = names.get_mut(&name) {
            (known.value, known.count) = (value, known.count + 1);
        } else if let Some(location) = has_room.then(|| snapshot.uris.location(db, at)).flatten() {
            names.insert(name.clone(), LastValue { location, name, value, count: 1 });
        }
    });
    let last = match traced.result {
        Ok(()) => Vec::new(),
        Err(Error::Input(reports)) => reports,
        Err(usage) => return Err(refuse(usage)),
    };
    let faults = traced.faults.into_iter().chain(last).flat_map(at_each_place).filter_map(|fault| {
        Some(PlacedFault {
            uri: snapshot.uris.location(db, fault.at)?.uri,
            diagnostic: snapshot.uris.diagnostic(db, fault),
        })
    });
    let mut machine = launch.machine();
    machine.start_workgroup(launch.workgroup);
    Ok(RunResult {
        version: snapshot.version,
        focus: machine.describe(launch.lane),
        values: lines.into_values().flat_map(IndexMap::into_values).collect(),
        faults: faults.collect(),
        stand_ins,
    })
}
