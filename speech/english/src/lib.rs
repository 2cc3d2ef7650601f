//! A model of English, for aligning and recognising with nothing to train or download. The crate's README is its card.
//!
//! ```
//! let model = senone_english::model();
//! assert!(model.lexicon.find("hello").is_some());
//! ```

use senone_model::Model;
use std::sync::OnceLock;

/// The model's file, which `recipe.py` makes.
pub static FILE: &[u8] = include_bytes!("../english.senone");

/// The model. It is read once, and its parts are shared from then on.
pub fn model() -> Model {
    static MODEL: OnceLock<Model> = OnceLock::new();
    // Reading runs on rayon's pool, whose threads must not wait on the lock: so it happens outside it.
    let model = MODEL.get().unwrap_or_else(|| {
        let model = Model::from_bytes(FILE).expect("the built-in file is a model");
        MODEL.get_or_init(|| model)
    });
    model.clone()
}
