"""`make fuzz` feeds changed samples to every parser, for a time and under a cap on memory.

A parser may reject anything. It may not raise what is no `GistlineError`, or take long.
"""

import argparse
import gzip
import io
import json
import logging
import resource
import signal
import sys
import time
import traceback
import zipfile
from collections import Counter
from contextlib import suppress
from pathlib import Path
from random import Random

import pyarrow as pa
import pyarrow.parquet as pq
from openpyxl import Workbook

from gistline.pipelines.core.parsing import Chunk, parse_chunk
from gistline.pipelines.core.record import Record
from gistline.pipelines.settings import Hints
from gistline.pipelines.sources.files import read_records
from gistline.pipelines.sources.kafka.publishing import messages_of
from gistline.schemas.errors import GistlineError
from gistline.schemas.mapping import FieldMapping
from tests.growth.test_growth import PARSERS, PIECES, InMemory
from tests.pipelines.core.desk import Desk
from tests.pipelines.core.test_changes import FORMS
from tests.pipelines.sources.formats.test_platforms import PLATFORMS
from tests.support import BODY, SAMPLE

_SECONDS_PER_INPUT = 10
_NOW = 1_800_000_000
_VALUES = [None, True, 0, -1, 1, 1.5, 1e308, float("nan"), float("inf"), 10**30, "", " ", "1", "\0"]
_VALUES += [
    "\ud800",
    "1.0",
    "2999-01-01",
    "01/02/2026",
    "0001-01-01T00:00+23:00",
    "1e999",
    "d",
    "²",
]
_VALUES += [
    "__debezium_unavailable_value",
    "comment",
    "like",
    [],
    [[]],
    [None],
    [{}],
    {},
    {"id": {}},
]
_RULES = [
    (),
    (),
    (),
    ("id=after.id", "text=a.0.b"),
    ("type=op", "types.delete=d", "types.unlike=*"),
]


def samples():
    """Of every format. Each is bytes, or a JSON value."""
    row = {
        "id": 1,
        "thread_id": "t",
        "body": BODY,
        "likes": 3,
        "created_at": "2026-03-02",
        "deleted": 0,
    }
    hook = {
        "action": "transferred",
        "issue": row | {"number": 1},
        "repository": {"full_name": "a/b"},
    }
    document = {
        "type": "doc",
        "content": [{"type": "text", "text": BODY, "marks": [{"type": "code"}]}],
    }
    reddit = {
        "kind": "t1",
        "data": row | {"link_id": "t3_a", "edited": 1_772_442_900, "replies": ""},
    }
    lines = [
        line for file in sorted(SAMPLE.iterdir()) for line in file.read_text().splitlines()[::9]
    ]
    table = f'id,thread,body,likes,date,deleted\n1,t,"{BODY}",1.2K,25/03/2026 9:15,f\n2,t,\'-a,,,\n'
    found = [
        *map(json.loads, lines),
        *(export(False) for export in PLATFORMS),
        *(form(operation, row) for form in FORMS.values() for operation in "cd"),
        hook | {"changes": {"new_issue": {"number": 2, "repository_url": "x/repos/a/c"}}},
        {"type": "IssuesEvent", "payload": hook, "repo": {"name": "a/b"}},
        {"issues": [{"key": "A-1", "self": "x/rest/", "fields": {"description": document}}]},
        {"value": [{"id": 1, "fields": {"System.Description": f"<p>{BODY}"}}]},
        {"bugs": [{"id": 1, "summary": "a", "creation_time": 1, "comments": [{"text": BODY}]}]},
        {"bugs": {"1": {"comments": [{"text": BODY}]}}},
        {"kind": "Listing", "data": {"children": [reddit, {"kind": "t3", "data": {"id": "a"}}]}},
        {"thread_id": "t", "title": "a", "comments": [{"id": 1, "text": BODY, "likes": 1}]},
        {"message": "a", "errors": [{"message": "a"}], "data": {"status": 404}},
        [row | {"replies": [row], "html_url": "https://a.example/a/b/issues/1"}, row],
        *("\n".join(lines), table, table.encode("utf-16"), gzip.compress(table.encode(), mtime=0)),
        "<rss><item><key>A-1</key><description>&lt;p&gt;a&lt;/p&gt;</description></item></rss>",
        "<bugzilla><bug><bug_id>1</bug_id><long_desc><thetext>a</thetext></long_desc></bug></bugzilla>",
        '<disqus xmlns:d="x"><post d:id="1"><message>a</message><thread d:id="2"/></post></disqus>',
        *_binary(row, table),
    ]
    return [own.encode() if isinstance(own, str) else own for own in found]


def _binary(row, table):
    parquet, workbook, archive, book = io.BytesIO(), io.BytesIO(), io.BytesIO(), Workbook()
    pq.write_table(pa.Table.from_pylist([row]), parquet, compression="none")
    for cells in (row, row.values()):
        book.active.append(list(cells))
    book.save(workbook)
    with zipfile.ZipFile(archive, "w") as packed:
        packed.writestr(zipfile.ZipInfo("a/b.csv"), table)
    return parquet.getvalue(), workbook.getvalue(), archive.getvalue()


def changed(sample, others, random):
    if not isinstance(sample, bytes):
        for _ in range(random.randint(1, 3)):
            sample = _changed_value(sample, others, random)
        sample = json.dumps(sample, indent=random.choice([None, 1])).encode()
        if random.random() < 0.8:
            return sample
    for _ in range(random.randint(1, 4)):
        start = random.randrange(len(sample) + 1)
        end = start + random.choice([0, 0, 1, 1, 4, 40, 10**6])
        piece = random.choice([*PIECES, *map(str, _VALUES)]).encode(errors="surrogatepass")
        piece = random.choice(
            [piece, piece * 3_000, b"", random.randbytes(1), sample[start // 2 :][:99]]
        )
        sample = sample[:start] + piece + sample[end:]
    return sample


def _changed_value(value, others, random):
    if not value or not isinstance(value, dict | list) or random.random() < 0.03:
        return random.choice(_VALUES)
    key = random.choice(list(value) if isinstance(value, dict) else range(len(value)))
    value, chance, other = value.copy(), random.random(), random.choice(others)
    if chance < 0.1:
        del value[key]
    elif chance < 0.25 and isinstance(value, dict) and isinstance(other, dict):
        value |= dict(random.sample(list(other.items()), min(2, len(other))))
    else:
        value[key] = _changed_value(value[key], others, random)
    return value


def feed(content, rules=()):
    """As a file and as a message, of both kinds and through to rows; and as a text."""
    for kind in ("issues", "threads"):
        records = [Record(kind, "m", content, 0), Record(kind, "k", None, 1, key=content)]
        chunks = [Chunk(0, records, mapping=FieldMapping(rules), read_at=_NOW)]
        with suppress(GistlineError):
            file = InMemory("export", content, len(content), 0, Hints(rules))
            chunks.append(Chunk(0, list(read_records([file], kind)), read_at=_NOW))
        for chunk in chunks:
            _to_rows(parse_chunk(chunk))
        for record in chunks[1].records if chunks[1:] else ():
            with suppress(GistlineError):
                list(messages_of(record))
    if len(content) % 4 == 0:
        for name in ("title", "body", "comment", "word list"):
            PARSERS[name](content.decode(errors="replace").replace("\\n", "\n"))


def _to_rows(parsed):
    desk = Desk()
    for version in parsed.issues:
        desk.admit(version)
    for key, facts in parsed.threads.items():
        desk.absorb(key, facts, _NOW)
    desk.work(_NOW + 60)
    for row in (*desk.rows, *(own.row for own in parsed.rejects)):
        row.model_dump_json()


def inputs(seed):
    random, known = Random(seed), samples()
    while True:
        yield changed(random.choice(known), known, random), random.choice(_RULES)


def _give_up(*_):
    raise SystemError("it hangs")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=300)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--keep", type=Path, default=Path("out/fuzz"), help="for what it finds")
    options = parser.parse_args()
    logging.disable()
    resource.setrlimit(resource.RLIMIT_DATA, (2 * 2**30,) * 2)
    signal.signal(signal.SIGVTALRM, _give_up)
    found, end, number = Counter(), time.monotonic() + options.seconds, 0
    for number, (content, rules) in enumerate(inputs(options.seed), start=1):
        signal.setitimer(signal.ITIMER_VIRTUAL, _SECONDS_PER_INPUT)
        try:
            feed(content, rules)
        except Exception as error:
            ours = [
                f for f in traceback.extract_tb(error.__traceback__) if "/gistline/" in f.filename
            ]
            place = f"{Path(ours[-1].filename).name}:{ours[-1].lineno}" if ours else "tests"
            if not found[place, type(error)]:
                options.keep.mkdir(parents=True, exist_ok=True)
                (file := options.keep / f"{options.seed}-{number}").write_bytes(content)
                print(f"{file} {rules}: {place}: {error!r:.150}", flush=True)
            found[place, type(error)] += 1
        if time.monotonic() > end:
            break
    print(f"{number:,} inputs, {found.total():,} failures")
    sys.exit(bool(found))


if __name__ == "__main__":
    main()
