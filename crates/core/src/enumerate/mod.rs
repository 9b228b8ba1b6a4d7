//! The choose phase: from a logical plan to the cheapest physical plan.
//!
//! `candidates` lists the ways to run each node of the graph, `choose` finds their cheapest combination, and `steps`
//! puts that in running order. `variants` does all this for each form of the plan that a rewrite offers. `demand`
//! tells how much of each node's output a limit lets be read.
//!
//! ```text
//! Aggregate count(*)            0  Scan table            on a server     stage 1
//!   Filter by a closure         1  fetch its output      a conversion
//!     Scan table                2  feed a pipeline       a conversion
//!                               3  Filter by a closure   in process      stage 2
//!                               4  Aggregate count(*)    in process      stage 2
//!                               5  stream its output     a conversion
//! ```

mod candidates;
mod choose;
mod demand;
mod partial;
mod rejected;
mod steps;
mod variants;

pub(crate) use self::candidates::Work;
pub use self::rejected::Rejected;
pub(crate) use self::steps::Step;
pub(crate) use self::variants::{ChosenPlan, choose_plan};
