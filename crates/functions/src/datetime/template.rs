//! The templates of `to_char`, `to_date` and `to_timestamp`, such as `FMDDth "of" Month YYYY`.

use std::rc::Rc;

use datafusion_common::Result;

use super::cursor::Cursor;
use super::strftime::refuse_code;

pub(super) const ROMAN_MONTHS: [&str; 12] =
    ["I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX", "X", "XI", "XII"];

/// What a keyword of a template stands for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Code {
    /// So many of the year's last digits. 4 stands for all.
    Year(u32),
    IsoYear(u32),
    YearWithComma,
    Century,
    /// The words for AD and BC.
    Era([&'static str; 2]),
    Quarter,
    Month,
    MonthName,
    ShortMonthName,
    RomanMonth,
    WeekOfMonth,
    WeekOfYear,
    IsoWeek,
    Day,
    DayOfYear,
    IsoDayOfYear,
    DayOfWeek,
    IsoDayOfWeek,
    DayName,
    ShortDayName,
    Julian,
    Hour12,
    Hour24,
    /// The words for AM and PM.
    Meridiem([&'static str; 2]),
    Minute,
    Second,
    SecondOfDay,
    Millisecond,
    /// So many decimals of the second.
    Fraction(u32),
    ZoneName,
    ZoneHours,
    ZoneMinutes,
    ZoneOffset,
    /// Makes the rest of the input follow the template character by character.
    FixedFormat,
}

/// A keyword comes before those that are a prefix of it.
const KEYWORDS: [(&str, Code); 54] = [
    ("A.D.", Code::Era(["A.D.", "B.C."])),
    ("B.C.", Code::Era(["A.D.", "B.C."])),
    ("AD", Code::Era(["AD", "BC"])),
    ("BC", Code::Era(["AD", "BC"])),
    ("A.M.", Code::Meridiem(["A.M.", "P.M."])),
    ("P.M.", Code::Meridiem(["A.M.", "P.M."])),
    ("AM", Code::Meridiem(["AM", "PM"])),
    ("PM", Code::Meridiem(["AM", "PM"])),
    ("CC", Code::Century),
    ("DAY", Code::DayName),
    ("DDD", Code::DayOfYear),
    ("DD", Code::Day),
    ("DY", Code::ShortDayName),
    ("D", Code::DayOfWeek),
    ("FF1", Code::Fraction(1)),
    ("FF2", Code::Fraction(2)),
    ("FF3", Code::Fraction(3)),
    ("FF4", Code::Fraction(4)),
    ("FF5", Code::Fraction(5)),
    ("FF6", Code::Fraction(6)),
    ("FX", Code::FixedFormat),
    ("HH24", Code::Hour24),
    ("HH12", Code::Hour12),
    ("HH", Code::Hour12),
    ("IDDD", Code::IsoDayOfYear),
    ("ID", Code::IsoDayOfWeek),
    ("IW", Code::IsoWeek),
    ("IYYY", Code::IsoYear(4)),
    ("IYY", Code::IsoYear(3)),
    ("IY", Code::IsoYear(2)),
    ("I", Code::IsoYear(1)),
    ("J", Code::Julian),
    ("MI", Code::Minute),
    ("MM", Code::Month),
    ("MONTH", Code::MonthName),
    ("MON", Code::ShortMonthName),
    ("MS", Code::Millisecond),
    ("OF", Code::ZoneOffset),
    ("Q", Code::Quarter),
    ("RM", Code::RomanMonth),
    ("SSSSS", Code::SecondOfDay),
    ("SSSS", Code::SecondOfDay),
    ("SS", Code::Second),
    ("TZH", Code::ZoneHours),
    ("TZM", Code::ZoneMinutes),
    ("TZ", Code::ZoneName),
    ("US", Code::Fraction(6)),
    ("WW", Code::WeekOfYear),
    ("W", Code::WeekOfMonth),
    ("Y,YYY", Code::YearWithComma),
    ("YYYY", Code::Year(4)),
    ("YYY", Code::Year(3)),
    ("YY", Code::Year(2)),
    ("Y", Code::Year(1)),
];

impl Code {
    /// Whether it is the name of a month or of a day.
    pub fn is_name(self) -> bool {
        matches!(self, Code::MonthName | Code::ShortMonthName | Code::DayName | Code::ShortDayName)
    }

    /// The digits to which its number is padded. `None` if it is no plain number.
    pub fn width(self) -> Option<usize> {
        match self {
            Code::Year(digits) | Code::IsoYear(digits) | Code::Fraction(digits) => Some(digits as usize),
            Code::Quarter
            | Code::WeekOfMonth
            | Code::DayOfWeek
            | Code::IsoDayOfWeek
            | Code::Julian
            | Code::SecondOfDay => Some(1),
            Code::Century | Code::Month | Code::WeekOfYear | Code::IsoWeek | Code::Day => Some(2),
            Code::Hour12 | Code::Hour24 | Code::Minute | Code::Second | Code::ZoneMinutes => Some(2),
            Code::DayOfYear | Code::IsoDayOfYear | Code::Millisecond => Some(3),
            _ => None,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Case {
    Upper,
    Lower,
    Capitalized,
}

/// A keyword with its modifiers.
#[derive(Debug, Clone, Copy)]
pub(super) struct Field {
    pub code: Code,
    pub keyword: &'static str,
    pub case: Case,
    /// Whether the prefix `FM` turns padding off. `TM` does so for a name.
    pub is_trimmed: bool,
    /// The case of the suffix `TH`.
    pub ordinal: Option<Case>,
}

#[derive(Debug, Clone, Copy)]
pub(super) enum Item {
    Field(Field),
    /// A space or a punctuation mark outside quotes.
    Separator(char),
    Literal(char),
}

#[derive(Debug, Clone)]
pub(super) struct Template {
    pub items: Rc<[Item]>,
}

pub(super) fn is_separator(character: char) -> bool {
    character.is_ascii_whitespace() || character.is_ascii_punctuation()
}

impl Template {
    pub fn parse(text: &str) -> Result<Self> {
        let mut cursor = Cursor::new(text);
        let mut items = Vec::new();
        while !cursor.rest.is_empty() {
            if let Some(field) = read_field(&mut cursor) {
                items.push(Item::Field(field));
                continue;
            }
            refuse_code(text, cursor.rest)?;
            match cursor.next_char() {
                Some('"') => read_quoted(&mut cursor, &mut items),
                Some('\\') if cursor.eat("\"") => items.push(Item::Separator('"')),
                Some(next) if is_separator(next) => items.push(Item::Separator(next)),
                next => items.extend(next.map(Item::Literal)),
            }
        }
        Ok(Self { items: items.into() })
    }
}

fn read_quoted(cursor: &mut Cursor<'_>, items: &mut Vec<Item>) {
    while let Some(next) = cursor.next_char() {
        match next {
            '"' => return,
            '\\' => items.push(Item::Literal(cursor.next_char().unwrap_or(next))),
            _ => items.push(Item::Literal(next)),
        }
    }
}

/// A prefix that no keyword follows is dropped.
fn read_field(cursor: &mut Cursor<'_>) -> Option<Field> {
    let has_fill_mode = cursor.eat("FM") || cursor.eat("fm");
    let has_translation = !has_fill_mode && (cursor.eat("TM") || cursor.eat("tm"));
    let (keyword, code, case) = KEYWORDS
        .iter()
        .find_map(|&(keyword, code)| Some((keyword, code, case_of(cursor.rest, keyword, code)?)))?;
    cursor.eat_ignoring_case(keyword);
    let ordinal = if cursor.eat("TH") {
        Some(Case::Upper)
    } else if cursor.eat("th") {
        Some(Case::Lower)
    } else {
        // The suffix for spelled numbers has no effect.
        cursor.eat("SP");
        None
    };
    Some(Field {
        code,
        keyword,
        case,
        is_trimmed: has_fill_mode || (has_translation && code.is_name()),
        ordinal,
    })
}

/// The case in which `text` starts with `keyword`. Only a name may be capitalized: `Yyyy` is `Y` and then `yyy`.
fn case_of(text: &str, keyword: &str, code: Code) -> Option<Case> {
    let written = text.get(..keyword.len()).filter(|written| written.eq_ignore_ascii_case(keyword))?;
    match written.rfind(|letter: char| letter.is_ascii_uppercase()) {
        None => Some(Case::Lower),
        Some(_) if written == keyword => Some(Case::Upper),
        Some(0) if code.is_name() => Some(Case::Capitalized),
        Some(_) => None,
    }
}
