//! Shapefiles: the shapes in `.shp`, and what the files beside it say. Only the `.shp` has to be there.

mod code_page;
mod dbf;
mod rings;
mod shape;

use std::ops::Range;
use std::sync::Arc;

use arrow::array::ArrayRef;
use arrow::datatypes::Schema;
use kelir_core::Result;
use kelir_core::plugin::BATCH_ROWS;
use kelir_geometry::Crs;

use self::dbf::Dbf;
use crate::columns::{GeometryColumn, MAX_ROW_BYTES, estimate_of, too_large};
use crate::input::{BufferedInput, Input, Location};
use crate::read::OpenContext;
use crate::read::table::{ColumnBatches, PartReader, Table};

const MAGIC: [u8; 4] = 9994_u32.to_be_bytes();
const HEADER_BYTES: u64 = 100;
const PART_BYTES: u64 = 4 << 20;

#[derive(Debug)]
pub(crate) struct ShapefileReader {
    input: Input,
    /// Where each record starts, in the file's own unit of two bytes.
    starts: Vec<u32>,
    dbf: Option<Dbf>,
    /// The number of attribute columns. The geometry column follows them.
    attributes: usize,
    is_lenient: bool,
}

fn word_at(window: &mut BufferedInput, position: u64) -> Result<u32> {
    window.array(position).map(u32::from_be_bytes)
}

/// An editor leaves old records in the `.shp`, so only the index knows which count.
fn starts_by_index(index: &Input) -> Result<Vec<u32>> {
    let mut window = index.reader();
    if window.array(0)? != MAGIC || 2 * u64::from(word_at(&mut window, 24)?) > index.len() {
        return Err(index.error("it is cut short or damaged; remove it, and the shapes are read in order"));
    }
    (0..index.len().saturating_sub(HEADER_BYTES) / 8)
        .map(|i| word_at(&mut window, HEADER_BYTES + 8 * i))
        .collect()
}

fn starts_in_order(input: &Input) -> Result<Vec<u32>> {
    let mut window = input.reader();
    let mut starts = Vec::new();
    let mut at = HEADER_BYTES;
    let stated_end = 2 * u64::from(word_at(&mut window, 24)?);
    // A writer that was stopped leaves the length of an empty file in the header.
    let end = if stated_end > HEADER_BYTES { stated_end } else { input.len() };
    while at < end {
        starts.push(u32::try_from(at / 2).map_err(|_| input.error("it is larger than a Shapefile can be"))?);
        at += 8 + 2 * u64::from(word_at(&mut window, at + 4)?);
    }
    Ok(starts)
}

fn crs(location: &Location, opening: &OpenContext) -> Result<Option<Crs>> {
    if opening.options.crs.is_some() {
        return Ok(None);
    }
    let Some(prj) = location.open_sibling("prj", opening)? else {
        return Ok(None);
    };
    let crs = Crs::from_wkt(&String::from_utf8_lossy(&prj.read(0..BufferedInput::LONG)?));
    match &crs {
        Some(Crs::Srid(_)) => {}
        Some(other) => opening.warn(
            prj.name(),
            format_args!(
                "{other} is no EPSG system that Kelir knows; to transform it, give the read option crs"
            ),
        ),
        None => opening
            .warn(prj.name(), "it is not well-known text, so the table has no CRS; give the read option crs"),
    }
    Ok(crs)
}

pub(crate) fn open(
    location: &Location,
    input: Input,
    opening: &OpenContext,
) -> Result<Table<ShapefileReader>> {
    if input.len() < HEADER_BYTES
        || input.read(0..4)? != MAGIC[..]
        || crate::format::extension_of(input.name()) == "shx"
    {
        return Err(input.error("it is not the .shp of a Shapefile, or is cut short"));
    }
    let sibling = |extension| location.open_sibling(extension, opening);
    let starts = sibling("shx")?.map_or_else(|| starts_in_order(&input), |index| starts_by_index(&index))?;
    let dbf = sibling("dbf")?
        .map(|dbf| Dbf::open(dbf.downloaded(opening)?, sibling("cpg")?, opening))
        .transpose()?;
    match &dbf {
        None => opening.warn(input.name(), "it has no .dbf beside it, so the table has only geometry"),
        Some(dbf) if dbf.rows != starts.len() => {
            let shapes = starts.len();
            let rows = dbf.rows;
            return Err(input.error(format!("it has {shapes} shapes and its .dbf {rows} rows, so they cannot be paired; export the layer again")));
        }
        Some(dbf) if !dbf.deleted.is_empty() => {
            let count = dbf.deleted.len();
            let plural = if dbf.deleted.len() == 1 { "" } else { "s" };
            opening.warn(input.name(), format_args!("left out {count} row{plural} marked as deleted"));
        }
        Some(_) => {}
    }
    let geometry = opening.geometry_field("geom", crs(location, opening)?);
    let schema =
        Arc::new(Schema::new(dbf.iter().flat_map(Dbf::fields).chain([geometry]).collect::<Vec<_>>()));
    let records = starts.len();
    let deleted = dbf.as_ref().map_or(0, |dbf| dbf.deleted.len());
    let row_bytes = input.len() / records.max(1) as u64 + dbf.as_ref().map_or(0, Dbf::row_bytes) as u64;
    let step = ((PART_BYTES / row_bytes.max(1)) as usize).clamp(1, BATCH_ROWS);
    let parts = (0..records)
        .step_by(step)
        .map(|first| first..records.min(first + step))
        .map(|rows| (rows.clone(), rows.len()));
    let estimate = estimate_of(&schema, records - deleted, input.len());
    let attributes = schema.fields().len() - 1;
    let reader =
        ShapefileReader { input: input.clone(), starts, dbf, attributes, is_lenient: opening.is_lenient() };
    Ok(Table::new(input.name(), schema, estimate, Arc::new(reader), parts.collect()))
}

impl ShapefileReader {
    fn geometries(&self, numbers: &[usize]) -> Result<ArrayRef> {
        let mut window = BufferedInput::new(self.input.ready_for(&[])?, BufferedInput::LONG / 4);
        let mut column = GeometryColumn::new(self.is_lenient);
        for &number in numbers {
            let start = 2 * u64::from(self.starts[number]);
            let length = 2 * u64::from(word_at(&mut window, start + 4)?);
            let is_too_large = length > MAX_ROW_BYTES && start + 8 + length <= self.input.len();
            let read =
                if is_too_large { Err(too_large()) } else { shape::read(&window.get(start + 8, length)?) };
            column.push(read, |cause| self.input.error_at(format_args!("shape {}", number + 1), cause))?;
        }
        Ok(column.finish())
    }
}

impl PartReader for ShapefileReader {
    type Part = Range<usize>;

    fn read(self: Arc<Self>, records: Range<usize>, columns: Arc<[usize]>) -> Result<ColumnBatches> {
        let deleted = self.dbf.as_ref().map_or(&[][..], |dbf| &dbf.deleted);
        let numbers: Vec<usize> =
            records.clone().filter(|number| deleted.binary_search(number).is_err()).collect();
        let needs_attributes = columns.iter().any(|&i| i < self.attributes);
        let dbf = if needs_attributes { self.dbf.as_ref() } else { None };
        let block = dbf.map(|dbf| dbf.read(&records)).transpose()?.unwrap_or_default();
        let arrays = columns.iter().map(|&i| match dbf {
            Some(dbf) if i < self.attributes => dbf.column(i, &block, records.start, &numbers),
            _ => self.geometries(&numbers),
        });
        Ok(Box::new(std::iter::once(Ok((arrays.collect::<Result<_>>()?, numbers.len())))))
    }
}
