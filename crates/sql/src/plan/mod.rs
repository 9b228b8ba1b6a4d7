//! From a syntax tree to a logical plan, by DataFusion's SQL planner.

mod case_folding;
mod provider;
mod subqueries;
mod using_joins;

use std::collections::HashMap;
use std::sync::Arc;

use datafusion_common::{DataFusionError, SchemaError};
use datafusion_expr::LogicalPlan;
use datafusion_sql::planner::{ParserOptions, SqlToRel};
use sqlparser::ast;
use sqlparser::tokenizer::{Token, TokenWithSpan};

pub(crate) use self::case_folding::CaseFolding;
use self::provider::Provider;
pub use self::provider::table_key;
use self::using_joins::UsingJoins;
use crate::{Position, Result, Session, limits, rewrite, volatile};

/// Plans `statement` over `tables`. Its `tokens` serve only to give an error a position.
pub(crate) fn plan(
    mut statement: ast::Statement,
    tokens: &[TokenWithSpan],
    tables: HashMap<String, LogicalPlan>,
    session: &dyn Session,
) -> Result<LogicalPlan> {
    rewrite::apply(&mut statement, session.dialect())?;
    let joins = Arc::new(UsingJoins::of(&mut statement)?);
    let provider = Provider::new(session, tables, joins.clone());
    // The spans that this leaves in the columns take no part in comparing or hashing plans.
    let options = ParserOptions::from(&session.options().sql_parser).with_collect_spans(true);
    let planner = SqlToRel::new_with_options(&provider, options);
    let plan = joins.plan(statement, |statement| {
        planner.sql_statement_to_plan(statement).map_err(|error| {
            let position = position_of(&error, tokens);
            provider.explain_failure(error).with_position(position)
        })
    })?;
    limits::check_plan(&plan)?;
    subqueries::check(&plan)?;
    Ok(volatile::identify_calls(plan)?)
}

/// The position that DataFusion reports. For an unknown column it sometimes reports none, and then the name
/// gives the position if the statement has it only once.
fn position_of(error: &DataFusionError, tokens: &[TokenWithSpan]) -> Option<Position> {
    if let Some(span) = error.diagnostic().and_then(|diagnostic| diagnostic.span) {
        return Position::new(span.start.line, span.start.column);
    }
    let DataFusionError::SchemaError(cause, _) = error.find_root() else { return None };
    let SchemaError::FieldNotFound { field, .. } = &**cause else { return None };
    let mut mentions = tokens.iter().filter(
        |token| matches!(&token.token, Token::Word(word) if word.value.eq_ignore_ascii_case(&field.name)),
    );
    match (mentions.next(), mentions.next()) {
        (Some(only), None) => Position::of(only.span.start),
        _ => None,
    }
}
