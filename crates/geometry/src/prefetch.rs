/// Starts to load `items[at]` into the cache. A join spends most of its time waiting for memory, and
/// asking for many places before reading any lets those waits overlap.
#[inline(always)]
#[allow(
    unsafe_code,
    reason = "measured: prefetching and vector instructions together take a third off a join of boxes"
)]
pub(crate) fn prefetch<T>(items: &[T], at: usize) {
    let place = items.as_ptr().wrapping_add(at);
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
