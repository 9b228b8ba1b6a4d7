use std::fmt;
use std::sync::Arc;

use kelir_core::arrow::datatypes::DataType;
use kelir_core::plugin::common::{DFSchema, DFSchemaRef, Result};
use kelir_core::plugin::logical::{
    BinaryExpr, ExprSchemable, LogicalPlan, Operator, UserDefinedLogicalNodeCore, build_join_schema, lit,
};
use kelir_core::{Error, Expr, JoinType};

use super::test::Readable;
use super::{Relation, SpatialTest};

/// One side of a join.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Hand {
    Left = 0,
    Right = 1,
}

impl Hand {
    pub const BOTH: [Hand; 2] = [Hand::Left, Hand::Right];

    pub fn other(self) -> Hand {
        if self == Hand::Left { Hand::Right } else { Hand::Left }
    }
}

/// A join of any type whose condition holds a spatial test from one side to the other.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct SpatialJoin {
    pub inputs: [LogicalPlan; 2],
    pub join_type: JoinType,
    /// The spatial test, then the further conditions.
    pub terms: Vec<Expr>,
    /// Which columns of the whole join are given; all if `None`. Gathering is much of a join's work.
    output: Option<Vec<usize>>,
    schema: DFSchemaRef,
}

super::unordered!(SpatialJoin);

impl SpatialJoin {
    pub fn new(inputs: [LogicalPlan; 2], join_type: JoinType, terms: Vec<Expr>) -> Result<Self> {
        let schema = Arc::new(build_join_schema(inputs[0].schema(), inputs[1].schema(), &join_type)?);
        Ok(Self { inputs, join_type, terms, output: None, schema })
    }

    /// The same join with only these of its columns.
    pub fn narrowed(self, columns: &[usize]) -> Result<Self> {
        let fields = columns
            .iter()
            .map(|&i| self.schema.qualified_field(i))
            .map(|(table, field)| (table.cloned(), field.clone()));
        let schema = Arc::new(DFSchema::new_with_metadata(fields.collect(), Default::default())?);
        Ok(Self { output: Some(columns.iter().map(|&i| self.output()[i]).collect()), schema, ..self })
    }

    /// For each of its columns, the position in the whole join.
    pub fn output(&self) -> Vec<usize> {
        self.output.clone().unwrap_or_else(|| (0..self.schema.fields().len()).collect())
    }

    /// The side and position that a column of the whole join comes from; `None` for a mark.
    pub fn origin(&self, column: usize) -> Option<(Hand, usize)> {
        let width = |hand: Hand| self.inputs[hand as usize].schema().fields().len();
        match self.kept_side() {
            Some(kept) => (column < width(kept)).then_some((kept, column)),
            None if column < width(Hand::Left) => Some((Hand::Left, column)),
            None => Some((Hand::Right, column - width(Hand::Left))),
        }
    }

    /// For a semi, anti or mark join, the side whose rows it gives.
    pub fn kept_side(&self) -> Option<Hand> {
        match self.join_type {
            JoinType::LeftSemi | JoinType::LeftAnti | JoinType::LeftMark => Some(Hand::Left),
            JoinType::RightSemi | JoinType::RightAnti | JoinType::RightMark => Some(Hand::Right),
            _ => None,
        }
    }

    /// Whether an outer join gives the rows of this side that have no match.
    pub fn preserves(&self, hand: Hand) -> bool {
        matches!(
            (self.join_type, hand),
            (JoinType::Full, _) | (JoinType::Left, Hand::Left) | (JoinType::Right, Hand::Right)
        )
    }

    /// The columns of both sides, which is what the terms are over.
    pub fn both_schemas(&self) -> Result<DFSchema> {
        self.inputs[0].schema().join(self.inputs[1].schema())
    }

    /// The side that has all the columns of `expr`, if it has any.
    pub fn side_of(&self, expr: &Expr) -> Option<Hand> {
        let columns = expr.column_refs();
        let has_all = |hand: &Hand| {
            columns.iter().all(|column| self.inputs[*hand as usize].schema().has_column(column))
        };
        Hand::BOTH.into_iter().find(has_all).filter(|_| !columns.is_empty() && !expr.is_volatile())
    }

    /// The two operands in the order left, right, if each belongs to another side. The flag says
    /// whether that swapped them.
    pub fn across<'a>(&self, first: &'a Expr, second: &'a Expr) -> Option<([&'a Expr; 2], bool)> {
        match (self.side_of(first)?, self.side_of(second)?) {
            (Hand::Left, Hand::Right) => Some(([first, second], false)),
            (Hand::Right, Hand::Left) => Some(([second, first], true)),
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

    /// The test in `term`, if an index can answer it for this join.
    pub fn indexable(&self, term: &Expr) -> Option<SpatialTest> {
        let test = SpatialTest::of(term)?;
        self.across(&test.a, &test.b)?;
        match &test.relation {
            Relation::Near { limit, .. } => self.reaches(limit).map(|_| test.clone()),
            _ => Some(test),
        }
    }

    /// The spatial test from the probing side to the `indexed` one.
    pub fn test_towards(&self, indexed: Hand) -> Result<SpatialTest, Error> {
        let test =
            self.indexable(&self.terms[0]).ok_or_else(|| Error::internal("a spatial join lost its test"))?;
        Ok(if self.side_of(&test.b) == Some(indexed) { test } else { test.swapped() })
    }

    /// The sides that can be indexed: for nearest neighbours, only that of the neighbours.
    pub fn indexable_sides(&self) -> Vec<Hand> {
        let neighbours = SpatialTest::of(&self.terms[0])
            .filter(SpatialTest::is_nearest)
            .and_then(|test| self.side_of(&test.b));
        neighbours.map_or(Hand::BOTH.to_vec(), |hand| vec![hand])
    }

    /// A distance as a sum of the left side's share and the right side's.
    pub fn reaches(&self, limit: &Expr) -> Option<[Expr; 2]> {
        match (self.side_of(limit), limit) {
            _ if !limit.any_column_refs() => Some([limit.clone(), lit(0.0)]),
            (Some(Hand::Left), _) => Some([limit.clone(), lit(0.0)]),
            (Some(Hand::Right), _) => Some([lit(0.0), limit.clone()]),
            (None, Expr::BinaryExpr(BinaryExpr { left, op: Operator::Plus, right })) => {
                // Only these add up exactly as two doubles do.
                let data_type = limit.get_type(&self.both_schemas().ok()?).ok()?;
                let exact = data_type.is_integer() || data_type == DataType::Float64;
                self.across(left, right).filter(|_| exact).map(|(shares, _)| shares.map(Expr::clone))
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
        if SpatialTest::of(&self.terms[0]).is_some_and(|test| test.is_nearest()) {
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
        let (mut needed, output) = (vec![Vec::new(), Vec::new()], self.output());
        let wanted = if self.output.is_some() { output } else { output_columns.to_vec() };
        wanted
            .into_iter()
            .filter_map(|i| self.origin(i))
            .for_each(|(hand, column)| needed[hand as usize].push(column));
        Some(needed)
    }
}
