//! Casts from geometry to other types, and to `h3index`. Each is a call of the function that writes that form.

use std::mem::take;

use kelir_core::arrow::datatypes::{DataType, Field};
use kelir_core::plugin::functions::Type;
use kelir_core::plugin::logical::{Expr, ExprSchemable};
use kelir_core::{Error, Result};
use kelir_geometry::GeometryType;
use kelir_geometry::encoding::boxes::BoxType;

use super::Bound;
use super::calls::Calls;
use super::contents::Contents;
use crate::functions::{Kind, named};

impl Calls<'_> {
    /// If `operand` is geometry and `target` is not, makes it the call that writes it. Returns whether it did.
    pub fn write_for_cast(&self, operand: &mut Expr, contents: &Contents, target: &Field) -> Result<bool> {
        let writer = match contents {
            Contents::Geometry(geometry) => writer(geometry, target)?,
            Contents::Box(box_type, _) => box_writer(*box_type, target)?,
            Contents::Bytes(geometry) if self.is_tagged(operand)? => writer(geometry, target)?,
            _ => None,
        };
        let Some(writer) = writer else {
            return Ok(false);
        };
        let (call, _) = self.complete(named(writer)?, vec![(take(operand), contents.clone())])?;
        *operand = call;
        Ok(true)
    }

    /// The cast `::h3index`, of hexadecimal text or of a number.
    pub fn make_h3index(&self, operand: Expr) -> Result<Bound> {
        let reader = match operand.get_type(self.schema)? {
            given if Kind::Text.accepts(&given) => "h3index(text)",
            given if Kind::BigInt.accepts(&given) => "bigint_to_h3index",
            _ => return Err(Error::Query("only text and bigint can be cast to h3index".into())),
        };
        self.complete(named(reader)?, vec![(operand, Contents::Plain)])
    }

    fn is_tagged(&self, operand: &Expr) -> Result<bool> {
        let (_, field) = operand.to_field(self.schema)?;
        Ok(GeometryType::from_metadata(field.metadata()).is_some())
    }
}

/// `None` for a cast that only changes how Arrow holds the geometry.
fn writer(geometry: &GeometryType, target: &Field) -> Result<Option<&'static str>> {
    let data_type = target.data_type();
    Ok(match Type::of_field(target) {
        Type::Text | Type::Citext => Some("ST_AsHEXEWKB"),
        Type::Json if geometry.is_geography => Some("json(geography)"),
        Type::Json => Some("json(geometry)"),
        Type::Bytea if *data_type == DataType::Binary => Some("ST_AsEWKB"),
        _ if data_type.is_binary() || data_type.is_nested() => None,
        other => return Err(Error::Query(format!("geometry cannot be cast to {other}"))),
    })
}

/// As [`writer`], for a box.
fn box_writer(box_type: BoxType, target: &Field) -> Result<Option<&'static str>> {
    let data_type = target.data_type();
    Ok(match (Type::of_field(target), box_type) {
        (Type::Text | Type::Citext, BoxType::Box2d) => Some("text(box2d)"),
        (Type::Text | Type::Citext, BoxType::Box3d) => Some("text(box3d)"),
        _ if *data_type == DataType::BinaryView || data_type.is_nested() => None,
        (other, _) => {
            return Err(Error::Query(format!(
                "{} cannot be cast to {other}: cast it ::text first",
                box_type.name()
            )));
        }
    })
}
