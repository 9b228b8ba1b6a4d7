//! Joins that filter by boxes and then test each candidate exactly.

use std::borrow::Cow;
use std::ops::{Range, RangeInclusive};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use rayon::prelude::*;

use super::bands::BandIndex;
use super::refine::Test;
use super::timed_points::TimedPoints;
use super::{CHUNK, IndexMode, Pairs, Reach, Side};
use crate::distance::planar;
use crate::index::{BoxIndex, Footprint, Searches, Threads};
use crate::pieces::Piece;
use crate::prefetch::{prefetch, prefetch_both_ends};
use crate::{Bounds, Layer, Metric, PackedTree, Predicate, Result, Shape};

/// So many probes with bands are searched in the order of those, which keeps to a few pages of memory at a time.
const GROUPED_PROBES: RangeInclusive<usize> = 256..=8192;
const PROBES_AHEAD: usize = 12;
const MOST_GROUPED_CANDIDATES: usize = 8 * CHUNK;
/// So many points are tried on the footprint at once. Fewer do not repay making one.
const SIFTED_POINTS: usize = 256;

enum Filter {
    Boxes(BoxIndex),
    /// With the boxes, where they are not the layer's own.
    BoxesAndBands(BandIndex, Option<Vec<Bounds>>),
    TimedPoints(Box<TimedPoints>),
}

pub(super) struct SearchIndex {
    pub test: Test,
    filter: Filter,
    /// The rows that have no box, which `Equals` and `Disjoint` can still hold for.
    empties: Vec<u32>,
    /// The row of each piece of a collection. In the index these follow the rows' own boxes.
    owners: Vec<u32>,
    /// Set once a group of probes had too many candidates. A group cannot stop halfway, as rows in turn can.
    is_dense: AtomicBool,
    /// Made when many points first probe, with how far they reach.
    footprint: OnceLock<Option<(Footprint, f64)>>,
}

impl SearchIndex {
    pub fn for_predicate(side: &Side, predicate: Predicate, mode: IndexMode) -> Result<Self> {
        let mut index =
            Self::new(side, Cow::Borrowed(&side.layer.bounds), Test::Holds(predicate), 0.0, mode)?;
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
            metric.windows(&Bounds::new(0.0, 0.0, 0.0, 0.0), probe_reach + unindexed_reach(side)).0.max.y;
        Self::new(side, boxes, Test::Near { metric, strict }, margin.max(0.0), mode)
    }

    fn new(
        side: &Side,
        mut boxes: Cow<'_, [Bounds]>,
        test: Test,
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
                    && matches!(test, Test::Near { metric: Metric::Planar, .. })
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
            footprint: OnceLock::new(),
        })
    }

    pub fn next_candidates(&self, indexed: &Side, probe: &Side, rows: &mut Range<usize>) -> Result<Pairs> {
        let (mut searches, first) = (Searches::default(), rows.start);
        match &self.filter {
            Filter::Boxes(index) => self.search_boxes(index, [indexed, probe], rows, &mut searches)?,
            Filter::BoxesAndBands(index, boxes) => {
                let boxes = boxes.as_ref().unwrap_or(&indexed.layer.bounds);
                self.search_bands((index, boxes), [indexed, probe], rows, &mut searches)?
            }
            Filter::TimedPoints(points) => {
                let own = (&indexed.layer.bounds[..], indexed.bands.as_deref().unwrap_or_default());
                if let Some((reach, bands)) = self.even_reach(indexed, probe).zip(probe.bands.as_ref()) {
                    let window = |row: usize| even_window(&probe.layer.bounds[row], reach);
                    points.search(own.1, (window, bands), rows, &mut searches);
                }
                if rows.start == first && first < rows.end {
                    self.search_bands((points.slabs(own), own.0), [indexed, probe], rows, &mut searches)?
                }
            }
        }
        for row in (first..rows.start).filter(|_| !self.empties.is_empty()) {
            self.add_empties(indexed, probe, row, &mut searches);
        }
        let (probes, matches) = searches.into_pairs();
        Ok(Pairs::new(probes, matches))
    }

    /// How far each probe's window reaches beyond its box in the plane, if that is all there is to a window.
    fn even_reach(&self, indexed: &Side, probe: &Side) -> Option<f64> {
        match (self.test, &probe.reach) {
            _ if !self.empties.is_empty() => None,
            (Test::Holds(predicate), _) => (predicate != Predicate::Disjoint).then_some(0.0),
            (Test::Near { metric: Metric::Planar, .. }, Reach::Constant(reach)) => {
                Some(reach + unindexed_reach(indexed)).filter(|reach| *reach > 0.0 && reach.is_finite())
            }
            _ => None,
        }
    }

    /// Replaces each piece by its row, once for each probe.
    fn name_owners(&self, rows: usize, searches: &mut Searches<'_>) {
        let (mut last_probe, mut met) = (0, Vec::new());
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

    /// Lets `search` look in each window of the first `rows`, until there are enough candidates.
    #[inline(always)]
    fn each_window<'a>(
        &self,
        indexed: &Side,
        probe: &Side,
        rows: &mut Range<usize>,
        searches: &mut Searches<'a>,
        mut search: impl FnMut(usize, &Bounds, &mut Searches<'a>),
    ) -> Result<()> {
        let (mut scratch, further) = (Shape::default(), unindexed_reach(indexed));
        // Each row may yet be paired with all the empty ones.
        let mut room = CHUNK;
        while searches.found() < room
            && let Some(row) = rows.next()
        {
            room = room.saturating_sub(self.empties.len());
            let (window, beyond) = match self.test {
                Test::Holds(Predicate::Disjoint) if !probe.layer.is_null(row) => (Bounds::EVERYWHERE, None),
                Test::Holds(_) => (probe.layer.bounds[row], None),
                Test::Near { metric: Metric::Planar, .. } => {
                    Metric::Planar.windows(&probe.layer.bounds[row], probe.reach.of(row) + further)
                }
                Test::Near { metric, .. } => metric
                    .windows(&metric.box_of(&probe.layer, row, &mut scratch)?, probe.reach.of(row) + further),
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

    /// Where a probe must lie to have a match, if all are points and that rules most of them out.
    fn footprint(&self, index: &BoxIndex, [indexed, probe]: [&Side; 2], reach: f64) -> Option<&Footprint> {
        let is_of_use = matches!(index, BoxIndex::Grid(_) | BoxIndex::Tree(_))
            && matches!(indexed.reach, Reach::Constant(_))
            && probe.layer.is_all_points()
            && probe.layer.len() >= SIFTED_POINTS;
        let windows = indexed.layer.bounds.iter().map(|own| even_window(own, reach));
        let made =
            is_of_use.then(|| self.footprint.get_or_init(|| Some((Footprint::new(windows)?, reach))))?;
        made.as_ref().filter(|(_, widest)| reach <= *widest).map(|(footprint, _)| footprint)
    }

    fn search_boxes<'a>(
        &self,
        index: &'a BoxIndex,
        [indexed, probe]: [&Side; 2],
        rows: &mut Range<usize>,
        searches: &mut Searches<'a>,
    ) -> Result<()> {
        match self.even_reach(indexed, probe) {
            Some(reach) if let Some(footprint) = self.footprint(index, [indexed, probe], reach) => {
                search_sifted((index, footprint), &probe.layer.bounds, reach, rows, searches)
            }
            Some(reach) => search_evenly(index, &probe.layer.bounds, reach, rows, searches),
            None => self.each_window(indexed, probe, rows, searches, |row, window, searches| {
                searches.add(index, window, 0, row as u32)
            })?,
        }
        if !self.owners.is_empty() {
            self.name_owners(indexed.layer.len(), searches);
        }
        if let Some((own, others)) = probe.bands.as_ref().zip(indexed.bands.as_ref()) {
            searches
                .rewrite_from(0, |row, other| (other, own[row as usize].overlaps(&others[other as usize])));
        }
        Ok(())
    }

    fn search_bands<'a>(
        &self,
        (index, boxes): (&'a BandIndex, &[Bounds]),
        [indexed, probe]: [&Side; 2],
        rows: &mut Range<usize>,
        searches: &mut Searches<'a>,
    ) -> Result<()> {
        let bands = probe.bands.as_deref();
        if let Some((reach, bands)) = self.even_reach(indexed, probe).zip(bands)
            && rows.len() >= *GROUPED_PROBES.start()
            && !self.is_dense.load(Relaxed)
        {
            let together = rows.start..rows.end.min(rows.start + GROUPED_PROBES.end());
            let (order, own) = (index.grouped(bands, together.clone()), &probe.layer.bounds);
            let fits = order.iter().enumerate().all(|(at, &row)| {
                let ahead = order.get(at + PROBES_AHEAD).map_or(0, |&ahead| ahead as usize);
                prefetch(own, ahead);
                prefetch_both_ends(bands, ahead);
                let window = even_window(&own[row as usize], reach);
                index.search(boxes, &window, index.stretch(&bands[row as usize]), row, searches);
                searches.found() < MOST_GROUPED_CANDIDATES
            });
            if fits {
                rows.start = together.end;
                index.name_rows(Some(bands), searches);
                return Ok(());
            }
            self.is_dense.store(true, Relaxed);
            *searches = Searches::default();
        }
        self.each_window(indexed, probe, rows, searches, |row, window, searches| {
            let stretch = bands.map_or_else(|| index.everything(), |bands| index.stretch(&bands[row]));
            index.search(boxes, window, stretch, row as u32, searches)
        })?;
        index.name_rows(bands, searches);
        Ok(())
    }

    fn add_empties(&self, indexed: &Side, probe: &Side, row: usize, searches: &mut Searches<'_>) {
        let bands_overlap = |other: u32| match (&probe.bands, &indexed.bands) {
            (Some(own), Some(others)) => own[row].overlaps(&others[other as usize]),
            _ => true,
        };
        if !probe.layer.is_null(row)
            && (self.test == Test::Holds(Predicate::Disjoint) || probe.layer.bounds[row].is_empty())
        {
            searches
                .extend_where(row as u32, self.empties.iter().map(|&other| (other, bands_overlap(other))));
        }
    }
}

/// An empty box stays empty, or becomes NaN.
#[inline(always)]
fn even_window(own: &Bounds, reach: f64) -> Bounds {
    let reach = if reach > 0.0 { planar::padded(reach, own) } else { 0.0 };
    own.expanded(reach, reach)
}

/// The usual case of [`SearchIndex::each_window`], in a loop that holds nothing else.
#[inline(never)]
fn search_evenly<'a>(
    index: &'a BoxIndex,
    boxes: &[Bounds],
    reach: f64,
    rows: &mut Range<usize>,
    searches: &mut Searches<'a>,
) {
    let (mut row, boxes) = (rows.start, &boxes[..rows.end]);
    while searches.found() < CHUNK
        && let Some(&own) = boxes.get(row)
    {
        searches.add(index, &even_window(&own, reach), 0, row as u32);
        row += 1;
    }
    rows.start = row;
}

/// As [`search_evenly`], for just the points that pass a footprint.
#[inline(never)]
fn search_sifted<'a>(
    (index, footprint): (&'a BoxIndex, &Footprint),
    points: &[Bounds],
    reach: f64,
    rows: &mut Range<usize>,
    searches: &mut Searches<'a>,
) {
    let mut room = [0; SIFTED_POINTS];
    while rows.start < rows.end {
        let end = rows.end.min(rows.start + SIFTED_POINTS);
        for &row in footprint.passing(points, rows.start..end, &mut room) {
            searches.add(index, &even_window(&points[row as usize], reach), 0, row);
            if searches.found() >= CHUNK {
                rows.start = row as usize + 1;
                return;
            }
        }
        rows.start = end;
    }
}

/// The rows that are better indexed in pieces.
fn collections(layer: &Layer) -> Result<Vec<(usize, Vec<Piece>)>> {
    // A few rows may hold most of the vertices.
    let rows = (0..layer.len()).into_par_iter().with_max_len(1 + layer.len() / 64);
    let each = rows.map(|row| Ok((row, layer.pieces(row)?)));
    each.filter(|found| !matches!(found, Ok((_, pieces)) if pieces.is_empty())).collect()
}

/// A constant reach widens the windows instead of the indexed boxes, which keeps the index tight.
#[inline]
fn unindexed_reach(side: &Side) -> f64 {
    match side.reach {
        Reach::Constant(reach) => reach,
        Reach::PerRow(_) => 0.0,
    }
}
