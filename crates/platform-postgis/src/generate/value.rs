use super::Sql;

/// Stands on both sides of the reason in the error by which a statement declines a value.
pub(crate) const DECLINED: &str = "<declined>";

/// An expression on the server.
///
/// WKB can be there as `bytea`, `geometry` or `geography`. It stays as it is until a reader asks
/// for one of those, so that a column reaches its function bare and its index can be used.
#[derive(Debug, Clone)]
pub struct Value {
    sql: Sql,
    spatial: Option<Spatial>,
}

#[derive(Debug, Clone, Copy)]
struct Spatial {
    srid: i32,
    is_geography: bool,
    allows_collections: bool,
    is_indexed: bool,
}

impl Value {
    /// An expression of the server type that stands for its Arrow type.
    pub fn plain(sql: Sql) -> Self {
        Self { sql, spatial: None }
    }

    /// An expression of type `geometry` whose values have this SRID.
    pub fn geometry(sql: Sql, srid: i32, allows_collections: bool) -> Self {
        Self::stored(sql, srid, false, allows_collections, false)
    }

    pub(crate) fn stored(
        sql: Sql,
        srid: i32,
        is_geography: bool,
        allows_collections: bool,
        is_indexed: bool,
    ) -> Self {
        Self { sql, spatial: Some(Spatial { srid, is_geography, allows_collections, is_indexed }) }
    }

    /// The expression, in whatever type it has.
    pub fn sql(&self) -> &Sql {
        &self.sql
    }

    /// The same kind of value under another expression, such as a subquery's column.
    pub(crate) fn with_sql(&self, sql: Sql) -> Self {
        Self { sql, spatial: self.spatial }
    }

    /// The SRID of its values, if it is `geometry` or `geography`.
    pub fn srid(&self) -> Option<i32> {
        self.spatial.map(|spatial| spatial.srid)
    }

    /// Whether it could be a `GEOMETRYCOLLECTION`.
    pub fn allows_collections(&self) -> bool {
        self.spatial.is_none_or(|spatial| spatial.allows_collections)
    }

    /// Whether it is a column with a spatial index, which any function around it would hide.
    pub fn is_indexed(&self) -> bool {
        self.spatial.is_some_and(|spatial| spatial.is_indexed)
    }

    /// Geometry as `bytea`, which compares and sorts as it does here; anything else as it is.
    pub fn to_plain(&self) -> Sql {
        let template = match self.spatial {
            None => return self.sql.clone(),
            // The server's ISO form drops the members of an empty collection. In the plane, its own is the same but for that.
            Some(Spatial { is_geography: false, allows_collections: true, .. }) => {
                "CASE WHEN ST_Zmflag({0}) = 0 THEN ST_AsEWKB(ST_SetSRID({0}, 0), 'NDR') ELSE ST_AsBinary({0}, 'NDR') END"
            }
            Some(_) => "ST_AsBinary({0}, 'NDR')",
        };
        Sql::fill(template, &[&self.sql])
    }

    /// As `geometry` of some SRID. Planning has checked the CRS, so this only relabels.
    pub fn to_geometry(&self, srid: i32) -> Sql {
        let own = match self.spatial {
            None => Sql::fill("ST_GeomFromWKB({0})", &[&self.sql]),
            Some(Spatial { is_geography: true, .. }) => Sql::fill("{0}::geometry", &[&self.sql]),
            Some(_) => self.sql.clone(),
        };
        if self.srid().unwrap_or(0) == srid {
            own
        } else {
            Sql::fill(&format!("ST_SetSRID({{0}}, {srid})"), &[&own])
        }
    }

    /// `geometry`, unless `condition` holds for it as `{0}`. Then the statement fails with
    /// [`Error::Declined`](kelir_core::Error::Declined), whose message ends with `reason`.
    pub fn declining(geometry: &Sql, condition: &str, reason: &'static str) -> Sql {
        // A failing cast is the only way to raise an error, and one of a constant would fail at planning.
        let failure = format!("('{DECLINED}{reason}{DECLINED}' || ST_SRID({{0}}))::int4");
        Sql::fill(
            &format!("CASE WHEN {condition} THEN ST_SetSRID({{0}}, {failure}) ELSE {{0}} END"),
            &[geometry],
        )
    }

    /// As `geography` on WGS 84.
    pub fn to_geography(&self) -> Sql {
        match self.spatial {
            Some(Spatial { is_geography: true, srid: 4326, .. }) => self.sql.clone(),
            // The server would fold a latitude beyond 90 back. A failing cast is its only way to refuse.
            _ => Sql::fill(
                "ST_SetSRID({0}, CASE WHEN ST_YMax({0}) > 90 OR ST_YMin({0}) < -90 THEN \
                 ('a measure in metres needs a latitude from -90 to 90, but got ' || Box2D({0}))::int4 ELSE 4326 END)::geography",
                &[&self.to_geometry(self.srid().unwrap_or(0))],
            ),
        }
    }

    /// The SRID to give all of `values`: that of the last indexed one, since a function around a
    /// column hides its index.
    pub fn common_srid<'a>(values: impl IntoIterator<Item = &'a Value>) -> i32 {
        let anchor = values
            .into_iter()
            .filter_map(|value| value.spatial)
            .max_by_key(|spatial| (spatial.is_indexed, spatial.srid != 0));
        anchor.map_or(0, |spatial| spatial.srid)
    }
}
