//! A model, and a choice among models, as tables for people.

use crate::marginals::variances;
use crate::{AnyHmm, Distribution, Model, Selection};
use gmm::{CovarianceKind, GaussianEmission, Mixture};
use serde_json::{Value, json};

/// The most states that stand side by side.
const MAX_STATES_SHOWN: usize = 12;
/// The transitions of more states than this are left to the model file.
const MAX_STATES_IN_JSON: usize = 256;
/// The most lines of parameters.
const MAX_PARAMETERS_SHOWN: usize = 48;
/// With more columns their correlations, which grow as the square, would crowd out the rest.
const MAX_CORRELATED_COLUMNS: usize = 6;
/// A state that is left less often than once in this many frames is, as far as any table shows, never left.
const ENDLESS_STAY: f64 = 1e7;

/// A number with the decimals that give `unit` three significant digits, or in scientific form if those are too many.
pub(crate) fn rounded(value: f64, unit: f64) -> String {
    let unit = if unit.is_normal() { unit.abs() } else { 1.0 };
    if !(1e-6..1e12).contains(&unit) {
        let digits = (value.abs() / unit).log10().clamp(0.0, 12.0) as usize + 2;
        return format!("{value:.digits$e}");
    }
    let decimals = (2.0 - unit.log10().floor()).max(0.0) as usize;
    let text = format!("{value:.decimals$}");
    if text.trim_matches(['-', '0', '.']).is_empty() { text.replace('-', "") } else { text }
}

/// Three decimals, and a bare 0 for what is impossible.
fn chance(value: f64) -> String {
    if value == 0.0 { "0".into() } else { format!("{value:.3}") }
}

/// Lines of cells, of which the first are set to the left and the others to the right.
fn aligned(lines: &[Vec<String>]) -> String {
    let cell = |line: &Vec<String>, column: usize| {
        line.get(column).map_or(String::new(), |own| own.replace(char::is_control, " "))
    };
    let width = |column| lines.iter().map(|line| cell(line, column).chars().count()).max().unwrap_or(0);
    let widths: Vec<usize> = (0..lines.iter().map(Vec::len).max().unwrap_or(0)).map(width).collect();
    let mut text = String::new();
    for line in lines {
        let mut row = format!("{:<1$}", cell(line, 0), widths[0]);
        row.extend(
            widths.iter().enumerate().skip(1).map(|(column, &width)| format!("  {:>width$}", cell(line, column))),
        );
        text += row.trim_end();
        text.push('\n');
    }
    text
}

fn line(label: impl Into<String>, cells: impl IntoIterator<Item = String>) -> Vec<String> {
    [label.into()].into_iter().chain(cells.into_iter().take(MAX_STATES_SHOWN)).collect()
}

/// The parameters of a distribution, each with its name. `unit` is the least standard deviation in its column.
fn parameters(own: &Distribution, symbols: &[String], unit: f64) -> Vec<(String, String)> {
    let spread = |mean, variance: f64| vec![("mean", rounded(mean, unit)), ("sd", rounded(variance.sqrt(), unit))];
    let named = match *own {
        Distribution::Discrete(ref all) => {
            return symbols.iter().zip(all).map(|(symbol, &own)| (format!("= {symbol}"), chance(own))).collect();
        }
        Distribution::Gaussian { mean, variance } => spread(mean, variance),
        Distribution::Poisson(rate) => vec![("rate", rounded(rate, rate.clamp(0.1, 10.0)))],
        Distribution::Bernoulli(own) => vec![("= 1", chance(own))],
        Distribution::Gamma { shape, scale, zero } => {
            let rest = vec![("shape", rounded(shape, shape)), ("= 0", chance(zero))];
            [spread(shape * scale, shape * scale * scale), rest].concat()
        }
        Distribution::VonMises { mean, concentration } => {
            vec![("mean", rounded(mean, 0.1)), ("concentration", rounded(concentration, concentration.max(0.1)))]
        }
    };
    named.into_iter().map(|(name, value)| (name.into(), value)).collect()
}

/// A line for each parameter of one column, whose distribution in each state is given.
fn column_lines(name: &str, states: &[Distribution], symbols: &[String]) -> Vec<Vec<String>> {
    let unit = states.iter().filter_map(Distribution::width).fold(f64::INFINITY, f64::min).sqrt();
    let all: Vec<_> = states.iter().take(MAX_STATES_SHOWN).map(|own| parameters(own, symbols, unit)).collect();
    let of = |index: usize| line(format!("{name} {}", all[0][index].0), all.iter().map(|state| state[index].1.clone()));
    (0..all[0].len()).map(of).collect()
}

fn gaussian_lines(emission: &GaussianEmission, names: &[String]) -> Vec<Vec<String>> {
    let states = emission.states();
    let variances: Vec<_> = states.iter().map(variances).collect();
    let has_correlations = matches!(emission.kind(), CovarianceKind::Full | CovarianceKind::Tied);
    let mut lines = Vec::new();
    for k in 0..emission.components().min(MAX_PARAMETERS_SHOWN) {
        let mut indent = "";
        if emission.components() > 1 {
            lines.push(line(format!("Gaussian {k} weight"), states.iter().map(|state| chance(state.weights()[k]))));
            indent = "  ";
        }
        for (d, name) in names.iter().enumerate().take(MAX_PARAMETERS_SHOWN + 1) {
            let own = |(state, variances): (&Mixture, &Vec<Vec<f64>>)| Distribution::Gaussian {
                mean: state.means()[(k, d)],
                variance: variances[k][d],
            };
            lines.extend(column_lines(
                &format!("{indent}{name}"),
                &states.iter().zip(&variances).map(own).collect::<Vec<_>>(),
                &[],
            ));
        }
        if has_correlations && names.len() <= MAX_CORRELATED_COLUMNS {
            let covariances: Vec<_> = states.iter().map(|state| state.covariance(k)).collect();
            for (i, j) in (0..names.len()).flat_map(|i| (i + 1..names.len()).map(move |j| (i, j))) {
                let cells = covariances.iter().map(|c| rounded(c[(i, j)] / (c[(i, i)].sqrt() * c[(j, j)].sqrt()), 1.0));
                lines.push(line(format!("{indent}{}, {} correlation", names[i], names[j]), cells));
            }
        }
    }
    lines
}

impl Model {
    fn emission_lines(&self) -> Vec<Vec<String>> {
        let names = self.column_names();
        match &self.hmm {
            AnyHmm::Gaussian(hmm) => gaussian_lines(hmm.emission(), &names),
            AnyHmm::SemiTied(hmm) => gaussian_lines(hmm.emission().gaussians(), &names),
            AnyHmm::Multinomial(hmm) => {
                let chances = hmm.emission().outcomes().probabilities().transposed();
                let of = |(name, own): (_, &[f64])| line(format!("{name} share"), own.iter().copied().map(chance));
                names.iter().zip(chances.iter_rows()).map(of).collect()
            }
            AnyHmm::Discrete(..) | AnyHmm::Columns(..) => {
                let marginals = self.marginals();
                let of = |(column, name): (usize, &String)| {
                    let states: Vec<_> = marginals.iter().map(|state| state[column].clone()).collect();
                    column_lines(name, &states, &self.hmm.alphabets()[column])
                };
                names.iter().enumerate().flat_map(of).collect()
            }
        }
    }

    /// The states side by side, with their parameters, mean stays and long-run shares, and then the transitions. The
    /// `occupancy` of a fit, if given, shows how many frames each state took.
    pub fn summary(&self, occupancy: Option<&[f64]>) -> String {
        let chain = self.chain();
        let names = self.state_names();
        let mut lines = vec![line("state", names.clone())];
        lines.extend(self.emission_lines());
        let is_cut = lines.len() > 1 + MAX_PARAMETERS_SHOWN || names.len() > MAX_STATES_SHOWN;
        lines.truncate(1 + MAX_PARAMETERS_SHOWN);
        lines.extend(occupancy.map(|frames| line("frames", frames.iter().map(|own| format!("{own:.1}")))));
        let starts = chain.start().iter().copied().map(chance);
        if self.is_mixture {
            lines.push(line("weight", starts));
        } else {
            let stay = |frames: f64| if frames < ENDLESS_STAY { format!("{frames:.1}") } else { "endless".into() };
            lines.push(line("dwell time, frames", chain.dwell_times().into_iter().map(stay)));
            lines.push(line("stationary share", chain.stationary().into_iter().map(chance)));
            lines.push(line("start", starts));
            lines.push(Vec::new());
            lines.push(line("transitions", names.iter().map(|name| format!("to {name}"))));
            for (name, row) in names.iter().zip(chain.transitions().iter_rows()).take(MAX_STATES_SHOWN) {
                lines.push(line(format!("from {name}"), row.iter().copied().map(chance)));
            }
        }
        aligned(&lines) + if is_cut { "The model file has the rest.\n" } else { "" }
    }

    /// The means, the chain, and what follows from it, unrounded. An endless stay is null.
    pub fn summary_json(&self) -> Value {
        let chain = self.chain();
        let means: Vec<Vec<Value>> =
            self.marginals().iter().map(|state| state.iter().map(mean_json).collect()).collect();
        let is_small = chain.num_states() <= MAX_STATES_IN_JSON;
        let transitions = is_small.then(|| chain.transitions().iter_rows().collect::<Vec<_>>());
        json!({
            "states": chain.num_states(), "state_names": self.state_names(), "columns": self.columns, "means": means,
            "start": chain.start(), "transitions": transitions,
            "dwell_times": chain.dwell_times(), "stationary": chain.stationary(),
        })
    }
}

/// The mean of a column, or the probabilities of its symbols.
fn mean_json(own: &Distribution) -> Value {
    if let Distribution::Discrete(all) = own { json!(all) } else { json!(own.mean()) }
}

impl Selection {
    /// A line for each number of states, with its likelihood, AIC and BIC.
    pub fn summary(&self) -> String {
        let mut lines = vec![["states", "log-likelihood", "parameters", "AIC", "BIC"].map(String::from).to_vec()];
        let mut remarks = vec![String::new()];
        for (index, fit) in self.fits.iter().enumerate() {
            let figures = [format!("{:.2}", fit.log_likelihood), fit.parameters.to_string()];
            let criteria = [fit.aic(), fit.bic()].map(|value| format!("{value:.1}"));
            lines.push(line(fit.occupancy.len().to_string(), figures.into_iter().chain(criteria)));
            let mut own = Vec::from_iter((index == self.best).then(|| "best".to_owned()));
            if fit.has_collapsed() {
                own.push(format!("collapsed, so its BIC counts as {:.1}", fit.sound_bic()));
            }
            if fit.stop != hmm_core::Stop::Converged {
                own.push("not converged".into());
            }
            remarks.push(own.join("; "));
        }
        let table = aligned(&lines);
        table
            .lines()
            .zip(remarks)
            .map(|(line, remark)| format!("{line}  {remark}").trim_end().to_owned() + "\n")
            .collect()
    }
}
