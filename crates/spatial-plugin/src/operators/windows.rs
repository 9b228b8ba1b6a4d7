//! Where the stored geometry of a column must lie to pass a test, which may be made on the globe or after
//! `ST_Transform`.

use kelir_core::plugin::common::{Column, ScalarValue};
use kelir_core::plugin::logical::Operator;
use kelir_core::plugin::logical::utils::{split_binary, split_conjunction};
use kelir_core::{Expr, lit};
use kelir_geometry::{Bounds, Covering, Metric, Transformer, Windows};

use super::{SpatialFilter, constant_wkb};
use crate::bind::constant_number;
use crate::functions::{
    bound_call, covering_test, is_covering_on_globe, label_of_srid, meets_covering, with_transformer,
};

/// A column as a test reads it: as it is, or transformed between two constant systems.
pub(crate) struct TestedColumn {
    pub column: Column,
    /// The definitions of the CRS that it is stored in, and of the one that it is tested in.
    systems: Option<[String; 2]>,
}

impl TestedColumn {
    pub fn of(geometry: &Expr) -> Option<Self> {
        if let Some(column) = geometry.try_as_col() {
            return Some(Self { column: column.clone(), systems: None });
        }
        let (function, [stored, from, to]) = bound_call(geometry)? else {
            return None;
        };
        let definition = |system: &Expr| match function.name {
            "ST_Transform" => Some(system.as_literal()?.try_as_str()??.to_owned()),
            "ST_Transform(same datum)" => Some(label_of_srid(constant_number(system)? as i32)),
            _ => None,
        };
        Some(Self {
            column: stored.try_as_col()?.clone(),
            systems: Some([definition(from)?, definition(to)?]),
        })
    }

    pub fn is_transformed(&self) -> bool {
        self.systems.is_some()
    }

    /// `None` if there is no way between the two systems, which is for the query itself to report.
    fn transforming<T>(&self, apply: impl FnOnce(Option<&Transformer>) -> T) -> Option<T> {
        match &self.systems {
            Some([from, to]) => with_transformer(from, to, |transformer| apply(Some(transformer))).ok(),
            None => Some(apply(None)),
        }
    }
}

/// The test against a covering that an `OR` implies, if each branch confines the same geometry to a window, and
/// all do so in the plane or all on the globe.
pub(crate) fn meets_any_window(either: &Expr) -> Option<Expr> {
    let branches = split_binary(either, Operator::Or);
    if branches.len() < 2 {
        return None;
    }
    let mut united = Covering::default();
    let mut tested: Option<(Expr, Metric)> = None;
    for branch in branches {
        let (condition, mut window) = split_conjunction(branch).into_iter().find_map(|term| {
            let condition = SpatialFilter::condition_in(term)?;
            let window = condition.constant_window()?;
            Some((condition, window))
        })?;
        let (geometry, metric) = tested.get_or_insert_with(|| (condition.a.clone(), condition.metric()));
        if *geometry != condition.a || (*metric == Metric::Planar) != (condition.metric() == Metric::Planar) {
            return None;
        }
        for bounds in window.boxes() {
            united.add(bounds, 0.0);
        }
    }
    let (geometry, metric) = tested?;
    Some(meets_covering(geometry, lit(ScalarValue::BinaryView(Some(united.to_wkb()))), metric))
}

/// The windows to which a predicate confines a column.
pub(crate) struct ColumnWindows {
    pub tested: TestedColumn,
    windows: Windows,
}

impl ColumnWindows {
    /// For a test against a constant geometry, an `OR` of such, or a test against a covering whose value is known.
    pub fn of(predicate: &Expr) -> Option<Self> {
        if let Some(united) = meets_any_window(predicate) {
            return Self::of(&united);
        }
        let (tested, mut covering, is_on_globe) = match covering_test(predicate) {
            Some((geometry, covering)) => {
                let covering = Covering::from_wkb(constant_wkb(covering)?).ok()?;
                (TestedColumn::of(geometry)?, covering, is_covering_on_globe(predicate))
            }
            None => {
                let condition = SpatialFilter::condition_in(predicate)?;
                let is_on_globe = condition.metric() != Metric::Planar;
                (TestedColumn::of(&condition.a)?, condition.constant_window()?, is_on_globe)
            }
        };
        Some(Self { tested, windows: Windows { boxes: covering.boxes().to_vec(), is_on_globe } })
    }

    pub fn is_on_globe(&self) -> bool {
        self.windows.is_on_globe
    }

    /// Whether a row whose stored vertices lie in `stored` may pass.
    pub fn may_meet(&self, stored: &Bounds) -> bool {
        self.tested.transforming(|transformer| self.windows.may_meet(stored, transformer)).unwrap_or(true)
    }

    /// See [`Windows::search_boxes`].
    pub fn search_boxes(&self, has_edges: bool) -> Option<Vec<Bounds>> {
        self.tested.transforming(|transformer| self.windows.search_boxes(has_edges, transformer))?
    }
}
