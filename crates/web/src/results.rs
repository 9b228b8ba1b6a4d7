//! The newest results, as pages of rows, as a map and as a file.

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;

use axum::Json;
use axum::extract::rejection::QueryRejection;
use axum::extract::{Path, Query};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use kelir::arrow::array::RecordBatch;
use kelir::arrow::datatypes::{Schema, SchemaRef};
use kelir::plugin::conform;
use kelir::{CellFormatter, Error, Local, WriteFiles, WriteOptions};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::State;
use crate::error::{ApiError, ApiResult};

pub(crate) const MAX_ROWS: usize = 10_000_000;
/// For one result, and for all but the newest together.
pub(crate) const MAX_BYTES: usize = 512 << 20;
const MAX_RESULTS: usize = 8;
const MAX_PAGE_ROWS: usize = 1000;
const MAX_CELL_CHARACTERS: usize = 500;

pub(crate) struct CachedResult {
    pub schema: SchemaRef,
    pub batches: Vec<RecordBatch>,
    pub rows: usize,
    pub bytes: usize,
}

impl CachedResult {
    pub fn new(schema: SchemaRef) -> Self {
        Self { schema, batches: Vec::new(), rows: 0, bytes: 0 }
    }

    /// With no two columns of one name, which a join may give and no file can hold.
    fn uniquely_named(&self) -> kelir::Result<Vec<RecordBatch>> {
        let mut taken = HashSet::new();
        let fields = self.schema.fields().iter().map(|field| {
            let mut names = std::iter::once(field.name().clone())
                .chain((2..).map(|number| format!("{}_{number}", field.name())));
            field
                .as_ref()
                .clone()
                .with_name(names.find(|name| taken.insert(name.clone())).unwrap_or_default())
        });
        let schema = Arc::new(Schema::new(fields.collect::<Vec<_>>()));
        let own = self.batches.iter().map(|batch| conform(batch.clone(), &schema));
        std::iter::once(Ok(RecordBatch::new_empty(schema.clone()))).chain(own).collect()
    }
}

/// The newest first, each with its id.
#[derive(Default)]
pub(crate) struct Results(Mutex<VecDeque<(u64, Arc<CachedResult>)>>);

impl Results {
    pub fn keep(&self, result: CachedResult) -> u64 {
        let mut all = self.0.lock();
        let mut bytes = 0;
        let id = all.front().map_or(1, |(newest, _)| newest + 1);
        all.truncate(MAX_RESULTS - 1);
        all.retain(|(_, older)| {
            bytes += older.bytes;
            bytes <= MAX_BYTES
        });
        all.push_front((id, Arc::new(result)));
        id
    }

    fn get(&self, Path((_, id)): Id) -> ApiResult<Arc<CachedResult>> {
        let found =
            self.0.lock().iter().find(|(own, _)| own.to_string() == id).map(|(_, cached)| cached.clone());
        found.ok_or_else(|| {
            ApiError::new(StatusCode::NOT_FOUND, "this result is no longer kept; run the query again")
        })
    }
}

type Id = Path<(String, String)>;

/// A cell as text, cut short if it is long.
pub(crate) fn cell(
    formatter: &CellFormatter<'_>,
    row: usize,
    max_characters: usize,
) -> kelir::Result<Option<String>> {
    let mut text = String::new();
    formatter.write(row, &mut text)?;
    if let Some((end, _)) = text.char_indices().nth(max_characters) {
        text.replace_range(end.., "…");
    }
    Ok((!formatter.is_null(row)).then_some(text))
}

#[derive(Deserialize)]
pub(crate) struct Page {
    #[serde(default)]
    offset: usize,
    limit: Option<usize>,
}

pub(crate) async fn rows(
    state: State,
    id: Id,
    page: Result<Query<Page>, QueryRejection>,
) -> ApiResult<Json<Value>> {
    let cached = state.results.get(id)?;
    let Query(Page { mut offset, limit }) = page?;
    let too_many =
        || ApiError::new(StatusCode::BAD_REQUEST, format!("a page has at most {MAX_PAGE_ROWS} rows"));
    let limit = Some(limit.unwrap_or(100)).filter(|limit| *limit <= MAX_PAGE_ROWS).ok_or_else(too_many)?;
    let page = move || {
        let mut rows = Vec::new();
        for batch in &cached.batches {
            let formatters = batch
                .columns()
                .iter()
                .zip(cached.schema.fields())
                .map(|(column, field)| CellFormatter::new(field, column));
            let formatters = formatters.collect::<kelir::Result<Vec<_>>>()?;
            for row in (offset..batch.num_rows()).take(limit - rows.len()) {
                rows.push(
                    formatters
                        .iter()
                        .map(|formatter| cell(formatter, row, MAX_CELL_CHARACTERS))
                        .collect::<kelir::Result<Vec<_>>>()?,
                );
            }
            offset = offset.saturating_sub(batch.num_rows());
        }
        Ok(rows)
    };
    Ok(Json(json!({ "rows": state.workbench.context.workers().run(page).await? })))
}

pub(crate) async fn map(state: State, id: Id) -> ApiResult<Response> {
    let cached = state.results.get(id)?;
    let _permit = state.admit()?;
    let text = state.workbench.context.workers().run(move || crate::map::geojson(&cached)).await?;
    Ok(([(header::CONTENT_TYPE, "application/geo+json")], text).into_response())
}

#[derive(Deserialize)]
pub(crate) struct Download {
    format: String,
}

pub(crate) async fn download(
    state: State,
    id: Id,
    wanted: Result<Query<Download>, QueryRejection>,
) -> ApiResult<Response> {
    let cached = state.results.get(id)?;
    let extension = wanted?.0.format;
    let _permit = state.admit()?;
    let (media_type, options) = match extension.as_str() {
        "parquet" => ("application/vnd.apache.parquet", WriteOptions::default()),
        "geojson" => ("application/geo+json", WriteOptions::default()),
        "csv" => ("text/csv; charset=utf-8", WriteOptions::default().for_spreadsheet()),
        _ => {
            return Err(ApiError::new(
                StatusCode::BAD_REQUEST,
                "the format of a download is parquet, geojson or csv",
            ));
        }
    };
    let failed = |error: std::io::Error| Error::Engine(format!("cannot prepare the download: {error}"));
    let folder = tempfile::tempdir().map_err(failed)?;
    let name = format!("result.{extension}");
    // The local platform keeps the rows in their order.
    let rows = state
        .workbench
        .context
        .clone()
        .with_platform(Local::ID)
        .batches("result", cached.uniquely_named()?)?;
    rows.write_with(folder.path().join(&name), options).await?;
    let headers = [
        (header::CONTENT_TYPE, media_type.to_owned()),
        (header::CONTENT_DISPOSITION, format!("attachment; filename=\"{name}\"")),
    ];
    Ok((headers, tokio::fs::read(folder.path().join(name)).await.map_err(failed)?).into_response())
}
