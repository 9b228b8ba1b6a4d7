//! Every declared function against PostGIS.

use kelir::prelude::*;

use crate::support::{Database, agree, assert_fails, platforms_of, query, rows, rows_agree};

const SHAPES: &str = "
CREATE TABLE shapes AS SELECT id::int, wkt::geometry AS geom FROM unnest(ARRAY[
  'POINT(1.25 2.5)', 'POINT ZM (3 1 7 8)', 'POINT EMPTY', NULL, 'LINESTRING(0 0, 4 0.1, 4 3, 1 4)', 'LINESTRING Z (0 0 1, 5 0 2, 5 5 3, 0 0 1)',
  'POLYGON((0 0, 6 0, 6.1 3, 6 6, 0 6, 0 0), (1 1, 1 2, 2 2, 1 1))', 'POLYGON EMPTY', 'MULTIPOINT(1 1, 3 2, 2 5)',
  'MULTILINESTRING((0 1, 2 3), (5 5, 7 5, 7 7))', 'MULTIPOLYGON(((0 0, 2 0, 0 2, 0 0)), ((3 3, 7 3, 7 8, 3 3)))'
]) WITH ORDINALITY AS t(wkt, id);
CREATE TABLE pairs AS SELECT row_number() OVER (ORDER BY a.id, b.id)::int AS id, a.geom AS a, b.geom AS b
FROM shapes a JOIN shapes b ON b.id = 7 OR b.id = a.id % 11 + 1 OR b.id = a.id % 3 + 1 AND a.id < 7";

/// A name and a type.
type Parameter = (String, String);

/// The name, parameters and meaning of each function in the reference, which is made from the registry.
fn declared() -> Vec<(String, Vec<Parameter>, String)> {
    let reference = kelir::function_reference();
    let scalars =
        reference.split("## Aggregates").next().unwrap().lines().filter_map(|line| line.strip_prefix("| `"));
    let function = |line: &str| {
        let (name, rest) = line.split_once('(').unwrap();
        let parameters = rest
            .split(")`")
            .next()
            .unwrap()
            .split(", ")
            .map(|parameter| parameter.split(' ').map(str::to_owned).collect::<Vec<_>>());
        (
            name.to_owned(),
            parameters.map(|words| (words[0].clone(), words[1].clone())).collect(),
            rest.to_owned(),
        )
    };
    scalars.map(function).collect()
}

fn argument(position: usize, (name, kind): &Parameter, geography: &str) -> String {
    match (name.as_str(), kind.as_str()) {
        ("b" | "point", _) if kind == "geometry" => format!("b{geography}"),
        (_, "geometry") => format!("a{geography}"),
        ("wkt", _) => "ST_AsText(a)".into(),
        ("wkb", _) => "ST_AsBinary(a)".into(),
        ("json", _) => r#"'{"type":"Point","coordinates":[' || CAST(id AS text) || ',2.5]}'"#.into(),
        ("hash", _) => "'u28' || CAST(id AS text)".into(),
        ("pattern", _) => "'T*F**F***'".into(),
        ("srid", _) => "4326".into(),
        ("metres", _) => "200000".into(),
        ("share", _) => "0.3".into(),
        (_, "integer") => "id % 3 + 1".into(),
        // The area of a few square metres on the spheroid is itself good to only eight digits.
        _ if !geography.is_empty() => format!("id * 1000.0 + {position}"),
        _ => format!("id / 8.0 + {position}"),
    }
}

/// GEOS versions may start a ring elsewhere or order the parts otherwise, so these compare by measure.
const BY_MEASURE: [&str; 9] = [
    "ST_Buffer",
    "ST_Intersection",
    "ST_Union",
    "ST_Difference",
    "ST_SymDifference",
    "ST_UnaryUnion",
    "ST_MakeValid",
    "ST_SimplifyPreserveTopology",
    "ST_ConvexHull",
];
/// These never run on the server, and are compared with its own answers below.
const ONLY_HERE: [&str; 4] = ["ST_AsGeoJSON", "ST_Relate", "ST_Transform", "ST_KNN"];

#[tokio::test]
async fn each_function_gives_the_same_here_and_on_the_server() {
    let database = Database::new(SHAPES).await;
    let context = database.context().await;
    context.register("pairs", context.table("pg.pairs").await.unwrap());
    let [here, there] = [Local::ID, PostGis::ID].map(|platform| context.clone().with_platform(platform));
    let pairs = database.answer("SELECT id, ST_AsText(a), ST_AsText(b) FROM pairs ORDER BY id").await;
    let (mut failures, mut compared) = (Vec::new(), std::collections::HashSet::new());
    for (name, parameters, meaning) in
        declared().iter().filter(|(name, ..)| !ONLY_HERE.contains(&name.as_str()))
    {
        for geography in ["", "::geography"]
            .into_iter()
            .filter(|cast| cast.is_empty() || meaning.contains("For `geography`"))
        {
            let arguments: Vec<_> = parameters
                .iter()
                .enumerate()
                .map(|(i, parameter)| argument(i, parameter, geography))
                .collect();
            let mut call = format!("{name}({})", arguments.join(", "));
            if BY_MEASURE.contains(&name.as_str()) {
                call = format!(
                    "ST_Area({call}), ST_Length({call}), ST_Perimeter({call}), ST_Centroid({call}::geometry), ST_Dimension({call}::geometry)"
                );
            }
            let sql = format!("SELECT id, {call} FROM pairs");
            let plan = there
                .sql(&sql)
                .await
                .unwrap()
                .explain()
                .await
                .unwrap_or_else(|error| panic!("{call}: {error}"));
            assert!(
                platforms_of(&plan, "Projection").iter().all(|platform| *platform == "postgis"),
                "{plan}"
            );
            let both = async |sql: String| [query(&here, &sql).await, query(&there, &sql).await];
            if let [Ok(ours), Ok(theirs)] = both(format!("{sql} ORDER BY id")).await
                && rows_agree(&ours, &theirs)
            {
                compared.insert(name.clone());
                continue;
            }
            // Some rows are wrong for this function, and must be refused on both sides.
            for pair in &pairs {
                match both(format!("{sql} WHERE id = {}", pair[0])).await {
                    [Ok(ours), Ok(theirs)] if rows_agree(&ours, &theirs) => {
                        compared.insert(name.clone());
                    }
                    [Err(_), Err(_)] => {}
                    [ours, theirs] => failures
                        .push(format!("{call:.60} of {pair:?}\n  here: {ours:?}\n  there: {theirs:?}")),
                }
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    let names: std::collections::HashSet<_> = declared().into_iter().map(|(name, ..)| name).collect();
    assert!(
        names.len() >= 80 && compared.len() + ONLY_HERE.len() == names.len(),
        "{:?}",
        names.difference(&compared)
    );
}

#[tokio::test]
async fn aggregates_and_what_runs_only_here() {
    let database = Database::new(SHAPES).await;
    let context = database.context().await;
    context.register("shapes", context.table("pg.shapes").await.unwrap());
    let lon_lat = "ST_SetSRID(ST_Translate(geom, 5, 45), 4326)";
    for (ours, theirs) in [
        (
            "ST_AsGeoJSON(ST_Scale(geom, 0.1234567, 1), 4), ST_AsGeoJSON(ST_SetSRID(geom, 3857)) FROM shapes",
            None,
        ),
        (
            &format!(
                "ST_AsEWKT(ST_Transform({lon_lat}, 3857)), ST_AsText(ST_Transform({lon_lat}, 25832)) FROM shapes"
            ),
            None,
        ),
        (&format!("ST_AsText(ST_Transform(ST_Transform({lon_lat}, 32632), 2154)) FROM shapes"), None),
        (
            "ST_AsText(ST_Collect(geom ORDER BY id DESC)), ST_AsText(ST_MakeLine(geom ORDER BY id DESC)) FROM shapes WHERE id IN (1, 3, 4, 5, 9)",
            None,
        ),
        ("ST_NumGeometries(ST_Collect(geom)), ST_Area(ST_Union(geom)) FROM shapes WHERE id > 6", None),
        (
            "ST_Relate(geom, ST_MakeEnvelope(0, 0, 3, 3)), ST_Relate(geom, geom, 'T*F**FFF*')::text FROM shapes WHERE ST_GeometryType(geom) <> 'ST_GeometryCollection' AND NOT ST_IsEmpty(geom)",
            None,
        ),
        ("ST_Extent(geom) FROM shapes", Some("ST_AsText(ST_Extent(geom)) FROM shapes")),
    ] {
        let expected = database.answer(&format!("SELECT {}", theirs.unwrap_or(ours))).await;
        for (placement, context) in crate::support::placements(&context) {
            let found = rows(&context.sql(&format!("SELECT {ours}")).await.unwrap()).await.unwrap();
            assert!(rows_agree(&found, &expected), "{ours} on {placement}\n{found:?}\n{expected:?}");
        }
    }
}

#[tokio::test]
async fn transforms_say_what_they_lack() {
    let context = kelir::context();
    assert_fails(
        query(&context, "SELECT ST_Transform(ST_Point(-100, 40, 4267), 4326)").await,
        &["EPSG:4267", "needs a grid"],
    );
    assert_fails(query(&context, "SELECT ST_Transform(ST_Point(1, 2), 4326)").await, &["ST_SetSRID"]);
    assert_fails(query(&context, "SELECT ST_Transform(ST_Point(1, 2, 4326), 99)").await, &["EPSG:99"]);
    assert_fails(
        query(&context, "SELECT ST_Transform(ST_Point(1, 95, 4326), 3857)").await,
        &["(1 95) cannot be transformed"],
    );
    assert_fails(
        query(&context, "SELECT ST_DistanceSphere(ST_Point(1, 2, 3857), ST_Point(1, 2))").await,
        &["EPSG:3857", "ST_Transform"],
    );
    // Within one datum no grid is needed.
    assert!(agree(
        &query(&context, "SELECT ST_X(ST_Transform(ST_Point(-99, 40, 4267), 'EPSG:26714'))").await.unwrap()
            [0][0],
        "500000"
    ));
}

#[tokio::test]
async fn what_this_process_cannot_compute_runs_on_the_server_or_names_the_remedy() {
    let (alone, attached) = (kelir::context(), Database::new("").await.context().await);
    let (in_metres, in_plane) = (
        "SELECT ST_NPoints(ST_Buffer(ST_Point(11, 48)::geography, 100))",
        "SELECT ST_NPoints(ST_Buffer(ST_Point(11, 48), 1))",
    );
    assert_fails(query(&alone, in_metres).await, &["only on PostGIS"]);
    match cfg!(feature = "geos") {
        true => assert_eq!(query(&alone, in_plane).await.unwrap(), [["33"]]),
        false => assert_fails(query(&alone, in_plane).await, &["ST_Buffer", "--features geos"]),
    }
    for sql in [in_metres, in_plane] {
        assert_eq!(query(&attached, sql).await.unwrap(), [["33"]]);
    }
}

#[test]
fn the_reference_is_current() {
    let page = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/functions.md");
    if std::env::var_os("KELIR_UPDATE_DOCS").is_some() {
        std::fs::write(page, kelir::function_reference()).unwrap();
    }
    assert!(
        std::fs::read_to_string(page).unwrap() == kelir::function_reference(),
        "run this test with KELIR_UPDATE_DOCS=1"
    );
}
