//! Tab completion of tables, columns, keywords and functions.

use rustyline::completion::{Completer, FilenameCompleter, Pair};
use rustyline::highlight::Highlighter;
use rustyline::hint::Hinter;
use rustyline::validate::Validator;

use crate::session::Workspace;

const KEYWORDS: &str = "ANALYZE AND AS BETWEEN BY CASE CAST CREATE DESC DISTINCT DROP ELSE END EXISTS EXPLAIN FROM FULL GROUP HAVING IN \
    INTERVAL IS JOIN LEFT LIKE LIMIT NOT NULL ON OR ORDER OVER PARTITION REPLACE RIGHT SELECT THEN UNION USING VIEW WHEN WHERE WITH";
const COMMANDS: [&str; 7] = [r"\d", r"\table", r"\set", r"\format", r"\save", r"\timing", r"\q"];

pub(super) struct Names {
    /// Tables and columns, which win over the words of SQL.
    own: Vec<String>,
    functions: Vec<String>,
}

impl Names {
    pub async fn of(workspace: &Workspace) -> Self {
        let mut own = workspace.table_names();
        for table in workspace.context.table_names() {
            let frame = workspace.context.table(&format!("\"{table}\"")).await;
            own.extend(
                frame
                    .iter()
                    .flat_map(|frame| frame.plan().schema().fields())
                    .map(|field| field.name().clone()),
            );
        }
        own.sort();
        own.dedup();
        Self { own, functions: workspace.context.function_names() }
    }

    fn starting_with(&self, typed: &str) -> Vec<String> {
        let lower = typed.to_lowercase();
        let is_plain = |name: &str| name.chars().all(|letter| letter.is_alphanumeric() || letter == '_');
        let fits = |name: &&str| name.to_lowercase().starts_with(&lower);
        let own = self.own.iter().map(String::as_str).filter(fits);
        let mut found: Vec<_> =
            own.map(|name| if is_plain(name) { name.to_owned() } else { format!("\"{name}\"") }).collect();
        if found.is_empty() {
            let words = KEYWORDS
                .split(' ')
                .chain(COMMANDS)
                .chain(self.functions.iter().map(String::as_str))
                .filter(fits);
            let in_same_case = |rest: &str| {
                if typed.contains(char::is_lowercase) || rest.contains('_') {
                    rest.to_lowercase()
                } else {
                    rest.to_owned()
                }
            };
            found.extend(
                words.filter_map(|word| Some(format!("{typed}{}", in_same_case(word.get(typed.len()..)?)))),
            );
        }
        found
    }
}

impl Completer for Names {
    type Candidate = Pair;

    fn complete(
        &self,
        line: &str,
        position: usize,
        _: &rustyline::Context<'_>,
    ) -> rustyline::Result<(usize, Vec<Pair>)> {
        if line.starts_with(r"\table ") || line.starts_with(r"\save ") {
            return FilenameCompleter::new().complete_path(line, position);
        }
        let start = line[..position]
            .trim_end_matches(|letter: char| letter.is_alphanumeric() || matches!(letter, '_' | '\\'))
            .len();
        let pair = |name: String| Pair { display: name.clone(), replacement: name };
        Ok((start, self.starting_with(&line[start..position]).into_iter().map(pair).collect()))
    }
}

impl Hinter for Names {
    type Hint = String;
}

impl Highlighter for Names {}

impl Validator for Names {}

impl rustyline::Helper for Names {}
