//! One layer of a tile in Protocol Buffers, by version 2.1 of the specification.

use std::collections::HashMap;

use prost::encoding::{self as proto, WireType};
use serde_json::Value as Json;

use super::commands::Commands;
use super::refuse;
use crate::{Body, Result};

// The numbers of the fields in `vector_tile.proto`.
const TILE_LAYER: u32 = 3;
const LAYER_NAME: u32 = 1;
const LAYER_FEATURE: u32 = 2;
const LAYER_KEY: u32 = 3;
const LAYER_VALUE: u32 = 4;
const LAYER_EXTENT: u32 = 5;
const LAYER_VERSION: u32 = 15;
const FEATURE_ID: u32 = 1;
const FEATURE_TAGS: u32 = 2;
const FEATURE_TYPE: u32 = 3;
const FEATURE_GEOMETRY: u32 = 4;
const VALUE_STRING: u32 = 1;
const VALUE_FLOAT: u32 = 2;
const VALUE_DOUBLE: u32 = 3;
const VALUE_UNSIGNED: u32 = 5;
const VALUE_SIGNED: u32 = 6;
const VALUE_BOOL: u32 = 7;

/// The value of a property.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Value<'a> {
    /// A string.
    Text(&'a str),
    /// A number in single precision.
    Float(f32),
    /// A number in double precision.
    Double(f64),
    /// A whole number.
    Integer(i64),
    /// True or false.
    Boolean(bool),
}

impl Value<'_> {
    fn encode(self) -> Vec<u8> {
        let mut out = Vec::new();
        match self {
            Value::Text(text) => write_bytes(VALUE_STRING, text.as_bytes(), &mut out),
            Value::Float(number) => proto::float::encode(VALUE_FLOAT, &number, &mut out),
            Value::Double(number) => proto::double::encode(VALUE_DOUBLE, &number, &mut out),
            Value::Integer(number) => match u64::try_from(number) {
                Ok(unsigned) => proto::uint64::encode(VALUE_UNSIGNED, &unsigned, &mut out),
                Err(_) => proto::sint64::encode(VALUE_SIGNED, &number, &mut out),
            },
            Value::Boolean(truth) => proto::bool::encode(VALUE_BOOL, &truth, &mut out),
        }
        out
    }
}

/// Builds a tile of one layer. Such tiles can be concatenated into a tile of several layers.
///
/// Add the properties of a feature, and then the feature.
#[derive(Debug, Default)]
pub struct LayerWriter {
    name: String,
    extent: u32,
    // The encoded fields of the layer.
    features: Vec<u8>,
    keys: Vec<u8>,
    values: Vec<u8>,
    key_count: u32,
    key_numbers: HashMap<String, u32>,
    value_numbers: HashMap<Vec<u8>, u32>,
    /// The numbers of the key and the value of each property of the next feature.
    tags: Vec<u32>,
}

impl LayerWriter {
    /// A layer whose geometry has `extent` cells along each side of the tile.
    pub fn new(name: &str, extent: u32) -> Self {
        Self { name: name.to_owned(), extent, ..Self::default() }
    }

    /// Adds the name of a property, and returns its number.
    pub fn add_key(&mut self, name: &str) -> u32 {
        let number = self.key_count;
        self.key_count += 1;
        self.key_numbers.insert(name.to_owned(), number);
        write_bytes(LAYER_KEY, name.as_bytes(), &mut self.keys);
        number
    }

    /// Gives the next feature a property. `key` is from [`LayerWriter::add_key`].
    pub fn add_property(&mut self, key: u32, value: Value<'_>) {
        let next = self.value_numbers.len() as u32;
        let number = *self.value_numbers.entry(value.encode()).or_insert_with_key(|encoded| {
            write_bytes(LAYER_VALUE, encoded, &mut self.values);
            next
        });
        self.tags.extend([key, number]);
    }

    /// Gives the next feature the strings, numbers and booleans of a JSON object. Other JSON adds nothing.
    pub fn add_json_properties(&mut self, json: &str) -> Result<()> {
        let members = match serde_json::from_str::<Json>(json) {
            Ok(Json::Object(members)) => members,
            Ok(_) => return Ok(()),
            Err(cause) => return refuse(format!("the properties cannot be read: {cause}")),
        };
        for (name, value) in &members {
            let key = self.key_numbers.get(name).copied().unwrap_or_else(|| self.add_key(name));
            match value {
                Json::String(text) => self.add_property(key, Value::Text(text)),
                Json::Bool(truth) => self.add_property(key, Value::Boolean(*truth)),
                Json::Number(number) => self.add_property(key, json_number(number)),
                _ => {}
            }
        }
        Ok(())
    }

    /// Adds a feature whose geometry is in the tile's coordinates, with the properties added since the last one.
    pub fn add_feature(&mut self, id: Option<u64>, geometry: &Body) -> Result<()> {
        let tags = std::mem::take(&mut self.tags);
        let commands = Commands::of(geometry)?;
        let mut feature = Vec::new();
        if let Some(id) = id {
            proto::uint64::encode(FEATURE_ID, &id, &mut feature);
        }
        proto::uint32::encode_packed(FEATURE_TAGS, &tags, &mut feature);
        proto::uint32::encode(FEATURE_TYPE, &(u32::from(geometry.dimension()) + 1), &mut feature);
        proto::uint32::encode_packed(FEATURE_GEOMETRY, &commands.integers, &mut feature);
        write_bytes(LAYER_FEATURE, &feature, &mut self.features);
        Ok(())
    }

    /// The bytes of the tile. There are none if it has no features.
    pub fn finish(self) -> Vec<u8> {
        let mut tile = Vec::new();
        if self.features.is_empty() {
            return tile;
        }
        let mut layer = Vec::new();
        write_bytes(LAYER_NAME, self.name.as_bytes(), &mut layer);
        layer.extend(self.features);
        layer.extend(self.keys);
        layer.extend(self.values);
        proto::uint32::encode(LAYER_EXTENT, &self.extent, &mut layer);
        proto::uint32::encode(LAYER_VERSION, &2, &mut layer);
        write_bytes(TILE_LAYER, &layer, &mut tile);
        tile
    }
}

/// As in PostGIS, a number that is very near an integer becomes one.
fn json_number(number: &serde_json::Number) -> Value<'static> {
    let double = number.as_f64().unwrap_or_default();
    let integer = number.as_i64().unwrap_or(double as i64);
    if (double - integer as f64).abs() > f64::from(f32::EPSILON) {
        Value::Double(double)
    } else {
        Value::Integer(integer)
    }
}

fn write_bytes(field: u32, bytes: &[u8], out: &mut Vec<u8>) {
    proto::encode_key(field, WireType::LengthDelimited, out);
    proto::encode_varint(bytes.len() as u64, out);
    out.extend_from_slice(bytes);
}
