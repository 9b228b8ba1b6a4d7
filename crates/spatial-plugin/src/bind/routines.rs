//! Calls of a server's own functions, which must be told the SRID of each geometry.

use std::mem::take;
use std::sync::Arc;

use kelir_core::Result;
use kelir_core::plugin::functions::Type;
use kelir_core::plugin::logical::Expr;
use kelir_core::plugin::logical::expr::ScalarFunction;
use kelir_geometry::{Crs, GeometryType};
use kelir_platform_postgis::ServerFunction;

use super::calls::Calls;
use super::contents::Contents;
use crate::functions::ANY_SRID;

impl Calls<'_> {
    /// Binds `call` and returns the contents of its result, if it is of a server's function.
    pub fn server_function(
        &self,
        call: &mut ScalarFunction,
        operands: &[Contents],
    ) -> Result<Option<Contents>> {
        let Some(function) = ServerFunction::of(&call.func) else {
            return Ok(None);
        };
        let mut types = Vec::new();
        for (position, (argument, contents)) in call.args.iter_mut().zip(operands).enumerate() {
            if !function.takes_geometry(position) {
                types.push(None);
                continue;
            }
            // SQL's binder has cast the argument, which would make text look like WKB.
            if let Expr::Cast(cast) = argument
                && GeometryType::from_metadata(cast.field.metadata()).is_some()
            {
                *argument = take(cast.expr.as_mut());
            }
            types.push(Some(self.make_geometry(argument, contents)?));
        }
        let (bound, crs) = function.bind(&types)?;
        let contents = contents_of(bound.result(), crs.as_ref());
        call.func = Arc::new(bound.into());
        Ok(Some(contents))
    }
}

fn contents_of(result: &Type, crs: Option<&Crs>) -> Contents {
    match result {
        Type::Array(item) => contents_of(item, crs),
        Type::Record(fields) if result.contains(&|part| matches!(part, Type::Other(_))) => {
            Contents::Fields(fields.iter().map(|(name, own)| (name.clone(), contents_of(own, crs))).collect())
        }
        Type::Other(field) => {
            let mut geometry = GeometryType::from_metadata(field.metadata()).unwrap_or_default();
            geometry.crs = crs.cloned();
            Contents::Geometry(geometry)
        }
        _ => Contents::Plain,
    }
}

/// If the SRID of the result of `call` is only assumed so far, makes it `srid`. Returns whether it did.
pub(super) fn accept(call: &mut ScalarFunction, srid: i32) -> bool {
    let expected = (srid != ANY_SRID).then_some(srid);
    let Some(settled) = ServerFunction::of(&call.func).and_then(|function| function.expecting(expected))
    else {
        return false;
    };
    call.func = Arc::new(settled.into());
    true
}
