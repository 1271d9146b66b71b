//! Every lane of a subgroup at once.

use lanescope_interpret::LaneState;
use lanescope_ir::Home;
use lanescope_resources::BRIEF;

use crate::debugger::Debugger;
use crate::frame::{FrameId, local_datum, locals_at};
use crate::source::Place;

pub struct Lane {
    /// Within the workgroup.
    pub index: usize,
    /// Such as `pixel (4, 2)`.
    pub name: String,
    /// Why it is not where the frame is, such as `parked by the branch at line 12`.
    pub absence: Option<String>,
    /// Of that branch.
    pub place: Option<Place>,
}

pub struct LaneTable {
    pub lanes: Vec<Lane>,
    /// For each local and each expression, its value in each lane. An inactive lane keeps those that it can still see.
    pub rows: Vec<(String, Vec<Option<String>>)>,
}

impl Debugger<'_> {
    /// An expression's value in each lane of a frame's subgroup, and none in those that are elsewhere.
    pub fn across_lanes(&self, frame: FrameId, text: &str) -> Result<Vec<Option<String>>, String> {
        let (machine, peers) = (self.machine(), self.peers(frame.lane));
        let at = frame.location(machine).ok_or("the invocation has finished")?;
        let compiled = self.expressions.compile(&self.launch, machine, at, text)?;
        let values = self.expressions.run(&compiled, machine, at, &peers);
        let show = |lane| {
            let value = values[peers.binary_search(&lane).ok()?].as_ref();
            Some(value.map_or_else(|fault| format!("<{fault}>"), |datum| datum.show(machine, BRIEF)))
        };
        Ok(self.subgroup_of(frame.lane).map(show).collect())
    }

    pub fn lane_table(&self, frame: FrameId, expressions: &[String]) -> Result<LaneTable, String> {
        let (machine, peers) = (self.machine(), self.peers(frame.lane));
        let at = frame.location(machine).ok_or("the invocation has finished")?;
        let all: Vec<_> = self.subgroup_of(frame.lane).filter(|&lane| lane < machine.lanes()).collect();
        // Each lane's own place in the frame's function, if it has one.
        let own_place = |&lane: &usize| {
            machine.call_stack_of_lane(lane).into_iter().find(|it| it.function.name == at.function.name)
        };
        let spans: Vec<_> = all.iter().map(|lane| own_place(lane).map(|it| it.loc().span)).collect();
        let locals = locals_at(at.function, at.loc().span)
            .into_iter()
            .filter(|it| !matches!(it.home, Home::Constant(_)));
        let mut rows: Vec<_> = locals
            .map(|local| {
                let show = |(&lane, span): (&usize, &Option<_>)| {
                    let is_visible = peers.contains(&lane)
                        || at.function.debug.variables_at((*span)?).any(|it| *it == local);
                    Some(
                        local_datum(machine, at.function, &local, lane)
                            .filter(|_| is_visible)?
                            .show(machine, BRIEF),
                    )
                };
                (local.name.to_string(), all.iter().zip(&spans).map(show).collect())
            })
            .collect();
        for text in expressions {
            let mut values =
                self.across_lanes(frame, text).unwrap_or_else(|fault| vec![Some(format!("<{fault}>"))]);
            values.resize(all.len(), None);
            rows.push((text.clone(), values));
        }
        Ok(LaneTable {
            lanes: all.iter().map(|&lane| self.lane(lane, peers.contains(&lane))).collect(),
            rows,
        })
    }

    /// Why a lane is not with the active ones of its subgroup, if it is not.
    pub fn absence(&self, lane: usize) -> Option<String> {
        self.lane(lane, self.machine().is_active(lane)).absence
    }

    /// A lane that is with the frame has no absence.
    pub fn lane(&self, index: usize, is_with_frame: bool) -> Lane {
        let machine = self.machine();
        let at = |what: &str, span| {
            self.sources.describe(span).map(|place| format!(" {what} at {place}")).unwrap_or_default()
        };
        let (absence, span) = match machine.lane_state(index) {
            _ if is_with_frame => (None, None),
            LaneState::Active => (Some("running elsewhere".into()), None),
            LaneState::Parked(span) => (Some(format!("parked{}", at("by the branch", span))), Some(span)),
            LaneState::Finished(span) => (Some(format!("finished{}", at("in the branch", span))), Some(span)),
        };
        let helper = if machine.is_helper(index) { ", a helper" } else { "" };
        Lane {
            index,
            name: format!("{}{helper}", machine.describe(index)),
            absence,
            place: span.and_then(|it| self.sources.place(it)),
        }
    }
}
