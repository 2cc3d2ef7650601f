//! Words to state graphs: lexicon, topology, context expansion and language model.

pub mod g2p;
