//! How the kernel of an aggregate or a window function learns that its query was cancelled.

use std::hash::{Hash, Hasher};

use kelir_core::Expr;
use kelir_core::plugin::Cancellation;
use kelir_core::plugin::logical::WindowFunctionDefinition;

use super::{SpatialAggregate, SpatialWindow};

/// The cancellation of the query that runs a function, if one does. It is no part of the function's identity.
#[derive(Debug, Clone, Default)]
pub(super) struct RunningQuery(Option<Cancellation>);

impl RunningQuery {
    pub fn is_cancelled(&self) -> bool {
        self.0.as_ref().is_some_and(|cancellation| cancellation.check().is_err())
    }
}

impl PartialEq for RunningQuery {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for RunningQuery {}

impl Hash for RunningQuery {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}

/// Gives `cancellation` to the function of `expr`, if that is a spatial aggregate or window function.
pub(super) fn tie_to_query(expr: &mut Expr, cancellation: &Cancellation) {
    let query = || RunningQuery(Some(cancellation.clone()));
    let aggregate = match expr {
        Expr::AggregateFunction(call) => &mut call.func,
        Expr::WindowFunction(call) => match &mut call.fun {
            WindowFunctionDefinition::AggregateUDF(udf) => udf,
            WindowFunctionDefinition::WindowUDF(udf) => {
                if let Some(window) = udf.inner().downcast_ref::<SpatialWindow>() {
                    *udf = window.in_query(query());
                }
                return;
            }
        },
        _ => return,
    };
    if let Some(own) = aggregate.inner().downcast_ref::<SpatialAggregate>() {
        *aggregate = own.in_query(query());
    }
}
