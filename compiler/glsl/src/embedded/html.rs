//! Finds the GLSL in a web page: its script elements that are shaders, and the templates in those that are not.

use std::ops::Range;

use super::{Excerpt, javascript};
use crate::editor::looks_like_glsl;

/// The value of an attribute among those of a tag.
fn attribute<'a>(tag: &'a str, name: &str) -> &'a str {
    let after_name =
        |(at, _)| tag[..at].ends_with(char::is_whitespace).then(|| tag[at + name.len()..].trim_start());
    let value = tag.match_indices(name).filter_map(after_name).find_map(|rest| rest.strip_prefix('='));
    let value = value.unwrap_or_default().trim_start();
    match value.strip_prefix(['"', '\'']) {
        Some(quoted) => quoted.split(&value[..1]).next(),
        None => value.split_whitespace().next(),
    }
    .unwrap_or_default()
}

/// GLSL has no `$`, so `${name}` and `$(name)s` are for the page's script to replace.
fn placeholders(text: &str, bytes: Range<usize>) -> Vec<Range<usize>> {
    let (text, mut end) = (&text[..bytes.end], bytes.start);
    let placeholder = |dollar: usize| {
        let name = text[dollar + 1..].strip_prefix(['(', '{']).filter(|_| dollar >= end)?;
        let is_of_a_name = |c: char| c.is_alphanumeric() || "_. ".contains(c);
        let after = name.trim_start_matches(is_of_a_name).strip_prefix([')', '}'])?;
        end = text.len() - after.trim_start_matches(|c: char| c.is_alphanumeric() || c == '.').len();
        Some(dollar..end)
    };
    text[bytes.clone()].match_indices('$').map(|(at, _)| bytes.start + at).filter_map(placeholder).collect()
}

pub(super) fn shaders(text: &str) -> Vec<Excerpt> {
    let (lower, mut found, mut at) = (text.to_ascii_lowercase(), Vec::new(), 0);
    let after = |from: usize, word: &str| {
        lower[from..].find(word).map_or(text.len(), |length| from + length + word.len())
    };
    while let Some(opening) = lower[at..].find('<').map(|length| at + length) {
        if !lower[opening..].starts_with("<script") {
            at = if lower[opening..].starts_with("<!--") { after(opening, "-->") } else { opening + 1 };
            continue;
        }
        let start = after(opening, ">");
        at = lower[start..].find("</script").map_or(text.len(), |length| start + length);
        let tag = text[opening..start].trim_end_matches('>');
        let kind = attribute(tag, "type").to_ascii_lowercase();
        if matches!(&kind[..], "" | "module" | "text/javascript" | "application/javascript" | "text/babel") {
            found.extend(javascript::templates(&text[..at], start));
        } else if (kind.contains("shader") || kind.contains("glsl") || looks_like_glsl(&text[start..at]))
            && !kind.contains("wgsl")
            && !text[start..at].trim().is_empty()
        {
            let excerpt = Excerpt::named(start..at, attribute(tag, "id"));
            let stage = Excerpt::named(0..0, &kind).stage.or(excerpt.stage);
            found.push(Excerpt { stage, holes: placeholders(text, start..at), ..excerpt });
        }
    }
    found
}
