//! The engines that operators run on.

use std::sync::Arc;

use super::channel::{Channel, Data};
use super::cost::Cost;
use super::id::PlatformId;
use crate::Result;
use crate::runtime::Metrics;

/// An engine that operators can run on. [`Mapping`](crate::plugin::Mapping)s say which operators.
///
/// ```
/// use kelir_core::PlatformId;
/// use kelir_core::plugin::{Cost, Platform};
///
/// /// An engine in another process, which a query must start first.
/// struct Engine;
///
/// impl Platform for Engine {
///     fn id(&self) -> PlatformId {
///         PlatformId::new("engine")
///     }
///
///     fn startup(&self) -> Cost {
///         Cost::of("engine.start", 1.0)
///     }
/// }
/// ```
pub trait Platform: Send + Sync + 'static {
    /// Its name, unique within a context.
    fn id(&self) -> PlatformId;

    /// What a query pays once for using it at all.
    fn startup(&self) -> Cost {
        Cost::default()
    }

    /// Whether the platform can fail with [`Error::Declined`](crate::Error::Declined).
    ///
    /// If so, the whole result of a query that uses it is buffered, so that the query can still be retried.
    /// To buffer only while there is a risk, use [`Task::hold_result`](crate::plugin::Task::hold_result) instead.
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
