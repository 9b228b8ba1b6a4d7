//! Files in SQL: `FROM 'path'`, the table function `read`, and `COPY … TO`.

use kelir_core::plugin::common::ScalarValue;
use kelir_core::plugin::{CopyOptions, FileWriter, Plugin, Registry, TableFunction, async_trait};
use kelir_core::{Context, Error, Frame, Result, sqlstate};

use crate::advice::PartitionAdviser;
use crate::{Format, ReadFiles, ReadOptions, WriteFiles, WriteOptions};

/// Lets SQL read and write files: `FROM 'parks.gpkg'`, `FROM read('parks.csv', separator => ';')` and
/// `COPY … TO 'parks.parquet'`. A [restricted](Context::restricted) context refuses all three.
#[derive(Debug, Clone, Copy)]
pub struct Files;

impl Plugin for Files {
    fn register(self, registry: &mut Registry) {
        registry.add_table_function("read", self);
        registry.add_file_writer(self);
        registry.add_adviser(PartitionAdviser);
    }
}

#[async_trait]
impl TableFunction for Files {
    async fn call(
        &self,
        arguments: &[ScalarValue],
        named: &[(String, ScalarValue)],
        context: &Context,
    ) -> Result<Frame> {
        let path = match arguments {
            [path] => path.try_as_str().flatten(),
            _ => None,
        };
        let path = path.ok_or_else(|| {
            Error::Query(
                "read takes a path and then named options, as in read('t.csv', separator => ';')".into(),
            )
            .with_sqlstate(sqlstate::UNDEFINED_FUNCTION)
        })?;
        let mut options = ReadOptions::default();
        for (name, value) in named {
            let text = match (name.as_str(), value) {
                _ if value.is_null() => "none".to_owned(),
                ("header", ScalarValue::Boolean(Some(true))) => "1".to_owned(),
                ("header", ScalarValue::Boolean(Some(false))) => "none".to_owned(),
                _ => value.to_string(),
            };
            options = options.with(name, &text)?;
        }
        context.read_with(path, options).await
    }
}

#[async_trait]
impl FileWriter for Files {
    async fn write(&self, rows: &Frame, path: &str, given: &CopyOptions) -> Result<()> {
        let stated = given.format.as_deref().map(str::parse::<Format>).transpose()?;
        let format = stated.or_else(|| Format::of_path(path));
        let is_delimited = format.is_none_or(|format| matches!(format, Format::Csv | Format::Tsv));
        if !is_delimited && (given.header.is_some() || given.delimiter.is_some()) {
            return Err(Error::Query("HEADER and DELIMITER are options of CSV and TSV only".into()));
        }
        if given.delimiter.is_some_and(|delimiter| matches!(delimiter, '"' | '\n' | '\r')) {
            return Err(Error::Query("the DELIMITER cannot be a quote or the end of a line".into()));
        }
        // As in PostgreSQL, `FORMAT csv` has a header only if it asks for one.
        let omits_header = is_delimited && !given.header.unwrap_or(stated.is_none());
        let options =
            WriteOptions { format, omits_header, separator: given.delimiter, ..WriteOptions::default() };
        rows.write_with(path, options).await.map(drop)
    }
}
