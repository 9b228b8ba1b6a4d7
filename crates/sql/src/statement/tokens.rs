//! PostgreSQL's syntax of statements that sqlparser lacks, which is taken out of the tokens before they are parsed.
//!
//! ```text
//! CREATE UNLOGGED TABLE t (a, b) AS TABLE u WITH NO DATA    =>    CREATE TABLE t AS SELECT * FROM u
//! ```

use sqlparser::tokenizer::{Token, TokenWithSpan};

use crate::bind::normalized;
use crate::parse::is_significant;

/// The words after which a query can start.
const BEFORE_QUERY: [&str; 8] =
    ["union", "intersect", "except", "all", "distinct", "explain", "analyze", "verbose"];

/// What the tokens no longer say.
#[derive(Default)]
pub(super) struct RemovedClauses {
    /// The statement's first word, in upper case.
    pub first_word: String,
    /// The names in `CREATE TABLE t (a, b) AS`.
    pub column_names: Vec<String>,
    /// `WITH NO DATA`.
    pub has_no_data: bool,
}

/// The tokens of one statement as sqlparser can read them.
pub(super) fn adapt(tokens: &[TokenWithSpan]) -> (Vec<TokenWithSpan>, RemovedClauses) {
    let mut tokens = Tokens::new(tokens.to_vec());
    let mut clauses = RemovedClauses::default();
    if let Some(Token::Word(word)) = tokens.get(0) {
        clauses.first_word = word.value.to_uppercase();
    }
    let table = (1..=3).find(|&i| tokens.is_word(i, "table"));
    let mut query_start = 0;
    if tokens.is_word(0, "create") {
        query_start = (0..tokens.len()).find(|&i| tokens.is_word(i, "as")).map_or(0, |i| i + 1);
        if table.is_some() && query_start > 0 {
            clauses.column_names = tokens.take_column_names(query_start - 1);
            clauses.has_no_data = tokens.take_data_clause();
        }
        if table == Some(2) && tokens.is_word(1, "unlogged") {
            tokens.remove(1..2);
        }
    } else if tokens.is_word(0, "set") {
        tokens.quote_word("on");
    } else if tokens.is_word(0, "insert") {
        // After `INSERT INTO` and a name of one or more parts.
        query_start =
            (3..tokens.len()).step_by(2).find(|&i| tokens.get(i) != Some(&Token::Period)).unwrap_or(0);
    }
    (tokens.with_table_queries_expanded(query_start), clauses)
}

/// Tokens that are indexed without white space. That is kept, since it can tell one operator from two.
struct Tokens {
    all: Vec<TokenWithSpan>,
    significant: Vec<usize>,
    is_removed: Vec<bool>,
}

impl Tokens {
    fn new(all: Vec<TokenWithSpan>) -> Self {
        let significant = (0..all.len()).filter(|&i| is_significant(&all[i])).collect();
        Self { is_removed: vec![false; all.len()], all, significant }
    }

    fn len(&self) -> usize {
        self.significant.len()
    }

    fn get(&self, i: usize) -> Option<&Token> {
        self.significant.get(i).map(|&at| &self.all[at].token)
    }

    fn is_word(&self, i: usize, wanted: &str) -> bool {
        matches!(self.get(i), Some(Token::Word(word))
            if word.quote_style.is_none() && word.value.eq_ignore_ascii_case(wanted))
    }

    /// Leaves tokens out of the result. The others keep their indexes.
    fn remove(&mut self, range: std::ops::Range<usize>) {
        for i in range {
            self.is_removed[self.significant[i]] = true;
        }
    }

    /// Makes a string of a last word that is `reserved`, which would be no expression.
    fn quote_word(&mut self, reserved: &str) {
        if let Some(last) = self.len().checked_sub(1)
            && self.is_word(last, reserved)
        {
            self.all[self.significant[last]].token = Token::SingleQuotedString(reserved.to_owned());
        }
    }

    /// Removes the first bracket before `end`, if it holds a list of names without types.
    fn take_column_names(&mut self, end: usize) -> Vec<String> {
        let Some(open) = (0..end).find(|&i| self.get(i) == Some(&Token::LParen)) else { return Vec::new() };
        let mut names = Vec::new();
        for i in (open + 1..end).step_by(2) {
            let Some(Token::Word(word)) = self.get(i) else { break };
            names.push(normalized(&word.clone().into_ident(self.all[self.significant[i]].span)));
            match self.get(i + 1) {
                Some(Token::Comma) => {}
                Some(Token::RParen) => {
                    self.remove(open..i + 2);
                    return names;
                }
                _ => break,
            }
        }
        Vec::new()
    }

    /// Removes a final `WITH [NO] DATA`, and returns whether it had `NO`.
    fn take_data_clause(&mut self) -> bool {
        for clause in [&["with", "data"][..], &["with", "no", "data"]] {
            let start = self.len().saturating_sub(clause.len());
            if clause.iter().enumerate().all(|(i, word)| self.is_word(start + i, word)) {
                self.remove(start..self.len());
                return clause.contains(&"no");
            }
        }
        false
    }

    /// Whether the token at `i` starts the query `TABLE t`.
    fn is_table_query(&self, i: usize, query_start: usize) -> bool {
        if !self.is_word(i, "table") {
            return false;
        }
        let Some(previous) = i.checked_sub(1) else { return true };
        i == query_start
            || matches!(self.get(previous), Some(Token::LParen | Token::RParen))
            || (BEFORE_QUERY.iter().any(|word| self.is_word(previous, word)) && !self.is_word(0, "analyze"))
    }

    /// sqlparser's own reading of `TABLE t` loses the name's quotes and the two tokens after it.
    fn with_table_queries_expanded(self, query_start: usize) -> Vec<TokenWithSpan> {
        let starts: Vec<usize> = (0..self.len())
            .filter(|&i| self.is_table_query(i, query_start))
            .map(|i| self.significant[i])
            .collect();
        let mut result = Vec::with_capacity(self.all.len());
        for (at, token) in self.all.into_iter().enumerate() {
            if starts.binary_search(&at).is_ok() {
                let select = [Token::make_keyword("SELECT"), Token::Mul, Token::make_keyword("FROM")];
                result.extend(select.map(|part| TokenWithSpan::new(part, token.span)));
            } else if !self.is_removed[at] {
                result.push(token);
            }
        }
        result
    }
}
