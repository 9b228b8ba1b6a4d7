//! The commands and their options, and the parsers of their values.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, Subcommand, ValueEnum};
use kelir::{Format, Parameter, Partitioner, ReadOptions};

/// Runs one spatial query over files and PostGIS, choosing the platform for each operator.
#[derive(Parser)]
#[command(name = "kelir", version)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run SQL, and print or save its rows
    Query {
        #[command(flatten)]
        script: Script,
        #[command(flatten)]
        destination: Destination,
        #[command(flatten)]
        session: Session,
    },
    /// Show where each operator of a query would run, and at what cost
    Explain {
        #[command(flatten)]
        script: Script,
        /// How to print the plan
        #[arg(long, default_value = "text")]
        format: PlanFormat,
        /// Also run the query, and show what happened
        #[arg(long)]
        analyze: bool,
        /// Write to a file, whole or not at all
        #[arg(short, long, value_name = "FILE")]
        output: Option<PathBuf>,
        #[command(flatten)]
        session: Session,
    },
    /// Show a source's columns, rows, CRS, extent and indexes, and what was guessed about it
    Describe {
        /// Any source that --table takes, or the name of a table
        source: String,
        /// How to print it
        #[arg(long, default_value = "text")]
        format: ReportFormat,
        #[command(flatten)]
        session: Session,
    },
    /// Run SQL as it is typed, with history and completion
    Shell {
        #[command(flatten)]
        session: Session,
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
        /// Override a guess about it, such as separator=';' or crs=EPSG:25832
        #[arg(short, long = "read", value_name = "OPTION=VALUE", value_parser = read_option)]
        read_options: Vec<ReadOption>,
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
    /// Open a map workbench in the browser, for these tables or the sample data
    Serve {
        /// The port on this machine; 0 takes any free one
        #[arg(long, default_value = "7420")]
        port: u16,
        /// Show raster tiles under the data, from a URL with {z}, {x} and {y}
        #[arg(long, value_name = "URL")]
        tiles: Option<String>,
        /// Stop a query after this long
        #[arg(long, value_name = "SECONDS", default_value = "120", value_parser = seconds)]
        time_limit: Duration,
        #[command(flatten)]
        session: Session,
    },
    /// Send, read and watch streams of features, on Kafka or from a file
    #[command(subcommand)]
    Stream(Box<crate::stream::Task>),
    /// Run a node of a cluster, whose ports have no authentication
    #[command(subcommand)]
    Cluster(Node),
    /// Print the script that has a shell complete these commands and options
    Completions { shell: clap_complete::Shell },
}

#[derive(Subcommand)]
pub enum Node {
    /// Hand the tasks of queries to executors
    Scheduler {
        /// Where to listen; port 0 takes any free one
        #[arg(long, value_name = "HOST:PORT", default_value = "127.0.0.1:50050")]
        bind: String,
        /// Take an executor for lost after so long a silence; a busy one calls every 5 seconds
        #[arg(long, value_name = "SECONDS", default_value = "20", value_parser = seconds)]
        executor_timeout: Duration,
    },
    /// Run a scheduler's tasks
    Executor {
        /// The scheduler
        #[arg(long, value_name = "HOST:PORT")]
        scheduler: String,
        /// Where to listen for other executors and for clients; port 0 takes any free one
        #[arg(long, value_name = "HOST:PORT", default_value = "127.0.0.1:0")]
        bind: String,
        /// The name by which they reach it [default: the address that it binds]
        #[arg(long, value_name = "HOST")]
        host: Option<String>,
        #[command(flatten)]
        resources: Resources,
    },
}

#[derive(Args)]
pub struct Resources {
    /// Compute on this many threads [default: one for each core]
    #[arg(long, value_name = "N")]
    pub threads: Option<NonZeroUsize>,
    /// Spill to disk beyond this size, such as 512MB or 4GB [default: 80% of the machine or container]
    #[arg(long, value_name = "SIZE", value_parser = size)]
    pub memory_limit: Option<usize>,
    /// Where to spill [default: the system's temporary folder]
    #[arg(long, value_name = "FOLDER")]
    pub spill_folder: Option<PathBuf>,
}

#[derive(Args)]
pub struct OnCluster {
    /// Add the cluster of this scheduler to the platforms; --platform datafusion then forces it
    #[arg(long = "cluster", value_name = "HOST:PORT", env = "KELIR_CLUSTER")]
    pub scheduler: Option<String>,
    /// The folder that all executors see; other inputs are staged there [default: they are on this machine]
    #[arg(long, value_name = "FOLDER", requires = "scheduler")]
    pub shared_folder: Option<PathBuf>,
    /// Give up on a job of the cluster after this long
    #[arg(long, value_name = "SECONDS", default_value = "3600", value_parser = seconds)]
    pub cluster_timeout: Duration,
}

impl Command {
    pub fn threads(&self) -> Option<usize> {
        let threads = match self {
            Command::Query { session, .. }
            | Command::Explain { session, .. }
            | Command::Describe { session, .. }
            | Command::Serve { session, .. }
            | Command::Shell { session } => session.resources.threads,
            Command::Cluster(Node::Executor { resources, .. }) => resources.threads,
            Command::Calibrate { threads, .. } => *threads,
            _ => None,
        };
        threads.map(NonZeroUsize::get)
    }
}

#[derive(Args)]
pub struct Script {
    /// The query
    #[arg(required_unless_present = "file", conflicts_with = "file")]
    pub sql: Option<String>,
    /// Read the SQL from a file, which may hold several statements
    #[arg(short, long)]
    pub file: Option<PathBuf>,
}

#[derive(Args, Default)]
#[command(next_help_heading = "Output")]
pub struct Destination {
    /// The format of the rows; parquet, fgb, gpkg, png and svg need --output [default: table, or by its extension]
    #[arg(long)]
    pub format: Option<RowFormat>,
    /// Write a file, or the table pg:[SERVER/][SCHEMA.]TABLE, whole or not at all
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// What to do with a PostGIS table that is there already [default: create, which fails]
    #[arg(long, requires = "output")]
    pub mode: Option<Mode>,
    /// The columns by which an upsert finds rows, with commas between them
    #[arg(long, value_name = "COLUMNS", requires = "mode", required_if_eq("mode", "upsert"))]
    pub key: Vec<String>,
    /// The name of the layer in a GeoPackage or FlatGeobuf file [default: that of the file]
    #[arg(long, value_name = "NAME", requires = "output")]
    pub layer: Option<String>,
    /// In CSV, keep a spreadsheet from taking text such as =1+1 for a formula
    #[arg(long)]
    pub spreadsheet: bool,
}

#[derive(Args)]
#[command(next_help_heading = "Tables and platforms")]
pub struct Session {
    /// Name a table: a file, folder, glob or URL, - for standard input, pg:[SERVER/][SCHEMA.]TABLE, pg:[SERVER/](SELECT …) or kafka://HOST:PORT/TOPIC
    #[arg(short, long = "table", value_name = "NAME=SOURCE", value_parser = named_source)]
    pub tables: Vec<(String, String)>,
    /// Override a guess about all files or one table, such as separator=';' or roads.crs=EPSG:25832
    ///
    /// The options are format, layer, geometry, xy, crs, bad-geometry, encoding, separator, quotes, header,
    /// skip, footer, date-order, decimal and text.
    #[arg(short, long = "read", value_name = "[TABLE.]OPTION=VALUE", value_parser = read_option)]
    pub read_options: Vec<ReadOption>,
    /// Give $NAME a value: a number, true, false, or else text, as is anything in single quotes
    #[arg(long = "param", value_name = "NAME=VALUE", value_parser = parameter)]
    pub parameters: Vec<(String, Parameter)>,
    /// Take the names of tables and servers from this file [default: kelir.toml, if it is here]
    #[arg(long, value_name = "FILE", env = "KELIR_CONFIG")]
    pub config: Option<PathBuf>,
    /// Attach a PostGIS server, by libpq's URL or keyword=value form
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
    #[command(flatten)]
    pub cluster: OnCluster,
    #[command(flatten)]
    pub resources: Resources,
}

/// Parses a memory size. A kilobyte is 1,024 bytes.
fn size(text: &str) -> Result<usize, String> {
    let unit = text.trim_start_matches(|character: char| character.is_ascii_digit() || character == '.');
    let power = ["", "k", "m", "g", "t"].into_iter().position(|prefix| {
        ["", "b", "ib"].iter().any(|end| unit.trim().eq_ignore_ascii_case(&format!("{prefix}{end}")))
    });
    let number = text[..text.len() - unit.len()].parse::<f64>().ok();
    let bytes = number.zip(power).map(|(number, power)| (number * 1024f64.powi(power as i32)) as usize);
    bytes
        .filter(|bytes| *bytes >= 1 << 20)
        .ok_or_else(|| "write a size of at least 1MB, such as 512MB or 4GB".to_owned())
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

pub fn named_source(text: &str) -> Result<(String, String), String> {
    let parts = text.split_once('=').filter(|(name, source)| !name.is_empty() && !source.is_empty());
    parts
        .map(|(name, source)| (name.to_owned(), source.to_owned()))
        .ok_or_else(|| "write NAME=SOURCE, such as lakes=lakes.parquet".to_owned())
}

#[derive(Clone)]
pub struct ReadOption {
    /// `None` for all tables.
    pub table: Option<String>,
    pub name: String,
    pub value: String,
}

pub fn read_option(text: &str) -> Result<ReadOption, String> {
    let (name, value) = text.split_once('=').ok_or("write OPTION=VALUE, such as date-order=dmy")?;
    let (table, name) =
        name.rsplit_once('.').map_or((None, name), |(table, name)| (Some(table.to_owned()), name));
    ReadOptions::default().with(name, value).map_err(|error| error.to_string())?;
    Ok(ReadOption { table, name: name.to_owned(), value: value.to_owned() })
}

/// Parses `NAME=VALUE`. Digits with a leading zero stay text, as they do in a CSV file.
pub fn parameter(text: &str) -> Result<(String, Parameter), String> {
    let (name, value) = text
        .split_once('=')
        .filter(|(name, _)| !name.is_empty())
        .ok_or("write NAME=VALUE, such as radius=500")?;
    let digits = value.strip_prefix('-').unwrap_or(value);
    let is_number = matches!(digits.as_bytes(), [b'1'..=b'9', ..] | [b'0'] | [b'0', b'.', ..]);
    let parameter = match value.strip_prefix('\'').and_then(|rest| rest.strip_suffix('\'')) {
        Some(quoted) => quoted.into(),
        None if is_number && let Ok(integer) = value.parse::<i64>() => integer.into(),
        None if is_number
            && value.contains(['.', 'e'])
            && let Ok(float) = value.parse::<f64>() =>
        {
            float.into()
        }
        None => value.parse::<bool>().map_or_else(|_| value.into(), Parameter::from),
    };
    Ok((name.trim_start_matches('$').to_owned(), parameter))
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Mode {
    Create,
    Append,
    Upsert,
    Replace,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum ReportFormat {
    Text,
    Json,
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
    Tsv,
    Json,
    Geojson,
    Geojsonseq,
    #[value(alias = "geoparquet")]
    Parquet,
    #[value(alias = "flatgeobuf")]
    Fgb,
    #[value(alias = "geopackage")]
    Gpkg,
    Png,
    Svg,
}

impl RowFormat {
    /// `None` for the table, which only this command draws.
    pub fn library_format(self) -> Option<Format> {
        self.to_possible_value()?.get_name().parse().ok()
    }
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
