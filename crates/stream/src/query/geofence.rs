//! Entering and leaving zones. Records wait for the watermark, so that each id's are taken in the order of time.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use kelir_core::Result;

use super::item::key_of;
use super::{Item, Keyed, Origin, Owns, State, Zones};
use crate::{Columns, Feature, Kind, Value, visibility};

pub(super) struct Geofence {
    pub zones: Zones,
    pub memory: i64,
}

impl Keyed for Geofence {
    fn name(&self) -> String {
        "geofence".into()
    }

    fn check(&self, input: &Columns) -> Result<()> {
        self.zones.check(input)
    }

    fn columns(&self) -> Columns {
        let own =
            [("feature", Kind::Text), ("zone", Kind::Text), ("event", Kind::Text), ("time", Kind::Time)];
        own.into_iter().fold(self.zones.columns(), |all, (name, kind)| all.with(name, kind))
    }

    fn item(&self, feature: &Feature, origin: Origin) -> Result<Item> {
        self.zones.item(feature, origin)
    }

    fn keys(&self, item: &Item) -> Vec<u64> {
        vec![key_of(&item.id)]
    }

    fn state(self: Arc<Self>, _: Owns) -> Box<dyn State> {
        Box::new(Whereabouts {
            memory: self.memory,
            waiting: BTreeMap::new(),
            inside: HashMap::new(),
            swept: i64::MIN,
        })
    }
}

struct Whereabouts {
    memory: i64,
    waiting: BTreeMap<(i64, Origin), (Item, i64)>,
    /// The last record of each id that is in some zone.
    inside: HashMap<Arc<str>, (Item, i64)>,
    swept: i64,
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

impl State for Whereabouts {
    fn add(&mut self, item: Item, position: i64, _: &mut Vec<Feature>) {
        self.waiting.insert((item.time, item.origin), (item, position));
    }

    fn advance(&mut self, watermark: i64, results: &mut Vec<Feature>) {
        while let Some(next) = self.waiting.first_entry().filter(|next| next.key().0 < watermark) {
            let (item, position) = next.remove();
            let before = self
                .inside
                .remove(&item.id)
                .map(|(last, _)| last)
                .filter(|last| item.time - last.time <= self.memory);
            let were = before.as_ref().map_or(&[][..], |last| &last.zones);
            let left = were.iter().filter(|zone| !item.zones.contains(zone));
            results.extend(left.map(|zone| event("leave", zone, &item, before.as_ref())));
            results.extend(
                item.zones
                    .iter()
                    .filter(|zone| !were.contains(zone))
                    .map(|zone| event("enter", zone, &item, None)),
            );
            if !item.zones.is_empty() {
                self.inside.insert(item.id.clone(), (item, position));
            }
        }
        if watermark.saturating_sub(self.swept) > self.memory / 8 {
            self.inside.retain(|_, (last, _)| last.time >= watermark.saturating_sub(self.memory));
            self.swept = watermark;
        }
    }

    fn oldest_position(&self) -> Option<i64> {
        self.waiting.values().chain(self.inside.values()).map(|(_, position)| *position).min()
    }

    fn held(&self) -> usize {
        self.waiting.len() + self.inside.len()
    }
}
