//! From a Kafka record to a message.
//!
//! As in GeoMesa, the key gives the feature's id, a null value deletes it, and an empty key clears all. A value
//! that starts with a zero byte is Avro in Confluent's framing, and any other is GeoJSON.

use std::collections::HashMap;
use std::sync::Arc;

use kelir_core::{Error, Result};
use rdkafka::message::Headers;
use tokio::runtime::Handle;

use super::Topic;
use super::avro::Layout;
use super::key::KeyReader;
use crate::units::strict_time;
use crate::{Columns, Feature, Message, Value, geojson};

/// The header that holds a message's event time, where its value has no place for one.
pub(super) const TIME_HEADER: &str = "event-time";

/// Damaged messages can name any number of schemas.
const MAX_SCHEMAS: usize = 1024;

pub(super) struct Decoder {
    topic: Topic,
    runtime: Handle,
    keys: KeyReader,
    /// By id, with the reason where one is of no use.
    layouts: HashMap<u32, Result<Arc<Layout>>>,
    newest: Option<(u32, Arc<Layout>)>,
}

/// An [`Error::Data`] concerns one message. Any other, such as a registry that is down, must stop the stream.
pub(super) fn is_dead_letter(error: &Error) -> bool {
    matches!(error, Error::Data(_))
}

impl Decoder {
    pub fn new(topic: &Topic, runtime: &Handle) -> Result<Self> {
        let mut decoder = Self {
            topic: topic.clone(),
            runtime: runtime.clone(),
            keys: KeyReader::new(topic, runtime)?,
            layouts: HashMap::new(),
            newest: None,
        };
        decoder.refresh().map(|()| decoder)
    }

    fn refresh(&mut self) -> Result<()> {
        let latest = self
            .topic
            .registry
            .as_ref()
            .map(|registry| self.runtime.block_on(registry.latest(&self.topic.name)));
        if let Some((id, schema)) = latest.transpose()?.flatten() {
            self.newest = Some((id, Arc::new(Layout::parse(&schema)?)));
        }
        Ok(())
    }

    /// The columns of the topic's newest Avro schema. A GeoJSON topic has none until its features show them.
    pub fn columns(&self) -> Columns {
        self.newest.as_ref().map(|(_, layout)| layout.columns()).unwrap_or_default()
    }

    fn avro(&mut self, id: u32, body: &[u8]) -> Result<Feature> {
        if !self.layouts.contains_key(&id) {
            let unnamed =
                || Error::Query(format!("{} holds Avro; name its registry with ?registry=URL", self.topic));
            let schema =
                self.runtime.block_on(self.topic.registry.as_ref().ok_or_else(unnamed)?.by_id(id))?;
            let schema = schema.ok_or_else(|| Error::Data(format!("the registry has no schema {id}")));
            self.refresh()?;
            if self.layouts.len() >= MAX_SCHEMAS {
                self.layouts.clear();
            }
            self.layouts.insert(id, schema.and_then(|schema| Layout::parse(&schema)).map(Arc::new));
        }
        let own = self.layouts[&id].clone()?;
        match &self.newest {
            Some((newest, layout)) if *newest != id => layout.read_older(body, &own),
            _ => own.read(body),
        }
    }

    /// Returns the id of the record's key, and the message. The two ids differ only under the option `id`.
    pub fn decode(&mut self, record: &impl rdkafka::Message) -> Result<(Option<Arc<str>>, Message)> {
        let key = record.key().map(|key| self.keys.id(key)).transpose()?;
        let message = self.message(key.as_ref(), record)?;
        Ok((key, message))
    }

    fn message(&mut self, key: Option<&Arc<str>>, record: &impl rdkafka::Message) -> Result<Message> {
        let sent = record.timestamp().to_millis().and_then(|milliseconds| milliseconds.checked_mul(1000));
        let header =
            record.headers().and_then(|headers| headers.iter().find(|header| header.key == TIME_HEADER));
        let stated = header.and_then(|header| strict_time(str::from_utf8(header.value?).ok()?));
        let mut feature = match (key, record.payload()) {
            (Some(key), _) if key.is_empty() => {
                let time = if self.topic.layer.is_by_event_time { stated.or(sent) } else { sent };
                return Ok(Message::Clear(time));
            }
            (Some(id), None) => return Ok(Message::Delete(id.clone(), stated.or(sent))),
            (None, None) => return Err(Error::Data("it has neither a key nor a value".into())),
            (_, Some(&[0, a, b, c, d, ref body @ ..])) => {
                self.avro(u32::from_be_bytes([a, b, c, d]), body)?
            }
            (_, Some(json)) => geojson::read(json, || self.columns().crs)?,
        };
        let named = |name: &String| {
            Some(feature.get(name))
                .filter(|value| **value != Value::Null)
                .ok_or_else(|| Error::Data(format!("it has no {name}")))
        };
        let id = self.topic.id.as_ref().map(named).transpose();
        let time = self.topic.time.as_ref().map(|name| {
            named(name)
                .and_then(|time| time.as_time().ok_or_else(|| Error::Data(format!("{time} is no time"))))
        });
        // A hidden feature must not fail, or its dead letter would reveal it.
        let is_hidden = !self.topic.layer.authorizations.allow_any(feature.visibility());
        let (id, time) = match (id, time.transpose()) {
            (id, time) if is_hidden => (id.unwrap_or_default(), time.unwrap_or_default()),
            (id, time) => (id?, time?),
        };
        let id = id.map(|id| id.to_string().into()).or_else(|| key.cloned());
        feature.time = time.or(feature.time).or(stated).or(sent);
        feature.sent = sent;
        feature.id = id.unwrap_or(feature.id);
        if feature.id.is_empty() && !is_hidden {
            Err(Error::Data("it has neither a key nor an id".into()))
        } else {
            Ok(Message::Upsert(feature))
        }
    }
}
