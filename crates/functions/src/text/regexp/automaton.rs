//! Where a match that starts at a given offset can end.

use datafusion_common::Result;
use regex_automata::meta::Regex;
use regex_automata::{Anchored, Input, MatchKind};

use super::{Span, too_complex};

/// Enough for `\w{255}`, in which each repetition holds all of Unicode's letters.
const MAX_AUTOMATON_BYTES: usize = 64 << 20;

pub(super) fn compile(source: &str, kind: MatchKind) -> Result<Regex> {
    let config = Regex::config().match_kind(kind).nfa_size_limit(Some(MAX_AUTOMATON_BYTES));
    Regex::builder().configure(config).build(source).map_err(|_| too_complex())
}

/// Matches from the start of a span, and within it. Constraints still see the text around the span.
pub(super) struct Automaton(Regex);

impl Automaton {
    pub fn new(source: &str) -> Result<Self> {
        // With `All`, a search goes on after the first alternative has matched.
        compile(source, MatchKind::All).map(Self)
    }

    pub fn longest(&self, text: &str, span: Span) -> Option<usize> {
        self.end(Input::new(text).range(span))
    }

    pub fn shortest(&self, text: &str, span: Span) -> Option<usize> {
        self.end(Input::new(text).range(span).earliest(true))
    }

    pub fn matches_whole(&self, text: &str, span: Span) -> bool {
        let end = span.end;
        self.longest(text, span) == Some(end)
    }

    fn end(&self, input: Input<'_>) -> Option<usize> {
        self.0.search_half(&input.anchored(Anchored::Yes)).map(|end| end.offset())
    }
}
