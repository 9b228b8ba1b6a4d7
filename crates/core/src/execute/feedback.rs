//! Planning again when a stored result is far from its estimate.

use std::sync::Arc;

use arrow::datatypes::Schema;

use crate::channel::{Channel, conform};
use crate::memory::Stored;
use crate::optimize::{Planner, Step};
use crate::source::{MemorySource, scan};
use crate::{Error, Result};

pub(super) const MOST_PLANS: usize = 4;

/// How many times too high or too low an estimate must be.
const FAR: f64 = 4.0;

/// Added to both counts, since no plan depends on whether there are 2 rows or 20.
const TRIFLE: f64 = 50.0;

/// A sorted result stays as it is, since a scan of it would not be known to be in order.
fn is_checked(step: &Step) -> bool {
    *step.offer.work.output() == Channel::MEMORY && !step.operator.estimate.exact && !step.operator.ordered
}

/// A sorted result would be made again, and might then no longer fit what was made from it.
pub(super) fn can_be_resumed_after(step: &Step) -> bool {
    *step.offer.work.output() != Channel::MEMORY || step.operator.repeatable || !step.operator.ordered
}

/// The results that could surprise come first, so that little else has run if one does.
pub(super) fn running_order(steps: &[Step]) -> Vec<usize> {
    fn schedule(steps: &[Step], i: usize, is_scheduled: &mut [bool], order: &mut Vec<usize>) {
        if !std::mem::replace(&mut is_scheduled[i], true) {
            steps[i].reads.iter().for_each(|&read| schedule(steps, read, is_scheduled, order));
            order.push(i);
        }
    }
    let (mut is_scheduled, mut order) = (vec![false; steps.len()], Vec::new());
    for i in (0..steps.len()).filter(|&i| is_checked(&steps[i])).chain(0..steps.len()) {
        schedule(steps, i, &mut is_scheduled, &mut order);
    }
    order
}

pub(super) fn is_surprise(step: &Step, stored: &Stored) -> bool {
    let ratio = (stored.rows() as f64 + TRIFLE) / (step.operator.estimate.rows + TRIFLE);
    is_checked(step) && ratio.max(ratio.recip()) > FAR
}

impl Planner<'_> {
    /// Lets a source with exact statistics stand for a step's operator, and returns its address.
    pub(super) fn store(&mut self, step: &Step, stored: &Stored) -> Result<usize> {
        let batches =
            stored.in_memory().ok_or_else(|| Error::internal("a spilled result was planned with"))?;
        // Columns pass by position, and those of a join can share a name.
        let fields = step.operator.schema.fields();
        let unique = fields.iter().enumerate().map(|(i, field)| {
            let is_taken = fields[..i].iter().any(|earlier| earlier.name() == field.name());
            field.as_ref().clone().with_name(if is_taken {
                format!("{}#{i}", field.name())
            } else {
                field.name().clone()
            })
        });
        let schema = Arc::new(Schema::new(unique.collect::<Vec<_>>()));
        let batches = batches.into_iter().map(|batch| conform(batch, &schema)).collect::<Result<_>>()?;
        let source = Arc::new(MemorySource::new("the stored result", schema, batches)?);
        let address = Arc::as_ptr(&source).addr();
        self.sampled.extend(
            source.sampled(&Vec::from_iter(0..fields.len())).ok().map(|estimate| (address, estimate)),
        );
        self.stored.insert(step.operator.original.clone(), scan(source)?);
        Ok(address)
    }
}
