"""Tell by its content what kind of container a file is."""

from collections.abc import Collection, Iterator, Mapping

from gistline.pipelines.sources.containers.binary_tables import parquet_items, workbook_items
from gistline.pipelines.sources.containers.csv_items import csv_items
from gistline.pipelines.sources.containers.headers import Vocabulary
from gistline.pipelines.sources.containers.item import CutShortError, Item, UnreadableError
from gistline.pipelines.sources.containers.json_items import json_items, looks_like_json
from gistline.pipelines.sources.containers.text import Window
from gistline.pipelines.sources.containers.unpacking import Member, is_workbook
from gistline.pipelines.sources.containers.xml_items import looks_like_xml, xml_items


def items_of(
    member: Member,
    vocabulary: Vocabulary,
    xml_records: Mapping[str, Collection[str]],
    encoding: str | None,
) -> Iterator[Item]:
    """If the file cannot be read to its end, the last item says why. It has no text."""
    window = None
    try:
        if is_workbook(member):
            yield from workbook_items(member, vocabulary)
        elif member.head.startswith(b"PAR1"):
            yield from parquet_items(member, vocabulary)
        elif member.head.startswith(b"\xd0\xcf\x11\xe0"):
            raise UnreadableError("unknown format: save this xls or locked workbook as xlsx or CSV")
        elif member.head[257:262] == b"ustar":
            raise UnreadableError("unknown format: unpack this tar archive first")
        elif looks_like_xml((window := Window(member, encoding)).text):
            yield from xml_items(window, xml_records)
        elif looks_like_json(window.text):
            yield from json_items(window)
        else:
            yield from csv_items(window, vocabulary)
    except UnreadableError as error:
        place = f":{window.line}" if window and isinstance(error, CutShortError) else ""
        yield Item(place, damage=error.with_traceback(None))
