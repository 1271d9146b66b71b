//! The debug adapter: the Debug Adapter Protocol on standard input and output. `docs/debugging.md` is its manual.
//!
//! One thread reads requests. The other owns the debugger, and looks for new requests between slices of a run. A
//! request that fails, or panics, fails alone.

mod breakpoints;
mod connection;
mod inspect;
mod session;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use connection::{Connection, Request};
use lanescope_debug::Debugger;
use lanescope_driver::{Database, Error, Position};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use session::Session;

use crate::cli::{RunArguments, as_plain_text};

/// The arguments of `launch`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Configuration {
    /// It may be left to a named run.
    program: Option<PathBuf>,
    #[serde(default)]
    args: Vec<String>,
    cwd: Option<PathBuf>,
    #[serde(default)]
    stop_on_entry: bool,
    #[serde(default)]
    no_debug: bool,
    #[serde(flatten)]
    focus: Focus,
}

/// The invocation that a client wants to see.
#[derive(Clone, Default, Deserialize, Serialize)]
pub(crate) struct Focus {
    #[serde(skip_serializing_if = "Option::is_none")]
    invocation: Option<Vec<u32>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pixel: Option<Vec<u32>>,
    /// With a pixel: this vertex of its primitive, and not its fragment.
    #[serde(skip_serializing_if = "Option::is_none")]
    vertex: Option<u32>,
}

impl Focus {
    pub(crate) fn on_pixel(pixel: [u32; 2]) -> Focus {
        Focus { pixel: Some(pixel.into()), ..Focus::default() }
    }

    /// What is left out is 0.
    pub(crate) fn of_launch(&self) -> lanescope_run::Focus {
        let given = self.pixel.as_ref().or(self.invocation.as_ref());
        let at = std::array::from_fn(|axis| given.and_then(|it| it.get(axis)).copied().unwrap_or(0));
        lanescope_run::Focus { at, corner: self.vertex }
    }
}

fn capabilities() -> Value {
    json!({
        "supportsConfigurationDoneRequest": true,
        "supportsConditionalBreakpoints": true,
        "supportsHitConditionalBreakpoints": true,
        "supportsLogPoints": true,
        "supportsDataBreakpoints": true,
        "supportsEvaluateForHovers": true,
        "supportsClipboardContext": true,
        "supportsStepBack": true,
        "supportsExceptionInfoRequest": true,
        "supportsTerminateRequest": true,
        "exceptionBreakpointFilters": [
            {
                "filter": "fault", "label": "Races and other faults", "default": true,
                "description": "Stop at all that `lanescope run --check` reports as an error.",
            },
            {
                "filter": "nan", "label": "NaN or infinity", "default": false,
                "description": "Stop where one is first made from finite values.",
            },
        ],
    })
}

pub(crate) fn serve() -> ExitCode {
    let mut connection = Connection::on_stdio();
    while let Some(request) = connection.receive() {
        match request.command.as_str() {
            "initialize" => {
                let outcome = request.arguments().map(|client| connection.client = client);
                connection.respond(&request, outcome.map(|()| capabilities()));
            }
            "launch" => match launch(&mut connection, &request) {
                Ok(()) => break,
                Err(message) => connection.respond(&request, Err(message)),
            },
            "disconnect" => {
                connection.respond(&request, Ok(Value::Null));
                break;
            }
            "terminate" => {
                connection.respond(&request, Ok(Value::Null));
                connection.send_event("terminated", json!({}));
            }
            "threads" => connection.respond(&request, Ok(json!({ "threads": [] }))),
            other => {
                connection.respond(&request, Err(format!("`{other}` needs a shader that has been launched")))
            }
        }
    }
    ExitCode::SUCCESS
}

/// Once it has answered the request, it serves the session to its end.
fn launch(connection: &mut Connection, request: &Request) -> Result<(), String> {
    let configuration: Configuration = request.arguments()?;
    if let Some(folder) = &configuration.cwd {
        std::env::set_current_dir(folder)
            .map_err(|error| format!("cannot work in `{}`: {error}", folder.display()))?;
    }
    let focus = configuration.focus.of_launch();
    let words =
        configuration.program.iter().map(OsString::from).chain(configuration.args.iter().map(OsString::from));

    let db = Database::default();
    let arguments = RunArguments::parse(&db, words.collect())?;
    let launched = connection::unless_panicking(|| {
        let launched = arguments
            .stages(&db)
            .and_then(|stages| arguments.launch(&db, &stages, focus).map_err(|it| it.error));
        let (launch, stand_ins) = launched.map_err(|error| describe(&db, error))?;
        Ok((Debugger::new(launch, &arguments.workers()), stand_ins))
    });
    let (debugger, stand_ins) = launched?;
    connection.respond(request, Ok(Value::Null));
    if !stand_ins.is_empty() {
        connection.send_event("lanescope/standIns", json!({ "standIns": stand_ins }));
        let list: String = stand_ins.iter().map(|line| format!("  {line}\n")).collect();
        connection.print(
            "console",
            &format!("These inputs are stand-ins, which `--set NAME=VALUE` in `args` replaces:\n{list}"),
        );
    }
    Session::new(connection, &db, debugger, configuration).serve();
    Ok(())
}

/// Why there is no run.
pub(crate) fn describe(db: &Database, error: Error) -> String {
    /// A dialog has room for few.
    const MAX_SHOWN: usize = 3;
    match error {
        Error::Usage(message) => message,
        Error::Input(reports) => {
            let errors = reports.iter().filter(|report| report.is_error()).take(MAX_SHOWN);
            let text: String =
                errors.map(|error| as_plain_text(error, &|at| Position::physical(db, at))).collect();
            text.trim_end().into()
        }
    }
}
