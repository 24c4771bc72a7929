import pytest

from gistline.model_server.threads.reading.word_list import WordList
from gistline.schemas.errors import GistlineError

WORDS = WordList(["rat", "swindl*", "Mayor  Peña", "c++", "사기", "", "*"])


@pytest.mark.parametrize(
    "text",
    [
        "What a RAT!",
        "What a r**a**t.",
        "What a <b>r</b>at.",
        "What a r&#97;t.",
        "What a r\u200bat.",
        "What a ｒａｔ.",
        "What a _rat_.",
        "They are swindlers.",
        "Ask mayor\npena.",
        "It is written in C++.",
        "완전 사기꾼이다",
    ],
)
def test_an_entry_is_found_however_it_is_dressed(text):
    assert WORDS.occurs_in(text)


@pytest.mark.parametrize("text", ["A separate rate.", "Ask the mayor.", "It is in C.", "5 * 3"])
def test_only_whole_words_and_phrases_count(text):
    assert not WORDS.occurs_in(text)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_has_an_entry_a_line(tmp_path, encoding):
    file = tmp_path / "words.txt"
    file.write_bytes("peña\r\n\r\n# a remark\r\n#tag \r\n".encode(encoding))
    found = map(WordList.read(file).occurs_in, ["Peña", "a #tag", "# a remark"])
    assert list(found) == [True, True, False]


def test_a_file_that_cannot_be_read_is_named(tmp_path):
    file = tmp_path / "words.txt"
    with pytest.raises(GistlineError, match=r"Cannot read the word list .*words\.txt"):
        WordList.read(file)
    file.write_bytes("rat\npeña".encode("cp1252"))
    with pytest.raises(GistlineError, match=r"words\.txt:2: save the word list as UTF-8"):
        WordList.read(file)
