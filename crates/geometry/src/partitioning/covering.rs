//! Summarizing one side of a join by a few boxes, which filter the other side before it is read.

use crate::index::{Hits, RTree, Threads};
use crate::{Body, Bounds, Geometry, Kind, Metric, Result, Vertex};

/// Each box costs an index search, or a test for each part of a file.
const MAX_BOXES: usize = 256;
const MAX_PENDING: usize = 64 * MAX_BOXES;

/// Covers the rounding in a server's distances on the globe.
const SPARE_METRES: f64 = 1.0;

/// A small set of boxes that contains everything added to it, and little else.
///
/// ```
/// use kelir_geometry::{Bounds, Covering};
///
/// let mut covering = Covering::default();
/// (0..5000).for_each(|i| covering.add(&Bounds::new(0.0, f64::from(i), 1.0, f64::from(i)), 0.0));
/// covering.add(&Bounds::new(900.0, 0.0, 901.0, 1.0), 2.0);
///
/// let probes = [Bounds::new(898.0, 0.0, 898.0, 0.0), Bounds::new(450.0, 0.0, 450.0, 0.0)];
/// assert_eq!(covering.meets(&probes), [true, false]);
/// ```
#[derive(Debug, Clone, Default)]
pub struct Covering(Vec<Bounds>);

impl Covering {
    /// Adds everything within `reach` of `bounds` in the plane. A reach of NaN adds nothing.
    pub fn add(&mut self, bounds: &Bounds, reach: f64) {
        let (window, _) = Metric::Planar.windows(bounds, reach);
        // An infinite side turns into NaN when it is moved.
        let is_lost = window.is_empty() && !bounds.is_empty() && !reach.is_nan();
        if is_lost {
            self.0.push(Bounds::EVERYWHERE);
        } else if !window.is_empty() {
            self.0.push(window);
        }
        if self.0.len() >= MAX_PENDING {
            self.merge_down();
        }
    }

    /// Adds everything within `metres` of a geometry whose vertices lie in `bounds`, on the sphere and on the
    /// spheroid. It is to be compared with boxes on the globe.
    pub fn add_on_globe(&mut self, bounds: &Bounds, metres: f64) {
        let (window, wrapped) = Metric::Spheroid.windows(&bounds.on_globe(), metres + SPARE_METRES);
        self.add(&window, 0.0);
        if let Some(wrapped) = wrapped {
            self.add(&wrapped, 0.0);
        }
    }

    /// Estimates the covering of `rows` rows from the boxes of a `sample` of them.
    ///
    /// The other rows lie between the sampled ones. The boxes are therefore grown until a covering of half
    /// the sample would contain nearly all of the other half.
    pub fn expected(sample: &[Bounds], reach: f64, rows: f64) -> Self {
        let of = |boxes: &mut dyn Iterator<Item = &Bounds>, reach: f64| {
            let mut covering = Self::default();
            boxes.for_each(|one| covering.add(one, reach));
            covering.merge_down();
            covering
        };
        if rows <= sample.len() as f64 {
            return of(&mut sample.iter().take(rows.ceil() as usize), reach);
        }
        let half = of(&mut sample.iter().step_by(2), 0.0);
        let extent = Bounds::of_all(sample);
        let gap = |one: &Bounds| {
            half.0
                .iter()
                .map(|other| other.squared_distance(&Bounds::at(one.centre())))
                .fold(f64::INFINITY, f64::min)
        };
        let mut gaps: Vec<f64> = sample
            .iter()
            .skip(1)
            .step_by(2)
            .filter(|one| !one.is_empty())
            .take(MAX_BOXES / 2)
            .map(gap)
            .collect();
        gaps.sort_unstable_by(f64::total_cmp);
        let between = gaps.get(gaps.len() * 9 / 10).map_or(0.0, |gap| gap.sqrt());
        // With few rows, each keeps its own box, and the gaps between them stay empty.
        let by_size =
            sample.iter().filter(|one| !one.is_empty()).map(|one| one.width() + one.height()).sum::<f64>()
                / sample.len().max(1) as f64
                / 4.0;
        let growth = if rows > MAX_BOXES as f64 {
            between
        } else {
            by_size * ((rows / sample.len().max(1) as f64).sqrt() - 1.0)
        };
        let mut whole = of(&mut sample.iter(), reach);
        whole
            .0
            .iter_mut()
            .for_each(|one| *one = one.expanded(growth.min(extent.width()), growth.min(extent.height())));
        whole
    }

    /// The boxes: a few hundred at most.
    pub fn boxes(&mut self) -> &[Bounds] {
        self.merge_down();
        &self.0
    }

    /// For each of `others`, whether it may meet something that was added.
    pub fn meets(&self, others: &[Bounds]) -> Vec<bool> {
        let tree = RTree::new(&self.0, Threads::One);
        let mut hits = Hits::default();
        let meets = |other: &Bounds| {
            hits.clear();
            tree.search(other, &mut hits);
            hits.len() > 0
        };
        others.iter().map(meets).collect()
    }

    /// Encodes the boxes as the WKB of a multi-line of their diagonals.
    pub fn to_wkb(mut self) -> Vec<u8> {
        Self::encode(self.boxes())
    }

    /// As [`Covering::to_wkb`], for any number of `boxes`.
    pub fn encode(boxes: &[Bounds]) -> Vec<u8> {
        let diagonal = |one: &Bounds| Body::Line(vec![Vertex::from(one.min), Vertex::from(one.max)]);
        Geometry::flat(Body::Multi(Kind::MultiLineString, boxes.iter().map(diagonal).collect())).to_wkb()
    }

    /// Reads the form that [`Covering::to_wkb`] writes.
    pub fn from_wkb(wkb: &[u8]) -> Result<Self> {
        let mut boxes = Vec::new();
        crate::encoding::wkb::walk(wkb, |event| {
            if let crate::encoding::wkb::Event::Path(path) = event {
                boxes.push(Bounds::around(path.xy()));
            }
        })?;
        Ok(Self(boxes))
    }

    /// Reduces the boxes to [`MAX_BOXES`] groups, by repeatedly bisecting the widest group. The cuts tend to
    /// fall in the gaps between clusters.
    fn merge_down(&mut self) {
        if self.0.len() <= MAX_BOXES {
            return;
        }
        let with_spread = |group: Vec<Bounds>| (Bounds::around(group.iter().map(Bounds::centre)), group);
        let length = |spread: &Bounds| spread.width().max(spread.height());
        let mut groups = vec![with_spread(std::mem::take(&mut self.0))];
        for _ in 1..MAX_BOXES {
            let widest =
                (0..groups.len()).max_by(|&i, &j| length(&groups[i].0).total_cmp(&length(&groups[j].0)));
            let (spread, group) = groups.swap_remove(widest.unwrap_or(0));
            let is_low = |one: &Bounds| {
                if spread.width() >= spread.height() {
                    one.centre().x < spread.centre().x
                } else {
                    one.centre().y < spread.centre().y
                }
            };
            let (low, high): (Vec<_>, Vec<_>) = group.into_iter().partition(is_low);
            groups.extend([low, high].into_iter().filter(|half| !half.is_empty()).map(with_spread));
        }
        self.0 = groups
            .iter()
            .map(|(_, group)| group.iter().fold(Bounds::EMPTY, |all, one| all.union(one)))
            .collect();
    }
}
