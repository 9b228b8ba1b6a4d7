//! Radix bucketing and lookup of *ranks*: a band's key and one of its ends, combined into one integer.

use std::ops::Range;

/// Combines a key and an end into one number, which compares without a branch.
#[inline]
pub(super) fn rank(key: u32, end: i64) -> i128 {
    (i128::from(key) << 64) + i128::from(end)
}

/// Equal parts of a range of ranks.
#[derive(Clone, Copy)]
pub(super) struct Buckets {
    first: i128,
    shift: u32,
    count: usize,
}

impl Buckets {
    /// Between `wanted` and twice as many buckets, or fewer if the range is that narrow.
    pub fn over(first: i128, last: i128, wanted: usize) -> Self {
        let shift = ((last - first) / wanted as i128 + 1).ilog2();
        Self { first, shift, count: ((last - first) >> shift) as usize + 1 }
    }

    /// The bucket of `rank`, clamped to the first and the last.
    #[inline]
    fn of(&self, rank: i128) -> usize {
        ((rank - self.first) >> self.shift).clamp(0, self.count as i128 - 1) as usize
    }

    /// The `rows` in the order of their ranks' buckets.
    pub fn sort(&self, rows: Range<usize>, rank_of: impl Fn(usize) -> i128) -> Vec<u32> {
        let buckets: Vec<_> = rows.clone().map(|row| self.of(rank_of(row))).collect();
        let mut sorted = vec![0; rows.len()];
        let mut cursors = vec![0; self.count];
        buckets.iter().for_each(|&bucket| cursors[bucket] += 1);
        cursors.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
        for (bucket, row) in buckets.into_iter().zip(rows) {
            sorted[cursors[bucket]] = row as u32;
            cursors[bucket] += 1;
        }
        sorted
    }
}

/// Sorted ranks, with a radix directory that replaces most steps of a binary search.
pub(super) struct RankDirectory {
    ranks: Vec<i128>,
    buckets: Buckets,
    /// How many ranks lie before each bucket, and how many there are.
    before: Vec<u32>,
}

impl RankDirectory {
    pub fn new(ranks: Vec<i128>) -> Self {
        let first = ranks.first().map_or(0, |first| *first);
        let last = ranks.last().map_or(0, |last| *last);
        let buckets = Buckets::over(first, last, ranks.len() + 1);
        let before = (0..=buckets.count)
            .map(|bucket| ranks.partition_point(|rank| buckets.of(*rank) < bucket) as u32)
            .collect();
        Self { ranks, buckets, before }
    }

    /// The positions of the ranks in the bucket of `target`. All earlier ranks are less, and all later ones
    /// greater.
    #[inline]
    pub fn around(&self, target: i128) -> Range<usize> {
        let bucket = self.buckets.of(target);
        self.before[bucket] as usize..self.before[bucket + 1] as usize
    }

    #[inline]
    pub fn count_below(&self, target: i128, around: Range<usize>) -> usize {
        around.start + self.ranks[around].partition_point(|rank| *rank < target)
    }
}
