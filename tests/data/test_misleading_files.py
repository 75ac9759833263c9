"""Files that could be read in two ways, of which one loses or invents rows."""

import pandas as pd
import pytest

from lstm_lab.data import load, open_unlabelled, read, write_predictions
from lstm_lab.errors import DataError, SettingError

STRAY = ['"parcel is late', "invoice is wrong", 'my screen is 15"', "app crash"]
TICKETS = "the parcel is late,shipping\nthe invoice is wrong,billing\n" * 4


def texts_of(source, **options):
    with open_unlabelled(source, **options) as rows:
        return [text for chunk in rows for text in chunk.texts]


def predict(source, out, labels):
    with open_unlabelled(source) as rows, write_predictions(out, rows) as write:
        write(next(iter(rows)), {"prediction": labels})
    return out


@pytest.mark.parametrize("separator", ",\t;")
def test_stray_quotes_beside_ids_swallow_no_rows(file, separator):
    rows = [("id", "text"), *enumerate(STRAY)]
    assert texts_of(file("".join(f"{key}{separator}{text}\n" for key, text in rows))) == STRAY


def test_stray_quotes_do_not_hide_a_class(file):
    rows = zip(STRAY, ["shipping", "tech", "billing", "billing"], strict=True)
    assert read(file("text,label\n" + "\n".join(map(",".join, rows)))).frame.text.tolist() == STRAY


@pytest.mark.parametrize(
    "content",
    ["text\n" + "\n".join(STRAY), 'id,text\n1,"late\n2,wrong\n3,is 15"\n4,"well, fine"\n'],
)
def test_stray_quotes_that_cannot_be_settled_are_refused(file, content):
    with pytest.raises(DataError, match=r"Lines 2 to 4 .* remove those quotes"):
        texts_of(file(content))


@pytest.mark.parametrize("layout", ['text\n"{}"\nfine', 'id,text\n1,"{}"\n2,fine', 'text,n\n"{}",a\nfine,b'])
@pytest.mark.parametrize("text", ["Hello,\nit is late", "Hello\nSir, it is late", "It cost 1,000\nin all"])
def test_real_line_breaks_stay_and_are_reported(file, layout, text):
    with open_unlabelled(file(layout.format(text))) as rows:
        assert next(iter(rows)).texts == [text, "fine"]
        assert "lines 2 to 3" in rows.announcements()[-1]


@pytest.mark.parametrize("header", ["text,label", "Anfrage,Team"])
@pytest.mark.parametrize("tail", [" | Shop", "|Shop", ";web"])
def test_a_mark_on_every_row_does_not_beat_the_headers_separator(file, header, tail):
    found = read(file(f"{header}\n" + TICKETS.replace(",", f"{tail},")))
    assert found.reading.classes == {"billing": 4, "shipping": 4}


@pytest.mark.parametrize(
    ("content", "label", "rows"),
    [
        ("text,billing\n" + TICKETS, None, 8),
        ("Mail,Billing\n" + TICKETS, "billing", 8),
        ("comment,label\nComment,billing\n" + TICKETS, None, 9),
        (("Anfrage,Team\n" + TICKETS) * 2, None, 16),
    ],
)
def test_a_header_may_recur_below(file, content, label, rows):
    reading = read(file(content), label=label).reading
    assert (reading.header, reading.rows) == (True, rows)


def test_a_guessed_header_is_announced(file):
    assert "Took line 1 for the header: 'Anfrage', 'Team'" in repr(read(file("Anfrage,Team\n" + TICKETS)))
    assert "Took" not in repr(read(file("text,label\n" + TICKETS)))


def test_a_short_first_row_is_not_taken_for_a_header(file):
    with pytest.raises(DataError, match=r"Line 1 .* a header or a row"):
        read(file("Thanks,other\n" + TICKETS))
    assert read(file("Thanks,billing\n" + TICKETS)).reading.rows == 9
    assert read(file("anfrage,team\n" + TICKETS), text="anfrage").reading.rows == 8
    assert read(file("anfrage,team\n" + TICKETS * 30)).reading.rows == 240


@pytest.mark.parametrize("layout", ["{text},{label}\n", "{label},{text}\n"])
def test_a_comma_in_every_text_is_not_one_more_column(file, layout):
    rows = [
        (f"Parcel {'abcdefgh'[n]} is here, and it {'ijklmnop'[n]} looks fine", "ab"[n % 2]) for n in range(8)
    ]
    with pytest.raises(DataError, match=r"Line 1 .* 3 fields, not 2"):
        read(file("".join(layout.format(text=text, label=label) for text, label in rows)))


@pytest.mark.parametrize("middle", [[], ["invoice is wrong"]])
def test_two_stray_quotes_in_one_column_are_refused(file, middle):
    with pytest.raises(DataError, match=r"Lines 2 to . .* remove those quotes"):
        texts_of(file("\n".join(["text", '"parcel is late', *middle, 'he said no"', "app crash"])))


def test_a_made_up_name_yields_to_the_evident_text(file):
    texts = ["my parcel is late again today", "the invoice is wrong once more"]
    trained_on = {"text": ["column 1"]}
    assert texts_of(file("Ann Lee,{}\nBob Ray,{}\n".format(*texts)), trained_on=trained_on) == texts
    assert texts_of(file("{0},{1}\n{1}!,{0}!\n".format(*texts)), trained_on=trained_on)[0] == texts[0]


@pytest.mark.parametrize(
    ("content", "line"),
    [
        ("text,label,notes\nparcel late,shipping\ninvoice wrong, really,billing\nbox lost,shipping\n", 3),
        ("billing,it is wrong, really\nshipping,it is late\nbilling,refund me, please\n", 1),
    ],
)
def test_an_unquoted_comma_cannot_fill_a_spare_column(file, content, line):
    with pytest.raises(DataError, match=f"Line {line} of .* 3 fields, not 2"):
        read(file(content))


def test_texts_with_one_comma_each_stay_whole(file):
    texts = ["My parcel is late, sadly", "Refund my card, please", "The app crashed, again"]
    assert texts_of(file("\n".join(texts))) == texts


def test_lone_signs_come_back_as_labels(tmp_path):
    out = predict(["good", "bad", "so so"], tmp_path / "out.csv", ["+", "-", "="])
    assert read(out, label="prediction").frame.label.tolist() == ["+", "-", "="]


def test_json_of_the_wrong_shape_is_refused(file):
    frame = pd.DataFrame({"text": ["one thing", "another"], "label": [["a", "b"], ["a"]]})
    with pytest.raises(DataError, match='orient="records"'):
        read(file(frame.to_json(), "a.json"))
    found = read(file(frame.to_json(orient="records", lines=True), "a.jsonl"))
    assert found.frame.label.tolist() == [("a", "b"), ("a",)]


def test_a_series_is_its_texts():
    assert texts_of(pd.Series(["a, b", None], index=[7, 7])) == ["a, b", ""]


def test_semicolons_in_give_semicolons_out(file, tmp_path):
    out = predict(file("id;text\n1;a, b\n"), tmp_path / "out.csv", ["x"])
    assert out.read_text("utf-8-sig").splitlines() == ["id;text;prediction", "1;a, b;x"]


@pytest.mark.parametrize("share", ["20", "20%", 20])
def test_a_percentage_is_not_taken_for_a_file(file, share):
    with pytest.raises(SettingError, match="below 1"):
        load(file("text,label\n" + TICKETS), test=share)


def test_clauses_without_spaces_do_not_pass_for_rows(file):
    texts = ["你好,我是顾客\n送餐,太慢了\n谢谢", "很好,很快", "不错"]
    content = 'text,label\n"{}",差评\n"{}",好评\n{},好评\n'.format(*texts)
    assert read(file(content)).frame.text.tolist() == texts
