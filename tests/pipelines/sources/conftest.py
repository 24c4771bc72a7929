import json
from dataclasses import dataclass

import pytest

from gistline.pipelines.core.fold import thread_of
from gistline.pipelines.core.parsing import Chunk, parse_chunk
from gistline.pipelines.settings import Hints
from gistline.pipelines.sources.files import read_records
from gistline.pipelines.sources.locations import find_files


@dataclass
class Read:
    issues: list
    threads: dict
    rejects: list
    skips: dict
    ignored: list

    @property
    def ids(self):
        return [issue.id for issue in self.issues]

    def comments(self, thread):
        return [(c.id, c.text, c.likes, c.parent_id) for c in self.threads[thread].comments]


@pytest.fixture
def read(tmp_path):
    """Read files, given as bytes, text or JSON values. They have no telling name."""

    def read(kind, *contents, **hints):
        paths = [tmp_path / f"export{number or ''}" for number in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            text = content if isinstance(content, str | bytes) else json.dumps(content, indent=1)
            path.write_bytes(text.encode() if isinstance(text, str) else text)
        parsed = parse_chunk(Chunk(0, list(read_records(find_files(paths, Hints(**hints)), kind))))
        return Read(
            [version.issue for version in parsed.issues],
            {key: thread_of(facts) for key, facts in parsed.threads.items()},
            [(r.row.origin.removeprefix(f"{tmp_path}/"), r.row.reason) for r in parsed.rejects],
            dict(parsed.skips),
            [line.removeprefix(f"{tmp_path}/") for line in parsed.first_ignored],
        )

    return read
