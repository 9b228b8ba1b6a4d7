//! Checking a call of a spatial function, and giving it all its arguments.

use kelir_core::arrow::datatypes::DataType;
use kelir_core::plugin::common::{DFSchema, ScalarValue};
use kelir_core::plugin::functions::Type;
use kelir_core::plugin::logical::{Expr, ExprSchemable, lit};
use kelir_core::{Error, Result};
use kelir_geometry::encoding::boxes::BoxType;
use kelir_geometry::{Crs, GeometryType};

use super::arguments::wrap;
use super::by_row::{is_call_by_row, require_one_crs};
use super::checks::require_lon_lat;
use super::contents::{Contents, by_code, common_type};
use super::context::BindContext;
use super::transforms::constant_srid;
use super::{Bound, curves, range, readers};
use crate::functions::{
    ANY_SRID, CrsRule, Function, Given, Kind, MAX_SRID, OnGeography, Role, SpatialFunction, best_overload,
    bound_call, find, named,
};

/// The value of an expression that is a literal, perhaps cast or negated, or the SRID of a column.
pub(super) fn constant(expr: &Expr) -> Option<ScalarValue> {
    match expr {
        Expr::Literal(value, _) => Some(value.clone()),
        Expr::Alias(alias) => constant(&alias.expr),
        Expr::Cast(cast) => constant(&cast.expr)?.cast_to(cast.field.data_type()).ok(),
        Expr::Negative(operand) => constant(operand)?.arithmetic_negate().ok(),
        call => bound_call(call)
            .filter(|(function, _)| function.name == "ST_SRID")
            .and_then(|(_, arguments)| constant(&arguments[1])),
    }
}

/// The value of a numeric constant of any type, which may be cast or negated. `None` for NULL.
pub fn constant_number(expr: &Expr) -> Option<f64> {
    match constant(expr).filter(|value| value.data_type().is_numeric())?.cast_to(&DataType::Float64) {
        Ok(ScalarValue::Float64(value)) => value,
        _ => None,
    }
}

fn not_for_geography(name: &str) -> Error {
    Error::Query(format!(
        "{name} works in the plane, and does not take geography: cast its argument ::geometry"
    ))
}

pub(super) struct Calls<'a> {
    pub schema: &'a DFSchema,
    pub context: &'a BindContext<'a>,
}

impl Calls<'_> {
    /// PostgreSQL's name for the type of `expr`.
    fn type_name(&self, expr: &Expr, contents: &Contents) -> Result<String> {
        let (_, field) = expr.to_field(self.schema)?;
        Ok(match contents.kind() {
            Some(kind) => {
                let name = kind.name();
                let brackets = if field.data_type().is_nested() { "[]" } else { "" };
                format!("{name}{brackets}")
            }
            None => Type::of_field(&field).to_string(),
        })
    }

    /// Turns text, bytes or a box into geometry in place, and returns its type.
    pub fn make_geometry(&self, expr: &mut Expr, contents: &Contents) -> Result<GeometryType> {
        require_one_crs(contents, "this cast or function")?;
        let data_type = expr.get_type(self.schema)?;
        if !Kind::Geometry.accepts(&data_type) {
            return Err(Error::Query(format!(
                "{} is {}, where geometry is needed",
                expr.human_display(),
                self.type_name(expr, contents)?
            )));
        }
        match contents {
            // As in PostGIS, a `box2d` has no SRID.
            Contents::Box(BoxType::Box2d, _) => {
                return self.make_geometry(expr, &Contents::Geometry(GeometryType::default()));
            }
            Contents::Box(BoxType::Box3d, _) => wrap(expr, "geometry(box3d)")?,
            _ => {}
        }
        if contents.geometry().is_some() || data_type.is_null() {
            if data_type != DataType::BinaryView {
                *expr = expr.clone().cast_to(&DataType::BinaryView, self.schema)?;
            }
            return Ok(contents.geometry().cloned().unwrap_or_default());
        }
        let reader =
            named(if Kind::Text.accepts(&data_type) { "ST_GeomFromText" } else { "ST_GeomFromWKB" })?;
        let (call, read) = self.complete(reader, vec![(expr.clone(), contents.clone())])?;
        *expr = call;
        let mut geometry = read.geometry().cloned().unwrap_or_default();
        geometry.is_geography = is_geography(contents);
        Ok(geometry)
    }

    pub fn cast(&self, (mut operand, contents): Bound, mut target: GeometryType) -> Result<Bound> {
        if contents.is_by_row() && target == GeometryType::default() {
            return Ok((operand, contents));
        }
        let mut own = self.make_geometry(&mut operand, &contents)?;
        target.crs = self.context.defined(target.crs);
        if target.is_geography {
            require_lon_lat(&own, "::geography")?;
            require_lon_lat(&target, "::geography")?;
            target.crs = target.crs.or_else(|| own.crs.as_ref().map(by_code)).or(Some(Crs::LON_LAT));
        }
        if readers::accept_crs(&mut operand, target.crs.as_ref()) {
            own.crs = None;
        }
        target.crs = common_type([&own, &target], "a cast")?.and_then(|common| common.crs);
        if target.is_geography && !own.is_geography {
            self.coerce_into_range(&mut operand)?;
        }
        Ok((operand, Contents::Geometry(target)))
    }

    pub fn function(&self, called: &SpatialFunction, mut arguments: Vec<Bound>) -> Result<Bound> {
        let mut use_spheroid = None;
        if !called.is_bound && has_geography(&arguments) {
            use_spheroid = take_use_spheroid(called.function, &mut arguments);
        }
        let function =
            if called.is_bound { called.function } else { self.resolve(called.function, &arguments)? };
        let is_geography = !readers::is_reader(function) && has_geography(&arguments);
        let function = match function.on_geography {
            OnGeography::Becomes(name) if use_spheroid == Some(false) => {
                named(&name.replace("Spheroid", "Sphere"))?
            }
            OnGeography::Becomes(name) if is_geography => named(name)?,
            OnGeography::Refused if is_geography => {
                return Err(not_for_geography(function.operator.unwrap_or(function.name)));
            }
            // `<->` is `ST_Distance`, so a query that has both measures once.
            _ if function.operator.is_some() && matches!(function.role, Role::Distance(_)) => {
                find(function.role)?
            }
            _ => function,
        };
        if let Some(implied) = function.implies
            && !arguments.iter().any(|(argument, _)| argument.is_volatile())
        {
            let (own, _) = self.complete(function, arguments.clone())?;
            let (implied, _) = self.complete(named(implied)?, arguments)?;
            return Ok((implied.and(own), Contents::Plain));
        }
        self.complete(function, arguments)
    }

    /// Binds the `arguments` of an aggregate or a window function in place, and returns the overload that they mean.
    pub fn over_rows(
        &self,
        called: &Function,
        arguments: &mut Vec<Expr>,
        operands: &[Contents],
    ) -> Result<(&'static Function, Contents)> {
        let written: Vec<Bound> = arguments.drain(..).zip(operands.iter().cloned()).collect();
        let function = self.resolve(called, &written)?;
        if function.on_geography == OnGeography::Refused && has_geography(&written) {
            return Err(not_for_geography(function.name));
        }
        let (all, contents) = self.all_arguments(function, written)?;
        for (argument, parameter) in all.into_iter().zip(function.parameters) {
            let wanted = parameter.kind.taken_as(&argument.get_type(self.schema)?);
            arguments.push(argument.cast_to(&wanted, self.schema)?);
        }
        Ok((function, contents))
    }

    fn resolve(&self, called: &Function, arguments: &[Bound]) -> Result<&'static Function> {
        let mut given = Vec::new();
        for (argument, contents) in arguments {
            let data_type = argument.get_type(self.schema)?;
            given.push(Given { data_type, literal: argument.as_literal(), spatial: contents.kind() });
        }
        if let Some(function) = best_overload(called.siblings(), &given) {
            return Ok(function);
        }
        let names = arguments.iter().map(|(argument, contents)| self.type_name(argument, contents));
        Err(called.mismatch(&names.collect::<Result<Vec<_>>>()?))
    }

    /// The bound call of `function`, with the arguments that were not `written` filled in.
    pub fn complete(&self, function: &'static Function, written: Vec<Bound>) -> Result<Bound> {
        if function.name == "ST_Transform" {
            return self.transform(function, written);
        }
        if is_call_by_row(function, &written) {
            return self.complete_by_row(function, written);
        }
        let (arguments, contents) = self.all_arguments(function, written)?;
        Ok((self.call(function, arguments)?, contents))
    }

    /// The expression that computes `function` of all its `arguments`.
    pub fn call(&self, function: &'static Function, mut arguments: Vec<Expr>) -> Result<Expr> {
        if matches!(function.role, Role::Predicate(_) | Role::Boxes(_) | Role::WithinDistance(_)) {
            self.allow_transform_on_server(function.role, &mut arguments)?;
        }
        Ok(match function.name {
            // The CRS is part of the type, so there is nothing left for ST_SetSRID to do.
            "ST_SetSRID" => arguments.swap_remove(0),
            "ST_HasArc" if let Some(answer) = curves::has_arc(&arguments[0]) => lit(answer),
            _ if readers::is_reader(function) => self.reading(function, arguments),
            _ => SpatialFunction::bound(function, arguments),
        })
    }

    /// An argument for each parameter, and the contents of the result.
    pub fn all_arguments(&self, function: &Function, written: Vec<Bound>) -> Result<(Vec<Expr>, Contents)> {
        written.iter().try_for_each(|(_, contents)| require_one_crs(contents, function.name))?;
        let first_crs = written.first().and_then(|(_, contents)| contents.types().first()?.crs.clone());
        let mut written = written.into_iter();
        let mut arguments = Vec::new();
        let mut input = GeometryType::default();
        let mut declared: Option<Option<Crs>> = None;
        for parameter in function.parameters {
            let wrong =
                |problem: String| Error::Query(format!("{}: {} {problem}", function.name, parameter.name));
            let (mut argument, contents) = match parameter.kind {
                Kind::SridOfInput => {
                    (lit(input.crs.as_ref().and_then(Crs::srid).unwrap_or(0)), Contents::Plain)
                }
                Kind::CrsOfInput => {
                    (lit(input.crs.as_ref().map(Crs::definition).unwrap_or_default()), Contents::Plain)
                }
                _ => match written.next() {
                    Some(argument) => argument,
                    None => (lit(parameter.default_value()?), Contents::Plain),
                },
            };
            read_quoted(&mut argument, parameter.kind);
            let mut own = self.pass(function, parameter.kind, &mut argument, &contents)?;
            // As in PostGIS, a `box2d` goes with geometry in any CRS.
            if parameter.kind == Kind::BOX2D && function.returns != Kind::BOX2D {
                own.crs = None;
            }
            input = common_type([&input, &own], function.name)?.unwrap_or_default();
            match (parameter.kind, constant_number(&argument)) {
                (Kind::Srid, _) => {
                    let srid = constant_srid(&argument)
                        .filter(|srid| *srid <= MAX_SRID)
                        .ok_or_else(|| wrong(format!("must be a constant of at most {MAX_SRID}")))?;
                    argument = lit(srid);
                    declared = Some(self.context.crs(srid));
                }
                (Kind::Count, Some(count @ 1.0..)) => argument = lit(count as i32),
                (Kind::Count, _) => {
                    return Err(wrong(format!(
                        "must be a constant of at least 1, but is {}",
                        argument.human_display()
                    )));
                }
                (Kind::Distance, Some(distance)) if distance < 0.0 => {
                    return Err(wrong(format!("must be zero or more, but is {distance}")));
                }
                _ => {}
            }
            arguments.push(argument);
        }
        self.check(function, &mut arguments, &input)?;
        if range::is_on_globe(function, &arguments) {
            arguments.iter_mut().for_each(range::remove_coercion);
        }
        let drops_crs = !function.returns.holds_geometry() && readers::ignores_crs(function);
        for (argument, parameter) in arguments.iter_mut().zip(function.parameters) {
            if !matches!(parameter.kind, Kind::Geometry | Kind::Geography) {
                continue;
            }
            if drops_crs || function.name == "ST_SetSRID" {
                readers::accept(argument, ANY_SRID);
            } else {
                readers::accept_crs(argument, input.crs.as_ref());
            }
        }
        let mut result = input;
        if readers::is_reader(function) {
            result.crs =
                self.context.defined(readers::bind(function, &mut arguments, declared.flatten(), first_crs));
        } else if let Some(crs) = declared {
            result.crs = crs;
        } else if let CrsRule::Fixed(srid) = function.crs {
            result.crs = Crs::from_srid(srid);
        }
        if function.returns == Kind::Geography || function.has_parameter(Kind::Geography) {
            result.is_geography = function.returns != Kind::Geometry;
        }
        if result.is_geography && function.returns.holds_geometry() {
            require_lon_lat(&result, "geography")?;
            result.crs.get_or_insert(Crs::LON_LAT);
        }
        Ok((arguments, Contents::of_result(function.returns, result)))
    }
}

/// Turns a quoted literal into the number or the boolean that a parameter of this `kind` takes.
pub(super) fn read_quoted(argument: &mut Expr, kind: Kind) {
    if let Some(value) = argument.as_literal().and_then(|quoted| kind.read(quoted)) {
        *argument = lit(value);
    }
}

/// Removes PostGIS's last argument `use_spheroid`, if it is a constant that chooses between two of our functions.
fn take_use_spheroid(function: &Function, arguments: &mut Vec<Bound>) -> Option<bool> {
    if !function.takes_use_spheroid() || arguments.len() != function.written().count() + 1 {
        return None;
    }
    let last = constant(&arguments.last()?.0)?;
    let ScalarValue::Boolean(Some(use_spheroid)) = Kind::Boolean.read(&last).unwrap_or(last) else {
        return None;
    };
    // Only distances have a function of their own for the sphere.
    if !use_spheroid && function.role == Role::Plain {
        return None;
    }
    arguments.pop();
    Some(use_spheroid)
}

fn is_geography(contents: &Contents) -> bool {
    contents.types().iter().any(|geometry| geometry.is_geography)
}

fn has_geography(arguments: &[Bound]) -> bool {
    arguments.iter().any(|(_, contents)| contents.kind() == Some(Kind::Geography))
}
