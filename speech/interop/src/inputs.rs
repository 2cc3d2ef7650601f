//! The files that opening a model may read, which no output of the same run may replace.
//!
//! They are listed by name, since a model's folder is also where Kaldi's users put its results.

use crate::OpenOptions;
use crate::kaldi::Confs;
use io_formats::guard::Inputs;
use std::path::Path;

const MODEL_FILES: [&str; 11] = [
    "cmvn_opts",
    "delta_opts",
    "final.alimdl",
    "final.mat",
    "final.mdl",
    "lda.mat",
    "meta.json",
    "meta.yaml",
    "phones.txt",
    "splice_opts",
    "tree",
];
const LANG_FILES: [&str; 5] = ["L.fst", "oov.txt", "phones.txt", "topo", "words.txt"];

fn add_model_folder(inputs: &mut Inputs, folder: &Path) {
    inputs.add_within(folder, |name| MODEL_FILES.contains(&name) || name.ends_with(".dict"));
}

fn add_lang(inputs: &mut Inputs, lang: &Path) {
    inputs.extend(LANG_FILES.map(|name| lang.join(name)));
    inputs.add_within(&lang.join("phones"), |_| true);
}

impl OpenOptions {
    /// The files that these options name, and those of the `model`.
    pub fn inputs(&self, model: Option<&Path>) -> Inputs {
        let mut inputs: Inputs = self.lexicon.iter().collect();
        inputs.extend(Confs::find(model, self.mfcc_config.as_deref()).iter().flat_map(Confs::paths));
        if let Some(lang) = &self.lang {
            add_lang(&mut inputs, lang);
        }
        let Some(model) = model else { return inputs };
        inputs.extend([model]);
        add_model_folder(&mut inputs, model);
        add_lang(&mut inputs, &model.join("lang"));
        if !model.join("final.mdl").exists() {
            // An MFA archive unpacks into a folder of its own.
            for entry in model.read_dir().into_iter().flatten().flatten() {
                add_model_folder(&mut inputs, &entry.path());
            }
        }
        inputs
    }
}
