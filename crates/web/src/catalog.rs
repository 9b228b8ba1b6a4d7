//! What there is to query, and when it changes.

use std::time::Duration;

use axum::Json;
use axum::extract::Query;
use axum::extract::rejection::QueryRejection;
use kelir::arrow::datatypes::{DataType, Field, Schema};
use kelir::plugin::common::tree_node::{TreeNode, TreeNodeRecursion};
use kelir::plugin::scanned_source;
use kelir::{Context, GeometryType, PlatformId};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use crate::error::ApiResult;
use crate::{State, map, results};

const MAX_WAIT: Duration = Duration::from_secs(20);
const POLL_INTERVAL: Duration = Duration::from_millis(50);

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Kind {
    Geometry,
    Number,
    Time,
    Boolean,
    Text,
}

impl Kind {
    pub fn of(field: &Field) -> Self {
        match field.data_type() {
            _ if GeometryType::from_metadata(field.metadata()).is_some() => Kind::Geometry,
            DataType::Timestamp(..) | DataType::Date32 | DataType::Date64 => Kind::Time,
            DataType::Boolean => Kind::Boolean,
            number if number.is_numeric() => Kind::Number,
            _ => Kind::Text,
        }
    }
}

pub(crate) fn columns(schema: &Schema) -> Vec<Value> {
    let column = |field: &Field| {
        let kind = Kind::of(field);
        let crs = GeometryType::from_metadata(field.metadata()).and_then(|geometry| geometry.crs);
        let type_name = match field.data_type() {
            _ if kind == Kind::Geometry => "geometry".to_owned(),
            DataType::Timestamp(..) => "timestamp".to_owned(),
            text if text.is_string() => "text".to_owned(),
            other => other.to_string().to_lowercase(),
        };
        json!({ "name": field.name(), "type": type_name, "kind": kind, "crs": crs.map(|crs| crs.to_string()) })
    };
    schema.fields().iter().map(|field| column(field)).collect()
}

/// Each platform under the name that a request pins it by.
pub(crate) fn platforms(context: &Context) -> Vec<(String, PlatformId)> {
    let named =
        |platform: PlatformId| (platform.to_string().replace("datafusion:cluster", "cluster"), platform);
    context.registry().platforms().map(named).collect()
}

pub(crate) async fn workspace(state: State) -> ApiResult<Json<Value>> {
    let workbench = &state.workbench;
    let mut tables = Vec::new();
    let context = workbench.tables()?;
    for name in context.table_names() {
        let table = context.table(&format!("\"{}\"", name.replace('"', "\"\""))).await?;
        let mut sources = Vec::new();
        let found = table.plan().apply(|plan| {
            sources.extend(scanned_source(plan).map(|(source, _)| source.clone()));
            Ok(TreeNodeRecursion::Continue)
        });
        found.map_err(kelir::Error::from)?;
        let is_live = workbench.layers.contains_key(&name);
        let estimate = sources.first().map(|source| source.estimate()).unwrap_or_default();
        let location = if is_live {
            "in memory".to_owned()
        } else {
            sources.iter().map(|source| source.name()).collect::<Vec<_>>().join(", ")
        };
        tables.push(json!({
            "name": name,
            "location": location,
            "rows": estimate.rows as u64,
            "is_exact": estimate.exact || is_live,
            "is_live": is_live,
            "columns": columns(&*table.schema()?),
        }));
    }
    Ok(Json(json!({
        "version": env!("CARGO_PKG_VERSION"),
        "platforms": Vec::from_iter(platforms(&context).into_iter().map(|(name, _)| name)),
        "tile_url": workbench.tiles.as_ref().map(|(template, _)| template),
        "tables": tables,
        "functions": function_names(&context),
        "examples": Vec::from_iter(workbench.examples.iter().map(|(title, sql)| json!({ "title": title, "sql": sql }))),
        "limits": { "features": map::MAX_FEATURES, "rows": results::MAX_ROWS, "seconds": workbench.time_limit.as_secs_f64() },
    })))
}

/// The spatial ones as the manual spells them.
fn function_names(context: &Context) -> Vec<String> {
    let reference = kelir::function_reference();
    let words: Vec<_> = reference
        .split(|next: char| !next.is_ascii_alphanumeric() && next != '_')
        .filter(|word| word.starts_with("ST_"))
        .collect();
    let spelt = |name: String| {
        words.iter().find(|word| word.eq_ignore_ascii_case(&name)).map_or(name, |word| (*word).to_owned())
    };
    context.function_names().into_iter().map(spelt).collect()
}

#[derive(Deserialize)]
pub(crate) struct Since {
    after: u64,
}

pub(crate) async fn changes(
    state: State,
    since: Result<Query<Since>, QueryRejection>,
) -> ApiResult<Json<Value>> {
    let known = since?.after;
    let start = Instant::now();
    while state.workbench.changes() == known && start.elapsed() < MAX_WAIT {
        sleep(POLL_INTERVAL).await;
    }
    Ok(Json(json!({ "changes": state.workbench.changes() })))
}
