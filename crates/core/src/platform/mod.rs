//! The terms in which platforms are described: their names, their channels and their costs.

mod channel;
mod cost;
mod engine;
mod id;
mod profile;
mod servers;

pub use self::channel::{Channel, Data};
pub use self::cost::Cost;
pub use self::engine::Platform;
pub use self::id::PlatformId;
pub use self::profile::Profile;
pub(crate) use self::servers::ServerProfiles;
