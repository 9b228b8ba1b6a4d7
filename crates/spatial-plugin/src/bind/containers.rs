//! Geometry that SQL's own functions pass on, or put into lists, structs and maps.

use kelir_core::arrow::datatypes::DataType;
use kelir_core::plugin::functions::comparison::{ComparisonFunction, ComparisonKind};
use kelir_core::plugin::functions::{BoundFunction, CastFunction, Pattern, Signature, Type};
use kelir_core::plugin::logical::expr::ScalarFunction;
use kelir_core::plugin::logical::{Expr, ExprSchemable};
use kelir_core::{Error, Result};
use kelir_geometry::GeometryType;

use super::calls::Calls;
use super::contents::{Contents, item_type};
use super::readers;
use crate::functions::Kind;

/// Functions whose result is one of their arguments, or a list of them.
const CHOOSING: [&str; 7] = ["coalesce", "nvl", "nvl2", "nullif", "greatest", "least", "make_array"];

/// The positions in a map's entry.
const KEY: usize = 0;
const VALUE: usize = 1;

impl Calls<'_> {
    /// Values that are compared, or of which one becomes the result. They must agree in CRS, and if
    /// any is geometry, text and bytes among them are read as geometry.
    pub fn alike(&self, mut values: Vec<(&mut Expr, &Contents)>, user: &str) -> Result<Contents> {
        if values.iter().all(|(_, contents)| contents.geometry().is_none()) {
            return Contents::merge_all(values.iter().map(|(_, contents)| *contents), user);
        }
        if values.iter().any(|(_, contents)| contents.is_by_row()) {
            return self.alike_by_row(values, user);
        }
        let mut kinds = values.iter().filter_map(|(_, contents)| contents.kind());
        let only_kind = kinds.next().filter(|first| kinds.all(|other| other == *first));
        let mut common = Contents::Plain;
        for (value, contents) in &mut values {
            let own = match only_kind {
                Some(Kind::Box(box_type)) if !value.get_type(self.schema)?.is_nested() => {
                    Contents::Box(box_type, self.make_box(value, contents, box_type)?)
                }
                _ => self.beside_geometry(value, contents, user)?,
            };
            common = common.merge(&own, user)?;
        }
        if let Some(geometry) = common.geometry() {
            for (value, contents) in values {
                readers::accept_crs(value, geometry.crs.as_ref());
                let is_cast = geometry.is_geography && contents.kind() != Some(Kind::Geography);
                if is_cast && !value.get_type(self.schema)?.is_nested() {
                    self.coerce_into_range(value)?;
                }
            }
        }
        Ok(common)
    }

    fn beside_geometry(&self, value: &mut Expr, contents: &Contents, user: &str) -> Result<Contents> {
        let data_type = value.get_type(self.schema)?;
        if !data_type.is_nested() {
            return Ok(Contents::Geometry(self.make_geometry(value, contents)?));
        }
        match item_type(&data_type) {
            item if item.is_string() => Err(Error::Query(format!(
                "{user} is given geometry and a list of text: cast each item of {} ::geometry",
                value.human_display()
            ))),
            item if item.is_binary() && contents.is_plain() => Ok(Contents::Bytes(GeometryType::default())),
            _ => Ok(contents.clone()),
        }
    }

    /// The contents of the result, which the caller fits to its type.
    pub fn built_in(&self, call: &mut ScalarFunction, operands: &[Contents]) -> Result<Contents> {
        let function = call.func.clone();
        if let Some(bound) = BoundFunction::of(&function) {
            return self.declared(call, &bound.function.signature, operands);
        }
        if let Some(cast) = CastFunction::of(&function) {
            let keeps_geometry = cast.to.contains(&|part| matches!(part, Type::Other(_)));
            return Ok(if keeps_geometry { operands[0].clone() } else { Contents::Plain });
        }
        if let Some(comparison) = ComparisonFunction::of(&function) {
            let compared = Contents::merge_all(operands, "a comparison")?;
            let is_value = matches!(comparison.kind, ComparisonKind::EqualityKey);
            if is_value {
                return Ok(compared);
            }
            call.args.iter_mut().try_for_each(|value| self.sort_keys_inside(value, &compared))?;
            return Ok(Contents::Plain);
        }
        let name = function.name();
        match (name, operands) {
            ("struct" | "arrays_zip" | "map", _) => Ok(Contents::of_unnamed_fields(operands)),
            ("named_struct", _) => Ok(Contents::of_unnamed_fields(operands.iter().skip(1).step_by(2))),
            ("get_field", [container, ..]) => self.field_at(&call.args, container),
            ("map_keys", [map]) => Ok(map.field(KEY)),
            ("map_values", [map]) => Ok(map.field(VALUE)),
            ("map_extract", [map, key]) => {
                map.field(KEY).merge(key, name)?;
                Ok(map.field(VALUE))
            }
            _ if CHOOSING.contains(&name) => {
                // The first argument of nvl2 is only tested for NULL.
                let skipped = usize::from(name == "nvl2");
                let common = self.alike(call.args.iter_mut().zip(operands).skip(skipped).collect(), name)?;
                if matches!(name, "greatest" | "least") {
                    self.choose_in_order(call, &common)?;
                }
                Ok(common)
            }
            _ => self.list_function(call, operands),
        }
    }

    /// One of PostgreSQL's functions, whose signature says which arguments share a type with its result.
    fn declared(
        &self,
        call: &mut ScalarFunction,
        signature: &Signature,
        operands: &[Contents],
    ) -> Result<Contents> {
        let is_shared = |pattern: &Pattern| matches!(pattern, Pattern::Element | Pattern::Array);
        let mut items = Vec::new();
        for (position, item) in call.args.iter_mut().zip(operands).enumerate() {
            if signature.pattern(position).is_some_and(is_shared) {
                items.push(item);
            }
        }
        let common = self.alike(items, call.func.name())?;
        Ok(if is_shared(&signature.returns) { common } else { Contents::Plain })
    }

    /// A function that takes or gives a list passes on the items of its arguments. Any other, such as
    /// `sha256`, computes new bytes.
    fn list_function(&self, call: &mut ScalarFunction, operands: &[Contents]) -> Result<Contents> {
        let fields = self.coerced_fields(call.func.as_ref(), &call.args)?;
        let takes_list = fields.iter().any(|field| field.data_type().is_nested());
        if !takes_list && !Expr::ScalarFunction(call.clone()).get_type(self.schema)?.is_nested() {
            return Ok(Contents::Plain);
        }
        // Coercion gives all items one type, which tells them from positions, counts and options.
        let types: Vec<_> = fields.iter().map(|field| item_type(field.data_type())).collect();
        let of_items = operands.iter().position(|operand| !operand.is_plain()).and_then(|i| types.get(i));
        let mut items = Vec::new();
        for (i, (argument, operand)) in call.args.iter_mut().zip(operands).enumerate() {
            if !operand.is_plain() || types.get(i) == of_items {
                items.push((argument, operand));
            }
        }
        self.alike(items, call.func.name())
    }

    /// `arguments` are a struct or a map, and then a path of names and keys into it.
    fn field_at(&self, arguments: &[Expr], container: &Contents) -> Result<Contents> {
        let mut data_type = arguments[0].get_type(self.schema)?;
        let mut contents = container.clone();
        for step in &arguments[1..] {
            let DataType::Struct(fields) = item_type(&data_type).clone() else {
                return Ok(Contents::Plain);
            };
            let name = step.as_literal().and_then(|name| name.try_as_str().flatten());
            let found = match data_type {
                DataType::Map(..) => fields.get(VALUE).map(|field| (VALUE, field)),
                _ => name.and_then(|name| fields.find(name)),
            };
            let Some((position, field)) = found else {
                return Ok(Contents::Plain);
            };
            contents = contents.fitted_to(&data_type).field(position);
            data_type = field.data_type().clone();
        }
        Ok(contents)
    }
}
