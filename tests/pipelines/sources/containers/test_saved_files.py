"""The same table, as people and programs save it."""

import bz2
import csv
import gzip
import io
import json
import lzma
import zipfile
from datetime import UTC, datetime

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from gistline.pipelines.sources.formats import cells
from gistline.schemas import spelling
from gistline.schemas.errors import GistlineError
from gistline.schemas.events import Issue

HEADER = ["id", "title", "body", "created_at"]
ROWS = [
    ["A-1", "Café’s menu", 'It says "€5"; then,\n\nit stops.', "2026-03-04 15:00"],
    ["A-2", "Slow", "Very slow.", "2026-03-25 15:00"],
]
MOMENTS = [datetime(2026, 3, day, 15, tzinfo=UTC) for day in (4, 25)]
ISSUES = [
    Issue(key, body, title, created_at=int(moment.timestamp()) * 10**6)
    for (key, title, body, _), moment in zip(ROWS, MOMENTS, strict=True)
]
OBJECTS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]


def table(rows=(HEADER, *ROWS), **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return text.getvalue()


def dated(*dates):
    return table([HEADER, *([*row[:3], date] for row, date in zip(ROWS, dates, strict=True))])


def zipped(**files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in {"__MACOSX/._a": b"\0", **files}.items():
            archive.writestr(name, data)
    return content.getvalue()


def workbook():
    book, content = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["Exported by the tracker"])
    sheet = book.create_sheet()
    rows = [[*row[:3], at.replace(tzinfo=None)] for row, at in zip(ROWS, MOMENTS, strict=True)]
    for row in (["Open bugs"], [], HEADER, rows[0], [], rows[1]):
        sheet.append(row)
    book.save(content)
    return content.getvalue()


def parquet():
    content = io.BytesIO()
    rows = [row | {"created_at": at} for row, at in zip(OBJECTS, MOMENTS, strict=True)]
    pq.write_table(pa.Table.from_pylist(rows), content)
    return content.getvalue()


LINES = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in OBJECTS)
SAVED = {
    **{name: table().encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-be", "cp1252")},
    **{f"JSON Lines in {name}": LINES.encode(name) for name in ("utf-16", "cp1252")},
    "Windows-1252 far down": ("\n" * 300_000 + LINES).encode("cp1252"),
    "semicolons": "sep=;\n" + table(delimiter=";"),
    "tabs": table(delimiter="\t"),
    "all quoted": table(quoting=csv.QUOTE_ALL),
    "CRLF": table().replace("\n", "\r\n"),
    "CR": table().replace("\n", "\r"),
    "a title and a total": table(
        [["Summary"], ["Made by", "Jira"], [], HEADER, *ROWS, ["Total", 2]]
    ),
    "empty rows": table([[], HEADER, [""] * 4, ROWS[0], [], HEADER, ROWS[1], [""] * 4]),
    "other case": table([[" ID", "TITLE", "Body ", "Created At"], *ROWS]),
    "day first": dated("04/03/2026 15:00", "25/03/2026 15:00"),
    "month first": dated("3/4/26 3:00 PM", "3/25/26 3:00 PM"),
    "dots": dated("04.03.2026 15:00", "25.3.2026 15:00:00"),
    "named months": dated("March 4, 2026 4pm CET", "Wed Mar 25 2026 16:00:00 GMT+0100"),
    "serial days": dated("46085.625", "46106,625"),
    "gzip": gzip.compress(table().encode()),
    "zstd": pa.compress(table().encode(), "zstd", asbytes=True),
    "bzip2": bz2.compress(table().encode()),
    "xz": lzma.compress(table().encode()),
    "zip": zipped(a=table([HEADER, ROWS[0]]), b=gzip.compress(json.dumps(OBJECTS[1:]).encode())),
    "xlsx": workbook(),
    "xlsx in a zip": zipped(a=workbook()),
    "Parquet": parquet(),
    "Parquet in gzip": gzip.compress(parquet()),
}


@pytest.mark.parametrize("way", SAVED)
def test_it_gives_what_the_clean_file_gives(read, way):
    found = read("issues", SAVED[way])
    assert (found.issues, found.rejects) == (ISSUES, [])


def test_dates_that_could_be_either_need_an_option(read):
    content = dated("04/03/2026 15:00", "05/03/2026 15:00")
    with pytest.raises(GistlineError, match=r"export:2: the date 04/03/2026.*--dates day-first"):
        read("issues", content)
    assert read("issues", content, dates="day-first").issues[0] == ISSUES[0]


@pytest.mark.parametrize("date", ["03/25/2026", "soon", "March 4", "4 March 2026 10:00 XYZ"])
def test_a_date_that_cannot_be_read_is_not_guessed(read, date):
    found = read("issues", dated("25/03/2026", date))
    assert (found.issues[1].created_at, found.rejects) == (None, [])
    assert found.ignored == [
        f"export:5: created_at: expected an ISO 8601 time or an epoch, got {date!r}"
    ]


@pytest.mark.parametrize(
    ("spellings", "number"),
    [
        (["1,234", "1.234", "1 234", "1'234", "1234.0", "1,234.00", "1.234,00", "+1234"], 1234),
        (["1.2K", "1,2k", "1.2 K", "1.2E+3"], 1200),
        (["-5", "−5", "(5)"], -5),
        (["", "n/a", "NaN"], None),
    ],
)
def test_counts_are_read_as_they_are_written(spellings, number):
    assert {spelling.count(text) for text in spellings} == {number}


def test_numbers_that_have_lost_their_meaning_are_refused():
    with pytest.raises(ValueError, match="whole number"):
        spelling.count("1.5")
    with pytest.raises(ValueError, match="a spreadsheet has rounded"):
        cells.Identifiers().read("id", "1.21508E+11")


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1250", "Aplikace spadne při ukládání souboru, když je příliš velký"),
        ("cp1250", "Zażółć gęślą jaźń"),
        ("cp1250", "A program összeomlik, előtte hibaüzenet"),
        ("cp1251", "Программа падает"),
        ("cp932", "保存するとアプリがクラッシュします"),
        ("cp949", "저장하면 앱이 종료됩니다"),
        *(("cp1252", own) for own in ("naïve résumé", "By José Muñoz", "Non è più possibile")),
        *(("cp1252", own) for own in ("Costs £5 at 20°C", "Blåbær på øya", "It doesn’t – “never”")),
    ],
)
def test_a_legacy_encoding_is_read_as_it_was_meant_and_named(read, encoding, text, caplog):
    content = table([HEADER, ["A-1", text[:20], text, ""], ROWS[1]]).encode(encoding)
    assert read("issues", content).issues[0].body == text
    assert f"is read as {encoding}. If that is wrong, give --encoding" in caplog.text


def test_the_option_overrules_the_detector_and_what_does_not_fit_is_rejected(read):
    content = "id,body\nA-1,Vyžaduje ř\nA-2,It stops\n"
    assert read("issues", content.encode("cp852"), encoding="cp852").issues[0].body == "Vyžaduje ř"
    found = read("issues", content.encode("cp1250"), encoding="utf-8")
    assert (found.ids, "--encoding" in found.rejects[0][1]) == (["A-2"], True)


@pytest.mark.parametrize(
    ("sound", "bad"),
    [
        ("Größe – “é”", b"caf\xe9"),
        ("Café €", b"\xe2\x80-\x99"),
        ("Plain", b"\xff\xfe"),
        ("Plain", b"\x80\x81"),
    ],
)
def test_a_bad_byte_in_utf8_costs_only_its_record(read, sound, bad):
    found = read(
        "issues", b'{"id": 1, "body": "%s"}\n{"id": 2, "body": "%s"}\n' % (bad, sound.encode())
    )
    assert [issue.body for issue in found.issues] == [sound]
    assert found.rejects[0][1].startswith("invalid UTF-8")
