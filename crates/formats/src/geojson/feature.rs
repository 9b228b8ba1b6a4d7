//! The features of a chunk, with their values still as text.

use std::borrow::Cow;
use std::fmt;

use kelir_core::Result;
use serde::Deserialize;
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::split::{Chunk, is_filler};
use crate::input::Input;
use crate::text::{fits_float, line_at};

#[derive(Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

/// A member takes eight times the room of its shortest text.
const MAX_MEMBERS: usize = 100_000;

/// The members of an object, in order. One more than [`MAX_MEMBERS`] stands for any number.
#[derive(Default)]
pub(super) struct Members<'a>(pub Vec<(Cow<'a, str>, &'a str)>);

impl<'a> Visitor<'a> for Members<'a> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some((Text(name), value)) = map.next_entry::<_, &RawValue>()? {
            if !self.is_too_many() {
                self.0.push((name, value.get()));
            }
        }
        Ok(self)
    }
}

impl<'a> Deserialize<'a> for Members<'a> {
    fn deserialize<D: Deserializer<'a>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Members::default())
    }
}

impl<'a> Members<'a> {
    fn is_too_many(&self) -> bool {
        self.0.len() > MAX_MEMBERS
    }

    fn get(&self, wanted: &str) -> Option<&'a str> {
        self.0.iter().rfind(|(name, _)| name.eq_ignore_ascii_case(wanted)).map(|(_, value)| *value)
    }

    fn present(&self, wanted: &str) -> Option<&'a str> {
        self.get(wanted).filter(|value| *value != "null")
    }
}

/// What a string says, or the JSON of any other value. Half of a surrogate pair stays as it is written.
pub(super) fn content(value: &str) -> Cow<'_, str> {
    match value.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
        Some(inner) if inner.contains('\\') => {
            serde_json::from_str::<String>(value).map_or(inner.into(), Cow::Owned)
        }
        Some(inner) => inner.into(),
        None if value.starts_with(['[', '{']) => compact(value).into(),
        None => value.into(),
    }
}

/// Removes the whitespace from JSON, so that an array gives the same text however the file was laid out.
fn compact(json: &str) -> String {
    // The parser makes a float of each number that is no 64-bit integer.
    let is_kept = |number: &str| fits_float(number.as_bytes()) || number.parse::<i64>().is_ok();
    if !json.split(|next: char| !next.is_ascii_digit() && next != '.').all(is_kept) {
        return without_spaces(json);
    }
    let mut text = Vec::new();
    let mut read = serde_json::Deserializer::from_str(json);
    let mut written = serde_json::Serializer::new(&mut text);
    let is_copied = serde_transcode::transcode(&mut read, &mut written).is_ok();
    if is_copied && let Ok(compact) = String::from_utf8(text) { compact } else { json.to_owned() }
}

/// Leaves each string and number as it is written.
fn without_spaces(json: &str) -> String {
    let mut text = String::with_capacity(json.len());
    let mut is_in_string = false;
    let mut is_escaped = false;
    for next in json.chars() {
        if is_in_string || !next.is_ascii_whitespace() {
            text.push(next);
        }
        is_in_string ^= next == '"' && !is_escaped;
        is_escaped = next == '\\' && !is_escaped;
    }
    text
}

pub(super) struct Feature<'a> {
    pub id: Option<&'a str>,
    pub properties: Members<'a>,
    pub geometry: Option<&'a str>,
    pub crs: Option<&'a str>,
}

impl<'a> Feature<'a> {
    fn new(object: Members<'a>, text: &'a str) -> Result<Self, &'static str> {
        let too_many = "it has more than 100000 members or properties";
        if object.is_too_many() {
            return Err(too_many);
        }
        let kind = object.get("type").map(str::to_ascii_lowercase);
        let is_feature = object.get("geometry").is_some() || kind.as_deref() == Some("\"feature\"");
        if !is_feature
            && object.get("coordinates").or(object.get("geometries")).is_none()
            && kind.as_deref().is_none_or(|kind| {
                !["point\"", "linestring\"", "polygon\"", "geometrycollection\""]
                    .iter()
                    .any(|end| kind.ends_with(end))
            })
        {
            return Err("it is neither a feature nor a geometry; Kelir reads GeoJSON, and no other JSON");
        }
        let properties = match object.present("properties") {
            // PHP writes an empty object as an empty array.
            Some(other) if other.starts_with('[') && compact(other) == "[]" => Members::default(),
            Some(text) => serde_json::from_str(text).map_err(|_| "its properties are not an object")?,
            None => Members::default(),
        };
        if properties.is_too_many() {
            return Err(too_many);
        }
        let geometry = if is_feature { object.present("geometry") } else { Some(text) };
        Ok(Self { id: object.present("id"), properties, geometry, crs: object.present("crs") })
    }

    /// The `crs` member of its geometry, which is where `ST_AsGeoJSON` writes one.
    pub fn geometry_crs(&self) -> Option<&'a str> {
        let text = self.geometry.filter(|text| text.contains("\"crs\""))?;
        serde_json::from_str::<Members<'a>>(text).ok()?.present("crs")
    }
}

pub(super) fn features<'a>(input: &Input, chunk: &Chunk, text: &'a str) -> Result<Vec<Feature<'a>>> {
    let mut all = Vec::with_capacity(chunk.features);
    let mut rest = text;
    loop {
        rest = rest.trim_start_matches(|next| u8::try_from(next).is_ok_and(is_filler));
        let mut objects = serde_json::Deserializer::from_str(rest).into_iter::<Members<'a>>();
        let Some(object) = objects.next() else {
            return Ok(all);
        };
        let (own, after) = rest.split_at(objects.byte_offset());
        let (cause, lines) = match object.map(|object| Feature::new(object, own)) {
            Ok(Ok(feature)) => {
                all.push(feature);
                rest = after;
                continue;
            }
            Ok(Err(cause)) => (cause.to_owned(), 0),
            Err(error) => {
                let message = error.to_string();
                (
                    format!(
                        "it is not valid JSON: {}",
                        message.split(" at line ").next().unwrap_or(&message)
                    ),
                    error.line().saturating_sub(1),
                )
            }
        };
        let line = line_at(input, chunk.bytes.start + (text.len() - rest.len()) as u64)? + lines;
        return Err(
            input.error_at(format_args!("feature {}, line {line}", chunk.before + all.len() + 1), cause)
        );
    }
}
