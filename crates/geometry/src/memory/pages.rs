//! Getting new memory from the system, which takes a large join about a quarter of its time.

/// Less than this does not repay a call to the system.
const LEAST_BYTES: usize = 64 << 10;
/// During one call no other thread can map or release memory.
const MOST_BYTES: usize = 512 << 10;

/// Asks for the pages under `places` many at a time, rather than by a fault for each. It changes no value.
#[doc(hidden)]
#[inline]
pub fn will_write<T>(places: &mut [T]) {
    if size_of_val(places) >= LEAST_BYTES {
        for some in places.chunks_mut(MOST_BYTES.div_ceil(size_of::<T>())) {
            populate(some.as_mut_ptr().cast(), size_of_val(some));
        }
    }
}

/// Makes room in `list` for `more` items that are about to be written.
#[inline]
pub(crate) fn will_push<T>(list: &mut Vec<T>, more: usize) {
    list.reserve(more);
    will_write(&mut list.spare_capacity_mut()[..more]);
}

#[cfg(target_os = "linux")]
#[allow(unsafe_code, reason = "measured: 100 MB of new memory take 60 ms instead of 100")]
fn populate(start: *mut u8, bytes: usize) {
    // SAFETY: it only reads a constant of the system.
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
        let counted = || (0..MOST_BYTES).map(|i| i * 7);
        let mut list = Vec::from_iter(counted());
        will_write(&mut list[3..MOST_BYTES - 5]);
        will_push(&mut list, MOST_BYTES);
        assert!(list.capacity() >= 2 * MOST_BYTES && list.into_iter().eq(counted()));
    }
}
