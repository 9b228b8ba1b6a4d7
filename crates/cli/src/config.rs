//! `kelir.toml`, which names tables and servers.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use kelir::ReadOptions;
use serde::Deserialize;

use crate::Failure;
use crate::arguments::ReadOption;

const VERSION: i64 = 1;
const DEFAULT_FILE: &str = "kelir.toml";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ConfigFile {
    #[serde(rename = "version")]
    _version: Option<i64>,
    #[serde(default)]
    servers: BTreeMap<String, String>,
    #[serde(default)]
    tables: toml::Table,
}

#[derive(Clone)]
pub struct TableEntry {
    pub source: String,
    pub options: Vec<ReadOption>,
}

/// The configured servers and tables, keyed by their names in lower case.
#[derive(Default)]
pub struct Config {
    pub servers: BTreeMap<String, String>,
    pub tables: BTreeMap<String, TableEntry>,
}

fn plain(value: &toml::Value) -> Option<String> {
    match value {
        toml::Value::String(text) => Some(text.clone()),
        toml::Value::Integer(number) => Some(number.to_string()),
        toml::Value::Array(items) => Some(items.iter().map(plain).collect::<Option<Vec<_>>>()?.join(",")),
        _ => None,
    }
}

/// Parses one table's entry. A relative path is resolved against `folder`, which holds the config file.
fn entry(written: &toml::Value, folder: &Path) -> Result<TableEntry, String> {
    let source = written.get("source").unwrap_or(written).as_str().ok_or("it needs a source, as text")?;
    let mut options = Vec::new();
    for (name, value) in written.as_table().into_iter().flatten().filter(|(name, _)| *name != "source") {
        let value = plain(value).ok_or_else(|| format!("{name} must be text, a number or a list"))?;
        ReadOptions::default().with(name, &value).map_err(|error| error.to_string())?;
        options.push(ReadOption { table: None, name: name.clone(), value });
    }
    let is_path = !source.starts_with("pg:") && !source.contains("://") && source != "-";
    Ok(TableEntry {
        source: if is_path { folder.join(source).display().to_string() } else { source.to_owned() },
        options,
    })
}

impl Config {
    /// Loads `file`, or else `kelir.toml` in the working folder if it exists.
    pub fn load(file: Option<PathBuf>) -> Result<Self, Failure> {
        let Some(file) =
            file.or_else(|| Some(PathBuf::from(DEFAULT_FILE)).filter(|default| default.exists()))
        else {
            return Ok(Self::default());
        };
        let text = std::fs::read_to_string(&file).map_err(|error| error.to_string());
        let config = text.and_then(|text| {
            Self::parse(text.trim_start_matches('\u{feff}'), file.parent().unwrap_or(&file))
        });
        config.map_err(|cause| Failure::Query(format!("{}: {cause}", file.display())))
    }

    fn parse(text: &str, folder: &Path) -> Result<Self, String> {
        // The `toml` crate's message quotes the line, which may hold a password.
        let invalid = |error: toml::de::Error| {
            let line = error
                .span()
                .and_then(|span| text.get(..span.start))
                .map_or(1, |before| before.split('\n').count());
            format!("line {line}: {}", error.message().split(" \"").next().unwrap_or_default())
        };
        let version = toml::from_str::<toml::Table>(text)
            .map_err(invalid)?
            .get("version")
            .and_then(toml::Value::as_integer);
        if let Some(later) = version.filter(|version| *version != VERSION) {
            return Err(format!("it is of version {later}, and this Kelir reads version {VERSION}"));
        }
        let ConfigFile { servers, tables, .. } = toml::from_str(text).map_err(invalid)?;
        let table = |(name, written): (&String, _)| {
            entry(written, folder)
                .map(|entry| (name.to_lowercase(), entry))
                .map_err(|cause| format!("the table {name}: {cause}"))
        };
        Ok(Self {
            servers: servers.into_iter().map(|(name, url)| (name.to_lowercase(), url)).collect(),
            tables: tables.iter().map(table).collect::<Result<_, _>>()?,
        })
    }
}
