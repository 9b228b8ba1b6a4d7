//! In place of `kafka.rs`, in a build without that feature.

use kelir::stream::{Continuous, LiveLayer, Sink};
use kelir::{Context, Error, Result};

use super::arguments::{Group, Roles, SchemaAction};
use crate::Failure;

fn lacking<T>() -> Result<T> {
    Err(Error::Query(crate::lacking("kafka")))
}

pub async fn layer(_: &Context, _: &str) -> Result<LiveLayer> {
    lacking()
}

pub async fn sink(_: &str, _: Option<&str>) -> Result<Box<dyn Sink>> {
    lacking()
}

pub async fn listen(_: &str, _: Box<dyn Sink>, _: bool) -> Result<()> {
    lacking()
}

pub async fn work(_: &Context, _: Continuous, _: (&str, Roles), _: Group, _: Box<dyn Sink>) -> Result<()> {
    lacking()
}

pub async fn schema(_: &str, _: SchemaAction) -> Result<(), Failure> {
    Ok(lacking()?)
}
