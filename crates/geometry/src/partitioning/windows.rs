//! Filtering by the planar boxes that an index or a file stores, for a test that is made on the globe or in
//! another CRS.
//!
//! On the globe a geometry is not confined to the planar box of its vertices:
//!
//! | Its box | Where it may be |
//! |---|---|
//! | narrower than 180° | between the same meridians, but up to [`max_bulge`] nearer to a pole |
//! | 180° or wider | anywhere, since an edge may cross the antimeridian and a ring may enclose a pole |
//! | beyond ±180° of longitude | whole turns to the east or the west |
//! | beyond a pole | nowhere. It passes each filter, so that the exact test reports it |

use crate::geography::is_in_range;
use crate::{Bounds, Transformer, Xy};

const WORLD: Bounds = Bounds::new(-180.0, -90.0, 180.0, 90.0);

const BEYOND_POLES: [Bounds; 2] = [
    Bounds::new(f64::NEG_INFINITY, 90.0_f64.next_up(), f64::INFINITY, f64::INFINITY),
    Bounds::new(f64::NEG_INFINITY, f64::NEG_INFINITY, f64::INFINITY, -90.0_f64.next_up()),
];

const BEYOND_ANTIMERIDIAN: [Bounds; 2] = [
    Bounds::new(180.0_f64.next_up(), -90.0, f64::INFINITY, 90.0),
    Bounds::new(f64::NEG_INFINITY, -90.0, -180.0_f64.next_up(), 90.0),
];

/// Each box in range that is 180° wide meets it.
const PRIME_MERIDIAN: Bounds = Bounds::new(0.0, -90.0, 0.0, 90.0);

/// An upper bound on the degrees by which a great-circle arc that spans `width` degrees of longitude passes
/// the latitudes of its ends. The least such bound is `asin(tan²(width / 4))`.
fn max_bulge(width: f64) -> f64 {
    width * width / 360.0
}

/// Boxes that hold `window` and each of its shifts along x by a multiple of `period`.
pub(crate) fn periodic_copies(window: &Bounds, period: f64) -> [Bounds; 5] {
    let Bounds { min, max } = *window;
    let band = |west: f64, east: f64| Bounds::new(west, min.y, east, max.y);
    [
        *window,
        band(min.x + period, max.x + period),
        band(min.x - period, max.x - period),
        band(min.x + 2.0 * period, f64::INFINITY),
        band(f64::NEG_INFINITY, max.x - 2.0 * period),
    ]
}

impl Bounds {
    /// A box of longitudes and latitudes in range that holds, on the globe, each geometry whose vertices lie in
    /// this one.
    #[doc(hidden)]
    pub fn on_globe(&self) -> Self {
        if self.is_empty() {
            return Self::EMPTY;
        }
        let is_confined = self.width() < 180.0 && self.min.y >= -90.0 && self.max.y <= 90.0;
        if !is_confined {
            return WORLD;
        }
        let bulge = max_bulge(self.width());
        let south = if self.min.y < 0.0 { (self.min.y - bulge).max(-90.0) } else { self.min.y };
        let north = if self.max.y > 0.0 { (self.max.y + bulge).min(90.0) } else { self.max.y };
        let turns = 360.0 * (self.centre().x / 360.0).round();
        let shifted = Self::new(self.min.x - turns, south, self.max.x - turns, north);
        if is_in_range(&shifted) { shifted } else { Self::new(-180.0, south, 180.0, north) }
    }
}

/// The boxes of which a geometry must meet one to pass a test, in the space where that test is made.
///
/// The methods take the `transformer` that is applied to a stored geometry before the test, if there is one.
///
/// ```
/// use kelir_geometry::{Bounds, Windows};
///
/// // The great circle from Lisbon to New York passes north of both.
/// let flight = Bounds::new(-74.0, 38.7, -9.1, 40.7);
/// let boxes = vec![Bounds::new(-45.0, 44.0, -44.0, 45.0)];
/// assert!(Windows { boxes: boxes.clone(), is_on_globe: true }.may_meet(&flight, None));
/// assert!(!Windows { boxes, is_on_globe: false }.may_meet(&flight, None));
/// ```
#[derive(Debug, Clone)]
pub struct Windows {
    /// On the globe, their longitudes are from -180 to 180.
    pub boxes: Vec<Bounds>,
    /// Whether edges are great-circle arcs.
    pub is_on_globe: bool,
}

impl Windows {
    /// Whether any geometry whose stored vertices lie in `stored` may meet a window.
    pub fn may_meet(&self, stored: &Bounds, transformer: Option<&Transformer>) -> bool {
        if stored.is_empty() {
            return false;
        }
        let image = transformer.map_or(Some(*stored), |transformer| transformer.image(stored));
        let Some(image) = image else {
            return true;
        };
        let tested = if self.is_on_globe { image.on_globe() } else { image };
        self.boxes.iter().any(|window| window.intersects(&tested))
    }

    /// The boxes to search a planar index with: the stored box of a geometry that meets a window meets one of
    /// them. `has_edges` is false if there are only points. `None` if no boxes are sure to find all.
    pub fn search_boxes(&self, has_edges: bool, transformer: Option<&Transformer>) -> Option<Vec<Bounds>> {
        let mut boxes: Vec<Bounds> = Vec::new();
        match transformer {
            Some(_) if self.is_on_globe && has_edges => return None,
            Some(transformer) => {
                for window in &self.boxes {
                    boxes.extend(transformer.preimage(window, has_edges)?);
                }
            }
            None if !self.is_on_globe => boxes.extend(&self.boxes),
            None if has_edges => {
                boxes.extend(self.boxes.iter().flat_map(boxes_for_arcs));
                boxes.push(PRIME_MERIDIAN);
                boxes.extend(BEYOND_ANTIMERIDIAN);
                boxes.extend(BEYOND_POLES);
            }
            None => {
                boxes.extend(self.boxes.iter().flat_map(|window| periodic_copies(window, 360.0)));
                boxes.extend(BEYOND_POLES);
            }
        }
        Some(boxes)
    }
}

/// A geometry that reaches `window` either lies between its meridians, which limits its bulge, or crosses one
/// of them between the window and the equator.
fn boxes_for_arcs(window: &Bounds) -> [Bounds; 3] {
    let south = window.min.y.min(0.0);
    let north = window.max.y.max(0.0);
    let meridian = |x: f64| Bounds::between(Xy::new(x, south), Xy::new(x, north));
    [window.expanded(0.0, max_bulge(window.width())), meridian(window.min.x), meridian(window.max.x)]
}
