//! The acoustic model, the corpus, and the train, align and decode pipelines.
