//! What a tree is grown from: statistics by context, and questions.

use super::topology::opens;
use super::{Codec, Decoder, Encoder, check_ids, checked_serde};
use crate::error::ensure;
use crate::{Matrix, Result};
use serde::{Deserialize, Serialize};

/// What `acc-tree-stats` writes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub struct TreeStats {
    /// One for each context and pdf-class that was seen.
    pub items: Vec<TreeStatsItem>,
}

/// The frames of one pdf-class in one context.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TreeStatsItem {
    /// Keys, as in a [`Tree`](super::Tree) and in ascending order, with their values. A context-independent phone
    /// has only the pdf-class and the centre.
    pub event: Vec<(i32, u32)>,
    /// Present in every file that Kaldi writes.
    pub stats: Option<GaussianStats>,
}

/// Uncentred sums for one diagonal Gaussian.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GaussianStats {
    /// Σγ.
    pub count: f64,
    /// Absolute, and the same in every dimension.
    pub variance_floor: f64,
    /// Σγx.
    pub sums: Vec<f64>,
    /// Σγx².
    pub squares: Vec<f64>,
}

/// What `compile-questions` writes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub struct Questions {
    /// In ascending order of key.
    pub keys: Vec<KeyQuestions>,
}
checked_serde!(TreeStats, Questions);

/// The questions that may be asked about one key of a [`Tree`](super::Tree).
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct KeyQuestions {
    /// A position in the context, or [`PDF_CLASS_KEY`](super::PDF_CLASS_KEY).
    pub key: i32,
    /// Each is the values that answer yes, in ascending order.
    pub sets: Vec<Vec<u32>>,
    /// How often Kaldi refines the best question; normally 0.
    pub refine_iterations: i32,
    /// How many clusters it considers when it does; normally 2.
    pub refine_top_n: i32,
}

impl GaussianStats {
    fn decode(input: &mut Decoder) -> Result<Self> {
        input.expect("GCL")?;
        let count = input.real()?;
        let variance_floor = input.real()?;
        let both = Matrix::<f64>::decode(input)?;
        ensure!(both.rows() == 2, "Gaussian statistics have 2 rows, not {}", both.rows());
        Ok(Self { count, variance_floor, sums: both.row(0).to_vec(), squares: both.row(1).to_vec() })
    }
}

impl Codec for TreeStats {
    fn decode(input: &mut Decoder) -> Result<Self> {
        input.expect("BTS")?;
        let count = input.u32()?;
        let items = input.list(count, |input| {
            input.expect("EV")?;
            let keys = input.u32()?;
            let event = input.list(keys, |input| Ok((input.i32()?, input.index()?)))?;
            Ok(TreeStatsItem { event, stats: input.bool()?.then(|| GaussianStats::decode(input)).transpose()? })
        })?;
        Ok(Self { items })
    }

    fn encode(&self, out: &mut Encoder) {
        out.token("BTS").unsigned_count(self.items.len());
        for TreeStatsItem { event, stats } in &self.items {
            out.token("EV").unsigned_count(event.len());
            for &(key, value) in event {
                out.i32(key).index(value);
            }
            out.newline().bool(stats.is_some());
            if let Some(stats) = stats {
                let both = Matrix::from_rows(&[&stats.sums, &stats.squares]).expect("the lengths were checked");
                out.token("GCL").real(stats.count).real(stats.variance_floor).object(&both);
            }
        }
        out.newline();
    }

    fn check(&self) -> Result<()> {
        let mut dim = None;
        for (index, TreeStatsItem { event, stats }) in self.items.iter().enumerate() {
            ensure!(event.is_sorted_by(|a, b| a.0 < b.0), "the keys of item {index} are not in ascending order");
            check_ids(event.iter().map(|pair| pair.1))?;
            if let Some(GaussianStats { sums, squares, .. }) = stats {
                let dim = *dim.get_or_insert(sums.len().max(1));
                ensure!(sums.len() == dim && squares.len() == dim, "item {index} does not have dimension {dim}");
            }
        }
        Ok(())
    }
}

impl Codec for Questions {
    fn decode(input: &mut Decoder) -> Result<Self> {
        input.expect("<Questions>")?;
        let mut keys = Vec::new();
        while opens(input, "<Key>", "</Questions>")? {
            let key = input.i32()?;
            input.expect("<QuestionsForKey>")?;
            let sets = input.counted(Decoder::indices)?;
            input.expect("<RefineClustersOptions>")?;
            keys.push(KeyQuestions { key, sets, refine_iterations: input.i32()?, refine_top_n: input.i32()? });
            input.expect("</RefineClustersOptions>")?;
            input.expect("</QuestionsForKey>")?;
        }
        Ok(Self { keys })
    }

    fn encode(&self, out: &mut Encoder) {
        out.token("<Questions>");
        for questions in &self.keys {
            out.token("<Key>").i32(questions.key).token("<QuestionsForKey>").count(questions.sets.len());
            for set in &questions.sets {
                out.indices(set);
            }
            out.token("<RefineClustersOptions>").i32(questions.refine_iterations).i32(questions.refine_top_n);
            out.token("</RefineClustersOptions>").token("</QuestionsForKey>");
        }
        out.token("</Questions>");
    }

    fn check(&self) -> Result<()> {
        ensure!(self.keys.is_sorted_by(|a, b| a.key < b.key), "the keys of the questions are not in ascending order");
        self.keys.iter().flat_map(|questions| &questions.sets).try_for_each(|set| {
            ensure!(set.is_sorted_by(|a, b| a < b), "a question is not in ascending order");
            check_ids(set.last().copied())
        })
    }
}
