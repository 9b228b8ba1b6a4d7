//! [SedonaDB](https://sedona.apache.org/sedonadb/) as a platform for Kelir, written against the public API only.
//!
//! The plugin runs spatial filters and spatial joins in a child Python process that has the packages of
//! `requirements.txt`. `docs/plugins.md` walks through this crate.
//!
//! | File | Its job |
//! |---|---|
//! | `lib.rs` | the platform, and what the plugin registers |
//! | `statement.rs` | the data of the platform's channel |
//! | `conversions.rs` | the ways into that channel and out of it |
//! | `mapping.rs` | the alternatives and their costs |
//! | `operators.rs`, `expressions.rs`, `spellings.rs` | from a plan to SedonaDB's SQL |
//! | `process.rs`, `server.py` | the child process |
//!
//! SedonaDB decides the predicates with GEOS. Its answer can differ from Kelir's for invalid geometry, and between
//! two lines or polygons where a vertex is within rounding error of an edge.

mod conversions;
mod expressions;
mod mapping;
mod operators;
mod process;
mod spellings;
mod statement;

use std::path::PathBuf;
use std::sync::Arc;

use kelir::PlatformId;
use kelir::plugin::{Channel, Cost, Platform, Plugin, Registry};

use self::process::Process;

/// The plugin of the SedonaDB platform. Clones share one child process.
///
/// ```no_run
/// use kelir::prelude::*;
/// use kelir_sedonadb::SedonaDb;
///
/// let kelir = kelir::context().with_plugin(SedonaDb::new("venv/bin/python")).with_platform(SedonaDb::ID);
/// let parks = kelir.read("parks.parquet").wait()?;
/// let trees = kelir.read("trees.parquet").wait()?;
/// println!("{}", parks.spatial_join(trees, Predicate::Contains)?.analyze().wait()?);
/// # Ok::<(), kelir::Error>(())
/// ```
#[derive(Clone)]
pub struct SedonaDb {
    process: Arc<Process>,
}

impl SedonaDb {
    /// The platform's name, for pins.
    pub const ID: PlatformId = PlatformId::new("sedonadb");
    /// The platform's channel, whose data is a `Statement`.
    const STATEMENT: Channel = Channel::new(Self::ID, "statement");

    /// `python` is the interpreter of a virtual environment with SedonaDB. It starts when a query first needs it.
    pub fn new(python: impl Into<PathBuf>) -> Self {
        Self { process: Arc::new(Process::new(python.into())) }
    }
}

impl Platform for SedonaDb {
    fn id(&self) -> PlatformId {
        Self::ID
    }

    fn startup(&self) -> Cost {
        if self.process.is_running() { Cost::default() } else { Cost::of("sedonadb.start", 1.0) }
    }
}

impl Plugin for SedonaDb {
    fn register(self, registry: &mut Registry) {
        registry.add_weights(include_str!("weights.json"));
        registry.add_conversion(conversions::send());
        registry.add_conversion(conversions::fetch(self.process.clone()));
        registry.add_mapping(self.clone());
        registry.add_platform(self);
    }
}
