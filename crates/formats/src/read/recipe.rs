//! Opening the same table in another process.

use std::path::Path;
use std::sync::Arc;

use kelir_core::plugin::{Recipe, Source};
use kelir_core::{Context, Result};

use crate::input::Sources;
use crate::read::Opening;
use crate::{Format, ReadOptions};

/// The recipe of Parquet or CSV on disk or in a bucket. An `https://` address may hold a signature.
pub(crate) fn recipe(path: &Path, opening: &Opening) -> Option<Recipe> {
    let is_splittable =
        |name: &str| [Format::Parquet, Format::Csv].iter().any(|format| format.name() == name);
    let text = path.to_str()?;
    // A pipe can be read only once, and /dev/stdin is another file in each process.
    let is_own = text == "-"
        || path.starts_with("/dev")
        || path.metadata().is_ok_and(|it| !it.is_file() && !it.is_dir());
    let location = match text.split_once("://") {
        Some((scheme, _)) => scheme.eq_ignore_ascii_case("s3").then(|| text.to_owned())?,
        None => std::path::absolute(path).ok().filter(|_| !is_own)?.to_str()?.to_owned(),
    };
    let formats_fit = opening.notes().iter().all(|(label, name)| *label != "format" || is_splittable(name));
    Some(Recipe::new(location, opening.options.spelt_out().filter(|_| formats_fit)?))
}

/// The source of a [`Source::recipe`].
pub async fn reopen(context: Context, recipe: Recipe) -> Result<Arc<dyn Source>> {
    let find = Box::new(move || Sources::at(Path::new(&recipe.location)));
    Ok(crate::read::open(&context, ReadOptions::of_pairs(&recipe.options)?, None, find).await?.1)
}
