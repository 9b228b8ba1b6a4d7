//! How a function of the dialect is declared, and how a plan calls it.
//!
//! Each overload of a function or an operator is one [`Function`], under PostgreSQL's name and with its meaning. The
//! binder picks among them by their signatures, and a PostgreSQL server can run a call as it is written.

mod bound;
mod rows;
mod signature;
mod values;

use std::collections::HashMap;
use std::sync::LazyLock;

use arrow::array::ArrayRef;
use datafusion_common::{Result, ScalarValue};
use datafusion_expr::Volatility;

pub use self::bound::BoundFunction;
pub(crate) use self::bound::{conform, invoke};
pub(crate) use self::rows::{Argument, Output, Reader, function};
pub use self::signature::{Parameter, Pattern, Signature};
pub(crate) use self::values::{Date, Interval, Json, Jsonb, Time, Timestamp, TimestampTz};
use crate::Type;

/// The arguments of a kernel, for one batch.
pub(crate) struct Call<'a> {
    /// Each has the Arrow type of its entry in `types`. A constant has one value, however many `rows` there are.
    pub arguments: &'a [ArrayRef],
    pub types: &'a [Type],
    /// For a function that returns a set, an array of its rows.
    pub returns: &'a Type,
    pub rows: usize,
}

/// Gives one value for each row, in the Arrow type of [`Call::returns`].
pub(crate) type Kernel = fn(&Call<'_>) -> Result<ArrayRef>;

/// The result's type, from the types of the arguments and the values of those that are constant.
pub(crate) type ResultType = fn(&[Type], &[Option<&ScalarValue>]) -> Type;

/// One overload of a scalar or set-returning function, or of an operator.
pub struct Function {
    /// PostgreSQL's name in lower case, or the operator's symbol. An operator with one parameter is a prefix.
    pub name: &'static str,
    /// What it takes and gives.
    pub signature: Signature,
    pub(crate) volatility: Volatility,
    pub(crate) kernel: Kernel,
    result_type: Option<ResultType>,
}

impl Function {
    /// A function whose kernel works on whole arrays. [`function!`] declares one that works on single values.
    pub(crate) fn new(name: &'static str, signature: Signature, kernel: Kernel) -> Self {
        Self { name, signature, volatility: Volatility::Immutable, kernel, result_type: None }
    }

    /// Gives the parameter `name` a default, as the text of a literal.
    pub(crate) fn with_default(mut self, name: &str, default: &'static str) -> Self {
        for parameter in self.signature.parameters.iter_mut().filter(|parameter| parameter.name == name) {
            parameter.default = Some(default);
        }
        self
    }

    /// Refines the result's type, as `round(x, 2)` gives a decimal of scale 2.
    pub(crate) fn with_result_type(self, result_type: ResultType) -> Self {
        Self { result_type: Some(result_type), ..self }
    }

    /// Makes the items of the array that the kernel gives the rows of a set.
    pub(crate) fn returning_set(mut self) -> Self {
        self.signature.returns_set = true;
        self
    }

    pub(crate) fn volatile(self) -> Self {
        Self { volatility: Volatility::Volatile, ..self }
    }
}

static FUNCTIONS: LazyLock<HashMap<&'static str, Vec<Function>>> = LazyLock::new(|| {
    let subjects = [
        crate::numbers::functions(),
        crate::text::functions(),
        crate::datetime::functions(),
        crate::json::functions(),
        crate::containers::functions(),
        crate::identifiers::functions(),
        crate::aggregates::functions(),
    ];
    let mut by_name: HashMap<_, Vec<_>> = HashMap::new();
    for function in subjects.into_iter().flatten() {
        by_name.entry(function.name).or_default().push(function);
    }
    by_name
});

/// The overloads of a function or an operator, in the order of their declarations.
pub fn overloads(name: &str) -> &'static [Function] {
    FUNCTIONS.get(name).map_or(&[], Vec::as_slice)
}

/// Every overload of every function and operator, in no order.
pub fn all_functions() -> impl Iterator<Item = &'static Function> {
    FUNCTIONS.values().flatten()
}
