"""Runs each page's examples in order, in a folder of made-up files, and follows its links."""

import re
import shlex
from pathlib import Path

import pandas as pd
import pytest

from lstm_lab.cli import main
from lstm_lab.data.named import catalogue
from tests.code_blocks import examples

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def with_examples(language):
    pages = [page for page in PAGES if examples(page, language)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@pytest.fixture
def user_files(tmp_path, monkeypatch, reviews):
    monkeypatch.chdir(tmp_path)
    for variable in ("LSTM_LAB_DATA", "LSTM_LAB_OUTPUT"):
        monkeypatch.delenv(variable, raising=False)
    texts, teams = reviews(240, ("billing", "shipping"))
    rows = pd.DataFrame({"customer": [f"c{row}" for row in range(240)], "subject": "Help", "body": texts})
    rows.assign(team=teams)[:200].to_csv("tickets.csv", index=False)
    rows.assign(team=teams)[200:].to_csv("checked.csv", index=False)
    rows[200:].to_csv("new.csv", index=False)
    tweets = Path("data/disaster-tweets")
    tweets.mkdir(parents=True)
    pd.DataFrame({"text": texts, "target": [0, 1] * 120}).to_csv(tweets / "train.csv", index=False)
    pd.DataFrame({"id": range(240), "text": texts}).to_csv(tweets / "test.csv", index=False)
    # Few rows and few steps keep the trainings short.
    snippets = catalogue.READERS["movie-snippets"]
    monkeypatch.setitem(catalogue.READERS, "movie-snippets", lambda: snippets()[:300])
    monkeypatch.setattr("lstm_lab.training.recipe._FEWEST_STEPS", 1)


@with_examples("python")
def test_the_python_examples_run(page, user_files):
    namespace = {"__name__": "__main__"}
    for code in examples(page, "python"):
        exec(compile(code, page.name, "exec"), namespace)


@with_examples("sh")
def test_the_commands_run(page, user_files, monkeypatch):
    # `run` still finds its notebooks and checks their parameters. Executing them is nbmake's job.
    monkeypatch.setattr("lstm_lab.cli.planning.execute", lambda notebook, target: None)
    targets = re.findall(r"(?m)^([\w-]+):", (ROOT / "Makefile").read_text(encoding="utf-8"))
    for line in "".join(examples(page, "sh")).splitlines():
        program, *arguments = shlex.split(line, comments=True)
        if program == "make":
            assert arguments[0] in targets
        else:
            assert (program, main(arguments)) == ("lstm-lab", 0), line


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.+)", target.read_text(encoding="utf-8").lower())
            assert anchor in [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert all(f"(docs/{page.name})" in readme for page in PAGES[1:])
