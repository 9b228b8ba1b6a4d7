//! Partitioning rows by space or time.
//!
//! Each row goes to exactly one partition, by the centre of its bounding box. Each partition records the true
//! extent of its rows, so the extents of partitions may overlap.

use rayon::prelude::*;

use crate::index::{Axis, HilbertCurve};
use crate::{Bounds, Xy};

/// Beyond this depth a quadrant is as small as floats allow.
const MAX_DEPTH: u32 = 64;

/// A method of partitioning rows.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub enum Partitioner {
    /// Cells of equal size.
    Grid,
    /// Recursive bisection across the longer side, into halves with equal numbers of vertices.
    Binary {
        /// A partition whose rows' centres span less than this is not split.
        smallest_side: f64,
    },
    /// Recursive splitting into quadrants, wherever the cost is too high.
    Quadtree,
    /// Equal numbers of rows along the Z-order curve.
    ZOrder,
    /// Equal numbers of rows in the order of time.
    Time,
}

/// The input of a [`Partitioner`]: the bounding box, size, cost and time range of each row.
#[derive(Debug, Clone, Copy)]
pub struct Rows<'a> {
    boxes: &'a [Bounds],
    sizes: &'a [f32],
    costs: &'a [f32],
    times: &'a [(i64, i64)],
}

impl<'a> Rows<'a> {
    /// Rows with these boxes and sizes, each of which costs its size.
    pub fn new(boxes: &'a [Bounds], sizes: &'a [f32]) -> Self {
        Self { boxes, sizes, costs: sizes, times: &[] }
    }

    /// The cost of the work on each row.
    pub(crate) fn with_costs(self, costs: &'a [f32]) -> Self {
        Self { costs, ..self }
    }

    /// Sets the first and last time of each row. An empty slice means that the rows have no times.
    pub fn with_times(self, times: &'a [(i64, i64)]) -> Self {
        Self { times, ..self }
    }

    fn middle(&self, row: u32) -> Xy {
        middle(&self.boxes[row as usize])
    }

    fn spread(&self, rows: &[u32]) -> Bounds {
        Bounds::around(rows.iter().map(|&row| self.middle(row)))
    }
}

/// The centre of a box, or the origin if the box is empty or infinite.
fn middle(bounds: &Bounds) -> Xy {
    let centre = bounds.centre();
    if centre.x.is_finite() && centre.y.is_finite() { centre } else { Xy::default() }
}

fn total(values: &[f32], rows: &[u32]) -> f64 {
    rows.iter().map(|&row| f64::from(values[row as usize])).sum()
}

/// One group of rows.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Partition {
    /// Their positions.
    pub rows: Vec<u32>,
    /// The box around all their boxes.
    pub extent: Bounds,
    /// Their first and last time, if they have times.
    pub times: Option<(i64, i64)>,
    /// The sum of their costs.
    pub cost: f64,
}

/// Sorts `rows` along a Hilbert curve, so that adjacent rows are near each other.
pub fn sort_along_curve(rows: &mut [u32], boxes: &[Bounds]) {
    let place = |row: &u32| middle(&boxes[*row as usize]);
    let curve = HilbertCurve::over(&Bounds::around(rows.iter().map(place)));
    rows.par_sort_by_cached_key(|row| curve.position(place(row)));
}

impl Partitioner {
    /// About `wanted` parts, none of them empty, the costliest first.
    ///
    /// ```
    /// use kelir_geometry::partition::{Partitioner, Rows};
    /// use kelir_geometry::{Bounds, Xy};
    ///
    /// // Nearly all points lie in one corner.
    /// let points: Vec<_> = (1..=100).map(|i| Bounds::at(Xy::new(1.0 / f64::from(i), 0.0))).collect();
    /// let rows = Rows::new(&points, &[1.0; 100]);
    /// assert_eq!(Partitioner::Grid.cut(&rows, 4)[0].rows.len(), 97);
    /// assert_eq!(Partitioner::Binary { smallest_side: 0.0 }.cut(&rows, 4)[0].rows.len(), 25);
    /// ```
    #[doc(hidden)]
    pub fn cut(self, rows: &Rows<'_>, wanted: usize) -> Vec<Partition> {
        let mut all: Vec<u32> = (0..rows.boxes.len() as u32).collect();
        let wanted = wanted.clamp(1, all.len().max(1));
        let spread = rows.spread(&all);
        let in_equal_numbers = |sorted: &[u32]| {
            sorted.chunks(sorted.len().div_ceil(wanted).max(1)).map(<[u32]>::to_vec).collect()
        };
        let groups: Vec<Vec<u32>> = match self {
            Self::Grid => by_grid(rows, &spread, wanted),
            Self::Binary { smallest_side } => by_bisection(rows, &mut all, wanted, smallest_side),
            Self::Quadtree => {
                let max_cost = 2.0 * total(rows.costs, &all) / wanted as f64;
                by_quadtree(rows, all, max_cost.max(f64::MIN_POSITIVE), 0)
            }
            Self::ZOrder => {
                let axes = [(spread.min.x, spread.max.x), (spread.min.y, spread.max.y)]
                    .map(|(from, to)| Axis::new(from, to, 1 << 31));
                all.par_sort_by_cached_key(|&row| {
                    spread_bits(axes[0].cell(rows.middle(row).x))
                        | spread_bits(axes[1].cell(rows.middle(row).y)) << 1
                });
                in_equal_numbers(&all)
            }
            Self::Time => {
                all.par_sort_by_cached_key(|&row| rows.times.get(row as usize).map(|(first, _)| *first));
                in_equal_numbers(&all)
            }
        };
        let partition = |group: Vec<u32>| Partition {
            extent: group.iter().fold(Bounds::EMPTY, |all, &row| all.union(&rows.boxes[row as usize])),
            times: group
                .iter()
                .filter_map(|&row| rows.times.get(row as usize).copied())
                .reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))),
            cost: total(rows.costs, &group),
            rows: group,
        };
        let mut parts: Vec<_> =
            groups.into_par_iter().filter(|group| !group.is_empty()).map(partition).collect();
        parts.sort_by(|a, b| b.cost.total_cmp(&a.cost));
        parts
    }
}

/// Moves the low 32 bits to the even positions, for a Morton code.
fn spread_bits(cell: usize) -> u64 {
    let masks = [
        0x0000_ffff_0000_ffff,
        0x00ff_00ff_00ff_00ff,
        0x0f0f_0f0f_0f0f_0f0f,
        0x3333_3333_3333_3333,
        0x5555_5555_5555_5555,
    ];
    masks
        .into_iter()
        .zip([16, 8, 4, 2, 1])
        .fold(cell as u64, |bits, (mask, shift)| (bits | bits << shift) & mask)
}

fn by_grid(rows: &Rows<'_>, spread: &Bounds, wanted: usize) -> Vec<Vec<u32>> {
    let across =
        ((wanted as f64 * spread.width() / spread.height()).sqrt().round() as usize).clamp(1, wanted);
    let columns = Axis::new(spread.min.x, spread.max.x, across);
    let lines = Axis::new(spread.min.y, spread.max.y, wanted.div_ceil(across));
    let mut cells = vec![Vec::new(); columns.cells() * lines.cells()];
    for row in 0..rows.boxes.len() as u32 {
        cells[lines.cell(rows.middle(row).y) * columns.cells() + columns.cell(rows.middle(row).x)].push(row);
    }
    cells
}

fn by_bisection(rows: &Rows<'_>, own: &mut [u32], parts: usize, smallest_side: f64) -> Vec<Vec<u32>> {
    let spread = rows.spread(own);
    if parts < 2 || own.len() < 2 || spread.width().max(spread.height()) < smallest_side {
        return vec![own.to_vec()];
    }
    // The order of these bits is that of the numbers.
    let ordered = |value: f64| if value < 0.0 { !value.to_bits() } else { (value + 0.0).to_bits() | 1 << 63 };
    own.par_sort_by_cached_key(|&row| {
        ordered(if spread.width() >= spread.height() { rows.middle(row).x } else { rows.middle(row).y })
    });
    let mut left = total(rows.sizes, own) * (parts / 2) as f64 / parts as f64;
    let low = own.iter().take_while(|&&row| {
        left -= f64::from(rows.sizes[row as usize]);
        left >= 0.0
    });
    let cut = low.count().clamp(1, own.len() - 1);
    let (low, high) = own.split_at_mut(cut);
    let (low, high) = rayon::join(
        || by_bisection(rows, low, parts / 2, smallest_side),
        || by_bisection(rows, high, parts - parts / 2, smallest_side),
    );
    low.into_iter().chain(high).collect()
}

fn by_quadtree(rows: &Rows<'_>, own: Vec<u32>, max_cost: f64, depth: u32) -> Vec<Vec<u32>> {
    let cost = total(rows.costs, &own);
    if own.len() < 2 || cost < max_cost {
        return vec![own];
    }
    let spread = rows.spread(&own);
    // Rows with the same centre cannot be separated in space, so they are divided by count.
    if spread.min == spread.max || depth == MAX_DEPTH {
        return own
            .chunks(((own.len() as f64 * max_cost / cost) as usize).max(1))
            .map(<[u32]>::to_vec)
            .collect();
    }
    let centre = spread.centre();
    let mut quarters = vec![Vec::new(); 4];
    for row in own {
        quarters[usize::from(rows.middle(row).x > centre.x) + 2 * usize::from(rows.middle(row).y > centre.y)]
            .push(row);
    }
    quarters.into_par_iter().flat_map(|quarter| by_quadtree(rows, quarter, max_cost, depth + 1)).collect()
}
