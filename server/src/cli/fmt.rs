//! `lanescope fmt`

use std::io::Error;
use std::path::{Path, PathBuf};

use clap::Args;
use lanescope_driver::dialects::is_script;
use lanescope_driver::editor::Indent;
use lanescope_driver::{Contents, disk, project, write_atomically};
use lanescope_glsl::editor;

use super::Stopped;
use super::messages::Messages;

#[derive(Args)]
pub(super) struct Arguments {
    /// GLSL files, or folders of them
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Change nothing, and name the files that are not formatted
    #[arg(long)]
    check: bool,
    /// The columns of one level of indentation
    #[arg(long, value_name = "N", default_value_t = 4, value_parser = clap::value_parser!(u8).range(1..=16))]
    indent: u8,
    /// Indent with tabs
    #[arg(long)]
    tabs: bool,
}

pub(super) fn run(arguments: &Arguments, messages: &mut Messages) -> Result<(), Stopped> {
    let indent = Indent { width: arguments.indent.into(), uses_tabs: arguments.tabs };
    for given in &arguments.paths {
        // In a folder, a `.h` may well be C. A link leads out of the folder, or to a file that has its own turn.
        let is_wanted = |path: &PathBuf| !project::may_be_c(path) && !path.is_symlink();
        let under = || project::glsl_under(given).into_iter().filter(is_wanted).collect();
        for path in if given.is_dir() { under() } else { vec![given.clone()] } {
            match format(&path, indent, arguments.check) {
                Ok(true) if arguments.check => {
                    _ = messages.unmet(format!("`{}` is not formatted", path.display()))
                }
                Ok(_) => {}
                Err(error) => _ = messages.usage(format!("cannot format `{}`: {error}", path.display())),
            }
        }
    }
    Ok(())
}

/// Returns whether the file differs from its formatted self.
fn format(path: &Path, indent: Indent, only_checks: bool) -> std::io::Result<bool> {
    // A link stays a link.
    let path = lanescope_driver::disk::real_path(path)?;
    match disk::read(&path) {
        Contents::Unreadable(reason) => return Err(Error::other(reason)),
        _ if is_script(&path) => return Err(Error::other("it is a script or a page")),
        Contents::Text(text) if project::may_be_c(&path) || project::is_glsl(&path, Some(&text)) => {}
        _ => return Err(Error::other("neither its suffix nor its text shows it to be GLSL")),
    }
    // Text that is not UTF-8 is refused, as it could not be written back unchanged.
    let (text, permissions) = (std::fs::read_to_string(&path)?, path.metadata()?.permissions());
    let formatted =
        editor::formatted(&text, indent).ok_or_else(|| Error::other("that would change its tokens"))?;
    if formatted != text && !only_checks {
        write_atomically(&path, formatted.as_bytes())?;
        std::fs::set_permissions(&path, permissions)?;
    }
    Ok(formatted != text)
}
