//! `kelir shell`: statements as they are typed.

mod completion;
mod statements;

use std::io::IsTerminal;
use std::path::PathBuf;
use std::time::Instant;

use clap::ValueEnum;
use kelir::ScriptRunner;
use rustyline::error::ReadlineError;
use rustyline::history::FileHistory;
use rustyline::{CompletionType, Config, Editor};

use self::completion::Names;
use crate::arguments::{Destination, ReportFormat, RowFormat, named_source, parameter, read_option};
use crate::config::TableEntry;
use crate::output::print;
use crate::query::Target;
use crate::script::Run;
use crate::session::Workspace;
use crate::{Failure, describe, progress, query, until_interrupted};

const HELP: &str = r"SQL ends with a semicolon, and may start with EXPLAIN or EXPLAIN ANALYZE.
Tab completes, Ctrl-R searches the history, and Ctrl-C stops a query.

\d                  list the tables
\d TABLE            describe a table, or any source
\table NAME=SOURCE  name a table; each -r OPTION=VALUE after it is a read option
\set NAME=VALUE     give $NAME a value
\format FORMAT      print rows as table, csv, tsv, json, geojson or geojsonseq
\save FILE          run the last query again, into a file or a new pg:TABLE
\timing             show or hide the time of each statement
\q                  leave
";

struct Shell {
    workspace: Workspace,
    runner: ScriptRunner,
    target: Target,
    last_query: Option<String>,
    is_timing: bool,
}

impl Shell {
    async fn statement(&mut self, sql: &str) -> Result<(), Failure> {
        let mut run = Run { sql, runner: &mut self.runner };
        for statement in &run.parse(&mut self.workspace).await? {
            let Some(frame) = run.start(statement, &self.workspace).await? else { continue };
            let written = self.target.write_result(statement, &frame, &self.workspace).await;
            written.map_err(|failure| run.failed(statement, failure))?;
            if !statement.is_explain() {
                self.last_query = Some(sql.to_owned());
            }
        }
        Ok(())
    }

    async fn command(&mut self, line: &str) -> Result<(), Failure> {
        let (name, rest) =
            line.split_once(char::is_whitespace).map_or((line, ""), |(name, rest)| (name, rest.trim()));
        match (name, rest) {
            (r"\?" | r"\h" | r"\help", _) => print(HELP)?,
            (r"\d", "") => print(
                &self.workspace.table_names().iter().map(|name| format!("{name}\n")).collect::<String>(),
            )?,
            (r"\d", source) => describe::run(&mut self.workspace, source, ReportFormat::Text).await?,
            (r"\table", _) => {
                let mut parts = rest.split(" -r ").map(str::trim);
                let (name, source) =
                    named_source(parts.next().unwrap_or_default()).map_err(Failure::Usage)?;
                let options = parts.map(read_option).collect::<Result<_, _>>().map_err(Failure::Usage)?;
                self.workspace.add_tables(vec![(name, TableEntry { source, options })]).await?;
            }
            (r"\set", _) => parameter(rest)
                .map(|(name, value)| self.workspace.set_parameter(&name, value))
                .map_err(Failure::Usage)?,
            (r"\format", _) => {
                let format = RowFormat::from_str(rest, true)
                    .map_err(|_| Failure::Usage(format!(r"there is no format {rest}; \? lists them")))?;
                self.target = Destination { format: Some(format), ..Destination::default() }.target()?;
            }
            (r"\save", file) if !file.is_empty() => {
                let sql =
                    self.last_query.as_ref().ok_or_else(|| Failure::Usage("no query has run yet".into()))?;
                query::rows(
                    &mut self.workspace,
                    &mut self.runner,
                    sql,
                    &Destination { output: Some(file.into()), ..Destination::default() }.target()?,
                )
                .await?;
            }
            (r"\timing", _) => self.is_timing = !self.is_timing,
            _ => return Err(Failure::Usage(format!(r"there is no command {line}; \? lists them"))),
        }
        Ok(())
    }

    async fn execute(&mut self, entry: &str) -> Result<(), Failure> {
        let start = Instant::now();
        let is_command = entry.starts_with('\\');
        let bar = progress::show();
        until_interrupted(async {
            if is_command { self.command(entry).await } else { self.statement(entry).await }
        })
        .await?;
        drop(bar);
        if self.is_timing && !is_command {
            progress::tell(&format!("{:.1?}", start.elapsed()));
        }
        Ok(())
    }
}

fn history_file() -> Option<PathBuf> {
    let set = |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let state = set("XDG_STATE_HOME")
        .or_else(|| set("LOCALAPPDATA"))
        .or_else(|| Some(set("HOME")?.join(".local/state")))?;
    Some(state.join("kelir").join("history"))
}

/// The history file. `None` if there is none or it cannot be written, and the shell then runs without.
struct History(Option<PathBuf>);

impl History {
    fn keep(&mut self, entry: &str, editor: &mut Editor<Names, FileHistory>) {
        let added = editor.add_history_entry(entry);
        let Some(file) = &self.0 else { return };
        let saved = added
            .and_then(|_| Ok(std::fs::create_dir_all(file.parent().unwrap_or(file))?))
            .and_then(|()| editor.append_history(file));
        if let Err(error) = saved {
            progress::tell(&format!("warning: the history is not saved in {}: {error}", file.display()));
            self.0 = None;
        }
    }
}

/// Runs the shell. Without a terminal, standard input is run as a script that stops at the first error.
pub async fn run(workspace: Workspace) -> Result<(), Failure> {
    let unusable = |error: ReadlineError| Failure::Query(format!("cannot read standard input: {error}"));
    let is_interactive = std::io::stdin().is_terminal();
    let config = Config::builder()
        .completion_type(CompletionType::List)
        .max_history_size(10_000)
        .map_err(unusable)?
        .build();
    let mut editor = Editor::with_config(config).map_err(unusable)?;
    let mut history = History(if is_interactive { history_file() } else { None });
    if let Some(Err(error)) =
        history.0.as_ref().filter(|file| file.exists()).map(|file| editor.load_history(file))
    {
        progress::tell(&format!("warning: the history cannot be read: {error}"));
    }
    if is_interactive {
        progress::tell(&format!(r"Kelir {}. \? gives help, and \q leaves.", env!("CARGO_PKG_VERSION")));
    }
    let mut shell = Shell {
        workspace,
        runner: ScriptRunner::default(),
        target: Target::Table(None),
        last_query: None,
        is_timing: false,
    };
    let mut typed = String::new();
    loop {
        if is_interactive {
            editor.set_helper(Some(Names::of(&shell.workspace).await));
        }
        let prompt = if !is_interactive {
            ""
        } else if typed.is_empty() {
            "kelir> "
        } else {
            "  ...> "
        };
        let line = match editor.readline(prompt) {
            Ok(line) => line,
            Err(ReadlineError::Interrupted) => {
                typed.clear();
                continue;
            }
            Err(ReadlineError::Eof) if is_interactive || typed.is_empty() => break,
            Err(ReadlineError::Eof) => {
                shell.execute(&typed).await?;
                break;
            }
            Err(error) => return Err(unusable(error)),
        };
        if typed.is_empty() && matches!(line.trim().trim_end_matches(';'), r"\q" | "quit" | "exit") {
            break;
        }
        typed = format!("{typed}{line}\n");
        let Some(entries) = statements::complete_in(&typed) else { continue };
        history.keep(std::mem::take(&mut typed).trim(), &mut editor);
        for entry in entries {
            match shell.execute(&entry).await {
                Err(failure) if is_interactive => {
                    failure.report();
                    break;
                }
                outcome => outcome?,
            }
        }
    }
    Ok(shell.runner.finish()?)
}
