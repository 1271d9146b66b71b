//! Reading files and folders, and the one spelling of a path. No query calls anything here.
//!
//! A path is spelled as its folder with links and `..` resolved, and then its own name. So a shader's project is
//! found above where the shader really is, while a link to a file keeps the name that gives its stage.

use std::fs::Metadata;
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf, Prefix};
use std::sync::OnceLock;
use std::time::{Duration, SystemTime};

use lanescope_source::{Contents, MAX_FILE_BYTES};

/// The coarsest file times in use, FAT's, are this far apart.
const TIME_RESOLUTION: Duration = Duration::from_secs(2);

/// So many folders at the end of a path may be missing and the rest still be resolved. An include's name can be
/// megabytes long, and each attempt copies it.
const MAX_MISSING_FOLDERS: usize = 32;

/// The absolute path of something that exists, with its links resolved.
///
/// Windows gives it the prefix `\\?\`, which people, editors and build tools do not take. The standard library
/// puts that back where a path is too long without it.
pub fn real_path(path: &Path) -> io::Result<PathBuf> {
    let real = path.canonicalize()?;
    let mut components = real.components();
    let Some(Component::Prefix(prefix)) = components.next() else { return Ok(real) };
    let usual = match prefix.kind() {
        Prefix::VerbatimDisk(drive) => format!("{}:", char::from(drive)),
        Prefix::VerbatimUNC(server, share) => format!(r"\\{}\{}", server.display(), share.display()),
        _ => return Ok(real),
    };
    Ok(Path::new(&usual).join(components.as_path()))
}

/// A folder's path with its links and `..` resolved, as far down as it exists.
pub fn real_folder(folder: &Path) -> PathBuf {
    let resolved = |above: &Path| {
        let real = real_path(&Path::new(".").join(above)).ok()?;
        Some(real.components().chain(folder.strip_prefix(above).ok()?.components()).collect())
    };
    folder.ancestors().take(MAX_MISSING_FOLDERS).find_map(resolved).unwrap_or_else(|| folder.to_owned())
}

/// The one spelling of the path of a file or a folder, which need not exist.
pub fn canonical_path(path: &Path) -> PathBuf {
    match path.parent().zip(path.file_name()) {
        Some((folder, name)) if !path.is_dir() => real_folder(folder).join(name),
        _ => real_folder(path),
    }
}

/// What standard input held, and the path that stands for it.
static STANDARD_INPUT: OnceLock<(PathBuf, Contents)> = OnceLock::new();

/// Reads standard input, which every database then has as a file in this folder. Gives that file's path.
pub fn take_standard_input() -> &'static Path {
    const SPIRV_MAGIC: [u8; 4] = 0x0723_0203_u32.to_le_bytes();
    let read = || {
        let mut bytes = Vec::new();
        let outcome = io::stdin().take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes);
        let path = canonical_path(Path::new(if bytes.starts_with(&SPIRV_MAGIC) {
            "<stdin>.spv"
        } else {
            "<stdin>"
        }));
        let contents = outcome.map_or_else(
            |error| Contents::Unreadable(error.to_string()),
            |_| Contents::from_bytes(&path, bytes),
        );
        (path, contents)
    };
    &STANDARD_INPUT.get_or_init(read).0
}

pub(crate) fn standard_input_at(path: &Path) -> Option<Contents> {
    STANDARD_INPUT.get().filter(|(own, _)| own == path).map(|(_, contents)| contents.clone())
}

pub fn read(path: &Path) -> Contents {
    Stamp::of(path).read(path)
}

/// Reads no more than so many bytes.
pub(crate) fn read_start(path: &Path, limit: usize) -> Contents {
    if path.is_file() { read_plain_file(path, limit) } else { Contents::Missing }
}

fn read_plain_file(path: &Path, limit: usize) -> Contents {
    let read = || -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        std::fs::File::open(path)?.take(limit as u64).read_to_end(&mut bytes)?;
        Ok(bytes)
    };
    match read() {
        Ok(bytes) => Contents::from_bytes(path, bytes),
        Err(error) => Contents::Unreadable(error.to_string()),
    }
}

/// The paths in a folder, in order. One that cannot be read has none.
pub fn list(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> =
        folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

/// What the file system tells of a file without reading it, to see later whether it has changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stamp {
    /// There is no plain file. A folder is no candidate for an include, and reading a pipe or a device may never end.
    Absent,
    Present {
        inode: u64,
        length: u64,
        changed: SystemTime,
    },
    /// It changed so recently that another change could leave the same time on it.
    Unsettled,
}

impl Stamp {
    /// Take it before the file is read, so that a change during the read is seen next time.
    pub(crate) fn of(path: &Path) -> Stamp {
        let Some(metadata) = path.metadata().ok().filter(Metadata::is_file) else { return Stamp::Absent };
        match last_change(&metadata) {
            Some((inode, changed)) if changed.elapsed().is_ok_and(|age| age > TIME_RESOLUTION) => {
                Stamp::Present { inode, length: metadata.len(), changed }
            }
            _ => Stamp::Unsettled,
        }
    }

    pub(crate) fn proves_unchanged_since(self, earlier: Stamp) -> bool {
        self == earlier && self != Stamp::Unsettled
    }

    /// Reads the file that it was taken of.
    pub(crate) fn read(self, path: &Path) -> Contents {
        if self == Stamp::Absent { Contents::Missing } else { read_plain_file(path, MAX_FILE_BYTES + 1) }
    }

    /// Where the name that it was taken of leads.
    pub(crate) fn real_path(self, path: &Path) -> PathBuf {
        let real = (self != Stamp::Absent).then(|| real_path(path).ok());
        real.flatten().unwrap_or_else(|| path.to_owned())
    }
}

/// The inode, and the time of its last change, which a tool that keeps modification times cannot set back.
#[cfg(unix)]
fn last_change(metadata: &Metadata) -> Option<(u64, SystemTime)> {
    use std::os::unix::fs::MetadataExt;
    let since_epoch =
        Duration::new(metadata.ctime().try_into().ok()?, metadata.ctime_nsec().try_into().ok()?);
    Some((metadata.ino(), SystemTime::UNIX_EPOCH.checked_add(since_epoch)?))
}

#[cfg(not(unix))]
fn last_change(metadata: &Metadata) -> Option<(u64, SystemTime)> {
    Some((0, metadata.modified().ok()?))
}
