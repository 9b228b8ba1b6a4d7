//! The id that a message's key stands for.
//!
//! Nothing in a key says which serializer wrote it, so a topic has one format of keys. A key in that format
//! gives its value, and any other gives `\x` and its bytes in hexadecimal. Every key thus has an id of its own:
//! Java's `Integer` 42, its `Long` 42 and the text `42` stay three features.

use std::borrow::Cow;
use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use kelir_core::{Error, Result};
use tokio::runtime::Handle;

use super::avro::KeySchema;
use super::{Schemas, Topic};
use crate::Value;

const HEX_PREFIX: &str = r"\x";

/// Damaged keys can name any number of schemas.
const MAX_SCHEMAS: usize = 1024;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum KeyFormat {
    Text,
    /// Four bytes, big-endian, as Java's `IntegerSerializer` writes.
    Int,
    /// Eight bytes, big-endian, as Java's `LongSerializer` writes.
    Long,
    /// In Confluent's framing.
    Avro,
}

impl KeyFormat {
    const ALL: [Self; 4] = [Self::Text, Self::Int, Self::Long, Self::Avro];

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|format| format.name() == name)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Text => "text",
            Self::Int => "int",
            Self::Long => "long",
            Self::Avro => "avro",
        }
    }

    /// The key that is read back as `id`.
    pub fn write(self, id: &str) -> Result<Cow<'_, [u8]>> {
        let key = match self {
            Self::Text => return Ok(escaped_key(id).map_or(Cow::Borrowed(id.as_bytes()), Cow::Owned)),
            Self::Int => exactly::<i32>(id).map(|number| number.to_be_bytes().to_vec()),
            Self::Long => exactly::<i64>(id).map(|number| number.to_be_bytes().to_vec()),
            Self::Avro => {
                return Err(Error::Query("Avro keys are only read; write with key=text, int or long".into()));
            }
        };
        key.map(Cow::Owned).ok_or_else(|| {
            Error::Data(format!("the id {id} does not fit key={}; write with key=text", self.name()))
        })
    }
}

/// `007` and `+7` are other ids than `7`.
fn exactly<T: std::str::FromStr + ToString>(id: &str) -> Option<T> {
    let number: T = id.parse().ok()?;
    let text = number.to_string();
    (text == id).then_some(number)
}

fn to_hex(key: &[u8]) -> String {
    format!("{HEX_PREFIX}{}", Value::Bytes(key.into()))
}

fn from_hex(id: &str) -> Option<Vec<u8>> {
    let digit = |digit: u8| match digit {
        b'0'..=b'9' => Some(digit - b'0'),
        b'a'..=b'f' => Some(digit - b'a' + 10),
        _ => None,
    };
    let (pairs, rest) = id.strip_prefix(HEX_PREFIX)?.as_bytes().as_chunks::<2>();
    if !rest.is_empty() {
        return None;
    }
    pairs.iter().map(|&[high, low]| Some(digit(high)? * 16 + digit(low)?)).collect()
}

/// The key that is no text and has this id, if there is one.
fn escaped_key(id: &str) -> Option<Vec<u8>> {
    from_hex(id).filter(|key| as_text(key).is_none())
}

/// `None` for binary data, and for text that spells the id of another key.
fn as_text(key: &[u8]) -> Option<&str> {
    let text = str::from_utf8(key).ok()?;
    let is_binary = key.iter().any(|byte| byte.is_ascii_control() && !byte.is_ascii_whitespace());
    (!is_binary && escaped_key(text).is_none()).then_some(text)
}

pub(super) struct KeyReader {
    topic: String,
    registry: Option<Schemas>,
    runtime: Handle,
    /// Unless the user names it, it is settled at the first key. The schema of that is registered by then.
    format: Option<KeyFormat>,
    /// By id; `None` where the registry has no Avro schema.
    schemas: HashMap<u32, Option<KeySchema>>,
    /// Whether the first Avro key was text. The string `1` of one schema must not meet the number of another.
    is_avro_text: Option<bool>,
}

impl KeyReader {
    pub fn new(topic: &Topic, runtime: &Handle) -> Result<Self> {
        if topic.key_format == Some(KeyFormat::Avro) && topic.registry.is_none() {
            return Err(Error::Query(format!("{topic}: key=avro needs ?registry=URL")));
        }
        Ok(Self {
            topic: topic.name.clone(),
            registry: topic.registry.clone(),
            runtime: runtime.clone(),
            format: topic.key_format,
            schemas: HashMap::new(),
            is_avro_text: None,
        })
    }

    /// The id of `key`, which is empty only for an empty key. Fails only if the registry does.
    pub fn id(&mut self, key: &[u8]) -> Result<Arc<str>> {
        if key.is_empty() {
            return Ok("".into());
        }
        let id: Option<Arc<str>> = match self.format()? {
            KeyFormat::Text => as_text(key).map(Arc::from),
            KeyFormat::Int => key.try_into().ok().map(|bytes| i32::from_be_bytes(bytes).to_string().into()),
            KeyFormat::Long => key.try_into().ok().map(|bytes| i64::from_be_bytes(bytes).to_string().into()),
            KeyFormat::Avro => self.avro(key)?.map(Arc::from),
        };
        Ok(id.unwrap_or_else(|| to_hex(key).into()))
    }

    fn format(&mut self) -> Result<KeyFormat> {
        if let Some(format) = self.format {
            return Ok(format);
        }
        let has_schema = match &self.registry {
            Some(registry) => self.runtime.block_on(registry.has_key_schema(&self.topic))?,
            None => false,
        };
        Ok(*self.format.insert(if has_schema { KeyFormat::Avro } else { KeyFormat::Text }))
    }

    fn avro(&mut self, key: &[u8]) -> Result<Option<String>> {
        let (&[0, a, b, c, d, ref body @ ..], Some(registry)) = (key, &self.registry) else {
            return Ok(None);
        };
        let schema_id = u32::from_be_bytes([a, b, c, d]);
        if self.schemas.len() > MAX_SCHEMAS {
            self.schemas.clear();
        }
        let schema = match self.schemas.entry(schema_id) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(unknown) => {
                let text = self.runtime.block_on(registry.by_id(schema_id))?;
                unknown.insert(text.as_deref().and_then(KeySchema::parse))
            }
        };
        let Some(schema) = schema else { return Ok(None) };
        let Some(id) = schema.read(body) else { return Ok(None) };
        let is_like_first = *self.is_avro_text.get_or_insert(schema.is_text()) == schema.is_text();
        Ok((is_like_first && !id.is_empty() && !id.starts_with(HEX_PREFIX)).then_some(id))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_key_is_written_back_from_its_id() {
        let cases: [(&[u8], &str); 7] = [
            (b"42", "42"),
            ("Łódź\t1".as_bytes(), "Łódź\t1"),
            (b"\0\0\0\x2a", r"\x0000002a"),
            (b"\xff", r"\xff"),
            (br"\xff", r"\x5c786666"),
            (br"\x41", r"\x41"),
            (br"\xFF", r"\xFF"),
        ];
        for (key, id) in cases {
            assert_eq!(as_text(key).map_or_else(|| to_hex(key), str::to_owned), id);
            assert_eq!(&*KeyFormat::Text.write(id).unwrap(), key);
        }
        assert_eq!(&*KeyFormat::Int.write("-2").unwrap(), b"\xff\xff\xff\xfe");
        assert!(KeyFormat::Int.write("2147483648").is_err() && KeyFormat::Long.write("007").is_err());
    }
}
