//! The overloads of each aggregate.

use std::sync::LazyLock;

use datafusion_common::Result;

use super::{Aggregate, AggregateCall, Typed, arithmetic, collections, statistics};
use crate::{Pattern, Signature, Type};

/// Sorted by name.
static ALL: LazyLock<Vec<Aggregate>> = LazyLock::new(|| {
    let mut all = Vec::new();
    declare_arithmetic(&mut all);
    declare_statistics(&mut all);
    declare_collections(&mut all);
    declare_ordered_sets(&mut all);
    all.sort_by_key(|aggregate| aggregate.name);
    all
});

/// The overloads of an aggregate, in the order of their declarations.
pub fn overloads(name: &str) -> &'static [Aggregate] {
    let start = ALL.partition_point(|aggregate| aggregate.name < name);
    let end = ALL.partition_point(|aggregate| aggregate.name <= name);
    &ALL[start..end]
}

/// Every overload of every aggregate.
pub fn all() -> impl Iterator<Item = &'static Aggregate> {
    ALL.iter()
}

fn declared<const N: usize>(
    name: &'static str,
    parameters: [Pattern; N],
    returns: impl Into<Pattern>,
    expansion: fn(&'static str, AggregateCall) -> Result<Typed>,
) -> Aggregate {
    let signature = Signature::new(parameters.map(|pattern| ("", pattern)), returns);
    Aggregate { name, signature, is_ordered_set: false, expansion }
}

/// Each type of number, with the types of its sum and of its mean.
const NUMBERS: [(Type, Type, Type); 6] = [
    (Type::Int2, Type::Int8, Type::NUMERIC),
    (Type::Int4, Type::Int8, Type::NUMERIC),
    (Type::Int8, Type::NUMERIC, Type::NUMERIC),
    (Type::NUMERIC, Type::NUMERIC, Type::NUMERIC),
    (Type::Float4, Type::Float4, Type::Float8),
    (Type::Float8, Type::Float8, Type::Float8),
];

fn declare_arithmetic(all: &mut Vec<Aggregate>) {
    for (operand, sum, mean) in NUMBERS.into_iter().chain([(Type::Interval, Type::Interval, Type::Interval)])
    {
        all.push(declared("sum", [operand.clone().into()], sum, arithmetic::sum));
        all.push(declared("avg", [operand.into()], mean, arithmetic::mean));
    }
    for name in ["min", "max"] {
        all.push(declared(name, [Pattern::Element], Pattern::Element, arithmetic::extreme));
    }
    for name in ["bool_and", "bool_or", "every"] {
        all.push(declared(name, [Type::Bool.into()], Type::Bool, arithmetic::bitwise));
    }
    for name in ["bit_and", "bit_or", "bit_xor"] {
        for integer in [Type::Int2, Type::Int4, Type::Int8] {
            all.push(declared(name, [integer.clone().into()], integer, arithmetic::bitwise));
        }
    }
}

fn declare_statistics(all: &mut Vec<Aggregate>) {
    for name in ["variance", "var_samp", "var_pop", "stddev", "stddev_samp", "stddev_pop"] {
        for (operand, _, mean) in NUMBERS {
            all.push(declared(name, [operand.into()], mean, statistics::spread));
        }
    }
    let floats = || [Pattern::Exact(Type::Float8), Pattern::Exact(Type::Float8)];
    all.push(declared("regr_count", floats(), Type::Int8, statistics::regression));
    for name in [
        "corr",
        "covar_pop",
        "covar_samp",
        "regr_avgx",
        "regr_avgy",
        "regr_intercept",
        "regr_r2",
        "regr_slope",
        "regr_sxx",
        "regr_sxy",
        "regr_syy",
    ] {
        all.push(declared(name, floats(), Type::Float8, statistics::regression));
    }
}

fn declare_collections(all: &mut Vec<Aggregate>) {
    all.push(declared("array_agg", [Pattern::Element], Pattern::Array, collections::array));
    for string in [Type::Text, Type::Bytea] {
        let parameters = [string.clone().into(), string.clone().into()];
        all.push(declared("string_agg", parameters, string, collections::string));
    }
    all.extend([
        declared("json_agg", [Pattern::AsJson], Type::Json, collections::json),
        declared("jsonb_agg", [Pattern::AsJson], Type::Jsonb, collections::json),
        declared("json_object_agg", [Pattern::AsJson, Pattern::AsJson], Type::Json, collections::json),
        declared("jsonb_object_agg", [Pattern::AsJson, Pattern::AsJson], Type::Jsonb, collections::json),
    ]);
}

fn declare_ordered_sets(all: &mut Vec<Aggregate>) {
    use collections::ordered_set;
    let fraction = || Pattern::Exact(Type::Float8);
    let fractions = || Pattern::Exact(Type::Float8.array());
    let ordered_sets = [
        declared("mode", [Pattern::Element], Pattern::Element, ordered_set),
        declared("percentile_disc", [fraction(), Pattern::Element], Pattern::Element, ordered_set),
        declared("percentile_disc", [fractions(), Pattern::Element], Pattern::Array, ordered_set),
        declared("percentile_cont", [fraction(), Type::Float8.into()], Type::Float8, ordered_set),
        declared("percentile_cont", [fraction(), Type::Interval.into()], Type::Interval, ordered_set),
        declared("percentile_cont", [fractions(), Type::Float8.into()], Type::Float8.array(), ordered_set),
        declared(
            "percentile_cont",
            [fractions(), Type::Interval.into()],
            Type::Interval.array(),
            ordered_set,
        ),
    ];
    all.extend(ordered_sets.map(|aggregate| Aggregate { is_ordered_set: true, ..aggregate }));
}
