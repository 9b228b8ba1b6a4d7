//! `OVER` clauses, and calls of window functions.

use std::sync::Arc;

use datafusion_common::ScalarValue;
use datafusion_expr::expr::{AggregateFunction, NullTreatment, WindowFunction};
use datafusion_expr::{
    Expr, ExprSchemable, SortExpr, WindowFrame, WindowFrameBound, WindowFrameUnits, WindowFunctionDefinition,
    WindowUDF, lit, when,
};
use kelir_functions::Type;
use kelir_functions::comparison::equality_key;
use sqlparser::ast::{self, NamedWindowExpr};

use crate::bind::errors::{error, refuse, unsupported};
use crate::bind::query::{Restricted, forbid};
use crate::bind::scope::Scope;
use crate::bind::types::{Arguments, Purpose};
use crate::bind::{Binder, Typed, normalized};
use crate::optimizer::fold_constant;
use crate::{Error, Result, sqlstate};

/// A bound `OVER` clause.
#[derive(Clone)]
pub(in crate::bind) struct Window {
    pub partition_by: Vec<Expr>,
    pub order_by: Vec<SortExpr>,
    pub frame: WindowFrame,
}

impl Window {
    pub fn call(
        &self,
        function: impl Into<WindowFunctionDefinition>,
        arguments: Vec<Expr>,
    ) -> WindowFunction {
        let mut call = WindowFunction::new(function, arguments);
        call.params.partition_by = self.partition_by.clone();
        call.params.order_by = self.order_by.clone();
        call.params.window_frame = self.frame.clone();
        call
    }

    pub(super) fn over_aggregate(&self, aggregate: AggregateFunction) -> Expr {
        let mut call = self.call(aggregate.func, aggregate.params.args);
        call.params.filter = aggregate.params.filter;
        call.params.distinct = aggregate.params.distinct;
        call.params.null_treatment = aggregate.params.null_treatment;
        call.into()
    }
}

fn windowing_error(message: impl Into<String>) -> Error {
    error(sqlstate::WINDOWING_ERROR, message)
}

/// The window `name`, which may refer to those that are defined before it.
fn named_window(name: &ast::Ident, defined: &[ast::NamedWindowDefinition]) -> Result<ast::WindowSpec> {
    let Some(position) = defined.iter().position(|window| normalized(&window.0) == normalized(name)) else {
        return Err(error(sqlstate::UNDEFINED_OBJECT, format!("there is no window {name}")));
    };
    match &defined[position].1 {
        NamedWindowExpr::NamedWindow(other) => named_window(other, &defined[..position]),
        NamedWindowExpr::WindowSpec(window) => written_out(window, &defined[..position]),
    }
}

/// `window` with the clauses of the window that it adds to.
fn written_out(window: &ast::WindowSpec, defined: &[ast::NamedWindowDefinition]) -> Result<ast::WindowSpec> {
    let Some(name) = &window.window_name else { return Ok(window.clone()) };
    let base = named_window(name, defined)?;
    let has_two_orders = !base.order_by.is_empty() && !window.order_by.is_empty();
    if !window.partition_by.is_empty() || has_two_orders || base.window_frame.is_some() {
        return Err(windowing_error(format!(
            "a window can only add ORDER BY and a frame to {name}: write it in full"
        )));
    }
    Ok(ast::WindowSpec {
        order_by: [base.order_by, window.order_by.clone()].concat(),
        window_frame: window.window_frame.clone(),
        ..base
    })
}

impl Binder<'_> {
    pub(super) fn window(&mut self, written: &ast::WindowType, scope: &Scope<'_>) -> Result<Window> {
        let name = match written {
            ast::WindowType::NamedWindow(name) => name,
            ast::WindowType::WindowSpec(window) => {
                return self.window_spec(&written_out(window, scope.windows)?, scope);
            }
        };
        // A subquery among the keys is new each time it is bound. Its calls would then order tied rows apart.
        let key = (scope.windows.as_ptr(), normalized(name));
        if !self.named_windows.contains_key(&key) {
            let window = self.window_spec(&named_window(name, scope.windows)?, scope)?;
            self.named_windows.insert(key.clone(), window);
        }
        Ok(self.named_windows[&key].clone())
    }

    fn window_spec(&mut self, written: &ast::WindowSpec, scope: &Scope<'_>) -> Result<Window> {
        let partition_by = self.exprs(&written.partition_by, scope)?;
        let partition_by: Vec<_> =
            partition_by.into_iter().map(|key| equality_key(key.expr, &key.sql_type)).collect();
        let mut order_by = self.sort_keys(&written.order_by, scope)?;
        for key in partition_by.iter().chain(order_by.iter().map(|key| &key.expr)) {
            forbid(key, Restricted::WINDOWS, "OVER")?;
        }
        let Some(frame) = &written.window_frame else {
            let frame =
                self.by_peers(WindowFrame::new((!order_by.is_empty()).then_some(false)), &order_by)?;
            return Ok(Window { partition_by, order_by, frame });
        };
        let units = match frame.units {
            ast::WindowFrameUnits::Rows => WindowFrameUnits::Rows,
            ast::WindowFrameUnits::Range => WindowFrameUnits::Range,
            ast::WindowFrameUnits::Groups => WindowFrameUnits::Groups,
        };
        let end = frame.end_bound.as_ref().unwrap_or(&ast::WindowFrameBound::CurrentRow);
        let mut bounds = Vec::new();
        for bound in [&frame.start_bound, end] {
            let mut offset = |offset: &Option<Box<ast::Expr>>| match offset {
                None => Ok(ScalarValue::UInt64(None)),
                Some(offset) if units != WindowFrameUnits::Range => {
                    let rows = self.row_count(offset, "the offset of a frame")?;
                    rows.map(|rows| ScalarValue::UInt64(Some(rows as u64)))
                        .ok_or_else(|| windowing_error("the offset of a frame cannot be NULL"))
                }
                Some(offset) => self.range_offset(offset, &written.order_by, &mut order_by, scope),
            };
            bounds.push(match bound {
                ast::WindowFrameBound::CurrentRow => WindowFrameBound::CurrentRow,
                ast::WindowFrameBound::Preceding(before) => WindowFrameBound::Preceding(offset(before)?),
                ast::WindowFrameBound::Following(after) => WindowFrameBound::Following(offset(after)?),
            });
        }
        let end = bounds.remove(1);
        let start = bounds.remove(0);
        let rank = |bound: &WindowFrameBound| match bound {
            WindowFrameBound::Preceding(_) => 0,
            WindowFrameBound::CurrentRow => 1,
            WindowFrameBound::Following(_) => 2,
        };
        let is_inverted =
            (start.is_unbounded() && rank(&start) == 2) || (end.is_unbounded() && rank(&end) == 0);
        if is_inverted || rank(&start) > rank(&end) {
            return Err(windowing_error("the frame ends before it starts"));
        }
        let frame = WindowFrame::new_bounds(units, start, end);
        frame.regularize_order_bys(&mut order_by)?;
        let frame = self.by_peers(frame, &order_by)?;
        Ok(Window { partition_by, order_by, frame })
    }

    /// DataFusion has no `RANGE` over bytes or records. Without offsets, `GROUPS` has the same rows.
    fn by_peers(&self, frame: WindowFrame, order_by: &[SortExpr]) -> Result<WindowFrame> {
        let Some(first) = order_by.first() else { return Ok(frame) };
        if frame.units != WindowFrameUnits::Range {
            return Ok(frame);
        }
        let storage = first.expr.get_type(&self.columns)?;
        if !storage.is_binary() && !storage.is_nested() {
            return Ok(frame);
        }
        Ok(WindowFrame::new_bounds(WindowFrameUnits::Groups, frame.start_bound, frame.end_bound))
    }

    /// The offset of a `RANGE` frame. The one key of the window gets a type to which the offset can be added.
    fn range_offset(
        &mut self,
        offset: &ast::Expr,
        written_keys: &[ast::OrderByExpr],
        keys: &mut [SortExpr],
        scope: &Scope<'_>,
    ) -> Result<ScalarValue> {
        let ([written], [key]) = (written_keys, keys) else {
            return Err(windowing_error("RANGE with an offset needs exactly one key in ORDER BY"));
        };
        let value = self.expr(&written.expr, scope)?;
        let offset = self.expr(offset, scope)?;
        let is_offset_finer = |scale: i8| matches!(offset.sql_type, Type::Decimal(_, own) if own > scale);
        let (key_type, offset_type) = match &value.sql_type {
            Type::Date => (Type::Timestamp, Type::Interval),
            instant @ (Type::Timestamp | Type::TimestampTz) => (instant.clone(), Type::Interval),
            whole if whole.is_integer() => (Type::Int8, Type::Int8),
            float if float.is_float() => (Type::Float8, Type::Float8),
            Type::Decimal(_, scale) if !is_offset_finer(*scale) => {
                (Type::Decimal(38, *scale), Type::Decimal(38, *scale))
            }
            other => {
                return Err(unsupported(format_args!(
                    "RANGE with this offset over {other}: cast the key to float8"
                )));
            }
        };
        key.expr = self.canonical(self.cast(value, &key_type)?)?.expr;
        let constant = fold_constant(&self.cast(offset, &offset_type)?.expr);
        let zero = ScalarValue::new_zero(&offset_type.data_type())?;
        constant
            .filter(|constant| !constant.is_null() && *constant >= zero)
            .ok_or_else(|| windowing_error("the offset of a frame must be a constant of zero or more"))
    }

    pub(super) fn window_function(
        &self,
        function: &Arc<WindowUDF>,
        mut arguments: Arguments,
        window: &Window,
        null_treatment: Option<NullTreatment>,
    ) -> Result<Typed> {
        let name = function.name();
        for value in &arguments.values {
            forbid(&value.expr, Restricted::WINDOWS, "the arguments of a window function")?;
        }
        let call = |exprs: Vec<Expr>| {
            let mut call = window.call(function.clone(), exprs);
            call.params.null_treatment = null_treatment;
            Expr::from(call)
        };
        let picks_a_row = ["lag", "lead", "first_value", "last_value", "nth_value"].contains(&name);
        if !picks_a_row || arguments.values.is_empty() {
            let exprs = self.plugin_arguments(name, function.signature(), &arguments)?;
            let result = self.plugin_result(call(exprs), name, &arguments)?;
            return if name == "ntile" { self.cast(result, &Type::Int4) } else { Ok(result) };
        }
        let mut values = vec![arguments.values.remove(0)];
        let mut exprs = Vec::new();
        if !arguments.values.is_empty() {
            let offset = fold_constant(&self.cast(arguments.values.remove(0), &Type::Int4)?.expr);
            let Some(ScalarValue::Int32(Some(offset))) = offset else {
                return Err(unsupported(format_args!(
                    "{name} by NULL, or by an offset that is not a constant"
                )));
            };
            refuse(&[(name == "nth_value" && offset < 1, "nth_value before the first row")])?;
            exprs.push(lit(i64::from(offset)));
        }
        values.extend(arguments.values);
        let sql_type = self.unify(&mut values, Purpose::Result, name)?;
        let value = self.coerce(values.remove(0), &sql_type)?.expr;
        let with = |first: Expr, last: Option<Expr>| {
            call([first].into_iter().chain(exprs.clone()).chain(last).collect())
        };
        let expr = match values.pop().map(|default| default.expr) {
            // DataFusion takes only a literal as the default.
            Some(default) if default.as_literal().is_none() || matches!(sql_type, Type::Other(_)) => {
                when(with(lit(true), None).is_null(), default).otherwise(with(value, None))?
            }
            default => with(value, default),
        };
        Ok(Typed::new(expr, sql_type))
    }
}
