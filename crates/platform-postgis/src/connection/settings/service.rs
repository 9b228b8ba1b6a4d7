//! The connection service files, in which a `[name]` stands for a group of settings.

use std::path::{Path, PathBuf};

use kelir_core::Result;

use super::invalid;
use super::keywords::is_keyword;

/// libpq has its folder compiled in. These are those of Debian, of the RPM packages and of a build from source.
const SYSTEM_FOLDERS: [&str; 4] =
    ["/etc/postgresql-common", "/etc/sysconfig/pgsql", "/usr/local/pgsql/etc", "/etc"];
const SYSTEM_FILE: &str = "pg_service.conf";

/// The settings of the service `name`, from the user's file or else from the system's.
pub(super) fn find(
    name: &str,
    user_file: Option<PathBuf>,
    system_folder: Option<String>,
) -> Result<Vec<(String, String)>> {
    let folders = system_folder.as_deref().map_or(SYSTEM_FOLDERS.to_vec(), |folder| vec![folder]);
    let system_file =
        folders.iter().map(|folder| Path::new(folder).join(SYSTEM_FILE)).find(|file| file.exists());
    for file in user_file.into_iter().chain(system_file) {
        let unusable = |cause: String| invalid(format!("the service file {}: {cause}", file.display()));
        let bytes = std::fs::read(&file).map_err(|error| unusable(error.to_string()))?;
        if let Some(settings) = group(&String::from_utf8_lossy(&bytes), name).map_err(unusable)? {
            return Ok(settings);
        }
    }
    Err(invalid(format!(
        "no service is named {name} in PGSERVICEFILE or ~/.pg_service.conf, nor in {SYSTEM_FILE} of PGSYSCONFDIR"
    )))
}

/// The settings under the heading `[name]`, if there is one. No error quotes a line, which may hold a password.
fn group(text: &str, name: &str) -> Result<Option<Vec<(String, String)>>, String> {
    let heading = format!("[{name}]");
    let mut lines = text.lines().map(str::trim).zip(1_usize..);
    if !lines.any(|(line, _)| line.starts_with(&heading)) {
        return Ok(None);
    }
    let mut settings = Vec::new();
    for (line, number) in lines.take_while(|(line, _)| !line.starts_with('[')) {
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        if line.starts_with("ldap") {
            return Err(format!("line {number} asks for an LDAP lookup, which Kelir lacks"));
        }
        match line.split_once('=') {
            Some(("service", _)) => return Err(format!("line {number} names a service within a service")),
            Some((keyword, value)) if is_keyword(keyword) => {
                settings.push((keyword.to_owned(), value.to_owned()))
            }
            _ => return Err(format!("line {number} is not keyword=value, with one of libpq's keywords")),
        }
    }
    Ok(Some(settings))
}
