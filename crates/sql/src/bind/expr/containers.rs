//! Arrays, records and maps: building them, and taking them apart.

use datafusion_common::ScalarValue;
use datafusion_expr::{Expr, lit, when};
use datafusion_functions::core::{get_field, named_struct};
use datafusion_functions_nested::make_array::make_array_udf;
use kelir_functions::Type;
use sqlparser::ast::{self, AccessExpr, ArrayElemTypeDef, Subscript};

use super::unbracketed;
use crate::bind::errors::{error, unsupported};
use crate::bind::scope::{Scope, matching};
use crate::bind::types::{Arguments, Purpose};
use crate::bind::{Binder, Named, Typed, normalized};
use crate::{Result, did_you_mean, sqlstate};

/// A record of these fields.
pub(super) fn record(fields: Vec<Named>) -> Result<Typed> {
    let mut arguments = Vec::new();
    let mut types: Vec<(String, Type)> = Vec::new();
    for Named { name, value } in fields {
        if types.iter().any(|(earlier, _)| *earlier == name) {
            return Err(unsupported(format_args!("record with two fields called {name}: give one an alias")));
        }
        arguments.extend([lit(name.clone()), value.expr]);
        types.push((name, if value.sql_type == Type::Unknown { Type::Text } else { value.sql_type }));
    }
    if types.is_empty() {
        return Err(unsupported("record with no fields"));
    }
    Ok(Typed::new(named_struct().call(arguments), Type::Record(types.into())))
}

/// The field `name` of a record.
pub(super) fn field_of(value: Typed, name: &str) -> Result<Named> {
    let Type::Record(fields) = &value.sql_type else {
        let message = format!("a value of the type {} has no field {name}", value.sql_type);
        return Err(error(sqlstate::DATATYPE_MISMATCH, message));
    };
    let Some(&position) = matching(fields, name, |(name, _)| name).first() else {
        let suggestion = did_you_mean(name, fields.iter().map(|(name, _)| name.as_str()));
        return Err(error(sqlstate::UNDEFINED_COLUMN, format!("the record has no field {name}{suggestion}")));
    };
    let (name, sql_type) = fields[position].clone();
    let expr = get_field().call(vec![value.expr, lit(name.clone())]);
    Ok(Named { name, value: Typed::new(expr, sql_type) })
}

/// Each field of a record. Any other value has none.
pub(super) fn fields_of(value: &Typed) -> Result<Option<Vec<Named>>> {
    let Type::Record(fields) = &value.sql_type else { return Ok(None) };
    fields.iter().map(|(name, _)| field_of(value.clone(), name)).collect::<Result<_>>().map(Some)
}

pub(super) fn empty_array(item: &Type) -> Typed {
    let empty = ScalarValue::List(ScalarValue::new_list_nullable(&[], &item.data_type()));
    Typed::new(Expr::Literal(empty, None), item.clone().array())
}

impl Binder<'_> {
    pub(super) fn array(&mut self, items: &[ast::Expr], scope: &Scope<'_>) -> Result<Typed> {
        let items = self.exprs(items, scope)?;
        self.array_of(items)
    }

    fn array_of(&self, mut items: Vec<Typed>) -> Result<Typed> {
        let item = self.unify(&mut items, Purpose::Result, "ARRAY")?;
        if items.is_empty() {
            return Ok(empty_array(&item));
        }
        let items = items.into_iter().map(|value| {
            // DataFusion finds no common type for binary values and NULL, text or another kind of binary.
            let needs_cast = matches!(item, Type::Other(_)) && self.storage(&value)? != item.data_type();
            let value = if needs_cast { self.cast(value, &item)? } else { self.coerce(value, &item)? };
            Ok(value.expr)
        });
        Ok(Typed::new(make_array_udf().call(items.collect::<Result<_>>()?), item.array()))
    }

    /// `expr::written`. The cast of `ARRAY[…]` applies to each item, so the items need no type in common.
    pub(super) fn cast_expr(
        &mut self,
        expr: &ast::Expr,
        written: &ast::DataType,
        scope: &Scope<'_>,
    ) -> Result<Typed> {
        let (ast::Expr::Array(array), ast::DataType::Array(ArrayElemTypeDef::SquareBracket(item, _))) =
            (unbracketed(expr), written)
        else {
            let value = self.expr(expr, scope)?;
            return self.written_cast(value, written);
        };
        if array.elem.is_empty() {
            return Ok(empty_array(&self.type_named(item)?));
        }
        let mut items = Vec::new();
        for expr in &array.elem {
            let is_inner_array =
                matches!(expr, ast::Expr::Array(_)) && !matches!(**item, ast::DataType::Array(_));
            items.push(self.cast_expr(expr, if is_inner_array { written } else { item }, scope)?);
        }
        self.array_of(items)
    }

    /// `ROW(a, b, t.*)`.
    pub(super) fn row(&mut self, items: &[ast::Expr], scope: &Scope<'_>) -> Result<Typed> {
        let mut values = Vec::new();
        for item in items {
            let value = self.expr(item, scope)?;
            match item {
                ast::Expr::QualifiedWildcard(..) => {
                    values.extend(self.expand_record(&value)?.into_iter().map(|field| field.value))
                }
                _ => values.push(value),
            }
        }
        record(
            values
                .into_iter()
                .zip(1..)
                .map(|(value, number)| Named { name: format!("f{number}"), value })
                .collect(),
        )
    }

    /// DataFusion's `{name: value}`.
    pub(super) fn dictionary(&mut self, fields: &[ast::DictionaryField], scope: &Scope<'_>) -> Result<Typed> {
        let fields = fields
            .iter()
            .map(|field| Ok(Named { name: field.key.value.clone(), value: self.expr(&field.value, scope)? }));
        record(fields.collect::<Result<_>>()?)
    }

    /// DataFusion's `MAP {key: value}`.
    pub(super) fn map(&mut self, map: &ast::Map, scope: &Scope<'_>) -> Result<Typed> {
        let keys = self.exprs(map.entries.iter().map(|entry| &*entry.key), scope)?;
        let values = self.exprs(map.entries.iter().map(|entry| &*entry.value), scope)?;
        self.call("map", vec![self.array_of(keys)?, self.array_of(values)?])
    }

    /// `root` followed by fields and subscripts.
    pub(super) fn access(
        &mut self,
        root: &ast::Expr,
        chain: &[AccessExpr],
        scope: &Scope<'_>,
    ) -> Result<Typed> {
        let mut value = self.expr(root, scope)?;
        let mut is_sliced = false;
        for (position, step) in chain.iter().enumerate() {
            if is_sliced {
                return Err(unsupported("subscript after a slice"));
            }
            value = match step {
                AccessExpr::Dot(ast::Expr::Identifier(name)) => field_of(value, &normalized(name))?.value,
                AccessExpr::Subscript(Subscript::Index { index }) => {
                    let index = self.expr(index, scope)?;
                    let item = self.subscript(value, index)?;
                    // An array of two dimensions has no item at one subscript.
                    let is_last = !matches!(chain.get(position + 1), Some(AccessExpr::Subscript(_)));
                    if is_last && item.sql_type.item().is_some() {
                        return Err(unsupported(
                            "row of an array of several dimensions: give a subscript for each, or write array_element(a, i)",
                        ));
                    }
                    item
                }
                AccessExpr::Subscript(Subscript::Slice { lower_bound, upper_bound, stride: None }) => {
                    is_sliced = true;
                    let mut arguments = vec![value];
                    for (bound, open) in [(lower_bound, 1), (upper_bound, i32::MAX)] {
                        let bound =
                            self.exprs(bound, scope)?.pop().unwrap_or(Typed::new(lit(open), Type::Int4));
                        arguments.push(self.cast(bound, &Type::Int4)?);
                    }
                    self.call("slice", arguments)?
                }
                other => return Err(unsupported(format_args!("access such as {other}"))),
            };
        }
        Ok(value)
    }

    fn subscript(&self, value: Typed, index: Typed) -> Result<Typed> {
        match &value.sql_type {
            Type::Array(_) => self.call("subscript", vec![value, self.cast(index, &Type::Int4)?]),
            // Unlike with `->`, the value decides whether the subscript is a key or an index.
            Type::Jsonb => self.call("jsonb_extract_path", vec![value, self.cast(index, &Type::Text)?]),
            Type::Record(_)
                if let Some(name) = index.expr.as_literal().and_then(|key| key.try_as_str()?) =>
            {
                Ok(field_of(value, name)?.value)
            }
            Type::Other(_) => self.plugin_scalar(&get_field(), Arguments::positional(vec![value, index])),
            other => Err(error(
                sqlstate::DATATYPE_MISMATCH,
                format!("a value of the type {other} has no subscripts"),
            )),
        }
    }

    /// `value` with each part that has a plugin's type cast to `to`, which only that plugin can do.
    pub(in crate::bind) fn without_plugin_types(&self, value: Typed, to: &Type) -> Result<Typed> {
        let is_plugins = |part: &Type| matches!(part, Type::Other(field) if !field.metadata().is_empty());
        match &value.sql_type {
            Type::Unknown => self.cast(value, &Type::Text),
            plain if !plain.contains(&is_plugins) => Ok(value),
            Type::Array(_) => {
                Err(unsupported(format_args!("cast of {} to {to}: cast the items", value.sql_type)))
            }
            _ => {
                let Some(fields) = fields_of(&value)? else { return self.cast(value, to) };
                let fields = fields.into_iter().map(|field| {
                    Ok(Named { name: field.name, value: self.without_plugin_types(field.value, to)? })
                });
                let rebuilt = record(fields.collect::<Result<_>>()?)?;
                Ok(Typed::new(when(value.expr.is_not_null(), rebuilt.expr).end()?, rebuilt.sql_type))
            }
        }
    }

    /// The fields of `(record).*`.
    pub(in crate::bind) fn expand_record(&self, value: &Typed) -> Result<Vec<Named>> {
        fields_of(value)?.ok_or_else(|| {
            error(
                sqlstate::DATATYPE_MISMATCH,
                format!("a value of the type {} has no fields", value.sql_type),
            )
        })
    }
}
