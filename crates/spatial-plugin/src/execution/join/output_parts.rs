//! A join's output in parts: its matching pairs, and each side's *unpaired* rows.
//!
//! An unpaired row is output without a partner: the unmatched rows of an outer join, and every row of a semi,
//! anti or mark join.

use kelir_core::JoinType;

use crate::operators::{JoinSide, SpatialJoin};

/// Which rows of one side are given on their own, apart from pairs.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum UnpairedRows {
    None,
    Matched,
    Unmatched,
    AllWithMark,
}

impl UnpairedRows {
    pub fn of(join: &SpatialJoin, side: JoinSide) -> Self {
        match join.join_type {
            _ if join.preserves(side) => UnpairedRows::Unmatched,
            _ if join.kept_side() != Some(side) => UnpairedRows::None,
            JoinType::LeftSemi | JoinType::RightSemi => UnpairedRows::Matched,
            JoinType::LeftAnti | JoinType::RightAnti => UnpairedRows::Unmatched,
            _ => UnpairedRows::AllWithMark,
        }
    }
}

/// The parts that one run of a join gives.
#[derive(Clone, Copy)]
pub(crate) struct OutputParts {
    pub pairs: bool,
    /// By side.
    pub unpaired_rows: [bool; 2],
}

impl OutputParts {
    pub fn all_of(join: &SpatialJoin) -> Self {
        Self {
            pairs: join.kept_side().is_none(),
            unpaired_rows: JoinSide::BOTH.map(|side| UnpairedRows::of(join, side) != UnpairedRows::None),
        }
    }

    /// The runs over tiles that add up to it, each with the side that is at home.
    ///
    /// Only a row at home meets all its matches in one place. So a full join takes two runs, of
    /// which the second gives no pairs.
    pub fn by_tiles(self, usual_home: JoinSide) -> Vec<(JoinSide, OutputParts)> {
        let homes =
            [usual_home, usual_home.other()].into_iter().filter(|&side| self.unpaired_rows[side as usize]);
        let run = |(i, home)| {
            (
                home,
                OutputParts {
                    pairs: self.pairs && i == 0,
                    unpaired_rows: JoinSide::BOTH.map(|side| side == home),
                },
            )
        };
        let runs: Vec<_> = homes.enumerate().map(run).collect();
        if runs.is_empty() { vec![(usual_home, self)] } else { runs }
    }
}
