//! K-means against its definition: each point is nearest to the mean of its own cluster.

use kelir_geometry::{Bounds, Geometry, GeometryError, WeightedPoint, Xy, kmeans};

use crate::shapes::Shapes;

fn mean(points: &[Xy], clusters: &[usize], cluster: usize) -> Xy {
    let members = Vec::from_iter((0..points.len()).filter(|&i| clusters[i] == cluster).map(|i| points[i]));
    let count = members.len() as f64;
    Xy::new(members.iter().map(|p| p.x / count).sum(), members.iter().map(|p| p.y / count).sum())
}

#[test]
fn each_point_is_nearest_to_its_own_mean_and_within_the_radius() {
    let mut shapes = Shapes::seeded(32);
    let points = Vec::from_iter((0..9000).map(|_| shapes.point_in(&Bounds::new(10., 10., 110., 60.))));
    let weighted = Vec::from_iter(
        points.iter().map(|p| WeightedPoint::of(&Geometry::point(p.x, p.y)).unwrap().unwrap()),
    );
    for (k, max_radius) in [(1, None), (2, None), (7, None), (60, None), (1, Some(9.0))] {
        let clusters = kmeans(&weighted, k, max_radius, &|| false).unwrap();
        let count = clusters.iter().max().unwrap() + 1;
        assert!(count == k || max_radius.is_some());
        let means = Vec::from_iter((0..count).map(|cluster| mean(&points, &clusters, cluster)));
        for (point, &cluster) in points.iter().zip(&clusters) {
            let own = point.distance(means[cluster]);
            assert!(means.iter().all(|&other| own <= point.distance(other) + 1e-9), "{point:?} among {k}");
            assert!(max_radius.is_none_or(|radius| own <= radius + 1e-9), "{point:?} is {own} from its mean");
        }
    }
}

#[test]
fn it_can_be_cancelled() {
    let points = [0.0, 1.0, 5.0].map(|x| WeightedPoint::of(&Geometry::point(x, 0.0)).unwrap().unwrap());
    assert_eq!(kmeans(&points, 2, None, &|| true), Err(GeometryError::Cancelled));
}
