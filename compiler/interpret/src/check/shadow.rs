//! Shadow memory: the last few accesses to each granule of memory.
//!
//! A page has a plane of stamps for each access that one of its granules has had to remember, and its granules are
//! as large as its smallest access, up to a word. So a word that is only written costs twice its size, and any word
//! at most six times.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::site::{Class, SiteId};
use super::view::Epoch;
use crate::memory::Address;

/// How many accesses a granule remembers.
pub(super) const DEPTH: usize = 3;
const PAGE_BYTES: u64 = 256;
const WORD_BYTES: u64 = 4;

/// One access. The default is none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Stamp {
    pub epoch: Epoch,
    pub lane: u16,
    pub site: SiteId,
}

/// The oldest first.
pub(super) type Stamps = SmallVec<[Stamp; DEPTH]>;

struct Page {
    granule: u64,
    /// The planes, end to end.
    stamps: Vec<Stamp>,
}

impl Page {
    fn granules(&self) -> usize {
        (PAGE_BYTES / self.granule) as usize
    }

    fn refine(&mut self, granule: u64) {
        let parts = (self.granule / granule) as usize;
        self.stamps = self.stamps.iter().flat_map(|&stamp| std::iter::repeat_n(stamp, parts)).collect();
        self.granule = granule;
    }

    fn update(&mut self, index: usize, change: &mut impl FnMut(&mut Stamps)) {
        let plane = self.granules();
        let known = self.stamps.iter().skip(index).step_by(plane).copied();
        let mut stamps: Stamps = known.take_while(|stamp| stamp.epoch != 0).collect();
        change(&mut stamps);
        if let Some(more) = (stamps.len() * plane).checked_sub(self.stamps.len()) {
            self.stamps.reserve_exact(more);
            self.stamps.resize(stamps.len() * plane, Stamp::default());
        }
        let mut new = stamps.into_iter();
        self.stamps
            .iter_mut()
            .skip(index)
            .step_by(plane)
            .for_each(|slot| *slot = new.next().unwrap_or_default());
    }
}

#[derive(Default)]
pub(super) struct Shadow {
    /// By the page's number. Shared memory is apart, as each workgroup has its own.
    shared: FxHashMap<u64, Page>,
    device: FxHashMap<u64, Page>,
}

impl Shadow {
    /// Changes the stamps of each granule that an access covers.
    pub(super) fn update(
        &mut self,
        start: Address,
        size: usize,
        class: Class,
        mut change: impl FnMut(&mut Stamps),
    ) {
        let pages = if class == Class::Shared { &mut self.shared } else { &mut self.device };
        let granule = 1 << (start.0 | size as u64 | WORD_BYTES).trailing_zeros();
        let (mut at, end) = (start.0, start.0 + size as u64);
        while at < end {
            let page = pages.entry(at / PAGE_BYTES).or_insert(Page { granule, stamps: Vec::new() });
            if granule < page.granule {
                page.refine(granule);
            }
            page.update((at % PAGE_BYTES / page.granule) as usize, &mut change);
            at += page.granule;
        }
    }

    pub(super) fn forget_shared_memory(&mut self) {
        self.shared.values_mut().for_each(|page| page.stamps.clear());
    }

    pub(super) fn bytes(&self) -> usize {
        let stamps = |page: &Page| page.stamps.capacity() * size_of::<Stamp>();
        let of = |pages: &FxHashMap<u64, Page>| {
            pages.capacity() * size_of::<(u64, Page)>() + pages.values().map(stamps).sum::<usize>()
        };
        of(&self.shared) + of(&self.device)
    }
}
