//! Expressions as SedonaDB's SQL. Only those that mean the same there have a translation.

use std::fmt::Write;

use kelir::Expr;
use kelir::arrow::datatypes::DataType;
use kelir::plugin::common::ScalarValue;
use kelir::plugin::logical::{BinaryExpr, ExprSchemable, LogicalPlan, Operator};
use kelir::spatial::{JoinSide, SpatialCall, constant_wkb};

use crate::spellings;
use crate::statement::column_name;

/// The names of an operator's inputs within its statement. A single input counts as the left one.
pub(crate) const ALIASES: [&str; 2] = ["l", "r"];

pub(crate) fn column(side: JoinSide, index: usize) -> String {
    format!("{}.{}", ALIASES[side as usize], column_name(index))
}

/// A cast from text, which keeps every bit.
pub(crate) fn double(value: f64) -> String {
    format!("CAST('{value:?}' AS DOUBLE)")
}

/// The inputs whose columns an operator's expressions can read.
pub(crate) struct Scope<'a> {
    inputs: Vec<&'a LogicalPlan>,
}

impl<'a> Scope<'a> {
    pub fn of(plan: &'a LogicalPlan) -> Self {
        Self { inputs: plan.inputs() }
    }

    /// A plain column, under any alias.
    pub fn column(&self, expr: &Expr) -> Option<String> {
        match expr {
            Expr::Alias(alias) => self.column(&alias.expr),
            Expr::Column(name) => self.inputs.iter().zip(JoinSide::BOTH).find_map(|(input, side)| {
                input.schema().maybe_index_of_column(name).map(|index| column(side, index))
            }),
            _ => None,
        }
    }

    /// A column or a constant of WKB, as a geometry.
    pub fn geometry(&self, expr: &Expr) -> Option<String> {
        let Some(wkb) = constant_wkb(expr) else {
            return Some(format!("ST_GeomFromWKB({})", self.column(expr)?));
        };
        let mut hex = String::new();
        for byte in wkb {
            write!(hex, "{byte:02x}").ok()?;
        }
        Some(format!("ST_GeomFromWKB(X'{hex}')"))
    }

    /// An expression of booleans, integers and text. Kelir compares floats and times by PostgreSQL's rules, and
    /// checks arithmetic for overflow, so those are left out.
    pub fn value(&self, expr: &Expr) -> Option<String> {
        use Operator::{And, Eq, Gt, GtEq, Lt, LtEq, NotEq, Or};

        if let Some(call) = SpatialCall::of(expr) {
            let [a, b] = call.arguments() else { return None };
            return spellings::call(call.function(), &self.geometry(a)?, &self.geometry(b)?);
        }
        match expr {
            Expr::Alias(alias) => self.value(&alias.expr),
            Expr::Column(_) if is_simple(&self.column_type(expr)?) => self.column(expr),
            Expr::Literal(value, _) => literal(value),
            Expr::Not(operand) => Some(format!("(NOT {})", self.value(operand)?)),
            Expr::IsNull(operand) => Some(format!("({} IS NULL)", self.value(operand)?)),
            Expr::IsNotNull(operand) => Some(format!("({} IS NOT NULL)", self.value(operand)?)),
            Expr::Cast(cast)
                if *cast.field.data_type() == DataType::Int64
                    && self.column_type(&cast.expr)?.is_signed_integer() =>
            {
                Some(format!("CAST({} AS BIGINT)", self.column(&cast.expr)?))
            }
            Expr::BinaryExpr(BinaryExpr {
                left,
                op: op @ (And | Or | Eq | NotEq | Lt | LtEq | Gt | GtEq),
                right,
            }) => Some(format!("({} {op} {})", self.value(left)?, self.value(right)?)),
            _ => None,
        }
    }

    fn column_type(&self, column: &Expr) -> Option<DataType> {
        self.inputs.iter().find_map(|input| column.get_type(input.schema()).ok())
    }
}

fn is_simple(data_type: &DataType) -> bool {
    use DataType::{Boolean, LargeUtf8, Utf8, Utf8View};
    data_type.is_signed_integer() || matches!(data_type, Boolean | Utf8 | LargeUtf8 | Utf8View)
}

fn literal(value: &ScalarValue) -> Option<String> {
    if value.is_null() || !is_simple(&value.data_type()) {
        return None;
    }
    match value.try_as_str().flatten() {
        Some(text) => Some(format!("'{}'", text.replace('\'', "''"))),
        None => Some(value.to_string()),
    }
}
