//! The name that was probably meant.

/// The one of `known` that `name` most looks like, if a slip of the fingers explains the difference.
pub(crate) fn closest_name<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let name = name.to_lowercase();
    let slips = |known: &'a str| (strsim::damerau_levenshtein(&name, &known.to_lowercase()), known);
    let (slips, closest) = known.into_iter().map(slips).min()?;
    (slips <= name.chars().count().div_ceil(4)).then_some(closest)
}

/// The end of a message that offers the one of `known` that `name` most looks like, or nothing if none is
/// close.
pub fn did_you_mean<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    closest_name(name, known).map(|closest| format!("; did you mean {closest}?")).unwrap_or_default()
}
