use std::fmt;
use std::sync::Arc;

use kelir_core::arrow::datatypes::DataType;
use kelir_core::plugin::Node;
use kelir_core::plugin::common::{DFSchema, DFSchemaRef, Result};
use kelir_core::plugin::logical::{
    BinaryExpr, ExprSchemable, LogicalPlan, Operator, UserDefinedLogicalNodeCore, build_join_schema, lit,
};
use kelir_core::{Error, Expr, JoinType};

use super::display::Readable;
use super::{SpatialCondition, SpatialRelation};
use crate::estimate::join_pairs;

/// One side of a join. As a `usize` it is the position of that input.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum JoinSide {
    /// The first input.
    Left = 0,
    /// The second input.
    Right = 1,
}

impl JoinSide {
    /// Both sides, in the order of the inputs.
    pub const BOTH: [JoinSide; 2] = [JoinSide::Left, JoinSide::Right];

    /// The opposite side.
    pub fn other(self) -> JoinSide {
        if self == JoinSide::Left { JoinSide::Right } else { JoinSide::Left }
    }
}

/// Where an output column of a [`SpatialJoin`] comes from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum ColumnSource {
    /// A column of an input. In an outer join it is NULL beside an unmatched row of the other side.
    Input {
        /// Which input.
        side: JoinSide,
        /// The position in that input's schema.
        index: usize,
    },
    /// The flag of a mark join: whether the row has a match. Never NULL.
    Mark,
}

/// A join of any type on one spatial [condition](Self::condition) and any number of
/// [residual](Self::residual) terms.
///
/// The output need not have all columns of the inputs, and may have none: see
/// [`output_columns`](Self::output_columns).
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct SpatialJoin {
    pub(crate) inputs: [LogicalPlan; 2],
    pub(crate) join_type: JoinType,
    /// The spatial condition, then the residual terms.
    pub(crate) terms: Vec<Expr>,
    /// The projection of the join's columns, or `None` for all. Materializing them is much of a join's work.
    output: Option<Vec<usize>>,
    schema: DFSchemaRef,
}

super::unordered!(SpatialJoin);

impl SpatialJoin {
    /// The input on one side.
    pub fn input(&self, side: JoinSide) -> &LogicalPlan {
        &self.inputs[side as usize]
    }

    /// The type: inner, outer, semi, anti or mark.
    pub fn join_type(&self) -> JoinType {
        self.join_type
    }

    /// The spatial condition as a boolean expression over [both inputs](Self::both_schemas).
    pub fn predicate(&self) -> &Expr {
        &self.terms[0]
    }

    /// The spatial condition, with `a` from the left input and `b` from the right.
    ///
    /// A kNN join is the exception, as it cannot be reversed: `b` is from the
    /// [side of the neighbours](Self::neighbour_side), which may be the left.
    pub fn condition(&self) -> Result<SpatialCondition, Error> {
        self.condition_towards(self.neighbour_side().unwrap_or(JoinSide::Right))
    }

    /// The geometry that the condition reads from one side, as an expression over that input.
    pub fn geometry(&self, side: JoinSide) -> Result<Expr, Error> {
        let condition = self.condition()?;
        Ok(if self.side_of(&condition.a) == Some(side) { condition.a } else { condition.b })
    }

    /// For a kNN join, the side among whose rows the neighbours are chosen.
    pub fn neighbour_side(&self) -> Option<JoinSide> {
        let condition = SpatialCondition::of(self.predicate())?;
        if condition.is_nearest() { self.side_of(&condition.b) } else { None }
    }

    /// The other terms, over [both inputs](Self::both_schemas). A pair matches only if all are true, so an
    /// outer join must test them before it decides that a row has no match.
    ///
    /// In a kNN join, an [equality](Self::equality) applies before the `k` neighbours are chosen, and every
    /// other term after. A [lateral subquery](super::LateralNearest) has a filter of its own, which applies
    /// before.
    pub fn residual(&self) -> &[Expr] {
        &self.terms[1..]
    }

    /// The source of each output column, in order.
    pub fn output_columns(&self) -> Vec<ColumnSource> {
        let source = |column: usize| match self.origin(column) {
            Some((side, index)) => ColumnSource::Input { side, index },
            None => ColumnSource::Mark,
        };
        self.output().into_iter().map(source).collect()
    }

    /// The estimated number of pairs whose bounding boxes pass, and so need the exact test. `node` is this
    /// join's own.
    pub fn candidate_pairs(&self, node: &Node<'_>) -> f64 {
        let inputs = node.inputs();
        join_pairs(self, [inputs[0].estimate(), inputs[1].estimate()], node.planner()).candidates
    }

    pub(crate) fn new(inputs: [LogicalPlan; 2], join_type: JoinType, terms: Vec<Expr>) -> Result<Self> {
        let schema = Arc::new(build_join_schema(inputs[0].schema(), inputs[1].schema(), &join_type)?);
        Ok(Self { inputs, join_type, terms, output: None, schema })
    }

    /// The same join with only these of its columns.
    pub(crate) fn narrowed(self, columns: &[usize]) -> Result<Self> {
        let fields = columns
            .iter()
            .map(|&i| self.schema.qualified_field(i))
            .map(|(table, field)| (table.cloned(), field.clone()));
        let schema = Arc::new(DFSchema::new_with_metadata(fields.collect(), Default::default())?);
        Ok(Self { output: Some(columns.iter().map(|&i| self.output()[i]).collect()), schema, ..self })
    }

    /// For each of its columns, the position in the whole join.
    pub(crate) fn output(&self) -> Vec<usize> {
        self.output.clone().unwrap_or_else(|| (0..self.schema.fields().len()).collect())
    }

    /// The side and position that a column of the whole join comes from; `None` for a mark.
    pub(crate) fn origin(&self, column: usize) -> Option<(JoinSide, usize)> {
        let width = |side: JoinSide| self.inputs[side as usize].schema().fields().len();
        match self.kept_side() {
            Some(kept) => (column < width(kept)).then_some((kept, column)),
            None if column < width(JoinSide::Left) => Some((JoinSide::Left, column)),
            None => Some((JoinSide::Right, column - width(JoinSide::Left))),
        }
    }

    /// For a semi, anti or mark join, the side whose rows it gives.
    pub fn kept_side(&self) -> Option<JoinSide> {
        match self.join_type {
            JoinType::LeftSemi | JoinType::LeftAnti | JoinType::LeftMark => Some(JoinSide::Left),
            JoinType::RightSemi | JoinType::RightAnti | JoinType::RightMark => Some(JoinSide::Right),
            _ => None,
        }
    }

    /// Whether an outer join gives the rows of this side that have no match.
    pub fn preserves(&self, side: JoinSide) -> bool {
        matches!(
            (self.join_type, side),
            (JoinType::Full, _) | (JoinType::Left, JoinSide::Left) | (JoinType::Right, JoinSide::Right)
        )
    }

    /// The side of which every row is output or none is, whatever other rows that side has.
    pub(crate) fn outer_side(&self) -> Option<JoinSide> {
        let side = match self.join_type {
            JoinType::Left | JoinType::LeftMark => JoinSide::Left,
            JoinType::Right | JoinType::RightMark => JoinSide::Right,
            JoinType::Inner if self.residual().is_empty() => {
                // Unlike `ST_KNN`, a lateral subquery also finds rows for a NULL or empty geometry.
                let SpatialRelation::LateralNearest(lateral) =
                    SpatialCondition::of(self.predicate())?.relation
                else {
                    return None;
                };
                if lateral.filter.is_some() || lateral.limit.is_finite() {
                    return None;
                }
                self.neighbour_side()?.other()
            }
            _ => return None,
        };
        (self.neighbour_side() != Some(side)).then_some(side)
    }

    /// The columns of the left input and then of the right, which the condition and the residual terms read.
    pub fn both_schemas(&self) -> Result<DFSchema> {
        self.inputs[0].schema().join(self.inputs[1].schema())
    }

    /// The side that has all the columns of `expr`. `None` if `expr` reads both sides or neither, or is
    /// volatile.
    pub fn side_of(&self, expr: &Expr) -> Option<JoinSide> {
        let columns = expr.column_refs();
        if columns.is_empty() || expr.is_volatile() {
            return None;
        }
        let has_all = |side: &JoinSide| {
            columns.iter().all(|column| self.inputs[*side as usize].schema().has_column(column))
        };
        JoinSide::BOTH.into_iter().find(has_all)
    }

    /// The two operands in the order left, right, if each belongs to another side. The flag says
    /// whether that swapped them.
    pub(crate) fn across<'a>(&self, first: &'a Expr, second: &'a Expr) -> Option<([&'a Expr; 2], bool)> {
        match (self.side_of(first)?, self.side_of(second)?) {
            (JoinSide::Left, JoinSide::Right) => Some(([first, second], false)),
            (JoinSide::Right, JoinSide::Left) => Some(([second, first], true)),
            _ => None,
        }
    }

    /// The left and the right operand of a term that is an equality between the sides.
    pub fn equality<'a>(&self, term: &'a Expr) -> Option<[&'a Expr; 2]> {
        match term {
            Expr::BinaryExpr(BinaryExpr { left, op: Operator::Eq, right }) => {
                self.across(left, right).map(|(operands, _)| operands)
            }
            _ => None,
        }
    }

    /// The spatial condition in `term`, if an index can answer it for this join.
    pub(crate) fn indexable(&self, term: &Expr) -> Option<SpatialCondition> {
        let condition = SpatialCondition::of(term)?;
        self.across(&condition.a, &condition.b)?;
        match &condition.relation {
            SpatialRelation::WithinDistance { limit, .. } => self.reaches(limit).map(|_| condition.clone()),
            _ => Some(condition),
        }
    }

    /// The spatial condition from the probe side to the build side, which is the one that is indexed.
    pub(crate) fn condition_towards(&self, build_side: JoinSide) -> Result<SpatialCondition, Error> {
        let condition = self
            .indexable(&self.terms[0])
            .ok_or_else(|| Error::internal("a spatial join has no spatial condition"))?;
        Ok(if self.side_of(&condition.b) == Some(build_side) { condition } else { condition.swapped() })
    }

    /// The sides that can be indexed: for nearest neighbours, only that of the neighbours.
    pub(crate) fn indexable_sides(&self) -> Vec<JoinSide> {
        self.neighbour_side().map_or(JoinSide::BOTH.to_vec(), |side| vec![side])
    }

    /// Splits a distance limit into a sum of two expressions, one over the left input and one over the right.
    pub(crate) fn reaches(&self, limit: &Expr) -> Option<[Expr; 2]> {
        match (self.side_of(limit), limit) {
            _ if !limit.any_column_refs() => Some([limit.clone(), lit(0.0)]),
            (Some(JoinSide::Left), _) => Some([limit.clone(), lit(0.0)]),
            (Some(JoinSide::Right), _) => Some([lit(0.0), limit.clone()]),
            (None, Expr::BinaryExpr(BinaryExpr { left, op: Operator::Plus, right })) => {
                // Only these add up exactly as two doubles do.
                let data_type = limit.get_type(&self.both_schemas().ok()?).ok()?;
                let exact = data_type.is_integer() || data_type == DataType::Float64;
                if !exact {
                    return None;
                }
                self.across(left, right).map(|(parts, _)| parts.map(Expr::clone))
            }
            (None, Expr::Cast(cast)) if *cast.field.data_type() == DataType::Float64 => {
                self.reaches(&cast.expr)
            }
            _ => None,
        }
    }
}

impl UserDefinedLogicalNodeCore for SpatialJoin {
    fn name(&self) -> &str {
        if SpatialCondition::of(&self.terms[0]).is_some_and(|condition| condition.is_nearest()) {
            "NearestJoin"
        } else {
            "SpatialJoin"
        }
    }

    fn inputs(&self) -> Vec<&LogicalPlan> {
        self.inputs.iter().collect()
    }

    fn schema(&self) -> &DFSchemaRef {
        &self.schema
    }

    fn expressions(&self) -> Vec<Expr> {
        self.terms.clone()
    }

    fn fmt_for_explain(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let terms: Vec<_> = self.terms.iter().map(|term| Readable(term).to_string()).collect();
        write!(f, "{}: {} on {}", self.name(), self.join_type.to_string().to_lowercase(), terms.join(" AND "))
    }

    fn with_exprs_and_inputs(&self, terms: Vec<Expr>, inputs: Vec<LogicalPlan>) -> Result<Self> {
        let inputs = inputs.try_into().map_err(|_| Error::internal("a join needs two inputs"))?;
        let whole = Self::new(inputs, self.join_type, terms.into_iter().map(Expr::unalias).collect())?;
        if self.output.is_none() {
            return Ok(whole);
        }
        let columns = self
            .schema
            .columns()
            .iter()
            .map(|column| whole.schema.index_of_column(column))
            .collect::<Result<Vec<_>>>()?;
        whole.narrowed(&columns)
    }

    fn necessary_children_exprs(&self, output_columns: &[usize]) -> Option<Vec<Vec<usize>>> {
        let mut needed = vec![Vec::new(), Vec::new()];
        let wanted = self.output.as_deref().unwrap_or(output_columns);
        wanted
            .iter()
            .filter_map(|&i| self.origin(i))
            .for_each(|(side, column)| needed[side as usize].push(column));
        Some(needed)
    }
}
