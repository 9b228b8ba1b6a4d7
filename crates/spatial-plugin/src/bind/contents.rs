//! The geometry that a value holds, at any depth of lists, structs and maps.

use std::collections::HashMap;

use kelir_core::arrow::datatypes::{DataType, Field};
use kelir_core::{Error, Result};
use kelir_geometry::encoding::boxes::BoxType;
use kelir_geometry::{Crs, GeometryType};

use super::by_row::needs_one_crs;
use crate::functions::Kind;

/// What binding knows of an expression beyond its Arrow type.
///
/// A list has the contents of its items, and a map those of a struct of a key and a value.
#[derive(Debug, Clone, Default, PartialEq)]
pub(super) enum Contents {
    /// No geometry.
    #[default]
    Plain,
    Geometry(GeometryType),
    /// A box, with the type of the geometry that it was made of.
    Box(BoxType, GeometryType),
    /// Bytes that are not known to be valid WKB, and have this type once they are read as geometry.
    Bytes(GeometryType),
    /// Each field of a struct, by name.
    Fields(Vec<(String, Contents)>),
}

/// The field of the items of a list, or of the entries of a map.
fn item_field(data_type: &DataType) -> Option<&Field> {
    match data_type {
        DataType::List(item)
        | DataType::LargeList(item)
        | DataType::ListView(item)
        | DataType::LargeListView(item)
        | DataType::FixedSizeList(item, _)
        | DataType::Map(item, _) => Some(item.as_ref()),
        _ => None,
    }
}

/// The type that is left without all lists, maps and dictionaries around it.
pub(super) fn item_type(data_type: &DataType) -> &DataType {
    match data_type {
        DataType::Dictionary(_, values) => item_type(values),
        other => item_field(other).map_or(other, |item| item_type(item.data_type())),
    }
}

/// The type that a field's metadata declares. If that names no CRS, it is completed from `input`.
fn declared_type(field: &Field, input: Option<&GeometryType>) -> Option<GeometryType> {
    let mut declared = GeometryType::from_metadata(field.metadata())?;
    if let (None, Some(input)) = (&declared.crs, input) {
        declared.crs = input.crs.clone();
        declared.is_geography |= input.is_geography;
    }
    Some(declared)
}

/// The contents of `fields` in the order of `names`. As in DataFusion, two structs are matched by
/// name if one has all the names of the other, and else by position.
fn arranged(fields: &[(String, Contents)], names: &[&str]) -> Vec<Contents> {
    let named = |name: &str| fields.iter().find(|(own, _)| own == name);
    let by_name = names.iter().all(|name| named(name).is_some())
        || fields.iter().all(|(own, _)| names.contains(&own.as_str()));
    let found = names.iter().enumerate().map(|(i, name)| if by_name { named(name) } else { fields.get(i) });
    found.map(|field| field.map(|(_, contents)| contents.clone()).unwrap_or_default()).collect()
}

impl Contents {
    /// By the metadata of a table's column, or of the result of a function of the geometry `input`.
    pub fn of_field(field: &Field, input: Option<&GeometryType>) -> Self {
        match (declared_type(field, input), BoxType::from_metadata(field.metadata())) {
            (Some(geometry), Some(box_type)) => Self::Box(box_type, geometry),
            (Some(geometry), None) => Self::Geometry(geometry),
            (None, _) => Self::of_unchecked(field, input),
        }
    }

    /// The result of a spatial function, in which any geometry has the type `geometry`.
    pub fn of_result(kind: Kind, geometry: GeometryType) -> Self {
        match kind {
            Kind::Geometry | Kind::Geography => Self::Geometry(geometry),
            Kind::Box(box_type) => Self::Box(box_type, GeometryType::planar(geometry.crs)),
            Kind::Array(item) | Kind::Set(item) => Self::of_result(*item, geometry),
            Kind::Record(fields) => Self::of_fields(
                fields.iter().map(|&(name, kind)| (name.to_owned(), Self::of_result(kind, geometry.clone()))),
            ),
            Kind::Parts => {
                Self::Fields(vec![("path".into(), Self::Plain), ("geom".into(), Self::Geometry(geometry))])
            }
            _ => Self::Plain,
        }
    }

    /// A source checks only the geometry that is a column of its own.
    fn of_unchecked(field: &Field, input: Option<&GeometryType>) -> Self {
        match field.data_type() {
            DataType::Struct(fields) => Self::of_fields(
                fields.iter().map(|field| (field.name().clone(), Self::of_unchecked(field, input))),
            ),
            bytes if bytes.is_binary() => {
                declared_type(field, input).or_else(|| input.cloned()).map_or(Self::Plain, Self::Bytes)
            }
            other => item_field(other).map_or(Self::Plain, |item| Self::of_unchecked(item, input)),
        }
    }

    fn of_fields(fields: impl IntoIterator<Item = (String, Contents)>) -> Self {
        let fields: Vec<_> = fields.into_iter().collect();
        if fields.iter().all(|(_, contents)| contents.is_plain()) {
            Self::Plain
        } else {
            Self::Fields(fields)
        }
    }

    /// A struct whose fields get their names from [`Self::fitted_to`].
    pub fn of_unnamed_fields<'a>(fields: impl IntoIterator<Item = &'a Contents>) -> Self {
        Self::of_fields(fields.into_iter().map(|contents| (String::new(), contents.clone())))
    }

    pub fn is_plain(&self) -> bool {
        matches!(self, Self::Plain)
    }

    /// Whether it holds geometry whose CRS differs by row.
    pub fn is_by_row(&self) -> bool {
        self.types().iter().any(|geometry| geometry.is_by_row())
    }

    /// Its type, if it is geometry, a box, or a list of either.
    pub fn geometry(&self) -> Option<&GeometryType> {
        if let Self::Geometry(geometry) | Self::Box(_, geometry) = self { Some(geometry) } else { None }
    }

    /// The metadata of a column of it, if it is geometry or a box.
    pub fn metadata(&self) -> Option<HashMap<String, String>> {
        match self {
            Self::Box(box_type, geometry) => Some(box_type.to_metadata(geometry)),
            other => other.geometry().map(GeometryType::to_metadata),
        }
    }

    /// The kind of parameter that takes it with no cast, if that is one of those for WKB.
    pub fn kind(&self) -> Option<Kind> {
        match self {
            Self::Box(box_type, _) => Some(Kind::Box(*box_type)),
            Self::Geometry(geometry) | Self::Bytes(geometry) if geometry.is_geography => {
                Some(Kind::Geography)
            }
            Self::Geometry(_) => Some(Kind::Geometry),
            _ => None,
        }
    }

    /// The type of each geometry in it.
    pub fn types(&self) -> Vec<&GeometryType> {
        match self {
            Self::Plain => Vec::new(),
            Self::Geometry(geometry) | Self::Box(_, geometry) | Self::Bytes(geometry) => vec![geometry],
            Self::Fields(fields) => fields.iter().flat_map(|(_, contents)| contents.types()).collect(),
        }
    }

    pub fn field(&self, position: usize) -> Self {
        match self {
            Self::Fields(fields) if position < fields.len() => fields[position].1.clone(),
            _ => Self::Plain,
        }
    }

    /// As much of it as a value of `data_type` can hold.
    pub fn fitted_to(&self, data_type: &DataType) -> Self {
        match (self, item_type(data_type)) {
            (Self::Fields(own), DataType::Struct(fields)) => {
                let names: Vec<_> = fields.iter().map(|field| field.name().as_str()).collect();
                let pairs = fields.iter().zip(arranged(own, &names));
                Self::of_fields(
                    pairs.map(|(field, own)| (field.name().clone(), own.fitted_to(field.data_type()))),
                )
            }
            (Self::Geometry(_) | Self::Box(..) | Self::Bytes(_), item) if item.is_binary() => self.clone(),
            _ => Self::Plain,
        }
    }

    /// The contents of a value that may be either. Different CRSs give an error that names `user`.
    pub fn merge(&self, other: &Self, user: &str) -> Result<Self> {
        Ok(match (self, other) {
            (Self::Box(own, a), Self::Box(others, b)) if own == others => {
                Self::Box(*own, common_type([a, b], user)?.unwrap_or_default())
            }
            // A `box2d` is held as the geometry that it is cast to.
            (
                Self::Geometry(a) | Self::Box(BoxType::Box2d, a),
                Self::Geometry(b) | Self::Box(BoxType::Box2d, b),
            ) => Self::Geometry(common_type([a, b], user)?.unwrap_or_default()),
            (Self::Geometry(a) | Self::Bytes(a), Self::Geometry(b) | Self::Bytes(b)) => {
                Self::Bytes(common_type([a, b], user)?.unwrap_or_default())
            }
            (Self::Fields(own), Self::Fields(others)) => {
                let names: Vec<_> = own.iter().map(|(name, _)| name.as_str()).collect();
                let mut merged = Vec::new();
                for ((name, own), other) in own.iter().zip(arranged(others, &names)) {
                    merged.push((name.clone(), own.merge(&other, user)?));
                }
                Self::Fields(merged)
            }
            (Self::Plain, _) => other.clone(),
            _ => self.clone(),
        })
    }

    pub fn merge_all<'a>(all: impl IntoIterator<Item = &'a Contents>, user: &str) -> Result<Self> {
        all.into_iter().try_fold(Self::Plain, |merged, next| merged.merge(next, user))
    }
}

/// `crs` under its number, if it is only the text of a code, as after `ST_Transform(geom, 'EPSG:3857')`.
pub(super) fn by_code(crs: &Crs) -> Crs {
    match crs {
        Crs::Defined(text) => Crs::parse(text),
        other => other.clone(),
    }
}

/// Of two forms of one CRS, the one that says more is kept.
fn detail(crs: Option<&Crs>) -> u8 {
    match crs {
        None => 0,
        Some(Crs::Defined(_)) => 1,
        Some(Crs::Srid(_)) => 2,
        Some(_) => 3,
    }
}

/// The type that geometries have together, if there are any. One with no CRS goes with any.
pub(super) fn common_type<'a>(
    types: impl IntoIterator<Item = &'a GeometryType>,
    user: &str,
) -> Result<Option<GeometryType>> {
    let mut found: Option<GeometryType> = None;
    for next in types {
        let common = found.get_or_insert_default();
        if let (Some(own), Some(other)) = (&common.crs, &next.crs)
            && own != other
            && by_code(own) != by_code(other)
        {
            if own.is_by_row() || other.is_by_row() {
                return Err(needs_one_crs(user));
            }
            let target = other.srid().or(own.srid()).unwrap_or(4326);
            return Err(Error::Query(format!(
                "{user} is given geometry in two coordinate reference systems (CRS), {own} and {other}: \
                 convert one with ST_Transform(geom, {target}), or correct its label with ST_SetSRID"
            )));
        }
        if detail(next.crs.as_ref()) > detail(common.crs.as_ref()) {
            common.crs = next.crs.clone();
        }
        common.is_geography |= next.is_geography;
    }
    Ok(found)
}
