//! Implicit casts, and the one type to which several values are cast.

use arrow::datatypes::{DataType, TimeUnit};
use datafusion_expr::{Expr, cast};
use kelir_functions::{MAX_DECIMAL_DIGITS, Type};

use super::overloads::is_geometry_for_geography;
use crate::bind::errors::error;
use crate::bind::{Binder, Typed};
use crate::{Result, sqlstate};

/// Why values need a common type.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::bind) enum Purpose {
    /// They are only compared, so a decimal may get more decimals.
    Comparison,
    /// One of them is the result, and keeps its scale.
    Result,
}

/// Whether PostgreSQL takes the two for one type, as it does all representations of `numeric`.
pub(in crate::bind) fn is_same_type(left: &Type, right: &Type) -> bool {
    match (left, right) {
        (Type::Array(left), Type::Array(right)) => is_same_type(left, right),
        // Their metadata is only a hint.
        (Type::Other(_), Type::Other(_)) => left.to_string() == right.to_string(),
        _ => left == right || (left.is_numeric() && right.is_numeric()),
    }
}

/// A type is cast implicitly to those of its family that have a higher rank.
fn family_and_rank(sql_type: &Type) -> Option<(Type, u8)> {
    Some(match sql_type {
        Type::Int2 => (Type::Float8, 0),
        Type::Int4 => (Type::Float8, 1),
        Type::Int8 => (Type::Float8, 2),
        Type::Decimal(..) | Type::Numeric { .. } => (Type::Float8, 3),
        Type::Float4 => (Type::Float8, 4),
        Type::Float8 => (Type::Float8, 5),
        Type::Date => (Type::TimestampTz, 0),
        Type::Timestamp => (Type::TimestampTz, 1),
        Type::TimestampTz => (Type::TimestampTz, 2),
        Type::Citext => (Type::Text, 0),
        // Each is cast to the other, so the first of several values decides.
        Type::Text | Type::Bpchar => (Type::Text, 1),
        _ => return None,
    })
}

/// The type that PostgreSQL prefers among those of the same category as `sql_type`.
pub(super) fn preferred(sql_type: &Type) -> Option<Type> {
    match sql_type {
        Type::Bool | Type::Interval | Type::Inet => Some(sql_type.clone()),
        Type::Time => Some(Type::TimestampTz),
        _ => family_and_rank(sql_type).map(|(family, _)| family),
    }
}

/// Whether PostgreSQL casts `from` to `to` without being asked.
pub(in crate::bind) fn can_coerce(from: &Type, to: &Type) -> bool {
    match (from, to) {
        (Type::Unknown, _) | (Type::Time, Type::Interval) => true,
        (Type::Array(from), Type::Array(to)) => can_coerce(from, to),
        (Type::Record(from), Type::Record(to)) => {
            from.len() == to.len() && from.iter().zip(to.iter()).all(|(from, to)| can_coerce(&from.1, &to.1))
        }
        // A plugin reads its own type from text or bytes.
        (Type::Text | Type::Bytea, Type::Other(field)) | (Type::Other(field), Type::Bytea) => {
            field.data_type().is_binary()
        }
        _ => match (family_and_rank(from), family_and_rank(to)) {
            (Some(from), Some(to)) => from.0 == to.0 && from.1 <= to.1,
            _ => is_same_type(from, to),
        },
    }
}

/// The decimal that holds every value of an integer type. Any other type stays.
pub(super) fn as_decimal(sql_type: &Type) -> Type {
    match sql_type {
        Type::Int2 => Type::Decimal(5, 0),
        Type::Int4 => Type::Decimal(10, 0),
        Type::Int8 => Type::Decimal(19, 0),
        other => other.clone(),
    }
}

fn common_numeric(left: &Type, right: &Type, purpose: Purpose) -> Type {
    let left = as_decimal(left);
    let right = as_decimal(right);
    if let (&Type::Decimal(left_digits, left_scale), &Type::Decimal(right_digits, right_scale)) =
        (&left, &right)
        && (left_scale == right_scale || purpose == Purpose::Comparison)
        && left_digits.max(right_digits) <= MAX_DECIMAL_DIGITS
    {
        let scale = left_scale.max(right_scale);
        let whole_digits = |digits: u8, scale: i8| i16::from(digits) - i16::from(scale);
        let digits = whole_digits(left_digits, left_scale).max(whole_digits(right_digits, right_scale))
            + i16::from(scale);
        if let Ok(digits @ ..=MAX_DECIMAL_DIGITS) = u8::try_from(digits) {
            return Type::Decimal(digits, scale);
        }
    }
    let max_scale = |sql_type: &Type| match *sql_type {
        Type::Decimal(..=MAX_DECIMAL_DIGITS, scale) => Some(scale.max(0) as u8),
        Type::Numeric { max_scale } => max_scale,
        _ => None,
    };
    Type::Numeric { max_scale: max_scale(&left).zip(max_scale(&right)).map(|(left, right)| left.max(right)) }
}

fn common_pair(left: &Type, right: &Type, purpose: Purpose) -> Option<Type> {
    let is_exact = |sql_type: &Type| sql_type.is_integer() || sql_type.is_numeric();
    Some(match (left, right) {
        _ if left == right => left.clone(),
        (Type::Unknown, known) | (known, Type::Unknown) => known.clone(),
        (Type::Array(left), Type::Array(right)) => common_pair(left, right, purpose)?.array(),
        (Type::Record(left), Type::Record(right)) if left.len() == right.len() => {
            let fields = left.iter().zip(right.iter());
            let fields =
                fields.map(|(left, right)| Some((left.0.clone(), common_pair(&left.1, &right.1, purpose)?)));
            Type::Record(fields.collect::<Option<_>>()?)
        }
        (own @ Type::Other(_), other) | (other, own @ Type::Other(_)) if can_coerce(other, own) => {
            own.clone()
        }
        _ if is_exact(left) && is_exact(right) && (left.is_numeric() || right.is_numeric()) => {
            common_numeric(left, right, purpose)
        }
        _ if can_coerce(right, left) => left.clone(),
        _ if can_coerce(left, right) => right.clone(),
        _ => return None,
    })
}

/// The type to which all of `types` are cast, or the first two that have none. It is unknown if they all are.
pub(in crate::bind) fn common_type<'a>(
    types: impl IntoIterator<Item = &'a Type>,
    purpose: Purpose,
) -> Result<Type, [Type; 2]> {
    types.into_iter().try_fold(Type::Unknown, |common, next| {
        common_pair(&common, next, purpose).ok_or_else(|| [common, next.clone()])
    })
}

impl Binder<'_> {
    /// Casts `values` to their common type, and returns it. `place` names the construct, for an error.
    pub(in crate::bind) fn unify(&self, values: &mut [Typed], purpose: Purpose, place: &str) -> Result<Type> {
        for i in 0..values.len() {
            let mut types = values.iter().map(|value| &value.sql_type);
            if let Some(geography) = types.find(|other| is_geometry_for_geography(&values[i].sql_type, other))
            {
                values[i] = self.cast(values[i].clone(), geography)?;
            }
        }
        // A quoted number has a scale of its own.
        if common_type(values.iter().map(|value| &value.sql_type), purpose)
            .is_ok_and(|common| common.is_numeric())
        {
            for value in values.iter_mut().filter(|value| value.sql_type == Type::Unknown) {
                *value = self.to_numeric(value.clone())?;
            }
        }
        let common =
            common_type(values.iter().map(|value| &value.sql_type), purpose).map_err(|[left, right]| {
                let message =
                    format!("{place} cannot match the types {left} and {right}: cast one to the other");
                error(sqlstate::DATATYPE_MISMATCH, message)
            })?;
        if common == Type::Unknown {
            return Ok(Type::Text);
        }
        for value in values.iter_mut() {
            *value = self.coerce(value.clone(), &common)?;
        }
        self.align_storage(values, &common)?;
        Ok(common)
    }

    /// Gives values of one SQL type one Arrow type. DataFusion would take the coarser of two units of time.
    fn align_storage(&self, values: &mut [Typed], common: &Type) -> Result<()> {
        if common.contains(&|part| matches!(part, Type::Other(_))) {
            return Ok(());
        }
        let storages = values.iter().map(|value| self.storage(value)).collect::<Result<Vec<_>>>()?;
        // A column stays as it is if the constants fit its type, so that its statistics and indexes serve.
        let mut computed =
            values.iter().zip(&storages).filter(|(value, _)| value.expr.as_literal().is_none());
        let target = match computed.next() {
            Some((_, first))
                if !first.is_null()
                    && computed.all(|(_, other)| other == first)
                    && values.iter().all(|value| fits(&value.expr, first)) =>
            {
                first.clone()
            }
            _ => widest_storage(&storages, common),
        };
        for (value, storage) in values.iter_mut().zip(storages) {
            if storage != target {
                value.expr = match &value.expr {
                    Expr::Literal(constant, _) => Expr::Literal(constant.cast_to(&target)?, None),
                    other => cast(other.clone(), target.clone()),
                };
            }
        }
        Ok(())
    }
}

/// Whether `expr` is no constant, or one that `storage` holds exactly.
fn fits(expr: &Expr, storage: &DataType) -> bool {
    expr.as_literal().is_none_or(|value| {
        value.is_null()
            || value
                .cast_to(storage)
                .and_then(|it| it.cast_to(&value.data_type()))
                .is_ok_and(|it| it == *value)
    })
}

fn widest_storage(storages: &[DataType], common: &Type) -> DataType {
    match common.data_type() {
        DataType::Timestamp(_, zone)
            if storages
                .iter()
                .any(|storage| matches!(storage, DataType::Timestamp(TimeUnit::Nanosecond, _))) =>
        {
            DataType::Timestamp(TimeUnit::Nanosecond, zone)
        }
        DataType::Utf8 if storages.contains(&DataType::Utf8View) => DataType::Utf8View,
        DataType::Binary if storages.contains(&DataType::BinaryView) => DataType::BinaryView,
        canonical => canonical,
    }
}
