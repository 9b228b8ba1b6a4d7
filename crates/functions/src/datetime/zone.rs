//! Time zones, and `timezone`, which is the function of `AT TIME ZONE`.

use std::collections::HashMap;
use std::sync::LazyLock;

use chrono::{DateTime, MappedLocalTime, NaiveDateTime, Offset, TimeZone};
use chrono_tz::{TZ_VARIANTS, Tz};
use datafusion_common::Result;

use super::calendar::{
    CivilDate, DAY, HOUR, MINUTE, SECOND, checked_timestamp, is_finite, is_leap_year, iso_weekday, split,
    year_start,
};
use super::cursor::Cursor;
use crate::declare::{Function, Interval, Timestamp, TimestampTz, function};
use crate::error::invalid_argument;

/// The last year for which `chrono-tz` lists the changes to and from summer time.
const MAX_LISTED_YEAR: i64 = 2099;
/// A year before any zone left its local mean time.
const MIN_LISTED_YEAR: i64 = 1700;

/// Minutes east of UTC, and the abbreviations that mean this in PostgreSQL's default set.
const ABBREVIATIONS: [(i64, &str); 34] = [
    (-600, "hst"),
    (-540, "akst"),
    (-480, "akdt pst"),
    (-420, "mst pdt"),
    (-360, "cst mdt"),
    (-300, "cdt cot est pet"),
    (-240, "ast bot edt"),
    (-210, "nst"),
    (-180, "adt brt clst uyt"),
    (-150, "ndt"),
    (-120, "brst"),
    (-60, "azot"),
    (0, "gmt uct ut utc wet z zulu"),
    (60, "bst cet met mez wat"),
    (120, "cest eet ist mest mesz sast"),
    (180, "eat eest idt"),
    (240, "msd mut"),
    (270, "aft"),
    (300, "pkt uzt"),
    (345, "npt"),
    (360, "almt bdt btt"),
    (390, "mmt"),
    (420, "ict"),
    (480, "awst hkt myt pht"),
    (525, "acwst"),
    (540, "jst kst"),
    (570, "acst"),
    (600, "aest pgt"),
    (630, "acdt"),
    (660, "aedt"),
    (720, "fjt nzst nzt"),
    (765, "chast"),
    (780, "nzdt"),
    (825, "chadt"),
];

/// Abbreviations whose offset follows the history of a place.
const ALIASES: [(&str, Tz); 4] = [
    ("art", Tz::America__Argentina__Buenos_Aires),
    ("clt", Tz::America__Santiago),
    ("sgt", Tz::Asia__Singapore),
    ("vet", Tz::America__Caracas),
];

/// By their names in lower case. An abbreviation hides the zone of the same name: `CET` has no summer time.
static ZONES: LazyLock<HashMap<String, Zone>> = LazyLock::new(|| {
    let mut zones = HashMap::new();
    zones.extend(TZ_VARIANTS.iter().map(|zone| (zone.name().to_ascii_lowercase(), Zone::Region(*zone))));
    zones.extend(ALIASES.map(|(name, zone)| (name.to_owned(), Zone::Region(zone))));
    for (minutes, names) in ABBREVIATIONS {
        zones.extend(names.split(' ').map(|name| (name.to_owned(), Zone::Fixed(minutes * MINUTE))));
    }
    zones
});

#[derive(Debug, Clone, Copy)]
pub(super) enum Zone {
    /// Microseconds east of UTC.
    Fixed(i64),
    /// A zone of the IANA database.
    Region(Tz),
}

impl Zone {
    /// A name or an abbreviation in any case, or a POSIX zone.
    pub fn named(name: &str) -> Option<Self> {
        ZONES.get(&name.to_ascii_lowercase()).copied().or_else(|| Self::posix(name))
    }

    pub fn parse(name: &str) -> Result<Self> {
        Self::named(name).ok_or_else(|| {
            invalid_argument(format!(
                "the time zone \"{name:.200}\" is not known: use a name such as Europe/Paris"
            ))
        })
    }

    /// `UTC+3` or `+03:00`, both of which are three hours west of UTC.
    fn posix(name: &str) -> Option<Self> {
        let mut cursor = Cursor::new(name);
        if cursor.eat("<") {
            cursor.take_while(|next| next != '>');
            cursor.next_char();
        } else {
            cursor.letters();
        }
        let sign = cursor.sign();
        let hours = cursor.number()?;
        Self::with_minutes(cursor, -sign, hours, 167)
    }

    /// `+03`, `+0330` or `+03:30` as in ISO 8601, which are east of UTC.
    pub fn iso_offset(text: &str) -> Option<Self> {
        let mut cursor = Cursor::new(text);
        let sign = cursor.sign();
        let is_compact = cursor.rest.len() > 2 && cursor.after_digits().is_none();
        let number = cursor.number()?;
        if is_compact {
            let is_valid = number / 100 <= 15 && number % 100 < 60;
            return is_valid.then(|| Zone::Fixed(sign * (number / 100 * HOUR + number % 100 * MINUTE)));
        }
        Self::with_minutes(cursor, sign, number, 15)
    }

    /// Reads the optional `:mm:ss` that ends an offset.
    fn with_minutes(mut cursor: Cursor<'_>, sign: i64, hours: i64, max_hours: i64) -> Option<Self> {
        let minutes = if cursor.eat(":") { cursor.number()? } else { 0 };
        let seconds = if cursor.eat(":") { cursor.number()? } else { 0 };
        let is_valid = cursor.rest.is_empty() && hours <= max_hours && minutes < 60 && seconds < 60;
        is_valid.then(|| Zone::Fixed(sign * (hours * HOUR + minutes * MINUTE + seconds * SECOND)))
    }

    fn of_interval(offset: Interval) -> Result<Self> {
        if offset.months != 0 || offset.days != 0 {
            return Err(invalid_argument("an interval that is a time zone must not have months or days"));
        }
        Ok(Zone::Fixed(offset.microseconds / SECOND * SECOND))
    }

    /// What the zone's clocks show at an instant.
    pub fn local_time(self, instant: i64) -> Result<i64> {
        if !is_finite(instant) {
            return Ok(instant);
        }
        let offset = match self {
            Zone::Fixed(offset) => offset,
            Zone::Region(zone) => microseconds(zone.offset_from_utc_datetime(&listed_equivalent(instant))),
        };
        checked_timestamp(i128::from(instant) + i128::from(offset))
    }

    /// The instant at which the zone's clocks show `local`. If they show it twice, that is the later one. If they
    /// skip it, it is read with the offset from before the change.
    pub fn instant(self, local: i64) -> Result<i64> {
        if !is_finite(local) {
            return Ok(local);
        }
        let offset = match self {
            Zone::Fixed(offset) => offset,
            Zone::Region(zone) => match zone.offset_from_local_datetime(&listed_equivalent(local)) {
                MappedLocalTime::Single(offset) => microseconds(offset),
                MappedLocalTime::Ambiguous(one, other) => microseconds(one).min(microseconds(other)),
                MappedLocalTime::None => {
                    microseconds(zone.offset_from_utc_datetime(&listed_equivalent(local - DAY)))
                }
            },
        };
        checked_timestamp(i128::from(local) - i128::from(offset))
    }
}

fn microseconds(offset: impl Offset) -> i64 {
    i64::from(offset.fix().local_minus_utc()) * SECOND
}

/// A time within the tables of `chrono-tz` at which every zone has the same offset as at `timestamp`. The last rules
/// for summer time hold for ever, so a later year is like any listed one with the same calendar.
fn listed_equivalent(timestamp: i64) -> NaiveDateTime {
    let (mut days, time) = split(timestamp);
    if days >= year_start(MAX_LISTED_YEAR + 1) {
        let year = CivilDate::from_days(days).year;
        let calendar = |year| (is_leap_year(year), iso_weekday(year_start(year)));
        let twin = (MIN_LISTED_YEAR..=MAX_LISTED_YEAR).rfind(|listed| calendar(*listed) == calendar(year));
        days += year_start(twin.unwrap_or(MAX_LISTED_YEAR)) - year_start(year);
    }
    let seconds = days.max(year_start(MIN_LISTED_YEAR)) * (DAY / SECOND) + time / SECOND;
    DateTime::from_timestamp(seconds, 0).unwrap_or_default().naive_utc()
}

pub(super) fn functions() -> Vec<Function> {
    vec![
        function!("timezone", |zone: Zone, source: TimestampTz| -> Timestamp {
            zone.local_time(source.0).map(Timestamp)
        }),
        function!("timezone", |zone: Zone, source: Timestamp| -> TimestampTz {
            zone.instant(source.0).map(TimestampTz)
        }),
        function!("timezone", |zone: Interval, source: TimestampTz| -> Timestamp {
            Zone::of_interval(zone)?.local_time(source.0).map(Timestamp)
        }),
        function!("timezone", |zone: Interval, source: Timestamp| -> TimestampTz {
            Zone::of_interval(zone)?.instant(source.0).map(TimestampTz)
        }),
    ]
}
