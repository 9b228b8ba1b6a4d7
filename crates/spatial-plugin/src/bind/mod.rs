//! The one pass that works out which expressions are geometry and in which CRS, checks them, and
//! picks the functions. Nothing after it needs a field's metadata.

mod calls;
mod expression;

use std::collections::HashMap;
use std::sync::Arc;

use kelir_core::arrow::datatypes::{DataType, Field, FieldRef};
use kelir_core::plugin::common::tree_node::{Transformed, TreeNode};
use kelir_core::plugin::common::{Column, DFSchema, DFSchemaRef};
use kelir_core::plugin::logical::expr_rewriter::NamePreserver;
use kelir_core::plugin::logical::planner::TypePlanner;
use kelir_core::plugin::logical::sqlparser::ast;
use kelir_core::plugin::logical::{Expr, LogicalPlan};
use kelir_core::plugin::{Binder, Planner};
use kelir_core::{Error, Result};
use kelir_geometry::{Crs, GeometryType};

pub(crate) use self::calls::number;

/// What an expression is, if it is geometry or a list of geometry.
type Typed = Option<GeometryType>;

/// Marks the target of `::geometry` and `::geography`.
const CAST_KEY: &str = "kelir.spatial.cast";

#[derive(Debug)]
pub(crate) struct SpatialTypes;

impl TypePlanner for SpatialTypes {
    fn plan_type_field(
        &self,
        sql_type: &ast::DataType,
    ) -> kelir_core::plugin::common::Result<Option<FieldRef>> {
        let ast::DataType::Custom(name, modifiers) = sql_type else {
            return Ok(None);
        };
        let target = match name.to_string().to_lowercase().as_str() {
            "geometry" => {
                GeometryType::planar(modifiers.get(1).and_then(|srid| Crs::from_srid(srid.parse().ok()?)))
            }
            "geography" => GeometryType::geography(),
            _ => return Ok(None),
        };
        let mut metadata = target.to_metadata();
        metadata.insert(CAST_KEY.into(), String::new());
        Ok(Some(Arc::new(Field::new("", DataType::BinaryView, true).with_metadata(metadata))))
    }
}

pub(crate) struct GeometryBinder;

impl Binder for GeometryBinder {
    fn bind(
        &self,
        plan: LogicalPlan,
        output: &mut [HashMap<String, String>],
        planner: &Planner<'_>,
    ) -> Result<LogicalPlan> {
        let (plan, types) = bind_plan(plan, None, &|warning| planner.warn(warning))?;
        for ((metadata, typed), field) in output.iter_mut().zip(types).zip(plan.schema().fields()) {
            match typed.filter(|_| !field.data_type().is_nested()) {
                Some(geometry) => *metadata = geometry.to_metadata(),
                None if GeometryType::from_metadata(metadata).is_some() => metadata.clear(),
                None => {}
            }
        }
        Ok(plan)
    }
}

/// The geometry columns of a plan that is not bound yet.
pub(crate) fn geometry_columns(plan: &LogicalPlan) -> Result<Vec<Column>> {
    let (_, types) = bind_plan(plan.clone(), None, &|_| ())?;
    let columns = plan.schema().columns().into_iter().zip(plan.schema().fields()).zip(types);
    Ok(columns
        .filter(|((_, field), typed)| typed.is_some() && !field.data_type().is_nested())
        .map(|((column, _), _)| column)
        .collect())
}

/// The columns that an operator's expressions can name.
struct Scope<'a> {
    inputs: Vec<(DFSchemaRef, Vec<Typed>)>,
    outer: Option<&'a Scope<'a>>,
    warn: &'a dyn Fn(&str),
}

impl Scope<'_> {
    fn find(&self, column: &Column) -> Option<Typed> {
        self.inputs
            .iter()
            .find_map(|(schema, types)| Some(types[schema.maybe_index_of_column(column)?].clone()))
    }

    fn find_outside(&self, column: &Column) -> Option<Typed> {
        self.outer.and_then(|outer| outer.find(column).or_else(|| outer.find_outside(column)))
    }

    fn schema(&self) -> DFSchema {
        let mut all = DFSchema::empty();
        self.inputs.iter().for_each(|(schema, _)| all.merge(schema));
        all
    }
}

fn bind_plan(
    plan: LogicalPlan,
    outer: Option<&Scope<'_>>,
    warn: &dyn Fn(&str),
) -> Result<(LogicalPlan, Vec<Typed>)> {
    let mut scope = Scope { inputs: Vec::new(), outer, warn };
    let bound = plan.map_children(|input| {
        // A lateral subquery can name the columns of the inputs before it.
        let (input, types) = bind_plan(input, Some(&scope), warn)?;
        scope.inputs.push((input.schema().clone(), types));
        Ok(Transformed::yes(input))
    });
    let plan = bound?.data;
    let (names, schema, mut computed) = (NamePreserver::new(&plan), scope.schema(), Vec::new());
    let bound = plan.map_expressions(|expr| {
        let (saved, name) = (names.save(&expr), expr.qualified_name());
        let (expr, typed) = expression::bind(expr, &scope, &schema)?;
        computed.push((Column::new(name.0, name.1), typed));
        Ok(Transformed::yes(saved.restore(expr)))
    });
    let plan = bound?.data;
    let types = output_types(&plan, &scope, &computed)?;
    Ok((plan, types))
}

fn output_types(plan: &LogicalPlan, scope: &Scope<'_>, computed: &[(Column, Typed)]) -> Result<Vec<Typed>> {
    let width = plan.schema().fields().len();
    let of_column = |(i, (column, field)): (usize, (Column, &FieldRef))| match plan {
        LogicalPlan::Projection(_) => Ok(computed[i].1.clone()),
        LogicalPlan::SubqueryAlias(_) => Ok(scope.inputs[0].1[i].clone()),
        LogicalPlan::Unnest(unnest) => Ok(scope.inputs[0].1[unnest.dependency_indices[i]].clone()),
        LogicalPlan::Values(_) => {
            common_type(computed[i..].iter().step_by(width).map(|(_, typed)| typed), "VALUES")
        }
        LogicalPlan::Union(_) => {
            let is_plain = |(schema, types): &(DFSchemaRef, Vec<Typed>)| {
                types[i].is_none() && !schema.field(i).data_type().is_null()
            };
            match common_type(scope.inputs.iter().map(|(_, types)| &types[i]), "UNION")? {
                Some(_) if scope.inputs.iter().any(is_plain) => Err(Error::Query(format!(
                    "the column {} of a UNION is geometry in only some of its parts: cast the others ::geometry",
                    column.name
                ))),
                common => Ok(common),
            }
        }
        _ => {
            let own = computed.iter().find(|(name, _)| *name == column).map(|(_, typed)| typed.clone());
            Ok(scope.find(&column).or(own).unwrap_or_else(|| GeometryType::from_metadata(field.metadata())))
        }
    };
    plan.schema().columns().into_iter().zip(plan.schema().fields()).enumerate().map(of_column).collect()
}

/// The type that geometries have together. One with no CRS goes with any.
fn common_type<'a>(types: impl IntoIterator<Item = &'a Typed>, user: &str) -> Result<Typed> {
    types.into_iter().flatten().try_fold(None, |common: Typed, next| {
        let mut common = common.unwrap_or_default();
        if let Some((own, other)) =
            common.crs.as_ref().zip(next.crs.as_ref()).filter(|(own, other)| own != other)
        {
            let target = other.srid().or(own.srid()).unwrap_or(4326);
            return Err(Error::Query(format!(
                "{user} is given geometry in two coordinate reference systems (CRS), {own} and {other}: \
                 convert one with ST_Transform(geom, {target}), or correct its label with ST_SetSRID"
            )));
        }
        common.crs = common.crs.or_else(|| next.crs.clone());
        common.is_geography |= next.is_geography;
        Ok(Some(common))
    })
}

/// An expression with its type.
type Bound = (Expr, Typed);
