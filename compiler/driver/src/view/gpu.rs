//! The `code` view for a GPU, with its figures.
//!
//! [`code`] needs the database and [`Code::compile`] does not, so an editor can let go of its snapshot
//! before it waits for an outside program.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::sync::Arc;

use lanescope_gpu::outside::Job;
use lanescope_gpu::{Figure, Gpu, Listing, Lowered, Origin, ptx};
use lanescope_ir::Name;
use lanescope_source::{Db, File, Location, line_index};
use rustc_hash::FxHashMap;

use super::model::View;
use crate::backend::gpu::lowered;
use crate::error::Error;
use crate::options::Options;
use crate::pipeline::{Purpose, optimised_module};
use crate::shader::Shader;
use crate::target::Target;

/// How many characters of a source line are quoted among the instructions.
const MAX_QUOTED: usize = 100;

/// A shader's entry points, as far as lanescope takes them by itself.
pub struct Code {
    gpu: Gpu,
    lanes: u32,
    /// Only a helper's instructions are to be shown.
    is_partial: bool,
    entries: Vec<Entry>,
}

struct Entry {
    name: String,
    work: Work,
    /// One for each origin, from 1.
    sources: Vec<Option<Source>>,
}

/// An entry point with no positions, so that a view and the figures can share it.
struct Printed {
    name: String,
    function: Name,
    lanes: u32,
    work: Work,
    origins: Vec<Origin>,
}

#[derive(Clone)]
enum Work {
    Printed(Arc<Listing>),
    Outside(Job),
}

struct Source {
    at: Location,
    /// Counted from 0, whatever `#line` says.
    line: u32,
    /// The line's place and text.
    quotation: Arc<str>,
    is_shown: bool,
}

/// [`Code`] with a listing for each entry point.
pub struct Compiled<'a> {
    code: &'a Code,
    listings: Vec<Arc<Listing>>,
}

#[salsa::tracked(no_eq, lru = 8)]
fn printed(db: &dyn Db, shader: Shader, options: Options, gpu: Gpu) -> Result<Vec<Printed>, Error> {
    let print = |lowered: Lowered| {
        let work = match gpu {
            Gpu::Ptx => ptx::print(&lowered).map(|listing| Work::Printed(listing.into())),
            Gpu::Sass(_) | Gpu::Amd(_) => Job::new(&lowered).map(Work::Outside),
        };
        Ok(Printed {
            name: lowered.entry().name.escape_debug().to_string(),
            function: lowered.entry().function.clone(),
            lanes: lowered.subgroup_size(),
            work: work.map_err(|error| shader.failure(db, [error]))?,
            origins: lowered.origins(),
        })
    };
    let module = optimised_module(db, shader, &options, Purpose::Gpu)?;
    lowered(db, shader, module, &options, gpu)?.into_iter().map(print).collect()
}

/// With a `function`, the view has only the instructions that came from it.
pub fn code(
    db: &dyn Db,
    shader: Shader,
    options: &Options,
    gpu: Gpu,
    function: Option<&str>,
) -> Result<Code, Error> {
    shader.require_no_errors(db)?;
    function.map(|symbol| shader.require_function(db, symbol)).transpose()?;
    let helper = function.filter(|symbol| !shader.is_entry_point(db, symbol));
    let mut quotations = FxHashMap::default();
    let mut code = Code { gpu, lanes: 0, is_partial: helper.is_some(), entries: Vec::new() };
    let options = Options { target: Target::Gpu(gpu), ..options.clone() };
    for printed in printed(db, shader, options, gpu).as_ref().map_err(Error::clone)? {
        if helper.is_none() && function.is_some_and(|symbol| printed.function != symbol) {
            continue;
        }
        let source = |origin: &Origin| {
            let at = shader.locate(db, origin.span)?;
            let line = line_index(db, at.file).line_col(at.start.into()).line;
            let quotation = quotations.entry((at.file, line)).or_insert_with(|| quote(db, shader, at));
            let is_shown = helper.is_none_or(|helper| origin.callees.iter().any(|callee| callee == helper));
            Some(Source { at, line, quotation: Arc::clone(quotation), is_shown })
        };
        code.lanes = printed.lanes;
        let sources = printed.origins.iter().map(source).collect();
        code.entries.push(Entry { name: printed.name.clone(), work: printed.work.clone(), sources });
    }
    Ok(code)
}

fn quote(db: &dyn Db, shader: Shader, at: Location) -> Arc<str> {
    let (text, position) = (at.file.text(db), shader.position(db, at));
    let start = at.start - line_index(db, at.file).line_col(at.start.into()).col;
    let line = text[start as usize..].trim_start().chars().take_while(|c| !matches!(c, '\r' | '\n'));
    let name = position.path.file_name().unwrap_or_default().to_string_lossy();
    let quotation = format!("{name}:{}: {}", position.line, line.take(MAX_QUOTED).collect::<String>());
    quotation.trim_end().replace(char::is_control, " ").into()
}

impl Code {
    /// The compiled code, if no outside program has to run first.
    pub fn at_hand(&self) -> Option<Compiled<'_>> {
        self.finish(|job| job.cached().ok_or(())).ok()
    }

    /// Waits for the outside programs. A failure is a message for the user.
    pub fn compile(&self) -> Result<Compiled<'_>, String> {
        self.finish(|job| job.run())
    }

    fn finish<E>(&self, run: impl Fn(&Job) -> Result<Arc<Listing>, E>) -> Result<Compiled<'_>, E> {
        let listing = |entry: &Entry| match &entry.work {
            Work::Printed(listing) => Ok(listing.clone()),
            Work::Outside(job) => run(job),
        };
        Ok(Compiled { code: self, listings: self.entries.iter().map(listing).collect::<Result<_, _>>()? })
    }
}

impl Entry {
    fn source(&self, origin: u32) -> Option<&Source> {
        self.sources.get((origin as usize).checked_sub(1)?)?.as_ref()
    }
}

impl Compiled<'_> {
    /// Those of the first entry point.
    pub fn figures(&self) -> Vec<Figure> {
        self.listings.first().map(|listing| listing.figures.clone()).unwrap_or_default()
    }

    /// How many instructions came from each line of a file, counted from 0.
    pub fn instructions_by_line(&self, file: File) -> BTreeMap<u32, u32> {
        let mut counts = BTreeMap::new();
        for (entry, listing) in self.code.entries.iter().zip(&self.listings) {
            let sources = listing.lines.iter().filter_map(|line| entry.source(line.origin));
            sources
                .filter(|source| source.at.file == file)
                .for_each(|source| *counts.entry(source.line).or_default() += 1);
        }
        counts
    }

    pub fn view(&self) -> View {
        let Code { gpu, lanes, is_partial, ref entries } = *self.code;
        let (language, comment, maker) = match gpu {
            Gpu::Ptx => ("ptx", "//", ", from lanescope. The driver compiles it further.".into()),
            Gpu::Sass(_) => {
                ("sass", "//", ", from ptxas and lanescope's PTX. A Vulkan driver's code differs.".into())
            }
            Gpu::Amd(_) => {
                ("amdgpu", ";", format!(", wave{lanes}. This is LLVM's code, and not the driver's."))
            }
        };
        let mut view = View { text: String::new(), language, lines: Vec::new() };
        let mut number = 0;
        let mut push = |text: std::fmt::Arguments<'_>, source: Option<&Source>| {
            writeln!(view.text, "{text}").expect("it is a string");
            view.lines.extend(source.map(|source| (number, source.at)));
            number += 1;
        };
        push(format_args!("{comment} {gpu}{maker}"), None);
        if gpu == Gpu::Ptx && !is_partial {
            ptx::HEADER.lines().for_each(|line| push(format_args!("{line}"), None));
        }
        for (entry, listing) in entries.iter().zip(&self.listings) {
            let is_shown = |origin| !is_partial || entry.source(origin).is_some_and(|source| source.is_shown);
            let shown = || listing.lines.iter().filter(|line| is_shown(line.origin));
            let figures: Vec<_> =
                listing.figures.iter().map(|it| format!("{} {}", it.value, it.name)).collect();
            push(format_args!(""), None);
            push(format_args!("{comment} {}: {}", entry.name, figures.join(", ")), None);
            if is_partial {
                push(
                    format_args!("{comment} {} of the instructions came from this function", shown().count()),
                    None,
                );
            }
            let mut quoted = None;
            for line in shown() {
                let source = entry.source(line.origin);
                if let Some(source) = source.filter(|source| quoted != Some(&source.quotation)) {
                    push(format_args!("    {comment} {}", source.quotation), None);
                    quoted = Some(&source.quotation);
                }
                push(format_args!("{}", line.text), source);
            }
        }
        view
    }
}
