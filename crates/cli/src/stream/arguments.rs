//! The commands and options of `kelir stream`.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Subcommand, ValueEnum};
use kelir::stream::{parse_duration, parse_metres};

use crate::arguments::Session;

#[derive(Subcommand)]
pub enum Task {
    /// Send the rows of any table to a topic
    Produce {
        /// Any source that --table takes, or the name of a table
        source: String,
        /// The topic, as kafka://HOST:PORT/TOPIC?OPTION=VALUE&…
        #[arg(long, value_name = "TOPIC")]
        to: String,
        #[command(flatten)]
        columns: Roles,
        #[command(flatten)]
        session: Session,
    },
    /// Print the messages of a topic
    Listen {
        /// The topic, as kafka://HOST:PORT/TOPIC?OPTION=VALUE&…
        topic: String,
        /// How to print them
        #[arg(long, default_value = "geojson")]
        format: Lines,
        /// End after the messages that are there now
        #[arg(long)]
        until_end: bool,
    },
    /// Manage the Avro schemas of topics
    Schema {
        /// The Confluent Schema Registry
        #[arg(long, value_name = "URL", env = "KELIR_REGISTRY", hide_env_values = true, global = true)]
        registry: Option<String>,
        #[command(subcommand)]
        action: SchemaAction,
    },
    /// Report each pair of different ids that came close in space and time
    Proximity {
        /// The distance on the sphere, such as 500m, 2km or 1nmi
        #[arg(long, value_name = "DISTANCE", value_parser = parse_metres)]
        within: f64,
        /// The time between the two records, such as 30s or 2m
        #[arg(long, value_name = "TIME", value_parser = parse_duration)]
        window: Duration,
        #[command(flatten)]
        flow: Flow,
    },
    /// Report each id that enters or leaves a zone
    Geofence {
        #[command(flatten)]
        zones: ZoneTable,
        /// Forget an id that has been silent for this long
        #[arg(long, value_name = "TIME", default_value = "1d", value_parser = parse_duration)]
        forget: Duration,
        #[command(flatten)]
        flow: Flow,
    },
    /// Count the records in each zone over windows of time
    Windows {
        #[command(flatten)]
        zones: ZoneTable,
        /// The length of a window, such as 10m
        #[arg(long, value_name = "TIME", value_parser = parse_duration)]
        every: Duration,
        /// Also sum these columns
        #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
        sum: Vec<String>,
        #[command(flatten)]
        flow: Flow,
    },
}

#[derive(Subcommand)]
pub enum SchemaAction {
    /// Give a topic a schema, or a newer one that can read what the old one wrote
    Create {
        /// The topic's name
        topic: String,
        /// A file with the Avro schema
        #[arg(long, required_unless_present = "like", conflicts_with = "like")]
        file: Option<PathBuf>,
        /// Make it from the columns of a file
        #[arg(long, value_name = "SOURCE")]
        like: Option<PathBuf>,
        /// With --like, the column of event times
        #[arg(long, value_name = "COLUMN", requires = "like")]
        time: Option<String>,
    },
    /// Name the topics that have one
    List,
    /// Show a topic's columns and its schema
    Describe { topic: String },
    /// Remove all schemas of a topic
    Remove { topic: String },
}

#[derive(Args)]
pub struct Roles {
    /// The column of ids [default: a message's key, or the number of a row]
    #[arg(long, value_name = "COLUMN")]
    pub id: Option<String>,
    /// The column of event times, in whose order a table is replayed [default: a message's own time]
    #[arg(long, value_name = "COLUMN")]
    pub time: Option<String>,
    /// A table's column of labels, such as a&(b|c)
    #[arg(long, value_name = "COLUMN")]
    pub visibility: Option<String>,
    /// Replay a table at this multiple of real time [default: at once]
    #[arg(long, value_name = "MULTIPLE", requires = "time")]
    pub speed: Option<f64>,
}

#[derive(Args)]
pub struct ZoneTable {
    /// The zones: any source that --table takes, or the name of a table
    #[arg(long, value_name = "SOURCE")]
    pub zones: String,
    /// The column that names them
    #[arg(long, value_name = "COLUMN", default_value = "name")]
    pub zone_name: String,
}

#[derive(Args)]
pub struct Flow {
    /// A topic, or a table to replay
    #[arg(long, value_name = "SOURCE")]
    pub from: String,
    #[command(flatten)]
    pub columns: Roles,
    /// A topic, or a .csv or .geojsonl file [default: standard output]
    #[arg(long, value_name = "SINK")]
    pub to: Option<String>,
    /// The form of the results [default: geojson, or by the extension of --to]
    #[arg(long)]
    pub format: Option<Lines>,
    /// How much older than the newest a record may be
    #[arg(long, value_name = "TIME", default_value = "1m", value_parser = parse_duration)]
    pub lateness: Duration,
    /// The authorizations that labels are checked against
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    pub auths: Vec<String>,
    #[command(flatten)]
    pub group: Group,
    #[command(flatten)]
    pub session: Session,
}

#[derive(Args)]
#[command(next_help_heading = "Workers on Kafka")]
pub struct Group {
    /// Workers of one group share the work [default: one for each query, parameters and authorizations]
    #[arg(id = "group", long = "group", value_name = "NAME")]
    pub name: Option<String>,
    /// The topic through which they share it [default: GROUP-keyed]
    #[arg(long, value_name = "NAME")]
    pub keyed_topic: Option<String>,
    /// A partition that is silent for this long no longer holds back event time
    #[arg(long, value_name = "TIME", default_value = "30s", value_parser = parse_duration)]
    pub idle: Duration,
    /// End after so long with nothing to read
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    pub until_quiet: Option<Duration>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Lines {
    Geojson,
    Csv,
}
