//! The files in a zip archive.

use kelir_core::Result;
use zip::ZipArchive;

use super::{BufferedInput, Input};
use crate::Format;
use crate::format::extension_of;
use crate::read::OpenContext;

#[derive(Debug, Clone)]
pub(crate) struct Member {
    input: Input,
    archive: ZipArchive<BufferedInput>,
    path: String,
}

fn stem(path: &str) -> &str {
    path.rsplit_once('.').map_or(path, |(stem, _)| stem)
}

/// The names come from the archive's directory, so a damaged member is an error and is not skipped.
fn paths(archive: &ZipArchive<BufferedInput>) -> Vec<String> {
    let names = archive.file_names().zip(archive.file_names_raw());
    names.map(|(name, raw)| name.unwrap_or_else(|_| String::from_utf8_lossy(raw)).into_owned()).collect()
}

impl Member {
    /// The one table in the archive, or the one that the options name.
    pub fn chosen(input: &Input, opening: &OpenContext) -> Result<Self> {
        let archive = ZipArchive::new(input.reader())
            .map_err(|error| input.error(format!("it is not a whole zip archive: {error}")))?;
        let is_hidden = |path: &str| path.split('/').any(|name| name.starts_with('.') || name == "__MACOSX");
        let mut tables = paths(&archive);
        tables.retain(|path| !is_hidden(path) && Format::of_source(path).is_some());
        let is_named = |path: &&String| {
            let file = path.rsplit('/').next().unwrap_or(path);
            let spellings = [path.as_str(), stem(path), file, stem(file)];
            opening
                .options
                .layer
                .as_ref()
                .is_some_and(|layer| spellings.iter().any(|own| own.eq_ignore_ascii_case(layer)))
        };
        let mut chosen: Vec<_> = tables.iter().filter(is_named).collect();
        if chosen.is_empty() {
            // Beside real data, these are a licence and metadata. A GeoPackage has layers of its own to name.
            let is_data = |path: &&String| !matches!(extension_of(path).as_str(), "txt" | "json");
            let has_data = tables.iter().any(|path| is_data(&path));
            chosen = tables.iter().filter(|path| is_data(path) || !has_data).collect();
            chosen.retain(|path| {
                opening.options.layer.is_none() || Format::of_source(path) == Some(Format::GeoPackage)
            });
        }
        match chosen[..] {
            [only] => {
                opening.note("in the archive", only);
                Ok(Self { input: input.clone(), archive, path: only.clone() })
            }
            _ if tables.is_empty() => {
                Err(input
                    .error("it is a zip archive with no file that Kelir reads; save a spreadsheet as CSV"))
            }
            _ => {
                Err(input
                    .error(format!("it holds {}; name one with the read option layer", tables.join(", "))))
            }
        }
    }

    pub fn name(&self) -> String {
        format!("{}/{}", self.input.name(), self.path)
    }

    pub fn with_extension(&self, extension: &str) -> Option<Self> {
        let wanted = format!("{}.{extension}", stem(&self.path));
        let path = paths(&self.archive).into_iter().find(|path| path.eq_ignore_ascii_case(&wanted))?;
        Some(Self { path, ..self.clone() })
    }

    pub fn open(&self, opening: &OpenContext) -> Result<Input> {
        let mut archive = self.archive.clone();
        let number = paths(&archive).iter().position(|path| *path == self.path).unwrap_or(usize::MAX);
        let packed = archive
            .by_index(number)
            .map_err(|error| self.input.error_at(&self.path, format_args!("{error}; unpack it first")))?;
        opening.spool.keep(&self.name(), packed)
    }
}
