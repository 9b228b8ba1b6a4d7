//! A feature as GeoJSON. Its label is the member `visibility`.

use kelir_core::Result;
use kelir_geometry::Geometry;
use kelir_geometry::encoding::{Precision, geojson};
use serde_json::{Map, Value as Json};

use crate::{Feature, Value, data_error};

fn json_of(value: &Value) -> Json {
    match value {
        Value::Null => Json::Null,
        Value::Boolean(value) => (*value).into(),
        Value::Integer(value) => (*value).into(),
        Value::Float(value) if value.is_finite() => (*value).into(),
        other => other.to_string().into(),
    }
}

pub(crate) fn write(feature: &Feature) -> Result<String> {
    let mut text = format!(r#"{{"type":"Feature","id":{},"geometry":"#, Json::from(feature.id()));
    match feature.wkb() {
        Some(wkb) => {
            geojson::write(&Geometry::from_wkb(wkb).map_err(data_error)?, None, Precision::Exact, &mut text)
        }
        None => text.push_str("null"),
    }
    let properties: Map<_, _> =
        feature.properties.iter().map(|(name, value)| (name.to_string(), json_of(value))).collect();
    text += &format!(r#","properties":{}"#, Json::Object(properties));
    text.extend(feature.visibility().map(|label| format!(r#","visibility":{}"#, Json::from(label))));
    Ok(text + "}")
}

#[cfg(feature = "kafka")]
pub(crate) fn value_of(json: Json) -> Value {
    match json {
        Json::Null => Value::Null,
        Json::Bool(value) => value.into(),
        Json::Number(number) if let Some(integer) = number.as_i64() => integer.into(),
        Json::Number(number) if number.is_f64() => number.as_f64().map_or(Value::Null, Value::Float),
        Json::String(text) => crate::units::strict_time(&text).map_or_else(|| text.into(), Value::Time),
        other => other.to_string().into(),
    }
}

/// serde_json rounds an integer beyond 64 bits to a float. This puts the digits of each such member of `object`
/// back, as text. `source` gives the object as it was written.
#[cfg(feature = "kafka")]
fn restore_integers<'a>(object: &mut Map<String, Json>, source: impl Fn() -> Option<&'a [u8]>) {
    let is_huge =
        |value: &Json| value.is_f64() && value.as_f64().is_some_and(|it| it.abs() >= i64::MAX as f64);
    if !object.values().any(is_huge) {
        return;
    }
    for (name, text) in source().map(raw_members).unwrap_or_default() {
        if let Some(value) = object.get_mut(&name)
            && is_huge(value)
            && !text.get().contains(['.', 'e', 'E'])
        {
            *value = text.get().into();
        }
    }
}

#[cfg(feature = "kafka")]
fn raw_members(object: &[u8]) -> std::collections::HashMap<String, &serde_json::value::RawValue> {
    serde_json::from_slice(object).unwrap_or_default()
}

/// Parses a feature, whose id is empty if the message has none. Fails if it names a CRS other than the
/// stream's `own`.
#[cfg(feature = "kafka")]
pub(crate) fn read(bytes: &[u8], own: impl Fn() -> Option<kelir_geometry::Crs>) -> Result<Feature> {
    use kelir_core::Error;
    use kelir_geometry::Crs;

    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    let json = serde_json::from_slice(bytes)
        .map_err(|error| Error::Data(format!("it is neither JSON nor Avro: {error}")))?;
    let mut members: Map<_, _> = match json {
        Json::Object(members) if members.get("type").is_some_and(|kind| kind == "Feature") => members,
        _ => return Err(Error::Data("it is JSON, but not a GeoJSON Feature".into())),
    };
    restore_integers(&mut members, || Some(bytes));
    if let Some(Json::Object(properties)) = members.get_mut("properties") {
        restore_integers(properties, || {
            raw_members(bytes).remove("properties").map(|raw| raw.get().as_bytes())
        });
    }
    let named = [members.get("crs"), members.get("geometry").and_then(|geometry| geometry.get("crs"))];
    let differs = |crs: &Crs| own().is_some_and(|own| own != *crs);
    if let Some(other) = named.into_iter().flatten().filter_map(Crs::from_geojson_member).find(differs) {
        return Err(Error::Data(format!("it is in {other}, and the stream in another CRS")));
    }
    let mut take = |name| members.remove(name).unwrap_or_default();
    let mut feature = Feature::new(match take("id") {
        Json::String(id) => id,
        other => value_of(other).to_string(),
    });
    feature.visibility = match take("visibility") {
        Json::Null => None,
        Json::String(label) => Some(label.into()),
        // As a label this is malformed, and so hides the feature.
        other => Some(format!("?{other}").into()),
    };
    feature.properties = match take("properties") {
        Json::Object(properties) => {
            properties.into_iter().map(|(name, value)| (name.into(), value_of(value))).collect()
        }
        Json::Null => Vec::new(),
        _ => return Err(Error::Data("its properties are not an object".into())),
    };
    match take("geometry") {
        Json::Null => Ok(feature),
        geometry => feature.with_wkb(&geojson::read(&geometry.to_string()).map_err(data_error)?.to_wkb()),
    }
}

#[cfg(all(test, feature = "kafka"))]
mod tests {
    use kelir_geometry::Crs;

    #[test]
    fn an_integer_beyond_64_bits_keeps_its_digits() {
        let message = r#"{"type":"Feature","id":18446744073709551617,"properties":{"n":-9223372036854775809,"x":1e30}}"#;
        let feature = super::read(message.as_bytes(), || None).unwrap();
        assert_eq!(feature.id(), "18446744073709551617");
        assert_eq!(*feature.get("n"), crate::Value::from("-9223372036854775809"));
        assert_eq!(*feature.get("x"), crate::Value::Float(1e30));
    }

    #[test]
    fn a_message_in_another_crs_is_refused() {
        let read = |name: &str| {
            let crs = serde_json::json!({"type": "name", "properties": {"name": name}});
            let point = serde_json::json!({"type": "Point", "crs": crs, "coordinates": [1, 2]});
            let message = serde_json::json!({"type": "Feature", "geometry": point}).to_string();
            super::read(message.as_bytes(), || Some(Crs::LON_LAT)).map(drop)
        };
        read("urn:ogc:def:crs:OGC:1.3:CRS84").unwrap();
        assert!(read("EPSG:2056").unwrap_err().to_string().contains("EPSG:2056"));
    }
}
