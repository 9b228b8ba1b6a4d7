//! A plugin adds an operator, a type, a table function and a statement to SQL.

use std::sync::Arc;

use kelir::arrow::array::{ArrayRef, AsArray, Int64Array, RecordBatch};
use kelir::arrow::datatypes::{DataType, Field, FieldRef, Int64Type};
use kelir::plugin::common::{self, ScalarValue};
use kelir::plugin::logical::planner::TypePlanner;
use kelir::plugin::logical::sqlparser::ast;
use kelir::plugin::logical::{ColumnarValue, ScalarUDF, Volatility, create_udf};
use kelir::plugin::{Plugin, Registry, StatementHandler, StatementToken, TableFunction, async_trait};
use kelir::{Context, Error, Frame, Result};

use crate::support::{assert_fails, query};

/// The distance between two integers.
fn gap() -> Arc<ScalarUDF> {
    let kernel = |arguments: &[ColumnarValue]| -> common::Result<ColumnarValue> {
        let arrays = ColumnarValue::values_to_arrays(arguments)?;
        let pairs = arrays[0].as_primitive::<Int64Type>().iter().zip(arrays[1].as_primitive::<Int64Type>());
        let gaps: Int64Array = pairs.map(|(left, right)| Some((left? - right?).abs())).collect();
        Ok(ColumnarValue::Array(Arc::new(gaps)))
    };
    Arc::new(create_udf(
        "gap",
        vec![DataType::Int64; 2],
        DataType::Int64,
        Volatility::Immutable,
        Arc::new(kernel),
    ))
}

#[derive(Debug)]
struct Tally;

impl TypePlanner for Tally {
    fn plan_type_field(&self, sql_type: &ast::DataType) -> common::Result<Option<FieldRef>> {
        Ok((sql_type.to_string() == "tally").then(|| Arc::new(Field::new("", DataType::UInt16, true))))
    }
}

fn numbers(count: i64, context: &Context) -> Result<Frame> {
    let column: ArrayRef = Arc::new(Int64Array::from_iter_values(1..=count));
    context.batches("numbers", vec![RecordBatch::try_from_iter([("n", column)])?])
}

struct Numbers;

#[async_trait]
impl TableFunction for Numbers {
    async fn call(
        &self,
        arguments: &[ScalarValue],
        _: &[(String, ScalarValue)],
        context: &Context,
    ) -> Result<Frame> {
        tokio::task::yield_now().await;
        match arguments {
            [ScalarValue::Int32(Some(count))] => numbers((*count).into(), context),
            [ScalarValue::Int64(Some(count))] => numbers(*count, context),
            _ => Err(Error::Query("numbers takes one integer".into())),
        }
    }
}

/// `MAKE NUMBERS name count` registers a table.
struct MakeNumbers;

#[async_trait]
impl StatementHandler for MakeNumbers {
    async fn execute(&self, arguments: &[StatementToken], context: &Context) -> Result<Option<Frame>> {
        let [StatementToken::Word(name), StatementToken::Value(ScalarValue::Int64(Some(count)))] = arguments
        else {
            return Err(Error::Query("write MAKE NUMBERS name count".into()));
        };
        context.register(name, numbers(*count, context)?);
        Ok(None)
    }
}

struct Declare(fn(&mut Registry));

impl Plugin for Declare {
    fn register(self, registry: &mut Registry) {
        (self.0)(registry);
    }
}

fn context() -> Context {
    kelir::context().with_parameter("three", 3).with_plugin(Declare(|registry| {
        registry.add_operator("<->", gap());
        registry.add_operator("&&", gap());
        registry.add_types(Tally);
        registry.add_table_function("Numbers", Numbers);
        registry.add_statement("MAKE NUMBERS", MakeNumbers);
    }))
}

#[tokio::test]
async fn an_operator_binds_between_a_sum_and_a_comparison() {
    for (expression, expected) in [
        ("2 <-> 7", "5"),
        ("2<->-7", "9"),
        ("2 && 7", "5"),
        ("1 + 1 <-> 3 + 4", "5"),
        ("1 <-> 10 && 20", "11"),
        ("(2 <-> 7 < 6 AND 6 > 2 <-> 7)::int", "1"),
        ("(2<-7)::int", "0"),
        ("'<->'", "<->"),
    ] {
        let sql = format!("SELECT {expression}");
        assert_eq!(query(&context(), &sql).await.unwrap(), [[expected]], "{sql}");
    }
    assert_fails(query(&kelir::context(), "SELECT 2 <-> 7").await, &["<->"]);
}

#[tokio::test]
async fn a_type_can_be_cast_to() {
    let frame = context().sql("SELECT '7'::tally").await.unwrap();
    assert_eq!(frame.schema().unwrap().field(0).data_type(), &DataType::UInt16);
}

#[tokio::test]
async fn a_table_function_takes_constants() {
    let context = context();
    let sql = "SELECT sum(numbers.n * b.m) FROM numbers($three), NUMBERS(1 + 1) AS b (m)";
    assert_eq!(query(&context, sql).await.unwrap(), [["18"]]);
    assert!(context.tables_named_in(sql).unwrap().is_empty());
    assert_fails(query(&context, "SELECT * FROM numbers(random())").await, &["must be constants"]);
    assert_fails(query(&context, "SELECT * FROM numbers('x')").await, &["takes one integer"]);
    assert_fails(query(&context, "SELECT * FROM numbers").await, &["there is no table numbers"]);
}

#[tokio::test]
async fn a_statement_runs_in_its_place_in_a_script() {
    let sql = "make numbers Few $three; SELECT count(*) FROM few";
    assert_eq!(query(&context(), sql).await.unwrap(), [["3"]]);
    assert_fails(context().script("MAKE NUMBERS few").await, &["write MAKE NUMBERS name count"]);
}

#[tokio::test]
async fn a_restricted_context_reads_only_its_tables() {
    let context = context();
    context.script("MAKE NUMBERS few 3").await.unwrap();
    let context = context.restricted().fork();
    assert_eq!(query(&context, "SELECT max(n <-> 1) FROM few").await.unwrap(), [["2"]]);
    for sql in [
        "SELECT * FROM numbers(3)",
        "CREATE VIEW v AS SELECT (SELECT max(n) FROM numbers(3))",
        "MAKE NUMBERS more 4",
        "SELECT * FROM pg.parks",
    ] {
        assert_eq!(context.script(sql).await.unwrap_err().sqlstate(), "42501", "{sql}");
    }
    assert_eq!(context.table_names(), ["few"]);
}

#[tokio::test]
async fn a_plugin_cannot_take_over_built_in_syntax() {
    let context = kelir::context().with_plugin(Declare(|registry| registry.add_operator("<", gap())));
    assert_fails(query(&context, "SELECT 1").await, &["cannot be added as an operator"]);
    let context =
        kelir::context().with_plugin(Declare(|registry| registry.add_statement("CREATE", MakeNumbers)));
    assert_fails(query(&context, "SELECT 1").await, &["cannot be told from a built-in one"]);
}
