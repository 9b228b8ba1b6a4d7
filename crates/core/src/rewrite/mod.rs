//! The bind and rewrite phases: from the plan as written to an equivalent one that is cheaper on any platform.
//!
//! Binding checks and coerces types. Rewriting turns subqueries into joins and applies DataFusion's rules, which push
//! filters and projections down. The plugins' rules run before and after those. No platform is chosen yet.
//!
//! ```text
//! Projection p.name                         Projection p.name
//!   Filter t.height > 20                      Join p.id = t.park
//!     Join p.id = t.park                        Scan parks [id, name]
//!       Scan parks                              Filter t.height > 20
//!       Scan trees                                Scan trees [park, height], filters: [height > 20]
//! ```

mod cutouts;
mod first_rows;
mod key_filter;
mod passes;
mod recursion;
mod sharing;

pub(crate) use self::first_rows::first_rows_variants;
pub(crate) use self::key_filter::key_filter_variants;
pub use self::key_filter::with_key_filter;
pub(crate) use self::passes::{BoundPlan, bind, prepare, rewrite_after_sampling, rewrite_before_sampling};
