//! The forms that look like calls but have a grammar of their own, such as `extract(year FROM t)`.

use sqlparser::ast::{
    ArrayElemTypeDef, CastKind, DataType, DateTimeField, DictionaryField, Expr, ExtractSyntax,
    FunctionArguments, Ident, TrimWhereField,
};
use sqlparser::tokenizer::Token;

use super::calls::function;
use super::operators::Precedence;
use super::{ExprParser, Parsed};

impl ExprParser<'_, '_> {
    /// The form that `keyword` starts, if any. That word and a parenthesis are next.
    pub(super) fn special_form(&mut self, keyword: &str) -> Parsed<Option<Expr>> {
        let inside: fn(&mut Self) -> Parsed = match keyword {
            "array" => {
                let name = self.name()?;
                let query = FunctionArguments::Subquery(self.subquery()?);
                return Ok(Some(Expr::Function(function(name.into(), query))));
            }
            "exists" => {
                self.skip(1);
                return Ok(Some(Expr::Exists { subquery: self.subquery()?, negated: false }));
            }
            "row" => {
                self.skip(1);
                let fields = self.enclosed_list(&Token::LParen, &Token::RParen, Self::expr)?;
                return self.row(fields).map(Some);
            }
            "cast" => |this: &mut Self| this.cast(CastKind::Cast),
            "try_cast" => |this: &mut Self| this.cast(CastKind::TryCast),
            _ if self.is_at_named_argument(2) => return Ok(None),
            "extract" => Self::extract,
            "overlay" => Self::overlay,
            "position" => Self::position,
            "struct" => Self::struct_fields,
            "substring" => Self::substring,
            "trim" => Self::trim,
            _ => return Ok(None),
        };
        self.skip(1);
        self.in_parentheses(inside).map(Some)
    }

    fn cast(&mut self, kind: CastKind) -> Parsed {
        let expr = self.boxed_expr()?;
        self.expect("as")?;
        self.cast_to_type(expr, kind)
    }

    /// A cast of `expr` to the type that is next.
    pub(super) fn cast_to_type(&mut self, expr: Box<Expr>, kind: CastKind) -> Parsed {
        let mut data_type = self.parser.parse_data_type()?;
        if self.accept("array") {
            // PostgreSQL ignores the size in `int ARRAY[3]`.
            if matches!(
                (self.peek(0), self.peek(1), self.peek(2)),
                (Token::LBracket, Token::Number(..), Token::RBracket)
            ) {
                self.skip(3);
            }
            data_type = DataType::Array(ArrayElemTypeDef::SquareBracket(Box::new(data_type), None));
        }
        Ok(Expr::Cast { kind, expr, data_type, array: false, format: None })
    }

    /// The next argument, after `keyword` or after a comma.
    fn argument_after(&mut self, keyword: &str) -> Parsed<Option<Box<Expr>>> {
        if self.parser.consume_token(&Token::Comma) {
            self.boxed_expr().map(Some)
        } else {
            self.expr_after(keyword)
        }
    }

    fn required_argument_after(&mut self, keyword: &str) -> Parsed<Box<Expr>> {
        match self.argument_after(keyword)? {
            Some(argument) => Ok(argument),
            None => self.expected(&keyword.to_uppercase()),
        }
    }

    /// The field is always `Custom`, in lower case and without quotes.
    fn extract(&mut self) -> Parsed {
        let written = self.parser.parse_identifier()?;
        let field = DateTimeField::Custom(Ident::with_span(written.span, written.value.to_lowercase()));
        Ok(Expr::Extract { field, syntax: ExtractSyntax::From, expr: self.required_argument_after("from")? })
    }

    fn overlay(&mut self) -> Parsed {
        Ok(Expr::Overlay {
            expr: self.boxed_expr()?,
            overlay_what: self.required_argument_after("placing")?,
            overlay_from: self.required_argument_after("from")?,
            overlay_for: self.argument_after("for")?,
        })
    }

    fn position(&mut self) -> Parsed {
        let expr = Box::new(self.expr_above(Precedence::Membership)?);
        self.expect("in")?;
        Ok(Expr::Position { expr, r#in: self.boxed_expr()? })
    }

    /// DataFusion's `struct(1 AS a, 2)`, which is `{a: 1, c1: 2}`.
    fn struct_fields(&mut self) -> Parsed {
        let mut count = 0;
        let fields = self.list(|this| {
            let value = this.boxed_expr()?;
            let key = if this.accept("as") { this.name()? } else { Ident::new(format!("c{count}")) };
            count += 1;
            Ok(DictionaryField { key, value })
        })?;
        Ok(Expr::Dictionary(fields))
    }

    /// `SIMILAR p ESCAPE e` is the same as `FROM p FOR e`.
    fn substring(&mut self) -> Parsed {
        let expr = self.boxed_expr()?;
        let mut substring_from = self.expr_after("similar")?;
        let substring_for;
        if substring_from.is_some() {
            self.expect("escape")?;
            substring_for = Some(self.boxed_expr()?);
        } else if let Some(length) = self.expr_after("for")? {
            substring_for = Some(length);
            substring_from = self.expr_after("from")?;
        } else {
            substring_from = Some(self.required_argument_after("from")?);
            substring_for = self.argument_after("for")?;
        }
        Ok(Expr::Substring { expr, substring_from, substring_for, special: false, shorthand: false })
    }

    /// The characters to remove are always `trim_what`, wherever they are written.
    fn trim(&mut self) -> Parsed {
        let trim_where = if self.accept("leading") {
            Some(TrimWhereField::Leading)
        } else if self.accept("trailing") {
            Some(TrimWhereField::Trailing)
        } else if self.accept("both") {
            Some(TrimWhereField::Both)
        } else {
            None
        };
        self.accept("from");
        let first = self.boxed_expr()?;
        let (expr, trim_what) = match self.expr_after("from")? {
            Some(text) => (text, Some(first)),
            None if self.parser.consume_token(&Token::Comma) => (first, Some(self.boxed_expr()?)),
            None => (first, None),
        };
        Ok(Expr::Trim { trim_where, trim_what, expr, trim_characters: None })
    }
}
