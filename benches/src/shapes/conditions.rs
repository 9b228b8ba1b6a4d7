//! The SQL of filters and join conditions. The filtered table is `b`, and the outer side of a join is `a`.

use std::f64::consts::{FRAC_PI_4, PI};

use super::choices::{Choices, Filter, Key, Metric, Predicate};
use super::layers::{CLASSES, Dataset, INT8_OFFSET, KEYS, KINDS, Layer, MAX_AMOUNT, UUID_FACTOR};

/// Between a degree of latitude and one of longitude, where the rows are.
const METRES_PER_DEGREE: f64 = 90_000.0;
/// About the share of a layer's rows in one square degree around a typical row.
const DENSITY: f64 = 0.025;
/// In degrees.
const MAX_JOIN_DISTANCE: f64 = 0.3;

impl Key {
    pub fn column(self) -> &'static str {
        match self {
            Key::Int4 => "code",
            Key::Int8 => "account",
            Key::Uuid => "uid",
            Key::Text => "name",
            Key::Enum => "kind",
        }
    }

    fn literal(self, key: u64) -> String {
        match self {
            Key::Int4 => key.to_string(),
            Key::Int8 => (key + INT8_OFFSET).to_string(),
            Key::Uuid => format!("'{:08x}-0000-4000-8000-{key:012x}'", key * UUID_FACTOR % (1 << 32)),
            Key::Text => format!("'Name-{key}'"),
            Key::Enum => format!("'k{}'", key % KINDS),
        }
    }

    /// The key of `a` and that of `b`, with the cast that a file's text needs.
    pub fn operands(self, outer: &Layer) -> (String, String) {
        let a = format!("a.{}", self.column());
        let b = format!("b.{}", self.column());
        match self {
            Key::Uuid if outer.is_file() => (a + "::uuid", b),
            Key::Enum if outer.is_file() => (a, b + "::text"),
            _ => (a, b),
        }
    }
}

impl Metric {
    fn within(self, a: &str, b: &str, degrees: f64) -> String {
        let metres = degrees * METRES_PER_DEGREE;
        match self {
            Metric::Planar => format!("ST_DWithin({a}, {b}, {degrees:.6})"),
            Metric::Sphere => format!("ST_DWithin({a}::geography, {b}::geography, {metres:.1}, false)"),
            Metric::Spheroid => format!("ST_DWithin({a}::geography, {b}::geography, {metres:.1})"),
        }
    }

    /// Compares the distance of `a` and `b` in kilometres.
    fn scaled_distance(self, degrees: f64) -> String {
        let distance = match self {
            Metric::Planar => "ST_Distance(a.geom, b.geom) * 90",
            Metric::Sphere => "ST_DistanceSphere(a.geom, b.geom) / 1000",
            Metric::Spheroid => "ST_Distance(a.geom::geography, b.geom::geography) / 1000",
        };
        format!("{distance} < {:.4}", degrees * METRES_PER_DEGREE / 1e3)
    }

    /// The sort key that puts the rows of `b` nearest to `origin` first.
    pub fn nearest_to(self, origin: &str) -> String {
        match self {
            Metric::Planar => format!("b.geom <-> {origin}"),
            Metric::Sphere => format!("b.geom::geography <-> {origin}::geography"),
            Metric::Spheroid => format!("ST_Distance(b.geom::geography, {origin}::geography)"),
        }
    }
}

/// A longitude and latitude in or near a cluster.
fn place(dataset: &Dataset, choices: &mut Choices) -> (f64, f64) {
    let (x, y) = choices.pick(&dataset.clusters);
    (x + choices.uniform(-0.4, 0.4), y + choices.uniform(-0.4, 0.4))
}

pub fn point(dataset: &Dataset, choices: &mut Choices) -> String {
    let (x, y) = place(dataset, choices);
    format!("ST_SetSRID(ST_MakePoint({x:.4}, {y:.4}), 4326)")
}

fn web_mercator(longitude: f64, latitude: f64) -> (f64, f64) {
    const RADIUS: f64 = 6_378_137.0;
    (RADIUS * longitude.to_radians(), RADIUS * (FRAC_PI_4 + latitude.to_radians() / 2.0).tan().ln())
}

fn window(is_projected: bool, dataset: &Dataset, choices: &mut Choices) -> String {
    let (x, y) = place(dataset, choices);
    let reach = choices.log_uniform(0.03, 1.5);
    if !is_projected {
        let sides = format!("{:.4}, {:.4}, {:.4}, {:.4}", x - reach, y - reach, x + reach, y + reach);
        return format!("ST_Intersects(b.geom, ST_MakeEnvelope({sides}, 4326))");
    }
    let (west, south) = web_mercator(x - reach, y - reach);
    let (east, north) = web_mercator(x + reach, y + reach);
    let envelope = format!("ST_MakeEnvelope({west:.0}, {south:.0}, {east:.0}, {north:.0}, 3857)");
    if choices.chance(0.7) {
        format!("ST_Intersects(ST_Transform(b.geom, 3857), {envelope})")
    } else {
        format!("ST_Intersects(b.geom, ST_Transform({envelope}, 4326))")
    }
}

fn range(choices: &mut Choices) -> String {
    if choices.chance(0.5) {
        let first = 1 + choices.below(10);
        let last = first + choices.below(3);
        return format!("b.ts >= '2025-{first:02}-10' AND b.ts < '2025-{last:02}-15'");
    }
    let width = MAX_AMOUNT * choices.log_uniform(0.001, 0.5);
    let start = choices.uniform(0.0, MAX_AMOUNT - width);
    format!("b.amount BETWEEN {start:.0} AND {:.0}", start + width)
}

fn in_list(choices: &mut Choices) -> String {
    let key: Key = choices.draw();
    let length = if key == Key::Enum { 3 } else { choices.log_uniform(3.0, 1000.0) as usize };
    let literals: Vec<_> = (0..length).map(|_| key.literal(choices.below(KEYS / 10))).collect();
    format!("b.{} IN ({})", key.column(), literals.join(", "))
}

fn day(choices: &mut Choices) -> String {
    let day = format!("'2025-{:02}-{:02}'", 1 + choices.below(12), 1 + choices.below(28));
    format!("{} = {day}", choices.pick(&["b.ts::date", "date_trunc('day', b.ts)"]))
}

/// A key that is frequent enough to be in most tables.
fn frequent_key(choices: &mut Choices) -> u64 {
    choices.log_uniform(1.0, 300.0) as u64 - 1
}

pub fn filter(filter: Filter, dataset: &Dataset, choices: &mut Choices) -> Option<String> {
    Some(match filter {
        Filter::None => return None,
        Filter::Equality => {
            let key: Key = choices.draw();
            format!("b.{} = {}", key.column(), key.literal(frequent_key(choices)))
        }
        Filter::Range => range(choices),
        Filter::InList => in_list(choices),
        Filter::Day => day(choices),
        Filter::JsonKey => format!("b.tags ->> 'class' = 'c{}'", choices.below(CLASSES)),
        Filter::Lower => format!("lower(b.name) = 'name-{}'", frequent_key(choices)),
        Filter::Window => window(false, dataset, choices),
        Filter::ProjectedWindow => window(true, dataset, choices),
        Filter::Radius => {
            let metric: Metric = choices.draw();
            let centre = point(dataset, choices);
            metric.within("b.geom", &centre, choices.log_uniform(0.03, 1.0))
        }
    })
}

pub fn join(predicate: Predicate, outer: &Layer, inner: &Layer, choices: &mut Choices) -> String {
    // The distance follows from the number of pairs, so that no join explodes.
    let pairs = choices.log_uniform(3e3, 3e5);
    let area = pairs / (DENSITY * outer.rows as f64 * inner.rows as f64);
    let degrees = (area / PI).sqrt().min(MAX_JOIN_DISTANCE);
    let larger_first = if outer.radius() >= inner.radius() { "a.geom, b.geom" } else { "b.geom, a.geom" };
    match predicate {
        Predicate::Intersects => "ST_Intersects(a.geom, b.geom)".to_owned(),
        Predicate::Contains => format!("ST_Contains({larger_first})"),
        Predicate::WithinDistance => choices.draw::<Metric>().within("a.geom", "b.geom", degrees),
        Predicate::Either => {
            let metric: Metric = choices.draw();
            let first = if outer.polygons.is_some() {
                "ST_Intersects(a.geom, b.geom)".to_owned()
            } else {
                metric.within("a.geom", "b.geom", degrees)
            };
            format!("({first} OR {})", metric.within("a.dest", "b.geom", degrees))
        }
        Predicate::Relate => {
            format!("ST_Relate({larger_first}, '{}')", choices.pick(&["T********", "T*****FF*"]))
        }
        Predicate::ScaledDistance => choices.draw::<Metric>().scaled_distance(degrees),
        Predicate::EqualKeys => {
            let key: Key = choices.draw();
            let (a, b) = key.operands(outer);
            if key == Key::Enum {
                // On its own, a key with so few values would pair nearly everything.
                format!("{a} = {b} AND {}", Metric::Planar.within("a.geom", "b.geom", degrees))
            } else {
                format!("{a} = {b}")
            }
        }
    }
}
