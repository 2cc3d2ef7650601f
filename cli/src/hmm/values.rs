//! The values of `--emission` and `--states`.

use hmm_tables::EmissionKind;
use std::ops::RangeInclusive;

/// A kind of emission, for one column or for all the rest.
#[derive(Clone)]
pub struct Emission {
    pub column: Option<String>,
    pub kind: EmissionKind,
}

pub fn emission(text: &str) -> Result<Emission, &'static str> {
    let (column, kind) =
        text.rsplit_once('=').map_or((None, text), |(column, kind)| (Some(column.trim().into()), kind));
    let kind = match kind.to_lowercase().replace(['-', '_', ' '], "").as_str() {
        "gaussian" | "normal" => EmissionKind::Gaussian,
        "discrete" | "categorical" => EmissionKind::Discrete,
        "poisson" => EmissionKind::Poisson,
        "bernoulli" => EmissionKind::Bernoulli,
        "gamma" => EmissionKind::Gamma,
        "vonmises" | "vm" => EmissionKind::VonMises,
        "multinomial" => EmissionKind::Multinomial,
        _ => return Err("the kinds are gaussian, discrete, poisson, bernoulli, gamma, von-mises and multinomial"),
    };
    Ok(Emission { column, kind })
}

pub fn states(text: &str) -> Result<RangeInclusive<usize>, &'static str> {
    let (least, most) = ["..=", "..", "-", ":"].iter().find_map(|mark| text.split_once(mark)).unwrap_or((text, text));
    match (least.trim().parse(), most.trim().parse()) {
        (Ok(least), Ok(most)) if 1 <= least && least <= most => Ok(least..=most),
        _ => Err("give a number from 1, or a range such as 2..6"),
    }
}
