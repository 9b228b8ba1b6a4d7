//! GeoPackage: a layer of an SQLite database, with its R-tree.

mod blob;
mod layer;
mod values;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow::datatypes::Schema;
use kelir_core::plugin::BATCH_ROWS;
use kelir_core::{Error, Result};
use kelir_geometry::Bounds;
use parking_lot::Mutex;
use rusqlite::limits::Limit;
use rusqlite::types::Value;
use rusqlite::{Connection, ErrorCode, OpenFlags, ffi};

pub(crate) use self::blob::write_blob;
use self::layer::Layer;
pub(crate) use self::layer::{layer_names, quoted};
use crate::columns::{MAX_ROW_BYTES, estimate_of};
use crate::input::{FileStamp, Input};
use crate::read::OpenContext;
use crate::read::table::{ColumnBatches, PartReader, Table};

const PART_ROWS: usize = 4 * BATCH_ROWS;
const BATCH_BYTES: usize = 8 << 20;
/// How much SQLite may compute for one batch. Reading a table takes less than a step for each byte.
const STEPS_PER_BYTE: u64 = 200;
const MIN_STEPS: u64 = 50_000_000;

/// A feature's id, and the values that were asked for.
type Row = (i64, Vec<Value>);

#[derive(Debug)]
enum Database {
    /// Opened for each batch, so that parts run in parallel and a folder holds no file open. With the stamp
    /// of its log.
    InPlace(Arc<Path>, Option<FileStamp>),
    /// SQLite needs a file with a name. That is removed once it is open, so no end of the process leaves it.
    Copy(Mutex<Connection>),
}

impl Database {
    fn of(input: &Input) -> Result<Self> {
        if let Some(path) = input.path() {
            let log = stamp_of_log(&path);
            return Ok(Self::InPlace(path, log));
        }
        let unwritable =
            |error| input.error(format!("cannot keep a copy in {}: {error}", std::env::temp_dir().display()));
        let mut file = tempfile::Builder::new().prefix("kelir-").tempfile().map_err(unwritable)?;
        std::io::copy(&mut input.reader(), &mut file).map_err(unwritable)?;
        Ok(Self::Copy(Mutex::new(connect(file.path()).map_err(|error| damaged(input, error))?)))
    }

    /// Each call is a transaction of its own, so only an unchanged file makes their rows fit together.
    fn with<T>(&self, input: &Input, work: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T> {
        let work =
            |connection: &mut Connection| limit(connection, input.len()).and_then(|()| work(connection));
        let outcome = match self {
            Self::InPlace(path, log) => {
                let outcome = connect(path).and_then(|mut connection| work(&mut connection));
                if stamp_of_log(path) != *log || !path.exists() {
                    return Err(input.changed());
                }
                input.check_unchanged()?;
                outcome
            }
            Self::Copy(connection) => work(&mut connection.lock()),
        };
        outcome.map_err(|error| damaged(input, error))
    }
}

/// A view can be any query, also one that never ends or doubles a value for ever.
fn limit(connection: &mut Connection, file_bytes: u64) -> rusqlite::Result<()> {
    const STEPS_PER_CHECK: u64 = 10_000;
    let mut checks = file_bytes.saturating_mul(STEPS_PER_BYTE).max(MIN_STEPS) / STEPS_PER_CHECK;
    // A stored value that is too large is reported later, with its feature.
    connection
        .set_limit(Limit::SQLITE_LIMIT_LENGTH, file_bytes.clamp(MAX_ROW_BYTES, i32::MAX as u64) as i32)?;
    let is_spent = move || {
        checks = checks.saturating_sub(1);
        checks == 0
    };
    connection.progress_handler(STEPS_PER_CHECK as i32, Some(is_spent))
}

/// The path of the write-ahead log, where an editor may keep changes while the database file stays the same.
fn log_of(path: &Path) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push("-wal");
    name.into()
}

/// An empty log only means that somebody has the database open.
fn stamp_of_log(path: &Path) -> Option<FileStamp> {
    log_of(path).metadata().ok().filter(|log| log.len() > 0).map(|log| FileStamp::of(&log))
}

/// Leaves no file beside the database, and so also works where nothing may be written.
pub(crate) fn connect(path: &Path) -> rusqlite::Result<Connection> {
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let mut version = [0; 19];
    let uses_log = std::fs::File::open(path)
        .and_then(|mut file| std::io::Read::read_exact(&mut file, &mut version))
        .is_ok()
        && version[18] == 2;
    // Without its log nobody has it open, and SQLite would otherwise create one.
    let is_at_rest = uses_log && !log_of(path).exists();
    if is_at_rest
        && let Ok(absolute) = std::path::absolute(path)
        && let Ok(url) = url::Url::from_file_path(absolute)
    {
        return Connection::open_with_flags(format!("{url}?immutable=1"), flags | OpenFlags::SQLITE_OPEN_URI);
    }
    Connection::open_with_flags(path, flags)
}

fn damaged(input: &Input, cause: rusqlite::Error) -> Error {
    input.error(match cause.sqlite_error_code() {
        Some(ErrorCode::OperationInterrupted) => {
            "a view in it takes too long to compute, and may never end; save it as a table".to_owned()
        }
        Some(ErrorCode::TooBig) => "a view in it computes a value that is too big for a row".to_owned(),
        _ => format!("it is not a GeoPackage, or is damaged: {cause}"),
    })
}

#[derive(Debug, Clone)]
pub(crate) enum Rows {
    /// A range of rows, by its first and last id.
    Between(i64, i64),
    Listed(Arc<[i64]>),
    /// Rows of a view, which has no ids, by an offset and a count.
    Offset {
        skipped: usize,
        count: usize,
    },
}

#[derive(Debug)]
pub(crate) struct GeoPackageReader {
    input: Input,
    database: Database,
    layer: Layer,
    is_lenient: bool,
}

fn parts(connection: &Connection, layer: &Layer) -> rusqlite::Result<Vec<(Rows, usize)>> {
    let Some(id) = &layer.id else {
        let part =
            |skipped| (Rows::Offset { skipped, count: PART_ROWS }, PART_ROWS.min(layer.rows - skipped));
        return Ok((0..layer.rows).step_by(PART_ROWS).map(part).collect());
    };
    let table = quoted(&layer.name);
    let ends = format!(
        "SELECT coalesce((SELECT min({id}) FROM {table}), 0), coalesce((SELECT max({id}) FROM {table}), 0)"
    );
    let (first, last): (i64, i64) = connection.query_row(&ends, [], |row| Ok((row.get(0)?, row.get(1)?)))?;
    let count = layer.rows.div_ceil(PART_ROWS).max(1) as i128;
    let span = i128::from(last) - i128::from(first) + 1;
    let start = |i: i128| i128::from(first) + span * i / count;
    Ok((0..count)
        .map(|i| (Rows::Between(start(i) as i64, (start(i + 1) - 1) as i64), layer.rows / count as usize))
        .collect())
}

pub(crate) fn open(input: Input, opening: &OpenContext) -> Result<Table<GeoPackageReader>> {
    let database = Database::of(&input)?;
    let layer = database.with(&input, |connection| Ok(Layer::chosen(connection, &input, opening)))??;
    let parts = database.with(&input, |connection| parts(connection, &layer))?;
    let schema =
        Arc::new(Schema::new(layer.columns.iter().map(|column| column.field(opening)).collect::<Vec<_>>()));
    let mut estimate = estimate_of(&schema, layer.rows, input.len() / 2);
    // The row count may come from a writer's cached value, which other programs do not update.
    estimate.exact = false;
    let reader = GeoPackageReader { input: input.clone(), database, layer, is_lenient: opening.is_lenient() };
    Ok(Table::new(input.name(), schema, estimate, Arc::new(reader), parts))
}

impl GeoPackageReader {
    /// The `columns` of the first of `rows`, and the rows that are left.
    fn fetch(
        &self,
        connection: &Connection,
        rows: Rows,
        columns: &[usize],
    ) -> rusqlite::Result<(Vec<Row>, Option<Rows>)> {
        let id = self.layer.id.as_deref().unwrap_or("0");
        let rest = match &rows {
            Rows::Between(first, last) => format!("WHERE {id} BETWEEN {first} AND {last} ORDER BY {id}"),
            Rows::Listed(ids) => format!(
                "WHERE {id} IN ({}) ORDER BY {id}",
                ids.iter().map(i64::to_string).collect::<Vec<_>>().join(",")
            ),
            Rows::Offset { skipped, count } => format!("LIMIT {count} OFFSET {skipped}"),
        };
        let names: String =
            columns.iter().map(|&i| format!(", {}", quoted(&self.layer.columns[i].name))).collect();
        let mut statement =
            connection.prepare(&format!("SELECT {id}{names} FROM {} {rest}", quoted(&self.layer.name)))?;
        let mut found = statement.query([])?;
        let mut fetched = Vec::new();
        let mut bytes = 0;
        while let Some(row) = found.next()? {
            let id = if let Rows::Offset { skipped, .. } = rows {
                (skipped + fetched.len() + 1) as i64
            } else {
                row.get(0)?
            };
            // The next batch starts at an id, so one that goes back would repeat rows for ever.
            if fetched.last().is_some_and(|(last, _)| *last >= id) {
                let cause = format!("its features are out of order at {id}");
                return Err(rusqlite::Error::SqliteFailure(
                    ffi::Error::new(ffi::SQLITE_CORRUPT),
                    Some(cause),
                ));
            }
            if fetched.len() == BATCH_ROWS || bytes >= BATCH_BYTES {
                let left = match rows {
                    Rows::Between(_, last) => Rows::Between(id, last),
                    Rows::Listed(ids) => Rows::Listed(ids[ids.partition_point(|own| *own < id)..].into()),
                    Rows::Offset { skipped, count } => {
                        Rows::Offset { skipped: skipped + fetched.len(), count: count - fetched.len() }
                    }
                };
                return Ok((fetched, Some(left)));
            }
            let values = (1..=columns.len())
                .map(|i| row.get_ref(i).map(values::owned))
                .collect::<Result<Vec<_>, _>>()?;
            bytes += values
                .iter()
                .map(|value| if let Value::Blob(blob) = value { blob.len() } else { 16 })
                .sum::<usize>();
            fetched.push((id, values));
        }
        Ok((fetched, None))
    }

    fn ids_in(
        connection: &Connection,
        index: &str,
        windows: &[Bounds],
        max_ids: usize,
    ) -> rusqlite::Result<Option<Vec<i64>>> {
        let search = format!(
            "SELECT id FROM {} WHERE maxx >= ?1 AND maxy >= ?2 AND minx <= ?3 AND miny <= ?4",
            quoted(index)
        );
        let mut statement = connection.prepare(&search)?;
        let mut ids = Vec::new();
        for Bounds { min, max } in windows {
            for id in statement.query_map([min.x, min.y, max.x, max.y], |row| row.get(0))? {
                if ids.len() == max_ids {
                    return Ok(None);
                }
                ids.push(id?);
            }
        }
        ids.sort_unstable();
        ids.dedup();
        Ok(Some(ids))
    }
}

impl PartReader for GeoPackageReader {
    type Part = Rows;

    fn read(self: Arc<Self>, rows: Rows, columns: Arc<[usize]>) -> Result<ColumnBatches> {
        let mut left = Some(rows);
        let next = move |rows| {
            let (fetched, left) =
                self.database.with(&self.input, |connection| self.fetch(connection, rows, &columns))?;
            let arrays = columns.iter().enumerate().map(|(at, &i)| {
                let column = &self.layer.columns[i];
                let placed = |row: usize, cause| {
                    self.input
                        .error_at(format_args!("feature {}, column {}", fetched[row].0, column.name), cause)
                };
                column.array(fetched.iter().map(|(_, values)| &values[at]), self.is_lenient, placed)
            });
            Ok((arrays.collect::<Result<_>>()?, fetched.len(), left))
        };
        Ok(Box::new(std::iter::from_fn(move || {
            let piece: Result<_> = next(left.take()?);
            Some(piece.map(|(arrays, count, rest)| {
                left = rest;
                (arrays, count)
            }))
        })))
    }

    fn indexed_column(&self) -> Option<usize> {
        self.layer.index.as_ref().map(|(column, _)| *column)
    }

    fn search(&self, windows: &[Bounds], max: usize) -> Result<Option<Vec<(Rows, usize)>>> {
        let Some((_, index)) = &self.layer.index else { return Ok(None) };
        let ids =
            self.database.with(&self.input, |connection| Self::ids_in(connection, index, windows, max))?;
        Ok(ids.map(|ids| ids.chunks(BATCH_ROWS).map(|ids| (Rows::Listed(ids.into()), ids.len())).collect()))
    }
}
