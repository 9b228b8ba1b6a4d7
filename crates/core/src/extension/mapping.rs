//! How a logical operator could run.

use std::sync::Arc;

use futures::FutureExt;
use futures::future::BoxFuture;

use crate::channel::{Channel, Data};
use crate::cost::Cost;
use crate::optimize::Node;
use crate::task::Task;
use crate::{PlatformId, Result};

pub(crate) type Runner = Arc<dyn Fn(Task) -> BoxFuture<'static, Result<Data>> + Send + Sync>;

pub(crate) fn runner<F>(run: impl Fn(Task) -> F + Send + Sync + 'static) -> Runner
where
    F: Future<Output = Result<Data>> + Send + 'static,
{
    Arc::new(move |task| run(task).boxed())
}

/// Offers ways to run the operators that it knows.
///
/// Every alternative must give exactly the rows that the logical operator means. Where one cannot
/// promise that, offer nothing: the optimizer compares costs, never answers.
pub trait Mapping: Send + Sync + 'static {
    /// The ways to run `node`; none if it is not this mapping's business.
    fn alternatives(&self, node: &Node<'_>) -> Vec<Alternative>;

    /// Why `platform` must not run `node`, whichever mapping offers it. If no platform is left,
    /// this is the error that the user sees.
    fn objection(&self, _node: &Node<'_>, _platform: &PlatformId) -> Option<String> {
        None
    }
}

/// One way to run one operator: a platform, an algorithm, its channels and its cost.
#[derive(Clone)]
pub struct Alternative {
    pub(crate) platform: PlatformId,
    pub(crate) algorithm: Option<&'static str>,
    pub(crate) inputs: Vec<Channel>,
    pub(crate) output: Channel,
    pub(crate) cost: Cost,
    pub(crate) held: Option<usize>,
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
        Self { platform, algorithm: None, inputs, output, cost, held: None, run: runner(run) }
    }

    /// Says that it holds all rows of one input before it gives any. If their number is a guess, they
    /// are counted first, and the rest of the query is planned again where the guess was far off.
    pub fn holding(self, input: usize) -> Self {
        Self { held: Some(input), ..self }
    }

    /// Names the algorithm for `explain`.
    pub fn named(self, algorithm: &'static str) -> Self {
        Self { algorithm: Some(algorithm), ..self }
    }
}
