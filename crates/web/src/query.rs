//! Running a request's SQL. When the client goes, the handler is dropped, and that stops the query.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use axum::Json;
use axum::extract::rejection::JsonRejection;
use axum::http::StatusCode;
use futures::TryStreamExt;
use kelir::plugin::{bytes_of, compacted};
use kelir::{Context, Error, Frame, PlatformId};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::SemaphorePermit;

use crate::catalog::{Kind, columns, platforms};
use crate::error::{ApiError, ApiResult};
use crate::results::{CachedResult, MAX_BYTES, MAX_ROWS};
use crate::{MAX_QUERIES, Shared, State};

#[derive(Deserialize)]
pub(crate) struct Request {
    sql: String,
    #[serde(default)]
    parameters: BTreeMap<String, Value>,
    platform: Option<String>,
}

type Body = Result<Json<Request>, JsonRejection>;

impl Shared {
    pub(crate) fn admit(&self) -> ApiResult<SemaphorePermit<'_>> {
        let busy = format!("{MAX_QUERIES} queries are running already; cancel one, or try again");
        self.queries.try_acquire().map_err(|_| ApiError::new(StatusCode::TOO_MANY_REQUESTS, busy))
    }

    async fn with_time_limit<T>(&self, work: impl Future<Output = kelir::Result<T>>) -> ApiResult<T> {
        let limit = self.workbench.time_limit;
        let late = format!(
            "the query was stopped after {limit:?}; narrow it, or start the workbench with a higher time limit"
        );
        Ok(tokio::time::timeout(limit, work)
            .await
            .map_err(|_| ApiError::new(StatusCode::GATEWAY_TIMEOUT, late))??)
    }
}

impl Request {
    /// Views that it creates are its own, and a server's other tables are out of its reach.
    async fn frame(
        &self,
        context: Context,
        platform: Option<PlatformId>,
    ) -> kelir::Result<(Frame, Vec<String>)> {
        let mut context = match platform {
            Some(platform) => context.with_platform(platform),
            None => context,
        };
        for (name, value) in &self.parameters {
            context = match value {
                Value::String(text) => context.with_parameter(name, text.as_str()),
                Value::Bool(flag) => context.with_parameter(name, *flag),
                number if let Some(integer) = number.as_i64() => context.with_parameter(name, integer),
                number if let Some(float) = number.as_f64() => context.with_parameter(name, float),
                _ => {
                    return Err(Error::Query(format!(
                        "the parameter {name} must be text, a number, true or false"
                    )));
                }
            };
        }
        let tables = context.tables_named_in(&self.sql)?;
        if let Some(other) = tables.iter().find(|name| name.len() > 1) {
            return Err(Error::Query(format!(
                "there is no table {}; the workbench reads only those that it was started with",
                other.join(".")
            )));
        }
        Ok((context.restricted().sql(&self.sql).await?, tables.concat()))
    }
}

pub(crate) async fn status(state: State) -> Json<Value> {
    Json(json!({ "running": MAX_QUERIES - state.queries.available_permits() }))
}

pub(crate) async fn run(state: State, request: Body) -> ApiResult<Json<Value>> {
    let Json(request) = request?;
    let _permit = state.admit()?;
    let workbench = &state.workbench;
    let changes = workbench.changes();
    let warnings = Arc::new(Mutex::new(Vec::new()));
    let start = Instant::now();
    let noting = warnings.clone();
    let context = workbench.tables()?.with_warnings(move |warning| noting.lock().push(warning.to_owned()));
    let platform = match request.platform.as_deref() {
        None | Some("auto") => None,
        Some(wanted) => {
            let found = platforms(&context).into_iter().find(|(name, _)| name == wanted);
            Some(found.ok_or_else(|| Error::Query(format!("there is no platform {wanted}")))?.1)
        }
    };
    let max_bytes = MAX_BYTES.min(context.memory().limit() / 4);
    let work = async {
        let (frame, tables) = request.frame(context, platform).await?;
        let mut cached = CachedResult::new(frame.schema()?);
        let keep = |batch| {
            let batch = compacted(&batch)?;
            cached.rows += batch.num_rows();
            cached.bytes += bytes_of(&batch).min(batch.get_array_memory_size());
            cached.batches.push(batch);
            if cached.rows <= MAX_ROWS && cached.bytes <= max_bytes {
                Ok(())
            } else {
                Err(Error::Query(format!(
                    "the workbench keeps at most {MAX_ROWS} rows and {} MB of a result; aggregate it, add a LIMIT, or use `kelir query -o FILE`",
                    max_bytes >> 20
                )))
            }
        };
        let plan = frame.analyze_with(keep).await?;
        Ok((cached, plan, tables))
    };
    let (cached, plan, tables) = state.with_time_limit(work).await?;
    let mut warnings = std::mem::take(&mut *warnings.lock());
    warnings.sort();
    warnings.dedup();
    Ok(Json(json!({
        "rows": cached.rows,
        "columns": columns(&cached.schema),
        "geometry": cached.schema.fields().iter().position(|field| Kind::of(field) == Kind::Geometry),
        "elapsed_ms": start.elapsed().as_secs_f64() * 1e3,
        "warnings": warnings,
        "is_live": tables.iter().any(|table| workbench.layers.contains_key(&table.to_lowercase())),
        "changes": changes,
        "plan": plan,
        "id": state.results.keep(cached),
    })))
}

pub(crate) async fn compare(state: State, request: Body) -> ApiResult<Json<Value>> {
    let Json(request) = request?;
    let _permit = state.admit()?;
    let context = state.workbench.tables()?;
    // Planning once first reports a fault of the SQL as such, and draws the samples that all runs then share.
    let planned =
        state.with_time_limit(async { request.frame(context.fork(), None).await?.0.explain().await });
    planned.await?;
    let pinned = platforms(&context).into_iter().map(|(name, platform)| (name, Some(platform)));
    let mut runs = Vec::new();
    for (name, platform) in [("auto".to_owned(), None)].into_iter().chain(pinned) {
        let start = Instant::now();
        let count = async {
            let mut batches = request.frame(context.fork(), platform).await?.0.stream().await?;
            let mut rows = 0;
            while let Some(batch) = batches.try_next().await? {
                rows += batch.num_rows();
            }
            Ok(rows)
        };
        runs.push(match state.with_time_limit(count).await {
            Ok(rows) => json!({ "platform": name, "elapsed_ms": start.elapsed().as_secs_f64() * 1e3, "rows": rows, "error": null }),
            Err(error) => json!({ "platform": name, "elapsed_ms": null, "rows": null, "error": error.message }),
        });
    }
    Ok(Json(json!({ "runs": runs })))
}
