//! Calls of the functions that only a server has.
//!
//! In an operator that runs on that server, a call is part of the statement. For rows that are here, a projection or
//! a filter sends only the arguments, batch by batch. A rewrite moves the calls of other operators into those two.

mod batches;
mod function;
mod isolate;
mod mapping;
mod request;

pub use self::function::ServerFunction;
pub(crate) use self::function::{Overload, Parameter, geometry_type};
pub(crate) use self::isolate::IsolateCalls;
pub(crate) use self::mapping::{CallMapping, has_calls};
