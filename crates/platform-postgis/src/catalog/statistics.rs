//! What `ANALYZE` has found in a table's columns.

use std::collections::HashMap;

use kelir_core::arrow::array::{ArrayRef, AsArray, StringArray};
use kelir_core::arrow::compute::cast;
use kelir_core::arrow::datatypes::{DataType, Field, TimeUnit, TimestampMicrosecondType};
use kelir_core::plugin::functions::Type;
use kelir_core::plugin::{ColumnEstimate, Range};
use tokio_postgres::{Client, types};

use super::{PgResult, histogram};

/// A histogram leaves out NULL and the most common values. It stands for a column that has at most this share of them.
const MAX_SHARE_LEFT_OUT: f32 = 0.01;

/// Only the histograms of numbers, times and points are of use, and those values are short. Without an
/// index, only the two ends are. `$2` asks for brevity: a few common values, and no histogram but that of a geometry.
const STATISTICS: &str = "
SELECT attname::text AS name, inherited, null_frac, avg_width, n_distinct, correlation,
  most_common_freqs[:CASE WHEN $2 THEN 3 ELSE 10000 END] AS shares,
  (most_common_vals::text::text[])[:CASE WHEN $2 THEN 3 ELSE 10000 END] AS common,
  CASE WHEN avg_width <= 32 THEN (SELECT CASE
    WHEN attname = ANY (ARRAY(SELECT a.attname FROM pg_attribute a WHERE attrelid = to_regclass($1)
      AND (NOT $2 OR cardinality(b) = 1)
      AND attnum = ANY (ARRAY(SELECT indkey[0] FROM pg_index WHERE indrelid = to_regclass($1))))) THEN b
    WHEN cardinality(b) > 1 THEN ARRAY[b[1], b[cardinality(b)]] END
  FROM CAST(histogram_bounds::text AS text[]) b) END AS bounds
FROM pg_stats WHERE tablename = (SELECT relname FROM pg_class WHERE oid = to_regclass($1))
  AND schemaname = (SELECT nspname FROM pg_namespace
    WHERE oid = (SELECT relnamespace FROM pg_class WHERE oid = to_regclass($1)))";

#[derive(Default)]
pub(super) struct ColumnStatistics {
    null_share: f32,
    width: Option<i32>,
    /// A negative count is a share of the rows.
    distinct: Option<f32>,
    correlation: Option<f32>,
    common: Vec<String>,
    shares: Vec<f32>,
    bounds: Vec<String>,
}

impl ColumnStatistics {
    /// Those of each column that has some, by its name. `is_brief` is for a slow link.
    pub async fn of_table(client: &Client, table: &str, is_brief: bool) -> PgResult<HashMap<String, Self>> {
        let rows = client
            .query_typed(STATISTICS, &[(&table, types::Type::TEXT), (&is_brief, types::Type::BOOL)])
            .await?;
        let mut all = HashMap::new();
        for row in rows {
            let name: String = row.try_get("name")?;
            // A scan also reads the tables that inherit from this one.
            if all.contains_key(&name) && !row.try_get::<_, bool>("inherited")? {
                continue;
            }
            let statistics = Self {
                null_share: row.try_get("null_frac")?,
                width: row.try_get("avg_width")?,
                distinct: row.try_get("n_distinct")?,
                correlation: row.try_get("correlation")?,
                common: row.try_get::<_, Option<_>>("common")?.unwrap_or_default(),
                shares: row.try_get::<_, Option<_>>("shares")?.unwrap_or_default(),
                bounds: row.try_get::<_, Option<_>>("bounds")?.unwrap_or_default(),
            };
            all.insert(name, statistics);
        }
        Ok(all)
    }

    /// From 0 to 1, how closely the order of the rows follows the values.
    pub fn sortedness(&self) -> f64 {
        self.correlation.map_or(0.0, |correlation| correlation.abs().into())
    }

    /// The bounds of the histogram, if they are a fair sample of the column.
    pub fn sample(&self, field: &Field) -> Option<ArrayRef> {
        if self.null_share + self.shares.iter().sum::<f32>() > MAX_SHARE_LEFT_OUT {
            return None;
        }
        histogram::as_sample(&self.bounds, field)
    }

    pub fn estimate(&self, field: &Field, rows: f64) -> ColumnEstimate {
        let own = Type::of_field(field);
        let mut estimate = ColumnEstimate::of_type(field.data_type());
        estimate.width = self.width.map_or(estimate.width, f64::from);
        let distinct = self.distinct.map(f64::from).filter(|count| *count != 0.0);
        estimate.distinct = distinct.map(|count| if count < 0.0 { -count * rows } else { count });
        if own.is_number() || own.data_type() == DataType::Utf8 {
            let shares = self.shares.iter().copied().map(f64::from);
            estimate.common = self.common.iter().cloned().zip(shares).collect();
        }
        estimate.ranges = Vec::from_iter(self.range(&own));
        estimate
    }

    /// The range of the finite values. Times are in seconds.
    fn range(&self, own: &Type) -> Option<Range> {
        let texts = self.bounds.iter().chain(&self.common);
        let mut values: Vec<f64> = match own {
            Type::Date | Type::Timestamp | Type::TimestampTz => {
                let texts = StringArray::from(texts.cloned().collect::<Vec<String>>());
                let times = cast(&texts, &DataType::Timestamp(TimeUnit::Microsecond, None)).ok()?;
                let times = times.as_primitive::<TimestampMicrosecondType>();
                times.iter().flatten().map(|microseconds| microseconds as f64 / 1e6).collect()
            }
            _ if own.is_number() => texts.filter_map(|text| text.parse().ok()).collect(),
            _ => return None,
        };
        values.retain(|value| value.is_finite());
        let min = values.iter().copied().reduce(f64::min)?;
        let max = values.iter().copied().reduce(f64::max)?;
        Some(Range { min, max }).filter(|range| range.width().is_finite())
    }
}
