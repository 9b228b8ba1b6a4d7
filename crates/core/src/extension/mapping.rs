//! How a logical operator could run.

use std::sync::Arc;

use futures::FutureExt;
use futures::future::BoxFuture;

use super::node::Node;
use super::task::Task;
use crate::Result;
use crate::platform::{Channel, Cost, Data, PlatformId};

pub(crate) type Runner = Arc<dyn Fn(Task) -> BoxFuture<'static, Result<Data>> + Send + Sync>;

pub(crate) fn runner<F>(run: impl Fn(Task) -> F + Send + Sync + 'static) -> Runner
where
    F: Future<Output = Result<Data>> + Send + 'static,
{
    Arc::new(move |task| run(task).boxed())
}

/// Offers ways to run the operators that it knows.
///
/// Every alternative must give exactly the rows that the logical operator means. Where that is not
/// certain, offer nothing: the optimizer compares costs, not results.
///
/// ```
/// use kelir_core::PlatformId;
/// use kelir_core::plugin::logical::LogicalPlan;
/// use kelir_core::plugin::{Alternative, Channel, Cost, Data, Mapping, Node, stream_of};
///
/// /// Runs a relation that has no rows.
/// struct NoRows;
///
/// impl Mapping for NoRows {
///     fn alternatives(&self, node: &Node<'_>) -> Vec<Alternative> {
///         if !matches!(node.plan(), LogicalPlan::EmptyRelation(empty) if !empty.produce_one_row) {
///             return Vec::new();
///         }
///         let channels = (Vec::new(), Channel::STREAM);
///         vec![Alternative::new(PlatformId::new("mine"), channels, Cost::default(), |_| async {
///             Ok(Data::new(stream_of(Vec::new())))
///         })]
///     }
/// }
/// ```
pub trait Mapping: Send + Sync + 'static {
    /// The ways to run `node`; none if this mapping does not handle it.
    fn alternatives(&self, node: &Node<'_>) -> Vec<Alternative>;

    /// Why `platform` must not run `node`, whichever mapping offers it. If no platform is left,
    /// this is the error that the user sees.
    fn objection(&self, _node: &Node<'_>, _platform: &PlatformId) -> Option<String> {
        None
    }
}

/// The inputs that an operator reads only as far as its own rows are read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Pipelining {
    /// It does all its work before it gives a row.
    None,
    AllInputs,
    Input(usize),
}

impl Pipelining {
    pub fn includes(self, input: usize) -> bool {
        self == Self::AllInputs || self == Self::Input(input)
    }
}

/// One way to run one operator: a platform, an algorithm, its channels and its cost. [`Mapping`] has an example.
#[derive(Clone)]
pub struct Alternative {
    pub(crate) platform: PlatformId,
    pub(crate) algorithm: Option<&'static str>,
    pub(crate) inputs: Vec<Channel>,
    pub(crate) output: Channel,
    pub(crate) cost: Cost,
    pub(crate) build_side: Option<usize>,
    pub(crate) pipelining: Pipelining,
    pub(crate) run: Runner,
}

impl Alternative {
    /// `inputs` has one channel for each input of the operator. `run` turns them into the [`Data`]
    /// of `output`, and takes its expressions from [`Task::plan`], where subqueries have values.
    ///
    /// A projection, filter or limit must keep the order of its input if [`Task::is_ordered`].
    pub fn new<F: Future<Output = Result<Data>> + Send + 'static>(
        platform: PlatformId,
        (inputs, output): (Vec<Channel>, Channel),
        cost: Cost,
        run: impl Fn(Task) -> F + Send + Sync + 'static,
    ) -> Self {
        Self {
            platform,
            algorithm: None,
            inputs,
            output,
            cost,
            build_side: None,
            pipelining: Pipelining::None,
            run: runner(run),
        }
    }

    /// Declares that the operator reads all of one input before it gives any rows, like the build side of a join.
    ///
    /// If that input is small and its cardinality is a guess, it is materialized first. The rest of the query is
    /// planned again if the guess was far off.
    pub fn holding(self, input: usize) -> Self {
        Self { build_side: Some(input), ..self }
    }

    /// Declares that the operator gives rows as it reads its inputs, and stops when no more are read.
    ///
    /// Under a limit, it and its inputs then cost only a share of their work, and their [start-up](Cost::at_start).
    pub fn pipelined(self) -> Self {
        Self { pipelining: Pipelining::AllInputs, ..self }
    }

    /// As [`Alternative::pipelined`] for one input, like the probe side of a join. The others are read whole.
    pub fn pipelined_from(self, input: usize) -> Self {
        Self { pipelining: Pipelining::Input(input), ..self }
    }

    /// Names the algorithm for `explain`.
    pub fn named(self, algorithm: &'static str) -> Self {
        Self { algorithm: Some(algorithm), ..self }
    }
}
