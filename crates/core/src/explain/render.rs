//! An explanation as text and as Graphviz.

use std::collections::BTreeMap;
use std::fmt::{self, Write};

use super::report::{Explanation, OperatorReport, TransferReport};
use crate::enumerate::Rejected;

const MAX_DETAIL_CHARS: usize = 72;
/// Within this process, cheaper changes of channel only hand batches over, and would clutter the picture.
const MIN_NOTABLE_MS: f64 = 0.5;
const COLOURS: [&str; 5] = ["#d7ecd9", "#d6e4f5", "#fbe5c8", "#e8dcf2", "#f6d9dc"];

fn count(number: u64) -> String {
    let digits = number.to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(",")
}

fn time(ms: f64) -> String {
    if ms < 1000.0 { format!("{ms:.1} ms") } else { format!("{:.1} s", ms / 1000.0) }
}

fn size(bytes: u64) -> String {
    let (unit, name) =
        [(1e9, "GB"), (1e6, "MB")].into_iter().find(|(unit, _)| bytes as f64 >= *unit).unwrap_or((1e3, "kB"));
    format!("{:.1} {name}", bytes as f64 / unit)
}

impl OperatorReport {
    fn title(&self) -> String {
        let cut = if self.detail.chars().count() > MAX_DETAIL_CHARS { "…" } else { "" };
        format!("{} {:.MAX_DETAIL_CHARS$}{cut}", self.name, self.detail).trim_end().to_owned()
    }

    fn facts(&self) -> String {
        let actual = self.actual_rows.map(|rows| format!(" ({} actual)", count(rows))).unwrap_or_default();
        let rows = match count(self.estimated_rows) {
            one if one == "1" => format!("~1 row{actual}"),
            other => format!("~{other} rows{actual}"),
        };
        let known = self.algorithm.map(str::to_owned).into_iter().chain([rows]);
        joined(known.chain([times(self.estimated_ms, self.actual_ms)]).chain(counted(&self.counters)))
    }
}

fn joined(facts: impl IntoIterator<Item = String>) -> String {
    facts.into_iter().collect::<Vec<_>>().join(" · ")
}

fn times(estimated: f64, actual: Option<f64>) -> String {
    format!("~{}{}", time(estimated), actual.map(|ms| format!(" ({} actual)", time(ms))).unwrap_or_default())
}

fn counted(counters: &BTreeMap<String, u64>) -> impl Iterator<Item = String> {
    counters.iter().map(|(name, value)| match name.strip_prefix("bytes") {
        Some(rest) => size(*value) + rest,
        None if *value == 1 => {
            let (noun, rest) = name.split_at(name.find(' ').unwrap_or(name.len()));
            format!("1 {}{rest}", noun.strip_suffix('s').unwrap_or(noun))
        }
        None => format!("{} {name}", count(*value)),
    })
}

impl TransferReport {
    fn summary(&self) -> String {
        let moved = format!("{} ~{}", self.name, size(self.estimated_bytes));
        joined([moved, times(self.estimated_ms, self.actual_ms)].into_iter().chain(counted(&self.counters)))
    }
}

impl Rejected {
    /// Its platform, or its algorithm if the platform is the `chosen` one, and the cost of its plan.
    fn summary(&self, chosen: &str) -> String {
        let other_platform = self.platform.as_deref().filter(|platform| *platform != chosen);
        let name = other_platform.or(self.algorithm).unwrap_or_default();
        format!("{name} ~{}", time(self.estimated_ms))
    }
}

impl Explanation {
    fn notable_transfers(&self, operator: usize) -> impl DoubleEndedIterator<Item = &TransferReport> {
        self.transfers.iter().filter(move |transfer| {
            transfer.operator == operator
                && (transfer.is_remote
                    || transfer.estimated_ms >= MIN_NOTABLE_MS
                    || !transfer.statements.is_empty())
        })
    }

    /// The plan as a Graphviz graph, with a box around each stage.
    pub fn to_dot(&self) -> String {
        let quoted = |lines: &[String]| {
            let escaped: Vec<_> = lines
                .iter()
                .map(|line| line.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', " "))
                .collect();
            format!("\"{}\"", escaped.join("\\n"))
        };
        let mut dot = String::from(
            "digraph plan {\n  rankdir=BT;\n  node [shape=box, style=\"rounded,filled\", fillcolor=white];\n",
        );
        let mut platforms = Vec::new();
        for operator in &self.operators {
            if !platforms.contains(&&operator.platform) {
                platforms.push(&operator.platform);
            }
            let colour = COLOURS
                [platforms.iter().take_while(|known| ***known != operator.platform).count() % COLOURS.len()];
            let stage = operator.stage;
            let id = operator.id;
            let platform = quoted(std::slice::from_ref(&operator.platform));
            let label = quoted(&[operator.title(), operator.facts()]);
            let _ = writeln!(
                dot,
                "  subgraph cluster_{stage} {{ label={platform}; bgcolor=\"{colour}\"; n{id} [label={label}]; }}"
            );
            for &input in &operator.inputs {
                let moves: Vec<_> = self.notable_transfers(input).map(TransferReport::summary).collect();
                let _ = writeln!(dot, "  n{input} -> n{id} [label={}];", quoted(&moves));
            }
        }
        dot + "}\n"
    }

    fn is_at_platform_boundary(&self, operator: &OperatorReport) -> bool {
        let mut readers = self.operators.iter().filter(|reader| reader.inputs.contains(&operator.id));
        operator.inputs.iter().any(|&input| self.operators[input].platform != operator.platform)
            || readers.all(|reader| reader.platform != operator.platform)
    }

    fn write_tree(
        &self,
        f: &mut fmt::Formatter<'_>,
        id: usize,
        (first, rest): (&str, &str),
        seen: &mut [bool],
    ) -> fmt::Result {
        let operator = &self.operators[id];
        let width = self.operators.iter().map(|operator| operator.platform.len()).max().unwrap_or(0);
        if std::mem::replace(&mut seen[id], true) {
            return writeln!(f, "{:width$}  {first}{} (stored, see above)", operator.platform, operator.name);
        }
        let mut lead = first;
        for transfer in self.notable_transfers(id).rev() {
            writeln!(f, "{:width$}  {}↑ {}", "", std::mem::replace(&mut lead, rest), transfer.summary())?;
        }
        writeln!(f, "{:width$}  {lead}{}", operator.platform, operator.title())?;
        let trunk = if operator.inputs.is_empty() { ' ' } else { '│' };
        writeln!(f, "{:width$}  {rest}{trunk}   {}", "", operator.facts())?;
        let tasks = operator.busiest_task_ms.zip(operator.idlest_task_ms).map(|times| ("task", times));
        let workers =
            operator.busiest_worker_ms.zip(operator.idlest_worker_ms).map(|times| ("worker", times));
        if let Some((who, (busiest, idlest))) = operator.algorithm.and(tasks.or(workers)) {
            let busiest = time(busiest);
            let idlest = time(idlest);
            writeln!(f, "{:width$}  {rest}{trunk}   busiest {who} {busiest} · idlest {idlest}", "")?;
        }
        // Inside a run of operators on one platform, rejected platforms would only repeat those at its ends.
        if !operator.rejected.is_empty()
            && (operator.algorithm.is_some() || self.is_at_platform_boundary(operator))
        {
            let others = operator.rejected.iter().map(|other| other.summary(&operator.platform));
            writeln!(f, "{:width$}  {rest}{trunk}   rejected: {}", "", joined(others))?;
        }
        for (i, &input) in operator.inputs.iter().enumerate() {
            let (branch, trunk) =
                if i + 1 < operator.inputs.len() { ("├ ", "│ ") } else { ("└ ", "  ") };
            self.write_tree(f, input, (&format!("{rest}{branch}"), &format!("{rest}{trunk}")), seen)?;
        }
        Ok(())
    }
}

impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(root) = self.operators.last() {
            self.write_tree(f, root.id, ("", ""), &mut vec![false; self.operators.len()])?;
        }
        for statement in self.transfers.iter().flat_map(|transfer| &transfer.statements) {
            writeln!(f, "Sent: {statement}")?;
        }
        if !self.rejected.is_empty() {
            writeln!(f, "Rejected plans: {}", joined(self.rejected.iter().map(|other| other.summary(""))))?;
        }
        for stage in &self.cancelled {
            writeln!(
                f,
                "{} a stage on {} after {}, estimated at {}. Planned again with its {} elsewhere",
                if stage.is_remembered { "An earlier run cancelled" } else { "Cancelled" },
                stage.platform,
                time(stage.actual_ms),
                time(stage.estimated_ms),
                stage.suspects.join(", ")
            )?;
        }
        match self.replans {
            0 => {}
            1 => writeln!(f, "Planned again, since a stored result was far from its estimate")?,
            times => writeln!(
                f,
                "Planned again {times} times, since stored results were far from their estimates"
            )?,
        }
        for advice in &self.advice {
            let speedup = count(advice.speedup as u64);
            let cost = time(advice.estimated_ms);
            writeln!(
                f,
                "Advice: {} would make this ~{speedup} times cheaper, with a plan of ~{cost}",
                advice.description
            )?;
            writeln!(f, "  {}", advice.command)?;
        }
        write!(f, "Planned in {}, estimated at {}", time(self.planning_ms), time(self.estimated_ms))?;
        self.actual_ms.map_or(Ok(()), |ms| write!(f, ", ran in {}", time(ms)))
    }
}
