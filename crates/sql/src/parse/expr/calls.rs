//! Calls of functions, with the clauses of aggregates and window functions.

use sqlparser::ast::{
    DuplicateTreatment, Expr, Function, FunctionArg, FunctionArgExpr, FunctionArgOperator,
    FunctionArgumentClause, FunctionArgumentList, FunctionArguments, Ident, LambdaFunction,
    LambdaFunctionParameter, LambdaSyntax, NullTreatment, ObjectName, OneOrManyWithParens, OrderByExpr,
    WindowType,
};
use sqlparser::tokenizer::Token;

use super::{ExprParser, Parsed};
use crate::parse::keywords::is_keyword;

pub(super) fn function(name: ObjectName, args: FunctionArguments) -> Function {
    Function {
        name,
        uses_odbc_syntax: false,
        parameters: FunctionArguments::None,
        args,
        filter: None,
        null_treatment: None,
        over: None,
        within_group: Vec::new(),
    }
}

pub(super) fn plain_call(name: Ident, arguments: Vec<Expr>) -> Expr {
    let args = arguments.into_iter().map(|argument| FunctionArg::Unnamed(argument.into())).collect();
    let list = FunctionArgumentList { duplicate_treatment: None, args, clauses: Vec::new() };
    Expr::Function(function(name.into(), FunctionArguments::List(list)))
}

impl ExprParser<'_, '_> {
    /// A call of `name`, from its opening parenthesis.
    pub(super) fn call(&mut self, name: Vec<Ident>) -> Parsed {
        let takes_lambda =
            name.last().is_some_and(|name| self.dialect.higher_order.contains(&name.value.to_lowercase()));
        let mut call = function(name.into(), FunctionArguments::None);
        self.in_parentheses(|this| this.arguments(&mut call, takes_lambda))?;
        if self.accept_all(&["within", "group"]) {
            call.within_group = self.in_parentheses(Self::order_by)?;
        }
        if *self.peek(1) == Token::LParen && self.accept("filter") {
            call.filter = Some(self.in_parentheses(|this| {
                this.expect("where")?;
                this.boxed_expr()
            })?);
        }
        if call.null_treatment.is_none() {
            call.null_treatment = self.null_treatment();
        }
        if self.accept("over") {
            call.over = Some(if self.parser.consume_token(&Token::LParen) {
                WindowType::WindowSpec(self.parser.parse_window_spec()?)
            } else {
                WindowType::NamedWindow(self.name()?)
            });
        }
        Ok(Expr::Function(call))
    }

    /// Reads what is between the parentheses into `call`.
    fn arguments(&mut self, call: &mut Function, takes_lambda: bool) -> Parsed<()> {
        let mut list =
            FunctionArgumentList { duplicate_treatment: None, args: Vec::new(), clauses: Vec::new() };
        if *self.peek(0) != Token::RParen {
            if self.accept("distinct") {
                list.duplicate_treatment = Some(DuplicateTreatment::Distinct);
            } else if self.accept("all") {
                list.duplicate_treatment = Some(DuplicateTreatment::All);
            }
            // The first argument is what a lambda is applied to, so `j -> 'a'` there is the JSON operator.
            list.args.push(self.argument(false)?);
            while self.parser.consume_token(&Token::Comma) {
                list.args.push(self.argument(takes_lambda)?);
            }
            call.null_treatment = self.null_treatment();
            if is_keyword(self.peek(0), "order") {
                list.clauses.push(FunctionArgumentClause::OrderBy(self.order_by()?));
            }
        }
        call.args = FunctionArguments::List(list);
        Ok(())
    }

    fn argument(&mut self, takes_lambda: bool) -> Parsed<FunctionArg> {
        if self.parser.consume_token(&Token::Mul) {
            return Ok(FunctionArg::Unnamed(FunctionArgExpr::Wildcard));
        }
        if takes_lambda && self.is_at_lambda() {
            return Ok(FunctionArg::Unnamed(self.lambda()?.into()));
        }
        if !self.is_at_named_argument(0) {
            return Ok(FunctionArg::Unnamed(self.expr()?.into()));
        }
        let name = self.name()?;
        self.skip(1);
        Ok(FunctionArg::Named { name, arg: self.expr()?.into(), operator: FunctionArgOperator::RightArrow })
    }

    pub(super) fn is_at_named_argument(&self, ahead: usize) -> bool {
        matches!(
            (self.peek(ahead), self.peek(ahead + 1)),
            (Token::Word(_), Token::RArrow | Token::Assignment)
        )
    }

    /// Whether `x ->` or `(x, …) ->` is next.
    fn is_at_lambda(&self) -> bool {
        let mut last = 0;
        if *self.peek(0) == Token::LParen {
            last = 1;
            while matches!(self.peek(last), Token::Word(_) | Token::Comma) {
                last += 1;
            }
        }
        matches!(self.peek(last), Token::Word(_) | Token::RParen)
            && matches!(self.peek(last + 1), Token::CustomBinaryOperator(symbol) if symbol == "->")
    }

    fn lambda(&mut self) -> Parsed {
        let params = if *self.peek(0) == Token::LParen {
            OneOrManyWithParens::Many(self.in_parentheses(|this| this.list(Self::lambda_parameter))?)
        } else {
            OneOrManyWithParens::One(self.lambda_parameter()?)
        };
        self.skip(1);
        Ok(Expr::Lambda(LambdaFunction { params, body: self.boxed_expr()?, syntax: LambdaSyntax::Arrow }))
    }

    fn lambda_parameter(&mut self) -> Parsed<LambdaFunctionParameter> {
        Ok(LambdaFunctionParameter { name: self.name()?, data_type: None })
    }

    fn order_by(&mut self) -> Parsed<Vec<OrderByExpr>> {
        self.expect("order")?;
        self.expect("by")?;
        self.list(|this| this.parser.parse_order_by_expr())
    }

    fn null_treatment(&mut self) -> Option<NullTreatment> {
        if self.accept_all(&["ignore", "nulls"]) {
            Some(NullTreatment::IgnoreNulls)
        } else if self.accept_all(&["respect", "nulls"]) {
            Some(NullTreatment::RespectNulls)
        } else {
            None
        }
    }
}
