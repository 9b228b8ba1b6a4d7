//! What a join reads from each side: geometry, distance, and the key and range that prune beside it.

use kelir_core::arrow::array::{Array, ArrayRef, AsArray, Int64Array, RecordBatch};
use kelir_core::arrow::buffer::NullBuffer;
use kelir_core::arrow::compute::cast;
use kelir_core::arrow::datatypes::{DataType, Float64Type, Int64Type};
use kelir_core::plugin::logical::{BinaryExpr, ColumnarValue, ExprSchemable, Operator};
use kelir_core::plugin::physical::PhysicalExprRef;
use kelir_core::plugin::{Evaluator, evaluate, evaluate_all};
use kelir_core::{Error, Expr, Result};
use kelir_geometry::join::{Band, Reach, Side};

use crate::execution::tested_geometry;
use crate::operators::{JoinSide, SpatialCondition, SpatialJoin, SpatialRelation};
use crate::wkb_column::layer;

pub(super) struct SideReader {
    geometry: PhysicalExprRef,
    reach: Option<PhysicalExprRef>,
    /// The low and the high end of each row's range.
    range: Option<[PhysicalExprRef; 2]>,
    pub keys: Vec<PhysicalExprRef>,
    pub key_types: Vec<DataType>,
}

/// One batch as a side. Its bands are complete once the keys have been numbered.
pub(super) struct ReadSide {
    side: Side,
    pub keys: Vec<ArrayRef>,
}

impl SideReader {
    pub fn new(
        join: &SpatialJoin,
        condition: &SpatialCondition,
        side: JoinSide,
        evaluator: &Evaluator,
    ) -> Result<Self> {
        let schema = join.inputs[side as usize].schema();
        let compile = |expr: &Expr| evaluator.compile(expr, schema);
        let reach = match &condition.relation {
            SpatialRelation::WithinDistance { limit, .. } => {
                Some(join.reaches(limit).ok_or_else(|| Error::internal("a distance cannot be split"))?)
            }
            _ => None,
        };
        // For nearest neighbours a range would choose among the candidates, but it must filter the k chosen.
        let range = if condition.is_nearest() {
            None
        } else {
            two_sided_range(join).map(|ranges| ranges[side as usize])
        };
        let keys: Vec<&Expr> =
            join.terms.iter().filter_map(|term| Some(join.equality(term)?[side as usize])).collect();
        Ok(Self {
            geometry: compile(&tested_geometry(join, side)?)?,
            reach: reach.map(|shares| compile(&shares[side as usize])).transpose()?,
            range: range.map(|[low, high]| Ok::<_, Error>([compile(low)?, compile(high)?])).transpose()?,
            key_types: keys.iter().map(|key| key.get_type(schema)).collect::<Result<_, _>>()?,
            keys: evaluator.compile_all(keys, schema)?,
        })
    }

    /// The reach of all rows, if it is a constant.
    pub fn constant_reach(&self, empty: &RecordBatch) -> Result<f64> {
        Ok(if let Reach::Constant(reach) = self.reach(empty)? { reach } else { 0.0 })
    }

    fn reach(&self, batch: &RecordBatch) -> Result<Reach> {
        let floats = |values: ArrayRef| -> Result<Vec<f64>> {
            Ok(cast(&values, &DataType::Float64)?
                .as_primitive::<Float64Type>()
                .iter()
                .map(|value| value.unwrap_or(f64::NAN))
                .collect())
        };
        Ok(match &self.reach {
            None => Reach::Constant(0.0),
            Some(reach) => match (
                reach.evaluate(batch)?,
                kelir_core::plugin::physical::utils::collect_columns(reach).is_empty(),
            ) {
                (ColumnarValue::Scalar(value), true) => Reach::Constant(floats(value.to_array()?)?[0]),
                (values, _) => Reach::PerRow(floats(values.into_array(batch.num_rows())?)?),
            },
        })
    }

    pub fn read(&self, batch: &RecordBatch) -> Result<ReadSide> {
        let mut side = Side::new(layer(&evaluate(&self.geometry, batch)?)?);
        side.reach = self.reach(batch)?;
        if let Some([low, high]) = &self.range {
            let lows = ordered(evaluate(low, batch)?, i64::MIN)?;
            let highs = ordered(evaluate(high, batch)?, i64::MAX)?;
            let nulls = NullBuffer::union(lows.nulls(), highs.nulls());
            let mut bands: Vec<_> = lows
                .values()
                .iter()
                .zip(highs.values())
                .map(|(low, high)| Band::new(0, *low, *high))
                .collect();
            bands
                .iter_mut()
                .zip(nulls.iter().flatten())
                .filter(|(_, is_valid)| !is_valid)
                .for_each(|(band, _)| *band = Band::NONE);
            side.bands = Some(bands);
        }
        Ok(ReadSide { side, keys: evaluate_all(&self.keys, batch)? })
    }
}

impl ReadSide {
    /// The side with the numbers that `number` gives its keys, if it has any.
    pub fn numbered(
        mut self,
        number: impl FnOnce(&[ArrayRef]) -> Result<Vec<Option<usize>>>,
    ) -> Result<Side> {
        if !self.keys.is_empty() {
            let bands = self.side.bands.get_or_insert_with(|| vec![Band::new(0, 0, 0); self.keys[0].len()]);
            for (band, key) in bands.iter_mut().zip(number(&self.keys)?) {
                *band = band.with_key(key.map(|key| key as u32));
            }
        }
        Ok(self.side)
    }
}

/// Integers in the same order as the values, where equal ones may stand for close values. NaN
/// becomes `widest`, which leaves it to the exact condition.
fn ordered(values: ArrayRef, widest: i64) -> Result<Int64Array> {
    if values.data_type().is_temporal() || values.data_type().is_signed_integer() {
        return Ok(cast(&values, &DataType::Int64)?.as_primitive::<Int64Type>().clone());
    }
    let bits = |value: f64| {
        if value.is_nan() { widest } else { value.abs().to_bits() as i64 * if value < 0.0 { -1 } else { 1 } }
    };
    Ok(cast(&values, &DataType::Float64)?.as_primitive::<Float64Type>().unary(bits))
}

/// Finds terms `left low <= right high` and `right low <= left high`, which is what a band around a
/// time and an overlap of intervals both come to. Any two such terms would prune rightly; they prune
/// well if they are about the same thing.
fn two_sided_range(join: &SpatialJoin) -> Option<[[&Expr; 2]; 2]> {
    let schema = join.both_schemas().ok()?;
    let mut left_below = Vec::new();
    let mut right_below = Vec::new();
    for term in join.residual() {
        let (lesser, greater) = match term {
            Expr::BinaryExpr(BinaryExpr { left, op: Operator::Lt | Operator::LtEq, right }) => (left, right),
            Expr::BinaryExpr(BinaryExpr { left, op: Operator::Gt | Operator::GtEq, right }) => (right, left),
            _ => continue,
        };
        let data_type = lesser.get_type(&schema).ok()?;
        let is_time = matches!(data_type, DataType::Timestamp(..) | DataType::Date32 | DataType::Date64);
        if (is_time || data_type.is_numeric())
            && let Some((operands, swapped)) = join.across(lesser, greater)
        {
            if swapped { &mut right_below } else { &mut left_below }.push((operands, is_time));
        }
    }
    let share_a_column = |a: &[&Expr; 2], b: &[&Expr; 2]| {
        a.iter().zip(b).any(|(a, b)| !a.column_refs().is_disjoint(&b.column_refs()))
    };
    let pairs = left_below.iter().flat_map(|first| right_below.iter().map(move |second| (first, second)));
    let (([left_low, right_high], _), ([left_high, right_low], _)) =
        pairs.max_by_key(|((first, first_is_time), (second, second_is_time))| {
            (*first_is_time && *second_is_time, share_a_column(first, second))
        })?;
    Some([[*left_low, *left_high], [*right_low, *right_high]])
}
