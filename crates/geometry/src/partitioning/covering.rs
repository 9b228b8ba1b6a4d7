//! A few boxes that hold many, to thin the other side of a join before it is read.

use crate::index::{Hits, Threads, Tree};
use crate::{Body, Bounds, Geometry, Kind, Metric, Result, Vertex};

/// Each costs a search of an index, or a test for each part of a file.
const MOST_BOXES: usize = 256;
const MOST_PENDING: usize = 64 * MOST_BOXES;

/// Boxes that hold all that has been added, and little else.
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
    /// Adds all that is within `reach` of `bounds` in the plane. NaN reaches nothing.
    pub fn add(&mut self, bounds: &Bounds, reach: f64) {
        let (window, _) = Metric::Planar.windows(bounds, reach);
        // An infinite side turns into NaN when it is moved.
        let is_lost = window.is_empty() && !bounds.is_empty() && !reach.is_nan();
        let everywhere = Bounds::new(f64::NEG_INFINITY, f64::NEG_INFINITY, f64::INFINITY, f64::INFINITY);
        self.0.extend(Some(if is_lost { everywhere } else { window }).filter(|window| !window.is_empty()));
        if self.0.len() >= MOST_PENDING {
            self.merge_down();
        }
    }

    /// What the covering of so many `rows` is likely to be, from the boxes of a `sample` of them.
    ///
    /// The rows that were not drawn lie between those that were. So the boxes grow until a covering of
    /// half the sample would hold nearly all of the other half.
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
        let (half, extent) = (of(&mut sample.iter().step_by(2), 0.0), Bounds::of_all(sample));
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
            .take(MOST_BOXES / 2)
            .map(gap)
            .collect();
        gaps.sort_unstable_by(f64::total_cmp);
        let between = gaps.get(gaps.len() * 9 / 10).map_or(0.0, |gap| gap.sqrt());
        // Few rows keep a box each, and fill no gaps.
        let by_size =
            sample.iter().filter(|one| !one.is_empty()).map(|one| one.width() + one.height()).sum::<f64>()
                / sample.len().max(1) as f64
                / 4.0;
        let growth = if rows > MOST_BOXES as f64 {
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

    /// Its boxes, of which there are a few hundred at most.
    pub fn boxes(&mut self) -> &[Bounds] {
        self.merge_down();
        &self.0
    }

    /// For each of `others`, whether it may meet something that was added.
    pub fn meets(&self, others: &[Bounds]) -> Vec<bool> {
        let (tree, mut hits) = (Tree::new(&self.0, Threads::One), Hits::default());
        let meets = |other: &Bounds| {
            hits.clear();
            tree.search(other, &mut hits);
            hits.len() > 0
        };
        others.iter().map(meets).collect()
    }

    /// The boxes as the WKB of their diagonals, which have the same boxes.
    pub fn to_wkb(mut self) -> Vec<u8> {
        let diagonal = |one: &Bounds| Body::Line(vec![Vertex::from(one.min), Vertex::from(one.max)]);
        Geometry::flat(Body::Multi(Kind::MultiLineString, self.boxes().iter().map(diagonal).collect()))
            .to_wkb()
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

    /// Cuts the widest group through its middle until there are enough, which finds the gaps.
    fn merge_down(&mut self) {
        if self.0.len() <= MOST_BOXES {
            return;
        }
        let with_spread = |group: Vec<Bounds>| (Bounds::around(group.iter().map(Bounds::centre)), group);
        let length = |spread: &Bounds| spread.width().max(spread.height());
        let mut groups = vec![with_spread(std::mem::take(&mut self.0))];
        for _ in 1..MOST_BOXES {
            let widest =
                (0..groups.len()).max_by(|&i, &j| length(&groups[i].0).total_cmp(&length(&groups[j].0)));
            let (spread, group) = groups.swap_remove(widest.unwrap_or(0));
            let is_low = |one: &Bounds| match spread.width() >= spread.height() {
                true => one.centre().x < spread.centre().x,
                false => one.centre().y < spread.centre().y,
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
