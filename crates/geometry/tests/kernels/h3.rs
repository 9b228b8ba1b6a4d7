//! Filling and merging H3 cells, against a test of every cell on the globe.

use kelir_geometry::h3::{self, CellIndex, Resolution};
use kelir_geometry::{Bounds, Geometry, Predicate, Shape};

use crate::shapes::Shapes;

fn all_cells(resolution: Resolution) -> Vec<CellIndex> {
    h3::descendants(&Vec::from_iter(CellIndex::base_cells()), resolution).unwrap()
}

fn shape(geometry: &Geometry) -> Shape {
    Shape::from_wkb(&geometry.to_wkb()).unwrap()
}

#[test]
fn a_polygon_gets_the_cells_whose_centres_it_holds() {
    let mut shapes = Shapes::seeded(33);
    let mut polygons = vec![
        Geometry::rectangle(&Bounds::new(10.0, 70.0, 180.0, 90.0)),
        Geometry::rectangle(&Bounds::new(-180.0, -90.0, -100.0, 5.0)),
    ];
    for _ in 0..20 {
        let centre = shapes.point_in(&Bounds::new(-140., -55., 140., 55.));
        polygons.push(shapes.star(centre, 30.0, 40));
    }
    let cells = all_cells(Resolution::Three);
    let centres = Vec::from_iter(cells.iter().map(|&cell| shape(&h3::centre(cell))));
    for polygon in polygons {
        let area = shape(&polygon);
        let inside = (0..cells.len()).filter(|&i| Predicate::Intersects.holds(&area, &centres[i]));
        let expected = Vec::from_iter(inside.map(|i| cells[i]));
        let mut found = h3::cells_in(&polygon.body, Resolution::Three).unwrap();
        found.sort();
        assert_eq!(found, expected);
    }
}

#[test]
fn the_boundaries_of_all_cells_tile_the_map() {
    for resolution in [Resolution::Zero, Resolution::One, Resolution::Two] {
        let area: f64 = all_cells(resolution).into_iter().map(|cell| h3::boundary(cell).body.area()).sum();
        assert!((area - 360.0 * 180.0).abs() < 1e-6, "{area} at resolution {resolution}");
    }
}

#[test]
fn an_outline_has_the_area_of_its_cells() {
    let mut shapes = Shapes::seeded(34);
    let pentagon = h3::parse_cell("8009fffffffffff").unwrap();
    for resolution in [Resolution::Three, Resolution::Four] {
        let disk = h3::disk(h3::centre_child(pentagon, resolution).unwrap(), 8).unwrap();
        let mut cells = Vec::from_iter(disk.into_iter().map(|(cell, _)| cell));
        cells.retain(|_| shapes.point_in(&Bounds::new(0., 0., 1., 1.)).x < 0.6);
        let expected: f64 = cells.iter().map(|&cell| h3::boundary(cell).body.area()).sum();
        let area = h3::outline(&cells).unwrap().body.area();
        assert!((area - expected).abs() < 1e-9 * expected, "{area} and {expected}");
    }
}
