//! Choosing the overload that a call means. As in PostgreSQL, it is the one that needs the least casting.

use kelir_core::Error;
use kelir_core::arrow::datatypes::{DataType, Field};
use kelir_core::plugin::common::ScalarValue;
use kelir_geometry::GeometryType;
use kelir_geometry::encoding::boxes::BoxType;

use super::kind::list_item;
use super::{Form, Function, Kind, overloads};

/// What is known of an argument.
#[derive(Clone)]
pub(crate) struct Given<'a> {
    pub data_type: DataType,
    /// A quoted literal can stand for a number or an array.
    pub literal: Option<&'a ScalarValue>,
    /// Which of the types that are held as WKB it or its items have.
    pub spatial: Option<Kind>,
}

impl<'a> Given<'a> {
    /// By the hint in a field's metadata, which is all there is before binding.
    pub(super) fn of_field(field: &Field, literal: Option<&'a ScalarValue>) -> Self {
        let metadata = list_item(field.data_type()).map_or(field.metadata(), |item| item.metadata());
        let geometry = GeometryType::from_metadata(metadata)
            .map(|geometry| if geometry.is_geography { Kind::Geography } else { Kind::Geometry });
        let spatial = BoxType::from_metadata(metadata).map(Kind::Box).or(geometry);
        Self { data_type: field.data_type().clone(), literal, spatial }
    }

    /// How far the argument is from a parameter of the kind `wanted`. `None` if it cannot be passed.
    fn cost(&self, wanted: Kind) -> Option<usize> {
        if !wanted.accepts(&self.data_type) {
            let quoted = self.literal?;
            let is_array = matches!(wanted, Kind::Array(item) if !item.is_wkb())
                && quoted.try_as_str()??.trim_start().starts_with('{');
            return (is_array || wanted.read(quoted).is_some()).then_some(4);
        }
        Some(match (wanted, self.spatial) {
            (Kind::Array(item), _) => match list_item(&self.data_type) {
                Some(given) => Self { data_type: given.data_type().clone(), ..self.clone() }.cost(*item)?,
                None => 3,
            },
            (_, Some(given)) if given == wanted => 0,
            // The declaration then says what the function does with geography.
            (Kind::Geometry, Some(Kind::Geography)) => 10,
            (Kind::Box(_), Some(Kind::Geography)) => return None,
            (Kind::Geometry, Some(_)) => 1,
            (Kind::Geometry, None) => 2,
            (Kind::Geography | Kind::Box(_), _) | (Kind::Bytes, Some(_)) => 3,
            (Kind::Float | Kind::Distance, _) => 2 * usize::from(!self.data_type.is_floating()),
            (Kind::BigInt, _) => usize::from(self.data_type != DataType::Int64),
            (Kind::Integer | Kind::Count, _) => usize::from(self.data_type == DataType::Int64),
            (Kind::Srid, _) => usize::from(self.data_type.is_string()),
            _ => 0,
        })
    }
}

/// The best of `candidates` for these arguments. Of equally good ones, it is the first scalar function.
pub(crate) fn best_overload(
    candidates: impl Iterator<Item = &'static Function>,
    arguments: &[Given<'_>],
) -> Option<&'static Function> {
    let with_cost = |function: &'static Function| {
        let costs = function.written().zip(arguments).map(|(parameter, given)| given.cost(parameter.kind));
        Some((costs.sum::<Option<usize>>()?, function))
    };
    let fitting = candidates.filter(|function| function.takes(arguments.len())).filter_map(with_cost);
    fitting.min_by_key(|(cost, function)| (*cost, function.form() != Form::Scalar)).map(|(_, best)| best)
}

impl Function {
    /// The functions of the same name and form.
    pub fn siblings(&self) -> impl Iterator<Item = &'static Function> + use<> {
        let form = self.form();
        overloads(self.name).filter(move |other| other.form() == form)
    }

    /// The error for a call that no overload fits. `given` names the type of each argument.
    pub fn mismatch(&self, given: &[String]) -> Error {
        if let (Some(symbol), [left, right]) = (self.operator, given) {
            return Error::Query(format!("operator does not exist: {left} {symbol} {right}"));
        }
        let forms: Vec<_> = overloads(self.name).map(Function::signature).collect();
        Error::Query(format!(
            "{} does not take ({}); write {}",
            self.name,
            given.join(", "),
            forms.join(" or ")
        ))
    }
}
