//! Writing results.

use std::io::{self, Write};
use std::path::{Component, Path, PathBuf, Prefix};
use std::time::{Duration, Instant};

use lanescope_program::PendingCleanup;
use lanescope_source::has_suffix;

use crate::spellings::with_slashes;

/// The path that stands for standard input or output.
pub const STANDARD_STREAM: &str = "-";

/// The suffixes of formats that hold a picture.
const PICTURE_SUFFIXES: &[&str] = &[
    "apng", "avif", "bmp", "dds", "exr", "gif", "hdr", "heic", "ico", "jpeg", "jpg", "jxl", "ktx", "ktx2",
    "pam", "pbm", "pfm", "pgm", "png", "pnm", "ppm", "psd", "qoi", "svg", "tga", "tif", "tiff", "webp",
];
/// The suffixes of other formats that a user could expect of an output.
const OTHER_SUFFIXES: &[&str] = &[
    "csv", "cubin", "dxbc", "dxil", "hlsl", "json", "lir", "metal", "mp4", "msl", "npy", "o", "pdf", "ptx",
    "spv", "spvasm", "webm", "wgsl",
];

/// Refuses a name that promises another format than the contents have. `own` has their suffixes, if any.
pub fn check_suffix(path: &Path, contents: &str, own: &[&str]) -> Result<(), String> {
    let is_known = has_suffix(path, PICTURE_SUFFIXES) || has_suffix(path, OTHER_SUFFIXES);
    if !is_known || has_suffix(path, own) {
        return Ok(());
    }
    let (given, advice) = (path.extension().unwrap_or_default().display(), own.first().unwrap_or(&"bin"));
    Err(format!(
        "`{}` would hold {contents}, and not the `.{given}` format: end its name in `.{advice}`",
        path.display()
    ))
}

/// Whether a path is itself a device or a pipe, or is one of the system's links such as `/dev/stdout`.
/// Any other link could have come with a cloned repository.
pub(crate) fn is_stream(path: &Path) -> bool {
    let is_the_systems = |folder: PathBuf| {
        folder == Path::new("/dev") || folder.starts_with("/proc") || folder == Path::new("/dev/fd")
    };
    // Windows spells `NUL` and `CON` as `\\.\NUL` and `\\.\CON`, like its pipes.
    let is_a_device = |absolute: PathBuf| matches!(absolute.components().next(), Some(Component::Prefix(prefix)) if matches!(prefix.kind(), Prefix::DeviceNS(_)));
    path == STANDARD_STREAM
        || cfg!(windows) && std::path::absolute(path).is_ok_and(is_a_device)
        || path.symlink_metadata().is_ok_and(|own| match own.is_symlink() {
            true => path.parent().and_then(|folder| folder.canonicalize().ok()).is_some_and(is_the_systems),
            false => !own.is_file() && !own.is_dir(),
        })
}

/// Writes to a path that the user has spelt out, which may be a device or a pipe.
pub fn write_as_named(path: &Path, bytes: &[u8]) -> io::Result<()> {
    match is_stream(path) {
        true if path == STANDARD_STREAM => io::stdout().write_all(bytes).and_then(|()| io::stdout().flush()),
        true => std::fs::File::options().append(true).open(path)?.write_all(bytes),
        false => write_atomically(path, bytes),
    }
}

pub(crate) fn check_replaceable(path: &Path) -> io::Result<()> {
    match path.metadata() {
        Ok(existing) if !existing.is_file() => Err(io::Error::other("it is not a plain file")),
        _ => Ok(()),
    }
}

/// Replaces a plain file in one step, so that a failure leaves the old one whole.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> io::Result<()> {
    check_replaceable(path)?;
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    std::fs::create_dir_all(folder)?;
    let _cleanup = PendingCleanup::begin();
    // A plain new file, and not a private temporary one, gets the permissions that the user expects.
    let mut file = tempfile::Builder::new().make_in(folder, |path| std::fs::File::create_new(path))?;
    file.write_all(bytes)?;
    let mut temporary = file.into_temp_path();
    replace(&temporary, path)?;
    temporary.disable_cleanup(true);
    Ok(())
}

/// Windows refuses while another program has either file open, as a virus scanner or a game that reloads its
/// shaders does for a moment.
fn replace(new: &Path, old: &Path) -> io::Result<()> {
    const PATIENCE: Duration = Duration::from_secs(2);
    const ACCESS_DENIED: i32 = 5;
    const SHARING_VIOLATION: i32 = 32;
    let start = Instant::now();
    loop {
        match std::fs::rename(new, old) {
            Err(error)
                if cfg!(windows)
                    && matches!(error.raw_os_error(), Some(ACCESS_DENIED | SHARING_VIOLATION)) =>
            {
                if start.elapsed() > PATIENCE {
                    return Err(io::Error::other("it is read-only, or another program has it open"));
                }
                std::thread::sleep(PATIENCE / 100);
            }
            outcome => return outcome,
        }
    }
}

/// A Make rule that `output` depends on `inputs`.
pub fn depfile<'a>(output: &Path, inputs: impl IntoIterator<Item = &'a Path>) -> io::Result<String> {
    let inputs: Vec<_> = inputs.into_iter().map(escape_for_make).collect::<Result<_, _>>()?;
    Ok(format!("{}: {}\n", escape_for_make(output)?, inputs.join(" ")))
}

fn escape_for_make(path: &Path) -> io::Result<String> {
    let (mut escaped, mut backslashes) = (String::new(), 0);
    // Make, Ninja and CMake all take `/` on Windows too, where they disagree about `\`.
    for character in with_slashes(path).to_string_lossy().chars() {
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
    #[cfg(windows)]
    fn a_depfile_has_slashes_and_a_plain_drive() {
        let rule = super::depfile(Path::new(r"out\a.spv"), [Path::new(r"C:\my shaders\#1.h")]);
        assert_eq!(rule.unwrap(), "out/a.spv: C:/my\\ shaders/\\#1.h\n");
    }

    #[test]
    #[cfg(unix)]
    fn a_depfile_keeps_odd_names_as_text() {
        let rule =
            super::depfile(Path::new("out dir/a.spv"), ["a#1.comp", "$HOME.glsl", r"b\ c.h"].map(Path::new));
        assert_eq!(rule.unwrap(), "out\\ dir/a.spv: a\\#1.comp $$HOME.glsl b\\\\\\ c.h\n");
        assert!(super::depfile(Path::new("a\nb"), []).is_err());
    }
}
