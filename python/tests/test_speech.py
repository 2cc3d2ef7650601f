"""Speech, with the command's results and the synthesiser's own words as the references."""

import copy
import json
import pickle
import subprocess
import sys
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import pandas
import pytest
from numpy.typing import NDArray

import senone

Samples = NDArray[np.int16]


def command(*arguments: object) -> None:
    subprocess.run([sys.executable, "-m", "senone", *map(str, arguments)], check=True, capture_output=True)


def times(result: senone.Alignment) -> NDArray[np.float64]:
    return np.array([(word.start, word.end) for word in result.words])


def test_words_have_their_text_and_follow_each_other(aligner: senone.Aligner, wav: Path, text: str) -> None:
    result = aligner.align(wav, text)
    assert [word.text for word in result.words] == text.rstrip(".").split()
    assert all(text[word.char_start : word.char_end] == word.text for word in result.words)
    assert np.all(np.diff(times(result).ravel()) >= 0)
    assert all(word.phones[0].start == word.start and word.phones[-1].end == word.end for word in result.words)


def test_the_built_in_model_agrees_with_one_trained_on_the_voice(
    aligner: senone.Aligner, samples: Samples, text: str
) -> None:
    built_in = senone.Aligner().align(samples, text, sample_rate=16000)
    assert np.abs(times(built_in) - times(aligner.align(samples, text, 16000))).mean() < 0.03


def test_audio_is_read_as_it_was_written(wav: Path, samples: Samples) -> None:
    floats, rate = senone.read_audio(wav)
    assert rate == 16000 and np.array_equal(floats * 32768, samples)
    assert len(senone.read_audio(wav, 8000)[0]) == pytest.approx(len(samples) / 2, abs=1)


def test_every_form_of_the_samples_aligns_as_the_file_does(
    aligner: senone.Aligner, wav: Path, samples: Samples, text: str
) -> None:
    expected = times(aligner.align(wav, text))
    floats = samples / 32768
    stereo = np.stack([samples, samples])
    forms: list[Any] = [samples, samples.astype(">i2"), floats, floats.astype(np.float32), floats.tolist()]
    for form in [*forms, stereo, stereo.T, samples[None], np.repeat(samples, 2)[::2]]:
        np.testing.assert_allclose(times(aligner.align(form, text, sample_rate=16000)), expected, atol=1e-3)
    right = np.stack([np.zeros_like(samples), samples])
    np.testing.assert_allclose(times(aligner.align(right, text, 16000, channel="right")), expected, atol=1e-3)
    faster = np.fft.irfft(np.fft.rfft(floats), 3 * len(floats)) * 3
    np.testing.assert_allclose(times(aligner.align(faster, text, 48000)), expected, atol=0.02)


@pytest.mark.parametrize(
    ("audio", "rate", "error", "message"),
    [
        (np.zeros(16000), None, TypeError, "sample_rate"),
        (np.zeros(16000), 0, ValueError, "sample_rate"),
        (np.zeros(16000), 16000, ValueError, "silent"),
        (np.zeros(10), 16000, ValueError, "too short"),
        (np.zeros(0), 16000, ValueError, "shape"),
        (np.zeros((2, 2, 9)), 16000, ValueError, "shape"),
        (np.zeros(16000, np.int64), 16000, TypeError, "int16"),
        (np.full(16000, np.nan), 16000, ValueError, "NaN"),
        (None, 16000, TypeError, "path"),
        ("absent.wav", None, FileNotFoundError, "absent.wav"),
        (__file__, None, ValueError, "test_speech.py"),
    ],
)
def test_bad_audio_raises(aligner: senone.Aligner, audio: Any, rate: Any, error: type[Exception], message: str) -> None:
    with pytest.raises(error, match=message):
        aligner.align(audio, "the key", rate)


def test_bad_options_raise(model: senone.Model, demo: Path) -> None:
    with pytest.raises(ValueError, match="beam"):
        senone.Aligner(model, beam=-1)
    with pytest.raises(ValueError, match="lexicon.txt"):
        senone.Aligner(demo / "lexicon.txt")
    with pytest.raises(ValueError, match="colour"):
        senone.train(demo / "test", units="letters", colour="blue")
    with pytest.raises(ValueError, match="lda_mllt"):
        senone.train(demo / "test", units="letters", until="never")  # type: ignore[arg-type]
    with pytest.raises(TypeError, match="lexicon="):
        senone.train(demo / "test")


@pytest.mark.parametrize("extension", ["TextGrid", "json", "srt", "vtt", "eaf"])
def test_a_saved_result_is_the_commands_file(
    aligner: senone.Aligner, demo: Path, wav: Path, tmp_path: Path, extension: str
) -> None:
    text = "« The old man » found a silver key — under the wooden bridge."
    command("align", wav, "--text", text, "--model", demo / "demo.senone", "-o", tmp_path, "--format", extension)
    result = pickle.loads(pickle.dumps(aligner.align(wav, text)))
    result.save(tmp_path / f"own.{extension}")
    own, expected = ((tmp_path / f"{name}.{extension}").read_text() for name in ("own", wav.stem))
    if extension == "json":
        own, expected = (json.loads(it)["utterances"][0] | {"speaker": ""} for it in (own, expected))
    assert own == expected


def test_the_tables_of_one_result(model: senone.Model, samples: Samples, text: str, tmp_path: Path) -> None:
    result = senone.Aligner(model, transition_ids=True).align(samples, text, 16000)
    result.save(tmp_path / "words.ctm")
    result.save(tmp_path / "phones.ctm")
    tiers: dict[str, list[Any]] = {"words.ctm": result.words, "phones.ctm": result.phones}
    for name, items in tiers.items():
        assert [line.split()[4] for line in (tmp_path / name).read_text().splitlines()] == [it.text for it in items]
    result.save(tmp_path / "ali.ark", "ali")
    assert len(senone.kaldi.read(tmp_path / "ali.ark")["utterance"]) == len(
        senone.features(samples, 16000, model=model)
    )
    assert sum(frames for _, frames in result.durations(256, 16000)) == -(-len(samples) // 256)
    result.save(tmp_path / "page.html")
    assert any((tmp_path / "page_files").glob("sound-*"))
    with pytest.raises(ValueError, match="textgrid"):
        result.save(tmp_path / "result.docx")
    with pytest.raises(OSError):
        result.save(tmp_path / "absent" / "result.json")


def test_a_result_never_replaces_its_audio(aligner: senone.Aligner, wav: Path, text: str, tmp_path: Path) -> None:
    audio = tmp_path / "a.wav"
    audio.write_bytes(wav.read_bytes())
    with pytest.raises(ValueError, match="a.wav"):
        aligner.align(audio, text).save(audio, "json")
    assert audio.read_bytes() == wav.read_bytes()


def test_a_result_is_a_plain_object(aligner: senone.Aligner, samples: Samples, text: str, tmp_path: Path) -> None:
    result = aligner.align(samples, text, 16000)
    assert pickle.loads(pickle.dumps(result)) == result
    assert len(pickle.dumps(result)) < samples.nbytes / 4
    assert "silver" in str(result) and "11 words" in repr(result)
    assert list(pandas.DataFrame(result.to_records()).word) == [word.text for word in result.words]
    assert len(pandas.DataFrame(result.to_records("phones"))) == len(result.phones)

    edited = copy.deepcopy(result)
    edited.words[0].text = "<&>"
    labels = [it.text for it in ElementTree.fromstring(edited._repr_svg_()).iterfind(".//{*}text")]
    assert {"<&>", "silver", result.phones[0].text} <= set(labels)
    assert len(result.to_svg()) > len(edited.to_svg()) + 5000, "only the first still has a waveform"
    edited.words[0].start = np.nan
    with pytest.raises(ValueError, match="time"):
        edited.save(tmp_path / "edited.TextGrid")


def test_an_adaptation_can_be_kept(aligner: senone.Aligner, samples: Samples, text: str) -> None:
    first = aligner.align(samples, text, 16000)
    again = aligner.align(samples, text, 16000, adaptation=first.adaptation)
    assert again == first
    with pytest.raises(ValueError, match="adaptation"):
        aligner.align(samples, text, 16000, adaptation=b"x")


def test_a_corpus_aligns_as_in_the_command(aligner: senone.Aligner, demo: Path, tmp_path: Path) -> None:
    command("align", demo / "test", "--model", demo / "demo.senone", "-o", tmp_path / "cli", "--format", "ctm,ali")
    reports: list[tuple[str, float]] = []
    results = aligner.align_corpus(
        demo / "test", tmp_path / "own", ["ctm", "ali"], progress=lambda *it: reports.append(it)
    )
    for name in ("words.ctm", "phones.ctm", "ali.ark"):
        assert (tmp_path / "own" / name).read_bytes() == (tmp_path / "cli" / name).read_bytes()
    assert len(results.to_records()) == len((tmp_path / "cli/words.ctm").read_text().splitlines())
    assert reports[-1] == ("aligning", 1.0)
    assert pickle.loads(pickle.dumps(results)) == results


def test_a_corpus_in_memory_accounts_for_every_utterance(aligner: senone.Aligner, samples: Samples, text: str) -> None:
    twice = np.tile(samples, 2)
    middle = len(samples) / 16000
    corpus: list[Any] = [
        senone.Utterance(twice, text, 16000, id="first", end=middle),
        senone.Utterance(twice, text, 16000, id="second", start=middle),
        ("absent.wav", text),
    ]
    with pytest.warns(UserWarning, match="left out: 1"):
        results = aligner.align_corpus(corpus)
    np.testing.assert_allclose(times(results["second"]) - middle, times(results["first"]), atol=1e-3)
    assert [it["file"] for it in results.skipped] == ["absent.wav"]


def test_a_lexicon_in_memory(model: senone.Model, samples: Samples, text: str) -> None:
    spoken = senone.Aligner(model).align(samples, text, 16000)
    lexicon = {f"w{chr(97 + at)}": " ".join(it.text for it in word.phones) for at, word in enumerate(spoken.words)}
    result = senone.Aligner(model, lexicon).align(samples, " ".join(lexicon), 16000)
    assert [phone.text for phone in result.phones] == [phone.text for phone in spoken.phones]
    assert {word.status for word in result.words} == {"known"}


def test_a_lexicon_adds_to_the_built_in_models_words(samples: Samples, text: str) -> None:
    result = senone.Aligner(lexicon={"qq": "K IY1"}).align(samples, text.replace("key", "qq"), 16000)
    assert [phone.text for phone in result.words[6].phones] == ["K", "IY1"]
    assert {word.status for word in result.words} == {"known"}


def test_a_transcript_of_phones(model: senone.Model, samples: Samples, text: str) -> None:
    phones = [phone.text for phone in senone.Aligner(model).align(samples, text, 16000).phones]
    result = senone.Aligner(model, units="phones").align(samples, " ".join(phones), 16000)
    assert [phone.text for phone in result.phones] == phones


def test_recognition_is_the_commands(model: senone.Model, demo: Path, samples: Samples) -> None:
    recogniser = pickle.loads(pickle.dumps(senone.Recogniser(model, demo / "lm.arpa")))
    lines = [f"{id} {found.text}" for id, found in recogniser.recognise_corpus(demo / "test").items()]
    assert lines == (demo / "decoded/text").read_text().splitlines()
    assert "old man found" in recogniser.recognise(samples, 16000).text


def test_lattices_and_alternatives_are_the_commands(model: senone.Model, demo: Path, tmp_path: Path) -> None:
    corpus, lm = demo / "test/slt3", demo / "lm.arpa"
    model.save(tmp_path / "model")
    command("decode", corpus, "-m", tmp_path / "model", "--lm", lm, "--lattices", "--nbest", 3, "-o", tmp_path / "cli")
    recogniser = pickle.loads(pickle.dumps(senone.Recogniser(model, lm, lattices=True, nbest=3)))
    results = pickle.loads(pickle.dumps(recogniser.recognise_corpus(corpus)))
    senone.kaldi.write(tmp_path / "lat.ark", {id: found.lattice for id, found in results.items()})
    assert (tmp_path / "lat.ark").read_bytes() == (tmp_path / "cli/lat.ark").read_bytes()
    np.testing.assert_equal(senone.kaldi.read(tmp_path / "lat.ark"), {id: it.lattice for id, it in results.items()})
    listed = [line.split(" ", 5)[5] for line in (tmp_path / "cli/nbest.txt").read_text().splitlines()]
    assert [it.text for found in results.values() for it in found.alternatives] == listed
    words = [f"{word} {id}" for id, word in recogniser.lattice_words.items()]
    assert words == (tmp_path / "cli/words.txt").read_text().splitlines()


def test_a_language_model_is_the_commands(demo: Path, text: str, samples: Samples, tmp_path: Path) -> None:
    (tmp_path / "more.txt").write_text(text)
    command("lm", demo / "train", tmp_path / "more.txt", "--order", 2, "-o", tmp_path / "theirs.arpa")
    summary = senone.estimate_lm([demo / "train", text], tmp_path / "ours.arpa", order=2, test=[text])
    assert (tmp_path / "ours.arpa").read_bytes() == (tmp_path / "theirs.arpa").read_bytes()
    assert len(summary["ngrams"]) == 2 and summary["test"]["words"] == len(text.split())
    assert "a silver key" in senone.Recogniser(lm=tmp_path / "ours.arpa").recognise(samples, 16000).text
    with pytest.raises(ValueError, match="names a file"):
        senone.estimate_lm([str(tmp_path / "more.txt")], tmp_path / "ours.arpa")


def test_a_phrase_is_recognised_as_it_was_written(text: str, samples: Samples) -> None:
    others = ["Turn on the light!", "Call Zorblat."]
    recogniser = pickle.loads(pickle.dumps(senone.Recogniser(phrases=iter([*others, text]))))
    assert recogniser.recognise(samples, 16000).text == text
    assert recogniser.guessed_words == ["Zorblat"]
    assert senone.Recogniser(phrases=others).recognise(samples, 16000).text == ""
    assert senone.Recogniser(phrases=others, forced_choice=True).recognise(samples, 16000).text in others


def test_training_is_the_commands(demo: Path, tmp_path: Path) -> None:
    corpus, lexicon = demo / "train/slt1", demo / "lexicon.txt"
    command("train", corpus, "--lexicon", lexicon, "--until", "tri", "--covariance", "semitied", "-o", tmp_path / "cli")
    model = senone.train(corpus, lexicon, until="tri", covariance="semitied")
    model.save(tmp_path / "own")
    assert (tmp_path / "own").read_bytes() == (tmp_path / "cli").read_bytes()
    assert model.report is not None and model.report["utterances"] == 16


def test_adapting_is_the_commands(model: senone.Model, demo: Path, tmp_path: Path) -> None:
    command("adapt", demo / "test", "--model", demo / "demo.senone", "-o", tmp_path / "cli")
    senone.adapt(demo / "test", model).save(tmp_path / "own")
    assert (tmp_path / "own").read_bytes() == (tmp_path / "cli").read_bytes()


def test_a_model_survives_every_way_out(model: senone.Model, wav: Path, text: str, demo: Path, tmp_path: Path) -> None:
    expected = senone.Aligner(model).align(wav, text)
    assert pickle.loads(pickle.dumps(senone.Aligner(model))).align(wav, text) == expected
    assert "final.mdl" in model.export(tmp_path / "kaldi")
    model.export(tmp_path / "mfa.zip", "mfa")
    for aligner in [senone.Aligner(tmp_path / "kaldi"), senone.Aligner(tmp_path / "mfa.zip", demo / "lexicon.txt")]:
        assert np.abs(times(aligner.align(wav, text)) - times(expected)).mean() < 0.03
    (tmp_path / "notes.zip").write_text("somebody's own")
    with pytest.raises(FileExistsError, match="overwrite="):
        model.export(tmp_path / "notes.zip", "mfa")


def test_features_are_the_commands(
    model: senone.Model, demo: Path, wav: Path, samples: Samples, tmp_path: Path
) -> None:
    path = demo / "demo.senone"
    cases: list[tuple[list[object], dict[str, Any]]] = [
        ([], {}),
        (["--model", path], {"model": model}),
        (["--model", path, "--likelihoods"], {"model": path, "kind": "likelihoods"}),
    ]
    for flags, arguments in cases:
        command("features", wav, *flags, "-o", tmp_path / "feats.ark")
        (expected,) = senone.kaldi.read(tmp_path / "feats.ark").values()
        np.testing.assert_array_equal(senone.features(samples, 16000, **arguments), expected)
