use kelir_core::{Context, Error, Result};

use super::{Clock, Continuous, Counts, Operator, Origin, State};
use crate::{Columns, Feature, Message, Sink};

/// A [`Continuous`] query that is given its features by calls.
pub struct InProcess {
    query: Continuous,
    columns: Columns,
    state: Option<Box<dyn State>>,
    clock: Clock,
    counts: Counts,
}

impl InProcess {
    pub(super) fn new(query: &Continuous, columns: &Columns) -> Result<Self> {
        let state = match &query.operator {
            Operator::Keyed(keyed) => {
                keyed.check(columns).map(|()| Some(keyed.clone().state(Box::new(|_| true))))?
            }
            Operator::Transform(_) => None,
        };
        Ok(Self {
            query: query.clone(),
            columns: columns.clone(),
            state,
            clock: Clock::default(),
            counts: Counts::default(),
        })
    }

    /// Takes the next features, and writes what results they settle. One that it cannot use is an error.
    pub async fn add(
        &mut self,
        context: &Context,
        features: Vec<Feature>,
        sink: &mut impl Sink,
    ) -> Result<()> {
        let first = self.counts.records as i64 + 1;
        let all = features.len();
        let numbered = features.into_iter().zip((first..).map(|offset| Origin { partition: 0, offset }));
        let visible: Vec<_> = numbered
            .filter(|(feature, _)| self.query.authorizations.allow_any(feature.visibility()))
            .collect();
        self.counts.records += all as u64;
        self.counts.hidden += (all - visible.len()) as u64;
        let (columns, results) = match (&self.query.operator, &mut self.state) {
            (Operator::Transform(transform), _) => {
                transform.apply(context, &mut self.columns, visible).await?
            }
            (Operator::Keyed(keyed), Some(state)) => {
                let mut results = Vec::new();
                for (feature, origin) in visible {
                    let placed = |error| {
                        Error::Data(format!(
                            "record {} (id {}): {error}; filter such rows out",
                            origin.offset, feature.id
                        ))
                    };
                    let item = keyed.item(&feature, origin).map_err(placed)?;
                    if !self.clock.admits(item.time, self.query.lateness) {
                        self.counts.late += 1;
                        continue;
                    }
                    state.add(item, origin.offset, &mut results);
                    state.advance(self.clock.watermark(self.query.lateness), &mut results);
                    self.counts.max_held = self.counts.max_held.max(state.held() as u64);
                }
                (keyed.columns(), results)
            }
            (Operator::Keyed(_), None) => return Err(Error::internal("a query lost its state")),
        };
        self.give(&columns, results, sink)
    }

    fn give(&mut self, columns: &Columns, results: Vec<Feature>, sink: &mut impl Sink) -> Result<()> {
        self.counts.results += results.len() as u64;
        sink.write(columns, &results.into_iter().map(Message::Upsert).collect::<Vec<_>>())
    }

    /// Ends the stream, and writes the results that were still waiting for later records.
    pub fn finish(mut self, sink: &mut impl Sink) -> Result<Counts> {
        if let (Operator::Keyed(keyed), Some(mut state)) = (self.query.operator.clone(), self.state.take()) {
            let mut results = Vec::new();
            state.advance(i64::MAX, &mut results);
            self.give(&keyed.columns(), results, sink)?;
        }
        sink.flush().map(|()| self.counts)
    }
}
