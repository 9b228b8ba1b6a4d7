//! The state that all readers share while a table is opened: its options, and the notes and warnings so far.

use std::collections::HashSet;
use std::fmt::Display;

use arrow::datatypes::{DataType, Field};
use kelir_core::Context;
use kelir_geometry::{Crs, GeometryType};
use parking_lot::Mutex;

use crate::input::Spool;
use crate::{BadGeometry, ReadOptions};

pub(crate) struct OpenContext {
    pub context: Context,
    pub options: ReadOptions,
    pub spool: Spool,
    /// A folder can hold more files than a process may have open.
    pub is_one_of_many: bool,
    notes: Mutex<Vec<(&'static str, String)>>,
    warned: Mutex<HashSet<String>>,
}

impl OpenContext {
    pub fn new(context: &Context, options: ReadOptions) -> Self {
        Self {
            context: context.clone(),
            options,
            spool: Spool::default(),
            is_one_of_many: false,
            notes: Mutex::default(),
            warned: Mutex::default(),
        }
    }

    /// Warns once for each cause, however many files of a folder give it.
    pub fn warn(&self, file: &str, cause: impl Display) {
        if self.warned.lock().insert(cause.to_string()) {
            self.context.warn(&format!("{file}: {cause}"));
        }
    }

    /// Records a fact or a guess about the file, which `kelir describe` shows.
    pub fn note(&self, label: &'static str, text: impl Display) {
        let mut notes = self.notes.lock();
        let note = (label, text.to_string());
        if !notes.contains(&note) {
            notes.push(note);
        }
    }

    pub fn notes(&self) -> Vec<(&'static str, String)> {
        self.notes.lock().clone()
    }

    /// Whether reading goes on after a geometry that cannot be read.
    pub fn is_lenient(&self) -> bool {
        self.options.bad_geometry != BadGeometry::Error
    }

    /// Geometry in the CRS that the file states, unless the user has named another.
    pub fn geometry_type(&self, stated: Option<Crs>) -> GeometryType {
        GeometryType::planar(self.options.crs.clone().unwrap_or(stated))
    }

    /// A column of the [type](Self::geometry_type) for what the file states.
    pub fn geometry_field(&self, name: &str, stated: Option<Crs>) -> Field {
        Field::new(name, DataType::BinaryView, true).with_metadata(self.geometry_type(stated).to_metadata())
    }
}
