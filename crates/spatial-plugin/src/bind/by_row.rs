//! Geometry whose CRS differs by row.
//!
//! Such a value has the CRS [`Crs::by_row`], and carries its own as a label (see `functions::labels`). A function
//! gets the bare geometry, and its result gets the label back. Within one expression the two steps cancel:
//!
//! ```text
//! ST_Buffer(ST_Transform(g, zone), 9)   =>   with_crs(ST_Buffer(ST_Transform(g, …), 9), label(zone))
//! ST_Area(ST_Transform(g, zone))        =>   ST_Area(ST_Transform(g, …))
//! ST_SRID(column)                       =>   ST_SRID(geometry(column), srid(label(column)))
//! ```
//!
//! Whatever needs one CRS for all rows must call [`require_one_crs`].

use std::mem::{replace, take};
use std::sync::Arc;

use kelir_core::arrow::datatypes::DataType;
use kelir_core::plugin::logical::{Expr, ExprSchemable, LogicalPlan, Projection, cast, lit};
use kelir_core::{Error, Result};
use kelir_geometry::{Crs, GeometryType};

use super::calls::Calls;
use super::contents::Contents;
use super::transforms::constant_srid;
use super::{Bound, readers};
use crate::functions::{
    ANY_SRID, CrsRule, Function, Kind, OnGeography, Role, SpatialFunction, label_call, label_of, named,
    with_label,
};

pub(super) fn needs_one_crs(user: &str) -> Error {
    Error::Query(format!(
        "{user} cannot take geometry with a different CRS in each row: transform it to one CRS, as with \
         ST_Transform(geom, 4326)"
    ))
}

pub(super) fn require_one_crs(contents: &Contents, user: &str) -> Result<()> {
    if contents.is_by_row() { Err(needs_one_crs(user)) } else { Ok(()) }
}

/// A bound call of the first function of that name.
pub(super) fn call(name: &str, arguments: Vec<Expr>) -> Result<Expr> {
    Ok(SpatialFunction::bound(named(name)?, arguments))
}

/// The expression of a CRS is evaluated once for the coordinates and once for the label, which must agree.
pub(super) fn require_repeatable(expr: &Expr) -> Result<()> {
    if expr.is_volatile() {
        return Err(Error::Query(
            "a CRS cannot depend on a volatile function such as random(): compute it in a subquery first"
                .into(),
        ));
    }
    Ok(())
}

/// A result of this `kind`, in the CRS `label`.
pub(super) fn labelled(value: Expr, label: Expr, kind: Kind) -> Bound {
    (with_label(value, label), Contents::of_result(kind, GeometryType::planar(Some(Crs::by_row()))))
}

fn is_srid_by_row(kind: Kind, argument: &Expr) -> bool {
    kind == Kind::Srid && constant_srid(argument).is_none()
}

/// Whether the call takes or gives geometry whose CRS differs by row.
pub(super) fn is_call_by_row(function: &Function, written: &[Bound]) -> bool {
    let mut pairs = written.iter().zip(function.parameters);
    pairs.any(|((argument, contents), parameter)| {
        contents.is_by_row() || is_srid_by_row(parameter.kind, argument)
    })
}

/// `plan` with bare geometry in its output, since nothing outside a query reads labels.
pub(super) fn without_labels(plan: LogicalPlan, columns: &[Contents]) -> Result<LogicalPlan> {
    if !columns.iter().any(Contents::is_by_row) {
        return Ok(plan);
    }
    let schema = plan.schema().clone();
    let mut outputs = Vec::new();
    for ((column, field), contents) in schema.columns().into_iter().zip(schema.fields()).zip(columns) {
        let value = Expr::Column(column.clone());
        if !contents.is_by_row() {
            outputs.push(value);
        } else if field.data_type().is_nested() {
            return Err(needs_one_crs("an array or a record in the result"));
        } else {
            outputs
                .push(call("geometry(labelled)", vec![value])?.alias_qualified(column.relation, column.name));
        }
    }
    Ok(LogicalPlan::Projection(Projection::try_new(outputs, Arc::new(plan))?))
}

impl Calls<'_> {
    /// If `argument` is a labelled geometry, makes it a bare one with no CRS, and returns its label.
    pub fn take_label(&self, (argument, contents): &mut Bound) -> Result<Option<Expr>> {
        if !contents.is_by_row() || argument.get_type(self.schema)?.is_nested() {
            return Ok(None);
        }
        let (geometry, label) = match label_call(argument) {
            Some((geometry, label)) => (geometry.clone(), label.clone()),
            None => {
                require_repeatable(argument)?;
                let part = |name: &str| call(name, vec![argument.clone()]);
                (part("geometry(labelled)")?, part("label(labelled)")?)
            }
        };
        *argument = geometry;
        *contents = Contents::Geometry(GeometryType::default());
        Ok(Some(label))
    }

    /// As [`Calls::complete`], for a call of which [`is_call_by_row`] holds.
    pub fn complete_by_row(&self, function: &'static Function, mut written: Vec<Bound>) -> Result<Bound> {
        let mut srid = None;
        let mut labels = Vec::new();
        for (position, (argument, parameter)) in written.iter_mut().zip(function.parameters).enumerate() {
            if is_srid_by_row(parameter.kind, &argument.0) {
                srid = Some(cast(replace(&mut argument.0, lit(0)), DataType::Int32));
            }
            // As in PostGIS, a `box2d` goes with geometry in any CRS.
            if let Some(label) = self.take_label(argument)?
                && parameter.kind != Kind::BOX2D
            {
                labels.push((position, label));
            }
        }
        let mut inherited = labels.first().map(|(_, label)| label.clone());
        if inherited.is_some() {
            let constants = self.constant_labels(function, &mut written)?;
            // Each row is then checked to be in that one CRS.
            if !constants.is_empty() {
                inherited = None;
            }
            labels.extend(constants);
        }

        let (mut arguments, contents) = self.all_arguments(function, written)?;
        if function.on_geography == OnGeography::Native || contents.types().iter().any(|own| own.is_geography)
        {
            return Err(needs_one_crs(&format!("{} on the globe", function.name)));
        }
        check_same_crs(function, &mut arguments, &labels)?;
        if let Some(label) = &inherited {
            self.pass_label(function, &mut arguments, label)?;
        }
        let result = self.call(function, arguments)?;
        if let Some(srid) = srid {
            return with_srid(function, result, srid);
        }
        let sets_crs = matches!(function.crs, CrsRule::Fixed(_))
            || (function.has_parameter(Kind::Srid) && !readers::is_reader(function))
            || contents.types().iter().any(|own| own.crs.is_some());
        match (inherited, function.returns) {
            (Some(_), Kind::BOX3D) => Err(needs_one_crs(function.name)),
            (Some(label), kind) if kind.holds_geometry() && kind != Kind::BOX2D && !sets_crs => {
                Ok(labelled(result, label, kind))
            }
            _ => Ok((result, contents)),
        }
    }

    /// The position and the label of each argument that has one CRS for all rows.
    fn constant_labels(&self, function: &Function, written: &mut [Bound]) -> Result<Vec<(usize, Expr)>> {
        let mut labels = Vec::new();
        for (position, ((argument, contents), parameter)) in
            written.iter_mut().zip(function.parameters).enumerate()
        {
            if parameter.kind == Kind::Geometry {
                *contents = Contents::Geometry(self.make_geometry(argument, contents)?);
            }
            if parameter.kind != Kind::BOX2D
                && let Some(crs) = contents.types().first().and_then(|own| own.crs.as_ref())
            {
                labels.push((position, lit(label_of(Some(crs)))));
            }
        }
        Ok(labels)
    }

    /// Fills in the arguments by which a function learns the CRS of its input.
    fn pass_label(&self, function: &Function, arguments: &mut [Expr], label: &Expr) -> Result<()> {
        for (argument, parameter) in arguments.iter_mut().zip(function.parameters) {
            match parameter.kind {
                Kind::SridOfInput if !readers::is_reader(function) => {
                    *argument = call("srid(label)", vec![label.clone()])?;
                }
                Kind::CrsOfInput => *argument = self.definition_of(label.clone()),
                _ => {}
            }
        }
        Ok(())
    }

    /// As [`Calls::alike`], where some of the values are labelled. The others get labels too.
    pub fn alike_by_row(&self, values: Vec<(&mut Expr, &Contents)>, user: &str) -> Result<Contents> {
        for (value, contents) in values {
            if contents.is_by_row() {
                continue;
            }
            if value.get_type(self.schema)?.is_nested() {
                return Err(needs_one_crs(user));
            }
            let own = self.make_geometry(value, contents)?;
            // A label holds only the number, which must lead back to the same definition.
            let is_known = own.crs.as_ref().is_none_or(|crs| match crs.srid() {
                Some(srid) => self.context.crs(srid).is_some_and(|known| known.portable() == crs.portable()),
                None => true,
            });
            if own.is_geography || !is_known {
                return Err(needs_one_crs(user));
            }
            *value = with_label(take(value), lit(label_of(own.crs.as_ref())));
        }
        Ok(Contents::Geometry(GeometryType::planar(Some(Crs::by_row()))))
    }
}

/// Makes the first labelled argument fail in a row in which another has a different label.
fn check_same_crs(function: &Function, arguments: &mut [Expr], labels: &[(usize, Expr)]) -> Result<()> {
    let [(first, own), others @ ..] = labels else {
        return Ok(());
    };
    for (position, other) in others.iter().filter(|(_, other)| other != own) {
        // Where NULL is passed over, the result could be in either CRS.
        let is_plain = |i: usize| function.parameters[i].kind.is_wkb() && function.propagates_null(i);
        if !is_plain(*first) || !is_plain(*position) || function.role == Role::Nearest {
            return Err(needs_one_crs(function.name));
        }
        let geometry = take(&mut arguments[*first]);
        let operands =
            vec![geometry, own.clone(), arguments[*position].clone(), other.clone(), lit(function.name)];
        arguments[*first] = call("geometry(same CRS)", operands)?;
    }
    Ok(())
}

/// The `result` of a function, in the CRS that `srid` gives for each row.
fn with_srid(function: &Function, mut result: Expr, srid: Expr) -> Result<Bound> {
    if function.returns != Kind::Geometry {
        return Err(Error::Query(format!("{}: the SRID must be a constant such as 4326", function.name)));
    }
    require_repeatable(&srid)?;
    readers::accept(&mut result, ANY_SRID);
    // This call makes the geometry NULL where the SRID is, also once the label is taken off.
    let geometry = call("ST_SetSRID", vec![result, srid.clone()])?;
    Ok(labelled(geometry, call("label(srid)", vec![srid])?, Kind::Geometry))
}
