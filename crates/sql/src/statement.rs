//! The SQL front end: DataFusion's parser and planner over Kelir's tables and functions.

mod coalesce;
mod depth;
mod dialect;
mod functions;
mod merged_keys;
mod parameters;
mod provider;
mod selects;
mod spelling;
mod subqueries;
mod volatile;

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use datafusion_common::{DataFusionError, TableReference};
use datafusion_expr::{DdlStatement, LogicalPlan};
use datafusion_sql::parser::Statement;
use datafusion_sql::planner::{ParserOptions, SqlToRel};
use datafusion_sql::resolve::resolve_table_references;
use sqlparser::ast;
use sqlparser::dialect::GenericDialect;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::{Token, TokenWithSpan, Tokenizer};

use self::depth::{
    MAX_NESTING, STACK_PER_LEVEL, STACK_PER_TOKEN, check_chains, check_plan, check_tree, too_deep,
};
pub(crate) use self::functions::Functions;
pub use self::functions::is_built_in;
use self::merged_keys::MergedKeys;
pub use self::parameters::Parameter;
use self::provider::Provider;
use self::spelling::Spellings;
use crate::{Context, Error, Frame, Result};

impl Context {
    /// Plans one query. `CREATE VIEW` statements may come before it.
    pub async fn sql(&self, text: &str) -> Result<Frame> {
        match <[Frame; 1]>::try_from(self.script(text).await?) {
            Ok([frame]) => Ok(frame),
            Err(frames) => {
                Err(Error::Query(format!("expected one query, but the SQL holds {}", frames.len())))
            }
        }
    }

    /// Carries out each `CREATE VIEW` and `DROP VIEW`, and returns a frame for each query.
    pub async fn script(&self, text: &str) -> Result<Vec<Frame>> {
        let mut frames = Vec::new();
        for tokens in self.statements(text)? {
            frames.extend(self.statement(&tokens).await?);
        }
        Ok(frames)
    }

    /// The tables that some SQL names, each as the parts of its name, without opening any.
    pub fn tables_named_in(&self, text: &str) -> Result<Vec<Vec<String>>> {
        let mut all = Vec::new();
        for tokens in self.statements(text)? {
            all.extend(tables_named_in(&parse(tokens)?)?.iter().map(TableReference::to_vec));
        }
        Ok(all)
    }

    /// The names of all functions that SQL can call, in lower case.
    pub fn function_names(&self) -> Vec<String> {
        let Functions { scalars, aggregates, windows, .. } = &self.registry.functions;
        let names: BTreeSet<_> = scalars.keys().chain(aggregates.keys()).chain(windows.keys()).collect();
        names.into_iter().cloned().collect()
    }

    fn statements(&self, text: &str) -> Result<Vec<Vec<TokenWithSpan>>> {
        let tokens = Tokenizer::new(&GenericDialect, text).tokenize_with_location().map_err(syntax_error)?;
        tokens
            .split(|token| token.token == Token::SemiColon)
            .filter(|tokens| tokens.iter().any(|token| !matches!(token.token, Token::Whitespace(_))))
            .map(|tokens| check_chains(tokens).and_then(|()| parameters::filled(tokens, &self.parameters)))
            .collect()
    }

    async fn statement(&self, tokens: &[TokenWithSpan]) -> Result<Option<Frame>> {
        let statement = parse(tokens.to_vec())?;
        let references = tables_named_in(&statement)?;
        let created = match &statement {
            ast::Statement::CreateView(view) => Some(view.name.to_string().replace('"', "").to_lowercase()),
            _ => None,
        };
        let mut tables = HashMap::new();
        for reference in references {
            let key = provider::key(&reference);
            match self.resolve(&reference).await {
                Err(_) if created.as_ref() == Some(&key) => {}
                plan => drop(tables.insert(key, plan?)),
            }
        }
        self.plan_statement(statement, tokens, tables)
    }

    /// Not async, or the whole SQL planner would be compiled again into each program that awaits it.
    fn plan_statement(
        &self,
        statement: ast::Statement,
        tokens: &[TokenWithSpan],
        tables: HashMap<String, LogicalPlan>,
    ) -> Result<Option<Frame>> {
        let (spellings, tables) = Spellings::fold(tables, tokens)?;
        let mut statement = spellings.respelt(tokens).map_or(Ok(statement), parse)?;
        self.registry.functions.mark_aggregate_calls(&mut statement);
        volatile::separate_repeated_calls(&mut statement, &self.registry.functions)?;
        dialect::correct(&mut statement, &self.registry.functions)?;
        let keys = Arc::new(MergedKeys::of(&mut statement)?);
        let provider = Provider::new(self, tables, keys.clone());
        let planner = SqlToRel::new_with_options(&provider, ParserOptions::from(&self.options.sql_parser));
        let plan = keys.plan(statement, |statement| {
            planner.sql_statement_to_plan(statement).map_err(|error| provider.explain_failure(error))
        })?;
        check_plan(&plan)?;
        subqueries::check(&plan)?;
        match volatile::identify_calls(plan)? {
            LogicalPlan::Ddl(DdlStatement::CreateView(view)) => {
                let name = view.name.to_string();
                if !view.or_replace && self.tables.read().contains_key(&name.to_lowercase()) {
                    return Err(Error::Query(format!(
                        "there is a table {name} already: write CREATE OR REPLACE VIEW"
                    )));
                }
                let plan = Arc::unwrap_or_clone(view.input);
                self.register(&name, Frame::new(self, spellings.restore(plan)?));
                Ok(None)
            }
            LogicalPlan::Ddl(DdlStatement::DropView(view)) => {
                match self.tables.write().remove(&provider::key(&view.name)) {
                    None if !view.if_exists => Err(Error::Query(format!("there is no view {}", view.name))),
                    _ => Ok(None),
                }
            }
            plan => Ok(Some(Frame::new(self, spellings.restore(plan)?))),
        }
    }
}

fn tables_named_in(statement: &ast::Statement) -> Result<Vec<TableReference>> {
    Ok(resolve_table_references(&Statement::Statement(Box::new(statement.clone())), true)?.0)
}

fn syntax_error(error: impl Into<ParserError>) -> Error {
    match error.into() {
        ParserError::RecursionLimitExceeded => too_deep(MAX_NESTING),
        other => DataFusionError::from(other).into(),
    }
}

fn parse(tokens: Vec<TokenWithSpan>) -> Result<ast::Statement> {
    let stack = STACK_PER_LEVEL * tokens.len().min(MAX_NESTING) + STACK_PER_TOKEN * tokens.len();
    let mut parser =
        Parser::new(&GenericDialect).with_recursion_limit(MAX_NESTING).with_tokens_with_locations(tokens);
    let statement =
        stacker::maybe_grow(stack, stack, || check_tree(parser.parse_statement().map_err(syntax_error)?))?;
    parser.expect_token(&Token::EOF).map_err(syntax_error)?;
    match &statement {
        ast::Statement::Query(query) if !matches!(&*query.body, ast::SetExpr::Select(select) if select.into.is_some()) => {
            Ok(statement)
        }
        ast::Statement::CreateView(_) | ast::Statement::Drop { object_type: ast::ObjectType::View, .. } => {
            Ok(statement)
        }
        other => Err(Error::Query(format!(
            "Kelir runs queries, CREATE VIEW and DROP VIEW, but not: {:.60}",
            other.to_string()
        ))),
    }
}
