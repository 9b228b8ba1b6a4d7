//! The declaration of a scalar function: its signature, its kernel, and what the binder and the optimizer
//! may assume. How a platform spells the function is in that platform's mapping.

use kelir_core::arrow::datatypes::DataType;
use kelir_core::plugin::common::ScalarValue;
use kelir_geometry::{Metric, PairTester, Predicate, Row};

use super::FunctionId;
use super::call::{Arguments, Output};
use super::parts;

/// As a [`Kind::SridOfInput`] of text or bytes: a value may name any SRID.
pub(crate) const ANY_SRID: i32 = -1;

/// The type of a parameter or a result.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Geometry,
    Float,
    /// A float in the units of the geometry, which as a constant must not be negative.
    Distance,
    Integer,
    /// An integer constant of at least 1.
    Count,
    Boolean,
    Text,
    Bytes,
    /// A constant number, or a name such as `'EPSG:3857'`.
    Srid,
    /// Not written by the caller: binding fills in the SRID of the first argument. For text or bytes,
    /// that is the SRID which a value may name.
    SridOfInput,
    /// As `SridOfInput`, but the definition of its CRS, which need not have a number.
    CrsOfInput,
    /// Only a result: a set of rows with a `path` and a `geom`, as PostGIS's `geometry_dump`. It is held as
    /// a list, which the planner unnests.
    Parts,
}

impl Kind {
    pub fn data_type(self) -> DataType {
        match self {
            Kind::Geometry | Kind::Bytes => DataType::BinaryView,
            Kind::Float | Kind::Distance => DataType::Float64,
            Kind::Integer | Kind::Count | Kind::Srid | Kind::SridOfInput => DataType::Int32,
            Kind::Boolean => DataType::Boolean,
            Kind::Text | Kind::CrsOfInput => DataType::Utf8,
            Kind::Parts => DataType::List(parts::item_field()),
        }
    }

    pub fn accepts(self, given: &DataType) -> bool {
        if let DataType::Dictionary(_, values) = given {
            return self.accepts(values);
        }
        given.is_null()
            || match self {
                Kind::Geometry => given.is_binary() || given.is_string(),
                Kind::Bytes => given.is_binary(),
                Kind::Float | Kind::Distance => given.is_numeric(),
                Kind::Integer | Kind::Count | Kind::SridOfInput => given.is_integer(),
                Kind::Srid => given.is_integer() || given.is_string(),
                Kind::Boolean => *given == DataType::Boolean,
                Kind::Text | Kind::CrsOfInput => given.is_string(),
                Kind::Parts => false,
            }
    }

    /// The number or the boolean that a quoted literal stands for, as a parameter of this kind.
    pub fn read(self, quoted: &ScalarValue) -> Option<ScalarValue> {
        let data_type = self.data_type();
        if !data_type.is_numeric() && self != Kind::Boolean {
            return None;
        }
        ScalarValue::from(quoted.try_as_str()??.trim()).cast_to(&data_type).ok()
    }

    pub fn holds_geometry(self) -> bool {
        matches!(self, Kind::Geometry | Kind::Parts)
    }

    pub fn is_set(self) -> bool {
        self == Kind::Parts
    }

    pub fn name(self) -> &'static str {
        match self {
            Kind::Geometry => "geometry",
            Kind::Float | Kind::Distance => "float",
            Kind::Integer | Kind::Count | Kind::Srid | Kind::SridOfInput => "integer",
            Kind::Boolean => "boolean",
            Kind::Text | Kind::CrsOfInput => "text",
            Kind::Bytes => "bytea",
            Kind::Parts => "setof geometry_dump",
        }
    }
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Parameter {
    pub name: &'static str,
    pub kind: Kind,
    /// As a number, which is cast to the parameter's type.
    pub default: Option<f64>,
}

impl Parameter {
    pub const fn or(self, default: f64) -> Self {
        Self { default: Some(default), ..self }
    }

    /// The default in the parameter's type, or NULL if there is none.
    pub fn default_value(&self) -> kelir_core::Result<ScalarValue> {
        Ok(ScalarValue::Float64(self.default).cast_to(&self.kind.data_type())?)
    }
}

/// Where a resulting geometry's CRS comes from, if no [`Kind::Srid`] argument sets it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum CrsRule {
    /// That of the geometry arguments.
    Inherited,
    /// What the first argument names within itself, as GeoJSON can, and else longitude and latitude.
    LonLat,
    /// What the first argument names within itself, as EWKT does.
    Embedded,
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

type Outcome = kelir_geometry::Result<Output>;

/// The kernel of a strict function sees no NULL.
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
    pub kernel: Kernel,
    pub crs: CrsRule,
    pub on_geography: OnGeography,
    pub role: Role,
    pub needs_geos: bool,
    /// Whether a NULL argument gives NULL.
    pub is_strict: bool,
}

impl Function {
    /// A strict function that refuses `geography`, and has no kernel yet.
    pub const fn new(
        name: &'static str,
        parameters: &'static [Parameter],
        returns: Kind,
        description: &'static str,
    ) -> Self {
        Self {
            name,
            aliases: &[],
            operator: None,
            parameters,
            returns,
            description,
            kernel: Kernel::Missing,
            crs: CrsRule::Inherited,
            on_geography: OnGeography::Refused,
            role: Role::Plain,
            needs_geos: false,
            is_strict: true,
        }
    }

    pub const fn row(self, kernel: fn(&Arguments<'_>) -> Outcome) -> Self {
        Self { kernel: Kernel::Row(kernel), ..self }
    }

    pub const fn geos(self, kernel: fn(&Arguments<'_>) -> Outcome) -> Self {
        Self { needs_geos: true, ..self.row(kernel) }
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

    pub const fn called_on_null(self) -> Self {
        Self { is_strict: false, ..self }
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

    pub fn id(&self) -> FunctionId {
        match self.name.strip_suffix("(geography)") {
            Some(name) => FunctionId::geography(name, self.parameters.len()),
            None => FunctionId::scalar(self.name, self.parameters.len()),
        }
    }

    /// A name with brackets is called only by the binder and the optimizer, as for [`OnGeography::Becomes`].
    pub fn is_callable(&self) -> bool {
        !self.name.contains('(')
    }

    /// The parameters that a caller writes.
    pub fn written(&self) -> impl Iterator<Item = &Parameter> {
        self.parameters
            .iter()
            .filter(|parameter| !matches!(parameter.kind, Kind::SridOfInput | Kind::CrsOfInput))
    }

    pub fn takes(&self, arguments: usize) -> bool {
        (self.written().filter(|parameter| parameter.default.is_none()).count()..=self.written().count())
            .contains(&arguments)
    }

    /// Whether a call on `geography` may end with one more argument, PostGIS's `use_spheroid`.
    pub fn takes_use_spheroid(&self) -> bool {
        let measures = self.returns == Kind::Float || matches!(self.role, Role::WithinDistance(_));
        measures && self.operator.is_none() && matches!(self.on_geography, OnGeography::Becomes(_))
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

    pub fn signature(&self) -> String {
        let shown = |parameter: &Parameter| match (parameter.default, parameter.kind) {
            (None, kind) => format!("{} {}", parameter.name, kind.name()),
            (Some(default), Kind::Boolean) => format!("{} boolean = {}", parameter.name, default != 0.0),
            (Some(default), kind) => format!("{} {} = {default}", parameter.name, kind.name()),
        };
        format!(
            "{}({})",
            self.name.split('(').next().unwrap_or_default(),
            self.written().map(shown).collect::<Vec<_>>().join(", ")
        )
    }
}
