//! A server's function as a plan holds it.

use std::sync::Arc;

use kelir_core::arrow::datatypes::{DataType, Field, FieldRef};
use kelir_core::plugin::Routine;
use kelir_core::plugin::common;
use kelir_core::plugin::common::tree_node::TreeNode;
use kelir_core::plugin::functions::{self, Type};
use kelir_core::plugin::logical::{
    ColumnarValue, ReturnFieldArgs, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility,
};
use kelir_core::{Error, Expr, PlatformId, Result, sqlstate};
use kelir_geometry::{Crs, GeometryType};

use crate::wire::WireType;
use crate::{Sql, Value};

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Parameter {
    pub name: String,
    pub sql_type: Type,
    /// The server's name for the type, as SQL. `None` where a value needs no cast.
    pub cast: Option<String>,
}

/// One way to call a function. Each number of defaults that a call leaves out is an overload of its own.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Overload {
    pub server: PlatformId,
    /// Qualified, and quoted where needed.
    pub name: String,
    pub parameters: Vec<Parameter>,
    pub is_variadic: bool,
    /// For a set, the type of one row.
    pub returns: Type,
    pub returns_set: bool,
    /// The error for a call, if Kelir makes none. It stays an overload so that a call cannot fall to another.
    pub refusal: Option<String>,
}

/// `None` unless `sql_type` is `geometry` or `geography`.
pub(crate) fn geometry_type(sql_type: &Type) -> Option<GeometryType> {
    if let Type::Other(field) = sql_type { GeometryType::from_metadata(field.metadata()) } else { None }
}

impl Overload {
    /// Whether the two differ at most in `geometry` and `geography`.
    ///
    /// SQL's binder takes some geography for geometry, such as a result of `ST_SetSRID`, so its choice is not final.
    fn looks_like(&self, other: &Self) -> bool {
        let name =
            |own: &Type| if geometry_type(own).is_some() { "geometry".to_owned() } else { own.to_string() };
        let outline = |overload: &Self| {
            let types = overload.parameters.iter().map(|parameter| &parameter.sql_type);
            Vec::from_iter(types.chain([&overload.returns]).map(|own| (name(own), own.data_type())))
        };
        self.returns_set == other.returns_set && outline(self) == outline(other)
    }

    /// As on the server, geometry may become geography but not the other way.
    fn takes(&self, arguments: &[Option<GeometryType>]) -> bool {
        self.parameters.iter().zip(arguments).all(|(parameter, given)| {
            let is_geography = given.as_ref().is_some_and(|given| given.is_geography);
            !is_geography || geometry_type(&parameter.sql_type).is_some_and(|own| own.is_geography)
        })
    }

    pub fn check(&self) -> Result<()> {
        match &self.refusal {
            Some(reason) => Err(Error::Query(reason.clone()).with_sqlstate(sqlstate::FEATURE_NOT_SUPPORTED)),
            None => Ok(()),
        }
    }
}

/// A call of a function that only a server has. A plugin for geometry must [bind](Self::bind) it.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct ServerFunction {
    pub(super) overload: Arc<Overload>,
    /// The overloads among which binding chooses, in the order of preference.
    candidates: Vec<Arc<Overload>>,
    signature: Signature,
    result: Type,
    /// The SRID of each argument, once it is bound.
    argument_srids: Vec<i32>,
    /// The SRID that geometry in the result must have. `None` allows any.
    result_srid: Option<i32>,
    /// Whether the expression around the call has fixed `result_srid`.
    is_settled: bool,
}

impl ServerFunction {
    /// What SQL's binder chooses from. `overloads` are in the order of preference.
    pub(crate) fn routines(overloads: Vec<Overload>) -> Vec<Routine> {
        let overloads: Vec<_> = overloads.into_iter().map(Arc::new).collect();
        let routine = |overload: &Arc<Overload>| {
            let candidates = overloads.iter().filter(|other| other.looks_like(overload)).cloned().collect();
            let function = Self::new(overload.clone(), candidates);
            let parameters = overload.parameters.iter().map(|parameter| functions::Parameter {
                name: parameter.name.clone().into(),
                pattern: parameter.sql_type.clone().into(),
                default: None,
            });
            let signature = functions::Signature {
                parameters: parameters.collect(),
                is_variadic: overload.is_variadic,
                returns: function.result.clone().into(),
                returns_set: overload.returns_set,
            };
            Routine { signature, function: Arc::new(function.into()) }
        };
        overloads.iter().map(routine).collect()
    }

    fn new(overload: Arc<Overload>, candidates: Vec<Arc<Overload>>) -> Self {
        let row = overload.returns.clone();
        let signature = if overload.parameters.is_empty() {
            Signature::nullary(Volatility::Stable)
        } else {
            Signature::user_defined(Volatility::Stable)
        };
        Self {
            result: if overload.returns_set { row.array() } else { row },
            overload,
            candidates,
            signature,
            argument_srids: Vec::new(),
            result_srid: Some(0),
            is_settled: false,
        }
    }

    /// `function`, if it is one of these.
    pub fn of(function: &ScalarUDF) -> Option<&Self> {
        function.inner().downcast_ref()
    }

    pub(super) fn called_by(expr: &Expr) -> Option<&Self> {
        if let Expr::ScalarFunction(call) = expr { Self::of(&call.func) } else { None }
    }

    /// Whether the parameter at `position` is `geometry` or `geography`.
    pub fn takes_geometry(&self, position: usize) -> bool {
        let parameter = self.overload.parameters.get(position);
        parameter.is_some_and(|parameter| geometry_type(&parameter.sql_type).is_some())
    }

    /// The type of its result. A set is an array.
    pub fn result(&self) -> &Type {
        &self.result
    }

    /// Chooses between `geometry` and `geography` by the type of each argument that is one of those.
    ///
    /// Also returns the CRS that is assumed for the result: the one that it declares, or else that of the arguments.
    pub fn bind(&self, arguments: &[Option<GeometryType>]) -> Result<(Self, Option<Crs>)> {
        let Some(overload) = self.candidates.iter().find(|overload| overload.takes(arguments)) else {
            let message = format!("{} does not take geography: cast its argument ::geometry", self.name());
            return Err(Error::Query(message).with_sqlstate(sqlstate::UNDEFINED_FUNCTION));
        };
        overload.check()?;
        let mut bound = Self::new(overload.clone(), self.candidates.clone());
        let mut first_crs = None;
        for (parameter, given) in overload.parameters.iter().zip(arguments) {
            let mut crs = given.as_ref().and_then(|given| given.crs.clone());
            if geometry_type(&parameter.sql_type).is_some_and(|own| own.is_geography) {
                if crs.as_ref().is_some_and(|crs| crs.is_lon_lat() == Some(false)) {
                    return Err(Error::Query(format!(
                        "{} takes geography, which is longitude and latitude: use ST_Transform(geom, 4326)",
                        self.name()
                    )));
                }
                crs = crs.filter(|crs| crs.srid().is_some()).or(Some(Crs::LON_LAT));
            }
            bound.argument_srids.push(crs.as_ref().and_then(Crs::srid).unwrap_or(0));
            first_crs = first_crs.or(crs);
        }
        let results: Vec<GeometryType> = match &overload.returns {
            Type::Record(fields) => fields.iter().filter_map(|(_, own)| geometry_type(own)).collect(),
            single => Vec::from_iter(geometry_type(single)),
        };
        let mut crs = results.iter().find_map(|result| result.crs.clone()).or(first_crs);
        if results.iter().any(|result| result.is_geography) {
            crs = crs.filter(|crs| crs.is_lon_lat() != Some(false)).or(Some(Crs::LON_LAT));
        }
        bound.result_srid = Some(crs.as_ref().and_then(Crs::srid).unwrap_or(0));
        Ok((bound, crs))
    }

    /// The same call, whose result must have `srid`, or may have any if that is `None`. Only the innermost expression
    /// around a call can set this.
    pub fn expecting(&self, srid: Option<i32>) -> Option<Self> {
        (!self.is_settled).then(|| Self { result_srid: srid, is_settled: true, ..self.clone() })
    }

    /// The call as SQL. `None` if it takes geometry and is not bound.
    pub(super) fn spell(&self, arguments: &[Value]) -> Option<Sql> {
        let mut written = Vec::new();
        for (i, (parameter, value)) in self.overload.parameters.iter().zip(arguments).enumerate() {
            let sql = match geometry_type(&parameter.sql_type) {
                Some(own) if own.is_geography => value.to_geography(*self.argument_srids.get(i)?),
                Some(_) => value.to_geometry(*self.argument_srids.get(i)?),
                None if value.native_type() == Some(&parameter.sql_type) => value.sql().clone(),
                None => value.to_plain(),
            };
            written.push(match &parameter.cast {
                Some(cast) => Sql::fill("({0})::{1}", &[&sql, &Sql::text(cast)]),
                None => sql,
            });
        }
        let call = Sql::fill("{0}({1})", &[&Sql::text(self.name()), &Sql::joined(written, ", ")]);
        Some(call.read_only())
    }

    /// The result, or a field of it, which has the type `own` or a domain of that. `None` for a record.
    pub(super) fn result_value(&self, sql: &Sql, own: &Type) -> Option<Value> {
        if geometry_type(own).is_some() {
            return Some(Value::of_unknown_srid(sql, self.result_srid));
        }
        Some(match own.item().unwrap_or(own) {
            // This type may be off the search path.
            Type::Citext => Value::plain(Value::of_type(sql.clone(), own).to_plain()),
            item if item.is_held_as_text() => {
                Value::of_type(Sql::fill("({0})::{1}", &[sql, &Sql::text(own.to_string())]), own)
            }
            _ => {
                let wire = WireType::of(&own.data_type())?;
                Value::plain(Sql::fill("({0})::{1}", &[sql, &Sql::text(wire.name())]))
            }
        })
    }

    /// The call inside a statement for `server`, if it can be written there.
    pub(crate) fn inline(&self, server: &PlatformId, arguments: &[Value]) -> Option<Value> {
        if self.overload.server != *server || self.overload.returns_set {
            return None;
        }
        self.result_value(&self.spell(arguments)?, &self.result)
    }

    /// Why the call fails in an operator that neither runs on its server nor sends it the arguments.
    pub(super) fn misplaced(&self) -> String {
        format!(
            "{} runs only on its server, which cannot call it in this place: call it in the select list of a subquery",
            self.name()
        )
    }
}

pub(super) fn has_call(expr: &Expr) -> bool {
    expr.exists(|part| Ok(ServerFunction::called_by(part).is_some())).unwrap_or(false)
}

impl ScalarUDFImpl for ServerFunction {
    fn name(&self) -> &str {
        &self.overload.name
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn coerce_types(&self, given: &[DataType]) -> common::Result<Vec<DataType>> {
        // It is refused once its type is asked for, where DataFusion does not bury the message.
        if self.overload.is_variadic {
            return Ok(given.to_vec());
        }
        Ok(self.overload.parameters.iter().map(|parameter| parameter.sql_type.data_type()).collect())
    }

    fn return_type(&self, _: &[DataType]) -> common::Result<DataType> {
        self.overload.check()?;
        Ok(self.result.data_type())
    }

    fn return_field_from_args(&self, _: ReturnFieldArgs) -> common::Result<FieldRef> {
        let mut field = Field::new(self.name(), self.return_type(&[])?, true);
        if geometry_type(&self.result).is_some() {
            field.set_metadata(GeometryType::default().to_metadata());
        }
        Ok(Arc::new(field))
    }

    /// Constant folding and sampling get here too, and leave the call as it is.
    fn invoke_with_args(&self, _: ScalarFunctionArgs) -> common::Result<ColumnarValue> {
        Err(Error::Query(self.misplaced()).into())
    }
}
