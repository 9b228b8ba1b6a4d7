//! Curves in the text and the bytes that a query reads as geometry.

use kelir_core::plugin::common::ScalarValue;
use kelir_core::plugin::fold_constant;
use kelir_core::plugin::logical::Expr;
use kelir_geometry::encoding::curves::count_arcs;
use kelir_geometry::encoding::{wkb, wkt};

use super::calls::Calls;
use super::readers::is_reader;
use crate::functions::{Function, SpatialFunction, bound_call};

/// The text or the bytes of a constant, if reading them linearizes an arc.
fn with_arcs(value: &ScalarValue) -> Option<&[u8]> {
    let (source, (_, count)) = match value {
        ScalarValue::Binary(bytes) | ScalarValue::BinaryView(bytes) | ScalarValue::LargeBinary(bytes) => {
            let bytes = bytes.as_deref()?;
            (bytes, count_arcs(|| wkb::read(bytes)))
        }
        other => {
            let text = other.try_as_str()??.as_bytes();
            (text, count_arcs(|| wkt::read_any(text)))
        }
    };
    (count > 0).then_some(source)
}

/// The answer of `ST_HasArc`, if `geometry` is read from constant WKT. As in PostGIS, the type alone decides.
pub(super) fn has_arc(geometry: &Expr) -> Option<bool> {
    let (_, arguments) = bound_call(geometry).filter(|(function, _)| is_reader(function))?;
    let value = fold_constant(arguments.first()?)?;
    let text = value.try_as_str()??;
    wkt::read(text.trim().as_bytes()).ok()?;
    Some(text.to_ascii_uppercase().contains("CIRCULARSTRING"))
}

impl Calls<'_> {
    /// The bound call of a reader, whose arcs are counted for a warning.
    pub fn reading(&self, reader: &'static Function, arguments: Vec<Expr>) -> Expr {
        let Some(value) = arguments.first().and_then(fold_constant) else {
            return SpatialFunction::reading(reader, arguments, self.context.arcs.clone());
        };
        if let Some(source) = with_arcs(&value) {
            self.context.curves.borrow_mut().insert(source.to_vec());
        }
        SpatialFunction::bound(reader, arguments)
    }
}
