//! Writing a result to a table.
//!
//! The write is an operator on top of the query, so the optimizer counts the way of the rows to the
//! server, and a query that runs there becomes one `INSERT … SELECT`.

mod conflict;
mod effects;
mod existing_table;
mod location;
mod names;
mod new_table;
mod operator;
mod scripts;
mod sequences;
mod statements;
mod target;
mod transaction;
mod types;

use std::collections::HashSet;

use kelir_core::arrow::array::AsArray;
use kelir_core::arrow::datatypes::{DataType, Field, Int64Type, IntervalUnit, TimeUnit};
use kelir_core::plugin::Platform;
use kelir_core::plugin::logical::cast;
use kelir_core::{Error, Expr, Frame, Result};
use kelir_geometry::GeometryType;

use self::names::{TableName, check_length, key_column};
pub(crate) use self::operator::WriteMapping;
use self::operator::{InsertClauses, Write};
use crate::PostGis;
use crate::wire::WireType;

/// What a write does if the table exists. A missing table is created in every mode.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Hash)]
#[non_exhaustive]
pub enum WriteMode {
    /// Fails.
    #[default]
    Create,
    /// Adds the rows.
    Append,
    /// Updates the rows that have the same values in these columns, and adds the others. The table
    /// needs a primary key or a unique index on them.
    Upsert(Vec<String>),
    /// Replaces all rows. The table stays, and so do its indexes, grants and views. Fails where that
    /// would change another table.
    Replace,
}

/// The type in which a column is stored, where that is not the one in which it travels for a query.
fn stored_type(data_type: &DataType) -> Option<DataType> {
    Some(match data_type {
        DataType::Timestamp(TimeUnit::Nanosecond, zone) => {
            DataType::Timestamp(TimeUnit::Microsecond, zone.clone())
        }
        DataType::Time64(TimeUnit::Nanosecond) => DataType::Time64(TimeUnit::Microsecond),
        DataType::Duration(_) | DataType::Interval(IntervalUnit::DayTime | IntervalUnit::YearMonth) => {
            DataType::Interval(IntervalUnit::MonthDayNano)
        }
        DataType::FixedSizeBinary(_) => DataType::Binary,
        DataType::Date64 => DataType::Date32,
        DataType::Float16 => DataType::Float32,
        DataType::Null => DataType::Utf8,
        DataType::FixedSizeList(item, _) => DataType::new_list(
            stored_type(item.data_type()).unwrap_or_else(|| item.data_type().clone()),
            true,
        ),
        DataType::Dictionary(_, values) => stored_type(values)?,
        DataType::List(item) | DataType::LargeList(item) => {
            DataType::new_list(stored_type(item.data_type())?, true)
        }
        _ => return None,
    })
}

fn check(fields: &[Field]) -> Result<()> {
    let mut seen = HashSet::new();
    for field in fields {
        let name = field.name();
        check_length(name)?;
        if !seen.insert(name) {
            return Err(Error::Query(format!("a table cannot have two columns {name}: rename one with AS")));
        }
        if WireType::of(field.data_type()).is_none() {
            let data_type = field.data_type();
            return Err(Error::Query(format!(
                "PostGIS cannot hold the column {name}, of type {data_type}: cast it to text"
            )));
        }
    }
    Ok(())
}

fn resolve_keys(mode: WriteMode, fields: &[Field]) -> Result<WriteMode> {
    let names: Vec<_> = fields.iter().map(|field| field.name().as_str()).collect();
    match mode {
        WriteMode::Upsert(keys) if keys.is_empty() => {
            Err(Error::Query("an upsert needs the columns of its key".into()))
        }
        WriteMode::Upsert(keys) => {
            keys.iter().map(|key| key_column(key, &names)).collect::<Result<_>>().map(WriteMode::Upsert)
        }
        other => Ok(other),
    }
}

impl PostGis {
    /// Writes the rows of `frame` to `table`, such as `parks` or `city."Parks"`, in one transaction,
    /// and returns their number. The frame's context must have this plugin.
    ///
    /// As in PostgreSQL, a name without double quotes is folded to lower case.
    ///
    /// A new table gets a GiST index on each geometry column. The columns of an existing table are matched by
    /// name.
    pub async fn write(&self, frame: &Frame, table: &str, mode: WriteMode) -> Result<u64> {
        self.write_rows(frame, table, mode, None).await
    }

    /// With `insert`, the write is SQL's `INSERT`.
    async fn write_rows(
        &self,
        frame: &Frame,
        table: &str,
        mode: WriteMode,
        insert: Option<InsertClauses>,
    ) -> Result<u64> {
        let context = frame.context();
        if !context.registry().extensions::<PostGis>().any(|known| known.id() == self.id()) {
            return Err(Error::missing_plugin(self.id().to_string(), format!("writing {table}")));
        }
        let name = TableName::parse(table)?;
        let frame = Frame::new(context, kelir_core::plugin::with_exact_numerics(frame.plan().clone())?);
        let mut fields = Vec::new();
        let mut columns = Vec::new();
        for (i, (field, column)) in
            frame.schema()?.fields().iter().zip(frame.plan().schema().columns()).enumerate()
        {
            let stored = stored_type(field.data_type());
            let mut value = Expr::Column(column);
            let mut stored_field = field.as_ref().clone();
            if let Some(stored) = stored {
                value = cast(value, stored.clone());
                stored_field = stored_field.with_data_type(stored);
            }
            if let Some(insert) = &insert {
                // The query's own names do not count, and may repeat.
                let name = insert.columns.get(i).cloned().unwrap_or_else(|| format!("column{}", i + 1));
                stored_field = stored_field.with_name(name);
            }
            columns.push(value.alias(format!("c{i}")));
            fields.push(self.with_own_srid(stored_field)?);
        }
        check(&fields)?;
        let write = Write::new(self.id(), name, resolve_keys(mode, &fields)?, fields, insert);
        let batches =
            Frame::new(context, write.over(frame.clone().select(columns)?.plan().clone())?).collect().await?;
        let count = batches.first().and_then(|batch| batch.column(0).as_primitive_opt::<Int64Type>());
        count
            .map(|count| count.value(0).unsigned_abs())
            .ok_or_else(|| Error::internal("a write gave no count"))
    }

    /// `field` with its CRS under a number that this server has. Kelir never adds one to `spatial_ref_sys`.
    fn with_own_srid(&self, field: Field) -> Result<Field> {
        let Some(mut geometry) = GeometryType::from_metadata(field.metadata()) else {
            return Ok(field);
        };
        let Some(crs) = geometry.crs.take() else {
            return Ok(field);
        };
        if crs.is_by_row() {
            return Err(Error::Query(format!(
                "the column {} has {crs}: transform it to one CRS with ST_Transform",
                field.name()
            )));
        }
        geometry.crs = self.srids().numbered(&crs);
        if geometry.crs.is_none() {
            return Err(target::no_srid(&self.server.address, &crs, &field));
        }
        let mut metadata = field.metadata().clone();
        metadata.extend(geometry.to_metadata());
        Ok(field.with_metadata(metadata))
    }
}
