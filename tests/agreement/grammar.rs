//! Random SQL from the grammar in the folder `grammar`.
//!
//! `[kind]` heads the forms of one kind, which ` ; ` or a new line separates. `[kind nested]` heads those that are
//! used only above the limit of depth. In a form:
//!
//! | Notation | Stands for |
//! |---|---|
//! | `3* form` | a form that is three times as likely |
//! | `<kind>` | a form of that kind, over the tables in scope |
//! | `<kind: a b>` | the same with only those tables in scope; `@` names all that were |
//! | `<K>` | a form of one exact type, which is the same throughout this form |
//! | `@.` | any table in scope |
//! | `RHS.`, `LHS.` | the last table in scope, and one of the others |
//! | `NEW` | an alias that the query does not have yet |
//! | `«test»` | a spatial test, which [`Query`](crate::queries::Query) can hide from the optimizer |

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::dice::Dice;
use crate::shapes::{self, Shapes};
use crate::tables::{self, quoted};

/// The types that are computed exactly, and so can be compared, grouped and sorted.
const EXACT_TYPES: &[&str] = &[
    "small",
    "small",
    "big",
    "float",
    "decimal",
    "decimal",
    "text",
    "text",
    "bool",
    "date",
    "timestamp",
    "instant",
    "interval",
    "uuid",
    "jsonb",
    "integers",
    "texts",
];
const MAX_DEPTH: i32 = 2;

static FORMS: LazyLock<HashMap<&str, Vec<&str>>> = LazyLock::new(|| {
    let files = [include_str!("grammar/values.txt"), include_str!("grammar/queries.txt")];
    let lines = files.into_iter().flat_map(str::lines);
    let mut forms: HashMap<&str, Vec<&str>> = HashMap::new();
    let mut kind = "";
    for line in lines.filter(|line| !line.is_empty() && !line.starts_with("--")) {
        if let Some(heading) = line.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
            kind = heading;
            continue;
        }
        for form in line.split(" ; ") {
            let weighted =
                form.split_once("* ").and_then(|(weight, rest)| Some((weight.parse().ok()?, rest)));
            let (weight, form) = weighted.unwrap_or((1, form));
            forms.entry(kind).or_default().extend(std::iter::repeat_n(form, weight));
        }
    }
    forms
});

static PLACEHOLDER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"<(K|[a-z][a-z ]*)(?:: ([@a-z0-9 ]+))?>|@\.|LHS\.|RHS\.").unwrap());

pub struct Generator<'a> {
    dice: &'a mut Dice,
    shapes: Shapes,
    aliases: usize,
}

impl<'a> Generator<'a> {
    pub fn new(dice: &'a mut Dice, shapes: Shapes) -> Self {
        Self { dice, shapes, aliases: 0 }
    }

    /// A form of `kind` over the tables in `scope`.
    pub fn generate(&mut self, kind: &str, scope: &[&str]) -> String {
        self.expand(kind, scope, MAX_DEPTH)
    }

    fn expand(&mut self, kind: &str, scope: &[&str], depth: i32) -> String {
        if let Some(text) = self.terminal(kind, scope) {
            return text;
        }
        if kind == "from" {
            return self.expand(["one table", "two tables", "three tables"][scope.len() - 1], scope, depth);
        }
        if depth > 0 && EXACT_TYPES.contains(&kind) && self.dice.one_in(10) {
            let form = self.dice.pick(&FORMS["any type"]);
            return self.fill(form, kind, scope, depth - 1);
        }
        let nested = FORMS.get(format!("{kind} nested").as_str());
        let forms = match nested {
            Some(nested) if depth > 0 && !self.dice.one_in(3) => nested,
            _ => FORMS.get(kind).unwrap_or_else(|| panic!("the grammar has no {kind}")),
        };
        let form = self.dice.pick(forms);
        let exact_type = self.dice.pick(EXACT_TYPES);
        self.fill(form, exact_type, scope, if nested.is_some() { depth - 1 } else { depth })
    }

    fn fill(&mut self, form: &str, exact_type: &str, scope: &[&str], depth: i32) -> String {
        self.aliases += usize::from(form.contains("NEW"));
        let form = form.replace("NEW", &format!("t{}", self.aliases));
        let (last, others) = scope.split_last().unwrap();
        let other = if others.is_empty() { *last } else { self.dice.pick(others) };
        let filled = PLACEHOLDER.replace_all(&form, |found: &Captures<'_>| match &found[0] {
            "@." => format!("{}.", self.dice.pick(scope)),
            "LHS." => format!("{other}."),
            "RHS." => format!("{last}."),
            _ => {
                let kind = if &found[1] == "K" { exact_type } else { &found[1] };
                let names = found.get(2).map_or("@", |names| names.as_str()).replace('@', &scope.join(" "));
                self.expand(kind, &names.split(' ').collect::<Vec<_>>(), depth)
            }
        });
        filled.into_owned()
    }

    /// The kinds that the files do not define.
    fn terminal(&mut self, kind: &str, scope: &[&str]) -> Option<String> {
        let values = match kind {
            "nothing" => return Some(String::new()),
            "space" => return Some(" ".to_owned()),
            "ids" => {
                return Some(scope.iter().map(|table| format!("{table}.id")).collect::<Vec<_>>().join(", "));
            }
            "shape" => return Some(self.shapes.any(self.dice)),
            "place" => return Some(shapes::place(self.dice)),
            "some text" => return Some(quoted(self.dice.pick(tables::TEXTS))),
            "some big" => tables::BIG_INTEGERS,
            "some float" => tables::ODD_FLOATS,
            "some uuid" => tables::UUIDS,
            "some json" => tables::DOCUMENTS,
            "some integers" => tables::INTEGER_ARRAYS,
            "some texts" => tables::TEXT_ARRAYS,
            "day" => tables::DAYS,
            "clock" => tables::CLOCKS,
            "offset" => tables::OFFSETS,
            _ => return None,
        };
        Some(self.dice.pick(values).to_owned())
    }
}
