//! Writing results.

use std::io::{self, Write};
use std::path::Path;

/// Replaces a file in one step, so that a failure leaves the old one whole.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> io::Result<()> {
    // A device or a pipe, such as `/dev/null`, must not be replaced.
    if path.metadata().is_ok_and(|existing| !existing.is_file()) {
        return std::fs::write(path, bytes);
    }
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    std::fs::create_dir_all(folder)?;
    // A plain new file, and not a private temporary one, gets the permissions that the user expects.
    let mut file = tempfile::Builder::new().make_in(folder, |path| std::fs::File::create_new(path))?;
    file.write_all(bytes)?;
    file.persist(path).map(drop).map_err(|failure| failure.error)
}

/// A Make rule that `output` depends on `inputs`.
pub fn depfile<'a>(output: &Path, inputs: impl IntoIterator<Item = &'a Path>) -> io::Result<String> {
    let inputs: Vec<_> = inputs.into_iter().map(escape_for_make).collect::<Result<_, _>>()?;
    Ok(format!("{}: {}\n", escape_for_make(output)?, inputs.join(" ")))
}

fn escape_for_make(path: &Path) -> io::Result<String> {
    let (mut escaped, mut backslashes) = (String::new(), 0);
    for character in path.to_string_lossy().chars() {
        match character {
            '\n' | '\r' => return Err(io::Error::other(format!("Make has no way to name {path:?}"))),
            // Backslashes are literal, except before a character that one escapes.
            ' ' | '\t' | '#' => escaped.extend(std::iter::repeat_n('\\', backslashes + 1)),
            ':' if cfg!(not(windows)) => escaped.extend(std::iter::repeat_n('\\', backslashes + 1)),
            '$' => escaped.push('$'),
            _ => {}
        }
        backslashes = if character == '\\' { backslashes + 1 } else { 0 };
        escaped.push(character);
    }
    Ok(escaped)
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    #[test]
    fn a_depfile_keeps_odd_names_as_text() {
        let rule =
            super::depfile(Path::new("out dir/a.spv"), ["a#1.comp", "$HOME.glsl", r"b\ c.h"].map(Path::new));
        assert_eq!(rule.unwrap(), "out\\ dir/a.spv: a\\#1.comp $$HOME.glsl b\\\\\\ c.h\n");
        assert!(super::depfile(Path::new("a\nb"), []).is_err());
    }
}
