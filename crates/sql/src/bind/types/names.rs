//! Casts as they are written: the names of types, and their modifiers.

use std::sync::Arc;

use arrow::datatypes::{DataType, Field};
use datafusion_common::ScalarValue;
use datafusion_expr::{Expr, lit, try_cast};
use kelir_functions::{CastFunction, MAX_DECIMAL_DIGITS, Type, can_cast};
use sqlparser::ast::{self, ArrayElemTypeDef, CharacterLength, ExactNumberInfo, TimezoneInfo};

use super::common::can_coerce;
use crate::bind::errors::{error, syntax_error, unsupported};
use crate::bind::{Binder, Typed, normalized};
use crate::{Result, sqlstate};

/// A `float(p)` of up to this many bits is a `real`.
const MAX_REAL_BITS: u64 = 24;

/// The built-in type that a word names.
fn named(name: &str) -> Option<Type> {
    Type::from_catalog_name(match name {
        "boolean" => "bool",
        "smallint" => "int2",
        "int" | "integer" => "int4",
        "bigint" => "int8",
        "real" => "float4",
        other => other,
    })
}

/// PostgreSQL's own one-word name for a type, which a cast gives to a column that has no other.
pub(in crate::bind) fn short_name(written: &ast::DataType) -> String {
    use ast::DataType::*;
    match written {
        Boolean => "bool",
        SmallInt(_) => "int2",
        Int(_) | Integer(_) => "int4",
        BigInt(_) => "int8",
        Real | Float(ExactNumberInfo::Precision(..=MAX_REAL_BITS)) => "float4",
        Float(_) | Double(_) | DoublePrecision => "float8",
        Numeric(_) | Decimal(_) | Dec(_) => "numeric",
        Varchar(_) | CharacterVarying(_) | CharVarying(_) => "varchar",
        Char(_) | Character(_) => "bpchar",
        String(_) => "text",
        Time(_, TimezoneInfo::None | TimezoneInfo::WithoutTimeZone) => "time",
        Timestamp(_, TimezoneInfo::None | TimezoneInfo::WithoutTimeZone) | Datetime(_) => "timestamp",
        Timestamp(..) => "timestamptz",
        Interval { .. } => "interval",
        Array(ArrayElemTypeDef::SquareBracket(item, _) | ArrayElemTypeDef::AngleBracket(item)) => {
            return short_name(item);
        }
        Custom(name, _) if let Some(last) = name.0.last().and_then(ast::ObjectNamePart::as_ident) => {
            return normalized(last);
        }
        other => return other.to_string().to_lowercase(),
    }
    .to_owned()
}

/// The Arrow type that one of DataFusion's names for types stands for.
fn arrow_type(written: &ast::DataType) -> Option<DataType> {
    use ast::DataType::*;
    Some(match written {
        TinyInt(_) => DataType::Int8,
        TinyIntUnsigned(_) => DataType::UInt8,
        SmallIntUnsigned(_) | Int2Unsigned(_) => DataType::UInt16,
        IntUnsigned(_) | IntegerUnsigned(_) | Int4Unsigned(_) => DataType::UInt32,
        BigIntUnsigned(_) | Int8Unsigned(_) => DataType::UInt64,
        _ => return None,
    })
}

fn precision_and_scale(written: &ast::DataType) -> Option<(u64, i64)> {
    let (ast::DataType::Numeric(digits) | ast::DataType::Decimal(digits) | ast::DataType::Dec(digits)) =
        written
    else {
        return None;
    };
    match *digits {
        ExactNumberInfo::None => None,
        ExactNumberInfo::Precision(precision) => Some((precision, 0)),
        ExactNumberInfo::PrecisionAndScale(precision, scale) => Some((precision, scale)),
    }
}

/// The number of characters in a type such as `varchar(n)`. `char` alone has one.
fn text_length(written: &ast::DataType) -> Option<u64> {
    use ast::DataType::{Char, CharVarying, Character, CharacterVarying, Custom, Varchar};
    match written {
        Char(None) | Character(None) => Some(1),
        Char(length)
        | Character(length)
        | Varchar(length)
        | CharacterVarying(length)
        | CharVarying(length) => match length {
            Some(CharacterLength::IntegerLength { length, .. }) => Some(*length),
            _ => None,
        },
        Custom(_, modifiers) if matches!(short_name(written).as_str(), "bpchar" | "varchar") => {
            modifiers.first()?.parse().ok()
        }
        _ => None,
    }
}

/// Whether it is an array whose items are cut or rounded, as those of `varchar(2)[]` are.
fn has_item_modifier(written: &ast::DataType) -> bool {
    use ast::DataType::{Array, Interval, Time, Timestamp};
    let Array(ArrayElemTypeDef::SquareBracket(item, _)) = written else { return false };
    text_length(item).is_some()
        || matches!(**item, Time(Some(_), _) | Timestamp(Some(_), _) | Interval { precision: Some(_), .. })
        || has_item_modifier(item)
}

fn dimensions(sql_type: &Type) -> usize {
    sql_type.item().map_or(0, |item| 1 + dimensions(item))
}

fn integer(value: impl TryInto<i32>) -> Typed {
    Typed::new(lit(value.try_into().unwrap_or(i32::MAX)), Type::Int4)
}

/// Whether it is a plugin's type that is held as text. The plugin checks a cast to it, and the result is `text`.
fn is_plugin_text(sql_type: &Type) -> bool {
    matches!(sql_type, Type::Other(field) if field.data_type().is_string() && !field.metadata().is_empty())
}

impl Binder<'_> {
    /// The type that `written` names. Only the precision and scale of a `numeric` are a part of it.
    pub(in crate::bind) fn type_named(&self, written: &ast::DataType) -> Result<Type> {
        use ast::DataType::{Array, Custom, Interval, Struct};
        if let Some((precision @ 1.., scale @ 0..)) = precision_and_scale(written)
            && precision <= MAX_DECIMAL_DIGITS.into()
            && scale as u64 <= precision
        {
            return Ok(Type::Decimal(precision as u8, scale as i8));
        }
        let name = short_name(written);
        match written {
            Array(ArrayElemTypeDef::SquareBracket(item, _) | ArrayElemTypeDef::AngleBracket(item)) => {
                return Ok(self.type_named(item)?.array());
            }
            Struct(fields, _) => {
                let fields = fields.iter().enumerate().map(|(position, field)| {
                    let name = field.field_name.as_ref().map_or_else(|| format!("c{position}"), normalized);
                    Ok((name, self.type_named(&field.field_type)?))
                });
                return Ok(Type::Record(fields.collect::<Result<_>>()?));
            }
            Interval { fields: Some(_), .. } => {
                return Err(unsupported("cast to some fields of an interval"));
            }
            _ => {}
        }
        let unqualified = match written {
            Custom(_, modifiers) => Custom(ast::Ident::new(&name).into(), modifiers.clone()),
            other => other.clone(),
        };
        if let Some(field) = self.session.dialect().plugin_type(&unqualified)? {
            return Ok(Type::Other(field));
        }
        let arrow = || Some(Type::Other(Arc::new(Field::new("", arrow_type(written)?, true))));
        named(&name)
            .or_else(arrow)
            .or_else(|| self.enum_named(&name))
            .ok_or_else(|| error(sqlstate::UNDEFINED_OBJECT, format!("Kelir has no type {name}")))
    }

    /// An enum is known by the columns of the statement's tables.
    fn enum_named(&self, name: &str) -> Option<Type> {
        let fields = self.tables.values().flat_map(|table| table.schema().fields().iter());
        let types = fields.map(|field| Type::of_field(field));
        let is_named =
            |full: &str| full.rsplit('.').next().is_some_and(|last| last.trim_matches('"') == name);
        types
            .map(|column| column.item().cloned().unwrap_or(column))
            .find(|column| matches!(column, Type::Enum(own) if is_named(&own.name)))
    }

    /// `value::written`.
    pub(in crate::bind) fn written_cast(&self, value: Typed, written: &ast::DataType) -> Result<Typed> {
        use ast::DataType::{Interval, Time, Timestamp};
        if has_item_modifier(written) && !value.expr.as_literal().is_some_and(ScalarValue::is_null) {
            return Err(unsupported("cast of an array that cuts or rounds its items: leave out the length"));
        }
        let mut to = self.type_named(written)?;
        if to.item().is_some_and(is_plugin_text) {
            to = Type::Text.array();
        }
        // The name of an array type does not say how many dimensions a value has.
        while to.item().is_some() && dimensions(&to) < dimensions(&value.sql_type) {
            to = to.array();
        }
        let mut value = match &to {
            Type::Numeric { .. } => self.to_numeric(value)?,
            // Only the items that are text need a plugin to read them.
            Type::Array(item) if matches!(**item, Type::Other(_)) && can_coerce(&value.sql_type, &to) => {
                self.coerce(value, &to)?
            }
            _ => self.cast(value, &to)?,
        };
        if let Type::Other(field) = &to
            && (field.metadata().is_empty() || is_plugin_text(&to))
        {
            value.sql_type = Type::of_field(field);
        }
        if let Some(length) = text_length(written) {
            return self.with_length(value, length);
        }
        match written {
            Time(Some(digits), _) | Timestamp(Some(digits), _) | Interval { precision: Some(digits), .. } => {
                self.call("round_fraction", vec![value, integer(*digits)])
            }
            _ if to == Type::NUMERIC
                && let Some((_, scale)) = precision_and_scale(written) =>
            {
                self.call("round", vec![value, integer(scale)])
            }
            _ if value.expr.as_literal().is_some_and(ScalarValue::is_null)
                && value.sql_type == Type::Unknown =>
            {
                self.cast(value, &to)
            }
            _ => Ok(value),
        }
    }

    /// `value` cut to `length` characters. A `char(n)` is also padded to them.
    fn with_length(&self, value: Typed, length: u64) -> Result<Typed> {
        if length == 0 {
            return Err(syntax_error("the length of a type must be at least 1"));
        }
        let function = if value.sql_type == Type::Bpchar { "rpad" } else { "left" };
        let text = Typed::new(value.expr, Type::Text);
        Ok(Typed::new(self.call(function, vec![text, integer(length)])?.expr, value.sql_type))
    }

    /// `TRY_CAST`, which gives NULL where a cast would fail.
    pub(in crate::bind) fn lenient_cast(&self, value: Typed, written: &ast::DataType) -> Result<Typed> {
        let to = self.type_named(written)?;
        let expr: Expr = match &to {
            Type::Other(field) if field.metadata().is_empty() => {
                return Ok(Typed::new(try_cast(value.expr, to.data_type()), Type::of_field(field)));
            }
            _ if to != Type::Bpchar && can_cast(&value.sql_type, &to) => {
                CastFunction::new(value.sql_type, to.clone(), true).call(value.expr)
            }
            _ => return self.written_cast(value, written),
        };
        Ok(Typed::new(expr, to))
    }
}
