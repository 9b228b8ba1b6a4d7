//! Prefaulting new memory. Page faults otherwise take about a quarter of the time of a large join.

/// A smaller range does not repay the system call.
const MIN_BYTES: usize = 64 << 10;
/// The limit for one system call, during which no other thread can map or release memory.
const MAX_BYTES: usize = 512 << 10;

/// Faults in the pages under `places` in bulk, rather than one at a time. No value changes.
#[doc(hidden)]
#[inline]
pub fn prefault<T>(places: &mut [T]) {
    if size_of_val(places) >= MIN_BYTES {
        for some in places.chunks_mut(MAX_BYTES.div_ceil(size_of::<T>())) {
            populate(some.as_mut_ptr().cast(), size_of_val(some));
        }
    }
}

/// Reserves and prefaults space in `list` for `more` items that are about to be written.
#[inline]
pub(crate) fn reserve_and_prefault<T>(list: &mut Vec<T>, more: usize) {
    list.reserve(more);
    prefault(&mut list.spare_capacity_mut()[..more]);
}

#[cfg(target_os = "linux")]
#[allow(unsafe_code, reason = "measured: 100 MB of new memory take 60 ms instead of 100")]
fn populate(start: *mut u8, bytes: usize) {
    // SAFETY: `sysconf` only reads a constant of the system.
    let page = unsafe { libc::sysconf(libc::_SC_PAGESIZE) };
    let Some(before) = start.addr().checked_rem(page as usize) else { return };
    // SAFETY: each of these pages holds a byte that the caller may write, and their contents stay as they are.
    // Where the call fails, as it does before Linux 5.14, the pages come by faults.
    unsafe { libc::madvise(start.wrapping_sub(before).cast(), before + bytes, libc::MADV_POPULATE_WRITE) };
}

#[cfg(not(target_os = "linux"))]
fn populate(_: *mut u8, _: usize) {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_value_changes() {
        let counted = || (0..MAX_BYTES).map(|i| i * 7);
        let mut list = Vec::from_iter(counted());
        prefault(&mut list[3..MAX_BYTES - 5]);
        reserve_and_prefault(&mut list, MAX_BYTES);
        assert!(list.capacity() >= 2 * MAX_BYTES && list.into_iter().eq(counted()));
    }
}
