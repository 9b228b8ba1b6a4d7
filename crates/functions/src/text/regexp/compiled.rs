//! A regular expression that is ready to search, and each thread's cache of them.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::LazyLock;

use datafusion_common::Result;
use regex_automata::meta::Regex;
use regex_automata::{Input, MatchKind};

use super::Span;
use super::automaton::{Automaton, compile};
use super::groups::Groups;
use super::options::Options;
use super::parse::{WORD_CONSTRAINTS, parse};
use super::tree::{Greed, Node};
use crate::error::unsupported;

const MAX_CACHED: usize = 256;

#[derive(Default)]
struct Cache {
    /// Spares a constant pattern the hashing.
    latest: Option<Rc<Regexp>>,
    all: HashMap<(String, Options), Rc<Regexp>>,
}

thread_local! {
    static CACHE: RefCell<Cache> = RefCell::default();
}

pub(super) struct Regexp {
    pattern: String,
    options: Options,
    tree: Node,
    /// How many groups capture.
    pub group_count: usize,
    /// Finds where the first match starts.
    finder: Regex,
    /// The pattern without its constraints on words, if it has any.
    without_words: Option<Regex>,
    /// Finds where a match ends. A filter needs neither this nor `groups`.
    extent: OnceCell<Automaton>,
    is_shortest: bool,
    groups: OnceCell<Groups>,
}

impl Regexp {
    pub fn cached(pattern: &str, options: Options) -> Result<Rc<Self>> {
        CACHE.with_borrow_mut(|cache| {
            if let Some(latest) = &cache.latest
                && latest.options == options
                && latest.pattern == pattern
            {
                return Ok(Rc::clone(latest));
            }
            let key = (pattern.to_owned(), options);
            let regexp = match cache.all.get(&key) {
                Some(known) => Rc::clone(known),
                None => Rc::new(Self::new(pattern, options)?),
            };
            cache.all.insert(key, Rc::clone(&regexp));
            if cache.all.len() > MAX_CACHED {
                cache.all.clear();
            }
            cache.latest = Some(Rc::clone(&regexp));
            Ok(regexp)
        })
    }

    fn new(pattern: &str, options: Options) -> Result<Self> {
        let (tree, group_count) = parse(pattern, options)?;
        let source = tree.source();
        let mut relaxed = source.clone();
        for constraint in WORD_CONSTRAINTS {
            relaxed = relaxed.replace(constraint, "");
        }
        let without_words =
            if relaxed == source { None } else { Some(compile(&relaxed, MatchKind::LeftmostFirst)?) };
        Ok(Self {
            pattern: pattern.to_owned(),
            options,
            group_count,
            finder: compile(&source, MatchKind::LeftmostFirst)?,
            without_words,
            extent: OnceCell::new(),
            is_shortest: tree.greed() == Some(Greed::Shortest),
            groups: OnceCell::new(),
            tree,
        })
    }

    /// The library counts combining marks and joiners as parts of words, and PostgreSQL does not. This refuses a
    /// text in which that could matter.
    fn check_words(&self, text: &str) -> Result<()> {
        static DISPUTED: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"[\w--[\p{Alphabetic}\p{Nd}_]]").expect("the pattern is valid"));
        if let Some(relaxed) = &self.without_words
            && !text.is_ascii()
            && relaxed.is_match(text)
            && DISPUTED.is_match(text)
        {
            return Err(unsupported(format!(
                "word boundaries are not supported in text with combining marks, such as \"{text:.200}\""
            )));
        }
        Ok(())
    }

    pub fn is_match(&self, text: &str) -> Result<bool> {
        self.check_words(text)?;
        Ok(self.finder.is_match(text))
    }

    /// The matches from the byte offset `from` on. An empty match may directly follow another match.
    pub fn matches(&self, text: &str, mut from: usize) -> Result<impl Iterator<Item = Span>> {
        self.check_words(text)?;
        let extent = get_or_try_init(&self.extent, || Automaton::new(&self.tree.source()))?;
        Ok(std::iter::from_fn(move || {
            if from > text.len() {
                return None;
            }
            let start = self.finder.search(&Input::new(text).range(from..))?.start();
            let rest = start..text.len();
            let end =
                if self.is_shortest { extent.shortest(text, rest) } else { extent.longest(text, rest) }?;
            from = if end > start { end } else { end + text[end..].chars().next().map_or(1, char::len_utf8) };
            Some(start..end)
        }))
    }

    /// The match `whole`, and then what each group has captured of it.
    pub fn groups(&self, text: &str, whole: Span) -> Result<Vec<Option<Span>>> {
        let mut found = vec![None; self.group_count + 1];
        found[0] = Some(whole.clone());
        get_or_try_init(&self.groups, || Groups::of(&self.tree))?.assign(text, whole, &mut found)?;
        Ok(found)
    }

    /// One entry of [`Self::groups`]. In a pattern without groups, the whole match also counts as the first.
    pub fn group(&self, text: &str, whole: Span, number: usize) -> Result<Option<Span>> {
        if number == 0 || (number == 1 && self.group_count == 0) {
            return Ok(Some(whole));
        }
        Ok(self.groups(text, whole)?.get(number).cloned().flatten())
    }
}

fn get_or_try_init<T>(cell: &OnceCell<T>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    if let Some(value) = cell.get() {
        return Ok(value);
    }
    let value = make()?;
    Ok(cell.get_or_init(|| value))
}
