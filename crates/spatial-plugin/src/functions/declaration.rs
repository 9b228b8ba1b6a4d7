//! The declaration of a function: its signature, its kernel, and what the binder and the optimizer may assume.
//! How a platform spells the function is in that platform's mapping.

use kelir_geometry::{Metric, PairTester, Predicate, Row};

use super::arguments::{Arguments, Rows};
use super::cost_class::CostClass;
use super::kind::Kind;
use super::oracle::Oracle;
use super::output::Output;
use super::signature::{DefaultValue, Parameter};

/// Where a resulting geometry's CRS comes from, if no [`Kind::Srid`] argument sets it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum CrsRule {
    /// That of the geometry arguments.
    Inherited,
    /// What the first argument names within itself, as GeoJSON can, and else longitude and latitude.
    LonLat,
    /// What the first argument names within itself, as EWKT does.
    Embedded,
    /// Always this SRID, or no CRS for 0.
    Fixed(i32),
}

/// What a call means when an argument is `geography`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum OnGeography {
    Refused,
    /// The function does not depend on how edges run.
    Same,
    /// The function of this name is meant.
    Becomes(&'static str),
    /// The arguments are always longitude and latitude.
    Native,
}

/// What the optimizer may know of a function.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Plain,
    Predicate(Predicate),
    /// The predicate between the float boxes of the geometries.
    Boxes(Predicate),
    Distance(Metric),
    WithinDistance(Metric),
    Nearest,
}

/// How SQL calls a function.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Form {
    /// On each row.
    Scalar,
    /// On each group.
    Aggregate,
    /// With `OVER`.
    Window,
}

pub(super) type Outcome = kelir_geometry::Result<Output>;

/// One result for each row.
pub(super) type Outcomes = kelir_geometry::Result<Vec<Output>>;

/// A kernel for one row sees NULL only where it is the default, or if the function is called on NULL.
#[derive(Clone, Copy)]
pub(crate) enum Kernel {
    Row(fn(&Arguments<'_>) -> Outcome),
    /// For two geometries, which are prepared once however many rows repeat them.
    Pair(fn(&mut PairTester, Row<'_>, Row<'_>, &Arguments<'_>) -> Outcome),
    /// The first argument's bytes, if `unchanged` holds for all; otherwise `each` row.
    Relabel {
        unchanged: fn(&[u8]) -> bool,
        each: fn(&Arguments<'_>) -> Outcome,
    },
    /// For all rows of a batch, of which there is at least one. Its results for rows with NULL are ignored.
    Batch(fn(&Rows<'_>) -> Outcomes),
    /// As `Batch`, for all rows of a window's partition, in its order.
    Window(fn(&Rows<'_>) -> Outcomes),
    /// For the rows of a group whose first argument is not NULL, in `ORDER BY` order. There is at least one,
    /// unless the function is called on NULL.
    Aggregate(fn(&Rows<'_>) -> Outcome),
    /// Only another platform can compute the function.
    Missing,
}

#[derive(Clone, Copy)]
pub(crate) struct Function {
    pub name: &'static str,
    pub aliases: &'static [&'static str],
    /// The binary operator that calls it.
    pub operator: Option<&'static str>,
    pub parameters: &'static [Parameter],
    pub returns: Kind,
    pub description: &'static str,
    /// What follows `SELECT` in a query on constants that calls it.
    pub example: &'static str,
    pub kernel: Kernel,
    pub crs: CrsRule,
    pub on_geography: OnGeography,
    pub role: Role,
    pub needs_geos: bool,
    /// Only where the default of [`Function::cost_class`] is wrong.
    pub cost: Option<CostClass>,
    /// Whether any NULL argument gives NULL.
    pub is_strict: bool,
    pub is_called_on_null: bool,
    /// Whether equal arguments can give different results.
    pub is_volatile: bool,
    /// Whether it depends only on bounding boxes, and so can take the diagonal of a `box3d`.
    pub is_of_bounds: bool,
    /// The predicate that holds wherever this one does, and that an index can answer.
    pub implies: Option<&'static str>,
    /// Whether an aggregate depends on the order of its rows.
    pub uses_order: bool,
    /// Whether an aggregate's result for some rows can stand for them, so that they need not be kept.
    pub is_folding: bool,
    pub oracle: Oracle,
}

impl Function {
    /// A function with no kernel yet. It refuses `geography` unless a parameter has that kind.
    pub const fn new(
        name: &'static str,
        parameters: &'static [Parameter],
        returns: Kind,
        description: &'static str,
    ) -> Self {
        let mut on_geography = OnGeography::Refused;
        let mut is_strict = true;
        let mut rest = parameters;
        while let [parameter, others @ ..] = rest {
            if matches!(parameter.kind, Kind::Geography) {
                on_geography = OnGeography::Native;
            }
            is_strict &= !matches!(parameter.default, Some(DefaultValue::Null));
            rest = others;
        }
        Self {
            name,
            aliases: &[],
            operator: None,
            parameters,
            returns,
            description,
            example: "",
            kernel: Kernel::Missing,
            crs: CrsRule::Inherited,
            on_geography,
            role: Role::Plain,
            needs_geos: false,
            cost: None,
            is_strict,
            is_called_on_null: false,
            is_volatile: false,
            is_of_bounds: false,
            implies: None,
            uses_order: true,
            is_folding: false,
            oracle: Oracle::EXACT,
        }
    }

    pub const fn row(self, kernel: fn(&Arguments<'_>) -> Outcome) -> Self {
        Self { kernel: Kernel::Row(kernel), ..self }
    }

    pub const fn geos(self, kernel: fn(&Arguments<'_>) -> Outcome) -> Self {
        self.row(kernel).with_geos()
    }

    pub const fn pair(
        self,
        kernel: fn(&mut PairTester, Row<'_>, Row<'_>, &Arguments<'_>) -> Outcome,
    ) -> Self {
        Self { kernel: Kernel::Pair(kernel), ..self }
    }

    pub const fn relabel(self, unchanged: fn(&[u8]) -> bool, each: fn(&Arguments<'_>) -> Outcome) -> Self {
        Self { kernel: Kernel::Relabel { unchanged, each }, ..self }
    }

    pub const fn batch(self, kernel: fn(&Rows<'_>) -> Outcomes) -> Self {
        Self { kernel: Kernel::Batch(kernel), ..self }
    }

    pub const fn window(self, kernel: fn(&Rows<'_>) -> Outcomes) -> Self {
        Self { kernel: Kernel::Window(kernel), ..self }
    }

    pub const fn aggregate(self, kernel: fn(&Rows<'_>) -> Outcome) -> Self {
        Self { kernel: Kernel::Aggregate(kernel), ..self }
    }

    pub const fn unordered(self) -> Self {
        Self { uses_order: false, ..self }
    }

    /// Only for an aggregate of one geometry that gives a geometry or a box.
    pub const fn folding(self) -> Self {
        Self { is_folding: true, ..self.unordered() }
    }

    pub const fn with_geos(self) -> Self {
        Self { needs_geos: true, ..self }
    }

    pub const fn costing(self, class: CostClass) -> Self {
        Self { cost: Some(class), ..self }
    }

    pub const fn called_on_null(self) -> Self {
        Self { is_strict: false, is_called_on_null: true, ..self }
    }

    pub const fn volatile(self) -> Self {
        Self { is_volatile: true, ..self }
    }

    pub const fn of_bounds(self) -> Self {
        Self { is_of_bounds: true, ..self }
    }

    pub const fn implies(self, predicate: &'static str) -> Self {
        Self { implies: Some(predicate), ..self }
    }

    pub const fn example(self, example: &'static str) -> Self {
        Self { example, ..self }
    }

    pub const fn also(self, aliases: &'static [&'static str]) -> Self {
        Self { aliases, ..self }
    }

    pub const fn operator(self, symbol: &'static str) -> Self {
        Self { operator: Some(symbol), ..self }
    }

    pub const fn crs(self, crs: CrsRule) -> Self {
        Self { crs, ..self }
    }

    pub const fn geography(self, on_geography: OnGeography) -> Self {
        Self { on_geography, ..self }
    }

    pub const fn role(self, role: Role) -> Self {
        Self { role, ..self }
    }

    pub fn form(&self) -> Form {
        match self.kernel {
            Kernel::Aggregate(_) => Form::Aggregate,
            Kernel::Window(_) => Form::Window,
            _ => Form::Scalar,
        }
    }

    /// A name with brackets is called only by the binder and the optimizer, as for [`OnGeography::Becomes`].
    pub fn is_callable(&self) -> bool {
        !self.name.contains('(')
    }

    /// Why this process cannot compute it, if it cannot.
    pub fn unavailable(&self) -> Option<String> {
        match self.kernel {
            Kernel::Missing if self.role != Role::Nearest => {
                Some(format!("{} runs only on PostGIS: attach a server", self.name))
            }
            _ if self.needs_geos && !kelir_geometry::geos::AVAILABLE => {
                Some(kelir_geometry::GeometryError::NeedsGeos(self.name.into()).to_string())
            }
            _ => None,
        }
    }
}
