//! What plugins implement, and what they are handed.
//!
//! This is the one place where imports run in a circle, and the interface itself forces it. The `Registry` holds the
//! plugins' mappings, conversions, rewrites and estimators. Those are called with a `Planner`, a `Node` or a `Task`.
//! Each of the three leads back to the registry, since one plugin must be able to find what another has declared.
//!
//! So the files here only declare and delegate. The work is done in the modules below, which know nothing of the
//! registry, and the phases above call the plugins.

mod adviser;
mod assumptions;
mod calls;
mod cancellable;
mod conversion;
mod environment;
mod estimator;
mod mapping;
mod node;
mod planner;
mod registry;
mod rewrite;
mod suggestions;
mod task;

pub use self::adviser::{Adviser, Proposal};
pub use self::cancellable::CancellableCalls;
pub(crate) use self::cancellable::with_cancellable_calls;
pub use self::conversion::Conversion;
pub(crate) use self::environment::Environment;
pub use self::estimator::Estimator;
pub use self::mapping::{Alternative, Mapping};
pub(crate) use self::mapping::{Pipelining, Runner};
pub use self::node::Node;
pub use self::planner::Planner;
pub use self::registry::{Plugin, Registry};
pub use self::rewrite::{Binder, Phase, Rewrite, Variant};
pub use self::suggestions::Capability;
pub(crate) use self::task::Run;
pub use self::task::Task;
