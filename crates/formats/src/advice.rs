//! Proposes `kelir partition` for a file whose geometry decides which rows a query needs.

use std::any::Any;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use kelir_core::plugin::logical::LogicalPlan;
use kelir_core::plugin::{
    Adviser, Batches, Estimate, Part, Planner, Proposal, Range, Source, scanned_source,
};
use kelir_core::{Error, Result};
use kelir_geometry::Bounds;
use kelir_geometry::partition::sort_along_curve;

use crate::ReadOptions;
use crate::columns::{bounding_boxes, geometry_columns};
use crate::read::{FileSource, location};
use crate::write::ROW_GROUP_ROWS;

/// Fewer sampled rows would show too little of a part's extent. Several row groups then count as one part.
const MIN_SAMPLED_ROWS_PER_PART: usize = 16;

/// Where a table was read from, and how.
#[derive(Debug, Clone)]
pub(crate) struct Origin {
    pub path: PathBuf,
    /// The table's name.
    pub stem: String,
    pub options: ReadOptions,
}

impl Origin {
    /// The command that partitions the table. `None` if another process could not read it.
    fn partition_command(&self) -> Option<String> {
        let source = location(&self.path)?;
        let name = format!("{}-partitioned", self.stem);
        // A glob or a bucket has no place beside it.
        let folder = if self.path.exists() {
            Path::new(&source).with_file_name(name)
        } else {
            Path::new(".").join(name)
        };
        let mut command =
            format!("kelir partition {} -o {}", shell_word(&source), shell_word(folder.to_str()?));
        let defaults = ReadOptions::default().to_pairs()?;
        for (name, value) in self.options.to_pairs()?.into_iter().filter(|pair| !defaults.contains(pair)) {
            command = format!("{command} --read {}", shell_word(&format!("{name}={value}")));
        }
        Some(command)
    }
}

/// `text` as one word of a POSIX shell.
fn shell_word(text: &str) -> String {
    if text.chars().all(|c| c.is_ascii_alphanumeric() || "/._-=:,".contains(c)) {
        return text.to_owned();
    }
    format!("'{}'", text.replace('\'', r"'\''"))
}

pub(crate) struct PartitionAdviser;

impl Adviser for PartitionAdviser {
    fn proposals(&self, plan: &LogicalPlan, planner: &Planner<'_>) -> Vec<Proposal> {
        Vec::from_iter(proposal(plan, planner))
    }
}

fn proposal(scan: &LogicalPlan, planner: &Planner<'_>) -> Option<Proposal> {
    let (source, columns) = scanned_source(scan)?;
    let file: &FileSource = (source.as_ref() as &dyn Any).downcast_ref()?;
    let geometry = *geometry_columns(&file.schema()).first()?;
    let position = columns.iter().position(|&column| column == geometry)?;
    // Geometry has no sample if the query only passes it on, or if the scan already skips most of the file.
    let estimate = planner.estimate_scan(scan)?;
    let boxes = bounding_boxes(estimate.columns.get(position)?.sample.as_ref()?.values()).ok()?;
    let copy = PartitionedCopy::new(file, geometry, &boxes)?;
    Some(Proposal {
        description: copy.name(),
        command: file.origin.as_ref()?.partition_command()?,
        source: source.clone(),
        hypothetical: Arc::new(copy),
    })
}

/// A table with the row groups that partitioning is expected to give it.
#[derive(Debug)]
struct PartitionedCopy {
    name: String,
    schema: SchemaRef,
    estimate: Estimate,
    parts: Vec<Part>,
}

impl PartitionedCopy {
    /// `boxes` are those of a sample of the column `geometry`. `None` if there would be only one part.
    fn new(file: &FileSource, geometry: usize, boxes: &[Bounds]) -> Option<Self> {
        let estimate = file.estimate();
        let mut order =
            Vec::from_iter((0..boxes.len() as u32).filter(|&row| !boxes[row as usize].is_empty()));
        let groups = (estimate.rows as usize).div_ceil(ROW_GROUP_ROWS);
        let count = groups.min(order.len() / MIN_SAMPLED_ROWS_PER_PART);
        if count < 2 {
            return None;
        }
        sort_along_curve(&mut order, boxes);
        let sorted = Vec::from_iter(order.iter().map(|&row| boxes[row as usize]));
        let part = |i: usize| {
            // The real part also has the rows between its last sampled one and the next part's first.
            let start = i * sorted.len() / count;
            let end = ((i + 1) * sorted.len() / count + 1).min(sorted.len());
            let Bounds { min, max } = Bounds::of_all(&sorted[start..end]);
            let mut ranges = vec![Vec::new(); estimate.columns.len()];
            ranges[geometry] = vec![Range { min: min.x, max: max.x }, Range { min: min.y, max: max.y }];
            Part::new(estimate.rows / count as f64, ranges)
        };
        let parts = (0..count).map(part).collect();
        // Under the file's name, it would inherit the row counts that are remembered of the file's scans.
        let name = format!("a partitioned copy of {}", file.name());
        Some(Self { name, schema: file.schema(), estimate, parts })
    }
}

impl Source for PartitionedCopy {
    fn name(&self) -> String {
        self.name.clone()
    }

    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn estimate(&self) -> Estimate {
        self.estimate.clone()
    }

    fn parts(&self) -> &[Part] {
        &self.parts
    }

    fn read(&self, _: &[usize]) -> Result<Vec<Batches>> {
        Err(Error::internal(format!("{} exists only for planning", self.name)))
    }
}
