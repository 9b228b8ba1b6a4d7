//! libpq's two forms of connection string: a URL, and `keyword=value` pairs.

use kelir_core::{Error, Result};
use percent_encoding::percent_decode_str;

use super::keywords::is_keyword;

type Pairs = Vec<(String, String)>;

/// The `cause` must not quote the string, which can hold a password.
fn malformed(cause: &str) -> Error {
    Error::Query(format!(
        "invalid PostGIS URL: {cause}; the form is postgres://USER:PASSWORD@HOST:PORT/DATABASE?sslmode=MODE, \
         or host=HOST dbname=DATABASE user=USER"
    ))
}

/// The settings in `conninfo`, in their order.
pub(super) fn parse(conninfo: &str) -> Result<Pairs> {
    let url = ["postgres://", "postgresql://"].iter().find_map(|scheme| conninfo.strip_prefix(scheme));
    let mut pairs = match url {
        Some(url) => parse_url(url)?,
        None => parse_pairs(conninfo)?,
    };
    // A password that lacks its quotes or escapes runs on into what looks like further keywords.
    let mut may_be_secret = url.is_some_and(|url| url.split('?').skip(1).any(|query| query.contains('@')));
    for (keyword, value) in &mut pairs {
        if url.is_some() && keyword == "ssl" && value == "true" {
            *keyword = "sslmode".into();
            *value = "require".into();
        } else if keyword == "requiressl" {
            *keyword = "sslmode".into();
            *value = if value.starts_with('1') { "require" } else { "prefer" }.into();
        } else if !is_keyword(keyword) {
            let is_word = keyword.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
            return Err(if is_word && !may_be_secret {
                malformed(&format!("libpq has no setting named {keyword}"))
            } else {
                malformed("it has a setting that libpq does not know, or a password that needs quoting")
            });
        }
        may_be_secret |= keyword.ends_with("password");
    }
    Ok(pairs)
}

fn decode(text: &str) -> Result<String> {
    let decoded = percent_decode_str(text).decode_utf8();
    Ok(decoded.map_err(|_| malformed("a %-escape is not UTF-8"))?.into_owned())
}

/// Splits off `USER:PASSWORD`. A password may hold a `?`, and a query an `@`.
fn split_credentials(url: &str) -> (&str, &str) {
    let starts_query = |at: usize| url[at + 1..].split_once('=').is_some_and(|(word, _)| is_keyword(word));
    let query = url.match_indices('?').map(|(at, _)| at).find(|at| starts_query(*at));
    let end = url.find('/').into_iter().chain(query).min().unwrap_or(url.len());
    match url[..end].rfind('@') {
        Some(at) => (&url[..at], &url[at + 1..]),
        None => ("", url),
    }
}

/// Parses what follows the scheme.
fn parse_url(url: &str) -> Result<Pairs> {
    let (credentials, rest) = split_credentials(url);
    let (user, password) = credentials.split_once(':').unwrap_or((credentials, ""));
    let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (places, database) = rest.split_once('/').unwrap_or((rest, ""));
    let mut hosts = Vec::new();
    let mut ports = Vec::new();
    for place in places.split(',') {
        let (host, port) = match place.rsplit_once(':') {
            Some((host, port)) if !port.ends_with(']') => (host, port),
            _ => (place, ""),
        };
        hosts.push(host.trim_matches(['[', ']']));
        ports.push(port);
    }
    // Messages show the host, the port and the database, so no part of a password may end up in them.
    let may_have_password = url.split('@').next().is_some_and(|start| start.contains(':'));
    if (may_have_password && database.contains('@'))
        || !ports.concat().bytes().all(|byte| byte.is_ascii_digit())
    {
        return Err(malformed(
            "its port is no number, or it holds a / or @ that must be written as %2F or %40",
        ));
    }
    let hosts = hosts.join(",");
    let ports = ports.join(",");
    let parts = [
        ("host", hosts.as_str()),
        ("port", ports.as_str()),
        ("dbname", database),
        ("user", user),
        ("password", password),
    ];
    let mut pairs = Vec::new();
    for (keyword, value) in parts {
        if !value.is_empty() {
            pairs.push((keyword.to_owned(), decode(value)?));
        }
    }
    for pair in query.split('&').filter(|pair| !pair.is_empty()) {
        let (keyword, value) =
            pair.split_once('=').ok_or_else(|| malformed("a setting after ? has no value"))?;
        pairs.push((decode(keyword)?, decode(value)?));
    }
    Ok(pairs)
}

fn parse_pairs(conninfo: &str) -> Result<Pairs> {
    let mut pairs = Vec::new();
    let mut rest = conninfo.trim_ascii_start();
    while !rest.is_empty() {
        let Some((keyword, after)) = rest.split_once('=') else {
            return Err(malformed("it neither starts with postgres:// nor is all keyword=value pairs"));
        };
        let start = after.trim_ascii_start();
        // In `dbname= password=…` the password would become the database's name, which messages show.
        if start.starts_with("password=") || start.starts_with("sslpassword=") {
            return Err(malformed("the setting before the password has no value"));
        }
        let (value, after) = split_value(start)?;
        pairs.push((keyword.trim_ascii_end().to_owned(), value));
        rest = after.trim_ascii_start();
    }
    Ok(pairs)
}

/// The value at the start of `text`, without its quotes and backslashes, and the text after it.
fn split_value(text: &str) -> Result<(String, &str)> {
    let quoted = text.strip_prefix('\'');
    let mut characters = quoted.unwrap_or(text).chars();
    let mut value = String::new();
    loop {
        match characters.next() {
            Some('\\') => value.extend(characters.next()),
            Some('\'') if quoted.is_some() => break,
            Some(space) if quoted.is_none() && space.is_ascii_whitespace() => break,
            Some(character) => value.push(character),
            None if quoted.is_some() => return Err(malformed("a quote is not closed")),
            None => break,
        }
    }
    Ok((value, characters.as_str()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_forms_give_their_values_without_quotes_and_escapes() {
        for (conninfo, expected) in [
            ("postgresql://me:p%40ss'w@[::1]/gis", "host=::1|dbname=gis|user=me|password=p@ss'w"),
            ("postgres://me:a?b@x:1,y/gis", "host=x,y|port=1,|dbname=gis|user=me|password=a?b"),
            ("postgres://db?user=me@there&ssl=true", "host=db|user=me@there|sslmode=require"),
            (r" host = db password='a \'b' user=c\ d dbname=''", "host=db|password=a 'b|user=c d|dbname="),
        ] {
            let pairs = parse(conninfo).unwrap();
            let pairs: Vec<_> = pairs.iter().map(|(keyword, value)| format!("{keyword}={value}")).collect();
            assert_eq!(pairs.join("|"), expected);
        }
    }

    #[test]
    fn no_error_shows_the_password() {
        for conninfo in [
            "postgres://me:hunter2/x@db/gis",
            "postgres://me:1/hunter2@db/gis",
            "postgres://me:1/x?hunter2=y@db/gis",
            "postgres://me:hunter2@db?odd=1",
            "postgres://db?password=x&hunter2=y",
            "mysql://me:hunter2@db",
            "mysql://me:hunter2@db?a=b",
            "password=x hunter2",
            "password=x hunter2=y",
            "password='hunter2",
            "dbname= password=hunter2",
        ] {
            let error = parse(conninfo).unwrap_err().to_string();
            assert!(error.starts_with("invalid PostGIS URL") && !error.contains("hunter2"), "{error}");
        }
    }
}
