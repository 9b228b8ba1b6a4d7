//! An ordered index on one property. A search may return false positives, but misses no match.

use std::collections::BTreeSet;
use std::sync::Arc;

use kelir_core::plugin::Range;

use crate::{Feature, Value};

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Key {
    /// A number, or a time in seconds, as an integer in the same order.
    Number(i64),
    Text(Arc<str>),
}

fn ordered(number: f64) -> Key {
    Key::Number(number.abs().to_bits() as i64 * if number < 0.0 { -1 } else { 1 })
}

fn key(value: &Value) -> Option<Key> {
    match value {
        Value::Null => None,
        Value::Text(text) => Some(Key::Text(text.clone())),
        Value::Time(time) => Some(ordered(*time as f64 * 1e-6)),
        other => Some(other.as_number().map_or_else(|| Key::Text(other.to_string().into()), ordered)),
    }
}

pub(super) struct AttributeIndex {
    pub property: String,
    entries: BTreeSet<(Key, u32)>,
}

impl AttributeIndex {
    pub fn new(property: String) -> Self {
        Self { property, entries: BTreeSet::new() }
    }

    pub fn replace(&mut self, slot: u32, old: Option<&Feature>, new: Option<&Feature>) {
        let [old, new] = [old, new].map(|feature| key(feature?.get(&self.property)));
        if old != new {
            if let Some(old) = old {
                self.entries.remove(&(old, slot));
            }
            if let Some(new) = new {
                self.entries.insert((new, slot));
            }
        }
    }

    fn slots(&self, low: Key, high: Key) -> impl Iterator<Item = u32> {
        self.entries.range((low, 0)..).take_while(move |(key, _)| *key <= high).map(|(_, slot)| *slot)
    }

    pub fn near(&self, value: &Value) -> Vec<u32> {
        key(value).map(|key| self.slots(key.clone(), key).collect()).unwrap_or_default()
    }

    pub fn between(&self, range: &Range) -> impl Iterator<Item = u32> {
        self.slots(ordered(range.min), ordered(range.max))
    }

    /// In a column that has become text, a number or a time shows as text too. So those are all found.
    pub fn with_text(&self, text: &str) -> impl Iterator<Item = u32> {
        let own = Key::Text(text.into());
        let numbers = self.slots(Key::Number(i64::MIN), Key::Number(i64::MAX));
        self.slots(own.clone(), own).chain(numbers)
    }
}
