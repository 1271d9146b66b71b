//! The `cost` view: which lines are dear, and what fills the registers.
//!
//! The counts are of a GPU's own instructions where its compiler ties those to the source, and are otherwise
//! lanescope's estimate. The names of what is live are always from the estimate, since no compiler keeps them.

use std::cmp::Reverse;

use indexmap::IndexMap;
use lanescope_gpu::drivers::Detail;
use lanescope_gpu::estimate::{Held, Step, estimate};
use lanescope_gpu::{Measure, Origin, Unit};
use lanescope_source::{Db, File, Span};
use rustc_hash::FxHashMap;
use serde_json::json;

use super::frequencies::{Frequencies, Weight};
use super::model::View;
use super::quote::{Quotation, Quoter};
use super::table::aligned;
use crate::database::Database;
use crate::error::Error;
use crate::measure::Work;
use crate::options::Options;
use crate::pipeline::{Purpose, optimised_module};
use crate::shader::Shader;
use crate::target::Target;

pub struct Cost {
    target: Target,
    /// Whose the counts of instructions and of live registers are, if they are not the estimate's.
    counts_are_the_targets: bool,
    registers_are_the_targets: bool,
    /// All that the target's code has, with those from no line.
    target_total: Option<u64>,
    total: u64,
    /// The instructions that a target adds of its own, or whose line it has lost.
    unplaced: u64,
    /// With a run: the lanes of its subgroups, and the instructions that those ran in all.
    run: Option<(usize, f64)>,
    /// The dearest first.
    pub lines: Vec<LineCost>,
    peak: Option<Peak>,
}

pub struct LineCost {
    pub source: Quotation,
    /// With all that its calls run, by [`Unit`].
    by_unit: [u64; 3],
    /// Without that.
    own: u64,
    live_registers: u32,
    /// The instructions that a run's subgroups ran for it, and the sum of their active lanes.
    executed: Weight,
}

struct Peak {
    at: Quotation,
    registers: u32,
    /// If it is the place of the target's own peak, the registers that are live there.
    of_target: Option<u32>,
    /// Each with its name, if it has one, and the place that made it.
    held: Vec<(Option<String>, Option<Quotation>, u32)>,
}

/// Some instructions from one origin.
struct Charge {
    origin: Origin,
    unit: Unit,
    instructions: u32,
    live_registers: Option<u32>,
    weight: Weight,
}

impl LineCost {
    pub fn instructions(&self) -> u64 {
        self.by_unit.iter().sum()
    }
}

/// What the view has to wait for, if anything.
pub(super) fn work(db: &Database, shader: Shader, options: &Options) -> Result<Option<Work>, Error> {
    options.target.is_gpu().then(|| Work::of(db, shader, options, Detail::Lines)).transpose()
}

/// With a helper as its `function`, only what came from that is counted. With the `frequencies` of a run, the counts
/// are the estimate's, since only those are known to belong to one turn of a loop.
pub fn cost(
    db: &Database,
    shader: Shader,
    options: &Options,
    function: Option<&str>,
    frequencies: Option<&Frequencies>,
) -> Result<Cost, Error> {
    shader.require_no_errors(db)?;
    function.map(|symbol| shader.require_function(db, symbol)).transpose()?;
    let helper = function.filter(|symbol| !shader.is_entry_point(db, symbol));
    let mut quoter = Quoter::new(db, shader);
    let (mut counted, mut target_total, mut unplaced) = (Vec::new(), None, 0);
    if let Some(work) = work(db, shader, options)?.filter(|_| frequencies.is_none()) {
        let listings = work.listings(db, shader)?;
        target_total = listings.iter().map(|listing| listing.figure(Measure::Instructions)).sum();
        for (entry, line) in work
            .entries
            .iter()
            .zip(&listings)
            .flat_map(|(entry, it)| it.tied().iter().map(move |line| (entry, line)))
        {
            let (instructions, live_registers) = (u32::from(line.is_instruction), line.live_registers);
            match (line.origin as usize).checked_sub(1).and_then(|index| entry.origins.get(index)).cloned() {
                Some(origin) => counted.push(Charge {
                    origin,
                    unit: line.unit(),
                    instructions,
                    live_registers,
                    weight: (0.0, 0.0),
                }),
                None => unplaced += u64::from(instructions),
            }
        }
    }
    let fullest =
        counted.iter().rev().filter(|it| it.live_registers.is_some()).max_by_key(|it| it.live_registers);
    let (estimated, peak) = estimated(db, shader, options, (frequencies, fullest), &mut quoter)?;
    let counts_are_the_targets = !counted.is_empty();
    let registers_are_the_targets = counted.iter().any(|charge| charge.live_registers.is_some());
    let estimated = estimated.into_iter().filter(|_| !registers_are_the_targets).map(|charge| Charge {
        instructions: if counts_are_the_targets { 0 } else { charge.instructions },
        ..charge
    });
    let (lines, total, executed) = by_line(counted.into_iter().chain(estimated), helper, &mut quoter);
    let unplaced = if counts_are_the_targets && helper.is_none() { unplaced } else { 0 };
    let target = if frequencies.is_some() { Target::Spirv } else { options.target };
    let run = frequencies.map(|frequencies| (frequencies.width, executed));
    Ok(Cost {
        target,
        counts_are_the_targets,
        registers_are_the_targets,
        target_total,
        total,
        unplaced,
        run,
        lines,
        peak,
    })
}

/// The peak is where the target has its `fullest` registers, if the estimate has that place too.
fn estimated(
    db: &Database,
    shader: Shader,
    options: &Options,
    (frequencies, fullest): (Option<&Frequencies>, Option<&Charge>),
    quoter: &mut Quoter<'_>,
) -> Result<(Vec<Charge>, Option<Peak>), Error> {
    let module = optimised_module(db, shader, options, Purpose::Gpu)?;
    let (mut charges, mut peaks) = (Vec::new(), Vec::new());
    for func in module.entry_points.iter().map(|entry| &module.functions[&entry.function]) {
        let (estimate, mut weights) = (estimate(func), FxHashMap::default());
        if let Some(frequencies) = frequencies {
            weights = frequencies.weights(optimised_module(db, shader, options, Purpose::AsWritten)?, func);
        }
        charges.extend(estimate.steps.iter().map(|step| Charge {
            origin: Origin::of(func, step.loc),
            unit: step.unit,
            instructions: step.instructions,
            live_registers: Some(step.live_registers),
            weight: weights.get(&step.loc).copied().unwrap_or_default(),
        }));
        let rank = |step: &Step| {
            let is_fullest = fullest
                .is_some_and(|it| it.origin.span == step.loc.span && it.origin == Origin::of(func, step.loc));
            (is_fullest, step.live_registers)
        };
        let placed = estimate.steps.iter().enumerate().filter(|(_, step)| !step.loc.span.is_none());
        peaks.extend(placed.rev().max_by_key(|(_, step)| rank(step)).and_then(|(index, step)| {
            let mut merged = IndexMap::new();
            for Held { name, defined_at, registers } in estimate.held_at(index) {
                let name = name.map(|name| lanescope_ir::public_name(&name).to_owned());
                let source = quoter.quote(defined_at.span);
                let key = (name.clone(), source.as_ref().map(|source| (source.at.file, source.line)));
                merged.entry(key).or_insert((name, source, 0)).2 += registers;
            }
            let of_target = fullest.filter(|_| rank(step).0).and_then(|it| it.live_registers);
            let mut held: Vec<_> = merged.into_values().collect();
            held.sort_by_key(|held| Reverse(held.2));
            Some(Peak { held, at: quoter.quote(step.loc.span)?, registers: step.live_registers, of_target })
        }));
    }
    Ok((
        charges,
        peaks
            .into_iter()
            .filter(|peak| peak.registers > 0)
            .max_by_key(|peak| (peak.of_target, peak.registers)),
    ))
}

/// Charges each instruction to its own line, and once to each line with a call that led there.
fn by_line(
    charges: impl Iterator<Item = Charge>,
    helper: Option<&str>,
    quoter: &mut Quoter<'_>,
) -> (Vec<LineCost>, u64, f64) {
    let (mut lines, mut total, mut executed) = (IndexMap::<(File, u32), LineCost>::new(), 0, 0.0);
    for Charge { origin, unit, instructions, live_registers, weight } in charges {
        let (runs, lanes) = (weight.0 * f64::from(instructions), weight.1 * f64::from(instructions));
        let depth =
            helper.map_or(Some(usize::MAX), |helper| origin.calls.iter().position(|call| call.0 == helper));
        let Some(depth) = depth.filter(|_| !origin.span.is_none()) else { continue };
        let spans = [origin.span].into_iter().chain(origin.calls.iter().take(depth).map(|call| call.1));
        let mut charged = Vec::new();
        for source in spans.filter_map(|span: Span| quoter.quote(span)) {
            let key = (source.at.file, source.line);
            if charged.contains(&key) {
                continue;
            }
            let line = lines.entry(key).or_insert(LineCost {
                source,
                by_unit: [0; 3],
                own: 0,
                live_registers: 0,
                executed: (0.0, 0.0),
            });
            line.by_unit[unit as usize] += u64::from(instructions);
            line.own += u64::from(instructions) * u64::from(charged.is_empty());
            line.live_registers = line.live_registers.max(live_registers.unwrap_or(0));
            line.executed = (line.executed.0 + runs, line.executed.1 + lanes);
            charged.push(key);
        }
        (total, executed) = (total + u64::from(instructions), executed + runs);
    }
    let mut lines: Vec<_> = lines.into_values().filter(|line| line.instructions() > 0).collect();
    lines.sort_by_key(|line| (Reverse((line.executed.0.round() as u64, line.instructions())), line.own));
    (lines, total, executed)
}

impl Cost {
    /// Says whose figures they are, in sentences.
    pub fn provenance(&self) -> Vec<String> {
        let Cost { target, total, .. } = self;
        let all = self.target_total.unwrap_or(0);
        let counts = match target {
            Target::Spirv | Target::Text(_) | Target::Cpu(_) => {
                "The instructions are lanescope's estimate, for no GPU in particular.".into()
            }
            _ if !self.counts_are_the_targets => format!(
                "The instructions are lanescope's estimate of {total}, since `{target}` ties none of its {all} to a line."
            ),
            Target::Driver(_) => format!(
                "The instructions are the driver's for `{target}`: the {total} that have a line before scheduling, of {all} in the end."
            ),
            Target::Gpu(_) => {
                format!("The instructions are those of `{target}`: the {total} that have a line, of {all}.")
            }
        };
        let registers = match self.registers_are_the_targets {
            true => "The live registers are the driver's VGPRs, before scheduling.",
            false => "The live registers are lanescope's estimate, in 32-bit words that differ among lanes.",
        };
        vec![counts, registers.into()]
    }

    pub fn view(&self) -> View {
        let mut remarks = self.provenance();
        remarks
            .push("A line counts every inlined or unrolled copy of it, and all that its calls run.".into());
        remarks.extend(self.run.map(|(width, executed)| {
            format!("The run's subgroups of {width} would execute {executed:.0} of them. `lanes` is the share that was active.")
        }));
        let mut view = View::empty("text");
        view.text = remarks.join("\n") + "\n\n";
        let first: &[&str] = match self.run {
            Some(_) => &["executed", "share", "lanes", "instructions"],
            None => &["instructions", "share"],
        };
        let headings = [first, &["own", "arithmetic", "texture", "memory", "live", "line"]].concat();
        let percent = |part: f64, whole: f64| {
            if whole > 0.0 { format!("{:.0}%", 100.0 * part / whole) } else { "-".into() }
        };
        let all = (self.total + self.unplaced) as f64;
        let row = |line: &LineCost| {
            let ((runs, lanes), instructions) = (line.executed, line.instructions());
            let mut cells = match self.run {
                Some((width, all)) => {
                    vec![
                        format!("{runs:.0}"),
                        percent(runs, all),
                        percent(lanes, runs * width as f64),
                        instructions.to_string(),
                    ]
                }
                None => vec![instructions.to_string(), percent(instructions as f64, all)],
            };
            let numbers = [line.own].into_iter().chain(line.by_unit).chain([line.live_registers.into()]);
            cells.extend(numbers.map(|it| it.to_string()).chain([line.source.text.to_string()]));
            (cells, Some(line.source.clone()))
        };
        let rest = vec![self.unplaced.to_string(), percent(self.unplaced as f64, all), "with no line".into()];
        let rest = (self.unplaced > 0).then_some((rest, None));
        add_table(&mut view, &headings, self.lines.iter().map(row).chain(rest));
        if let Some(Peak { at, registers, of_target, held }) = &self.peak {
            view.text += &match of_target {
                Some(real) => format!(
                    "\nThe driver's peak is {real} live registers. Lanescope's estimate names {registers} there, at\n"
                ),
                None => format!("\nBy lanescope's estimate, the peak is {registers} live registers, at\n"),
            };
            view.lines.push((view.text.lines().count() as u32, at.at));
            view.text += &format!("{}\n\n", at.text);
            let row = |(name, source, registers): &(Option<String>, Option<Quotation>, u32)| {
                let made = source.as_ref().map(|source| source.text.to_string()).unwrap_or_default();
                let name = name.as_deref().unwrap_or("(temporary)").replace(char::is_control, " ");
                (vec![registers.to_string(), name, made], source.clone())
            };
            add_table(&mut view, &["registers", "variable", "made at"], held.iter().map(row));
        }
        view
    }

    pub fn json(&self, db: &dyn Db, shader: Shader) -> String {
        let placed = |source: Option<&Quotation>, mut object: serde_json::Value| {
            if let Some(position) = source.map(|source| shader.position(db, source.at)) {
                (object["path"], object["line"]) =
                    (position.path.to_string_lossy().into(), position.line.into());
            }
            object
        };
        let line = |line: &LineCost| {
            let [arithmetic, texture, memory] = line.by_unit;
            let mut figures = json!({
                "instructions": line.instructions(), "own": line.own, "live_registers": line.live_registers,
                "arithmetic": arithmetic, "texture": texture, "memory": memory,
            });
            if self.run.is_some() {
                let (runs, lanes) = line.executed;
                (figures["executed"], figures["active_lanes"]) =
                    ((runs.round() as u64).into(), (lanes / runs).into());
            }
            placed(Some(&line.source), figures)
        };
        let peak = self.peak.as_ref().map(|Peak { at, registers, of_target, held }| {
            let variables = held.iter().map(|(name, source, registers)| {
                placed(source.as_ref(), json!({ "name": name, "registers": registers }))
            });
            placed(Some(at), json!({ "registers": of_target.unwrap_or(*registers), "variables": variables.collect::<Vec<_>>() }))
        });
        let whose = |is_the_targets| if is_the_targets { self.target.to_string() } else { "estimate".into() };
        let all = json!({
            "instructions_from": whose(self.counts_are_the_targets),
            "live_registers_from": whose(self.registers_are_the_targets),
            "instructions": self.total + self.unplaced,
            "lines": self.lines.iter().map(line).collect::<Vec<_>>(),
            "peak": peak,
        });
        format!("{all:#}\n")
    }
}

fn add_table(
    view: &mut View,
    headings: &[&str],
    rows: impl Iterator<Item = (Vec<String>, Option<Quotation>)>,
) {
    let (mut cells, first) =
        (vec![headings.iter().map(|&it| it.to_owned()).collect()], view.text.lines().count());
    for (row, source) in rows {
        view.lines.extend(source.map(|source| ((first + cells.len()) as u32, source.at)));
        cells.push(row);
    }
    view.text += &aligned(&cells, 0);
}
