//! A Rust closure as an expression. Only this process can run it.

use std::hash::{Hash, Hasher};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use arrow::array::{Array, ArrayRef, BooleanArray, Float64Array, Int64Array, StringArray};
use arrow::datatypes::{DataType, Field, FieldRef};
use datafusion_expr::{
    ColumnarValue, Expr, ReturnFieldArgs, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility,
};

use crate::{Error, Result};

/// A type that a closure can take or return: `bool`, `i64`, `f64`, `String`, an `Option` of one, or
/// a plugin's own.
///
/// If an argument is NULL and its type is not an `Option`, the closure is not called and the result is NULL.
pub trait Value: Sized + 'static {
    /// The type of its column, with any metadata.
    fn field() -> Field;

    /// The value of a row of such a column, or `None` for NULL.
    fn read(column: &dyn Array, row: usize) -> Result<Option<Self>>;

    /// A column of these values.
    fn column(values: Vec<Option<Self>>) -> Result<ArrayRef>;
}

// These methods run for each row. `#[inline]` compiles them with the caller's closure, at the caller's opt-level.
macro_rules! plain_value {
    ($($rust:ty, $array:ty, $data_type:expr;)*) => {$(
        impl Value for $rust {
            fn field() -> Field {
                Field::new("", $data_type, true)
            }

            #[inline]
            fn read(column: &dyn Array, row: usize) -> Result<Option<Self>> {
                let column: &$array = column
                    .as_any()
                    .downcast_ref()
                    .ok_or_else(|| Error::internal("a closure's argument was not cast"))?;
                Ok(column.is_valid(row).then(|| column.value(row).into()))
            }

            #[inline]
            fn column(values: Vec<Option<Self>>) -> Result<ArrayRef> {
                Ok(Arc::new(<$array>::from(values)))
            }
        }
    )*};
}

plain_value! {
    bool, BooleanArray, DataType::Boolean;
    i64, Int64Array, DataType::Int64;
    f64, Float64Array, DataType::Float64;
    String, StringArray, DataType::Utf8;
}

impl<T: Value> Value for Option<T> {
    fn field() -> Field {
        T::field()
    }

    fn read(column: &dyn Array, row: usize) -> Result<Option<Self>> {
        T::read(column, row).map(Some)
    }

    fn column(values: Vec<Option<Self>>) -> Result<ArrayRef> {
        T::column(values.into_iter().map(Option::flatten).collect())
    }
}

mod sealed {
    /// Keeps other crates from implementing `RowFn`, so that its hidden methods can change.
    pub trait Sealed<A> {}
}

/// A closure of one to four [`Value`]s. `A` is the tuple of their types. Only closures and functions
/// implement it.
pub trait RowFn<A>: sealed::Sealed<A> + Send + Sync + 'static {
    /// The type that the closure returns.
    type Output: Value;

    #[doc(hidden)]
    fn parameters() -> Vec<DataType>;

    #[doc(hidden)]
    fn call_on(&self, columns: &[ArrayRef], row: usize) -> Result<Option<Self::Output>>;
}

macro_rules! row_fn {
    ($($value:ident $i:tt),*) => {
        impl<F, R, $($value),*> sealed::Sealed<($($value,)*)> for F where F: Fn($($value),*) -> R {}

        impl<F, R: Value, $($value: Value),*> RowFn<($($value,)*)> for F
        where
            F: Fn($($value),*) -> R + Send + Sync + 'static,
        {
            type Output = R;

            fn parameters() -> Vec<DataType> {
                vec![$($value::field().data_type().clone()),*]
            }

            fn call_on(&self, columns: &[ArrayRef], row: usize) -> Result<Option<R>> {
                Ok(Some(self($(match $value::read(&columns[$i], row)? {
                    Some(value) => value,
                    None => return Ok(None),
                }),*)))
            }
        }
    };
}

row_fn!(A 0);
row_fn!(A 0, B 1);
row_fn!(A 0, B 1, C 2);
row_fn!(A 0, B 1, C 2, D 3);

/// The expression that calls `function` with `arguments` for each row. A panic in it fails the query.
///
/// ```
/// use kelir_core::{Context, Wait, closure, col};
///
/// let label = closure([col("n")], |n: i64| format!("number {n}"))?;
/// let frame = Context::new().sql("SELECT 2 AS n").wait()?.with_column("label", label)?;
/// assert_eq!(frame.schema()?.field(1).name(), "label");
/// # Ok::<(), kelir_core::Error>(())
/// ```
pub fn closure<A, F: RowFn<A>>(arguments: impl IntoIterator<Item = Expr>, function: F) -> Result<Expr> {
    static CREATED: AtomicU64 = AtomicU64::new(1);
    let arguments: Vec<Expr> = arguments.into_iter().collect();
    let parameters = F::parameters();
    if arguments.len() != parameters.len() {
        return Err(Error::Query(format!(
            "a closure of {} parameters was given {} arguments",
            parameters.len(),
            arguments.len()
        )));
    }
    let kernel = move |columns: &[ArrayRef], rows: usize| {
        F::Output::column((0..rows).map(|row| function.call_on(columns, row)).collect::<Result<_>>()?)
    };
    let udf = Closure {
        name: format!("closure_{}", CREATED.fetch_add(1, Relaxed)),
        // Volatile, since nothing says that it gives the same answer twice.
        signature: Signature::exact(parameters, Volatility::Volatile),
        result: F::Output::field(),
        kernel: Box::new(kernel),
    };
    Ok(ScalarUDF::from(udf).call(arguments))
}

type Kernel = dyn Fn(&[ArrayRef], usize) -> Result<ArrayRef> + Send + Sync;

struct Closure {
    name: String,
    signature: Signature,
    result: Field,
    kernel: Box<Kernel>,
}

impl std::fmt::Debug for Closure {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.name)
    }
}

impl PartialEq for Closure {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Eq for Closure {}

impl Hash for Closure {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}

impl ScalarUDFImpl for Closure {
    fn name(&self) -> &str {
        &self.name
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, _: &[DataType]) -> datafusion_common::Result<DataType> {
        Ok(self.result.data_type().clone())
    }

    fn return_field_from_args(&self, _: ReturnFieldArgs) -> datafusion_common::Result<FieldRef> {
        Ok(Arc::new(self.result.clone().with_name(&self.name)))
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> datafusion_common::Result<ColumnarValue> {
        let columns = call
            .args
            .iter()
            .map(|argument| argument.to_array(call.number_rows))
            .collect::<Result<Vec<_>, _>>()?;
        let outcome = catch_unwind(AssertUnwindSafe(|| (self.kernel)(&columns, call.number_rows)));
        Ok(outcome.unwrap_or_else(|panic| Err(Error::from_panic("your closure", &*panic)))?.into())
    }
}
