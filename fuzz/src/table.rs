use std::path::Path;
use std::sync::{Arc, LazyLock};

use arrow::array::{AsArray, RecordBatch};
use futures::executor::block_on;
use kelir_core::plugin::{Range, Source, scanned_source};
use kelir_core::{Context, Error, Frame, Result};
use kelir_formats::{CellFormatter, ReadFiles, ReadOptions};
use kelir_geometry::GeometryType;
use kelir_geometry::encoding::wkb;

/// A few bytes of Parquet can rightly hold millions of rows.
const MAX_BATCHES: usize = 8;
const MAX_PRINTED_ROWS: usize = 100;

/// The first rows as text.
pub type Table = Vec<Vec<Option<String>>>;

pub fn context() -> &'static Context {
    static CONTEXT: LazyLock<Context> = LazyLock::new(|| {
        // libFuzzer's hook aborts on any panic, even one that Kelir turns into an error.
        let abort = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            if !kelir_formats::is_decoder_panic() {
                abort(panic);
            }
        }));
        Context::new().with_threads(1).expect("a thread")
    });
    &CONTEXT
}

/// For files that have to be on disk. libFuzzer ends a process without dropping anything, so scripts/fuzz removes it.
pub fn folder() -> &'static Path {
    static FOLDER: LazyLock<tempfile::TempDir> =
        LazyLock::new(|| tempfile::TempDir::with_prefix("kelir-").expect("a folder"));
    FOLDER.path()
}

/// Removes the file first, since some file systems wait for the disk when one is written over.
pub fn replace(path: &Path, contents: Option<&[u8]>) {
    if path.exists() {
        std::fs::remove_file(path).expect("it can be removed");
    }
    if let Some(contents) = contents {
        std::fs::write(path, contents).expect("it can be written");
    }
}

pub fn source_of(frame: &Frame) -> Arc<dyn Source> {
    scanned_source(frame.plan().inputs()[0]).expect("a frame of a file is a scan under a name").0.clone()
}

/// The table in a file called `fuzzed.EXTENSION`, if it is accepted.
pub fn open(extension: &str, contents: &[u8], options: ReadOptions) -> Option<Table> {
    read(block_on(context().read_bytes_with(&format!("fuzzed.{extension}"), contents.to_vec(), options)))
}

/// Reads all of a file that is called `fuzzed`. If that fails, the error must be one of data and name the file.
pub fn read(frame: Result<Frame>) -> Option<Table> {
    let read = frame.and_then(|frame| {
        let source = source_of(&frame);
        let table = rows_of(&*source)?;
        let last = source.schema().fields().len().saturating_sub(1);
        if let Some(found) = source.search(last, &[vec![Range { min: 0.0, max: 1.0 }; 2]]) {
            rows_of(&*found)?;
        }
        Ok(table)
    });
    read.inspect_err(|error| {
        assert!(matches!(error, Error::Data(text) if text.contains("fuzzed")), "{error:?}")
    })
    .ok()
}

fn rows_of(source: &dyn Source) -> Result<Table> {
    let batches = |columns: &[usize]| -> Result<Vec<RecordBatch>> {
        source.read(columns)?.into_iter().flatten().take(MAX_BATCHES).collect()
    };
    let counted = batches(&[]);
    let all = batches(&Vec::from_iter(0..source.schema().fields().len()))?;
    if all.len() < MAX_BATCHES {
        let rows = |batches: &[RecordBatch]| batches.iter().map(RecordBatch::num_rows).sum::<usize>();
        assert_eq!(rows(&counted?), rows(&all), "the rows depend on the columns that are read");
        assert!(
            !source.estimate().exact || source.estimate().rows == rows(&all) as f64,
            "the count is not exact"
        );
    }
    let mut table = Table::new();
    for batch in all {
        let first = table.len();
        table.resize(MAX_PRINTED_ROWS.min(first + batch.num_rows()), Vec::new());
        for (field, column) in batch.schema().fields().iter().zip(batch.columns()) {
            if GeometryType::from_metadata(field.metadata()).is_some() {
                assert!(column.as_binary_view().iter().flatten().all(wkb::is_canonical));
            }
            // A value such as a date beyond the calendar may have no text, but must not panic.
            let Ok(formatter) = CellFormatter::new(field, column) else { continue };
            for (row, cells) in table[first..].iter_mut().enumerate() {
                let mut text = String::new();
                cells.push(
                    (!formatter.is_null(row) && formatter.write(row, &mut text).is_ok()).then_some(text),
                );
            }
        }
    }
    Ok(table)
}
