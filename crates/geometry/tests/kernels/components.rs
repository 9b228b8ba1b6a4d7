//! Connected components against a search that tests all pairs.

use kelir_geometry::{
    Bounds, Geometry, GeometryError, Metric, PairTester, Predicate, clusters_intersecting, clusters_within,
};

use crate::shapes::{Shapes, layer};

fn by_all_pairs(
    column: &[Option<Geometry>],
    mut is_linked: impl FnMut(usize, usize) -> bool,
) -> Vec<Option<u32>> {
    let rows = Vec::from_iter((0..column.len()).filter(|&row| column[row].is_some()));
    let mut clusters = vec![None; column.len()];
    let mut count = 0;
    for &start in &rows {
        if clusters[start].is_some() {
            continue;
        }
        clusters[start] = Some(count);
        let mut open = vec![start];
        while let Some(row) = open.pop() {
            for &other in &rows {
                if clusters[other].is_none() && is_linked(row, other) {
                    clusters[other] = Some(count);
                    open.push(other);
                }
            }
        }
        count += 1;
    }
    clusters
}

fn check(column: &[Option<Geometry>]) {
    let all = layer(column);
    let mut tester = PairTester::default();
    let expected =
        by_all_pairs(column, |i, j| tester.holds(Predicate::Intersects, (&all, i), (&all, j)).unwrap());
    assert_eq!(clusters_intersecting(layer(column), &|| false).unwrap(), expected);
    for distance in [0.0, 1.0, 2.5, 1e6] {
        let expected = by_all_pairs(column, |i, j| {
            tester.within(Metric::Planar, (&all, i), (&all, j), distance).unwrap()
        });
        assert_eq!(
            clusters_within(layer(column), distance, &|| false).unwrap(),
            expected,
            "within {distance}"
        );
    }
}

#[test]
fn points_with_duplicates_and_nulls() {
    let mut shapes = Shapes::seeded(30);
    let point = |row: usize| {
        let p = shapes.point_in(&Bounds::new(-40., -40., 40., 40.));
        if row.is_multiple_of(50) { None } else { Some(Geometry::point(p.x.round(), p.y.round())) }
    };
    check(&Vec::from_iter((0..1500).map(point)));
}

#[test]
fn shapes_of_all_kinds() {
    let mut shapes = Shapes::seeded(31);
    for rows in [0, 1, 8, 1200] {
        let mut column = Vec::new();
        for shape in shapes.column(rows) {
            let offset = shapes.point_in(&Bounds::new(0., 0., 200., 200.));
            column.push(shape.map(|shape| {
                shape.map_vertices(|mut vertex| {
                    vertex.x += offset.x.round();
                    vertex.y += offset.y.round();
                    vertex
                })
            }));
        }
        check(&column);
    }
}

#[test]
fn they_can_be_cancelled() {
    let squares = [0.0, 9.0].map(|x| Some(Geometry::rectangle(&Bounds::new(x, 0.0, x + 1.0, 1.0))));
    assert_eq!(clusters_intersecting(layer(&squares), &|| true), Err(GeometryError::Cancelled));
    assert_eq!(clusters_within(layer(&squares), 1.0, &|| true), Err(GeometryError::Cancelled));
}
