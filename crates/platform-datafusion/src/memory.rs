//! Backs DataFusion's memory pool and spill files with the context's budget and spill folder.

use std::fmt;
use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use bytes::Bytes;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{DataFusionError, Result};
use datafusion::execution::disk_manager::{DiskManagerBuilder, DiskManagerMode};
use datafusion::execution::memory_pool::{
    FairSpillPool, MemoryConsumer, MemoryLimit, MemoryPool, MemoryReservation,
};
use datafusion::execution::runtime_env::{RuntimeEnv, RuntimeEnvBuilder};
use datafusion::execution::{SpillFile, SpillWriter, TempFileFactory};
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::windows::WindowAggExec;
use futures::{Stream, StreamExt, stream};
use kelir_core::plugin::{Memory, Reservation, ScratchFile, Spill, bytes_of};
use parking_lot::Mutex;

use crate::inspect::InspectExec;

const READ_BYTES: u64 = 128 << 10;
const MAX_FIRST_RESERVATION_BYTES: usize = 4 << 20;

pub(crate) fn runtime(spill: &Spill) -> Result<Arc<RuntimeEnv>> {
    let memory = spill.memory();
    let budget = memory.claim().bytes();
    let pool = Pool {
        fair_pool: FairSpillPool::new(budget),
        hard_limit: budget + budget / 2,
        counted: Mutex::new(memory.reservation()),
    };
    let disk =
        DiskManagerBuilder::default().with_mode(DiskManagerMode::Custom(Arc::new(Files(spill.clone()))));
    RuntimeEnvBuilder::new().with_memory_pool(Arc::new(pool)).with_disk_manager_builder(disk).build_arc()
}

/// Charges window functions to `memory`. DataFusion's `WindowAggExec` holds its input twice, and reserves
/// none of it from the pool.
pub(crate) fn with_windows_counted(
    plan: Arc<dyn ExecutionPlan>,
    memory: &Memory,
) -> Result<Arc<dyn ExecutionPlan>> {
    let counted = plan.transform_up(|plan| {
        if plan.is::<WindowAggExec>() {
            plan.map_children(|input| {
                let reserved = Arc::new(Mutex::new(memory.reservation()));
                Ok(Transformed::yes(InspectExec::on(input, move |batches| {
                    let reserved = reserved.clone();
                    let count = move |batch: Result<_>| {
                        let batch = batch?;
                        let mut reserved = reserved.lock();
                        let all = reserved.bytes() + 2 * bytes_of(&batch);
                        reserved.grow_to(all, "the input of a window function")?;
                        Ok(batch)
                    };
                    batches.map(count).boxed()
                })))
            })
        } else {
            Ok(Transformed::no(plan))
        }
    });
    Ok(counted?.data)
}

/// Divides one stage's budget among its operators, and reports their reservations to the context.
#[derive(Debug)]
struct Pool {
    fair_pool: FairSpillPool,
    /// Halfway between the budget and all free memory, so that later operators can still run.
    hard_limit: usize,
    counted: Mutex<Reservation>,
}

impl Pool {
    fn count(&self) {
        let mut counted = self.counted.lock();
        let old = counted.bytes();
        let new = self.fair_pool.reserved().min(self.hard_limit);
        if new > old { counted.add(new - old) } else { counted.release(old - new) }
    }
}

impl fmt::Display for Pool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.fair_pool.fmt(f)
    }
}

impl MemoryPool for Pool {
    fn name(&self) -> &str {
        "kelir"
    }

    fn register(&self, consumer: &MemoryConsumer) {
        self.fair_pool.register(consumer);
    }

    fn unregister(&self, consumer: &MemoryConsumer) {
        self.fair_pool.unregister(consumer);
    }

    fn grow(&self, reservation: &MemoryReservation, bytes: usize) {
        self.fair_pool.grow(reservation, bytes);
        self.count();
    }

    fn shrink(&self, reservation: &MemoryReservation, bytes: usize) {
        self.fair_pool.shrink(reservation, bytes);
        self.count();
    }

    /// An operator that cannot spill may exceed its fair share, up to the hard limit. A small first
    /// reservation always succeeds, since a concurrent merge may have taken the whole pool.
    fn try_grow(&self, reservation: &MemoryReservation, bytes: usize) -> Result<()> {
        let is_first = reservation.size() == 0 && bytes <= MAX_FIRST_RESERVATION_BYTES;
        let can_spill = reservation.consumer().can_spill() && reservation.size() > 0;
        match self.fair_pool.try_grow(reservation, bytes) {
            Err(_) if is_first || (!can_spill && self.reserved() + bytes <= self.hard_limit) => {
                self.fair_pool.grow(reservation, bytes)
            }
            other => other?,
        }
        self.count();
        Ok(())
    }

    fn reserved(&self) -> usize {
        self.fair_pool.reserved()
    }

    fn memory_limit(&self) -> MemoryLimit {
        self.fair_pool.memory_limit()
    }
}

struct Files(Spill);

impl TempFileFactory for Files {
    fn create_temp_file(&self, _: &str) -> Result<Arc<dyn SpillFile>> {
        Ok(Arc::new(File { file: self.0.file()?, len: Arc::default() }))
    }
}

#[derive(Clone)]
struct File {
    file: Arc<ScratchFile>,
    len: Arc<AtomicU64>,
}

impl SpillFile for File {
    fn size(&self) -> Option<u64> {
        Some(self.len.load(Relaxed))
    }

    /// The file may grow while it is read.
    fn read_stream(&self) -> Result<Pin<Box<dyn Stream<Item = Result<Bytes>> + Send>>> {
        let Self { file, len } = self.clone();
        let mut start = 0;
        let next = move || {
            let range = start..len.load(Relaxed).min(start + READ_BYTES);
            start = range.end;
            (!range.is_empty()).then(|| file.read(range).map(Bytes::from).map_err(DataFusionError::from))
        };
        Ok(stream::iter(std::iter::from_fn(next)).boxed())
    }

    fn open_writer(&self) -> Result<Box<dyn SpillWriter>> {
        Ok(Box::new(self.clone()))
    }
}

impl io::Write for File {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.len.store(self.file.append(bytes).map_err(io::Error::other)?.end, Relaxed);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl SpillWriter for File {
    fn finish(&mut self) -> Result<()> {
        Ok(())
    }
}
