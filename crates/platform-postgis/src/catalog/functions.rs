//! Looks a function up in `pg_proc`.

use std::sync::Arc;

use kelir_core::arrow::datatypes::{DataType, Field};
use kelir_core::plugin::functions::Type;
use kelir_core::plugin::{Platform, Routine};
use kelir_core::{Error, Result, sqlstate};
use kelir_geometry::{Crs, GeometryType};
use tokio_postgres::{Client, Row, types};

use super::PgResult;
use super::types::{ServerType, TYPE_COLUMNS};
use crate::PostGis;
use crate::routines::{Overload, Parameter, ServerFunction, geometry_type};

/// The functions named `$1` in the schema `$2`, or else along the search path. A call of a type's name is a cast.
const FUNCTIONS: &str = "
SELECT p.oid, format('%I.%I', nspname, proname) AS name, prokind::text AS kind, provolatile = 'v' AS is_volatile,
  proretset AS returns_set, pronargdefaults::int4 AS defaults
FROM pg_proc p JOIN pg_namespace n ON n.oid = pronamespace
WHERE proname = $1 AND coalesce(nspname = $2, nspname = ANY (current_schemas(true)) AND n.oid <> pg_my_temp_schema())
  AND NOT EXISTS (SELECT FROM pg_type WHERE typname = proname AND typtype = 'b')
ORDER BY array_position(current_schemas(true), nspname), p.oid";

/// The typed parts of a function. `mode` is that of a parameter, `r` for the result, or `f` for a field of that.
const PARTS: &str = "
  modifier, format_type(t.oid, modifier) AS declared, coalesce(name, '') AS name, mode
FROM pg_proc p, LATERAL (
  SELECT type, -1 AS modifier, name, coalesce(mode::text, 'i') AS mode, number
  FROM unnest(coalesce(proallargtypes, proargtypes::oid[]), proargnames, proargmodes)
    WITH ORDINALITY given(type, name, mode, number)
  UNION ALL SELECT atttypid, atttypmod, attname::text, 'f', attnum
  FROM pg_type r JOIN pg_attribute ON attrelid = r.typrelid
  WHERE r.oid = prorettype AND attnum > 0 AND NOT attisdropped
  UNION ALL SELECT prorettype, -1, '', 'r', 0
) part JOIN pg_type t ON t.oid = type
WHERE p.oid = $1 ORDER BY number";

/// A parameter, a result or a field of a result.
struct Part {
    mode: String,
    name: String,
    declared: String,
    /// `None` if Kelir lacks it.
    sql_type: Option<Type>,
    is_derived: bool,
}

impl Part {
    async fn of_row(client: &Client, row: &Row) -> PgResult<Self> {
        let stored = ServerType::of_row(client, row, 1).await?;
        Ok(Self {
            mode: row.try_get("mode")?,
            name: row.try_get("name")?,
            declared: row.try_get("declared")?,
            sql_type: carried_type(&stored),
            is_derived: stored.is_derived,
        })
    }

    fn parameter(&self) -> Option<Parameter> {
        let mut sql_type = self.sql_type.clone()?;
        if self.mode == "v" {
            sql_type = sql_type.item()?.clone();
        }
        // A cast of geometry would drop the column's modifier, and so hide it from an index on the call.
        let needs_cast = self.is_derived || geometry_type(&sql_type).is_none();
        Some(Parameter { name: self.name.clone(), sql_type, cast: needs_cast.then(|| self.declared.clone()) })
    }
}

fn carried_type(stored: &ServerType) -> Option<Type> {
    if let Some((_, srid)) = stored.shape_and_srid() {
        let mut own = GeometryType::planar(Crs::from_srid(srid));
        own.is_geography = stored.name == "geography";
        let field = Field::new("", DataType::BinaryView, true).with_metadata(own.to_metadata());
        return Some(Type::Other(Arc::new(field)));
    }
    match stored.name.as_str() {
        _ if stored.is_opaque() => None,
        "numeric" if stored.is_array => Some(Type::NUMERIC.array()),
        "numeric" => Some(Type::NUMERIC),
        _ => Some(stored.read_as()),
    }
}

/// The type of one row of the result, or else the name of a type in it that Kelir lacks.
fn result_type(parts: &[Part]) -> Result<Type, &str> {
    let with_mode =
        |modes: &[&str]| Vec::from_iter(parts.iter().filter(|part| modes.contains(&part.mode.as_str())));
    let mut columns = with_mode(&["o", "b", "t"]);
    if columns.len() < 2 {
        columns = with_mode(&["f"]);
    }
    if columns.is_empty() {
        let result = parts.iter().find(|part| part.mode == "r").ok_or("unknown")?;
        return result.sql_type.clone().ok_or(result.declared.as_str());
    }
    let mut fields = Vec::new();
    for (i, column) in columns.into_iter().enumerate() {
        let name = if column.name.is_empty() { format!("column{}", i + 1) } else { column.name.clone() };
        fields.push((name, column.sql_type.clone().ok_or(column.declared.as_str())?));
    }
    Ok(Type::Record(fields.into()))
}

/// Why Kelir calls no function of this kind, whatever its types.
fn refusal_of_kind(function: &Row) -> PgResult<Option<&'static str>> {
    let is_volatile: bool = function.try_get("is_volatile")?;
    Ok(match function.try_get::<_, &str>("kind")? {
        "p" => Some("is a procedure, and a query must not change the database"),
        "a" => Some("is an aggregate of the server, which Kelir cannot call: use it in a view there"),
        "w" => Some("is a window function of the server, which Kelir cannot call: use it in a view there"),
        _ if is_volatile => Some(
            "is volatile, and a query must not change the database: if it changes nothing, declare it STABLE",
        ),
        _ => None,
    })
}

/// Lower for the overload that should win where SQL's binder finds several equally good.
fn rank(overload: &Overload) -> (bool, usize) {
    let is_second_choice = |parameter: &&Parameter| match geometry_type(&parameter.sql_type) {
        Some(own) => own.is_geography,
        None => parameter.cast.as_ref() != Some(&parameter.sql_type.to_string()),
    };
    (overload.is_variadic, overload.parameters.iter().filter(is_second_choice).count())
}

/// What the catalog has under one name.
#[derive(Default)]
struct Found {
    overloads: Vec<Overload>,
    /// Why the first function that cannot be called cannot.
    refusal: Option<String>,
}

impl PostGis {
    /// Fails if the server has functions of this name, but none that Kelir can call.
    pub(super) async fn look_up_function(&self, schema: Option<&str>, name: &str) -> Result<Vec<Routine>> {
        let connection = self.server.connection().await?;
        let found = self.find_overloads(connection.client()?, schema, name).await;
        let mut found = found.map_err(|error| self.server.failed(&error))?;
        connection.release().await;
        if let Some(reason) = found.refusal
            && found.overloads.iter().all(|overload| overload.refusal.is_some())
        {
            return Err(Error::Query(reason).with_sqlstate(sqlstate::FEATURE_NOT_SUPPORTED));
        }
        found.overloads.sort_by_key(rank);
        Ok(ServerFunction::routines(found.overloads))
    }

    async fn find_overloads(&self, client: &Client, schema: Option<&str>, name: &str) -> PgResult<Found> {
        let functions = client
            .query_typed(FUNCTIONS, &[(&name, types::Type::TEXT), (&schema, types::Type::TEXT)])
            .await?;
        let parts_query = format!("SELECT {TYPE_COLUMNS}, {PARTS}");
        let mut found = Found::default();
        for function in functions {
            let oid: u32 = function.try_get("oid")?;
            let rows = client.query_typed(&parts_query, &[(&oid, types::Type::OID)]).await?;
            let mut parts = Vec::new();
            for row in &rows {
                parts.push(Part::of_row(client, row).await?);
            }
            self.add_overloads(&function, &parts, &mut found)?;
        }
        Ok(found)
    }

    fn add_overloads(&self, function: &Row, parts: &[Part], found: &mut Found) -> PgResult<()> {
        let name: String = function.try_get("name")?;
        let defaults: i32 = function.try_get("defaults")?;
        let kind_refusal = refusal_of_kind(function)?;
        let inputs: Vec<&Part> =
            parts.iter().filter(|part| matches!(part.mode.as_str(), "i" | "b" | "v")).collect();
        let returns = result_type(parts);
        let required = inputs.len().saturating_sub(defaults.unsigned_abs() as usize);
        for count in required..=inputs.len() {
            let given = &inputs[..count];
            let is_variadic = given.iter().any(|part| part.mode == "v");
            let lacking = given.iter().find(|part| part.sql_type.is_none());
            let reason = match (kind_refusal, lacking, &returns) {
                (Some(reason), ..) => Some(reason.to_owned()),
                (_, Some(part), _) => Some(format!("takes {}, which Kelir cannot send", part.declared)),
                (_, _, Err(declared)) => Some(format!("returns {declared}, which Kelir cannot receive")),
                _ if is_variadic => Some("is variadic, which Kelir cannot call".to_owned()),
                _ => None,
            };
            let refusal = reason.map(|reason| format!("{name} {reason}"));
            if found.refusal.is_none() {
                found.refusal.clone_from(&refusal);
            }
            if let Some(parameters) = given.iter().map(|part| part.parameter()).collect::<Option<Vec<_>>>() {
                found.overloads.push(Overload {
                    server: self.id(),
                    name: name.clone(),
                    parameters,
                    is_variadic,
                    returns: returns.clone().unwrap_or(Type::Text),
                    returns_set: function.try_get("returns_set")?,
                    refusal,
                });
            }
        }
        Ok(())
    }
}
