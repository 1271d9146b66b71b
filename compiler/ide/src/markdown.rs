//! The little Markdown that hovers are written in: fenced code, code in backticks, and escapes.

/// A code block that nothing in the text can close early.
pub fn fenced(language: &str, text: &str) -> String {
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run.max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}", text.trim_end())
}

/// A user's text, with nothing in it that Markdown would act on.
pub fn escaped(text: &str) -> String {
    text.chars()
        .flat_map(|character| character.is_ascii_punctuation().then_some('\\').into_iter().chain([character]))
        .collect()
}

/// What such Markdown reads as.
pub fn plain(markdown: &str) -> String {
    let (mut open_fence, mut lines) = (None, Vec::new());
    for line in markdown.lines() {
        let fence = &line[..line.len() - line.trim_start_matches('`').len()];
        match open_fence {
            Some(open) if line == open => open_fence = None,
            Some(_) => lines.push(line.to_owned()),
            None if fence.len() >= 3 => open_fence = Some(fence),
            None => lines.push(plain_prose(line)),
        }
    }
    lines.join("\n")
}

fn plain_prose(line: &str) -> String {
    let (mut text, mut characters) = (String::new(), line.chars());
    while let Some(character) = characters.next() {
        match character {
            '\\' => text.extend(characters.next()),
            '`' => {}
            other => text.push(other),
        }
    }
    text
}
