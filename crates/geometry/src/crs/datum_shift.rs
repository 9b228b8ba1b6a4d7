//! From degrees on one datum to degrees on another.
//!
//! EPSG lists several operations between two datums, each for an area and with an accuracy. As in PROJ, each
//! point takes the most accurate one whose area holds it, and a chain through a third datum where none does.
//! An operation that needs a grid file counts only if that is installed, and only for the points that it covers.
//! If the file cannot be read, the points that would take the operation fail.

use std::cmp::Ordering;
use std::sync::{LazyLock, OnceLock};

use proj_core::{AreaOfUse, Coord, CoordinateOperation, CrsDef, Transform};

use super::datum::Datum;
use super::grids;
use crate::Xy;

/// The accuracy in metres that ranks an operation which states none.
const UNKNOWN_ACCURACY: f64 = 1e3;

/// The accuracy of taking one Earth-centred datum for another.
const ACCURACY_OF_NO_SHIFT: f64 = 2.0;

/// Where EPSG's own codes lie.
pub(super) const EPSG_CODES: std::ops::Range<u32> = 1024..32768;

static GEOGRAPHIC_SYSTEMS: LazyLock<Vec<CrsDef>> = LazyLock::new(|| {
    EPSG_CODES
        .filter_map(proj_core::lookup_epsg)
        .filter(|system| matches!(system, CrsDef::Geographic(_)))
        .collect()
});

/// West, south, east and north in degrees. The west is greater than the east across the antimeridian.
pub(super) type Area = [f64; 4];

pub(super) const WORLD: Area = [-180.0, -90.0, 180.0, 90.0];

/// The size of what two areas share, on the unit sphere.
fn overlap(a: Area, b: Area) -> f64 {
    let east = |area: Area| if area[2] >= area[0] { area[2] } else { area[2] + 360.0 };
    let shared = |turn: f64| (east(a).min(east(b) + turn) - a[0].max(b[0] + turn)).max(0.0);
    let height = a[3].min(b[3]).to_radians().sin() - a[1].max(b[1]).to_radians().sin();
    (shared(-360.0) + shared(0.0) + shared(360.0)).to_radians() * height.max(0.0)
}

#[derive(Clone)]
struct Step {
    /// An error if its grid file cannot be read.
    transform: Result<Transform, String>,
    /// With none, it holds everywhere.
    areas: Vec<AreaOfUse>,
    accuracy: f64,
    is_superseded: bool,
    uses_grid: bool,
}

impl Step {
    fn holds(&self, at: Xy) -> bool {
        self.areas.is_empty() || self.areas.iter().any(|area| area.contains_point(Coord::new(at.x, at.y)))
    }

    fn overlap(&self, other: Area) -> f64 {
        if self.areas.is_empty() {
            return overlap(WORLD, other);
        }
        self.areas.iter().map(|area| overlap([area.west, area.south, area.east, area.north], other)).sum()
    }
}

/// The current operations between two systems, in either direction.
pub(super) fn operations(from: &CrsDef, to: &CrsDef) -> Vec<CoordinateOperation> {
    let mut both_ways = proj_core::operations_between(from, to);
    both_ways.extend(proj_core::operations_between(to, from));
    both_ways
        .retain(|operation| !operation.deprecated && (!operation.uses_grids() || grids::are_installed()));
    both_ways
}

/// The operations that lead straight from one system to the other.
fn steps(from: &CrsDef, to: &CrsDef) -> Vec<Step> {
    let step = |operation: CoordinateOperation| {
        let id = operation.id?;
        let transform = grids::with_installed(|options| {
            Transform::from_crs_defs_with_selection_options(from, to, options.with_operation(id)).ok()
        })?;
        Some(Step {
            uses_grid: operation.uses_grids(),
            transform,
            areas: operation.areas_of_use.into_vec(),
            accuracy: operation.accuracy.map_or(UNKNOWN_ACCURACY, |accuracy| accuracy.meters),
            is_superseded: operation.superseded,
        })
    };
    operations(from, to).into_iter().filter_map(step).collect()
}

/// Steps that run one after the other.
struct Route {
    steps: Vec<Step>,
    accuracy: f64,
    size: f64,
    /// How much of the area of the two systems it is meant for.
    relevance: f64,
    is_superseded: bool,
    /// The box around a stretch of sea also holds land, for which the operation is not meant.
    is_offshore: bool,
}

impl Route {
    fn new(steps: Vec<Step>, wanted: [Area; 2]) -> Self {
        let overlap =
            |area: Area| steps.iter().map(|step| step.overlap(area)).fold(overlap(WORLD, area), f64::min);
        Self {
            accuracy: if steps.is_empty() {
                ACCURACY_OF_NO_SHIFT
            } else {
                steps.iter().map(|step| step.accuracy).sum()
            },
            size: overlap(WORLD),
            relevance: overlap(wanted[0]).min(overlap(wanted[1])),
            is_superseded: steps.iter().any(|step| step.is_superseded),
            is_offshore: steps
                .iter()
                .flat_map(|step| &step.areas)
                .any(|area| area.name.contains("- offshore")),
            steps,
        }
    }

    fn uses_grid(&self) -> bool {
        self.steps.iter().any(|step| step.uses_grid)
    }

    fn apply(&self, at: Xy) -> Result<Xy, String> {
        let mut at = (at.x, at.y);
        for step in &self.steps {
            let transform = step.transform.as_ref().map_err(String::clone)?;
            at = transform.convert(at).map_err(|error| error.to_string())?;
        }
        Ok(Xy::new(at.0, at.1))
    }

    /// A grid may cover less than the area of its operation. One that cannot be read is taken to cover all of it.
    fn holds(&self, at: Xy) -> bool {
        let is_unreadable = self.steps.iter().any(|step| step.transform.is_err());
        self.steps.iter().all(|step| step.holds(at))
            && (!self.uses_grid() || is_unreadable || self.apply(at).is_ok())
    }
}

/// The most general first.
fn ranked(mut routes: Vec<Route>) -> Vec<Route> {
    let rank = |route: &Route| {
        (route.is_superseded, route.accuracy >= UNKNOWN_ACCURACY, -route.relevance, route.accuracy)
    };
    routes.sort_by(|a, b| rank(a).partial_cmp(&rank(b)).unwrap_or(Ordering::Equal));
    routes
}

/// Of the `ranked` routes that hold at a place, the most accurate, and then the most local.
fn best_at(ranked: &[Route], at: Xy) -> Option<&Route> {
    let holding = ranked.iter().filter(|route| route.holds(at));
    holding.reduce(|best, next| {
        let is_better = (next.accuracy, next.size) < (best.accuracy, best.size);
        if is_better && !next.is_offshore && !next.is_superseded { next } else { best }
    })
}

pub(super) struct DatumShift {
    from: CrsDef,
    to: CrsDef,
    areas: [Area; 2],
    direct: Vec<Route>,
    /// Found when a point first needs them.
    indirect: OnceLock<Vec<Route>>,
    may_stay: bool,
}

impl DatumShift {
    /// The shifts that lead from one datum to another in turn, between two systems with these `areas` of
    /// use. `None` if no way is known.
    pub fn between(from: &Datum, to: &Datum, areas: impl Fn() -> [Area; 2]) -> Option<Vec<Self>> {
        if from.is_same(to) {
            return Some(Vec::new());
        }
        let areas = areas();
        let wgs84 = Datum::of_code(4326)?;
        if from.is_same(&wgs84) {
            return Some(vec![Self::new(&wgs84, to, areas)?]);
        }
        if to.is_same(&wgs84) {
            return Some(vec![Self::new(from, &wgs84, areas)?]);
        }
        let shift = Self::new(from, to, areas);
        if let Some(shift) = shift.filter(|shift| !shift.may_stay) {
            return Some(vec![shift]);
        }
        Some(vec![Self::new(from, &wgs84, areas)?, Self::new(&wgs84, to, areas)?])
    }

    fn new(from: &Datum, to: &Datum, areas: [Area; 2]) -> Option<Self> {
        let mut direct = steps(&from.geographic, &to.geographic);
        if direct.iter().all(|step| step.uses_grid) {
            let own = match (from.code, to.code) {
                (_, 4326) => from.own_shift_to_wgs84(),
                (4326, _) => to
                    .own_shift_to_wgs84()
                    .and_then(|shift| shift.map(|shift| shift.inverse().ok()).transpose()),
                _ => None,
            };
            let step = |transform| Step {
                transform,
                areas: Vec::new(),
                accuracy: UNKNOWN_ACCURACY,
                is_superseded: false,
                uses_grid: false,
            };
            direct.extend(own.map(step));
        }
        let shift = Self {
            from: from.geographic.clone(),
            to: to.geographic.clone(),
            areas,
            may_stay: direct.iter().all(|step| step.uses_grid)
                && from.stands_for_wgs84()
                && to.stands_for_wgs84(),
            direct: ranked(direct.into_iter().map(|step| Route::new(vec![step], areas)).collect()),
            indirect: OnceLock::new(),
        };
        (!shift.direct.is_empty() || !shift.indirect().is_empty()).then_some(shift)
    }

    /// The routes through one other datum.
    fn indirect(&self) -> &[Route] {
        self.indirect.get_or_init(|| {
            let mut routes = Vec::from_iter(self.may_stay.then(|| Route::new(Vec::new(), self.areas)));
            for between in GEOGRAPHIC_SYSTEMS.iter() {
                if operations(&self.from, between).is_empty() || operations(between, &self.to).is_empty() {
                    continue;
                }
                let seconds = steps(between, &self.to);
                for first in steps(&self.from, between) {
                    let through = |second: &Step| Route::new(vec![first.clone(), second.clone()], self.areas);
                    routes.extend(seconds.iter().map(through));
                }
            }
            ranked(routes)
        })
    }

    /// A point outside all areas takes the most general operation, so that no shift is left out.
    pub fn apply(&self, at: Xy) -> Result<Xy, String> {
        let route = best_at(&self.direct, at).or_else(|| best_at(self.indirect(), at));
        let needs_no_grid = |route: &&Route| !route.uses_grid();
        let route = route
            .or_else(|| self.direct.iter().find(needs_no_grid))
            .or_else(|| self.indirect().iter().find(needs_no_grid));
        route.ok_or("it lies outside the installed grids, and no other datum shift is known")?.apply(at)
    }
}
