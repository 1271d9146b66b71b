//! The channels of a Shadertoy shader, and the buffer passes that they may name.
//!
//! A line such as `#iChannel0 "file://buffer-a.glsl"` gives a channel an image, another shader or `self`. Each pass
//! is drawn once in a frame, in the order of the files' names and the picture last. A channel has the newest result
//! of its pass, which is the last frame's if that pass comes no earlier.

use std::path::{Path, PathBuf};

use lanescope_driver::{Database, Options, Shader, shader_at};
use lanescope_resources::{Filter, Sampler, Wrap};
use lanescope_source::has_suffix;

/// Shadertoy itself has four.
const MAX_PASSES: usize = 16;
const IMAGE_SUFFIXES: &[&str] = &["png", "jpg", "jpeg", "hdr", "exr", "ktx2"];

#[derive(Clone)]
pub(super) struct Channel {
    /// Such as `iChannel0`.
    pub name: String,
    pub file: PathBuf,
    pub sampler: Sampler,
}

impl Channel {
    pub(super) fn is_pass(&self) -> bool {
        !has_suffix(&self.file, IMAGE_SUFFIXES)
    }
}

/// Those that a shader's own lines give.
pub(super) fn channels(db: &Database, shader: Shader) -> Vec<Channel> {
    let (path, text) = (shader.root(db).path(db), shader.root(db).text(db));
    let settings = text.lines().filter_map(|line| {
        let (name, rest) = line.trim_start().strip_prefix('#')?.split_once('"')?;
        let (name, setting) = name.trim().split_once("::").unwrap_or((name.trim(), ""));
        name.starts_with("iChannel").then_some((name, setting, rest.split('"').next()?))
    });
    let channel = |(name, _, source): (&str, &str, &str)| {
        let file = match source {
            "self" => path.to_owned(),
            _ => db.canonical_path(&path.with_file_name(source.trim_start_matches("file://"))),
        };
        let mut channel = Channel { name: name.into(), file, sampler: Sampler::default() };
        if channel.is_pass() {
            channel.sampler.wrap = [Wrap::Clamp; 3];
        }
        for (_, setting, value) in settings.clone().filter(|line| line.0 == name) {
            let (sampler, filter) = (
                &mut channel.sampler,
                if value.starts_with("Nearest") { Filter::Nearest } else { Filter::Linear },
            );
            match (setting, value) {
                ("MagFilter", _) => sampler.magnify = filter,
                ("MinFilter", _) if value.contains("MipMap") => sampler.minify = filter,
                ("MinFilter", _) => {
                    (sampler.minify, sampler.mipmap, sampler.lod_range) = (filter, Filter::Nearest, [0, 1])
                }
                ("WrapMode", "Clamp") => sampler.wrap = [Wrap::Clamp; 3],
                ("WrapMode", "Mirror") => sampler.wrap = [Wrap::Mirror; 3],
                ("WrapMode", _) => sampler.wrap = [Wrap::Repeat; 3],
                _ => {}
            }
        }
        channel
    };
    settings.clone().filter(|line| line.1.is_empty()).map(channel).collect()
}

/// The other shaders that a shader's channels lead to, in the order in which they are drawn.
pub(super) fn passes(db: &Database, image: Shader, options: &Options) -> Result<Vec<Shader>, String> {
    let path_of = |shader: &Shader| -> &Path { shader.root(db).path(db) };
    let (mut found, mut next) = (vec![image], 0);
    while let Some(&shader) = found.get(next) {
        for channel in channels(db, shader).into_iter().filter(Channel::is_pass) {
            if found.iter().all(|known| path_of(known) != channel.file) {
                found.push(shader_at(db, &channel.file, &options.source));
            }
        }
        if found.len() > MAX_PASSES {
            return Err(format!("a picture has at most {MAX_PASSES} passes"));
        }
        next += 1;
    }
    found[1..].sort_by(|a, b| path_of(a).cmp(path_of(b)));
    Ok(found.split_off(1))
}
