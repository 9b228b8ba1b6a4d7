//! Kelir's PostGIS platform. Each stage is one SQL statement with bound parameters.
//!
//! The statement comes from a small generator with an allow-list: an expression runs on the server
//! only where it is known to mean there what it means here. That is most of the SQL dialect, which is PostgreSQL's.

mod access;
mod catalog;
mod connection;
mod generate;
mod index_join;
mod indexes;
mod mapping;
mod options;
mod ordered_scan;
mod routines;
mod sargable;
mod transfer;
mod wire;
mod write;

use std::sync::Arc;

use kelir_core::plugin::{Channel, Cost, Data, Metrics, Platform, Plugin, Registry};
use kelir_core::{PlatformId, Profile, Result};
use kelir_geometry::Crs;

pub use self::access::TableAccess;
pub use self::catalog::IndexKind;
use self::catalog::{CollationCheck, OpaqueTypeCheck, Openings, Samples, Srids};
use self::connection::Server;
pub use self::generate::{Dialect, Generator, Relation, Shapes, Spelling, Sql, Value};
use self::indexes::{BTreeAdviser, UniqueLookups};
pub use self::indexes::{SpatialIndex, spatial_index_proposals};
pub use self::options::PostGisOptions;
pub use self::routines::ServerFunction;
use self::routines::{CallMapping, IsolateCalls};
use self::write::WriteMapping;
pub use self::write::WriteMode;

const WEIGHTS: &str = include_str!("weights.json");

/// The plugin of one PostGIS server, whose tables are `pg.TABLE` and `pg.SCHEMA.TABLE`.
///
/// The plugin also registers a clone of itself as an extension, for plugins that map their operators to this
/// server.
///
/// ```
/// use kelir_core::{Context, Frame, Result};
/// use kelir_platform_postgis::PostGis;
///
/// async fn parks(context: Context) -> Result<Frame> {
///     let server = PostGis::connect("postgres://localhost/gis").await?;
///     let context = context.with_plugin(server);
///     context.table("pg.parks").await
/// }
/// ```
#[derive(Debug, Clone)]
pub struct PostGis {
    server: Arc<Server>,
    samples: Arc<Samples>,
    openings: Arc<Openings>,
    name: Option<String>,
}

impl PostGis {
    /// The platform's name, for pins. Matches any server.
    pub const ID: PlatformId = PlatformId::new("postgis");

    /// Connects to a server by libpq's URL or `keyword=value` form. What that leaves out comes from the
    /// service file, the `PG*` variables and the password file.
    pub async fn connect(url: &str) -> Result<Self> {
        Self::connect_with(url, PostGisOptions::default()).await
    }

    /// As [`PostGis::connect`], with limits of one's own.
    pub async fn connect_with(url: &str, options: PostGisOptions) -> Result<Self> {
        Ok(Self {
            server: Arc::new(Server::connect(url, options).await?),
            samples: Arc::default(),
            openings: Arc::default(),
            name: None,
        })
    }

    /// Names the server, so that a context can have several. Its tables are then `NAME.TABLE`.
    pub fn named(self, name: &str) -> Self {
        Self { name: Some(name.to_owned()), ..self }
    }

    /// Its `host:port`. A [`Profile`] holds weights for this server under that, or under its name.
    pub fn address(&self) -> String {
        self.server.hosts()
    }

    fn add_weights_to(&self, registry: &mut Registry) {
        registry.add_weights(WEIGHTS);
        let names = vec![self.name.as_deref().unwrap_or("pg").to_owned(), self.address()];
        let defaults = Profile::from_json(WEIGHTS).unwrap_or_default();
        registry.add_server_weights(self.id(), names, self.server.distance.weights(&defaults));
    }

    fn add_catalog_to(&self, registry: &mut Registry) {
        let name = self.name.as_deref().unwrap_or("pg");
        registry.add_catalog(name, self.clone());
        registry.add_catalog_writer(name, self.clone());
    }

    /// The channel of a [`Relation`] that is still a table with filters and computed columns. Its
    /// scan is not paid for yet, so that a reader can use an index instead.
    pub fn table_channel(&self) -> Channel {
        Channel::new(self.id(), "table")
    }

    /// The channel of any [`Relation`].
    pub fn relation_channel(&self) -> Channel {
        Channel::new(self.id(), "relation")
    }

    /// Whether this role may create temporary tables here.
    pub fn allows_scratch_tables(&self) -> bool {
        self.server.capabilities.allows_scratch_tables
    }

    /// The major and minor version of PostGIS.
    pub fn version(&self) -> (u32, u32) {
        self.server.capabilities.postgis_version
    }

    /// The major and minor version of its GEOS.
    pub fn geos_version(&self) -> (u32, u32) {
        self.server.capabilities.geos_version
    }

    /// The system that this server's `spatial_ref_sys` gives to `srid`, if that is not EPSG's or Esri's.
    ///
    /// This asks the server nothing. It knows the rows outside those authorities' ranges as they were on
    /// connecting, and those of the tables that were opened since.
    pub fn own_crs(&self, srid: i32) -> Option<Crs> {
        self.srids().own(srid)
    }

    /// All that [`PostGis::own_crs`] knows.
    pub fn own_systems(&self) -> Vec<Crs> {
        self.srids().all_own()
    }

    fn srids(&self) -> &Srids {
        &self.server.capabilities.srids
    }

    /// The generator of this server's expressions. Take `was_declined` from the node or the task.
    pub fn generator<'a>(&'a self, registry: &'a Registry, was_declined: bool) -> Generator<'a> {
        Generator { postgis: self, registry, was_declined }
    }
}

impl Platform for PostGis {
    fn id(&self) -> PlatformId {
        self.name.as_ref().map_or(Self::ID, |name| Self::ID.instance(name))
    }

    fn startup(&self) -> Cost {
        Cost::of("postgis.startup", 1.0)
    }

    fn measure(&self, _: &Channel, data: Data, metrics: Arc<Metrics>) -> Result<Data> {
        Ok(Data::new(data.into_inner::<Relation>()?.counted(metrics.rows().clone())))
    }
}

impl Plugin for PostGis {
    fn register(self, registry: &mut Registry) {
        registry.add_platform(self.clone());
        self.add_weights_to(registry);
        self.add_catalog_to(registry);
        registry.add_binder(CollationCheck);
        registry.add_binder(OpaqueTypeCheck);
        registry.add_rewrite(IsolateCalls);
        registry.add_mapping(self.clone());
        registry.add_mapping(CallMapping(self.clone()));
        registry.add_mapping(WriteMapping(self.clone()));
        registry.add_estimator(WriteMapping(self.clone()));
        registry.add_estimator(UniqueLookups);
        registry.add_adviser(BTreeAdviser);
        transfer::conversions(&self).into_iter().for_each(|conversion| registry.add_conversion(conversion));
        registry.add_extension(self);
    }
}
