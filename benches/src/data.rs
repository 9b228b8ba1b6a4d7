//! Seeded layers in the unit square, as files and as tables.

use std::collections::HashSet;
use std::fmt::Write;
use std::fs::File;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use futures::SinkExt;
use kelir::arrow::array::{ArrayRef, AsArray, BinaryViewArray, Int64Array, RecordBatch};
use kelir::arrow::datatypes::{DataType, Field, Int64Type, Schema, SchemaRef};
use kelir::prelude::*;
use kelir::{GeometryType, ParquetWriter};
use kelir_geometry::{Body, Bounds, Geometry, Vertex, Xy};
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};
use tempfile::TempDir;

use crate::Result;

const BATCH_ROWS: usize = 8192;

#[derive(Debug, Clone, Copy)]
pub enum Shapes {
    Points,
    Boxes {
        max_side: f64,
    },
    /// Uneven rings, whose vertices lie about `radius` from the centre.
    Polygons {
        radius: f64,
        vertices: usize,
    },
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Place {
    File,
    Table,
    IndexedTable,
}

#[derive(Debug, Clone, Copy)]
pub struct Layer {
    pub shapes: Shapes,
    pub rows: usize,
    pub place: Place,
    /// Tells apart two layers that are otherwise alike.
    pub variant: u8,
}

impl Shapes {
    /// What seeds the random numbers. Changing this text changes the data behind the published figures.
    fn seed_text(self) -> String {
        match self {
            Shapes::Points => "Points".to_owned(),
            Shapes::Boxes { max_side } => format!("Boxes({max_side:?})"),
            Shapes::Polygons { radius, vertices } => format!("Polygons({radius:?}, {vertices})"),
        }
    }

    fn generate(self, random: &mut StdRng) -> Geometry {
        let centre = Xy::new(random.random(), random.random());
        match self {
            Shapes::Points => Geometry::point(centre.x, centre.y),
            Shapes::Boxes { max_side: side } => Geometry::rectangle(
                &Bounds::at(centre)
                    .expanded(random.random::<f64>() * side / 2.0, random.random::<f64>() * side / 2.0),
            ),
            Shapes::Polygons { radius, vertices } => {
                let corner = |i: usize| {
                    let (sin, cos) = (i as f64 / vertices as f64 * std::f64::consts::TAU).sin_cos();
                    let distance = radius * random.random_range(0.8..1.2);
                    Vertex::from(Xy::new(centre.x + distance * cos, centre.y + distance * sin))
                };
                let mut ring: Vec<_> = (0..vertices).map(corner).collect();
                ring.push(ring[0]);
                Geometry::flat(Body::Polygon(vec![ring]))
            }
        }
    }
}

/// Makes each layer when it is first needed.
pub struct Store {
    pub url: String,
    client: tokio_postgres::Client,
    folder: TempDir,
    seed: u64,
    scale: f64,
    made: HashSet<String>,
}

fn schema() -> SchemaRef {
    let geometry =
        Field::new("geom", DataType::BinaryView, true).with_metadata(GeometryType::default().to_metadata());
    Arc::new(Schema::new(vec![Field::new("id", DataType::Int64, true), geometry]))
}

impl Store {
    pub async fn new(url: &str, seed: u64, scale: f64) -> Result<Self> {
        let (client, connection) = tokio_postgres::connect(url, tokio_postgres::NoTls).await?;
        tokio::spawn(connection);
        client.batch_execute("CREATE SCHEMA kelir_bench").await?;
        Ok(Self {
            url: url.to_owned(),
            client,
            folder: tempfile::tempdir()?,
            seed,
            scale,
            made: HashSet::new(),
        })
    }

    pub async fn remove(self) -> Result<()> {
        Ok(self.client.batch_execute("DROP SCHEMA kelir_bench CASCADE").await?)
    }

    /// Leaves out the place, so that a layer has the same rows as a file and as a table.
    fn fingerprint(&self, layer: &Layer) -> u64 {
        let mut hasher = DefaultHasher::new();
        (self.seed, layer.shapes.seed_text(), layer.rows, layer.variant).hash(&mut hasher);
        hasher.finish()
    }

    fn name(&self, layer: &Layer) -> String {
        format!("{:?}_{:x}", layer.place, self.fingerprint(layer)).to_lowercase()
    }

    fn batches(&self, layer: &Layer) -> impl Iterator<Item = Result<RecordBatch>> + use<> {
        let mut random = StdRng::seed_from_u64(self.fingerprint(layer));
        let shapes = layer.shapes;
        let rows = (layer.rows as f64 * self.scale).ceil() as usize;
        (0..rows).step_by(BATCH_ROWS).map(move |start| {
            let ids = start as i64..rows.min(start + BATCH_ROWS) as i64;
            let geometries =
                BinaryViewArray::from_iter_values(ids.clone().map(|_| shapes.generate(&mut random).to_wkb()));
            let columns: Vec<ArrayRef> =
                vec![Arc::new(Int64Array::from_iter_values(ids)), Arc::new(geometries)];
            Ok(RecordBatch::try_new(schema(), columns)?)
        })
    }

    pub async fn make(&mut self, layer: &Layer) -> Result<()> {
        let name = self.name(layer);
        if !self.made.insert(name.clone()) {
            return Ok(());
        }
        match layer.place {
            Place::File => {
                let file = File::create(self.folder.path().join(name + ".parquet"))?;
                let mut writer = ParquetWriter::new(file, &schema())?;
                for batch in self.batches(layer) {
                    writer.write(&batch?)?;
                }
                Ok(writer.finish()?.sync_all()?)
            }
            _ => self.load(layer, &format!("kelir_bench.{name}")).await,
        }
    }

    async fn load(&self, layer: &Layer, table: &str) -> Result<()> {
        let kind = if matches!(layer.shapes, Shapes::Points) { "Point" } else { "Polygon" };
        self.client
            .batch_execute(&format!("CREATE UNLOGGED TABLE {table} (id int8, geom geometry({kind}))"))
            .await?;
        let mut sink = std::pin::pin!(
            self.client.copy_in::<_, bytes::Bytes>(&format!("COPY {table} FROM STDIN")).await?
        );
        for batch in self.batches(layer) {
            let batch = batch?;
            let mut text = String::new();
            for (id, wkb) in batch
                .column(0)
                .as_primitive::<Int64Type>()
                .values()
                .iter()
                .zip(batch.column(1).as_binary_view())
            {
                write!(text, "{id}\t")?;
                wkb.unwrap_or_default().iter().try_for_each(|byte| write!(text, "{byte:02x}"))?;
                text.push('\n');
            }
            sink.send(text.into()).await?;
        }
        sink.finish().await?;
        if layer.place == Place::IndexedTable {
            self.client.batch_execute(&format!("CREATE INDEX ON {table} USING gist (geom)")).await?;
        }
        Ok(self.client.batch_execute(&format!("VACUUM ANALYZE {table}")).await?)
    }

    pub async fn open(&self, context: &Context, layer: &Layer) -> kelir::Result<Frame> {
        match layer.place {
            Place::File => context.read(self.folder.path().join(self.name(layer) + ".parquet")).await,
            _ => context.table(&format!("pg.kelir_bench.{}", self.name(layer))).await,
        }
    }
}
