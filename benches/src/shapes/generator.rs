//! Puts a query together from a seed and its number. Each is plain PostGIS SQL with one right answer.

use super::choices::{Choices, Filter, Join, Key, Limit, Metric, Output, Predicate};
use super::conditions;
use super::layers::{Dataset, Layer, Storage};

pub struct Query<'a> {
    pub number: u64,
    /// The value of each dimension that it has.
    pub shape: Vec<String>,
    pub sql: String,
    /// The table that is filtered, `b`.
    pub inner: &'a Layer,
    /// The file or table that is joined to it, `a`.
    pub outer: Option<&'a Layer>,
}

/// The rows of a query before they are limited and summed up.
struct Relation<'a> {
    outer: Option<&'a Layer>,
    /// From `FROM` to the end of `WHERE`.
    clauses: String,
    /// The aliases whose ids identify a row. All columns of the first can be read.
    aliases: &'static [&'static str],
}

pub fn query(dataset: &Dataset, number: u64) -> Query<'_> {
    let mut choices = Choices::new(dataset.seed, number);
    let join: Join = choices.draw();
    // A third of the joins have no filter, since only those read much of a large table.
    let is_unfiltered = join != Join::None && choices.chance(0.25);
    let filter: Filter = if is_unfiltered { choices.draw_among(&[Filter::None]) } else { choices.draw() };
    let inner = inner_table(dataset, join, filter, &mut choices);

    let mut filters = Vec::from_iter(conditions::filter(filter, dataset, &mut choices));
    if inner.storage == Storage::Partial && choices.chance(0.7) {
        filters.push("b.active".to_owned());
    }
    let relation = relation(dataset, join, inner, filters, &mut choices);
    let sql = select(dataset, &relation, inner, &mut choices);
    Query { number, shape: choices.shape, sql, inner, outer: relation.outer }
}

/// Favours the largest table, and the one whose index suits the filter.
fn inner_table<'a>(dataset: &'a Dataset, join: Join, filter: Filter, choices: &mut Choices) -> &'a Layer {
    let suitable = match filter {
        Filter::ProjectedWindow => Some(Storage::Transformed),
        Filter::Radius => Some(Storage::Geography),
        Filter::Day => Some(Storage::Partitioned),
        _ => None,
    };
    if let Some(table) = dataset.tables.iter().find(|table| Some(table.storage) == suitable)
        && choices.chance(0.3)
    {
        return table;
    }
    if choices.chance(0.25) {
        return &dataset.tables[0];
    }
    // Overlapping polygons tie for the nearest, which would leave the answer open.
    let tables = dataset.tables.iter().filter(|table| join != Join::Nearest || table.polygons.is_none());
    choices.pick(&tables.collect::<Vec<_>>())
}

/// A file or a small table that `fits`, other than `inner`.
fn outer_layer<'a>(
    dataset: &'a Dataset,
    inner: &Layer,
    fits: impl Fn(&Layer) -> bool,
    choices: &mut Choices,
) -> &'a Layer {
    let layers = if choices.chance(0.7) { &dataset.files } else { &dataset.tables };
    let layers = layers.iter().filter(|layer| layer.is_small && layer.name != inner.name && fits(layer));
    choices.pick(&layers.collect::<Vec<_>>())
}

fn where_clause(conditions: &[String]) -> String {
    if conditions.is_empty() { String::new() } else { format!(" WHERE {}", conditions.join(" AND ")) }
}

fn relation<'a>(
    dataset: &'a Dataset,
    join: Join,
    inner: &Layer,
    mut filters: Vec<String>,
    choices: &mut Choices,
) -> Relation<'a> {
    let b = format!("{} b", inner.name);
    match join {
        Join::None => {
            Relation { outer: None, clauses: format!("FROM {b}{}", where_clause(&filters)), aliases: &["b"] }
        }
        Join::InKeys => {
            let outer = outer_layer(dataset, inner, |_| true, choices);
            let key: Key = choices.draw();
            let (outer_key, inner_key) = key.operands(outer);
            // More rows would have every label of the enum.
            let few = if key == Key::Enum { " WHERE a.id <= 3" } else { "" };
            filters.push(format!("{inner_key} IN (SELECT {outer_key} FROM {} a{few})", outer.name));
            let clauses = format!("FROM {b}{}", where_clause(&filters));
            Relation { outer: Some(outer), clauses, aliases: &["b"] }
        }
        Join::Nearest => {
            let outer = outer_layer(dataset, inner, |layer| layer.polygons.is_none(), choices);
            let distance = choices.draw::<Metric>().nearest_to("a.geom");
            let clauses = format!(
                "FROM {} a CROSS JOIN LATERAL (SELECT b.id FROM {b}{} ORDER BY {distance} LIMIT {}) nearest",
                outer.name,
                where_clause(&filters),
                choices.pick(&[1, 1, 3, 10])
            );
            Relation { outer: Some(outer), clauses, aliases: &["a", "nearest"] }
        }
        Join::Inner | Join::Left | Join::Exists | Join::NotExists => {
            join_on_predicate(dataset, join, inner, filters, choices)
        }
    }
}

fn join_on_predicate<'a>(
    dataset: &'a Dataset,
    join: Join,
    inner: &Layer,
    mut filters: Vec<String>,
    choices: &mut Choices,
) -> Relation<'a> {
    let predicate: Predicate = choices.draw();
    let fits = |layer: &Layer| match predicate {
        // Two random points never meet.
        Predicate::Intersects | Predicate::Contains | Predicate::Relate => {
            layer.polygons.is_some() || inner.polygons.is_some()
        }
        Predicate::WithinDistance | Predicate::ScaledDistance => layer.polygons.is_none(),
        Predicate::Either | Predicate::EqualKeys => true,
    };
    let outer = outer_layer(dataset, inner, fits, choices);
    filters.insert(0, conditions::join(predicate, outer, inner, choices));

    let a = format!("{} a", outer.name);
    let b = format!("{} b", inner.name);
    let condition = filters.join(" AND ");
    let clauses = match join {
        Join::Inner => format!("FROM {a} JOIN {b} ON {condition}"),
        Join::Left => format!("FROM {a} LEFT JOIN {b} ON {condition}"),
        Join::Exists => format!("FROM {a} WHERE EXISTS (SELECT 1 FROM {b} WHERE {condition})"),
        _ => format!("FROM {a} WHERE NOT EXISTS (SELECT 1 FROM {b} WHERE {condition})"),
    };
    let aliases: &[&str] = match join {
        Join::Inner => &["b", "a"],
        Join::Left => &["a", "b"],
        _ => &["a"],
    };
    Relation { outer: Some(outer), clauses, aliases }
}

/// Sort keys under which no two rows tie.
fn sort_keys(dataset: &Dataset, relation: &Relation<'_>, inner: &Layer, choices: &mut Choices) -> String {
    if relation.aliases == ["b"] && inner.polygons.is_none() && choices.chance(0.5) {
        let origin = conditions::point(dataset, choices);
        return choices.draw::<Metric>().nearest_to(&origin);
    }
    let first =
        if relation.aliases[0] == "b" { choices.pick(&["b.ts DESC", "b.amount"]) } else { "a.amount" };
    let ids: Vec<_> = relation.aliases.iter().map(|alias| format!("{alias}.id")).collect();
    format!("{first}, {}", ids.join(", "))
}

fn select(dataset: &Dataset, relation: &Relation<'_>, inner: &Layer, choices: &mut Choices) -> String {
    let clauses = &relation.clauses;
    let first = relation.aliases[0];
    let checksum = match relation.aliases.get(1) {
        Some(second) => format!("({first}.id * 31 + coalesce({second}.id, 0)) % 1009"),
        None => format!("{first}.id % 1009"),
    };
    let limit = choices.draw_among(&[Limit::None, Limit::None, Limit::Unordered, Limit::Ordered]);
    let rows = choices.pick(&[1, 10, 100, 1000]);
    if limit == Limit::Unordered {
        // Any rows are right, so only their number can be compared.
        return format!(
            "SELECT count(checksum) FROM (SELECT {checksum} AS checksum {clauses} LIMIT {rows}) limited"
        );
    }

    let output: Output = choices.draw();
    let (group, group_by) = match output {
        Output::Checksum => (String::new(), ""),
        Output::Groups => (format!("{first}.grade, "), " GROUP BY 1"),
    };
    if limit == Limit::None {
        return format!("SELECT {group}count(*), sum({checksum})::int8 {clauses}{group_by}");
    }
    let keys = sort_keys(dataset, relation, inner, choices);
    format!(
        "SELECT {group}count(*), sum(checksum)::int8 \
         FROM (SELECT {group}{checksum} AS checksum {clauses} ORDER BY {keys} LIMIT {rows}) {first}{group_by}"
    )
}
