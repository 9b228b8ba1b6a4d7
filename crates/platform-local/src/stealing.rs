//! Work stealing: a worker that has run out of parts takes batches from the parts of the others.
//!
//! Without this a pipeline ends with one worker alone on its last part.

use std::sync::Arc;
use std::time::Duration;

use kelir_core::Result;
use kelir_core::arrow::array::RecordBatch;
use kelir_core::plugin::Batches;
use parking_lot::{Condvar, Mutex};

/// About the time to decode a batch. The wait has to be bounded, since whoever holds the part may be
/// further down the same thread's stack.
const MAX_WAIT: Duration = Duration::from_millis(3);

enum Part {
    Unstarted(Batches),
    Free(Batches),
    /// A worker is reading a batch from this part, and will return it afterwards.
    Held,
    Ended,
}

#[derive(Default)]
pub(crate) struct SharedParts {
    parts: Mutex<Vec<Part>>,
    returned: Condvar,
}

impl SharedParts {
    /// The batches of `part` that no helper takes.
    pub fn share(self: &Arc<Self>, part: Batches) -> Batches {
        let shared = self.clone();
        let mut parts = self.parts.lock();
        let own = parts.len();
        parts.push(Part::Unstarted(part));
        Box::new(std::iter::from_fn(move || shared.next(Some(own))))
    }

    /// Batches from whichever parts have been started.
    pub fn helper(self: &Arc<Self>) -> Batches {
        let shared = self.clone();
        Box::new(std::iter::from_fn(move || shared.next(None)))
    }

    fn next(&self, own: Option<usize>) -> Option<Result<RecordBatch>> {
        loop {
            let (at, mut part) = self.hold(own)?;
            let batch = part.next();
            let rest = if let Some(Ok(_)) = batch { Part::Free(part) } else { Part::Ended };
            self.parts.lock()[at] = rest;
            self.returned.notify_all();
            if batch.is_some() {
                return batch;
            }
        }
    }

    fn hold(&self, own: Option<usize>) -> Option<(usize, Batches)> {
        let mut parts = self.parts.lock();
        loop {
            let mut is_any_held = false;
            for at in own.map_or(0..parts.len(), |own| own..own + 1).rev() {
                match std::mem::replace(&mut parts[at], Part::Held) {
                    Part::Free(part) => return Some((at, part)),
                    Part::Unstarted(part) if own.is_some() => return Some((at, part)),
                    Part::Held => is_any_held = true,
                    other => parts[at] = other,
                }
            }
            if !is_any_held || self.returned.wait_for(&mut parts, MAX_WAIT).timed_out() {
                return None;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use kelir_core::arrow::array::{AsArray, Int32Array};
    use kelir_core::arrow::datatypes::Int32Type;

    use super::*;

    #[test]
    fn each_batch_is_given_once_even_if_its_owner_gives_up() {
        let batch = |number: i32| {
            if number % 25 == 7 {
                std::thread::sleep(2 * MAX_WAIT);
            }
            Ok(RecordBatch::try_from_iter([("n", Arc::new(Int32Array::from(vec![number])) as _)])?)
        };
        let shared = Arc::new(SharedParts::default());
        let mut owners: Vec<_> = [0..10, 10..200].map(|part| shared.share(Box::new(part.map(batch)))).into();
        assert!(shared.helper().next().is_none(), "a part that has not started is left alone");
        let mut given: Vec<_> = owners.iter_mut().flat_map(Iterator::next).collect();
        given.extend(shared.helper().next());
        assert_eq!(given.len(), 3);

        let morsels = owners.into_iter().chain([shared.helper(), shared.helper()]);
        let threads: Vec<_> =
            morsels.map(|morsel| std::thread::spawn(|| morsel.collect::<Vec<_>>())).collect();
        given.extend(threads.into_iter().flat_map(|thread| thread.join().unwrap()));
        let mut numbers: Vec<_> = given
            .into_iter()
            .map(|batch| batch.unwrap().column(0).as_primitive::<Int32Type>().value(0))
            .collect();
        numbers.sort_unstable();
        assert_eq!(numbers, Vec::from_iter(0..200));
    }
}
