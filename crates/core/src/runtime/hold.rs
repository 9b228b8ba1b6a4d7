//! Holding a query's rows back while a platform could still decline it.
//!
//! A query that is declined starts anew with another plan, which is only possible while none of its
//! rows has been given out.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::task::{Poll, ready};

use futures::{StreamExt, stream};

use super::batch::BatchStream;

/// The holds on one run of a query.
#[derive(Clone, Default)]
pub(crate) struct Holds(Arc<AtomicUsize>);

impl Holds {
    pub fn add(&self) -> Hold {
        self.0.fetch_add(1, SeqCst);
        Hold(self.clone())
    }

    pub fn any(&self) -> bool {
        self.0.load(SeqCst) > 0
    }
}

/// Makes a query buffer its result, in memory or on disk, while some work could still fail with
/// [`Error::Declined`](crate::Error::Declined). Dropping a hold does not end it: the whole result is then buffered.
pub struct Hold(Holds);

impl Hold {
    /// Passes `batches` on, and ends the hold once the first has arrived without an error.
    pub fn until_start_of(self, batches: BatchStream) -> BatchStream {
        self.watch(batches, true)
    }

    /// Passes `batches` on, and ends the hold once all have arrived without an error.
    pub fn until_end_of(self, batches: BatchStream) -> BatchStream {
        self.watch(batches, false)
    }

    fn watch(self, mut batches: BatchStream, ends_at_first: bool) -> BatchStream {
        let mut hold = Some(self);
        let watched = stream::poll_fn(move |context| {
            let next = ready!(batches.poll_next_unpin(context));
            match &next {
                // The error may take a while to reach the result, so the hold stays.
                Some(Err(_)) => hold = None,
                Some(Ok(_)) if !ends_at_first => {}
                _ => {
                    if let Some(Hold(Holds(count))) = hold.take() {
                        count.fetch_sub(1, SeqCst);
                    }
                }
            }
            Poll::Ready(next)
        });
        watched.boxed()
    }
}
