//! The spatial operators on Arrow batches, shared by the platforms that run in this process.

mod cluster;
mod gather;
mod join;
mod join_side;
mod window;

pub(crate) use self::cluster::ClusterRunner;
pub(crate) use self::join::{IndexedSide, JoinRunner};
pub(crate) use self::window::prepared_condition;
