import pytest

from gistline.model_server.design import Design
from gistline.model_server.hub import fetch_base_model
from gistline.model_server.titles.proposing.shortlist import (
    SHORTLIST_FILE,
    learn_shortlist,
    load_shortlist,
)
from gistline.model_server.titles.proposing.tokens import SubwordTokenizer
from gistline.schemas.errors import GistlineError


def test_it_learns_the_words_that_titles_add_and_keeps_what_it_inherits():
    tokenizer = SubwordTokenizer(fetch_base_model("facebook/bart-base"), Design())
    pairs = [("the (sidebar) hangs", "Sidebar regression")] * 2 + [("it hangs", "it freezes")]
    tokens = learn_shortlist(pairs, tokenizer, inherited=[40_000])
    assert list(map(tokenizer.piece, tokens[:3:2])) == ["Ġregression", "Ġfreezes"]
    assert (tokens[1], len(set(tokens))) == (40_000, 1_024)


def test_a_damaged_file_is_named_and_a_missing_one_means_no_limit(tmp_path):
    assert load_shortlist(tmp_path) == []
    (tmp_path / SHORTLIST_FILE).write_bytes(b"cut short")
    with pytest.raises(GistlineError, match=f"Cannot load .*{SHORTLIST_FILE}"):
        load_shortlist(tmp_path)
