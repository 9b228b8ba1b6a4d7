//! The builder's operators over a stream, a batch at a time.

use std::collections::BTreeMap;
use std::sync::Arc;

use kelir_core::arrow::array::{RecordBatch, StringArray};
use kelir_core::arrow::datatypes::{DataType, Field, Schema};
use kelir_core::{Context, Error, Frame, Result};

use super::Origin;
use crate::rows::RowReader;
use crate::{Columns, Feature};

pub(crate) struct Transform(pub Box<dyn Fn(Frame) -> Result<Frame> + Send + Sync>);

impl Transform {
    /// Returns the results and their columns. Records are processed in groups of one label, so that each
    /// result keeps its label.
    pub async fn apply(
        &self,
        context: &Context,
        input: &mut Columns,
        records: Vec<(Feature, Origin)>,
    ) -> Result<(Columns, Vec<Feature>)> {
        let mut by_label = BTreeMap::<_, (Vec<_>, Vec<_>)>::from([(None, Default::default())]);
        for (mut feature, origin) in records {
            input.learn(&mut feature)?;
            let (features, origins) = by_label.entry(feature.visibility.clone()).or_default();
            features.push(Arc::new(feature));
            origins.push(origin.to_string());
        }
        let schema = input.schema();
        let mut columns = Columns::default();
        let mut results = Vec::new();
        let origin = Arc::new(Field::new(input.unique_name("origin"), DataType::Utf8, true));
        let with_origin =
            Arc::new(Schema::new(schema.fields().iter().cloned().chain([origin]).collect::<Vec<_>>()));
        for (label, (features, origins)) in by_label {
            let own = input.batch(&features, &Vec::from_iter(0..schema.fields().len()), &schema)?;
            let arrays = [own.columns(), &[Arc::new(StringArray::from(origins))]].concat();
            let frame =
                self.0(context.batches("stream", vec![RecordBatch::try_new(with_origin.clone(), arrays)?])?)?;
            let output = frame.schema()?;
            let mut reader = RowReader::new(&output);
            reader.id = output
                .fields()
                .first()
                .map(|_| 0)
                .map(Some)
                .ok_or_else(|| Error::Query("a result needs a column for its id".into()))?;
            reader.time = output.index_of(&input.unique_name("event_time")).ok();
            reader.hidden = reader.time.into_iter().chain([0]).collect();
            columns = reader.columns();
            for batch in if features.is_empty() { Vec::new() } else { frame.collect().await? } {
                results.extend(reader.features(&batch, 0)?.into_iter().map(|mut result| {
                    result.visibility = label.clone();
                    result
                }));
            }
        }
        Ok((columns, results))
    }
}
