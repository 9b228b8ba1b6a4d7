//! What all parts of a query share while it is bound: the attached servers, and the warnings.

use std::cell::{Cell, RefCell};
use std::collections::HashSet;
use std::sync::Arc;

use kelir_core::plugin::Planner;
use kelir_geometry::Crs;
use kelir_geometry::encoding::curves::{ArcWarning, arcs_message};
#[cfg(feature = "postgis")]
use kelir_platform_postgis::PostGis;

/// The default has no planner, and serves only to find the geometry columns of a plan.
#[derive(Default)]
pub(super) struct BindContext<'a> {
    pub planner: Option<&'a Planner<'a>>,
    /// The constants that have arcs. A set, since one can be bound several times.
    pub curves: RefCell<HashSet<Vec<u8>>>,
    /// Counts the arcs in columns of text and bytes, and warns when the plan is dropped.
    pub arcs: Option<Arc<ArcWarning>>,
    /// Whether a value that is no constant has been cast to geography.
    pub has_coercions: Cell<bool>,
}

impl<'a> BindContext<'a> {
    pub fn new(planner: &'a Planner<'a>) -> Self {
        let arcs = ArcWarning::new("reading WKT or WKB".into(), planner.warning_handler());
        Self { planner: Some(planner), arcs: Some(Arc::new(arcs)), ..Self::default() }
    }

    pub fn warn(&self, message: &str) {
        if let Some(planner) = self.planner {
            planner.warn(message);
        }
    }

    pub fn warn_of_curves(&self) {
        let count = self.curves.borrow().len();
        if count > 0 {
            self.warn(&format!("the query's constants: {}", arcs_message(count)));
        }
    }

    /// The system that an SRID in SQL stands for. A server's own definition comes first.
    pub fn crs(&self, srid: i32) -> Option<Crs> {
        #[cfg(feature = "postgis")]
        if let Some(planner) = self.planner
            && let Some(own) =
                planner.registry().extensions::<PostGis>().find_map(|server| server.own_crs(srid))
        {
            return Some(own);
        }
        Crs::from_srid(srid)
    }

    /// `crs`, with a server's own definition if it is only a number.
    pub fn defined(&self, crs: Option<Crs>) -> Option<Crs> {
        match crs {
            Some(Crs::Srid(srid)) => self.crs(srid),
            other => other,
        }
    }

    /// The systems that the servers define themselves.
    pub fn own_systems(&self) -> Vec<Crs> {
        #[cfg(feature = "postgis")]
        if let Some(planner) = self.planner {
            return planner
                .registry()
                .extensions::<PostGis>()
                .flat_map(|server| server.own_systems())
                .collect();
        }
        Vec::new()
    }
}
