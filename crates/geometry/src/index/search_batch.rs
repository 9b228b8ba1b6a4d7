//! Batched window searches. Each stage runs for all pending windows before the next, and prefetches what the
//! next stage reads, so that the cache misses of different searches overlap.

use super::grid::{Run, Window};
use super::scan::{LANES, Output, scan};
use super::{BoxIndex, Hits, PackedTree, RTree};
use crate::Bounds;
use crate::memory::prefetch::prefetch_both_ends;

/// The batch is flushed at this many cells. That keeps their prefetched offsets in the cache, and limits the
/// hits that are not yet counted.
const MAX_PENDING_CELLS: usize = 768;

/// The pairs to reserve space for at first, which usually avoids reallocation.
const INITIAL_CAPACITY: usize = 20_480;

/// The prefetch distance of [`SearchBatch::look_up`], in pairs.
const ITEMS_AHEAD: usize = 32;

/// Pending searches and their results: pairs of a probe row and a box's position, in the order of the
/// searches.
#[derive(Default)]
pub(crate) struct SearchBatch<'a> {
    windows: Vec<Window<'a>>,
    pending_rows: usize,
    pending_cells: usize,
    runs: Vec<Run<'a>>,
    from_tree: Hits,
    probes: Vec<u32>,
    matches: Vec<u32>,
    len: usize,
}

impl<'a> SearchBatch<'a> {
    /// Pairs `probe` with `base` plus the position of each box in `index` that meets `window`.
    #[inline(always)]
    pub fn add(&mut self, index: &'a BoxIndex, window: &Bounds, base: u32, probe: u32) {
        match index {
            BoxIndex::Grid(grid) => {
                let Some(window) = grid.window(window, base, probe) else { return };
                let (rows, cells) = window.size();
                self.windows.push(window);
                self.pending_rows += rows;
                self.pending_cells += cells;
                if self.pending_cells >= MAX_PENDING_CELLS {
                    self.finish();
                }
            }
            // These take the window by value, so that it can stay in registers on the grid's path.
            BoxIndex::Plain(boxes) => self.add_plain(boxes, *window, base, probe),
            BoxIndex::Packed(tree, bytes) => self.add_packed(tree, bytes, *window, base, probe),
            BoxIndex::RTree(tree) => self.add_tree(tree, *window, base, probe),
        }
    }

    #[inline(never)]
    fn add_plain(&mut self, boxes: &[Bounds], window: Bounds, base: u32, probe: u32) {
        let meets =
            |(at, one): (usize, &Bounds)| (base + at as u32, one.intersects(&window) && !one.is_empty());
        self.extend_where(probe, boxes.iter().enumerate().map(meets));
    }

    #[inline(never)]
    fn add_packed(&mut self, tree: &PackedTree, bytes: &[u8], window: Bounds, base: u32, probe: u32) {
        tree.search(&|range| bytes.get(range), &window, &mut |position| {
            self.extend_where(probe, std::iter::once((base + position, true)));
            true
        });
    }

    #[inline(never)]
    fn add_tree(&mut self, tree: &RTree, window: Bounds, base: u32, probe: u32) {
        let mut hits = std::mem::take(&mut self.from_tree);
        hits.clear();
        tree.search(&window, &mut hits);
        self.extend_where(probe, hits.items().iter().map(|position| (base + position, true)));
        self.from_tree = hits;
    }

    /// Pairs `probe` with the items that come with `true`.
    pub fn extend_where(&mut self, probe: u32, items: impl ExactSizeIterator<Item = (u32, bool)>) {
        self.finish();
        self.reserve(items.len());
        for (item, keep) in items {
            (self.probes[self.len], self.matches[self.len]) = (probe, item);
            self.len += usize::from(keep);
        }
    }

    /// Lets `write` append up to `max_pairs` probes and positions, and return how many it wrote.
    #[inline]
    pub fn extend_by(&mut self, max_pairs: usize, write: impl FnOnce(&mut [u32], &mut [u32]) -> usize) {
        self.finish();
        self.reserve(max_pairs);
        self.len += write(&mut self.probes[self.len..], &mut self.matches[self.len..]);
    }

    fn reserve(&mut self, more: usize) {
        if self.matches.len() < self.len + more {
            let size = (self.len + more).next_multiple_of(2048);
            [&mut self.matches, &mut self.probes]
                .into_iter()
                .for_each(|list| list.reserve(INITIAL_CAPACITY.saturating_sub(list.len())));
            self.matches.resize(size, 0);
            self.probes.resize(size, 0);
        }
    }

    /// Runs the pending searches, and returns the total number of pairs.
    pub fn finish(&mut self) -> usize {
        if let Some(first) = self.windows.first() {
            let mut buffer = std::mem::take(&mut self.runs);
            buffer.resize(buffer.len().max(self.pending_rows), first.placeholder());
            let (runs, entries) = Window::resolve_all(&self.windows, &mut buffer);
            self.reserve(entries + LANES);
            self.len += scan(
                runs,
                Output { matches: &mut self.matches[self.len..], probes: &mut self.probes[self.len..] },
            );
            self.windows.clear();
            self.runs = buffer;
            self.pending_rows = 0;
            self.pending_cells = 0;
        }
        self.len
    }

    /// The number of pairs so far, not counting pending searches.
    #[inline]
    pub fn found(&self) -> usize {
        self.len
    }

    /// Maps and filters the pairs from `start` on. `change` takes a probe and a position, and returns the new
    /// position and whether to keep the pair.
    #[inline]
    pub fn rewrite_from(&mut self, start: usize, mut change: impl FnMut(u32, u32) -> (u32, bool)) {
        let end = self.finish();
        let mut len = start;
        for at in start..end {
            let probe = self.probes[at];
            let (item, keep) = change(self.probes[at], self.matches[at]);
            (self.probes[len], self.matches[len]) = (probe, item);
            len += usize::from(keep);
        }
        self.len = len;
    }

    /// As [`SearchBatch::rewrite_from`] for all pairs, where `change` also gets the prefetched
    /// `items[position]`.
    #[inline]
    pub fn look_up<T>(&mut self, items: &[T], change: impl Fn(u32, u32, &T) -> (u32, bool)) {
        let end = self.finish();
        let mut len = 0;
        let probes = &mut self.probes[..end];
        let matches = &mut self.matches[..end];
        for at in 0..end {
            prefetch_both_ends(items, matches.get(at + ITEMS_AHEAD).map_or(0, |&ahead| ahead as usize));
            let probe = probes[at];
            let position = matches[at];
            let (item, keep) = change(probe, position, &items[position as usize]);
            (probes[len], matches[len]) = (probe, item);
            len += usize::from(keep);
        }
        self.len = len;
    }

    /// Removes duplicates among the pairs from `start` on, which must all have the same probe.
    pub fn dedup_from(&mut self, start: usize) {
        let end = self.finish();
        let mut last = None;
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
