//! The systems of EPSG and Esri as PROJ spells them, from `data/systems.tsv.gz`.
//!
//! `proj-core` has EPSG's current systems and datum shifts. This table adds Esri's codes, deprecated ones,
//! projections and shifts that it lacks, and the text that a `.prj` file has for each.
//! `data/generate.py` writes it.

use std::io::{BufRead, BufReader};

use flate2::bufread::GzDecoder;

use super::datum_shift::Area;

static SYSTEMS: &[u8] = include_bytes!("../../data/systems.tsv.gz");

pub(super) struct Entry {
    pub code: i32,
    /// The code of its geographic system, or of the twin on Greenwich of a geographic one.
    pub base: i32,
    pub area: Area,
    /// In PROJ's notation.
    pub projection: String,
    pub esri_wkt: String,
}

impl Entry {
    fn parse(line: &str) -> Option<Self> {
        let mut cells = line.split('\t');
        Some(Self {
            code: cells.next()?.parse().ok()?,
            base: cells.next()?.parse().ok()?,
            area: Vec::from_iter(cells.next()?.split(' ').flat_map(str::parse)).try_into().ok()?,
            projection: cells.next()?.to_owned(),
            esri_wkt: cells.next()?.to_owned(),
        })
    }
}

/// Geographic systems come first, and current ones before deprecated ones.
fn lines() -> impl Iterator<Item = String> {
    BufReader::new(GzDecoder::new(SYSTEMS)).lines().map_while(Result::ok)
}

pub(super) fn by_code(code: i32) -> Option<Entry> {
    let start = format!("{code}\t");
    Entry::parse(&lines().find(|line| line.starts_with(&start))?)
}

/// The systems that Esri calls `name`.
pub(super) fn by_esri_name(name: &str) -> impl Iterator<Item = Entry> {
    let start = format!("CS[\"{name}\",");
    lines().filter_map(move |line| {
        let (_, wkt) = line.rsplit_once('\t')?;
        // After `PROJ` or `GEOG`.
        let own = wkt.get(4..4 + start.len())?;
        if own.eq_ignore_ascii_case(&start) { Entry::parse(&line) } else { None }
    })
}
