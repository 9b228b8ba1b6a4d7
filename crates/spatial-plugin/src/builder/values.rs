//! The types of the `geo` crate as constants, tables and the values of closures.

use std::sync::Arc;

use kelir_core::arrow::array::{Array, ArrayRef, AsArray, BinaryViewArray, Int64Array, RecordBatch};
use kelir_core::arrow::datatypes::{DataType, Field, Schema};
use kelir_core::plugin::common::ScalarValue;
use kelir_core::{Context, Error, Expr, Frame, Result, Value};
use kelir_geometry::{Crs, Geometry, GeometryType, geo};

fn to_wkb(geometry: &geo::Geometry) -> Vec<u8> {
    Geometry::from(geometry).to_wkb()
}

/// A constant geometry. Having no CRS, it can be compared with geometry in any CRS.
pub fn geometry(geometry: impl Into<geo::Geometry>) -> Expr {
    Expr::Literal(
        ScalarValue::BinaryView(Some(to_wkb(&geometry.into()))),
        Some(GeometryType::default().to_metadata().into()),
    )
}

/// A geometry as an argument or the result of a closure, without Z and M.
///
/// ```
/// use kelir_core::{closure, col};
/// use kelir_spatial_plugin::{Geo, geo};
///
/// let is_point = closure([col("geom")], |Geo(shape): Geo| matches!(shape, geo::Geometry::Point(_)))?;
/// # Ok::<(), kelir_core::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct Geo(pub geo::Geometry);

impl Value for Geo {
    fn field() -> Field {
        Field::new("", DataType::BinaryView, true).with_metadata(GeometryType::default().to_metadata())
    }

    fn read(column: &dyn Array, row: usize) -> Result<Option<Self>> {
        let column = column
            .as_binary_view_opt()
            .ok_or_else(|| Error::internal("a closure's geometry was not cast"))?;
        let geometry = column
            .is_valid(row)
            .then(|| Geometry::from_wkb(column.value(row)))
            .transpose()
            .map_err(crate::data_error)?;
        Ok(geometry.map(|geometry| Geo((&geometry.body).into())))
    }

    fn column(values: Vec<Option<Self>>) -> Result<ArrayRef> {
        Ok(Arc::new(BinaryViewArray::from_iter(
            values.iter().map(|value| value.as_ref().map(|Geo(geometry)| to_wkb(geometry))),
        )))
    }
}

/// Makes tables of geometries in memory. Only [`Context`] implements it.
pub trait GeometryTables: super::sealed::Sealed {
    /// A table with the columns `id`, each geometry's position from 0, and `geom`.
    fn geometries(
        &self,
        name: &str,
        geometries: impl IntoIterator<Item = impl Into<geo::Geometry>>,
        crs: Option<Crs>,
    ) -> Result<Frame>;
}

impl GeometryTables for Context {
    fn geometries(
        &self,
        name: &str,
        geometries: impl IntoIterator<Item = impl Into<geo::Geometry>>,
        crs: Option<Crs>,
    ) -> Result<Frame> {
        let column =
            Geo::column(geometries.into_iter().map(|geometry| Some(Geo(geometry.into()))).collect())?;
        let geom = Geo::field().with_name("geom").with_metadata(GeometryType::planar(crs).to_metadata());
        let schema = Arc::new(Schema::new(vec![Field::new("id", DataType::Int64, false), geom]));
        let ids = Arc::new(Int64Array::from_iter_values(0..column.len() as i64));
        self.batches(name, vec![RecordBatch::try_new(schema, vec![ids, column])?])
    }
}
