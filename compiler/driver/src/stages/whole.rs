//! A file that holds all the stages of a pipeline, as Slang, HLSL and WGSL often do.

use lanescope_ir::Stage;
use lanescope_source::Db;

use crate::options::Options;
use crate::shader::Shader;

/// What a run of one file is of. With no entry point named, a file of graphics stages alone stands for the first
/// entry point of each stage.
pub fn stages_in(
    db: &dyn Db,
    shader: Shader,
    mut options: Options,
    is_alone: bool,
) -> Vec<(Shader, Options)> {
    // In WebGPU's clip space y is up.
    options.conventions.inverts_y |= shader.name() == "wgsl";
    let Some(module) = matches!(shader, Shader::Foreign(_)).then(|| shader.module(db).ok()).flatten() else {
        return vec![(shader, options)];
    };
    let mut entries = Vec::from_iter(&module.entry_points);
    let is_drawn = entries.iter().all(|entry| entry.stage != Stage::Compute && !entry.stage.is_ray_tracing());
    entries.sort_by_key(|entry| entry.stage);
    entries.dedup_by_key(|entry| entry.stage);
    if options.entry.is_some() || !is_alone || !is_drawn || entries.len() < 2 {
        return vec![(shader, options)];
    }
    entries
        .into_iter()
        .map(|entry| (shader, Options { entry: Some(entry.name.to_string()), ..options.clone() }))
        .collect()
}
