from gistline.model_server.seq2seq.beams import Rules, Search, no_rewards

END = "."


def searched(offers, rewards=no_rewards, **rules):
    """`offers` gives a text's next letters and their log-probabilities."""
    defaults = {"beams": 1, "min_tokens": 1, "max_tokens": 9, "no_repeat": 0, "end": END}
    search = Search(Rules(**defaults | rules), rewards)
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


def test_a_reward_changes_which_text_is_found_and_not_its_likelihood():
    def for_c(_, choices):
        return [3.0 * (letter == "c") for letter in choices]

    offers = spelling("ax", "bx", "cx")
    assert texts(searched(offers).ended) == {"ax": -1.0}
    assert texts(searched(offers, for_c).ended) == {"cx": -3.0}
