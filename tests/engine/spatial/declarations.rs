//! Every declared overload against PostGIS running the same text: on its example, and on a table of shapes.

use std::collections::BTreeMap;

use kelir::prelude::*;
use kelir_spatial_plugin::{Comparison, Declaration, Form, Inputs, declarations};

use super::functions::{WITH_Z_AND_M, vertices};
use crate::support::{Database, agree, in_memory, platforms_of, query};

/// Each shape `a` has some partners `b`, and `is_first` for one of them. `attempt` runs a query of one column.
const PAIRS: &str = "
CREATE TABLE pairs AS
SELECT (row_number() OVER (ORDER BY a.ordinates, a.shape, b.shape, b.ordinates))::int AS n,
  a.shape * 4 + a.ordinates AS shape, a.geom AS a, b.geom AS b,
  b.shape = 1 AND b.ordinates = a.ordinates AS is_first,
  a.ordinates IN (1, 3) AND b.ordinates IN (1, 3) AS is_flat,
  a.ordinates % 2 <> b.ordinates % 2 AS has_mixed_z, 3 IN (a.ordinates, b.ordinates) AS has_only_m,
  (ST_IsEmpty(a.geom) OR ST_IsEmpty(b.geom)) IS TRUE AS has_empty,
  ST_Intersects(a.geom, b.geom) IS TRUE AS do_intersect,
  ('ST_GeometryCollection' IN (ST_GeometryType(a.geom), ST_GeometryType(b.geom))) IS TRUE AS has_collection
FROM shapes a JOIN shapes b ON b.shape IN (1, 3) AND b.ordinates = a.ordinates
  OR b.shape = a.shape % 5 + 1 AND b.ordinates = a.ordinates % 4 + 1
  OR b.shape IN (2, a.shape) AND a.ordinates = 1 AND b.ordinates = 1;
CREATE FUNCTION attempt(query text) RETURNS SETOF text LANGUAGE plpgsql AS $$
BEGIN
  RETURN QUERY EXECUTE query;
EXCEPTION WHEN undefined_function OR undefined_object THEN RETURN NEXT 'absent';
  WHEN OTHERS THEN RETURN NEXT 'refused';
END $$";

const MAX_FAILURES_PER_OVERLOAD: usize = 2;

/// The rows of the result for each case, which is a pair or, for aggregates and windows, the pairs of one shape.
type Answers = BTreeMap<String, Vec<String>>;

/// The arguments of the example's first call of the function. `None` for an operator.
fn example_arguments(function: &Declaration) -> Option<Vec<&'static str>> {
    let (_, rest) = function.example.split_once(&format!("{}(", function.name))?;
    let mut arguments = Vec::new();
    let mut start = 0;
    let mut depth = 0;
    let mut is_quoted = false;
    for (i, letter) in rest.char_indices() {
        match letter {
            '\'' => is_quoted = !is_quoted,
            _ if is_quoted => {}
            '(' | '[' => depth += 1,
            ',' | ')' if depth == 0 => {
                arguments.push(rest[start..i].trim());
                start = i + 1;
                if letter == ')' {
                    break;
                }
            }
            ')' | ']' => depth -= 1,
            _ => {}
        }
    }
    Some(arguments)
}

/// The example's call with the table's shapes in place of its own, and how many columns of shapes it reads.
fn call_on_shapes(function: &Declaration, cast: &str) -> (String, usize) {
    let mut shapes = 0;
    let mut arguments = Vec::new();
    for (constant, sql_type) in
        example_arguments(function).unwrap_or(vec!["", ""]).iter().zip(&function.parameters)
    {
        let column = if shapes == 0 { "a" } else { "b" };
        let (argument, columns) = match sql_type.as_str() {
            "geometry" if function.oracle.needs_srid => (format!("ST_SetSRID({column}, 4326)"), 1),
            "geometry" => (format!("{column}{cast}"), 1),
            "geography" | "box2d" | "box3d" => (format!("{column}::{sql_type}"), 1),
            "geometry[]" if shapes == 0 => ("ARRAY[a, b]".to_owned(), 2),
            "geometry[]" => ("ARRAY[b]".to_owned(), 1),
            "record" => return (String::new(), 0),
            _ => (constant.to_string(), 0),
        };
        arguments.push(argument);
        shapes += columns;
    }
    let call = format!("{}({}", function.name, arguments.join(", "));
    // The rows of one shape differ only in `b`.
    let over_rows = call.replacen("(a", "(CASE WHEN is_first THEN a ELSE b END", 1);
    match function.form {
        Form::Scalar => (call + ")", shapes),
        Form::Aggregate => (over_rows + " ORDER BY n)", shapes),
        Form::Window => (over_rows + ") OVER (PARTITION BY shape ORDER BY n)", shapes),
    }
}

/// An expression for the text that shows all that is compared of `v`, a result of the function.
fn shown(function: &Declaration) -> String {
    let mut parts = Vec::new();
    for (field, sql_type) in &function.results {
        let value = field.map_or("v".to_owned(), |field| format!("(v).{field}"));
        let geometry = format!("{value}::geometry");
        let measures = ["ST_Dimension", "ST_Area", "ST_Length", "ST_Perimeter"]
            .map(|name| format!("{name}({geometry})"));
        match (sql_type.as_str(), function.oracle.comparison) {
            ("geometry" | "geography", Comparison::Measures) => parts.extend(measures),
            ("geometry" | "geography", Comparison::Vertices) => {
                parts.extend(measures);
                parts.push(format!("ST_AsText(ST_Points({geometry}), 6)"));
            }
            ("geometry" | "geography", _) => parts.push(format!("ST_AsEWKT({geometry})")),
            ("bytea", _) => parts.push(format!("encode({value}, 'hex')")),
            _ => parts.push(value),
        }
    }
    Vec::from_iter(parts.iter().map(|part| format!("coalesce({part}::text, 'NULL')"))).join(" || ' | ' || ")
}

/// The number of rows in no cluster, and the sorted sizes of the clusters.
fn cluster_sizes(rows: &[String]) -> (usize, Vec<usize>) {
    let mut counts = BTreeMap::<&str, usize>::new();
    for row in rows {
        *counts.entry(row.as_str()).or_default() += 1;
    }
    let unclustered = counts.remove("NULL").unwrap_or(0);
    let mut sizes = Vec::from_iter(counts.into_values());
    sizes.sort_unstable();
    (unclustered, sizes)
}

/// Whether both have the same rows, in any order.
fn same_rows(function: &Declaration, ours: &[String], theirs: &[String]) -> bool {
    if function.oracle.comparison == Comparison::Clusters {
        return cluster_sizes(ours) == cluster_sizes(theirs);
    }
    let is_order_free = function.oracle.comparison == Comparison::Vertices;
    let same_part = |(a, b): (&str, &str)| agree(a, b) || is_order_free && vertices(a) == vertices(b);
    let mut unmatched = Vec::from_iter(theirs);
    ours.len() == theirs.len()
        && ours.iter().all(|row| {
            let found =
                unmatched.iter().position(|other| row.split(" | ").zip(other.split(" | ")).all(same_part));
            found.map(|position| unmatched.remove(position)).is_some()
        })
}

fn by_case(rows: Vec<Vec<String>>) -> Answers {
    let mut answers = Answers::new();
    for mut row in rows {
        let value = row.remove(1);
        answers.entry(row.remove(0)).or_default().push(value);
    }
    answers
}

fn items_of(function: &Declaration) -> &'static str {
    if function.returns_array { "unnest(r)" } else { "r" }
}

/// The condition on the pairs for which a server with this minor version of GEOS is an oracle.
fn compared_pairs(function: &Declaration, geos: u32) -> String {
    let mut conditions = vec![if geos < function.oracle.min_geos_for_z { "is_flat" } else { "true" }];
    conditions.extend(function.oracle.left_out.iter().map(|inputs| match inputs {
        Inputs::Empty => "NOT has_empty",
        Inputs::Collections => "NOT has_collection",
        Inputs::WithZ => "is_flat",
        Inputs::MixedZ => "NOT has_mixed_z",
        Inputs::OnlyM => "NOT has_only_m",
        Inputs::Intersecting => "NOT do_intersect",
    }));
    conditions.join(" AND ")
}

struct Walk {
    database: Database,
    here: Context,
    there: Context,
    postgis: u32,
    geos: u32,
    failures: Vec<String>,
    not_compared: Vec<String>,
    pushed_down: usize,
}

impl Walk {
    async fn new() -> Self {
        let database = Database::new(&format!("{WITH_Z_AND_M}; {PAIRS}")).await;
        let there = database.context().await.with_platform(PostGis::ID);
        there.register("pairs", there.table("pg.pairs").await.unwrap());
        let here = kelir::context();
        let batches = in_memory(&there, "pairs").await.collect().await.unwrap();
        here.register("pairs", here.batches("pairs", batches).unwrap());
        let versions =
            "SELECT split_part(postgis_lib_version(), '.', 2), split_part(postgis_geos_version(), '.', 2)";
        let versions = database.answer(versions).await.remove(0);
        let postgis = versions[0].parse().unwrap();
        let geos = versions[1].parse().unwrap();
        Self {
            database,
            here,
            there,
            postgis,
            geos,
            failures: Vec::new(),
            not_compared: Vec::new(),
            pushed_down: 0,
        }
    }

    /// Runs the example, and returns whether the server is an oracle for the function.
    async fn example(&mut self, function: &Declaration) -> bool {
        let Declaration { example, oracle, signature, .. } = function;
        let context = if function.is_available { &self.here } else { &self.there };
        let items = items_of(function);
        let sql = match oracle.comparison {
            Comparison::Never => format!("SELECT {example}"),
            _ => format!(
                "SELECT {} FROM (SELECT {items} AS v FROM (SELECT {example}) calls(r)) items",
                shown(function)
            ),
        };
        let ours = query(context, &sql).await.map(|rows| rows.concat());
        let is_comparable = oracle.comparison != Comparison::Never
            && self.postgis >= oracle.min_postgis
            && self.geos >= oracle.min_geos;
        let mut theirs = vec!["absent".to_owned()];
        if is_comparable {
            theirs = self.database.answer(&format!("SELECT attempt($query${sql}$query$)")).await.concat();
        }
        let is_oracle = theirs != ["absent"];
        if !is_oracle {
            self.not_compared.push(signature.clone());
        }
        match ours {
            Ok(ours) if !example.is_empty() && (!is_oracle || same_rows(function, &ours, &theirs)) => {
                is_oracle
            }
            Err(_) if !function.is_available && !is_oracle => false,
            ours => {
                self.failures
                    .push(format!("{signature}: {example}\n  here: {ours:?}\n  PostGIS: {theirs:?}"));
                false
            }
        }
    }

    async fn shapes(&mut self, function: &Declaration, cast: &str) {
        let (call, columns) = call_on_shapes(function, cast);
        if columns == 0 {
            return;
        }
        let key = if function.form == Form::Scalar { "n" } else { "shape" };
        let grouping = if function.form == Form::Aggregate { "GROUP BY shape" } else { "" };
        let shown = shown(function);
        let items = items_of(function);
        let rows = compared_pairs(function, self.geos);
        let sql = |cases: &str| {
            format!(
                "SELECT k, {shown} AS shown FROM (SELECT k, {items} AS v FROM (
                   SELECT {key} AS k, {call} AS r FROM pairs WHERE {rows} AND {key} IN ({cases}) {grouping}) calls) items"
            )
        };
        let needed = if columns == 1 && function.form == Form::Scalar { "is_first" } else { "true" };
        let cases = format!("SELECT DISTINCT {key} AS k FROM pairs WHERE {needed} AND {rows} ORDER BY 1");
        let one_case =
            format!("replace($query$SELECT shown FROM ({}) one$query$, '<case>', k::text)", sql("<case>"));
        let expected = by_case(
            self.database.answer(&format!("SELECT k, attempt({one_case}) FROM ({cases}) cases")).await,
        );
        let is_refused = |case: &String| {
            expected.get(case).is_some_and(|rows| rows.iter().any(|row| row == "refused" || row == "absent"))
        };
        let (refused, accepted): (Vec<_>, Vec<_>) =
            self.database.answer(&cases).await.concat().into_iter().partition(is_refused);

        let mut failures = Vec::new();
        let mut places = Vec::new();
        if function.is_available {
            places.push(("here", &self.here));
            // A query for each would take too long.
            if let Some(case) = refused.first()
                && let Ok(rows) = query(&self.here, &sql(case)).await
            {
                failures.push((case, format!("here: {rows:?}")));
            }
        }
        if is_pushed_down(&self.there, &format!("SELECT {call} FROM pairs"), function.form).await {
            self.pushed_down += 1;
            places.push(("pushed down", &self.there));
        }
        for (place, context) in places {
            let all = query(context, &sql(&accepted.join(", "))).await.map(by_case);
            for case in &accepted {
                let found = match &all {
                    _ if failures.len() >= MAX_FAILURES_PER_OVERLOAD => break,
                    Ok(all) => Ok(all.get(case).cloned()),
                    Err(_) => query(context, &sql(case)).await.map(|rows| by_case(rows).remove(case)),
                };
                let theirs = expected.get(case).map_or(&[][..], Vec::as_slice);
                match found.map(Option::unwrap_or_default) {
                    Ok(ours) if same_rows(function, &ours, theirs) => {}
                    Err(_) if function.oracle.is_partial => {}
                    ours => failures.push((case, format!("{place}: {ours:?}"))),
                }
            }
        }
        for (case, ours) in failures {
            let input = format!("SELECT ST_AsText(a), ST_AsText(b) FROM pairs WHERE {key} = {case}");
            let input = self.database.answer(&input).await;
            let theirs = format!("{:?}", expected.get(case));
            self.failures.push(format!("{call} of {input:?}\n  {ours:.300}\n  PostGIS: {theirs:.300}"));
        }
    }
}

async fn is_pushed_down(context: &Context, sql: &str, form: Form) -> bool {
    let Ok(frame) = context.sql(sql).await else { return false };
    let operator = if form == Form::Aggregate { "Aggregate" } else { "Projection" };
    form != Form::Window
        && frame
            .explain()
            .await
            .is_ok_and(|plan| platforms_of(&plan, operator).iter().all(|own| *own == "postgis"))
}

#[test]
fn every_overload_that_a_server_can_check_is_compared_on_shapes() {
    let by_example = declarations().into_iter().filter(|own| own.oracle.comparison == Comparison::Example);
    assert_eq!(Vec::from_iter(by_example.map(|own| own.name)), ["ST_HasArc", "h3_polygon_to_cells"]);
}

#[tokio::test]
async fn each_overload_gives_what_postgis_gives() {
    let mut walk = Walk::new().await;
    for function in declarations() {
        let compares_shapes = function.oracle.comparison != Comparison::Example
            && walk.postgis >= function.oracle.min_postgis_for_shapes;
        if !walk.example(&function).await || !compares_shapes {
            continue;
        }
        walk.shapes(&function, "").await;
        if function.has_geography_form && function.name.starts_with("ST_") {
            walk.shapes(&function, "::geography").await;
        }
    }
    println!(
        "not compared with PostGIS 3.{} and GEOS 3.{}: {}",
        walk.postgis,
        walk.geos,
        walk.not_compared.join("; ")
    );
    assert!(walk.failures.is_empty(), "{} failures\n{}", walk.failures.len(), walk.failures.join("\n"));
    assert!(walk.pushed_down >= 80, "only {} overloads run on the server", walk.pushed_down);
}
