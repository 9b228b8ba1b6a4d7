//! The types that a function takes and gives.

use std::borrow::Cow;

use crate::Type;

/// The types that a parameter takes, or the type of a result.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Pattern {
    /// This type. [`Type::NUMERIC`] also takes a [`Type::Decimal`] as it is.
    Exact(Type),
    /// The one type that all `Element` parameters and the items of all `Array` parameters are cast to.
    Element,
    /// An array of that type.
    Array,
    /// Any type, which the function shows as text. A plugin's type is cast to `text` first.
    Printed,
    /// Any type, which the function turns into JSON. A plugin's type is cast to `json` first.
    AsJson,
}

impl From<Type> for Pattern {
    fn from(exact: Type) -> Self {
        Pattern::Exact(exact)
    }
}

/// One parameter of a function.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Parameter {
    /// The name for a call such as `f(name => 1)`.
    pub name: Cow<'static, str>,
    /// What it takes.
    pub pattern: Pattern,
    /// The text of the literal that stands for a missing argument.
    pub default: Option<&'static str>,
}

/// What one overload of a function takes and gives.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Signature {
    /// Its parameters in their order.
    pub parameters: Vec<Parameter>,
    /// Whether the last parameter takes any number of arguments, or none.
    pub is_variadic: bool,
    /// Its result. For a function that returns a set, an array of the set's rows.
    pub returns: Pattern,
    /// Whether each item of the result is a row.
    pub returns_set: bool,
}

impl Signature {
    /// A signature with these named parameters, none of which has a default.
    pub fn new(
        parameters: impl IntoIterator<Item = (&'static str, Pattern)>,
        returns: impl Into<Pattern>,
    ) -> Self {
        let parameters = parameters
            .into_iter()
            .map(|(name, pattern)| Parameter { name: name.into(), pattern, default: None })
            .collect();
        Self { parameters, is_variadic: false, returns: returns.into(), returns_set: false }
    }

    /// The same, with a last parameter that takes any number of arguments.
    pub fn variadic(self) -> Self {
        Self { is_variadic: true, ..self }
    }

    /// What the argument at `position` must be.
    pub fn pattern(&self, position: usize) -> Option<&Pattern> {
        let repeated = if self.is_variadic { self.parameters.last() } else { None };
        self.parameters.get(position).or(repeated).map(|parameter| &parameter.pattern)
    }

    /// The type of the result, for arguments that have been cast to what the parameters take.
    pub fn result_for(&self, types: &[Type]) -> Type {
        let element =
            types.iter().enumerate().find_map(|(position, given)| match self.pattern(position)? {
                Pattern::Element => Some(given),
                Pattern::Array => given.item(),
                _ => None,
            });
        let element = || element.cloned().unwrap_or(Type::Text);
        match &self.returns {
            Pattern::Exact(exact) => exact.clone(),
            Pattern::Element => element(),
            Pattern::Array => element().array(),
            Pattern::Printed => Type::Text,
            Pattern::AsJson => Type::Json,
        }
    }
}
