//! Cuts one of mpv's user shaders into its blocks, each of some `//!` lines and the text up to the next.

use std::ops::Range;

use lanescope_ir::Stage;
use memchr::memmem;

use super::Excerpt;

pub struct Block<'a> {
    /// Each command with its arguments.
    commands: Vec<(&'a str, &'a str)>,
    pub body: Range<usize>,
}

impl<'a> Block<'a> {
    /// The arguments of each command with this name.
    pub fn all(&self, name: &'a str) -> impl Iterator<Item = &'a str> {
        self.commands.iter().filter(move |(own, _)| *own == name).map(|&(_, arguments)| arguments)
    }

    pub fn get(&self, name: &'a str) -> Option<&'a str> {
        self.all(name).next()
    }
}

pub fn blocks(text: &str) -> Vec<Block<'_>> {
    let (mut blocks, mut end) = (Vec::<Block<'_>>::new(), 0);
    for line in text.split_inclusive('\n') {
        end += line.len();
        let Some(command) = line.trim_start_matches('\u{feff}').trim().strip_prefix("//!") else {
            blocks.last_mut().into_iter().for_each(|block| block.body.end = end);
            continue;
        };
        let (name, arguments) = command.split_once(char::is_whitespace).unwrap_or((command, ""));
        let mut commands =
            blocks.pop_if(|block| block.body.is_empty()).map_or(Vec::new(), |block| block.commands);
        commands.push((name, arguments.trim()));
        blocks.push(Block { commands, body: end..end });
    }
    blocks
}

/// There are none unless the text is such a shader.
pub(super) fn passes(text: &str) -> Option<Vec<Excerpt>> {
    memmem::find(text.as_bytes(), b"//!HOOK ")?;
    let hooks = blocks(text).into_iter().filter(|block| block.get("HOOK").is_some());
    let pass = |(number, block): (usize, Block<'_>)| Excerpt {
        stage: Some(if block.get("COMPUTE").is_some() { Stage::Compute } else { Stage::Fragment }),
        ..Excerpt::named(block.body, &format!("pass{number}"))
    };
    Some((1..).zip(hooks).map(pass).collect()).filter(|passes: &Vec<_>| !passes.is_empty())
}
