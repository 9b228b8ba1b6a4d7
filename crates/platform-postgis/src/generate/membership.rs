//! `= ANY` with a constant array, written so that a column reaches its index.
//!
//! The array is converted to the column's type, and loses the items which that type cannot hold. With equal types
//! the server also hashes the array when it scans the table.
//!
//! ```text
//! int4_column::int8 = ANY ('{1,5000000000}')    int4_column = ANY ('{1}'::int4[])
//! uuid_column::text = ANY ($1)                  uuid_column = ANY ($1::uuid[])
//! ```

use kelir_core::Expr;
use kelir_core::arrow::array::{Array, ArrayRef, AsArray, BooleanArray};
use kelir_core::arrow::compute::{cast, filter};
use kelir_core::plugin::functions::{Membership, Type};

use super::expr::{Scope, is_native_integer};
use super::{Sql, Value};
use crate::wire::Encoder;

/// Before version 14, the server compares each row with each item of an array. A longer one becomes a subquery.
const MAX_UNHASHED_ITEMS: usize = 100;

/// Whether `text` is a `uuid` as the server shows it.
fn is_shown_uuid(text: &str) -> bool {
    let fits = |(i, byte): (usize, u8)| match i {
        8 | 13 | 18 | 23 => byte == b'-',
        _ => matches!(byte, b'0'..=b'9' | b'a'..=b'f'),
    };
    text.len() == 36 && text.bytes().enumerate().all(fits)
}

/// The NULLs among `items`, and the texts that a value of the type `own` can have.
fn possible_texts(items: &ArrayRef, own: &Type) -> Option<ArrayRef> {
    let is_possible = |text: &str| match own {
        Type::Uuid => is_shown_uuid(text),
        Type::Enum(definition) => definition.labels.iter().any(|label| label == text),
        _ => !text.contains('\0'),
    };
    let kept: BooleanArray =
        items.as_string_opt::<i32>()?.iter().map(|text| Some(text.is_none_or(is_possible))).collect();
    filter(items, &kept).ok()
}

impl Scope<'_> {
    /// `None` leaves `term` to be written as any other call.
    pub fn membership(&self, term: &Expr) -> Option<Sql> {
        let Membership { value: operand, item_type, mut items } = Membership::of(term)?;
        let is_text = items.data_type().is_string();
        if items.is_empty() || (is_text && (self.was_declined() || !self.capabilities().is_utf8)) {
            return None;
        }
        let mut value = self.operand(operand, item_type)?;
        let mut own = item_type.clone();
        if is_text {
            let native = value.native_type().filter(|native| matches!(native, Type::Uuid | Type::Enum(_)));
            own = native.cloned().unwrap_or(Type::Text);
            items = possible_texts(&items, &own)?;
        } else if let Expr::Cast(widening) = operand
            && item_type.is_integer()
            && value.before_widening().is_some()
            && let Some(narrow) = self.type_of(&widening.expr).filter(is_native_integer)
        {
            // An item that does not fit becomes NULL.
            let narrowed = cast(&items, &narrow).ok()?;
            let kept = (0..items.len()).map(|i| Some(items.is_null(i) || narrowed.is_valid(i)));
            items = filter(&narrowed, &kept.collect::<BooleanArray>()).ok()?;
            value = self.value(&widening.expr)?;
        }
        let value = value.to_type(&own);
        if items.is_empty() {
            return Some(Sql::fill("(CASE WHEN {0} IS NOT NULL THEN false END)", &[&value]));
        }
        let array =
            Value::plain(Sql::parameter(Encoder::new(&items).ok()?.all().ok()?)).to_type(&own.array());
        Some(self.equals_any(&value, &array, items.len()))
    }

    /// Whether `value` is in `array`, which has `length` items.
    pub fn equals_any(&self, value: &Sql, array: &Sql, length: usize) -> Sql {
        let is_hashed = self.capabilities().major_version >= 14 || length <= MAX_UNHASHED_ITEMS;
        let template =
            if is_hashed { "({0} = ANY ({1}))" } else { "({0} IN (SELECT pg_catalog.unnest({1})))" };
        Sql::fill(template, &[value, array])
    }
}

/// For an equality between the text of a `uuid` and other text, one of `uuid` values that an index can answer.
///
/// It is NULL where the text is no `uuid`, so it stands beside the comparison of texts and not in its place.
pub(super) fn uuid_equality(left: &Value, right: &Value) -> Option<Sql> {
    let (uuid, text) = match (left.native_type(), right.native_type()) {
        (Some(Type::Uuid), None) => (left, right),
        (None, Some(Type::Uuid)) => (right, left),
        _ => return None,
    };
    let pattern = Sql::text("'^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$'");
    let template = "{0} = CASE WHEN ({1} COLLATE \"C\") ~ {2} THEN ({1})::uuid END";
    Some(Sql::fill(template, &[uuid.sql(), text.sql(), &pattern]))
}
