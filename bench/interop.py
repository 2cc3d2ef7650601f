#!/usr/bin/env python3
"""How closely Senone aligns with other people's models, beside the programs that trained them.

    interop.py kaldi DATA MODEL...          the share of frames that get Kaldi's transition-id
    interop.py mfa CORPUS LEXICON ARCHIVE   the share of phone boundaries near MFA's, and both times
    interop.py accepts CORPUS LEXICON MODEL the same for a Senone model that is exported to MFA

DATA is a Kaldi data directory, and each MODEL of `kaldi` a model directory with mfcc.conf, any pitch.conf and lang/ in
it. CORPUS is a folder of audio and transcripts. Kaldi's programs come from $KALDI_BIN or PATH, and `mfa` from PATH. One
line of JSON is printed for each model.
"""

import argparse
import json
import os
import re
import resource
import subprocess
import tempfile
import time
from pathlib import Path

PATH = os.pathsep.join(filter(None, [os.environ.get("KALDI_BIN"), os.environ["PATH"]]))
SCALES = "--transition-scale=1 --acoustic-scale=0.1 --self-loop-scale=0.1 --beam=10 --retry-beam=40"
INTERVAL = re.compile(r'xmin = (\S+)\s+xmax = (\S+)\s+text = "(.*)"')


def run(command: list[str | Path], folder: Path) -> dict[str, float]:
    """Runs a command in a folder, and returns what it took."""

    def cpu() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    environment = {**os.environ, "PATH": PATH, "OPENBLAS_NUM_THREADS": "1", "MFA_ROOT_DIR": str(folder / "mfa_root")}
    start, cpu_start = time.perf_counter(), cpu()
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, check=False)
    if done.returncode not in (0, 3):
        raise SystemExit(f"{command} failed:\n{done.stderr[-3000:]}")
    return {"seconds": round(time.perf_counter() - start, 3), "cpu_seconds": round(cpu() - cpu_start, 3)}


def table(path: Path) -> dict[str, list[str]]:
    return {row[0]: row[1:] for row in map(str.split, path.read_text().splitlines()) if row}


def kaldi_steps(model: Path) -> list[str]:
    """What Kaldi's align_si.sh or align_fmllr.sh does, with the model linked as `model`."""
    expand = "add-deltas $(cat model/delta_opts) ark:- ark:plain"
    if (model / "final.mat").exists():
        expand = "splice-feats $(cat model/splice_opts) ark:- ark:- | transform-feats model/final.mat ark:- ark:plain"
    statics = "compute-mfcc-feats --config=model/mfcc.conf scp:data/wav.scp"
    if (model / "pitch.conf").exists():
        confs = " ".join(f"--config=model/{path.name}" for path in sorted(model.glob("pitch*.conf")))
        pitch = f"compute-and-process-kaldi-pitch-feats {confs} scp:data/wav.scp ark:pitch"
        statics = f"{pitch}\n{statics} ark:- | paste-feats --length-tolerance=2 ark:- ark:pitch"
    steps = [
        f"{statics} ark,scp:$PWD/mfcc,data/feats.scp",
        "compute-cmvn-stats --spk2utt=ark:spk2utt scp:data/feats.scp ark:cmvn",
        f"apply-cmvn $(cat model/cmvn_opts) --utt2spk=ark:data/utt2spk ark:cmvn scp:data/feats.scp ark:- | {expand}",
        "compile-train-graphs model/tree model/final.mdl model/lang/L.fst ark:words ark:graphs",
    ]
    if not (model / "final.alimdl").exists():
        return [*steps, f"gmm-align-compiled {SCALES} model/final.mdl ark:graphs ark:plain ark,t:kaldi.txt"]
    return [
        *steps,
        f"gmm-align-compiled {SCALES} model/final.alimdl ark:graphs ark:plain ark:first",
        "ali-to-post ark:first ark:all",
        "weight-silence-post 0 $(cat model/lang/phones/silence.csl) model/final.mdl ark:all ark:post",
        "gmm-post-to-gpost model/final.alimdl ark:plain ark:post ark:gpost",
        "gmm-est-fmllr-gpost --spk2utt=ark:spk2utt model/final.mdl ark:plain ark:gpost ark:fmllr",
        "transform-feats --utt2spk=ark:data/utt2spk ark:fmllr ark:plain ark:adapted",
        f"gmm-align-compiled {SCALES} model/final.mdl ark:graphs ark:adapted ark,t:kaldi.txt",
    ]


def compare_with_kaldi(senone: Path, data: Path, model: Path, work: Path) -> dict[str, object]:
    (work / "model").symlink_to(model)
    (work / "data").mkdir()
    for name in ("wav.scp", "text", "utt2spk"):
        (work / "data" / name).symlink_to(data / name)
    ids, unknown = table(model / "lang/words.txt"), (model / "lang/oov.int").read_text().split()
    rows = ([key, *(ids.get(word, unknown)[0] for word in words)] for key, words in table(data / "text").items())
    (work / "words").write_text("".join(" ".join(row) + "\n" for row in rows))
    speakers: dict[str, list[str]] = {}
    for utterance, (speaker,) in table(data / "utt2spk").items():
        speakers.setdefault(speaker, []).append(utterance)
    (work / "spk2utt").write_text("".join(f"{name} {' '.join(own)}\n" for name, own in speakers.items()))
    result: dict[str, object] = {"kaldi": run(["bash", "-eo", "pipefail", "-c", "\n".join(kaldi_steps(model))], work)}
    theirs = table(work / "kaldi.txt")
    for source, flags in (("features", ["--features"]), ("audio", [])):
        took = run([senone, "align", "data", "--model", "model", "--format", "ali", "-o", source, *flags], work)
        run([senone, "copy", f"{source}/ali.ark", "ours.txt", "--text"], work)
        ours = table(work / "ours.txt")
        same = sum(a == b for key, frames in theirs.items() for a, b in zip(frames, ours.get(key, []), strict=False))
        result[f"from_{source}"] = {"same_id": round(same / sum(map(len, theirs.values())), 5), **took}
    return result


def phones(path: Path) -> list[tuple[float, float, str]]:
    """The labelled intervals of a TextGrid's tier `phones`."""
    tier = path.read_text().split('name = "phones"')[1].split("name =")[0] if path.exists() else ""
    return [(float(start), float(end), label) for start, end, label in INTERVAL.findall(tier) if label]


def near_boundaries(theirs: Path, ours: Path) -> float:
    """The share of the starts and ends of their phones that are within 20 ms of the same edge of the same phone."""
    near = total = 0
    for path in theirs.rglob("*.TextGrid"):
        own = phones(ours / path.relative_to(theirs))
        for phone in phones(path):
            total += 2
            for edge in (0, 1):
                times = (other[edge] for other in own if other[2] == phone[2])
                near += any(abs(float(at) - float(phone[edge])) < 0.0201 for at in times)
    return round(near / total, 5)


def compare_with_mfa(senone: Path, corpus: Path, lexicon: Path, archive: Path, work: Path) -> dict[str, object]:
    jobs = str(os.cpu_count())
    peer = run(["mfa", "align", corpus, lexicon, archive, "mfa", "--num_jobs", jobs], work)
    took = run([senone, "align", corpus, "--model", archive, "--lexicon", lexicon, "-o", "ours"], work)
    return {
        "mfa": peer,
        "senone": took,
        "times_as_fast": round(peer["seconds"] / took["seconds"], 1),
        "within_20_ms": near_boundaries(work / "mfa", work / "ours"),
    }


def main() -> None:
    def path(text: str) -> Path:
        return Path(text).resolve()

    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--senone", type=path, default=Path(__file__).resolve().parents[1] / "target/release/senone")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, places in (("kaldi", ["data"]), ("mfa", ["corpus", "lexicon"]), ("accepts", ["corpus", "lexicon"])):
        command = commands.add_parser(name)
        for place in places:
            command.add_argument(place, type=path)
        command.add_argument("models", type=path, nargs="+")
    args = parser.parse_args()
    for model in args.models:
        with tempfile.TemporaryDirectory() as folder:
            work, archive = Path(folder), model
            if args.command == "accepts":
                archive = work / "exported.zip"
                run([args.senone, "export", model, "--format", "mfa", "-o", archive], work)
            if args.command == "kaldi":
                result = compare_with_kaldi(args.senone, args.data, model, work)
            else:
                result = compare_with_mfa(args.senone, args.corpus, args.lexicon, archive, work)
            print(json.dumps({"model": str(model), **result}), flush=True)


if __name__ == "__main__":
    main()
