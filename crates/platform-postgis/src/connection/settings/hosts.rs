//! The list of hosts, from the parallel lists `host`, `hostaddr` and `port`.

use std::fmt;
use std::net::IpAddr;
use std::path::Path;

use kelir_core::Result;

use super::{Settings, invalid};

const DEFAULT_PORT: u16 = 5432;
/// libpq has its folder compiled in. These are those of Linux distributions and of a build from source.
const DEFAULT_SOCKET_FOLDERS: [&str; 2] = ["/var/run/postgresql", "/tmp"];

pub(crate) struct Host {
    /// A name, an IP address, or the folder of a Unix socket.
    pub name: String,
    /// Where to connect in place of `name`, which the certificate must still have.
    pub address: Option<IpAddr>,
    pub port: u16,
    pub password: Option<Vec<u8>>,
}

impl Host {
    pub fn name_in_password_file(&self) -> &str {
        if DEFAULT_SOCKET_FOLDERS.contains(&self.name.as_str()) { "localhost" } else { &self.name }
    }
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.name, self.port)
    }
}

fn default_host() -> &'static str {
    let folder = DEFAULT_SOCKET_FOLDERS.into_iter().find(|folder| cfg!(unix) && Path::new(folder).is_dir());
    folder.unwrap_or("localhost")
}

impl Settings {
    fn list(&self, keyword: &str) -> Vec<&str> {
        self.get(keyword).map(|list| list.split(',').collect()).unwrap_or_default()
    }

    /// At least one host. Each has the setting `password`, and none from the password file yet.
    pub fn hosts(&self) -> Result<Vec<Host>> {
        let names = self.list("host");
        let addresses = self.list("hostaddr");
        let ports = self.list("port");
        let count = names.len().max(addresses.len()).max(1);
        if !names.is_empty() && !addresses.is_empty() && names.len() != addresses.len() {
            return Err(invalid("host and hostaddr must list equally many"));
        }
        if ports.len() > 1 && ports.len() != count {
            return Err(invalid("port must list one port, or one for each host"));
        }
        let mut hosts = Vec::new();
        for i in 0..count {
            let address = addresses.get(i).copied().unwrap_or_default();
            let name = match names.get(i).copied().unwrap_or_default() {
                "" if address.is_empty() => default_host(),
                "" => address,
                name => name,
            };
            let address = match address {
                "" => None,
                text => Some(text.parse::<IpAddr>().map_err(|_| invalid("hostaddr must be an IP address"))?),
            };
            let port = match ports.get(i).or(ports.first()).copied().unwrap_or_default().trim() {
                "" => DEFAULT_PORT,
                text => text.parse::<u16>().map_err(|_| invalid("port must be a number up to 65535"))?,
            };
            let password = self.get("password").map(|password| password.as_bytes().to_vec());
            hosts.push(Host { name: name.to_owned(), address, port, password });
        }
        Ok(hosts)
    }
}
