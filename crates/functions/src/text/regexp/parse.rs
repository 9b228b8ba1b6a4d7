//! Reads PostgreSQL's regular expressions.

use datafusion_common::Result;

use super::options::{Options, Syntax};
use super::tree::{Greed, Node};
use super::{invalid, sets, similar, too_complex};
use crate::error::unsupported;

const MAX_PATTERN_BYTES: usize = 100_000;
const MAX_DEPTH: usize = 50;
const MAX_REPETITIONS: u32 = 255;

const WORD_START: &str = r"\b{start}";
const WORD_END: &str = r"\b{end}";
/// The translations of the constraints that look at words. One that starts with another comes first.
pub(super) const WORD_CONSTRAINTS: [&str; 4] = [WORD_START, WORD_END, r"\b", r"\B"];

/// The tree of `pattern`, and the number of its groups that capture.
pub(super) fn parse(pattern: &str, options: Options) -> Result<(Node, usize)> {
    if pattern.len() > MAX_PATTERN_BYTES {
        return Err(too_complex());
    }
    if let Syntax::Similar { escape } = options.syntax {
        return parse(&similar::translate(pattern, escape)?, Options::default());
    }
    let mut parser = Parser { rest: pattern, options, groups: 0 };
    parser.prefixes()?;
    let branches = if parser.options.syntax == Syntax::Literal {
        vec![parser.rest.chars().map(|c| parser.literal(c)).collect()]
    } else {
        parser.branches(0)?
    };
    Ok((Node::Group { number: None, branches }, parser.groups))
}

/// What an escape or an item in brackets stands for.
enum Item {
    Character(char),
    Class(String),
}

struct Parser<'a> {
    rest: &'a str,
    options: Options,
    groups: usize,
}

impl Parser<'_> {
    fn accept(&mut self, prefix: &str) -> bool {
        let Some(rest) = self.rest.strip_prefix(prefix) else { return false };
        self.rest = rest;
        true
    }

    fn next_char(&mut self) -> Result<char> {
        let c = self.rest.chars().next().ok_or_else(|| invalid("it ends within brackets or an escape"))?;
        self.rest = &self.rest[c.len_utf8()..];
        Ok(c)
    }

    /// Reads a number of `min` to `max` digits.
    fn number(&mut self, radix: u32, min: usize, max: usize) -> Result<u32> {
        let length = self.rest.chars().take(max).take_while(|c| c.is_digit(radix)).count();
        let (digits, rest) = self.rest.split_at(length);
        self.rest = rest;
        match u32::from_str_radix(digits, radix) {
            Ok(number) if length >= min => Ok(number),
            _ => Err(invalid("invalid number in an escape or a repetition count")),
        }
    }

    fn is_at_digit(&self) -> bool {
        self.rest.starts_with(|c: char| c.is_ascii_digit())
    }

    fn skip_past(&mut self, end: char) {
        self.rest = self.rest.split_once(end).map_or("", |(_, rest)| rest);
    }

    /// Skips what the expanded syntax ignores.
    fn skip_spaces(&mut self) {
        if !self.options.is_expanded {
            return;
        }
        self.rest = self.rest.trim_start();
        while self.accept("#") {
            self.skip_past('\n');
            self.rest = self.rest.trim_start();
        }
    }

    fn skip_comments(&mut self) {
        self.skip_spaces();
        while self.accept("(?#") {
            self.skip_past(')');
            self.skip_spaces();
        }
    }

    /// Reads `***=`, `***:` and options such as `(?i)`.
    fn prefixes(&mut self) -> Result<()> {
        if self.options.syntax == Syntax::Literal || self.accept("***=") {
            self.options.syntax = Syntax::Literal;
            return Ok(());
        }
        self.accept("***:");
        if let Some(rest) = self.rest.strip_prefix("(?")
            && rest.starts_with(char::is_alphabetic)
        {
            let (flags, rest) = rest.split_once(')').ok_or_else(|| invalid("invalid embedded option"))?;
            self.rest = rest;
            for flag in flags.chars() {
                self.options.set(flag)?;
            }
        }
        Ok(())
    }

    /// Reads alternatives up to the end of their group, which at depth 0 is the pattern's.
    fn branches(&mut self, depth: usize) -> Result<Vec<Vec<Node>>> {
        if depth > MAX_DEPTH {
            return Err(too_complex());
        }
        let mut branches = Vec::new();
        let mut branch = Vec::new();
        loop {
            self.skip_comments();
            if self.rest.is_empty() || self.rest.starts_with(')') {
                if self.accept(")") != (depth > 0) {
                    return Err(invalid("parentheses () not balanced"));
                }
                branches.push(branch);
                return Ok(branches);
            }
            if self.accept("|") {
                branches.push(std::mem::take(&mut branch));
            } else if let Some(constraint) = self.constraint() {
                branch.push(Node::Constraint(constraint));
            } else {
                let atom = self.atom(depth)?;
                branch.push(self.quantified(atom)?);
            }
        }
    }

    fn constraint(&mut self) -> Option<&'static str> {
        let by_line = self.options.anchors_at_newline;
        let translations = [
            ("^", if by_line { "(?m:^)" } else { r"\A" }),
            ("$", if by_line { "(?m:$)" } else { r"\z" }),
            (r"\A", r"\A"),
            (r"\Z", r"\z"),
            (r"\m", WORD_START),
            (r"\M", WORD_END),
            ("[[:<:]]", WORD_START),
            ("[[:>:]]", WORD_END),
            (r"\y", r"\b"),
            (r"\Y", r"\B"),
        ];
        translations.into_iter().find(|(written, _)| self.accept(written)).map(|(_, source)| source)
    }

    fn literal(&self, c: char) -> Node {
        Node::Set(sets::single(c, self.options.ignores_case))
    }

    fn atom(&mut self, depth: usize) -> Result<Node> {
        if ["(?=", "(?!", "(?<=", "(?<!"].into_iter().any(|start| self.rest.starts_with(start)) {
            return Err(unsupported("lookahead and lookbehind in regular expressions are not supported"));
        }
        if self.bounds()?.is_some() {
            return Err(invalid("quantifier operand invalid"));
        }
        Ok(match self.next_char()? {
            '(' if self.accept("?:") => Node::Group { number: None, branches: self.branches(depth + 1)? },
            '(' => {
                self.groups += 1;
                let number = Some(self.groups);
                Node::Group { number, branches: self.branches(depth + 1)? }
            }
            '[' => Node::Set(self.brackets()?),
            '.' if self.options.stops_at_newline => Node::Set(".".to_owned()),
            '.' => Node::Set("(?s:.)".to_owned()),
            '\\' => match self.escape()? {
                Item::Character(c) => self.literal(c),
                Item::Class(source) => Node::Set(source),
            },
            c => self.literal(c),
        })
    }

    fn quantified(&mut self, atom: Node) -> Result<Node> {
        self.skip_comments();
        let Some(Bounds { min, max, is_fixed }) = self.bounds()? else { return Ok(atom) };
        let greed = if self.accept("?") { Greed::Shortest } else { Greed::Longest };
        Ok(Node::Repeat { body: Box::new(atom), min, max, greed: (!is_fixed).then_some(greed) })
    }

    /// Reads a quantifier. A `{` that no digit follows is an ordinary character.
    fn bounds(&mut self) -> Result<Option<Bounds>> {
        for (symbol, min, max) in [("*", 0, None), ("+", 1, None), ("?", 0, Some(1))] {
            if self.accept(symbol) {
                return Ok(Some(Bounds { min, max, is_fixed: false }));
            }
        }
        let start = self.rest;
        if self.accept("{")
            && let Some(min) = self.count()?
        {
            let is_fixed = !self.accept(",");
            let max = if is_fixed { Some(min) } else { self.count()? };
            if !self.accept("}") || !(min..=MAX_REPETITIONS).contains(&max.unwrap_or(min)) {
                return Err(invalid("invalid repetition count(s)"));
            }
            return Ok(Some(Bounds { min, max, is_fixed }));
        }
        self.rest = start;
        Ok(None)
    }

    fn count(&mut self) -> Result<Option<u32>> {
        self.skip_spaces();
        let count = if self.is_at_digit() { Some(self.number(10, 1, usize::MAX)?) } else { None };
        self.skip_spaces();
        Ok(count)
    }

    /// Reads what follows a `[`.
    fn brackets(&mut self) -> Result<String> {
        let is_negated = self.accept("^");
        let ignores_case = self.options.ignores_case;
        let mut members = String::new();
        while members.is_empty() || !self.accept("]") {
            if !members.is_empty() && self.is_at_range() {
                return Err(invalid("invalid character range"));
            }
            let member = match self.bracket_item()? {
                Item::Class(source) => source,
                Item::Character(first) if self.is_at_range() => {
                    self.accept("-");
                    match self.bracket_item()? {
                        Item::Character(last) if first <= last => sets::range(first, last, ignores_case),
                        _ => return Err(invalid("invalid character range")),
                    }
                }
                Item::Character(c) => sets::single(c, ignores_case),
            };
            members.push_str(&member);
        }
        let newline = if self.options.stops_at_newline { r"\n" } else { "" };
        Ok(if is_negated { format!("[^{members}{newline}]") } else { format!("[{members}]") })
    }

    fn is_at_range(&self) -> bool {
        self.rest.starts_with('-') && !self.rest.starts_with("-]")
    }

    fn bracket_item(&mut self) -> Result<Item> {
        if self.accept("[.") || self.accept("[=") {
            return Err(unsupported("[.x.] and [=x=] in regular expressions are not supported"));
        }
        if self.accept("[:") {
            let (name, rest) =
                self.rest.split_once(":]").ok_or_else(|| invalid("brackets [] not balanced"))?;
            self.rest = rest;
            return sets::class(name, self.options.ignores_case).map(Item::Class);
        }
        match self.next_char()? {
            '\\' => self.escape(),
            c => Ok(Item::Character(c)),
        }
    }

    /// Reads what follows a backslash, other than a constraint.
    fn escape(&mut self) -> Result<Item> {
        let code = if self.is_at_digit() {
            self.octal()?
        } else {
            match self.next_char()? {
                c @ ('d' | 'D') => return shorthand("digit", c),
                c @ ('s' | 'S') => return shorthand("space", c),
                c @ ('w' | 'W') => return shorthand("word", c),
                'a' => 0x07,
                'b' => 0x08,
                't' => 0x09,
                'n' => 0x0A,
                'v' => 0x0B,
                'f' => 0x0C,
                'r' => 0x0D,
                'e' => 0x1B,
                'B' => u32::from('\\'),
                'c' => u32::from(self.next_char()?) & 0x1F,
                'u' => self.number(16, 4, 4)?,
                'U' => self.number(16, 8, 8)?,
                'x' => self.number(16, 1, usize::MAX)?,
                c if c.is_ascii_alphabetic() => return Err(invalid(&format!("invalid escape \\{c}"))),
                c => u32::from(c),
            }
        };
        char::from_u32(code).map(Item::Character).ok_or_else(|| invalid("an escape is not a character"))
    }

    /// Digits are a back reference if there is only one, or if they are the number of a group.
    fn octal(&mut self) -> Result<u32> {
        let digits = &self.rest[..self.rest.bytes().take_while(u8::is_ascii_digit).count()];
        let is_group = digits.len() == 1 || digits.parse().is_ok_and(|number: usize| number <= self.groups);
        if is_group && !digits.starts_with('0') {
            return Err(unsupported("back references in regular expressions are not supported"));
        }
        let max_digits = if digits.starts_with(['0', '1', '2', '3']) { 3 } else { 2 };
        self.number(8, 1, max_digits)
    }
}

struct Bounds {
    min: u32,
    max: Option<u32>,
    /// Whether it was written as `{m}`.
    is_fixed: bool,
}

/// The class of an escape such as `\d`, or its complement for a capital `letter`.
fn shorthand(name: &str, letter: char) -> Result<Item> {
    let class = sets::class(name, false)?;
    Ok(Item::Class(if letter.is_ascii_uppercase() { format!("[^{class}]") } else { class }))
}
