use std::collections::BTreeMap;
use std::sync::mpsc::channel;
use std::time::{Duration, SystemTime};

use kelir_geometry::Geometry;
use kelir_stream::{
    Authorizations, Bounds, Change, Feature, LayerOptions, LiveLayer, Message, SpatialIndex, Value,
};
use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};

const MINUTE: i64 = 60_000_000;

fn ids(features: Vec<std::sync::Arc<Feature>>) -> Vec<String> {
    let mut ids: Vec<_> = features.iter().map(|feature| feature.id().to_owned()).collect();
    ids.sort();
    ids
}

fn everything(layer: &LiveLayer) -> Vec<String> {
    ids(layer.within(&Bounds::new(-1e9, -1e9, 1e9, 1e9)))
}

fn some_box(random: &mut StdRng) -> Bounds {
    let [x, y] = [(); 2].map(|()| f64::from(random.random_range(-20..20)) / 2.0);
    let size = [0.0, 0.0, 0.5, 1.0, 7.0][random.random_range(0..5)];
    Bounds::new(x, y, x + size, y + size)
}

#[test]
fn both_indexes_find_what_a_scan_finds() {
    for (seed, index) in (0..20).zip([SpatialIndex::Grid(1.0), SpatialIndex::Tree].into_iter().cycle()) {
        let layer = LiveLayer::new(LayerOptions::default().with_index(index).with_index_on("kind")).unwrap();
        let mut random = StdRng::seed_from_u64(seed);
        let mut oracle = BTreeMap::new();
        for _ in 0..1500 {
            let id = random.random_range(0..200).to_string();
            let bounds = some_box(&mut random);
            let kind = random.random_range(0..5);
            let message = match random.random_range(0..500) {
                0 => (oracle.clear(), Message::Clear(None)).1,
                1..80 => (oracle.remove(&id), Message::Delete(id.into(), None)).1,
                80..100 => {
                    (
                        oracle.insert(id.clone(), (Bounds::EMPTY, kind)),
                        Message::Upsert(Feature::new(id).with("kind", kind)),
                    )
                        .1
                }
                _ => {
                    oracle.insert(id.clone(), (bounds, kind));
                    Message::Upsert(
                        Feature::new(id)
                            .with("kind", kind)
                            .with_wkb(&Geometry::rectangle(&bounds).to_wkb())
                            .unwrap(),
                    )
                }
            };
            layer.apply([message]).unwrap();
            let window = some_box(&mut random);
            let wanted = |holds: &dyn Fn(&(Bounds, i32)) -> bool| {
                Vec::from_iter(oracle.iter().filter(|(_, own)| holds(own)).map(|(id, _)| id.clone()))
            };
            assert_eq!(
                ids(layer.within(&window)),
                wanted(&|(own, _)| own.intersects(&window)),
                "seed {seed}"
            );
            assert_eq!(
                ids(layer.find("kind", &kind.into())),
                wanted(&|(_, own)| *own == kind),
                "seed {seed}"
            );
            assert_eq!(layer.count(), oracle.len());
        }
    }
}

#[test]
fn in_event_time_the_order_of_arrival_does_not_matter() {
    for seed in 0..50 {
        let mut random = StdRng::seed_from_u64(seed);
        let mut oracle = BTreeMap::new();
        let mut messages = Vec::new();
        for time in 0..100 {
            let id = random.random_range(0..10).to_string();
            messages.push(match random.random_range(0..30) {
                0 => (oracle.clear(), Message::Clear(Some(time))).1,
                1..9 => (oracle.remove(&id), Message::Delete(id.into(), Some(time))).1,
                _ => {
                    (
                        oracle.insert(id.clone(), time),
                        Message::Upsert(Feature::new(id).at(0.0, 0.0).with_time(time)),
                    )
                        .1
                }
            });
        }
        messages.shuffle(&mut random);
        let layer = LiveLayer::new(LayerOptions::default().by_event_time()).unwrap();
        layer.apply(messages).unwrap();
        let held =
            everything(&layer).into_iter().map(|id| (id.clone(), layer.get(&id).unwrap().time().unwrap()));
        assert_eq!(held.collect::<BTreeMap<_, _>>(), oracle, "seed {seed}");
        assert!(
            layer
                .apply([Message::Upsert(Feature::new("x"))])
                .unwrap_err()
                .to_string()
                .contains("no event time")
        );
    }
}

#[test]
fn old_features_expire_and_listeners_hear_of_it() {
    let layer = LiveLayer::new(LayerOptions::default().by_event_time().with_expiry(Duration::from_secs(600)))
        .unwrap();
    let (sender, heard) = channel();
    layer.on_change(move |change| {
        let (what, feature) = match change {
            Change::Updated(feature) => ("updated", feature),
            Change::Expired(feature) => ("expired", feature),
            Change::Removed(feature) => ("removed", feature),
            other => panic!("{other:?}"),
        };
        sender.send(format!("{what} {}", feature.id())).unwrap();
    });
    let at =
        |id: &str, minutes: i64| Message::Upsert(Feature::new(id).at(0.0, 0.0).with_time(minutes * MINUTE));
    layer
        .apply([
            at("a", 0),
            at("b", 1),
            at("c", 2),
            at("a", 8),
            Message::Delete("c".into(), Some(3 * MINUTE)),
        ])
        .unwrap();
    layer.apply([at("d", 15)]).unwrap();
    assert_eq!(everything(&layer), ["a", "d"]);
    assert_eq!(heard.try_iter().skip(4).collect::<Vec<_>>(), ["removed c", "updated d", "expired b"]);

    // A clock that is wrong by years ages the others only as far as the present.
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs() as i64 / 60;
    layer.apply([at("e", now), at("f", 2 * now)]).unwrap();
    assert_eq!(everything(&layer), ["e", "f"]);
}

#[test]
fn by_arrival_a_feature_expires_by_the_clock() {
    let layer = LiveLayer::new(LayerOptions::default().with_expiry(Duration::from_millis(20))).unwrap();
    layer.apply([Message::Upsert(Feature::new("a"))]).unwrap();
    std::thread::sleep(Duration::from_millis(25));
    assert_eq!((layer.count(), layer.changes()), (0, 2));
}

#[test]
fn labels_hide_features() {
    let reader = Authorizations::new(["a", "c", "x y", "q\"r"]);
    let seen = ["", "a", "a&(b|c)", "(a)", "b|(a&c)|d", "\"x y\"&a", r#""q\"r""#];
    let hidden = [
        "b", "a&b", "A", "a&", "|a", "a c", "(a", "a)", "()", "a&c|b", "a&&c", "\"\"", "\"a", "!b", " a", "é",
    ];
    let deep = format!("{}a{}", "(".repeat(100_000), ")".repeat(100_000));
    assert!(seen.iter().all(|label| reader.allow(label)));
    assert_eq!(hidden.iter().chain([&&*deep]).find(|label| reader.allow(label)), None);

    let layer = LiveLayer::new(LayerOptions::default().with_authorizations(reader)).unwrap();
    let labelled = |id: &str, label: &str| {
        Message::Upsert(Feature::new(id).at(0.0, 0.0).with_visibility(label).with("n", 1))
    };
    layer.apply([labelled("1", "a"), labelled("2", "b"), labelled("3", "a"), labelled("3", "a&b")]).unwrap();
    assert_eq!((everything(&layer), layer.find("n", &Value::Integer(1)).len()), (vec!["1".to_owned()], 1));
}
