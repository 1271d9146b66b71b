//! The declarations that a host of the Interactive Shader Format makes of a file's first comment.

use std::fmt::Write;

use indexmap::IndexMap;
use serde_json::Value;

/// `text` is the fragment shader's. What is wrong with its JSON becomes an `#error`.
pub(super) fn declarations(text: &str) -> String {
    let comment = text.split_once("/*").and_then(|(_, rest)| rest.split("*/").next()).unwrap_or("{}");
    let description: Value = match serde_json::from_str(comment) {
        Ok(description) => description,
        Err(error) => return format!("#error the first comment is not JSON: {error}"),
    };
    let list = |key: &str| description[key].as_array().into_iter().flatten();
    let mut types = IndexMap::new();
    for input in list("INPUTS") {
        let ty = match input["TYPE"].as_str() {
            Some("event" | "bool") => "bool",
            Some("long") => "int",
            Some("float") => "float",
            Some("point2D") => "vec2",
            Some("color") => "vec4",
            Some("cube") => "samplerCube",
            Some("image" | "audio" | "audioFFT") => "sampler2D",
            _ => return format!("#error the input {} has no TYPE that ISF knows", input["NAME"]),
        };
        types.extend(input["NAME"].as_str().map(|name| (name, ty)));
    }
    // The first version of the format has lists where the second has tables.
    let keys =
        ["IMPORTED", "PERSISTENT_BUFFERS"].into_iter().flat_map(|key| description[key].as_object()).flatten();
    let listed = list("IMPORTED")
        .map(|it| &it["NAME"])
        .chain(list("PERSISTENT_BUFFERS"))
        .chain(list("PASSES").map(|it| &it["TARGET"]));
    for name in keys.map(|(name, _)| &name[..]).chain(listed.filter_map(Value::as_str)) {
        types.entry(name).or_insert("sampler2D");
    }
    let mut declarations = String::new();
    for (name, ty) in
        types.into_iter().filter(|(name, _)| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_'))
    {
        _ = writeln!(declarations, "uniform {ty} {name};");
        if ty == "sampler2D" {
            _ = writeln!(
                declarations,
                "uniform vec4 _{name}_imgRect;\nuniform vec2 _{name}_imgSize;\nuniform bool _{name}_flip;"
            );
        }
    }
    declarations
}
