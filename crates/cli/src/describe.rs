//! `kelir describe`: what a source holds, and how it was read.

use std::path::Path;

use kelir::arrow::datatypes::{DataType, Field};
use kelir::plugin::whole_source;
use kelir::prelude::*;
use kelir::{CellFormatter, Format, GeometryType};
use serde::Serialize;

use crate::Failure;
use crate::arguments::{ReadOption, ReportFormat};
use crate::config::TableEntry;
use crate::output::print;
use crate::session::Workspace;
use crate::table::one_line;

/// The name under which the source is registered, chosen not to collide with a user's table.
const DESCRIBED: &str = "the described table";

#[derive(Serialize)]
struct Description {
    source: String,
    rows: u64,
    details: Vec<Detail>,
    columns: Vec<Column>,
}

#[derive(Serialize)]
struct Detail {
    label: &'static str,
    text: String,
}

#[derive(Serialize)]
struct Column {
    name: String,
    #[serde(rename = "type")]
    type_name: String,
    #[serde(flatten)]
    geometry: Option<Geometries>,
}

#[derive(Serialize, Default)]
struct Geometries {
    crs: Option<String>,
    extent: Option<[f64; 4]>,
    types: Vec<Shape>,
    nulls: u64,
    /// Unknown without GEOS or a server.
    invalid: Option<u64>,
}

#[derive(Serialize)]
struct Shape {
    name: String,
    rows: u64,
}

fn type_name(field: &Field) -> String {
    match (GeometryType::from_metadata(field.metadata()), field.data_type()) {
        (Some(geometry), _) => if geometry.is_geography { "geography" } else { "geometry" }.into(),
        (_, text) if text.is_string() => "text".into(),
        (_, bytes) if bytes.is_binary() => "bytes".into(),
        (_, DataType::Date32 | DataType::Date64) => "date".into(),
        (_, DataType::Timestamp(_, zone)) => {
            if zone.is_some() { "timestamp with time zone" } else { "timestamp" }.into()
        }
        (_, other) if other.is_nested() => other.to_string(),
        (_, other) => other.to_string().to_lowercase(),
    }
}

async fn query_as_text(context: &Context, sql: &str) -> kelir::Result<Vec<Vec<String>>> {
    let mut rows = Vec::new();
    for batch in context.sql(sql).await?.collect().await? {
        let columns = batch
            .schema_ref()
            .fields()
            .iter()
            .zip(batch.columns())
            .map(|(field, column)| CellFormatter::new(field, column));
        let columns = columns.collect::<kelir::Result<Vec<_>>>()?;
        for row in 0..batch.num_rows() {
            let mut cells = vec![String::new(); columns.len()];
            columns.iter().zip(&mut cells).try_for_each(|(column, cell)| column.write(row, cell))?;
            rows.push(cells);
        }
    }
    Ok(rows)
}

async fn geometries(context: &Context, field: &Field, kind: GeometryType) -> kelir::Result<Geometries> {
    let column = format!("\"{}\"::geometry", field.name().replace('"', "\"\""));
    let summary_sql = |is_invalid: &str| {
        format!(
            "SELECT ST_GeometryType(g), ST_NDims(g), count(*), count({is_invalid}), min(ST_XMin(g)), min(ST_YMin(g)), max(ST_XMax(g)), max(ST_YMax(g))
             FROM (SELECT {column} AS g FROM \"{DESCRIBED}\") GROUP BY 1, 2 ORDER BY 3 DESC, 1, 2"
        )
    };
    let with_validity = summary_sql("CASE WHEN NOT ST_IsValid(g) THEN 1 END");
    let can_validate = context.sql(&with_validity).await?.explain().await.is_ok();
    let mut all = Geometries {
        crs: kind.crs.map(|crs| crs.to_string()),
        invalid: can_validate.then_some(0),
        ..Geometries::default()
    };
    for row in query_as_text(context, &if can_validate { with_validity } else { summary_sql("1") }).await? {
        let count = |i: usize| row[i].parse().unwrap_or(0);
        all.invalid = all.invalid.map(|invalid| invalid + count(3));
        let ordinates = match row[1].as_str() {
            "3" => " (3D)",
            "4" => " (4D)",
            _ => "",
        };
        match row[0].strip_prefix("ST_") {
            Some(name) => all.types.push(Shape { name: format!("{name}{ordinates}"), rows: count(2) }),
            None => all.nulls += count(2),
        }
        if let [Ok(left), Ok(bottom), Ok(right), Ok(top)] = [4, 5, 6, 7].map(|i| row[i].parse::<f64>()) {
            let known = all.extent.unwrap_or([left, bottom, right, top]);
            all.extent =
                Some([left.min(known[0]), bottom.min(known[1]), right.max(known[2]), top.max(known[3])]);
        }
    }
    Ok(all)
}

impl Description {
    async fn of(source: &str, context: &Context) -> kelir::Result<Self> {
        let frame = context.table(&format!("\"{DESCRIBED}\"")).await?;
        let scanned = whole_source(frame.plan());
        let details = scanned
            .iter()
            .flat_map(|source| source.details())
            .map(|(label, text)| Detail { label, text })
            .collect();
        let mut columns = Vec::new();
        for field in frame.schema()?.fields() {
            let geometry = match GeometryType::from_metadata(field.metadata()) {
                Some(kind) => Some(geometries(context, field, kind).await?),
                None => None,
            };
            columns.push(Column { name: field.name().clone(), type_name: type_name(field), geometry });
        }
        Ok(Self {
            source: scanned.map_or_else(|| source.to_owned(), |source| source.name()),
            rows: frame.count().await?,
            details,
            columns,
        })
    }

    fn to_text(&self) -> String {
        let mut facts = vec![("source", self.source.clone()), ("rows", self.rows.to_string())];
        facts.extend(self.details.iter().map(|detail| (detail.label, detail.text.clone())));
        let mut sections = vec![
            aligned(&facts, ""),
            aligned(
                &Vec::from_iter(self.columns.iter().map(|column| (&*column.name, column.type_name.clone()))),
                "",
            ),
        ];
        for (name, all) in
            self.columns.iter().filter_map(|column| Some((&column.name, column.geometry.as_ref()?)))
        {
            let types: Vec<_> =
                all.types.iter().map(|shape| format!("{} {}", shape.rows, shape.name)).collect();
            let none = || "none".to_owned();
            let facts = [
                ("CRS", all.crs.clone().unwrap_or_else(none)),
                (
                    "extent",
                    all.extent.map_or_else(none, |[left, bottom, right, top]| {
                        format!("x {left} to {right}, y {bottom} to {top}")
                    }),
                ),
                ("types", if types.is_empty() { none() } else { types.join(", ") }),
                ("NULL", all.nulls.to_string()),
                (
                    "invalid",
                    all.invalid
                        .map_or("not checked; that needs the geos feature or a server".into(), |rows| {
                            rows.to_string()
                        }),
                ),
            ];
            sections.push(format!("{}\n{}", one_line(name, usize::MAX), aligned(&facts, "  ")));
        }
        sections.join("\n")
    }
}

fn aligned(facts: &[(&str, String)], indent: &str) -> String {
    let width = facts.iter().map(|(label, _)| label.chars().count()).max().unwrap_or(0);
    facts
        .iter()
        .map(|(label, text)| one_line(&format!("{indent}{label:width$}  {text}"), usize::MAX) + "\n")
        .collect()
}

pub async fn run(workspace: &mut Workspace, source: &str, format: ReportFormat) -> Result<(), Failure> {
    let is_open = workspace.context.table_names().contains(&source.to_lowercase());
    if is_open {
        let frame = workspace.context.table(&format!("\"{}\"", source.replace('"', "\"\""))).await?;
        workspace.context.register(DESCRIBED, frame);
    } else {
        let mut entry = workspace
            .unopened(source)
            .cloned()
            .unwrap_or_else(|| TableEntry { source: source.to_owned(), options: Vec::new() });
        if let Some(table) = entry.source.strip_prefix("pg.")
            && Format::of_path(&entry.source).is_none()
            && !Path::new(&entry.source).exists()
        {
            return Err(Failure::Usage(format!("outside SQL, a server's table is written pg:{table}")));
        }
        // Geometry that cannot be read is one more thing to report.
        if !workspace.sets_read_option("bad-geometry") {
            entry
                .options
                .insert(0, ReadOption { table: None, name: "bad-geometry".into(), value: "null".into() });
        }
        workspace.add_tables(vec![(DESCRIBED.into(), entry)]).await?;
    }
    // The options of a topic or a URL may hold a password.
    let shown = match source.split_once('?') {
        Some((address, _)) if source.contains("://") => address,
        _ => source,
    };
    let description = Description::of(shown, &workspace.context).await;
    workspace.layers.remove(DESCRIBED);
    workspace.context.script(&format!("DROP VIEW \"{DESCRIBED}\"")).await?;
    print(&match format {
        ReportFormat::Text => description?.to_text(),
        ReportFormat::Json => {
            serde_json::to_string_pretty(&description?).map_err(kelir::Error::internal)? + "\n"
        }
    })
}
