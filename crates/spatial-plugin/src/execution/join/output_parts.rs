//! A join's output as the sum of parts: its pairs, and the lone rows of each side.

use kelir_core::JoinType;

use crate::operators::{Hand, SpatialJoin};

/// Which rows of one side are given on their own, apart from pairs.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Lone {
    None,
    Matched,
    Unmatched,
    AllWithMark,
}

impl Lone {
    pub fn of(join: &SpatialJoin, hand: Hand) -> Self {
        match join.join_type {
            _ if join.preserves(hand) => Lone::Unmatched,
            _ if join.kept_side() != Some(hand) => Lone::None,
            JoinType::LeftSemi | JoinType::RightSemi => Lone::Matched,
            JoinType::LeftAnti | JoinType::RightAnti => Lone::Unmatched,
            _ => Lone::AllWithMark,
        }
    }
}

/// The parts that one run of a join gives.
#[derive(Clone, Copy)]
pub(crate) struct Share {
    pub pairs: bool,
    /// By side.
    pub lone_rows: [bool; 2],
}

impl Share {
    pub fn all_of(join: &SpatialJoin) -> Self {
        Self {
            pairs: join.kept_side().is_none(),
            lone_rows: Hand::BOTH.map(|hand| Lone::of(join, hand) != Lone::None),
        }
    }

    /// The runs over tiles that add up to it, each with the side that is at home.
    ///
    /// Only a row at home meets all its matches in one place. So a full join takes two runs, of
    /// which the second gives no pairs.
    pub fn by_tiles(self, usual_home: Hand) -> Vec<(Hand, Share)> {
        let homes =
            [usual_home, usual_home.other()].into_iter().filter(|&hand| self.lone_rows[hand as usize]);
        let run = |(i, home)| {
            (home, Share { pairs: self.pairs && i == 0, lone_rows: Hand::BOTH.map(|hand| hand == home) })
        };
        Some(homes.enumerate().map(run).collect::<Vec<_>>())
            .filter(|runs| !runs.is_empty())
            .unwrap_or_else(|| vec![(usual_home, self)])
    }
}
