//! The binder: one pass that finds which expressions are geometry and in which CRS, checks them, and picks
//! each function's overload. No later phase needs a field's metadata.
//!
//! The pass reads text as geometry, fills in default arguments, and removes `ST_SetSRID` and the casts that
//! change only the type. With `g` a column of `geography`:
//!
//! ```text
//! Filter: ST_DWithin(g, 'POINT(1 2)', 50)   =>   Filter: ST_DWithinSpheroid(g, ST_GeomFromText(…), 50)
//!   Scan: t                                        Scan: t
//! ```
//!
//! The binder must never transform coordinates by itself: operands in two different CRSs are an error.
//! A CRS belongs to a column; `by_row` has the one exception.

mod arguments;
mod by_row;
mod calls;
mod casts;
mod checks;
mod containers;
mod contents;
mod context;
mod curves;
mod expression;
mod least_distance;
mod ordering;
mod plugins;
mod range;
mod readers;
mod recursion;
#[cfg(feature = "postgis")]
mod routines;
mod transforms;

use std::collections::HashMap;
use std::sync::Arc;

use kelir_core::arrow::datatypes::{DataType, Field, FieldRef};
use kelir_core::plugin::common::tree_node::{Transformed, TreeNode};
use kelir_core::plugin::common::{Column, DFSchema, DFSchemaRef};
use kelir_core::plugin::logical::expr_rewriter::NamePreserver;
use kelir_core::plugin::logical::planner::TypePlanner;
use kelir_core::plugin::logical::sqlparser::ast;
use kelir_core::plugin::logical::{Distinct, Expr, Join, LogicalPlan, Unnest};
use kelir_core::plugin::{Binder, Planner};
use kelir_core::{Error, Result};
use kelir_geometry::encoding::boxes::BoxType;
use kelir_geometry::{Crs, GeometryType};

use self::calls::Calls;
pub use self::calls::constant_number;
use self::contents::{Contents, item_type};
use self::context::BindContext;
use self::recursion::{WorkTable, bind_recursion, work_table_contents};

/// Marks the target of a cast to geometry, geography, a box or `h3index`.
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
        let crs = modifiers.get(1).and_then(|srid| Crs::from_srid(srid.parse().ok()?));
        let mut target = GeometryType::planar(crs);
        let name = name.to_string().to_lowercase();
        if name == "h3index" {
            let metadata = std::collections::HashMap::from([(CAST_KEY.to_owned(), String::new())]);
            return Ok(Some(Arc::new(Field::new("", DataType::Utf8, true).with_metadata(metadata))));
        }
        target.is_geography = name == "geography";
        let mut metadata = match BoxType::named(&name) {
            Some(box_type) => box_type.to_metadata(&target),
            None if target.is_geography || name == "geometry" => target.to_metadata(),
            None => return Ok(None),
        };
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
        let context = BindContext::new(planner);
        let (mut plan, columns) = bind_plan(plan, None, &context)?;
        context.warn_of_curves();
        if context.has_coercions.get() {
            plan = range::without_needless_coercions(plan)?;
        }
        let plan = by_row::without_labels(plan, &columns)?;
        for ((metadata, contents), field) in output.iter_mut().zip(columns).zip(plan.schema().fields()) {
            match contents.metadata() {
                Some(own) if !field.data_type().is_nested() => *metadata = own,
                _ if GeometryType::from_metadata(metadata).is_some() => metadata.clear(),
                _ => {}
            }
        }
        Ok(plan)
    }
}

/// The geometry columns of a plan that is not bound yet.
pub(crate) fn geometry_columns(plan: &LogicalPlan) -> Result<Vec<Column>> {
    let (_, contents) = bind_plan(plan.clone(), None, &BindContext::default())?;
    let columns = plan.schema().columns().into_iter().zip(plan.schema().fields()).zip(contents);
    Ok(columns
        .filter(|((_, field), contents)| contents.geometry().is_some() && !field.data_type().is_nested())
        .map(|((column, _), _)| column)
        .collect())
}

/// The columns that an operator's expressions can name.
struct Scope<'a> {
    inputs: Vec<(DFSchemaRef, Vec<Contents>)>,
    outer: Option<&'a Scope<'a>>,
    context: &'a BindContext<'a>,
    /// Set in the scope around a recursive term.
    work_table: Option<WorkTable>,
}

impl Scope<'_> {
    fn find(&self, column: &Column) -> Option<Contents> {
        (0..self.inputs.len()).find_map(|input| self.find_in(input, column))
    }

    fn find_in(&self, input: usize, column: &Column) -> Option<Contents> {
        let (schema, columns) = &self.inputs[input];
        Some(columns[schema.maybe_index_of_column(column)?].clone())
    }

    fn find_outside(&self, column: &Column) -> Option<Contents> {
        self.outer.and_then(|outer| outer.find(column).or_else(|| outer.find_outside(column)))
    }

    fn schema(&self) -> DFSchema {
        let mut all = DFSchema::empty();
        self.inputs.iter().for_each(|(schema, _)| all.merge(schema));
        all
    }
}

/// The name and the contents of one of an operator's expressions.
type Computed = (Column, Contents);

/// Also returns the contents of each column.
fn bind_plan(
    plan: LogicalPlan,
    outer: Option<&Scope<'_>>,
    context: &BindContext<'_>,
) -> Result<(LogicalPlan, Vec<Contents>)> {
    if let LogicalPlan::RecursiveQuery(query) = plan {
        return bind_recursion(query, outer, context);
    }
    if let Some(columns) = work_table_contents(&plan, outer) {
        return Ok((plan, columns));
    }
    let mut scope = Scope { inputs: Vec::new(), outer, context, work_table: None };
    let bound = plan.map_children(|input| {
        // A lateral subquery can name the columns of the inputs before it.
        let (input, columns) = bind_plan(input, Some(&scope), context)?;
        scope.inputs.push((input.schema().clone(), columns));
        Ok(Transformed::yes(input))
    });
    let plan = bound?.data;
    let names = NamePreserver::new(&plan);
    let schema = scope.schema();
    let mut computed = Vec::new();
    let mut bind = |expr: Expr| -> kelir_core::plugin::common::Result<Transformed<Expr>> {
        let saved = names.save(&expr);
        let (table, name) = expr.qualified_name();
        let (expr, contents) = expression::bind(expr, &scope, &schema)?;
        computed.push((Column::new(table, name), contents));
        Ok(Transformed::yes(saved.restore(expr)))
    };
    // Each key of a grouping set is a column of its own.
    let bound = plan.map_expressions(|expr| {
        if matches!(expr, Expr::GroupingSet(_)) { expr.map_children(&mut bind) } else { bind(expr) }
    });
    let mut plan = bound?.data;
    if let LogicalPlan::Sort(sort) = &mut plan {
        let calls = Calls { schema: &schema, context: scope.context };
        calls.sort_keys(&mut sort.expr, computed.iter().map(|(_, contents)| contents))?;
    }
    if let LogicalPlan::Join(join) = &plan {
        check_join_keys(join, &scope, &computed)?;
    }
    let columns = output_contents(&plan, &scope, &computed)?;
    Ok((plan, columns))
}

/// The keys of `USING`, `INTERSECT` and `EXCEPT` are compared without an expression that says so.
fn check_join_keys(join: &Join, scope: &Scope<'_>, computed: &[Computed]) -> Result<()> {
    for (i, (left, right)) in join.on.iter().enumerate() {
        // Both sides of a set operation can have a column of the same name.
        let of_side = |side: usize, key: &Expr| {
            let column = key.try_as_col().and_then(|column| scope.find_in(side, column));
            column.unwrap_or_else(|| computed[2 * i + side].1.clone())
        };
        of_side(0, left).merge(&of_side(1, right), "a comparison")?;
    }
    Ok(())
}

fn output_contents(plan: &LogicalPlan, scope: &Scope<'_>, computed: &[Computed]) -> Result<Vec<Contents>> {
    let width = plan.schema().fields().len();
    let of_column = |(i, (column, field)): (usize, (Column, &FieldRef))| -> Result<Contents> {
        let own = || computed.iter().find(|(name, _)| *name == column).map(|(_, contents)| contents.clone());
        let found = match plan {
            LogicalPlan::Projection(_) => Some(computed[i].1.clone()),
            LogicalPlan::Distinct(Distinct::On(distinct)) => {
                Some(computed[distinct.on_expr.len() + i].1.clone())
            }
            // A result can take the name of the column that it is computed from.
            LogicalPlan::Aggregate(_) => own().or_else(|| scope.find(&column)),
            LogicalPlan::SubqueryAlias(_) | LogicalPlan::Subquery(_) => Some(scope.inputs[0].1[i].clone()),
            LogicalPlan::Unnest(unnest) => Some(unnested(unnest, i, scope)),
            LogicalPlan::Values(_) => {
                let cells = computed.iter().skip(i).step_by(width).map(|(_, contents)| contents);
                Some(Contents::merge_all(cells, "VALUES")?)
            }
            LogicalPlan::Union(_) => Some(united(i, &column, scope)?),
            _ => scope.find(&column).or_else(own),
        };
        Ok(found.unwrap_or_else(|| Contents::of_field(field, None)))
    };
    plan.schema().columns().into_iter().zip(plan.schema().fields()).enumerate().map(of_column).collect()
}

/// The contents of column `i` of `unnest`, which makes rows of a list and columns of a struct.
fn unnested(unnest: &Unnest, i: usize, scope: &Scope<'_>) -> Contents {
    let (schema, columns) = &scope.inputs[0];
    let source = unnest.dependency_indices[i];
    if !unnest.struct_type_columns.contains(&source) {
        return columns[source].clone();
    }
    let position = unnest.dependency_indices[..i].iter().filter(|other| **other == source).count();
    columns[source].fitted_to(schema.field(source).data_type()).field(position)
}

/// The contents of column `i` of a union.
fn united(i: usize, column: &Column, scope: &Scope<'_>) -> Result<Contents> {
    let parts = || scope.inputs.iter().map(|(schema, columns)| (schema.field(i).data_type(), &columns[i]));
    let has_geometry = parts().any(|(_, contents)| contents.geometry().is_some());
    let has_other =
        parts().any(|(data_type, contents)| contents.geometry().is_none() && !item_type(data_type).is_null());
    if has_geometry && has_other {
        return Err(Error::Query(format!(
            "the column {} of a UNION is geometry in only some of its parts: cast the others ::geometry",
            column.name
        )));
    }
    Contents::merge_all(parts().map(|(_, contents)| contents), "UNION")
}

/// An expression with its contents.
type Bound = (Expr, Contents);
