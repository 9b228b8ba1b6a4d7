//! Cells of the globe, numbered along the Z-order curve.

use std::collections::BTreeSet;

use kelir_geometry::{Bounds, Metric, Xy};

/// A cell is at least this many times as high as the distance, so that few points lie near a border.
const DISTANCES_PER_CELL: f64 = 8.0;
const METRES_FROM_POLE_TO_POLE: f64 = 20_015_000.0;
const MAX_LEVEL: f64 = 24.0;

#[derive(Clone, Copy)]
pub(super) struct Cells {
    /// There are `2^level` rows, and at the equator twice as many columns.
    level: u32,
    metres: f64,
}

impl Cells {
    pub fn new(metres: f64) -> Self {
        let level = (METRES_FROM_POLE_TO_POLE / (DISTANCES_PER_CELL * metres)).log2().clamp(0.0, MAX_LEVEL);
        Self { level: level as u32, metres }
    }

    fn step(&self, degrees_from_start: f64, steps: u32) -> u32 {
        ((degrees_from_start / 180.0 * f64::from(1 << self.level)) as u32).min(steps - 1)
    }

    fn row(&self, latitude: f64) -> u32 {
        self.step(latitude + 90.0, 1 << self.level)
    }

    /// Towards a pole, `2^n` columns make one cell, so that cells stay about as wide as high.
    fn merged(&self, row: u32) -> u32 {
        let from_pole = row.min((1 << self.level) - 1 - row);
        self.level.saturating_sub(2).saturating_sub((from_pole + 1).ilog2())
    }

    fn column(&self, longitude: f64, row: u32) -> u32 {
        self.step(longitude + 180.0, 2 << self.level) >> self.merged(row)
    }

    fn number(&self, column: u32, row: u32) -> u64 {
        let spaced =
            |value: u32| (0..=self.level).fold(0, |all, bit| all | u64::from(value >> bit & 1) << (2 * bit));
        spaced(column << self.merged(row)) | spaced(row) << 1
    }

    /// The longitude is from -180 to 180.
    pub fn home(&self, [x, y]: [f64; 2]) -> u64 {
        self.number(self.column(x, self.row(y)), self.row(y))
    }

    /// The home of every point within the distance, also across the antimeridian or a pole.
    pub fn around(&self, [x, y]: [f64; 2]) -> Vec<u64> {
        let (window, beyond) = Metric::Sphere.windows(&Bounds::at(Xy::new(x, y)), self.metres);
        let mut cells = BTreeSet::new();
        for Bounds { min, max } in [window].into_iter().chain(beyond) {
            for row in self.row(min.y)..=self.row(max.y) {
                cells.extend(
                    (self.column(min.x, row)..=self.column(max.x, row))
                        .map(|column| self.number(column, row)),
                );
            }
        }
        cells.into_iter().collect()
    }
}
