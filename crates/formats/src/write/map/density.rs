//! Counts of rows by place, in bounded memory, before the extent is known.

use std::collections::{BTreeMap, HashMap};

use kelir_geometry::{Bounds, Xy};

use super::canvas::{Colour, Figure};
use super::view::View;

const MAX_CELLS: usize = 1 << 21;
const CELL_PIXELS: f32 = 3.0;

/// From the fewest rows to the most.
const RAMP: [Colour; 7] = [
    [190, 219, 232, 255],
    [137, 190, 219, 255],
    [86, 154, 202, 255],
    [56, 114, 178, 255],
    [63, 73, 148, 255],
    [74, 35, 110, 255],
    [48, 8, 58, 255],
];

pub(super) struct Density {
    /// The size of a cell, which doubles whenever there are too many cells.
    side: f64,
    counts: HashMap<(i64, i64), u64>,
}

impl Density {
    /// Cells far smaller than a pixel would be if the rows stayed in `extent`.
    pub fn new(extent: &Bounds) -> Self {
        let side = Some(extent.width().max(extent.height()) / 16_384.0)
            .filter(|side| side.is_normal() && *side > 0.0);
        Self { side: side.unwrap_or(1e-6).max(1e-9), counts: HashMap::new() }
    }

    pub fn add(&mut self, at: Xy) {
        *self
            .counts
            .entry(((at.x / self.side).floor() as i64, (at.y / self.side).floor() as i64))
            .or_default() += 1;
        while self.counts.len() > MAX_CELLS {
            self.side *= 2.0;
            for ((x, y), count) in std::mem::take(&mut self.counts) {
                *self.counts.entry((x >> 1, y >> 1)).or_default() += count;
            }
        }
    }

    /// A figure of squares for each colour, by the logarithm of their counts.
    pub fn figures(&self, view: &View) -> Vec<Figure> {
        let mut squares = BTreeMap::<_, u64>::new();
        for (&(x, y), count) in &self.counts {
            let (x, y) = view.place(Xy::new((x as f64 + 0.5) * self.side, (y as f64 + 0.5) * self.side));
            *squares.entry(((x / CELL_PIXELS) as u32, (y / CELL_PIXELS) as u32)).or_default() += count;
        }
        let max = squares.values().max().map_or(1.0, |max| (*max as f64 + 1.0).ln());
        let mut figures = RAMP.map(|colour| Figure { paths: Vec::new(), fill: Some(colour), stroke: None });
        for ((x, y), count) in squares {
            let corners = [(x, y), (x + 1, y), (x + 1, y + 1), (x, y + 1)]
                .map(|(x, y)| (x as f32 * CELL_PIXELS, y as f32 * CELL_PIXELS));
            let shade = ((count as f64).ln() / max * RAMP.len() as f64) as usize;
            figures[shade.min(RAMP.len() - 1)].paths.push(corners.to_vec());
        }
        figures.into()
    }
}
