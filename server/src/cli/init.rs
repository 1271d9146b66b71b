//! `lanescope init`

use std::io::Write;

use lanescope_driver::Database;
use lanescope_driver::init::draft;
use lanescope_driver::project::FILE_NAME;

use super::Stopped;
use super::messages::Messages;

pub(super) fn run(messages: &mut Messages) -> Result<(), Stopped> {
    let write = || {
        let (text, count) = draft(&Database::default(), &std::env::current_dir()?);
        std::fs::File::create_new(FILE_NAME)?.write_all(text.as_bytes()).map(|()| count)
    };
    let count = write().map_err(|error| messages.usage(format!("cannot write `{FILE_NAME}`: {error}")))?;
    messages.print(&format!("Wrote {FILE_NAME} for {count} shader{}.\n", if count == 1 { "" } else { "s" }));
    Ok(())
}
