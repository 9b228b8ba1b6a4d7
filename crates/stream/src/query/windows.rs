//! Counts and sums by zone over windows of time. Each window is given once, when the watermark has passed it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use kelir_core::{Error, Result};

use super::{Item, Keyed, Origin, Owns, State, Zones, key_of};
use crate::units::time_text;
use crate::{Columns, Feature, Kind, Value, visibility};

pub(super) struct Windows {
    pub zones: Zones,
    pub length: i64,
    pub sums: Vec<String>,
}

impl Keyed for Windows {
    fn name(&self) -> String {
        format!("windows {} {} {}", self.zones.fingerprint, self.length, self.sums.join(","))
    }

    fn check(&self, input: &Columns) -> Result<()> {
        let names = || input.properties().map(|(name, _)| name);
        match self.sums.iter().find(|sum| names().next().is_some() && names().all(|name| name != *sum)) {
            Some(sum) => Err(Error::Query(format!(
                "there is no column {sum}{}",
                kelir_core::plugin::did_you_mean(sum, names())
            ))),
            None => self.zones.check(input),
        }
    }

    fn columns(&self) -> Columns {
        let own =
            [("zone", Kind::Text), ("start", Kind::Time), ("end", Kind::Time), ("count", Kind::Integer)];
        let own = own.into_iter().fold(self.zones.columns(), |all, (name, kind)| all.with(name, kind));
        self.sums.iter().fold(own, |all, name| all.with(&format!("sum_{name}"), Kind::Float))
    }

    fn item(&self, feature: &Feature, origin: Origin) -> Result<Item> {
        let amount = |name: &String| match feature.get(name) {
            Value::Null => Ok(None),
            value => value
                .as_number()
                .filter(|number| number.is_finite())
                .map(Some)
                .ok_or_else(|| Error::Data(format!("its {name} is {value}, which is no number to sum"))),
        };
        Ok(Item {
            amounts: self.sums.iter().map(amount).collect::<Result<_>>()?,
            ..self.zones.item(feature, origin)?
        })
    }

    fn keys(&self, item: &Item) -> Vec<u64> {
        item.zones.iter().map(|zone| key_of(&**zone)).collect()
    }

    fn state(self: Arc<Self>, owns: Owns) -> Box<dyn State> {
        Box::new(OpenWindows { query: self, owns, windows: BTreeMap::new() })
    }
}

struct Window {
    count: i64,
    sums: Vec<Option<f64>>,
    labels: BTreeSet<Arc<str>>,
    first_position: i64,
}

struct OpenWindows {
    query: Arc<Windows>,
    owns: Owns,
    /// By their start and their zone.
    windows: BTreeMap<(i64, Arc<str>), Window>,
}

impl State for OpenWindows {
    fn add(&mut self, item: Item, position: i64, _: &mut Vec<Feature>) {
        let start = item.time - item.time.rem_euclid(self.query.length);
        for zone in item.zones.into_iter().filter(|zone| (self.owns)(key_of(&**zone))) {
            let empty = || Window {
                count: 0,
                sums: vec![None; item.amounts.len()],
                labels: BTreeSet::new(),
                first_position: position,
            };
            let window = self.windows.entry((start, zone)).or_insert_with(empty);
            window.count += 1;
            window.labels.extend(item.label.clone());
            for (sum, amount) in window.sums.iter_mut().zip(&item.amounts) {
                *sum = amount.map(|amount| sum.unwrap_or(0.0) + amount).or(*sum);
            }
        }
    }

    fn advance(&mut self, watermark: i64, results: &mut Vec<Feature>) {
        let Windows { zones, length, sums } = &*self.query;
        while let Some(oldest) =
            self.windows.first_entry().filter(|oldest| oldest.key().0 + length <= watermark)
        {
            let ((start, zone), window) = oldest.remove_entry();
            let result = Feature::new(format!("{zone}/{}", time_text(start)))
                .with_time(start + length)
                .with("zone", Value::Text(zone.clone()))
                .with("start", Value::Time(start))
                .with("end", Value::Time(start + length))
                .with("count", window.count);
            let summed = |result: Feature, (name, sum): (&String, Option<f64>)| {
                result.with(format!("sum_{name}"), sum.map_or(Value::Null, Value::Float))
            };
            let mut result = sums.iter().zip(window.sums).fold(result, summed);
            if let Some(shape) = zones.shape(&zone) {
                result = result.with_geometry(shape);
            }
            result.visibility = visibility::all_of(window.labels.iter().map(|label| &**label));
            results.push(result);
        }
    }

    fn oldest_position(&self) -> Option<i64> {
        self.windows.values().map(|window| window.first_position).min()
    }

    fn held(&self) -> usize {
        self.windows.len()
    }
}
