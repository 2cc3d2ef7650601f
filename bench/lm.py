#!/usr/bin/env python3
"""Measures language models, decoding graphs, large lexicons and `wer`, and prints a line of JSON for each figure.

    LMPLZ=... lm.py SENONE TEXT DATA WORK [CASE ...]

TEXT is some million words of English, plain or gzipped, such as gcide.dict.dz of Debian's dict-gcide. It is reduced to
sentences of plain words, so that all programs count the same, and every twentieth is held out. LMPLZ is KenLM's program
of that name. Perplexities are computed here, from the files. DATA holds cmudict/cmudict.dict. Inputs that WORK already
holds are not made again.
"""

import argparse
import gzip
import json
import os
import random
import re
import subprocess
import time
import wave
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Json = dict[str, Any]
HELD_OUT = 20
NGRAMS = 2_000_000
ENTRIES = 1_000_000
SCORED_WORDS = 100_000


def measured(*command: object) -> Json:
    """What a command cost and, if it prints any, its JSON."""
    start = time.perf_counter()
    timed = ["/usr/bin/time", "--format=%U %S %M", *map(str, command)]
    done = subprocess.run(timed, capture_output=True, text=True, check=False)
    if done.returncode:
        raise SystemExit(done.stderr)
    user, system, kilobytes = map(float, done.stderr.split()[-3:])
    cost = {"seconds": time.perf_counter() - start, "cpu_seconds": user + system, "megabytes": kilobytes / 1e3}
    summary = json.loads(done.stdout) if done.stdout else {}
    wanted = ("graph_states", "graph_arcs", "guessed_words", "wer")
    return {
        key: round(value, 2) for key, value in (cost | {key: summary[key] for key in wanted if key in summary}).items()
    }


def perplexity(arpa: Path, text: Path, order: int) -> Json:
    """Over the words that the model has, and the ends of sentences."""
    sentences = [["<s>", *line.split(), "</s>"] for line in text.read_text().splitlines()]
    wanted = {" ".join(it[at : at + n]) for it in sentences for at in range(len(it)) for n in range(1, order + 1)}
    found, size = {}, 0
    with arpa.open() as lines:
        for fields in (line.split("\t") for line in lines if "\t" in line):
            size += 1
            if (ngram := fields[1].rstrip()) in wanted:
                found[ngram] = (float(fields[0]), float(fields[2]) if fields[2:] else 0.0)

    def log10(words: list[str]) -> float:
        own = found.get(" ".join(words))
        return own[0] if own else found.get(" ".join(words[:-1]), (0, 0))[1] + log10(words[1:])

    logs = [
        log10(it[max(0, at + 1 - order) : at + 1]) for it in sentences for at in range(1, len(it)) if it[at] in found
    ]
    return {"ngrams": size, "perplexity": round(10 ** (-sum(logs) / len(logs)), 3)}


@dataclass(frozen=True)
class Bench:
    senone: Path
    text: Path
    data: Path
    work: Path

    def file(self, name: str, lines: Callable[[], Iterable[str]]) -> Path:
        path = self.work / name
        if not path.exists():
            path.write_text("".join(f"{line}\n" for line in lines()))
        return path

    def sentences(self, held_out: bool) -> Path:
        def lines() -> Iterator[str]:
            packed = self.text.read_bytes()
            text = (gzip.decompress(packed) if packed.startswith(b"\x1f\x8b") else packed).decode("latin-1").lower()
            # Markup, and the syllables of a dictionary's headwords.
            text = re.sub(r"\[[^]]*\]|\\[^\\\n]*\\", " ", text)
            every = (" ".join(re.findall("[a-z]+", sentence)) for sentence in re.split(r"[.!?]\s|\n\n", text))
            distinct = dict.fromkeys(sentence for sentence in every if sentence.count(" ") > 1)
            return (sentence for index, sentence in enumerate(distinct) if (index % HELD_OUT == 0) == held_out)

        return self.file("test.txt" if held_out else "train.txt", lines)

    def dictionary(self) -> list[list[str]]:
        lines = (self.data / "cmudict/cmudict.dict").read_text().splitlines()
        return [line.split("#")[0].split() for line in lines if "(" not in line]

    def decode(self, *flags: object) -> Json:
        """Of a tenth of a second of silence, so that all the cost is that of getting ready."""
        with wave.open(str(self.work / "silence.wav"), "w") as audio:
            audio.setparams((1, 2, 16000, 0, "NONE", ""))
            audio.writeframes(bytes(3200))
        return measured(self.senone, "decode", self.work / "silence.wav", *flags, "-o", self.work / "out", "--json")

    def estimation(self) -> Iterator[Json]:
        train, test, arpa = self.sentences(False), self.sentences(True), self.work / "model.arpa"
        for order, pruning in ((3, []), (3, ["--prune", 0, 1]), (5, [])):
            flags = ["-o", order, "-S", "1G", "-T", self.work, *pruning, "--text", train, "--arpa", arpa]
            theirs = measured(os.environ["LMPLZ"], *flags) | perplexity(arpa, test, order)
            size = ["--max-ngrams", theirs["ngrams"]] if pruning else []
            ours = measured(self.senone, "lm", train, "--order", order, *size, "-o", arpa, "--json")
            yield {
                "order": order,
                "pruned": bool(pruning),
                "senone": ours | perplexity(arpa, test, order),
                "kenlm": theirs,
            }

    def text_graph(self) -> Iterator[Json]:
        arpa = self.work / "text.arpa"
        if not arpa.exists():
            measured(
                self.senone,
                "lm",
                self.sentences(False),
                "--max-ngrams",
                NGRAMS,
                "--max-words",
                40_000,
                "-o",
                arpa,
                "--json",
            )
        yield self.decode("--lm", arpa)

    def random_graph(self) -> Iterator[Json]:
        """Random n-grams share little, which is the worst case."""

        def lines() -> Iterator[str]:
            rng, words = random.Random(0), [entry[0] for entry in self.dictionary()]
            bigrams = sorted({(rng.choice(words), rng.choice(words)) for _ in range((NGRAMS - len(words)) // 2)})
            trigrams = sorted({(*rng.choice(bigrams), rng.choice(words)) for _ in bigrams})
            orders: list[Sequence[tuple[str, ...]]] = [[(word,) for word in ("<s>", "</s>", *words)], bigrams, trigrams]
            yield from ("\\data\\", *(f"ngram {order}={len(ngrams)}" for order, ngrams in enumerate(orders, 1)))
            for order, ngrams in enumerate(orders, 1):
                yield f"\\{order}-grams:"
                for ngram in ngrams:
                    backoff = f"\t{-rng.random():.4f}" if order < len(orders) else ""
                    yield f"{order - 6 - rng.random():.4f}\t{' '.join(ngram)}{backoff}"
            yield "\\end\\"

        yield self.decode("--lm", self.file("random.arpa", lines))

    def lexicon(self) -> Iterator[Json]:
        def lines() -> Iterator[str]:
            rng, entries = random.Random(0), self.dictionary()
            pairs = (rng.sample(entries, 2) for _ in range(ENTRIES - 1))
            yield "yes Y EH1 S"
            yield from (" ".join([first[0] + second[0], *first[1:], *second[1:]]) for first, second in pairs)

        arpa = self.file("yes.arpa", lambda: ["\\data\\", "ngram 1=1", "\\1-grams:", "0 yes", "\\end\\"])
        yield self.decode("--lm", arpa, "--lexicon", self.file("lexicon.txt", lines))

    def wer(self) -> Iterator[Json]:
        rng = random.Random(0)
        said = self.sentences(True).read_text().split()[:SCORED_WORDS]
        reference = self.file("reference.txt", lambda: [" ".join(["id", *said])])
        for share in (0.2, 1.0):
            heard = [rng.choice(said) if rng.random() < share else word for word in said]
            (self.work / "hypothesis.txt").write_text(" ".join(["id", *heard]))
            yield measured(self.senone, "wer", reference, self.work / "hypothesis.txt", "--json")


CASES = {
    case.__name__: case for case in (Bench.estimation, Bench.text_graph, Bench.random_graph, Bench.lexicon, Bench.wer)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for place in ("senone", "text", "data", "work"):
        parser.add_argument(place, type=Path)
    parser.add_argument("cases", nargs="*", default=list(CASES))
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    for name in args.cases:
        for figures in CASES[name](Bench(args.senone, args.text, args.data, args.work)):
            print(json.dumps({"case": name, **figures}), flush=True)


if __name__ == "__main__":
    main()
