//! The survey: a parallel first pass over the whole file, which splits it into chunks and infers property types.

use std::collections::{BTreeSet, HashMap};

use kelir_core::Result;
use rayon::prelude::*;

use super::feature::{content, features};
use super::split::{Chunk, Splitter};
use crate::input::Input;
use crate::text::TypeCandidates;

/// Keys that are data, such as an id as each feature's key, would make a table that fits no memory.
const MAX_PROPERTIES: usize = 10_000;
/// How many chunks are surveyed before their results are merged.
const CHUNKS_AT_ONCE: usize = 64;

#[derive(Debug, Clone)]
pub(super) struct Property {
    pub name: String,
    pub fit: TypeCandidates,
    pub bytes: usize,
}

impl Property {
    fn new(name: &str) -> Self {
        Self { name: name.to_owned(), fit: TypeCandidates::ANY, bytes: 0 }
    }

    fn add(&mut self, value: &str) {
        self.bytes += value.len();
        match value.as_bytes()[0] {
            b'n' => {}
            _ if self.fit.is_text() => {}
            b'"' => self.fit.add_string(content(value).as_bytes()),
            _ => self.fit.add_json(value.as_bytes()),
        }
    }

    fn merge(&mut self, other: &Self) {
        self.fit.merge(other.fit);
        self.bytes += other.bytes;
    }
}

pub(super) struct Survey {
    pub chunks: Vec<Chunk>,
    /// In the order in which they first appear.
    pub properties: Vec<Property>,
    positions: HashMap<String, usize>,
    pub ids: Property,
    pub geometry_bytes: u64,
    pub crs_members: BTreeSet<String>,
}

impl Survey {
    fn new() -> Self {
        Self {
            chunks: Default::default(),
            properties: Default::default(),
            positions: Default::default(),
            ids: Property::new("id"),
            geometry_bytes: 0,
            crs_members: Default::default(),
        }
    }

    /// `None` if the file is not UTF-8.
    pub fn of(input: &Input) -> Result<Option<Self>> {
        let mut splitter = Splitter::new(input)?;
        let mut all = Self::new();
        let mut has_ended = false;
        while !has_ended {
            let chunks = std::iter::from_fn(|| {
                let next = (!has_ended).then(|| splitter.next_chunk().transpose()).flatten();
                has_ended = !matches!(next, Some(Ok(_)));
                next
            });
            let surveyed = chunks.take(CHUNKS_AT_ONCE).enumerate().par_bridge();
            let mut parts: Vec<_> = surveyed
                .map(|(i, chunk)| (i, chunk.and_then(|chunk| Self::of_chunk(input, chunk))))
                .collect();
            // In order, so that the error reported is the first in the file.
            parts.sort_by_key(|(i, _)| *i);
            for (_, part) in parts {
                let Some(part) = part? else { return Ok(None) };
                all.merge(part);
            }
            if all.properties.len() > MAX_PROPERTIES {
                return Err(
                    input.error(format!("its features have more than {MAX_PROPERTIES} different properties"))
                );
            }
        }
        all.crs_members
            .extend(splitter.crs_members.iter().map(|member| String::from_utf8_lossy(member).into_owned()));
        Ok(Some(all))
    }

    fn of_chunk(input: &Input, chunk: Chunk) -> Result<Option<Self>> {
        let bytes = input.read(chunk.bytes.clone())?;
        let mut survey = Self::new();
        let Ok(text) = std::str::from_utf8(&bytes) else {
            return Ok(None);
        };
        for feature in features(input, &chunk, text)? {
            for (usual, (name, value)) in feature.properties.0.iter().enumerate() {
                survey.property(name, usual).add(value);
            }
            if let Some(id) = feature.id {
                survey.ids.add(id);
            }
            survey.geometry_bytes += feature.geometry.map_or(0, str::len) as u64;
            survey
                .crs_members
                .extend(feature.crs.into_iter().chain(feature.geometry_crs()).map(str::to_owned));
        }
        survey.chunks.push(chunk);
        Ok(Some(survey))
    }

    /// Most files list the properties in one order, so the `usual` position is tried first.
    fn property(&mut self, name: &str, usual: usize) -> &mut Property {
        let is_usual = self.properties.get(usual).is_some_and(|property| property.name == name);
        let known = if is_usual { Some(usual) } else { self.positions.get(name).copied() };
        let at = known.unwrap_or_else(|| {
            self.positions.insert(name.to_owned(), self.properties.len());
            self.properties.push(Property::new(name));
            self.properties.len() - 1
        });
        &mut self.properties[at]
    }

    fn merge(&mut self, other: Self) {
        other
            .properties
            .iter()
            .enumerate()
            .for_each(|(usual, more)| self.property(&more.name, usual).merge(more));
        self.ids.merge(&other.ids);
        self.chunks.extend(other.chunks);
        self.geometry_bytes += other.geometry_bytes;
        self.crs_members.extend(other.crs_members);
    }
}
