//! A result as a picture: its shapes, or where there are many, their density.

mod canvas;
mod density;
mod view;

use std::fs::File;
use std::io::Write;

use arrow::array::RecordBatch;
use arrow::datatypes::Schema;
use kelir_core::{Context, Error, Result};
use kelir_geometry::{Body, Bounds, GeometryType, Vertex};

use self::canvas::{Canvas, Colour, Figure, Stroke};
use self::density::Density;
use self::view::View;
use super::{CellFormatter, Draft, Sink, unwritable};
use crate::Format;
use crate::columns::{bounding_boxes, geometry_columns};

/// With more rows than this, shapes hide each other.
const MAX_SHAPES: usize = 50_000;
/// Bounds the memory.
const MAX_BYTES: usize = 256 << 20;

const INK: Colour = [27, 79, 140, 255];
const FILL: Colour = [94, 156, 214, 130];
const DOT: Colour = [200, 62, 48, 190];

pub(super) struct MapWriter {
    out: File,
    file: String,
    format: Format,
    column: usize,
    is_lon_lat: bool,
    context: Context,
    rows: usize,
    extent: Bounds,
    /// The geometry so far, until it is too much and goes into `density`.
    held: Vec<RecordBatch>,
    held_bytes: usize,
    density: Option<Density>,
}

impl MapWriter {
    pub fn new(draft: &Draft, format: Format, schema: &Schema, context: Context) -> Result<Self> {
        let no_geometry = || Error::Query("a map needs a geometry column, and the result has none".into());
        let column = *geometry_columns(schema).first().ok_or_else(no_geometry)?;
        let is_lon_lat = GeometryType::from_metadata(schema.field(column).metadata())
            .and_then(|geometry| geometry.crs?.is_lon_lat());
        Ok(Self {
            out: draft.file()?,
            file: draft.name().to_owned(),
            format,
            column,
            is_lon_lat: is_lon_lat.unwrap_or(false),
            context,
            rows: 0,
            extent: Bounds::EMPTY,
            held: Vec::new(),
            held_bytes: 0,
            density: None,
        })
    }

    /// Areas first, so that they hide no line or point.
    fn draw_shapes(&self, view: &View, canvas: &mut Canvas) -> Result<()> {
        let mut areas = Vec::new();
        let mut others = Vec::new();
        let radius = if self.rows > 2000 { 1.4 } else { 3.0 };
        let dot = |at: &Vertex| Figure::dot(view.place(at.xy()), radius, DOT);
        for batch in &self.held {
            let formatter = CellFormatter::new(batch.schema_ref().field(0), batch.column(0))?;
            for row in 0..batch.num_rows() {
                for part in formatter.geometry(row)?.iter().flat_map(|geometry| geometry.body.primitives()) {
                    let paths = part.paths().into_iter().map(|path| view.trace(path)).collect();
                    match part {
                        Body::Point(point) => others.extend(point.as_ref().map(dot)),
                        Body::Line(_) => others.push(Figure {
                            paths,
                            fill: None,
                            stroke: Some(Stroke { colour: INK, width: 1.2 }),
                        }),
                        _ => areas.push(Figure {
                            paths,
                            fill: Some(FILL),
                            stroke: Some(Stroke { colour: INK, width: 0.6 }),
                        }),
                    }
                }
            }
        }
        areas.iter().chain(&others).for_each(|figure| canvas.draw(figure));
        Ok(())
    }
}

fn drawable(batch: &RecordBatch) -> Result<impl Iterator<Item = Bounds> + use<>> {
    Ok(bounding_boxes(batch.column(0))?
        .into_iter()
        .filter(|bounds| !bounds.is_empty() && (bounds.width() + bounds.height()).is_finite()))
}

impl Sink for MapWriter {
    fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        let batch = batch.project(&[self.column])?;
        self.extent = drawable(&batch)?.fold(self.extent, |all, one| all.union(&one));
        self.rows += batch.num_rows();
        self.held_bytes += kelir_core::plugin::Estimate::of_batches(
            batch.schema_ref(),
            std::slice::from_ref(&batch),
        )
        .bytes() as usize;
        self.held.push(batch);
        if self.rows > MAX_SHAPES || self.held_bytes > MAX_BYTES.min(self.context.memory().limit() / 4) {
            let density = self.density.get_or_insert_with(|| Density::new(&self.extent));
            for batch in self.held.drain(..) {
                drawable(&batch)?.for_each(|bounds| density.add(bounds.centre()));
            }
        }
        Ok(())
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        if self.extent.is_empty() {
            self.context.warn("the result has no geometry to draw, so the map is blank");
        }
        let view = View::of(&self.extent, self.is_lon_lat);
        let title =
            format!("{}{} rows", if self.density.is_some() { "The density of " } else { "" }, self.rows);
        let mut canvas = Canvas::new(self.format, view.size(), &title)?;
        match &self.density {
            Some(density) => density.figures(&view).iter().for_each(|figure| canvas.draw(figure)),
            None => self.draw_shapes(&view, &mut canvas)?,
        }
        self.out.write_all(&canvas.finish()?).map_err(|error| unwritable(&self.file, error))
    }
}
