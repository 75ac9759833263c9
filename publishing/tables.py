"""The manual's tables of results. Each stands in a page between `<!-- table: NAME -->` and `<!-- end -->`."""

import json
import re
from collections.abc import Callable
from pathlib import Path

import pandas as pd

from lstm_lab import studies
from lstm_lab.evaluation.metrics import accuracy_interval
from lstm_lab.studies.published import Published
from publishing import REFERENCE, ROOT, benchmark_tables

Rows = list[dict[str, str]]

_BLOCK = re.compile(r"(<!-- table: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)
_RNN, _GRID, _LOSS, _TWEETS = (
    "02_rnn_vs_lstm",
    "03_optimizer_grid",
    "04_categorical_vs_binary",
    "05_disaster_tweets",
)


def refresh_pages() -> None:
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        page.write_text(with_fresh_tables(page.read_text(encoding="utf-8")), encoding="utf-8", newline="\n")


def with_fresh_tables(page: str, reference: Path = REFERENCE) -> str:
    return _BLOCK.sub(lambda block: f"{block[1]}{_markdown(_TABLES[block[2]](reference))}{block[3]}", page)


def _headlines(reference: Path) -> Rows:
    grid = _by_model(reference / _GRID)
    cells = [name for name in grid if name in studies.GRID.figures]
    best = max(cells, key=lambda name: grid[name]["validation_accuracy"].mean())
    rows = [_headline("Best optimizer and rate", grid[best], studies.GRID, None)]
    for title, notebook, study, name in [
        ("SimpleRNN", _RNN, studies.RNN_VS_LSTM, "SimpleRNN"),
        ("LSTM", _RNN, studies.RNN_VS_LSTM, "LSTM"),
        ("Categorical loss", _LOSS, studies.LOSS, "softmax"),
        ("Disaster tweets", _TWEETS, studies.TWEETS, "LSTM"),
    ]:
        rows.append(_headline(title, _by_model(reference / notebook)[name], study, name))
    return rows


def _headline(title: str, runs: pd.DataFrame, study: Published, name: str | None) -> dict[str, str]:
    """Without a name, the published figure is the study's best."""
    published = study.test_accuracy[name] if name else max(study.test_accuracy.values())
    ours = runs["test_accuracy"].mean()
    low, high = map(float, accuracy_interval(ours, study.test_rows))
    outcome = "higher" if low > published else "lower" if high < published else "level"
    return {
        "Study": title,
        "Published": f"{published:.2%}",
        "Ours": f"{ours:.2%}",
        "95% interval": f"{100 * low:.1f} to {high:.1%}",
        "Seeds, and their range": f"{len(runs)}: {_range(runs['test_accuracy'])}" if len(runs) > 1 else "1",
        "Ours is": outcome,
    }


def _every_seed(reference: Path) -> Rows:
    models, published = _by_model(reference / _RNN), studies.RNN_VS_LSTM.test_accuracy
    seeds = sorted({seed for runs in models.values() for seed in runs["seed"]})
    rows = []
    for name, runs in models.items():
        scores = runs.set_index("seed")["test_accuracy"]
        rows.append(
            {"Model": name}
            | {f"Seed {seed}": f"{scores[seed]:.2%}" if seed in scores else "" for seed in seeds}
            | {"Mean": f"{scores.mean():.2%}", "Range": _range(scores) * (len(scores) > 1)}
            | {"Published": f"{published[name]:.2%}" if name in published else ""}
            | {"Validation, mean": f"{runs['validation_accuracy'].mean():.2%}", "Epoch kept": _epochs(runs)}
        )
    return rows


def _models(
    notebook: str,
    study: Published | None = None,
    file: str = "results.csv",
    without: str = "",
    timed: bool = True,
) -> Callable[[Path], Rows]:
    def table(reference: Path) -> Rows:
        rows = []
        for name, runs in _by_model(reference / notebook, file).items():
            if name == without:
                continue
            row = {"Model": name, "Runs": str(len(runs))}
            row |= {split.title(): _mean(runs[f"{split}_accuracy"]) for split in ("validation", "test")}
            if study:
                row["Published"] = f"{study.test_accuracy[name]:.2%}" if name in study.figures else ""
            row["Epoch kept"] = _epochs(runs)
            if timed:
                row["Seconds"] = f"{runs['seconds'].mean():,.0f}"
            rows.append(row)
        return rows

    return table


def _releases(reference: Path) -> Rows:
    by_release: dict[str, list[str]] = {}
    for path in sorted(reference.glob("*/*.ipynb")):
        release = json.loads(path.read_bytes())["metadata"]["lstm_lab"]["release"]
        by_release.setdefault(release, []).append(path.stem[:2])
    return [{"Made by release": name, "Notebooks": ", ".join(each)} for name, each in by_release.items()]


def _by_model(folder: Path, file: str = "results.csv") -> dict[str, pd.DataFrame]:
    return {str(name): runs for name, runs in pd.read_csv(folder / file).groupby("name", sort=False)}


def _mean(scores: pd.Series) -> str:
    return f"{scores.mean():.2%}" + (f" ± {100 * scores.std():.2f}" if len(scores) > 1 else "")


def _range(scores: pd.Series) -> str:
    return f"{100 * scores.min():.1f} to {scores.max():.1%}"


def _epochs(runs: pd.DataFrame) -> str:
    if runs["epochs"].isna().all():
        return ""
    kept = dict.fromkeys(f"{epoch:.0f}" for epoch in runs["best_epoch"].agg(["min", "max"]))
    return f"{' to '.join(kept)} of {runs['epochs'].max():.0f}"


def _markdown(rows: Rows) -> str:
    lines = [list(rows[0]), ["---"] * len(rows[0]), *(list(row.values()) for row in rows)]
    return "".join(f"| {' | '.join(cells)} |\n" for cells in lines)


_TABLES: dict[str, Callable[[Path], Rows]] = {
    "headlines": _headlines,
    "rnn": _every_seed,
    "grid": _models(_GRID, studies.GRID),
    "playoff": _models(_GRID, file="playoff.csv", timed=False),
    "loss": _models(_LOSS, studies.LOSS),
    "tweets": _models(_TWEETS, studies.TWEETS),
    "folds": _models(_TWEETS, file="cross_validation.csv", without="Improved", timed=False),
    "releases": _releases,
    **benchmark_tables.TABLES,
    "ladder": _models("06_best_lstm"),
}
