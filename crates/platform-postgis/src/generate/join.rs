//! Every type of join, for any condition.

use kelir_core::JoinType;

use super::{Relation, Sql, Value};

impl Relation {
    /// Joins `self`, the left side, to `right`. `condition` is given the columns of both, and may be
    /// called more than once. `None` if it gives none.
    ///
    /// A full join reads each side twice, so both must be repeatable.
    pub fn join(
        self,
        right: Relation,
        join_type: JoinType,
        condition: &impl Fn(&[Value], &[Value]) -> Option<Sql>,
    ) -> Option<Relation> {
        let left = self.unordered();
        let right = right.unordered();
        Some(match join_type {
            JoinType::Inner => {
                let on = condition(&left.columns, &right.columns)?;
                left.beside("JOIN", right, &on)
            }
            // The side that may be missing is nested, so that its filters come before the join and
            // its constants become NULL with it.
            JoinType::Left => {
                let right = right.nested();
                let on = condition(&left.columns, &right.columns)?;
                left.beside("LEFT JOIN", right, &on)
            }
            JoinType::Right => {
                let left = left.nested();
                let on = condition(&left.columns, &right.columns)?;
                left.beside("RIGHT JOIN", right, &on)
            }
            // The server's own FULL JOIN takes only conditions of equality.
            JoinType::Full => {
                let unmatched = left.clone().join(right.clone(), JoinType::RightAnti, condition)?;
                let matched = left.clone().join(right, JoinType::Left, condition)?;
                // Selecting from no rows gives a NULL of each column's type.
                let none = left.filter(Sql::text("false")).nested();
                Relation::union(vec![matched, none.beside("RIGHT JOIN", unmatched, &Sql::text("true"))])
            }
            _ => {
                let on = condition(&left.columns, &right.columns)?;
                let keeps_left =
                    matches!(join_type, JoinType::LeftSemi | JoinType::LeftAnti | JoinType::LeftMark);
                let (mut kept, other) = if keeps_left { (left, right) } else { (right, left) };
                kept.preparations.extend(other.preparations.iter().cloned());
                let exists = Sql::fill("EXISTS ({0})", &[&other.filter(on).project(Vec::new()).select()]);
                match join_type {
                    JoinType::LeftSemi | JoinType::RightSemi => kept.filter(exists),
                    JoinType::LeftAnti | JoinType::RightAnti => kept.filter(Sql::fill("NOT {0}", &[&exists])),
                    _ => {
                        kept.columns.push(Value::plain(exists));
                        kept
                    }
                }
            }
        })
    }

    /// The columns and filters of both, over `self KIND right ON on`. Both must be
    /// [unordered](Relation::unordered).
    pub fn beside(self, kind: &str, right: Relation, on: &Sql) -> Relation {
        let from = Sql::fill(&format!("({{0}} {kind} {{1}} ON {{2}})"), &[&self.from, &right.from, on]);
        let mut joined = Relation::new(from, [self.columns, right.columns].concat());
        joined.filters = [self.filters, right.filters].concat();
        joined.preparations = [self.preparations, right.preparations].concat();
        joined
    }
}
