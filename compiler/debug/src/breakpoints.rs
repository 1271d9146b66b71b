//! Breakpoints on statements and on memory, and the observer that one step is watched by.

use std::collections::BTreeSet;
use std::path::Path;

use lanescope_interpret::{AccessKind, Control, Location, Machine, MemoryAccess, Observer, Watch};
use lanescope_ir::{AtomicOp, Loc, Type};
use lanescope_resources::BRIEF;
use lanescope_source::{File, Span};
use rustc_hash::FxHashMap;

use crate::datum::Region;
use crate::debugger::{Debugger, Stop};
use crate::source::Place;

#[derive(Clone, Debug, Default)]
pub struct BreakpointRequest {
    pub line: u32,
    /// With none, it is on the line's first statement.
    pub column: Option<u32>,
    pub condition: Option<String>,
    /// Such as `5`, `>= 5` or `% 5`.
    pub hit_condition: Option<String>,
    /// It prints this and does not stop. Expressions in braces are replaced by their values.
    pub log_message: Option<String>,
}

pub struct Placed {
    pub id: u32,
    pub place: Result<Place, String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Accesses {
    Reads,
    Writes,
    All,
}

#[derive(Clone, Debug)]
pub struct DataBreakpoint {
    pub name: String,
    pub region: Region,
    pub accesses: Accesses,
}

/// Which hits a breakpoint acts on, counted from 1.
#[derive(Clone, Copy)]
enum Hits {
    Between(u64, u64),
    Every(u64),
}

impl Hits {
    fn parse(text: Option<&str>) -> Result<Hits, String> {
        let Some(text) = text.map(str::trim).filter(|text| !text.is_empty()) else {
            return Ok(Hits::Every(1));
        };
        let (operator, number) = text.split_at(text.find(|c: char| c.is_ascii_digit()).unwrap_or(0));
        Ok(match (operator.trim(), number.parse::<u64>()) {
            ("" | "=" | "==", Ok(count)) => Hits::Between(count, count),
            (">=", Ok(count)) => Hits::Between(count, u64::MAX),
            (">", Ok(count)) => Hits::Between(count.saturating_add(1), u64::MAX),
            ("<=", Ok(count)) => Hits::Between(0, count),
            ("<", Ok(count)) => Hits::Between(0, count.saturating_sub(1)),
            ("%", Ok(count @ 1..)) => Hits::Every(count),
            _ => return Err(format!("`{text}` is no hit count, as `5`, `>= 5` and `% 5` are")),
        })
    }

    fn has(self, hit: u64) -> bool {
        match self {
            Hits::Between(least, most) => (least..=most).contains(&hit),
            Hits::Every(count) => hit.is_multiple_of(count),
        }
    }
}

struct Breakpoint {
    id: u32,
    file: File,
    condition: Option<String>,
    log_message: Option<String>,
    hits: Hits,
    count: u64,
    /// Hits before this clock have been counted and logged. Those of them that stopped the run are remembered, so
    /// that a replay stops at the same ones.
    counted_until: u64,
    stopped_at: BTreeSet<u64>,
}

#[derive(Default)]
pub(crate) struct Breakpoints {
    all: Vec<Breakpoint>,
    /// The ids of those on each statement.
    by_statement: FxHashMap<Span, Vec<u32>>,
    last_id: u32,
    pub data: Vec<DataBreakpoint>,
}

impl Breakpoints {
    pub(crate) fn has_conditions(&self) -> bool {
        self.all.iter().any(|breakpoint| breakpoint.condition.is_some())
    }
}

/// The text of a log message, and the expressions in it at the odd indices.
fn parts_of(message: &str) -> impl Iterator<Item = (bool, &str)> {
    message.split(['{', '}']).enumerate().map(|(index, part)| (index % 2 == 1, part))
}

impl Debugger<'_> {
    /// Each statement that can run, in each function's order, with its first instruction.
    fn statements(&self) -> impl Iterator<Item = (Place, Location<'_>, Span)> {
        let machine = self.machine();
        let all = machine
            .module()
            .functions
            .values()
            .flat_map(|function| function.walk().map(|inst| Location { function, inst }));
        let mut previous = None;
        all.filter_map(move |at| {
            let statement = machine.statement_of(at).filter(|&it| previous.replace(it) != Some(it))?.span;
            Some((self.sources.place(statement)?, at, statement))
        })
    }

    /// Replaces the breakpoints of one file.
    pub fn set_breakpoints(&mut self, path: &Path, requests: &[BreakpointRequest]) -> Vec<Placed> {
        let db = self.launch.db;
        let real_path = lanescope_driver::disk::real_path(path).unwrap_or_else(|_| path.into());
        let is_in_file = |file: File| file.real_path(db) == real_path;
        let Breakpoints { all, by_statement, .. } = &mut self.breakpoints;
        all.retain(|breakpoint| !is_in_file(breakpoint.file));
        by_statement.values_mut().for_each(|ids| ids.retain(|&id| all.iter().any(|it| it.id == id)));
        let mut place = |request: &BreakpointRequest| {
            self.breakpoints.last_id += 1;
            let id = self.breakpoints.last_id;
            Placed { id, place: self.add_breakpoint(id, &is_in_file, request) }
        };
        requests.iter().map(&mut place).collect()
    }

    fn add_breakpoint(
        &mut self,
        id: u32,
        is_in_file: &dyn Fn(File) -> bool,
        request: &BreakpointRequest,
    ) -> Result<Place, String> {
        let (wanted, hits) =
            ((request.line, request.column.unwrap_or(0)), Hits::parse(request.hit_condition.as_deref())?);
        // It may move down to the next statement, but not into a function that begins below it.
        let is_candidate = |(place, at, _): &(Place, Location<'_>, Span)| {
            let head = self.sources.place(at.function.span).filter(|head| head.file == place.file);
            is_in_file(place.file)
                && (place.line, place.column) >= wanted
                && head.is_none_or(|head| head.line <= request.line)
        };
        let candidates: Vec<_> = self.statements().filter(is_candidate).collect();
        let place = candidates.iter().map(|it| it.0).min_by_key(|place| (place.line, place.column));
        let place = place.ok_or("no code that this shader can run is at this line")?;
        // A header that is included twice has each statement twice, and a macro's statements share their place.
        let mut found: Vec<_> = candidates.into_iter().filter(|it| it.0 == place).collect();
        found.dedup_by_key(|(_, at, _)| at.function.name.clone());

        let condition = request.condition.clone().filter(|text| !text.trim().is_empty());
        for (_, at, _) in &found {
            let compile = |text| self.expressions.compile(&self.launch, self.machine(), *at, text);
            if condition
                .as_deref()
                .map(compile)
                .transpose()?
                .is_some_and(|compiled| compiled.ty != Type::BOOL)
            {
                return Err("a condition has to be a `bool`".into());
            }
            let mut logged =
                parts_of(request.log_message.as_deref().unwrap_or_default()).filter(|part| part.0);
            logged.try_for_each(|(_, text)| compile(text).map(drop))?;
        }
        let statements: Vec<_> = found.into_iter().map(|it| it.2).collect();
        statements
            .into_iter()
            .for_each(|statement| self.breakpoints.by_statement.entry(statement).or_default().push(id));
        self.breakpoints.all.push(Breakpoint {
            id,
            file: place.file,
            condition,
            log_message: request.log_message.clone(),
            hits,
            count: 0,
            counted_until: 0,
            stopped_at: BTreeSet::new(),
        });
        Ok(place)
    }

    /// The lanes that a breakpoint is for, of those that are about to begin its statement.
    fn lanes_for(&self, breakpoint: &Breakpoint) -> Vec<usize> {
        let machine = self.machine();
        let Some(condition) = &breakpoint.condition else {
            return self.is_focus_running().then_some(self.focus.lane).into_iter().collect();
        };
        let (at, lanes) = (
            machine.call_stack(machine.subgroup())[0],
            machine.active_lanes(machine.subgroup()).collect::<Vec<_>>(),
        );
        let Ok(compiled) = self.expressions.compile(&self.launch, machine, at, condition) else {
            return Vec::new();
        };
        let values = self.expressions.run(&compiled, machine, at, &lanes);
        let holds = values
            .into_iter()
            .map(|value| value.ok().and_then(|it| it.bits(machine)).is_some_and(|bits| bits != 0));
        lanes
            .into_iter()
            .zip(holds)
            .filter(|&(lane, holds)| holds && !machine.is_helper(lane))
            .map(|it| it.0)
            .collect()
    }

    fn log(&self, message: &str, lane: usize) -> String {
        let frame = crate::FrameId { lane, depth: 0 };
        let show = |(is_expression, text): (bool, &str)| match is_expression {
            true => self
                .evaluate(frame, text)
                .map_or_else(|fault| format!("<{fault}>"), |it| it.show(self.machine(), BRIEF)),
            false => text.into(),
        };
        parts_of(message).map(show).chain(["\n".into()]).collect()
    }

    /// The breakpoint that stops the run before a statement, and the lane that it stops for. Going forwards, hits are
    /// counted and logged.
    pub(crate) fn breakpoint_at(&mut self, statement: Loc, is_forwards: bool) -> Option<(Stop, usize)> {
        let ids = self
            .breakpoints
            .by_statement
            .get(&statement.span)
            .filter(|_| !self.timeline.is_repeating())?
            .clone();
        let (clock, mut stop) = (self.timeline.clock(), None);
        for id in ids {
            let index = self.breakpoints.all.iter().position(|breakpoint| breakpoint.id == id)?;
            let lanes = self.lanes_for(&self.breakpoints.all[index]);
            let Some(&first) = lanes.first() else { continue };
            let breakpoint = &mut self.breakpoints.all[index];
            let is_new = is_forwards && clock >= breakpoint.counted_until;
            if is_new {
                (breakpoint.count, breakpoint.counted_until) = (breakpoint.count + 1, clock + 1);
            }
            let acts = match breakpoint.hits {
                Hits::Every(1) => true,
                hits if is_new => hits.has(breakpoint.count),
                _ => breakpoint.stopped_at.contains(&clock),
            };
            match breakpoint.log_message.clone() {
                Some(message) if acts && is_new => {
                    let lines: String = lanes.iter().map(|&lane| self.log(&message, lane)).collect();
                    self.timeline.printed.push_str(&lines);
                }
                None if acts => {
                    breakpoint.stopped_at.extend(is_new.then_some(clock));
                    let stays = self.is_focus_running() && lanes.contains(&self.focus.lane);
                    stop = stop.or(Some((Stop::Breakpoint(id), if stays { self.focus.lane } else { first })));
                }
                _ => {}
            }
        }
        stop
    }
}

/// Notes the first access that a data breakpoint is for, and the first NaN or infinity, in one step.
pub(crate) struct Watcher<'a> {
    data: &'a [DataBreakpoint],
    watches_numbers: bool,
    /// The breakpoint's index, the lane, the instruction's span, and whether it wrote.
    pub touched: Option<(usize, usize, Span, bool)>,
    pub non_finite: Option<(usize, Span)>,
}

impl<'a> Watcher<'a> {
    pub(crate) fn new(data: &'a [DataBreakpoint], watches_numbers: bool) -> Self {
        Watcher { data, watches_numbers, touched: None, non_finite: None }
    }
}

impl Observer for Watcher<'_> {
    fn watch(&self) -> Watch {
        let memory = if self.data.is_empty() { Watch::default() } else { Watch::MEMORY };
        Watch { numbers: self.watches_numbers, ..memory }
    }

    fn access(&mut self, machine: &Machine, access: &MemoryAccess) -> Control {
        let reads = !matches!(access.kind, AccessKind::Write | AccessKind::Atomic(AtomicOp::Store, _));
        let writes = !matches!(access.kind, AccessKind::Read | AccessKind::Atomic(AtomicOp::Load, _));
        let index = self.data.iter().position(|breakpoint| {
            let is_wanted = match breakpoint.accesses {
                Accesses::Reads => reads,
                Accesses::Writes => writes,
                Accesses::All => true,
            };
            is_wanted && breakpoint.region.is_touched_by(machine, access)
        });
        self.touched =
            self.touched.or(index.map(|index| (index, access.lane, machine.accessor().loc().span, writes)));
        Control::Continue
    }

    fn non_finite(&mut self, machine: &Machine, lane: usize) -> Control {
        self.non_finite = Some((lane, machine.call_stack(machine.subgroup())[0].loc().span));
        Control::Continue
    }
}
