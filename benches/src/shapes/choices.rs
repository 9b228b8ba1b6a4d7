//! The dimensions of a query's shape, and the seeded choice among their values.

use std::fmt::Debug;

use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

/// One way in which queries differ.
pub trait Dimension: Debug + Copy + 'static {
    const NAME: &'static str;
    const VALUES: &'static [Self];
}

macro_rules! dimension {
    ($name:ident: $($value:ident),+) => {
        #[derive(Debug, Clone, Copy, PartialEq)]
        pub enum $name {
            $($value),+
        }

        impl Dimension for $name {
            const NAME: &'static str = stringify!($name);
            const VALUES: &'static [Self] = &[$(Self::$value),+];
        }
    };
}

dimension!(Filter: None, Equality, Range, InList, Day, JsonKey, Lower, Window, ProjectedWindow, Radius);
dimension!(Join: None, Inner, Left, Exists, NotExists, InKeys, Nearest);
dimension!(Predicate: Intersects, Contains, WithinDistance, Either, Relate, ScaledDistance, EqualKeys);
dimension!(Metric: Planar, Sphere, Spheroid);
dimension!(Key: Int4, Int8, Uuid, Text, Enum);
dimension!(Limit: None, Unordered, Ordered);
dimension!(Output: Checksum, Groups);

/// The random choices of one query.
pub struct Choices {
    random: StdRng,
    /// The value of each dimension that the query has, such as `Join::Left`.
    pub shape: Vec<String>,
}

impl Choices {
    /// Each query has random numbers of its own, so that it does not depend on those before it.
    pub fn new(seed: u64, number: u64) -> Self {
        let mut bytes = [0; 32];
        bytes[..8].copy_from_slice(&seed.to_le_bytes());
        bytes[8..16].copy_from_slice(&number.to_le_bytes());
        Self { random: StdRng::from_seed(bytes), shape: Vec::new() }
    }

    /// Chooses a value of a dimension, and records it in the shape.
    pub fn draw<D: Dimension>(&mut self) -> D {
        self.draw_among(D::VALUES)
    }

    /// As [`Choices::draw`], with a value as likely as it is frequent in `values`.
    pub fn draw_among<D: Dimension>(&mut self, values: &[D]) -> D {
        let value = self.pick(values);
        self.shape.push(format!("{}::{value:?}", D::NAME));
        value
    }

    pub fn pick<T: Copy>(&mut self, values: &[T]) -> T {
        values[self.random.random_range(0..values.len())]
    }

    pub fn chance(&mut self, probability: f64) -> bool {
        self.random.random_bool(probability)
    }

    pub fn below(&mut self, end: u64) -> u64 {
        self.random.random_range(0..end)
    }

    pub fn uniform(&mut self, start: f64, end: f64) -> f64 {
        self.random.random_range(start..end)
    }

    /// Makes each order of magnitude equally likely.
    pub fn log_uniform(&mut self, start: f64, end: f64) -> f64 {
        self.uniform(start.ln(), end.ln()).exp()
    }
}
