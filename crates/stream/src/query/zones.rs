use std::collections::BTreeMap;
use std::sync::Arc;

use kelir_core::{Error, Frame, Result};
use kelir_geometry::join::{Condition, Matcher, Side};
use kelir_geometry::{Body, Crs, Geometry, Layer, Predicate};

use super::{Item, Origin, key_of};
use crate::rows::{RowReader, column_named};
use crate::{Columns, Feature, data_error};

/// A fixed layer of named areas, indexed once. Rows of one name are one zone, and a zone includes its border.
///
/// ```
/// use std::time::Duration;
///
/// use kelir_core::{Frame, Result};
/// use kelir_stream::{Continuous, Zones};
///
/// // `ports` has a geometry column and a column `name`.
/// async fn port_calls(ports: &Frame) -> Result<Continuous> {
///     let zones = Zones::of(ports, "name").await?;
///     Ok(Continuous::geofence(zones, Duration::from_secs(3600)))
/// }
/// ```
#[derive(Clone)]
pub struct Zones {
    names: Arc<[Arc<str>]>,
    shapes: Arc<BTreeMap<Arc<str>, Geometry>>,
    matcher: Arc<Matcher>,
    crs: Option<Crs>,
    /// Of the names and shapes, in whatever order.
    pub(super) fingerprint: u64,
}

impl Zones {
    /// The first geometry of each row of `table`, named by its column `name`.
    pub async fn of(table: &Frame, name: &str) -> Result<Self> {
        let schema = table.schema()?;
        let mut reader = RowReader::new(&schema);
        reader.id = Some(column_named(&schema, name)?);
        reader.geometry.ok_or_else(|| Error::Query("the zones have no geometry column".into()))?;
        let mut rows = Vec::new();
        for batch in table.collect().await? {
            rows.extend(reader.features(&batch, 0)?);
        }
        if let Some(row) = rows.iter().position(|row| row.id.is_empty()) {
            return Err(Error::Data(format!(
                "row {} of the zones has no {name}; name it, or filter it out",
                row + 1
            )));
        }
        let mut parts = BTreeMap::<_, Vec<Body>>::new();
        for (row, wkb) in rows.iter().filter_map(|row| Some((row, row.wkb()?))) {
            parts.entry(row.id.clone()).or_default().push(Geometry::from_wkb(wkb).map_err(data_error)?.body);
        }
        let whole = |mut parts: Vec<Body>| match parts.len() {
            1 => parts.remove(0),
            _ => Body::Multi(kelir_geometry::Kind::GeometryCollection, parts),
        };
        let shapes = parts.into_iter().map(|(name, parts)| (name, Geometry::flat(whole(parts)))).collect();
        let layer = Layer::new(rows.iter().map(|row| row.wkb().map(<[u8]>::to_vec)).collect::<Vec<_>>());
        let matcher = layer
            .and_then(|layer| Matcher::new(Side::new(layer), Condition::Holds(Predicate::Intersects), 0.0));
        let hash = |row: &Feature| key_of([row.id.as_bytes(), row.wkb().unwrap_or_default()].concat());
        Ok(Self {
            fingerprint: rows.iter().map(hash).fold(0, u64::wrapping_add),
            names: rows.into_iter().map(|row| row.id).collect(),
            shapes: Arc::new(shapes),
            matcher: Arc::new(matcher.map_err(data_error)?),
            crs: reader.columns().crs,
        })
    }

    pub(super) fn check(&self, input: &Columns) -> Result<()> {
        match self.crs.as_ref().zip(input.crs.as_ref()) {
            Some((own, other)) if own != other => Err(Error::Query(format!(
                "the zones are in {own} and the features in {other}; ST_Transform the zones"
            ))),
            _ => Ok(()),
        }
    }

    /// No properties, and geometry in the zones' CRS.
    pub(super) fn columns(&self) -> Columns {
        Columns::default().with_geometry("geom", self.crs.clone())
    }

    pub(super) fn shape(&self, name: &str) -> Option<&Geometry> {
        self.shapes.get(name)
    }

    /// With the names of the zones that it meets, in order.
    pub(super) fn item(&self, feature: &Feature, origin: Origin) -> Result<Item> {
        let mut item = Item::of(feature, origin)?;
        let probe = Side::new(Layer::new(vec![feature.wkb().map(<[u8]>::to_vec)]).map_err(data_error)?);
        let pairs = self.matcher.next_pairs(&probe, &mut (0..1)).map_err(data_error)?;
        item.zones = pairs.matches.iter().map(|&row| self.names[row as usize].clone()).collect();
        item.zones.sort_unstable();
        item.zones.dedup();
        Ok(item)
    }
}
