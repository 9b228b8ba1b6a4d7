//! CSV with WKT, hex WKB or coordinate columns, and files of WKT lines.
//!
//! Opening reads the whole file once, so that each column's type fits all its rows. A scan then
//! parses only the columns that are needed, a chunk for each worker.

mod geometry;
mod layout;
mod quotes;
mod reader;
mod records;
mod rows;
mod survey;

use std::sync::Arc;

use arrow::datatypes::{Field, Schema};
use kelir_core::Result;
use kelir_core::plugin::Source;
use kelir_geometry::Crs;

use self::layout::{Layout, NO_SEPARATOR};
use self::reader::{ColumnSource, CsvReader};
use self::records::Dialect;
use self::rows::Rows;
use self::survey::{ColumnSurvey, Survey};
use crate::columns::{UniqueNames, estimate_of};
use crate::input::Input;
use crate::read::OpenContext;
use crate::text::{CellType, FileConventions, Surveyed, TypeCandidates, float, in_utf8, line_at};

#[derive(Debug)]
struct Table {
    input: Input,
    dialect: Dialect,
    width: usize,
}

pub(crate) struct CsvSurvey {
    table: Table,
    /// Blank for a column with neither a name nor values.
    names: Vec<String>,
    first_line: usize,
    survey: Survey,
    is_wkt: bool,
}

impl CsvSurvey {
    pub fn of(input: Input, is_wkt: bool, opening: &OpenContext) -> Result<Self> {
        let (table, layout, survey) = in_utf8(input, opening, |input| {
            let layout = if is_wkt { Layout::of_wkt(input) } else { Layout::of(input, &opening.options) }?;
            if std::str::from_utf8(&input.read(0..layout.rows.start)?).is_err() {
                return Ok(None);
            }
            let mut table =
                Table { input: input.clone(), dialect: layout.dialect, width: layout.names.len() };
            let survey = if layout.may_lack_quotes {
                quotes::survey_either_way(&mut table, layout.rows.clone())
            } else {
                Survey::of(&table, layout.rows.clone())
            }?;
            Ok(survey.map(|survey| (table, layout, survey)))
        })?;
        let file = table.input.name();
        if layout.title_rows > 0 {
            let titles = layout.title_rows;
            opening.warn(
                file,
                format_args!(
                    "took what is above the header for titles; the read option header names its line"
                ),
            );
            opening.note("title rows", titles);
        }
        if survey.short_rows > 0 {
            let rows = match survey.short_rows {
                1 => "1 row has".to_owned(),
                count => format!("{count} rows have"),
            };
            opening.warn(file, format_args!("{rows} fewer cells than the header; the missing ones are NULL"));
        }
        if layout.dialect.has_quotes && !table.dialect.has_quotes {
            opening.warn(
                file,
                "took its quotes for text, since they do not pair up within its rows; the read option quotes settles it",
            );
            opening.note("quotes", "part of the text");
        }
        if table.dialect.separator != NO_SEPARATOR {
            opening.note("separator", format_args!("{:?}", char::from(table.dialect.separator)));
        }
        let has_header = layout.names.iter().any(|name| !name.is_empty());
        let numbers = layout.names.iter().filter_map(|name| float(name.as_bytes()));
        opening.note("header", if has_header { "the first row that is no title" } else { "none" });
        match (has_header, numbers.count()) {
            _ if opening.options.header.is_some()
                || survey.columns.iter().any(|column| column.geometries > 0) => {}
            (false, _) => opening.warn(
                file,
                "took its first row for data; if it has the names, give the read option header=1",
            ),
            (true, numbers) if 2 * numbers >= table.width && !layout.is_header_quoted => {
                opening.warn(
                    file,
                    "took its first row for names; if it is data, give the read option header=none",
                );
            }
            _ => {}
        }
        let mut taken = UniqueNames::default();
        let name = |(i, (name, column)): (usize, (&String, &ColumnSurvey))| match name.as_str() {
            "" if column.values == 0 => String::new(),
            "" if table.width == 1 && column.geometries > 0 => taken.unique("geom"),
            "" => taken.unique(&format!("column{}", i + 1)),
            given => taken.unique(given),
        };
        let names: Vec<_> = layout.names.iter().zip(&survey.columns).enumerate().map(name).collect();
        Ok(Self { first_line: line_at(&table.input, layout.rows.start)?, table, names, survey, is_wkt })
    }

    /// A note, a unit or a row of totals turns numbers into text, which sorts and compares in another way.
    fn warn_of_stray_words(&self, name: &str, column: &ColumnSurvey, opening: &OpenContext) -> Result<()> {
        let is_stray = column.words <= 1 + column.values / 100 && column.words * 2 < column.values;
        if is_stray
            && !opening.options.keeps_as_text(name)
            && let Some((position, word)) = &column.first_word
        {
            let line = line_at(&self.table.input, *position)?;
            opening.warn(
                self.table.input.name(),
                format_args!(
                    "the column {name} is text, since \"{word}\" on line {line} is no number; \
                 the read options skip and footer leave out rows of units and totals"
                ),
            );
        }
        Ok(())
    }

    fn geometry_field(&self, name: &str, column: &ColumnSurvey, opening: &OpenContext) -> Result<Field> {
        if column.srids.len() > 1 {
            let cause = format!(
                "it mixes the SRIDs {:?}; a column has one CRS, so split the file by SRID",
                column.srids
            );
            return Err(self.table.input.error_at(format_args!("column {name}"), cause));
        }
        opening.note("geometry", format_args!("WKT or WKB in {name}"));
        Ok(opening.geometry_field(name, column.srids.first().copied().map(Crs::Srid)))
    }
}

impl Surveyed for CsvSurvey {
    fn fits(&mut self) -> Vec<(&str, &mut TypeCandidates)> {
        self.names
            .iter()
            .zip(&mut self.survey.columns)
            .map(|(name, column)| (name.as_str(), &mut column.fit))
            .collect()
    }

    fn finish(self: Box<Self>, opening: &OpenContext) -> Result<Arc<dyn Source>> {
        let input = self.table.input.clone();
        let options = &opening.options;
        let named = || {
            self.names.iter().zip(&self.survey.columns).enumerate().filter(|(_, (name, _))| !name.is_empty())
        };
        let names: Vec<&str> = named().map(|(_, (name, _))| name.as_str()).collect();
        options.check_columns(&names).map_err(|cause| input.error(cause))?;
        let holds_geometry = |name, column| self.is_wkt || geometry::holds_geometry(name, column, options);
        let point = geometry::coordinates(
            &self.names,
            options,
            named().any(|(_, (name, column))| holds_geometry(name, column)),
        );
        let degrees = point
            .iter()
            .filter(|(.., crs)| crs.is_some() && options.crs.is_none())
            .flat_map(|(x, y, _)| [*x, *y]);
        let mut fits: Vec<TypeCandidates> = self.survey.columns.iter().map(|column| column.fit).collect();
        for i in degrees {
            fits[i] = fits[i].of_degrees();
            if fits[i].has_thousands() {
                opening.warn(
                    input.name(),
                    format_args!(
                        "{} has values too large for degrees; give the read option crs",
                        self.names[i]
                    ),
                );
            }
        }
        let conventions = FileConventions::of(fits.iter().copied(), self.table.dialect.separator == b';');
        let reading =
            |i: usize| CellType::chosen(fits[i], (input.name(), &self.names[i]), &conventions, opening);
        let mut fields = Vec::new();
        let mut origins = Vec::new();
        let mut bytes = Vec::new();
        for (i, (name, column)) in named() {
            let (field, origin) = if holds_geometry(name, column) {
                (self.geometry_field(name, column, opening)?, ColumnSource::Geometries(i))
            } else {
                self.warn_of_stray_words(name, column, opening)?;
                let reading = reading(i);
                (Field::new(name, reading.data_type(), true), ColumnSource::Cells(i, reading))
            };
            fields.push(field);
            origins.push(origin);
            bytes.push(column.bytes);
        }
        let rows: usize = self.survey.chunks.iter().map(|chunk| chunk.rows).sum();
        if let Some((x, y, crs)) = point {
            opening.note("geometry", format_args!("points from {} and {}", self.names[x], self.names[y]));
            fields.push(opening.geometry_field(&UniqueNames::beside(names).unique("geom"), crs));
            origins.push(ColumnSource::Coordinates([(x, reading(x)), (y, reading(y))]));
            bytes.push(21 * rows);
        }
        let schema = Arc::new(Schema::new(fields));
        let mut estimate = estimate_of(&schema, rows, 0);
        estimate
            .columns
            .iter_mut()
            .zip(bytes)
            .for_each(|(column, bytes)| column.width = bytes as f64 / rows.max(1) as f64);
        let Self { table, names, first_line, survey, .. } = *self;
        let reader = CsvReader { table, names, first_line, origins, is_lenient: opening.is_lenient() };
        let parts = survey.chunks.into_iter().map(|chunk| (chunk.clone(), chunk.rows)).collect();
        Ok(Arc::new(crate::read::table::Table::new(input.name(), schema, estimate, Arc::new(reader), parts)))
    }
}
