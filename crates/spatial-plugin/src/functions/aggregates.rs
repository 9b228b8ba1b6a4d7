//! A declared aggregate as DataFusion sees it. It gathers the rows of a group, and calls its kernel at the end.

use std::collections::HashSet;
use std::sync::Arc;

use kelir_core::Error;
use kelir_core::arrow::array::{Array, ArrayRef, AsArray, ListArray, UInt32Array, new_empty_array};
use kelir_core::arrow::buffer::OffsetBuffer;
use kelir_core::arrow::compute::{SortColumn, SortOptions, concat, lexsort_to_indices, take};
use kelir_core::arrow::datatypes::{DataType, Field, FieldRef};
use kelir_core::plugin::common::{Result, ScalarValue};
use kelir_core::plugin::functions::Type;
use kelir_core::plugin::logical::function::{AccumulatorArgs, StateFieldsArgs};
use kelir_core::plugin::logical::utils::AggregateOrderSensitivity;
use kelir_core::plugin::logical::{Accumulator, AggregateUDF, AggregateUDFImpl, Signature, Volatility};

use super::arguments::Rows;
use super::cancellation::RunningQuery;
use super::declaration::Kernel;
use super::output::{Column, Output};
use super::udf::only_value;
use super::{Form, Function, Given, best_overload, overloads};

/// Until it is bound, it stands for all aggregates of its name. Binding picks one and gives it every argument.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct SpatialAggregate {
    pub function: &'static Function,
    name: String,
    aliases: Vec<String>,
    signature: Signature,
    query: RunningQuery,
}

impl SpatialAggregate {
    pub fn udf(function: &'static Function) -> Arc<AggregateUDF> {
        let name = function.name.to_lowercase();
        let aliases = function.aliases.iter().map(|alias| alias.to_lowercase());
        let aliases = aliases.chain([format!("{name}_agg")]).collect();
        let signature = Signature::user_defined(Volatility::Immutable);
        Arc::new(Self { function, name, aliases, signature, query: RunningQuery::default() }.into())
    }

    pub(super) fn in_query(&self, query: RunningQuery) -> Arc<AggregateUDF> {
        Arc::new(Self { query, ..self.clone() }.into())
    }

    /// Whether `arguments` are those of a bound call.
    fn is_complete(&self, arguments: &[FieldRef]) -> bool {
        let parameters = self.function.parameters;
        let mut pairs = parameters.iter().zip(arguments.iter().map(|field| field.data_type()));
        parameters.len() == arguments.len()
            && pairs.all(|(parameter, own)| parameter.kind.taken_as(own) == *own)
    }
}

impl AggregateUDFImpl for SpatialAggregate {
    fn name(&self) -> &str {
        &self.name
    }

    fn aliases(&self) -> &[String] {
        &self.aliases
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    /// Binding checks and casts the arguments.
    fn coerce_types(&self, given: &[DataType]) -> Result<Vec<DataType>> {
        Ok(given.to_vec())
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(self.function.returns.data_type())
    }

    /// By failing, it tells SQL's binder that the call means the scalar function of the same name.
    fn return_field(&self, arguments: &[FieldRef]) -> Result<FieldRef> {
        let name = self.function.name;
        if self.is_complete(arguments) || overloads(name).all(|other| other.form() == Form::Aggregate) {
            return Ok(self.function.returns.field(&self.name));
        }
        let given = Vec::from_iter(arguments.iter().map(|field| Given::of_field(field, None)));
        match best_overload(overloads(name), &given) {
            Some(function) if function.form() == Form::Aggregate => Ok(function.returns.field(&self.name)),
            _ => {
                let types = arguments.iter().map(|field| Type::of_field(field).to_string());
                Err(self.function.mismatch(&Vec::from_iter(types)).into())
            }
        }
    }

    /// The accumulator sorts its own rows, since partial results are merged in any order.
    fn order_sensitivity(&self) -> AggregateOrderSensitivity {
        if self.function.uses_order {
            AggregateOrderSensitivity::SoftRequirement
        } else {
            AggregateOrderSensitivity::Insensitive
        }
    }

    fn with_beneficial_ordering(self: Arc<Self>, _: bool) -> Result<Option<Arc<dyn AggregateUDFImpl>>> {
        Ok(Some(self))
    }

    fn state_fields(&self, call: StateFieldsArgs) -> Result<Vec<FieldRef>> {
        let ordering = if self.function.uses_order { call.ordering_fields } else { &[] };
        let types = call.input_fields.iter().chain(ordering).map(|field| field.data_type().clone());
        let list = |(i, item)| {
            Arc::new(Field::new(format!("{}[{i}]", call.name), DataType::new_list(item, true), true))
        };
        Ok(types.enumerate().map(list).collect())
    }

    fn accumulator(&self, call: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        let function = self.function;
        if !self.is_complete(call.expr_fields) {
            return Err(Error::missing_plugin("spatial", function.name).into());
        }
        if call.is_distinct && !function.parameters[0].kind.is_wkb() {
            return Err(
                Error::Query(format!("{} does not take DISTINCT: use a subquery", function.name)).into()
            );
        }
        let keys = if function.uses_order { call.order_bys } else { &[] };
        let mut columns =
            Vec::from_iter(call.expr_fields.iter().map(|own| vec![new_empty_array(own.data_type())]));
        for key in keys {
            columns.push(vec![new_empty_array(&key.expr.data_type(call.schema)?)]);
        }
        let directions = keys.iter().map(|key| key.options).collect();
        Ok(Box::new(Gathered {
            function,
            query: self.query.clone(),
            distinct: call.is_distinct,
            columns,
            directions,
        }))
    }
}

#[derive(Debug)]
struct Gathered {
    function: &'static Function,
    query: RunningQuery,
    distinct: bool,
    /// The pieces of each argument, then of each sort key.
    columns: Vec<Vec<ArrayRef>>,
    directions: Vec<SortOptions>,
}

impl Gathered {
    fn whole_columns(&self) -> Result<Vec<ArrayRef>> {
        self.columns
            .iter()
            .map(|pieces| Ok(concat(&pieces.iter().map(AsRef::as_ref).collect::<Vec<_>>())?))
            .collect()
    }

    /// The arguments of the rows that the kernel sees, in their order.
    fn arguments(&self) -> Result<Vec<ArrayRef>> {
        let mut arguments = self.whole_columns()?;
        let keys = arguments.split_off(self.function.parameters.len());
        let first = arguments[0].clone();
        if keys.is_empty() && !self.distinct && first.null_count() == 0 {
            return Ok(arguments);
        }
        let keys = keys.into_iter().zip(&self.directions);
        let keys =
            Vec::from_iter(keys.map(|(values, direction)| SortColumn { values, options: Some(*direction) }));
        let mut rows: Vec<u32> = if keys.is_empty() {
            (0..first.len() as u32).collect()
        } else {
            lexsort_to_indices(&keys, None)?.values().to_vec()
        };
        rows.retain(|&row| first.is_valid(row as usize));
        if self.distinct {
            let mut seen = HashSet::new();
            let values = first.as_binary_view();
            rows.retain(|&row| seen.insert(values.value(row as usize)));
        }
        let rows = UInt32Array::from(rows);
        arguments.iter().map(|argument| Ok(take(argument, &rows, None)?)).collect()
    }

    fn output(&self) -> Result<Output> {
        let function = self.function;
        let Kernel::Aggregate(kernel) = function.kernel else {
            return Err(Error::internal(format!("{} is no aggregate", function.name)).into());
        };
        let columns = self.arguments()?;
        let count = columns[0].len();
        let gives_null = |i: usize| function.propagates_null(i) && (count == 0 || columns[i].is_null(0));
        if (0..columns.len()).any(gives_null) {
            return Ok(Output::Null);
        }
        Ok(kernel(&Rows { columns: &columns, count, query: &self.query })
            .map_err(|error| function.failure(&error))?)
    }
}

impl Accumulator for Gathered {
    fn update_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        for (pieces, piece) in self.columns.iter_mut().zip(values) {
            pieces.push(match piece.as_binary_view_opt() {
                // A view would keep the whole page that it points into.
                Some(views) => Arc::new(views.gc()),
                None => piece.clone(),
            });
        }
        if self.function.is_folding {
            self.columns[0] = vec![self.evaluate()?.to_array()?];
        }
        Ok(())
    }

    fn merge_batch(&mut self, states: &[ArrayRef]) -> Result<()> {
        let mut filled = (0..states[0].len()).filter(|&row| states[0].is_valid(row));
        filled.try_for_each(|row| {
            self.update_batch(
                &states.iter().map(|state| state.as_list::<i32>().value(row)).collect::<Vec<_>>(),
            )
        })
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        let as_list = |column: ArrayRef| {
            let item = Arc::new(Field::new_list_field(column.data_type().clone(), true));
            ScalarValue::List(Arc::new(ListArray::new(
                item,
                OffsetBuffer::from_lengths([column.len()]),
                column,
                None,
            )))
        };
        Ok(self.whole_columns()?.into_iter().map(as_list).collect())
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        match self.output()? {
            Output::Geometry(geometry) => Ok(ScalarValue::BinaryView(Some(geometry.to_wkb()))),
            other => {
                let mut column = Column::new(self.function.returns, 1);
                column.push(other)?;
                only_value(&column.finish())
            }
        }
    }

    /// Called for every batch, so it must not walk all that was gathered.
    fn size(&self) -> usize {
        let estimate = |pieces: &Vec<ArrayRef>| {
            pieces.len() * pieces.last().map_or(0, |piece| piece.get_array_memory_size())
        };
        size_of_val(self) + self.columns.iter().map(estimate).sum::<usize>()
    }
}
