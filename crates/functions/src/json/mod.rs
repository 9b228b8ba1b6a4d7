//! `json` and `jsonb`: their casts, operators and functions.
//!
//! Both are held as text: `json` as it was written, and `jsonb` as PostgreSQL shows it. So a part of a value is a
//! slice of its text, and kernels parse only the levels that they need. A file may label any text as JSON, so no
//! kernel relies on its argument being valid.

mod build;
mod casts;
mod compare;
mod edit;
mod encode;
mod extract;
mod format;
mod node;
mod sets;

pub(crate) use self::casts::casts;
pub(crate) use self::compare::write_sort_key;
pub use self::encode::to_json;
pub(crate) use self::format::canonical;
use crate::declare::Function;

pub(crate) fn functions() -> Vec<Function> {
    let groups = [
        extract::functions(),
        compare::functions(),
        edit::functions(),
        format::functions(),
        build::functions(),
        sets::functions(),
    ];
    groups.into_iter().flatten().collect()
}
