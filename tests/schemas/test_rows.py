import pytest

from gistline.schemas.errors import BadRecordError
from gistline.schemas.limits import MAX_PAYLOAD_BYTES
from gistline.schemas.rows import RejectRow, SummaryRow, TitleRow, next_revision, reject
from gistline.schemas.tables import SCHEMAS


@pytest.mark.parametrize("row", [TitleRow, SummaryRow, RejectRow])
def test_a_row_has_exactly_the_columns_of_its_table(row):
    assert set(row.model_fields) == set(SCHEMAS[row.table].names)


@pytest.mark.parametrize("payload", [b"\xff" * 50_000, "한".encode() * 50_000], ids=["bad", "long"])
def test_a_payload_is_cut_to_the_stated_size(payload):
    size = len(reject("here", BadRecordError("why"), payload).payload.encode())
    assert MAX_PAYLOAD_BYTES - 4 < size <= MAX_PAYLOAD_BYTES


def test_a_revision_is_the_source_time_and_always_rises():
    assert [next_revision(0, None), next_revision(1, 500), next_revision(500, 500)] == [1, 500, 501]
