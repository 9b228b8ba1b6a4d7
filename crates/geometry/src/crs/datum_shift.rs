//! From degrees on one datum to degrees on another.
//!
//! EPSG lists several operations between two datums, each for an area and with an accuracy. As in PROJ, each
//! point takes the most accurate one whose area holds it, and a chain through a third datum where none does.
//! Operations that need a grid file are left out, as they are by a PROJ that has no grids installed.

use std::sync::{LazyLock, OnceLock};

use proj_core::{AreaOfUse, Coord, CrsDef, SelectionOptions, Transform};

use crate::Xy;

/// The accuracy in metres that ranks an operation which states none.
const UNKNOWN_ACCURACY: f64 = 1e3;

/// Where EPSG's own codes lie.
pub(super) const EPSG_CODES: std::ops::Range<u32> = 1024..32768;

static GEOGRAPHIC_SYSTEMS: LazyLock<Vec<CrsDef>> = LazyLock::new(|| {
    EPSG_CODES
        .filter_map(proj_core::lookup_epsg)
        .filter(|system| matches!(system, CrsDef::Geographic(_)))
        .collect()
});

#[derive(Clone)]
struct Step {
    transform: Transform,
    areas: Vec<AreaOfUse>,
    accuracy: f64,
    is_superseded: bool,
}

impl Step {
    /// In degrees; zero inside one of its areas.
    fn distance(&self, at: Xy) -> f64 {
        let distance = |area: &AreaOfUse| {
            if area.contains_point(Coord::new(at.x, at.y)) {
                return 0.0;
            }
            let north = (area.south - at.y).max(at.y - area.north).max(0.0);
            let past_west = (at.x - area.west).rem_euclid(360.0);
            let east = (past_west - width(area)).min(360.0 - past_west).max(0.0);
            east.hypot(north)
        };
        self.areas.iter().map(distance).reduce(f64::min).unwrap_or(0.0)
    }

    fn extent(&self) -> f64 {
        self.areas.iter().map(|area| width(area) * (area.north - area.south)).sum()
    }
}

fn width(area: &AreaOfUse) -> f64 {
    if area.east >= area.west { area.east - area.west } else { area.east - area.west + 360.0 }
}

/// The operations that lead straight from one system to the other.
fn steps(from: &CrsDef, to: &CrsDef) -> Vec<Step> {
    let mut operations = proj_core::operations_between(from, to);
    operations.extend(proj_core::operations_between(to, from));
    let usable = operations.into_iter().filter(|operation| !operation.deprecated && !operation.uses_grids());
    let step = |operation: proj_core::CoordinateOperation| {
        let options = SelectionOptions::new().with_operation(operation.id?);
        Some(Step {
            transform: Transform::from_crs_defs_with_selection_options(from, to, options).ok()?,
            areas: operation.areas_of_use.into_vec(),
            accuracy: operation.accuracy.map_or(UNKNOWN_ACCURACY, |accuracy| accuracy.meters),
            is_superseded: operation.superseded,
        })
    };
    usable.filter_map(step).collect()
}

/// Steps that run one after the other.
struct Route(Vec<Step>);

impl Route {
    fn distance(&self, at: Xy) -> f64 {
        self.0.iter().map(|step| step.distance(at)).fold(0.0, f64::max)
    }

    fn apply(&self, at: Xy) -> Result<Xy, String> {
        let moved = self.0.iter().try_fold((at.x, at.y), |at, step| step.transform.convert(at));
        moved.map(|(x, y)| Xy::new(x, y)).map_err(|error| error.to_string())
    }
}

/// The best first: the more accurate, and then the one for the smaller area.
fn ranked(mut routes: Vec<Route>) -> Vec<Route> {
    let rank = |Route(steps): &Route| {
        let extent = steps.iter().map(Step::extent).fold(f64::INFINITY, f64::min);
        (
            steps.iter().any(|step| step.is_superseded),
            steps.iter().map(|step| step.accuracy).sum::<f64>(),
            extent,
        )
    };
    routes.sort_by(|a, b| rank(a).partial_cmp(&rank(b)).unwrap_or(std::cmp::Ordering::Equal));
    routes
}

fn routes_through_one_datum(from: &CrsDef, to: &CrsDef) -> Vec<Route> {
    let mut routes = Vec::new();
    for between in
        GEOGRAPHIC_SYSTEMS.iter().filter(|system| ![from.epsg(), to.epsg()].contains(&system.epsg()))
    {
        let is_linked = |end: &CrsDef| {
            !proj_core::operations_between(end, between).is_empty()
                || !proj_core::operations_between(between, end).is_empty()
        };
        if is_linked(from) && is_linked(to) {
            let seconds = steps(between, to);
            for first in steps(from, between) {
                routes.extend(seconds.iter().map(|second| Route(vec![first.clone(), second.clone()])));
            }
        }
    }
    ranked(routes)
}

/// A datum on GRS 80 or WGS 84 has the Earth's centre as its own, and so lies within about two metres of
/// WGS 84. A sphere is a mere convention for world maps, whose degrees are those of WGS 84.
fn stands_for_wgs84(system: &CrsDef) -> bool {
    let ellipsoid = system.datum().ellipsoid();
    let is_modern =
        ellipsoid.semi_major_axis() == 6_378_137.0 && (ellipsoid.inverse_flattening() - 298.257).abs() < 1e-3;
    is_modern || (ellipsoid.flattening() == 0.0 && (ellipsoid.semi_major_axis() - 6_375_000.0).abs() < 5000.0)
}

pub(super) struct DatumShift {
    from: CrsDef,
    to: CrsDef,
    direct: Vec<Route>,
    /// Found when a point first needs them.
    indirect: OnceLock<Vec<Route>>,
}

impl DatumShift {
    /// The shifts that lead from one geographic system to another, in turn. `None` if no way is known.
    pub fn between(from: &CrsDef, to: &CrsDef) -> Option<Vec<Self>> {
        let (own, other) = (from.datum(), to.datum());
        if own.epsg() != 0 && own.epsg() == other.epsg() {
            return Some(Vec::new());
        }
        if let Some(shift) = Self::listed(from, to) {
            return Some(vec![shift]);
        }
        let wgs84 = proj_core::lookup_epsg(4326)?;
        let leg = |from: &CrsDef, to: &CrsDef, end: &CrsDef| {
            let listed = if end.epsg() == 4326 { None } else { Self::listed(from, to) };
            (listed.is_some() || stands_for_wgs84(end)).then_some(listed)
        };
        Some([leg(from, &wgs84, from)?, leg(&wgs84, to, to)?].into_iter().flatten().collect())
    }

    fn listed(from: &CrsDef, to: &CrsDef) -> Option<Self> {
        let direct = ranked(steps(from, to).into_iter().map(|step| Route(vec![step])).collect());
        let shift = Self { from: from.clone(), to: to.clone(), direct, indirect: OnceLock::new() };
        (!shift.direct.is_empty() || !shift.indirect().is_empty()).then_some(shift)
    }

    fn indirect(&self) -> &[Route] {
        self.indirect.get_or_init(|| routes_through_one_datum(&self.from, &self.to))
    }

    /// A point outside all areas takes the nearest operation, so that no shift is left out.
    pub fn apply(&self, at: Xy) -> Result<Xy, String> {
        if let Some(route) = self.direct.iter().find(|route| route.distance(at) == 0.0) {
            return route.apply(at);
        }
        let all = self.direct.iter().chain(self.indirect());
        let nearest = all.min_by(|a, b| a.distance(at).total_cmp(&b.distance(at)));
        nearest.ok_or("no datum shift is known")?.apply(at)
    }
}
