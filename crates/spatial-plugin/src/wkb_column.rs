use kelir_core::Result;
use kelir_core::arrow::array::{Array, AsArray, BinaryViewArray};
use kelir_core::arrow::compute::cast;
use kelir_core::arrow::datatypes::DataType;
use kelir_geometry::{Layer, WkbColumn};

pub(crate) struct Views(pub BinaryViewArray);

impl WkbColumn for Views {
    fn rows(&self) -> usize {
        self.0.len()
    }

    #[inline]
    fn wkb(&self, row: usize) -> Option<&[u8]> {
        self.0.nulls().is_none_or(|nulls| nulls.is_valid(row)).then(|| self.0.value(row))
    }
}

/// The layer of an Arrow column of WKB, which is read in place.
pub(crate) fn layer(column: &dyn Array) -> Result<Layer> {
    Layer::new(Views(cast(column, &DataType::BinaryView)?.as_binary_view().clone()))
        .map_err(crate::data_error)
}
