use std::fmt::Write;

use super::declaration::Kernel;
use super::{Function, OnGeography, Role, SpatialAggregate, table};

const INTRODUCTION: &str = "\
# Functions

Names and argument order are PostGIS's, in any letter case. A NULL argument gives NULL, except in
`ST_Collect`. Text where a geometry belongs is read as WKT, and bytes as WKB. An `srid` must be a
constant, because the CRS belongs to the column. A function takes `geography` only where its row says so.

Z and M are carried as in PostGIS. `ST_ConvexHull` and the functions that need GEOS drop M, and keep Z
where GEOS does. `ST_Centroid`, `ST_Envelope` and `ST_Extent` drop both.

An argument can be given by name, as in `ST_Point(1, 2, srid => 4326)`. The box that an operator compares
is the bounding box, rounded outwards to `real` as in PostGIS.

This page is generated from the declarations in `crates/spatial-plugin/src/functions/table`.
";

/// The reference of all functions, as Markdown.
pub fn function_reference() -> String {
    let mut page = INTRODUCTION.to_owned();
    for (title, functions) in table::SECTIONS {
        let _ = write!(page, "\n## {title}\n\n| Function | Gives | Meaning |\n|---|---|---|\n");
        for function in functions.iter().filter(|function| function.is_callable()) {
            let _ = writeln!(
                page,
                "| `{}` | {} | {} |",
                function.signature(),
                function.returns.name(),
                description(function)
            );
        }
    }
    page.push_str("\n## Aggregates and windows\n\n| Function | Gives | Meaning |\n|---|---|---|\n");
    for aggregate in SpatialAggregate::all() {
        let _ =
            writeln!(page, "| `{}(geom geometry)` | geometry | {} |", aggregate.title, aggregate.description);
    }
    page + "| `ST_ClusterDBSCAN(geom geometry, eps float, minpoints integer) OVER (…)` | integer | \
            Returns the row's cluster, or NULL for noise. For `geography`, `eps` is in metres. |\n"
}

fn description(function: &Function) -> String {
    let aliases = function.aliases.iter().map(|alias| format!("Also `{alias}`."));
    let geography = match function.on_geography {
        OnGeography::Same => Some("Takes `geography`.".to_owned()),
        OnGeography::Becomes(name) => table::overloads(name).next().map(|other| {
            if other.is_callable() {
                format!("For `geography` it is `{name}`.")
            } else {
                format!("For `geography`: {}", description(other))
            }
        }),
        _ => None,
    };
    let limit = match function.kernel {
        Kernel::Missing if function.role != Role::Nearest => Some("Runs only on PostGIS."),
        _ => function.needs_geos.then_some("Needs GEOS."),
    };
    let mut sentences = vec![function.description.to_owned()];
    sentences.extend(limit.map(str::to_owned));
    sentences.extend(aliases);
    // A bar would end the table's cell.
    sentences
        .extend(function.operator.map(|symbol| format!("Written `a {} b`.", symbol.replace('|', "\\|"))));
    sentences.extend(geography);
    sentences.join(" ")
}
