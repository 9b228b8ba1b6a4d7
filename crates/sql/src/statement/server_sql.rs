//! Parts of a statement that a server runs as the user wrote them: the expressions of `ON CONFLICT`, and types.
//!
//! They are written anew from an allow-list. sqlparser's own printing is not used for names and values, since it
//! does not escape every quote.

use sqlparser::ast::{self, BinaryOperator, Expr, FunctionArg, FunctionArgExpr, UnaryOperator, Value};

use super::references::name_parts;
use super::unsupported;
use crate::bind::normalized;
use crate::{Error, Result, sqlstate, stack};

const STACK_PER_LEVEL: usize = 128 << 10;

/// Written like calls, but part of the grammar.
const CONDITIONALS: [&str; 4] = ["coalesce", "nullif", "greatest", "least"];
const CLOCKS: [&str; 5] =
    ["current_timestamp", "current_date", "current_time", "localtimestamp", "localtime"];

/// The name of a type, checked to hold nothing that could end it.
pub(super) fn type_name(data_type: &ast::DataType) -> Result<String> {
    let text = data_type.to_string();
    let has_plain_characters =
        text.chars().all(|next| next.is_ascii_alphanumeric() || " _.,()[]".contains(next));
    let brackets: String = text.matches(['(', ')']).collect();
    if has_plain_characters && matches!(brackets.as_str(), "" | "()") && !text.is_empty() {
        return Ok(text);
    }
    Err(unsupported(format!("the type {text} must be written without quotes here")))
}

fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

/// A quoted literal has no type until the server gives it that of its place, which a parameter's text would not get.
fn literal(value: &Value) -> Result<String> {
    let text = match value {
        Value::Null | Value::Boolean(_) => return Ok(value.to_string()),
        Value::Number(digits, false) if digits.parse::<f64>().is_ok_and(f64::is_finite) => {
            return Ok(format!("({digits})"));
        }
        Value::SingleQuotedString(text)
        | Value::EscapedStringLiteral(text)
        | Value::UnicodeStringLiteral(text) => text,
        Value::DollarQuotedString(text) => &text.value,
        other => return Err(not_allowed(other)),
    };
    // With `E`, backslashes mean the same under any `standard_conforming_strings`.
    Ok(format!("E'{}'", text.replace('\\', "\\\\").replace('\'', "''")))
}

fn operator(operator: &BinaryOperator) -> Result<String> {
    let symbol = operator.to_string();
    let is_symbol = symbol.chars().all(|next| "+-*/<>=~!@#%^&|?".contains(next))
        && !symbol.contains("--")
        && !symbol.contains("/*");
    if is_symbol || matches!(operator, BinaryOperator::And | BinaryOperator::Or) {
        return Ok(symbol);
    }
    Err(not_allowed(operator))
}

fn not_allowed(part: &dyn std::fmt::Display) -> Error {
    unsupported(format!(
        "ON CONFLICT cannot hold {:.60}: compute it in the query, and read it as excluded.COLUMN",
        part.to_string()
    ))
}

/// Writes expressions as [`ConflictUpdate`](super::ConflictUpdate) holds them, and notes the names in them.
pub(super) struct ExpressionWriter<'a> {
    /// What the statement calls the row that is in the table.
    pub row_name: &'a str,
    pub columns: Vec<String>,
    pub functions: Vec<String>,
}

impl ExpressionWriter<'_> {
    /// The right side of an assignment, which may also be `DEFAULT`.
    pub fn assigned_value(&mut self, expr: &Expr) -> Result<String> {
        match expr {
            Expr::Identifier(name) if name.quote_style.is_none() && normalized(name) == "default" => {
                Ok("DEFAULT".into())
            }
            other => self.write(other),
        }
    }

    /// `expr` as one operand, in brackets where it needs them.
    pub fn write(&mut self, expr: &Expr) -> Result<String> {
        stack::with(STACK_PER_LEVEL, || self.write_operand(expr))
    }

    fn write_operand(&mut self, expr: &Expr) -> Result<String> {
        let not = |is_negated: &bool| if *is_negated { "NOT " } else { "" };
        let text = match expr {
            Expr::Value(value) => return literal(&value.value),
            Expr::Identifier(name) => return self.column(std::slice::from_ref(name)),
            Expr::CompoundIdentifier(names) => return self.column(names),
            Expr::Nested(inner) => return self.write(inner),
            Expr::Function(call) => return self.call(call),
            Expr::BinaryOp { left, op, right } => self.infix(left, &operator(op)?, right)?,
            Expr::UnaryOp {
                op: op @ (UnaryOperator::Not | UnaryOperator::Minus | UnaryOperator::Plus),
                expr,
            } => {
                format!("{op} {}", self.write(expr)?)
            }
            Expr::IsNull(operand) => self.write(operand)? + " IS NULL",
            Expr::IsNotNull(operand) => self.write(operand)? + " IS NOT NULL",
            Expr::IsTrue(operand) => self.write(operand)? + " IS TRUE",
            Expr::IsNotTrue(operand) => self.write(operand)? + " IS NOT TRUE",
            Expr::IsFalse(operand) => self.write(operand)? + " IS FALSE",
            Expr::IsNotFalse(operand) => self.write(operand)? + " IS NOT FALSE",
            Expr::IsDistinctFrom(left, right) => self.infix(left, "IS DISTINCT FROM", right)?,
            Expr::IsNotDistinctFrom(left, right) => self.infix(left, "IS NOT DISTINCT FROM", right)?,
            Expr::AtTimeZone { timestamp, time_zone } => self.infix(timestamp, "AT TIME ZONE", time_zone)?,
            Expr::Like { negated, any: false, expr, pattern, escape_char: None } => {
                self.infix(expr, &format!("{}LIKE", not(negated)), pattern)?
            }
            Expr::ILike { negated, any: false, expr, pattern, escape_char: None } => {
                self.infix(expr, &format!("{}ILIKE", not(negated)), pattern)?
            }
            Expr::Between { expr, negated, low, high } => {
                format!("{} {}BETWEEN {}", self.write(expr)?, not(negated), self.infix(low, "AND", high)?)
            }
            Expr::InList { expr, list, negated } => {
                format!("{} {}IN ({})", self.write(expr)?, not(negated), self.list(list)?)
            }
            Expr::AnyOp { left, compare_op, right, .. } => {
                format!("{} {} ANY ({})", self.write(left)?, operator(compare_op)?, self.write(right)?)
            }
            Expr::Tuple(items) => format!("ROW({})", self.list(items)?),
            Expr::Array(array) => format!("ARRAY[{}]", self.list(&array.elem)?),
            Expr::Cast {
                kind: ast::CastKind::Cast | ast::CastKind::DoubleColon, expr, data_type, ..
            } => {
                format!("CAST({} AS {})", self.write(expr)?, type_name(data_type)?)
            }
            Expr::TypedString(typed) => {
                format!("CAST({} AS {})", literal(&typed.value.value)?, type_name(&typed.data_type)?)
            }
            Expr::Interval(ast::Interval { value, leading_field: None, .. }) => {
                format!("CAST({} AS interval)", self.write(value)?)
            }
            Expr::Case { operand, conditions, else_result, .. } => {
                self.case(operand.as_deref(), conditions, else_result.as_deref())?
            }
            other => return Err(not_allowed(other)),
        };
        Ok(format!("({text})"))
    }

    fn infix(&mut self, left: &Expr, operator: &str, right: &Expr) -> Result<String> {
        Ok(format!("{} {operator} {}", self.write(left)?, self.write(right)?))
    }

    fn list(&mut self, items: &[Expr]) -> Result<String> {
        Ok(items.iter().map(|item| self.write(item)).collect::<Result<Vec<_>>>()?.join(", "))
    }

    fn case(
        &mut self,
        operand: Option<&Expr>,
        arms: &[ast::CaseWhen],
        default: Option<&Expr>,
    ) -> Result<String> {
        let mut parts = vec!["CASE".to_owned()];
        if let Some(operand) = operand {
            parts.push(self.write(operand)?);
        }
        for arm in arms {
            parts.push(format!("WHEN {}", self.infix(&arm.condition, "THEN", &arm.result)?));
        }
        if let Some(default) = default {
            parts.push(format!("ELSE {}", self.write(default)?));
        }
        Ok(parts.join(" ") + " END")
    }

    fn column(&mut self, names: &[ast::Ident]) -> Result<String> {
        let names: Vec<String> = names.iter().map(normalized).collect();
        let (row, column) = match names.as_slice() {
            [column] => ("", column),
            [row, column] if row == "excluded" => ("excluded.", column),
            [.., row, column] if row == self.row_name => ("existing.", column),
            _ => {
                let message = format!(
                    "ON CONFLICT can read {} and excluded, but not {}",
                    self.row_name,
                    names.join(".")
                );
                return Err(Error::Query(message).with_sqlstate(sqlstate::UNDEFINED_TABLE));
            }
        };
        self.columns.push(column.clone());
        Ok(format!("{row}{}", quoted(column)))
    }

    fn call(&mut self, call: &ast::Function) -> Result<String> {
        let parts = name_parts(&call.name);
        let name = parts.join(".");
        let is_scalar = call.over.is_none() && call.filter.is_none() && call.within_group.is_empty();
        let list = match &call.args {
            ast::FunctionArguments::None if CLOCKS.contains(&name.as_str()) => return Ok(name),
            ast::FunctionArguments::List(list)
                if is_scalar && list.clauses.is_empty() && list.duplicate_treatment.is_none() =>
            {
                list
            }
            _ => return Err(not_allowed(call)),
        };
        let mut arguments = Vec::new();
        for argument in &list.args {
            let FunctionArg::Unnamed(FunctionArgExpr::Expr(expr)) = argument else {
                return Err(not_allowed(call));
            };
            arguments.push(self.write(expr)?);
        }
        let arguments = arguments.join(", ");
        if CONDITIONALS.contains(&name.as_str()) {
            return Ok(format!("{name}({arguments})"));
        }
        self.functions.extend(parts.last().cloned());
        let parts: Vec<String> = parts.iter().map(|part| quoted(part)).collect();
        Ok(format!("{}({arguments})", parts.join(".")))
    }
}
