//! Looking at the topmost operator of a plan.

use std::any::Any;
use std::collections::HashSet;
use std::sync::Arc;

use arrow::datatypes::{Schema, SchemaRef};
use datafusion_expr::LogicalPlan;

/// The topmost operator of `plan`, if it is a plugin's own of this type.
pub fn operator<T: Any>(plan: &LogicalPlan) -> Option<&T> {
    match plan {
        LogicalPlan::Extension(extension) => extension.node.as_any().downcast_ref(),
        _ => None,
    }
}

/// The columns of an operator's output, all nullable, since a platform may not track which can be NULL.
pub(crate) fn output_schema(plan: &LogicalPlan) -> SchemaRef {
    let fields = plan.schema().fields().iter().map(|field| field.as_ref().clone().with_nullable(true));
    Arc::new(Schema::new(fields.collect::<Vec<_>>()))
}

/// `schema` with a suffix on each repeated name. The columns of a join can share a name, but those of a source cannot.
pub(crate) fn with_unique_names(schema: &Schema) -> SchemaRef {
    let mut names = HashSet::new();
    let fields = schema.fields().iter().enumerate().map(|(i, field)| {
        let name = field.name();
        let unique = if names.insert(name) { name.clone() } else { format!("{name}#{i}") };
        field.as_ref().clone().with_name(unique)
    });
    Arc::new(Schema::new(fields.collect::<Vec<_>>()))
}
