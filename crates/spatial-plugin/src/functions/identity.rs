//! What a mapping sees of a function: which one is called, and with what.

use kelir_core::Expr;

use super::{Form, Function, Kind, SpatialAggregate, bound_call, table};

/// The identity of one overload of a spatial function, for use as a key in a platform's table of spellings.
///
/// The name is the first one in the function reference: a call of `ST_GeomFromEWKT` has the identity of
/// `ST_GeomFromText`. The arity counts all of [`SpatialCall::arguments`], which can be more than a query
/// writes. [`FunctionId::all`] lists the identities that exist.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct FunctionId {
    name: &'static str,
    arity: usize,
    family: Family,
    /// Its position among the overloads that agree in all else.
    overload: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum Family {
    Scalar,
    Geography,
    Aggregate,
    Window,
}

impl FunctionId {
    /// A scalar function.
    pub const fn scalar(name: &'static str, arity: usize) -> Self {
        Self { name, arity, family: Family::Scalar, overload: 0 }
    }

    /// The overload that a scalar function has for `geography`, such as `ST_Area` in square metres.
    ///
    /// Where the overload has a name of its own, it is a [scalar](Self::scalar) of that name: `ST_Distance`
    /// on `geography` is bound to `ST_DistanceSpheroid`.
    pub const fn geography(name: &'static str, arity: usize) -> Self {
        Self { name, arity, family: Family::Geography, overload: 0 }
    }

    /// An aggregate of one geometry.
    pub const fn aggregate(name: &'static str) -> Self {
        Self { name, arity: 1, family: Family::Aggregate, overload: 0 }
    }

    /// A later one of the overloads that have the same name and arity, counted from 0 as they are declared.
    pub const fn overload(self, overload: usize) -> Self {
        Self { overload, ..self }
    }

    /// Every declared function.
    pub fn all() -> impl Iterator<Item = Self> {
        table::all().map(Function::id)
    }

    /// The name in SQL, which overloads share.
    pub const fn name(self) -> &'static str {
        self.name
    }

    /// The number of arguments of a bound call.
    pub const fn arity(self) -> usize {
        self.arity
    }
}

impl Function {
    pub fn id(&self) -> FunctionId {
        let first = self.first_id();
        let earlier = table::all().take_while(|other| *other != self);
        first.overload(earlier.filter(|other| other.first_id() == first).count())
    }

    fn first_id(&self) -> FunctionId {
        let twin = self.name.strip_suffix("(geography)");
        let family = match self.form() {
            Form::Aggregate => Family::Aggregate,
            Form::Window => Family::Window,
            Form::Scalar if twin.is_some() || self.has_parameter(Kind::Geography) => Family::Geography,
            Form::Scalar => Family::Scalar,
        };
        FunctionId { name: twin.unwrap_or(self.name), arity: self.parameters.len(), family, overload: 0 }
    }
}

/// A call of a spatial function or aggregate in a bound plan, which is what a mapping is given.
#[derive(Clone, Copy)]
pub struct SpatialCall<'a> {
    function: &'static Function,
    arguments: &'a [Expr],
}

impl<'a> SpatialCall<'a> {
    /// The call that `expr` is, under any alias. An aggregate's `DISTINCT`, `FILTER` and `ORDER BY` are
    /// left in `expr`.
    pub fn of(expr: &'a Expr) -> Option<Self> {
        match expr {
            Expr::Alias(alias) => Self::of(&alias.expr),
            Expr::AggregateFunction(call) => {
                let aggregate = call.func.inner().downcast_ref::<SpatialAggregate>()?;
                Some(Self { function: aggregate.function, arguments: &call.params.args })
            }
            _ => {
                let (function, arguments) = bound_call(expr)?;
                Some(Self { function, arguments })
            }
        }
    }

    /// The overload that is called.
    pub fn function(&self) -> FunctionId {
        self.function.id()
    }

    /// All arguments, with defaults filled in. A geometry is WKB with no SRID, so functions that depend on
    /// the CRS, such as `ST_SRID` and `ST_AsEWKT`, get it as one more argument at the end. `ST_Transform` gets
    /// the definitions of its source and its target.
    pub fn arguments(&self) -> &'a [Expr] {
        self.arguments
    }

    /// Whether the argument at `position` is a geometry. Its Arrow type does not tell it from plain bytes.
    pub fn takes_geometry(&self, position: usize) -> bool {
        self.function.parameters.get(position).is_some_and(|parameter| parameter.kind.is_wkb())
    }

    /// Whether the result is a geometry.
    pub fn returns_geometry(&self) -> bool {
        self.function.returns.is_wkb()
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn no_two_overloads_take_the_same_arguments() {
        let mut seen = HashSet::new();
        for function in table::all() {
            let kinds = Vec::from_iter(function.written().map(|parameter| parameter.kind.name()));
            assert!(seen.insert((function.name, kinds)), "{} is declared twice", function.signature());
        }
    }
}
