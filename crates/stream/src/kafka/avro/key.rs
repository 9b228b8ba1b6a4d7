//! A message's key in Avro, as text.

use apache_avro::Schema;
use apache_avro::reader::datum::GenericDatumReader;
use serde_json::Value as Json;

use super::non_null_type;
use super::read::MAX_BYTES;

pub struct KeySchema(Schema);

impl KeySchema {
    /// `None` if it is not Avro. A registry also holds schemas of Protobuf and JSON.
    pub fn parse(text: &str) -> Option<Self> {
        Schema::parse_str(text).ok().map(Self)
    }

    /// Whether its keys are shown as they are, and not as JSON.
    pub fn is_text(&self) -> bool {
        matches!(non_null_type(&self.0), Schema::String | Schema::Enum(_) | Schema::Uuid(_))
    }

    /// `None` unless `bytes` are exactly one value of this schema.
    pub fn read(&self, mut bytes: &[u8]) -> Option<String> {
        apache_avro::util::max_allocation_bytes(MAX_BYTES);
        let reader = GenericDatumReader::builder(&self.0).build().ok()?;
        let mut json = Json::try_from(reader.read_value(&mut bytes).ok()?).ok()?;
        if !bytes.is_empty() {
            return None;
        }
        if self.is_text() {
            return json.as_str().map(str::to_owned);
        }
        // The entries of a map are read in no fixed order.
        json.sort_all_objects();
        Some(json.to_string())
    }
}
