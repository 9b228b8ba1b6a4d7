//! Reading GML of either version.

use crate::encoding::xml::{Element, Positions, checked_line, checked_point};
use crate::error::malformed;
use crate::model::{check_nesting, checked_ring};
use crate::{Body, Crs, Geometry, Kind, Result, Vertex};

/// With these names, x comes first.
const SHORT_NAMES: [&str; 2] = ["EPSG:", "http://www.opengis.net/gml/srs/epsg.xml#"];
/// With these, the axes are in the order that EPSG gives.
const URNS: [&str; 3] = ["urn:ogc:def:crs:EPSG:", "urn:x-ogc:def:crs:EPSG:", "urn:EPSG:geographicCRS:"];

/// Reads one geometry element, and the CRS that it names. Arcs, solids and links are refused.
pub fn read(xml: &str) -> Result<(Geometry, Option<Crs>)> {
    let mut reader = Reader::default();
    let body = reader.body(&Element::parse(xml)?, 0)?;
    Ok((Geometry { dims: reader.positions.dims(), body }, reader.crs))
}

#[derive(Default)]
struct Reader {
    positions: Positions,
    crs: Option<Crs>,
    /// By the nearest `srsName` around the element that is being read.
    swaps_axes: bool,
}

impl Reader {
    fn body(&mut self, element: &Element, depth: usize) -> Result<Body> {
        check_nesting(depth)?;
        let inherited = self.swaps_axes;
        if let Some(name) = element.attribute("srsName") {
            self.enter_crs(name)?;
        }
        let kind = match element.name.as_str() {
            "Point" => Kind::Point,
            "LineString" | "Curve" => Kind::LineString,
            "Polygon" | "Surface" | "LinearRing" => Kind::Polygon,
            "MultiPoint" => Kind::MultiPoint,
            "MultiLineString" | "MultiCurve" => Kind::MultiLineString,
            "MultiPolygon" | "MultiSurface" => Kind::MultiPolygon,
            "MultiGeometry" => Kind::GeometryCollection,
            other => return malformed(format!("<{other:.40}> is not a GML geometry that Kelir reads")),
        };
        refuse_link(element)?;
        let body = match element.name.as_str() {
            "Curve" => Body::Line(self.curve(element.child("segments")?, depth)?),
            "Surface" => match &element.child("patches")?.children[..] {
                [patch] if patch.name == "PolygonPatch" => self.polygon(patch, depth)?,
                _ => return malformed("a <Surface> must have exactly one <PolygonPatch>"),
            },
            _ if element.is_empty() => Body::empty(kind),
            "Point" => checked_point(&self.path(element, depth)?)?,
            "LineString" => Body::Line(checked_line(self.path(element, depth)?)?),
            "LinearRing" => Body::Polygon(vec![checked_ring(self.path(element, depth)?)?]),
            "Polygon" => self.polygon(element, depth)?,
            _ => Body::Multi(kind, self.members(element, kind, depth)?),
        };
        self.swaps_axes = inherited;
        Ok(body)
    }

    fn enter_crs(&mut self, name: &str) -> Result<()> {
        let is_urn = URNS.iter().any(|prefix| name.starts_with(prefix));
        let is_known = is_urn || SHORT_NAMES.iter().any(|prefix| name.starts_with(prefix));
        let code = name.rsplit([':', '#']).next().and_then(|code| code.parse().ok());
        let crs = match code.and_then(Crs::from_srid) {
            Some(crs) if is_known && crs.is_lon_lat().is_some() => crs,
            _ => return malformed(format!("the srsName \"{name:.80}\" is not known")),
        };
        if let Some(first) = &self.crs
            && *first != crs
        {
            return malformed(format!("the geometry has parts in {first} and in {crs}"));
        }
        self.swaps_axes = is_urn && is_northing_first(&crs);
        self.crs = Some(crs);
        Ok(())
    }

    fn members(&mut self, collection: &Element, kind: Kind, depth: usize) -> Result<Vec<Body>> {
        let mut members = Vec::new();
        for property in &collection.children {
            if !property.name.ends_with("Member") && !property.name.ends_with("Members") {
                continue;
            }
            refuse_link(property)?;
            for element in &property.children {
                let member = self.body(element, depth + 1)?;
                if kind.member().is_some_and(|wanted| wanted != member.kind()) {
                    return malformed(format!("a <{}> cannot hold a <{}>", collection.name, element.name));
                }
                members.push(member);
            }
        }
        Ok(members)
    }

    fn curve(&mut self, segments: &Element, depth: usize) -> Result<Vec<Vertex>> {
        let mut line: Vec<Vertex> = Vec::new();
        for segment in &segments.children {
            let is_linear = segment.attribute("interpolation").is_none_or(|method| method == "linear");
            if segment.name != "LineStringSegment" || !is_linear {
                return malformed("a <Curve> may only have straight segments");
            }
            let path = checked_line(self.path(segment, depth)?)?;
            if line.pop().is_some_and(|end| end != path[0]) {
                return malformed("the segments of a <Curve> do not join");
            }
            line.extend(path);
        }
        checked_line(line)
    }

    fn polygon(&mut self, element: &Element, depth: usize) -> Result<Body> {
        const SHELL: &[&str] = &["outerBoundaryIs", "exterior"];
        const HOLE: &[&str] = &["innerBoundaryIs", "interior"];
        if element.named(SHELL).count() != 1 {
            return malformed("a polygon needs exactly one outer ring");
        }
        let mut rings = Vec::new();
        for boundary in element.named(SHELL).chain(element.named(HOLE)) {
            rings.push(checked_ring(self.path(boundary.child("LinearRing")?, depth)?)?);
        }
        Ok(Body::Polygon(rings))
    }

    /// The positions among the children of `element`, in any of GML's notations.
    fn path(&mut self, element: &Element, depth: usize) -> Result<Vec<Vertex>> {
        let mut path = Vec::new();
        for child in &element.children {
            match child.name.as_str() {
                "pos" | "posList" => self.position_list(child, &mut path)?,
                "coordinates" => self.coordinates(child, &mut path)?,
                "coord" => {
                    let height = child.child("Z").ok();
                    let axes = [child.child("X")?, child.child("Y")?].into_iter().chain(height);
                    path.push(self.vertex(axes.map(|axis| axis.text.as_str()))?);
                }
                "pointProperty" | "pointRep" => {
                    refuse_link(child)?;
                    path.extend(self.body(child.child("Point")?, depth + 1)?.paths().concat());
                }
                _ => {}
            }
        }
        Ok(path)
    }

    fn position_list(&mut self, element: &Element, path: &mut Vec<Vertex>) -> Result<()> {
        let dimension = match element.attribute("srsDimension").or(element.attribute("dimension")) {
            None | Some("2") => 2,
            Some("3") => 3,
            Some(other) => return malformed(format!("srsDimension must be 2 or 3, but is {other:.40}")),
        };
        let numbers: Vec<&str> = element.text.split_whitespace().collect();
        if !numbers.len().is_multiple_of(dimension) || (element.name == "pos" && numbers.len() != dimension) {
            return malformed(format!(
                "<{}> has {} numbers, but its srsDimension is {dimension}",
                element.name,
                numbers.len()
            ));
        }
        for position in numbers.chunks(dimension) {
            path.push(self.vertex(position.iter().copied())?);
        }
        Ok(())
    }

    /// GML 2's notation, whose attributes choose the separators.
    fn coordinates(&mut self, element: &Element, path: &mut Vec<Vertex>) -> Result<()> {
        let between_positions = separator(element, "ts", ' ')?;
        let between_ordinates = separator(element, "cs", ',')?;
        let decimal_point = separator(element, "decimal", '.')?;
        let text = element.text.replace(char::is_whitespace, " ");
        for position in text.split(between_positions).map(str::trim).filter(|position| !position.is_empty()) {
            let ordinates =
                position.split(between_ordinates).map(|number| number.replace(decimal_point, "."));
            let ordinates: Vec<String> = ordinates.take(4).collect();
            path.push(self.vertex(ordinates.iter().map(String::as_str))?);
        }
        Ok(())
    }

    fn vertex<'a>(&mut self, ordinates: impl Iterator<Item = &'a str>) -> Result<Vertex> {
        let vertex = self.positions.read(ordinates)?;
        Ok(if self.swaps_axes { Vertex { x: vertex.y, y: vertex.x, ..vertex } } else { vertex })
    }
}

fn separator(element: &Element, name: &str, default: char) -> Result<char> {
    match element.attribute(name).map(str::parse::<char>) {
        None => Ok(default),
        Some(Ok(mark)) if !mark.is_ascii_digit() => Ok(mark),
        _ => malformed(format!("the attribute {name} must be one character other than a digit")),
    }
}

fn refuse_link(element: &Element) -> Result<()> {
    if element.attribute("href").is_some() {
        return malformed("xlink:href is not supported");
    }
    Ok(())
}

fn is_northing_first(crs: &Crs) -> bool {
    if crs.is_lon_lat() == Some(true) {
        return true;
    }
    let definition = crs.to_projjson().unwrap_or_default();
    definition["coordinate_system"]["axis"][0]["name"] == "Northing"
}
