//! Connection settings as libpq finds them: the connection string, then its service, then `PG*` variables.

mod conninfo;
mod hosts;
mod keywords;
mod passfile;
mod service;

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::PathBuf;

use kelir_core::{Error, Result};

pub(super) use self::hosts::Host;
use self::keywords::{CHOICES, UNSUPPORTED, VARIABLES};
pub(super) use self::passfile::PasswordFile;

pub(super) struct Settings {
    /// An empty value hides those of the service and the variables, and stands for the default.
    values: BTreeMap<String, String>,
    /// The user's home folder, or on Windows that of the application data.
    home: Option<PathBuf>,
}

/// The `cause` must not quote a value, which a slip of the keyboard can make a password.
pub(super) fn invalid(cause: impl Display) -> Error {
    Error::Query(format!("invalid PostGIS connection setting: {cause}"))
}

/// An environment variable that is set and not empty.
fn variable(name: &str) -> Result<Option<String>> {
    match std::env::var_os(name) {
        Some(value) if !value.is_empty() => {
            value.into_string().map(Some).map_err(|_| invalid(format!("{name} is not UTF-8")))
        }
        _ => Ok(None),
    }
}

impl Settings {
    pub fn read(conninfo: &str) -> Result<Self> {
        let home = if cfg!(windows) { variable("APPDATA")?.map(PathBuf::from) } else { std::env::home_dir() };
        let mut settings = Self { values: conninfo::parse(conninfo)?.into_iter().collect(), home };
        settings.add_service()?;
        settings.add_variables()?;
        settings.check()?;
        Ok(settings)
    }

    fn add_default(&mut self, keyword: &str, value: String) {
        self.values.entry(keyword.to_owned()).or_insert(value);
    }

    fn add_service(&mut self) -> Result<()> {
        let Some(name) = self.values.get("service").cloned().or(variable("PGSERVICE")?) else {
            return Ok(());
        };
        let named_file = variable("PGSERVICEFILE")?.map(PathBuf::from);
        let user_file = named_file.or_else(|| self.user_file(".pg_service.conf", ".pg_service.conf"));
        for (keyword, value) in service::find(&name, user_file, variable("PGSYSCONFDIR")?)? {
            self.add_default(&keyword, value);
        }
        Ok(())
    }

    fn add_variables(&mut self) -> Result<()> {
        for (keyword, name) in VARIABLES {
            if let Some(value) = variable(name)? {
                self.add_default(keyword, value);
            }
        }
        if variable("PGREQUIRESSL")?.is_some_and(|value| value.starts_with('1')) {
            self.add_default("sslmode", "require".into());
        }
        Ok(())
    }

    fn check(&self) -> Result<()> {
        for (keyword, choices) in CHOICES {
            if self.values.get(*keyword).is_some_and(|value| !choices.contains(&value.as_str())) {
                return Err(invalid(format!("{keyword} must be one of {}", choices.join(", "))));
            }
        }
        for (keyword, harmless, feature) in UNSUPPORTED {
            if self.get(keyword).is_some_and(|value| !harmless.contains(&value)) {
                return Err(invalid(format!("{keyword} asks for {feature}, which Kelir lacks")));
            }
        }
        Ok(())
    }

    /// A setting that is given and not empty.
    pub fn get(&self, keyword: &str) -> Option<&str> {
        self.values.get(keyword).map(String::as_str).filter(|value| !value.is_empty())
    }

    /// A count or a time. As in libpq, zero or less leaves it without a limit, or to the operating system.
    pub fn positive(&self, keyword: &str, default: i32) -> Result<Option<u32>> {
        let number = match self.get(keyword) {
            Some(text) => {
                text.trim().parse::<i32>().map_err(|_| invalid(format!("{keyword} must be an integer")))?
            }
            None => default,
        };
        Ok(if number > 0 { Some(number.unsigned_abs()) } else { None })
    }

    /// The role, which is by default the name of the operating system's user.
    pub fn user(&self) -> Result<String> {
        match self.get("user") {
            Some(user) => Ok(user.to_owned()),
            None => whoami::username().map_err(|error| {
                invalid(format!("user is not set, and this process has no user name: {error}"))
            }),
        }
    }

    /// One of the user's files at libpq's usual place, if it is there.
    fn user_file(&self, on_unix: &str, on_windows: &str) -> Option<PathBuf> {
        let home = self.home.as_ref()?;
        let file = if cfg!(windows) { home.join("postgresql").join(on_windows) } else { home.join(on_unix) };
        file.exists().then_some(file)
    }

    pub fn password_file(&self) -> Option<PathBuf> {
        self.get("passfile").map(PathBuf::from).or_else(|| self.user_file(".pgpass", "pgpass.conf"))
    }

    /// The file that `keyword` names, or else `~/.postgresql/{usual_name}` if it is there.
    pub fn tls_file(&self, keyword: &str, usual_name: &str) -> Option<PathBuf> {
        let named = self.get(keyword).map(PathBuf::from);
        named.or_else(|| self.user_file(&format!(".postgresql/{usual_name}"), usual_name))
    }
}
