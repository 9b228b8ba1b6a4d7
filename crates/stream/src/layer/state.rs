//! What a live layer holds under its lock. Each id has a slot, which the indexes point to.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::hint::black_box;
use std::sync::{Arc, Weak};

use kelir_core::plugin::common::HashMap;
use kelir_core::{Error, Result};
use kelir_geometry::Bounds;
use parking_lot::Mutex;

use super::attributes::AttributeIndex;
use super::ids::Ids;
use super::spatial::Spatial;
use super::{Change, LayerOptions};
use crate::units::{micros, now};
use crate::{Feature, Message};

/// A snapshot's undo log: the old feature of each slot that has changed since it was taken.
pub(super) type Undo = Mutex<HashMap<u32, Option<Arc<Feature>>>>;

#[derive(Default)]
struct Slot {
    /// `None` while the slot is free.
    id: Option<Arc<str>>,
    /// `None` for an id that is remembered as deleted.
    feature: Option<Arc<Feature>>,
    bounds: Bounds,
    /// The time that order and age go by.
    stamp: i64,
    is_queued: bool,
}

pub(super) struct State {
    pub options: LayerOptions,
    slots: Vec<Slot>,
    by_id: Ids,
    free: Vec<u32>,
    pub count: usize,
    /// Holds all that it has ever held.
    pub extent: Bounds,
    pub spatial: Spatial,
    attributes: Vec<AttributeIndex>,
    /// Slots by the stamp that they had when they were queued. An update leaves its slot where it is.
    by_age: BinaryHeap<Reverse<(i64, u32)>>,
    /// The newest event time.
    newest_time: i64,
    /// The wall-clock time at which `newest_time` arrived.
    newest_arrival: i64,
    cleared: i64,
    pub snapshots: Vec<Weak<Undo>>,
}

impl State {
    pub fn new(options: LayerOptions) -> Result<Self> {
        Ok(Self {
            spatial: Spatial::new(options.index)?,
            attributes: options.indexed.iter().cloned().map(AttributeIndex::new).collect(),
            options,
            slots: Vec::new(),
            by_id: Ids::default(),
            free: Vec::new(),
            count: 0,
            extent: Bounds::EMPTY,
            by_age: BinaryHeap::new(),
            newest_time: i64::MIN,
            newest_arrival: 0,
            cleared: i64::MIN,
            snapshots: Vec::new(),
        })
    }

    pub fn slots(&self) -> u32 {
        self.slots.len() as u32
    }

    pub fn slot_of(&self, id: &str) -> Option<u32> {
        self.by_id.find(self.by_id.hash(id), |slot| self.slots[slot as usize].id.as_deref() == Some(id))
    }

    pub fn feature(&self, slot: u32) -> Option<&Arc<Feature>> {
        self.slots.get(slot as usize)?.feature.as_ref()
    }

    pub fn index_on(&self, property: &str) -> Option<&AttributeIndex> {
        self.attributes.iter().find(|index| index.property == property)
    }

    /// Prefetches what these messages will change. One update is a chain of dependent cache misses; short
    /// loops over many messages let the processor overlap them.
    pub fn prefetch(&self, messages: &[Message]) {
        let hash = |message: &Message| match message {
            Message::Upsert(feature) => Some(self.by_id.hash(&feature.id)),
            _ => None,
        };
        let hashes: Vec<_> = messages.iter().filter_map(hash).collect();
        let slots: Vec<_> = hashes.iter().filter_map(|hash| self.by_id.find(*hash, |_| true)).collect();
        let features: Vec<_> = slots.iter().filter_map(|slot| self.feature(*slot)).collect();
        let parts: Vec<_> = features
            .iter()
            .map(|it| (Arc::strong_count(it), it.id.as_bytes(), it.properties.first()))
            .collect();
        for (count, id, first) in parts {
            black_box((count, id.first().copied(), first.map(|(name, _)| name.len())));
        }
        if let Spatial::Grid(grid) = &self.spatial {
            grid.prefetch(slots.iter().map(|slot| (*slot, &self.slots[*slot as usize].bounds)));
        }
    }

    pub fn apply(&mut self, message: Message, changes: &mut Vec<Change>) -> Result<()> {
        let is_by_event_time = self.options.is_by_event_time;
        match message {
            Message::Upsert(mut feature) => {
                let stamp =
                    if is_by_event_time { feature.time } else { feature.sent.or_else(|| Some(now())) };
                let untimed =
                    || Error::Data(format!("the feature {} has no event time to be ordered by", feature.id));
                let stamp = stamp.ok_or_else(untimed)?;
                let id = feature.id.clone();
                let known = self.slot_of(&feature.id);
                let is_visible = self.options.authorizations.allow_any(feature.visibility());
                if is_visible {
                    self.options.columns.learn(&mut feature)?;
                }
                self.set(id, known, is_visible.then_some(feature), stamp, changes);
            }
            Message::Delete(id, time) => {
                let known = self.slot_of(&id);
                let own = known.map(|slot| self.slots[slot as usize].stamp);
                let stamp = if is_by_event_time { time.or(own.max(Some(self.newest_time))) } else { None };
                self.set(id, known, None, stamp.unwrap_or(i64::MAX), changes);
            }
            Message::Clear(time) => {
                let until = time.or(is_by_event_time.then_some(self.newest_time));
                self.cleared = self.cleared.max(until.unwrap_or(i64::MIN));
                for slot in 0..self.slots() {
                    if until.is_none_or(|until| self.slots[slot as usize].stamp <= until) {
                        changes.extend(self.release(slot).map(Change::Removed));
                    }
                }
            }
        }
        Ok(())
    }

    fn set(
        &mut self,
        id: Arc<str>,
        known: Option<u32>,
        feature: Option<Feature>,
        stamp: i64,
        changes: &mut Vec<Change>,
    ) {
        let is_by_event_time = self.options.is_by_event_time;
        // At the same time, a deletion wins.
        let is_outdated = |slot: &Slot| stamp < slot.stamp || (stamp == slot.stamp && slot.feature.is_none());
        let is_stale = is_by_event_time
            && (stamp <= self.cleared || known.is_some_and(|slot| is_outdated(&self.slots[slot as usize])));
        if is_stale || stamp < self.cleared {
            return;
        }
        if feature.is_none() && !is_by_event_time {
            return changes.extend(known.and_then(|slot| self.release(slot)).map(Change::Removed));
        }
        // A deletion may bear only the broker's time, which says nothing of how far the events have come.
        if is_by_event_time && feature.is_some() && stamp > self.newest_time {
            self.newest_time = stamp;
            self.newest_arrival = now();
        }
        let slot = known.unwrap_or_else(|| self.claim(id));
        let own = &mut self.slots[slot as usize];
        own.stamp = stamp;
        if self.options.expiry.is_some() && !std::mem::replace(&mut own.is_queued, true) {
            self.by_age.push(Reverse((stamp, slot)));
        }
        let old = self.replace(slot, feature);
        changes.extend(self.feature(slot).cloned().map(Change::Updated).or(old.map(Change::Removed)));
    }

    fn claim(&mut self, id: Arc<str>) -> u32 {
        let slot = self.free.pop().unwrap_or_else(|| {
            self.slots.push(Slot::default());
            self.slots() - 1
        });
        self.by_id.insert(&id, slot);
        self.slots[slot as usize].id = Some(id);
        slot
    }

    fn release(&mut self, slot: u32) -> Option<Arc<Feature>> {
        self.by_id.remove(&self.slots[slot as usize].id.take()?, slot);
        // A queued slot is freed when it leaves the queue, or its next owner would expire at the wrong time.
        if !self.slots[slot as usize].is_queued {
            self.free.push(slot);
        }
        self.replace(slot, None)
    }

    /// Returns the old feature, unless the new one has taken over its memory.
    fn replace(&mut self, slot: u32, new: Option<Feature>) -> Option<Arc<Feature>> {
        let own = &mut self.slots[slot as usize];
        let bounds = new.as_ref().map(|new| new.bounds()).unwrap_or_default();
        self.spatial.replace(slot, &std::mem::replace(&mut own.bounds, bounds), &bounds);
        self.extent = self.extent.union(&bounds);
        self.attributes
            .iter_mut()
            .for_each(|index| index.replace(slot, own.feature.as_deref(), new.as_ref()));
        self.snapshots.retain(|undo| {
            undo.upgrade()
                .map(|undo| _ = undo.lock().entry(slot).or_insert_with(|| own.feature.clone()))
                .is_some()
        });
        self.count = self.count + usize::from(new.is_some()) - usize::from(own.feature.is_some());
        match (own.feature.as_mut().and_then(Arc::get_mut), new) {
            (Some(unshared), Some(new)) => {
                unshared.overwrite(new);
                None
            }
            (_, new) => std::mem::replace(&mut own.feature, new.map(Arc::new)),
        }
    }

    /// Features with a stamp below this are too old. A time in the future must not age all others.
    fn horizon(&self) -> Option<i64> {
        let age = micros(self.options.expiry?);
        let now = now();
        let by_events = self.newest_time.saturating_add(now - self.newest_arrival).min(now);
        Some(if self.options.is_by_event_time { by_events } else { now }.saturating_sub(age))
    }

    pub fn is_due_to_expire(&self) -> bool {
        self.by_age.peek().is_some_and(|Reverse((stamp, _))| Some(*stamp) < self.horizon())
    }

    pub fn expire(&mut self, changes: &mut Vec<Change>) {
        let Some(horizon) = self.horizon() else { return };
        while let Some(&Reverse((_, slot))) =
            self.by_age.peek().filter(|Reverse((stamp, _))| *stamp < horizon)
        {
            self.by_age.pop();
            let own = &mut self.slots[slot as usize];
            own.is_queued = own.id.is_some() && own.stamp >= horizon;
            match (own.is_queued, &own.id) {
                (true, _) => self.by_age.push(Reverse((own.stamp, slot))),
                (false, Some(_)) => changes.extend(self.release(slot).map(Change::Expired)),
                (false, None) => self.free.push(slot),
            }
        }
    }
}
