//! Serializing the functions that carry the types of their call, for another process of the same version.
//!
//! A name cannot identify such a function: it has many overloads, and DataFusion may have another of that name.

use datafusion_expr::ScalarUDF;
use serde::{Deserialize, Serialize};

use crate::comparison::{ComparisonFunction, ComparisonKind};
use crate::{BoundFunction, CastFunction, Type, overloads};

#[derive(Serialize, Deserialize)]
enum Portable {
    Bound { name: String, overload: usize, types: Vec<Type>, returns: Type },
    Cast { from: Type, to: Type, is_lenient: bool },
    Comparison { kind: ComparisonKind, operand: Type },
}

/// The bytes of a declared function, a cast or a comparison. `None` for any other, or if it has a plugin's type.
pub fn encode_function(udf: &ScalarUDF) -> Option<Vec<u8>> {
    let portable = if let Some(bound) = BoundFunction::of(udf) {
        let name = bound.function.name;
        Portable::Bound {
            name: name.to_owned(),
            overload: overloads(name).iter().position(|known| std::ptr::eq(known, bound.function))?,
            types: bound.types.clone(),
            returns: bound.returns.clone(),
        }
    } else if let Some(cast) = CastFunction::of(udf) {
        Portable::Cast { from: cast.from.clone(), to: cast.to.clone(), is_lenient: cast.is_lenient }
    } else {
        let comparison = ComparisonFunction::of(udf)?;
        Portable::Comparison { kind: comparison.kind, operand: comparison.operand.clone() }
    };
    serde_json::to_vec(&portable).ok()
}

/// The function for which [`encode_function`] gave `bytes`.
pub fn decode_function(bytes: &[u8]) -> Option<ScalarUDF> {
    Some(match serde_json::from_slice::<Portable>(bytes).ok()? {
        Portable::Bound { name, overload, types, returns } => {
            BoundFunction::new(overloads(&name).get(overload)?, types, returns).into()
        }
        Portable::Cast { from, to, is_lenient } => CastFunction::new(from, to, is_lenient).into(),
        Portable::Comparison { kind, operand } => ComparisonFunction::new(kind, operand).into(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_function_arrives_with_its_overload_and_types() {
        let record = Type::Record([("a".to_owned(), Type::NUMERIC.array())].into());
        let mut functions: Vec<ScalarUDF> = vec![
            CastFunction::new(Type::Text, Type::Decimal(5, 2), true).into(),
            ComparisonFunction::new(ComparisonKind::SortKey, record).into(),
        ];
        for overload in overloads("round") {
            functions.push(BoundFunction::new(overload, vec![Type::NUMERIC], Type::NUMERIC).into());
        }
        for function in functions {
            assert_eq!(decode_function(&encode_function(&function).unwrap()), Some(function));
        }
    }
}
