//! The `ST_` functions. Each is declared once in [`table`], with its signature, kernel and description.
//! Binding, execution and the reference are derived from that declaration.

mod aggregates;
mod arguments;
mod call;
mod cancellation;
mod cost_class;
mod covering;
mod dbscan;
mod declaration;
mod identity;
mod keywords;
mod kind;
mod labels;
mod lateral;
mod nested_keys;
mod oracle;
mod output;
mod parts;
mod reference;
mod resolution;
mod signature;
mod table;
mod udf;
mod windows;

use std::sync::Arc;

use kelir_core::plugin::{CancellableCalls, Registry};

pub(crate) use self::aggregates::SpatialAggregate;
pub(crate) use self::cost_class::CostClass;
pub(crate) use self::covering::{covering_of, covering_test, is_covering_on_globe, meets_covering};
pub(crate) use self::dbscan::ClusterDbscan;
pub use self::declaration::Form;
pub(crate) use self::declaration::{CrsRule, Function, OnGeography, Role};
pub use self::identity::{FunctionId, SpatialCall};
pub(crate) use self::kind::{ANY_SRID, Kind};
pub(crate) use self::labels::{MAX_SRID, label_call, label_of, label_of_srid, with_label};
pub(crate) use self::lateral::{lateral_knn, lateral_knn_arguments};
pub(crate) use self::nested_keys::with_sort_keys;
pub use self::oracle::{Comparison, Declaration, Inputs, Oracle, declarations};
pub use self::reference::function_reference;
pub(crate) use self::resolution::{Given, best_overload};
pub(crate) use self::table::{find, named, overloads, with_transformer};
pub(crate) use self::udf::{SpatialFunction, bound_call};
pub(crate) use self::windows::SpatialWindow;

pub(crate) fn register(registry: &mut Registry) {
    // The first overload is added last, and so stands for its name.
    for function in table::all().rev().filter(|function| function.is_callable()) {
        let scalar = || SpatialFunction::unbound(function);
        match (function.form(), function.operator) {
            (Form::Aggregate, _) => registry.add_aggregate(SpatialAggregate::udf(function)),
            (Form::Window, _) => registry.add_window_function(SpatialWindow::udf(function)),
            (Form::Scalar, Some(symbol)) => registry.add_operator(symbol, scalar()),
            (Form::Scalar, None) if function.returns.is_set() => {
                registry.add_set_returning_function(scalar())
            }
            (Form::Scalar, None) => registry.add_function(scalar()),
        }
    }
    registry.add_extension(CancellableCalls(cancellation::tie_to_query));
    registry.add_named_arguments(keywords::Keywords);
    registry.add_window_function(Arc::new(ClusterDbscan::default().into()));
}

/// The functions of one name that a plan can hold once it is bound and rewritten.
#[cfg(feature = "cluster")]
pub(crate) fn portable(name: &str) -> Vec<Arc<kelir_core::plugin::logical::ScalarUDF>> {
    let scalars = overloads(name).filter(|function| function.form() == Form::Scalar);
    let own = scalars.map(|function| SpatialFunction::udf(function, true));
    own.chain(
        [covering::meets(false), covering::meets(true), lateral_knn(), labels::udf(), nested_keys::udf()]
            .into_iter()
            .filter(|function| function.name() == name),
    )
    .collect()
}
