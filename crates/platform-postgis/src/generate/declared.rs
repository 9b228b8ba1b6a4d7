//! Calls of the dialect's declared functions and casts, which a server runs under the same names.

use kelir_core::Expr;
use kelir_core::plugin::functions::{
    BoundFunction, CastFunction, MAX_DECIMAL_DIGITS, Pattern, Type, is_relabelling,
};

use super::compare::{in_byte_order, in_default_collation};
use super::expr::Scope;
use super::portable::{follows_ctype, is_portable_call, is_portable_cast, quantified_operator};
use super::{Sql, Value, without_padding};
use crate::wire::WireType;

fn has_enum(own: &Type) -> bool {
    own.contains(&|part| matches!(part, Type::Enum(_)))
}

/// `sql` cast to the server's type for `own`. A decimal gets exactly its scale.
fn result(sql: &Sql, own: &Type) -> Option<Value> {
    let brackets = if own.item().is_some() { "[]" } else { "" };
    let name = match own.item().unwrap_or(own) {
        Type::Decimal(precision, scale @ 0..) => format!("numeric({precision}, {scale}){brackets}"),
        // This server may lack them.
        Type::Enum(_) | Type::Citext => return None,
        item if item.is_held_as_text() => own.to_string(),
        _ => WireType::of(&own.data_type())?.name(),
    };
    Some(Value::of_type(Sql::fill(&format!("({{0}})::{name}"), &[sql]), own))
}

/// `number` for a decimal that stands for numbers of any scale.
///
/// The builder's decimal has so few places that a value with more must be an error, which decoding raises. Left as it
/// is, a column also reaches its index. A query's result is rounded, unless that would leave under 12 digits.
fn at_any_scale(number: Sql, scale: i8) -> Sql {
    if scale < 38 {
        return number;
    }
    let template =
        format!("CASE WHEN abs({{0}}) < 1e-{} THEN {{0}} ELSE round({{0}}, {scale}) END", scale - 11);
    Sql::naming_once(&template, &[&number])
}

fn spell(call: &BoundFunction, arguments: Vec<Sql>) -> Option<Sql> {
    let name = call.function.name;
    let is_operator = !name.contains(char::is_alphabetic);
    // An extension such as `intarray` has operators for some arrays, which would come before the built-in ones.
    let has_array = call.types.iter().any(|own| own.item().is_some());
    let operator = if has_array { format!("OPERATOR(pg_catalog.{name})") } else { name.to_owned() };
    let template = match (name, arguments.len()) {
        ("subscript", 2) => "({0})[{1}]".to_owned(),
        ("slice", 3) => "({0})[{1}:{2}]".to_owned(),
        ("similar", 3) => "{0} SIMILAR TO {1} ESCAPE {2}".to_owned(),
        ("subscript" | "slice" | "similar", _) => return None,
        (_, 1) if is_operator => format!("{operator} {{0}}"),
        (_, 2) if is_operator => format!("{{0}} {operator} {{1}}"),
        _ if is_operator => return None,
        _ => match quantified_operator(name) {
            Some(operator) => format!("{{0}} {operator} ANY ({{1}})"),
            None => {
                // These two are keywords, and no functions.
                let schema = if matches!(name, "greatest" | "least") { "" } else { "pg_catalog." };
                return Some(Sql::fill(&format!("{schema}{name}({{0}})"), &[&Sql::joined(arguments, ", ")]));
            }
        },
    };
    Some(Sql::fill(&template, &Vec::from_iter(&arguments)))
}

impl Scope<'_> {
    /// `expr`, if its values are on the server what those of the type `own` are. Nanoseconds are not.
    pub fn operand(&self, expr: &Expr, own: &Type) -> Option<Value> {
        if WireType::of(&self.type_of(expr)?)?.postgres != WireType::of(&own.data_type())?.postgres {
            return None;
        }
        self.value(expr)
    }

    /// `expr` in the server's type for `own`, with the scale that shows in its text and sets that of a quotient.
    fn argument(&self, expr: &Expr, own: &Type) -> Option<Sql> {
        let sql = self.operand(expr, own)?.to_type(own);
        Some(match own {
            Type::Decimal(precision, _) if *precision > MAX_DECIMAL_DIGITS => {
                Sql::fill("{0}::numeric", &[&without_padding(&sql)])
            }
            // Arrow's cast to a wider decimal is no more than a relabelling there.
            Type::Decimal(_, scale) if expr.as_literal().is_none() => {
                Sql::fill(&format!("round({{0}}, {scale})"), &[&sql])
            }
            _ => sql,
        })
    }

    pub fn declared_call(&self, call: &BoundFunction, arguments: &[Expr]) -> Option<Value> {
        if let ("unpadded operand", [text]) = (call.function.name, arguments) {
            return Some(self.value(text)?.to_unpadded_operand());
        }
        // The server may have declined because a float overflowed.
        if !is_portable_call(call, arguments, self.capabilities())
            || (self.was_declined() && call.returns.is_float())
        {
            return None;
        }
        let name = call.function.name;
        let is_ordering =
            matches!(name, "< any" | "<= any" | "> any" | ">= any" | "greatest" | "least" | "width_bucket");
        let mut written = Vec::new();
        for (i, (argument, own)) in arguments.iter().zip(&call.types).enumerate() {
            let takes_labels = matches!(name, "= any" | "<> any")
                || matches!(call.function.signature.pattern(i), Some(Pattern::Printed | Pattern::AsJson));
            let is_text = matches!(own.item().unwrap_or(own), Type::Text | Type::Bpchar);
            written.push(match own {
                _ if has_enum(own) && takes_labels => self.plain(argument)?,
                _ if has_enum(own) => return None,
                _ if is_text && is_ordering => in_byte_order(&self.argument(argument, own)?),
                // It may also have declined because two collations met.
                _ if is_text && (follows_ctype(call) || self.was_declined()) => {
                    in_default_collation(&self.argument(argument, own)?)
                }
                _ => self.argument(argument, own)?,
            });
        }
        result(&spell(call, written)?, &call.returns)
    }

    pub fn declared_cast(&self, cast: &CastFunction, operand: &Expr) -> Option<Value> {
        if is_relabelling(&cast.from, &cast.to) {
            // A value knows its type on the server, whichever type the plan gives its text.
            return self.value(operand);
        }
        let from = match &cast.from {
            Type::Unknown | Type::Citext => &Type::Text,
            other => other,
        };
        if cast.is_lenient || has_enum(from) || !is_portable_cast(from, &cast.to, self.capabilities()) {
            return None;
        }
        if self.was_declined() && cast.to.is_float() {
            return None;
        }
        let sql = self.argument(operand, from)?;
        match cast.to {
            Type::Decimal(precision, scale) if precision > MAX_DECIMAL_DIGITS && from.is_numeric() => {
                Some(Value::plain(at_any_scale(sql, scale)))
            }
            _ => Some(result(&sql, &cast.to)?.cast_from(&sql, &from.data_type(), &cast.to.data_type())),
        }
    }
}
