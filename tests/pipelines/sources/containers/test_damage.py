import gzip
import io
import json
import tracemalloc
import zipfile
from contextlib import suppress
from random import Random

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gistline.pipelines.sources.containers import unpacking
from gistline.pipelines.sources.files import read_records
from gistline.schemas.errors import GistlineError
from tests.pipelines.sources.containers.test_saved_files import SAVED, zipped
from tests.pipelines.sources.formats.test_issue_formats import FROM_GITHUB, OTHERS
from tests.pipelines.sources.formats.test_thread_formats import FORMS

KEYS = [f"A-{n}" for n in range(400)]
BODIES = {key: f"First line.\n{Random(key).randbytes(400).hex()} The end." for key in KEYS}
OBJECTS = [
    {"id": key, "labels": [{"id": 1}], "body": body, "title": ""} for key, body in BODIES.items()
]
TEXTS = {
    "lines": "".join(json.dumps(value) + "\n" for value in OBJECTS),
    "array": json.dumps(OBJECTS),
    "indented": json.dumps({"total": 400, "issues": OBJECTS}, indent=2),
    "csv": "id,body,title\n" + "".join(f'{key},"{body}",t\n' for key, body in BODIES.items()),
    "xml": "<rss>\n"
    + "".join(
        f"<item><key>{k}</key><description>{b}</description></item>\n" for k, b in BODIES.items()
    )
    + "</rss>",
}
PACKINGS = {
    "plain": lambda data: data,
    "gzip": gzip.compress,
    "zstd": lambda data: pa.compress(data, "zstd", asbytes=True),
    "zip": lambda data: zipped(a=data),
}


@pytest.mark.parametrize("form", TEXTS)
def test_a_damaged_record_costs_only_itself(read, form):
    text = TEXTS[form]
    end = text.index(" The end.", text.index("A-200")) + len(" The end.")
    found = read("issues", text[:end] + text[end + 1 :].replace("/description", "/oops", 1))
    assert found.ids == [key for key in KEYS if key != "A-200"]
    ((origin, reason),) = found.rejects
    assert abs(int(origin.split(":")[1].split("[")[0]) - text.count("\n", 0, end) - 1) < 10
    assert reason.startswith("invalid")


@pytest.mark.parametrize("packing", PACKINGS)
@pytest.mark.parametrize("form", TEXTS)
def test_a_truncated_file_costs_only_its_end_and_no_cut_body_passes(read, form, packing):
    data = PACKINGS[packing](TEXTS[form].encode())
    found = read("issues", data[: len(data) * 9 // 10 + 7])
    assert 250 < len(found.ids) < 400
    assert [(issue.id, issue.body) for issue in found.issues] == list(BODIES.items())[
        : len(found.ids)
    ]
    assert 1 <= len(found.rejects) <= 2


def test_a_damaged_part_of_a_zip_file_leaves_the_others(read):
    data = bytearray(zipped(a=TEXTS["lines"], b='{"id": "B-1", "body": ""}'))
    data[5000:5100] = b"\xff" * 100
    found = read("issues", bytes(data))
    assert found.ids[-1] == "B-1"
    assert any("export!a" in origin and "damaged zip" in why for origin, why in found.rejects)


def test_xml_entities_are_never_expanded_or_fetched(read, tmp_path):
    (tmp_path / "private").write_text("secret")
    item = "<rss><item><key>A-1</key><description>&x;</description></item></rss>"
    for entity in ('"lol"', f'SYSTEM "file://{tmp_path}/private"'):
        with pytest.raises(GistlineError, match="declares XML entities"):
            read("issues", f"<!DOCTYPE rss [<!ENTITY x {entity}>]>{item}")
    assert "undefined entity" in read("issues", item).rejects[0][1]


@pytest.mark.parametrize("packing", ["gzip", "zstd", "zip"])
def test_decompression_is_bounded(read, packing, monkeypatch):
    monkeypatch.setattr(unpacking, "FREE_EXPANSION_BYTES", 2**20)
    found = read("issues", PACKINGS[packing](b'{"id": 1, "body": ""}' + b"\n" * 2**24))
    assert found.ids == ["1"]
    assert "expands to over 200 times its size" in found.rejects[0][1]


def test_archives_in_archives_are_bounded(read):
    with pytest.raises(GistlineError, match="3 archives in each other"):
        read("issues", gzip.compress(gzip.compress(zipped(a=gzip.compress(b"{}")))))


def test_a_workbook_that_declares_entities_is_refused(read):
    source, content = zipfile.ZipFile(io.BytesIO(SAVED["xlsx"])), io.BytesIO()
    with zipfile.ZipFile(content, "w") as book:
        for name in source.namelist():
            start = b'<!DOCTYPE x [<!ENTITY a "lol">]>' * ("sheet" in name)
            book.writestr(name, start + source.read(name))
    with pytest.raises(GistlineError, match="damaged xlsx"):
        read("issues", content.getvalue())


def test_memory_does_not_grow_with_one_large_array(tmp_path):
    path = tmp_path / "large.json"
    path.write_text(json.dumps([{"id": n, "body": "x" * 10_000} for n in range(3_000)]))
    tracemalloc.start()
    try:
        assert sum(not record.damage for record in read_records([path], "issues")) == 3_000
        assert tracemalloc.get_traced_memory()[1] < path.stat().st_size / 10
    finally:
        tracemalloc.stop()


def test_a_record_over_the_limit_is_rejected_and_the_next_is_read(read):
    huge = json.dumps({"id": 1, "body": "x" * 2**25})
    for text in (f'{huge}\n{{"id": 2, "body": ""}}', f'[{huge}, {{"id": 2, "body": ""}}]'):
        found = read("issues", text)
        assert (found.ids, found.rejects[0][1][:9]) == (["2"], "too large")


SAMPLES = [
    *(("issues", c) for c in (*FROM_GITHUB.values(), *SAVED.values())),
    *(("issues", c) for _, c in OTHERS.values()),
    *(("threads", c) for c in FORMS.values()),
]
SPLINTERS = [b"", b'"', b"null", b"[]", b"{}", b"\n", b",", b"\xff", b"\0", b"<", b"]", b"1e999"]


def test_no_damage_ends_in_anything_but_rejects_or_a_message(read):
    @settings(max_examples=600)
    @given(
        st.sampled_from(SAMPLES), st.floats(0, 1), st.integers(0, 30), st.sampled_from(SPLINTERS)
    )
    def check(sample, place, length, splinter):
        kind, content = sample
        data = content if isinstance(content, str | bytes) else json.dumps(content)
        data = data.encode() if isinstance(data, str) else data
        at = int(place * len(data))
        with suppress(GistlineError):
            found = read(kind, data[:at] + splinter + data[at + length :])
            assert all(origin.startswith("export") and reason for origin, reason in found.rejects)

    check()
