//! Pairs of points that were close in space and time.
//!
//! A record's *home* is the cell that contains it. The record is also replicated to every other cell within
//! the distance, so the two records of a pair meet in the home of either. To avoid duplicates, the pair is
//! emitted only in the home of the record with the lesser origin.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use kelir_core::{Error, Result};
use kelir_geometry::encoding::wkb;
use kelir_geometry::{Body, Geometry, Metric, Vertex, Xy};

use super::cells::Cells;
use super::{Item, Keyed, Origin, Owns, State};
use crate::{Columns, Feature, Kind, Value, data_error, visibility};

/// A little less than the shortest degree of latitude on the sphere.
const METRES_PER_DEGREE: f64 = 111_000.0;

pub(super) struct Proximity {
    metres: f64,
    window: i64,
    cells: Cells,
}

impl Proximity {
    pub fn new(metres: f64, window: i64) -> Self {
        Self { metres, window, cells: Cells::new(metres) }
    }

    fn distance_if_near(&self, a: &Item, b: &Item) -> Option<f64> {
        let may_be = (a.time - b.time).abs() <= self.window
            && (a.at[1] - b.at[1]).abs() * METRES_PER_DEGREE <= self.metres + 1.0;
        // The last digit depends on which end comes first, and must not depend on the order of the records.
        let [a, b] = if a.id < b.id { [a, b] } else { [b, a] };
        let distance = (may_be && a.id != b.id).then(|| Metric::Sphere.between(xy(a), xy(b)).ok())?;
        distance.filter(|distance| *distance <= self.metres)
    }
}

fn xy(item: &Item) -> Xy {
    Xy::new(item.at[0], item.at[1])
}

impl Keyed for Proximity {
    fn name(&self) -> String {
        format!("proximity {} {}", self.metres, self.window)
    }

    fn check(&self, input: &Columns) -> Result<()> {
        input.check_lon_lat("proximity")
    }

    fn columns(&self) -> Columns {
        let sides =
            [("id_a", Kind::Text), ("time_a", Kind::Time), ("id_b", Kind::Text), ("time_b", Kind::Time)];
        sides
            .into_iter()
            .fold(Columns::default(), |all, (name, kind)| all.with(name, kind))
            .with("distance", Kind::Float)
    }

    fn item(&self, feature: &Feature, origin: Origin) -> Result<Item> {
        let mut item = Item::of(feature, origin)?;
        let is_point = |bytes| {
            wkb::as_point(bytes).is_some()
                || Geometry::from_wkb(bytes).is_ok_and(|it| matches!(it.body, Body::Point(_)))
        };
        if !feature.wkb().is_some_and(is_point) {
            return Err(Error::Data("its geometry is not a point".into()));
        }
        Metric::Sphere.between(xy(&item), xy(&item)).map_err(data_error)?;
        if item.at[0].abs() > 180.0 {
            item.at[0] = (item.at[0] + 180.0).rem_euclid(360.0) - 180.0;
        }
        Ok(item)
    }

    fn keys(&self, item: &Item) -> Vec<u64> {
        self.cells.around(item.at)
    }

    fn state(self: Arc<Self>, owns: Owns) -> Box<dyn State> {
        Box::new(ProximityState { query: self, owns, cells: HashMap::new(), by_time: BTreeMap::new() })
    }
}

type Order = (i64, Origin);

struct Buffered {
    item: Item,
    home: u64,
    position: i64,
}

struct ProximityState {
    query: Arc<Proximity>,
    owns: Owns,
    cells: HashMap<u64, BTreeMap<Order, Arc<Buffered>>>,
    /// With the cells that each is in.
    by_time: BTreeMap<Order, (Arc<Buffered>, Vec<u64>)>,
}

impl State for ProximityState {
    fn add(&mut self, item: Item, position: i64, results: &mut Vec<Feature>) {
        let mut cells = self.query.keys(&item);
        let order = (item.time, item.origin);
        cells.retain(|cell| (self.owns)(*cell));
        let since = item.time - self.query.window;
        let until = item.time + self.query.window;
        let new = Arc::new(Buffered { home: self.query.cells.home(item.at), item, position });
        for cell in &cells {
            let held = self.cells.entry(*cell).or_default();
            let first = (since, Origin { partition: i32::MIN, offset: i64::MIN });
            for (_, old) in held.range(first..).take_while(|((time, _), _)| *time <= until) {
                let [a, b] = if old.item.origin < new.item.origin { [old, &new] } else { [&new, old] };
                let distance =
                    (a.home == *cell).then(|| self.query.distance_if_near(&a.item, &b.item)).flatten();
                results.extend(distance.map(|distance| pair(&a.item, &b.item, distance)));
            }
            held.insert(order, new.clone());
        }
        self.by_time.insert(order, (new, cells));
    }

    fn advance(&mut self, watermark: i64, _: &mut Vec<Feature>) {
        let horizon = watermark.saturating_sub(self.query.window);
        while let Some(oldest) = self.by_time.first_entry().filter(|oldest| oldest.key().0 < horizon) {
            let (order, (_, cells)) = oldest.remove_entry();
            for cell in cells {
                if self
                    .cells
                    .get_mut(&cell)
                    .is_some_and(|held| held.remove(&order).is_some() && held.is_empty())
                {
                    self.cells.remove(&cell);
                }
            }
        }
    }

    fn oldest_position(&self) -> Option<i64> {
        self.by_time.values().map(|(held, _)| held.position).min()
    }

    fn held(&self) -> usize {
        self.by_time.len()
    }
}

fn pair(first: &Item, second: &Item, distance: f64) -> Feature {
    let [a, b] = if first.id < second.id { [first, second] } else { [second, first] };
    let mut pair = Feature::new(format!("{}+{}", first.origin, second.origin))
        .with_time(a.time.max(b.time))
        .with("id_a", Value::Text(a.id.clone()))
        .with("time_a", Value::Time(a.time))
        .with("id_b", Value::Text(b.id.clone()))
        .with("time_b", Value::Time(b.time))
        .with("distance", distance);
    pair.visibility = visibility::all_of([a, b].into_iter().filter_map(|item| item.label.as_deref()));
    pair.with_geometry(&Geometry::flat(line(xy(a), xy(b))))
}

/// Cut in two where it crosses the antimeridian, so that a map does not draw it round the world.
fn line(a: Xy, b: Xy) -> Body {
    let between = |from: Xy, to: Xy| Body::Line(vec![Vertex::from(from), Vertex::from(to)]);
    if (a.x - b.x).abs() <= 180.0 {
        return between(a, b);
    }
    let near = 180.0 - a.x.abs();
    let far = 180.0 - b.x.abs();
    let y = a.y + (b.y - a.y) * if near > 0.0 { near / (near + far) } else { 0.0 };
    let halves =
        vec![between(a, Xy::new(180f64.copysign(a.x), y)), between(Xy::new(180f64.copysign(b.x), y), b)];
    Body::Multi(kelir_geometry::Kind::MultiLineString, halves)
}
