//! Expressions over a table's columns, in a form that is the same for the server's text and for Kelir's plan.

use kelir_core::Expr;
use kelir_core::arrow::datatypes::{DataType, TimeUnit};
use kelir_core::plugin::common::{Column, ScalarValue};
use kelir_core::plugin::functions::comparison::{ComparisonFunction, ComparisonKind};
use kelir_core::plugin::functions::{BoundFunction, CastFunction, Type, is_relabelling};
use kelir_core::plugin::logical::BinaryExpr;
use kelir_core::plugin::logical::expr::ScalarFunction;

const MAX_DEPTH: usize = 32;

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Term {
    /// By its position in the table.
    Column(usize),
    /// A number, or a time in microseconds.
    Number(f64),
    Text(String),
    /// Any other constant. No index has one, so it matches nothing.
    Unknown,
    /// A function, an operator or a cast such as `::date`, named in lower case.
    Call(String, Vec<Term>),
}

/// Gives the term for a column of a plan.
type Resolver<'a> = &'a dyn Fn(&Column) -> Option<Term>;

impl Term {
    /// A call in its normal form. A comparison has its constant on the right.
    pub fn call(name: &str, mut arguments: Vec<Term>) -> Self {
        let mirrored = match name {
            "=" | "<>" => Some(name),
            "<" => Some(">"),
            "<=" => Some(">="),
            ">" => Some("<"),
            ">=" => Some("<="),
            _ => None,
        };
        if let Some(mirrored) = mirrored
            && matches!(&arguments[..], [left, right] if left.is_constant() && !right.is_constant())
        {
            arguments.reverse();
            return Self::call(mirrored, arguments);
        }
        match (name, &arguments[..]) {
            ("=", [flag, Term::Text(value)]) if value == "true" => flag.clone(),
            ("=", [flag, Term::Text(value)]) if value == "false" => Self::call("not", vec![flag.clone()]),
            _ => Term::Call(name.to_owned(), arguments),
        }
    }

    pub fn cast(self, type_name: &str) -> Self {
        Term::Call(format!("::{type_name}"), vec![self])
    }

    /// `self IN (items)`.
    pub fn one_of(&self, items: Vec<Term>) -> Self {
        Self::call("or", items.into_iter().map(|item| Self::call("=", vec![self.clone(), item])).collect())
    }

    pub fn as_call(&self) -> Option<(&str, &[Term])> {
        match self {
            Term::Call(name, arguments) => Some((name.as_str(), arguments.as_slice())),
            _ => None,
        }
    }

    pub fn is_constant(&self) -> bool {
        match self {
            Term::Column(_) => false,
            Term::Call(_, arguments) => arguments.iter().all(Term::is_constant),
            _ => true,
        }
    }

    /// The instant that `value` is or spells.
    pub fn of_time(value: &ScalarValue) -> Option<Self> {
        match value.cast_to(&DataType::Timestamp(TimeUnit::Microsecond, None)).ok()? {
            ScalarValue::TimestampMicrosecond(Some(instant), _) => Some(Term::Number(instant as f64)),
            _ => None,
        }
    }

    /// `None` if `expr` has a part that no index is matched with.
    pub fn of_expr(expr: &Expr, resolve: Resolver<'_>) -> Option<Self> {
        Converter { resolve, depth: 0 }.term(expr)
    }

    fn of_literal(value: &ScalarValue) -> Option<Self> {
        match value {
            ScalarValue::Boolean(flag) => flag.map(|flag| Term::Text(flag.to_string())),
            _ if matches!(value.data_type(), DataType::Date32 | DataType::Timestamp(..)) => {
                Self::of_time(value)
            }
            _ if value.data_type().is_numeric() => match value.cast_to(&DataType::Float64).ok()? {
                ScalarValue::Float64(number) => number.map(Term::Number),
                _ => None,
            },
            _ => Some(Term::Text(value.try_as_str()??.to_owned())),
        }
    }
}

#[derive(Clone, Copy)]
struct Converter<'a> {
    resolve: Resolver<'a>,
    depth: usize,
}

impl Converter<'_> {
    fn each<'e>(self, exprs: impl IntoIterator<Item = &'e Expr>) -> Option<Vec<Term>> {
        exprs.into_iter().map(|expr| self.term(expr)).collect()
    }

    fn term(self, expr: &Expr) -> Option<Term> {
        let inner = Self { depth: self.depth + 1, ..self };
        let unary = |name: &str, operand: &Expr| Some(Term::call(name, vec![inner.term(operand)?]));
        match expr {
            _ if self.depth > MAX_DEPTH => None,
            Expr::Literal(value, _) => Some(Term::of_literal(value).unwrap_or(Term::Unknown)),
            _ if !expr.any_column_refs() => Some(Term::Unknown),
            Expr::Column(column) => (self.resolve)(column),
            Expr::Alias(alias) => inner.term(&alias.expr),
            Expr::Cast(cast) => match cast.field.data_type() {
                // These only change how Arrow holds the value.
                DataType::Timestamp(..) | DataType::Utf8 | DataType::Utf8View | DataType::BinaryView => {
                    inner.term(&cast.expr)
                }
                DataType::Float64 => Some(inner.term(&cast.expr)?.cast("double precision")),
                DataType::Int64 => Some(inner.term(&cast.expr)?.cast("bigint")),
                _ => None,
            },
            Expr::BinaryExpr(binary) => inner.binary(binary),
            Expr::ScalarFunction(call) => inner.function(call),
            Expr::InList(list) if !list.negated => {
                Some(inner.term(&list.expr)?.one_of(inner.each(&list.list)?))
            }
            Expr::Like(like) if !like.negated && !like.case_insensitive => {
                Some(Term::call("~~", inner.each([&*like.expr, &*like.pattern])?))
            }
            Expr::Not(operand) => unary("not", operand),
            Expr::Negative(operand) => unary("-", operand),
            Expr::IsNull(operand) => unary("is null", operand),
            Expr::IsNotNull(operand) => unary("is not null", operand),
            Expr::IsTrue(operand) => unary("is true", operand),
            _ => None,
        }
    }

    fn binary(self, BinaryExpr { left, op, right }: &BinaryExpr) -> Option<Term> {
        let operands = match &**left {
            // `compare(a, b) < 0` stands for `a < b`.
            Expr::ScalarFunction(call)
                if ComparisonFunction::of(&call.func)
                    .is_some_and(|it| it.kind == ComparisonKind::Compare) =>
            {
                self.each(&call.args)?
            }
            _ => self.each([&**left, &**right])?,
        };
        Some(Term::call(&op.to_string().to_lowercase().replace("!=", "<>"), operands))
    }

    fn function(self, call: &ScalarFunction) -> Option<Term> {
        if let Some(cast) = CastFunction::of(&call.func) {
            let operand = self.term(call.args.first()?)?;
            return match &cast.to {
                to if is_relabelling(&cast.from, to) => Some(operand),
                Type::Decimal(76, _) if cast.from == Type::NUMERIC => Some(operand),
                // The name of such a type leaves out the scale to which it rounds.
                to if cast.is_lenient || (to.is_numeric() && *to != Type::NUMERIC) => None,
                to => Some(operand.cast(&to.to_string())),
            };
        }
        if ComparisonFunction::of(&call.func).is_some() {
            let [value] = &call.args[..] else { return None };
            return self.term(value);
        }
        let name = BoundFunction::of(&call.func).map_or(call.name(), |bound| bound.function.name);
        Some(super::spatial::normal_call(&name.to_lowercase(), self.each(&call.args)?))
    }
}
