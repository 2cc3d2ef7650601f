//! Rounded text for people and for snapshot tests.

/// Four significant digits, but no more than four decimals of `unit`'s leading digit, so that a value which is
/// zero but for rounding reads the same on every CPU.
fn round(value: f64, unit: f64) -> String {
    let size = value.abs().max(unit);
    let decimals = 3 - size.log10().floor().clamp(-300.0, 300.0) as i32;
    let rounded = (value * 10f64.powi(decimals)).round() / 10f64.powi(decimals) + 0.0;
    match usize::try_from(decimals) {
        Ok(decimals @ ..=8) => format!("{rounded:.decimals$}"),
        _ if rounded == 0.0 => "0".into(),
        _ => format!("{rounded:.3e}"),
    }
}

/// One labelled line of values, each given with the size that it is to be judged against.
pub(crate) fn line(label: &str, values: impl Iterator<Item = (f64, f64)>) -> String {
    format!("  {label:<10} {}\n", values.map(|(value, unit)| round(value, unit)).collect::<Vec<_>>().join(" "))
}

/// One component: its weight, its mean, and its variances or the lower triangle of its covariance.
pub(crate) fn component(
    index: usize,
    weight: f64,
    mean: &[f64],
    full: bool,
    covariance: impl Fn(usize, usize) -> f64,
) -> String {
    let dim = mean.len();
    let sigma = |i| covariance(i, i).sqrt();
    let mut text = format!("component {index}: weight {weight:.4}\n");
    text += &line("mean", (0..dim).map(|i| (mean[i], sigma(i))));
    if !full {
        return text + &line("variance", (0..dim).map(|i| (covariance(i, i), 0.0)));
    }
    for i in 0..dim {
        text += &line(if i == 0 { "covariance" } else { "" }, (0..=i).map(|j| (covariance(i, j), sigma(i) * sigma(j))));
    }
    text
}
