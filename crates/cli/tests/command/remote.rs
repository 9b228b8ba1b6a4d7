//! Files behind `http://` and `s3://`, from a server on loopback.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use crate::sh;

/// Serves the files of a folder, also as the bucket `data`. With `?whole` it knows no ranges.
struct Server {
    url: String,
    sent: Arc<AtomicUsize>,
}

fn listing(folder: &Path, prefix: &str) -> String {
    let entry = |entry: std::fs::DirEntry| {
        let key = format!("{prefix}{}", entry.file_name().display());
        match entry.metadata().unwrap() {
            file if file.is_file() => {
                format!(
                    "<Contents><Key>{key}</Key><Size>{}</Size><LastModified>2026-01-01T00:00:00Z</LastModified></Contents>",
                    file.len()
                )
            }
            _ => listing(folder, &format!("{key}/")),
        }
    };
    folder.join(prefix).read_dir().into_iter().flatten().map(Result::unwrap).map(entry).collect()
}

/// The status line with its headers, and the body.
fn answer(folder: &Path, head: &[String]) -> (String, Vec<u8>) {
    let target = head[0].split(' ').nth(1).unwrap().replace("%2F", "/").replace("%3D", "=");
    let (path, query) = target.split_once('?').unwrap_or((&target, ""));
    if let Some(prefix) = query.split('&').find_map(|pair| pair.strip_prefix("prefix=")) {
        return (
            "200 OK".into(),
            format!("<ListBucketResult>{}</ListBucketResult>", listing(folder, prefix)).into(),
        );
    }
    let contents = match std::fs::read(folder.join(path.trim_start_matches("/data/"))) {
        _ if query.starts_with("signature") => return ("403 Forbidden".into(), target.into()),
        Ok(contents) => contents,
        Err(_) => return ("404 Not Found".into(), Vec::new()),
    };
    let Some((first, last)) = head
        .iter()
        .find_map(|line| line.strip_prefix("range: bytes=")?.split_once('-'))
        .filter(|_| query != "whole")
    else {
        return ("200 OK".into(), contents);
    };
    let first = first.parse::<usize>().unwrap();
    let last = last.parse::<usize>().unwrap().min(contents.len() - 1);
    let size = contents.len();
    let headers = format!(
        "Content-Range: bytes {first}-{last}/{size}\r\nETag: \"1\"\r\nLast-Modified: Thu, 01 Jan 2026 00:00:00 GMT"
    );
    (format!("206 Partial Content\r\n{headers}"), contents[first..=last].to_vec())
}

fn serve(mut stream: TcpStream, folder: PathBuf, sent: Arc<AtomicUsize>) -> std::io::Result<()> {
    let head: Vec<_> =
        BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let (status, body) = answer(&folder, &head);
    sent.fetch_add(body.len(), SeqCst);
    write!(stream, "HTTP/1.1 {status}\r\nContent-Length: {}\r\nConnection: close\r\n\r\n", body.len())?;
    stream.write_all(&body)
}

impl Server {
    fn start(folder: &Path) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let sent = Arc::<AtomicUsize>::default();
        let server = Self { url: format!("http://{}", listener.local_addr().unwrap()), sent: sent.clone() };
        let folder = folder.to_owned();
        std::thread::spawn(move || {
            for stream in listener.incoming().map(Result::unwrap) {
                let folder = folder.clone();
                let sent = sent.clone();
                std::thread::spawn(move || serve(stream, folder, sent));
            }
        });
        server
    }

    /// What a query prints, and the bytes that it fetched.
    fn query(&self, folder: &Path, source: &str, sql: &str) -> (String, usize) {
        let bucket = format!(
            "export AWS_ENDPOINT={} AWS_ALLOW_HTTP=true AWS_ACCESS_KEY_ID=test AWS_SECRET_ACCESS_KEY=test",
            self.url
        );
        let (_, output, error) = sh(
            folder,
            &format!(
                "{bucket}; kelir query -t 't={}' --format csv '{sql}'",
                source.replace("URL", &self.url)
            ),
        );
        (output + &error, self.sent.swap(0, SeqCst))
    }
}

#[test]
fn a_window_fetches_a_small_part_of_a_file() {
    let folder = tempfile::tempdir().unwrap();
    let rows = "SELECT column1 AS id, md5(column1::text) AS note, ST_Point(column1 % 400, column1 / 400) AS geom FROM t";
    let setup = format!(
        "seq 0 99999 > ids.csv; kelir query -t t=ids.csv -r header=none '{rows}' -o t.fgb && kelir partition t.fgb -o parts --files 1"
    );
    assert_eq!(sh(folder.path(), &setup).0, 0);
    let server = Server::start(folder.path());
    let sql =
        "SELECT count(*) AS n, sum(id) AS s FROM t WHERE ST_Intersects(geom, ST_MakeEnvelope(1, 1, 2, 2))";
    for name in ["t.fgb", "parts/part-00000.parquet"] {
        let size = folder.path().join(name).metadata().unwrap().len() as usize;
        for start in ["URL", "s3:/"] {
            let (output, fetched) = server.query(folder.path(), &format!("{start}/data/{name}"), sql);
            assert!(
                output == "n,s\n4,2406\n" && fetched < size / 10,
                "{start} {name}: {fetched} of {size} bytes, {output}"
            );
        }
        assert_eq!(server.query(folder.path(), &format!("URL/data/{name}?whole"), sql).0, "n,s\n4,2406\n");
        assert_eq!(
            server
                .query(folder.path(), &format!("URL/data/{name}"), "SELECT count(DISTINCT note) AS n FROM t")
                .0,
            "n\n100000\n"
        );
    }
}

#[test]
fn folders_of_a_bucket_files_beside_each_other_and_refusals() {
    let folder = crate::folder();
    let setup = "mkdir -p many/year=2023 many/year=2024; cp t.csv many/year=2023; gzip < t.csv > many/year=2024/t.csv.gz
        kelir query -t t=t.csv 'SELECT * FROM t' -o t.gpkg && ogr2ogr t.shp t.gpkg";
    assert_eq!(sh(folder.path(), setup).0, 0);
    let server = Server::start(folder.path());
    for (source, value, expected) in [
        ("s3://data/many", "sum(year)", "8094"),
        ("s3://data/many/*/*.gz", "sum(year)", "4048"),
        ("s3://data/t.gpkg", "max(name)", "\"a, b\""),
        ("URL/data/t.shp", "sum(lat) + max(ST_SRID(geom))", "4331.5"),
    ] {
        assert_eq!(
            server.query(folder.path(), source, &format!("SELECT {value} AS v FROM t")).0,
            format!("v\n{expected}\n"),
            "{source}"
        );
    }
    assert!(
        server
            .query(folder.path(), "URL/data/gone.csv", "SELECT 1")
            .0
            .contains("gone.csv: the server has no such file")
    );
    let (refusal, _) = server.query(folder.path(), "URL/data/t.csv?signature=secret", "SELECT 1");
    assert!(refusal.contains("403") && !refusal.contains("secret"), "{refusal}");
}
