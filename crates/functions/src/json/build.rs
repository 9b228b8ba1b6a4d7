//! Builds JSON from SQL values.
//!
//! Each kernel writes `json` with the spacing that its function has in PostgreSQL. The `jsonb` function of the same
//! name converts that text.

use arrow::array::{ArrayRef, AsArray};
use datafusion_common::{DataFusionError, Result};

use super::encode::{Encoded, null_key};
use super::format::to_jsonb;
use super::node::quote;
use crate::Type;
use crate::containers::Lists;
use crate::declare::{Call, Function, Output, Pattern, Reader, Signature};
use crate::error::{invalid_argument, value_error};

/// The values of a `text[]`.
type Texts<'a> = Vec<Option<&'a str>>;

pub(super) fn functions() -> Vec<Function> {
    let value = || ("value", Pattern::AsJson);
    let texts = |name: &'static str| (name, Pattern::Exact(Type::Text.array()));
    let mut functions = Vec::new();
    let mut declare = |[json, jsonb]: [&'static str; 2],
                       signature: Signature,
                       kernel: fn(&Call<'_>) -> Result<ArrayRef>| {
        functions.push(Function::new(json, signature.clone(), kernel));
        functions.push(Function::new(jsonb, Signature { returns: Type::Jsonb.into(), ..signature }, kernel));
    };
    let unary = || Signature::new([value()], Type::Json);
    declare(["to_json", "to_jsonb"], unary(), to_json);
    declare(["json_build_array", "jsonb_build_array"], unary().variadic(), build_array);
    declare(["json_build_object", "jsonb_build_object"], unary().variadic(), build_object);
    // These finish an `array_agg`. For an object, its items are records of a key and a value.
    declare(["json_agg result", "jsonb_agg result"], unary(), finish_array);
    declare(["json_object_agg result", "jsonb_object_agg result"], unary(), finish_object);
    let object = ["json_object", "jsonb_object"];
    let pairs = ("pairs", Pattern::Exact(Type::Text.array().array()));
    declare(object, Signature::new([texts("texts")], Type::Json), object_of_alternating);
    declare(object, Signature::new([pairs], Type::Json), object_of_pairs);
    declare(object, Signature::new([texts("keys"), texts("values")], Type::Json), object_of_two_arrays);

    let with_layout = || Signature::new([value(), ("pretty", Pattern::Exact(Type::Bool))], Type::Json);
    functions.extend([
        Function::new("row_to_json", with_layout(), row_to_json).with_default("pretty", "false"),
        Function::new("array_to_json", with_layout(), array_to_json).with_default("pretty", "false"),
    ]);
    functions
}

/// The result of `call`, from the `json` of each row.
fn results(call: &Call<'_>, json_of: impl Fn(usize) -> Result<Option<String>>) -> Result<ArrayRef> {
    let mut builder = <String as Output>::builder(call.returns, call.rows);
    for row in 0..call.rows {
        match json_of(row)? {
            Some(json) if *call.returns == Type::Jsonb => to_jsonb(&json)?.append_to(&mut builder)?,
            json => json.append_to(&mut builder)?,
        }
    }
    <String as Output>::finish(builder)
}

fn wrong_type(call: &Call<'_>, expected: &str) -> DataFusionError {
    value_error("42883", format!("expected {expected} to turn into JSON, but found {}", call.types[0]))
}

fn to_json(call: &Call<'_>) -> Result<ArrayRef> {
    let values = Encoded::of(&call.arguments[0], &call.types[0])?;
    results(call, |row| Ok(values.get(row).map(str::to_owned)))
}

fn row_to_json(call: &Call<'_>) -> Result<ArrayRef> {
    let Type::Record(fields) = &call.types[0] else { return Err(wrong_type(call, "a record")) };
    in_layout(call, |separator| Encoded::of_records(&call.arguments[0], fields, separator))
}

fn array_to_json(call: &Call<'_>) -> Result<ArrayRef> {
    let item = call.types[0].item().ok_or_else(|| wrong_type(call, "an array"))?;
    in_layout(call, |separator| Encoded::of_arrays(&call.arguments[0], item, separator))
}

/// Where the second argument is true, each part of the top level starts a line.
fn in_layout(call: &Call<'_>, encode: impl Fn(&str) -> Result<Encoded>) -> Result<ArrayRef> {
    let is_pretty = Reader::<bool>::new(call, 1);
    let compact = encode(",")?;
    let pretty = if call.arguments[1].as_boolean().true_count() > 0 { Some(encode(",\n ")?) } else { None };
    results(call, |row| {
        let json = match (is_pretty.get(row)?, &pretty) {
            (None, _) => None,
            (Some(true), Some(pretty)) => pretty.get(row),
            _ => compact.get(row),
        };
        Ok(json.map(str::to_owned))
    })
}

fn build_array(call: &Call<'_>) -> Result<ArrayRef> {
    let items = call.arguments.iter().zip(call.types).map(|(values, from)| Encoded::of(values, from));
    let items = items.collect::<Result<Vec<_>>>()?;
    results(call, |row| {
        let own: Vec<&str> = items.iter().map(|item| item.value(row)).collect();
        Ok(Some(format!("[{}]", own.join(", "))))
    })
}

fn build_object(call: &Call<'_>) -> Result<ArrayRef> {
    if !call.arguments.len().is_multiple_of(2) {
        return Err(invalid_argument(
            "a JSON object needs an even number of arguments: keys and values in turn",
        ));
    }
    let mut members = Vec::new();
    for (pair, types) in call.arguments.chunks(2).zip(call.types.chunks(2)) {
        members.push((Encoded::of_keys(&pair[0], &types[0])?, Encoded::of(&pair[1], &types[1])?));
    }
    results(call, |row| {
        let own = members.iter().map(|(keys, values)| member(keys, values, row));
        Ok(Some(format!("{{{}}}", own.collect::<Result<Vec<_>>>()?.join(", "))))
    })
}

fn member(keys: &Encoded, values: &Encoded, row: usize) -> Result<String> {
    Ok(format!("{} : {}", keys.key(row)?, values.value(row)))
}

fn finish_array(call: &Call<'_>) -> Result<ArrayRef> {
    let item_type = call.types[0].item().ok_or_else(|| wrong_type(call, "an array"))?;
    let breaks_lines = matches!(item_type, Type::Array(_) | Type::Record(_));
    let lists = Lists::compacted(&call.arguments[0])?;
    let items = Encoded::of(lists.items(), item_type)?;
    results(call, |row| {
        let Some(range) = lists.range(row) else { return Ok(None) };
        let mut json = String::from("[");
        for (position, item) in range.enumerate() {
            if position > 0 {
                json.push_str(if breaks_lines && items.get(item).is_some() { ", \n " } else { ", " });
            }
            json.push_str(items.value(item));
        }
        Ok(Some(json + "]"))
    })
}

fn finish_object(call: &Call<'_>) -> Result<ArrayRef> {
    let fields = match call.types[0].item() {
        Some(Type::Record(fields)) if fields.len() == 2 => fields,
        _ => return Err(wrong_type(call, "an array of keys with values")),
    };
    let lists = Lists::compacted(&call.arguments[0])?;
    let (_, columns) = lists.items().as_struct().flatten();
    let keys = Encoded::of_keys(&columns[0], &fields[0].1)?;
    let values = Encoded::of(&columns[1], &fields[1].1)?;
    results(call, |row| {
        let Some(range) = lists.range(row) else { return Ok(None) };
        let own = range.map(|item| member(&keys, &values, item)).collect::<Result<Vec<_>>>()?;
        Ok(Some(format!("{{ {} }}", own.join(", "))))
    })
}

fn object_of_alternating(call: &Call<'_>) -> Result<ArrayRef> {
    let arrays = Reader::<Texts<'_>>::new(call, 0);
    results(call, |row| arrays.get(row)?.map(|texts| object_of_texts(texts.chunks(2))).transpose())
}

fn object_of_pairs(call: &Call<'_>) -> Result<ArrayRef> {
    let arrays = Reader::<Vec<Option<Texts<'_>>>>::new(call, 0);
    results(call, |row| {
        let Some(pairs) = arrays.get(row)? else { return Ok(None) };
        object_of_texts(pairs.iter().map(|pair| pair.as_deref().unwrap_or_default())).map(Some)
    })
}

fn object_of_two_arrays(call: &Call<'_>) -> Result<ArrayRef> {
    let all_keys = Reader::<Texts<'_>>::new(call, 0);
    let all_values = Reader::<Texts<'_>>::new(call, 1);
    results(call, |row| {
        let (Some(keys), Some(values)) = (all_keys.get(row)?, all_values.get(row)?) else { return Ok(None) };
        if keys.len() != values.len() {
            return Err(unpaired());
        }
        let texts: Texts<'_> = keys.into_iter().zip(values).flat_map(|(key, value)| [key, value]).collect();
        object_of_texts(texts.chunks(2)).map(Some)
    })
}

fn object_of_texts<'a>(pairs: impl Iterator<Item = &'a [Option<&'a str>]>) -> Result<String> {
    let mut members = Vec::new();
    for pair in pairs {
        let &[key, value] = pair else { return Err(unpaired()) };
        let key = quote(key.ok_or_else(null_key)?);
        let value = value.map_or_else(|| "null".to_owned(), quote);
        members.push(format!("{key} : {value}"));
    }
    Ok(format!("{{{}}}", members.join(", ")))
}

fn unpaired() -> DataFusionError {
    value_error("2202E", "a JSON object needs one value for each key")
}
