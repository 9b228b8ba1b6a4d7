//! Serializes expressions for the executors. A function is sent as its name and its index among the functions
//! of that name, which is the same on every node of one version. One that carries the types of its call is sent whole.

use std::fmt;
use std::sync::{Arc, LazyLock};

use datafusion::catalog::TableProvider;
use datafusion::common::tree_node::TreeNode;
use datafusion::common::{Result, TableReference, not_impl_err};
use datafusion::execution::TaskContext;
use datafusion::logical_expr::{Expr, Extension, LogicalPlan, ScalarUDF};
use datafusion::scalar::ScalarValue;
use datafusion_proto::logical_plan::LogicalExtensionCodec;
use datafusion_proto::logical_plan::to_proto::serialize_expr;
use kelir_core::Context;
use kelir_core::arrow::datatypes::SchemaRef;
use kelir_core::plugin::Registry;
use kelir_core::plugin::functions::{decode_function, encode_function};

/// A context with only the built-in functions, which every executor has.
pub(super) static BUILT_IN: LazyLock<Context> = LazyLock::new(Context::new);

/// A plugin's functions of one name, which executors have too. Add it as an extension.
#[derive(Clone, Copy)]
pub struct PortableFunctions(pub fn(&str) -> Vec<Arc<ScalarUDF>>);

/// Whether an executor can compute `exprs`, with the same result each time.
pub fn is_portable(exprs: &[Expr], registry: &Registry) -> bool {
    let codec = FunctionCodec::of(registry);
    let is_local_only = |part: &Expr| match part {
        Expr::ScalarFunction(call) => Ok(codec.encode(&call.func).is_none()),
        // A Float16 would arrive as a Float32.
        other => {
            Ok(matches!(other, Expr::HigherOrderFunction(_) | Expr::Literal(ScalarValue::Float16(_), _)))
        }
    };
    let can_send = |expr: &Expr| {
        !expr.is_volatile()
            && !expr.exists(is_local_only).unwrap_or(true)
            && serialize_expr(expr, &codec).is_ok()
    };
    exprs.iter().all(can_send)
}

pub(super) struct FunctionCodec(Vec<PortableFunctions>);

impl FunctionCodec {
    pub fn of(registry: &Registry) -> Self {
        Self(registry.extensions().copied().collect())
    }

    fn named(&self, name: &str) -> impl Iterator<Item = Arc<ScalarUDF>> {
        let built_in = BUILT_IN.registry().function(name).cloned();
        built_in.into_iter().chain(self.0.iter().flat_map(|plugin| plugin.0(name)))
    }

    /// The whole function, or else its index as a single byte.
    fn encode(&self, function: &ScalarUDF) -> Option<Vec<u8>> {
        encode_function(function).or_else(|| {
            let index = self.named(function.name()).position(|known| *known == *function)?;
            Some(vec![u8::try_from(index).ok()?])
        })
    }
}

impl fmt::Debug for FunctionCodec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("FunctionCodec")
    }
}

impl LogicalExtensionCodec for FunctionCodec {
    fn try_encode_udf(&self, function: &ScalarUDF, out: &mut Vec<u8>) -> Result<()> {
        out.extend(self.encode(function).unwrap_or_else(|| vec![u8::MAX]));
        Ok(())
    }

    fn try_decode_udf(&self, name: &str, bytes: &[u8]) -> Result<Arc<ScalarUDF>> {
        let found = match bytes {
            [index] => self.named(name).nth((*index).into()),
            whole => decode_function(whole).map(Arc::new),
        };
        found.map_or_else(|| not_impl_err!("this executor has no function {name}"), Ok)
    }

    fn try_decode(&self, _: &[u8], _: &[LogicalPlan], _: &TaskContext) -> Result<Extension> {
        only_expressions()
    }

    fn try_encode(&self, _: &Extension, _: &mut Vec<u8>) -> Result<()> {
        only_expressions()
    }

    fn try_decode_table_provider(
        &self,
        _: &[u8],
        _: &TableReference,
        _: SchemaRef,
        _: &TaskContext,
    ) -> Result<Arc<dyn TableProvider>> {
        only_expressions()
    }

    fn try_encode_table_provider(
        &self,
        _: &TableReference,
        _: Arc<dyn TableProvider>,
        _: &mut Vec<u8>,
    ) -> Result<()> {
        only_expressions()
    }
}

fn only_expressions<T>() -> Result<T> {
    not_impl_err!("only expressions are sent to a cluster in their logical form")
}
