//! The boxes that filter for a test on the globe or in another CRS never drop a row that passes it.

use kelir_geometry::geography::nearest_points;
use kelir_geometry::{Body, Bounds, Covering, Crs, Geometry, Metric, Transformer, Vertex, Windows, Xy};
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

fn power_of_ten(random: &mut StdRng, from: f64, to: f64) -> f64 {
    10_f64.powf(random.random_range(from..to))
}

/// A point, a line or a rectangle that starts within `spread` of `centre`, and is up to `size` wide.
fn shape_near(random: &mut StdRng, centre: Xy, spread: f64, size: f64) -> Geometry {
    let x = centre.x + random.random_range(-spread..spread);
    let y = (centre.y + random.random_range(-spread..spread)).clamp(-90.0, 90.0);
    let end = Xy::new(x + random.random_range(-size..size), y * random.random_range(0.99..1.0));
    match random.random_range(0..3) {
        0 => Geometry::point(x, y),
        1 => Geometry::flat(Body::Line(vec![Vertex::from(Xy::new(x, y)), Vertex::from(end)])),
        _ => Geometry::rectangle(&Bounds::between(Xy::new(x, y), end)),
    }
}

/// The same place, now and then by longitudes that are whole turns away.
fn turned(random: &mut StdRng, shape: Geometry) -> Geometry {
    let turns = [0.0, 0.0, 0.0, 0.0, 1.0, -1.0, 3.0][random.random_range(0..7)];
    shape.map_vertices(|vertex| Vertex { x: vertex.x + 360.0 * turns, ..vertex })
}

#[track_caller]
fn assert_kept(windows: &Windows, row: &Geometry, transformer: Option<&Transformer>, seed: u64) {
    let stored = row.body.bounds();
    assert!(windows.may_meet(&stored, transformer), "seed {seed}: {row:?} is skipped by {windows:?}");
    let is_point = matches!(row.body, Body::Point(_));
    for has_edges in [true, !is_point] {
        let boxes = windows.search_boxes(has_edges, transformer);
        let is_found = boxes.is_none_or(|boxes| boxes.iter().any(|one| one.intersects(&stored)));
        assert!(is_found, "seed {seed}: {row:?} is not found by {windows:?}");
    }
}

fn windows_around(probe: &Geometry, metres: f64) -> Windows {
    let mut covering = Covering::default();
    covering.add_on_globe(&probe.body.bounds(), metres);
    Windows { boxes: covering.boxes().to_vec(), is_on_globe: true }
}

#[test]
fn a_row_at_exactly_the_distance_is_kept() {
    for seed in 0..20_000 {
        let mut random = StdRng::seed_from_u64(seed);
        let x = [0.0, 180.0, -180.0, 11.0, -100.0][random.random_range(0..5)];
        let y = [0.0, 45.0, -60.0, 89.9, -90.0][random.random_range(0..5)];
        let spread = power_of_ten(&mut random, -3.0, 2.0);
        let [probe, row] = [(); 2].map(|()| {
            let size = power_of_ten(&mut random, -2.0, 2.5);
            let shape = shape_near(&mut random, Xy::new(x, y), spread, size);
            turned(&mut random, shape)
        });
        let (from, to) = nearest_points(&probe, &row).unwrap().unwrap();
        for metric in [Metric::Sphere, Metric::Spheroid] {
            assert_kept(&windows_around(&probe, metric.between(from, to).unwrap()), &row, None, seed);
        }
    }
}

#[test]
fn a_row_that_is_far_on_the_globe_is_dropped() {
    let windows = windows_around(&Geometry::point(179.99, 60.0), 2000.0);
    assert!(windows.may_meet(&Bounds::at(Xy::new(-179.99, 60.0)), None));
    for far in [Bounds::new(179.0, 60.0, 179.5, 60.1), Bounds::new(179.98, 50.0, 179.99, 59.0)] {
        assert!(!windows.may_meet(&far, None), "{far:?}");
        let boxes = windows.search_boxes(true, None).unwrap();
        assert!(!boxes.iter().any(|one| one.intersects(&far)), "{far:?}");
    }
}

/// The CRS of a column, that of a test, and a longitude and a latitude where both are in use.
const SYSTEMS: [(i32, i32, Xy); 8] = [
    (4326, 3857, Xy::new(-105.0, 40.0)),
    (4326, 3857, Xy::new(179.0, 70.0)),
    (3857, 4326, Xy::new(11.0, 48.0)),
    (4326, 32632, Xy::new(9.0, 48.0)),
    (32632, 4326, Xy::new(9.0, 48.0)),
    (4326, 2056, Xy::new(8.0, 47.0)),
    (3035, 32632, Xy::new(9.0, 48.0)),
    (4326, 3413, Xy::new(0.0, 88.0)),
];

#[test]
fn a_row_that_meets_a_window_in_another_crs_is_kept() {
    for (from, to, centre) in SYSTEMS {
        let storing = Transformer::new(&Crs::LON_LAT, &Crs::Srid(from)).unwrap();
        let transformer = Transformer::new(&Crs::Srid(from), &Crs::Srid(to)).unwrap();
        let mut tested = 0;
        for seed in 0..300 {
            let mut random = StdRng::seed_from_u64(seed);
            let size = power_of_ten(&mut random, -3.0, 0.7);
            let shape = shape_near(&mut random, centre, 2.0, size);
            let shape = if to == 3857 { turned(&mut random, shape) } else { shape };
            let Ok(row) = storing.apply(shape) else { continue };
            let Ok(moved) = transformer.apply(row.clone()) else { continue };
            // The row touches a side of the window, with the middle of its first edge.
            let touching = Bounds::around(moved.body.paths()[0].iter().take(2).map(Vertex::xy)).centre();
            let side = power_of_ten(&mut random, 0.0, 6.0) * if to == 4326 { 1e-5 } else { 1.0 };
            let bottom = touching.y - side * random.random_range(0.0..1.0);
            let window = Bounds::new(touching.x - side, bottom, touching.x, bottom + side);
            assert_kept(&Windows { boxes: vec![window], is_on_globe: false }, &row, Some(&transformer), seed);
            tested += 1;
        }
        assert!(tested > 50, "{from} to {to}");
    }
}

#[test]
fn a_window_has_a_preimage_only_where_that_is_sure() {
    let boxes = |srid: i32, window: Bounds, has_edges: bool| {
        let transformer = Transformer::new(&Crs::LON_LAT, &Crs::Srid(srid)).unwrap();
        Windows { boxes: vec![window], is_on_globe: false }.search_boxes(has_edges, Some(&transformer))
    };
    let munich = Bounds::new(690e3, 5330e3, 700e3, 5340e3);
    let preimage = boxes(32632, munich, false).unwrap()[0];
    assert!(Bounds::new(11.5, 48.0, 11.8, 48.3).covers(&preimage), "{preimage:?}");
    assert_eq!(boxes(32632, munich, true), None);
    assert!(boxes(3857, munich, true).is_some());
    let around_the_pole = Bounds::new(-1e5, -2e5, 3e5, 1e5);
    assert_eq!(boxes(3413, around_the_pole, false), None);
}
