//! H3 in SQL. The test server lacks the extension, so the oracles are published cells and the grid's properties.
//! `h3_reference.rs` compares with H3's own library.

use crate::support::{agree, assert_fails, query};

/// The hexagon at resolution 5 that H3's documentation uses in its examples.
const CELL: &str = "'85283473fffffff'";

pub(super) async fn check(cases: &[(&str, &str)]) {
    let context = kelir::context();
    for (select, expected) in cases {
        let sql = format!("SELECT {}", select.replace("CELL", CELL));
        let rows = query(&context, &sql).await.unwrap_or_else(|error| panic!("{sql}: {error}"));
        let found = rows.concat().join(" ");
        assert!(agree(&found, expected), "{sql} gave {found}");
    }
}

#[tokio::test]
async fn published_cells() {
    check(&[
        ("h3_latlng_to_cell(ST_Point(-122.0553238, 37.3615593), 5)", "85283473fffffff"),
        ("h3_lat_lng_to_cell(ST_Point(-122.0553238, 37.3615593)::geography, 7)", "87283472bffffff"),
        ("ST_AsEWKT(h3_cell_to_geometry(CELL))", "SRID=4326;POINT(-121.97637597255 37.34579337537)"),
        (
            "ST_AsText(h3_cell_to_boundary_geography(CELL))",
            "POLYGON((-121.915080327 37.271355867,-121.862223289 37.353926451,-121.923549996 37.428341186,\
             -122.037734964 37.420128678,-122.090428929 37.337556084,-122.029101309 37.263197975,\
             -121.915080327 37.271355867))",
        ),
        ("h3_get_resolution(CELL), h3_get_base_cell_number(CELL)", "5 20"),
        ("h3_is_pentagon('8009fffffffffff')::text, h3_is_valid_cell('1')::text", "true false"),
        (
            "h3_cell_to_parent('87283472bffffff', 5), h3_cell_to_parent(CELL)",
            "85283473fffffff 8428347ffffffff",
        ),
        ("h3_get_num_cells(2), round(h3_get_hexagon_area_avg(5)::numeric, 3)", "5882 252.904"),
    ])
    .await;
}

#[tokio::test]
async fn properties_of_the_grid() {
    check(&[
        ("count(*) FROM h3_grid_disk(CELL, 3)", "37"),
        ("count(*) FROM h3_grid_ring('8009fffffffffff', 1)", "5"),
        ("count(*) FROM h3_grid_ring_unsafe(CELL) c WHERE h3_are_neighbor_cells(c, CELL)", "6"),
        ("count(*) FROM h3_grid_disk_distances(CELL, 2) d WHERE h3_grid_distance(CELL, d.index) = d.distance", "19"),
        ("count(*) FROM h3_grid_ring(CELL, 4) c, h3_grid_path_cells(CELL, c) p", "120"),
        ("h3_compact_cells(array_agg(c)) FROM h3_cell_to_children(CELL, 8) c", "85283473fffffff"),
        ("count(*) FROM h3_uncompact_cells(ARRAY[CELL]::h3index[], 7)", "49"),
        ("h3_polygon_to_cells(h3_cell_to_boundary_geometry(CELL), 5)", "85283473fffffff"),
        ("ST_NRings(h3_cells_to_multi_polygon_geometry(c)) FROM h3_grid_ring(CELL, 2) c", "2"),
        ("round(sum(h3_cell_area(c, 'rads^2')) / pi() * 1e6) FROM h3_grid_disk('8009fffffffffff', 20) c", "4000000"),
        ("ST_NumGeometries(h3_cell_to_boundary_geometry(h3_latlng_to_cell(ST_Point(180, 10), 4)))", "2"),
        (
            "(count(*) > 0 AND min(abs(ST_X(h3_cell_to_geometry(c)))) >= 179)::text
             FROM h3_polygon_to_cells(ST_MakeEnvelope(-179, 0, 179, 2), 4) c",
            "true",
        ),
    ])
    .await;
}

#[tokio::test]
async fn an_index_is_hexadecimal_text() {
    check(&[
        ("599686042433355775::h3index, '85283473FFFFFFF'::h3index", "85283473fffffff 85283473fffffff"),
        ("(h3index_to_bigint(CELL) = 599686042433355775)::text", "true"),
        ("(h3_cell_to_parent(CELL, 5) = CELL::h3index)::text", "true"),
        ("count(*) FROM h3_compact_cells('{85283473fffffff}'::h3index[])", "1"),
        ("count(NULL::h3index), count(h3_latlng_to_cell('POINT EMPTY'::geometry, 5))", "0 0"),
    ])
    .await;
}

#[tokio::test]
async fn wrong_and_oversized_calls_are_refused() {
    let context = kelir::context();
    for (select, message) in [
        ("'north'::h3index", "not an h3index"),
        ("h3_cell_to_center_child(CELL, 15)::bigint", "bigint"),
        ("h3_cell_to_geometry('1')", "not a valid H3 cell"),
        ("h3_cell_to_parent(CELL, 6)", "coarser"),
        ("h3_latlng_to_cell(ST_Point(0, 0), 16)", "from 0 to 15"),
        ("h3_latlng_to_cell(ST_Point(0, 0, 3857), 5)", "longitude and latitude"),
        ("h3_grid_disk(CELL, -1)", "zero or more"),
        ("h3_grid_disk(CELL, 2147483647)", "limit"),
        ("h3_cell_to_children(CELL, 15)", "limit"),
        ("h3_polygon_to_cells(ST_MakeEnvelope(0, 0, 50, 50), 15)", "limit"),
        (
            "h3_cells_to_multi_polygon_geometry(ARRAY[h3_latlng_to_cell(ST_Point(180, 10), 4)])",
            "antimeridian",
        ),
    ] {
        assert_fails(query(&context, &format!("SELECT {}", select.replace("CELL", CELL))).await, &[message]);
    }
}
