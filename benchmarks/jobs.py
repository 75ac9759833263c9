"""Whole jobs from raw text, each in a new process: this checkout, release 0.3.0 and fastText."""

import io
import json
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

import lstm_lab as lab
from lstm_lab.data.locations import data_folder

RELEASE = "712c1e0"
OURS, OLD, FASTTEXT = "lstm_lab", "lstm_lab 0.3.0", "fastText"
_ROOT = Path(__file__).resolve().parents[1]

# A small parent, because a process's peak memory starts at that of the one that started it.
_TIMER = """
import json, resource, subprocess, sys, time
started = time.perf_counter()
printed = subprocess.run([sys.executable, *sys.argv[1:]], stdout=subprocess.PIPE, check=True).stdout
seconds, peak = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
whole = {"seconds": seconds, "MB": peak / (1e6 if sys.platform == "darwin" else 976.6)}
print(json.dumps(json.loads(printed) if printed else whole))
"""
_FIT = """
import json, statistics, sys, time
from pathlib import Path
import pandas as pd, lstm_lab as lab

def timed(action, *arguments):
    started = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - started

folder, work = map(Path, sys.argv[1:])
train, held = (pd.read_csv(work / f"{name}.csv", na_filter=False) for name in ("train", "validation"))
lab.TextClassifier(epochs=1, verbose=False).fit(train.text[:300], train.label[:300])  # imports and compiles
model = lab.TextClassifier(verbose=False)
figures = {"seconds": timed(model.fit, train.text, train.label)}
figures["validation accuracy"] = model.score(held.text, held.label)
alone = [timed(model.predict, [text]) for text in held.text[:300]]
figures["ms for one warm answer"] = 1e3 * statistics.median(alone)
fresh = (held.text.sample(frac=1, random_state=seed) for seed in range(5))  # so that no ids are remembered
figures["warm texts a second"] = len(held) / statistics.median(timed(model.predict, each) for each in fresh)
model.save(folder, overwrite=True)
print(json.dumps(figures | {"MB saved": sum(path.stat().st_size for path in folder.iterdir()) / 1e6}))
"""
_ONNX = """
import sys, numpy as np, onnxruntime, tokenizers
row = tokenizers.Tokenizer.from_file(sys.argv[1] + "/tokenizer.json").compile().encode("what is my balance")
inputs = {"input_ids": np.array([row.ids]), "attention_mask": np.array([row.attention_mask])}
onnxruntime.InferenceSession(sys.argv[1] + "/model.onnx").run(None, inputs)
"""
_FASTTEXT_FIT = """
import sys, fasttext
options = {"epoch": 25, "lr": 0.5, "wordNgrams": 2, "bucket": 200_000, "verbose": 0}
fasttext.train_supervised(sys.argv[1], **options).save_model(sys.argv[2])
"""
_FASTTEXT_FIRST = "import sys, fasttext; fasttext.load_model(sys.argv[1]).predict(['what is my balance'])"
_FASTTEXT_ALL = """
import csv, sys, fasttext
texts = [row[0] for row in csv.reader(open(sys.argv[2], encoding="utf-8"))][1:]
labels, confidence = fasttext.load_model(sys.argv[1]).predict(texts)
csv.writer(open(sys.argv[3], "w", encoding="utf-8")).writerows(zip(texts, labels, confidence))
"""


def measure_jobs(rounds: int) -> pd.DataFrame:
    """Medians over rounds in which the contenders take turns."""
    source = data_folder() / "clinc150"
    corpus = lab.load(source if source.is_dir() else "movie-snippets")
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch)
        trees = {OURS: _ROOT, OLD: _unpacked_release(work / "release")}
        _write_inputs(corpus, work)
        _run(_ROOT, "-c", _FASTTEXT_FIT, work / "train.txt", work / "fasttext.bin")
        rows = [
            {"job": job, "contender": name, "measure": measure, "value": value}
            for _ in range(rounds)
            for job, name, figures in _round(trees, work)
            for measure, value in figures.items()
        ]
    table = pd.DataFrame(rows).groupby(["job", "contender", "measure"], sort=False)["value"]
    return (
        table.agg(value="median", least="min", most="max")
        .reset_index()
        .assign(dataset=Path(corpus.name).name)
    )


def _round(trees: dict[str, Path], work: Path) -> Iterator[tuple[str, str, dict[str, float]]]:
    for name, tree in trees.items():
        yield "fit", name, _run(tree, "-c", _FIT, work / name, work)
    _run(
        _ROOT,
        "-m",
        "lstm_lab",
        "export",
        work / OURS,
        "--format",
        "onnx",
        "--out",
        work / "onnx",
        "--overwrite",
    )
    new, out, binary = work / "new.csv", work / "answers.csv", work / "fasttext.bin"
    for _ in range(3):  # these are short, and noisier
        yield "import", "TensorFlow", _run(_ROOT, "-c", "import tensorflow")
        for name, tree in trees.items():
            yield (
                "predict",
                name,
                _run(tree, "-m", "lstm_lab", "predict", work / name, new, "--out", out, "--overwrite"),
            )
        yield "predict", FASTTEXT, _run(_ROOT, "-c", _FASTTEXT_ALL, binary, new, out)
        yield "first answer", "ONNX export", _run(_ROOT, "-c", _ONNX, work / "onnx")
        yield "first answer", FASTTEXT, _run(_ROOT, "-c", _FASTTEXT_FIRST, binary)


def _run(tree: Path, *arguments: str | Path) -> dict[str, float]:
    """Python imports lstm_lab from the folder that it starts in."""
    done = subprocess.run(
        [sys.executable, "-c", _TIMER, *arguments], cwd=tree, capture_output=True, text=True
    )
    if done.returncode:
        sys.exit(done.stderr)
    return json.loads(done.stdout)


def _unpacked_release(folder: Path) -> Path:
    archive = subprocess.run(
        ["git", "archive", RELEASE, "lstm_lab"], cwd=_ROOT, capture_output=True, check=True
    )
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
    return folder


def _write_inputs(corpus: lab.Corpus, work: Path) -> None:
    train = corpus.train.sample(frac=1, random_state=0)
    train.to_csv(work / "train.csv", index=False)
    corpus.validation.to_csv(work / "validation.csv", index=False)
    corpus.test[["text"]].sample(1000, random_state=0).to_csv(work / "new.csv", index=False)
    lines = (f"__label__{row.label} {' '.join(row.text.split())}\n" for row in train.itertuples())
    (work / "train.txt").write_text("".join(lines), encoding="utf-8")
