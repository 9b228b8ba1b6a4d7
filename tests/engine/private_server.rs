//! The PostGIS server of the tests.

use std::collections::HashMap;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;

/// It lives until its input closes, which is when this process ends.
static STARTED: LazyLock<(Child, HashMap<String, String>)> = LazyLock::new(|| {
    let mut scripts =
        Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().map(|root| root.join("scripts/with-postgis"));
    let mut server =
        Command::new(scripts.find(|script| script.exists()).expect("the tests need the whole checkout"))
            .args(["sh", "-c", "env | grep ^KELIR_TEST_POSTGIS; exec cat"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
    let lines = BufReader::new(server.stdout.as_mut().unwrap()).lines().map(Result::unwrap).take(2);
    let settings = lines
        .filter_map(|line| line.split_once('=').map(|(name, value)| (name.into(), value.into())))
        .collect();
    (server, settings)
});

/// A variable that `scripts/with-postgis` sets. Under a plain `cargo test` this runs that script.
pub fn setting(name: &str) -> String {
    let found = std::env::var(name).ok().or_else(|| STARTED.1.get(name).cloned());
    found.expect("no PostGIS could be started: scripts/install-test-tools installs it")
}
