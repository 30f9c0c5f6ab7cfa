"""A CSV as people save it gives the clean file's result, or says why it cannot."""

import gzip

import pytest

from tests.support.oracle import assert_agrees
from tests.support.project import BASE, BASE_RESULT


def text(line="2025-03-14 12:00:00,{score},{label}", header="ts,score,label", comma=False, end="\n"):
    lines = [
        line.format(score=str(score).replace(".", ",") if comma else score, label=label, percent=round(100 * score))
        for score, label in BASE
    ]
    return end.join([header, *lines, ""])


def attempt(project, content, name="data.csv", **keys):
    (project.folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return project.configure(source=name, table=None, **keys).attempt()


SAVED = {
    "semicolons and decimal commas": text("2025-03-14 12:00;{score};{label}", "ts;score;label", comma=True),
    "quoted decimal commas": text('2025-03-14 12:00,"{score}",{label}', comma=True),
    "tabs": text().replace(",", "\t"),
    "byte order mark and CRLF": "\ufeff" + text(end="\r\n"),
    "old Mac line ends": text(end="\r"),
    "title": "Predictions, March; final\nExported by us,,\n\n" + text(),
    "Excel's separator line": "sep=;\n" + text().replace(",", ";"),
    "blank rows": text(end="\n\n,,\n  \n"),
    "header in other case": text(header=" TS , Score,LABEL "),
    "spaces after commas": text().replace(",", ", "),
    "empty columns": text(",2025-03-14 12:00,{score},{label},,", ",ts,score,label,,"),
    "rows longer than the header": text("2025-03-14 12:00,{score},{label},"),
    "rows shorter than the header": text(header="ts,score,label,comment"),
    "line break in a cell": text('2025-03-14 12:00,{score},{label},"a\nb"', "ts,score,label,comment"),
    "percent": text("2025-03-14 12:00,{percent} %,{label}"),
    "other text in an unused column": text("2025-03-14,{score},{label},Zürich", "ts,score,label,city").encode("cp1252"),
}
DATES = ["14.03.2025 12:00", "14/03/2025", "3/14/2025 1:05 PM", "3/14/25 12:00", "2025/03/14 12:00:00", "20250314"]
DATES += [
    "14-Mar-25",
    '"March 14, 2025"',
    '"Fri, 14 Mar 2025 12:00:00 GMT"',
    "2025-03-14 12:00:00 UTC",
    "20250314T120000Z",
]
DATES += ["2025-03-15 01:00:00 +0300", "1741953600.5", "2025-03-14T12:00:00.123456789"]


@pytest.mark.parametrize(
    "content", [*SAVED.values(), *(text(date + ",{score},{label}") for date in DATES)], ids=[*SAVED, *DATES]
)
def test_file_gives_the_clean_result(project, content):
    result = attempt(project, content)
    assert (result.error, result.warnings) == (None, [])
    (row,) = project.windows()
    assert_agrees(row, BASE_RESULT | {"n": 8})
    assert row["window_date"] == "2025-03-14"


def test_compressed_file_is_read(project):
    assert attempt(project, gzip.compress(text().encode()), "data.csv.gz").rows_read == 8


def test_one_telling_date_settles_the_order_of_the_rest(project):
    attempt(project, text("03/04/2025,{score},{label}") + "13/04/2025,0.5,1\n")
    assert [row["window_date"] for row in project.windows()] == ["2025-04-03", "2025-04-13"]


def test_thousands_separators_are_read_where_another_number_shows_which_mark_is_which(project):
    attempt(project, "ts;score;label\n2025-03-14;1.234;1\n2025-03-14;999,5;0\n", threshold=1000)
    assert_agrees(project.windows()[0], {"tp": 1, "tn": 1})


def test_values_that_cannot_be_read_are_named(project):
    odd = "2025-03-14,<3,0\n2025-03-14,NA,0\n2025-03-14,0.5,Pending\nsoon,0.5,1\n"
    assert [note.text for note in attempt(project, text() + odd, positive=1, negative=0).warnings] == [
        'Rejected 1 row: unknown label, such as "Pending"; 2 rows: missing or non-finite score, such as "<3".',
        'Left out 1 row without a readable time in "ts", such as "soon".',
    ]


def test_threshold_in_percent_on_probabilities_is_noted(project):
    rows = text() + text(header="")[1:] * 12
    assert [note.kind for note in attempt(project, rows, threshold=50).warnings] == ["odd_threshold"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            text("03/04/2025,{score},{label}") + "13/04/2025,0.5,1\n04/13/2025,0.5,1\n",
            "could have the day or the month first",
        ),
        (text("25-03-14,{score},{label}"), "could have the year first or last"),
        (text("45730.5,{score},{label}"), 'no row has a readable time in "ts", such as "45730.5"'),
        ('ts,score,label\n2025-03-14,"1,234",1\n', 'the comma in "1,234" could mark decimals or thousands'),
        ("ts;score;label\n2025-03-14;1.712;1\n2025-03-14;950;0\n", 'the point in "1.712" could mark'),
        ('ts,score,label,age\n2025-03-14,1.712,1,"61,5"\n', 'the point in "1.712" could mark'),
        (text("2025031412,{score},{label}"), 'Add time_format = "%Y%m%d%H".'),
        (text("202503141200,{score},{label}"), 'Add time_format = "%Y%m%d%H%M".'),
        (text() + "2025-03-14,0,5,1\n", "row 9 under the header"),
        (text() + '2025-03-14,0.5,"1\n' + text(), "row 9 under the header"),
        (text('2025-03-14,{score},{label},"open', "ts,score,label,note")[:-30] + "\n", "close each quote"),
        (text(header="ts,score,label,Score").replace("ts,score", "ts,SCORE"), 'has 2 columns named "score"'),
        (text().encode("utf-16"), "save it as CSV UTF-8"),
        (text().encode() + "2025-03-14,0.5,négatif\n".encode("cp1252"), "Save it as CSV UTF-8"),
        (b"PAR1 cut short", "Check that it is a whole CSV or Parquet file"),
        ("", "is empty"),
    ],
)
def test_doubtful_file_is_refused_with_the_cause(project, content, message):
    assert message in attempt(project, content).error
    assert project.windows() == []
