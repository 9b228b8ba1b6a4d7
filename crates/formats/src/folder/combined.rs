//! Several sources as one, with their columns matched by name.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, RecordBatch, UInt32Array, new_null_array};
use arrow::compute::kernels::cmp::distinct;
use arrow::compute::{cast, take};
use arrow::datatypes::{DECIMAL128_MAX_PRECISION, DataType, Field, Schema, SchemaRef};
use arrow::util::display::array_value_to_string;
use kelir_core::plugin::{Batches, Estimate, Part, Range, Source, batch_of, conform};
use kelir_core::{Error, Result};
use kelir_geometry::GeometryType;

use crate::columns::type_name;
use crate::read::OpenContext;

/// Where one file has a column of the table.
#[derive(Debug, Clone)]
enum Origin {
    Own(usize),
    /// One value for all its rows: that of a folder's name, or NULL.
    Constant(ArrayRef),
}

#[derive(Debug, Clone)]
struct Member {
    source: Arc<dyn Source>,
    origins: Arc<[Origin]>,
}

#[derive(Debug)]
pub(super) struct Combined {
    name: String,
    schema: SchemaRef,
    members: Vec<Member>,
    parts: Vec<Part>,
    estimate: Estimate,
}

/// Finds a column by name. An exact match wins; a match in another case counts unless the table has that name too.
fn position(wanted: &str, own: &Schema, all: &[Field]) -> Option<usize> {
    let is_alike = |field: &Arc<Field>| {
        field.name().eq_ignore_ascii_case(wanted) && all.iter().all(|other| other.name() != field.name())
    };
    own.index_of(wanted).ok().or_else(|| own.fields().iter().position(is_alike))
}

/// A field whose type holds the values of both. Reading a value that this type would change is an error.
fn widened(known: &Field, other: &Field) -> Option<Field> {
    use DataType::*;
    match (GeometryType::from_metadata(known.metadata()), GeometryType::from_metadata(other.metadata())) {
        (Some(a), Some(b)) if a.is_geography != b.is_geography => return None,
        (Some(a), Some(b)) if a == b || b.crs.is_none() => return Some(known.clone()),
        (Some(a), Some(_)) if a.crs.is_none() => return Some(other.clone().with_name(known.name())),
        (None, None) => {}
        _ => return None,
    }
    let data_type = match (known.data_type(), other.data_type()) {
        (a, b) if a == b => a.clone(),
        (Null, one) | (one, Null) => one.clone(),
        (a, b) if a.is_integer() && b.is_integer() => Int64,
        (Decimal128(_, a), Decimal128(_, b)) => Decimal128(DECIMAL128_MAX_PRECISION, *a.max(b)),
        (Decimal128(_, scale), whole) | (whole, Decimal128(_, scale)) if whole.is_integer() => {
            Decimal128(DECIMAL128_MAX_PRECISION, (*scale).max(0))
        }
        (a, b) if a.is_numeric() && b.is_numeric() => Float64,
        (a, b) if a.is_string() && b.is_string() => Utf8,
        (Timestamp(a, zone), Timestamp(b, other)) if zone.is_some() == other.is_some() => {
            Timestamp(*a.max(b), zone.clone())
        }
        _ => return None,
    };
    Some(known.clone().with_data_type(data_type))
}

fn common_fields(sources: &[Arc<dyn Source>]) -> Result<Vec<Field>> {
    let mut all: Vec<Field> = Vec::new();
    for source in sources {
        let own = source.schema();
        let mut matched = Vec::new();
        for at in 0..all.len() {
            let Some(i) = position(all[at].name(), &own, &all) else { continue };
            all[at] = widened(&all[at], own.field(i)).ok_or_else(|| {
                let file = source.name();
let name = all[at].name();
let here = type_name(own.field(i));
let before = type_name(&all[at]);
                Error::Data(format!("{file}: its column {name} is {here}, but {before} in the files before it; read them apart"))
            })?;
            matched.push(i);
        }
        all.extend((0..own.fields().len()).filter(|i| !matched.contains(i)).map(|i| own.field(i).clone()));
    }
    Ok(all)
}

impl Member {
    fn parts(&self) -> Vec<Part> {
        let described = |own: &Part| {
            let mut part = Part::new(own.rows, Vec::new());
            for (i, origin) in self.origins.iter().enumerate() {
                part.ranges.push(match origin {
                    Origin::Own(at) => own.ranges.get(*at).cloned().unwrap_or_default(),
                    Origin::Constant(value) => {
                        let texts = value.as_string_opt::<i32>().into_iter().flatten();
                        part.texts.extend(texts.map(|text| (i, text.map(str::to_owned))));
                        Range::between(value, value).into_iter().flatten().flatten().collect()
                    }
                });
            }
            part
        };
        self.source.parts().iter().map(described).collect()
    }

    fn read(&self, columns: &[usize], schema: &SchemaRef) -> Result<Vec<Batches>> {
        let origins: Arc<[Origin]> = columns.iter().map(|&i| self.origins[i].clone()).collect();
        let own: Vec<usize> = origins
            .iter()
            .filter_map(|origin| if let Origin::Own(i) = origin { Some(*i) } else { None })
            .collect();
        let completed = |part: Batches| {
            let origins = origins.clone();
            let schema = schema.clone();
            let file = self.source.name();
            Box::new(part.map(move |batch| complete(batch?, &origins, &schema, &file))) as Batches
        };
        Ok(self.source.read(&own)?.into_iter().map(completed).collect())
    }
}

/// The first of `values` that a float cannot hold.
fn first_rounded(values: &ArrayRef) -> Result<Option<String>> {
    let back = cast(&cast(values, &DataType::Float64)?, values.data_type())?;
    let row = distinct(values, &back)?.values().set_indices().next();
    Ok(row.map(|row| array_value_to_string(values, row)).transpose()?)
}

fn complete(batch: RecordBatch, origins: &[Origin], schema: &SchemaRef, file: &str) -> Result<RecordBatch> {
    let mut own = batch.columns().iter().cloned();
    let mut columns = Vec::new();
    for origin in origins {
        columns.extend(match origin {
            Origin::Own(_) => own.next(),
            Origin::Constant(value) => {
                Some(take(value, &UInt32Array::from_value(0, batch.num_rows()), None)?)
            }
        });
    }
    for (values, field) in columns.iter().zip(schema.fields()) {
        let is_exact = values.data_type().is_numeric() && !values.data_type().is_floating();
        if is_exact
            && field.data_type().is_floating()
            && let Some(value) = first_rounded(values)?
        {
            return Err(Error::Data(format!(
                "{file}: its column {} holds {value}, which the floats of the other files would round; read them apart",
                field.name()
            )));
        }
    }
    let as_read: Vec<_> =
        columns.iter().map(|column| Field::new("", column.data_type().clone(), true)).collect();
    conform(batch_of(&Arc::new(Schema::new(as_read)), columns, batch.num_rows())?, schema)
}

impl Combined {
    /// `keys` has a row for each source. Where the files have such a column themselves, theirs counts.
    pub fn new(
        name: String,
        sources: Vec<Arc<dyn Source>>,
        keys: &RecordBatch,
        opening: &OpenContext,
    ) -> Result<Self> {
        let own = common_fields(&sources)?;
        let is_new =
            |key: &&Arc<Field>| own.iter().all(|field| !field.name().eq_ignore_ascii_case(key.name()));
        let added = keys.schema_ref().fields().iter().filter(is_new).map(|key| key.as_ref().clone());
        let fields: Vec<Field> = own.iter().cloned().chain(added).collect();
        let member = |(row, source): (usize, Arc<dyn Source>)| {
            let schema = source.schema();
            let origin = |field: &Field| match (
                position(field.name(), &schema, &own),
                keys.column_by_name(field.name()),
            ) {
                (Some(i), _) => Origin::Own(i),
                (None, Some(values)) if values.data_type() == field.data_type() => {
                    Origin::Constant(values.slice(row, 1))
                }
                (None, _) => {
                    opening.warn(
                        &source.name(),
                        format_args!(
                            "it lacks the column {} of other files, which is NULL in its rows",
                            field.name()
                        ),
                    );
                    Origin::Constant(new_null_array(field.data_type(), 1))
                }
            };
            Member { origins: fields.iter().map(origin).collect(), source }
        };
        let members = sources.into_iter().enumerate().map(member).collect();
        Ok(Self::of(name, Arc::new(Schema::new(fields)), members))
    }

    fn of(name: String, schema: SchemaRef, members: Vec<Member>) -> Self {
        let each: Vec<Estimate> = members.iter().map(|member| member.source.estimate()).collect();
        let mut estimate = Estimate::of_schema(each.iter().map(|own| own.rows).sum(), &schema);
        estimate.exact = each.iter().all(|own| own.exact);
        estimate.passed_over = each.iter().map(|own| own.passed_over).sum();
        for (i, column) in estimate.columns.iter_mut().enumerate() {
            let bytes = members.iter().zip(&each).map(|(member, own)| match member.origins[i] {
                Origin::Own(at) => own.rows * own.columns[at].width,
                Origin::Constant(_) => own.rows * 8.0,
            });
            column.width = bytes.sum::<f64>() / estimate.rows.max(1.0);
        }
        Self { name, schema, parts: members.iter().flat_map(Member::parts).collect(), members, estimate }
    }
}

impl Source for Combined {
    fn name(&self) -> String {
        self.name.clone()
    }

    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn estimate(&self) -> Estimate {
        self.estimate.clone()
    }

    fn parts(&self) -> &[Part] {
        &self.parts
    }

    fn read(&self, columns: &[usize]) -> Result<Vec<Batches>> {
        let schema = Arc::new(self.schema.project(columns)?);
        let each = self.members.iter().map(|member| member.read(columns, &schema));
        Ok(each.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
    }

    fn has_index(&self, column: usize) -> bool {
        self.members
            .iter()
            .any(|member| matches!(member.origins[column], Origin::Own(i) if member.source.has_index(i)))
    }

    fn search(&self, column: usize, boxes: &[Vec<Range>]) -> Option<Arc<dyn Source>> {
        let mut members = self.members.clone();
        let mut has_helped = false;
        for member in &mut members {
            if let Origin::Own(i) = member.origins[column]
                && let Some(found) = member.source.search(i, boxes)
            {
                member.source = found;
                has_helped = true;
            }
        }
        has_helped.then(|| Arc::new(Self::of(self.name.clone(), self.schema.clone(), members)) as _)
    }
}
