//! The flags of a regular expression.

use datafusion_common::Result;

use crate::error::{invalid_argument, unsupported};

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) enum Syntax {
    /// PostgreSQL's "advanced regular expressions".
    #[default]
    Advanced,
    /// Every character stands for itself.
    Literal,
    /// The patterns of `SIMILAR TO`.
    Similar { escape: Option<char> },
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct Options {
    pub syntax: Syntax,
    pub ignores_case: bool,
    /// Whether `.` and `[^x]` do not match a newline.
    pub stops_at_newline: bool,
    /// Whether `^` and `$` also match beside a newline.
    pub anchors_at_newline: bool,
    /// Whether white space and `#` comments are ignored.
    pub is_expanded: bool,
}

impl Options {
    /// The flags of a function that does not take `g`.
    pub fn of(flags: &str) -> Result<Self> {
        if flags.contains('g') {
            return Err(invalid_argument("only regexp_matches and regexp_replace take the flag \"g\""));
        }
        Self::ignoring_global(flags)
    }

    /// The flags of a function that looks for `g` itself.
    pub fn ignoring_global(flags: &str) -> Result<Self> {
        let mut options = Self::default();
        for flag in flags.chars().filter(|&flag| flag != 'g') {
            options.set(flag)?;
        }
        let has_modes = options.is_expanded || options.stops_at_newline || options.anchors_at_newline;
        if options.syntax == Syntax::Literal && has_modes {
            return Err(super::invalid("the flag \"q\" cannot go with m, n, p, w or x"));
        }
        Ok(options)
    }

    pub fn set(&mut self, flag: char) -> Result<()> {
        match flag {
            'c' | 'i' => self.ignores_case = flag == 'i',
            't' | 'x' => self.is_expanded = flag == 'x',
            'm' | 'n' | 'p' | 's' | 'w' => {
                self.stops_at_newline = matches!(flag, 'm' | 'n' | 'p');
                self.anchors_at_newline = matches!(flag, 'm' | 'n' | 'w');
            }
            'q' => self.syntax = Syntax::Literal,
            'b' | 'e' => {
                return Err(unsupported(format!("the regular expression flag \"{flag}\" is not supported")));
            }
            _ => return Err(invalid_argument(format!("invalid regular expression option: \"{flag}\""))),
        }
        Ok(())
    }
}
