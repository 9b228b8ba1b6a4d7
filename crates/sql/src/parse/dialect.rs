//! What sqlparser is told about Kelir's syntax.

use std::any::TypeId;
use std::cell::Cell;
use std::collections::HashSet;

use sqlparser::ast::Expr;
use sqlparser::dialect::{Dialect, PostgreSqlDialect};
use sqlparser::keywords::Keyword;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::Token;

use super::expr::ExprParser;
use super::keywords::{
    AFTER_SELECT_LIST, AFTER_TABLE, RESERVED, RESERVED_EXCEPT_FOR_FUNCTIONS, is_keyword, is_one_of,
};

/// PostgreSQL's syntax, with those of DataFusion's extras that do not conflict with it.
#[derive(Debug)]
pub(super) struct KelirDialect {
    /// The functions that take a lambda. Anywhere else `x -> y` is the JSON operator.
    pub higher_order: HashSet<String>,
    /// How many expressions are being parsed, one inside the other.
    pub depth: Cell<usize>,
}

impl KelirDialect {
    pub fn new(higher_order: HashSet<String>) -> Self {
        Self { higher_order, depth: Cell::new(0) }
    }
}

macro_rules! enable {
    ($($feature:ident),* $(,)?) => {$(
        fn $feature(&self) -> bool {
            true
        }
    )*};
}

impl Dialect for KelirDialect {
    /// sqlparser tests for this type where it has no method to ask, as for `AS MATERIALIZED`.
    fn dialect(&self) -> TypeId {
        TypeId::of::<PostgreSqlDialect>()
    }

    fn is_identifier_start(&self, character: char) -> bool {
        PostgreSqlDialect {}.is_identifier_start(character)
    }

    fn is_identifier_part(&self, character: char) -> bool {
        PostgreSqlDialect {}.is_identifier_part(character)
    }

    /// Parses a whole expression, not only its first operand. sqlparser's hook for operators only borrows the left
    /// operand, so each link of a chain would have to copy the chain.
    fn parse_prefix(&self, parser: &mut Parser) -> Option<Result<Expr, ParserError>> {
        Some(ExprParser::new(parser, self).expr())
    }

    /// [`Self::parse_prefix`] leaves no operator for sqlparser.
    fn get_next_precedence(&self, _: &Parser) -> Option<Result<u8, ParserError>> {
        Some(Ok(self.prec_unknown()))
    }

    /// sqlparser asks this of the word after a comma, to find a comma that trails the select list.
    fn is_column_alias(&self, _: &Keyword, parser: &mut Parser) -> bool {
        !is_one_of(&parser.get_current_token().token, AFTER_SELECT_LIST)
    }

    fn is_select_item_alias(&self, explicit: bool, keyword: &Keyword, parser: &mut Parser) -> bool {
        explicit || (self.is_column_alias(keyword, parser) && !starts_clause(parser, "qualify"))
    }

    fn is_table_alias(&self, _: &Keyword, parser: &mut Parser) -> bool {
        let word = &parser.get_current_token().token;
        !(is_one_of(word, RESERVED)
            || is_one_of(word, RESERVED_EXCEPT_FOR_FUNCTIONS)
            || starts_clause(parser, "qualify")
            || starts_clause(parser, "set"))
    }

    // PostgreSQL's.
    enable!(
        supports_array_typedef_with_brackets,
        supports_empty_projections,
        supports_explain_with_utility_options,
        supports_group_by_expr,
        supports_insert_table_alias,
        supports_interval_options,
        supports_named_fn_args_with_assignment_operator,
    );

    // DataFusion's.
    enable!(
        supports_from_first_select,
        supports_limit_comma,
        supports_parens_around_table_factor,
        supports_pipe_operator,
        supports_projection_trailing_commas,
        supports_select_wildcard_except,
        supports_select_wildcard_exclude,
        supports_select_wildcard_rename,
        supports_select_wildcard_replace,
        supports_values_as_table_factor,
        supports_window_clause_named_window_reference,
    );
}

/// Whether the word just read is the unreserved `keyword`, and what follows shows that it is no alias.
fn starts_clause(parser: &Parser, keyword: &str) -> bool {
    let next = &parser.peek_token_ref().token;
    let follows_alias = matches!(next, Token::Comma | Token::RParen | Token::EOF)
        || is_one_of(next, AFTER_SELECT_LIST)
        || is_one_of(next, AFTER_TABLE);
    is_keyword(&parser.get_current_token().token, keyword) && !follows_alias
}
