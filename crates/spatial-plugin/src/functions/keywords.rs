//! Calls with named arguments, such as `ST_Point(1, 2, srid => 4326)`.

use kelir_core::plugin::NamedArguments;
use kelir_core::{Error, Expr, Result, lit};

use super::signature::Parameter;
use super::{Function, Kind, overloads};

const fn required(name: &'static str, kind: Kind) -> Parameter {
    Parameter { name, kind, default: None }
}

const GEOM: Parameter = required("geom", Kind::Geometry);
const USE_SPHEROID: Parameter = required("use_spheroid", Kind::Boolean).or_bool(true);
const DBSCAN: [Parameter; 3] = [GEOM, required("eps", Kind::Float), required("minpoints", Kind::Integer)];

pub(super) struct Keywords;

impl NamedArguments for Keywords {
    fn arrange(
        &self,
        function: &str,
        positional: Vec<Expr>,
        named: Vec<(String, Expr)>,
    ) -> Option<Result<Vec<Expr>>> {
        let forms = forms_of(function);
        if forms.is_empty() {
            return None;
        }
        let arranged = forms.iter().find_map(|parameters| arrange(parameters, &positional, &named));
        Some(arranged.ok_or_else(|| mismatch(function, &forms, &named)))
    }
}

/// The parameters of each function, aggregate and window function of this name.
fn forms_of(name: &str) -> Vec<Vec<Parameter>> {
    let of_scalar = |function: &Function| -> Vec<Parameter> {
        function.written().copied().chain(function.takes_use_spheroid().then_some(USE_SPHEROID)).collect()
    };
    let mut forms: Vec<_> = overloads(name).map(of_scalar).collect();
    if name.eq_ignore_ascii_case("ST_ClusterDBSCAN") {
        forms.push(DBSCAN.to_vec());
    }
    forms
}

/// Whether `keyword` is the name of `parameter` in the reference, or in PostGIS.
fn is_named(parameter: &Parameter, position: usize, keyword: &str) -> bool {
    let is_postgis_name = match parameter.kind {
        Kind::Geometry | Kind::Geography if position == 0 => {
            matches!(keyword, "geom" | "geog" | "geom1" | "geog1" | "geometry")
        }
        Kind::Geometry | Kind::Geography => matches!(keyword, "geom2" | "geog2"),
        Kind::Distance => keyword == "tolerance",
        Kind::Float => keyword.strip_suffix("coordinate") == Some(parameter.name),
        _ => false,
    };
    is_postgis_name || keyword == parameter.name
}

/// The arguments in the order of `parameters`, up to the last one that is given. `None` if they do not fit.
fn arrange(parameters: &[Parameter], positional: &[Expr], named: &[(String, Expr)]) -> Option<Vec<Expr>> {
    let mut slots: Vec<Option<&Expr>> = vec![None; parameters.len()];
    for (position, argument) in positional.iter().enumerate() {
        *slots.get_mut(position)? = Some(argument);
    }
    for (keyword, argument) in named {
        let position = (0..parameters.len()).find(|&i| is_named(&parameters[i], i, keyword))?;
        if slots[position].replace(argument).is_some() {
            return None;
        }
    }
    let mut arguments = Vec::new();
    for (slot, parameter) in slots.iter().zip(parameters) {
        arguments.push(match slot {
            Some(argument) => Expr::clone(argument),
            None if parameter.default.is_some() => lit(parameter.default_value().ok()?),
            None => return None,
        });
    }
    arguments.truncate(slots.iter().rposition(Option::is_some)? + 1);
    Some(arguments)
}

fn mismatch(function: &str, forms: &[Vec<Parameter>], named: &[(String, Expr)]) -> Error {
    let keywords: Vec<_> = named.iter().map(|(keyword, _)| keyword.as_str()).collect();
    let mut lists = Vec::new();
    for parameters in forms {
        let names: Vec<_> = parameters.iter().map(|parameter| parameter.name).collect();
        lists.push(format!("({})", names.join(", ")));
    }
    Error::Query(format!(
        "{function} does not take these arguments with the names {}; its parameters are {}",
        keywords.join(", "),
        lists.join(" or ")
    ))
}
