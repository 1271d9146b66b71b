//! How a file is recognised as being in a built-in dialect.
//!
//! The signs are apart from `built_in.toml`, since parsing that would take longer than compiling a tiny shader.

use std::path::Path;

use lanescope_glsl::embedded::is_script;
use lanescope_source::has_suffix;

type Words = &'static [&'static str];

/// All that is listed has to hold. An empty list holds of any file.
pub(super) struct Signs {
    pub dialect: &'static str,
    /// `script` stands for those of scripts and pages.
    suffixes: Words,
    /// The text starts with these, in turn, with any space between them.
    start: Words,
    /// It has one of these.
    has: Words,
    /// It has none of these.
    lacks: Words,
    /// One of these is in its folder or in one above.
    near: Words,
}

const NONE: Signs = Signs { dialect: "", suffixes: &[], start: &[], has: &[], lacks: &[], near: &[] };

/// The first that hold give a file its dialect.
pub(super) const SIGNS: &[Signs] = &[
    Signs {
        dialect: "retroarch",
        suffixes: &["slang"],
        has: &["#version 4", "#version 3", "#pragma stage "],
        lacks: &["[shader("],
        ..NONE
    },
    Signs {
        dialect: "godot",
        suffixes: &["glsl"],
        has: &["#[compute]", "#[vertex]", "#[fragment]", "#[raygen]"],
        ..NONE
    },
    Signs { dialect: "mpv", suffixes: &["glsl", "hook"], has: &["//!HOOK "], ..NONE },
    Signs { dialect: "isf", suffixes: &["fs"], start: &["/*", "{"], ..NONE },
    Signs { dialect: "isf", suffixes: &["vs"], has: &["isf_vertShaderInit", "vv_vertShaderInit"], ..NONE },
    Signs {
        dialect: "iris",
        suffixes: &["vsh", "fsh", "gsh", "csh", "tcs", "tes"],
        near: &["shaders.properties", "block.properties"],
        ..NONE
    },
    Signs {
        dialect: "iris",
        suffixes: &["vsh", "fsh", "gsh", "csh"],
        has: &["#include \"/", "DRAWBUFFERS:", "RENDERTARGETS:"],
        ..NONE
    },
    Signs {
        dialect: "three",
        suffixes: &["script"],
        has: &["'three", "\"three", "THREE.", "@react-three", "ShaderMaterial"],
        lacks: &["#version", "RawShaderMaterial", "attribute vec3 position"],
        ..NONE
    },
    Signs {
        dialect: "three",
        suffixes: &["script"],
        has: &["modelViewMatrix", "#include <"],
        lacks: &["#version", "RawShaderMaterial", "attribute vec3 position", "uniform mat4 projectionMatrix"],
        ..NONE
    },
    Signs {
        dialect: "three",
        suffixes: &["glsl", "vert", "frag", "vs", "fs"],
        near: &["node_modules/three/package.json"],
        lacks: &[
            "#version",
            "precision ",
            "mainImage",
            "uniform mat4 projectionMatrix",
            "attribute vec3 position",
        ],
        ..NONE
    },
    Signs { dialect: "webgl", suffixes: &["script"], ..NONE },
];

/// As `str::contains`, but faster, since each request of an editor searches the whole file.
pub(super) fn mentions(text: &str, sign: &str) -> bool {
    memchr::memmem::find(text.as_bytes(), sign.as_bytes()).is_some()
}

impl Signs {
    pub(super) fn takes_suffix(&self, path: &Path) -> bool {
        self.suffixes.iter().any(|&it| if it == "script" { is_script(path) } else { has_suffix(path, &[it]) })
    }

    pub(super) fn hold_for(&self, path: &Path, text: &str, exists: &dyn Fn(&Path) -> bool) -> bool {
        let has = |sign: &&str| mentions(text, sign);
        let is_near = |name| path.ancestors().skip(1).any(|it| exists(&it.join(name)));
        self.takes_suffix(path)
            && self
                .start
                .iter()
                .try_fold(text.trim_start_matches('\u{feff}'), |rest, it| rest.trim_start().strip_prefix(it))
                .is_some()
            && (self.has.is_empty() || self.has.iter().any(has))
            && !self.lacks.iter().any(has)
            && (self.near.is_empty() || self.near.iter().any(is_near))
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_names_a_dialect() {
        assert!(super::SIGNS.iter().all(|signs| crate::dialects::built_in().contains_key(signs.dialect)));
    }
}
