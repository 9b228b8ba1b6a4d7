//! Connection strings and `PG*` variables, each compared with `psql`.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use super::{KELIR, command, folder, outcome, server};

/// The servers and the files of `servers.sh`.
struct Servers {
    script: Child,
    output: BufReader<ChildStdout>,
    /// What each `{name}` in a case stands for.
    values: BTreeMap<String, String>,
}

impl Servers {
    fn start() -> Self {
        let mut script = Command::new("bash")
            .args(["-c", include_str!("servers.sh")])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let output = BufReader::new(script.stdout.take().unwrap());
        let mut servers = Self { script, output, values: BTreeMap::new() };
        servers.read_until_ready();
        servers
    }

    fn read_until_ready(&mut self) {
        for line in (&mut self.output).lines() {
            let line = line.unwrap();
            if line == "ready" {
                return;
            }
            let (name, value) = line.split_once('=').unwrap();
            self.values.insert(name.to_owned(), value.to_owned());
        }
        panic!("the servers did not start: scripts/install-test-tools installs what they need");
    }

    fn restart(&mut self, certificate: &str) {
        writeln!(self.script.stdin.as_mut().unwrap(), "{certificate}").unwrap();
        self.read_until_ready();
    }

    fn expand(&self, text: &str) -> String {
        let mut text = text
            .replace("{named}", "hostaddr=127.0.0.1 port={port} dbname=one user=ann")
            .replace("{ann}", "{tcp} dbname=one user=ann")
            .replace("{tcp}", "host=127.0.0.1 port={port}");
        for (name, value) in &self.values {
            text = text.replace(&format!("{{{name}}}"), value);
        }
        text
    }

    /// The last line of the program's output, or its message if it fails.
    fn run(&self, program: &str, variables: &str, arguments: &[&str]) -> Result<String, String> {
        let home = Path::new(&self.values["home"]);
        let mut client = command(program, home);
        // No default may lead to a server or a file of this machine.
        client.env("HOME", home.join("empty")).env("PGHOST", home.join("nowhere"));
        client.env("PGSYSCONFDIR", home.join("system"));
        client.envs(variables.split_whitespace().map(|variable| variable.split_once('=').unwrap()));
        let (status, output, error) = outcome(client.args(arguments));
        if status == 0 { Ok(output.lines().last().unwrap_or_default().to_owned()) } else { Err(error) }
    }

    fn psql_version(&self) -> u32 {
        let text = self.run(&self.values["psql"], "", &["--version"]).unwrap();
        text.split(|c: char| !c.is_ascii_digit()).find_map(|digits| digits.parse().ok()).unwrap()
    }

    /// How the programs differ from one line of `cases.txt`.
    fn faults(&self, case: &str, psql_version: u32) -> Vec<String> {
        const SQL: &str = "SELECT outcome FROM link";
        let expanded = self.expand(case);
        let cells: Vec<_> = expanded.split('|').map(str::trim).collect();
        let (kind, expected) = cells[0].split_once(": ").unwrap_or(("both", cells[0]));
        let variables = cells[1];
        let conninfo = cells[2];
        let min_version: u32 = cells.get(3).map_or(0, |version| version.parse().unwrap());
        let mut faults = Vec::new();

        let arguments = ["query", "--format", "csv", "--postgis", conninfo, "-t", "link=pg:link", SQL];
        let kelir = self.run(KELIR, variables, &arguments);
        let is_right = match (kind, &kelir) {
            ("both" | "only", Ok(found)) => found == expected,
            ("refused" | "stricter", Err(message)) => {
                message.contains(expected) && !message.contains("hunter2")
            }
            _ => false,
        };
        if !is_right {
            faults.push(format!("{case}\n  kelir: {kelir:?}"));
        }
        if psql_version >= min_version {
            let psql = self.run(&self.values["psql"], variables, &["-XAtw", "-c", SQL, "-d", conninfo]);
            let is_right = match (kind, &psql) {
                ("both", Ok(found)) => found == expected,
                ("stricter", Ok(_)) | ("refused" | "only", Err(_)) => true,
                _ => false,
            };
            if !is_right {
                faults.push(format!("{case}\n  psql: {psql:?}"));
            }
        }
        faults
    }
}

impl Drop for Servers {
    fn drop(&mut self) {
        // Waiting closes the script's input, on which it removes the servers.
        let _ = self.script.wait();
    }
}

#[test]
fn each_connection_string_and_variable_means_what_it_does_to_psql() {
    let mut servers = Servers::start();
    let psql_version = servers.psql_version();
    let mut faults = Vec::new();
    for line in include_str!("cases.txt").lines() {
        if let Some(certificate) = line.strip_prefix('[') {
            servers.restart(certificate.trim_end_matches(']'));
        } else if !line.is_empty() && !line.starts_with('#') {
            faults.extend(servers.faults(line, psql_version));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn keywords_and_values_name_a_server_wherever_a_url_does() {
    let url = server();
    let (credentials, place) = url.strip_prefix("postgres://").unwrap().split_once('@').unwrap();
    let (host, place) = place.split_once(':').unwrap();
    let (port, database) = place.split_once('/').unwrap();
    let pairs = format!("host={host} port={port} user={credentials} dbname={database}");
    let folder = folder();
    std::fs::write(folder.path().join("kelir.toml"), format!("[servers]\nstored = '{pairs}'")).unwrap();
    for (name, given) in [
        ("pg", pairs.clone()),
        ("pg", format!("password=a= {pairs}")),
        ("other", format!("other={pairs}")),
        ("host", format!("host={url}")),
        ("stored", String::new()),
    ] {
        let sql = format!("SELECT srid FROM {name}.spatial_ref_sys WHERE srid = 4326");
        let query = ["query", "--format", "csv", sql.as_str()];
        let by_option =
            outcome(command(KELIR, folder.path()).args(query).args(["--postgis", given.as_str()]));
        let by_variable = outcome(command(KELIR, folder.path()).args(query).env("KELIR_POSTGIS", &given));
        for found in [by_option, by_variable] {
            assert_eq!(found, (0, "srid\n4326\n".into(), String::new()), "{given}");
        }
    }
}
