//! Opening the same table in another process.

use std::path::Path;
use std::sync::Arc;

use kelir_core::plugin::{Recipe, Source};
use kelir_core::{Context, Result};

use crate::input::Sources;
use crate::read::OpenContext;
use crate::{Format, ReadOptions};

/// `path` as another process can open it, on disk or in a bucket. An `https://` address may hold a signature.
pub(crate) fn location(path: &Path) -> Option<String> {
    let text = path.to_str()?;
    // A pipe can be read only once, and /dev/stdin is another file in each process.
    let is_own = text == "-"
        || path.starts_with("/dev")
        || path.metadata().is_ok_and(|it| !it.is_file() && !it.is_dir());
    match text.split_once("://") {
        Some((scheme, _)) if scheme.eq_ignore_ascii_case("s3") => Some(text.to_owned()),
        None if !is_own => Some(std::path::absolute(path).ok()?.to_str()?.to_owned()),
        _ => None,
    }
}

/// The recipe of Parquet or CSV that has a [`location`].
pub(crate) fn recipe(path: &Path, opening: &OpenContext) -> Option<Recipe> {
    let is_splittable =
        |name: &str| [Format::Parquet, Format::Csv].iter().any(|format| format.name() == name);
    let formats_fit = opening.notes().iter().all(|(label, name)| *label != "format" || is_splittable(name));
    if !formats_fit {
        return None;
    }
    Some(Recipe::new(location(path)?, opening.options.to_pairs()?))
}

/// The source of a [`Source::recipe`].
pub async fn reopen(context: Context, recipe: Recipe) -> Result<Arc<dyn Source>> {
    let find = Box::new(move || Sources::at(Path::new(&recipe.location)));
    Ok(crate::read::open(&context, ReadOptions::from_pairs(&recipe.options)?, None, find).await?.1)
}
