//! The tables and files that a seed gives: their sizes, their indexes, and where their rows are dense.

use std::fmt;
use std::ops::Range;

use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};

pub const LONGITUDES: Range<f64> = 5.0..15.0;
pub const LATITUDES: Range<f64> = 45.0..55.0;
/// The number of distinct values of each key but the enum.
pub const KEYS: u64 = 100_000;
/// What lifts the `int8` key out of the range of `int4`.
pub const INT8_OFFSET: u64 = 5_000_000_000;
/// What scatters the first 32 bits of the `uuid` key.
pub const UUID_FACTOR: u64 = 2_654_435_761;
/// The number of labels of the enum.
pub const KINDS: u64 = 12;
/// The number of values of the JSON key `class`.
pub const CLASSES: u64 = 200;
/// The column `amount` is uniform below this.
pub const MAX_AMOUNT: f64 = 1e6;

const CLUSTERS: usize = 40;
/// Only a layer of at most so many rows, before scaling, is the outer side of a join.
const MAX_OUTER_ROWS: usize = 20_000;
/// What a table may have a B-tree on.
const BTREE_KEYS: [&str; 9] =
    ["code", "account", "uid", "name", "kind", "amount", "ts", "lower(name)", "(tags ->> 'class')"];

/// How a layer is stored and which spatial index it has.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Storage {
    Parquet,
    /// A table with no index of any kind.
    Unindexed,
    Gist,
    /// GiST on `geom::geography`.
    Geography,
    /// GiST on `ST_Transform(geom, 3857)`.
    Transformed,
    /// GiST on the rows that are `active`.
    Partial,
    /// One partition a month, each with GiST.
    Partitioned,
}

/// The size of a layer's polygons, which are uneven rings.
#[derive(Debug, Clone, Copy)]
pub struct Polygons {
    /// In degrees.
    pub radius: f64,
    pub vertices: usize,
}

pub struct Layer {
    pub name: String,
    pub rows: usize,
    /// None for points.
    pub polygons: Option<Polygons>,
    pub storage: Storage,
    pub btrees: Vec<&'static str>,
    /// Whether it may be the outer side of a join. It then has a second geometry, the point `dest`.
    pub is_small: bool,
    /// Whether `ts` is a `timestamptz`.
    pub has_time_zone: bool,
    pub seed: u64,
}

pub struct Dataset {
    pub seed: u64,
    /// The longitude and latitude of each cluster. All layers share them.
    pub clusters: Vec<(f64, f64)>,
    /// The largest comes first.
    pub tables: Vec<Layer>,
    pub files: Vec<Layer>,
}

impl Layer {
    fn new(
        rows: usize,
        polygons: Option<Polygons>,
        storage: Storage,
        scale: f64,
        random: &mut StdRng,
    ) -> Self {
        let prefix = if storage == Storage::Parquet { "file_" } else { "" };
        let geometry = if polygons.is_some() { "polygons" } else { "points" };
        let mut btrees = Vec::new();
        if !matches!(storage, Storage::Parquet | Storage::Unindexed) {
            btrees.extend(BTREE_KEYS.into_iter().filter(|_| random.random_bool(0.6)));
        }
        Self {
            name: format!("{prefix}{geometry}_{rows}"),
            rows: (rows as f64 * scale).ceil() as usize,
            polygons,
            storage,
            btrees,
            is_small: rows <= MAX_OUTER_ROWS,
            has_time_zone: random.random(),
            seed: random.random(),
        }
    }

    pub fn is_file(&self) -> bool {
        self.storage == Storage::Parquet
    }

    /// The radius of its polygons, or zero for points.
    pub fn radius(&self) -> f64 {
        self.polygons.map_or(0.0, |polygons| polygons.radius)
    }

    /// The table with its rows. That of a file has another name, which no query mentions.
    pub fn table(&self) -> String {
        let suffix = if self.is_file() { "_rows" } else { "" };
        format!("kelir_bench.{}{suffix}", self.name)
    }
}

impl fmt::Display for Layer {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}: {:?}", self.name, self.storage)?;
        if !self.btrees.is_empty() {
            write!(out, ", B-trees on {}", self.btrees.join(", "))?;
        }
        Ok(())
    }
}

impl Dataset {
    pub fn new(seed: u64, scale: f64) -> Self {
        use Storage::{Geography, Gist, Parquet, Partial, Partitioned, Transformed, Unindexed};

        let mut random = StdRng::seed_from_u64(seed);
        let clusters = (0..CLUSTERS)
            .map(|_| (random.random_range(LONGITUDES), random.random_range(LATITUDES)))
            .collect();
        let mut of_points = [Unindexed, Geography, Transformed, Partial, Partitioned];
        of_points.shuffle(&mut random);
        let mut of_polygons = [Unindexed, Gist, Gist];
        of_polygons.shuffle(&mut random);

        let polygons = |radius, vertices| Some(Polygons { radius, vertices });
        let mut layer = |rows, polygons, storage| Layer::new(rows, polygons, storage, scale, &mut random);
        let tables = vec![
            // Always plain GiST, since another kind would take too long to build.
            layer(1_000_000, None, Gist),
            layer(300_000, None, of_points[0]),
            layer(200_000, None, of_points[1]),
            layer(100_000, None, of_points[2]),
            layer(50_000, None, of_points[3]),
            layer(20_000, None, of_points[4]),
            layer(2000, None, Gist),
            layer(100_000, polygons(0.004, 8), of_polygons[0]),
            layer(20_000, polygons(0.008, 16), of_polygons[1]),
            layer(3000, polygons(0.03, 64), of_polygons[2]),
        ];
        let files = vec![
            layer(20, None, Parquet),
            layer(500, None, Parquet),
            layer(20_000, None, Parquet),
            layer(10, polygons(0.2, 400), Parquet),
            layer(300, polygons(0.05, 48), Parquet),
            layer(10_000, polygons(0.01, 12), Parquet),
        ];
        Self { seed, clusters, tables, files }
    }
}
