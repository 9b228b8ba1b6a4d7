//! Many searches at once. Each step is taken for all of them before the next, so that while one
//! waits for memory, the loads of the others are already under way.

use super::grid::{Run, Window};
use super::scan::{LANES, Output, scan};
use super::{BoxIndex, Hits, PackedTree, Tree};
use crate::Bounds;
use crate::prefetch::prefetch_both_ends;

/// How many cells may wait to be searched. This keeps their starts in the cache until they are read,
/// and the hits that are not yet counted few.
const MOST_WAITING: usize = 768;

/// Room for so many is taken at once, which spares copying them as they grow.
const USUAL_PAIRS: usize = 20_480;

/// How many pairs ahead the item at a position is asked for.
const ITEMS_AHEAD: usize = 32;

/// Pairs of a probe and a position, in the order in which their searches were added.
#[derive(Default)]
pub(crate) struct Searches<'a> {
    windows: Vec<Window<'a>>,
    waiting_rows: usize,
    waiting_cells: usize,
    runs: Vec<Run<'a>>,
    from_tree: Hits,
    probes: Vec<u32>,
    matches: Vec<u32>,
    len: usize,
}

impl<'a> Searches<'a> {
    /// Pairs `probe` with `base` plus the position of each box in `index` that meets `window`.
    #[inline(always)]
    pub fn add(&mut self, index: &'a BoxIndex, window: &Bounds, base: u32, probe: u32) {
        match index {
            BoxIndex::Grid(grid) => {
                let Some(window) = grid.window(window, base, probe) else { return };
                let (rows, cells) = window.size();
                self.windows.push(window);
                self.waiting_rows += rows;
                self.waiting_cells += cells;
                if self.waiting_cells >= MOST_WAITING {
                    self.finish();
                }
            }
            // Copies, so that the grid's window can stay in registers.
            BoxIndex::Plain(boxes) => self.add_plain(boxes, *window, base, probe),
            BoxIndex::Packed(tree, bytes) => self.add_packed((tree, bytes), *window, base, probe),
            BoxIndex::Tree(tree) => self.add_tree(tree, *window, base, probe),
        }
    }

    #[inline(never)]
    fn add_plain(&mut self, boxes: &[Bounds], window: Bounds, base: u32, probe: u32) {
        let meets =
            |(at, one): (usize, &Bounds)| (base + at as u32, one.intersects(&window) && !one.is_empty());
        self.extend_where(probe, boxes.iter().enumerate().map(meets));
    }

    #[inline(never)]
    fn add_packed(&mut self, (tree, bytes): (&PackedTree, &[u8]), window: Bounds, base: u32, probe: u32) {
        tree.search(&|range| bytes.get(range), &window, &mut |position| {
            self.extend_where(probe, std::iter::once((base + position, true)));
            true
        });
    }

    #[inline(never)]
    fn add_tree(&mut self, tree: &Tree, window: Bounds, base: u32, probe: u32) {
        let mut hits = std::mem::take(&mut self.from_tree);
        hits.clear();
        tree.search(&window, &mut hits);
        self.extend_where(probe, hits.items().iter().map(|position| (base + position, true)));
        self.from_tree = hits;
    }

    /// Pairs `probe` with the items that come with `true`.
    pub fn extend_where(&mut self, probe: u32, items: impl ExactSizeIterator<Item = (u32, bool)>) {
        self.finish();
        self.make_room(items.len());
        for (item, keep) in items {
            (self.probes[self.len], self.matches[self.len]) = (probe, item);
            self.len += usize::from(keep);
        }
    }

    /// Lets `write` add up to `most` probes and positions. It returns how many.
    #[inline]
    pub fn extend_by(&mut self, most: usize, write: impl FnOnce(&mut [u32], &mut [u32]) -> usize) {
        self.finish();
        self.make_room(most);
        self.len += write(&mut self.probes[self.len..], &mut self.matches[self.len..]);
    }

    fn make_room(&mut self, more: usize) {
        if self.matches.len() < self.len + more {
            let room = (self.len + more).next_multiple_of(2048);
            [&mut self.matches, &mut self.probes]
                .into_iter()
                .for_each(|list| list.reserve(USUAL_PAIRS.saturating_sub(list.len())));
            self.matches.resize(room, 0);
            self.probes.resize(room, 0);
        }
    }

    /// Runs the searches that wait, and returns the number of all pairs.
    pub fn finish(&mut self) -> usize {
        if let Some(first) = self.windows.first() {
            let mut room = std::mem::take(&mut self.runs);
            room.resize(room.len().max(self.waiting_rows), first.placeholder());
            let (runs, entries) = Window::resolve_all(&self.windows, &mut room);
            self.make_room(entries + LANES);
            self.len += scan(
                runs,
                Output { matches: &mut self.matches[self.len..], probes: &mut self.probes[self.len..] },
            );
            self.windows.clear();
            (self.runs, self.waiting_rows, self.waiting_cells) = (room, 0, 0);
        }
        self.len
    }

    /// The pairs so far, without those of the searches that wait.
    #[inline]
    pub fn found(&self) -> usize {
        self.len
    }

    /// Replaces the position of each pair from `start` on by what `change` makes of it, or drops it.
    #[inline]
    pub fn rewrite_from(&mut self, start: usize, mut change: impl FnMut(u32, u32) -> (u32, bool)) {
        let (end, mut len) = (self.finish(), start);
        for at in start..end {
            let (probe, (item, keep)) = (self.probes[at], change(self.probes[at], self.matches[at]));
            (self.probes[len], self.matches[len]) = (probe, item);
            len += usize::from(keep);
        }
        self.len = len;
    }

    /// Replaces the position of each pair by what `change` makes of the pair and the item there, or drops it.
    #[inline]
    pub fn look_up<T>(&mut self, items: &[T], change: impl Fn(u32, u32, &T) -> (u32, bool)) {
        let (end, mut len) = (self.finish(), 0);
        let (probes, matches) = (&mut self.probes[..end], &mut self.matches[..end]);
        for at in 0..end {
            prefetch_both_ends(items, matches.get(at + ITEMS_AHEAD).map_or(0, |&ahead| ahead as usize));
            let (probe, position) = (probes[at], matches[at]);
            let (item, keep) = change(probe, position, &items[position as usize]);
            (probes[len], matches[len]) = (probe, item);
            len += usize::from(keep);
        }
        self.len = len;
    }

    /// For pairs from `start` on that all have one probe.
    pub fn dedup_from(&mut self, start: usize) {
        let (end, mut last) = (self.finish(), None);
        self.matches[start..end].sort_unstable();
        self.rewrite_from(start, |_, item| (item, last.replace(item) != Some(item)));
    }

    /// The probes and the positions.
    pub fn into_pairs(mut self) -> (Vec<u32>, Vec<u32>) {
        let len = self.finish();
        self.probes.truncate(len);
        self.matches.truncate(len);
        (self.probes, self.matches)
    }
}
