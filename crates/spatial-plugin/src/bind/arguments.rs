//! The implicit casts of arguments to geometry, boxes, arrays and records.

use std::mem::take;
use std::sync::Arc;

use kelir_core::arrow::datatypes::{DataType, Field};
use kelir_core::plugin::functions::{CastFunction, Type};
use kelir_core::plugin::logical::{Expr, ExprSchemable, cast};
use kelir_core::{Error, Result};
use kelir_geometry::GeometryType;
use kelir_geometry::encoding::boxes::BoxType;

use super::calls::Calls;
use super::contents::{Contents, item_type};
use crate::functions::{Function, Kind, SpatialFunction, named};

/// Makes `expr` the only argument of a call of the function `name`.
pub(super) fn wrap(expr: &mut Expr, name: &str) -> Result<()> {
    *expr = SpatialFunction::bound(named(name)?, vec![take(expr)]);
    Ok(())
}

fn is_quoted_box3d(expr: &Expr) -> bool {
    expr.as_literal().and_then(|quoted| quoted.try_as_str()?).is_some_and(|text| text.starts_with("BOX3D"))
}

impl Calls<'_> {
    /// Casts an argument of `function` to `kind` in place, and returns the type of the geometry in it.
    pub fn pass(
        &self,
        function: &Function,
        kind: Kind,
        argument: &mut Expr,
        contents: &Contents,
    ) -> Result<GeometryType> {
        match (kind, contents) {
            (Kind::Geometry, Contents::Box(BoxType::Box3d, own)) if function.is_of_bounds => Ok(own.clone()),
            (Kind::Geometry, _) if function.is_of_bounds && is_quoted_box3d(argument) => {
                self.make_box(argument, contents, BoxType::Box3d)
            }
            // PostGIS fails here, since its `box2d` has no SRID.
            (Kind::Geometry, Contents::Box(BoxType::Box2d, own))
                if function.has_parameter(Kind::CrsOfInput) =>
            {
                Ok(own.clone())
            }
            (Kind::Geometry | Kind::Geography, _) => self.make_geometry(argument, contents),
            (Kind::Box(box_type), _) => self.make_box(argument, contents, box_type),
            (Kind::Array(item), _) => self.make_array(argument, contents, *item),
            (Kind::AnyRecord, _) => {
                self.label_fields(argument, contents)?;
                Ok(GeometryType::default())
            }
            _ => Ok(GeometryType::default()),
        }
    }

    /// Turns text, geometry or another box into a box in place, and returns the type of its geometry.
    pub fn make_box(&self, expr: &mut Expr, contents: &Contents, wanted: BoxType) -> Result<GeometryType> {
        let geometry = match contents {
            Contents::Box(own, geometry) if *own == wanted => return Ok(geometry.clone()),
            Contents::Box(_, geometry) => geometry.clone(),
            _ if item_type(&expr.get_type(self.schema)?).is_string() => {
                wrap(expr, &format!("{}(text)", wanted.name()))?;
                return Ok(GeometryType::default());
            }
            _ => self.make_geometry(expr, contents)?,
        };
        if geometry.is_geography {
            return Err(Error::Query(format!(
                "geography has no {}: cast it ::geometry first",
                wanted.name()
            )));
        }
        wrap(expr, wanted.name())?;
        Ok(geometry)
    }

    fn make_array(&self, expr: &mut Expr, contents: &Contents, item: Kind) -> Result<GeometryType> {
        let data_type = expr.get_type(self.schema)?;
        if data_type.is_string() {
            let item = Type::of_field(&item.item_field());
            *expr = CastFunction::new(Type::Text, item.array(), false).call(take(expr));
        } else if item.is_wkb() && item_type(&data_type).is_string() {
            wrap(expr, "geometry[](text[])")?;
        }
        match contents {
            Contents::Box(BoxType::Box3d, _) => {
                Err(Error::Query("cast each box3d of the array ::geometry".into()))
            }
            Contents::Geometry(geometry) | Contents::Bytes(geometry) => Ok(geometry.clone()),
            _ => Ok(GeometryType::default()),
        }
    }

    /// Casts a record to one whose fields of geometry state their CRS, for a kernel to read.
    fn label_fields(&self, record: &mut Expr, contents: &Contents) -> Result<()> {
        let data_type = record.get_type(self.schema)?;
        let DataType::Struct(fields) = &data_type else {
            return Ok(());
        };
        let contents = contents.fitted_to(&data_type);
        let label = |(position, field): (usize, &Arc<Field>)| {
            let is_tagged = GeometryType::from_metadata(field.metadata()).is_some();
            let metadata = match contents.field(position) {
                Contents::Bytes(geometry) if is_tagged => Some(geometry.to_metadata()),
                Contents::Plain if is_tagged => Some(field.metadata().clone()),
                other => other.metadata(),
            };
            match metadata {
                Some(metadata) if field.data_type().is_binary() => {
                    Arc::new(Field::new(field.name(), DataType::BinaryView, true).with_metadata(metadata))
                }
                _ => field.clone(),
            }
        };
        let labelled = DataType::Struct(fields.iter().enumerate().map(label).collect());
        if labelled != data_type {
            *record = cast(take(record), labelled);
        }
        Ok(())
    }
}
