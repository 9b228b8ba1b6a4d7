//! Folders of any format, and Hive-style partitions.

use std::path::Path;

use kelir::prelude::*;

use crate::support::{assert_fails, lattice, lines, only, read_path};

fn put(folder: &Path, files: &[(&str, &str)]) {
    for (name, contents) in files {
        std::fs::create_dir_all(folder.join(name).parent().unwrap()).unwrap();
        std::fs::write(folder.join(name), contents).unwrap();
    }
}

#[tokio::test]
async fn a_columns_type_fits_its_values_in_all_files() {
    let folder = tempfile::tempdir().unwrap();
    put(
        folder.path(),
        &[
            ("a.csv", "code,size,day,lon,lat\n1.50,1,01/02/2024,1,2"),
            ("b.csv", "DAY;Size;code;lon;lat;note\n31/01/2024;2.5;007;3;4;new"),
            ("README.txt", "Two files."),
        ],
    );
    let (rows, warnings) =
        read_path(folder.path(), "", "SELECT code, size + 1, day, geom, note FROM t ORDER BY 2")
            .await
            .unwrap();
    assert_eq!(rows, ["1.50|2|2024-02-01|POINT(1 2)|NULL", "007|3.5|2024-01-31|POINT(3 4)|new"]);
    assert!(
        warnings.contains("README.txt") && warnings.contains("a.csv: it lacks the column note"),
        "{warnings}"
    );
    put(folder.path(), &[("c.csv", "geom\nSRID=2056;POINT(1 2)")]);
    assert_fails(read_path(folder.path(), "", "").await, &["c.csv", "EPSG:2056", "EPSG:4326"]);
}

#[tokio::test]
async fn numbers_of_different_types_are_never_rounded() {
    let combined = async |values: [&str; 2]| {
        let folder = tempfile::tempdir().unwrap();
        for (part, value) in values.into_iter().enumerate() {
            let place = folder.path().join(format!("part={part}"));
            std::fs::create_dir(&place).unwrap();
            let frame = kelir::context().sql(&format!("SELECT {value} AS n")).await.unwrap();
            frame.write(place.join("t.parquet")).await.unwrap();
        }
        read_path(folder.path(), "", "SELECT CAST(n AS text) FROM t ORDER BY part")
            .await
            .map(|(rows, _)| rows)
    };
    let odd = "9007199254740993";
    let half = "CAST(0.5 AS double)";
    assert_eq!(combined([odd, "CAST(0.5 AS decimal(3, 1))"]).await.unwrap(), [&format!("{odd}.0"), "0.5"]);
    let decimals = [&format!("CAST({odd} AS decimal(20, 0))"), "CAST(0.25 AS decimal(3, 2))"];
    assert_eq!(combined(decimals).await.unwrap(), [&format!("{odd}.00"), "0.25"]);
    assert_eq!(combined(["7", half]).await.unwrap().len(), 2);
    assert_fails(combined([odd, half]).await, &["part=0", "column n", odd]);
}

#[tokio::test]
async fn hive_folders_are_columns_by_which_files_are_skipped() {
    let context = kelir::context();
    lattice(&context, "lattice", 10).await;
    for extension in ["parquet", "csv", "geojson", "fgb", "gpkg"] {
        let folder = tempfile::tempdir().unwrap();
        for place in [
            "year=2023/city=Bern",
            "year=2024/city=Bern",
            "year=2024/city=St.%20Gallen",
            "year=2024/city=__HIVE_DEFAULT_PARTITION__",
        ] {
            std::fs::create_dir_all(folder.path().join(place)).unwrap();
            context
                .table("lattice")
                .await
                .unwrap()
                .write(folder.path().join(place).join("part").with_extension(extension))
                .await
                .unwrap();
        }
        context.register("t", context.read(folder.path().join("*/*/*")).await.unwrap());
        for (condition, expected, read) in [
            ("year <= 2023", &["2023 Bern 45"][..], Some(1)),
            ("city = 'St. Gallen'", &["2024 St. Gallen 45"], Some(1)),
            ("city IN ('Bern', 'Chur') AND year = 2024", &["2024 Bern 45"], Some(1)),
            ("city IS NULL OR year = 2023", &["2023 Bern 45", "2024 NULL 45"], None),
            ("city = 'Chur'", &[], Some(0)),
        ] {
            let frame = context
                .sql(&format!("SELECT year, city, sum(id) FROM t WHERE {condition} GROUP BY 1, 2"))
                .await
                .unwrap();
            assert_eq!(lines(&frame).await, expected, "{extension} {condition}");
            assert_eq!(
                only(&frame.analyze().await.unwrap(), "Scan").counters.get("parts read").copied(),
                read,
                "{extension} {condition}"
            );
        }
    }
}

#[tokio::test]
async fn codes_and_long_integers_stay_as_written_across_files_and_in_folder_names() {
    let folder = tempfile::tempdir().unwrap();
    put(
        folder.path(),
        &[
            ("plot=1E5/lot=9007199254740993/t.csv", "id,n\n1,9007199254740993"),
            ("plot=10E4/lot=0.5/t.csv", "id,n\n2,0.5"),
        ],
    );
    let (rows, _) = read_path(folder.path(), "", "SELECT plot, lot, n FROM t ORDER BY id").await.unwrap();
    assert_eq!(rows, ["1E5|9007199254740993|9007199254740993", "10E4|0.5|0.5"]);
}
