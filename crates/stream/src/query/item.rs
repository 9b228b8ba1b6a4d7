//! What the queries with state have in common.

use std::fmt;
use std::sync::Arc;

use kelir_core::{Error, Result};

use crate::{Columns, Feature};

/// About the year 11,000 either way, so that no arithmetic on times overflows.
const MAX_TIME: i64 = 1 << 58;

/// Identifies a record. Two records may share an id and a time, but never an origin.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[cfg_attr(feature = "kafka", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Origin {
    #[cfg_attr(feature = "kafka", serde(rename = "p"))]
    pub partition: i32,
    #[cfg_attr(feature = "kafka", serde(rename = "o"))]
    pub offset: i64,
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.partition, self.offset)
    }
}

/// What the second step needs of a record. On Kafka this is stored, so its fields keep their meaning.
#[derive(Debug, Clone)]
#[cfg_attr(feature = "kafka", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Item {
    pub origin: Origin,
    pub id: Arc<str>,
    pub time: i64,
    /// The centre of the feature's bounding box.
    pub at: [f64; 2],
    #[cfg_attr(feature = "kafka", serde(default, skip_serializing_if = "Option::is_none"))]
    pub label: Option<Arc<str>>,
    #[cfg_attr(feature = "kafka", serde(default, skip_serializing_if = "Vec::is_empty"))]
    pub zones: Vec<Arc<str>>,
    #[cfg_attr(feature = "kafka", serde(default, skip_serializing_if = "Vec::is_empty"))]
    pub amounts: Vec<Option<f64>>,
}

impl Item {
    pub fn of(feature: &Feature, origin: Origin) -> Result<Self> {
        let lacks = |what: &str| Error::Data(format!("it has no {what}"));
        let bounds = feature.bounds();
        let at = Some([bounds.centre().x, bounds.centre().y])
            .filter(|at| !bounds.is_empty() && at.iter().all(|value| value.is_finite()));
        Ok(Self {
            origin,
            id: Some(feature.id.clone()).filter(|id| !id.is_empty()).ok_or_else(|| lacks("id"))?,
            time: feature
                .time
                .filter(|time| time.unsigned_abs() < MAX_TIME as u64)
                .ok_or_else(|| lacks("time"))?,
            at: at.ok_or_else(|| lacks("position"))?,
            label: feature.visibility.clone(),
            zones: Vec::new(),
            amounts: Vec::new(),
        })
    }
}

/// The newest time of one partition. What is late depends on nothing else, so a second run agrees.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Clock(pub Option<i64>);

impl Clock {
    /// No record that is admitted from now on is older.
    pub fn watermark(&self, lateness: i64) -> i64 {
        self.0.map_or(i64::MIN, |newest| newest - lateness)
    }

    pub fn admits(&mut self, time: i64, lateness: i64) -> bool {
        self.0 = self.0.max(Some(time));
        time >= self.watermark(lateness)
    }
}

/// Whether a key is one of a state's own.
pub(crate) type Owns = Box<dyn Fn(u64) -> bool + Send>;

pub(crate) trait Keyed: Send + Sync + 'static {
    /// The query's kind, then all its parameters. Kafka groups store a hash of this, so its form must not
    /// change.
    #[cfg_attr(not(feature = "kafka"), allow(dead_code, reason = "only workers on Kafka need it"))]
    fn name(&self) -> String;

    /// Fails if the features cannot be what it needs.
    fn check(&self, input: &Columns) -> Result<()>;

    /// The columns of its results.
    fn columns(&self) -> Columns;

    /// The error is the reason why the record is of no use.
    fn item(&self, feature: &Feature, origin: Origin) -> Result<Item>;

    /// The states that own these need the item.
    fn keys(&self, item: &Item) -> Vec<u64>;

    fn state(self: Arc<Self>, owns: Owns) -> Box<dyn State>;
}

pub(crate) trait State: Send {
    /// `position` is where the item would have to be read again from.
    fn add(&mut self, item: Item, position: i64, results: &mut Vec<Feature>);

    /// No item older than `watermark` will come any more.
    fn advance(&mut self, watermark: i64, results: &mut Vec<Feature>);

    /// From where on the items have to be read again to rebuild it.
    #[cfg_attr(not(feature = "kafka"), allow(dead_code, reason = "only workers on Kafka need it"))]
    fn oldest_position(&self) -> Option<i64>;

    fn held(&self) -> usize;
}

/// FNV-1a. Workers of any version must agree on keys, which no hash of the standard library promises.
pub(crate) fn key_of(bytes: impl AsRef<[u8]>) -> u64 {
    let mix = |hash: u64, byte: &u8| (hash ^ u64::from(*byte)).wrapping_mul(0x0100_0000_01b3);
    bytes.as_ref().iter().fold(0xcbf2_9ce4_8422_2325, mix)
}
