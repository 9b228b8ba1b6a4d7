//! PostgreSQL's rules for types: their names, their casts, the type that several values share, and overloads.

mod casts;
mod common;
mod names;
mod overloads;

pub(super) use self::common::{Purpose, can_coerce, common_type};
pub(super) use self::names::short_name;
pub(super) use self::overloads::{Arguments, resolve};
