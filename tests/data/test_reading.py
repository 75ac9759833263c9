import csv
import io
import json
import random

import openpyxl
import pandas as pd
import pytest

from lstm_lab.data import load, match_labels, read
from lstm_lab.errors import DataError

TEXTS = [
    "Nice café, warm and quiet",
    "The soup was cold again",
    "It was fine; really it was",
    "Never coming back here",
    "Lovely staff and good bread",
    "We waited an hour for tea",
]
LABELS = ["good", "bad"] * 3
ROWS = [list(row) for row in zip(TEXTS, LABELS, strict=True)]
HEADER = ["text", "label"]


def delimited(rows, **style):
    text = io.StringIO()
    csv.writer(text, **style).writerows(rows)
    return text.getvalue()


def rows_of(source, **options):
    return read(source, **options).frame.to_numpy().tolist()


@pytest.mark.parametrize("seed", range(60))
def test_whatever_the_csv_module_writes_is_read_back(file, seed):
    pick = random.Random(seed)
    words = [
        "tea",
        "été",
        "a,b",
        "x;y",
        "p|q",
        '"so"',
        '5"',
        "one\ntwo",
        "#tag",
        "'tis",
        "t\tu",
        "\\",
        "\x85",
    ]
    rows = [
        [" ".join(["the", *pick.choices(words, k=pick.randint(1, 6))]), pick.choice(["yes", "no"])]
        for _ in range(30)
    ]
    above = pick.choice([[], [HEADER], [["Report"], [], [" TEXT", "Label "]]])
    step = pick.choice([1, -1])
    content = delimited(
        [row[::step] for row in above + rows],
        delimiter=pick.choice(",;\t|"),
        lineterminator="\r\n",
        quoting=pick.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    ).replace("\r\n", pick.choice(["\n", "\r", "\r\n"]))
    assert rows_of(file(content, encoding=pick.choice(["utf-8", "utf-8-sig", "utf-16"]))) == rows


@pytest.mark.parametrize(
    "content",
    [
        delimited([["Gast sagt", "Urteil"], *ROWS]),
        delimited([["Exported", "today"], ["Rows", "6"], ["", ""], HEADER, *ROWS]),
        delimited([HEADER, *ROWS[:2], [], ["  "], ["", ""], *ROWS[2:], ["", "", ""]]),
        delimited([HEADER, *([*row, ""] for row in ROWS)]),
        delimited([HEADER, *ROWS[:3], HEADER, *ROWS[3:]]),
        "sep=;\n" + delimited([HEADER, *ROWS], delimiter=";"),
        "text, label\n" + "".join(f'"{text}", "{label}"\n' for text, label in ROWS),
        pd.DataFrame(ROWS).to_csv(),
        pd.DataFrame(ROWS, columns=["reviewText", "hotel_sentiment"]).assign(city=["a", "b"] * 3).to_csv(),
        json.dumps([dict(zip(HEADER, row, strict=True)) for row in ROWS], indent=1),
    ],
)
def test_files_as_people_save_them(file, content):
    assert rows_of(file(content)) == ROWS


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1252", "Le café était très bon – merci à tous"),
        ("cp1251", "Очень вкусный суп и хороший хлеб"),
        ("gb18030", "味道很好，送餐也很快，下次还会再来"),
        ("cp932", "とても美味しかったです。また行きたいです"),
        ("utf-8", "żółw 猫"),
    ],
)
def test_encodings_are_found(file, encoding, text):
    rows = [[text, "a"], [text, "b"]] * 3
    assert rows_of(file(delimited([HEADER, *rows]), encoding=encoding)) == rows


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_one_accent_after_a_long_plain_start(file, encoding):
    rows = [["plain words " * 2000, "bad"]] * 10 + ROWS[:1]
    assert rows_of(file(delimited([HEADER, *rows]), encoding=encoding)) == rows


def test_an_encoding_can_be_named(file):
    path = file("text,label\nπολύ καλό,a\nκακό,b\n", encoding="cp1253")
    assert rows_of(path, encoding="cp1253")[0] == ["πολύ καλό", "a"]
    for wrong in ("utf-8", "klingon"):
        with pytest.raises(DataError, match="--encoding"):
            read(path, encoding=wrong)


@pytest.mark.parametrize("header", ["", "text,label\n"])
def test_odd_texts_stay_text(file, header):
    texts = [
        "#fire on the hill",
        "None",
        "N/A",
        "null",
        "007",
        "'tis the season",
        "so it goes",
        "all is well",
    ]
    content = header + "".join(f"{text},{number % 2}\n" for number, text in enumerate(texts))
    assert read(file(content)).frame.text.tolist() == texts


@pytest.mark.parametrize("separator", ["\t", ","])
@pytest.mark.parametrize(
    "stray", [('"Great film', 'a film of 5"'), ('"Great" film', 'a "film'), ('"Open', "x")]
)
def test_stray_quotes_swallow_no_rows_however_late(file, separator, stray):
    texts = [f"an ordinary film {n}" for n in range(1100)] + [stray[0], "between the two", stray[1]]
    content = "".join(f"{text}{separator}{number % 2}\n" for number, text in enumerate(texts))
    assert read(file(content)).frame.text.tolist() == texts


def test_a_cell_whose_lines_look_like_rows_stays_one_cell(file):
    rows = [["Dear all, hello\nand goodbye", "good"], *ROWS[3:]]
    assert rows_of(file(delimited([HEADER, *rows]))) == rows


@pytest.mark.parametrize("header", [[], ["text,label"]])
@pytest.mark.parametrize("position", [0, 3, 6])
@pytest.mark.parametrize("bad", ["nice, warm,1", "nice, warm,"])
def test_a_row_with_too_many_fields_is_named(file, header, position, bad):
    lines = [f"some words {n},{n % 2}" for n in range(6)]
    lines.insert(position, bad)
    with pytest.raises(DataError, match=f"Line {position + len(header) + 1} of .* 3 fields, not 2"):
        read(file("\n".join(header + lines)))


def test_a_broken_quote_among_good_ones_is_named(file):
    with pytest.raises(DataError, match=r"Line 8 of .* unclosed quote"):
        read(file(delimited([HEADER, *ROWS], quoting=csv.QUOTE_ALL) + '"never closed,bad\n'))


@pytest.mark.parametrize(
    "labels", [[0, 1], [-1, 1], [True, False], ["007", "7"], ["1.10", "1.1"], ["None", "NA"]]
)
def test_every_format_gives_the_same_labels(tmp_path, labels):
    frame = pd.DataFrame({"text": TEXTS, "label": labels * 3})
    frame.to_csv(tmp_path / "a.csv", index=False)
    frame.to_excel(tmp_path / "a.xlsx", index=False)
    frame.to_json(tmp_path / "a.jsonl", orient="records", lines=True)
    frame.to_parquet(tmp_path / "a.parquet")
    for source in [frame, *tmp_path.glob("a.*")]:
        assert repr(rows_of(source)) == repr(frame.to_numpy().tolist())


def test_json_numbers_keep_their_spelling(file):
    path = file('{"text": "half an emoji \\ud83d", "label": 1.10}\n{"label": 1.1, "text": "b"}\n', "a.jsonl")
    assert rows_of(path) == [["half an emoji \ufffd", "1.10"], ["b", "1.1"]]


def test_the_account_covers_every_row(file):
    extra = [["", "good"], ["no label", " "], ["cut short"], ["", ""], ["the soup was cold again!", " GOOD"]]
    reading = read(file(delimited([["Title"], HEADER, *ROWS, *extra], delimiter=";"))).reading
    expected = {"rows": 7, "classes": {"bad": 3, "good": 4}, "without_text": 1, "without_label": 2}
    expected |= {"empty_rows": 1, "merged": {"good": {"good": 3, " GOOD": 1}}, "repeats": 1, "conflicts": 1}
    expected |= {"separator": ";", "header": True, "encoding": "utf-8"}
    assert json.loads(json.dumps(reading.as_json())).items() >= expected.items()
    for words in ("'Title'", "2 rows without a label (first: line 10)", "' GOOD' as 'good'", "1 repeat"):
        assert words in repr(reading)


def test_whole_numbers_that_pandas_made_floats_are_reported():
    reading = read(pd.DataFrame({"text": TEXTS, "label": [0, 1, None] * 2})).reading
    assert (reading.as_json()["classes"], reading.without_label) == ({"0": 2, "1": 2}, 2)
    assert "'1.0' as 1" in repr(reading)


def test_a_stray_word_among_numbers_is_pointed_out():
    assert "but not 'n/a'" in repr(read(pd.DataFrame({"text": TEXTS * 2, "label": ["n/a", *"01010101010"]})))


def test_columns_go_by_name_position_or_preference():
    frame = pd.DataFrame({"Subject ": ["Hi", ""] * 3, "Body": TEXTS, "team": LABELS, "urgent": [0, 0, 1] * 2})
    with pytest.raises(DataError, match=r"'team' \(position 3, 2 values\) or 'urgent'.*--label"):
        read(frame)
    first = read(frame, text=["subject", 2], label="3")
    assert first.frame.text.tolist()[:2] == [f"Hi\n{TEXTS[0]}", TEXTS[1]]
    assert read(frame.iloc[:, ::-1], trained_on=first.reading.columns).frame.equals(first.frame)
    assert rows_of(frame.drop(columns="Subject "), trained_on=first.reading.columns) == ROWS
    assert read(frame, classes=["bad", "good"]).reading.columns["label"] == "team"
    with pytest.raises(DataError, match=r"'a' \(position 1\) or 'b'.*--text"):
        read(pd.DataFrame({"a": TEXTS, "b": TEXTS[::-1], "label": LABELS}))


def test_labels_are_matched_to_known_classes():
    assert match_labels(["1", 1.0, " 0", 2, "x"], pd.Series([0, 1]).to_numpy()).tolist() == [1, 1, 0, 2, "x"]
    assert match_labels([1, "SPAM ", 7], ["1", "spam", "007"]).tolist() == ["1", "spam", "7"]
    frame = pd.DataFrame({"text": TEXTS[:4], "label": ["Pos", "pos", "NEG", "new"]})
    found = read(frame, classes=["Pos", "pos", "neg"])
    assert (found.frame.label.tolist(), found.reading.unseen) == (["Pos", "pos", "neg", "new"], {"new": 1})
    assert read(frame[2:3], classes=["neg", "pos"]).reading.classes == {"neg": 1}


def test_the_table_is_found_in_a_workbook(tmp_path):
    book = openpyxl.Workbook()
    for _ in range(20):
        book.active.append(["Remarks on the data"])
    sheet = book.create_sheet("Answers")
    for row in [[], ["Reviews"], [], HEADER, *ROWS]:
        sheet.append([None, *row])
    book.save(tmp_path / "a.XLSX")
    assert rows_of(tmp_path / "a.XLSX") == ROWS
    assert "'Answers', not 'Sheet'" in repr(read(tmp_path / "a.XLSX"))


def test_a_folder_for_each_class(file, tmp_path):
    for number, (text, label) in enumerate(ROWS):
        file(
            text,
            f"set/{label.replace('good', 'train')}/{number}.txt",
            ["utf-8", "utf-16", "utf-8-sig"][number % 3],
        )
    file("about", "set/README")
    file(b"\0\1", "set/bad/.DS_Store")
    found = read(tmp_path / "set")
    assert (found.reading.classes, sorted(found.frame.text)) == ({"bad": 3, "train": 3}, sorted(TEXTS))
    assert "'README'" in repr(found)


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "is empty"),
        ("\ufeff\n \n", {}, "is empty"),
        ("text,label\n", {}, "no rows"),
        (bytes(range(256)) * 4, {}, "binary"),
        (b"PK\x03\x04broken", {}, "damaged"),
        (b"PAR1\x15\x04broken", {}, "damaged Parquet"),
        ('{"text": "a", "label": 1}\n[1]\n', {}, "Line 2 .* not a JSON object"),
        ("text,label\none thing,a\nanother,A\n", {}, "only one class"),
        ("one thing here,1\nanother thing,1\n", {}, "only one class"),
        ("just some words\nand some more\n", {}, "no column for the labels"),
        ("id,text\n1,one thing\n2,another\n3,a third\n", {}, "--label"),
        (delimited([HEADER, *ROWS]), {"text": "bo\ndy"}, "no column .* 'text', 'label'; pass --text"),
        (delimited([HEADER, *ROWS]), {"label": 0}, "position from 1 to 2"),
        (delimited([HEADER, *ROWS]), {"text": 2, "label": 2}, "cannot also"),
        ("text,text,label\na,b,1\n", {"text": "text"}, "--text 1 or 2"),
        ("text,label\nshort,0\n" + "x" * 1_000_001 + ",1\n", {}, "line 3 .* limit is 1,000,000"),
        ("text,label\n" + "".join(f"some words,c{n}\n" for n in range(1001)), {}, "more than 1,000"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_input_gets_one_line(file, content, options, message):
    with pytest.raises(DataError, match=message) as caught:
        read(file(content), **options)
    assert "\n" not in str(caught.value)


def test_the_limits_themselves_are_allowed(file):
    content = "text,label\n" + "".join(f"some words,c{n}\n" for n in range(1000)) + "x" * 1_000_000 + ",c0"
    assert len(read(file(content)).reading.classes) == 1000


def test_missing_and_huge_files_are_refused_unread(file, tmp_path):
    with pytest.raises(DataError, match="Cannot read"):
        read(tmp_path / "absent.csv")
    with file("").open("r+b") as sparse:
        sparse.truncate(2_100_000_000)
    with pytest.raises(DataError, match="2 GB"):
        load(sparse.name)


@pytest.mark.parametrize(
    ("name", "classes"),
    [
        ("all-data.csv", {"neutral": 2879, "positive": 1363, "negative": 604}),
        ("imdb_labelled.txt", {0: 500, 1: 500}),
        ("waimai_10k.csv", {0: 7987, 1: 4000}),
        ("Data_Train.xlsx", {0: 1686, 1: 2772, 2: 1924, 3: 1246}),
    ],
)
def test_real_files_need_no_options(real_data, name, classes):
    reading = read(real_data(f"user-files/{name}") / "user-files" / name).reading
    assert (reading.rows, reading.classes) == (sum(classes.values()), classes)


def test_a_real_folder_of_splits(real_data):
    corpus = load(real_data("user-files/emotion") / "user-files" / "emotion")
    assert [(part.rows, len(part.classes)) for part in corpus.reading.splits.values()] == [
        (16000, 6),
        (2000, 6),
        (2000, 6),
    ]
    assert len(corpus.test) == 2000
