"""Makes synthetic speech whose word and phone boundaries are known. Needs flite, sox and, for Ogg, oggenc.

    python3 make.py demo OUT                 the corpus of `senone demo`
    python3 make.py bulk OUT --hours 2       any amount of shuffled text as WAV, for benchmarks and tests

Both write train/SPEAKER/UTTERANCE.{ogg,wav,lab}, lexicon.txt, lm.arpa, phones.ctm and words.ctm. The demo also has
test/, whose sentences and speakers are new, and test.txt with its transcripts.
"""

import argparse
import math
import random
import subprocess
import tempfile
import wave
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from itertools import count, islice, pairwise
from pathlib import Path

from flite import Phone, Word, speak

HERE = Path(__file__).parent
VOICES = ["slt", "awb", "rms", "kal16"]
WORDS_A_SECOND = 2.9


@dataclass(frozen=True)
class Speaker:
    name: str
    voice: str
    pitch: float
    stretch: float
    speed: float  # Playing faster raises the formants, as a shorter vocal tract does.
    gain_db: float
    rate: int


@dataclass(frozen=True)
class Job:
    audio: Path
    text: str
    speaker: Speaker


@dataclass(frozen=True)
class Spoken:
    job: Job
    words: list[Word]
    seconds: float


def make_speakers(number: int, voices: list[str], rates: list[int], rng: random.Random) -> list[Speaker]:
    return [
        Speaker(
            name=f"{voices[index % len(voices)][:3]}{index // len(voices) + 1}",
            voice=voices[index % len(voices)],
            pitch=rng.uniform(0.85, 1.2),
            stretch=rng.uniform(0.9, 1.15),
            speed=rng.randrange(95, 108) / 100,
            gain_db=rng.uniform(-9, -3),
            rate=rng.choice(rates),
        )
        for index in range(number)
    ]


def render(job: Job) -> Spoken:
    speaker = job.speaker
    job.audio.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        raw = Path(folder, "raw.wav")
        wav = job.audio if job.audio.suffix == ".wav" else Path(folder, "changed.wav")
        words = speak(job.text, speaker.voice, speaker.pitch, speaker.stretch, raw)
        effects = ["gain", f"{speaker.gain_db:.1f}", "speed", str(speaker.speed), "rate", str(speaker.rate)]
        subprocess.run(["sox", "-R", raw, wav, *effects], check=True)
        with wave.open(str(wav)) as header:
            seconds = header.getnframes() / header.getframerate()
        if wav != job.audio:
            subprocess.run(["oggenc", "--quiet", "--quality=-1", "--serial=1", "-o", job.audio, wav], check=True)
    job.audio.with_suffix(".lab").write_text(job.text + "\n")

    def moved(phone: Phone) -> Phone:
        return Phone(phone.name, round(phone.start / speaker.speed, 3), round(phone.end / speaker.speed, 3))

    return Spoken(job, [Word(word.text, [moved(phone) for phone in word.phones]) for word in words], seconds)


def bigram_arpa(sentences: list[list[str]], discount: float = 0.75) -> str:
    """An interpolated Kneser-Ney bigram model."""
    pairs = Counter(pair for words in sentences for pair in pairwise(["<s>", *words, "</s>"]))
    totals = Counter(first for first, _ in pairs.elements())
    followers, leaders = Counter(first for first, _ in pairs), Counter(second for _, second in pairs)
    unigram = {word: number / len(pairs) for word, number in leaders.items()}
    backoff = {word: discount * followers[word] / total for word, total in totals.items()}
    lines = ["\\data\\", f"ngram 1={len(unigram) + 1}", f"ngram 2={len(pairs)}", "", "\\1-grams:"]
    for word, probability in sorted({"<s>": 1e-99, **unigram}.items()):
        weight = f"\t{math.log10(backoff[word]):.3f}" if word in backoff else ""
        lines.append(f"{math.log10(probability):.3f}\t{word}{weight}")
    lines += ["", "\\2-grams:"]
    for (first, second), number in sorted(pairs.items()):
        probability = (number - discount) / totals[first] + backoff[first] * unigram[second]
        lines.append(f"{math.log10(probability):.3f}\t{first} {second}")
    return "\n".join([*lines, "", "\\end\\", ""])


def write_truth(out: Path, train: list[Spoken], test: list[Spoken]) -> None:
    def row(key: str, first: Phone, last: Phone, label: str) -> str:
        return f"{key} 1 {first.start:.3f} {last.end - first.start:.3f} {label}\n"

    words = [(spoken.job.audio.stem, word) for spoken in train + test for word in spoken.words]
    words.sort(key=lambda keyed: keyed[0])
    entries = {f"{word.text}\t{' '.join(phone.name for phone in word.phones)}\n" for _, word in words}
    (out / "lexicon.txt").write_text("".join(sorted(entries)))
    (out / "phones.ctm").write_text("".join(row(key, p, p, p.name) for key, word in words for p in word.phones))
    (out / "words.ctm").write_text("".join(row(key, w.phones[0], w.phones[-1], w.text) for key, w in words))
    (out / "lm.arpa").write_text(bigram_arpa([[word.text for word in spoken.words] for spoken in train]))
    if test:
        lines = (f"{spoken.job.audio.stem} {' '.join(word.text for word in spoken.words)}\n" for spoken in test)
        (out / "test.txt").write_text("".join(sorted(lines)))
    minutes = sum(spoken.seconds for spoken in train) / 60
    print(f"{len(train)} utterances, {minutes:.1f} minutes, {len(entries)} pronunciations; {len(test)} held out")


def deal(folder: Path, texts: list[str], speakers: list[Speaker], suffix: str) -> list[Job]:
    jobs, digits = [], len(str(len(texts) // len(speakers) + 1))
    for index, text in enumerate(texts):
        turn, speaker = index // len(speakers) + 1, speakers[index % len(speakers)]
        jobs.append(Job(folder / speaker.name / f"{speaker.name}_{turn:0{digits}}{suffix}", text, speaker))
    return jobs


def shuffled_words(sentences: list[str], rng: random.Random) -> Iterator[str]:
    """Runs of a few words from anywhere, so that contexts vary as in a large text."""
    for _ in count():
        words = rng.choice(sentences).lower().split()
        start = rng.randrange(len(words))
        yield from (word.replace(".", ",").replace("?", ",") for word in words[start : start + rng.randint(1, 4)])


def demo(args: argparse.Namespace, sentences: list[str]) -> tuple[list[Job], list[Job]]:
    rng = random.Random(1)
    speakers = make_speakers(12, VOICES, [16000], rng)
    # Each Ogg file starts with over 2 kB of code books, so an utterance is two sentences. Some are spoken twice.
    spoken = sentences + rng.sample(sentences, 256 - len(sentences))
    texts = [f"{first} {second}" for first, second in zip(spoken[::2], spoken[1::2], strict=True)]
    held_out = (HERE / "held-out.txt").read_text().splitlines()
    return deal(args.out / "train", texts, speakers[:8], ".ogg"), deal(
        args.out / "test", held_out, speakers[8:], ".ogg"
    )


def bulk(args: argparse.Namespace, sentences: list[str]) -> tuple[list[Job], list[Job]]:
    rng = random.Random(args.seed)
    speakers = make_speakers(args.speakers, args.voices, args.rates, rng)
    words, texts, left = shuffled_words(sentences, rng), [], args.hours * 3600 * WORDS_A_SECOND
    while left > 0:
        length = max(1, round(rng.uniform(*args.seconds) * WORDS_A_SECOND))
        texts.append(" ".join(islice(words, length)).rstrip(",") + ".")
        left -= length
    return deal(args.out / "train", texts, speakers, ".wav"), []


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("kind", choices=["demo", "bulk"])
    parser.add_argument("out", type=Path)
    parser.add_argument("--jobs", type=int, help="processes (default: all cores)")
    group = parser.add_argument_group("bulk")
    group.add_argument("--hours", type=float, default=1.0, help="roughly how much speech (default: 1)")
    group.add_argument("--speakers", type=int, default=40, help="(default: 40)")
    group.add_argument("--seconds", type=float, nargs=2, default=[2, 15], help="utterance lengths (default: 2 15)")
    group.add_argument("--rates", type=int, nargs="+", default=[16000], help="one is drawn for each speaker")
    group.add_argument("--voices", nargs="+", choices=VOICES, default=VOICES)
    group.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    args.out = args.out.absolute()
    if (args.out / "train").exists():
        parser.error(f"{args.out / 'train'} exists; remove it or choose another folder")
    train, test = (demo if args.kind == "demo" else bulk)(args, (HERE / "sentences.txt").read_text().splitlines())
    with ProcessPoolExecutor(args.jobs) as pool:
        write_truth(args.out, list(pool.map(render, train)), list(pool.map(render, test)))


if __name__ == "__main__":
    main()
