//! Entering and leaving zones. Records wait for the watermark, so that each id's are taken in the order of time.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use kelir_core::Result;

use super::{Item, Keyed, Origin, Owns, State, Zones, key_of};
use crate::{Columns, Feature, Kind, Value, visibility};

pub(super) struct Geofence {
    pub zones: Zones,
    pub memory: i64,
}

impl Keyed for Geofence {
    fn name(&self) -> String {
        format!("geofence {} {}", self.zones.fingerprint, self.memory)
    }

    fn check(&self, input: &Columns) -> Result<()> {
        self.zones.check(input)
    }

    fn columns(&self) -> Columns {
        let properties =
            [("feature", Kind::Text), ("zone", Kind::Text), ("event", Kind::Text), ("time", Kind::Time)];
        properties.into_iter().fold(self.zones.columns(), |all, (name, kind)| all.with(name, kind))
    }

    fn item(&self, feature: &Feature, origin: Origin) -> Result<Item> {
        self.zones.item(feature, origin)
    }

    fn keys(&self, item: &Item) -> Vec<u64> {
        vec![key_of(&*item.id)]
    }

    fn state(self: Arc<Self>, _: Owns) -> Box<dyn State> {
        Box::new(GeofenceState {
            memory: self.memory,
            waiting: BTreeMap::new(),
            last: HashMap::new(),
            swept: i64::MIN,
        })
    }
}

struct GeofenceState {
    memory: i64,
    waiting: BTreeMap<(i64, Origin), (Item, i64)>,
    /// Ids that are outside all zones are left out where a rebuild cannot mistake them.
    last: HashMap<Arc<str>, Last>,
    swept: i64,
}

/// An id's newest record.
struct Last {
    item: Item,
    position: i64,
    /// The greatest position of its records. One beyond `position` is older, and would pass for the newest in a
    /// rebuild that started between the two.
    furthest: i64,
}

fn event(kind: &str, zone: &Arc<str>, item: &Item, before: Option<&Item>) -> Feature {
    let mut event = Feature::new(format!("{}/{kind}/{zone}", item.origin))
        .at(item.at[0], item.at[1])
        .with_time(item.time)
        .with("feature", Value::Text(item.id.clone()))
        .with("zone", Value::Text(zone.clone()))
        .with("event", kind)
        .with("time", Value::Time(item.time));
    event.visibility =
        visibility::all_of([item].into_iter().chain(before).filter_map(|item| item.label.as_deref()));
    event
}

impl State for GeofenceState {
    fn add(&mut self, item: Item, position: i64, _: &mut Vec<Feature>) {
        self.waiting.insert((item.time, item.origin), (item, position));
    }

    fn advance(&mut self, watermark: i64, results: &mut Vec<Feature>) {
        while let Some(next) = self.waiting.first_entry().filter(|next| next.key().0 < watermark) {
            let (item, position) = next.remove();
            let last = self.last.remove(&item.id);
            let furthest = last.as_ref().map_or(position, |last| last.furthest.max(position));
            let before = last.map(|last| last.item).filter(|last| item.time - last.time <= self.memory);
            let were = before.as_ref().map_or(&[][..], |last| &last.zones);
            let left = were.iter().filter(|zone| !item.zones.contains(zone));
            results.extend(left.map(|zone| event("leave", zone, &item, before.as_ref())));
            results.extend(
                item.zones
                    .iter()
                    .filter(|zone| !were.contains(zone))
                    .map(|zone| event("enter", zone, &item, None)),
            );
            if !item.zones.is_empty() || furthest > position {
                self.last.insert(item.id.clone(), Last { item, position, furthest });
            }
        }
        if watermark.saturating_sub(self.swept) > self.memory / 8 {
            self.last.retain(|_, last| last.item.time >= watermark.saturating_sub(self.memory));
            self.swept = watermark;
        }
    }

    fn oldest_position(&self) -> Option<i64> {
        let waiting = self.waiting.values().map(|(_, position)| *position);
        waiting.chain(self.last.values().map(|last| last.position)).min()
    }

    fn held(&self) -> usize {
        self.waiting.len() + self.last.len()
    }
}
