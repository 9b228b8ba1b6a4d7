//! What a mapping sees of a function: which one is called, and with what.

use kelir_core::Expr;

use super::{Function, Kind, SpatialAggregate, bound_call, table};

/// The identity of one overload of a spatial function, for use as a key in a platform's table of spellings.
///
/// The name is the first one in the function reference: a call of `ST_GeomFromEWKT` has the identity of
/// `ST_GeomFromText`. The arity counts all of [`SpatialCall::arguments`], which can be more than a query
/// writes. [`FunctionId::all`] lists the identities that exist.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct FunctionId {
    name: &'static str,
    arity: usize,
    form: Form,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum Form {
    Scalar,
    Geography,
    Aggregate,
}

impl FunctionId {
    /// A scalar function.
    pub const fn scalar(name: &'static str, arity: usize) -> Self {
        Self { name, arity, form: Form::Scalar }
    }

    /// The overload that a scalar function has for `geography`, such as `ST_Area` in square metres.
    ///
    /// Where the overload has a name of its own, it is a [scalar](Self::scalar) of that name: `ST_Distance`
    /// on `geography` is bound to `ST_DistanceSpheroid`.
    pub const fn geography(name: &'static str, arity: usize) -> Self {
        Self { name, arity, form: Form::Geography }
    }

    /// An aggregate of one geometry.
    pub const fn aggregate(name: &'static str) -> Self {
        Self { name, arity: 1, form: Form::Aggregate }
    }

    /// Every declared scalar function and aggregate.
    pub fn all() -> impl Iterator<Item = Self> {
        table::all().map(Function::id).chain(SpatialAggregate::all().map(|aggregate| aggregate.id()))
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

/// A call of a spatial function or aggregate in a bound plan, which is what a mapping is given.
#[derive(Clone, Copy)]
pub struct SpatialCall<'a> {
    function: FunctionId,
    /// `None` for an aggregate, which takes and returns one geometry.
    declaration: Option<&'static Function>,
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
                Some(Self { function: aggregate.id(), declaration: None, arguments: &call.params.args })
            }
            _ => {
                let (function, arguments) = bound_call(expr)?;
                Some(Self { function: function.id(), declaration: Some(function), arguments })
            }
        }
    }

    /// The overload that is called.
    pub fn function(&self) -> FunctionId {
        self.function
    }

    /// All arguments, with defaults filled in. A geometry is WKB with no SRID, so functions that depend on
    /// the CRS, such as `ST_SRID`, `ST_Transform` and `ST_AsEWKT`, get it as one more argument at the end.
    pub fn arguments(&self) -> &'a [Expr] {
        self.arguments
    }

    /// Whether the argument at `position` is a geometry. Its Arrow type does not tell it from plain bytes.
    pub fn takes_geometry(&self, position: usize) -> bool {
        match self.declaration {
            Some(function) => function.parameters.get(position).is_some_and(|it| it.kind == Kind::Geometry),
            None => position == 0,
        }
    }

    /// Whether the result is a geometry.
    pub fn returns_geometry(&self) -> bool {
        self.declaration.is_none_or(|function| function.returns == Kind::Geometry)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn no_two_overloads_have_the_same_identity() {
        let mut seen = HashSet::new();
        for function in FunctionId::all() {
            assert!(seen.insert(function), "{function:?} is declared twice");
        }
    }
}
