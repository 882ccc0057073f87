//! Zones that are written as letters.

/// Zones and their hours from UTC: those of RFC 5322 (4.3), and the common ones that have one
/// meaning. `IST` is in India, Ireland and Israel, so it is not here.
#[rustfmt::skip]
const ZONES: [(&str, f32); 44] = [
    ("gmt", 0.), ("utc", 0.), ("ut", 0.), ("z", 0.),
    ("est", -5.), ("edt", -4.), ("cst", -6.), ("cdt", -5.), ("mst", -7.), ("mdt", -6.),
    ("pst", -8.), ("pdt", -7.), ("akst", -9.), ("akdt", -8.), ("hst", -10.), ("brt", -3.),
    ("wet", 0.), ("west", 1.), ("bst", 1.), ("cet", 1.), ("cest", 2.), ("met", 1.), ("mest", 2.),
    ("mez", 1.), ("mesz", 2.), ("eet", 2.), ("eest", 3.), ("wat", 1.), ("cat", 2.), ("sast", 2.),
    ("eat", 3.), ("pkt", 5.), ("wib", 7.), ("hkt", 8.), ("sgt", 8.), ("jst", 9.), ("kst", 9.),
    ("awst", 8.), ("acst", 9.5), ("acdt", 10.5), ("aest", 10.), ("aedt", 11.), ("nzst", 12.),
    ("nzdt", 13.),
];

/// The seconds from UTC of the zone that `word` names.
pub fn zone(word: &str) -> Option<i32> {
    let (_, hours) = ZONES.iter().find(|(name, _)| name.eq_ignore_ascii_case(word))?;
    Some((hours * 3_600.) as i32)
}
