"""Read xlsx workbooks and Parquet files."""

import warnings
import zipfile
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

from gistline.pipelines.sources.containers.headers import (
    ROWS_SEARCHED,
    Vocabulary,
    header_of,
    is_total,
    named,
    names_of,
)
from gistline.pipelines.sources.containers.item import CutShortError, Item, UnreadableError
from gistline.pipelines.sources.containers.unpacking import DAMAGE, Member
from gistline.schemas.errors import first_sentence

_ROWS_PER_BATCH = 256
_WORKBOOK_DAMAGE = (*DAMAGE, LookupError, SyntaxError, TypeError, AttributeError)


def workbook_items(member: Member, vocabulary: Vocabulary) -> Iterator[Item]:
    """Of every sheet that has a usable table."""
    from openpyxl import load_workbook

    with member.seekable_copy() as file:
        try:
            member.meter.expand(sum(part.file_size for part in zipfile.ZipFile(file).infolist()))
            with warnings.catch_warnings(action="ignore"):  # They are about styles.
                sheets = load_workbook(file, read_only=True, data_only=True).worksheets
            refusals = []
            for sheet in sheets:
                try:
                    yield from _sheet_items(sheet, vocabulary)
                except UnreadableError as refusal:
                    refusals.append(refusal)
        except _WORKBOOK_DAMAGE as error:
            cause = first_sentence(error)
            raise CutShortError(f"damaged xlsx file, unread from here on: {cause}") from None
    if refusals and len(refusals) == len(sheets):
        raise max(refusals, key=lambda refusal: len(str(refusal)))


def _sheet_items(sheet: Any, vocabulary: Vocabulary) -> Iterator[Item]:
    from openpyxl.utils.escape import unescape

    sheet.reset_dimensions()  # Some programs state them wrongly.
    rest = sheet.iter_rows(values_only=True)
    first = list(islice(rest, ROWS_SEARCHED)) or [()]
    _, index = header_of(first, vocabulary)
    names = vocabulary.checked(names_of(first[index]))
    for number, row in enumerate(chain(first[index + 1 :], rest), start=index + 2):
        cells = [unescape(c).replace("\r\n", "\n") if isinstance(c, str) else c for c in row]
        if names_of(cells) and row != first[index] and not is_total(cells):
            yield Item(f"!{sheet.title}:{number}", named(names, cells), form="row")


def parquet_items(member: Member, vocabulary: Vocabulary) -> Iterator[Item]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    with member.seekable_copy() as source:
        try:
            file = pq.ParquetFile(source, buffer_size=2**20, pre_buffer=False)
        except (pa.ArrowException, OSError) as error:
            raise CutShortError(f"damaged Parquet file: {first_sentence(error)}") from None
        schema, done = file.schema_arrow, 0
        is_flat = not any(pa.types.is_nested(field.type) for field in schema)
        names = vocabulary.checked(schema.names) if is_flat else schema.names
        for group in range(file.num_row_groups):
            number, done = done, done + file.metadata.row_group(group).num_rows
            member.meter.expand(file.metadata.row_group(group).total_byte_size)
            try:
                for batch in file.iter_batches(_ROWS_PER_BATCH, [group], use_threads=False):
                    for row in batch.rename_columns(names).to_pylist():
                        number += 1
                        yield Item(f":{number}", row, form="row")
            except (pa.ArrowException, OSError, ValueError, OverflowError) as error:
                cause = f"unread to row {done}: {first_sentence(error)}"
                yield Item(f":{number + 1}", damage=CutShortError(f"damaged Parquet file, {cause}"))
            share = done / max(1, file.metadata.num_rows)
            member.meter.read = max(member.meter.read, int(share * (member.meter.size or 0)))
