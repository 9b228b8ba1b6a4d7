//! The parameters of a function.

use std::fmt;
use std::hash::{Hash, Hasher};

use kelir_core::plugin::common::ScalarValue;

use super::{Function, Kind, OnGeography, Role};

/// The value of an argument that a call leaves out.
#[derive(Debug, Clone, Copy)]
pub(crate) enum DefaultValue {
    /// It is cast to the parameter's type.
    Number(f64),
    /// It is read as a quoted literal is.
    Text(&'static str),
    /// The kernel then sees NULL in this argument.
    Null,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Parameter {
    pub name: &'static str,
    pub kind: Kind,
    pub default: Option<DefaultValue>,
}

impl Parameter {
    pub const fn or(self, default: f64) -> Self {
        Self { default: Some(DefaultValue::Number(default)), ..self }
    }

    pub const fn or_bool(self, default: bool) -> Self {
        self.or(if default { 1.0 } else { 0.0 })
    }

    pub const fn or_text(self, default: &'static str) -> Self {
        Self { default: Some(DefaultValue::Text(default)), ..self }
    }

    pub const fn or_null(self) -> Self {
        Self { default: Some(DefaultValue::Null), ..self }
    }

    /// The default, or NULL if there is none.
    pub fn default_value(&self) -> kelir_core::Result<ScalarValue> {
        Ok(match self.default {
            Some(DefaultValue::Number(number)) => {
                ScalarValue::from(number).cast_to(&self.kind.data_type())?
            }
            Some(DefaultValue::Text(text)) => ScalarValue::from(text),
            _ if self.kind.holds_geometry() => ScalarValue::Null,
            _ => ScalarValue::try_new_null(&self.kind.data_type())?,
        })
    }
}

impl fmt::Display for Parameter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.name, self.kind.name())?;
        match self.default {
            None => Ok(()),
            Some(DefaultValue::Number(number)) if self.kind == Kind::Boolean => {
                write!(f, " = {}", number != 0.0)
            }
            Some(DefaultValue::Number(number)) => write!(f, " = {number}"),
            Some(DefaultValue::Text(text)) => write!(f, " = '{text}'"),
            Some(DefaultValue::Null) => f.write_str(" = NULL"),
        }
    }
}

impl Function {
    /// The parameters that a caller writes.
    pub fn written(&self) -> impl Iterator<Item = &Parameter> {
        self.parameters
            .iter()
            .filter(|parameter| !matches!(parameter.kind, Kind::SridOfInput | Kind::CrsOfInput))
    }

    pub fn takes(&self, arguments: usize) -> bool {
        (self.written().filter(|parameter| parameter.default.is_none()).count()..=self.written().count())
            .contains(&arguments)
    }

    /// Whether a call on `geography` may end with one more argument, PostGIS's `use_spheroid`.
    pub fn takes_use_spheroid(&self) -> bool {
        let measures = self.returns == Kind::Float || matches!(self.role, Role::WithinDistance(_));
        measures && self.operator.is_none() && matches!(self.on_geography, OnGeography::Becomes(_))
    }

    pub fn has_parameter(&self, kind: Kind) -> bool {
        self.parameters.iter().any(|parameter| parameter.kind == kind)
    }

    /// Whether NULL as argument `i` makes the result NULL, with no call of the kernel.
    pub fn propagates_null(&self, i: usize) -> bool {
        !self.is_called_on_null && !matches!(self.parameters[i].default, Some(DefaultValue::Null))
    }

    pub fn signature(&self) -> String {
        let name = self.name.split('(').next().unwrap_or_default();
        let parameters = Vec::from_iter(self.written().map(Parameter::to_string));
        format!("{name}({})", parameters.join(", "))
    }
}

impl fmt::Debug for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

/// Each declaration exists once, in a static table.
impl PartialEq for Function {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for Function {}

impl Hash for Function {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}
