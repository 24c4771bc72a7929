from model_server.bart.beams import Rules, Search

END = "."


def searched(offers, **rules):
    """`offers` gives a text's next letters and their log-probabilities."""
    defaults = {"beams": 1, "min_tokens": 1, "max_tokens": 9, "no_repeat": 0, "end": END}
    search = Search(Rules(**defaults | rules))
    while search.live:
        offered = [offers("".join(beam.tokens)) for beam in search.live]
        search.advance([list(o.values()) for o in offered], [list(o) for o in offered])
    return search


def texts(beams):
    return {"".join(beam.tokens): beam.likelihood for beam in beams}


def spelling(*words):
    """Each word costs a point more than the one before it, at its first letter."""

    def offers(text):
        own = [(n, word + END) for n, word in enumerate(words) if word.startswith(text)]
        return {word[len(text)]: 0.0 if text else -1.0 - n for n, word in own}

    return offers


def test_a_text_neither_ends_early_nor_repeats_itself_nor_is_cut_off():
    def eager(_):
        return {END: -0.5, "a": -1.0, "b": -2.0}

    assert min(texts(searched(eager, min_tokens=3, no_repeat=2).ended), key=len) == "aab"
    assert searched(lambda _: {"a": -1.0}).ended == []


def test_pruning_drops_what_is_far_behind():
    offers = spelling(*"abcdefg")
    assert set(texts(searched(offers, beams=8).ended)) == set("abcdefg")
    assert set(texts(searched(offers, beams=8, prunes=True).ended)) == set("abcdef")


def test_texts_are_spliced_where_three_tokens_agree():
    search = searched(spelling("Xabc1", "YYabc2", "Zbc3", "LONGabc4"), beams=4)
    assert texts(search.splices()) == {
        "Xabc2": -1.0,
        "Xabc4": -1.0,
        "YYabc1": -2.0,
        "YYabc4": -2.0,
        "LONGabc2": -4.0,  # And not with 1: that is a detour of three tokens.
    }
