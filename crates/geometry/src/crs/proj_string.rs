//! A CRS in PROJ's notation, such as `+proj=aeqd +lat_0=41 +lon_0=-101 +datum=WGS84`.

const DATUM_KEYS: [&str; 10] = ["datum", "ellps", "a", "b", "rf", "f", "R", "towgs84", "nadgrids", "pm"];
const UNIT_KEYS: [&str; 2] = ["units", "to_meter"];
/// These have no effect on x and y.
const IGNORED_KEYS: [&str; 6] = ["no_defs", "wktext", "type", "vunits", "geoidgrids", "title"];
/// `proj4rs` passes over a parameter that it does not know, so it gets only these.
const COMMON_KEYS: [&str; 18] = [
    "proj", "lat_0", "lat_1", "lat_2", "lat_ts", "lon_0", "lonc", "alpha", "gamma", "k", "k_0", "x_0", "y_0",
    "zone", "south", "h", "sweep", "axis",
];

/// The prime meridians that have a name, in degrees, minutes and seconds east of Greenwich.
const MERIDIANS: [(&str, [f64; 3]); 14] = [
    ("greenwich", [0.0, 0.0, 0.0]),
    ("lisbon", [-9.0, -7.0, -54.862]),
    ("paris", [2.0, 20.0, 14.025]),
    ("bogota", [-74.0, -4.0, -51.3]),
    ("madrid", [-3.0, -41.0, -16.58]),
    ("rome", [12.0, 27.0, 8.4]),
    ("bern", [7.0, 26.0, 22.5]),
    ("jakarta", [106.0, 48.0, 27.79]),
    ("ferro", [-17.0, -40.0, 0.0]),
    ("brussels", [4.0, 22.0, 4.71]),
    ("stockholm", [18.0, 3.0, 29.8]),
    ("athens", [23.0, 42.0, 58.815]),
    ("oslo", [10.0, 43.0, 22.5]),
    ("copenhagen", [12.0, 34.0, 40.35]),
];

/// The value of `+pm` in degrees.
pub(super) fn meridian_degrees(value: &str) -> Option<f64> {
    match MERIDIANS.iter().find(|(name, _)| *name == value) {
        Some((_, [degrees, minutes, seconds])) => Some(degrees + minutes / 60.0 + seconds / 3600.0),
        None => value.parse().ok().filter(|degrees: &f64| degrees.is_finite()),
    }
}

/// The parameters, each as `key=value` or a bare `key`, by what they define.
#[derive(Default)]
pub(super) struct ProjString {
    projection: Vec<String>,
    datum: Vec<String>,
    unit: Vec<String>,
}

fn key_of(parameter: &str) -> &str {
    parameter.split_once('=').map_or(parameter, |(key, _)| key)
}

fn spelled(groups: &[&[String]]) -> String {
    groups.concat().iter().map(|parameter| format!("+{parameter}")).collect::<Vec<_>>().join(" ")
}

impl ProjString {
    /// `None` if `text` is in another notation.
    pub fn parse(text: &str) -> Option<Self> {
        if !(text.starts_with('+') || text.starts_with("proj=")) || text.contains('"') {
            return None;
        }
        let mut parsed = Self::default();
        for parameter in text.split_whitespace().map(|word| word.trim_start_matches('+')) {
            let group = match key_of(parameter) {
                key if IGNORED_KEYS.contains(&key) => continue,
                key if DATUM_KEYS.contains(&key) => &mut parsed.datum,
                key if UNIT_KEYS.contains(&key) => &mut parsed.unit,
                _ => &mut parsed.projection,
            };
            group.push(parameter.to_owned());
        }
        parsed.complete_tangent_cone();
        Some(parsed)
    }

    fn value(&self, key: &str) -> Option<&str> {
        self.projection.iter().find_map(|parameter| parameter.strip_prefix(key)?.strip_prefix('='))
    }

    /// In PROJ, a Lambert cone with an origin and one standard parallel touches there. Without an origin, both that and
    /// the second parallel are the equator.
    fn complete_tangent_cone(&mut self) {
        if self.value("proj") != Some("lcc") || self.value("lat_2").is_some() {
            return;
        }
        if self.value("lat_0").is_none() {
            self.projection.extend(["lat_0=0".to_owned(), "lat_2=0".to_owned()]);
            return;
        }
        let parallel = self.value("lat_1").unwrap_or("0").to_owned();
        self.projection.push(format!("lat_2={parallel}"));
    }

    /// Removes a parameter of the datum, and returns its value.
    pub fn take_from_datum(&mut self, key: &str) -> Option<String> {
        let position = self.datum.iter().position(|parameter| key_of(parameter) == key)?;
        Some(self.datum.remove(position).split_once('=')?.1.to_owned())
    }

    pub fn is_geographic(&self) -> bool {
        matches!(self.value("proj"), Some("longlat" | "lonlat" | "latlong" | "latlon"))
    }

    /// Whether it projects onto a plane, with no parameter that `proj4rs` could overlook.
    pub fn suits_proj4rs(&self) -> bool {
        !matches!(self.value("proj"), None | Some("geocent" | "cart"))
            && !self.is_geographic()
            && self.projection.iter().all(|parameter| COMMON_KEYS.contains(&key_of(parameter)))
    }

    pub fn whole(&self) -> String {
        spelled(&[&self.projection, &self.datum, &self.unit])
    }

    /// Degrees on its datum.
    pub fn geographic(&self) -> String {
        format!("+proj=longlat {}", spelled(&[&self.datum]))
    }

    pub fn without_datum(&self) -> String {
        spelled(&[&self.projection, &self.unit])
    }

    /// Its datum and unit under a projection that `proj-wkt` knows, so that the library can read those two.
    pub fn stand_in(&self) -> String {
        format!("+proj=tmerc {}", spelled(&[&self.datum, &self.unit]))
    }

    /// What PROJ calls a method that has no name at EPSG, such as `PROJ moll lon_0=10`.
    pub fn method_name(&self) -> Option<String> {
        let mut words = vec!["PROJ", self.value("proj")?];
        words.extend(self.projection.iter().map(String::as_str).filter(|word| key_of(word) != "proj"));
        Some(words.join(" "))
    }
}
