import re
from pathlib import Path

import pytest

from lstm_lab.errors import SettingError
from lstm_lab.notebook import output_folder, start


def started(**parameters):
    namespace = {"size": "quick", "output_dir": "outputs", "epochs": None, **parameters}
    return start("03_grid", namespace), namespace


@pytest.mark.parametrize(
    ("given", "meant"),
    [
        ("false", False),
        ("True", True),
        ("None", None),
        ("1e-5", 1e-5),
        ("-3", -3),
        ("[32,64]", [32, 64]),
        ("(32, 64)", [32, 64]),
        ("[adam, 'sgd', true]", ["adam", "sgd", True]),
        (["1e-3", 0.1], [1e-3, 0.1]),
        ("adam", "adam"),
        ("nan", "nan"),
        ("good, not great", "good, not great"),
    ],
)
def test_strings_get_their_plain_meaning(given, meant):
    assert repr(started(knob=given)[1]["knob"]) == repr(meant)


def test_paths_stay_text():
    Path("[old] 1e3.csv").touch()
    nb, namespace = started(output_dir=2026, dataset="[old] 1e3.csv", scheduler="None")
    assert (namespace["dataset"], namespace["scheduler"]) == ("[old] 1e3.csv", None)
    assert nb.store == Path("2026/runs")


@pytest.mark.parametrize(("name", "value"), [("size", "large"), ("units", "[32,"), ("units", "[f(1)]")])
def test_meaningless_values_are_refused(name, value):
    with pytest.raises(SettingError, match=name):
        started(**{name: value})


def test_the_folder_names_what_changes_results(monkeypatch, tmp_path):
    assert started(n_jobs=2, scheduler="tcp://127.0.0.1:1")[0].folder == Path("outputs/03_grid")
    assert started(size="full", units=(32, 64))[0].folder == Path("outputs/03_grid--size=full--units=32,64")
    monkeypatch.setenv("LSTM_LAB_OUTPUT", str(tmp_path))
    assert started()[0].folder == tmp_path / "03_grid"
    assert started(output_dir="mine")[0].folder == Path("mine/03_grid")


def test_a_path_names_the_folder_by_its_last_part():
    folders = [
        output_folder("nb", {"dataset": path, "seeds": 3}).name for path in ("/a/b/x.csv", r"C:\b\x.csv")
    ]
    assert all(name.startswith("nb--dataset=x.csv--seeds=3-") for name in folders)
    assert len(set(folders)) == 2


def test_different_values_never_share_a_folder():
    values = [
        None,
        0,
        False,
        3,
        [3],
        [],
        [3, 4],
        "3,4",
        [[3], 4],
        [3, [4]],
        "a/b",
        "a_b",
        "A_b",
        "../..",
        "a.",
    ]
    values += ["a", "猫", "犬", "x" * 300, "x" * 301]
    folders = [output_folder("nb", {"knob": value}) for value in values]
    assert len({folder.name.lower() for folder in folders}) == len(values)
    assert all(re.fullmatch(r"outputs/[\w=,.+-]{2,100}(?<!\.)", folder.as_posix()) for folder in folders)


def test_running_the_cell_again_sees_edits_but_not_later_variables():
    _, namespace = started()
    namespace |= {"accuracy": 0.9, "epochs": 2}
    assert start("03_grid", namespace).folder.name == "03_grid--epochs=2"


def test_parameters_count_though_the_cell_below_them_ran_first(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = {"In": ["", 'notebook = start("07", globals())']}
    default = start("07", namespace).folder
    Path("mine.csv").touch()
    namespace["In"].append('dataset = "mine.csv"\nsize = "quick"\noutput_dir = "outputs"')
    assert start("07", namespace | {"dataset": "mine.csv", "size": "quick"}).folder != default
