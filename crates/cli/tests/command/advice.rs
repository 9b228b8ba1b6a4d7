//! The advice to partition a file, followed in a shell.

use serde_json::Value;

use crate::{kelir, sh};

#[test]
fn the_advised_partitioning_makes_a_window_cheap() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    let rows = Vec::from_iter((0..400_000u64).map(|i| format!("{},{}", i * 7919 % 1009, i * 104_729 % 1013)));
    std::fs::write(folder.join("Joe's $points.csv"), format!("x,y\n{}\n", rows.join("\n"))).unwrap();
    // A small file stands for a large one.
    std::fs::write(
        folder.join("slow.json"),
        r#"{"version": 1, "weights": {"local.scan.byte": 1e-3, "datafusion.scan.byte": 1e-3}}"#,
    )
    .unwrap();
    let plan = |table: &str, side: u32| {
        let sql = format!(
            "SELECT count(*) FROM {table} WHERE ST_Intersects(geom, ST_MakeEnvelope(90, 90, {side}, {side}))"
        );
        let (status, json, errors) =
            kelir(folder, &["explain", "--format", "json", "--profile", "slow.json", &sql]);
        assert_eq!(status, 0, "{errors}");
        serde_json::from_str::<Value>(&json).unwrap()
    };
    let file = "read('Joe''s $points.csv', crs => 'EPSG:3857')";
    assert!(plan(file, 900)["advice"][0].is_null());

    let before = plan(file, 100);
    let command = before["advice"][0]["command"].as_str().unwrap_or_else(|| panic!("no advice in {before}"));
    assert!(command.starts_with("kelir partition ") && command.contains(" --read crs="), "{command}");
    let (status, _, errors) = sh(folder, command);
    assert_eq!(status, 0, "{command}: {errors}");

    let after = plan("read('Joe''s $points-partitioned')", 100);
    let cost = |plan: &Value| plan["estimated_ms"].as_f64().unwrap();
    assert!(after["advice"][0].is_null() && cost(&after) * 5.0 < cost(&before), "{before}\n{after}");
}
