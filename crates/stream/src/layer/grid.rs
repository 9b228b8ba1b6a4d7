//! A uniform grid of bounding boxes. A box is stored in the cell of its lower left corner, unless it spans
//! more than two cells on an axis.

use kelir_core::plugin::common::HashMap;
use kelir_geometry::{Bounds, Xy};

/// `None` is the bucket of the large boxes.
type Cell = Option<(i32, i32)>;

pub(super) struct Grid {
    side: f64,
    buckets: HashMap<Cell, Vec<(Bounds, u32)>>,
    /// For each slot, its position in its bucket.
    positions: Vec<u32>,
}

impl Grid {
    pub fn new(side: f64) -> Self {
        Self { side, buckets: HashMap::default(), positions: Vec::new() }
    }

    fn cell_at(&self, point: Xy) -> (i32, i32) {
        ((point.x / self.side).floor() as i32, (point.y / self.side).floor() as i32)
    }

    fn cell_of(&self, bounds: &Bounds) -> Cell {
        let low = self.cell_at(bounds.min);
        let high = self.cell_at(bounds.max);
        (high.0 <= low.0.saturating_add(1) && high.1 <= low.1.saturating_add(1)).then_some(low)
    }

    pub fn replace(&mut self, slot: u32, old: Option<&Bounds>, new: Option<&Bounds>) {
        let from = old.map(|old| self.cell_of(old));
        let to = new.map(|new| self.cell_of(new));
        self.positions.resize(self.positions.len().max(slot as usize + 1), 0);
        let position = self.positions[slot as usize] as usize;
        if let Some((cell, bucket)) = from.and_then(|cell| Some((cell, self.buckets.get_mut(&cell)?))) {
            if from == to
                && let Some(new) = new
            {
                bucket[position].0 = *new;
                return;
            }
            bucket.swap_remove(position);
            match bucket.get(position) {
                Some((_, moved)) => self.positions[*moved as usize] = position as u32,
                None if bucket.is_empty() => drop(self.buckets.remove(&cell)),
                None => {}
            }
        }
        if let Some((cell, new)) = to.zip(new) {
            let bucket = self.buckets.entry(cell).or_default();
            self.positions[slot as usize] = bucket.len() as u32;
            bucket.push((*new, slot));
        }
    }

    /// Brings the entries of these slots into the cache.
    pub fn prefetch<'a>(&self, slots: impl Iterator<Item = (u32, &'a Bounds)>) {
        let place =
            |(slot, bounds)| Some((self.cell_of(bounds), *self.positions.get(slot as usize)? as usize));
        let places: Vec<_> = slots.filter_map(place).collect();
        let entries: Vec<_> =
            places.iter().filter_map(|(cell, at)| self.buckets.get(cell)?.get(*at)).collect();
        std::hint::black_box(entries.iter().fold(0, |all, (_, slot)| all ^ slot));
    }

    pub fn search(&self, window: &Bounds, mut found: impl FnMut(u32)) {
        let low = self.cell_at(window.min);
        let high = self.cell_at(window.max);
        let columns = low.0.saturating_sub(1)..=high.0;
        let rows = low.1.saturating_sub(1)..=high.1;
        let mut scan = |bucket: &Vec<(Bounds, u32)>| {
            bucket.iter().filter(|(bounds, _)| bounds.intersects(window)).for_each(|(_, slot)| found(*slot))
        };
        let span = |low: i32, high: i32| f64::from(high) - f64::from(low) + 2.0;
        if span(low.0, high.0) * span(low.1, high.1) > self.buckets.len() as f64 {
            return self.buckets.values().for_each(scan);
        }
        let cells = columns.flat_map(|column| rows.clone().map(move |row| Some((column, row))));
        cells.chain([None]).filter_map(|cell| self.buckets.get(&cell)).for_each(&mut scan);
    }
}
