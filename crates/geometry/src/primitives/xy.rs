//! Points in the plane.

/// A position in the plane.
#[derive(Debug, Clone, Copy, PartialEq, Default)]
pub struct Xy {
    /// Easting or longitude.
    pub x: f64,
    /// Northing or latitude.
    pub y: f64,
}

impl Xy {
    /// The position (`x`, `y`).
    pub const fn new(x: f64, y: f64) -> Self {
        Self { x, y }
    }

    /// The straight-line distance to `other`.
    #[inline]
    #[doc(hidden)]
    pub fn distance(self, other: Xy) -> f64 {
        self.squared_distance(other).sqrt()
    }

    #[inline]
    pub(crate) fn squared_distance(self, other: Xy) -> f64 {
        let dx = other.x - self.x;
        let dy = other.y - self.y;
        dx * dx + dy * dy
    }

    /// Replaces -0 by 0, so that sorting agrees with equality.
    #[inline]
    pub(crate) fn without_negative_zero(self) -> Self {
        Self::new(self.x + 0.0, self.y + 0.0)
    }

    /// Lexicographic order: by x, then y. Along a straight line this is the order of travel, or its reverse.
    #[inline]
    pub(crate) fn order(&self, other: &Xy) -> std::cmp::Ordering {
        self.x.total_cmp(&other.x).then(self.y.total_cmp(&other.y))
    }
}
