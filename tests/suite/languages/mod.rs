//! Slang, HLSL and WGSL as sources, and other shading languages as targets.

#[cfg(unix)]
mod compilers;
mod slang;
mod targets;
mod wgsl;

use lanescope_testing::editor::Editor;
use serde_json::{Value, json};

/// The source lines, from 1, that the lines of a view with some text in them are tied to.
fn tied_lines(editor: &mut Editor, name: &str, parameters: Value, text: &str) -> Vec<u64> {
    let view = editor.ask("lanescope/view", name, parameters).unwrap();
    assert_eq!(view["stale"], false, "{view}");
    let lines = Vec::from_iter(view["text"].as_str().unwrap().lines());
    let ties = view["lines"].as_array().unwrap().iter();
    let ties = ties.filter(|tie| lines[tie["line"].as_u64().unwrap() as usize].contains(text));
    ties.map(|tie| tie["location"]["range"]["start"]["line"].as_u64().unwrap() + 1).collect()
}

fn hover(editor: &mut Editor, name: &str, needle: &str) -> String {
    editor.ask_at("hover", name, needle)["contents"]["value"].as_str().unwrap_or_default().into()
}

fn whole_ir() -> Value {
    json!({ "view": "ir" })
}

fn words(bytes: &[u8]) -> Vec<u32> {
    bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
}
