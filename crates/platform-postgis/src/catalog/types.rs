//! The server's types, and the types in which Kelir reads them.

use std::sync::Arc;

use kelir_core::plugin::functions::{EnumType, Type};
use tokio_postgres::{Client, Row, types};

use super::PgResult;

/// What [`ServerType::of_row`] reads of a row `t` of `pg_type`. The query adds `modifier` and `declared`.
pub(super) const TYPE_COLUMNS: &str = "typname::text, typtype::text, typcategory::text, typbasetype, typtypmod, typelem, CASE WHEN typtype = 'e' \
    THEN ARRAY(SELECT enumlabel::text FROM pg_enum WHERE enumtypid = t.oid ORDER BY enumsortorder) END AS labels";

/// How the items of an array of `numeric` are read if it declares no scale. A value with more decimals is an error.
const NUMERIC_ITEM: Type = Type::Decimal(76, 24);

/// A column's type without its domains and without one level of array.
pub(super) struct ServerType {
    /// Its name in the catalog, such as `int4`.
    pub name: String,
    /// As SQL, with its modifier, such as `geometry(Point,4326)`.
    pub declared: String,
    modifier: i32,
    pub is_array: bool,
    /// Whether the column's own type is a domain or an array of this one.
    pub is_derived: bool,
    /// For an enum.
    labels: Option<Vec<String>>,
}

impl ServerType {
    /// Asks the server only about domains and arrays. An array that is declared with several `dimensions`
    /// stays as it is.
    pub async fn of_row(client: &Client, column: &Row, dimensions: i32) -> PgResult<Self> {
        let mut base: Option<Row> = None;
        let mut is_array = false;
        loop {
            let row = base.as_ref().unwrap_or(column);
            let name: String = row.try_get("typname")?;
            let kind: String = row.try_get("typtype")?;
            let has_items = row.try_get::<_, &str>("typcategory")? == "A" && name.starts_with('_');
            let modifier = row.try_get::<_, i32>("modifier")?.max(row.try_get("typtypmod")?);
            let inner: u32 = if kind == "d" {
                row.try_get("typbasetype")?
            } else if has_items && !is_array && dimensions < 2 {
                is_array = true;
                row.try_get("typelem")?
            } else {
                let declared = row.try_get("declared")?;
                let labels = row.try_get("labels")?;
                return Ok(Self { name, declared, modifier, is_array, is_derived: base.is_some(), labels });
            };
            let query = format!(
                "SELECT {TYPE_COLUMNS}, $2 AS modifier, format_type($1, $2) AS declared FROM pg_type t WHERE t.oid = $1"
            );
            let found = client
                .query_typed_one(&query, &[(&inner, types::Type::OID), (&modifier, types::Type::INT4)])
                .await?;
            base = Some(found);
        }
    }

    /// For geometry and geography, the declared shape, and the SRID or else 0.
    pub fn shape_and_srid(&self) -> Option<(&str, i32)> {
        if self.is_array || !matches!(self.name.as_str(), "geometry" | "geography") {
            return None;
        }
        let brackets = self.declared.strip_suffix(')').and_then(|declared| declared.rsplit_once('('));
        let modifier = brackets.map_or("Geometry", |(_, modifier)| modifier);
        let (shape, srid) = modifier.split_once(',').unwrap_or((modifier, "0"));
        Some((shape, srid.parse().unwrap_or(0)))
    }

    /// The type of the column's values in Kelir.
    pub fn read_as(&self) -> Type {
        match self.item() {
            Some(Type::Numeric { .. }) if self.is_array => NUMERIC_ITEM.array(),
            item if self.is_array => item.unwrap_or(Type::Text).array(),
            item => item.unwrap_or(Type::Text),
        }
    }

    /// Whether Kelir lacks the type and reads its text.
    pub fn is_opaque(&self) -> bool {
        self.item().is_none()
    }

    fn item(&self) -> Option<Type> {
        if let Some(labels) = &self.labels {
            return Some(Type::Enum(Arc::new(EnumType {
                name: self.declared.clone(),
                labels: labels.clone(),
            })));
        }
        Some(match self.name.as_str() {
            "numeric" => match ((self.modifier - 4) >> 16, (self.modifier - 4) & 0xffff) {
                (precision @ 1..=76, scale) if scale <= precision => {
                    Type::Decimal(precision as u8, scale as i8)
                }
                _ => Type::NUMERIC,
            },
            // No cast in Kelir's SQL gives these, but their values compare as their text does.
            "char" | "unknown" => Type::Text,
            other => Type::from_catalog_name(other)?,
        })
    }
}
