//! One statement that calls a function for each row of a batch.
//!
//! ```text
//! SELECT n, v FROM (SELECT n, f(c0, c1) AS v FROM unnest($1, $2, $3) given(n, c0, c1) OFFSET 0) called
//! ```

use std::sync::Arc;

use kelir_core::arrow::array::{ArrayRef, AsArray, ListArray, StructArray, UInt32Array};
use kelir_core::arrow::buffer::{NullBuffer, OffsetBuffer};
use kelir_core::arrow::datatypes::{DataType, Field, Int64Type, Schema};
use kelir_core::plugin::functions::{Type, shown_as_text};
use kelir_core::{Error, Result};

use super::ServerFunction;
use crate::generate::quoted;
use crate::transfer::{Fetch, Session};
use crate::wire::{Decoder, Encoder};
use crate::{Relation, Sql, Value};

/// The result of `function` for each of `rows` rows of `arguments`. The connection is held only meanwhile.
pub(super) async fn request(
    function: &ServerFunction,
    arguments: &[ArrayRef],
    rows: usize,
    fetch: &Fetch,
    is_logged: bool,
) -> Result<ArrayRef> {
    let (relation, schema) = statement(function, arguments, rows)?;
    let decoder = Decoder {
        schema: Arc::new(schema),
        srids: relation.columns().iter().map(Value::srid).collect(),
        server: fetch.server.address.clone(),
    };
    let select = relation.with_plain_types().select();
    let session = Session { connection: fetch.server.connection().await?, fetch: fetch.clone() };
    session.forbid_writes().await?;
    let answer = session.execute(&select, is_logged).await.map_err(|error| match error {
        // No other platform could take the call over.
        Error::Declined(reason) => Error::Data(reason),
        other => other,
    })?;
    session.connection.release().await;
    assemble(function, decoder.batch(&answer, 0)?.columns(), rows)
}

/// Its columns are the position of the arguments, whether the result is not NULL, and the result or its fields.
fn statement(function: &ServerFunction, arguments: &[ArrayRef], rows: usize) -> Result<(Relation, Schema)> {
    let positions = UInt32Array::from_iter_values(0..rows as u32);
    let mut arrays = vec![Sql::parameter(Encoder::new(&positions)?.all()?)];
    let mut names = vec![Sql::text("n")];
    let mut values = Vec::new();
    for (i, (argument, parameter)) in arguments.iter().zip(&function.overload.parameters).enumerate() {
        // The server has no array of arrays, so an array travels as its text.
        let encoder = match parameter.sql_type {
            Type::Array(_) => Encoder::new(&shown_as_text(argument, &parameter.sql_type)?)?,
            _ => Encoder::new(argument)?,
        };
        let name = Sql::text(format!("c{i}"));
        arrays.push(Sql::parameter(encoder.all()?));
        values.push(Value::plain(name.clone()));
        names.push(name);
    }
    let call = function.spell(&values).ok_or_else(|| {
        Error::missing_plugin("spatial", format!("the geometry that {} takes", function.overload.name))
    })?;
    // Without the offset the server would repeat the call for each use of its result.
    let from = Sql::fill(
        "(SELECT n, {0} AS v FROM unnest({1}) given({2}) OFFSET 0) called",
        &[&call, &Sql::joined(arrays, ", "), &Sql::joined(names, ", ")],
    );
    let results = match &function.overload.returns {
        Type::Record(fields) => {
            fields.iter().map(|(name, own)| (format!("(v).{}", quoted(name)), own)).collect()
        }
        single => vec![("v".to_owned(), single)],
    };
    let mut columns = vec![Value::plain(Sql::text("n")), Value::plain(Sql::text("num_nulls(v) = 0"))];
    let mut fields =
        vec![Field::new("n", DataType::Int64, true), Field::new("valid", DataType::Boolean, true)];
    for (sql, own) in results {
        let value = function.result_value(&Sql::text(sql), own);
        columns.push(value.ok_or_else(|| Error::internal(format!("{own} cannot be fetched")))?);
        fields.push(Field::new(&function.overload.name, own.data_type(), true));
    }
    Ok((Relation::new(from, columns), Schema::new(fields)))
}

/// Makes a struct of a record's columns, and a list of the rows of each set.
fn assemble(function: &ServerFunction, columns: &[ArrayRef], rows: usize) -> Result<ArrayRef> {
    let unexpected = || Error::internal("the results of a server's function do not match its calls");
    let [positions, validity, results @ ..] = columns else { return Err(unexpected()) };
    let positions = positions.as_primitive::<Int64Type>().values();
    let row_type = function.overload.returns.data_type();
    let values: ArrayRef = match &row_type {
        DataType::Struct(fields) => {
            let nulls = NullBuffer::new(validity.as_boolean().values().clone());
            Arc::new(StructArray::try_new(fields.clone(), results.to_vec(), Some(nulls))?)
        }
        _ => results.first().ok_or_else(unexpected)?.clone(),
    };
    if !positions.is_sorted() {
        return Err(unexpected());
    }
    if !function.overload.returns_set {
        return if positions.len() == rows { Ok(values) } else { Err(unexpected()) };
    }
    let mut lengths = vec![0_usize; rows];
    for &position in positions.iter() {
        *lengths.get_mut(position as usize).ok_or_else(unexpected)? += 1;
    }
    let item = Arc::new(Field::new_list_field(row_type, true));
    Ok(Arc::new(ListArray::try_new(item, OffsetBuffer::from_lengths(lengths), values, None)?))
}
