//! The log. A command writes it to standard error if `LANESCOPE_LOG` names a level, and the language server
//! sends it to the editor.

use std::io::{self, Write};
use std::sync::OnceLock;

use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tracing::level_filters::LevelFilter;
use tracing::{Level, Metadata};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::format::FmtSpan;
use tracing_subscriber::fmt::time::uptime;
use tracing_subscriber::fmt::{self, MakeWriter};
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;
use tracing_subscriber::{Registry, reload};

static FILTER: OnceLock<reload::Handle<Targets, Registry>> = OnceLock::new();

fn level_from_environment() -> Option<LevelFilter> {
    std::env::var("LANESCOPE_LOG").ok().filter(|name| !name.is_empty())?.parse().ok()
}

/// Our own events up to a level. The highest also has each query that salsa executes.
fn filter(level: LevelFilter) -> Targets {
    let queries = if level == LevelFilter::TRACE { LevelFilter::INFO } else { LevelFilter::OFF };
    Targets::new().with_target("lanescope", level).with_target("salsa", queries)
}

fn start(level: LevelFilter, writer: impl for<'a> MakeWriter<'a> + Send + Sync + 'static) {
    let (filter, handle) = reload::Layer::new(filter(level));
    let lines = fmt::layer()
        .with_writer(writer)
        .with_timer(uptime())
        .with_target(false)
        .with_span_events(FmtSpan::CLOSE);
    tracing_subscriber::registry().with(filter).with(lines).init();
    FILTER.get_or_init(|| handle);
}

pub(crate) fn start_on_stderr() {
    if let Some(level) = level_from_environment() {
        start(level, io::stderr);
    }
}

/// Gives each entry with its level. A panic becomes an entry too, which says where it was.
pub(crate) fn start_for_editor() -> UnboundedReceiver<(Level, String)> {
    let (sender, entries) = unbounded_channel();
    start(level_from_environment().unwrap_or(LevelFilter::INFO), Channel { sender, level: Level::INFO });
    // A panic in the main thread ends the server before the entry can be sent, so it is printed as well.
    let print = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        tracing::error!("internal compiler error: {panic}");
        print(panic);
    }));
    entries
}

/// The environment's level goes over this one.
pub(crate) fn set_level(level: LevelFilter) {
    if let Some(handle) = FILTER.get() {
        // It fails only if the subscriber is gone, and then there is no log to filter.
        _ = handle.reload(filter(level_from_environment().unwrap_or(level)));
    }
}

/// Sends each write as one entry, which is how the formatter writes them.
#[derive(Clone)]
struct Channel {
    sender: UnboundedSender<(Level, String)>,
    level: Level,
}

impl MakeWriter<'_> for Channel {
    type Writer = Channel;

    fn make_writer(&self) -> Channel {
        self.clone()
    }

    fn make_writer_for(&self, event: &Metadata<'_>) -> Channel {
        Channel { level: *event.level(), ..self.clone() }
    }
}

impl Write for Channel {
    fn write(&mut self, entry: &[u8]) -> io::Result<usize> {
        // Nobody listens once the server has begun to exit.
        _ = self.sender.send((self.level, String::from_utf8_lossy(entry).trim().to_owned()));
        Ok(entry.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
