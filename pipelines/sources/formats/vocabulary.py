"""Which columns of a table are of use, with those that `--map` names."""

from collections.abc import Callable, Sequence

from gistline.pipelines.core.record import Kind
from gistline.pipelines.sources.containers.item import UnreadableError
from gistline.pipelines.sources.formats import comment_rows
from gistline.pipelines.sources.formats.columns import lacking
from gistline.schemas.columns import COMMENT_COLUMNS, ISSUE_COLUMNS, plain
from gistline.schemas.mapping import LEFT_OUT, FieldMapping

NEEDED: dict[Kind, str] = {"issues": "body", "threads": "text"}
SYNONYMS = {"issues": ISSUE_COLUMNS, "threads": COMMENT_COLUMNS}


class Columns:
    def __init__(self, kind: Kind, mapping: FieldMapping, note: Callable[[str], None]) -> None:
        self._kind = kind
        self._note = note
        self._synonyms = SYNONYMS[kind]
        events = ["issue"] if kind == "issues" else ["article", "comment"]
        self._mapped = {f: paths for e in events for f, paths in mapping.paths(e).items()}
        self._paths = {plain(path): path for paths in self._mapped.values() for path in paths}

    def known(self, names: Sequence[str]) -> int:
        short = tuple(name for name in names if 0 < len(name) < 200)
        return len(self._synonyms.columns(short)) + len(self._paths.keys() & map(plain, short))

    def checked(self, names: Sequence[str]) -> list[str]:
        names = [self._paths.get(plain(name), name) if plain(name) else name for name in names]
        fields = dict(self._synonyms.columns(tuple(names)))
        for field, paths in self._mapped.items():
            if not set(paths).isdisjoint(names):
                fields[field] = paths[0]
            elif LEFT_OUT not in paths:
                self._note(f"has no column '{paths[0]}', which --map names for {field}")
        is_articles = self._kind == "threads" and comment_rows.is_article(fields)
        if NEEDED[self._kind] not in fields and not is_articles:
            raise UnreadableError(lacking(NEEDED[self._kind], names), "invalid field")
        return names
