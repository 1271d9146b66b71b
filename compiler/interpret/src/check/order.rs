//! The happens-before relation of Vulkan's memory model, kept apart for each class of memory.
//!
//! A lane *releases* all that it has done and acquired, at a barrier or an atomic whose semantics name the class.
//! Another *acquires* that by waiting at a control barrier with it, or by reading an atomic that it wrote afterwards,
//! as long as the scopes of all those operations hold both lanes.

use std::rc::Rc;

use lanescope_ir::{AtomicOp, MemoryOrder, MemorySemantics, Scope};
use rustc_hash::FxHashMap;

use super::shadow::Stamp;
use super::site::{Class, Extent, SiteId};
use super::view::{Epoch, Search, View};
use crate::machine::Machine;
use crate::memory::Address;

/// One for each of a subgroup, a workgroup and the device.
type ByExtent<T> = [T; 3];

/// The indices of [`ByExtent`] that a scope reaches.
fn within(scope: Scope) -> std::ops::Range<usize> {
    0..Extent::from(scope) as usize
}

const SUBGROUP: usize = 0;
const WORKGROUP: usize = 1;
const DEVICE: usize = 2;

/// What a lane had done and acquired when it released.
#[derive(Clone)]
struct Release {
    acquired: Option<Rc<View>>,
    epoch: Epoch,
}

/// What one lane knows of one class of memory.
#[derive(Clone, Default)]
struct LaneOrder {
    acquired: Option<Rc<View>>,
    released: ByExtent<Option<Release>>,
    /// What its atomics have read, which a later barrier of that extent acquires.
    pending: ByExtent<Option<Rc<View>>>,
}

/// What the release sequence at an atomic's address holds of one class, for readers that far away.
type Published = ByExtent<Option<Rc<View>>>;

pub(super) struct Order {
    now: Epoch,
    /// Each workgroup that has begun, by its first epoch.
    workgroups: Vec<(Epoch, [u32; 3])>,
    is_in_workgroup: bool,
    subgroup_size: usize,
    /// Without them, the lanes that run together are no closer than any others.
    has_workgroups: bool,
    /// By class, and then by lane.
    lanes: [Vec<LaneOrder>; 3],
    /// Whether any lane's state for a class is more than the default.
    is_used: [bool; 3],
    /// The semantics of the workgroup's barrier that lanes wait at.
    waiting: MemorySemantics,
    published: FxHashMap<Address, [Published; 3]>,
    search: Search,
}

fn releases(semantics: MemorySemantics) -> bool {
    use MemorySemantics as S;
    semantics.intersects(S::RELEASE | S::ACQUIRE_RELEASE | S::SEQUENTIALLY_CONSISTENT)
}

fn acquires(semantics: MemorySemantics) -> bool {
    use MemorySemantics as S;
    semantics.intersects(S::ACQUIRE | S::ACQUIRE_RELEASE | S::SEQUENTIALLY_CONSISTENT)
}

/// Makes `into` a view of `workgroup` that has `more` too.
fn join(into: &mut Option<Rc<View>>, more: &Rc<View>, workgroup: Epoch) {
    match into {
        Some(known) if Rc::ptr_eq(known, more) => {}
        None if more.workgroup == workgroup => *into = Some(more.clone()),
        Some(known) if known.workgroup == workgroup => Rc::make_mut(known).add(more),
        _ => {
            let mut view = View::up_to(workgroup, workgroup);
            into.iter().chain([more]).for_each(|part| view.add(part));
            *into = Some(Rc::new(view));
        }
    }
}

impl Order {
    pub(super) fn new(machine: &Machine) -> Order {
        Order {
            now: 0,
            workgroups: Vec::new(),
            is_in_workgroup: false,
            subgroup_size: machine.dispatch.subgroup_size as usize,
            has_workgroups: machine.entry().stage.has_workgroups(),
            lanes: Class::ALL.map(|_| vec![LaneOrder::default(); machine.lanes()]),
            is_used: [false; 3],
            waiting: MemorySemantics::empty(),
            published: FxHashMap::default(),
            search: Search::default(),
        }
    }

    /// Begins a workgroup, unless it has begun.
    pub(super) fn enter(&mut self, id: [u32; 3]) {
        if !std::mem::replace(&mut self.is_in_workgroup, true) {
            let first = self.tick();
            self.workgroups.push((first, id));
        }
    }

    pub(super) fn leave(&mut self) {
        for (lanes, is_used) in self.lanes.iter_mut().zip(&mut self.is_used) {
            if std::mem::take(is_used) {
                lanes.fill(LaneOrder::default());
            }
        }
        (self.is_in_workgroup, self.search) = (false, Search::default());
    }

    /// The count stops at its end, hours into a run, where all later accesses would seem unordered.
    fn tick(&mut self) -> Epoch {
        self.now = self.now.saturating_add(1);
        self.now
    }

    fn first_epoch(&self) -> Epoch {
        self.workgroups.last().map_or(0, |&(first, _)| first)
    }

    pub(super) fn stamp(&self, lane: usize, site: SiteId) -> Stamp {
        Stamp { epoch: self.now, lane: lane as u16, site }
    }

    pub(super) fn workgroup_of(&self, stamp: Stamp) -> [u32; 3] {
        self.workgroups[self.workgroups.partition_point(|&(first, _)| first <= stamp.epoch) - 1].1
    }

    /// The narrowest scope that holds both an earlier access and a lane of the running workgroup.
    pub(super) fn scope_between(&self, earlier: Stamp, lane: u16) -> Extent {
        let subgroup_of = |lane: u16| usize::from(lane) / self.subgroup_size;
        match earlier.lane {
            _ if earlier.epoch < self.first_epoch() => Extent::Device,
            own if own == lane => Extent::Invocation,
            other if subgroup_of(other) == subgroup_of(lane) => Extent::Subgroup,
            _ if self.has_workgroups => Extent::Workgroup,
            _ => Extent::Device,
        }
    }

    /// Whether an access happens before what a lane does now.
    pub(super) fn is_before(&mut self, earlier: Stamp, lane: u16, class: Class) -> bool {
        let is_own = earlier.lane == lane && earlier.epoch >= self.first_epoch();
        let acquired = self.lanes[class as usize][usize::from(lane)].acquired.as_ref();
        is_own || acquired.is_some_and(|view| self.search.has(view, earlier))
    }

    fn lane_mut(&mut self, class: Class, lane: usize) -> &mut LaneOrder {
        self.is_used[class as usize] = true;
        &mut self.lanes[class as usize][lane]
    }

    /// The active lanes of a subgroup run a barrier.
    pub(super) fn barrier(&mut self, lanes: &[usize], execution: Option<Scope>, order: MemoryOrder) {
        let (epoch, workgroup) = (self.tick(), self.first_epoch());
        for class in Class::ALL {
            for &lane in lanes.iter().filter(|_| order.semantics.intersects(class.semantics())) {
                let own = self.lane_mut(class, lane);
                for extent in within(order.scope).filter(|_| acquires(order.semantics)) {
                    own.pending[extent].take().inspect(|view| join(&mut own.acquired, view, workgroup));
                }
                for extent in within(order.scope).filter(|_| releases(order.semantics)) {
                    own.released[extent] = Some(Release { acquired: own.acquired.clone(), epoch });
                }
            }
            if execution == Some(Scope::Subgroup) {
                self.meet(class, lanes, SUBGROUP, View::up_to(workgroup, workgroup));
            }
        }
        if execution == Some(Scope::Workgroup) {
            let covers_all = Extent::from(order.scope) >= Extent::Workgroup && releases(order.semantics);
            self.waiting = if covers_all { order.semantics } else { MemorySemantics::empty() };
        }
    }

    /// The lanes that waited at the workgroup's barrier go on. Those that have returned count as having come.
    pub(super) fn release_workgroup(&mut self) {
        let (epoch, workgroup) = (self.tick(), self.first_epoch());
        let all: Vec<_> = (0..self.lanes[0].len()).collect();
        for class in Class::ALL {
            let floor = if self.waiting.intersects(class.semantics()) { epoch } else { workgroup };
            self.meet(class, &all, WORKGROUP, View::up_to(workgroup, floor));
        }
    }

    /// At a control barrier, each of the lanes acquires what any has released to that extent, and `base`.
    fn meet(&mut self, class: Class, lanes: &[usize], extent: usize, mut base: View) {
        if !self.is_used[class as usize] {
            return;
        }
        let (all, workgroup) = (&mut self.lanes[class as usize], base.workgroup);
        let identity = |view: &Option<Rc<View>>| view.as_ref().map(Rc::as_ptr);
        // Neighbours mostly share their views, so each run of them is handled once.
        let release_of =
            |lane: usize| all[lane].released[extent].as_ref().map(|it| (identity(&it.acquired), it.epoch));
        for alike in lanes.chunk_by(|&a, &b| release_of(a) == release_of(b)) {
            let Some(release) = &all[alike[0]].released[extent] else { continue };
            release.acquired.iter().for_each(|view| base.add(view));
            base.add_lanes(alike, release.epoch);
        }
        let (met, mut last) = (Rc::new(base), None);
        for &lane in lanes {
            let own = &mut all[lane];
            let is_included = own.released[extent]
                .as_ref()
                .is_some_and(|it| identity(&it.acquired) == identity(&own.acquired));
            let before = own.acquired.take();
            own.acquired = match &last {
                _ if is_included => Some(met.clone()),
                Some((known, joined)) if identity(known) == identity(&before) => Option::clone(joined),
                _ => {
                    let mut joined = before.clone();
                    join(&mut joined, &met, workgroup);
                    last.insert((before, joined)).1.clone()
                }
            };
        }
    }

    /// An atomic reads, and so finds what has been released at its address.
    pub(super) fn before_atomic(
        &mut self,
        lane: usize,
        (address, own): (Address, Class),
        op: AtomicOp,
        order: MemoryOrder,
    ) {
        let Some(published) = self.published.get(&address).filter(|_| op != AtomicOp::Store) else { return };
        let workgroup = self.first_epoch();
        for class in Class::ALL {
            let is_acquired =
                acquires(order.semantics) && (class == own || order.semantics.intersects(class.semantics()));
            for extent in within(order.scope) {
                let found = published[class as usize][extent].as_ref();
                let Some(view) = found.filter(|view| extent == DEVICE || view.workgroup == workgroup) else {
                    continue;
                };
                self.is_used[class as usize] = true;
                let state = &mut self.lanes[class as usize][lane];
                join(
                    if is_acquired { &mut state.acquired } else { &mut state.pending[extent] },
                    view,
                    workgroup,
                );
            }
        }
    }

    /// An atomic writes. A store begins a release sequence, and the others go on with it.
    pub(super) fn after_atomic(
        &mut self,
        lane: usize,
        (address, own): (Address, Class),
        op: AtomicOp,
        order: MemoryOrder,
    ) {
        match op {
            AtomicOp::Load => return,
            AtomicOp::Store => _ = self.published.remove(&address),
            _ => {}
        }
        let (workgroup, epoch) = (self.first_epoch(), releases(order.semantics).then(|| self.tick()));
        for class in Class::ALL {
            let state = &self.lanes[class as usize][lane];
            let epoch = epoch.filter(|_| class == own || order.semantics.intersects(class.semantics()));
            let by_itself = epoch.map(|epoch| Release { acquired: state.acquired.clone(), epoch });
            for extent in within(order.scope) {
                let Some(release) = by_itself.as_ref().or(state.released[extent].as_ref()) else { continue };
                let mut view = View::up_to(workgroup, workgroup);
                release.acquired.iter().for_each(|acquired| view.add(acquired));
                view.add_lanes(&[lane], release.epoch);
                let sequence = &mut self.published.entry(address).or_default()[class as usize][extent];
                sequence.take_if(|known| extent != DEVICE && known.workgroup != workgroup);
                join(sequence, &Rc::new(view), workgroup);
            }
        }
    }
}
