//! What there is to say about each kind of file.

use super::{AnyTable, Content, Description, Kind, Options, Value};
use crate::arpa::ArpaFile;
use crate::data_dir::{DataDir, Utterance};
use crate::fst::Layout;
use crate::kaldi::{Node, PdfAccs, TransitionModel};
use crate::lexicon::LexiconFile;
use crate::{Result, ctm};
use std::collections::{BTreeSet, HashSet};

/// Reads all of what [`Content::open`] finds at `source`, and sums it up.
pub fn describe(source: &str, options: Options) -> Result<Description> {
    Content::open(source, options)?.describe()
}

fn distinct<'a>(names: impl Iterator<Item = &'a str>) -> usize {
    names.collect::<HashSet<_>>().len()
}

fn sum<'a, T: Copy + Into<f64> + 'a>(values: impl IntoIterator<Item = &'a T>) -> f64 {
    values.into_iter().map(|&value| value.into()).sum()
}

impl Content {
    /// Sums this up, reading a table to its end.
    pub fn describe(self) -> Result<Description> {
        Ok(match self {
            Self::Value(value) => value.describe(),
            Self::Table(table) => of_table(table)?,
            Self::DataDir(dir) => of_data_dir(&dir),
            Self::Lexicon(LexiconFile { entries, undecodable, .. }) => Description::new(Kind::Lexicon)
                .count("words", distinct(entries.iter().map(|entry| &*entry.word)))
                .count("pronunciations", entries.len())
                .count("with a probability", entries.iter().filter(|entry| entry.probability.is_some()).count())
                .count("phones", distinct(entries.iter().flat_map(|entry| &entry.phones).map(String::as_str)))
                .left_out(undecodable),
            Self::Arpa(ArpaFile { model, undecodable }) => {
                let start = Description::new(Kind::Arpa).count("order", model.orders.len());
                let add =
                    |so_far: Description, order| so_far.count(&format!("{order}-grams"), model.ngrams(order).len());
                (1..=model.orders.len()).fold(start.count("words", model.words.len()), add).left_out(undecodable)
            }
            Self::TextGrid(grid) => {
                let start = Description::new(Kind::TextGrid).number("start", grid.start).number("end", grid.end);
                grid.tiers.iter().zip(1..).fold(start.count("tiers", grid.tiers.len()), |so_far, (tier, number)| {
                    let labels = tier.intervals.iter().filter(|interval| !interval.text.is_empty()).count();
                    so_far.text(&format!("tier {number}"), &tier.name).count(&format!("tier {number} labels"), labels)
                })
            }
            Self::Ctm(text) => {
                let rows = ctm::parse(&text)?;
                Description::new(Kind::Ctm)
                    .count("keys", distinct(rows.iter().map(|row| row.key)))
                    .count("tokens", rows.len())
                    .count("different tokens", distinct(rows.iter().map(|row| row.token)))
                    .number("seconds", sum(rows.iter().map(|row| &row.duration)))
            }
        })
    }
}

fn of_data_dir(dir: &DataDir) -> Description {
    let with = |has: &dyn Fn(&Utterance) -> bool| dir.utterances.iter().filter(|it| has(it)).count();
    Description::new("data-directory")
        .count("recordings", dir.recordings.len())
        .count("speakers", distinct(dir.utterances.iter().filter_map(|it| it.speaker.as_deref())))
        .count("utterances", dir.utterances.len())
        .count(
            "with audio",
            with(&|it| it.segment.as_ref().is_some_and(|it| dir.recordings.contains_key(&it.recording))),
        )
        .count("with text", with(&|it| it.text.is_some()))
        .count("with a speaker", with(&|it| it.speaker.is_some()))
        .count("with features", with(&|it| it.features.is_some()))
        .count("cmvn statistics", dir.cmvn.len())
}

fn of_table(mut table: AnyTable) -> Result<Description> {
    let mut entries = 0;
    let mut first_key = None;
    let mut sorted = true;
    let mut previous = String::new();
    let mut kinds = BTreeSet::new();
    let mut widths = BTreeSet::new();
    let mut unit = None;
    let mut total = 0;
    let mut shortest = usize::MAX;
    let mut longest = 0;
    while let Some((key, value)) = table.next_value()? {
        entries += 1;
        first_key.get_or_insert_with(|| key.to_owned());
        sorted &= *previous < *key;
        key.clone_into(&mut previous);
        kinds.insert(value.kind().name());
        if let Some((name, length, width)) = value.extent() {
            unit = Some(name);
            total += length;
            shortest = shortest.min(length);
            longest = longest.max(length);
            widths.extend(width.filter(|_| length > 0));
        }
    }
    let kind = if kinds.is_empty() { "empty".to_owned() } else { Vec::from_iter(kinds).join(", ") };
    let mut description =
        Description::new(kind).text("table", if table.script { "script" } else { "archive" }).count("entries", entries);
    if let Some(key) = first_key {
        description = description.text("first key", key).text("sorted", if sorted { "yes" } else { "no" });
    }
    if let Some(unit) = unit {
        description = description.count(unit, total).count("shortest", shortest).count("longest", longest);
    }
    Ok(match widths.first().zip(widths.last()) {
        Some((&fewest, &most)) if fewest == most => description.count("columns", most),
        Some((&fewest, &most)) => description.count("fewest columns", fewest).count("most columns", most),
        None => description,
    })
}

impl Value {
    /// For a value that has a length: what it counts, the length, and a matrix's columns.
    fn extent(&self) -> Option<(&'static str, usize, Option<usize>)> {
        Some(match self {
            Self::Matrix(matrix) => ("rows", matrix.rows(), Some(matrix.cols())),
            Self::DoubleMatrix(matrix) => ("rows", matrix.rows(), Some(matrix.cols())),
            Self::CompressedMatrix(matrix) => ("rows", matrix.rows(), Some(matrix.cols())),
            Self::Packed(matrix) => ("rows", matrix.size(), None),
            Self::DoublePacked(matrix) => ("rows", matrix.size(), None),
            Self::Vector(values) => ("values", values.len(), None),
            Self::DoubleVector(values) => ("values", values.len(), None),
            Self::Integers(values) => ("values", values.len(), None),
            Self::Pairs(pairs) => ("pairs", pairs.len(), None),
            Self::Posterior(frames) => ("frames", frames.len(), None),
            Self::Words(words) => ("words", words.len(), None),
            Self::Wave(wave) => ("bytes", wave.bytes.len(), None),
            Self::Fst(fst) => ("states", fst.num_states(), None),
            Self::Lattice(lattice) => ("states", lattice.states.len(), None),
            Self::Symbols(table) => ("symbols", table.symbols.len(), None),
            _ => return None,
        })
    }

    /// Sums this up.
    pub fn describe(&self) -> Description {
        let mut it = Description::new(self.kind());
        if let Some((unit, length, width)) = self.extent() {
            it = width.into_iter().fold(it.count(unit, length), |it, width| it.count("columns", width));
        }
        match self {
            Self::Matrix(matrix) => spread(it, matrix.as_slice()),
            Self::DoubleMatrix(matrix) => spread(it, matrix.as_slice()),
            Self::CompressedMatrix(matrix) => {
                spread(it.text("packing", matrix.packing().token()), matrix.to_matrix().as_slice())
            }
            Self::Packed(matrix) => spread(it, matrix.values()),
            Self::DoublePacked(matrix) => spread(it, matrix.values()),
            Self::Vector(values) => spread(it, values),
            Self::DoubleVector(values) => spread(it, values),
            Self::Integers(values) => spread(it, values),
            Self::Integer(value) => it.text("value", value),
            Self::Float(value) => it.number("value", (*value).into()),
            Self::Pairs(_) | Self::Posterior(_) | Self::Words(_) | Self::Wave(_) | Self::Symbols(_) => it,
            Self::Topology(topology) => {
                it.count("phones", topology.phones().len()).count("hmms", topology.entries.len())
            }
            Self::TransitionModel(transitions) => of_transitions(it, transitions),
            Self::Model(model) => of_transitions(it, &model.transitions)
                .count("dimension", model.dim())
                .count("gaussians", model.gmms.iter().map(|gmm| gmm.weights.len()).sum()),
            Self::DiagGmm(gmm) => it.count("dimension", gmm.dim()).count("gaussians", gmm.weights.len()),
            Self::FullGmm(gmm) => {
                it.count("dimension", gmm.means_invcovars.cols()).count("gaussians", gmm.weights.len())
            }
            Self::Tree(tree) => it
                .count("pdfs", tree.num_pdfs())
                .count("context width", tree.width as usize)
                .count("central position", tree.centre as usize)
                .count("questions", tree.nodes.iter().filter(|node| matches!(node, Node::Split { .. })).count()),
            Self::TreeStats(stats) => {
                let gaussians = stats.items.iter().flat_map(|item| &item.stats);
                it.count("contexts", stats.items.len())
                    .count("dimension", gaussians.clone().next().map_or(0, |first| first.sums.len()))
                    .number("frames", sum(gaussians.map(|gaussian| &gaussian.count)))
            }
            Self::Questions(questions) => it
                .count("keys", questions.keys.len())
                .count("questions", questions.keys.iter().map(|key| key.sets.len()).sum()),
            Self::GmmAccs(accs) => {
                let it = of_sums(it.count("pdfs", accs.pdfs.len()), &accs.pdfs);
                let totals = accs.totals.filter(|(_, frames)| *frames > 0.0).into_iter();
                totals.fold(it, |it, (total, frames)| it.number("log-likelihood per frame", total / frames))
            }
            Self::PdfAccs(accs) => of_sums(it, std::slice::from_ref(accs)),
            Self::MlltAccs(accs) => it.count("dimension", accs.scatters.len()).number("frames", accs.count),
            Self::LdaAccs(accs) => it
                .count("classes", accs.counts.len())
                .count("dimension", accs.sums.cols())
                .number("frames", sum(&accs.counts)),
            Self::Fst(fst) => it
                .count("final states", fst.final_costs.iter().flatten().count())
                .count("arcs", fst.arcs.len())
                .count("input epsilons", fst.arcs.iter().filter(|arc| arc.input == 0).count())
                .count("output epsilons", fst.arcs.iter().filter(|arc| arc.output == 0).count())
                .text("layout", if fst.layout == Layout::Const { "const" } else { "vector" }),
            Self::Lattice(lattice) => it
                .count("final states", lattice.final_weights().count())
                .count("arcs", lattice.arcs().count())
                .text("compact", if lattice.compact { "yes" } else { "no" }),
        }
    }
}

fn spread<T: Copy + Into<f64>>(it: Description, values: &[T]) -> Description {
    let all = values.iter().map(|&value| value.into());
    let Some((least, most)) = all.clone().reduce(f64::min).zip(all.reduce(f64::max)) else { return it };
    it.number("minimum", least).number("mean", sum(values) / values.len() as f64).number("maximum", most)
}

fn of_transitions(it: Description, transitions: &TransitionModel) -> Description {
    it.count("phones", transitions.topology.phones().len())
        .count("pdfs", transitions.num_pdfs())
        .count("transition-ids", transitions.log_probs.len().saturating_sub(1))
        .count("transition-states", transitions.states.len())
}

fn of_sums(it: Description, pdfs: &[PdfAccs]) -> Description {
    it.count("dimension", pdfs.first().map_or(0, |first| first.dim as usize))
        .count("gaussians", pdfs.iter().map(|pdf| pdf.occupancy.len()).sum())
        .number("frames", sum(pdfs.iter().flat_map(|pdf| &pdf.occupancy)))
}
