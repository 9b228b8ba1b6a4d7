//! `kelir query` and `kelir explain`.

use std::path::PathBuf;

use kelir::arrow::array::AsArray;
use kelir::arrow::compute::cast;
use kelir::arrow::datatypes::DataType;
use kelir::prelude::*;
use kelir::{Format, ScriptRunner, ScriptStatement, WriteMode, WriteOptions};

use crate::Failure;
use crate::arguments::{Destination, Mode, PlanFormat, RowFormat, Script};
use crate::output::{StandardOutput, print_or_save};
use crate::script::Run;
use crate::session::Workspace;
use crate::stream::is_topic;
use crate::table::Table;

impl Script {
    pub fn text(self) -> Result<String, Failure> {
        let Some(file) = &self.file else {
            return Ok(self.sql.unwrap_or_default());
        };
        let text = std::fs::read_to_string(file)
            .map_err(|error| Failure::Query(format!("cannot read {}: {error}", file.display())))?;
        Ok(text.trim_start_matches('\u{feff}').to_owned())
    }
}

pub enum Target {
    /// A table for people to read.
    Table(Option<PathBuf>),
    Printed(WriteOptions),
    File(PathBuf, WriteOptions),
    /// A PostGIS table, named by the text after `pg:`.
    Server(String, WriteMode),
}

/// The names in a list with commas. A name in double quotes may hold one.
fn key_columns(list: &str) -> Vec<String> {
    let mut in_quotes = false;
    let is_separator = |character: char| {
        in_quotes ^= character == '"';
        character == ',' && !in_quotes
    };
    list.split(is_separator).map(str::to_owned).collect()
}

impl Destination {
    pub fn target(self) -> Result<Target, Failure> {
        let usage = |message: &str| Err(Failure::Usage(message.to_owned()));
        if !self.key.is_empty() && self.mode != Some(Mode::Upsert) {
            return usage("--key goes with --mode upsert");
        }
        if let Some(table) = self.output.as_ref().and_then(|output| output.to_str()?.strip_prefix("pg:")) {
            return Ok(Target::Server(
                table.to_owned(),
                match self.mode {
                    None | Some(Mode::Create) => WriteMode::Create,
                    Some(Mode::Append) => WriteMode::Append,
                    Some(Mode::Upsert) => {
                        WriteMode::Upsert(self.key.iter().flat_map(|list| key_columns(list)).collect())
                    }
                    Some(Mode::Replace) => WriteMode::Replace,
                },
            ));
        }
        // An address is not shown, since it may hold a password.
        if let Some(address) = self.output.as_ref().map(|output| output.to_string_lossy())
            && address.contains("://")
        {
            return usage(if is_topic(&address) {
                "--output takes a file or pg:TABLE; kelir stream produce writes to a topic"
            } else {
                "--output takes a file or pg:TABLE, not an address; write a file and upload it"
            });
        }
        let file = self.output.filter(|file| file.as_os_str() != "-");
        let format = match (self.format, &file) {
            _ if self.mode.is_some() => {
                return usage("--mode is for a PostGIS table, as in --output pg:parks");
            }
            (None, None) if self.spreadsheet => Some(Format::Csv),
            (None, Some(file)) => Format::of_path(file),
            (chosen, _) => chosen.and_then(RowFormat::library_format),
        };
        let mut options = WriteOptions::default();
        if let Some(format) = format {
            options = options.with_format(format);
        }
        if let Some(layer) = self.layer.as_deref() {
            options = options.with_layer(layer);
        }
        if self.spreadsheet {
            options = options.for_spreadsheet();
        }
        match (format, file) {
            (None, Some(file)) if self.format.is_none() => usage(&format!(
                "{} must end in .parquet, .geojson, .geojsonl, .json, .csv, .tsv, .fgb, .gpkg, .png or .svg, or come with --format",
                file.display()
            )),
            (None, file) => Ok(Target::Table(file)),
            (Some(_), Some(file)) => Ok(Target::File(file, options)),
            (Some(format), None) if format.is_text() => Ok(Target::Printed(options)),
            (Some(_), None) => usage("that format is not printed: give --output FILE"),
        }
    }
}

impl Target {
    /// A table would cut the lines of a plan short.
    pub async fn write_result(
        &self,
        statement: &ScriptStatement,
        frame: &Frame,
        workspace: &Workspace,
    ) -> Result<(), Failure> {
        match self {
            Target::Table(file) if statement.is_explain() => {
                print_or_save(file.as_deref(), &lines(frame).await?)
            }
            _ => self.write(frame, workspace).await,
        }
    }

    async fn write(&self, frame: &Frame, workspace: &Workspace) -> Result<(), Failure> {
        match self {
            Target::Table(file) => {
                print_or_save(file.as_deref(), &Table::of(frame).await?.fitted_to_terminal(file.is_none()))
            }
            Target::Printed(options) => {
                let mut out = StandardOutput::default();
                let written = frame.write_text(&mut out, options.clone()).await;
                out.checked(written).map(drop)
            }
            Target::File(file, options) => Ok(frame.write_with(file, options.clone()).await.map(drop)?),
            Target::Server(name, mode) => {
                let (server, table) = workspace.server_of(name)?;
                Ok(server.write(frame, table, mode.clone()).await.map(drop)?)
            }
        }
    }
}

/// The texts of the first column, each on a line.
async fn lines(frame: &Frame) -> kelir::Result<String> {
    let mut text = String::new();
    for batch in frame.collect().await? {
        let column = cast(batch.column(0), &DataType::Utf8)?;
        text.extend(column.as_string::<i32>().iter().flatten().flat_map(|line| [line, "\n"]));
    }
    Ok(text)
}

fn no_query() -> Failure {
    Failure::Query("the SQL holds no query".into())
}

/// Runs `sql`, and writes each result to `target` before the next statement starts.
pub async fn rows(
    workspace: &mut Workspace,
    runner: &mut ScriptRunner,
    sql: &str,
    target: &Target,
) -> Result<(), Failure> {
    if let Target::Server(name, _) = target {
        workspace.attach_server_of(name).await?;
    }
    let mut run = Run { sql, runner };
    let statements = run.parse(workspace).await?;
    let queries = statements.iter().filter(|statement| statement.returns_rows()).count();
    let is_printed = matches!(target, Target::Table(None) | Target::Printed(_));
    let changes_data = statements.iter().any(ScriptStatement::changes_data);
    if queries == 0 && !(is_printed && changes_data) {
        return Err(no_query());
    }
    if queries > 1 && !is_printed {
        return Err(Failure::Usage(format!(
            "--output takes the result of one query, but the SQL holds {queries}"
        )));
    }
    for statement in &statements {
        if let Some(frame) = run.start(statement, workspace).await? {
            let written = target.write_result(statement, &frame, workspace).await;
            written.map_err(|failure| match run.failed(statement, failure) {
                // Leaving in silence would look as if the script had done its writes.
                Failure::PipeClosed if changes_data => {
                    Failure::Query("standard output was closed, so the script was stopped".into())
                }
                other => other,
            })?;
        }
    }
    Ok(())
}

/// Prints the plan of each query in `sql`, including those whose rows a statement would write. Writes no table.
pub async fn plans(
    workspace: &mut Workspace,
    sql: &str,
    format: PlanFormat,
    analyze: bool,
    file: Option<PathBuf>,
) -> Result<(), Failure> {
    let mut runner = ScriptRunner::dry_run();
    let mut run = Run { sql, runner: &mut runner };
    let mut text = String::new();
    for statement in &run.parse(workspace).await? {
        let Some(frame) = run.start(statement, workspace).await? else { continue };
        let plan = if analyze { frame.analyze().await } else { frame.explain().await };
        let plan = plan.map_err(|error| run.failed(statement, error.into()))?;
        text += &match format {
            PlanFormat::Text => format!("{plan}\n"),
            PlanFormat::Json => plan.to_json() + "\n",
            PlanFormat::Dot => plan.to_dot(),
        };
    }
    runner.finish()?;
    if text.is_empty() {
        return Err(no_query());
    }
    print_or_save(file.as_deref(), &text)
}
