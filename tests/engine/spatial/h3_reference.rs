//! H3 compared with its reference implementation, which shares no code with the `h3o` crate.
//!
//! The expected values were computed by the Python package `h3` 4.5.1, which wraps the C library 4.5.0. A set of cells
//! is compared by its size, its ends and a checksum. The cells include pentagons, a pole and the antimeridian.

use super::h3::check;

#[tokio::test]
async fn the_cell_of_a_point() {
    check(&[
        ("h3_latlng_to_cell(ST_Point(2.3522, 48.8566), 9)", "891fb466257ffff"),
        ("h3_latlng_to_cell(ST_Point(151.2093, -33.8688), 15)", "8fbe0e35cbad0a8"),
        ("h3_latlng_to_cell(ST_Point(-70.6693, -33.4489), 6)", "86b2c5547ffffff"),
        ("h3_latlng_to_cell(ST_Point(179.999, -16.5), 4)", "849b5ddffffffff"),
        ("h3_latlng_to_cell(ST_Point(0, 90), 3)", "830326fffffffff"),
        ("h3_latlng_to_cell(ST_Point(45, -89.9), 8)", "88f2938a83fffff"),
        ("h3_latlng_to_cell(ST_Point(10.5362, 64.7), 2)", "820807fffffffff"),
        ("h3_latlng_to_cell(ST_Point(-157.8583, 21.3069), 0)", "805dfffffffffff"),
    ])
    .await;
}

#[tokio::test]
async fn centres_boundaries_and_areas() {
    check(&[
        (
            "ST_AsText(h3_cell_to_geometry('891fb466257ffff')), h3_cell_area('891fb466257ffff')",
            "POINT(2.35299009095 48.8570780582) 0.0938804594715",
        ),
        (
            "ST_AsText(h3_cell_to_geometry('86b2c5547ffffff')), h3_cell_area('86b2c5547ffffff')",
            "POINT(-70.6763257124 -33.4293649268) 31.2734615179",
        ),
        (
            "ST_AsText(h3_cell_to_geometry('849b5ddffffffff')), h3_cell_area('849b5ddffffffff')",
            "POINT(-179.900905739 -16.5591608193) 1624.21258187",
        ),
        (
            "ST_AsText(h3_cell_to_geometry('830326fffffffff')), h3_cell_area('830326fffffffff')",
            "POINT(112.804321489 89.6190430131) 13520.795523",
        ),
        (
            "ST_AsText(h3_cell_to_geometry('820807fffffffff')), h3_cell_area('820807fffffffff')",
            "POINT(10.5361990755 64.7000001279) 44930.8984979",
        ),
        (
            "ST_AsText(h3_cell_to_geometry('805dfffffffffff')), h3_cell_area('805dfffffffffff')",
            "POINT(-150.979940504 13.2331274567) 4977807.02744",
        ),
        ("ST_AsText(h3_cell_to_boundary_geometry('86b2c5547ffffff'))", "POLYGON((-70.6807471908 -33.3995992625,-70.7116662172 -33.4200079142,-70.7072470743 -33.4497685878,\
             -70.6719033201 -33.4591161793,-70.640991677 -33.4387081928,-70.6454164 -33.4089519535,\
             -70.6807471908 -33.3995992625))"),
        ("ST_AsText(h3_cell_to_boundary_geometry('830800fffffffff'))", "POLYGON((9.59714534512 64.5280903802,10.2498853766 64.3105246474,10.6187747895 64.2637001063,\
             11.3057759756 64.4596778719,11.529258368 64.5959486125,11.3133628263 64.939892762,\
             11.075818239 65.0730624558,10.2314960047 65.0875103133,9.85999866833 65.0303548193,\
             9.5804751363 64.6946929168,9.59714534512 64.5280903802))"),
        ("h3_get_hexagon_area_avg(7), h3_get_hexagon_edge_length_avg(7)", "5.16129335972 1.406475763"),
    ])
    .await;
}

#[tokio::test]
async fn the_hierarchy() {
    check(&[
        (
            "h3_cell_to_parent('891fb466257ffff', 1), h3_cell_to_center_child('891fb466257ffff', 12),
             h3_get_base_cell_number('891fb466257ffff')",
            "811fbffffffffff 8c1fb46625401ff 15",
        ),
        (
            "h3_cell_to_parent('86b2c5547ffffff', 1), h3_cell_to_center_child('86b2c5547ffffff', 12),
             h3_get_base_cell_number('86b2c5547ffffff')",
            "81b2fffffffffff 8cb2c55400001ff 89",
        ),
        (
            "h3_cell_to_parent('820807fffffffff', 1), h3_cell_to_center_child('820807fffffffff', 12),
             h3_get_base_cell_number('820807fffffffff')",
            "81083ffffffffff 8c08000000001ff 4",
        ),
        (
            "count(*), min(c), max(c), sum(h3index_to_bigint(c) % 1000003)
             FROM h3_cell_to_children('820807fffffffff', 5) c",
            "286 85080003fffffff 850806dbfffffff 143861876",
        ),
        (
            "count(*), min(c), max(c), sum(h3index_to_bigint(c) % 1000003)
             FROM h3_get_pentagons(4) c",
            "12 8408001ffffffff 84ea001ffffffff 5704912",
        ),
    ])
    .await;
}

#[tokio::test]
async fn neighbours() {
    check(&[
        (
            "count(*), min(c), max(c), sum(h3index_to_bigint(c) % 1000003)
             FROM h3_grid_disk('891fb466257ffff', 4) c",
            "61 891fb4644d3ffff 891fb4675afffff 27942350",
        ),
        (
            "count(*), min(c), max(c), sum(h3index_to_bigint(c) % 1000003)
             FROM h3_grid_disk('849b5ddffffffff', 4) c",
            "61 849b403ffffffff 849b5ebffffffff 30920432",
        ),
        (
            "count(*), min(c), max(c), sum(h3index_to_bigint(c) % 1000003)
             FROM h3_grid_disk('820807fffffffff', 4) c",
            "51 820127fffffffff 821f2ffffffffff 26619833",
        ),
        (
            "count(*), min(c), max(c), sum(h3index_to_bigint(c) % 1000003)
             FROM h3_grid_ring('820807fffffffff', 3) c",
            "15 820887fffffffff 8209a7fffffffff 8098490",
        ),
        ("h3_grid_distance('891fb466257ffff', '891fb429333ffff')", "32"),
    ])
    .await;
}

#[tokio::test]
async fn the_cells_of_a_polygon() {
    check(&[
        (
            "count(*), min(c), max(c), sum(h3index_to_bigint(c) % 1000003)
             FROM h3_polygon_to_cells('POLYGON((2 48,3 48.2,2.6 49,2 48))'::geometry, 6) c",
            "112 861fb0007ffffff 861fb62f7ffffff 57562840",
        ),
        (
            "count(*), min(c), max(c), sum(h3index_to_bigint(c) % 1000003)
             FROM h3_polygon_to_cells(
                 'POLYGON((-71 -34,-70 -34,-70 -33,-71 -33,-71 -34),\
                 (-70.7 -33.7,-70.3 -33.7,-70.5 -33.2,-70.7 -33.7))'::geometry, 6) c",
            "298 86b2c0a0fffffff 86b2ea5b7ffffff 146803246",
        ),
        (
            "count(*), min(c), max(c), sum(h3index_to_bigint(c) % 1000003)
             FROM h3_polygon_to_cells('POLYGON((9 64,12 64,12 65.5,9 65.5,9 64))'::geometry, 5) c",
            "151 85080003fffffff 8508236bfffffff 76790572",
        ),
    ])
    .await;
}
