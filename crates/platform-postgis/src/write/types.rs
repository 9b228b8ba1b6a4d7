//! The types in which a result's columns are stored.

use kelir_core::Result;
use kelir_core::arrow::datatypes::Field;
use kelir_core::plugin::functions::{MAX_DECIMAL_DIGITS, Type};
use kelir_geometry::GeometryType;

use crate::generate::without_padding;
use crate::transfer::Session;
use crate::wire::WireType;
use crate::{Sql, Value};

const CITEXT: &str = "
    SELECT format_type(t.oid, NULL) FROM pg_type t JOIN pg_extension ON extnamespace = typnamespace
    WHERE typname = $1 AND extname = $1 AND has_schema_privilege(typnamespace, 'USAGE')";

/// The name may come from a file, so it is compared and never parsed.
const ENUM_LABELS: &str = "
    SELECT ARRAY(SELECT enumlabel::text FROM pg_enum WHERE enumtypid = t.oid ORDER BY enumsortorder)
    FROM pg_type t WHERE typtype = 'e' AND format_type(t.oid, NULL) = $1";

/// The type of a new table's column for `field`, as SQL.
pub(super) async fn column_type(field: &Field, session: &Session) -> Result<String> {
    if let Some(geometry) = GeometryType::from_metadata(field.metadata()) {
        return Ok(if geometry.is_geography { "geography" } else { "geometry" }.to_owned());
    }
    let own = Type::of_field(field);
    let name = match own.item().unwrap_or(&own) {
        Type::Decimal(precision @ ..=MAX_DECIMAL_DIGITS, scale) => {
            Some(format!("numeric({precision}, {scale})"))
        }
        Type::Citext => {
            let found = session.catalog_rows(CITEXT, "citext").await?;
            found.first().map(|row| session.cell::<String>(row, 0)).transpose()?
        }
        Type::Enum(definition) => {
            let found = session.catalog_rows(ENUM_LABELS, &definition.name).await?;
            let labels = found.first().map(|row| session.cell::<Vec<String>>(row, 0)).transpose()?;
            (labels.as_ref() == Some(&definition.labels)).then(|| definition.name.clone())
        }
        item => item.is_held_as_text().then(|| item.to_string()),
    };
    Ok(match name {
        Some(name) if own.item().is_some() => format!("{name}[]"),
        Some(name) => name,
        None => WireType::of(field.data_type()).map_or_else(|| "text".to_owned(), |wire| wire.name()),
    })
}

/// `value` in the server type that stands for the Arrow type of `field`. A decimal that stands for numbers of any
/// scale loses the zeros that pad it.
pub(super) fn stored_value(value: &Value, field: &Field) -> Sql {
    let own = Type::of_field(field);
    // Its padding is dropped if the column has another type.
    if *own.item().unwrap_or(&own) == Type::Bpchar {
        return value.to_type(&own);
    }
    let plain = value.to_plain();
    if !matches!(own.item().unwrap_or(&own), Type::Decimal(precision, _) if *precision > MAX_DECIMAL_DIGITS) {
        return plain;
    }
    if own.item().is_none() {
        return Sql::fill("{0}::numeric", &[&without_padding(&plain)]);
    }
    let item = without_padding(&Sql::text("item"));
    Sql::fill(
        "CASE WHEN {0} IS NOT NULL THEN ARRAY(SELECT {1}::numeric FROM unnest({0}) item) END",
        &[&plain, &item],
    )
}
