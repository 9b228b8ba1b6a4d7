//! How long a stage has waited for its server.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

/// A link as slow as this, 1 MB a second, must not look like a bad plan. Any other plan would use the same link.
const SLOW_LINK_MS_PER_BYTE: f64 = 1e-3;

/// The time that a [cancellable](crate::plugin::Conversion::cancellable) stage has waited for its server.
///
/// It runs while there is a [`Lap`], so the time that a stage waits for its reader or its input does not count.
#[derive(Debug, Default)]
pub struct Stopwatch {
    state: Mutex<State>,
    bytes: AtomicUsize,
}

#[derive(Debug, Default)]
struct State {
    /// A stage with several connections has several laps at once.
    laps: usize,
    running_since: Option<Instant>,
    elapsed: Duration,
    discarded: Duration,
}

impl Stopwatch {
    /// Runs the stopwatch until the lap is dropped.
    pub fn start(&self) -> Lap<'_> {
        let start = Instant::now();
        let mut state = self.state.lock();
        state.laps += 1;
        state.running_since.get_or_insert(start);
        Lap { stopwatch: self, start }
    }

    /// Excuses the time that a slow link takes to carry `bytes`.
    pub fn allow_for(&self, bytes: usize) {
        self.bytes.fetch_add(bytes, Relaxed);
    }

    /// The milliseconds that are not excused. `None` if the stage is not waiting for its server now.
    pub(crate) fn waited_ms(&self) -> Option<f64> {
        let state = self.state.lock();
        let waited = (state.elapsed + state.running_since?.elapsed()).saturating_sub(state.discarded);
        Some(waited.as_secs_f64() * 1e3 - self.bytes.load(Relaxed) as f64 * SLOW_LINK_MS_PER_BYTE)
    }
}

/// One wait for a server, on a [`Stopwatch`].
#[derive(Debug)]
#[must_use]
pub struct Lap<'a> {
    stopwatch: &'a Stopwatch,
    start: Instant,
}

impl Lap<'_> {
    /// Ends the lap and takes its time back, for work that the stage's estimate does not cover.
    pub fn discard(self) {
        self.stopwatch.state.lock().discarded += self.start.elapsed();
    }
}

impl Drop for Lap<'_> {
    fn drop(&mut self) {
        let mut state = self.stopwatch.state.lock();
        state.laps -= 1;
        if state.laps == 0
            && let Some(since) = state.running_since.take()
        {
            state.elapsed += since.elapsed();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_runs_only_while_some_connection_waits() {
        let stopwatch = Stopwatch::default();
        assert_eq!(stopwatch.waited_ms(), None);
        let first = stopwatch.start();
        let second = stopwatch.start();
        drop(first);
        assert!(stopwatch.waited_ms().is_some());
        second.discard();
        assert_eq!(stopwatch.waited_ms(), None);
    }

    #[test]
    fn a_stage_that_delivers_is_not_late() {
        let stopwatch = Stopwatch::default();
        let _lap = stopwatch.start();
        stopwatch.allow_for(1 << 30);
        assert!(stopwatch.waited_ms().is_some_and(|waited| waited < 0.0));
    }
}
