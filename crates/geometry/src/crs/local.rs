//! A row of a PostGIS server's `spatial_ref_sys`, which may give any number to any system.

use std::sync::Arc;

use super::Crs;
use super::system::System;
use super::wkt::interpret;

/// `wkt` without the code of the whole system. Such rows often start as a copy of another and keep its code.
fn without_code(wkt: &str) -> String {
    let mut kept = String::new();
    let mut item_start = 0;
    let mut depth = 0;
    let mut is_quoted = false;
    for character in wkt.chars() {
        kept.push(character);
        match character {
            '"' => is_quoted = !is_quoted,
            _ if is_quoted => {}
            ',' if depth == 1 => item_start = kept.len() - 1,
            '[' | '(' => depth += 1,
            ']' | ')' => {
                depth -= 1;
                let keyword = kept[item_start..].split(['[', '(']).next().unwrap_or_default();
                if depth == 1 && matches!(keyword.trim_start_matches(',').trim(), "AUTHORITY" | "ID") {
                    kept.truncate(item_start);
                }
            }
            _ => {}
        }
    }
    kept
}

impl Crs {
    /// The system of a row of `spatial_ref_sys`, where `name` is `auth_name:auth_srid`.
    ///
    /// As in PostGIS, the first that can be used counts: the name, then `srtext`, then `proj4text`.
    #[doc(hidden)]
    pub fn of_server_row(srid: i32, name: &str, srtext: &str, proj4text: &str) -> Self {
        let local = |system: Crs| Crs::Local { srid, system: Arc::new(system) };
        if let Some(named) = Self::named(name).filter(|named| named.to_wkt().is_some()) {
            return if named.srid() == Some(srid) { named } else { local(named) };
        }
        // WKT1 cannot say that a sphere takes the degrees of WGS 84 unchanged, as that of 900913 does.
        let srtext = if proj4text.contains("+nadgrids=@null") { "" } else { srtext };
        let texts = [without_code(srtext.trim()), proj4text.trim().to_owned()];
        let defined: Vec<Crs> =
            texts.into_iter().filter(|text| !text.is_empty()).map(|text| Crs::Defined(text.into())).collect();
        let usable = defined.iter().find(|system| System::of(system).is_ok());
        usable.or(defined.first()).cloned().map_or(Crs::Srid(srid), local)
    }

    /// The same system without a number that only one server knows.
    pub fn portable(&self) -> &Crs {
        match self {
            Crs::Local { system, .. } => system,
            other => other,
        }
    }

    /// Whether the two define the same coordinates, whatever their numbers and notations.
    #[doc(hidden)]
    pub fn is_equivalent(&self, other: &Crs) -> bool {
        let meaning = |crs: &Crs| match crs.portable() {
            Crs::Defined(text) => interpret(text).ok(),
            numbered => interpret(&numbered.to_wkt()?).ok(),
        };
        self.portable() == other.portable()
            || meaning(self).zip(meaning(other)).is_some_and(|(a, b)| a.semantically_equivalent(&b))
    }
}
