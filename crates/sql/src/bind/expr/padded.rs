//! Where a `char(n)` meets other text.

use kelir_functions::Type;

use crate::Result;
use crate::bind::{Binder, Typed};

/// A `char(n)` as text that keeps its padding, which is how a pattern sees it. Any other value stays.
pub(super) fn with_padding(value: Typed) -> Typed {
    if value.sql_type == Type::Bpchar { Typed::new(value.expr, Type::Text) } else { value }
}

/// Whether `values` hold both a `char(n)` and text of another type.
pub(super) fn mixes_padding(values: &[Typed]) -> bool {
    values.iter().any(|value| value.sql_type == Type::Bpchar)
        && values.iter().any(|value| matches!(value.sql_type, Type::Text | Type::Citext))
}

impl Binder<'_> {
    /// Text as a `char(n)`, to be compared with one, whose index then serves. Any other value stays.
    ///
    /// It fails for text that ends in a blank, where PostgreSQL's answer is not the same for `text` and `varchar`.
    pub(super) fn as_padded_operand(&self, value: Typed) -> Result<Typed> {
        if !matches!(value.sql_type, Type::Text | Type::Citext | Type::Unknown) {
            return Ok(value);
        }
        Ok(Typed::new(self.call("unpadded operand", vec![value])?.expr, Type::Bpchar))
    }
}
