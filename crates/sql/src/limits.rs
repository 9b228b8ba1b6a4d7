//! Limits on how deep a statement's tree can get. Everything that walks it is recursive.

use std::collections::HashMap;
use std::ops::ControlFlow;

use datafusion_common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion_expr::expr::{Exists, InSubquery, SetComparison};
use datafusion_expr::{Expr as PlanExpr, LogicalPlan};
use sqlparser::ast::{Expr, Query, Statement, TableFactor, Visit, Visitor, visit_relations};
use sqlparser::keywords::Keyword;
use sqlparser::tokenizer::{Token, TokenWithSpan};

use crate::{Error, Result};

/// The depth of brackets and subqueries, which the parser checks.
pub(crate) const MAX_NESTING: usize = 100;
/// sqlparser counts three levels for a subquery in `FROM`. This leaves room for half of [`MAX_NESTING`] of them.
pub(crate) const MAX_PARSER_DEPTH: usize = MAX_NESTING * 3 / 2;
/// Unoptimized, one level of the parser takes more than the margin that it keeps for itself.
pub(crate) const STACK_PER_LEVEL: usize = 512 << 10;
/// Enough to drop a tree that is too deep, which may have a level for every second token.
pub(crate) const STACK_PER_TOKEN: usize = 256;
/// The length of `a + b + …` and `… UNION … UNION …`, which the parser reads in a loop into a deep tree.
const MAX_CHAIN: usize = 500;
/// The depth of operators, which views and `WITH` can stack without any nesting in the text.
const MAX_PLAN_DEPTH: usize = 2000;
/// A view counts each time that it is read, so a short text can double this again and again.
const MAX_OPERATORS: usize = 50_000;
/// `BETWEEN`, `NULLIF` and the like copy an operand, so nesting them doubles an expression at each level.
const MAX_COPIED_NODES: usize = 50_000;
/// Those also copy a subquery, and so does `ANY` of a row. Each copy is planned and run by itself.
const MAX_INNER_SUBQUERIES: usize = 200;

pub(crate) fn too_deep(limit: usize) -> Error {
    Error::Query(format!(
        "the SQL is nested more than {limit} deep: use IN for a long OR, or VALUES for many rows"
    ))
}

/// Refuses deep brackets and the usual chains before they are parsed. [`check_tree`] catches the rest.
pub(crate) fn check_chains(tokens: &[TokenWithSpan]) -> Result<()> {
    let mut operators = 0;
    let mut relations = 0;
    // The count of operators at each bracket that is still open.
    let mut outer = Vec::new();
    for token in tokens {
        match &token.token {
            Token::LParen | Token::LBracket | Token::LBrace => outer.push(operators),
            Token::RParen | Token::RBracket | Token::RBrace => {
                operators = outer.pop().unwrap_or(0) + usize::from(token.token == Token::RBracket)
            }
            Token::Comma => operators = outer.last().copied().unwrap_or(0),
            Token::Word(word) => match word.keyword {
                Keyword::WHEN | Keyword::SELECT => operators = outer.last().copied().unwrap_or(0),
                Keyword::AND | Keyword::OR | Keyword::IS | Keyword::IN | Keyword::LIKE => operators += 1,
                Keyword::UNION | Keyword::INTERSECT | Keyword::EXCEPT | Keyword::JOIN => relations += 1,
                _ => {}
            },
            Token::Whitespace(_)
            | Token::Number(..)
            | Token::SingleQuotedString(_)
            | Token::Period
            | Token::Eq => {}
            _ => operators += 1,
        }
        if outer.len() > MAX_NESTING {
            return Err(too_deep(MAX_NESTING));
        }
        if operators.max(relations) > MAX_CHAIN {
            return Err(too_deep(MAX_CHAIN));
        }
    }
    Ok(())
}

#[derive(Default)]
struct Depth {
    levels: usize,
    ctes: usize,
    /// How many tables each CTE reads, directly or through other CTEs.
    tables_read: HashMap<String, usize>,
}

impl Depth {
    fn enter(&mut self) -> ControlFlow<Error> {
        self.levels += 1;
        if self.levels > MAX_CHAIN + MAX_NESTING {
            ControlFlow::Break(too_deep(MAX_CHAIN))
        } else {
            ControlFlow::Continue(())
        }
    }

    fn leave(&mut self) -> ControlFlow<Error> {
        self.levels -= 1;
        ControlFlow::Continue(())
    }
}

impl Visitor for Depth {
    type Break = Error;

    fn pre_visit_query(&mut self, query: &Query) -> ControlFlow<Error> {
        for named in query.with.iter().flat_map(|with| &with.cte_tables) {
            let mut tables = 0;
            visit_relations(&named.query, |name| {
                tables += self.tables_read.get(&name.to_string().to_lowercase()).unwrap_or(&1);
                if tables > MAX_OPERATORS {
                    ControlFlow::Break(too_large())
                } else {
                    ControlFlow::Continue(())
                }
            })?;
            self.tables_read.insert(named.alias.name.to_string().to_lowercase(), tables.max(1));
            self.ctes += 1;
            if self.ctes > MAX_CHAIN {
                return ControlFlow::Break(too_deep(MAX_CHAIN));
            }
        }
        ControlFlow::Continue(())
    }

    fn pre_visit_expr(&mut self, _: &Expr) -> ControlFlow<Error> {
        self.enter()
    }

    fn post_visit_expr(&mut self, _: &Expr) -> ControlFlow<Error> {
        self.leave()
    }

    fn pre_visit_table_factor(&mut self, _: &TableFactor) -> ControlFlow<Error> {
        self.enter()
    }

    fn post_visit_table_factor(&mut self, _: &TableFactor) -> ControlFlow<Error> {
        self.leave()
    }
}

/// Takes the statement, so that one that is too deep is dropped on the parser's large stack.
pub(crate) fn check_tree(statement: Statement) -> Result<Statement> {
    statement.visit(&mut Depth::default()).break_value().map_or(Ok(statement), Err)
}

fn too_large() -> Error {
    Error::Query(format!(
        "with its views, the query has more than {MAX_OPERATORS} operators: write a step to a file"
    ))
}

/// Refuses an operand that is too large to be copied.
pub(crate) fn check_copy(operand: &PlanExpr) -> Result<()> {
    let mut nodes: usize = 0;
    let mut subqueries = 0;
    operand.apply(|part| {
        nodes += 1;
        if let PlanExpr::ScalarSubquery(subquery)
        | PlanExpr::Exists(Exists { subquery, .. })
        | PlanExpr::InSubquery(InSubquery { subquery, .. })
        | PlanExpr::SetComparison(SetComparison { subquery, .. }) = part
        {
            subqueries += 1 + count_subqueries(&subquery.subquery)?;
        }
        Ok(if nodes > MAX_COPIED_NODES { TreeNodeRecursion::Stop } else { TreeNodeRecursion::Continue })
    })?;
    if nodes > MAX_COPIED_NODES {
        return Err(Error::Query(format!(
            "an operand expands to more than {MAX_COPIED_NODES} terms: compute it in a subquery"
        )));
    }
    check_subquery_count(subqueries)
}

/// Refuses the plan of a subquery that holds too many others.
pub(crate) fn check_subquery(plan: &LogicalPlan) -> Result<()> {
    check_subquery_count(count_subqueries(plan)?)
}

fn check_subquery_count(count: usize) -> Result<()> {
    if count > MAX_INNER_SUBQUERIES {
        return Err(Error::Query(format!(
            "nested subqueries expand to more than {MAX_INNER_SUBQUERIES}: store a part of the query in a table"
        )));
    }
    Ok(())
}

/// Counts each copy at any depth, and stops past the limit.
fn count_subqueries(plan: &LogicalPlan) -> datafusion_common::Result<usize> {
    let mut count = 0;
    plan.apply_with_subqueries(|operator| {
        count += usize::from(matches!(operator, LogicalPlan::Subquery(_)));
        Ok(if count > MAX_INNER_SUBQUERIES { TreeNodeRecursion::Stop } else { TreeNodeRecursion::Continue })
    })?;
    Ok(count)
}

pub(crate) fn check_plan(plan: &LogicalPlan) -> Result<()> {
    let mut level = vec![plan];
    let mut operators = 0;
    for _ in 0..MAX_PLAN_DEPTH {
        operators += level.len();
        if operators > MAX_OPERATORS {
            return Err(too_large());
        }
        level = level.into_iter().flat_map(LogicalPlan::inputs).collect();
        if level.is_empty() {
            return Ok(());
        }
    }
    Err(Error::Query(format!(
        "with its views, the query is nested more than {MAX_PLAN_DEPTH} operators deep: write a step to a file"
    )))
}
