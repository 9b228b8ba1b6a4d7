//! Where messages go.

use std::io::Write;
use std::sync::Arc;

use kelir_core::{Error, Result};

use crate::{Columns, Feature, Message, Value, geojson};

/// Takes the messages of a stream, or the results of a query.
pub trait Sink: Send + 'static {
    /// Writes `messages`, whose features have `columns`. May be called with no messages, to announce the
    /// columns.
    fn write(&mut self, columns: &Columns, messages: &[Message]) -> Result<()>;

    /// Returns once all that it has taken is safe. Only then are the offsets of their inputs committed.
    fn flush(&mut self) -> Result<()> {
        Ok(())
    }
}

impl Sink for Box<dyn Sink> {
    fn write(&mut self, columns: &Columns, messages: &[Message]) -> Result<()> {
        (**self).write(columns, messages)
    }

    fn flush(&mut self) -> Result<()> {
        (**self).flush()
    }
}

/// Writes a line for each message.
pub struct TextSink<W> {
    out: W,
    is_csv: bool,
    wants_header: bool,
    /// The columns of the CSV, which are those of the first call.
    columns: Option<Columns>,
}

fn unwritable(error: std::io::Error) -> Error {
    Error::Data(format!("cannot write the results: {error}"))
}

fn csv_line(cells: impl Iterator<Item = Option<String>>) -> String {
    let cell = |cell: Option<String>| match cell {
        Some(text) if text.is_empty() || text.contains([',', '"', '\n', '\r']) => {
            format!("\"{}\"", text.replace('"', "\"\""))
        }
        other => other.unwrap_or_default(),
    };
    cells.map(cell).collect::<Vec<_>>().join(",") + "\n"
}

impl<W> TextSink<W> {
    /// A GeoJSON feature a line. A deletion is `{"delete": ID}`, and a clearing `{"clear": true}`.
    pub fn geojson(out: W) -> Self {
        Self { out, is_csv: false, wants_header: false, columns: None }
    }

    /// The id, the properties, the label and the geometry as WKT. A deletion has only its id, and a clearing
    /// nothing.
    pub fn csv(out: W, with_header: bool) -> Self {
        Self { out, is_csv: true, wants_header: with_header, columns: None }
    }
}

fn csv_row(columns: &Columns, feature: &Feature) -> Result<String> {
    let is_new = |(name, value): &&(Arc<str>, Value)| {
        *value != Value::Null && columns.properties().all(|(own, _)| *own != **name)
    };
    if let Some((name, _)) = feature.properties.iter().find(is_new) {
        return Err(Error::Data(format!(
            "the feature {} has a new property {name}, for which CSV has no column; use GeoJSON",
            feature.id
        )));
    }
    let values = columns.properties().map(|(name, _)| {
        Some(feature.get(name)).filter(|value| **value != Value::Null).map(Value::to_string)
    });
    let last = [
        feature.visibility().map(str::to_owned),
        feature.wkb().map(|wkb| Value::Geometry(wkb.into()).to_string()),
    ];
    Ok(csv_line(
        std::iter::once(Some(feature.id.to_string()).filter(|id| !id.is_empty())).chain(values).chain(last),
    ))
}

impl<W: Write + Send + 'static> Sink for TextSink<W> {
    fn write(&mut self, columns: &Columns, messages: &[Message]) -> Result<()> {
        let mut text = String::new();
        let first = self.columns.get_or_insert_with(|| columns.clone());
        if std::mem::take(&mut self.wants_header) {
            let properties = first.properties().map(|(name, _)| name.to_owned());
            let last = [first.unique_name("visibility"), first.unique_name(&first.geometry)];
            text +=
                &csv_line(std::iter::once(first.unique_name("id")).chain(properties).chain(last).map(Some));
        }
        if !self.is_csv {
            columns.check_lon_lat("GeoJSON")?;
        }
        for message in messages {
            text += &match (message, self.is_csv) {
                (Message::Upsert(feature), true) => csv_row(first, feature)?,
                (Message::Delete(id, _), true) => csv_row(first, &Feature::new(id.clone()))?,
                (Message::Clear(_), true) => csv_row(first, &Feature::new(""))?,
                (Message::Upsert(feature), false) => geojson::write(feature)? + "\n",
                (Message::Delete(id, _), false) => format!("{}\n", serde_json::json!({ "delete": &**id })),
                (Message::Clear(_), false) => "{\"clear\":true}\n".to_owned(),
            };
        }
        self.out.write_all(text.as_bytes()).map_err(unwritable)
    }

    fn flush(&mut self) -> Result<()> {
        self.out.flush().map_err(unwritable)
    }
}
