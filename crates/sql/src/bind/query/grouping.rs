//! The keys and the grouping sets of `GROUP BY`.

use sqlparser::ast::{self, FunctionArg, FunctionArgExpr, FunctionArguments, GroupByExpr};

use super::select::has_aggregate;
use super::stages::{Restricted, forbid};
use crate::Result;
use crate::bind::errors::{position_of, refuse};
use crate::bind::expr::unbracketed;
use crate::bind::scope::{Scope, find_column};
use crate::bind::{Binder, Typed, normalized};

const MAX_GROUPING_SETS: usize = 4096;

/// A bound `GROUP BY`.
pub(super) struct Groups {
    pub keys: Vec<Typed>,
    /// The positions of the keys of each grouping set. A plain `GROUP BY` has one set.
    pub sets: Vec<Vec<usize>>,
}

impl Default for Groups {
    fn default() -> Self {
        Self { keys: Vec::new(), sets: vec![Vec::new()] }
    }
}

impl Groups {
    fn add_key(&mut self, key: Typed) -> usize {
        self.keys.iter().position(|known| known.expr == key.expr).unwrap_or_else(|| {
            self.keys.push(key);
            self.keys.len() - 1
        })
    }

    /// Pairs each set so far with each of `alternatives`.
    fn multiply(&mut self, alternatives: &[Vec<usize>]) -> Result<()> {
        refuse(&[(
            self.sets.len() * alternatives.len() > MAX_GROUPING_SETS,
            "GROUP BY of more than 4096 grouping sets",
        )])?;
        let pairs =
            self.sets.iter().flat_map(|set| alternatives.iter().map(move |more| [&set[..], more].concat()));
        self.sets = pairs.collect();
        Ok(())
    }
}

/// The `ROLLUP` or `CUBE` that an item of `GROUPING SETS` is. There sqlparser reads it as a function call.
fn nested_sets(set: &[ast::Expr]) -> Option<ast::Expr> {
    let [ast::Expr::Function(call)] = set else { return None };
    let FunctionArguments::List(list) = &call.args else { return None };
    let mut parts = Vec::new();
    for argument in &list.args {
        parts.push(match argument {
            FunctionArg::Unnamed(FunctionArgExpr::Expr(ast::Expr::Tuple(keys))) => keys.clone(),
            FunctionArg::Unnamed(FunctionArgExpr::Expr(key)) => vec![key.clone()],
            _ => return None,
        });
    }
    match call.name.to_string().to_ascii_lowercase().as_str() {
        "rollup" => Some(ast::Expr::Rollup(parts)),
        "cube" => Some(ast::Expr::Cube(parts)),
        _ => None,
    }
}

impl Binder<'_> {
    pub(super) fn groups(
        &mut self,
        written: Option<&GroupByExpr>,
        scope: &Scope<'_>,
    ) -> Result<Option<Groups>> {
        let mut groups = Groups::default();
        let Some(GroupByExpr::All(modifiers) | GroupByExpr::Expressions(_, modifiers)) = written else {
            return Ok(None);
        };
        refuse(&[(!modifiers.is_empty(), "WITH after GROUP BY: write GROUP BY ROLLUP (…)")])?;
        match written {
            Some(GroupByExpr::Expressions(items, _)) if items.is_empty() => return Ok(None),
            Some(GroupByExpr::Expressions(items, _)) => {
                for item in items {
                    let alternatives = self.grouping_sets(item, &mut groups, scope)?;
                    groups.multiply(&alternatives)?;
                }
            }
            _ => {
                let keys = scope.aliases.iter().filter(|output| !has_aggregate(&output.value.expr));
                groups.sets = vec![keys.map(|output| groups.add_key(output.value.clone())).collect()];
            }
        }
        Ok(Some(groups))
    }

    /// The sets of keys that one item of `GROUP BY` stands for.
    fn grouping_sets(
        &mut self,
        item: &ast::Expr,
        groups: &mut Groups,
        scope: &Scope<'_>,
    ) -> Result<Vec<Vec<usize>>> {
        let mut bind_all = |lists: &[Vec<ast::Expr>]| -> Result<Vec<Vec<usize>>> {
            let mut bind = |list: &Vec<ast::Expr>| {
                list.iter().map(|key| Ok(groups.add_key(self.group_key(key, scope)?))).collect()
            };
            lists.iter().map(&mut bind).collect()
        };
        match item {
            ast::Expr::Rollup(parts) => {
                let parts = bind_all(parts)?;
                Ok((0..=parts.len()).rev().map(|length| parts[..length].concat()).collect())
            }
            ast::Expr::Cube(parts) => {
                let mut cube = Groups::default();
                for part in bind_all(parts)? {
                    cube.multiply(&[part, Vec::new()])?;
                }
                Ok(cube.sets)
            }
            ast::Expr::GroupingSets(sets) => {
                let mut all = Vec::new();
                for set in sets {
                    let item = nested_sets(set).unwrap_or_else(|| ast::Expr::Tuple(set.clone()));
                    all.extend(self.grouping_sets(&item, groups, scope)?);
                }
                Ok(all)
            }
            ast::Expr::Tuple(keys) => bind_all(std::slice::from_ref(keys)),
            key => bind_all(&[vec![key.clone()]]),
        }
    }

    /// A name means a column of the input if there is one, and else a column of the select list.
    fn group_key(&mut self, written: &ast::Expr, scope: &Scope<'_>) -> Result<Typed> {
        let mut output = self.numbered_output(written, scope.aliases, "GROUP BY")?;
        if let ast::Expr::Identifier(name) = unbracketed(written)
            && find_column(&scope.names.columns, &normalized(name))?.is_none()
        {
            output = self.named_output(written, scope.aliases, "GROUP BY")?;
        }
        let key = match output {
            Some(position) => scope.aliases[position].value.clone(),
            None => self.expr(written, scope)?,
        };
        forbid(&key.expr, Restricted::ALL_BUT_SETS, "GROUP BY")
            .map_err(|it| it.or_position(position_of(written)))?;
        Ok(key)
    }
}
