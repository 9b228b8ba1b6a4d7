//! Picks the overload that a call means, by the steps of "Type Conversion" in PostgreSQL's manual.

use datafusion_expr::lit;
use kelir_functions::{Pattern, Signature, Type};

use super::common::{Purpose, can_coerce, common_type, is_same_type, preferred};
use crate::Result;
use crate::bind::{Binder, Typed};

/// The arguments of a call. Those with names come last.
#[derive(Clone, Default)]
pub(in crate::bind) struct Arguments {
    pub values: Vec<Typed>,
    /// The names of the last values.
    pub names: Vec<String>,
}

impl Arguments {
    pub fn positional(values: Vec<Typed>) -> Self {
        Self { values, names: Vec::new() }
    }

    /// The types as PostgreSQL lists them in an error.
    pub fn describe(&self) -> String {
        let unnamed = self.values.len() - self.names.len();
        let names = std::iter::repeat_n(String::new(), unnamed)
            .chain(self.names.iter().map(|name| format!("{name} => ")));
        let each = names.zip(&self.values).map(|(name, value)| format!("{name}{}", value.sql_type));
        each.collect::<Vec<_>>().join(", ")
    }
}

/// An overload that can take the arguments.
pub(in crate::bind) struct Candidate<'a> {
    /// Its position among the overloads.
    pub position: usize,
    signature: &'a Signature,
    /// For each argument, the position of its parameter.
    parameters: Vec<usize>,
    /// For each argument, what it must be.
    patterns: Vec<&'a Pattern>,
    /// The type that the polymorphic parameters stand for.
    element: Type,
}

impl<'a> Candidate<'a> {
    fn new(
        position: usize,
        signature: &'a Signature,
        arguments: &Arguments,
        is_lenient: bool,
    ) -> Option<Self> {
        let mut parameters: Vec<usize> = (0..arguments.values.len() - arguments.names.len()).collect();
        for name in &arguments.names {
            let parameter = signature.parameters.iter().position(|parameter| parameter.name == **name)?;
            if parameters.contains(&parameter) {
                return None;
            }
            parameters.push(parameter);
        }
        let fixed = signature.parameters.len() - usize::from(signature.is_variadic);
        if (0..fixed).any(|own| !parameters.contains(&own) && signature.parameters[own].default.is_none()) {
            return None;
        }
        let patterns =
            parameters.iter().map(|&parameter| signature.pattern(parameter)).collect::<Option<Vec<_>>>()?;
        let mut elements = Vec::new();
        let mut has_literal = false;
        for (pattern, Typed { sql_type: given, expr }) in patterns.iter().zip(&arguments.values) {
            match pattern {
                // The integers of most files are `bigint`, for which PostgreSQL would want a cast.
                Pattern::Exact(Type::Int4) if is_lenient && *given == Type::Int8 => {}
                Pattern::Exact(wanted) if is_geometry_for_geography(given, wanted) => {}
                Pattern::Exact(wanted) if !can_coerce(given, wanted) => return None,
                Pattern::Element | Pattern::Array if *given == Type::Unknown => {
                    has_literal |= expr.as_literal().is_some_and(|value| !value.is_null());
                }
                Pattern::Element => elements.push(given),
                Pattern::Array => elements.push(given.item()?),
                _ => {}
            }
        }
        let element = match common_type(elements, Purpose::Result).ok()? {
            Type::Unknown => Type::Text,
            // A quoted number has a scale of its own.
            number if number.is_numeric() && has_literal => Type::NUMERIC,
            other => other,
        };
        Some(Self { position, signature, parameters, patterns, element })
    }

    fn exact(&self, argument: usize) -> Option<&Type> {
        if let Pattern::Exact(wanted) = self.patterns[argument] { Some(wanted) } else { None }
    }

    fn count(&self, given: &[&Type], test: fn(&Type, &Type) -> bool) -> usize {
        (0..given.len()).filter(|&i| self.exact(i).is_some_and(|wanted| test(given[i], wanted))).count()
    }
}

/// PostGIS casts an argument from geometry to geography without being asked, but not the other way.
pub(super) fn is_geometry_for_geography(given: &Type, wanted: &Type) -> bool {
    matches!((given, wanted), (Type::Other(_), Type::Other(_)))
        && given.to_string() == "geometry"
        && wanted.to_string() == "geography"
}

fn keep_best(candidates: &mut Vec<Candidate<'_>>, score: impl Fn(&Candidate<'_>) -> usize) {
    let best = candidates.iter().map(&score).max();
    candidates.retain(|candidate| Some(score(candidate)) == best);
}

/// The best of `overloads` for `arguments`. Where PostgreSQL would find several equally good, that is the first.
pub(in crate::bind) fn resolve<'a>(
    overloads: impl Iterator<Item = &'a Signature> + Clone,
    arguments: &Arguments,
    is_operator: bool,
) -> Option<Candidate<'a>> {
    let fitting = |is_lenient: bool| -> Vec<Candidate<'a>> {
        let all = overloads.clone().enumerate();
        all.filter_map(|(position, signature)| Candidate::new(position, signature, arguments, is_lenient))
            .collect()
    };
    let mut candidates = fitting(false);
    if candidates.is_empty() {
        candidates = fitting(true);
    }
    let given: Vec<&Type> = arguments.values.iter().map(|value| &value.sql_type).collect();
    let mut known = given.iter().filter(|&&sql_type| *sql_type != Type::Unknown);
    let only_known = known.next().filter(|first| known.all(|other| is_same_type(first, other)));
    let takes_only = |candidate: &Candidate<'_>, sql_type: &Type| {
        let is_it = |pattern: &&Pattern| match pattern {
            Pattern::Exact(wanted) => is_same_type(sql_type, wanted),
            Pattern::Array => sql_type.item().is_some(),
            _ => false,
        };
        usize::from(candidate.patterns.iter().all(is_it))
    };
    if is_operator && let Some(other_side) = only_known {
        keep_best(&mut candidates, |candidate| takes_only(candidate, other_side));
    }
    keep_best(&mut candidates, |candidate| candidate.count(&given, is_same_type));
    keep_best(&mut candidates, |candidate| {
        candidate.count(&given, |given, wanted| {
            is_same_type(given, wanted) || preferred(given).as_ref() == Some(wanted)
        })
    });
    for position in (0..given.len()).filter(|&position| *given[position] == Type::Unknown) {
        keep_best(&mut candidates, |candidate| match candidate.exact(position) {
            Some(Type::Text) => 2,
            Some(wanted) => usize::from(preferred(wanted).as_ref() == Some(wanted)),
            None => 0,
        });
    }
    if let Some(sql_type) = only_known {
        keep_best(&mut candidates, |candidate| takes_only(candidate, sql_type));
    }
    candidates.into_iter().next()
}

impl Binder<'_> {
    /// A value for each parameter of `candidate`, in their order and in their types.
    pub(in crate::bind) fn fit(&self, candidate: &Candidate<'_>, arguments: Arguments) -> Result<Vec<Typed>> {
        let mut values: Vec<(usize, Typed)> =
            candidate.parameters.iter().copied().zip(arguments.values).collect();
        for (position, parameter) in candidate.signature.parameters.iter().enumerate() {
            if let Some(default) = parameter.default
                && !candidate.parameters.contains(&position)
            {
                values.push((position, Typed::new(lit(default), Type::Unknown)));
            }
        }
        values.sort_by_key(|(position, _)| *position);
        let fit = |(position, value): (usize, Typed)| match candidate.signature.pattern(position) {
            Some(Pattern::Exact(wanted)) if wanted.is_numeric() => match self.to_numeric(value)? {
                null if null.sql_type == Type::Unknown => self.cast(null, wanted),
                number => Ok(number),
            },
            Some(Pattern::Exact(wanted @ Type::Other(_))) => self.cast(value, wanted),
            Some(Pattern::Exact(wanted)) => self.coerce(value, wanted),
            Some(Pattern::Element) => self.coerce(value, &candidate.element),
            Some(Pattern::Array) => self.coerce(value, &candidate.element.clone().array()),
            Some(Pattern::AsJson) => self.without_plugin_types(value, &Type::Json),
            Some(Pattern::Printed) | None => self.without_plugin_types(value, &Type::Text),
        };
        values.into_iter().map(fit).collect()
    }
}
