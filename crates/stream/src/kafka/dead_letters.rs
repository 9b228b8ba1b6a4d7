//! Where a message goes that cannot be read or used. The stream goes on.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;

use kelir_core::{Context, Error, Result};
use rdkafka::Message;
use serde_json::{Value as Json, json};

use super::Topic;
use super::client::{OutgoingRecord, Producer};
use crate::Value;

#[derive(Clone)]
pub(super) enum DeadLetters {
    /// Only its place and the reason are told. The message itself stays in its topic.
    Warnings,
    File(PathBuf),
    Topic(String),
}

enum Destination {
    Warnings,
    File(File, PathBuf),
    Topic(Box<Producer>),
}

pub(super) struct DeadLetterQueue {
    destination: Destination,
    source: Topic,
    on_warning: Arc<dyn Fn(&str) + Send + Sync>,
    pub count: u64,
}

fn unwritable(path: &std::path::Path, error: std::io::Error) -> Error {
    Error::Data(format!("cannot write the dead letters to {}: {error}", path.display()))
}

fn text_or_hex(bytes: Option<&[u8]>) -> Json {
    bytes.map_or(Json::Null, |bytes| {
        str::from_utf8(bytes)
            .map_or_else(|_| json!({ "hex": Value::Bytes(bytes.into()).to_string() }), Json::from)
    })
}

impl DeadLetterQueue {
    pub fn open(source: &Topic, context: &Context) -> Result<Self> {
        let destination = match &source.dead_letters {
            DeadLetters::Warnings => Destination::Warnings,
            DeadLetters::File(path) => Destination::File(
                File::options()
                    .create(true)
                    .append(true)
                    .open(path)
                    .map_err(|error| unwritable(path, error))?,
                path.clone(),
            ),
            DeadLetters::Topic(name) if *name == source.name => {
                return Err(Error::Query(format!("{source} cannot take its own dead letters")));
            }
            DeadLetters::Topic(name) => Destination::Topic(Box::new(Producer::new(&source.sibling(name)?)?)),
        };
        Ok(Self { destination, source: source.clone(), on_warning: context.warning_handler(), count: 0 })
    }

    pub fn put(&mut self, message: &impl Message, reason: &Error) -> Result<()> {
        let partition = message.partition();
        let offset = message.offset();
        self.count += 1;
        // A stream of nothing but faults must not drown the terminal.
        if self.count <= 10 || self.count.is_power_of_two() {
            let so_far = if self.count > 1 { format!(" ({} so far)", self.count) } else { String::new() };
            (self.on_warning)(&format!(
                "{}, partition {partition}, offset {offset} is left out{so_far}: {reason}",
                self.source
            ));
        }
        match &mut self.destination {
            Destination::Warnings => Ok(()),
            Destination::File(file, path) => {
                let key = text_or_hex(message.key());
                let value = text_or_hex(message.payload());
                let line = json!({ "version": 1, "topic": self.source.name, "partition": partition, "offset": offset, "reason": reason.to_string(), "key": key, "value": value });
                file.write_all(format!("{line}\n").as_bytes()).map_err(|error| unwritable(path, error))
            }
            Destination::Topic(producer) => {
                let headers = [
                    ("version", "1".to_owned()),
                    ("reason", reason.to_string()),
                    ("origin", format!("{}:{partition}:{offset}", self.source.name)),
                ];
                producer.send(OutgoingRecord {
                    key: message.key(),
                    value: message.payload(),
                    partition: None,
                    headers: &headers,
                })
            }
        }
    }

    pub fn flush(&self) -> Result<()> {
        match &self.destination {
            Destination::Warnings => Ok(()),
            Destination::File(file, path) => file.sync_data().map_err(|error| unwritable(path, error)),
            Destination::Topic(producer) => producer.flush(),
        }
    }
}
