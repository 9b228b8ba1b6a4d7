//! Makes an unquoted name match a column in any letter case.
//!
//! DataFusion's planner lowers unquoted names and then compares exactly. So the planner is shown each column in lower
//! case, quoted mentions are lowered to match, and the result gets its spelling back. All rules of scope stay with the
//! planner. For `SELECT name FROM t`, where the column is `Name`:
//!
//! ```text
//! Projection name AS "Name"        restores the spelling
//!   Projection name                the query
//!     Projection "Name" AS name    folds the case
//! ```
//!
//! Columns of one table that differ only in case are not folded.

use std::collections::{HashMap, HashSet};

use datafusion_expr::{Expr, LogicalPlan, LogicalPlanBuilder};
use sqlparser::keywords::Keyword;
use sqlparser::tokenizer::{Token, TokenWithSpan};

use crate::Result;

#[derive(Default)]
pub(crate) struct CaseFolding {
    /// The original names of the columns that were lowered.
    lowered: HashSet<String>,
    /// The expressions of each projection that lowers them.
    lowering: Vec<Vec<Expr>>,
    /// Aliases that the query itself spells like one of them.
    aliases: Vec<String>,
}

fn names(plan: &LogicalPlan) -> impl Iterator<Item = &String> {
    plan.schema().fields().iter().map(|field| field.name())
}

fn renamed(plan: LogicalPlan, new_name: impl Fn(usize, &String) -> Option<String>) -> Result<LogicalPlan> {
    let columns =
        plan.schema().columns().into_iter().enumerate().map(|(i, column)| match new_name(i, &column.name) {
            Some(name) => Expr::Column(column.clone()).alias_qualified(column.relation, name),
            None => Expr::Column(column),
        });
    Ok(LogicalPlanBuilder::from(plan).project(columns.collect::<Vec<_>>())?.build()?)
}

impl CaseFolding {
    pub fn fold(
        tables: HashMap<String, LogicalPlan>,
        tokens: &[TokenWithSpan],
    ) -> Result<(Self, HashMap<String, LogicalPlan>)> {
        let mut clashing = HashSet::new();
        for table in tables.values() {
            let mut seen = HashSet::new();
            clashing.extend(
                names(table)
                    .map(|name| name.to_ascii_lowercase())
                    .filter(|lower| !seen.insert(lower.clone())),
            );
        }
        let foldable = |name: &&String| {
            **name != name.to_ascii_lowercase() && !clashing.contains(&name.to_ascii_lowercase())
        };
        let mut folding = Self {
            lowered: tables.values().flat_map(names).filter(foldable).cloned().collect(),
            ..Self::default()
        };
        let mut folded = HashMap::new();
        for (key, mut table) in tables {
            if names(&table).any(|name| folding.lowered.contains(name)) {
                table = renamed(table, |_, name| {
                    folding.lowered.contains(name).then(|| name.to_ascii_lowercase())
                })?;
                folding.lowering.push(table.expressions());
            }
            folded.insert(key, table);
        }
        let words: Vec<&Token> = tokens
            .iter()
            .map(|token| &token.token)
            .filter(|token| !matches!(token, Token::Whitespace(_)))
            .collect();
        for pair in words.windows(2) {
            if let [Token::Word(before), Token::Word(alias)] = pair
                && before.keyword == Keyword::AS
                && alias.quote_style.is_some()
                && folding.lowered.contains(&alias.value)
            {
                folding.aliases.push(alias.value.clone());
            }
        }
        Ok((folding, folded))
    }

    /// The tokens of the statement, with each quoted mention of a lowered column lowered too.
    pub fn fold_tokens(&self, tokens: &[TokenWithSpan]) -> Vec<TokenWithSpan> {
        let mut tokens = tokens.to_vec();
        for token in &mut tokens {
            if let Token::Word(word) = &mut token.token
                && word.quote_style.is_some()
                && self.lowered.contains(&word.value)
            {
                word.value.make_ascii_lowercase();
            }
        }
        tokens
    }

    /// Gives each column of the result the spelling of its source.
    pub fn restore(&self, plan: LogicalPlan) -> Result<LogicalPlan> {
        let original = |(i, name): (usize, &String)| {
            self.original(&plan, i).filter(|it| it != name && it.eq_ignore_ascii_case(name))
        };
        let originals: Vec<_> = names(&plan).enumerate().map(original).collect();
        if originals.iter().all(Option::is_none) {
            Ok(plan)
        } else {
            renamed(plan, |i, _| originals[i].clone())
        }
    }

    fn original(&self, plan: &LogicalPlan, i: usize) -> Option<String> {
        if self.lowered.is_empty() {
            return None;
        }
        let column = match plan {
            LogicalPlan::Projection(lowering) if self.lowering.contains(&lowering.expr) => {
                return names(&lowering.input).nth(i).cloned();
            }
            LogicalPlan::Projection(projection) => match &projection.expr[i] {
                Expr::Column(column) => column.clone(),
                // The merged key of a full join.
                Expr::Alias(alias) if alias.relation.is_some() && matches!(*alias.expr, Expr::Case(_)) => {
                    plan.schema().qualified_field(i).into()
                }
                Expr::Alias(alias) => {
                    return self.aliases.iter().find(|own| own.eq_ignore_ascii_case(&alias.name)).cloned();
                }
                _ => return None,
            },
            LogicalPlan::SubqueryAlias(_) | LogicalPlan::Union(_) => {
                return self.original(plan.inputs()[0], i);
            }
            _ => plan.schema().qualified_field(i).into(),
        };
        plan.inputs()
            .into_iter()
            .find_map(|input| self.original(input, input.schema().maybe_index_of_column(&column)?))
    }
}
