//! Software prefetching.

/// Starts to load `items[at]` into the cache; `at` may be out of bounds. A join mostly waits for memory, and
/// prefetching many addresses before reading any overlaps the cache misses.
#[inline(always)]
pub(crate) fn prefetch<T>(items: &[T], at: usize) {
    prefetch_address(items.as_ptr().wrapping_add(at));
}

/// As [`prefetch`], for an item that may lie across two cache lines.
#[inline(always)]
pub(crate) fn prefetch_both_ends<T>(items: &[T], at: usize) {
    prefetch(items, at);
    prefetch_address(items.as_ptr().wrapping_add(at + 1).cast::<u8>().wrapping_sub(1));
}

#[inline(always)]
#[allow(
    unsafe_code,
    reason = "measured: prefetching and vector instructions together take a third off a join of boxes"
)]
fn prefetch_address<T>(place: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 has this instruction, and it faults on no address.
    unsafe {
        std::arch::x86_64::_mm_prefetch(place.cast(), std::arch::x86_64::_MM_HINT_T0);
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: the instruction is a hint, and faults on no address.
    unsafe {
        std::arch::asm!("prfm pldl1keep, [{0}]", in(reg) place, options(nostack, readonly, preserves_flags));
    }
    let _ = place;
}

/// Prefetches the first few cache lines of `items`. The hardware prefetcher takes over a longer scan.
#[inline(always)]
pub(crate) fn prefetch_start<T>(items: &[T]) {
    let start = items.as_ptr().cast::<u8>();
    (0..size_of_val(items).div_ceil(64).min(8))
        .for_each(|line| prefetch_address(start.wrapping_add(64 * line)));
}
