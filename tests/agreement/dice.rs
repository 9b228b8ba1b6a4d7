use std::ops::Range;

use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

pub struct Dice(StdRng);

impl Dice {
    pub fn seeded(seed: u64) -> Self {
        Self(StdRng::seed_from_u64(seed))
    }

    pub fn number(&mut self, range: Range<i32>) -> i32 {
        self.0.random_range(range)
    }

    pub fn one_in(&mut self, cases: i32) -> bool {
        self.number(0..cases) == 0
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.0.random_range(0..choices.len())].clone()
    }

    pub fn several<T>(&mut self, count: Range<i32>, mut one: impl FnMut(&mut Self) -> T) -> Vec<T> {
        (0..self.number(count)).map(|_| one(self)).collect()
    }
}
