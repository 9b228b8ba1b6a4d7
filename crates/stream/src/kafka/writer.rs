//! A topic as a sink.

use std::borrow::Cow;
use std::time::Duration;

use kelir_core::{Error, Result, Wait};

use super::Topic;
use super::avro::{Layout, schema_for};
use super::client::{OutgoingRecord, Producer, on_thread};
use super::decoder::TIME_HEADER;
use super::key::KeyFormat;
use crate::units::time_text;
use crate::{Columns, Feature, Message, Sink, geojson};

struct Writer {
    producer: Producer,
    /// Known once it has seen the columns.
    avro: Option<(u32, Layout)>,
}

impl Topic {
    /// A sink that sends to it. Avro is written with the topic's newest schema, or else with one that is made
    /// from the columns and registered.
    pub async fn sink(&self) -> Result<Box<dyn Sink>> {
        let topic = self.clone();
        on_thread(move |_| Ok(Box::new(Writer { producer: Producer::new(&topic)?, avro: None }) as _)).await
    }
}

impl Writer {
    fn schema(&self, columns: &Columns) -> Result<(u32, Layout)> {
        let topic = &self.producer.topic;
        let registry = topic
            .registry
            .as_ref()
            .ok_or_else(|| Error::Query(format!("{topic}: Avro needs ?registry=URL")))?;
        let found = async {
            let own = schema_for(columns, topic.time.as_deref());
            match registry.latest(&topic.name).await? {
                Some(latest) => Ok::<_, Error>(latest),
                None => Ok((registry.create(&topic.name, &own).await?, own)),
            }
        };
        // A sink may be called on a runtime's only thread, so the request gets a thread and a runtime of its own.
        let found = std::thread::scope(|scope| scope.spawn(|| found.wait()).join());
        let (id, schema) = found.map_err(|_| Error::internal("asking the registry panicked"))??;
        Ok((id, Layout::parse(&schema)?))
    }

    fn encode(&self, feature: &Feature) -> Result<Vec<u8>> {
        let Some((id, layout)) = &self.avro else {
            return geojson::write(feature).map(String::into_bytes);
        };
        let mut bytes = [&[0], &id.to_be_bytes()[..]].concat();
        layout.write(feature, &mut bytes).map(|()| bytes)
    }
}

impl Sink for Writer {
    fn write(&mut self, columns: &Columns, messages: &[Message]) -> Result<()> {
        if !self.producer.topic.writes_avro {
            columns.check_lon_lat("GeoJSON")?;
        } else if self.avro.is_none() {
            self.avro = Some(self.schema(columns)?);
        }
        for message in messages {
            let (key, value, time) = match message {
                Message::Upsert(feature) => (feature.id(), Some(self.encode(feature)?), feature.time),
                Message::Delete(id, time) => (&**id, None, *time),
                Message::Clear(time) => ("", None, *time),
            };
            if key.is_empty() && !matches!(message, Message::Clear(_)) {
                return Err(Error::Data(
                    "a feature has an empty id, which as a key would clear the topic's layer".into(),
                ));
            }
            let format = self.producer.topic.key_format.unwrap_or(KeyFormat::Text);
            let key = if key.is_empty() { Cow::default() } else { format.write(key)? };
            let headers = Vec::from_iter(time.map(|time| (TIME_HEADER, time_text(time))));
            self.producer.send(OutgoingRecord {
                key: Some(&*key),
                value: value.as_deref(),
                partition: None,
                headers: &headers,
            })?;
        }
        self.producer.wait(Duration::ZERO)
    }

    fn flush(&mut self) -> Result<()> {
        self.producer.flush()
    }
}
