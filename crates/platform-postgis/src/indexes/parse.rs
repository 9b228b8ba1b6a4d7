//! Reading an index's keys and predicate from the text in which the server shows them.

use kelir_core::arrow::datatypes::{DataType, Schema};
use kelir_core::plugin::common::ScalarValue;
use kelir_core::plugin::logical::sqlparser::ast::{self, Expr};
use kelir_core::plugin::logical::sqlparser::dialect::PostgreSqlDialect;
use kelir_core::plugin::logical::sqlparser::parser::Parser;
use kelir_core::plugin::logical::sqlparser::tokenizer::Token;

use super::Term;

/// An expression of the catalog.
pub(crate) struct Definition {
    pub term: Term,
    syntax: Expr,
}

/// `text` over the columns of `table`. `None` if it has a part that no query is matched with.
pub(crate) fn parse(text: &str, table: &Schema) -> Option<Definition> {
    let dialect = PostgreSqlDialect {};
    let mut parser = Parser::new(&dialect).try_with_sql(text).ok()?;
    let syntax = parser.parse_expr().ok()?;
    if parser.peek_token().token != Token::EOF {
        return None;
    }
    Some(Definition { term: term(&syntax, table)?, syntax })
}

impl Definition {
    /// The expression as a template for `Sql::fill`, whose arguments are the table's columns.
    pub fn template(&self, table: &Schema) -> Option<String> {
        template(&self.syntax, table)
    }
}

fn position(name: &ast::Ident, table: &Schema) -> Option<usize> {
    table.fields().iter().position(|field| *field.name() == name.value)
}

fn arguments(call: &ast::Function) -> Option<Vec<&Expr>> {
    let ast::FunctionArguments::List(list) = &call.args else { return None };
    let mut arguments = Vec::new();
    for argument in &list.args {
        let ast::FunctionArg::Unnamed(ast::FunctionArgExpr::Expr(expr)) = argument else { return None };
        arguments.push(expr);
    }
    Some(arguments)
}

fn term(expr: &Expr, table: &Schema) -> Option<Term> {
    let call = |name: &str, operands: &[&Expr]| {
        let operands = operands.iter().map(|operand| term(operand, table)).collect::<Option<_>>()?;
        Some(Term::call(&name.to_lowercase(), operands))
    };
    match expr {
        Expr::Identifier(name) => position(name, table).map(Term::Column),
        Expr::Nested(inner) => term(inner, table),
        Expr::Value(constant) => match &constant.value {
            ast::Value::Number(..) => constant.value.to_string().parse().ok().map(Term::Number),
            ast::Value::SingleQuotedString(text) => Some(Term::Text(text.clone())),
            ast::Value::Boolean(flag) => Some(Term::Text(flag.to_string())),
            _ => None,
        },
        Expr::Cast { expr, data_type, .. } => {
            cast(term(expr, table)?, &data_type.to_string().to_lowercase(), table)
        }
        Expr::BinaryOp { left, op, right } => call(&op.to_string(), &[left, right]),
        Expr::UnaryOp { op, expr } => call(&op.to_string(), &[expr]),
        Expr::AtTimeZone { timestamp, time_zone } => call("timezone", &[time_zone, timestamp]),
        Expr::Extract { field, expr, .. } => Some(Term::call(
            "extract",
            vec![Term::Text(field.to_string().to_lowercase()), term(expr, table)?],
        )),
        Expr::IsNull(operand) => call("is null", &[operand]),
        Expr::IsNotNull(operand) => call("is not null", &[operand]),
        Expr::IsTrue(operand) => call("is true", &[operand]),
        Expr::Array(array) => call("array", &Vec::from_iter(&array.elem)),
        Expr::AnyOp { left, compare_op: ast::BinaryOperator::Eq, right, .. } => {
            let list = term(right, table)?;
            let ("array", items) = list.as_call()? else { return None };
            Some(term(left, table)?.one_of(items.to_vec()))
        }
        // The server quotes a name that is a keyword, such as `left`.
        Expr::Function(function) => call(function.name.to_string().trim_matches('"'), &arguments(function)?),
        _ => None,
    }
}

/// The server shows the type of each constant, and a cast of each `varchar` to `text`. A plan has neither.
fn cast(operand: Term, type_name: &str, table: &Schema) -> Option<Term> {
    let is_number =
        matches!(type_name, "smallint" | "integer" | "bigint" | "real" | "double precision" | "numeric");
    match &operand {
        Term::Text(text) if is_number => text.parse().ok().map(Term::Number),
        Term::Text(text) if type_name == "date" || type_name.starts_with("timestamp") => {
            Term::of_time(&ScalarValue::from(text.as_str()))
        }
        Term::Text(_) => Some(operand),
        Term::Number(number) if number.fract() == 0.0 || type_name == "double precision" => Some(operand),
        Term::Call(name, _) if name == "array" => Some(operand),
        Term::Column(i) if type_name == "text" && *table.field(*i).data_type() == DataType::Utf8 => {
            Some(operand)
        }
        _ => Some(operand.cast(type_name)),
    }
}

fn template(expr: &Expr, table: &Schema) -> Option<String> {
    // Braces would be taken for placeholders, and the meaning of a backslash depends on a setting.
    let verbatim = |text: String| (!text.contains(['{', '}', '\\']) && !text.contains("''")).then_some(text);
    Some(match expr {
        Expr::Identifier(name) => format!("{{{}}}", position(name, table)?),
        Expr::Nested(inner) => format!("({})", template(inner, table)?),
        Expr::Value(constant) => verbatim(constant.value.to_string())?,
        Expr::Cast { expr, data_type, .. } => {
            format!("{}::{}", template(expr, table)?, verbatim(data_type.to_string())?)
        }
        Expr::BinaryOp { left, op, right } => {
            format!("{} {op} {}", template(left, table)?, template(right, table)?)
        }
        Expr::UnaryOp { op, expr } => format!("{op} {}", template(expr, table)?),
        Expr::Function(function) => {
            let arguments: Option<Vec<String>> =
                arguments(function)?.into_iter().map(|argument| template(argument, table)).collect();
            format!("{}({})", verbatim(function.name.to_string())?, arguments?.join(", "))
        }
        _ => return None,
    })
}
