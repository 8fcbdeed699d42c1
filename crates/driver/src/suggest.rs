//! Suggests the nearest name for a misspelt one.

const LISTED: usize = 12;
/// Comparing takes quadratic time, and nothing this long was typed.
const LONGEST_COMPARED: usize = 256;

/// The candidate that `name` is most likely a misspelling of.
pub(crate) fn nearest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let name = Some(name).filter(|name| name.len() <= LONGEST_COMPARED)?.to_lowercase();
    let candidates = candidates.into_iter().filter(|candidate| candidate.len() <= LONGEST_COMPARED);
    let scored = candidates.map(|candidate| (strsim::osa_distance(&name, &candidate.to_lowercase()), candidate));
    let letters = name.chars().count();
    scored
        .min()
        .filter(|&(distance, _)| distance <= letters.div_ceil(3) && distance < letters)
        .map(|(_, candidate)| candidate)
}

/// The end of a message about the unknown `name`: the nearest candidate, or else a short list of them.
pub(crate) fn hint<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>, plural: &str) -> String {
    let candidates: Vec<&str> = candidates.into_iter().collect();
    match nearest(name, candidates.iter().copied()) {
        Some(nearest) => format!("; did you mean `{nearest}`?"),
        None if candidates.is_empty() || candidates.len() > LISTED => String::new(),
        None => format!("; the {plural} are `{}`", candidates.join("`, `")),
    }
}

/// A user's text, cut short for a message.
pub(crate) fn excerpt(text: &str) -> String {
    let mut shown: String = text.chars().take(60).map(|c| if c.is_control() { ' ' } else { c }).collect();
    if text.chars().nth(60).is_some() {
        shown.push('…');
    }
    shown
}
