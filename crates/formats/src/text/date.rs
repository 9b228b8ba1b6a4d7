//! Dates and times as people and spreadsheets write them.

use arrow::compute::kernels::cast_utils::string_to_datetime;
use chrono::{Month, Utc};

use crate::DateOrder;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Instant {
    /// Since 1970, in UTC.
    pub seconds: i64,
    pub nanoseconds: i64,
    pub has_time: bool,
    pub has_offset: bool,
}

fn iso(date: &str, time: &str) -> Option<Instant> {
    let (time, is_utc) = time.strip_suffix(" UTC").map_or((time, false), |time| (time, true));
    let parse = |time: &str| string_to_datetime(&Utc, &format!("{date}T{time}")).ok();
    let at = if time.is_empty() {
        string_to_datetime(&Utc, date).ok()?
    } else {
        parse(time).or_else(|| parse(&clock(time)?))?
    };
    Some(Instant {
        seconds: at.timestamp(),
        nanoseconds: at.timestamp_subsec_nanos().into(),
        has_time: !time.is_empty(),
        has_offset: is_utc || time.contains(['Z', 'z', '+', '-', '/']),
    })
}

/// `20:05:00` for `8:05 PM`.
fn clock(time: &str) -> Option<String> {
    let (hour, rest) = time.split_once(':')?;
    let hour: u8 = hour.parse().ok()?;
    let minute = rest.get(..2)?;
    let rest = rest.get(2..)?.to_ascii_uppercase();
    let (hour, rest) = match (rest.strip_suffix("AM"), rest.strip_suffix("PM")) {
        (Some(rest), _) if (1..=12).contains(&hour) => (hour % 12, rest),
        (_, Some(rest)) if (1..=12).contains(&hour) => (hour % 12 + 12, rest),
        _ => (hour, rest.as_str()),
    };
    Some(format!("{hour:02}:{minute}{}{}", if rest.starts_with(':') { "" } else { ":00" }, rest.trim_end()))
}

/// Takes a number or a word, and the marks after it.
fn field<'a>(rest: &mut &'a str) -> (&'a str, &'a str) {
    let is_number = rest.starts_with(|first: char| first.is_ascii_digit());
    let after =
        rest.trim_start_matches(
            |next: char| if is_number { next.is_ascii_digit() } else { next.is_ascii_alphabetic() },
        );
    let next = after.trim_start_matches(['/', '.', '-', ' ', ',']);
    let taken = (&rest[..rest.len() - after.len()], &after[..after.len() - next.len()]);
    *rest = next;
    taken
}

/// The instant in `cell`. `order` matters only where day and month are both numbers before the year.
/// A year of two digits could be any of the three, so that is no date.
pub(super) fn instant(cell: &[u8], order: DateOrder) -> Option<Instant> {
    let text = std::str::from_utf8(cell).ok().filter(|text| (8..=48).contains(&text.len()))?;
    match cell {
        [_, _, _, _, b'-', _, _, b'-', _, _] => return iso(text, ""),
        [_, _, _, _, b'-', _, _, b'-', _, _, b'T' | b't' | b' ', _, ..] => {
            return iso(&text[..10], &text[11..]);
        }
        _ => {}
    }
    let mut rest = text;
    let (first, mark) = field(&mut rest);
    let (second, next_mark) = field(&mut rest);
    let (third, last_mark) = field(&mut rest);
    let named = |word: &str| Some(word.parse::<Month>().ok()?.number_from_month());
    let is_regular = mark == next_mark && matches!(mark, "/" | "." | "-");
    let (year, month, day) = match (named(first), named(second)) {
        (Some(month), _) => (third, month, second),
        (_, Some(month)) => (third, month, first),
        _ if !is_regular => return None,
        // A version such as 2024.1.3 is no date.
        _ if first.len() == 4 && (mark != "." || second.len() + third.len() == 4) => {
            (first, second.parse().ok()?, third)
        }
        _ if order == DateOrder::DayFirst => (third, second.parse().ok()?, first),
        _ => (third, first.parse().ok()?, second),
    };
    let time = match last_mark {
        "" => {
            if rest.is_empty() {
                rest
            } else {
                rest.strip_prefix('T')?
            }
        }
        " " | ", " => rest,
        _ => return None,
    };
    (year.len() == 4 && day.len() <= 2).then(|| iso(&format!("{year}-{month:02}-{day:0>2}"), time))?
}
