//! Standard output, or a file that appears whole or not at all.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use clap::ValueEnum;
use futures::TryStreamExt;
use kelir::{Format, ParquetWriter, Rows, Writer};
use tempfile::NamedTempFile;

use crate::Failure;
use crate::arguments::RowFormat;
use crate::table::Table;

pub fn format_for(chosen: Option<RowFormat>, file: Option<&Path>) -> Result<RowFormat, Failure> {
    let Some(file) = file else {
        return Ok(chosen.unwrap_or(RowFormat::Table));
    };
    let by_extension =
        RowFormat::from_str(&file.extension().unwrap_or_default().to_string_lossy(), true).ok();
    let unknown = || {
        Failure::Usage(format!(
            "{} must end in .csv, .json, .geojson or .parquet, or come with --format",
            file.display()
        ))
    };
    chosen.or(by_extension).ok_or_else(unknown)
}

pub enum Output {
    Standard,
    /// Written beside its place, and moved there at the end.
    File(NamedTempFile, PathBuf),
}

fn unwritable(path: &Path, error: io::Error) -> Failure {
    Failure::Query(format!("cannot write {}: {error}", path.display()))
}

impl Output {
    pub fn to(file: Option<PathBuf>) -> Result<Self, Failure> {
        let Some(path) = file else {
            return Ok(Output::Standard);
        };
        let mut draft = tempfile::Builder::new();
        // As for any new file, the umask then decides.
        #[cfg(unix)]
        draft.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
        let draft = draft
            .prefix(".kelir-")
            .tempfile_in(path.parent().unwrap_or(&path))
            .map_err(|error| unwritable(&path, error))?;
        Ok(Output::File(draft, path))
    }

    pub fn text(&mut self, text: &str) -> Result<(), Failure> {
        match self {
            Output::File(draft, path) => {
                draft.write_all(text.as_bytes()).map_err(|error| unwritable(path, error))
            }
            Output::Standard => io::stdout().write_all(text.as_bytes()).map_err(|error| match error.kind() {
                io::ErrorKind::BrokenPipe => Failure::PipeClosed,
                _ => unwritable(Path::new("standard output"), error),
            }),
        }
    }

    pub async fn rows(&mut self, mut rows: Rows, format: RowFormat) -> Result<(), Failure> {
        let format = match format {
            RowFormat::Csv => Format::Csv,
            RowFormat::Json => Format::Json,
            RowFormat::Geojson => Format::GeoJson,
            RowFormat::Parquet => {
                let Output::File(draft, _) = self else {
                    return Err(Failure::Usage("Parquet is no text: give --output FILE".into()));
                };
                let mut writer = ParquetWriter::new(draft.as_file(), rows.schema())?;
                while let Some(batch) = rows.try_next().await? {
                    writer.write(&batch)?;
                }
                return Ok(writer.finish().map(drop)?);
            }
            RowFormat::Table => {
                let mut table = Table::new(rows.schema().clone());
                while let Some(batch) = rows.try_next().await? {
                    table.add(&batch)?;
                }
                return self.text(&table.to_string());
            }
        };
        // A query that fails at once prints nothing but its error.
        let (mut writer, mut next) = (Writer::new(format, rows.schema().clone()), rows.try_next().await?);
        self.text(&writer.start())?;
        while let Some(batch) = next {
            self.text(&writer.rows(&batch)?)?;
            next = rows.try_next().await?;
        }
        self.text(writer.end())
    }

    pub fn finish(self) -> Result<(), Failure> {
        let Output::File(draft, path) = self else {
            return Ok(());
        };
        let permissions =
            std::fs::metadata(&path).map_or(Ok(()), |old| draft.as_file().set_permissions(old.permissions()));
        permissions
            .and_then(|()| draft.as_file().sync_all())
            .and_then(|()| Ok(draft.persist(&path)?))
            .map(drop)
            .map_err(|error| unwritable(&path, error))
    }
}
