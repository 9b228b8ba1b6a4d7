//! Axis-aligned bounding boxes.

use super::Xy;
use crate::memory::prefetch::prefetch;

/// The prefetch distance of a long scan. The hardware prefetcher stops at each page boundary.
const GROUPS_AHEAD: usize = 64;

/// An axis-aligned bounding box. The box is closed, so two boxes that only touch still intersect.
///
/// ```
/// use kelir_geometry::Bounds;
///
/// let left = Bounds::new(0.0, 0.0, 1.0, 1.0);
/// assert!(left.intersects(&Bounds::new(1.0, 0.0, 2.0, 1.0)));
/// assert!(!left.intersects(&Bounds::EMPTY));
/// ```
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Bounds {
    /// The lower left corner.
    pub min: Xy,
    /// The upper right corner.
    pub max: Xy,
}

impl Default for Bounds {
    fn default() -> Self {
        Self::EMPTY
    }
}

impl Bounds {
    /// The box that holds nothing and meets nothing.
    pub const EMPTY: Self = Self::new(f64::INFINITY, f64::INFINITY, f64::NEG_INFINITY, f64::NEG_INFINITY);

    /// The box that holds every position.
    pub(crate) const EVERYWHERE: Self =
        Self::new(f64::NEG_INFINITY, f64::NEG_INFINITY, f64::INFINITY, f64::INFINITY);

    /// The box with these sides.
    pub const fn new(min_x: f64, min_y: f64, max_x: f64, max_y: f64) -> Self {
        Self { min: Xy::new(min_x, min_y), max: Xy::new(max_x, max_y) }
    }

    /// The box of one position.
    #[inline]
    pub const fn at(point: Xy) -> Self {
        Self { min: point, max: point }
    }

    /// The smallest box that holds both positions.
    #[inline]
    #[doc(hidden)]
    pub fn between(a: Xy, b: Xy) -> Self {
        Self::at(a).union(&Self::at(b))
    }

    /// The smallest box that holds all of `points`.
    #[inline]
    #[doc(hidden)]
    pub fn around(points: impl IntoIterator<Item = Xy>) -> Self {
        points.into_iter().fold(Self::EMPTY, |all, point| all.union(&Self::at(point)))
    }

    /// As [`Bounds::around`], with four accumulators to shorten the dependency chain.
    #[inline]
    pub(crate) fn around_slice<T>(items: &[T], position: impl Fn(&T) -> Xy) -> Self {
        let (groups, rest) = items.as_chunks::<4>();
        let mut boxes = [Self::EMPTY; 4];
        for (i, group) in groups.iter().enumerate() {
            prefetch(groups, i + GROUPS_AHEAD);
            boxes.iter_mut().zip(group).for_each(|(all, item)| *all = all.union(&Self::at(position(item))));
        }
        Self::of_all(&boxes).union(&Self::around(rest.iter().map(position)))
    }

    /// The smallest box that holds all of `boxes`.
    #[inline]
    #[doc(hidden)]
    pub fn of_all(boxes: &[Bounds]) -> Self {
        boxes.iter().fold(Self::EMPTY, |all, one| all.union(one))
    }

    /// Whether the box contains no point. A box with a NaN side is empty.
    #[inline]
    pub fn is_empty(&self) -> bool {
        !((self.min.x <= self.max.x) & (self.min.y <= self.max.y))
    }

    /// The smallest box that holds both. A NaN in `other` is ignored.
    #[inline]
    #[doc(hidden)]
    pub fn union(&self, other: &Self) -> Self {
        // Unlike `f64::min`, these compile to one instruction each.
        let low = |kept: f64, new: f64| if new < kept { new } else { kept };
        let high = |kept: f64, new: f64| if new > kept { new } else { kept };
        Self::new(
            low(self.min.x, other.min.x),
            low(self.min.y, other.min.y),
            high(self.max.x, other.max.x),
            high(self.max.y, other.max.y),
        )
    }

    /// Whether the boxes share a position.
    #[inline]
    pub fn intersects(&self, other: &Self) -> bool {
        (self.min.x <= other.max.x)
            & (self.min.y <= other.max.y)
            & (other.min.x <= self.max.x)
            & (other.min.y <= self.max.y)
    }

    /// Whether all of `other` lies in this box.
    #[inline]
    pub fn covers(&self, other: &Self) -> bool {
        (self.min.x <= other.min.x)
            & (self.min.y <= other.min.y)
            & (other.max.x <= self.max.x)
            & (other.max.y <= self.max.y)
    }

    /// Whether `point` lies in this box.
    #[inline]
    #[doc(hidden)]
    pub fn holds(&self, point: Xy) -> bool {
        self.covers(&Self::at(point))
    }

    /// The extent along x.
    #[inline]
    pub fn width(&self) -> f64 {
        self.max.x - self.min.x
    }

    /// The extent along y.
    #[inline]
    pub fn height(&self) -> f64 {
        self.max.y - self.min.y
    }

    /// The middle.
    #[inline]
    #[doc(hidden)]
    pub fn centre(&self) -> Xy {
        Xy::new(self.min.x / 2.0 + self.max.x / 2.0, self.min.y / 2.0 + self.max.y / 2.0)
    }

    /// The box with each side moved outwards.
    #[inline]
    #[doc(hidden)]
    pub fn expanded(&self, dx: f64, dy: f64) -> Self {
        Self::new(self.min.x - dx, self.min.y - dy, self.max.x + dx, self.max.y + dy)
    }

    /// The distance between the nearest positions of two boxes.
    #[inline]
    #[doc(hidden)]
    pub fn distance(&self, other: &Self) -> f64 {
        self.squared_distance(other).sqrt()
    }

    #[inline]
    pub(crate) fn squared_distance(&self, other: &Self) -> f64 {
        let greater = |a: f64, b: f64| if a > b { a } else { b };
        let gap = |a: f64, b: f64| greater(greater(a, b), 0.0);
        let dx = gap(self.min.x - other.max.x, other.min.x - self.max.x);
        let dy = gap(self.min.y - other.max.y, other.min.y - self.max.y);
        dx * dx + dy * dy
    }

    /// `[min_x, min_y, max_x, max_y]` as `f32`, rounded outwards so that they contain the box.
    #[inline]
    #[doc(hidden)]
    pub fn outer_sides(&self) -> [f32; 4] {
        let down = |value: f64| {
            if f64::from(value as f32) > value { (value as f32).next_down() } else { value as f32 }
        };
        [down(self.min.x), down(self.min.y), -down(-self.max.x), -down(-self.max.y)]
    }

    /// The box as PostGIS's operators see it: rounded outwards to `f32`, and cut to that type's finite range.
    #[inline]
    #[doc(hidden)]
    pub fn float_box(&self) -> Self {
        if self.is_empty() {
            return Self::EMPTY;
        }
        let [min_x, min_y, max_x, max_y] =
            self.outer_sides().map(|side| f64::from(side.clamp(f32::MIN, f32::MAX)));
        Self::new(min_x, min_y, max_x, max_y)
    }

    /// A box that another one intersects if their [float boxes](Self::float_box) intersect.
    #[doc(hidden)]
    pub fn float_window(&self) -> Self {
        if self.is_empty() {
            return Self::EMPTY;
        }
        let Self { min, max } = self.float_box();
        let down = |side: f64| f64::from((side as f32).next_down());
        let up = |side: f64| f64::from((side as f32).next_up());
        Self::new(down(min.x), down(min.y), up(max.x), up(max.y))
    }

    /// The corners as a closed ring, clockwise from the lower left.
    #[doc(hidden)]
    pub fn ring(&self) -> [Xy; 5] {
        let Self { min, max } = *self;
        [min, Xy::new(min.x, max.y), max, Xy::new(max.x, min.y), min]
    }
}
