"""Encodings, archives and other tools' exports. Each must read as the plain file does."""

import gzip
import io
import json
import subprocess
import sys
import zipfile

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from lstm_lab.data import load, open_unlabelled, read
from lstm_lab.errors import DataError

THINGS = ["kettle", "chair", "lamp", "desk", "radio", "clock", "mirror", "stove", "fan", "rug"]
VERDICTS = {"good": ["works well, I think", "isn't bad; I like it"], "bad": ["broke, sadly", "is a waste"]}
ROWS = [(f"The {thing} {end}", label) for thing in THINGS for label, ends in VERDICTS.items() for end in ends]
FRAME = pd.DataFrame(ROWS, columns=["text", "label"])
PLAIN = FRAME.to_csv(index=False)


def rows_of(source, **options):
    return [*read(source, **options).frame[["text", "label"]].itertuples(index=False, name=None)]


def texts_of(source, **options):
    with open_unlabelled(source, **options) as rows:
        return [text for chunk in rows for text in chunk.texts]


def lines(make, rows=ROWS):
    made = (make(text, label) for text, label in rows)
    return "".join(f"{each if isinstance(each, str) else json.dumps(each)}\n" for each in made)


def zipped(files):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


def task(text, label):
    result = {"from_name": "mood", "to_name": "text", "type": "choices", "value": {"choices": [label]}}
    skipped = {"id": 2, "was_cancelled": True, "result": [result | {"value": {"choices": ["other"]}}]}
    counts = {"total_annotations": 1, "cancelled_annotations": 0, "total_predictions": 0, "project": 7}
    return {"id": 1, "annotations": [{"id": 1, "result": [result]}, skipped], "data": {"text": text}} | counts


ARFF = "% a comment\n@RELATION 'r'\n@attribute text string\n@attribute class {good,bad}\n\n@DATA\n"
SHAPES = {
    "fasttext.txt": lines(lambda text, label: f"__label__{label} {text}"),
    "fasttext_last.train": lines(lambda text, label: f"{text} __label__{label}"),
    "at.txt": lines(lambda text, label: f"{text}@{label}"),
    "single.csv": lines(lambda text, label: "'{}','{}'".format(label, text.replace("'", "''"))),
    "weka.arff": ARFF + lines(lambda text, label: "'{}',{}".format(text.replace("'", "\\'"), label)),
    "rows.csv.gz": gzip.compress(PLAIN.encode()),
    "rows.jsonl.gz": gzip.compress(FRAME.to_json(orient="records", lines=True).encode()),
    "rows.zip": zipped({"a/rows.csv": PLAIN, "a/README.md": "Rows", "__MACOSX/a/._rows.csv": "\0"}),
    "slashes.zip": zipped({"/": "", "//a//rows.csv": PLAIN}),
    "studio.json": json.dumps([task(*row) for row in ROWS], indent=1),
    "doccano.jsonl": lines(lambda text, label: {"id": 1, "text": text, "label": [label], "Comments": []}),
    "spacy.jsonl": lines(
        lambda text, label: {"text": text, "cats": {each: float(each == label) for each in VERDICTS}}
    ),
    "prodigy.jsonl": lines(
        lambda text, label: {
            "text": text,
            "options": [{"id": each, "text": each} for each in VERDICTS],
            "accept": [label],
            "answer": "accept",
        }
    ),
    "qualtrics.csv": "A survey\nQ2,Q1\nWhat do you think?,How was it?\n"
    + '"{""ImportId"":""QID2""}","{""ImportId"":""QID1""}"\n'
    + PLAIN.partition("\n")[2],
    "columns.csv": pd.get_dummies(FRAME, columns=["label"], prefix="", prefix_sep="", dtype=int).to_csv(),
    "from_r.tsv": FRAME.to_csv(sep="\t").removeprefix("\t"),
    "tabs.arff": ARFF + lines(lambda text, label: f'"{text}"\t{label}, {{2}}'),
    "wrapped.json": json.dumps({"version": 2, "rows": FRAME.to_dict("records")}),
}


@pytest.mark.parametrize("name", SHAPES)
def test_every_shape_gives_the_plain_files_rows(file, name):
    path = file(SHAPES[name], name)
    assert rows_of(path) == ROWS
    assert texts_of(path) == FRAME["text"].tolist()


SENTENCES = {
    "cp949": "의자가 정말 마음에 들어요|배송이 너무 늦었고 상자가 찢어져 있었습니다",
    "cp1254": "Işık çok şık ve sağlam çıktı|Ürün kırık geldi ve değişim yapılmadı",
    "cp1256": "الكرسي جميل ومريح جدا|وصل المنتج مكسورا ولم يرد علي أحد",
    "big5": "這張椅子非常舒服而且很漂亮|東西送來的時候已經壞了我要退貨",
    "euc_jp": "この椅子はとても座りやすいです|届いたときには箱が壊れていました",
    "koi8-r": "Этот стул очень удобный и красивый|Товар пришел сломанным и никто не ответил",
    "cp874": "เก้าอี้ตัวนี้นั่งสบายมาก|สินค้ามาถึงช้าและกล่องเสียหาย",
    "cp1250": "Židle je velmi pohodlná a pěkně vypadá|Zboží přišlo rozbité a nikdo neodpověděl",
    "iso8859-2": "Świetny produkt ale źle zapakowany|Zamówienie przyszło późno i było uszkodzone",
    "cp1253": "Η καρέκλα είναι πολύ άνετη και όμορφη|Το προϊόν ήρθε σπασμένο και κανείς δεν απάντησε",
    "cp1255": "הכיסא נוח מאוד ונראה נהדר|המוצר הגיע שבור ואף אחד לא ענה",
}


@pytest.mark.parametrize("encoding", SENTENCES)
def test_a_legacy_encoding_gives_the_letters_that_were_typed(file, encoding):
    pair = list(zip(SENTENCES[encoding].split("|"), VERDICTS, strict=True))
    found = read(file("text,label\n" + lines("{},{}".format, pair * 20), encoding=encoding))
    assert found.frame["text"].tolist() == [text for text, _ in pair] * 20
    assert pair[0][0] in repr(found)


@pytest.mark.parametrize("word", ["très déçu", "очень плохо"])
@pytest.mark.parametrize("encoding", [None, "utf-8"])
def test_one_bad_byte_is_refused_by_its_line(file, word, encoding):
    content = PLAIN.replace("The", word).encode().split(b"\n")
    content[21] = b"\xff" + content[21]
    with pytest.raises(DataError, match="Line 22 of"):
        read(file(b"\n".join(content)), encoding=encoding)


def test_a_rejected_suggestion_is_not_learnt(file):
    suggested = [(text, label, "accept") for text, label in ROWS] + [("A stool", "good", "reject")]
    frame = pd.DataFrame(suggested, columns=["text", "label", "answer"])
    found = read(file(frame.to_json(orient="records", lines=True), "a.jsonl"))
    assert found.reading.rows == 40
    assert "Left out 1 row whose answer is 'reject' (first: line 41)" in repr(found)


def test_lists_and_objects_are_never_guessed_to_be_the_text(file):
    path = file(lines(lambda text, label: {"words": text.split(), "label": label}), "a.jsonl")
    with pytest.raises(DataError):
        read(path)


def test_shards_are_their_split_and_minus_one_is_no_label(tmp_path):
    coded = FRAME.assign(label=(FRAME["label"] == "good").astype(int))
    parts = {"train-00000-of-00002": coded[:15], "train-00001-of-00002": coded[15:30]}
    parts |= {"validation-00000-of-00001": coded[30:36], "test-00000-of-00001": coded[36:].assign(label=-1)}
    (tmp_path / "set" / "plain_text").mkdir(parents=True)
    for name, part in parts.items():
        pq.write_table(pa.Table.from_pandas(part), tmp_path / "set" / "plain_text" / f"{name}.parquet")
    corpus = load(tmp_path / "set")
    assert corpus.classes == [0, 1]
    assert sum(map(len, corpus.splits.values())) == 36
    (tmp_path / "set" / "plain_text" / "train-00001-of-00002.parquet").unlink()
    with pytest.raises(DataError, match="1 of the shards"):
        load(tmp_path / "set")


def test_a_class_called_spam_does_not_hide_the_other_columns(file):
    names = ["spam", "praise", "question"]
    ticks = {name: [int(row % 3 == at) for row in range(40)] for at, name in enumerate(names)}
    found = read(file(FRAME[["text"]].assign(**ticks).to_csv(index=False)))
    assert found.frame["label"].tolist() == [names[row % 3] for row in range(40)]
    summed = read(file(FRAME[["text"]].assign(**ticks).to_csv(index=False) + "Total,14,13,13\n"))
    assert (summed.frame.equals(found.frame), summed.reading.without_label) == (True, 1)


@pytest.mark.parametrize(
    "labels", [["a", "a|b", "b|a", "b"], ["a", "a; b", "b", "b; c", "c"], ["['a']", "['a', 'b']"]]
)
def test_several_labels_in_a_cell_are_read_or_refused_for_a_model_of_one(file, labels):
    path = file(FRAME.assign(label=(labels * 20)[:40]).to_csv(index=False))
    assert read(path).frame.label[:2].tolist() == [("a",), ("a", "b")]
    with pytest.raises(DataError, match=r"Line 3 .* several labels"):
        read(path, classes=["a", "b", "c"])


@pytest.mark.parametrize(
    "labels", [["billing|late", "billing|wrong", "app|crash"], ["C#", "F#"], ["3,5", "5"]]
)
def test_a_label_with_a_mark_in_it_is_one_label(file, labels):
    frame = FRAME.assign(label=(labels * 20)[:40])
    assert len(read(file(frame.to_csv(index=False))).reading.classes) == len(labels)


def test_sheet_names_a_part_of_a_workbook_an_archive_or_a_json_object(file, tmp_path):
    parts = {"First": FRAME[:30], "Second": FRAME[30:]}
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        for name, part in parts.items():
            part.to_excel(book, sheet_name=name, index=False)
    archive = file(zipped({name: part.to_csv(index=False) for name, part in parts.items()}), "parts.zip")
    document = file(json.dumps({name: part.to_dict("records") for name, part in parts.items()}), "parts.json")
    for path in (tmp_path / "book.xlsx", archive, document):
        assert rows_of(path, sheet="second") == rows_of(path, sheet=2) == ROWS[30:]
        with pytest.raises(DataError, match="'First', 'Second'"):
            read(path, sheet="third")
    for path in (archive, document):
        with pytest.raises(DataError, match=r"--sheet.* 'First', 'Second'"):
            read(path)
    with pytest.raises(DataError, match="no sheets"):
        read(file(PLAIN), sheet=1)


@pytest.mark.parametrize("name", ["rows.csv.gz", "rows.zip"])
@pytest.mark.parametrize("kept", [0.1, 0.6, 0.97])
def test_an_archive_that_was_cut_short_is_refused(file, name, kept):
    with pytest.raises(DataError, match="damaged"):
        read(file(SHAPES[name][: int(kept * len(SHAPES[name]))], name))


CAPPED = """
import resource, sys
from lstm_lab.data import read
from lstm_lab.errors import DataError

with open("/proc/self/statm") as sizes:
    cap = int(sizes.read().split()[0]) * resource.getpagesize() + 500 * 2**20
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
for path in sys.argv[1:]:
    try:
        read(path)
    except DataError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="caps the address space as Linux does")
def test_what_unpacks_or_nests_without_end_is_refused_in_little_memory(file):
    claimed = bytearray(zipped({"rows.csv": PLAIN}))
    size = claimed.rindex(b"PK\x01\x02") + 24
    claimed[size : size + 4] = (2_100_000_000).to_bytes(4, "little")
    nested = '{"text": "a", "label": ' + "[" * 101 + "1" + "]" * 101 + "}\n"
    paths = [
        file(gzip.compress(b"a,b\n" * 2**20) * 500, "vast.csv.gz"),
        file(bytes(claimed), "vast.zip"),
        file("[" * 1_000_000, "deep.json"),
        file(nested * 2, "deep.jsonl"),
    ]
    done = subprocess.run([sys.executable, "-c", CAPPED, *paths], capture_output=True, text=True, check=True)
    assert (done.stdout.count("more than 2 GB"), done.stdout.count("100 deep")) == (2, 2)


def test_flags_do_not_outvote_a_column_of_labels(file):
    flags = {"male": [1, 0] * 20, "female": [0, 1] * 20}
    assert rows_of(file(FRAME.assign(**flags).rename(columns={"label": "rating"}).to_csv())) == ROWS
    unnamed = file(FRAME.assign(**flags).rename(columns={"label": "outcome"}).to_csv())
    assert rows_of(unnamed, classes=VERDICTS) == ROWS
    with pytest.raises(DataError, match=r"could be 'outcome', or .* 'male \| female'"):
        read(unnamed)
    assert read(unnamed, label="male | female").reading.classes == {"female": 20, "male": 20}


def test_a_surveys_questions_are_its_header(file):
    assert rows_of(file(PLAIN.replace("text,label", "What did you think of the thing?,Overall"))) == ROWS


def test_greetings_do_not_make_a_list_of_texts_a_table(file):
    texts = [f"{['Hi', 'Hello'][row % 2]}, the {thing} is late" for row, thing in enumerate(THINGS)]
    assert texts_of(file("\n".join(texts), "new.txt")) == texts
