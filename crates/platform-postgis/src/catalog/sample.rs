//! Samples a table at a cost that does not grow with its size.

use std::collections::HashMap;
use std::sync::Arc;

use futures::TryStreamExt;
use kelir_core::arrow::array::RecordBatch;
use kelir_core::arrow::datatypes::SchemaRef;
use kelir_core::plugin::{Cost, Coverage, Estimate, Platform, RoughSample, Source, Workers};
use kelir_core::{Error, Result};
use parking_lot::Mutex;

use super::{Storage, Table};
use crate::Sql;
use crate::transfer::Fetch;

const SAMPLE_ROWS: f64 = 1024.0;
const SAMPLE_BYTES: f64 = 256e3;

/// On a slow link a sample takes about so many milliseconds to arrive, unless that leaves too few rows.
const MAX_TRANSFER_MS: f64 = 12.0;
const MIN_SAMPLE_ROWS: f64 = 64.0;

/// `TABLESAMPLE` would go through the numbers of all pages, so rows are asked for by position.
const SAMPLE_PAGES: u64 = 128;
const MAX_ROWS_ON_A_PAGE: u64 = 291;

/// In the server's units, about the price of reading a thousand pages.
const MAX_COST: f64 = 1000.0;

/// A smaller table is always sampled, since its sample shows so much of it.
const MIN_ROWS_FOR_ROUGH_SAMPLE: f64 = 10_000.0;

const MAX_CACHED_SAMPLES: usize = 64;

/// A table's text and its sampled columns.
type Key = (String, SchemaRef);

/// Caches the samples of one server. An entry holds the server's estimate and the sampled one, and is valid
/// until the former changes.
#[derive(Debug, Default)]
pub(crate) struct Samples {
    cache: Mutex<HashMap<Key, (Estimate, Estimate)>>,
    /// Samples are drawn one at a time. Each takes less than opening a further connection and loading PostGIS in it.
    turn: tokio::sync::Mutex<()>,
}

impl Samples {
    fn cached(&self, key: &Key, table: &Table) -> Option<Estimate> {
        self.cache
            .lock()
            .get(key)
            .filter(|(then, _)| *then == table.estimate)
            .map(|(_, sampled)| sampled.clone())
    }

    /// What the catalog tells of `columns`, unless a better sample is cached.
    ///
    /// That is the histogram of one indexed column, since histograms say nothing of how two columns go together. With
    /// an index, a condition that few of the bounds meet is best run on the server, however many rows lie between them.
    /// Only on a slow link is it worth trying to plan with less than all `columns`.
    pub(super) fn rough(&self, table: &Table, columns: &[usize]) -> Option<RoughSample> {
        let key = (table.from.clone(), Arc::new(table.schema.project(columns).ok()?));
        if self.cached(&key, table).is_some() {
            return None;
        }
        let is_slow = table.postgis.server.distance.ms_per_byte.is_some();
        let is_spatial = |i: usize| table.columns[i].geometry.is_some();
        let with_histogram = columns
            .iter()
            .copied()
            .filter(|&i| table.has_index(i) && table.columns[i].rough_sample.is_some());
        let column = with_histogram.max_by_key(|&i| is_spatial(i));
        let is_large = table.estimate.rows >= MIN_ROWS_FOR_ROUGH_SAMPLE;
        let coverage = if column.is_some() && columns.len() == 1 && (is_large || is_slow) {
            Coverage::All
        } else if !is_slow || !matches!(table.storage, Storage::Pages { is_analysed: true, .. }) {
            return None;
        } else if columns.iter().all(|&i| !is_spatial(i) || column == Some(i)) {
            Coverage::Joins
        } else {
            Coverage::Filters
        };
        let estimate = match column {
            Some(column) => with_histogram_of(table, column)?,
            None => table.estimate.clone(),
        };
        let (rows, width) = sample_size(table, columns);
        // About half of the positions that are asked for hold no row.
        let full_cost = Cost::of("postgis.round_trip", 1.0)
            .and("postgis.index.row", 2.0 * rows)
            .and("postgis.fetch.row", rows)
            .and("postgis.fetch.byte", rows * width);
        Some(RoughSample { estimate, coverage, full_cost, platform: table.postgis.id() })
    }

    pub(super) async fn of(&self, table: &Table, columns: &[usize], workers: &Workers) -> Result<Estimate> {
        let key = (table.from.clone(), Arc::new(table.schema.project(columns)?));
        if let Some(sampled) = self.cached(&key, table) {
            return Ok(sampled);
        }
        // The query may be part of a block, and its sample would then wait forever for that block's locks.
        if table.postgis.server.has_open_blocks() {
            return Err(Error::Engine("a transaction block is open".into()));
        }
        let _turn = self.turn.lock().await;
        let sampled = draw(table, columns, key.1.clone(), workers).await?;
        let mut cache = self.cache.lock();
        if cache.len() >= MAX_CACHED_SAMPLES {
            cache.clear();
        }
        cache.insert(key, (table.estimate.clone(), sampled.clone()));
        Ok(sampled)
    }
}

/// The table's estimate, with the bounds of the histogram of `column` as its sample.
fn with_histogram_of(table: &Table, column: usize) -> Option<Estimate> {
    let values = table.columns[column].rough_sample.clone()?;
    let schema = Arc::new(table.schema.project(&[column]).ok()?);
    let batch = RecordBatch::try_new(schema, vec![values]).ok()?;
    let mut estimate = table.estimate.clone().with_sample(&[column], &[batch]).ok()?;
    // The bounds all differ, whatever the column holds.
    estimate.columns[column].distinct = table.estimate.columns[column].distinct;
    Some(estimate)
}

/// Every `step`th of the first `slots` rows, on a page from each even stretch of `pages`.
fn positions(pages: u64, slots: u64, step: u64, chosen: u64) -> Sql {
    // The server computes them, since their list would be about as long as the sample.
    let scatter = |i: &str| format!("({i} * 2654435769 >> 8)");
    let first = format!("i * {pages} / {chosen}");
    let page = format!("{first} + {} % ((i + 1) * {pages} / {chosen} - {first})", scatter("i"));
    let first_slot = format!("1 + {} % {step}", scatter(&format!("(i + {SAMPLE_PAGES})")));
    Sql::text(format!(
        "ARRAY(SELECT format('(%s,%s)', {page}, slot) FROM generate_series(0::int8, {chosen} - 1) i, \
         generate_series({first_slot}, {slots}, {step}) slot)::tid[]"
    ))
}

/// The rows that a sample of `columns` should have, and the bytes of each.
fn sample_size(table: &Table, columns: &[usize]) -> (f64, f64) {
    let distance = &table.postgis.server.distance;
    let values: f64 = columns.iter().map(|&i| table.estimate.columns[i].width).sum();
    let width = (values + distance.framing_bytes(columns.len())).max(1.0);
    let in_time = distance.ms_per_byte.map_or(SAMPLE_ROWS, |ms| MAX_TRANSFER_MS / (ms * width));
    (in_time.clamp(MIN_SAMPLE_ROWS, SAMPLE_ROWS).min(SAMPLE_BYTES / width).ceil(), width)
}

async fn draw(table: &Table, columns: &[usize], schema: SchemaRef, workers: &Workers) -> Result<Estimate> {
    let mut estimate = table.estimate.clone();
    let (wanted, _) = sample_size(table, columns);
    let mut rows = table.scan(columns);
    // The inverse of the sampling rate, for a table that has never been analyzed and so has no reliable row
    // count.
    let mut scale = None;
    match (table.storage, rows.position.clone()) {
        (Storage::Pages { pages: 1.., is_analysed, is_partitioned }, Some((position, pages)))
            if estimate.rows > wanted || pages > SAMPLE_PAGES =>
        {
            let chosen = pages.min(SAMPLE_PAGES).min(wanted as u64);
            let per_page = estimate.rows / pages as f64;
            let slots = if is_analysed && !is_partitioned { 2 * per_page as u64 + 8 } else { u64::MAX };
            let step = ((chosen as f64 * per_page / wanted) as u64).max(1);
            let positions = positions(pages, slots.min(MAX_ROWS_ON_A_PAGE), step, chosen);
            rows = rows.filter(Sql::fill("{0} = ANY ({1})", &[&position, &positions]));
            scale = (!is_analysed).then_some((step * pages) as f64 / chosen as f64);
        }
        (Storage::Computed { startup_cost, cost_per_row, .. }, _)
            if startup_cost + cost_per_row * wanted.min(estimate.rows) > MAX_COST =>
        {
            return Ok(estimate);
        }
        _ => rows = rows.limit(0, Some(2 * wanted as usize)),
    }
    let is_limited = rows.is_limited();
    let fetch = Fetch {
        server: table.postgis.server.clone(),
        schema,
        metrics: Arc::default(),
        workers: workers.clone(),
        spill: None,
        arcs: None,
    };
    let batches: Vec<RecordBatch> = fetch.rows(rows).try_collect().await?;
    let drawn = batches.iter().map(RecordBatch::num_rows).sum::<usize>() as f64;
    match scale {
        _ if is_limited && drawn < 2.0 * wanted => estimate.rows = drawn,
        Some(scale) => estimate.rows = drawn * scale,
        None => estimate.rows = estimate.rows.max(drawn),
    }
    estimate.with_sample(columns, &batches)
}
