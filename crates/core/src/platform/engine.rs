use std::fmt;
use std::sync::Arc;

use crate::Result;
use crate::channel::{Channel, Data};
use crate::cost::Cost;
use crate::task::Metrics;

/// The name of a platform, and of one server among several of its kind.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PlatformId {
    kind: &'static str,
    instance: Option<Arc<str>>,
}

impl PlatformId {
    /// A kind of platform. As a pin, it stands for any instance of that kind.
    pub const fn new(kind: &'static str) -> Self {
        Self { kind, instance: None }
    }

    /// One named instance of this kind.
    pub fn instance(&self, name: &str) -> Self {
        Self { kind: self.kind, instance: Some(name.into()) }
    }

    /// Whether `other` is this platform, or an instance of it.
    pub fn includes(&self, other: &PlatformId) -> bool {
        self.kind == other.kind && (self.instance.is_none() || self.instance == other.instance)
    }
}

impl fmt::Display for PlatformId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.instance {
            Some(instance) => f.pad(&format!("{}:{instance}", self.kind)),
            None => f.pad(self.kind),
        }
    }
}

/// An engine that operators can run on. What it can run is said by [`Mapping`](crate::plugin::Mapping)s.
pub trait Platform: Send + Sync + 'static {
    /// Its name, unique within a context.
    fn id(&self) -> PlatformId;

    /// What a query pays once for using it at all.
    fn startup(&self) -> Cost {
        Cost::default()
    }

    /// Whether it can fail with [`Error::Declined`](crate::Error::Declined). All rows of a query that uses it are held
    /// back, so that the query can still start anew. [`Task::hold_result`](crate::plugin::Task::hold_result) holds them
    /// only while there is a risk.
    fn may_decline(&self) -> bool {
        false
    }

    /// Arranges for the [rows](Metrics::rows) of `data`, in one of its own channels, and the
    /// [time](Metrics::time) that they take, to be reported to `metrics`.
    ///
    /// Called only by `analyze`. The default measures nothing.
    fn measure(&self, _channel: &Channel, data: Data, _metrics: Arc<Metrics>) -> Result<Data> {
        Ok(data)
    }
}
