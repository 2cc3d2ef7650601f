//! What has been learnt of how the lexicon's spelling sounds.

use super::packed_ints::PackedInts;
use senone_text::g2p::Tables;
use serde::{Deserialize, Serialize};

/// The fields are those of [`Tables`], and a phone is the first id that has its base.
#[derive(Serialize, Deserialize)]
pub struct PackedGuesser<'a> {
    graphones: Vec<(char, Vec<u32>, u32)>,
    #[serde(borrow)]
    children: PackedInts<'a>,
    ranks: PackedInts<'a>,
    repeats: PackedInts<'a>,
}

impl<'a> PackedGuesser<'a> {
    pub fn new(tables: &'a Tables) -> Self {
        Self {
            graphones: tables.graphones.clone(),
            children: PackedInts::new(&tables.children),
            ranks: PackedInts::new(&tables.ranks),
            repeats: PackedInts::new(&tables.repeats),
        }
    }

    pub fn build(self) -> Option<Tables> {
        Some(Tables {
            graphones: self.graphones,
            children: self.children.build()?,
            ranks: self.ranks.build()?,
            repeats: self.repeats.build()?,
        })
    }
}

/// The same as plain lists, with whole counts. It is only read.
#[derive(Deserialize)]
pub struct Guesser {
    graphones: Vec<(char, Vec<u32>, u32)>,
    children: Vec<u32>,
    ranks: Vec<u32>,
    counts: Vec<u32>,
}

impl Guesser {
    pub fn build(mut self) -> Option<Tables> {
        for count in &mut self.counts {
            *count = count.checked_sub(1)?;
        }
        Some(Tables {
            graphones: self.graphones,
            children: primitives::PackedInts::new(&self.children),
            ranks: primitives::PackedInts::new(&self.ranks),
            repeats: primitives::PackedInts::new(&self.counts),
        })
    }
}
