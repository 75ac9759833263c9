import csv
import datetime
import io
import json
import tracemalloc
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from lstm_lab.data import open_unlabelled, write_predictions
from lstm_lab.data.files import table, writers
from lstm_lab.errors import DataError, SettingError

FORMULAS = ["=SUM(A1)", "+cmd|x", "-2+3", "@user hi", "\t=1", "#N/A"]


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr(table, "CHUNK_ROWS", 1)
    monkeypatch.setattr(table, "_STEP", 1)


def texts_of(source, **options):
    with open_unlabelled(source, **options) as rows:
        texts = [text for chunk in rows for text in chunk.texts]
        assert len(rows) == len(texts)
    return texts


def predict(source, out, **options):
    with open_unlabelled(source, **options) as rows, write_predictions(out, rows) as write:
        for chunk in rows:
            write(chunk, {"prediction": np.full(len(chunk), -1)})
    return out


def cells_of(path):
    with path.open(encoding="utf-8-sig", newline="") as stream:
        return list(csv.reader(stream, delimiter="\t" if path.suffix == ".tsv" else ","))


@pytest.mark.parametrize(
    ("name", "content", "texts"),
    [
        ("a.txt", "one\n\n \nfour\n\n", ["one", "", " ", "four"]),
        ("a.txt", "Good, really\nBad, sadly\n", ["Good, really", "Bad, sadly"]),
        ("a.txt", '"Quoted" start\n"whole"\na\x85b\u2028c', ['"Quoted" start', '"whole"', "a\x85b\u2028c"]),
        ("a.txt", "review\nHello, world\nfine", ["review", "Hello, world", "fine"]),
        ("a.txt", "[1] a note\n{braces}", ["[1] a note", "{braces}"]),
        ("a.txt", "just one, with a comma", ["just one, with a comma"]),
        ("a.txt", "it is fine;joy\nit is not;anger\n" * 2, ["it is fine", "it is not"] * 2),
        ("a.csv", 'Review\n"a, b"\n\n007\n""\n', ["a, b", "", "007", ""]),
        ("a.csv", "text\ngood, really\nbad, sadly\nso so", ["good, really", "bad, sadly", "so so"]),
        ("a.csv", "text\ngood, really\nbad, sadly\n", ["good, really", "bad, sadly"]),
        ("a.csv", "spam\nsecond text\n", ["spam", "second text"]),
        ("a.csv", "id,text\n1,one\n\n,\n3,\n4,None\n,\n", ["one", "", "", "None"]),
        ("a.csv", ",text\n0,one\n1,two\n", ["one", "two"]),
        ("a.jsonl", '{"text": "a"}\n\n{}\n{"text": null}\n{"text": 7}', ["a", "", "", "7"]),
    ],
)
def test_each_row_gives_one_text(file, name, content, texts):
    assert texts_of(file(content, name)) == texts


def test_the_trained_columns_are_preferred_where_they_fit(file):
    trained_on = {"text": ["Subject", "Body"], "label": "team", "group": None}
    assert texts_of(file("body,text,subject\nb,t,s\n"), trained_on=trained_on) == ["s\nb"]
    assert texts_of(file("id,text\n1,t\n"), trained_on=trained_on) == ["t"]
    headerless = file("the first text,11\nthe second text,12\n")
    assert texts_of(headerless, trained_on={"text": ["column 2"]}) == ["the first text", "the second text"]


def test_a_folder_gives_its_files_in_order(file, tmp_path):
    file("second", "mail/b/1.txt")
    file("first", "mail/a.txt")
    with open_unlabelled(tmp_path / "mail") as rows:
        assert rows.frame(next(iter(rows))).to_numpy().tolist() == [["a.txt", "first"], ["b/1.txt", "second"]]


@pytest.mark.parametrize(
    ("given", "printed"),
    [
        ("猫, 犬\n=1\n", 'text,prediction\r\n"猫, 犬",-1\r\n\'=1,-1\r\n'),
        ('{"text":"é"}', '{"text":"é", "prediction": -1}\n'),
    ],
)
def test_standard_input_to_standard_output(monkeypatch, capsysbinary, given, printed):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(given.encode())))
    predict("-", None)
    assert capsysbinary.readouterr().out.decode() == printed


@pytest.mark.parametrize("suffix", [".csv", ".tsv"])
def test_delimited_output_keeps_cells_and_disarms_formulas(tmp_path, suffix):
    kept = ["-1", "+1.5e3", "007", 'a "b",\r\nc', "猫", " x "]
    out = predict(pd.DataFrame({"text": kept, "=A1": FORMULAS}), tmp_path / f"out{suffix}")
    assert out.read_bytes().startswith(b"\xef\xbb\xbf")
    disarmed = [*(f"'{formula}" for formula in FORMULAS[:-1]), "#N/A"]
    expected = [[text, cell, "-1"] for text, cell in zip(kept, disarmed, strict=True)]
    assert cells_of(out) == [["text", "'=A1", "prediction"], *expected]


def test_workbook_output_holds_no_formula_and_loses_no_digit(tmp_path):
    day = datetime.datetime(2024, 1, 2, 3, 4)
    values = [2**62, -1, "007", day, day.replace(tzinfo=datetime.UTC), None]
    out = predict(pd.DataFrame({"text": FORMULAS, "=A1": values}), tmp_path / "out.xlsx")
    columns = list(openpyxl.load_workbook(out).active.columns)
    assert [(cell.value, cell.data_type) for cell in columns[0][1:]] == [(text, "s") for text in FORMULAS]
    assert [cell.value for cell in columns[1]] == ["=A1", str(2**62), -1, "007", day, f"{day}+00:00", None]
    assert (columns[1][0].data_type, columns[2][1].value) == ("s", -1)
    awkward = ["bell\x07 and \0", "_x0041_", "two\nlines"]
    assert texts_of(predict(pd.DataFrame({"text": awkward}), out)) == awkward


def test_excel_limits_are_refused_and_leave_nothing(tmp_path, monkeypatch):
    with pytest.raises(DataError, match=r"row 2 has 32,768 characters.*\.csv"):
        predict(pd.DataFrame({"text": ["a", "x" * 32_768]}), tmp_path / "out" / "a.xlsx")
    monkeypatch.setitem(writers._EXCEL_LIMITS, "rows", 3)
    with pytest.raises(DataError, match="4 rows"):
        predict(pd.DataFrame({"text": ["a"] * 3}), tmp_path / "out" / "a.xlsx")
    assert not list((tmp_path / "out").iterdir())


def test_json_lines_stay_exact(file, tmp_path, small_chunks):
    lines = [
        '{"text":"=a","n":123456789012345678901234567890,"x":1.10}',
        "{}",
        '{"late":{"a":[1,null]},"n":null}',
    ]
    out = predict(file("\n".join(lines), "a.jsonl"), tmp_path / "out.jsonl")
    written = [json.loads(line, parse_float=str) for line in out.read_text().splitlines()]
    assert written == [json.loads(line, parse_float=str) | {"prediction": -1} for line in lines]


def test_parquet_types_are_settled_over_all_rows(file, tmp_path, small_chunks, capsys):
    rows = [
        {"text": "a", "id": 2**62 + 1, "wide": 1, "clash": 2**62 + 1, "mixed": True, "nested": {"a": [1]}},
        {
            "text": "b",
            "id": None,
            "wide": 10**30,
            "clash": 0.5,
            "mixed": 2,
            "nested": None,
            "late": [],
            "e": {},
        },
    ]
    out = predict(file("\n".join(map(json.dumps, rows)), "a.jsonl"), tmp_path / "out.parquet")
    assert pq.read_table(out).to_pydict() == {
        "text": ["a", "b"],
        "id": [2**62 + 1, None],
        "wide": [1, 10**30],
        "clash": [str(2**62 + 1), "0.5"],
        "mixed": ["True", "2"],
        "nested": [{"a": [1]}, None],
        "late": [None, []],
        "e": [None, "{}"],
        "prediction": [-1, -1],
    }
    assert "'clash', 'mixed', 'e'" in capsys.readouterr().err


def test_parquet_keeps_its_schema_and_converts_to_every_format(tmp_path):
    given = pa.table(
        {
            "text": pa.array(["a", None]).dictionary_encode(),
            "n": pa.array([2**64 - 1, None], pa.uint64()),
            "when": pa.array([1, 2], pa.timestamp("ns", "UTC")),
            "price": [Decimal("1.10"), None],
            "raw": [b"\xff", None],
            "x": [[float("nan")], [0.1]],
        }
    )
    pq.write_table(given.drop_columns("x"), tmp_path / "a.parquet")
    out = pq.read_table(predict(tmp_path / "a.parquet", tmp_path / "out.parquet"))
    assert out.drop_columns("prediction").equals(given.drop_columns("x"))
    pq.write_table(given, tmp_path / "a.parquet")
    first = json.loads(predict(tmp_path / "a.parquet", tmp_path / "out.jsonl").read_text().splitlines()[0])
    assert (first["n"], first["price"], first["x"]) == (2**64 - 1, "1.10", [None])
    assert first["when"] == "1970-01-01T00:00:00.000000001+00:00"
    for suffix in ("csv", "xlsx"):
        assert texts_of(predict(tmp_path / "a.parquet", tmp_path / f"out.{suffix}")) == ["a", ""]


def test_no_column_is_overwritten(file, tmp_path, capsys):
    source = file("text,Prediction,prediction_2,x,x\na,old,older,1,2\n")
    header, row = cells_of(predict(source, tmp_path / "out.csv"))
    assert (header[1:], row) == (
        ["Prediction", "prediction_2", "x", "x", "prediction_3"],
        ["a", "old", "older", "1", "2", "-1"],
    )
    assert "'prediction' as 'prediction_3'" in capsys.readouterr().err
    assert list(json.loads(predict(source, tmp_path / "out.jsonl").read_text()).values()) == [*row[:-1], -1]


def test_neither_the_input_nor_an_earlier_result_is_damaged(file, tmp_path):
    source, earlier = file("text\na\n", "in/a.csv"), file("earlier", "in/b.csv")
    with pytest.raises(SettingError, match="is the input"):
        predict(source, tmp_path / "in" / ".." / "in" / "a.csv")
    with pytest.raises(SettingError, match=r"\.parquet"):
        predict(source, tmp_path / "in" / "c.doc")
    with (
        pytest.raises(KeyboardInterrupt),
        open_unlabelled(source) as rows,
        write_predictions(earlier, rows) as write,
    ):
        write(next(iter(rows)), {"prediction": [1]})
        raise KeyboardInterrupt
    assert [path.read_text() for path in sorted(source.parent.iterdir())] == ["text\na\n", "earlier"]


def test_a_bad_last_line_is_reported_before_any_row_is_given(file):
    with (
        pytest.raises(DataError, match="Line 52"),
        open_unlabelled(file("id,text\n" + "1,a\n" * 50 + "2,b,c")),
    ):
        pytest.fail("opened")


@pytest.mark.parametrize(("name", "line"), [("a.tsv", "7\t{}\n"), ("a.jsonl", '{{"text": "{}"}}\n')])
def test_memory_does_not_grow_with_the_rows(file, tmp_path, monkeypatch, name, line):
    monkeypatch.setattr(table, "_CHUNK_CHARACTERS", 10_000)
    monkeypatch.setattr("lstm_lab.data.files.dialects._SAMPLE_CHARACTERS", 10_000)
    source = file(line.format("some words " * 200) * 3000, name)
    tracemalloc.start()
    predict(source, tmp_path / f"out-{name}", encoding="utf-8", text=2 if name == "a.tsv" else None)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < source.stat().st_size / 2
