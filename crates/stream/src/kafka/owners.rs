//! Which key last wrote each feature, where ids come from a property. A tombstone has only its key.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use kelir_core::Result;

use crate::{Authorizations, Feature, Message};

const MIN_PRUNED: usize = 1024;

struct Owner {
    key: Arc<str>,
    time: Option<i64>,
}

pub(super) struct Owners {
    by_id: HashMap<Arc<str>, Owner>,
    ids_by_key: HashMap<Arc<str>, HashSet<Arc<str>>>,
    /// In event time, the tombstones that came before their features, by key.
    early_tombstones: HashMap<Arc<str>, Option<i64>>,
    authorizations: Authorizations,
    is_by_event_time: bool,
    prune_at: usize,
}

impl Owners {
    pub fn new(authorizations: Authorizations, is_by_event_time: bool) -> Self {
        Self {
            by_id: HashMap::new(),
            ids_by_key: HashMap::new(),
            early_tombstones: HashMap::new(),
            authorizations,
            is_by_event_time,
            prune_at: MIN_PRUNED,
        }
    }

    /// Gives `take` the message, or for a tombstone the deletion of each feature of its key.
    pub fn apply(
        &mut self,
        key: Option<Arc<str>>,
        message: Message,
        take: &mut impl FnMut(Message) -> Result<()>,
    ) -> Result<()> {
        match message {
            Message::Upsert(feature) => self.upsert(key, feature, take),
            Message::Delete(key, time) => {
                self.delete(key, time).into_iter().try_for_each(|id| take(Message::Delete(id, time)))
            }
            Message::Clear(_) => take(message),
        }
    }

    fn upsert(
        &mut self,
        key: Option<Arc<str>>,
        feature: Feature,
        take: &mut impl FnMut(Message) -> Result<()>,
    ) -> Result<()> {
        let id = feature.id.clone();
        let time = feature.time;
        let deleted = key.as_ref().and_then(|key| self.early_tombstones.get(key));
        if deleted.is_some_and(|deleted| time <= *deleted) {
            return Ok(());
        }
        let is_visible = self.authorizations.allow_any(feature.visibility());
        take(Message::Upsert(feature))?;
        if self.is_stale(&id, time) {
            return Ok(());
        }
        self.forget(&id);
        // The deletion of a hidden feature would show its id.
        if is_visible && let Some(key) = key {
            self.ids_by_key.entry(key.clone()).or_default().insert(id.clone());
            self.by_id.insert(id, Owner { key, time });
        }
        Ok(())
    }

    /// The ids to delete. A key that has no feature stands for its own id, unless another key wrote that.
    fn delete(&mut self, key: Arc<str>, time: Option<i64>) -> Vec<Arc<str>> {
        let Some(ids) = self.ids_by_key.get(&key) else {
            if self.is_by_event_time {
                let latest = self.early_tombstones.entry(key.clone()).or_default();
                *latest = time.max(*latest);
            }
            return if self.by_id.contains_key(&key) { Vec::new() } else { vec![key] };
        };
        let mut ids: Vec<_> = ids.iter().filter(|id| !self.is_stale(id, time)).cloned().collect();
        ids.sort_unstable();
        for id in &ids {
            self.forget(id);
        }
        ids
    }

    /// Whether a layer passes over a message of this time, because it has a newer state of the feature.
    fn is_stale(&self, id: &str, time: Option<i64>) -> bool {
        self.is_by_event_time && time.is_some() && self.by_id.get(id).is_some_and(|owner| time < owner.time)
    }

    fn forget(&mut self, id: &str) {
        if let Some(owner) = self.by_id.remove(id)
            && let Some(ids) = self.ids_by_key.get_mut(&owner.key)
        {
            ids.remove(id);
            if ids.is_empty() {
                self.ids_by_key.remove(&owner.key);
            }
        }
    }

    /// Forgets the ids that have expired or been cleared, each time that it has doubled in size.
    pub fn prune(&mut self, is_known: impl Fn(&str) -> bool) {
        if self.by_id.len() + self.early_tombstones.len() < self.prune_at {
            return;
        }
        let gone: Vec<_> = self.by_id.keys().filter(|id| !is_known(id)).cloned().collect();
        for id in &gone {
            self.forget(id);
        }
        self.early_tombstones.retain(|key, _| is_known(key));
        self.prune_at = MIN_PRUNED.max(2 * (self.by_id.len() + self.early_tombstones.len()));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{LayerOptions, LiveLayer};

    #[test]
    fn in_event_time_only_a_newer_tombstone_deletes() {
        let layer = LiveLayer::new(LayerOptions::default().by_event_time()).unwrap();
        let mut owners = Owners::new(Authorizations::default(), true);
        let mut count_after = |key: &str, id: Option<&str>, time: i64| {
            let message = match id {
                Some(id) => Message::Upsert(Feature::new(id).with_time(time)),
                None => Message::Delete(key.into(), Some(time)),
            };
            owners.apply(Some(key.into()), message, &mut |message| layer.apply([message])).unwrap();
            layer.count()
        };
        assert_eq!(count_after("k1", Some("a"), 10), 1);
        assert_eq!(count_after("k1", None, 5), 1);
        assert_eq!(count_after("k2", Some("a"), 7), 1);
        assert_eq!(count_after("k2", None, 20), 1, "the state of a is that of k1");
        assert_eq!(count_after("k1", None, 20), 0);
        assert_eq!(count_after("k2", Some("b"), 15), 0, "k2 was deleted at 20");
        assert_eq!(count_after("k2", Some("b"), 25), 1);
    }
}
