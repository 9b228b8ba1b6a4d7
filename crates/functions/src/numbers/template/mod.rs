//! The templates of `to_char` and `to_number`, such as `FM9,990.00`, in the C locale.

mod read;
mod write;

use std::rc::Rc;

use arrow::array::{Array, AsArray, StringArray};
use datafusion_common::Result;

use super::Numeric;
use crate::Type;
use crate::declare::{Argument, Function, function};
use crate::error::{unsupported, value_error};

/// The most digits in one template.
const MAX_DIGITS: usize = 1000;

pub(super) fn functions() -> Vec<Function> {
    vec![
        function!("to_char", |x: f64, template: Rc<Template>| -> String {
            template.write_float(x, f64::DIGITS)
        }),
        function!("to_char", |x: f32, template: Rc<Template>| -> String {
            template.write_float(x.into(), f32::DIGITS)
        }),
        function!("to_char", |x: i32, template: Rc<Template>| -> String {
            if template.has(Item::Exponent) {
                return template.write_float(x.into(), f64::DIGITS);
            }
            template.write_numeric(&Numeric::new(x.into(), 0))
        }),
        function!("to_char", |x: i64, template: Rc<Template>| -> String {
            template.write_numeric(&x.into())
        }),
        function!("to_char", |x: Numeric, template: Rc<Template>| -> String { template.write_numeric(&x) }),
        function!("to_number", |text: &str, template: Rc<Template>| -> Option<Numeric> {
            template.read_number(text)
        }),
    ]
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Item {
    /// A digit that is left out if it is a leading zero.
    Nine,
    /// A digit that is always shown.
    Zero,
    Point,
    GroupSeparator,
    /// A sign that touches the digits.
    AnchoredSign,
    /// A sign in this place.
    Sign,
    Minus,
    Plus,
    /// Angle brackets around a negative number.
    Brackets,
    Currency,
    Ordinal {
        is_upper: bool,
    },
    Roman {
        is_upper: bool,
    },
    /// Multiplies by ten for each `9` that follows.
    Shift,
    Exponent,
    /// Leaves out blanks, and zeros at the end of the decimals.
    FillMode,
    Ignored,
    Literal(char),
}

/// Each is also known in lower case. A keyword comes before those that it starts with.
const KEYWORDS: [(&str, Item); 20] = [
    ("9", Item::Nine),
    ("0", Item::Zero),
    (".", Item::Point),
    ("D", Item::Point),
    (",", Item::GroupSeparator),
    ("G", Item::GroupSeparator),
    ("SG", Item::Sign),
    ("SP", Item::Ignored),
    ("S", Item::AnchoredSign),
    ("MI", Item::Minus),
    ("PL", Item::Plus),
    ("PR", Item::Brackets),
    ("L", Item::Currency),
    ("TH", Item::Ordinal { is_upper: true }),
    ("RN", Item::Roman { is_upper: true }),
    ("V", Item::Shift),
    ("EEEE", Item::Exponent),
    ("FM", Item::FillMode),
    ("B", Item::Ignored),
    ("C", Item::Ignored),
];

impl Item {
    fn is_digit(self) -> bool {
        matches!(self, Item::Nine | Item::Zero)
    }

    fn is_sign(self) -> bool {
        matches!(self, Item::AnchoredSign | Item::Sign | Item::Minus | Item::Plus | Item::Brackets)
    }

    /// Why this item cannot come anywhere after `earlier`.
    fn conflict_with(self, earlier: Item) -> Option<&'static str> {
        use Item::*;
        Some(match (earlier, self) {
            (Exponent, later) if !matches!(later, Literal(_)) => "\"EEEE\" must be the last pattern",
            (_, Exponent) if earlier.is_sign() || matches!(earlier, FillMode | Shift | Roman { .. }) => {
                "\"EEEE\" goes only with digits and a decimal point"
            }
            (Point, Point) => "it has several decimal points",
            (Point, Shift) | (Shift, Point) => "\"V\" does not go with a decimal point",
            (Brackets, Nine | Zero) => "digits must come before \"PR\"",
            (AnchoredSign, other) | (other, AnchoredSign) if other.is_sign() => {
                "\"S\" goes with no other sign"
            }
            (Sign | Minus | Plus, Brackets) => "\"PR\" goes with no other sign",
            _ => return None,
        })
    }
}

#[derive(Debug, Default)]
struct Template {
    items: Vec<Item>,
    /// Each item that is no literal, once.
    keywords: Vec<Item>,
    /// The number of digits before the point.
    whole_digits: usize,
    /// The number of digits after the point.
    decimals: usize,
    /// The number of `9`s after `V`, which are among the `whole_digits`.
    shift: usize,
    /// The position of the first `0` among the digits before the point.
    first_zero: Option<usize>,
    /// The number of decimals up to the last `0`.
    min_decimals: usize,
    /// Whether `S` comes after all digits before the point.
    has_trailing_sign: bool,
}

impl Template {
    fn parse(text: &str) -> Result<Template> {
        let mut template = Template::default();
        for item in items_of(text) {
            if let Some(reason) = template.keywords.iter().find_map(|earlier| item.conflict_with(*earlier)) {
                return Err(value_error(
                    "42601",
                    format!("\"{text:.200}\" is not a valid template: {reason}"),
                ));
            }
            template.push(item);
        }
        if template.whole_digits + template.decimals > MAX_DIGITS {
            return Err(unsupported(format!("a template has more than {MAX_DIGITS} digits")));
        }
        Ok(template)
    }

    fn push(&mut self, item: Item) {
        if item.is_digit() && self.has(Item::Point) {
            self.decimals += 1;
            if item == Item::Zero {
                self.min_decimals = self.decimals;
            }
        } else if item.is_digit() {
            if item == Item::Zero && self.first_zero.is_none() {
                self.first_zero = Some(self.whole_digits);
            }
            self.whole_digits += 1;
            self.shift += usize::from(item == Item::Nine && self.has(Item::Shift));
            self.has_trailing_sign = false;
        } else if item == Item::AnchoredSign {
            self.has_trailing_sign = true;
        }
        if !matches!(item, Item::Literal(_)) && !self.has(item) {
            self.keywords.push(item);
        }
        self.items.push(item);
    }

    fn has(&self, keyword: Item) -> bool {
        self.keywords.contains(&keyword)
    }

    fn is_roman(&self) -> bool {
        self.keywords.iter().any(|keyword| matches!(keyword, Item::Roman { .. }))
    }
}

fn items_of(text: &str) -> Vec<Item> {
    let mut items = Vec::new();
    let mut rest = text.chars();
    let mut is_quoted = false;
    loop {
        if !is_quoted && let Some((item, after)) = strip_keyword(rest.as_str()) {
            items.push(item);
            rest = after.chars();
            continue;
        }
        match rest.next() {
            None => return items,
            Some('"') => is_quoted = !is_quoted,
            Some('\\') if is_quoted || rest.as_str().starts_with('"') => {
                items.push(Item::Literal(rest.next().unwrap_or('\\')));
            }
            Some(other) => items.push(Item::Literal(other)),
        }
    }
}

/// The keyword at the start of `text`, and the rest.
fn strip_keyword(text: &str) -> Option<(Item, &str)> {
    KEYWORDS.into_iter().find_map(|(keyword, item)| {
        let (start, rest) = text.split_at_checked(keyword.len())?;
        if start == keyword {
            return Some((item, rest));
        }
        let in_lower_case = match item {
            Item::Ordinal { .. } => Item::Ordinal { is_upper: false },
            Item::Roman { .. } => Item::Roman { is_upper: false },
            other => other,
        };
        let is_match = start.bytes().eq(keyword.bytes().map(|letter| letter.to_ascii_lowercase()));
        is_match.then_some((in_lower_case, rest))
    })
}

/// A constant template is parsed once for a batch.
impl<'a> Argument<'a> for Rc<Template> {
    type Column = (&'a StringArray, Option<Rc<Template>>);

    fn sql_type() -> Type {
        Type::Text
    }

    fn column(values: &'a dyn Array) -> Self::Column {
        let texts = values.as_string::<i32>();
        let constant = if texts.len() == 1 { Template::parse(texts.value(0)).ok() } else { None };
        (texts, constant.map(Rc::new))
    }

    fn read((texts, constant): &Self::Column, row: usize) -> Result<Self> {
        match constant {
            Some(template) => Ok(Rc::clone(template)),
            None => Template::parse(texts.value(row)).map(Rc::new),
        }
    }
}
