//! Building a column of checked, canonical WKB.

use std::fmt::Display;
use std::sync::Arc;

use arrow::array::{ArrayRef, BinaryViewBuilder};
use kelir_core::{Error, Result};
use kelir_geometry::encoding::wkb::{self, is_canonical};
use kelir_geometry::{Geometry, Xy};

/// The size limit of one geometry, and of one row in a format whose rows are read whole.
pub(crate) const MAX_ROW_BYTES: u64 = 256 << 20;

/// Why a row or a geometry of more than [`MAX_ROW_BYTES`] is refused.
pub(crate) fn too_large() -> String {
    format!("it is larger than {} MB, the limit for one row or geometry", MAX_ROW_BYTES >> 20)
}

/// Under a lenient policy, an unreadable geometry is stored as this byte followed by its error message. No WKB
/// starts with this byte.
const FAULT: u8 = 0xff;

pub(crate) fn error_in(value: &[u8]) -> Option<&str> {
    std::str::from_utf8(value.strip_prefix(&[FAULT])?).ok()
}

pub(crate) struct GeometryColumn {
    values: BinaryViewBuilder,
    buffer: Vec<u8>,
    is_lenient: bool,
}

impl GeometryColumn {
    pub fn new(is_lenient: bool) -> Self {
        Self { values: BinaryViewBuilder::new(), buffer: Vec::new(), is_lenient }
    }

    /// Appends a geometry, NULL or a read error. `placed` adds the position in the file to an error's cause.
    pub fn push<E: Display>(
        &mut self,
        read: Result<Option<Geometry>, E>,
        placed: impl FnOnce(String) -> Error,
    ) -> Result<()> {
        self.buffer.clear();
        let checked = read.map_err(|cause| cause.to_string()).and_then(|geometry| {
            if let Some(geometry) = &geometry {
                wkb::write(geometry, &mut self.buffer);
            }
            if self.buffer.len() as u64 > MAX_ROW_BYTES {
                return Err(too_large());
            }
            geometry.map(|_| wkb::check(&self.buffer)).transpose().map_err(|cause| cause.to_string())
        });
        match checked {
            Ok(present) => self.values.append_option(present.map(|_| &self.buffer)),
            Err(cause) if self.is_lenient => {
                self.values.append_value([&[FAULT], placed(cause).to_string().as_bytes()].concat())
            }
            Err(cause) => {
                return Err(placed(format!(
                    "{cause}; mend it, or give the read option bad-geometry=null or =skip"
                )));
            }
        }
        Ok(())
    }

    pub fn push_wkb(&mut self, value: Option<&[u8]>, placed: impl FnOnce(String) -> Error) -> Result<()> {
        match value {
            Some(value) if value.len() as u64 > MAX_ROW_BYTES => self.push(Err(too_large()), placed)?,
            Some(value) if !is_canonical(value) => self.push(Geometry::from_wkb(value).map(Some), placed)?,
            _ => self.values.append_option(value),
        }
        Ok(())
    }

    pub fn push_point(&mut self, at: Option<Xy>) {
        self.values.append_option(at.map(wkb::point));
    }

    pub fn finish(mut self) -> ArrayRef {
        Arc::new(self.values.finish())
    }
}
