//! Refuses what the parser accepts and DataFusion's planner would then ignore or take for something else.

use std::ops::ControlFlow;

use sqlparser::ast::{
    self, BinaryOperator, DataType, Expr, FunctionArg, FunctionArgExpr, GroupByExpr, SelectItem, SetExpr,
    TableFactor, Visit, Visitor, WindowFrameBound,
};

use crate::{Dialect, Error, Result, sqlstate};

pub(super) fn check(statement: &ast::Statement, dialect: &Dialect) -> Result<()> {
    let found = statement.visit(&mut Unsupported(dialect)).break_value();
    match found {
        Some(what) => {
            Err(Error::Query(format!("Kelir's SQL has no {what}"))
                .with_sqlstate(sqlstate::FEATURE_NOT_SUPPORTED))
        }
        None => Ok(()),
    }
}

/// Breaks with the first construct that is there, and what to write for it.
fn refuse<const N: usize>(constructs: [(bool, &'static str); N]) -> ControlFlow<&'static str> {
    let found = constructs.into_iter().find(|(is_there, _)| *is_there);
    found.map_or(ControlFlow::Continue(()), |(_, what)| ControlFlow::Break(what))
}

fn literal(expr: &Expr) -> Option<&ast::Value> {
    if let Expr::Value(value) = expr { Some(&value.value) } else { None }
}

fn has_huge_frame(window: &ast::WindowSpec) -> bool {
    let bounds =
        window.window_frame.iter().flat_map(|frame| frame.end_bound.iter().chain([&frame.start_bound]));
    bounds.into_iter().any(|bound| match bound {
        WindowFrameBound::Preceding(Some(offset)) | WindowFrameBound::Following(Some(offset)) => offset
            .to_string()
            .trim_matches('\'')
            .parse::<u64>()
            .is_ok_and(|rows| i64::try_from(rows).is_err()),
        _ => false,
    })
}

struct Unsupported<'a>(&'a Dialect);

impl Unsupported<'_> {
    fn check_call(&self, call: &ast::Function) -> ControlFlow<&'static str> {
        let ast::FunctionArguments::List(list) = &call.args else { return ControlFlow::Continue(()) };
        let name = call.name.to_string().to_lowercase();
        let is_distinct = list.duplicate_treatment == Some(ast::DuplicateTreatment::Distinct);
        let is_scalar = self.0.scalars.contains_key(&name);
        let has_clauses =
            is_distinct || call.filter.is_some() || call.over.is_some() || !list.clauses.is_empty();
        let is_of_pairs = ["corr", "covar", "regr_"].iter().any(|start| name.starts_with(start));
        let is_whole_row =
            |argument: &_| matches!(argument, FunctionArg::Unnamed(FunctionArgExpr::QualifiedWildcard(_)));
        let has_null_offset = matches!(
            list.args.get(1),
            Some(FunctionArg::Unnamed(FunctionArgExpr::Expr(offset))) if literal(offset) == Some(&ast::Value::Null)
        );
        refuse([
            (
                is_scalar && has_clauses,
                "DISTINCT, ORDER BY, FILTER or OVER in a function that is no aggregate",
            ),
            (is_of_pairs && is_distinct, "DISTINCT in an aggregate of pairs: put it in a subquery"),
            (list.args.iter().any(is_whole_row), "table.* as an argument: name a column"),
            (has_null_offset && ["lag", "lead"].contains(&name.as_str()), "NULL as an offset"),
            (
                matches!(&call.over, Some(ast::WindowType::WindowSpec(window)) if has_huge_frame(window)),
                "frame of so many rows: write UNBOUNDED",
            ),
        ])
    }
}

impl Visitor for Unsupported<'_> {
    type Break = &'static str;

    fn pre_visit_query(&mut self, query: &ast::Query) -> ControlFlow<&'static str> {
        let mut bodies = vec![&*query.body];
        while let Some(body) = bodies.pop() {
            if let SetExpr::SetOperation { op, set_quantifier, left, right } = body {
                let counts_rows =
                    *op != ast::SetOperator::Union && *set_quantifier == ast::SetQuantifier::All;
                refuse([(
                    counts_rows,
                    "INTERSECT ALL or EXCEPT ALL: number equal rows with row_number(), and leave out ALL",
                )])?;
                bodies.extend([&**left, &**right]);
            }
        }
        refuse([
            (query.settings.is_some(), "SETTINGS"),
            (
                query.format_clause.is_some() || query.for_clause.is_some(),
                "clause for the format of the output",
            ),
        ])
    }

    fn pre_visit_select(&mut self, select: &ast::Select) -> ControlFlow<&'static str> {
        let (GroupByExpr::All(modifiers) | GroupByExpr::Expressions(_, modifiers)) = &select.group_by;
        let has_pattern = |item: &_| match item {
            SelectItem::Wildcard(options) | SelectItem::QualifiedWildcard(_, options) => {
                options.opt_ilike.is_some()
            }
            _ => false,
        };
        // In PostgreSQL `5#3` is an operator, and here it would be 5 with a name.
        let is_hashed = |item: &_| matches!(item, SelectItem::ExprWithAlias { alias, .. } if alias.quote_style.is_none() && alias.value.starts_with('#'));
        let is_huge = |named: &ast::NamedWindowDefinition| matches!(&named.1, ast::NamedWindowExpr::WindowSpec(window) if has_huge_frame(window));
        refuse([
            (select.prewhere.is_some(), "PREWHERE: write WHERE"),
            (!select.connect_by.is_empty(), "CONNECT BY"),
            (!modifiers.is_empty(), "WITH after GROUP BY: write GROUP BY ROLLUP (…)"),
            (select.projection.iter().any(has_pattern), "ILIKE after *: name the columns"),
            (select.projection.iter().any(is_hashed), "operator #"),
            (select.named_window.iter().any(is_huge), "frame of so many rows: write UNBOUNDED"),
        ])
    }

    fn pre_visit_table_factor(&mut self, table: &TableFactor) -> ControlFlow<&'static str> {
        let is_sampled = matches!(
            table,
            TableFactor::Table { sample: Some(_), .. } | TableFactor::Derived { sample: Some(_), .. }
        );
        let has_options = matches!(
            table,
            TableFactor::Table { with_hints, version, partitions, .. }
                if !with_hints.is_empty() || version.is_some() || !partitions.is_empty()
        );
        refuse([
            (is_sampled, "TABLESAMPLE: write WHERE random() < 0.1"),
            (has_options, "hint, version or partition after a table"),
        ])
    }

    fn pre_visit_expr(&mut self, expr: &Expr) -> ControlFlow<&'static str> {
        ControlFlow::Break(match expr {
            Expr::Function(call) => return self.check_call(call),
            Expr::SimilarTo { .. } => "SIMILAR TO: write LIKE, or ~ with a regular expression",
            Expr::BinaryOp { op: BinaryOperator::BitwiseXor, .. } => "operator ^: write power(x, y)",
            Expr::Cast { data_type: DataType::Char(_), .. } => "text of a fixed length: write varchar(n)",
            Expr::Substring { substring_from: Some(from), .. }
                if matches!(literal(from), Some(ast::Value::SingleQuotedString(_))) =>
            {
                "substring by a pattern: write regexp_match"
            }
            _ => return ControlFlow::Continue(()),
        })
    }
}
