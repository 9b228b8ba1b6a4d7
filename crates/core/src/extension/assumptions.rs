//! What costs take for granted, though only a platform can confirm it.

use std::collections::HashMap;

use futures::future::BoxFuture;
use parking_lot::Mutex;

/// The assumptions of one query, by the hash of their keys.
#[derive(Default)]
pub(crate) struct Assumptions(Mutex<State>);

#[derive(Default)]
struct State {
    unchecked: HashMap<u64, BoxFuture<'static, bool>>,
    checked: HashMap<u64, bool>,
    denies_unchecked: bool,
}

impl Assumptions {
    /// Whether to take an assumption as true. `check` is kept for later, and does not run here.
    pub fn make(&self, key: u64, check: BoxFuture<'static, bool>) -> bool {
        let mut state = self.0.lock();
        if let Some(&holds) = state.checked.get(&key) {
            return holds;
        }
        state.unchecked.insert(key, check);
        !state.denies_unchecked
    }

    /// The result of `search` if no unchecked assumption holds. `None` if there is none.
    pub fn denying<T>(&self, search: impl FnOnce() -> T) -> Option<T> {
        if self.0.lock().unchecked.is_empty() {
            return None;
        }
        self.0.lock().denies_unchecked = true;
        let result = search();
        self.0.lock().denies_unchecked = false;
        Some(result)
    }

    /// Runs the checks, and returns whether all have passed.
    pub async fn check(&self) -> bool {
        let unchecked = std::mem::take(&mut self.0.lock().unchecked);
        let mut all_hold = true;
        // One at a time, since each takes less than opening a further connection.
        for (key, check) in unchecked {
            let holds = check.await;
            self.0.lock().checked.insert(key, holds);
            all_hold &= holds;
        }
        all_hold
    }
}
