//! A stand-in for a Confluent Schema Registry, which keeps schemas and checks nothing.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;

use serde_json::{Value, json};

#[derive(Default)]
struct Registry {
    schemas: Vec<String>,
    /// The ids of each subject's versions.
    subjects: BTreeMap<String, Vec<usize>>,
}

impl Registry {
    fn answer(&mut self, method: &str, path: &[&str], body: &[u8]) -> Option<Value> {
        Some(match (method, path) {
            ("GET", ["subjects"]) => json!(Vec::from_iter(self.subjects.keys())),
            ("GET", ["schemas", "ids", id]) => {
                json!({ "schema": self.schemas.get(id.parse::<usize>().ok()?.checked_sub(1)?)? })
            }
            ("GET", ["subjects", subject, "versions", "latest"]) => {
                let (versions, id) =
                    self.subjects.get(*subject).and_then(|ids| Some((ids.len(), *ids.last()?)))?;
                json!({ "subject": subject, "version": versions, "id": id, "schema": self.schemas[id - 1] })
            }
            ("POST", ["subjects", subject, "versions"]) => {
                self.schemas.push(serde_json::from_slice::<Value>(body).ok()?["schema"].as_str()?.to_owned());
                self.subjects.entry((*subject).to_owned()).or_default().push(self.schemas.len());
                json!({ "id": self.schemas.len() })
            }
            ("DELETE", ["subjects", subject]) => json!(self.subjects.remove(*subject)?),
            _ => return None,
        })
    }
}

/// Serves until the tests end, and returns its URL.
pub fn start() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let mut registry = Registry::default();
    std::thread::spawn(move || {
        for stream in listener.incoming() {
            let mut stream = BufReader::new(stream.unwrap());
            let head: Vec<_> =
                stream.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
            let length = head
                .iter()
                .find_map(|line| line.to_lowercase().strip_prefix("content-length: ")?.parse().ok());
            let mut body = vec![0; length.unwrap_or(0)];
            let words = Vec::from_iter(head[0].split([' ', '?']));
            stream.read_exact(&mut body).unwrap();
            let (status, answer) =
                match registry.answer(words[0], &Vec::from_iter(words[1].split('/').skip(1)), &body) {
                    Some(answer) => ("200 OK", answer.to_string()),
                    None => {
                        ("404 Not Found", json!({ "error_code": 40401, "message": "not found" }).to_string())
                    }
                };
            let head = format!(
                "HTTP/1.1 {status}\r\ncontent-type: application/json\r\ncontent-length: {}\r\nconnection: close",
                answer.len()
            );
            write!(stream.get_mut(), "{head}\r\n\r\n{answer}").unwrap();
        }
    });
    url
}
