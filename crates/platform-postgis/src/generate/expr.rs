//! The allow-list of expressions. Each entry means on the server what it means in Kelir, and
//! the tests compare the two. Anything else gives `None`, and its operator runs elsewhere.

use kelir_core::arrow::datatypes::DataType;
use kelir_core::plugin::common::{DFSchema, ScalarValue};
use kelir_core::plugin::functions::comparison::ComparisonFunction;
use kelir_core::plugin::functions::{BoundFunction, CastFunction, INTERVAL_LENGTH, Type};
use kelir_core::plugin::logical::expr::{Case, Like, ScalarFunction};
use kelir_core::plugin::logical::{AggregateUDF, BinaryExpr, ExprSchemable, Operator, ScalarUDF};
use kelir_core::plugin::{Platform, Registry};
use kelir_core::{Expr, SortExpr};
use kelir_geometry::Geometry;

use super::compare::in_default_collation;
use super::{Shapes, Sql, Value};
use crate::connection::Capabilities;
use crate::indexes::with_keys;
use crate::wire::{Encoder, WireType};
use crate::{PostGis, ServerFunction};

const MAX_DEPTH: usize = 100;
const MAX_LIST: usize = 2000;

/// A bounding-box test repeats its operands, so nested predicates can still grow quickly.
const MAX_PIECES: usize = 20_000;

/// How a plugin's functions are written on the server. `None` means that it cannot run there.
pub trait Dialect: Send + Sync + 'static {
    /// A call of a scalar function.
    fn function(&self, function: &ScalarUDF, arguments: &[Value], generator: Generator<'_>) -> Option<Value>;

    /// A call of an aggregate function, with `filter` to be put right after its brackets.
    fn aggregate(
        &self,
        _function: &AggregateUDF,
        _arguments: &[Value],
        _filter: &Sql,
        _generator: Generator<'_>,
    ) -> Option<Value> {
        None
    }
}

/// A [`Dialect`] as a registry extension, which is where the generator looks for it.
pub struct Spelling(pub Box<dyn Dialect>);

/// Writes expressions for one server.
#[derive(Clone, Copy)]
pub struct Generator<'a> {
    pub(crate) postgis: &'a PostGis,
    pub(crate) registry: &'a Registry,
    pub(crate) was_declined: bool,
}

impl<'a> Generator<'a> {
    /// The server that it writes for.
    pub fn postgis(&self) -> &'a PostGis {
        self.postgis
    }

    /// Whether the query is a retry, and so must contain nothing that the server could [decline](Value::declining).
    pub fn was_declined(&self) -> bool {
        self.was_declined
    }

    /// `expr` over `columns`, which are those of `schema`; `None` if the server cannot compute it.
    pub fn value(&self, expr: &Expr, schema: &DFSchema, columns: &[Value]) -> Option<Value> {
        Scope { generator: *self, schema, columns, depth: 0 }.value(expr)
    }

    /// `expr` in a form that compares, sorts and groups as it does here.
    pub fn comparable(&self, expr: &Expr, schema: &DFSchema, columns: &[Value]) -> Option<Sql> {
        Scope { generator: *self, schema, columns, depth: 0 }.comparable(expr, false)
    }

    /// `key` in a form that sorts as it does here, and its direction.
    pub fn sort_key(
        &self,
        key: &SortExpr,
        schema: &DFSchema,
        columns: &[Value],
    ) -> Option<(Sql, &'static str)> {
        let direction = match (key.asc, key.nulls_first) {
            (true, false) => "ASC",
            (true, true) => "ASC NULLS FIRST",
            (false, true) => "DESC",
            (false, false) => "DESC NULLS LAST",
        };
        Some((Scope { generator: *self, schema, columns, depth: 0 }.sort_key(&key.expr)?, direction))
    }
}

#[derive(Clone, Copy)]
pub(super) struct Scope<'a> {
    pub generator: Generator<'a>,
    schema: &'a DFSchema,
    columns: &'a [Value],
    depth: usize,
}

pub(super) fn is_text(data_type: &DataType) -> bool {
    matches!(data_type, DataType::Utf8 | DataType::LargeUtf8 | DataType::Utf8View)
}

/// The integer types that the server has too, and so overflow at the same point.
pub(super) fn is_native_integer(data_type: &DataType) -> bool {
    matches!(data_type, DataType::Int16 | DataType::Int32 | DataType::Int64)
}

pub(crate) fn literal(value: &ScalarValue) -> Option<Sql> {
    let wire = WireType::of(&value.data_type())?;
    match value {
        _ if value.is_null() => Some(Sql::text(format!("NULL::{}", wire.name()))),
        // The server's text cannot hold a zero byte.
        _ if value.try_as_str().flatten().is_some_and(|text| text.contains('\0')) => None,
        _ => {
            Encoder::new(&value.to_array().ok()?).and_then(|encoder| encoder.first()).ok().map(Sql::parameter)
        }
    }
}

impl Scope<'_> {
    pub fn capabilities(&self) -> &Capabilities {
        &self.generator.postgis.server.capabilities
    }

    pub fn was_declined(&self) -> bool {
        self.generator.was_declined()
    }

    pub fn type_of(&self, expr: &Expr) -> Option<DataType> {
        Some(match expr.get_type(self.schema).ok()? {
            DataType::Dictionary(_, values) => *values,
            plain => plain,
        })
    }

    pub fn plain(&self, expr: &Expr) -> Option<Sql> {
        Some(self.value(expr)?.to_plain())
    }

    pub fn each(&self, exprs: &[Expr]) -> Option<Vec<Value>> {
        exprs.iter().map(|expr| self.value(expr)).collect()
    }

    pub fn value(&self, expr: &Expr) -> Option<Value> {
        let inner = Scope { depth: self.depth + 1, ..*self };
        let around =
            |template: &str, operand: &Expr| Some(Sql::fill(template, &[inner.value(operand)?.sql()]));
        let sql = match expr {
            _ if self.depth > MAX_DEPTH => return None,
            _ if let Some(test) = inner.case_comparison(expr) => test,
            Expr::Column(column) => {
                return self.columns.get(self.schema.maybe_index_of_column(column)?).cloned();
            }
            Expr::Alias(alias) => return inner.value(&alias.expr),
            Expr::Cast(cast) => return inner.cast(&cast.expr, cast.field.data_type()),
            Expr::ScalarFunction(_) if let Some(test) = inner.membership(expr) => test,
            Expr::ScalarFunction(call) => {
                let own = inner.function(call).filter(|value| value.sql().size() <= MAX_PIECES);
                return with_keys(own, expr, self.schema, self.columns);
            }
            Expr::AggregateFunction(call) => return inner.aggregate(call, &self.type_of(expr)?),
            Expr::Literal(value, _) => return self.constant(value),
            // A placeholder occurs only during planning, and is a literal by the time the statement is
            // written.
            Expr::Placeholder(_) => literal(&ScalarValue::try_new_null(&self.type_of(expr)?).ok()?)?,
            Expr::BinaryExpr(binary) => inner.binary(binary, &self.type_of(expr)?)?,
            Expr::Not(operand) => around("(NOT {0})", operand)?,
            Expr::IsNull(operand) | Expr::IsUnknown(operand) => around("({0} IS NULL)", operand)?,
            Expr::IsNotNull(operand) | Expr::IsNotUnknown(operand) => around("({0} IS NOT NULL)", operand)?,
            Expr::IsTrue(operand) => around("({0} IS TRUE)", operand)?,
            Expr::IsFalse(operand) => around("({0} IS FALSE)", operand)?,
            Expr::IsNotTrue(operand) => around("({0} IS NOT TRUE)", operand)?,
            Expr::IsNotFalse(operand) => around("({0} IS NOT FALSE)", operand)?,
            Expr::Negative(operand) if self.type_of(operand)?.is_numeric() => around("(- {0})", operand)?,
            Expr::InList(list) if (1..=MAX_LIST).contains(&list.list.len()) => {
                let operands: Vec<&Expr> = std::iter::once(&*list.expr).chain(&list.list).collect();
                let mut items = inner.comparands(&operands, false)?.into_iter();
                let subject = items.next()?;
                let template = if list.negated { "({0} NOT IN ({1}))" } else { "({0} IN ({1}))" };
                Sql::fill(template, &[&subject, &Sql::joined(items, ", ")])
            }
            Expr::Like(like) => inner.like(like)?,
            Expr::Case(case) => inner.case(case)?,
            _ => return None,
        };
        Some(Value::plain(sql))
    }

    fn constant(&self, value: &ScalarValue) -> Option<Value> {
        let may_be_untranslatable =
            !self.capabilities().is_utf8 && value.try_as_str().flatten().is_some_and(|text| !text.is_ascii());
        if may_be_untranslatable && self.was_declined() {
            return None;
        }
        let constant = Value::plain(literal(value)?);
        if let ScalarValue::BinaryView(Some(bytes)) = value
            && let Ok(geometry) = Geometry::from_wkb(bytes)
        {
            return Some(constant.with_shapes(Shapes::of_constant(&geometry)));
        }
        Some(constant)
    }

    fn binary(&self, BinaryExpr { left, op, right }: &BinaryExpr, result: &DataType) -> Option<Sql> {
        use Operator::*;
        let left_type = self.type_of(left)?;
        let right_type = self.type_of(right)?;
        let is_equivalent = match op {
            Eq | NotEq | IsDistinctFrom | IsNotDistinctFrom | Lt | LtEq | Gt | GtEq => {
                return self.comparison(left, *op, right);
            }
            Plus | Minus if matches!(result, DataType::Timestamp(..)) => {
                return self.shifted_instant(left, *op, right, result);
            }
            And | Or => true,
            StringConcat => is_text(&left_type) && is_text(&right_type),
            _ if !left_type.is_numeric() || !right_type.is_numeric() => false,
            _ if result.is_floating() && self.was_declined() => false,
            Plus | Minus | Multiply => {
                is_native_integer(result) || result.is_floating() || result.is_decimal()
            }
            // A float divided by zero is infinite here, and an error there.
            Divide if result.is_floating() => right
                .as_literal()
                .is_some_and(|divisor| ScalarValue::new_zero(&right_type).is_ok_and(|zero| *divisor > zero)),
            Divide | Modulo | BitwiseAnd | BitwiseOr => is_native_integer(result),
            _ => false,
        };
        if !is_equivalent {
            return None;
        }
        let sql = Sql::fill(&format!("({{0}} {op} {{1}})"), &[&self.plain(left)?, &self.plain(right)?]);
        Some(if result.is_floating() { sql.declinable() } else { sql })
    }

    fn like(&self, like: &Like) -> Option<Sql> {
        let pattern = like.pattern.as_literal()?.try_as_str()??;
        let is_equivalent = !like.case_insensitive && like.escape_char.is_none() && !pattern.ends_with('\\');
        let template = if like.negated { "({0} NOT LIKE {1})" } else { "({0} LIKE {1})" };
        let value = self.value(&like.expr)?;
        // A pattern sees the padding of a `char(n)` there too, and so its index can serve.
        let is_padded = value.native_type() == Some(&Type::Bpchar);
        let subject = if is_padded { value.sql().clone() } else { value.to_plain() };
        is_equivalent.then_some(Sql::fill(template, &[&subject, &self.plain(&like.pattern)?]))
    }

    fn case(&self, case: &Case) -> Option<Sql> {
        let mut parts = vec![Sql::text("CASE")];
        if let Some(subject) = &case.expr {
            parts.push(self.comparable(subject, false)?);
        }
        for (when, then) in &case.when_then_expr {
            parts.push(Sql::fill("WHEN {0} THEN {1}", &[&self.plain(when)?, &self.plain(then)?]));
        }
        if let Some(otherwise) = &case.else_expr {
            parts.push(Sql::fill("ELSE {0}", &[&self.plain(otherwise)?]));
        }
        Some(Sql::fill("({0} END)", &[&Sql::joined(parts, " ")]))
    }

    pub fn dialects(&self) -> impl Iterator<Item = &dyn Dialect> {
        self.generator.registry.extensions::<Spelling>().map(|spelling| &*spelling.0)
    }

    /// DataFusion's `greatest` or `least`.
    fn extreme(&self, call: &ScalarFunction) -> Option<Value> {
        let arguments =
            call.args.iter().map(|argument| self.comparable(argument, true)).collect::<Option<Vec<_>>>()?;
        let sql = Sql::fill(&format!("{}({{0}})", call.name()), &[&Sql::joined(arguments, ", ")]);
        // Otherwise the collation `C` would pass on to whatever reads the result.
        let has_collation = is_text(&self.type_of(call.args.first()?)?);
        Some(Value::plain(if has_collation { in_default_collation(&sql) } else { sql }))
    }

    fn function(&self, call: &ScalarFunction) -> Option<Value> {
        if let Some(function) = BoundFunction::of(&call.func) {
            return self.declared_call(function, &call.args);
        }
        if let Some(cast) = CastFunction::of(&call.func) {
            return self.declared_cast(cast, call.args.first()?);
        }
        if let Some(function) = ComparisonFunction::of(&call.func) {
            return self.key(function, &call.args);
        }
        if call.func == *INTERVAL_LENGTH {
            return self.interval_length(call.args.first()?);
        }
        if matches!(call.name(), "greatest" | "least") {
            return self.extreme(call);
        }
        let arguments = self.each(&call.args)?;
        if let Some(function) = ServerFunction::of(&call.func) {
            return function.inline(&self.generator.postgis.id(), &arguments);
        }
        if let Some(own) =
            self.dialects().find_map(|dialect| dialect.function(&call.func, &arguments, self.generator))
        {
            return Some(own);
        }
        let first = self.type_of(call.args.first()?)?;
        let name = match call.name() {
            "abs" if is_native_integer(&first) || first.is_floating() => "abs",
            name @ ("ceil" | "floor") if first == DataType::Float64 => name,
            "character_length" if first == DataType::Utf8 && self.capabilities().is_utf8 => "char_length",
            "starts_with" if is_text(&first) => "starts_with",
            "nullif" if self.comparable(&call.args[0], false).is_some() => "nullif",
            "coalesce" => "coalesce",
            "make_array" if !first.is_nested() && !first.is_binary() => {
                let items = Sql::joined(arguments.iter().map(Value::to_plain), ", ");
                return Some(Value::plain(Sql::fill("ARRAY[{0}]", &[&items])));
            }
            _ => return None,
        };
        let arguments = Sql::joined(arguments.iter().map(Value::to_plain), ", ");
        Some(Value::plain(Sql::fill(&format!("{name}({{0}})"), &[&arguments])))
    }
}
