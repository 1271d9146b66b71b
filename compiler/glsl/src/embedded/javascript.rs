//! Finds the template strings of JavaScript and TypeScript that hold GLSL.
//!
//! Only the text just before a backtick and the template itself are read, so no syntax of the script's can get in the way.

use std::ops::Range;

use super::Excerpt;

const TAGS: [&str; 5] = ["glsl", "vert", "frag", "GLSL", "glslify"];
/// The properties of a material in three.js and in the libraries that follow it.
const PROPERTIES: [&str; 2] = ["vertexShader", "fragmentShader"];

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '_' | '$')
}

fn last_word(text: &str) -> &str {
    &text[text.trim_end_matches(is_word).len()..]
}

/// What comes before a tag or a marking comment, and that mark, if the text ends with one.
fn without_mark(before: &str) -> Option<(&str, &str)> {
    let before = before.trim_end();
    match before.strip_suffix("*/").and_then(|rest| rest.rsplit_once("/*")) {
        Some((rest, comment)) => TAGS.contains(&comment.trim()).then_some((rest, comment.trim())),
        None => Some(last_word(before))
            .filter(|tag| TAGS.contains(tag))
            .map(|tag| (&before[..before.len() - tag.len()], tag)),
    }
}

/// The variable or the property that a value is given to.
fn receiver(before: &str) -> &str {
    let before = before.trim_end().trim_end_matches('{');
    let target =
        before.strip_suffix(['=', ':']).map_or("", |rest| rest.trim_end().trim_end_matches(['"', '\'']));
    last_word(
        target.strip_suffix("string").and_then(|rest| rest.trim_end().strip_suffix(':')).unwrap_or(target),
    )
}

/// Where the template that starts at an offset ends, and its holes. One that is not closed takes the rest.
fn template(text: &[u8], mut at: usize) -> (usize, Vec<Range<usize>>) {
    // What is open within a hole: a brace, a quote or another template.
    let (mut holes, mut open) = (Vec::<Range<usize>>::new(), Vec::new());
    while let Some(&byte) = text.get(at) {
        match (open.last().copied().unwrap_or(b'`'), byte) {
            (_, b'\\') => at += 1,
            (b'`', b'`') if open.is_empty() => return (at, holes),
            (b'`', b'$') if text.get(at + 1) == Some(&b'{') => {
                holes.extend(open.is_empty().then_some(at..text.len()));
                open.push(b'{');
                at += 1;
            }
            (b'{', b'{' | b'`' | b'"' | b'\'') => open.push(byte),
            (b'{', b'}') | (b'`', b'`') | (b'"', b'"' | b'\n') | (b'\'', b'\'' | b'\n') => {
                open.pop();
                if let Some(hole) = holes.last_mut().filter(|_| open.is_empty()) {
                    hole.end = at + 1;
                }
            }
            _ => {}
        }
        at += 1;
    }
    (text.len(), holes)
}

/// Those from an offset on.
pub(super) fn templates(text: &str, mut at: usize) -> Vec<Excerpt> {
    /// A mark and a name are no longer than this. A minified file has very long lines.
    const MAX_BEFORE: usize = 256;
    let mut found = Vec::new();
    while let Some(backtick) = text[at..].find('`').map(|length| at + length) {
        let before = &text[text.ceil_char_boundary(backtick.saturating_sub(MAX_BEFORE)).max(at)..backtick];
        at = backtick + 1;
        let (marked, line) =
            (without_mark(before), before.rsplit('\n').next().unwrap_or(before).trim_start());
        let name = receiver(marked.map_or(before, |(rest, _)| rest));
        let is_glsl = marked.is_some()
            || PROPERTIES.contains(&name)
            || text[at..].trim_start().starts_with("#version ");
        if !is_glsl || line.starts_with("//") || line.starts_with('*') {
            continue;
        }
        let (end, mut holes) = template(text.as_bytes(), at);
        for hole in &mut holes {
            // In `${n}.0` or `${n}u`, the rest of the number goes with the hole.
            let rest = &text[hole.end..end];
            let is_number = !rest.strip_prefix('.').is_some_and(|rest| rest.starts_with(char::is_alphabetic));
            let rest = if is_number { rest.strip_prefix('.').unwrap_or(rest) } else { rest };
            hole.end = end - rest.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_').len();
        }
        let excerpt = Excerpt::named(at..end, name);
        let stage = excerpt.stage.or_else(|| Excerpt::named(0..0, marked?.1).stage);
        found.push(Excerpt { stage, holes, has_escapes: true, ..excerpt });
        at = (end + 1).min(text.len());
    }
    found
}
