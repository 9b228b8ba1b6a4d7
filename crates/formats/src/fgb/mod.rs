//! FlatGeobuf: a header, perhaps a packed R-tree, then the features, each after its length.

mod geometry;
mod properties;
mod tree;

use std::sync::Arc;

use arrow::array::ArrayRef;
use arrow::datatypes::{Field, Schema};
use bytes::Bytes;
use flatbuffers::VerifierOptions;
use flatgeobuf::{
    Feature, GeometryType, Header, size_prefixed_root_as_feature_with_opts, size_prefixed_root_as_header,
};
use kelir_core::plugin::BATCH_ROWS;
use kelir_core::{Error, Result};
use kelir_geometry::{Bounds, Crs};

use self::properties::Column;
pub(crate) use self::properties::DATE_NOTE;
use self::tree::Tree;
use crate::columns::{GeometryColumn, MAX_ROW_BYTES, UniqueNames, estimate_of, too_large};
use crate::input::{BufferedInput, Input};
use crate::read::OpenContext;
use crate::read::table::{ColumnBatches, PartReader, Table};

pub(crate) const MAGIC: [u8; 8] = *b"fgb\x03fgb\x00";
const PART_BYTES: u64 = 4 << 20;

#[derive(Debug, Clone)]
pub(crate) enum Features {
    /// Consecutive features. If the file has an index, that gives the offset of the first.
    Run { first: usize, count: usize, offset: Option<u64> },
    /// Single features, each with its number and its offset.
    Listed(Arc<[(usize, u64)]>),
}

#[derive(Debug)]
pub(crate) struct FgbReader {
    input: Input,
    tree: Option<Tree>,
    /// Where the features start. Offsets count from here.
    start: u64,
    geometry_type: GeometryType,
    /// The attribute columns. The geometry column follows them.
    columns: Vec<Column>,
    is_lenient: bool,
}

/// Reads a FlatBuffers table that is prefixed with its length.
fn sized(input: &Input, window: &mut BufferedInput, position: u64) -> Result<Bytes> {
    let length = 4 + u64::from(u32::from_le_bytes(window.array(position)?));
    if length > MAX_ROW_BYTES && position + length <= input.len() {
        return Err(input.error_at(format_args!("byte {position}"), too_large()));
    }
    window.get(position, length)
}

fn crs_of(header: &Header<'_>) -> Option<Crs> {
    let crs = header.crs()?;
    let code = crs.code_string().map_or_else(|| crs.code().to_string(), str::to_owned);
    let named = Crs::parse(&format!("{}:{code}", crs.org().unwrap_or("EPSG")));
    named.srid().map(Crs::Srid).or_else(|| Crs::from_wkt(crs.wkt()?))
}

/// Without an index, the features have to be walked to be cut into parts.
fn runs_by_walking(input: &Input, start: u64) -> Result<Vec<Features>> {
    let mut window = input.reader();
    let mut runs = Vec::new();
    let mut at = start;
    let mut first = 0;
    while at < input.len() {
        let from = at;
        let mut count = 0;
        while at < input.len() && at - from < PART_BYTES && count < BATCH_ROWS {
            at += 4 + u64::from(u32::from_le_bytes(window.array(at)?));
            count += 1;
        }
        runs.push(Features::Run { first, count, offset: Some(from - start) });
        first += count;
    }
    Ok(runs)
}

impl Features {
    fn with_count(self) -> (Self, usize) {
        let count = match &self {
            Features::Run { count, .. } => *count,
            Features::Listed(all) => all.len(),
        };
        (self, count)
    }
}

pub(crate) fn open(input: Input, opening: &OpenContext) -> Result<Table<FgbReader>> {
    if !matches!(input.read(0..7)?[..], [b'f', b'g', b'b', ..=3, b'f', b'g', b'b']) {
        return Err(input.error("it is not FlatGeobuf of version 3 or before"));
    }
    let bytes =
        sized(&input, &mut BufferedInput::new(input.clone(), BufferedInput::SHORT), MAGIC.len() as u64)?;
    let header = size_prefixed_root_as_header(&bytes)
        .map_err(|error| input.error(format!("its header is damaged: {}", error.to_string().trim())))?;
    let end = (MAGIC.len() + bytes.len()) as u64;
    let stated = header.features_count();
    let too_short =
        || input.error(format!("it is too short for the {stated} features that its header counts"));
    let tree = (header.index_node_size() > 1 && (1..input.len()).contains(&stated))
        .then(|| Tree::new(end, stated as usize, header.index_node_size()));
    let start = Some(tree.as_ref().map_or(end, Tree::end))
        .filter(|start| *start <= input.len())
        .ok_or_else(too_short)?;
    let (input, runs) = if tree.is_some() {
        opening.note("index", "the file's own R-tree");
        let all = stated as usize;
        let step = ((PART_BYTES * stated / input.len()) as usize).clamp(1, BATCH_ROWS);
        (
            input.clone(),
            (0..all)
                .step_by(step)
                .map(|first| Features::Run { first, count: step.min(all - first), offset: None })
                .collect(),
        )
    } else {
        let input = input.clone().downloaded(opening)?;
        (input.clone(), runs_by_walking(&input, start)?)
    };
    let parts: Vec<_> = runs.into_iter().map(Features::with_count).collect();
    let rows: usize = parts.iter().map(|(_, count)| count).sum();
    if (rows as u64) < stated {
        return Err(input.error(format!("it is too short for the {stated} features that its header counts")));
    }
    let columns = header.columns().into_iter().flatten().map(|column| Column::new(&column, &opening.options));
    let columns = columns.collect::<Result<_, _>>().map_err(|cause| input.error(cause))?;
    let mut reader = FgbReader {
        input: input.clone(),
        tree,
        start,
        geometry_type: header.geometry_type(),
        columns,
        is_lenient: opening.is_lenient(),
    };
    if reader.columns.iter().any(Column::is_timestamp)
        && let Some((first, _)) = parts.first()
    {
        let tables = reader.tables(first)?;
        let values = reader.values(&reader.features(&tables)?)?;
        reader.columns.iter_mut().zip(values).for_each(|(column, values)| column.learn_offsets(&values));
    }
    let mut names = UniqueNames::beside(["geom"]);
    let fields =
        reader.columns.iter().map(|column| Field::new(names.unique(&column.name), column.data_type(), true));
    let schema = Arc::new(Schema::new(
        fields.chain([opening.geometry_field("geom", crs_of(&header))]).collect::<Vec<_>>(),
    ));
    let estimate = estimate_of(&schema, rows, (input.len() - start) / 2);
    Ok(Table::new(input.name(), schema, estimate, Arc::new(reader), parts))
}

impl FgbReader {
    fn error(&self, number: usize, cause: impl std::fmt::Display) -> Error {
        self.input.error_at(format_args!("feature {}", number + 1), cause)
    }

    /// The bytes of each feature, with its number.
    fn tables(&self, features: &Features) -> Result<Vec<(usize, Bytes)>> {
        let input = self.input.ready_for(&[])?;
        match *features {
            Features::Run { first, count, offset } => {
                let by_index = || self.tree.as_ref().map_or(Ok(0), |tree| tree.offset_of(first, &input));
                let mut at = self.start.saturating_add(offset.map_or_else(by_index, Ok)?);
                let mut window = BufferedInput::new(input, BufferedInput::LONG / 8);
                let next = |number| {
                    sized(&self.input, &mut window, at)
                        .inspect(|table| at += table.len() as u64)
                        .map(|table| (number, table))
                };
                (first..first + count).map(next).collect()
            }
            Features::Listed(ref all) => {
                let mut window = BufferedInput::new(input, BufferedInput::SHORT);
                all.iter()
                    .map(|&(number, offset)| {
                        Ok((number, sized(&self.input, &mut window, self.start.saturating_add(offset))?))
                    })
                    .collect()
            }
        }
    }

    fn features<'a>(&self, tables: &'a [(usize, Bytes)]) -> Result<Vec<(usize, Feature<'a>)>> {
        let feature = |(number, table): &'a (usize, Bytes)| {
            let damaged = |error: flatbuffers::InvalidFlatbuffer| {
                self.error(*number, format_args!("it is damaged: {}", error.to_string().trim()))
            };
            // Parts may share their ordinates, so a small feature can stand for a huge geometry.
            let limits = VerifierOptions { max_apparent_size: 16 * table.len() + 4096, ..Default::default() };
            Ok((*number, size_prefixed_root_as_feature_with_opts(&limits, table).map_err(damaged)?))
        };
        tables.iter().map(feature).collect()
    }

    /// For each column, the bytes of its value in each feature.
    fn values<'a>(&self, features: &[(usize, Feature<'a>)]) -> Result<Vec<Vec<Option<&'a [u8]>>>> {
        let mut values = vec![vec![None; features.len()]; self.columns.len()];
        for (row, (number, feature)) in features.iter().enumerate() {
            if feature.columns().is_some_and(|own| !own.is_empty()) {
                return Err(
                    self.error(*number, "it has columns of its own; Kelir reads only those of the header")
                );
            }
            let packed = feature.properties().map_or(&[][..], |packed| packed.bytes());
            properties::unpack(packed, &self.columns, |i, value| values[i][row] = Some(value))
                .ok_or_else(|| self.error(*number, "its properties are damaged"))?;
        }
        Ok(values)
    }

    fn geometries(&self, features: &[(usize, Feature<'_>)]) -> Result<ArrayRef> {
        let mut column = GeometryColumn::new(self.is_lenient);
        for (number, feature) in features {
            let read = feature.geometry().map(|stored| geometry::read(&stored, self.geometry_type));
            column.push(read.transpose(), |cause| self.error(*number, cause))?;
        }
        Ok(column.finish())
    }
}

impl PartReader for FgbReader {
    type Part = Features;

    fn read(self: Arc<Self>, part: Features, columns: Arc<[usize]>) -> Result<ColumnBatches> {
        let tables = self.tables(&part)?;
        let features = self.features(&tables)?;
        let values = if columns.iter().any(|&i| i < self.columns.len()) {
            self.values(&features)?
        } else {
            Vec::new()
        };
        let arrays = columns.iter().map(|&i| match self.columns.get(i) {
            Some(column) => column.array(&values[i]).map_err(|(row, cause)| {
                self.input
                    .error_at(format_args!("feature {}, column {}", features[row].0 + 1, column.name), cause)
            }),
            None => self.geometries(&features),
        });
        Ok(Box::new(std::iter::once(Ok((arrays.collect::<Result<_>>()?, features.len())))))
    }

    fn indexed_column(&self) -> Option<usize> {
        self.tree.as_ref().map(|_| self.columns.len())
    }

    fn search(&self, windows: &[Bounds], max: usize) -> Result<Option<Vec<(Features, usize)>>> {
        let found =
            self.tree.as_ref().map(|tree| tree.search(&self.input, windows, max)).transpose()?.flatten();
        Ok(found.map(|found| {
            found.chunks(BATCH_ROWS).map(|some| Features::Listed(some.into()).with_count()).collect()
        }))
    }
}
