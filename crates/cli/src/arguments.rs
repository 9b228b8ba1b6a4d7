use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, Subcommand, ValueEnum};
use kelir::Partitioner;

/// Runs one spatial query over files and PostGIS, choosing the platform for each operator.
#[derive(Parser)]
#[command(name = "kelir", version)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run SQL and print its rows
    Query {
        #[command(flatten)]
        session: Session,
        /// How to print the rows [default: table, or by the extension of --output]
        #[arg(long)]
        format: Option<RowFormat>,
        /// Write to a file, whole or not at all
        #[arg(short, long, value_name = "FILE")]
        output: Option<PathBuf>,
    },
    /// Show where each operator of a query would run, and at what cost
    Explain {
        #[command(flatten)]
        session: Session,
        /// How to print the plan
        #[arg(long, default_value = "text")]
        format: PlanFormat,
        /// Also run the query, and show what happened
        #[arg(long)]
        analyze: bool,
        /// Write to a file, whole or not at all
        #[arg(short, long, value_name = "FILE")]
        output: Option<PathBuf>,
    },
    /// Write a spatial index beside a Parquet file, which queries then find by themselves
    Index {
        /// The file
        file: PathBuf,
        /// The geometry column, where there are several
        #[arg(long)]
        column: Option<String>,
        /// The children of each node
        #[arg(long, value_name = "N", default_value = "16", value_parser = node_size())]
        node_size: u16,
    },
    /// Write a layer as a folder of GeoParquet files, each for one place or time
    Partition {
        /// A file, a folder or a glob
        source: PathBuf,
        /// The folder to create
        #[arg(short, long, value_name = "FOLDER")]
        output: PathBuf,
        /// How to cut it
        #[arg(long, default_value = "binary")]
        by: Cut,
        /// About how many files [default: one for each 262,144 rows]
        #[arg(long, value_name = "N")]
        files: Option<NonZeroUsize>,
        /// With --by binary, do not cut a part that is smaller than this
        #[arg(long, value_name = "LENGTH", default_value = "0")]
        smallest_side: f64,
        /// With --by time, the column [default: the first of dates or times]
        #[arg(long, value_name = "COLUMN")]
        time: Option<String>,
    },
    /// Measure this machine and a server, and save the cost weights that fit them
    Calibrate {
        /// The server to measure, on temporary tables
        #[arg(long, value_name = "URL", env = "KELIR_POSTGIS", hide_env_values = true)]
        postgis: Option<String>,
        /// Where to save them [default: where queries look, ~/.config/kelir/profile.json]
        #[arg(short, long, value_name = "FILE", env = "KELIR_PROFILE")]
        output: Option<PathBuf>,
        /// The rows of the largest table; fewer are quicker and less exact
        #[arg(long, default_value = "1000000")]
        rows: usize,
        /// Compute on this many threads [default: one for each core]
        #[arg(long, value_name = "N")]
        threads: Option<NonZeroUsize>,
    },
    /// Join the sample data, and print the plan, the answer and the time
    Demo {
        /// Show how the plan follows the data instead, on temporary tables of this server
        #[arg(long, value_name = "URL")]
        postgis: Option<String>,
    },
}

impl Command {
    pub fn threads(&self) -> Option<usize> {
        match self {
            Command::Query { session, .. } | Command::Explain { session, .. } => {
                session.threads.map(NonZeroUsize::get)
            }
            Command::Calibrate { threads, .. } => threads.map(NonZeroUsize::get),
            Command::Demo { .. } | Command::Index { .. } | Command::Partition { .. } => None,
        }
    }
}

#[derive(Args)]
pub struct Session {
    /// The query
    #[arg(required_unless_present = "file", conflicts_with = "file")]
    pub sql: Option<String>,
    /// Read the SQL from a file, which may hold several statements
    #[arg(short, long)]
    pub file: Option<PathBuf>,
    /// Name a table: a file, a folder, a glob, pg:[SERVER/][SCHEMA.]TABLE or pg:[SERVER/](SELECT …)
    #[arg(short, long = "table", value_name = "NAME=SOURCE", value_parser = named_source)]
    pub tables: Vec<(String, String)>,
    /// Attach a PostGIS server, by libpq's URL form
    #[arg(long, value_name = "[SERVER=]URL", env = "KELIR_POSTGIS", hide_env_values = true)]
    pub postgis: Vec<String>,
    /// Hold at most this many connections to each server
    #[arg(long, value_name = "N", default_value = "8")]
    pub max_connections: NonZeroUsize,
    /// Have a server cancel any statement that takes longer
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub statement_timeout: Option<Duration>,
    /// Read the cost weights from this file [default: the one that `kelir calibrate` saved]
    #[arg(long, value_name = "FILE", env = "KELIR_PROFILE")]
    pub profile: Option<PathBuf>,
    /// Put every operator that it can run on one platform
    #[arg(long, default_value = "auto")]
    pub platform: Platform,
    /// Cut each join into tasks in this way
    #[arg(long)]
    pub partitioner: Option<Cut>,
    /// Which spatial index to use in this process
    #[arg(long, default_value = "auto")]
    pub index: Index,
    /// Build R-trees with so many children to a node
    #[arg(long, value_name = "N", conflicts_with = "index", value_parser = node_size())]
    pub node_size: Option<u16>,
    /// Compute on this many threads [default: one for each core]
    #[arg(long, value_name = "N")]
    pub threads: Option<NonZeroUsize>,
}

fn node_size() -> impl clap::builder::TypedValueParser<Value = u16> {
    clap::value_parser!(u16).range(2..=4096)
}

fn seconds(text: &str) -> Result<Duration, String> {
    let length = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    length
        .filter(|length| !length.is_zero())
        .ok_or_else(|| "write a number of seconds above 0, such as 30 or 0.5".to_owned())
}

fn named_source(text: &str) -> Result<(String, String), String> {
    let parts = text.split_once('=').filter(|(name, source)| !name.is_empty() && !source.is_empty());
    parts
        .map(|(name, source)| (name.to_owned(), source.to_owned()))
        .ok_or_else(|| "write NAME=SOURCE, such as lakes=lakes.parquet".to_owned())
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Platform {
    Auto,
    Local,
    Datafusion,
    Postgis,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum RowFormat {
    Table,
    Csv,
    Json,
    Geojson,
    #[value(alias = "geoparquet")]
    Parquet,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum PlanFormat {
    Text,
    Json,
    Dot,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Index {
    Auto,
    None,
    Built,
    Stored,
    Saved,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Cut {
    Grid,
    Binary,
    Quadtree,
    ZOrder,
    Time,
}

impl Cut {
    pub fn partitioner(self, smallest_side: f64) -> Partitioner {
        match self {
            Cut::Grid => Partitioner::Grid,
            Cut::Binary => Partitioner::Binary { smallest_side },
            Cut::Quadtree => Partitioner::Quadtree,
            Cut::ZOrder => Partitioner::ZOrder,
            Cut::Time => Partitioner::Time,
        }
    }
}
