//! Parsing the WKT of curves and surfaces.

use super::Parser;
use crate::encoding::curves::CurveKind;
use crate::error::malformed;
use crate::{Body, Kind, Result};

impl Parser<'_> {
    /// Takes the name of a curve type, if one is next.
    pub(super) fn curve_kind(&mut self) -> Option<CurveKind> {
        CurveKind::ALL.into_iter().find(|kind| self.keyword(kind.name()))
    }

    /// Whether a curve begins here, as far as its first brackets.
    pub(super) fn begins_curve(&mut self) -> bool {
        let Some(kind) = self.curve_kind() else {
            return false;
        };
        if self.dims_tag().is_err() {
            return false;
        }
        if !self.eat(b'(') {
            return self.keyword("EMPTY");
        }
        // "Tin (Sn)" and "Triangle (large)" are ordinary text.
        !matches!(kind, CurveKind::Tin | CurveKind::Triangle) || self.eat(b'(') || self.keyword("EMPTY")
    }

    /// The linear form of what follows the name of a `kind`.
    #[cold]
    pub(super) fn curve(&mut self, kind: CurveKind, depth: usize) -> Result<Body> {
        self.dims_tag()?;
        let members = match kind {
            CurveKind::CircularString => vec![self.body(Kind::LineString, depth)?],
            _ => self.list(|parser| parser.curve_member(kind, depth + 1))?,
        };
        // A dry run has cut its lists short, so they no longer describe arcs.
        if self.pass.is_dry_run {
            return Ok(Body::empty(kind.member()));
        }
        if kind == CurveKind::CompoundCurve && !members.windows(2).all(|pair| meet(&pair[0], &pair[1])) {
            return malformed("a part of a CompoundCurve does not start where the one before it ends");
        }
        self.linearizer.convert(kind, members)
    }

    /// A straight member needs no name.
    fn curve_member(&mut self, parent: CurveKind, depth: usize) -> Result<Body> {
        match self.peek() {
            Some(b'(' | b'E' | b'e') => self.body(parent.member(), depth),
            _ if matches!(parent, CurveKind::Tin | CurveKind::Triangle) => self.expected("`(` or EMPTY"),
            _ => self.geometry(depth),
        }
    }
}

fn meet(before: &Body, after: &Body) -> bool {
    let (Body::Line(before), Body::Line(after)) = (before, after) else {
        return false;
    };
    before.last().zip(after.first()).is_some_and(|(end, start)| end.xy() == start.xy())
}
