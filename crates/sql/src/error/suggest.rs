//! Suggestions for a misspelt name.

/// The name in `known` that is closest to `name`, if a typing error could explain the difference.
pub fn closest_name<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let name = name.to_lowercase();
    let distance = |known: &'a str| (strsim::damerau_levenshtein(&name, &known.to_lowercase()), known);
    let (distance, closest) = known.into_iter().map(distance).min()?;
    (distance <= name.chars().count().div_ceil(4)).then_some(closest)
}

/// The ending `; did you mean …?` for a message, or an empty string if no name in `known` is close to `name`.
pub fn did_you_mean<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    closest_name(name, known).map(|closest| format!("; did you mean {closest}?")).unwrap_or_default()
}
