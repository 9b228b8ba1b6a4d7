//! The words that PostgreSQL reserves. Any other word can be a name, even one that sqlparser reserves.

use sqlparser::tokenizer::Token;

/// Words that are names only in quotes, after `AS` or after a period.
#[rustfmt::skip]
pub(super) const RESERVED: &[&str] = &[
    "all", "analyse", "analyze", "and", "any", "array", "as", "asc", "asymmetric", "both", "case", "cast",
    "check", "collate", "column", "constraint", "create", "current_catalog", "current_date", "current_role",
    "current_time", "current_timestamp", "current_user", "default", "deferrable", "desc", "distinct", "do",
    "else", "end", "except", "false", "fetch", "for", "foreign", "from", "grant", "group", "having", "in",
    "initially", "intersect", "into", "lateral", "leading", "limit", "localtime", "localtimestamp", "not",
    "null", "offset", "on", "only", "or", "order", "placing", "primary", "references", "returning", "select",
    "session_user", "some", "symmetric", "table", "then", "to", "trailing", "true", "union", "unique", "user",
    "using", "variadic", "when", "where", "window", "with",
];

/// Words that can name a function, but not a column or a table.
#[rustfmt::skip]
pub(super) const RESERVED_EXCEPT_FOR_FUNCTIONS: &[&str] = &[
    "authorization", "binary", "collation", "concurrently", "cross", "current_schema", "freeze", "full",
    "ilike", "inner", "is", "isnull", "join", "left", "like", "natural", "notnull", "outer", "overlaps",
    "right", "similar", "tablesample", "verbose",
];

/// Words that end a select list, and so cannot label a column without `AS`.
#[rustfmt::skip]
pub(super) const AFTER_SELECT_LIST: &[&str] = &[
    "except", "fetch", "for", "from", "group", "having", "intersect", "into", "limit", "offset", "on", "order",
    "returning", "union", "where", "window", "with",
];

/// Words that can follow the alias of a table, apart from those that end a select list.
pub(super) const AFTER_TABLE: &[&str] =
    &["cross", "full", "inner", "join", "left", "natural", "right", "select", "tablesample", "using"];

/// Words that call a function without brackets.
#[rustfmt::skip]
pub(super) const VALUE_FUNCTIONS: &[&str] = &[
    "current_catalog", "current_date", "current_role", "current_schema", "current_time", "current_timestamp",
    "current_user", "localtime", "localtimestamp", "session_user", "user",
];

/// Whether `token` is `keyword`, in any case and without quotes.
pub(super) fn is_keyword(token: &Token, keyword: &str) -> bool {
    matches!(token, Token::Word(word) if word.quote_style.is_none() && word.value.eq_ignore_ascii_case(keyword))
}

pub(super) fn is_one_of(token: &Token, keywords: &[&str]) -> bool {
    keywords.iter().any(|keyword| is_keyword(token, keyword))
}

/// The word in lower case, or an empty string for a token that cannot be a keyword.
pub(super) fn keyword_of(token: &Token) -> String {
    match token {
        Token::Word(word) if word.quote_style.is_none() => word.value.to_ascii_lowercase(),
        _ => String::new(),
    }
}
