use std::collections::BTreeSet;
use std::sync::mpsc::{Sender, channel};
use std::time::Duration;

use kelir_core::{Context, Result, Wait};
use kelir_geometry::{Metric, Xy};
use kelir_stream::{Authorizations, Columns, Continuous, Counts, Feature, Message, Sink};
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

const SECOND: i64 = 1_000_000;

struct Collected(Sender<Feature>);

impl Sink for Collected {
    fn write(&mut self, _: &Columns, messages: &[Message]) -> Result<()> {
        for message in messages {
            let Message::Upsert(feature) = message else { panic!("{message:?}") };
            self.0.send(feature.clone()).unwrap();
        }
        Ok(())
    }
}

fn run(query: &Continuous, features: Vec<Feature>) -> Result<(Vec<Feature>, Counts)> {
    let (sender, results) = channel();
    let mut run = query.start(&Columns::default())?;
    let mut sink = Collected(sender);
    run.add(&Context::new(), features, &mut sink).wait()?;
    let counts = run.finish(&mut sink)?;
    Ok((results.try_iter().collect(), counts))
}

/// Around `(x, y)`, a second apart, each up to 40 seconds late. Ids and times repeat.
fn records(random: &mut StdRng, (x, y, spread): (f64, f64, f64), count: i64) -> Vec<(i32, i64, Xy)> {
    let record = |i: i64| {
        let [dx, dy] = [(); 2].map(|()| random.random_range(-spread..spread));
        let at = if y.abs() == 90.0 {
            Xy::new(dx / spread * 180.0, y - dy.abs().copysign(y))
        } else {
            Xy::new(x + dx, y + dy)
        };
        (random.random_range(0..12), (i - random.random_range(0..40)) * SECOND, at)
    };
    (0..count).map(record).collect()
}

fn features(records: &[(i32, i64, Xy)]) -> Vec<Feature> {
    records
        .iter()
        .map(|(id, time, at)| Feature::new(id.to_string()).with_time(*time).at(at.x, at.y))
        .collect()
}

/// The origin, the antimeridian and the poles lie on the borders of cells at every level.
#[test]
fn each_pair_once_across_borders_and_out_of_order() {
    let places = [(0.0, 0.0), (180.0, 45.0), (-180.0, -67.5), (0.0, 90.0), (0.0, -90.0), (22.5, 84.375)];
    for (seed, ((x, y), metres)) in
        places.into_iter().flat_map(|place| [500.0, 40_000.0, 3e6].map(|metres| (place, metres))).enumerate()
    {
        let spread = (metres / 111_000.0 * 3.0f64).min(5.0);
        let all = records(&mut StdRng::seed_from_u64(seed as u64), (x, y, spread), 500);
        let query = Continuous::proximity(metres, Duration::from_secs(20))
            .unwrap()
            .with_lateness(Duration::from_secs(30));

        let is_on_time = |i: &usize| all[..*i].iter().all(|earlier| earlier.1 - all[*i].1 <= 30 * SECOND);
        let admitted: Vec<_> = (0..all.len()).filter(is_on_time).collect();
        let mut expected = BTreeSet::new();
        for (n, &i) in admitted.iter().enumerate() {
            for &j in &admitted[n + 1..] {
                let (a, early, from) = all[i];
                let (b, late, to) = all[j];
                if a != b
                    && (early - late).abs() <= 20 * SECOND
                    && Metric::Sphere.between(from, to).unwrap() <= metres
                {
                    expected.insert(format!("0:{}+0:{}", i + 1, j + 1));
                }
            }
        }
        let (pairs, counts) = run(&query, features(&all)).unwrap();
        assert!(expected.len() > 100 && counts.late > 0, "seed {seed}");
        assert_eq!(
            (pairs.len(), counts.late as usize),
            (expected.len(), all.len() - admitted.len()),
            "seed {seed}"
        );
        assert_eq!(
            pairs.iter().map(|pair| pair.id().to_owned()).collect::<BTreeSet<_>>(),
            expected,
            "seed {seed}"
        );
    }
}

#[test]
fn the_state_does_not_grow_with_the_stream() {
    let query = Continuous::proximity(500.0, Duration::from_secs(20)).unwrap();
    let held = |count| {
        run(&query, features(&records(&mut StdRng::seed_from_u64(1), (0.0, 0.0, 5.0), count)))
            .unwrap()
            .1
            .max_held
    };
    assert!(held(2000) > 50 && held(20_000) <= 90);
}

#[test]
fn a_pair_says_all_of_both_and_needs_both_labels() {
    let query = Continuous::proximity(500.0, Duration::from_secs(20))
        .unwrap()
        .with_authorizations(Authorizations::new(["a", "b"]));
    let at = |id: &str, x, label: &str| Feature::new(id).with_time(SECOND).at(x, 0.0).with_visibility(label);
    let (pairs, counts) =
        run(&query, vec![at("y", 179.999, "a"), at("x", -179.999, "b|c"), at("z", 180.0, "c")]).unwrap();
    let [pair] = &pairs[..] else { panic!("{pairs:?}") };
    let shown =
        ["id_a", "time_a", "id_b", "distance"].map(|name| format!("{:.6}", pair.get(name).to_string()));
    assert_eq!(
        (shown.join(" "), pair.visibility(), counts.hidden),
        ("x 1970-0 y 222.39".into(), Some("(a)&(b|c)"), 1)
    );
    let line = kelir_geometry::Geometry::from_wkb(pair.wkb().unwrap()).unwrap().to_string();
    assert_eq!(line, "MULTILINESTRING((-179.999 0,-180 0),(180 0,179.999 0))");

    let error = run(&query, vec![Feature::new("a").with_time(0).at(0.0, 91.0)]).unwrap_err().to_string();
    assert!(error.contains("record 1 (id a)") && error.contains("latitude"), "{error}");
}
