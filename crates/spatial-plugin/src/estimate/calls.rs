//! What one call of a function costs, by its class and the vertices of its arguments.

use kelir_core::plugin::common::DFSchema;
use kelir_core::plugin::{Cost, Estimate};
use kelir_core::{Expr, PlatformId};

use crate::functions::{CostClass, Function, SpatialAggregate, bound_call};
use crate::operators::constant_wkb;

/// Two doubles.
const BYTES_PER_VERTEX: f64 = 16.0;

pub(super) fn cost(call: &Expr, schema: &DFSchema, input: &Estimate, platform: &PlatformId) -> Option<Cost> {
    let (function, arguments) = match call {
        Expr::AggregateFunction(call) => {
            (call.func.inner().downcast_ref::<SpatialAggregate>()?.function, &call.params.args[..])
        }
        other => bound_call(other)?,
    };
    let class = function.cost_class();
    // A constant is prepared once, and a test then visits few of its vertices.
    let is_prepared = |geometry: &Expr| class == CostClass::Test && !geometry.any_column_refs();
    let read = geometries(function, arguments).filter(|geometry| !is_prepared(geometry));
    let vertices: f64 = read.map(|geometry| vertices(geometry, schema, input)).sum();
    let [per_call, per_vertex] =
        if PlatformId::new("postgis").includes(platform) { on_server(class) } else { in_process(class) };
    Some(Cost::of(per_call, 1.0).and(per_vertex, vertices))
}

fn geometries<'a>(function: &'static Function, arguments: &'a [Expr]) -> impl Iterator<Item = &'a Expr> {
    let pairs = arguments.iter().zip(function.parameters);
    pairs.filter(|(_, parameter)| parameter.kind.is_wkb()).map(|(argument, _)| argument)
}

/// A function's result is taken to have the vertices of its arguments.
fn vertices(geometry: &Expr, schema: &DFSchema, input: &Estimate) -> f64 {
    let count = if let Some((function, arguments)) = bound_call(geometry) {
        geometries(function, arguments).map(|argument| vertices(argument, schema, input)).sum::<f64>()
    } else if let Some(wkb) = constant_wkb(geometry) {
        wkb.len() as f64 / BYTES_PER_VERTEX
    } else {
        input.column(geometry, schema).map_or(0.0, |column| column.width / BYTES_PER_VERTEX)
    };
    count.max(1.0)
}

fn in_process(class: CostClass) -> [&'static str; 2] {
    match class {
        CostClass::Linear => ["spatial.linear.call", "spatial.linear.vertex"],
        CostClass::Test => ["spatial.test.call", "spatial.test.vertex"],
        CostClass::Projection => ["spatial.projection.call", "spatial.projection.vertex"],
        CostClass::Geodesic => ["spatial.geodesic.call", "spatial.geodesic.vertex"],
        CostClass::Overlay => ["spatial.overlay.call", "spatial.overlay.vertex"],
    }
}

fn on_server(class: CostClass) -> [&'static str; 2] {
    match class {
        CostClass::Linear => ["spatial.postgis.linear.call", "spatial.postgis.linear.vertex"],
        CostClass::Test => ["spatial.postgis.test.call", "spatial.postgis.test.vertex"],
        CostClass::Projection => ["spatial.postgis.projection.call", "spatial.postgis.projection.vertex"],
        CostClass::Geodesic => ["spatial.postgis.geodesic.call", "spatial.postgis.geodesic.vertex"],
        CostClass::Overlay => ["spatial.postgis.overlay.call", "spatial.postgis.overlay.vertex"],
    }
}
