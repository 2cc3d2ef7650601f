//! The files of a lang directory, as Kaldi's `prepare_lang.sh` lays them out.

use super::lexicon_fst::Compiler;
use super::objects::{File, phone_table, topology_to_kaldi};
use crate::Result;
use io_formats::kaldi::{Format, Object};
use io_formats::symbols::SymbolTable;
use primitives::PhoneId;
use senone_model::Model;
use speech_graph::{Lexicon, Position};
use std::borrow::Cow;

/// A field of a file that comes in two forms: `.txt` with symbols and `.int` with their ids.
#[derive(Clone, Copy)]
enum Field<'a> {
    Phone(u32),
    Word(u32),
    Keyword(&'a str),
}

struct Writer {
    phones: SymbolTable,
    words: SymbolTable,
    files: Vec<File>,
}

impl Writer {
    fn text(&self, rows: &[Vec<Field<'_>>], as_ids: bool) -> Vec<u8> {
        let mut text = String::new();
        for row in rows {
            let fields = row.iter().map(|&field| match field {
                Field::Phone(id) | Field::Word(id) if as_ids => Cow::Owned(id.to_string()),
                Field::Phone(id) => Cow::Borrowed(self.phones.symbols[id as usize].0.as_str()),
                Field::Word(id) => Cow::Borrowed(self.words.symbols[id as usize].0.as_str()),
                Field::Keyword(keyword) => Cow::Borrowed(keyword),
            });
            text += &(fields.collect::<Vec<_>>().join(" ") + "\n");
        }
        text.into()
    }

    fn table<'a>(&mut self, name: &str, rows: impl IntoIterator<Item = Vec<Field<'a>>>) {
        let rows: Vec<_> = rows.into_iter().collect();
        for (extension, as_ids) in [("txt", false), ("int", true)] {
            self.files.push((format!("{name}.{extension}"), self.text(&rows, as_ids)));
        }
    }

    fn list(&mut self, name: &str, phones: &[u32]) {
        self.table(&format!("phones/{name}"), phones.iter().map(|&phone| vec![Field::Phone(phone)]));
        let ids: Vec<_> = phones.iter().map(u32::to_string).collect();
        self.files.push((format!("phones/{name}.csl"), (ids.join(":") + "\n").into()));
    }
}

fn row<'a>(first: &[Field<'a>], phones: &[PhoneId]) -> Vec<Field<'a>> {
    first.iter().copied().chain(phones.iter().map(|phone| Field::Phone(phone.0))).collect()
}

pub(super) fn files(model: &Model) -> Result<Vec<File>> {
    let phones = model.transition_model.phones();
    let topology = model.transition_model.topology();
    let compiler = Compiler::new(&model.lexicon, phones);
    let disambiguation_symbols: Vec<_> =
        (0..compiler.num_disambiguation_symbols()).map(|number| format!("#{number}")).collect();
    let mut out = Writer {
        phones: phone_table(phones, &disambiguation_symbols),
        words: compiler.word_table(),
        files: Vec::new(),
    };
    let backoff_phone = compiler.backoff_phone();
    let backoff_word = compiler.backoff_word();
    let plain = [
        ("phones.txt", out.phones.to_bytes(Format::Text)?),
        ("words.txt", out.words.to_bytes(Format::Text)?),
        ("topo", topology_to_kaldi(topology).to_bytes(Format::Text)?),
        ("L.fst", compiler.compile(false, 0.0)?.to_bytes(Format::Binary)?),
        // Kaldi makes graphs for recognition from this one, and its decoders have no penalty of their own.
        ("L_disambig.fst", compiler.compile(true, model.settings().word_penalty)?.to_bytes(Format::Binary)?),
        ("phones/wdisambig.txt", b"#0\n".into()),
        ("phones/wdisambig_phones.int", format!("{backoff_phone}\n").into()),
        ("phones/wdisambig_words.int", format!("{backoff_word}\n").into()),
    ];
    out.files.extend(plain.map(|(name, bytes)| (name.into(), bytes)));
    out.table("oov", [vec![Field::Word(Lexicon::UNKNOWN.0)]]);

    let (silences, speech): (Vec<_>, Vec<_>) =
        phones.iter().map(|phone| phone.0).partition(|&id| phones.is_silence(PhoneId(id)));
    out.list("silence", &silences);
    out.list("context_indep", &silences);
    out.list("nonsilence", &speech);
    out.list("optional_silence", &[phones.pause().0]);
    out.list("disambig", &(backoff_phone..).take(disambiguation_symbols.len()).collect::<Vec<_>>());

    let roots = speech_graph::tree_roots(phones, topology);
    let shared = [Field::Keyword("shared"), Field::Keyword("split")];
    out.table("phones/sets", roots.iter().map(|root| row(&[], &root.phones)));
    out.table("phones/roots", roots.iter().map(|root| row(&shared, &root.phones)));
    // Without a question for each base, Kaldi's tree could never tell apart two that share a root.
    let shares_root = |base: &Vec<PhoneId>| !roots.iter().any(|root| root.phones == *base);
    let questions = phones.symbol_questions().into_iter().chain(phones.by_base().into_iter().filter(shares_root));
    out.table("phones/extra_questions", questions.map(|set| row(&[], &set)));

    if phones.iter().any(|phone| phones.position(phone).is_some()) {
        let boundary = |phone| match phones.position(phone) {
            Some(Position::Begin) => "begin",
            Some(Position::End) => "end",
            Some(Position::Internal) => "internal",
            Some(Position::Singleton) => "singleton",
            None => "nonword",
        };
        let rows = phones.iter().map(|phone| vec![Field::Phone(phone.0), Field::Keyword(boundary(phone))]);
        out.table("phones/word_boundary", rows);
    }
    let entries = compiler.entries().map(|(word, pronunciation)| row(&[Field::Word(word); 2], &pronunciation.phones));
    out.table("phones/align_lexicon", [row(&[Field::Word(0); 2], &[phones.pause()])].into_iter().chain(entries));
    Ok(out.files)
}
