//! The logical spatial operators and function identities, for a [mapping](crate::plugin::Mapping) that
//! runs them on another platform.
//!
//! The optimizer builds these operators, and a mapping only reads them. Get one with `node.operator::<T>()`
//! while planning, and with `task.operator::<T>()` while running. Take the expressions to run from the task,
//! where subqueries have their values.
//!
//! | Operator | Comes from |
//! |---|---|
//! | [`SpatialJoin`] | a join on a predicate, a distance or `ST_KNN` |
//! | [`SpatialFilter`] | a predicate or a distance between each row and a constant |
//! | [`NearestSearch`] | `ORDER BY ST_Distance(geom, constant) LIMIT k` |
//! | [`Dbscan`] | `ST_ClusterDBSCAN(…) OVER (…)` |
//!
//! Geometry is a `BinaryView` of WKB with no SRID; the binder has already checked that the operands agree in
//! CRS. Within an expression, [`SpatialCall`] recognizes a spatial function, and [`constant_wkb`] and
//! [`constant_number`] read constants. No function runs on a platform unless that platform's mapping has a
//! spelling for its [`FunctionId`].
//!
//! This mapping writes a join's condition in its engine's SQL. A whole platform would go on to offer an
//! [`Alternative`](crate::plugin::Alternative), at a cost by [`SpatialJoin::candidate_pairs`].
//!
//! ```
//! use std::sync::{Arc, Mutex};
//!
//! use kelir::geo::point;
//! use kelir::plugin::{Alternative, Mapping, Node, Plugin, Registry};
//! use kelir::prelude::*;
//! use kelir::spatial::{FunctionId, SpatialCall, SpatialJoin, SpatialRelation, constant_number};
//!
//! const CENTROID: FunctionId = FunctionId::scalar("ST_Centroid", 1);
//!
//! /// `None` for whatever the engine cannot compute.
//! fn geometry_sql(expr: &kelir::Expr) -> Option<String> {
//!     if let Some(column) = expr.try_as_col() {
//!         return Some(column.flat_name());
//!     }
//!     let call = SpatialCall::of(expr)?;
//!     match call.function() {
//!         CENTROID => Some(format!("centre({})", geometry_sql(&call.arguments()[0])?)),
//!         _ => None,
//!     }
//! }
//!
//! fn join_sql(join: &SpatialJoin) -> Option<String> {
//!     if join.join_type() != JoinType::Inner || !join.residual().is_empty() {
//!         return None;
//!     }
//!     let condition = join.condition().ok()?;
//!     let left = geometry_sql(condition.a())?;
//!     let right = geometry_sql(condition.b())?;
//!     match condition.relation() {
//!         SpatialRelation::Predicate(Predicate::Intersects) => Some(format!("meets({left}, {right})")),
//!         SpatialRelation::WithinDistance { metric: Metric::Planar, strict: false, limit, .. } => {
//!             Some(format!("near({left}, {right}, {})", constant_number(limit)?))
//!         }
//!         _ => None,
//!     }
//! }
//!
//! #[derive(Clone, Default)]
//! struct Translator(Arc<Mutex<Option<String>>>);
//!
//! impl Mapping for Translator {
//!     fn alternatives(&self, node: &Node<'_>) -> Vec<Alternative> {
//!         if let Some(join) = node.operator::<SpatialJoin>() {
//!             *self.0.lock().unwrap() = join_sql(join);
//!         }
//!         Vec::new()
//!     }
//! }
//!
//! impl Plugin for Translator {
//!     fn register(self, registry: &mut Registry) {
//!         registry.add_mapping(self);
//!     }
//! }
//!
//! let translator = Translator::default();
//! let kelir = kelir::context().with_plugin(translator.clone());
//! let shops = kelir.geometries("shops", [point!(x: 0., y: 0.)], None)?;
//! let stops = kelir.geometries("stops", [point!(x: 3., y: 0.)], None)?;
//! shops.spatial_join(stops, Match::within(kelir::lit(5.0)))?.explain().wait()?;
//!
//! assert_eq!(translator.0.lock().unwrap().as_deref(), Some("near(shops.geom, stops.geom, 5)"));
//! # Ok::<(), kelir::Error>(())
//! ```

pub use kelir_spatial_plugin::{
    ColumnSource, Dbscan, FunctionId, JoinSide, NearestSearch, SearchOperands, SpatialCall, SpatialCondition,
    SpatialFilter, SpatialJoin, SpatialRelation, constant_number, constant_wkb,
};
