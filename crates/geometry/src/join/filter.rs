//! The filter step of predicate and distance joins: choosing an index, and searching it for candidates.

use std::borrow::Cow;
use std::ops::{Range, RangeInclusive};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use rayon::prelude::*;

use super::bands::BandIndex;
use super::refine::ExactTest;
use super::timed_points::TimedPoints;
use super::{IndexMode, PAIRS_PER_BATCH, Pairs, Reach, Side};
use crate::distance::planar;
use crate::index::{BoxIndex, OccupancyBitmap, SearchBatch, Threads};
use crate::layer::Piece;
use crate::memory::prefetch::{prefetch, prefetch_both_ends};
use crate::{Bounds, Layer, Metric, PackedTree, Predicate, Result, Shape};

/// How many probes are sorted by band before they are searched, which improves memory locality.
const GROUPED_PROBES: RangeInclusive<usize> = 256..=8192;
const PROBES_AHEAD: usize = 12;
const MAX_GROUPED_CANDIDATES: usize = 8 * PAIRS_PER_BATCH;
/// How many points are tested against the occupancy bitmap at once. Fewer do not repay building one.
const PREFILTER_BATCH: usize = 256;

enum Filter {
    Boxes(BoxIndex),
    /// Time slabs, with the indexed boxes if they differ from the layer's own.
    BoxesAndBands(BandIndex, Option<Vec<Bounds>>),
    TimedPoints(Box<TimedPoints>),
}

pub(super) struct FilterIndex {
    pub test: ExactTest,
    filter: Filter,
    /// The rows with an empty geometry, which have no box but can match `Equals` and `Disjoint`.
    empties: Vec<u32>,
    /// The row of each [`Piece`] of a collection. In the index, the pieces follow the rows' own boxes.
    owners: Vec<u32>,
    /// Set once a sorted group of probes had too many candidates. Such a group cannot stop halfway, so later
    /// probes are searched in row order.
    is_dense: AtomicBool,
    /// Built on the first large batch of probe points, with the reach that it was built for.
    occupancy: OnceLock<Option<(OccupancyBitmap, f64)>>,
}

impl FilterIndex {
    pub fn for_predicate(side: &Side, predicate: Predicate, mode: IndexMode) -> Result<Self> {
        let mut index =
            Self::new(side, Cow::Borrowed(&side.layer.bounds), ExactTest::Holds(predicate), 0.0, mode)?;
        if matches!(predicate, Predicate::Equals | Predicate::Disjoint) {
            let is_empty = |&row: &usize| side.layer.bounds[row].is_empty() && !side.layer.is_null(row);
            index.empties = (0..side.layer.len()).filter(is_empty).map(|row| row as u32).collect();
        }
        Ok(index)
    }

    pub fn for_distance(
        side: &Side,
        metric: Metric,
        strict: bool,
        probe_reach: f64,
        mode: IndexMode,
    ) -> Result<Self> {
        let mut boxes = metric.boxes(&side.layer)?;
        if let Reach::PerRow(reaches) = &side.reach {
            for (bounds, &reach) in boxes.to_mut().iter_mut().zip(reaches) {
                let (window, beyond) = metric.windows(bounds, reach);
                *bounds = window.union(&beyond.unwrap_or_default());
            }
        }
        let margin =
            metric.windows(&Bounds::new(0.0, 0.0, 0.0, 0.0), probe_reach + constant_reach(side)).0.max.y;
        Self::new(side, boxes, ExactTest::Near { metric, strict }, margin.max(0.0), mode)
    }

    fn new(
        side: &Side,
        mut boxes: Cow<'_, [Bounds]>,
        test: ExactTest,
        margin: f64,
        mode: IndexMode,
    ) -> Result<Self> {
        let are_own_boxes = matches!(boxes, Cow::Borrowed(_));
        let mut owners = Vec::new();
        if are_own_boxes && side.bands.is_none() && !side.layer.is_all_boxes() {
            for (row, pieces) in collections(&side.layer)? {
                boxes.to_mut()[row] = Bounds::EMPTY;
                boxes.to_mut().extend(pieces.iter().map(|piece| piece.bounds));
                owners.resize(owners.len() + pieces.len(), row as u32);
            }
        }
        let filter = match (mode, &side.bands) {
            (IndexMode::None, _) => Filter::Boxes(BoxIndex::Plain(boxes.into_owned())),
            (IndexMode::Built(Some(node_size)), _) => {
                let (tree, bytes) = PackedTree::build(&boxes, node_size)?;
                Filter::Boxes(BoxIndex::Packed(tree, bytes))
            }
            (_, Some(bands))
                if are_own_boxes
                    && matches!(test, ExactTest::Near { metric: Metric::Planar, .. })
                    && margin > 0.0
                    && side.layer.is_all_points()
                    && let Some(points) = TimedPoints::new((&boxes, bands), margin) =>
            {
                Filter::TimedPoints(Box::new(points))
            }
            (_, Some(bands)) => Filter::BoxesAndBands(
                BandIndex::new((&boxes, bands), margin, Threads::All),
                matches!(boxes, Cow::Owned(_)).then(|| boxes.into_owned()),
            ),
            (_, None) => Filter::Boxes(BoxIndex::new(&boxes, margin, Threads::All)),
        };
        Ok(Self {
            test,
            filter,
            empties: Vec::new(),
            owners,
            is_dense: AtomicBool::new(false),
            occupancy: OnceLock::new(),
        })
    }

    pub fn next_candidates(&self, build: &Side, probe: &Side, rows: &mut Range<usize>) -> Result<Pairs> {
        let mut searches = SearchBatch::default();
        let first = rows.start;
        match &self.filter {
            Filter::Boxes(index) => self.search_boxes(index, build, probe, rows, &mut searches)?,
            Filter::BoxesAndBands(index, boxes) => {
                let boxes = boxes.as_ref().unwrap_or(&build.layer.bounds);
                self.search_bands((index, boxes), build, probe, rows, &mut searches)?
            }
            Filter::TimedPoints(points) => {
                let own = (&build.layer.bounds[..], build.bands.as_deref().unwrap_or_default());
                if let Some((reach, bands)) = self.uniform_reach(build, probe).zip(probe.bands.as_ref()) {
                    let window = |row: usize| uniform_window(&probe.layer.bounds[row], reach);
                    points.search(own.1, (window, bands), rows, &mut searches);
                }
                if rows.start == first && first < rows.end {
                    self.search_bands((points.slabs(own), own.0), build, probe, rows, &mut searches)?
                }
            }
        }
        if !self.empties.is_empty() {
            for row in first..rows.start {
                self.add_empties(build, probe, row, &mut searches);
            }
        }
        let (probes, matches) = searches.into_pairs();
        Ok(Pairs::new(probes, matches))
    }

    /// The distance by which every probe's box expands into its window. `None` if windows need more than
    /// that.
    fn uniform_reach(&self, build: &Side, probe: &Side) -> Option<f64> {
        match (self.test, &probe.reach) {
            _ if !self.empties.is_empty() => None,
            (ExactTest::Holds(predicate), _) => (predicate != Predicate::Disjoint).then_some(0.0),
            (ExactTest::Near { metric: Metric::Planar, .. }, Reach::Constant(reach)) => {
                Some(reach + constant_reach(build)).filter(|reach| *reach > 0.0 && reach.is_finite())
            }
            _ => None,
        }
    }

    /// Replaces each piece by its row, and removes the duplicates for each probe.
    fn resolve_owners(&self, rows: usize, searches: &mut SearchBatch<'_>) {
        let mut last_probe = 0;
        let mut met = Vec::new();
        searches.rewrite_from(0, |probe, position| {
            let Some(piece) = (position as usize).checked_sub(rows) else {
                return (position, true);
            };
            if std::mem::replace(&mut last_probe, probe) != probe {
                met.clear();
            }
            let owner = self.owners[piece];
            (owner, met.binary_search(&owner).map_err(|at| met.insert(at, owner)).is_err())
        });
    }

    /// Calls `search` with the windows of the next `rows`, until the batch of candidates is full.
    #[inline(always)]
    fn each_window<'a>(
        &self,
        build: &Side,
        probe: &Side,
        rows: &mut Range<usize>,
        searches: &mut SearchBatch<'a>,
        mut search: impl FnMut(usize, &Bounds, &mut SearchBatch<'a>),
    ) -> Result<()> {
        let mut scratch = Shape::default();
        let build_reach = constant_reach(build);
        // Each row may later be paired with all the empty rows, so space is left for those pairs.
        let mut capacity = PAIRS_PER_BATCH;
        while searches.found() < capacity
            && let Some(row) = rows.next()
        {
            capacity = capacity.saturating_sub(self.empties.len());
            let (window, beyond) = match self.test {
                ExactTest::Holds(Predicate::Disjoint) if !probe.layer.is_null(row) => {
                    (Bounds::EVERYWHERE, None)
                }
                ExactTest::Holds(_) => (probe.layer.bounds[row], None),
                ExactTest::Near { metric: Metric::Planar, .. } => {
                    Metric::Planar.windows(&probe.layer.bounds[row], probe.reach.of(row) + build_reach)
                }
                ExactTest::Near { metric, .. } => metric.windows(
                    &metric.box_of(&probe.layer, row, &mut scratch)?,
                    probe.reach.of(row) + build_reach,
                ),
            };
            let start = if beyond.is_some() { searches.finish() } else { 0 };
            for window in std::iter::once(&window).chain(&beyond) {
                search(row, window, searches);
            }
            if beyond.is_some() {
                searches.dedup_from(start);
            }
        }
        Ok(())
    }

    /// The occupancy bitmap, if all probes are points and the build side is sparse enough for it to reject
    /// most.
    fn occupancy(
        &self,
        index: &BoxIndex,
        build: &Side,
        probe: &Side,
        reach: f64,
    ) -> Option<&OccupancyBitmap> {
        let is_useful = matches!(index, BoxIndex::Grid(_) | BoxIndex::RTree(_))
            && matches!(build.reach, Reach::Constant(_))
            && probe.layer.is_all_points()
            && probe.layer.len() >= PREFILTER_BATCH;
        if !is_useful {
            return None;
        }
        let windows = build.layer.bounds.iter().map(|own| uniform_window(own, reach));
        let made = self.occupancy.get_or_init(|| Some((OccupancyBitmap::new(windows)?, reach)));
        made.as_ref().filter(|(_, widest)| reach <= *widest).map(|(occupancy, _)| occupancy)
    }

    fn search_boxes<'a>(
        &self,
        index: &'a BoxIndex,
        build: &Side,
        probe: &Side,
        rows: &mut Range<usize>,
        searches: &mut SearchBatch<'a>,
    ) -> Result<()> {
        match self.uniform_reach(build, probe) {
            Some(reach) if let Some(occupancy) = self.occupancy(index, build, probe, reach) => {
                search_prefiltered(index, occupancy, &probe.layer.bounds, reach, rows, searches)
            }
            Some(reach) => search_uniform(index, &probe.layer.bounds, reach, rows, searches),
            None => self.each_window(build, probe, rows, searches, |row, window, searches| {
                searches.add(index, window, 0, row as u32)
            })?,
        }
        if !self.owners.is_empty() {
            self.resolve_owners(build.layer.len(), searches);
        }
        if let Some((own, others)) = probe.bands.as_ref().zip(build.bands.as_ref()) {
            searches
                .rewrite_from(0, |row, other| (other, own[row as usize].overlaps(&others[other as usize])));
        }
        Ok(())
    }

    fn search_bands<'a>(
        &self,
        (index, boxes): (&'a BandIndex, &[Bounds]),
        build: &Side,
        probe: &Side,
        rows: &mut Range<usize>,
        searches: &mut SearchBatch<'a>,
    ) -> Result<()> {
        let bands = probe.bands.as_deref();
        if let Some((reach, bands)) = self.uniform_reach(build, probe).zip(bands)
            && rows.len() >= *GROUPED_PROBES.start()
            && !self.is_dense.load(Relaxed)
        {
            let together = rows.start..rows.end.min(rows.start + GROUPED_PROBES.end());
            let order = index.grouped(bands, together.clone());
            let own = &probe.layer.bounds;
            let fits = order.iter().enumerate().all(|(at, &row)| {
                let ahead = order.get(at + PROBES_AHEAD).map_or(0, |&ahead| ahead as usize);
                prefetch(own, ahead);
                prefetch_both_ends(bands, ahead);
                let window = uniform_window(&own[row as usize], reach);
                index.search(boxes, &window, index.row_range(&bands[row as usize]), row, searches);
                searches.found() < MAX_GROUPED_CANDIDATES
            });
            if fits {
                rows.start = together.end;
                index.resolve_rows(Some(bands), searches);
                return Ok(());
            }
            self.is_dense.store(true, Relaxed);
            *searches = SearchBatch::default();
        }
        self.each_window(build, probe, rows, searches, |row, window, searches| {
            let row_range = bands.map_or_else(|| index.everything(), |bands| index.row_range(&bands[row]));
            index.search(boxes, window, row_range, row as u32, searches)
        })?;
        index.resolve_rows(bands, searches);
        Ok(())
    }

    fn add_empties(&self, build: &Side, probe: &Side, row: usize, searches: &mut SearchBatch<'_>) {
        let bands_overlap = |other: u32| match (&probe.bands, &build.bands) {
            (Some(own), Some(others)) => own[row].overlaps(&others[other as usize]),
            _ => true,
        };
        if !probe.layer.is_null(row)
            && (self.test == ExactTest::Holds(Predicate::Disjoint) || probe.layer.bounds[row].is_empty())
        {
            searches
                .extend_where(row as u32, self.empties.iter().map(|&other| (other, bands_overlap(other))));
        }
    }
}

/// Expands a box by `reach`. An empty box stays empty, or becomes NaN.
#[inline(always)]
fn uniform_window(own: &Bounds, reach: f64) -> Bounds {
    let reach = if reach > 0.0 { planar::padded(reach, own) } else { 0.0 };
    own.expanded(reach, reach)
}

/// The common case of [`FilterIndex::each_window`], as a tight loop.
#[inline(never)]
fn search_uniform<'a>(
    index: &'a BoxIndex,
    boxes: &[Bounds],
    reach: f64,
    rows: &mut Range<usize>,
    searches: &mut SearchBatch<'a>,
) {
    let mut row = rows.start;
    let boxes = &boxes[..rows.end];
    while searches.found() < PAIRS_PER_BATCH
        && let Some(&own) = boxes.get(row)
    {
        searches.add(index, &uniform_window(&own, reach), 0, row as u32);
        row += 1;
    }
    rows.start = row;
}

/// As [`search_uniform`], for only the points that pass the occupancy bitmap.
#[inline(never)]
fn search_prefiltered<'a>(
    index: &'a BoxIndex,
    occupancy: &OccupancyBitmap,
    points: &[Bounds],
    reach: f64,
    rows: &mut Range<usize>,
    searches: &mut SearchBatch<'a>,
) {
    let mut buffer = [0; PREFILTER_BATCH];
    while rows.start < rows.end {
        let end = rows.end.min(rows.start + PREFILTER_BATCH);
        for &row in occupancy.passing(points, rows.start..end, &mut buffer) {
            searches.add(index, &uniform_window(&points[row as usize], reach), 0, row);
            if searches.found() >= PAIRS_PER_BATCH {
                rows.start = row as usize + 1;
                return;
            }
        }
        rows.start = end;
    }
}

/// The rows that are better indexed by the boxes of their pieces than by one box.
fn collections(layer: &Layer) -> Result<Vec<(usize, Vec<Piece>)>> {
    // A few rows may hold most of the vertices.
    let rows = (0..layer.len()).into_par_iter().with_max_len(1 + layer.len() / 64);
    let each = rows.map(|row| Ok((row, layer.pieces(row)?)));
    each.filter(|found| !matches!(found, Ok((_, pieces)) if pieces.is_empty())).collect()
}

/// A constant reach widens the windows instead of the indexed boxes, which keeps the index tight.
#[inline]
fn constant_reach(side: &Side) -> f64 {
    match side.reach {
        Reach::Constant(reach) => reach,
        Reach::PerRow(_) => 0.0,
    }
}
