//! The aggregates: each gathers its geometries and combines them at the end.

use std::sync::Arc;

use kelir_core::Error;
use kelir_core::arrow::array::{Array, ArrayRef, AsArray, BinaryViewArray, ListArray};
use kelir_core::arrow::buffer::OffsetBuffer;
use kelir_core::arrow::compute::{SortColumn, SortOptions, concat, lexsort_to_indices};
use kelir_core::arrow::datatypes::{DataType, Field, FieldRef};
use kelir_core::plugin::common::{Result, ScalarValue};
use kelir_core::plugin::logical::function::{AccumulatorArgs, StateFieldsArgs};
use kelir_core::plugin::logical::utils::AggregateOrderSensitivity;
use kelir_core::plugin::logical::{Accumulator, AggregateUDFImpl, Signature, Volatility};
use kelir_geometry::encoding::wkb;
use kelir_geometry::{Bounds, Geometry, GeometryError, GeometryType, geos};

use super::FunctionId;
use crate::data_error;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum Combine {
    Collect,
    Union,
    Extent,
    MakeLine,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct SpatialAggregate {
    combine: Combine,
    pub title: &'static str,
    pub description: &'static str,
    name: String,
    aliases: Vec<String>,
    signature: Signature,
}

impl SpatialAggregate {
    pub fn all() -> [Self; 4] {
        let declare = |combine, title: &'static str, description| {
            let name = title.to_lowercase();
            let signature = Signature::user_defined(Volatility::Immutable);
            Self { combine, title, description, aliases: vec![format!("{name}_agg")], name, signature }
        };
        [
            declare(
                Combine::Collect,
                "ST_Collect",
                "Gathers all geometries into one multi-geometry or collection.",
            ),
            declare(Combine::Union, "ST_Union", "Merges all geometries into one. Needs GEOS."),
            declare(
                Combine::Extent,
                "ST_Extent",
                "Returns the bounding box of all as a polygon, or as a line or a point if it has no area.",
            ),
            declare(
                Combine::MakeLine,
                "ST_MakeLine",
                "Makes a line through all points and lines, in `ORDER BY` order. One point gives one vertex.",
            ),
        ]
    }

    pub fn id(&self) -> FunctionId {
        FunctionId::aggregate(self.title)
    }

    pub fn needs_geos(&self) -> bool {
        self.combine == Combine::Union
    }

    pub fn unavailable(&self) -> Option<String> {
        (self.needs_geos() && !geos::AVAILABLE)
            .then(|| GeometryError::NeedsGeos(self.title.into()).to_string())
    }

    fn uses_order(&self) -> bool {
        matches!(self.combine, Combine::Collect | Combine::MakeLine)
    }
}

impl AggregateUDFImpl for SpatialAggregate {
    fn name(&self) -> &str {
        &self.name
    }

    fn aliases(&self) -> &[String] {
        &self.aliases
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn coerce_types(&self, given: &[DataType]) -> Result<Vec<DataType>> {
        match given {
            [only] if super::Kind::Geometry.accepts(only) => Ok(vec![DataType::BinaryView]),
            _ => Err(Error::Query(format!("the aggregate {} takes one geometry", self.title)).into()),
        }
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(DataType::BinaryView)
    }

    fn return_field(&self, _: &[FieldRef]) -> Result<FieldRef> {
        let field = Field::new(&self.name, DataType::BinaryView, true);
        Ok(Arc::new(field.with_metadata(GeometryType::default().to_metadata())))
    }

    /// The accumulator sorts its own rows, since partial results are merged in any order.
    fn order_sensitivity(&self) -> AggregateOrderSensitivity {
        if self.uses_order() {
            AggregateOrderSensitivity::SoftRequirement
        } else {
            AggregateOrderSensitivity::Insensitive
        }
    }

    fn with_beneficial_ordering(self: Arc<Self>, _: bool) -> Result<Option<Arc<dyn AggregateUDFImpl>>> {
        Ok(Some(self))
    }

    fn state_fields(&self, call: StateFieldsArgs) -> Result<Vec<FieldRef>> {
        let ordering = if self.uses_order() { call.ordering_fields } else { &[] };
        let keys = ordering.iter().map(|key| key.data_type().clone());
        let list = |(i, item)| {
            Arc::new(Field::new(format!("{}[{i}]", call.name), DataType::new_list(item, true), true))
        };
        Ok([DataType::BinaryView].into_iter().chain(keys).enumerate().map(list).collect())
    }

    fn accumulator(&self, call: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        let keys = if self.uses_order() { call.order_bys } else { &[] };
        let types = [Ok(DataType::BinaryView)]
            .into_iter()
            .chain(keys.iter().map(|key| key.expr.data_type(call.schema)));
        let columns = types
            .map(|data_type| Ok(vec![kelir_core::arrow::array::new_empty_array(&data_type?)]))
            .collect::<Result<_>>()?;
        Ok(Box::new(Gathered {
            combine: self.combine,
            distinct: call.is_distinct,
            columns,
            directions: keys.iter().map(|key| key.options).collect(),
        }))
    }
}

#[derive(Debug)]
struct Gathered {
    combine: Combine,
    distinct: bool,
    /// The pieces of the geometry column, then of each sort key.
    columns: Vec<Vec<ArrayRef>>,
    directions: Vec<SortOptions>,
}

impl Gathered {
    fn whole_columns(&self) -> Result<Vec<ArrayRef>> {
        self.columns
            .iter()
            .map(|pieces| Ok(concat(&pieces.iter().map(AsRef::as_ref).collect::<Vec<_>>())?))
            .collect()
    }
}

/// The box around all of `pieces` as a rectangle, which is all that an extent has to remember.
fn extent(pieces: &[ArrayRef]) -> Result<Option<Vec<u8>>, Error> {
    let mut values = pieces.iter().flat_map(|piece| piece.as_binary_view().iter().flatten());
    let all = values
        .try_fold(Bounds::EMPTY, |all, value| wkb::bounds(value).map(|one| all.union(&one)))
        .map_err(data_error)?;
    Ok((!all.is_empty()).then(|| Geometry::rectangle(&all).to_wkb()))
}

impl Accumulator for Gathered {
    fn update_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        // A view would keep the whole page that it points into.
        self.columns[0].push(Arc::new(values[0].as_binary_view().gc()));
        self.columns.iter_mut().zip(values).skip(1).for_each(|(pieces, piece)| pieces.push(piece.clone()));
        if self.combine == Combine::Extent {
            self.columns[0] = vec![Arc::new(BinaryViewArray::from_iter([extent(&self.columns[0])?]))];
        }
        Ok(())
    }

    fn merge_batch(&mut self, states: &[ArrayRef]) -> Result<()> {
        let mut filled = (0..states[0].len()).filter(|&row| states[0].is_valid(row));
        filled.try_for_each(|row| {
            self.update_batch(
                &states.iter().map(|state| state.as_list::<i32>().value(row)).collect::<Vec<_>>(),
            )
        })
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        let as_list = |column: ArrayRef| {
            let item = Arc::new(Field::new_list_field(column.data_type().clone(), true));
            ScalarValue::List(Arc::new(ListArray::new(
                item,
                OffsetBuffer::from_lengths([column.len()]),
                column,
                None,
            )))
        };
        Ok(self.whole_columns()?.into_iter().map(as_list).collect())
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        let columns = self.whole_columns()?;
        let keys: Vec<_> = columns[1..]
            .iter()
            .zip(&self.directions)
            .map(|(key, direction)| SortColumn { values: key.clone(), options: Some(*direction) })
            .collect();
        let sorted = if keys.is_empty() {
            columns[0].clone()
        } else {
            kelir_core::arrow::compute::take(&columns[0], &lexsort_to_indices(&keys, None)?, None)?
        };
        let mut seen = std::collections::HashSet::new();
        let values =
            sorted.as_binary_view().iter().flatten().filter(|value| !self.distinct || seen.insert(*value));
        let parts = values.map(Geometry::from_wkb).collect::<Result<Vec<_>, _>>().map_err(data_error)?;
        let combined = match self.combine {
            _ if parts.is_empty() => Ok(None),
            Combine::Collect => Geometry::collect(parts).map(Some),
            Combine::Extent => Ok(parts.first().map(Geometry::envelope)),
            Combine::MakeLine => Geometry::line_through(&parts),
            Combine::Union => geos::union_all(parts),
        };
        Ok(ScalarValue::BinaryView(combined.map_err(data_error)?.as_ref().map(Geometry::to_wkb)))
    }

    /// Called for every batch, so it must not walk all that was gathered.
    fn size(&self) -> usize {
        let estimate = |pieces: &Vec<ArrayRef>| {
            pieces.len() * pieces.last().map_or(0, |piece| piece.get_array_memory_size())
        };
        size_of_val(self) + estimate(&self.columns[0])
    }
}
