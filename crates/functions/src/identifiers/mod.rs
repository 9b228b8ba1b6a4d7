//! `uuid` and `inet`. Both are held as text, in the form in which PostgreSQL shows them.

mod inet;
mod uuids;

pub(crate) use self::inet::Inet;
use crate::declare::Function;

pub(crate) fn functions() -> Vec<Function> {
    uuids::functions().into_iter().chain(inet::functions()).collect()
}

pub(crate) fn casts() -> Vec<Function> {
    uuids::casts().into_iter().chain(inet::casts()).collect()
}
