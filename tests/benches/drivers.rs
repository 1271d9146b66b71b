//! Through Mesa's drivers: how soon figures follow an edit, and what our SPIR-V costs beside glslc's.
//!
//! `LANESCOPE_MESA` names the drivers. `LANESCOPE_SHADERS` names a folder of real shaders, and `LANESCOPE_FLAGS` has
//! the `-D` and `-I` options that they need.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use lanescope_testing::editor::Editor;
use lanescope_testing::{Sandbox, binary};
use rayon::prelude::*;
use serde_json::{Value, json};

use crate::shaders;

const TARGETS: [&str; 4] = ["radv:navi31", "nvk:ga104", "turnip:a740", "asahi:m1"];
const STAGES: &str = "vert tesc tese geom frag comp task mesh rgen rint rahit rchit rmiss rcall";
const EDITS: usize = 60;
/// How many of the shaders that fare worst are named.
const WORST: usize = 3;

/// The rows of `stats`, by target and path. Shaders that fail have none.
fn stats<'a>(
    sandbox: &Sandbox,
    arguments: impl IntoIterator<Item = &'a str>,
) -> BTreeMap<(String, String), Value> {
    let printed = sandbox.run_program(binary(), ["stats", "--json"].into_iter().chain(arguments)).out;
    let rows: Vec<Value> = serde_json::from_str(&printed).unwrap_or_default();
    let text = |row: &Value, key: &str| row[key].as_str().unwrap().to_owned();
    rows.into_iter().map(|row| ((text(&row, "target"), text(&row, "path")), row)).collect()
}

/// From a keystroke until the client has the new figures, beside the call that makes the same pipeline. Each is the best
/// of its runs. The ratio of processor times, the server's and the driver's over the driver's, holds on a busy machine too.
pub(crate) fn edits() {
    for functions in [2, 12] {
        let source = shaders::chain(functions);
        let text = |n: usize| source.replacen("7.5", &format!("7.5{n}1"), 1);
        let copies = Sandbox::with(&[]);
        (0..EDITS).for_each(|n| copies.write(&format!("{n}.comp"), text(n)));
        for target in TARGETS {
            let rows = stats(&copies, [".", "--times", "--target", target]);
            let theirs =
                rows.values().map(|row| Duration::from_secs_f64(row["compile_ms"].as_f64().unwrap() / 1e3));
            let Some(theirs) = theirs.min() else {
                println!("{target} is not installed");
                continue;
            };
            let settings = json!({ "initializationOptions": { "gpu": target } });
            let mut editor = Editor::start(Sandbox::with(&[("a.comp", &source)]), settings);
            editor.open("a.comp");
            editor.ask("lanescope/view", "a.comp", json!({ "view": "stats" })).unwrap();
            let before = editor.ticks();
            let mut factor = "7.5".to_owned();
            let edit = |n| {
                let old = std::mem::replace(&mut factor, format!("7.5{n}1"));
                let start = Instant::now();
                editor.replace("a.comp", &old, &factor);
                let view = editor.ask("lanescope/view", "a.comp", json!({ "view": "stats" })).unwrap();
                assert!(view["text"].as_str().unwrap().contains(target));
                start.elapsed()
            };
            let ours = (0..EDITS).map(edit).min().unwrap();
            let after = editor.ticks();
            let [server, driver] = [0, 1].map(|it| (after[it] - before[it]) as f64);
            println!(
                "{target}, {} lines: {:.2} times the driver's compile ({ours:.2?} against {theirs:.2?}); {:.2} in processor time",
                source.lines().count(),
                ours.div_duration_f64(theirs),
                (server + driver) / driver
            );
        }
    }
}

fn shaders_under(path: &Path) -> Vec<PathBuf> {
    match path.read_dir() {
        Ok(entries) => entries.flat_map(|entry| shaders_under(&entry.unwrap().path())).collect(),
        Err(_) => Vec::from_iter(
            STAGES.split(' ').any(|stage| path.extension() == Some(stage.as_ref())).then(|| path.into()),
        ),
    }
}

fn real_shaders() -> Option<(PathBuf, String)> {
    let Some(folder) = std::env::var_os("LANESCOPE_SHADERS") else {
        println!("LANESCOPE_SHADERS is not set");
        return None;
    };
    Some((Path::new(&folder).canonicalize().unwrap(), std::env::var("LANESCOPE_FLAGS").unwrap_or_default()))
}

/// Each driver gets both compilers' modules as they are, between the same kind of stand-ins.
pub(crate) fn spirv() {
    let Some((folder, flags)) = real_shaders() else { return };
    let [ours, theirs] = [(); 2].map(|()| Sandbox::with(&[]));
    shaders_under(&folder).par_iter().for_each(|path| {
        let output = format!("{}.spv", path.strip_prefix(&folder).unwrap().display()).replace('/', "-");
        let common = ["--target-env=vulkan1.2", "-O", path.to_str().unwrap(), "-o", &output];
        let arguments = || common.into_iter().chain(flags.split_whitespace());
        ours.run_program(binary(), ["build"].into_iter().chain(arguments()));
        theirs.run_program("glslc", arguments());
    });
    for target in TARGETS {
        let [ours, theirs] =
            [&ours, &theirs].map(|modules| stats(modules, [".", "--verbatim", "--target", target]));
        let pairs: Vec<_> =
            ours.iter().filter_map(|(key, row)| Some((&key.1, row, theirs.get(key)?))).collect();
        println!("{target}, {} shaders:", pairs.len());
        for figure in ["instructions", "registers", "spills"] {
            let mut both: Vec<_> = pairs
                .iter()
                .map(|(path, a, b)| (path, [a, b].map(|row| row[figure].as_u64().unwrap())))
                .collect();
            let ratio = |[ours, theirs]: [u64; 2]| ours.max(1) as f64 / theirs.max(1) as f64;
            let mean = (both.iter().map(|it| ratio(it.1).ln()).sum::<f64>() / both.len() as f64).exp();
            let fewer = both.iter().filter(|(_, [ours, theirs])| ours < theirs).count();
            both.retain(|(_, [ours, theirs])| ours > theirs);
            both.sort_by(|a, b| ratio(b.1).total_cmp(&ratio(a.1)));
            let worst =
                both.iter().take(WORST).map(|(path, [ours, theirs])| format!("; {path} {ours} to {theirs}"));
            let worst: String = worst.collect();
            println!("  {figure}: {mean:.4} times glslc's; fewer in {fewer}, more in {}{worst}", both.len());
        }
    }
}

/// How far the figures of the target `gfx1030`, which are LLVM's, are from RADV's for the same GPU.
pub(crate) fn llvm() {
    let Some((folder, flags)) = real_shaders() else { return };
    let arguments = [folder.to_str().unwrap(), "--target", "gfx1030,radv:navi21", "--subgroup-size", "64"];
    let rows = stats(&Sandbox::with(&[]), arguments.into_iter().chain(flags.split_whitespace()));
    for stage in ["vert", "frag", "comp"] {
        let ratio = |((target, path), llvm): (&(String, String), &Value)| {
            let radv = rows.get(&("radv:navi21".into(), path.clone())).filter(|_| target == "gfx1030")?;
            (llvm["stage"] == stage)
                .then(|| Some(llvm["instructions"].as_f64()? / radv["instructions"].as_f64()?))?
        };
        let mut ratios: Vec<_> = rows.iter().filter_map(ratio).collect();
        ratios.sort_by(f64::total_cmp);
        if let [Some(low), Some(median), Some(high)] =
            [10, 50, 90].map(|part| ratios.get(ratios.len() * part / 100))
        {
            let count = ratios.len();
            println!(
                "{count} {stage}: {median:.2} times RADV's instructions; four in five from {low:.2} to {high:.2}"
            );
        }
    }
}
