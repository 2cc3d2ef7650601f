//! Dividing a corpus among the jobs of an array, or the processes of a cluster.

use crate::builder::{Builder, Draft};
use crate::records::Corpus;
use std::cmp::Reverse;
use std::str::FromStr;

/// The length of a transcript stands for that of its audio, which is not known yet. Every utterance counts as this
/// many bytes more, so that those without a transcript are shared out too.
const UTTERANCE_BYTES: usize = 20;

/// One of the parts of a corpus that a job array works on, written `I/N`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    number: usize,
    count: usize,
}

impl Shard {
    /// Part `number` of `count`, counted from 1.
    pub fn new(number: usize, count: usize) -> Option<Self> {
        (1..=count).contains(&number).then_some(Self { number, count })
    }

    /// Which part it is, from 1.
    pub fn number(self) -> usize {
        self.number
    }

    /// How many parts there are.
    pub fn count(self) -> usize {
        self.count
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parse = || {
            let (number, count) = text.split_once('/')?;
            Self::new(number.parse().ok()?, count.parse().ok()?)
        };
        parse().ok_or("expected I/N with I from 1 to N, such as 3/8")
    }
}

/// The root of a union-find forest, with path halving.
fn find_root(parents: &mut [usize], mut node: usize) -> usize {
    while parents[node] != node {
        parents[node] = parents[parents[node]];
        node = parents[node];
    }
    node
}

impl Corpus {
    /// For each speaker, the first of those that shared recordings connect them to.
    fn speaker_groups(&self) -> Vec<usize> {
        let mut parents: Vec<_> = (0..self.speakers.len()).collect();
        for pair in self.utterances.windows(2).filter(|pair| pair[0].recording == pair[1].recording) {
            let first = find_root(&mut parents, pair[0].speaker);
            let second = find_root(&mut parents, pair[1].speaker);
            parents[first.max(second)] = first.min(second);
        }
        (0..parents.len()).map(|speaker| find_root(&mut parents, speaker)).collect()
    }

    /// Each speaker's part. The largest group goes first, each to the part that has least so far.
    fn part_of_speakers(&self, count: usize) -> Vec<usize> {
        let groups = self.speaker_groups();
        let mut sizes = vec![0; groups.len()];
        for utterance in &self.utterances {
            sizes[groups[utterance.speaker]] += UTTERANCE_BYTES + utterance.text.len();
        }
        let mut largest_first: Vec<_> = (0..sizes.len()).collect();
        largest_first.sort_by_key(|&group| Reverse(sizes[group]));
        let mut loads = vec![0; count.min(sizes.len()).max(1)];
        let mut part_of_group = vec![0; sizes.len()];
        for group in largest_first {
            let lightest = (0..loads.len()).min_by_key(|&part| loads[part]).unwrap_or(0);
            loads[lightest] += sizes[group];
            part_of_group[group] = lightest;
        }
        groups.into_iter().map(|group| part_of_group[group]).collect()
    }

    /// Part `index` of `count`, counted from 0. Speakers and recordings stay whole, since features are
    /// normalised by speaker and results are written by recording. Part 0 gets what was left out.
    pub fn shard(&self, index: usize, count: usize) -> Self {
        let mut builder = Builder::default();
        builder.corpus = Self {
            path: self.path.clone(),
            inputs: self.inputs.clone(),
            channel: self.channel,
            default_channel: self.default_channel,
            choices: self.choices.clone(),
            ..Self::default()
        };
        if index == 0 {
            builder.corpus.skipped.clone_from(&self.skipped);
            builder.corpus.unused.clone_from(&self.unused);
            builder.corpus.absent_names.clone_from(&self.absent_names);
        }
        let parts = self.part_of_speakers(count);
        for (recording, range) in self.recordings.iter().zip(self.by_recording()) {
            let utterances = &self.utterances[range];
            if parts[utterances[0].speaker] == index {
                let drafts = utterances.iter().map(|utterance| Draft {
                    id: utterance.id.clone(),
                    speaker: self.speakers[utterance.speaker].clone(),
                    tier: utterance.tier.clone(),
                    span: utterance.span,
                    text: utterance.text.clone(),
                });
                builder.add(recording.clone(), drafts);
            }
        }
        builder.finish()
    }
}
