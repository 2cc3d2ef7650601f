//! What has been learnt of how the lexicon's spelling sounds.

use senone_text::g2p::{G2p, Tables};
use serde::{Deserialize, Serialize};

/// The fields are those of [`Tables`], and a phone is the first id that has its base.
#[derive(Serialize, Deserialize)]
pub struct Guesser {
    graphones: Vec<(char, Vec<u32>, u32)>,
    children: Vec<u32>,
    ranks: Vec<u32>,
    counts: Vec<u32>,
}

impl Guesser {
    pub fn new(learnt: &G2p) -> Self {
        let Tables { graphones, children, ranks, counts } = learnt.to_tables();
        Self { graphones, children, ranks, counts }
    }

    /// `None` unless it is sound, and for a model of so many `phones`.
    pub fn build(self, phones: usize) -> Option<G2p> {
        let Self { graphones, children, ranks, counts } = self;
        let fits = graphones.iter().flat_map(|(_, own, _)| own).all(|&phone| (1..=phones).contains(&(phone as usize)));
        G2p::from_tables(&Tables { graphones, children, ranks, counts }).filter(|_| fits)
    }
}
