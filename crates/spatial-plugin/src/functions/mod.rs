//! The `ST_` functions. Each is declared once in [`table`], with its signature, kernel and description.
//! Binding, execution and the reference are derived from that declaration.

mod aggregates;
mod call;
mod covering;
mod dbscan;
mod declaration;
mod identity;
mod keywords;
mod lateral;
mod parts;
mod reference;
mod table;
mod udf;

use std::sync::Arc;

use kelir_core::plugin::Registry;

pub(crate) use self::aggregates::SpatialAggregate;
pub(crate) use self::covering::{covering_of, covering_test, meets_covering};
pub(crate) use self::dbscan::ClusterDbscan;
pub(crate) use self::declaration::{ANY_SRID, CrsRule, Function, Kind, OnGeography, Role};
pub use self::identity::{FunctionId, SpatialCall};
pub(crate) use self::lateral::{lateral_knn, lateral_knn_arguments};
pub use self::reference::function_reference;
pub(crate) use self::table::{find, named, overloads};
pub(crate) use self::udf::{SpatialFunction, bound_call};

pub(crate) fn register(registry: &mut Registry) {
    for function in table::all().filter(|function| function.is_callable()) {
        let udf = SpatialFunction::unbound(function);
        match function.operator {
            Some(symbol) => registry.add_operator(symbol, udf),
            None if function.returns.is_set() => registry.add_set_returning_function(udf),
            None => registry.add_function(udf),
        }
    }
    registry.add_named_arguments(keywords::Keywords);
    for aggregate in SpatialAggregate::all() {
        registry.add_aggregate(Arc::new(aggregate.into()));
    }
    registry.add_window_function(Arc::new(ClusterDbscan::default().into()));
}

/// The functions of one name that a plan can hold once it is bound and rewritten.
#[cfg(feature = "cluster")]
pub(crate) fn portable(name: &str) -> Vec<Arc<kelir_core::plugin::logical::ScalarUDF>> {
    let own = overloads(name).map(|function| SpatialFunction::udf(function, true));
    own.chain([covering::meets(), lateral_knn()].into_iter().filter(|function| function.name() == name))
        .collect()
}
