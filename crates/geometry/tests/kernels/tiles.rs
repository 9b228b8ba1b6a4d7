use kelir_geometry::Bounds;
use kelir_geometry::tiling::Tiling;
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

/// On a coarse lattice, so that many sides are equal and many boxes only touch.
fn boxes(random: &mut StdRng, count: usize) -> Vec<Bounds> {
    let one = |_| {
        let [x, y] = [(); 2].map(|()| f64::from(random.random_range(0..30)));
        let size = [0.0, 0.0, 1.0, 2.0, 40.0, f64::INFINITY, -1.0][random.random_range(0..7)];
        if size < 0.0 { Bounds::EMPTY } else { Bounds::new(x, y, x + size, y + size) }
    };
    (0..count).map(one).collect()
}

#[test]
fn a_box_visits_just_the_tiles_whose_extent_it_meets() {
    for seed in 0..200 {
        let mut random = StdRng::seed_from_u64(seed);
        let home = boxes(&mut random, 100);
        let wanted = random.random_range(1..40);
        let mut tiling =
            Tiling::new(home.iter().take(seed as usize).map(|one| (*one, 1.0)).collect(), wanted);
        home.iter().for_each(|one| tiling.extend(tiling.home_of(one), one));
        assert_eq!(Tiling::from_numbers(&tiling.to_numbers()).as_ref(), Some(&tiling));
        for visitor in boxes(&mut random, 50) {
            let mut visited = Vec::new();
            tiling.each_visited(&visitor, |tile| visited.push(tile));
            let meets =
                |other: &Bounds| !other.is_empty() && !visitor.is_empty() && other.intersects(&visitor);
            assert_eq!(
                visited,
                Vec::from_iter((0..tiling.tiles()).filter(|&tile| meets(tiling.extent(tile))))
            );
            assert!(home.iter().filter(|one| meets(one)).all(|one| visited.contains(&tiling.home_of(one))));
        }
    }
}
