//! Hover and completion in a real shader, and the server's memory, beside the other GLSL servers.
//!
//! `LANESCOPE_SHADER` names the shader, whose own `lanescope.toml` gives its options.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use lanescope_testing::Sandbox;
use lanescope_testing::editor::Editor;
use serde_json::json;

use crate::{compare, shaders};

/// Of the identifiers in a file, spread evenly.
const PLACES: usize = 200;

struct Figures {
    /// The medians for hover and for completion.
    times: [Duration; 2],
    largest_reply: usize,
    resident_kib: u64,
}

impl Figures {
    fn print_sizes(&self, server: &str) {
        let (reply, resident) = (self.largest_reply >> 10, self.resident_kib >> 10);
        println!("{server}: the largest reply is {reply} KiB, and {resident} MiB are resident");
    }
}

fn measure(mut editor: Editor, path: &str) -> Figures {
    editor.open(path);
    let lines = editor.text(path).lines().enumerate();
    let places: Vec<_> = lines
        .filter(|(_, line)| line.starts_with(' ') && line.is_ascii() && line.ends_with(';'))
        .filter_map(|(number, line)| {
            Some(json!({ "line": number, "character": line.rfind(char::is_alphabetic)? }))
        })
        .collect();
    let mut largest_reply = 0;
    let times = ["textDocument/hover", "textDocument/completion"].map(|method| {
        let time = |position| {
            let start = Instant::now();
            let reply = editor.ask(method, path, json!({ "position": position })).unwrap();
            let elapsed = start.elapsed();
            largest_reply = largest_reply.max(reply.to_string().len());
            elapsed
        };
        let mut times: Vec<_> = places.iter().step_by(places.len().div_ceil(PLACES)).map(time).collect();
        times.sort();
        times[times.len() / 2]
    });
    Figures { times, largest_reply, resident_kib: editor.resident_kib() }
}

pub(crate) fn run() {
    let given = std::env::var_os("LANESCOPE_SHADER").map(|path| PathBuf::from(path).canonicalize().unwrap());
    let path = given.as_ref().map_or("a.comp", |path| path.to_str().unwrap());
    let sandbox = || Sandbox::with(&[("a.comp", &shaders::chain(150))]);
    let ours = measure(Editor::start(sandbox(), json!({})), path);
    ours.print_sizes("lanescope");
    for name in ["glsl_analyzer", "shader-language-server"] {
        let peer = Editor::start_peer(name, sandbox()).map(|peer| measure(peer, path));
        for (index, feature) in ["hover", "completion"].into_iter().enumerate() {
            compare(feature, ours.times[index], name, peer.as_ref().map(|peer| peer.times[index]));
        }
        peer.inspect(|peer| peer.print_sizes(name));
    }
}
