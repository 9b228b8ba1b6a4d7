//! What is measured. The jobs of one series differ in one thing, and share a chart.

use crate::data::Place::{File, IndexedTable, Table};
use crate::data::Shapes::{Boxes, Points, Polygons};
use crate::data::{Layer, Place, Shapes};

pub struct Series {
    pub name: &'static str,
    pub title: &'static str,
    pub axis: &'static str,
    pub jobs: Vec<Job>,
}

pub struct Job {
    pub label: String,
    /// The tables `a` and `b`.
    pub layers: [Layer; 2],
    pub sql: String,
}

fn layer(shapes: Shapes, rows: usize, place: Place) -> Layer {
    Layer { shapes, rows, place, variant: 0 }
}

fn join(label: impl ToString, a: Layer, condition: &str, b: Layer) -> Job {
    let sql = format!("SELECT count(*), sum((a.id * 31 + b.id) % 1009) FROM a JOIN b ON {condition}");
    Job { label: label.to_string(), layers: [a, b], sql }
}

fn short(rows: usize) -> String {
    match rows {
        1_000_000.. => format!("{}M", rows / 1_000_000),
        1000.. => format!("{}k", rows / 1000),
        _ => rows.to_string(),
    }
}

pub fn all() -> Vec<Series> {
    const INTERSECTS: &str = "ST_Intersects(a.geom, b.geom)";
    const GROWING: [usize; 6] = [10, 100, 1000, 10_000, 100_000, 1_000_000];
    let containing = |(label, place)| {
        let large = layer(Polygons { radius: 0.003, vertices: 60 }, 44_000, place);
        let small = layer(Polygons { radius: 0.0004, vertices: 12 }, 140_000, place);
        join(label, large, "ST_Contains(a.geom, b.geom)", small)
    };
    let boxes = |rows| {
        let other = Layer { variant: 1, ..layer(Boxes { max_side: 0.002 }, rows, File) };
        join(short(rows), layer(Boxes { max_side: 0.002 }, 100_000, File), INTERSECTS, other)
    };
    let shrinking = |side: f64| {
        let first = layer(Boxes { max_side: side }, 1_000_000, File);
        join(side, first, INTERSECTS, Layer { variant: 1, ..first })
    };
    let with_itself = |(label, place)| {
        let points = layer(Points, 1_000_000, place);
        join(label, points, "ST_DWithin(a.geom, b.geom, 0.0005) AND a.id < b.id", points)
    };
    let between = |small: Place, large: Place| {
        GROWING
            .map(|rows| {
                join(
                    short(rows),
                    layer(Boxes { max_side: 0.002 }, rows, small),
                    INTERSECTS,
                    layer(Points, 1_000_000, large),
                )
            })
            .into()
    };
    vec![
        Series {
            name: "polygons",
            title: "44,000 polygons containing 140,000 polygons",
            axis: "where both are",
            jobs: [("files", File), ("tables", Table), ("indexed tables", IndexedTable)]
                .map(containing)
                .into(),
        },
        Series {
            name: "boxes",
            title: "100,000 boxes against more, in files",
            axis: "boxes on the other side",
            jobs: [10_000, 100_000, 1_000_000, 10_000_000].map(boxes).into(),
        },
        Series {
            name: "shrinking-boxes",
            title: "1 million by 1 million boxes, in files",
            axis: "longest side",
            jobs: [0.002, 0.0005, 0.0001].map(shrinking).into(),
        },
        Series {
            name: "self-join",
            title: "1 million points near each other",
            axis: "where they are",
            jobs: [("file", File), ("indexed table", IndexedTable)].map(with_itself).into(),
        },
        Series {
            name: "file-to-table",
            title: "A file of boxes against an indexed table of 1 million points",
            axis: "boxes in the file",
            jobs: between(File, IndexedTable),
        },
        Series {
            name: "table-to-file",
            title: "An indexed table of boxes against a file of 1 million points",
            axis: "boxes in the table",
            jobs: between(IndexedTable, File),
        },
    ]
}

#[cfg(feature = "cluster")]
pub fn for_cluster() -> Vec<Job> {
    let against = |label, a: Layer, condition, b: Layer| join(label, a, condition, Layer { variant: 1, ..b });
    let boxes = |rows| layer(Boxes { max_side: 0.002 }, rows, File);
    let points = layer(Points, 5_000_000, File);
    vec![
        against("100k × 1M boxes", boxes(100_000), "ST_Intersects(a.geom, b.geom)", boxes(1_000_000)),
        against("100k × 10M boxes", boxes(100_000), "ST_Intersects(a.geom, b.geom)", boxes(10_000_000)),
        against("5M × 5M points", points, "ST_DWithin(a.geom, b.geom, 0.0003)", points),
    ]
}
