//! Runs morsels on the workers and hands their output on in order.
//!
//! A *morsel* is a unit of work that one thread takes from the source through all fused operators. A worker
//! advances a morsel until it has produced a *quantum* of output, and then returns it to the driver instead
//! of blocking on the reader. The driver resumes the morsel only while its output is being consumed, which
//! gives back-pressure.

use std::collections::VecDeque;
use std::pin::Pin;
use std::task::{Context, Poll};

use futures::future::BoxFuture;
use futures::stream::{BoxStream, Fuse};
use futures::{FutureExt, Stream, StreamExt};
use kelir_core::Result;
use kelir_core::plugin::Workers;

const QUANTUM_BYTES: usize = 1 << 20;
/// How far one morsel may run ahead of the reader, if the memory limit allows.
const MAX_READ_AHEAD_BYTES: usize = 16 << 20;
const SLOTS_PER_THREAD: usize = 8;

/// A share of a pipeline's work, from its source through all its operators.
pub(crate) type Morsel<T> = Box<dyn Iterator<Item = Result<T>> + Send>;

pub(crate) enum Work<T> {
    Morsel(Morsel<T>),
    /// Later morsels start only when all earlier ones have ended.
    Barrier,
}

/// Items with their sizes, and the morsel if it has more.
type Quantum<T> = (Vec<(T, usize)>, Option<Morsel<T>>);

enum State<T> {
    Waiting(Morsel<T>),
    Running(BoxFuture<'static, Result<Quantum<T>>>),
    Done,
}

struct Slot<T> {
    state: State<T>,
    output: VecDeque<(T, usize)>,
    bytes: usize,
}

pub(crate) struct Driver<T> {
    work: Fuse<BoxStream<'static, Result<Work<T>>>>,
    slots: VecDeque<Slot<T>>,
    at_barrier: bool,
    workers: Workers,
    size: fn(&T) -> usize,
    read_ahead_bytes: usize,
    /// Whether a morsel that is too far ahead may be read out of turn, rather than wait.
    may_reorder: bool,
}

impl<T> Unpin for Driver<T> {}

impl<T: Send + 'static> Driver<T> {
    pub fn new(
        work: BoxStream<'static, Result<Work<T>>>,
        (workers, memory_limit): (Workers, usize),
        size: fn(&T) -> usize,
        may_reorder: bool,
    ) -> Self {
        let read_ahead_bytes =
            MAX_READ_AHEAD_BYTES.min(memory_limit / (8 * SLOTS_PER_THREAD * workers.threads())).max(1);
        Self {
            work: work.fuse(),
            slots: VecDeque::new(),
            at_barrier: false,
            workers,
            size,
            read_ahead_bytes,
            may_reorder,
        }
    }

    fn unfinished(&self) -> usize {
        self.slots.iter().filter(|slot| !matches!(slot.state, State::Done)).count()
    }

    /// Queues the next morsel if there is room, so that no worker runs idle. Returns whether work was taken.
    fn admit(&mut self, context: &mut Context<'_>) -> Result<bool> {
        self.at_barrier &= self.unfinished() > 0;
        let threads = self.workers.threads();
        if self.at_barrier
            || self.unfinished() >= 2 * threads
            || self.slots.len() >= SLOTS_PER_THREAD * threads
        {
            return Ok(false);
        }
        match self.work.poll_next_unpin(context) {
            Poll::Ready(Some(work)) => match work? {
                Work::Morsel(morsel) => self.slots.push_back(Slot {
                    state: State::Waiting(morsel),
                    output: VecDeque::new(),
                    bytes: 0,
                }),
                Work::Barrier => self.at_barrier = true,
            },
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn advance(&mut self, context: &mut Context<'_>) -> Result<()> {
        for slot in &mut self.slots {
            loop {
                slot.state = match std::mem::replace(&mut slot.state, State::Done) {
                    State::Waiting(morsel) if slot.bytes < self.read_ahead_bytes => {
                        let size = self.size;
                        State::Running(self.workers.run(move || quantum(morsel, size)).boxed())
                    }
                    State::Running(mut job) => match job.poll_unpin(context)? {
                        Poll::Ready((items, rest)) => {
                            slot.bytes += items.iter().map(|(_, bytes)| bytes).sum::<usize>();
                            slot.output.extend(items);
                            rest.map_or(State::Done, State::Waiting)
                        }
                        Poll::Pending => {
                            slot.state = State::Running(job);
                            break;
                        }
                    },
                    idle => {
                        slot.state = idle;
                        break;
                    }
                };
            }
        }
        self.slots.retain(|slot| !matches!(slot.state, State::Done) || !slot.output.is_empty());
        Ok(())
    }

    fn step(&mut self, context: &mut Context<'_>) -> Poll<Result<Option<T>>> {
        self.advance(context)?;
        while self.admit(context)? {
            self.advance(context)?;
        }
        let out_of_turn =
            self.slots.iter().position(|slot| self.may_reorder && slot.bytes >= self.read_ahead_bytes);
        let Some(slot) = self.slots.get_mut(out_of_turn.unwrap_or(0)) else {
            return if self.work.is_done() { Poll::Ready(Ok(None)) } else { Poll::Pending };
        };
        slot.output.pop_front().map_or(Poll::Pending, |(item, bytes)| {
            slot.bytes -= bytes;
            Poll::Ready(Ok(Some(item)))
        })
    }
}

fn quantum<T>(mut morsel: Morsel<T>, size: fn(&T) -> usize) -> Result<Quantum<T>> {
    let mut items = Vec::new();
    let mut total = 0;
    while total < QUANTUM_BYTES {
        let Some(item) = morsel.next().transpose()? else {
            return Ok((items, None));
        };
        let bytes = size(&item);
        total += bytes;
        items.push((item, bytes));
    }
    Ok((items, Some(morsel)))
}

impl<T: Send + 'static> Stream for Driver<T> {
    type Item = Result<T>;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Result<T>>> {
        let next = self.step(context).map(Result::transpose);
        if let Poll::Ready(Some(Err(_))) = next {
            self.slots.clear();
            self.work = futures::stream::empty().boxed().fuse();
        }
        next
    }
}
