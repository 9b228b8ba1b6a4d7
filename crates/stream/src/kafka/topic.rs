//! A topic's address, with all its options.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use kelir_core::plugin::did_you_mean;
use kelir_core::{Error, Result};

use super::Schemas;
use super::dead_letters::DeadLetters;
use super::key::KeyFormat;
use crate::{Authorizations, LayerOptions, SpatialIndex, parse_duration};

const OPTIONS: [&str; 15] = [
    "id",
    "key",
    "time",
    "registry",
    "encoding",
    "auths",
    "from",
    "expire",
    "order",
    "index",
    "cell",
    "indexed",
    "dead-letters",
    "dead-letter-topic",
    "config",
];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Start {
    Beginning,
    End,
    Ago(Duration),
}

/// A Kafka topic, with the options for reading or writing it. Displays as its address without the options,
/// which may hold a password.
///
/// ```
/// let topic: kelir_stream::Topic = "kafka://one:9092,two:9092/ships?order=event-time&sasl.password=x".parse()?;
/// assert_eq!(topic.with("expire", "10m")?.to_string(), "kafka://one:9092,two:9092/ships");
/// # Ok::<(), kelir_core::Error>(())
/// ```
#[derive(Clone)]
pub struct Topic {
    pub(super) brokers: String,
    pub(super) name: String,
    /// For librdkafka.
    pub(super) settings: Vec<(String, String)>,
    pub(super) id: Option<String>,
    pub(super) key_format: Option<KeyFormat>,
    pub(super) time: Option<String>,
    pub(super) registry: Option<Schemas>,
    pub(super) writes_avro: bool,
    pub(super) start: Start,
    pub(super) layer: LayerOptions,
    pub(super) dead_letters: DeadLetters,
}

fn check_name(name: &str) -> Option<String> {
    let is_legal = |character: char| character.is_ascii_alphanumeric() || "._-".contains(character);
    (!name.is_empty() && name.len() < 250 && name.chars().all(is_legal)).then(|| name.to_owned())
}

impl FromStr for Topic {
    type Err = Error;

    fn from_str(address: &str) -> Result<Self> {
        let (place, options) = address.split_once('?').unwrap_or((address, ""));
        let parts = place.strip_prefix("kafka://").and_then(|rest| rest.split_once('/'));
        let parts = parts.filter(|(brokers, _)| !brokers.is_empty() && !brokers.contains('@'));
        let (brokers, name) = parts.and_then(|(brokers, name)| Some((brokers, check_name(name)?))).ok_or_else(|| {
            Error::Query("write a topic as kafka://HOST:PORT/TOPIC?OPTION=VALUE&…, with letters, digits, . _ and - in its name".into())
        })?;
        let topic = Self {
            brokers: brokers.to_owned(),
            name,
            settings: Vec::new(),
            id: None,
            key_format: None,
            time: None,
            registry: None,
            writes_avro: false,
            start: Start::Beginning,
            layer: LayerOptions::default(),
            dead_letters: DeadLetters::Warnings,
        };
        let options = options.replace('+', "%2B");
        let mut follows_secret = false;
        url::form_urlencoded::parse(options.as_bytes()).try_fold(topic, |topic, (name, value)| {
            let is_secret = name.contains("password") || name.contains("secret");
            match std::mem::replace(&mut follows_secret, is_secret) {
                // An unknown option after a password may be the rest of that password, and must not be shown.
                true if !OPTIONS.contains(&&*name) && (!name.contains('.') || value.is_empty()) => {
                    Err(Error::Query(
                        "what follows the password is no option of a topic; write & in a password as %26"
                            .into(),
                    ))
                }
                _ => topic.with(&name, &value),
            }
        })
    }
}

impl fmt::Display for Topic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "kafka://{}/{}", self.brokers, self.name)
    }
}

impl fmt::Debug for Topic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Topic {
    /// Sets an option, as its address can. A name with a dot in it is a setting of librdkafka.
    pub fn with(mut self, option: &str, value: &str) -> Result<Self> {
        let list = value.split(',').filter(|item| !item.is_empty());
        let layer = self.layer.clone();
        let takes = |what: &str| {
            Error::Query(format!("the option {option} of a topic takes {what}, not \"{value}\""))
        };
        match (option, value) {
            _ if option.contains('.') => self.settings.push((option.to_owned(), value.to_owned())),
            ("id", _) => self.id = Some(value.to_owned()),
            ("key", _) => {
                self.key_format =
                    Some(KeyFormat::named(value).ok_or_else(|| takes("text, int, long or avro"))?)
            }
            ("time", _) => self.time = Some(value.to_owned()),
            ("registry", _) => self.registry = Some(Schemas::at(value)?),
            ("encoding", "avro" | "geojson") => self.writes_avro = value == "avro",
            ("encoding", _) => return Err(takes("geojson or avro")),
            ("auths", _) => self.layer = layer.with_authorizations(Authorizations::new(list)),
            ("from", "beginning") => self.start = Start::Beginning,
            ("from", "end") => self.start = Start::End,
            ("from", _) => {
                self.start = Start::Ago(
                    parse_duration(value).map_err(|_| takes("beginning, end, or a time such as 10m"))?,
                )
            }
            ("expire", _) => self.layer = layer.with_expiry(parse_duration(value)?),
            ("order", "event-time" | "arrival") => self.layer.is_by_event_time = value == "event-time",
            ("order", _) => return Err(takes("arrival or event-time")),
            ("index", "tree") => self.layer = layer.with_index(SpatialIndex::Tree),
            ("index", "grid") => {}
            ("index", _) => return Err(takes("grid or tree")),
            ("cell", _) => {
                self.layer =
                    layer.with_index(SpatialIndex::Grid(value.parse().map_err(|_| takes("a number"))?))
            }
            ("indexed", _) => self.layer = list.fold(layer, LayerOptions::with_index_on),
            ("dead-letters", _) => self.dead_letters = DeadLetters::File(value.into()),
            ("dead-letter-topic", _) => {
                self.dead_letters =
                    DeadLetters::Topic(check_name(value).ok_or_else(|| takes("a topic's name"))?)
            }
            ("config", _) => self.settings.extend(settings_in(value)?),
            _ => {
                return Err(Error::Query(format!(
                    "a topic has no option {option}{}",
                    did_you_mean(option, OPTIONS)
                )));
            }
        }
        Ok(self)
    }

    /// The topic's name, without the brokers.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The topic's schema registry, if it has one.
    pub fn schemas(&self) -> Option<&Schemas> {
        self.registry.as_ref()
    }

    /// Another topic of the same brokers.
    pub(super) fn sibling(&self, name: &str) -> Result<Self> {
        let name =
            check_name(name).ok_or_else(|| Error::Query(format!("{name} cannot be the name of a topic")))?;
        Ok(Self { name, ..self.clone() })
    }

    pub(super) fn fault(&self, cause: impl fmt::Display) -> Error {
        Error::Engine(format!("{self}: {cause}"))
    }
}

/// A file of `name=value` lines, which keeps a password off the command line.
fn settings_in(path: &str) -> Result<Vec<(String, String)>> {
    let text = std::fs::read_to_string(path)
        .map_err(|error| Error::Query(format!("cannot read {path}: {error}")))?;
    let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim).enumerate();
    let setting = |(i, line): (usize, &str)| {
        let (name, value) = line
            .split_once('=')
            .ok_or_else(|| Error::Query(format!("{path}, line {}: write name=value", i + 1)))?;
        Ok((name.trim().to_owned(), value.trim().to_owned()))
    };
    lines.filter(|(_, line)| !line.is_empty() && !line.starts_with('#')).map(setting).collect()
}
