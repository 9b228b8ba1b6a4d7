//! The names of platforms.

use std::fmt;
use std::sync::Arc;

/// The name of a platform, and of one server among several of its kind.
///
/// ```
/// use kelir_core::PlatformId;
///
/// const DATABASE: PlatformId = PlatformId::new("database");
/// let replica = DATABASE.instance("replica");
/// assert_eq!(replica.to_string(), "database:replica");
/// assert!(DATABASE.includes(&replica));
/// ```
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PlatformId {
    kind: &'static str,
    instance: Option<Arc<str>>,
}

impl PlatformId {
    /// A kind of platform. Pinning to it allows any instance of that kind.
    pub const fn new(kind: &'static str) -> Self {
        Self { kind, instance: None }
    }

    /// One named instance of this kind.
    pub fn instance(&self, name: &str) -> Self {
        Self { kind: self.kind, instance: Some(name.into()) }
    }

    /// Whether `other` is this platform, or an instance of it.
    pub fn includes(&self, other: &PlatformId) -> bool {
        self.kind == other.kind && (self.instance.is_none() || self.instance == other.instance)
    }
}

impl fmt::Display for PlatformId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.instance {
            Some(instance) => f.pad(&format!("{}:{instance}", self.kind)),
            None => f.pad(self.kind),
        }
    }
}
