//! Google's encoded polylines: differences of latitude and longitude, five bits to a character.

use crate::error::malformed;
use crate::{Body, GeometryError, Kind, Result, Vertex, Xy};

/// It is added to each group of bits to make it printable.
const OFFSET: u8 = 63;
/// The bit that says that another group follows.
const CONTINUES: u8 = 0x20;
/// The format holds 32 bits, one of which is the sign.
const MAX_DIFFERENCE: f64 = (1 << 30) as f64;

/// Encodes a line or a multipoint, rounded to so many `decimals`.
pub fn write(body: &Body, decimals: i32) -> Result<String> {
    if !matches!(body.kind(), Kind::LineString | Kind::MultiPoint) {
        let kind = body.kind().name();
        return Err(GeometryError::Argument(format!(
            "it needs a LineString or a MultiPoint, but got a {kind}"
        )));
    }
    let scale = 10f64.powi(decimals);
    let mut text = String::new();
    let mut previous = [0.0; 2];
    for vertex in body.paths().into_iter().flatten() {
        for (value, previous) in [vertex.y, vertex.x].into_iter().zip(&mut previous) {
            let rounded = (value * scale).round();
            let difference = rounded - *previous;
            if !(-MAX_DIFFERENCE..MAX_DIFFERENCE).contains(&difference) {
                return Err(GeometryError::Argument(format!(
                    "{value} does not fit with {decimals} decimals"
                )));
            }
            write_difference(difference as i32, &mut text);
            *previous = rounded;
        }
    }
    Ok(text)
}

fn write_difference(difference: i32, text: &mut String) {
    let mut bits = ((difference << 1) ^ (difference >> 31)) as u32;
    while bits >= u32::from(CONTINUES) {
        text.push(char::from((((bits & 0x1F) as u8) | CONTINUES) + OFFSET));
        bits >>= 5;
    }
    text.push(char::from(bits as u8 + OFFSET));
}

/// Decodes a line whose coordinates have so many `decimals`. As in PostGIS, a repeated vertex is dropped.
pub fn read(text: &str, decimals: i32) -> Result<Body> {
    let scale = 10f64.powi(decimals);
    let mut bytes = text.bytes();
    let mut line = Vec::new();
    let mut latitude = 0.0;
    let mut longitude = 0.0;
    while bytes.len() > 0 {
        latitude += read_difference(&mut bytes)?;
        longitude += read_difference(&mut bytes)?;
        line.push(Vertex::from(Xy::new(longitude / scale, latitude / scale)));
    }
    line.dedup_by_key(|vertex| (vertex.x, vertex.y));
    Ok(Body::Line(line))
}

fn read_difference(bytes: &mut impl Iterator<Item = u8>) -> Result<f64> {
    let mut bits = 0i64;
    for shift in (0..35).step_by(5) {
        let Some(byte @ OFFSET..=126) = bytes.next() else { break };
        let group = byte - OFFSET;
        bits |= i64::from(group & 0x1F) << shift;
        if group & CONTINUES == 0 {
            return Ok(((bits >> 1) ^ -(bits & 1)) as f64);
        }
    }
    malformed("the text is not an encoded polyline")
}
