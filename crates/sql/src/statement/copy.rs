//! `COPY … TO`.

use sqlparser::ast::{self, CopyLegacyCsvOption, CopyLegacyOption, CopyOption, CopySource, CopyTarget};

use super::{Action, CopyOptions, Parts, query_from_template, unsupported};
use crate::{Error, Result, Session};

pub(super) fn classify(
    source: CopySource,
    target: CopyTarget,
    options: &[CopyOption],
    legacy_options: &[CopyLegacyOption],
    session: &dyn Session,
) -> Result<Parts> {
    let mut collected = CopyOptions::default();
    for option in options {
        collected.set(option)?;
    }
    for option in legacy_options {
        collected.set_legacy(option)?;
    }
    let action = match target {
        CopyTarget::File { filename } => Action::Copy { path: filename, options: collected },
        CopyTarget::Stdout => Action::Query,
        _ => return Err(unsupported("COPY writes only to a file or to STDOUT")),
    };
    let query = match source {
        CopySource::Query(query) => query,
        CopySource::Table { table_name, columns } => select_from(table_name, columns, session)?,
    };
    Ok(Parts::new(action, Some(query)))
}

fn select_from(
    table: ast::ObjectName,
    columns: Vec<ast::Ident>,
    session: &dyn Session,
) -> Result<Box<ast::Query>> {
    query_from_template("SELECT * FROM t", session, |select| {
        if let Some(ast::TableFactor::Table { name, .. }) =
            select.from.first_mut().map(|from| &mut from.relation)
        {
            *name = table;
        }
        if !columns.is_empty() {
            let item = |column| ast::SelectItem::UnnamedExpr(ast::Expr::Identifier(column));
            select.projection = columns.into_iter().map(item).collect();
        }
    })
}

impl CopyOptions {
    fn set(&mut self, option: &CopyOption) -> Result<()> {
        match option {
            CopyOption::Format(format) => self.format = Some(format.value.to_lowercase()),
            CopyOption::Header(has_header) => self.header = Some(*has_header),
            CopyOption::Delimiter(delimiter) => self.delimiter = Some(*delimiter),
            // These state what holds anyway.
            CopyOption::Quote('"') | CopyOption::Escape('"') => {}
            CopyOption::Null(text) if text.is_empty() => {}
            CopyOption::Encoding(name) if name.replace('-', "").eq_ignore_ascii_case("utf8") => {}
            other => return Err(unknown_option(&other.to_string())),
        }
        Ok(())
    }

    /// An option of the syntax without brackets, as in `WITH CSV HEADER`.
    fn set_legacy(&mut self, option: &CopyLegacyOption) -> Result<()> {
        match option {
            CopyLegacyOption::Header => self.header = Some(true),
            CopyLegacyOption::Delimiter(delimiter) => self.delimiter = Some(*delimiter),
            CopyLegacyOption::Null(text) if text.is_empty() => {}
            CopyLegacyOption::Csv(options) => {
                self.format = Some("csv".into());
                for option in options {
                    match option {
                        CopyLegacyCsvOption::Header => self.header = Some(true),
                        CopyLegacyCsvOption::Quote('"') | CopyLegacyCsvOption::Escape('"') => {}
                        other => return Err(unknown_option(&other.to_string())),
                    }
                }
            }
            other => return Err(unknown_option(&other.to_string())),
        }
        Ok(())
    }
}

fn unknown_option(option: &str) -> Error {
    let name = option.split(' ').next().unwrap_or(option);
    unsupported(format!("COPY takes the options FORMAT, HEADER and DELIMITER, but not {name}"))
}
