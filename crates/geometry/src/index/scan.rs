//! The innermost loop of the filter: eight of a grid's entries against a window, without a branch.

use super::grid::{LATER_COLUMN, Run};

pub(super) const LANES: usize = 8;

/// Where the hits go. Each has room for all entries of the runs, and [`LANES`] more.
pub(super) struct Output<'a> {
    pub matches: &'a mut [u32],
    pub probes: &'a mut [u32],
}

/// Writes the hits of all `runs`, and returns their number.
#[allow(
    unsafe_code,
    reason = "measured: prefetching and vector instructions together take a third off a join of boxes"
)]
pub(super) fn scan(runs: &[Run<'_>], output: Output<'_>) -> usize {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("popcnt") {
        // SAFETY: the processor has just said that it has these instructions.
        return unsafe { avx2::scan(runs, output) };
    }
    portable(runs, output)
}

/// The four sides of an entry are one vector of SSE or NEON.
fn portable(runs: &[Run<'_>], Output { matches, probes }: Output<'_>) -> usize {
    let mut len = 0;
    for run in runs {
        let entries = run.start as usize..run.end as usize;
        for ((sides, tag), at) in
            run.grid.boxes[entries.clone()].iter().zip(&run.grid.tags[entries]).zip(run.start..)
        {
            let meets = (0..4).fold(true, |all, i| all & (sides[i] <= run.limits[i]));
            let seen = run.seen_below | if at >= run.first_column_end { LATER_COLUMN } else { 0 };
            (matches[len], probes[len]) = (run.base + (tag & (LATER_COLUMN - 1)), run.probe);
            len += usize::from(meets & (tag & seen == 0));
        }
    }
    len
}

#[cfg(target_arch = "x86_64")]
#[allow(
    unsafe_code,
    reason = "measured: prefetching and vector instructions together take a third off a join of boxes"
)]
mod avx2 {
    use std::arch::x86_64::*;

    use super::*;

    /// For each set of lanes, their numbers from the lowest up, a byte for each.
    static PACKING: [u64; 256] = {
        let (mut table, mut set) = ([0; 256], 1);
        while set < 256 {
            let highest = (set as u32).ilog2();
            table[set] = table[set - (1 << highest)] | (highest as u64) << (8 * (set.count_ones() - 1));
            set += 1;
        }
        table
    };

    #[inline]
    #[target_feature(enable = "avx2")]
    fn load<T>(items: &[T]) -> __m256i {
        assert!(size_of_val(items) == 32);
        // SAFETY: these are 32 bytes of plain numbers, and the load needs no alignment.
        unsafe { _mm256_loadu_si256(items.as_ptr().cast()) }
    }

    #[inline]
    #[target_feature(enable = "avx2")]
    fn store(slots: &mut [u32], values: __m256i) {
        // SAFETY: the slice is checked to be 32 bytes, and the store needs no alignment.
        unsafe { _mm256_storeu_si256(slots[..LANES].as_mut_ptr().cast(), values) }
    }

    #[target_feature(enable = "avx2,popcnt")]
    pub(super) fn scan(runs: &[Run<'_>], Output { matches, probes }: Output<'_>) -> usize {
        let (all, lanes) =
            (|value: u32| _mm256_set1_epi32(value as i32), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
        let mut len = 0;
        for run in runs {
            let limits = _mm256_castsi256_ps(load(&[run.limits; 2]));
            let mut at = run.start;
            while at < run.end {
                let (boxes, tags) =
                    (&run.grid.boxes[at as usize..][..LANES], load(&run.grid.tags[at as usize..][..LANES]));
                let two = |i: usize| {
                    _mm256_castps_si256(_mm256_cmp_ps::<_CMP_LE_OQ>(
                        _mm256_castsi256_ps(load(&boxes[i..i + 2])),
                        limits,
                    ))
                };
                // Packing leaves a byte for each side, with the even entries first.
                let sides = _mm256_packs_epi16(
                    _mm256_packs_epi32(two(0), two(2)),
                    _mm256_packs_epi32(two(4), two(6)),
                );
                let meets = _mm256_permutevar8x32_epi32(
                    _mm256_cmpeq_epi32(sides, all(u32::MAX)),
                    _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7),
                );

                let places = _mm256_add_epi32(all(at), lanes);
                let later = _mm256_andnot_si256(
                    _mm256_cmpgt_epi32(all(run.first_column_end), places),
                    all(LATER_COLUMN),
                );
                let is_new = _mm256_cmpeq_epi32(
                    _mm256_and_si256(tags, _mm256_or_si256(later, all(run.seen_below))),
                    all(0),
                );
                let kept = _mm256_and_si256(
                    _mm256_and_si256(meets, is_new),
                    _mm256_cmpgt_epi32(all(run.end), places),
                );
                let kept = _mm256_movemask_ps(_mm256_castsi256_ps(kept)) as u8;

                let positions =
                    _mm256_add_epi32(_mm256_and_si256(tags, all(LATER_COLUMN - 1)), all(run.base));
                let packing = _mm256_cvtepu8_epi32(_mm_cvtsi64_si128(PACKING[usize::from(kept)] as i64));
                store(&mut matches[len..], _mm256_permutevar8x32_epi32(positions, packing));
                store(&mut probes[len..], all(run.probe));
                len += kept.count_ones() as usize;
                at += LANES as u32;
            }
        }
        len
    }
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};

    use super::super::Threads;
    use super::super::grid::Grid;
    use super::*;
    use crate::{Bounds, Xy};

    #[test]
    fn the_vector_loop_finds_what_the_plain_one_does() {
        let mut random = rand::rngs::StdRng::seed_from_u64(1);
        let mut one = |_| {
            Bounds::at(Xy::new(random.random(), random.random()))
                .expanded(random.random::<f64>() / 20.0, 0.01)
        };
        let boxes: Vec<Bounds> = (0..3000).map(&mut one).collect();
        let (grid, mut runs) = (Grid::new(&boxes, 0.0, Threads::One).unwrap(), Vec::new());
        (0..500).for_each(|probe| _ = grid.add_runs(&one(0), 7, probe, &mut runs));
        let room = Run::resolve_all(&mut runs) + LANES;
        let hits = |scan: fn(&[Run<'_>], Output<'_>) -> usize| {
            let (mut matches, mut probes) = (vec![0; room], vec![0; room]);
            let len = scan(&runs, Output { matches: &mut matches, probes: &mut probes });
            probes.into_iter().zip(matches).take(len).collect::<Vec<_>>()
        };
        assert!(hits(portable).len() > 1000 && hits(portable) == hits(scan));
    }
}
