//! Building a column of checked, canonical WKB.

use std::fmt::Display;
use std::sync::Arc;

use arrow::array::{ArrayRef, BinaryViewBuilder};
use kelir_core::{Error, Result};
use kelir_geometry::encoding::wkb::{self, is_canonical};
use kelir_geometry::{Geometry, Xy};

/// Of one geometry, and of one row of a format whose rows have to be read whole.
pub(crate) const MOST_ROW_BYTES: u64 = 256 << 20;

/// Why a row or a geometry of more than [`MOST_ROW_BYTES`] is refused.
pub(crate) fn too_large() -> String {
    format!("it is larger than {} MB, the limit for one row or geometry", MOST_ROW_BYTES >> 20)
}

/// No WKB starts with this byte. Where faults are let through, it and the fault's text stand for a geometry.
const FAULT: u8 = 0xff;

pub(crate) fn fault_in(value: &[u8]) -> Option<&str> {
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

    /// Adds what was `read`. `placed` says where in the file a cause lies.
    pub fn push<E: Display>(
        &mut self,
        read: Result<Option<Geometry>, E>,
        placed: impl FnOnce(String) -> Error,
    ) -> Result<()> {
        self.buffer.clear();
        let checked = read.map_err(|cause| cause.to_string()).and_then(|geometry| {
            geometry.iter().for_each(|geometry| wkb::write(geometry, &mut self.buffer));
            if self.buffer.len() as u64 > MOST_ROW_BYTES {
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
            Some(value) if value.len() as u64 > MOST_ROW_BYTES => self.push(Err(too_large()), placed)?,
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
