//! Naming the plugin that a query lacks.
//!
//! This crate knows no plugin, so the names come from a crate that does. A context that has been given none still
//! reports a missing plugin where one is likely, without a name.

use kelir_sql::Dialect;

/// Stands in the error for the name of an unknown plugin: "this Sort needs the appropriate plugin".
const UNNAMED: &str = "appropriate";

/// Something that a plugin provides, for [`Registry::suggest_plugin`](crate::plugin::Registry::suggest_plugin).
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Capability {
    /// The catalog of this name, in lower case.
    Catalog(&'static str),
    /// The functions whose names start with this prefix, in lower case.
    FunctionPrefix(&'static str),
    /// A platform that runs all of SQL's own operators.
    RelationalOperators,
}

/// Which plugin provides each capability.
#[derive(Clone, Default)]
pub(crate) struct Suggestions(Vec<(Capability, &'static str)>);

impl Suggestions {
    pub fn add(&mut self, capability: Capability, plugin: &'static str) {
        self.0.push((capability, plugin));
    }

    fn find(&self, is_wanted: impl Fn(Capability) -> bool) -> Option<&'static str> {
        self.0.iter().find(|(capability, _)| is_wanted(*capability)).map(|(_, plugin)| *plugin)
    }

    /// The plugin for an operator of SQL that no platform runs.
    pub fn for_operator(&self) -> &'static str {
        self.find(|capability| capability == Capability::RelationalOperators).unwrap_or(UNNAMED)
    }

    /// The plugin for the unknown catalog `name`, or `None` if the name is more likely a mistake.
    pub fn for_catalog(&self, name: &str, has_other_catalogs: bool) -> Option<&'static str> {
        if self.0.is_empty() && !has_other_catalogs {
            return Some(UNNAMED);
        }
        self.find(|capability| matches!(capability, Capability::Catalog(known) if known == name))
    }

    /// The plugin for the unknown function `name`, or `None` if the name is more likely misspelt.
    ///
    /// A plugin is missing if `dialect` has no function at all with the same prefix.
    pub fn for_function(&self, name: &str, dialect: &Dialect) -> Option<&'static str> {
        if self.0.is_empty() {
            let prefix = &name[..=name.find('_')?];
            let is_known = dialect.function_names().iter().any(|known| known.starts_with(prefix));
            return if is_known { None } else { Some(UNNAMED) };
        }
        self.find(|capability| match capability {
            Capability::FunctionPrefix(prefix) => {
                name.starts_with(prefix) && !dialect.has_scalar_with_prefix(prefix)
            }
            _ => false,
        })
    }
}
