//! Words to state graphs: lexicon, topology, context expansion and language model.
