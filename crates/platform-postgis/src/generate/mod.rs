//! From logical operators to SQL.

mod aggregate;
mod cast;
mod compare;
pub(crate) mod curves;
mod declared;
mod expr;
mod join;
mod letter_case;
mod membership;
mod portable;
mod relation;
mod shapes;
mod sql;
mod value;

pub(crate) use self::curves::Curves;
pub(crate) use self::expr::literal;
pub use self::expr::{Dialect, Generator, Spelling};
pub use self::relation::Relation;
pub(crate) use self::relation::{Preparation, Upload};
pub use self::shapes::Shapes;
pub use self::sql::Sql;
pub(crate) use self::sql::quoted;
pub use self::value::Value;
pub(crate) use self::value::{Spatial, without_padding};
