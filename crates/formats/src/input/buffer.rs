//! Large buffers, filled by several threads. Getting new memory from the system takes longer than filling it.

use std::panic::resume_unwind;
use std::sync::mpsc;
use std::{io, thread};

use kelir_geometry::prefault;
use parking_lot::RwLock;

/// Less than this does not repay starting a thread.
const SHARE_BYTES: usize = 4 << 20;

/// Allocates `length` zero bytes, and calls `fill` on each thread's share of them, with the share's offset.
pub(crate) fn filled(
    length: usize,
    fill: impl Fn(usize, &mut [u8]) -> io::Result<()> + Sync,
) -> io::Result<Vec<u8>> {
    let workers = rayon::current_thread_index().map_or(1, |_| rayon::current_num_threads());
    let shares = workers.min(length / SHARE_BYTES);
    if shares < 2 {
        let mut bytes = Vec::with_capacity(length);
        prefault(bytes.spare_capacity_mut());
        bytes.resize(length, 0);
        return fill(0, &mut bytes).map(|()| bytes);
    }
    let mut bytes = vec![0; length];
    let share_bytes = length.div_ceil(shares);
    let fill = &|at, share: &mut [u8]| {
        prefault(share);
        fill(at, share)
    };
    let (own, rest) = bytes.split_at_mut(share_bytes);
    let gate = &RwLock::new(());
    let (started, starts) = mpsc::channel();
    // Not rayon's tasks: a worker that waits for those takes up others, which may need a lock of the caller's.
    thread::scope(|scope| {
        // No thread can start while another asks for pages, so all start first.
        let closed = gate.write();
        let start = |(share, i)| {
            let started = started.clone();
            thread::Builder::new().spawn_scoped(scope, move || {
                drop(started);
                drop(gate.read());
                fill(i * share_bytes, share)
            })
        };
        let helpers =
            rest.chunks_mut(share_bytes).zip(1usize..).map(start).collect::<io::Result<Vec<_>>>()?;
        drop(started);
        starts.iter().for_each(|()| ());
        drop(closed);
        fill(0, own)?;
        helpers.into_iter().try_for_each(|helper| helper.join().unwrap_or_else(|panic| resume_unwind(panic)))
    })?;
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_share_gets_its_own_offset_and_its_failure_counts() {
        let whole = b"seven b".repeat(2 * SHARE_BYTES / 4);
        let copy = |at: usize, share: &mut [u8]| {
            share.copy_from_slice(&whole[at..at + share.len()]);
            Ok(())
        };
        rayon::ThreadPoolBuilder::new().num_threads(3).build().unwrap().install(|| {
            for length in [0, 1, 2 * SHARE_BYTES - 1, 2 * SHARE_BYTES + 1, whole.len()] {
                assert!(filled(length, copy).unwrap() == whole[..length], "{length}");
            }
            let helpers_fail = |at, _: &mut [u8]| if at > 0 { Err(io::Error::other("gone")) } else { Ok(()) };
            assert_eq!(filled(whole.len(), helpers_fail).unwrap_err().to_string(), "gone");
        });
    }
}
