//! FlatGeobuf with its index.
//!
//! The header and the index come first but depend on all features, so the features wait in a scratch file.
//!
//! The tables and the R-tree are the `flatgeobuf` crate's. Its `FgbWriter` (6.0) is not used, because it
//! - always sorts the features when it writes an index, which would undo an `ORDER BY`;
//! - must be told of Z and M before the first feature, while a result shows them only in its rows;
//! - gives every feature a geometry, so it cannot write NULL.

use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch};
use arrow::datatypes::{DataType, SchemaRef};
use flatbuffers::{FlatBufferBuilder, WIPOffset};
use flatgeobuf::packed_r_tree::{NodeItem, PackedRTree, calc_extent, hilbert_sort};
use flatgeobuf::{
    Column, ColumnArgs, ColumnType, CrsArgs, Feature, FeatureArgs, GeometryArgs, GeometryType, Header,
    HeaderArgs,
};
use kelir_core::{Context, Error, Result};
use kelir_geometry::{Body, Bounds, Dims, Geometry, Kind, Vertex};

use super::attributes::{GeometrySummary, Layout};
use super::{Draft, Sink, unwritable};
use crate::fgb::{DATE_NOTE, MAGIC};

fn column_type(declared: &DataType) -> ColumnType {
    match declared {
        DataType::Boolean => ColumnType::Bool,
        DataType::Int8 => ColumnType::Byte,
        DataType::UInt8 => ColumnType::UByte,
        DataType::Int16 => ColumnType::Short,
        DataType::UInt16 => ColumnType::UShort,
        DataType::Int32 => ColumnType::Int,
        DataType::UInt32 => ColumnType::UInt,
        DataType::Int64 => ColumnType::Long,
        DataType::UInt64 => ColumnType::ULong,
        DataType::Float32 => ColumnType::Float,
        DataType::Float64 => ColumnType::Double,
        DataType::Binary => ColumnType::Binary,
        DataType::Date32 | DataType::Timestamp(..) => ColumnType::DateTime,
        _ => ColumnType::String,
    }
}

/// Appends a column's value to the properties of each row that has one.
fn pack(number: u16, column: &ArrayRef, properties: &mut [Vec<u8>]) {
    let data = column.to_data();
    for (row, out) in properties.iter_mut().enumerate().filter(|(row, _)| column.is_valid(*row)) {
        out.extend(number.to_le_bytes());
        let mut sized = |bytes: &[u8]| out.extend((bytes.len() as u32).to_le_bytes().iter().chain(bytes));
        match (column.data_type(), column.data_type().primitive_width()) {
            (_, Some(width)) => out.extend(&data.buffers()[0][(data.offset() + row) * width..][..width]),
            (DataType::Boolean, _) => out.push(column.as_boolean().value(row).into()),
            (DataType::Binary, _) => sized(column.as_binary::<i32>().value(row)),
            _ => sized(column.as_string::<i32>().value(row).as_bytes()),
        }
    }
}

fn stored_geometry<'a>(
    builder: &mut FlatBufferBuilder<'a>,
    body: &Body,
    dims: Dims,
) -> WIPOffset<flatgeobuf::Geometry<'a>> {
    let mut stored = GeometryArgs { type_: GeometryType(body.kind() as u8), ..GeometryArgs::default() };
    if let Body::Multi(Kind::MultiPolygon | Kind::GeometryCollection, members) = body {
        let parts: Vec<_> = members
            .iter()
            .filter(|member| !member.is_empty())
            .map(|member| stored_geometry(builder, member, dims))
            .collect();
        stored.parts = Some(builder.create_vector(&parts));
    } else {
        let paths: Vec<_> = body.paths().into_iter().filter(|path| !path.is_empty()).collect();
        let ends: Vec<u32> = paths
            .iter()
            .scan(0, |end, path| Some(*end + path.len() as u32).inspect(|sum| *end = *sum))
            .collect();
        stored.ends =
            (ends.len() > 1 && body.kind() != Kind::MultiPoint).then(|| builder.create_vector(&ends));
        // As in WKB, since GDAL refuses a point with no ordinates.
        let nowhere = Vertex { x: f64::NAN, y: f64::NAN, z: f64::NAN, m: f64::NAN };
        let vertices = if *body == Body::Point(None) { vec![nowhere] } else { paths.concat() };
        stored.xy =
            Some(builder.create_vector(&vertices.iter().flat_map(|at| [at.x, at.y]).collect::<Vec<_>>()));
        let mut list =
            |ordinate: fn(&Vertex) -> f64| builder.create_vector_from_iter(vertices.iter().map(ordinate));
        stored.z = dims.z.then(|| list(|at| at.z));
        stored.m = dims.m.then(|| list(|at| at.m));
    }
    flatgeobuf::Geometry::create(builder, &stored)
}

/// A row in the scratch file: its WKB, then its properties.
struct SpooledRow {
    start: u64,
    wkb_bytes: u32,
    property_bytes: u32,
}

pub(super) struct FgbWriter {
    out: File,
    file: String,
    layer: String,
    layout: Layout,
    keeps_order: bool,
    context: Context,
    scratch: BufWriter<File>,
    spooled: Vec<SpooledRow>,
    /// The leaves of the R-tree. Until the features are written, a leaf's offset is the number of its row.
    leaves: Vec<NodeItem>,
    shapes: GeometrySummary,
}

impl FgbWriter {
    /// Unless `keeps_order` is set, rows are sorted along a Hilbert curve, which makes a far better index.
    pub fn new(
        draft: &Draft,
        layer: String,
        schema: SchemaRef,
        keeps_order: bool,
        context: Context,
    ) -> Result<Self> {
        let layout = Layout::of(&schema, &context);
        let (path, _) = draft.paths();
        if layout.attributes.len() > usize::from(u16::MAX) {
            return Err(Error::Query(format!("FlatGeobuf holds at most {} columns", u16::MAX)));
        }
        let scratch =
            tempfile::tempfile_in(path.parent().unwrap_or(path)).map_err(|error| draft.fault(error))?;

        Ok(Self {
            out: draft.file()?,
            file: draft.name().to_owned(),
            layer,
            layout,
            keeps_order,
            context,
            scratch: BufWriter::new(scratch),
            spooled: Vec::new(),
            leaves: Vec::new(),
            shapes: GeometrySummary::default(),
        })
    }

    fn header(&self, dims: Dims, extent: &NodeItem, is_indexed: bool) -> Vec<u8> {
        let mut builder = FlatBufferBuilder::new();
        let columns = self.layout.attributes.iter().map(|attribute| {
            let metadata = (attribute.declared == DataType::Date32).then(|| builder.create_string(DATE_NOTE));
            let name = Some(builder.create_string(&attribute.name));
            let type_ = column_type(&attribute.declared);
            Column::create(&mut builder, &ColumnArgs { name, type_, metadata, ..ColumnArgs::default() })
        });
        let columns: Vec<_> = columns.collect();
        let crs = self.layout.geometry.as_ref().and_then(|(.., crs)| crs.as_ref()).map(|crs| {
            let org = crs.authority().map(|name| builder.create_string(name));
            let wkt = crs.to_wkt().map(|wkt| builder.create_string(&wkt));
            flatgeobuf::Crs::create(
                &mut builder,
                &CrsArgs { org, code: crs.srid().unwrap_or(0), wkt, ..CrsArgs::default() },
            )
        });
        let header = HeaderArgs {
            name: Some(builder.create_string(&self.layer)),
            envelope: is_indexed
                .then(|| builder.create_vector(&[extent.min_x, extent.min_y, extent.max_x, extent.max_y])),
            geometry_type: GeometryType(self.shapes.only_kind().map_or(0, |kind| kind as u8)),
            has_z: dims.z,
            has_m: dims.m,
            columns: Some(builder.create_vector(&columns)),
            features_count: self.spooled.len() as u64,
            index_node_size: if is_indexed { PackedRTree::DEFAULT_NODE_SIZE } else { 0 },
            crs,
            ..HeaderArgs::default()
        };
        let header = Header::create(&mut builder, &header);
        builder.finish_size_prefixed(header, None);
        [&MAGIC, builder.finished_data()].concat()
    }

    /// Writes the features in the order of the leaves, and gives each leaf the offset of its own.
    fn write_features(&mut self, dims: Dims) -> io::Result<()> {
        self.scratch.flush()?;
        let mut scratch = self.scratch.get_ref();
        let mut out = BufWriter::with_capacity(1 << 20, &self.out);
        let mut builder = FlatBufferBuilder::new();
        let mut bytes = Vec::new();
        let mut offset = 0;
        for leaf in &mut self.leaves {
            let row = &self.spooled[std::mem::replace(&mut leaf.offset, offset) as usize];
            bytes.resize(row.wkb_bytes as usize + row.property_bytes as usize, 0);
            scratch.seek(SeekFrom::Start(row.start)).and_then(|_| scratch.read_exact(&mut bytes))?;
            let (wkb, properties) = bytes.split_at(row.wkb_bytes as usize);
            let geometry =
                (!wkb.is_empty()).then(|| Geometry::from_wkb(wkb)).transpose().map_err(io::Error::other)?;
            builder.reset();
            let geometry = geometry.map(|geometry| stored_geometry(&mut builder, &geometry.body, dims));
            let properties = (!properties.is_empty()).then(|| builder.create_vector(properties));
            let feature = Feature::create(&mut builder, &FeatureArgs { geometry, properties, columns: None });
            builder.finish_size_prefixed(feature, None);
            out.write_all(builder.finished_data())?;
            offset += builder.finished_data().len() as u64;
        }
        out.flush()
    }

    fn write_all(&mut self, dims: Dims) -> io::Result<()> {
        let extent = calc_extent(&self.leaves);
        let is_indexed = extent.min_x <= extent.max_x;
        let node_size = PackedRTree::DEFAULT_NODE_SIZE;
        if is_indexed && !self.keeps_order {
            hilbert_sort(&mut self.leaves, &extent);
        }
        let header = self.header(dims, &extent, is_indexed);
        let index_bytes = if is_indexed { PackedRTree::index_size(self.leaves.len(), node_size) } else { 0 };
        self.out.seek(SeekFrom::Start((header.len() + index_bytes) as u64))?;
        self.write_features(dims)?;
        self.out.rewind()?;
        let mut out = BufWriter::new(&self.out);
        out.write_all(&header)?;
        if is_indexed {
            PackedRTree::build(&self.leaves, &extent, node_size)
                .map_err(io::Error::other)?
                .stream_write(&mut out)?;
        }
        out.flush()
    }
}

impl Sink for FgbWriter {
    fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        let mut properties = vec![Vec::new(); batch.num_rows()];
        for (number, attribute) in self.layout.attributes.iter().enumerate() {
            pack(number as u16, &attribute.values(batch)?, &mut properties);
        }
        for (geometry, properties) in self.layout.geometries(batch)?.into_iter().zip(properties) {
            if let Some(geometry) = &geometry {
                self.shapes.add(geometry);
            }
            let (wkb, Bounds { min, max }) = geometry
                .map_or((Vec::new(), Bounds::EMPTY), |geometry| (geometry.to_wkb(), geometry.body.bounds()));
            let start = self
                .spooled
                .last()
                .map_or(0, |last| last.start + u64::from(last.wkb_bytes) + u64::from(last.property_bytes));
            self.leaves.push(NodeItem {
                min_x: min.x,
                min_y: min.y,
                max_x: max.x,
                max_y: max.y,
                offset: self.spooled.len() as u64,
            });
            self.spooled.push(SpooledRow {
                start,
                wkb_bytes: wkb.len() as u32,
                property_bytes: properties.len() as u32,
            });
            self.scratch
                .write_all(&[wkb, properties].concat())
                .map_err(|error| unwritable(&self.file, error))?;
        }
        Ok(())
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        let (any_z, all_z) = self.shapes.have(|dims| dims.z);
        let (any_m, all_m) = self.shapes.have(|dims| dims.m);
        if (any_z && !all_z) || (any_m && !all_m) {
            self.context.warn("in FlatGeobuf all geometry has the same ordinates, so a Z or M that some lack is written as 0");
        }
        self.write_all(Dims { z: any_z, m: any_m }).map_err(|error| unwritable(&self.file, error))
    }
}
