//! The declarations that mpv and libplacebo make for one pass of a user shader.

use indexmap::IndexSet;
use lanescope_glsl::embedded::{Block, blocks};

/// What binding one of the player's textures gives, with `@` for its name. Shaders test for these with `#ifdef`.
const BOUND: &str = "uniform sampler2D @_texture;
uniform vec2 @_dimensions, @_offset;
uniform float @_multiplier;
uniform mat2 @_rotation;
#define @_raw @_texture
#define @_size @_dimensions
#define @_off @_offset
#define @_mul @_multiplier
#define @_rot @_rotation
#define @_pt (1.0 / @_size)
#define @_map(id) ((vec2(id) + 0.5) * @_pt)
#define @_pos mpv_position(@_pt)
#define @_tex(pos) (@_mul * textureLod(@_raw, pos, 0.0))
#define @_texOff(off) @_tex(@_pos + @_rot * vec2(off) * @_pt)
#define @_gather(pos, component) (@_mul * textureGather(@_raw, pos, component))
";

const FRAGMENT_MAIN: &str = "#define mpv_position(pixel_size) (gl_FragCoord.xy * pixel_size)
out vec4 mpv_result;
vec4 hook();
void main() { mpv_result = hook(); }
";

const COMPUTE_MAIN: &str =
    "#define mpv_position(pixel_size) ((vec2(gl_GlobalInvocationID.xy) + 0.5) * pixel_size)
writeonly uniform image2D out_image;
void hook();
void main() { hook(); }
";

pub(super) fn declarations(text: &str, pass: usize) -> String {
    let blocks = blocks(text);
    let Some(own) = blocks.iter().filter(|block| block.get("HOOK").is_some()).nth(pass) else {
        return String::new();
    };
    let mut declarations: String =
        blocks.iter().filter_map(|block| parameter(block, &text[block.body.clone()])).collect();
    // A texture has the name of the hook as well as `HOOKED`.
    let hooked = own.get("HOOK").map(|name| if name == "MAINPRESUB" { "MAIN" } else { name });
    let mut names: IndexSet<_> = own.all("BIND").collect();
    if names.contains("HOOKED") || hooked.is_some_and(|name| names.contains(name)) {
        names.extend(own.all("HOOK").take(1).chain(hooked).chain(["HOOKED"]));
    }
    for name in names {
        let defined = |command| blocks.iter().find(|block| block.get(command) == Some(name));
        declarations += &match (defined("TEXTURE"), defined("BUFFER")) {
            (Some(block), _) => texture(name, block),
            (_, Some(block)) => {
                let (storage, members) =
                    (if block.get("STORAGE").is_some() { "buffer" } else { "uniform" }, block.all("VAR"));
                format!(
                    "{storage} {name} {{ {}}};\n",
                    members.map(|member| format!("{member}; ")).collect::<String>()
                )
            }
            _ => BOUND.replace('@', name),
        };
    }
    match own.get("COMPUTE").map(|sizes| Vec::from_iter(sizes.split_whitespace())).as_deref() {
        Some([.., x, y]) => {
            format!("layout(local_size_x = {x}, local_size_y = {y}) in;\n{declarations}{COMPUTE_MAIN}")
        }
        Some(_) => "#error `//!COMPUTE` needs a width and a height".into(),
        None => declarations + FRAGMENT_MAIN,
    }
}

fn texture(name: &str, block: &Block<'_>) -> String {
    let dimensions = block.get("SIZE").map_or(2, |sizes| sizes.split_whitespace().count());
    let format = block.get("FORMAT").unwrap_or("rgba16f");
    let prefix = if format.ends_with("ui") || format.ends_with('u') {
        "u"
    } else if format.ends_with('i') {
        "i"
    } else {
        ""
    };
    match block.get("STORAGE") {
        Some(_) => {
            let format = if format.ends_with('u') { format!("{format}i") } else { format.replace("hf", "f") };
            format!("layout({format}) uniform {prefix}image{dimensions}D {name};\n")
        }
        None => format!("uniform {prefix}sampler{dimensions}D {name};\n"),
    }
}

/// `body` has its default, or else its enumerators.
fn parameter(block: &Block<'_>, body: &str) -> Option<String> {
    let (name, words) =
        (block.get("PARAM")?, Vec::from_iter(block.get("TYPE").unwrap_or("float").split_whitespace()));
    let values = || body.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with("//"));
    let enumerators = values().enumerate().filter(|_| words.contains(&"ENUM"));
    let enumerators: String =
        enumerators.map(|(number, name)| format!("#define {name} {number}\n")).collect();
    let default = values().next().unwrap_or("0");
    Some(match *words.last()? {
        "DEFINE" => format!("{enumerators}#define {name} {default}\n"),
        ty if words.contains(&"CONSTANT") => format!("{enumerators}const {ty} {name} = {ty}({default});\n"),
        ty => format!("{enumerators}uniform {ty} {name};\n"),
    })
}
