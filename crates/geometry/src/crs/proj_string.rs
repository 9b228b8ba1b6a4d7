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
