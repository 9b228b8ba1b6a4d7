//! What happens at a terminal, which `script` provides.

use std::io::{Read, Write};
use std::path::Path;
use std::process::{Child, Stdio};
use std::sync::mpsc::Receiver;
use std::time::Duration;

use crate::{KELIR, command, folder, server, sh};

struct Terminal {
    child: Child,
    screen: Receiver<u8>,
}

impl Terminal {
    fn start(folder: &Path, arguments: &str) -> Self {
        let line = format!("stty cols 100 rows 40; exec '{KELIR}' {arguments}");
        let mut script = command("script", folder);
        script
            .env("TERM", "xterm")
            .args(["-qefc", &line, "/dev/null"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped());
        let mut child = script.spawn().unwrap();
        let (sender, screen) = std::sync::mpsc::channel();
        let output = std::io::BufReader::new(child.stdout.take().unwrap());
        std::thread::spawn(move || {
            output.bytes().map_while(Result::ok).try_for_each(|byte| sender.send(byte))
        });
        Self { child, screen }
    }

    #[track_caller]
    fn wait_for(&self, text: &str) {
        let mut shown = Vec::new();
        while !shown.ends_with(text.as_bytes()) {
            let next = self.screen.recv_timeout(Duration::from_secs(120));
            shown.push(
                next.unwrap_or_else(|_| panic!("no {text:?} in {:?}", String::from_utf8_lossy(&shown))),
            );
        }
    }

    fn press(&mut self, keys: &str) {
        self.child.stdin.as_mut().unwrap().write_all(keys.as_bytes()).unwrap();
    }

    /// Types at the next prompt, and waits for the answer.
    #[track_caller]
    fn ask(&mut self, keys: &str, answer: &str) {
        self.wait_for("> ");
        self.press(keys);
        self.wait_for(answer);
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).unwrap();
    }
}

#[test]
fn the_shell_completes_remembers_and_outlives_errors_and_ctrl_c() {
    let folder = folder();
    let arguments = format!(
        "shell --postgis '{}' -t places=t.csv -t 'slow=pg:(SELECT pg_sleep(600)::text AS nap)'",
        server()
    );
    let mut terminal = Terminal::start(folder.path(), &arguments);
    terminal.ask("SELECT ST_AsEWKT(ge\t) FROM pla\t\r", "\n");
    terminal.ask("WHERE name <> ';' AND lon = 1;\r", "SRID=4326;POINT(1 2.5)");
    terminal.ask("SELECT nmae FROM places;\r", "did you mean name?");
    terminal.ask("SELECT * FROM slow;\r", "working");
    terminal.press("\x03");
    terminal.wait_for("interrupted");
    terminal.ask("SELECT st_npoi\t('POINT(0 0)') + 41 AS n;\r", "42");
    terminal.ask("\\q\r", "\n");
    assert!(terminal.child.wait().unwrap().success());

    let mut terminal = Terminal::start(folder.path(), "shell");
    terminal.ask("\x1b[A\r", "42");
    terminal.ask("\x04", "\n");
    assert!(terminal.child.wait().unwrap().success());
}

#[test]
fn the_shell_runs_a_script_up_to_its_first_error() {
    let folder = folder();
    let script = r"\table t=t.csv -r text=lat
        \set least=0
        \format csv
        CREATE VIEW v AS SELECT lat || '!' AS a FROM t WHERE lon > $least; -- a; comment
        SELECT * FROM v;
        \save out.csv
        \d
        EXPLAIN SELECT 1; SELECT * FROM nowhere; SELECT 'too late';";
    std::fs::write(folder.path().join("script"), script).unwrap();
    let (status, output, error) = sh(folder.path(), "kelir shell < script");
    assert!(
        status == 1
            && output.starts_with("a\n2.5!\nt\nv\n")
            && output.contains("Projection")
            && !output.contains("too late"),
        "{output}{error}"
    );
    assert_eq!(std::fs::read_to_string(folder.path().join("out.csv")).unwrap(), "a\n2.5!\n");
}

#[test]
fn a_table_fits_the_width_and_a_closed_pipe_is_no_fault() {
    let folder = folder();
    let sql = "SELECT '東京' AS city, ST_MakeEnvelope(0, 0, 1000, 1000) AS geom, repeat('x', 50) AS note";
    let print = |columns: usize| sh(folder.path(), &format!("COLUMNS={columns} kelir query \"{sql}\"")).1;
    assert_eq!(print(40).lines().nth(2).unwrap(), "東京  POLYGON((0 0,0 …  xxxxxxxxxxxxxxx…");
    assert!(print(20).ends_with("(1 row, 2 of 3 columns; --format csv prints all)\n"));

    let many = "kelir query -t t=<(seq 300000) -r header=none --format csv 'SELECT * FROM t' | head -1";
    assert_eq!(sh(folder.path(), many), (0, "column1\n".into(), String::new()));
    assert_eq!(sh(folder.path(), "source <(kelir completions bash); complete -p kelir").0, 0);
}
