//! The clauses that sqlparser lacks or misreads. It has no hook for them, so their tokens are rewritten before it
//! runs. Some rewrites are then undone in the tree.
//!
//! | Text | Tokens | Tree |
//! |---|---|---|
//! | `TABLE t` | `SELECT * FROM t` | |
//! | `FETCH FIRST n ROWS ONLY` | `LIMIT n` | |
//! | `ORDER BY x USING >` | `ORDER BY x DESC` | |
//! | `SELECT WHERE …` | `SELECT "" WHERE …` | a select list of nothing |
//! | `FROM ONLY t` | `FROM "".t` | a table with the hint `only` |
//! | `FROM (SELECT …)` | `FROM TABLE((SELECT …))` | a derived table |
//!
//! The last keeps sqlparser from guessing. It tries a bracket in `FROM` as a query and then as a join, which takes
//! exponential time where brackets nest, and reports a mistake in the query as a mistake in a join.
//!
//! The lexer refuses the name `""`, so it cannot be a user's.

use std::mem;
use std::ops::ControlFlow;

use sqlparser::ast::{
    AccessExpr, Expr, Ident, Select, SelectItem, SelectItemQualifiedWildcardKind, Statement, TableFactor,
    Value, VisitMut, VisitorMut, WildcardAdditionalOptions,
};
use sqlparser::keywords::Keyword;
use sqlparser::tokenizer::{Span, Token, TokenWithSpan};

use super::keywords::{AFTER_SELECT_LIST, is_keyword, is_one_of, keyword_of};
use crate::limits::MAX_NESTING;

const AFTER_SUBQUERY: &[&str] = &["union", "intersect", "except", "order", "limit", "offset", "fetch", "for"];

/// Whether the tokens after an opening bracket are a query. `token_at` counts from there, and ends in `Token::EOF`.
///
/// `(SELECT 1) UNION …` is one, and `(SELECT 1) + 1` is not.
pub(super) fn is_query<'a>(token_at: impl Fn(usize) -> &'a Token) -> bool {
    let mut leading = (0..MAX_NESTING).take_while(|index| *token_at(*index) == Token::LParen).count();
    let first = token_at(leading);
    let is_values = is_keyword(first, "values") && *token_at(leading + 1) == Token::LParen;
    if !is_values && !is_one_of(first, &["select", "with", "table", "from"]) {
        return false;
    }
    let mut depth = leading;
    let mut index = leading;
    while leading > 0 {
        match token_at(index) {
            Token::EOF => break,
            Token::LParen => depth += 1,
            Token::RParen => depth -= 1,
            _ => {}
        }
        index += 1;
        if depth < leading {
            leading = depth;
            let next = token_at(index);
            if *next != Token::RParen && !is_one_of(next, AFTER_SUBQUERY) {
                return false;
            }
        }
    }
    true
}

#[derive(Clone, Copy, PartialEq, Default)]
enum Clause {
    /// Before the `SELECT` of a query.
    #[default]
    Start,
    From,
    Other,
    /// In brackets that hold neither a query nor a join.
    Expression,
}

/// The state of the statement, or of a bracket in it.
#[derive(Default)]
struct Level {
    clause: Clause,
    expects_table: bool,
    /// Whether the bracket has been put in a `TABLE(…)`.
    is_wrapped: bool,
    /// The index in the output of a `FETCH FIRST`.
    fetch: Option<usize>,
}

#[derive(Default)]
struct Rewriter {
    output: Vec<TokenWithSpan>,
    level: Level,
    outer_levels: Vec<Level>,
}

/// Rewrites the significant tokens of a statement.
pub(super) fn rewrite(tokens: &[TokenWithSpan]) -> Vec<TokenWithSpan> {
    let mut rewriter = Rewriter::default();
    let mut rest = tokens;
    while let Some((token, after)) = rest.split_first() {
        let skipped = rewriter.read(token, after);
        rest = &after[skipped..];
    }
    rewriter.output
}

fn token_at(tokens: &[TokenWithSpan], index: usize) -> &Token {
    static END: Token = Token::EOF;
    tokens.get(index).map_or(&END, |token| &token.token)
}

fn marker() -> Token {
    Token::make_word("", Some('"'))
}

impl Rewriter {
    fn emit(&mut self, tokens: impl IntoIterator<Item = Token>, span: Span) {
        self.output.extend(tokens.into_iter().map(|token| TokenWithSpan::new(token, span)));
    }

    fn previous(&self) -> &Token {
        token_at(&self.output, self.output.len().saturating_sub(1))
    }

    /// Writes out `token`, and returns how many of the tokens `after` it that has used up.
    fn read(&mut self, token: &TokenWithSpan, after: &[TokenWithSpan]) -> usize {
        let is_table = mem::take(&mut self.level.expects_table);
        match &token.token {
            Token::LParen if is_query(|index| token_at(after, index)) => {
                if is_table {
                    self.emit([Token::make_keyword("TABLE"), Token::LParen], token.span);
                }
                self.open(Level { is_wrapped: is_table, ..Level::default() });
            }
            Token::LParen if is_table => {
                self.open(Level { clause: Clause::From, expects_table: true, ..Level::default() });
            }
            Token::LParen | Token::LBracket | Token::LBrace => {
                self.open(Level { clause: Clause::Expression, ..Level::default() });
            }
            Token::RParen | Token::RBracket | Token::RBrace => {
                if self.level.is_wrapped {
                    self.emit([Token::RParen], token.span);
                }
                self.level = self.outer_levels.pop().unwrap_or_default();
            }
            Token::Comma => self.level.expects_table = self.level.clause == Clause::From,
            Token::VerticalBarRightAngleBracket => self.level.clause = Clause::Other,
            Token::Word(_) if !self.expects_name() => return self.read_word(token, after, is_table),
            _ => {}
        }
        self.output.push(token.clone());
        0
    }

    fn open(&mut self, level: Level) {
        self.outer_levels.push(mem::replace(&mut self.level, level));
    }

    /// Whether even a reserved word is a name here.
    fn expects_name(&self) -> bool {
        let previous = self.previous();
        *previous == Token::Period || (is_keyword(previous, "as") && self.level.clause != Clause::Start)
    }

    fn read_word(&mut self, token: &TokenWithSpan, after: &[TokenWithSpan], is_table: bool) -> usize {
        let keyword = keyword_of(&token.token);
        let next = token_at(after, 0);
        let span = token.span;
        match keyword.as_str() {
            "using" if matches!(next, Token::Lt | Token::Gt) => {
                self.emit([Token::make_keyword(if *next == Token::Lt { "ASC" } else { "DESC" })], span);
                return 1;
            }
            "top" | "minus" => self.push_as_name(token),
            "cube" | "rollup" if *next != Token::LParen => self.push_as_name(token),
            _ if self.level.clause == Clause::Expression => self.output.push(token.clone()),
            "only" if is_table => self.emit([marker(), Token::Period], span),
            "table" if self.starts_query() => {
                self.emit([Token::make_keyword("SELECT"), Token::Mul, Token::make_keyword("FROM")], span);
                self.track_clause("from", next);
            }
            "row" | "rows"
                if is_keyword(next, "only")
                    && let Some(fetch) = self.level.fetch.take() =>
            {
                self.fetch_to_limit(fetch);
                return 1;
            }
            _ => {
                self.track_clause(&keyword, next);
                self.output.push(token.clone());
                let ends_list =
                    matches!(next, Token::EOF | Token::RParen) || is_one_of(next, AFTER_SELECT_LIST);
                if keyword == "select" && ends_list {
                    self.emit([marker()], span);
                }
            }
        }
        0
    }

    /// For a word that sqlparser would take for a keyword without asking the dialect.
    fn push_as_name(&mut self, token: &TokenWithSpan) {
        let mut name = token.clone();
        if let Token::Word(word) = &mut name.token {
            word.keyword = Keyword::NoKeyword;
        }
        self.output.push(name);
    }

    /// Whether a `TABLE` here starts a query, unlike that of `DROP TABLE`.
    fn starts_query(&self) -> bool {
        const BEFORE_QUERY: &[&str] =
            &["union", "intersect", "except", "all", "distinct", "as", "explain", "analyze", "verbose"];
        let previous = self.previous();
        self.level.clause == Clause::Start
            && (matches!(previous, Token::EOF | Token::LParen | Token::RParen)
                || is_one_of(previous, BEFORE_QUERY)
                || is_keyword(token_at(&self.output, 0), "insert"))
    }

    fn track_clause(&mut self, keyword: &str, next: &Token) {
        match keyword {
            "from" if is_keyword(self.previous(), "distinct") => {}
            "from" | "join" => {
                self.level.clause = Clause::From;
                self.level.expects_table = true;
            }
            "union" | "intersect" | "except" => self.level.clause = Clause::Start,
            "select" | "where" | "group" | "order" | "limit" | "returning" => {
                self.level.clause = Clause::Other
            }
            "fetch" if is_one_of(next, &["first", "next"]) => self.level.fetch = Some(self.output.len()),
            _ => {}
        }
    }

    /// Replaces the `FETCH FIRST` at `index`. Without a count it takes one row.
    fn fetch_to_limit(&mut self, index: usize) {
        self.output[index].token = Token::make_keyword("LIMIT");
        if self.output.len() == index + 2 {
            self.output[index + 1].token = Token::Number("1".to_owned(), false);
        } else {
            self.output.remove(index + 1);
        }
    }
}

/// Gives the tree the form that the text has, where [`rewrite`] or the parser of expressions could not.
pub(super) fn restore(statement: &mut Statement) {
    let _ = statement.visit(&mut Restoration);
}

struct Restoration;

fn take(expr: &mut Expr) -> Expr {
    mem::replace(expr, Expr::value(Value::Null))
}

/// `(x).*` is parsed as an expression that ends in the field `*`. This is its select item.
fn take_wildcard(expr: &mut Expr) -> Option<SelectItem> {
    let Expr::CompoundFieldAccess { root, access_chain } = &mut *expr else { return None };
    access_chain.pop_if(|last| {
        matches!(last, AccessExpr::Dot(Expr::Identifier(field)) if field.value == "*" && field.quote_style.is_none())
    })?;
    let row = if access_chain.is_empty() { take(root) } else { take(expr) };
    let options = WildcardAdditionalOptions::default();
    Some(SelectItem::QualifiedWildcard(SelectItemQualifiedWildcardKind::Expr(row), options))
}

impl VisitorMut for Restoration {
    type Break = ();

    fn pre_visit_select(&mut self, select: &mut Select) -> ControlFlow<()> {
        select.projection.retain(
            |item| !matches!(item, SelectItem::UnnamedExpr(Expr::Identifier(name)) if name.value.is_empty()),
        );
        for item in &mut select.projection {
            if let SelectItem::UnnamedExpr(expr) = item
                && let Some(wildcard) = take_wildcard(expr)
            {
                *item = wildcard;
            }
        }
        ControlFlow::Continue(())
    }

    fn pre_visit_table_factor(&mut self, factor: &mut TableFactor) -> ControlFlow<()> {
        match factor {
            TableFactor::TableFunction { expr: expr @ Expr::Subquery(_), alias } => {
                let alias = alias.take();
                if let Expr::Subquery(subquery) = take(expr) {
                    *factor = TableFactor::Derived { lateral: false, subquery, alias, sample: None };
                }
            }
            TableFactor::Table { name, with_hints, .. } => {
                let first = name.0.first().and_then(|part| part.as_ident());
                if name.0.len() > 1 && first.is_some_and(|first| first.value.is_empty()) {
                    name.0.remove(0);
                    with_hints.push(Expr::Identifier(Ident::new("only")));
                }
            }
            _ => {}
        }
        ControlFlow::Continue(())
    }

    /// sqlparser makes an interval of any frame offset that starts with a string, also of `'1 day'::interval`.
    fn pre_visit_expr(&mut self, expr: &mut Expr) -> ControlFlow<()> {
        if let Expr::Interval(interval) = expr
            && !matches!(*interval.value, Expr::Value(_))
        {
            *expr = take(&mut interval.value);
        }
        ControlFlow::Continue(())
    }
}
