//! A set of accesses that something is ordered after: a vector clock that stays small for a million invocations.
//!
//! Within its own workgroup a view has a clock for all lanes, which a barrier sets, and later ones for a few. It
//! reaches earlier workgroups through the views that were acquired from them.

use std::collections::BTreeMap;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::shadow::Stamp;

/// Counts synchronisations from 1. Each workgroup has a range of its own.
pub(super) type Epoch = u32;

#[derive(Clone, Debug, Default)]
pub(super) struct View {
    /// Its workgroup's first epoch.
    pub workgroup: Epoch,
    /// It has every lane's accesses before this.
    floor: Epoch,
    /// It has these lanes' accesses before a later epoch. In the order of the lanes.
    lanes: Vec<(u16, Epoch)>,
    earlier: Vec<Rc<View>>,
}

impl View {
    /// All that a workgroup did before an epoch.
    pub(super) fn up_to(workgroup: Epoch, floor: Epoch) -> View {
        View { workgroup, floor, lanes: Vec::new(), earlier: Vec::new() }
    }

    /// Whether it has an access of its own workgroup.
    fn has_own(&self, stamp: Stamp) -> bool {
        let clock =
            || self.lanes.binary_search_by_key(&stamp.lane, |&(lane, _)| lane).map(|at| self.lanes[at].1);
        stamp.epoch < self.floor || clock().is_ok_and(|clock| stamp.epoch < clock)
    }

    /// Adds what some lanes did before an epoch.
    pub(super) fn add_lanes(&mut self, lanes: &[usize], epoch: Epoch) {
        self.merge(lanes.iter().map(|&lane| (lane as u16, epoch)));
    }

    /// Adds a view of this workgroup or of an earlier one.
    pub(super) fn add(&mut self, other: &Rc<View>) {
        let is_own = other.workgroup == self.workgroup;
        for view in if is_own { &other.earlier[..] } else { std::slice::from_ref(other) } {
            if !self.earlier.iter().any(|known| Rc::ptr_eq(known, view)) {
                self.earlier.push(view.clone());
            }
        }
        if is_own {
            self.floor = self.floor.max(other.floor);
            self.merge(other.lanes.iter().copied());
        }
    }

    fn merge(&mut self, clocks: impl Iterator<Item = (u16, Epoch)>) {
        self.lanes.extend(clocks);
        self.lanes.retain(|&(_, clock)| clock > self.floor);
        // The sort is stable, and so takes linear time for two sorted runs.
        self.lanes.sort_by_key(|&(lane, clock)| (lane, Epoch::MAX - clock));
        self.lanes.dedup_by_key(|&mut (lane, _)| lane);
    }
}

/// A chain of views can be as long as the dispatch, which is too deep to drop by recursion.
impl Drop for View {
    fn drop(&mut self) {
        while let Some(view) = self.earlier.pop() {
            if let Some(mut last) = Rc::into_inner(view) {
                self.earlier.append(&mut last.earlier);
            }
        }
    }
}

/// The views that one leads to, found as far back as has been asked.
struct Ancestors {
    /// By their workgroups. Those before `explored_from` have not had their own links followed.
    views: BTreeMap<Epoch, Vec<Rc<View>>>,
    seen: FxHashSet<*const View>,
    explored_from: Epoch,
}

impl Ancestors {
    fn of(root: &Rc<View>) -> Ancestors {
        let views = BTreeMap::from([(root.workgroup, vec![root.clone()])]);
        Ancestors { views, seen: FxHashSet::default(), explored_from: Epoch::MAX }
    }

    fn have(&mut self, stamp: Stamp) -> bool {
        while let Some((&workgroup, views)) =
            self.views.range(..self.explored_from).next_back().filter(|(start, _)| **start > stamp.epoch)
        {
            let linked = views.iter().flat_map(|view| &view.earlier);
            let new: Vec<_> = linked.filter(|view| self.seen.insert(Rc::as_ptr(view))).cloned().collect();
            new.into_iter().for_each(|view| self.views.entry(view.workgroup).or_default().push(view));
            self.explored_from = workgroup;
        }
        let nearest = self.views.range(..=stamp.epoch).next_back();
        nearest.is_some_and(|(_, views)| views.iter().any(|view| view.has_own(stamp)))
    }
}

/// Answers questions about views, and keeps what it learns of the earlier workgroups that they lead to.
#[derive(Default)]
pub(super) struct Search(FxHashMap<*const View, Ancestors>);

impl Search {
    pub(super) fn has(&mut self, view: &View, stamp: Stamp) -> bool {
        if stamp.epoch >= view.workgroup {
            return view.has_own(stamp);
        }
        let mut roots = view.earlier.iter().rev();
        roots.any(|root| self.0.entry(Rc::as_ptr(root)).or_insert_with(|| Ancestors::of(root)).have(stamp))
    }
}
