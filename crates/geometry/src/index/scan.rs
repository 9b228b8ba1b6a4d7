//! The innermost loop of the grid filter: testing entries against a window without a branch, eight at a time
//! where the processor has AVX2.

use super::grid::{LATER_COLUMN, PREFETCH_DISTANCE, Run};
use super::quantizer::{LEFT, RIGHT};

pub(super) const LANES: usize = 8;

/// The output arrays. Each needs a slot for every entry of the runs, and [`LANES`] more.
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

/// The four gaps of an entry are compared at once, as 16-bit lanes of one integer.
fn portable(runs: &[Run<'_>], Output { matches, probes }: Output<'_>) -> usize {
    const CARRIES: u64 = 0x0100_0100_0100_0100;
    let spread = |bytes: u32| (u64::from(bytes) | u64::from(bytes) << 24) & 0x00ff_00ff_00ff_00ff;
    let mut len = 0;
    for (i, run) in runs.iter().enumerate() {
        if let Some(ahead) = runs.get(i + PREFETCH_DISTANCE) {
            ahead.prefetch();
        }
        for (&[gaps, tag], at) in
            run.grid.entries[run.start as usize..run.end as usize].iter().zip(run.start..)
        {
            let is_later = u32::from(at >= run.first_column_end);
            let is_earlier = u32::from(at < run.last_column_start);
            let widest = run.widest_gaps | (is_later * RIGHT) | (is_earlier * LEFT);
            let meets = ((spread(widest) | CARRIES) - spread(gaps)) & CARRIES == CARRIES;
            let seen = run.seen_below | (is_later * LATER_COLUMN);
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

    /// The left-packing table: for each mask of lanes, the indexes of its set bits in order, one byte each.
    static PACKING: [u64; 256] = {
        let mut table = [0; 256];
        let mut set = 1;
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
        let all = |value: u32| _mm256_set1_epi32(value as i32);
        // The order of the entries after the shuffles below separate their gaps from their tags.
        let lanes = _mm256_setr_epi32(0, 1, 4, 5, 2, 3, 6, 7);
        let mut len = 0;
        for (i, run) in runs.iter().enumerate() {
            if let Some(ahead) = runs.get(i + PREFETCH_DISTANCE) {
                ahead.prefetch();
            }
            let mut at = run.start;
            while at < run.end {
                let entries = &run.grid.entries[at as usize..][..LANES];
                let [first, second] =
                    [&entries[..4], &entries[4..]].map(|half| _mm256_castsi256_ps(load(half)));
                let gaps = _mm256_castps_si256(_mm256_shuffle_ps::<0b10_00_10_00>(first, second));
                let tags = _mm256_castps_si256(_mm256_shuffle_ps::<0b11_01_11_01>(first, second));

                let places = _mm256_add_epi32(all(at), lanes);
                let is_before = |end: u32| _mm256_cmpgt_epi32(all(end), places);
                let in_first_column = is_before(run.first_column_end);
                let any_gap = _mm256_or_si256(
                    _mm256_andnot_si256(in_first_column, all(RIGHT)),
                    _mm256_and_si256(is_before(run.last_column_start), all(LEFT)),
                );
                let too_wide = _mm256_subs_epu8(gaps, _mm256_or_si256(all(run.widest_gaps), any_gap));
                let seen = _mm256_or_si256(
                    _mm256_andnot_si256(in_first_column, all(LATER_COLUMN)),
                    all(run.seen_below),
                );
                let faults = _mm256_or_si256(too_wide, _mm256_and_si256(tags, seen));
                let kept = _mm256_and_si256(_mm256_cmpeq_epi32(faults, all(0)), is_before(run.end));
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
    use super::super::grid::{Grid, Window};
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
        let grid = Grid::new(&boxes, 0.0, Threads::One).unwrap();
        let windows: Vec<_> = (0..500).filter_map(|probe| grid.window(&one(0), 7, probe)).collect();
        let mut runs = vec![windows[0].placeholder(); windows.iter().map(|window| window.size().0).sum()];
        let (runs, entries) = Window::resolve_all(&windows, &mut runs);
        let room = entries + LANES;
        let hits = |scan: fn(&[Run<'_>], Output<'_>) -> usize| {
            let mut matches = vec![0; room];
            let mut probes = vec![0; room];
            let len = scan(runs, Output { matches: &mut matches, probes: &mut probes });
            let mut hits: Vec<_> = probes.into_iter().zip(matches).take(len).collect();
            hits.sort_unstable();
            hits
        };
        assert!(hits(portable).len() > 1000 && hits(portable) == hits(scan));
    }
}
