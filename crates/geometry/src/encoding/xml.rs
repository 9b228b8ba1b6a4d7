//! What KML and GML share: a tree of XML elements, and the positions in their text.
//!
//! A document type is refused, so no entity is ever expanded or fetched. Namespaces are ignored.

use quick_xml::Reader;
use quick_xml::events::{BytesStart, Event};

use crate::error::malformed;
use crate::{Body, Dims, GeometryError, MAX_NESTING, Result, Vertex};

/// Each level of a collection takes two elements, and a surface takes a few more.
const MAX_DEPTH: usize = 2 * MAX_NESTING + 8;
/// An element of the tree can be thirty times as large as its text.
const MAX_ELEMENTS: usize = 1 << 21;

#[derive(Default)]
pub(super) struct Element {
    /// The name without its prefix.
    pub name: String,
    attributes: Vec<(String, String)>,
    pub text: String,
    pub children: Vec<Element>,
}

fn invalid(cause: impl std::fmt::Display) -> GeometryError {
    GeometryError::Malformed(format!("invalid XML: {cause}"))
}

fn owned(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

impl Element {
    /// The root element of a document.
    pub fn parse(xml: &str) -> Result<Self> {
        let mut reader = Reader::from_str(xml);
        reader.config_mut().expand_empty_elements = true;
        let mut ancestors = Vec::new();
        let mut current = Element::default();
        let mut count = 0;
        loop {
            match reader.read_event().map_err(invalid)? {
                Event::Start(start) => {
                    count += 1;
                    if ancestors.len() >= MAX_DEPTH || count > MAX_ELEMENTS {
                        return malformed(format!(
                            "the XML has more than {MAX_DEPTH} levels or {MAX_ELEMENTS} elements"
                        ));
                    }
                    ancestors.push(std::mem::replace(&mut current, Self::open(&start)?));
                }
                Event::End(_) => {
                    let parent = ancestors.pop().ok_or_else(|| invalid("an end tag has no start tag"))?;
                    let closed = std::mem::replace(&mut current, parent);
                    current.children.push(closed);
                }
                Event::Text(text) => current.text.push_str(&String::from_utf8_lossy(&text)),
                Event::CData(text) => current.text.push_str(&String::from_utf8_lossy(&text)),
                // A named entity is no part of a number, so its ampersand is enough to fail there.
                Event::GeneralRef(reference) => {
                    current.text.push(reference.resolve_char_ref().map_err(invalid)?.unwrap_or('&'));
                }
                Event::DocType(_) => return malformed("XML with a DOCTYPE is not supported"),
                Event::Eof => break,
                _ => {}
            }
        }
        match current.children.pop() {
            Some(root) if ancestors.is_empty() && current.is_empty() => Ok(root),
            _ => Err(invalid("the text is not one complete element")),
        }
    }

    fn open(start: &BytesStart<'_>) -> Result<Self> {
        let mut element = Self { name: owned(start.local_name().into_inner()), ..Self::default() };
        // The check for duplicates takes quadratic time.
        for attribute in start.attributes().with_checks(false) {
            let attribute = attribute.map_err(invalid)?;
            element
                .attributes
                .push((owned(attribute.key.local_name().into_inner()), owned(&attribute.value)));
        }
        Ok(element)
    }

    /// Whether it holds nothing but white space.
    pub fn is_empty(&self) -> bool {
        self.children.is_empty() && self.text.trim().is_empty()
    }

    pub fn attribute(&self, name: &str) -> Option<&str> {
        self.attributes.iter().find(|(own, _)| own == name).map(|(_, value)| value.as_str())
    }

    /// The children that have one of `names`.
    pub fn named<'a>(&'a self, names: &'a [&'a str]) -> impl Iterator<Item = &'a Element> {
        self.children.iter().filter(move |child| names.contains(&child.name.as_str()))
    }

    /// The first child of a name, which must exist.
    pub fn child(&self, name: &str) -> Result<&Element> {
        match self.children.iter().find(|child| child.name == name) {
            Some(child) => Ok(child),
            None => malformed(format!("<{:.40}> has no <{name}>", self.name)),
        }
    }
}

/// Reads positions, and notes whether any lacks a height: a geometry has Z only if all have one.
#[derive(Default)]
pub(super) struct Positions {
    pub any_is_flat: bool,
    pub any_has_z: bool,
}

impl Positions {
    pub fn read<'a>(&mut self, ordinates: impl IntoIterator<Item = &'a str>) -> Result<Vertex> {
        let numbers = ordinates.into_iter().take(4).map(number).collect::<Result<Vec<f64>>>()?;
        match numbers[..] {
            [x, y] => {
                self.any_is_flat = true;
                Ok(Vertex { x, y, z: 0.0, m: 0.0 })
            }
            [x, y, z] => {
                self.any_has_z = true;
                Ok(Vertex { x, y, z, m: 0.0 })
            }
            _ => malformed("a position must have two or three numbers"),
        }
    }

    pub fn dims(&self) -> Dims {
        Dims { z: self.any_has_z && !self.any_is_flat, m: false }
    }
}

fn number(text: &str) -> Result<f64> {
    match text.trim().parse::<f64>() {
        Ok(number) if number.is_finite() => Ok(number),
        _ => malformed(format!("\"{text:.40}\" is not a coordinate")),
    }
}

/// The point of a path, which must have exactly one vertex.
pub(super) fn checked_point(path: &[Vertex]) -> Result<Body> {
    match path {
        [vertex] => Ok(Body::Point(Some(*vertex))),
        _ => malformed(format!("a point has {} positions", path.len())),
    }
}

pub(super) fn checked_line(path: Vec<Vertex>) -> Result<Vec<Vertex>> {
    if path.len() < 2 {
        return malformed("a line needs at least two positions");
    }
    Ok(path)
}

/// What goes before the name of each element. A prefix cannot be escaped, so it must be a valid name.
pub(super) fn qualifier(prefix: &str) -> Result<String> {
    if prefix.is_empty() {
        return Ok(String::new());
    }
    let is_name = prefix.chars().all(|letter| letter.is_alphanumeric() || "_-.".contains(letter));
    if !is_name || prefix.len() > 100 {
        return Err(GeometryError::Argument(format!("\"{prefix:.40}\" is not a valid XML prefix")));
    }
    Ok(format!("{prefix}:"))
}
