//! What the footer says of each row group: its rows, and where the values of each column lie.

use arrow::datatypes::{Field, Schema};
use kelir_core::plugin::{Estimate, Part, Range};
use parquet::arrow::arrow_reader::ArrowReaderMetadata;
use parquet::arrow::arrow_reader::statistics::StatisticsConverter;
use parquet::errors::ParquetError;
use parquet::file::metadata::RowGroupMetaData;
use parquet::file::statistics::Statistics;

use crate::columns::stored::StoredGeometry;
use crate::read::guard::catch_decoder_panic;

pub(super) fn parts(file: &ArrowReaderMetadata, geometries: &[Option<StoredGeometry>]) -> Vec<Part> {
    let groups = file.metadata().row_groups();
    let mut parts: Vec<_> =
        groups.iter().map(|group| Part::new(group.num_rows().max(0) as f64, Vec::new())).collect();
    for (field, geometry) in file.schema().fields().iter().zip(geometries) {
        let values = value_ranges(file, field).unwrap_or_default();
        for (i, (part, group)) in parts.iter_mut().zip(groups).enumerate() {
            part.ranges.push(match geometry {
                Some(geometry) => extent(group, field, geometry).map(Vec::from).unwrap_or_default(),
                None => values.get(i).copied().flatten().into_iter().collect(),
            });
        }
    }
    parts
}

fn value_ranges(file: &ArrowReaderMetadata, field: &Field) -> Option<Vec<Option<Range>>> {
    if !field.data_type().is_primitive() {
        return None;
    }
    let groups = file.metadata().row_groups();
    let ends = catch_decoder_panic(|| {
        let statistics = StatisticsConverter::try_new(field.name(), file.schema(), file.parquet_schema())?;
        Ok::<_, ParquetError>((statistics.row_group_mins(groups)?, statistics.row_group_maxes(groups)?))
    });
    // Without statistics no row group is skipped, and the rows are the same.
    ends.ok().and_then(|(mins, maxes)| Range::between(&mins, &maxes))
}

/// From the bounding box columns, or else from Parquet's own statistics.
fn extent(group: &RowGroupMetaData, field: &Field, geometry: &StoredGeometry) -> Option<[Range; 2]> {
    let chunk = |path: &[String]| group.columns().iter().find(|chunk| chunk.column_path().parts() == path);
    let covering = || {
        let ends = |side: usize| match chunk(&geometry.covering.as_ref()?[side])?.statistics()? {
            Statistics::Float(values) => Some((f64::from(*values.min_opt()?), f64::from(*values.max_opt()?))),
            Statistics::Double(values) => Some((*values.min_opt()?, *values.max_opt()?)),
            _ => None,
        };
        let [left, bottom, right, top] = [ends(0)?, ends(1)?, ends(2)?, ends(3)?];
        // A row across the antimeridian has its sides swapped, and reaches beyond both.
        let may_wrap = left.1 - right.0 > 180.0 && left.1 <= 180.0 && right.0 >= -180.0;
        Some([
            if may_wrap { left.0.min(-180.0) } else { left.0.min(right.0) },
            bottom.0,
            if may_wrap { right.1.max(180.0) } else { right.1.max(left.1) },
            top.1,
        ])
    };
    let native = || {
        // These are boxes on the sphere, and row groups are skipped by boxes in the plane.
        if geometry.is_geography {
            return None;
        }
        let sides = chunk(std::slice::from_ref(field.name()))?.geo_statistics()?.bounding_box()?;
        Some([sides.get_xmin(), sides.get_ymin(), sides.get_xmax(), sides.get_ymax()])
    };
    covering().or_else(native).and_then(sides)
}

fn sides([left, bottom, right, top]: [f64; 4]) -> Option<[Range; 2]> {
    // Some writers round these to the nearest `f32`, and not outwards.
    let range = |min: f64, max: f64| {
        (min <= max)
            .then(|| Range { min: (min as f32).next_down().into(), max: (max as f32).next_up().into() })
    };
    Some([range(left, right)?, range(bottom, top)?])
}

pub(super) fn column_bytes(file: &ArrowReaderMetadata) -> Vec<f64> {
    let mut bytes = vec![0.0; file.schema().fields().len()];
    for (leaf, chunk) in
        file.metadata().row_groups().iter().flat_map(|group| group.columns().iter().enumerate())
    {
        bytes[file.parquet_schema().get_column_root_idx(leaf)] +=
            chunk.unencoded_byte_array_data_bytes().unwrap_or(chunk.uncompressed_size()).max(0) as f64;
    }
    bytes
}

pub(super) fn estimate(schema: &Schema, parts: &[Part], bytes: &[f64]) -> Estimate {
    let rows: f64 = parts.iter().map(|part| part.rows).sum();
    let mut estimate = Estimate::of_schema(rows, schema);
    estimate.exact = true;
    for (i, (column, field)) in estimate.columns.iter_mut().zip(schema.fields()).enumerate() {
        if !field.data_type().is_primitive() {
            column.width = bytes[i] / rows.max(1.0);
        }
        let known = parts.iter().map(|part| part.ranges[i].clone()).filter(|ranges| !ranges.is_empty());
        column.ranges =
            known.reduce(|a, b| a.into_iter().zip(b).map(|(a, b)| a.union(b)).collect()).unwrap_or_default();
        if let ([range], true) = (&column.ranges[..], field.data_type().is_integer()) {
            column.distinct = Some(rows.min(range.width() + 1.0));
        }
    }
    estimate
}

/// Whether the parts hold disjoint ranges of a column's values, so that a sample of few parts misrepresents it.
pub(super) fn is_sorted_by(parts: &[Part], whole: &Estimate, column: usize) -> bool {
    let size = |ranges: &[Range]| ranges.iter().map(Range::width).product::<f64>();
    let all = &whole.columns[column].ranges;
    let sizes = parts
        .iter()
        .map(|part| size(if part.ranges[column].is_empty() { all } else { &part.ranges[column] }));
    sizes.sum::<f64>() < size(all) * parts.len() as f64 / 4.0
}
