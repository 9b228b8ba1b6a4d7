//! The forms that rows take between operators.

use std::any::{Any, type_name};
use std::fmt;

use super::id::PlatformId;
use crate::{Error, Result};

/// A form that rows take between two operators, such as a stream of batches or a SQL statement.
///
/// Operators that are connected by a platform's own channels run together, as one stage.
///
/// ```
/// use kelir_core::PlatformId;
/// use kelir_core::plugin::{Channel, Data};
///
/// /// Its data is the text of a query.
/// const STATEMENT: Channel = Channel::new(PlatformId::new("engine"), "statement");
/// assert_eq!(STATEMENT.to_string(), "engine statement");
///
/// let data = Data::new(String::from("SELECT 1"));
/// assert_eq!(data.into_inner::<String>()?, "SELECT 1");
/// # Ok::<(), kelir_core::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Channel {
    name: &'static str,
    pub(crate) platform: Option<PlatformId>,
}

impl Channel {
    /// Its [`Data`] is a [`BatchStream`](crate::plugin::BatchStream).
    pub const STREAM: Channel = Channel { name: "stream", platform: None };
    /// Its [`Data`] is a [`Stored`](crate::plugin::Stored), which several operators can read.
    pub const MEMORY: Channel = Channel { name: "memory", platform: None };

    /// A channel of a platform, which defines what its [`Data`] is.
    pub const fn new(platform: PlatformId, name: &'static str) -> Self {
        Self { name, platform: Some(platform) }
    }
}

impl fmt::Display for Channel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.platform {
            Some(platform) => write!(f, "{platform} {}", self.name),
            None => f.write_str(self.name),
        }
    }
}

/// What travels in a channel: rows, or more often a description of how to compute them.
pub struct Data(Box<dyn Any + Send>);

impl Data {
    /// Wraps the value of some channel.
    pub fn new(value: impl Any + Send) -> Self {
        Self(Box::new(value))
    }

    /// The value, which must be of the type that its channel defines.
    pub fn into_inner<T: Any>(self) -> Result<T> {
        let wrong = |_| Error::internal(format!("a channel did not carry a {}", type_name::<T>()));
        self.0.downcast().map(|value| *value).map_err(wrong)
    }

    pub(crate) fn get<T: Any>(&self) -> Option<&T> {
        self.0.downcast_ref()
    }
}
