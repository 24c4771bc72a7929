import pytest

from gistline.schemas.fields import parse_time
from gistline.schemas.mapping import FieldMapping
from gistline.schemas.spelling import count, flag


@pytest.mark.parametrize(
    ("spellings", "meaning"),
    [
        ([True, 1, 1.0, "t", "TRUE", " Y ", "yes", "on", "1.0", "-1", "WAHR", b"\x01"], True),
        ([False, 0, "f", "False", "N", "no", "off", "0.0", "FALSO", b"\x00"], False),
        ([None, "", "NULL", "\\N", "n/a", float("nan")], None),
    ],
)
def test_a_flag_is_read_as_databases_and_spreadsheets_write_it(spellings, meaning):
    assert {flag(own) for own in spellings} == {meaning}


@pytest.mark.parametrize("value", ["x", "maybe", 2, "2026-03-02", "10", [], {"a": 1}])
def test_no_other_value_is_a_flag(value):
    with pytest.raises(ValueError, match="expected true or false"):
        flag(value)


def test_a_short_count_is_read_in_other_languages():
    spellings = ["1,2 mil", "1,2\xa0Tsd.", "1,2 тыс.", "1.2천", "0.12万"]
    assert {count(own) for own in spellings} == {1_200}


def test_an_epoch_may_be_in_any_unit():
    micros = 1_772_442_900_123_456
    assert parse_time(micros) == parse_time(str(micros)) == parse_time(micros * 1000) == micros
    assert parse_time(micros // 1000) == micros - 456


def test_a_path_may_name_a_key_with_dots():
    fields = {"fields": {"System.Title": "a", "System": {"Id": 7}}}
    mapping = FieldMapping(["title=fields.System.Title", "id=fields.System.Id"])
    assert mapping.found("issue", fields) == {"title": "a", "id": 7}
