//! Connection settings as libpq finds them: the URL, then `PG*` variables, then the password file.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use kelir_core::{Error, Result};
use percent_encoding::percent_decode_str;
use tokio_postgres::Config;

const VARIABLES: [(&str, &str); 16] = [
    ("host", "PGHOST"),
    ("hostaddr", "PGHOSTADDR"),
    ("port", "PGPORT"),
    ("dbname", "PGDATABASE"),
    ("user", "PGUSER"),
    ("password", "PGPASSWORD"),
    ("passfile", "PGPASSFILE"),
    ("options", "PGOPTIONS"),
    ("application_name", "PGAPPNAME"),
    ("connect_timeout", "PGCONNECT_TIMEOUT"),
    ("target_session_attrs", "PGTARGETSESSIONATTRS"),
    ("channel_binding", "PGCHANNELBINDING"),
    ("sslmode", "PGSSLMODE"),
    ("sslrootcert", "PGSSLROOTCERT"),
    ("sslcert", "PGSSLCERT"),
    ("sslkey", "PGSSLKEY"),
];
/// The settings that `tokio-postgres` does not know, or knows only in part.
const OWN: [&str; 5] = ["passfile", "sslmode", "sslrootcert", "sslcert", "sslkey"];

pub(super) struct Settings {
    values: BTreeMap<String, String>,
    home: Option<PathBuf>,
}

/// No message may quote the URL, which can hold a password.
fn invalid(cause: &str) -> Error {
    Error::Query(format!(
        "invalid PostGIS URL: {cause}; the form is postgres://USER:PASSWORD@HOST:PORT/DATABASE?sslmode=MODE"
    ))
}

fn url_parts(url: &str) -> Result<Vec<(&str, String)>> {
    let rest = ["postgres://", "postgresql://"].iter().find_map(|scheme| url.strip_prefix(scheme));
    let rest = rest.ok_or_else(|| invalid("it does not start with postgres://"))?;
    let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (authority, database) = rest.split_once('/').unwrap_or((rest, ""));
    let (credentials, places) = authority.rsplit_once('@').unwrap_or(("", authority));
    let (user, password) = credentials.split_once(':').unwrap_or((credentials, ""));
    let places = places
        .split(',')
        .map(|place| place.rsplit_once(':').filter(|(_, port)| !port.ends_with(']')).unwrap_or((place, "")));
    let (hosts, ports): (Vec<_>, Vec<_>) =
        places.map(|(host, port)| (host.trim_matches(['[', ']']), port)).unzip();
    if database.contains('@')
        || query.split('=').next().is_some_and(|key| key.contains('@'))
        || !ports.concat().bytes().all(|byte| byte.is_ascii_digit())
    {
        return Err(invalid(
            "its port is no number, or its password holds a / ? or # that is not written as %2F %3F or %23",
        ));
    }
    let mut parts = vec![
        ("host", hosts.join(",")),
        ("port", ports.join(",")),
        ("dbname", database.into()),
        ("user", user.into()),
    ];
    parts.push(("password", password.into()));
    for pair in query.split('&').filter(|pair| !pair.is_empty()) {
        let (key, value) = pair.split_once('=').ok_or_else(|| invalid("a setting after ? has no value"))?;
        parts.push((key, value.into()));
    }
    Ok(parts)
}

impl Settings {
    pub fn parse(url: &str, variable: impl Fn(&str) -> Option<String>) -> Result<Self> {
        let mut values = BTreeMap::from([
            ("application_name".to_owned(), "kelir".to_owned()),
            ("connect_timeout".into(), "10".into()),
            // Otherwise a link that dies without a word holds its query for two hours.
            ("keepalives_idle".into(), "60".into()),
            ("keepalives_interval".into(), "10".into()),
        ]);
        values.extend(variable("USER").map(|user| ("user".to_owned(), user)));
        values.extend(VARIABLES.iter().filter_map(|(key, name)| {
            Some((key.to_string(), variable(name).filter(|set| !set.is_empty())?))
        }));
        for (key, value) in url_parts(url)?.into_iter().filter(|(_, value)| !value.is_empty()) {
            let value =
                percent_decode_str(&value).decode_utf8().map_err(|_| invalid("a %-escape is not UTF-8"))?;
            values.insert(key.to_owned(), value.into_owned());
        }
        if !values.contains_key("host") {
            let socket = ["/var/run/postgresql", "/tmp"]
                .into_iter()
                .find(|folder| cfg!(unix) && Path::new(folder).is_dir());
            let host =
                values.get("hostaddr").map_or(socket.unwrap_or("localhost"), String::as_str).to_owned();
            values.insert("host".into(), host);
        }
        let mut settings = Self { values, home: variable("HOME").map(PathBuf::from) };
        if let (None, Some(stored)) = (settings.get("password"), settings.stored_password()) {
            settings.values.insert("password".into(), stored);
        }
        Ok(settings)
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.values.get(key).map(String::as_str)
    }

    /// The file that a setting names, or else the one at libpq's usual place if it is there.
    pub fn file(&self, key: &str, in_home: &str) -> Option<PathBuf> {
        self.get(key)
            .map(PathBuf::from)
            .or_else(|| Some(self.home.as_ref()?.join(in_home)).filter(|usual| usual.exists()))
    }

    fn place(&self) -> [&str; 4] {
        let user = self.get("user").unwrap_or_default();
        [
            self.get("host").unwrap_or_default(),
            self.get("port").unwrap_or("5432"),
            self.get("dbname").unwrap_or(user),
            user,
        ]
    }

    pub fn address(&self) -> String {
        let [host, port, database, _] = self.place();
        format!("{host}:{port}/{database}")
    }

    fn stored_password(&self) -> Option<String> {
        let mut place = self.place();
        if place[0].starts_with('/') {
            place[0] = "localhost";
        }
        std::fs::read_to_string(self.file("passfile", ".pgpass")?).ok()?.lines().find_map(|line| {
            let (mut fields, mut characters) = (vec![String::new()], line.chars());
            while let Some(character) = characters.next() {
                match character {
                    ':' => fields.push(String::new()),
                    '\\' => fields.last_mut()?.extend(characters.next()),
                    plain => fields.last_mut()?.push(plain),
                }
            }
            fields
                .get(4)
                .filter(|_| fields.iter().zip(place).all(|(field, own)| field == "*" || field == own))
                .cloned()
        })
    }

    pub fn config(&self) -> Result<Config> {
        let is_socket =
            self.get("hostaddr").is_none() && self.place()[0].split(',').all(|host| host.starts_with('/'));
        let encryption = match self.get("sslmode").unwrap_or("prefer") {
            "disable" => "disable",
            // As in libpq, the mode does not apply to a Unix socket.
            "allow" | "prefer" | "require" | "verify-ca" | "verify-full" if is_socket => "disable",
            "allow" | "prefer" => "prefer",
            "require" | "verify-ca" | "verify-full" => "require",
            other => {
                return Err(invalid(&format!(
                    "sslmode is {other}, not disable, allow, prefer, require, verify-ca or verify-full"
                )));
            }
        };
        let passed_on = self.values.iter().filter(|(key, _)| !OWN.contains(&key.as_str()));
        let pairs = passed_on
            .map(|(key, value)| format!(" {key}='{}'", value.replace('\\', "\\\\").replace('\'', "\\'")));
        let parsed = format!("sslmode={encryption}{}", pairs.collect::<String>()).parse();
        parsed.map_err(|error| {
            invalid(&std::error::Error::source(&error).map(ToString::to_string).unwrap_or_default())
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_url_wins_over_variables_and_they_fill_its_gaps() {
        let variables = |name: &str| match name {
            "PGHOST" => Some("other".to_owned()),
            "PGPORT" => Some("6000".to_owned()),
            _ => None,
        };
        let settings =
            Settings::parse("postgresql://me:p%40ss'w@[::1]/gis?sslmode=verify-full", variables).unwrap();
        assert_eq!(settings.address(), "::1:6000/gis");
        assert_eq!(settings.config().unwrap().get_password(), Some(&b"p@ss'w"[..]));
    }

    #[test]
    fn no_error_shows_the_password() {
        for url in [
            "postgres://me:hunter2/x@db/gis",
            "postgres://me:hunter2?x@db",
            "mysql://me:hunter2@db",
            "postgres://me:hunter2@db?odd=1",
        ] {
            let error = Settings::parse(url, |_| None)
                .and_then(|settings| settings.config())
                .unwrap_err()
                .to_string();
            assert!(error.starts_with("invalid PostGIS URL") && !error.contains("hunter2"), "{error}");
        }
    }
}
