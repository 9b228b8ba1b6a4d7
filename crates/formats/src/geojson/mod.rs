//! GeoJSON: a collection, a feature, a bare geometry, or a sequence or an array of those.
//!
//! Opening reads the whole file once, a chunk for each worker, to find the properties and their
//! types. A scan reads the chunks again, so memory does not grow with the file.

mod feature;
mod split;
mod survey;

use std::collections::HashMap;
use std::sync::Arc;

use arrow::array::ArrayRef;
use arrow::datatypes::{Field, Schema};
use kelir_core::Result;
use kelir_core::plugin::Source;
use kelir_geometry::Crs;
use kelir_geometry::encoding::geojson;

use self::feature::{Feature, content, features};
use self::split::Chunk;
use self::survey::{Property, Survey};
use crate::Format;
use crate::columns::{GeometryColumn, UniqueNames, estimate_of};
use crate::format::without_compression;
use crate::input::Input;
use crate::read::OpenContext;
use crate::read::table::{ColumnBatches, PartReader, Table};
use crate::text::{CellType, Surveyed, TypeCandidates, in_utf8};

/// As a tree of values, JSON takes up to eighty times its size.
const MAX_CRS_BYTES: usize = 1 << 16;

pub(crate) struct GeoJsonSurvey {
    input: Input,
    survey: Survey,
    /// Whether the first property stands for the features' own ids.
    has_ids: bool,
}

impl GeoJsonSurvey {
    pub fn of(input: Input, opening: &OpenContext) -> Result<Self> {
        let (input, mut survey) =
            in_utf8(input, opening, |input| Ok(Survey::of(input)?.map(|survey| (input.clone(), survey))))?;
        // A sequence may have no features, but a document that was saved whole has at least its brackets.
        let is_sequence = Format::of_path(without_compression(input.name())) == Some(Format::GeoJsonSeq);
        if !is_sequence && input.len() < 16 && !input.read(0..16)?.iter().any(|byte| b"[{".contains(byte)) {
            return Err(input.error("it is empty"));
        }
        let has_ids = survey.ids.fit.has_values()
            && !survey.properties.iter().any(|property| property.name.eq_ignore_ascii_case("id"));
        if has_ids {
            survey.properties.insert(0, survey.ids.clone());
        }
        Ok(Self { input, survey, has_ids })
    }

    fn crs(&self) -> Result<Crs> {
        let named = |member: &String| {
            let json = (member.len() <= MAX_CRS_BYTES).then(|| serde_json::from_str(member).ok()).flatten();
            let crs = json.as_ref().and_then(Crs::from_geojson_member);
            crs.ok_or_else(|| {
                self.input
                    .error(format!("its crs member names no CRS: {member:.80}; give the read option crs"))
            })
        };
        let mut all = self
            .survey
            .crs_members
            .iter()
            .filter(|member| *member != "null")
            .map(named)
            .collect::<Result<Vec<_>>>()?;
        all.dedup();
        match all.len() {
            0 | 1 => Ok(all.pop().unwrap_or(Crs::LON_LAT)),
            _ => {
                Err(self.input.error("its objects name different CRSs; a column has one, so split the file"))
            }
        }
    }
}

impl Surveyed for GeoJsonSurvey {
    fn fits(&mut self) -> Vec<(&str, &mut TypeCandidates)> {
        self.survey.properties.iter_mut().map(|Property { name, fit, .. }| (name.as_str(), fit)).collect()
    }

    fn finish(self: Box<Self>, opening: &OpenContext) -> Result<Arc<dyn Source>> {
        let crs = opening.options.crs.is_none().then(|| self.crs()).transpose()?;
        let Self { input, survey, has_ids } = *self;
        let mut names = UniqueNames::default();
        let geometry = opening.geometry_field(&names.unique("geom"), crs);
        let reading = |property: &Property| {
            (property.name.clone(), CellType::of_json(property.fit, (input.name(), &property.name), opening))
        };
        let properties: Vec<_> = survey.properties.iter().map(reading).collect();
        let fields = properties
            .iter()
            .map(|(name, reading)| Field::new(names.unique(name), reading.data_type(), true));
        let schema = Arc::new(Schema::new(fields.chain([geometry]).collect::<Vec<_>>()));
        let rows: usize = survey.chunks.iter().map(|chunk| chunk.features).sum();
        let mut estimate = estimate_of(&schema, rows, survey.geometry_bytes);
        for (column, property) in estimate.columns.iter_mut().zip(&survey.properties) {
            column.width = property.bytes as f64 / rows.max(1) as f64;
        }
        let reader =
            GeoJsonReader { input: input.clone(), properties, has_ids, is_lenient: opening.is_lenient() };
        let parts = survey.chunks.into_iter().map(|chunk| (chunk.clone(), chunk.features)).collect();
        Ok(Arc::new(Table::new(input.name(), schema, estimate, Arc::new(reader), parts)))
    }
}

#[derive(Debug)]
struct GeoJsonReader {
    input: Input,
    /// The property columns. The geometry column follows them.
    properties: Vec<(String, CellType)>,
    has_ids: bool,
    is_lenient: bool,
}

impl GeoJsonReader {
    /// For each of `columns`, the JSON of its value in each feature.
    fn values<'a>(&self, features: &[Feature<'a>], columns: &[usize]) -> Vec<Vec<Option<&'a str>>> {
        let wanted: HashMap<&str, usize> = columns
            .iter()
            .enumerate()
            .filter_map(|(at, &i)| Some((self.properties.get(i)?.0.as_str(), at)))
            .collect();
        let mut values = vec![vec![None; features.len()]; columns.len()];
        if wanted.is_empty() {
            return values;
        }
        let ids = if self.has_ids { wanted.get("id") } else { None };
        for (row, feature) in features.iter().enumerate() {
            for (name, value) in &feature.properties.0 {
                if let Some(&at) = wanted.get(&**name) {
                    values[at][row] = (*value != "null").then_some(*value);
                }
            }
            if let Some(&at) = ids {
                values[at][row] = feature.id;
            }
        }
        values
    }

    fn geometries(&self, features: &[Feature<'_>], before: usize) -> Result<ArrayRef> {
        let mut column = GeometryColumn::new(self.is_lenient);
        for (row, feature) in features.iter().enumerate() {
            let placed = |cause| self.input.error_at(format_args!("feature {}", before + row + 1), cause);
            column.push(feature.geometry.map(geojson::read).transpose(), placed)?;
        }
        Ok(column.finish())
    }
}

impl PartReader for GeoJsonReader {
    type Part = Chunk;

    fn read(self: Arc<Self>, chunk: Chunk, columns: Arc<[usize]>) -> Result<ColumnBatches> {
        if columns.is_empty() {
            return Ok(Box::new(std::iter::once(Ok((Vec::new(), chunk.features)))));
        }
        let bytes = self.input.read(chunk.bytes.clone())?;
        let text = std::str::from_utf8(&bytes)
            .map_err(|_| self.input.error("it has changed since the table was opened"))?;
        let features = features(&self.input, &chunk, text)?;
        let arrays = columns.iter().zip(self.values(&features, &columns)).map(|(&i, values)| {
            let Some((name, reading)) = self.properties.get(i) else {
                return self.geometries(&features, chunk.before);
            };
            let texts: Vec<_> = values.into_iter().map(|value| value.map(content)).collect();
            reading.column(texts.iter().map(|text| text.as_deref().map(str::as_bytes))).map_err(
                |(row, cause)| {
                    self.input
                        .error_at(format_args!("feature {}, property {name}", chunk.before + row + 1), cause)
                },
            )
        });
        Ok(Box::new(std::iter::once(Ok((arrays.collect::<Result<_>>()?, features.len())))))
    }
}
