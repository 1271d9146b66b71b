//! The `code` view for a GPU, with its figures.

use lanescope_gpu::drivers::Detail;
use lanescope_gpu::{Gpu, Line, Listing, ptx};

use super::model::{Request, View};
use super::quote::{Quotation, Quoter};
use crate::database::Database;
use crate::error::Error;
use crate::measure::{Entry, Work};
use crate::shader::Shader;
use crate::target::Target;

/// With a helper as its function, the view has only the instructions that came from that.
pub(super) fn view(db: &Database, shader: Shader, request: &Request) -> Result<View, Error> {
    let (options, function) = (&request.options, request.function.as_deref());
    let mut work = Work::of(db, shader, options, Detail::Code)?;
    function.map(|symbol| shader.require_function(db, symbol)).transpose()?;
    let helper = function.filter(|symbol| !shader.is_entry_point(db, symbol));
    if let Some(symbol) = function.filter(|_| helper.is_none()) {
        work.entries.retain(|entry| entry.function == symbol);
    }
    let listings = work.listings(db, shader)?;
    let (language, comment, maker) = match options.target {
        Target::Gpu(Gpu::Ptx) => ("ptx", "//", "from lanescope. The driver compiles it further.".into()),
        Target::Gpu(Gpu::Sass(_)) => {
            ("sass", "//", "from ptxas and lanescope's PTX. A Vulkan driver's code differs.".into())
        }
        Target::Gpu(Gpu::Amd(_)) => {
            let lanes = options.machine().map_err(Error::Usage)?.size().unwrap_or_default();
            ("amdgpu", ";", format!("wave{lanes}. This is LLVM's code, and not the driver's."))
        }
        _ => {
            let provenance = listings.first().and_then(|listing| listing.provenance.as_ref());
            ("asm", ";", format!("from the driver: {}", provenance.map_or("", |it| &it.compiler)))
        }
    };
    let mut page =
        Page { view: View::empty(language), count: 0, comment, quoter: Quoter::new(db, shader), helper };
    page.remark(&format!("{}, {maker}", options.target));
    if options.target == Target::Gpu(Gpu::Ptx) && helper.is_none() {
        ptx::HEADER.lines().for_each(|line| page.push(line, None));
    }
    work.entries.iter().zip(&listings).for_each(|(entry, listing)| page.entry(entry, listing));
    Ok(page.view)
}

struct Page<'a> {
    view: View,
    /// The lines so far.
    count: u32,
    comment: &'static str,
    quoter: Quoter<'a>,
    helper: Option<&'a str>,
}

impl Page<'_> {
    fn push(&mut self, text: &str, source: Option<&Quotation>) {
        self.view.text.extend([text, "\n"]);
        self.view.lines.extend(source.map(|source| (self.count, source.at)));
        self.count += 1;
    }

    /// Names of files and of entry points may hold anything.
    fn remark(&mut self, text: &str) {
        self.push(&format!("{} {}", self.comment, text.replace(char::is_control, " ")), None);
    }

    fn entry(&mut self, entry: &Entry, listing: &Listing) {
        let figures: Vec<_> = listing.figures.iter().map(|it| format!("{} {}", it.value, it.name)).collect();
        self.push("", None);
        self.remark(&format!("{}: {}", entry.name.escape_debug(), figures.join(", ")));
        let Some(provenance) = &listing.provenance else {
            return self.lines(entry, &listing.lines, self.helper);
        };
        self.remark(&format!("A subgroup has {} lanes.", provenance.subgroup_size));
        provenance.notes.iter().for_each(|note| self.remark(note));
        if self.helper.is_some() && !listing.unscheduled.is_empty() {
            return self.lines(entry, &listing.unscheduled, self.helper);
        }
        if self.helper.is_some() {
            self.remark(
                "This driver does not say where its instructions came from, so here are all of them.",
            );
        }
        let unscheduled = "The same before scheduling and register allocation, which is as far as the driver has source lines";
        for (title, lines) in [
            ("The machine code", &listing.lines),
            (unscheduled, &listing.unscheduled),
            (
                "The driver's NIR. Where it has marks, `div` may differ among lanes and `con` does not",
                &listing.nir,
            ),
        ] {
            if !lines.is_empty() {
                self.push("", None);
                self.remark(title);
                self.lines(entry, lines, None);
            }
        }
        if listing.lines.is_empty() {
            self.remark("The driver shows no machine code.");
        }
    }

    fn lines(&mut self, entry: &Entry, lines: &[Line], helper: Option<&str>) {
        let origin = |line: &Line| entry.origins.get((line.origin as usize).checked_sub(1)?);
        let is_from =
            |line, helper| origin(line).is_some_and(|it| it.calls.iter().any(|call| call.0 == helper));
        let shown = || lines.iter().filter(|line| helper.is_none_or(|helper| is_from(line, helper)));
        if helper.is_some() {
            let count = shown().filter(|line| line.is_instruction).count();
            self.remark(&format!("{count} of the instructions came from this function"));
        }
        let mut quoted = None;
        for line in shown() {
            let source = origin(line).and_then(|origin| self.quoter.quote(origin.span));
            if let Some(source) = source.as_ref().filter(|source| quoted.as_ref() != Some(&source.text)) {
                self.push(&format!("    {} {}", self.comment, source.text), None);
                quoted = Some(source.text.clone());
            }
            match line.live_registers {
                Some(live) => {
                    self.push(&format!("{:79} {} {live} live", line.text, self.comment), source.as_ref())
                }
                None => self.push(&line.text, source.as_ref()),
            }
        }
    }
}
