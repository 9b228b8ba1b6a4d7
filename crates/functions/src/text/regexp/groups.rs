//! Divides a match among the groups of its pattern.
//!
//! In PostgreSQL the extent of the whole match is settled first. Then each part, from the left, takes the longest
//! or the shortest text that lets the rest match. So `(a|ab)(.*)` divides `abc` into `ab` and `c`, where an engine in
//! Perl's tradition gives `a` and `bc`.

use datafusion_common::Result;

use super::automaton::Automaton;
use super::tree::{Greed, Node, greed_of, source_of};
use super::{Span, too_complex};

/// Each part of a sequence has an automaton for all that follows it, so their size is quadratic.
const MAX_PARTS: usize = 100;

/// How to find the groups within a node.
pub(super) enum Groups {
    Empty,
    Capture(usize, Box<Groups>),
    /// The first alternative that matches.
    Choice(Vec<(Automaton, Groups)>),
    /// The parts up to the last one that captures.
    Sequence(Vec<(Split, Groups)>),
    /// From 0 to `max` repetitions, of which the last one captures.
    Loop {
        split: Box<Split>,
        max: Option<u32>,
        body: Box<Groups>,
    },
}

impl Groups {
    pub fn of(node: &Node) -> Result<Self> {
        Ok(match node {
            Node::Group { number, branches } if node.captures() => {
                let inner = Self::of_branches(branches)?;
                match number {
                    Some(number) => Self::Capture(*number, Box::new(inner)),
                    None => inner,
                }
            }
            Node::Repeat { body, min: 0, max, .. } if node.captures() => {
                let split = Split::new(&body.source(), &body.repeated(0, None), body.greed())?;
                Self::Loop { split: Box::new(split), max: *max, body: Box::new(Self::of(body)?) }
            }
            // The last repetition gets what the others leave.
            Node::Repeat { body, min, max, .. } if node.captures() => {
                let last = body.source();
                let others = body.repeated(min - 1, max.map(|max| max - 1));
                Self::Sequence(vec![
                    (Split::new(&others, &last, node.greed())?, Self::Empty),
                    (Split::new(&last, "", None)?, Self::of(body)?),
                ])
            }
            _ => Self::Empty,
        })
    }

    fn of_branches(branches: &[Vec<Node>]) -> Result<Self> {
        if !branches.iter().flatten().any(Node::captures) {
            return Ok(Self::Empty);
        }
        if let [only] = branches {
            return Self::of_sequence(only);
        }
        let mut choices = Vec::new();
        for branch in branches {
            choices.push((Automaton::new(&source_of(branch))?, Self::of_sequence(branch)?));
        }
        Ok(Self::Choice(choices))
    }

    fn of_sequence(mut rest: &[Node]) -> Result<Self> {
        if let [only] = rest {
            return Self::of(only);
        }
        let mut parts = Vec::new();
        while rest.iter().any(Node::captures) {
            if parts.len() == MAX_PARTS {
                return Err(too_complex());
            }
            let (head, tail) = rest.split_at(plain_prefix(rest).max(1));
            let split = Split::new(&source_of(head), &source_of(tail), greed_of(head))?;
            parts.push((split, Self::of(&head[0])?));
            rest = tail;
        }
        Ok(Self::Sequence(parts))
    }

    /// Sets the entries of `found` for a node that matches the whole of `span`.
    pub fn assign(&self, text: &str, mut span: Span, found: &mut [Option<Span>]) -> Result<()> {
        match self {
            Self::Empty => {}
            Self::Capture(number, inner) => {
                found[*number] = Some(span.clone());
                inner.assign(text, span, found)?;
            }
            Self::Choice(choices) => {
                let chosen = choices.iter().find(|(branch, _)| branch.matches_whole(text, span.clone()));
                if let Some((_, groups)) = chosen {
                    groups.assign(text, span, found)?;
                }
            }
            Self::Sequence(parts) => {
                for (split, groups) in parts {
                    let middle = split.middle(text, &span, span.start)?;
                    groups.assign(text, span.start..middle, found)?;
                    span.start = middle;
                }
            }
            Self::Loop { split, max, body } => {
                if let Some(last) = split.last_repetition(text, span, *max)? {
                    body.assign(text, last, found)?;
                }
            }
        }
        Ok(())
    }
}

/// How many nodes at the start of `sequence` act as one part: they capture nothing, and agree in their greed.
fn plain_prefix(sequence: &[Node]) -> usize {
    let mut has_longest = false;
    let mut has_shortest = false;
    for (index, node) in sequence.iter().enumerate() {
        has_longest |= node.contains(&|part| part.greed() == Some(Greed::Longest));
        has_shortest |= node.contains(&|part| part.greed() == Some(Greed::Shortest));
        if node.captures() || (has_longest && has_shortest) {
            return index;
        }
    }
    sequence.len()
}

/// Finds where one part of a pattern ends and the rest begins.
pub(super) struct Split {
    head: Automaton,
    tail: Automaton,
    is_shortest: bool,
}

impl Split {
    fn new(head: &str, tail: &str, greed: Option<Greed>) -> Result<Self> {
        let is_shortest = greed == Some(Greed::Shortest);
        Ok(Self { head: Automaton::new(head)?, tail: Automaton::new(tail)?, is_shortest })
    }

    /// The end of the head, at `earliest` or later.
    fn middle(&self, text: &str, span: &Span, earliest: usize) -> Result<usize> {
        let latest = self.head.longest(text, span.clone()).ok_or_else(too_complex)?;
        let fits = |&middle: &usize| {
            text.is_char_boundary(middle)
                && self.tail.matches_whole(text, middle..span.end)
                && (middle == latest || self.head.matches_whole(text, span.start..middle))
        };
        let mut candidates = earliest..=latest;
        let middle = if self.is_shortest { candidates.find(fits) } else { candidates.rfind(fits) };
        middle.ok_or_else(too_complex)
    }

    /// The last of the repetitions of the head that make up `span`, if there are any.
    fn last_repetition(&self, text: &str, mut span: Span, max: Option<u32>) -> Result<Option<Span>> {
        if span.is_empty() {
            let is_repeated = !self.is_shortest && self.head.matches_whole(text, span.clone());
            return Ok(is_repeated.then_some(span));
        }
        if max == Some(1) {
            return Ok(Some(span));
        }
        for _ in 0..max.unwrap_or(u32::MAX) {
            let middle = self.middle(text, &span, span.start + 1)?;
            if middle == span.end {
                return Ok(Some(span));
            }
            span.start = middle;
        }
        // The preferred division has too many repetitions, and no other is tried.
        Err(too_complex())
    }
}
