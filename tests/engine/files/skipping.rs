//! Row groups that are skipped by lists, by days and by the keys of a join.

use std::fs::File;

use kelir::ParquetWriter;
use kelir::prelude::*;
use rand::{Rng, SeedableRng, rngs::StdRng};

use crate::support::{lattice, lines};

/// Registers 100,000 rows in memory as `whole`, and in 50 row groups as `parts`. A group has the hours of 2,000 ids.
async fn tables(context: &Context) -> tempfile::TempDir {
    lattice(context, "lattice", 100_000).await;
    let sql = "SELECT id::int4 AS id, timestamp '2020-01-01' + id * interval '1 hour' AS at FROM lattice ORDER BY id";
    let frame = context.sql(sql).await.unwrap();
    let batches = frame.collect().await.unwrap();
    let all = kelir::arrow::compute::concat_batches(&batches[0].schema(), &batches).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("parts.parquet");
    let mut writer = ParquetWriter::new(File::create(&path).unwrap(), &frame.schema().unwrap()).unwrap();
    for start in (0..100_000).step_by(2000) {
        writer.write(&all.slice(start, 2000)).unwrap();
        writer.end_row_group().unwrap();
    }
    writer.finish().unwrap();
    context.register("whole", context.batches("whole", batches).unwrap());
    context.register("parts", context.read(&path).await.unwrap());
    folder
}

/// The row groups that the query reads, if it skips any. Its rows must be those of a table without row groups.
async fn parts_read(context: &Context, tail: &str) -> Option<u64> {
    let sql = |table| format!("SELECT count(*), sum(t.id) FROM {table} t {tail}");
    let frame = context.sql(&sql("parts")).await.unwrap();
    assert_eq!(lines(&frame).await, lines(&context.sql(&sql("whole")).await.unwrap()).await, "{tail}");
    let plan = frame.analyze().await.unwrap();
    plan.operators.iter().find_map(|operator| operator.counters.get("parts read").copied())
}

#[tokio::test]
async fn lists_days_and_keys_skip_row_groups() {
    let context = kelir::context();
    let _folder = tables(&context).await;
    context.register("few", context.read_bytes("few.csv", "id,name\n5,a\n,b\n99000,c\n5,d").await.unwrap());
    for (tail, read) in [
        ("WHERE id IN (1, 99999)", Some(2)),
        ("WHERE id IN (1, 2, 3, 50001, 99999)", Some(3)),
        ("WHERE at::date = '2020-01-05'", Some(1)),
        ("WHERE at::date IN ('2020-01-05', '2020-01-06', '2020-01-09', '2020-05-01')", Some(2)),
        ("WHERE extract(year FROM at) = 2020", Some(5)),
        ("JOIN few ON few.id = t.id", Some(2)),
        ("WHERE id IN (SELECT id FROM few)", Some(2)),
        ("RIGHT JOIN few ON few.id = t.id", Some(2)),
        ("LEFT JOIN few ON few.id = t.id", None),
        ("WHERE NOT EXISTS (SELECT FROM few WHERE few.id = t.id)", None),
        ("WHERE id NOT IN (1, 2, 3, 4, 5)", None),
    ] {
        assert_eq!(parts_read(&context, tail).await, read, "{tail}");
    }
}

#[tokio::test]
async fn a_long_list_loses_no_row() {
    let context = kelir::context();
    let _folder = tables(&context).await;
    let random = &mut StdRng::seed_from_u64(1);
    for length in [50, 101, 3000] {
        let mut ids: Vec<i64> = (0..length).map(|_| random.random_range(0..20_000)).collect();
        let list = Vec::from_iter(ids.iter().map(i64::to_string)).join(", ");
        let read = parts_read(&context, &format!("WHERE id IN ({list}, 5000000000)")).await;
        assert!(read.is_some_and(|read| read <= 10), "{read:?}");

        ids.sort_unstable();
        ids.dedup();
        let count = async |condition: String| {
            lines(&context.sql(&format!("SELECT count(*) FROM parts WHERE {condition}")).await.unwrap()).await
        };
        assert_eq!(count(format!("id IN ({list}, NULL)")).await, [ids.len().to_string()]);
        assert_eq!(count(format!("id NOT IN ({list})")).await, [(100_000 - ids.len()).to_string()]);
        assert_eq!(count(format!("id NOT IN ({list}, NULL)")).await, ["0"]);
    }
}
