//! Binding `ST_Transform`. Each of its forms becomes the one that takes two definitions:
//!
//! ```text
//! ST_Transform(g, 3857)   =>   ST_Transform(g, 'EPSG:4326', 'EPSG:3857')
//! ```

use std::mem::take;

use kelir_core::arrow::datatypes::DataType;
use kelir_core::plugin::common::ScalarValue;
use kelir_core::plugin::common::tree_node::{Transformed, TreeNode};
use kelir_core::plugin::fold_constant;
use kelir_core::plugin::logical::expr::Case;
use kelir_core::plugin::logical::{Expr, cast, lit};
use kelir_core::{Error, Result};
use kelir_geometry::{Crs, GeometryType, Transformer};

use super::by_row::{call, labelled, require_repeatable};
use super::calls::{Calls, constant};
use super::contents::Contents;
use super::{Bound, readers};
use crate::functions::{
    ANY_SRID, Function, Kind, MAX_SRID, Role, SpatialFunction, bound_call, label_of, overloads,
};

/// The source or the target of a transformation.
enum System {
    Constant(Crs),
    /// The expression of each row's label.
    ByRow(Expr),
}

fn constant_value(expr: &Expr) -> Option<ScalarValue> {
    constant(expr).or_else(|| fold_constant(expr))
}

/// The SRID that a constant number or name stands for. `None` for NULL.
pub(super) fn constant_srid(expr: &Expr) -> Option<i32> {
    let value = constant_value(expr)?;
    match value.cast_to(&DataType::Int32) {
        Ok(ScalarValue::Int32(srid)) => srid,
        _ => Crs::parse(value.try_as_str()??).srid(),
    }
}

fn system_of_text(text: Expr) -> System {
    let value = constant_value(&text);
    let Some(text) = value.as_ref().and_then(|value| value.try_as_str()?) else {
        return System::ByRow(cast(text, DataType::Utf8));
    };
    let crs = Crs::from_wkt(text).unwrap_or_else(|| Crs::parse(text));
    // As in PostGIS, even the text of a code gives the SRID 0.
    System::Constant(Crs::Defined(crs.definition().into()))
}

fn between_definitions() -> Result<&'static Function> {
    let takes_texts =
        |function: &&Function| function.parameters[1..].iter().all(|own| own.kind == Kind::Text);
    overloads("ST_Transform").find(takes_texts).ok_or_else(|| Error::internal("ST_Transform is not declared"))
}

fn transforms_a_constant(operand: &Expr) -> bool {
    let is_transform =
        |part: &Expr| bound_call(part).is_some_and(|(function, _)| function.name == "ST_Transform");
    operand.exists(|part| Ok(is_transform(part) && !part.any_column_refs())).unwrap_or(true)
}

impl Calls<'_> {
    pub fn transform(&self, function: &Function, written: Vec<Bound>) -> Result<Bound> {
        let target_kind = function.written().last().map(|parameter| parameter.kind);
        let mut written = written.into_iter();
        let (Some(mut input), Some((target, _))) = (written.next(), written.next_back()) else {
            return Err(Error::internal("ST_Transform lacks an argument"));
        };
        let label = self.take_label(&mut input)?;
        let (mut geometry, contents) = input;
        let own = self.pass(function, Kind::Geometry, &mut geometry, &contents)?;
        let source = match (written.next(), label, own.crs) {
            (Some((text, _)), ..) => {
                readers::accept(&mut geometry, ANY_SRID);
                system_of_text(text)
            }
            (None, Some(label), _) => System::ByRow(label),
            (None, None, Some(crs)) => System::Constant(crs),
            _ if constant_value(&geometry).is_some_and(|value| value.is_null()) => System::ByRow(lit("")),
            _ => {
                return Err(Error::Query(
                    "ST_Transform does not know the CRS of its input: declare it with ST_SetSRID".into(),
                ));
            }
        };
        let target = if target_kind == Some(Kind::Srid) {
            self.system_of_srid(target)?
        } else {
            system_of_text(target)
        };
        // Without a planner, the servers' own systems are not known.
        if let (System::Constant(from), System::Constant(to)) = (&source, &target)
            && self.context.planner.is_some()
        {
            Transformer::new(from, to).map_err(|error| Error::Query(format!("ST_Transform: {error}")))?;
        }

        let definition = |system: &System| match system {
            System::Constant(crs) => lit(crs.definition()),
            System::ByRow(label) => self.definition_of(label.clone()),
        };
        let arguments = vec![geometry, definition(&source), definition(&target)];
        let result = SpatialFunction::bound(between_definitions()?, arguments);
        match target {
            System::Constant(crs) => Ok((result, Contents::Geometry(GeometryType::planar(Some(crs))))),
            System::ByRow(label) => {
                require_repeatable(&label)?;
                Ok(labelled(result, label, Kind::Geometry))
            }
        }
    }

    fn system_of_srid(&self, argument: Expr) -> Result<System> {
        let Some(srid) = constant_srid(&argument) else {
            return Ok(System::ByRow(call("label(srid)", vec![cast(argument, DataType::Int32)])?));
        };
        match self.context.crs(srid) {
            Some(crs) if srid <= MAX_SRID => Ok(System::Constant(crs)),
            _ => Err(Error::Query(format!("ST_Transform: {srid} is an invalid target SRID"))),
        }
    }

    /// `label`, with the servers' own SRIDs replaced by their definitions.
    pub fn definition_of(&self, label: Expr) -> Expr {
        let branch = |crs: &Crs| (Box::new(lit(label_of(Some(crs)))), Box::new(lit(crs.definition())));
        let branches: Vec<_> = self.context.own_systems().iter().map(branch).collect();
        if branches.is_empty() {
            return label;
        }
        Expr::Case(Case::new(Some(Box::new(label.clone())), branches, Some(Box::new(label))))
    }

    /// Lets a server transform the two geometries of a predicate.
    pub fn allow_transform_on_server(&self, role: Role, arguments: &mut [Expr]) -> Result<()> {
        let Some(operands) = arguments.get_mut(..2) else {
            return Ok(());
        };
        // Kelir folds a constant, and the server may round the last digit otherwise. A row that lies exactly on a
        // transformed constant must stay on it, so both are transformed in the same place.
        if !matches!(role, Role::WithinDistance(_)) && operands.iter().any(transforms_a_constant) {
            return Ok(());
        }
        for operand in operands {
            let same_datum = take(operand).transform_up(|expr| match self.on_same_datum(&expr) {
                Some(arguments) => Ok(Transformed::yes(call("ST_Transform(same datum)", arguments)?)),
                None => Ok(Transformed::no(expr)),
            });
            *operand = same_datum?.data;
        }
        Ok(())
    }

    /// The geometry and the two SRIDs, if `expr` is a transformation that a server computes as Kelir does.
    fn on_same_datum(&self, expr: &Expr) -> Option<Vec<Expr>> {
        let (function, [geometry, from, to]) = bound_call(expr)? else {
            return None;
        };
        if function.name != "ST_Transform" {
            return None;
        }
        let system = |definition: &Expr| {
            self.context.defined(Some(Crs::parse(definition.as_literal()?.try_as_str()??)))
        };
        let from = system(from)?;
        let to = system(to)?;
        if !Transformer::new(&from, &to).ok()?.agrees_with_postgis() {
            return None;
        }
        Some(vec![geometry.clone(), lit(from.srid()?), lit(to.srid()?)])
    }
}
