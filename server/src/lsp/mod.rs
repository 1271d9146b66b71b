//! The language server. `docs/editors.md` describes what it offers.
//!
//! Handlers run on one thread, in the order in which messages arrive, up to their first `.await`; so
//! each applies its edit before that. All analysis runs on a snapshot in a blocking thread, where an
//! edit cancels it and a panic fails only that request.

mod building;
mod capabilities;
mod convert;
mod editing;
mod edits;
mod gpu;
mod handlers;
mod input;
mod navigation;
mod overview;
mod protocol;
mod publish;
mod quick_fixes;
mod rename;
mod running;
mod scratch;
mod state;
mod tokens;
mod uris;
mod views;

use std::process::ExitCode;
use std::sync::Arc;

use lsp_types::MessageType;
use tokio::sync::Notify;
use tokio::sync::mpsc::UnboundedReceiver;
use tower::ServiceExt;
use tower_lsp::jsonrpc::Request;
use tower_lsp::{Client, LspService, Server};
use tracing::Level;

use handlers::Backend;
use state::Shared;

/// Slow requests must not hold up edits, which share this limit with them.
const CONCURRENT_MESSAGES: usize = 1024;

pub(crate) fn serve() -> ExitCode {
    // Huge pages halve the time of a build, but they would double a server's memory.
    #[cfg(target_os = "linux")]
    let _unless_refused = rustix::thread::disable_transparent_huge_pages(true);
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_time()
        .thread_stack_size(lanescope_driver::STACK_BYTES)
        .build();
    let runtime = match runtime {
        Ok(runtime) => runtime,
        Err(error) => {
            eprintln!("error: cannot start the server: {error}");
            return ExitCode::FAILURE;
        }
    };
    let is_shut_down = runtime.block_on(run());
    // The thread that reads standard input would never finish.
    runtime.shutdown_background();
    if is_shut_down { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// Returns whether the client asked for a shutdown before it left.
async fn run() -> bool {
    let (shared, exit) = (Arc::new(Shared::default()), Arc::new(Notify::new()));
    let log = crate::log::start_for_editor();
    let (service, socket) = LspService::build(|client| {
        tokio::spawn(send_log(client.clone(), log));
        tokio::spawn(publish::run(client.clone(), shared.clone()));
        tokio::spawn(gpu::run(client.clone(), shared.clone()));
        Backend { client, shared: shared.clone() }
    })
    .custom_method("lanescope/view", Backend::view)
    .custom_method("lanescope/choices", Backend::choices)
    .custom_method("lanescope/passes", Backend::passes)
    .custom_method("lanescope/explain", Backend::explain)
    .custom_method("lanescope/overview", Backend::overview)
    .custom_method("lanescope/includer", Backend::includer)
    .custom_method("lanescope/select", Backend::select)
    .custom_method("lanescope/runnables", Backend::runnables)
    .custom_method("lanescope/run", Backend::run)
    .custom_method("lanescope/selectVariant", Backend::select_variant)
    .custom_method(input::MALFORMED, Backend::malformed)
    .finish();
    // tower-lsp goes on reading after `exit`, and refuses a `shutdown` that has empty parameters.
    let on_exit = exit.clone();
    let service = service.map_request(move |request: Request| match request.method() {
        "shutdown" => request.id().cloned().map_or(request, |id| Request::build("shutdown").id(id).finish()),
        "exit" => {
            on_exit.notify_one();
            request
        }
        _ => request,
    });
    let service = service.map_request(|request: Request| {
        tracing::debug!("received {}", request.method());
        request
    });
    let server =
        Server::new(input::well_formed(), tokio::io::stdout(), socket).concurrency_level(CONCURRENT_MESSAGES);
    tokio::select! {
        () = server.serve(service) => {}
        () = exit.notified() => {}
    }
    // A build that was started by a save gets to finish.
    let _finished = shared.building.lock().await;
    let state = shared.lock();
    state.scratch.remove();
    state.is_shut_down
}

async fn send_log(client: Client, mut entries: UnboundedReceiver<(Level, String)>) {
    while let Some((level, entry)) = entries.recv().await {
        let kind = match level {
            Level::ERROR => MessageType::ERROR,
            Level::WARN => MessageType::WARNING,
            Level::INFO => MessageType::INFO,
            _ => MessageType::LOG,
        };
        client.log_message(kind, entry).await;
    }
}
