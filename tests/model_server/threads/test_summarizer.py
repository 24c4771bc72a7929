"""The shipped thread model's methods that quote, through the public API."""

import itertools
from functools import partial

import pytest

import gistline
from tests.splits import SPLITS, split_thread

summarize_thread = partial(gistline.summarize_thread, method="extractive")

# In each language, two comments for the bus lane and then two about shops.
THREADS = {
    "en": [
        "A bus lane will finally make the buses run on time for people who commute into town.",
        "Buses need their own lane, because commuters cannot rely on a bus that is always late.",
        "Small shops will lose most of their customers and many owners will have to close down.",
        "Local shop owners are going to lose customers, and several stores will close for good.",
    ],
    "es": [
        "El carril bus hará que los autobuses lleguen por fin a su hora todas las mañanas.",
        "Los autobuses necesitan un carril propio porque ahora siempre llegan con mucho retraso.",
        "Las tiendas pequeñas perderán a sus clientes y muchos comerciantes tendrán que cerrar.",
        "Los comerciantes del barrio van a perder clientes y varias tiendas cerrarán para siempre.",
    ],
    "ko": [
        "버스 전용 차로가 생기면 출근길 버스가 드디어 제시간에 도착할 것이다.",
        "버스가 매일 늦게 도착하기 때문에 버스 전용 차로가 꼭 필요합니다.",
        "작은 가게들은 손님을 잃고 많은 상인들이 결국 문을 닫게 될 것이다.",
        "동네 상인들은 손님이 줄어서 가게 문을 닫을 수밖에 없을 겁니다.",
    ],
}


def thread(texts, likes):
    pairs = enumerate(zip(texts, likes, strict=True))
    return [{"id": str(n), "text": text, "likes": count} for n, (text, count) in pairs]


@pytest.mark.parametrize(
    ("likes", "groups"),
    [([70, 10, 15, 5], [["0", "1"], ["2", "3"]]), ([5, 15, 10, 70], [["3", "2"], ["1", "0"]])],
)
def test_views_are_grouped_and_the_likes_decide_their_order(likes, groups):
    reply = summarize_thread(thread(THREADS["en"], likes))
    viewpoints = reply["viewpoints"]
    assert reply["language"] == "en"
    assert [viewpoint["comment_ids"] for viewpoint in viewpoints] == groups
    assert [viewpoint["like_share"] for viewpoint in viewpoints] == [0.8, 0.2]
    for viewpoint in viewpoints:
        assert viewpoint["text"] == THREADS["en"][int(viewpoint["comment_id"])]
        assert viewpoint["text"] in reply["summary"]


@pytest.mark.parametrize("language", ["es", "ko"])
def test_in_other_languages_a_restatement_is_cited_and_the_other_side_never(language):
    reply = summarize_thread(thread(THREADS[language], [5, 15, 10, 70]))
    shops, buses = reply["viewpoints"]
    assert reply["language"] == language
    assert (shops["comment_ids"], shops["like_share"]) == (["3", "2"], 0.8)
    assert buses["comment_ids"] in (["1"], ["1", "0"])
    assert THREADS[language][3] in reply["summary"]


def test_colloquial_korean_comments_do_not_all_count_as_one_view():
    texts = [
        "에휴 요즘 날씨 왜 이러냐 진짜 더워 죽겠네",
        "아니 근데 이 집 떡볶이 진짜 미쳤다 또 먹고싶네",
        "하여튼 감독이 문제라니까 또 졌잖아 답이 없다",
        "와 월세 또 올린다는데 이게 말이 되나 싶다",
    ]
    viewpoints = summarize_thread(thread(texts, [4, 3, 2, 1]))["viewpoints"]
    assert {viewpoint["comment_count"] for viewpoint in viewpoints} == {1}


def test_the_order_of_comments_changes_nothing():
    comments = thread(THREADS["en"], [3, 3, 3, 3])
    assert summarize_thread(comments) == summarize_thread(reversed(comments))


@pytest.mark.parametrize("max_words", [17, 30, 48, 120])
def test_a_summary_keeps_to_its_length(max_words):
    reply = summarize_thread(thread(THREADS["en"], [4, 3, 2, 1]), max_words=max_words)
    assert 0 < len(reply["summary"].split()) <= max_words


@pytest.mark.parametrize("texts", [[], ["👍", "[deleted]", "lol", "https://example.com"]])
def test_a_thread_with_nothing_to_quote_is_skipped(texts):
    reply = summarize_thread(thread(texts, [1] * len(texts)))
    assert (reply["status"], reply["summary"]) == ("skipped", None)


@pytest.mark.parametrize("subject", ["library", "wind", "uniforms"])
def test_a_view_that_many_share_and_few_like_is_a_minority(subject):
    reply = summarize_thread(split_thread(*SPLITS[subject]))
    (minority,) = [viewpoint for viewpoint in reply["viewpoints"] if viewpoint["minority"]]
    assert reply["viewpoints"][0]["comment_id"].startswith("L")
    assert {comment_id[0] for comment_id in minority["comment_ids"]} == {"U"}
    assert minority["comment_count"] >= len(SPLITS[subject][1]) / 3  # The unsure are not cited.
    assert f"A minority view ({minority['comment_count']} comments)" in reply["summary"]


def test_a_loosely_worded_opposition_is_still_heard():
    viewpoints = summarize_thread(split_thread(*SPLITS["peaje"]))["viewpoints"]
    assert {viewpoint["comment_id"][0] for viewpoint in viewpoints} == {"L", "U"}


def test_unliked_comments_that_agree_with_the_liked_ones_are_no_minority():
    against = SPLITS["wind"][1]
    viewpoints = summarize_thread(split_thread(against[:3], against[3:]))["viewpoints"]
    assert not any(viewpoint["minority"] for viewpoint in viewpoints)


def test_copies_gain_no_weight_and_hide_no_minority():
    spam = "The only real answer is to buy our solar panels, which are on sale all this week."
    honest = split_thread(*SPLITS["wind"])
    copies = [{"id": f"S{n}", "text": f"{spam} {n}", "likes": 1} for n in range(300)]
    once, flooded = (summarize_thread(honest + copies[:count]) for count in (1, 300))

    def views(reply):
        return [(v["text"], v["comment_count"], v["minority"]) for v in reply["viewpoints"]]

    assert views(flooded) == views(once)
    assert any(viewpoint["minority"] for viewpoint in flooded["viewpoints"])


@pytest.mark.parametrize("likes", [[0, 0, 0, 0], [-3, -9, -1, -2]])
def test_without_likes_the_support_is_counted_in_comments(likes):
    reply = summarize_thread(thread(THREADS["en"], likes))
    assert reply["summary"].startswith("The most common view (2 comments)")
    assert [(v["like_share"], v["minority"]) for v in reply["viewpoints"]] == [(0, False)] * 2


def test_the_unliked_end_of_ten_thousand_comments_is_heard():
    liked, unliked = SPLITS["wind"]
    texts = [" ".join(chosen) for chosen in itertools.permutations(liked, 2)]
    texts += [" ".join(chosen) for chosen in itertools.permutations(unliked, 2)]
    likes = [5] * 20 + [0] * 56
    repeated = [n % 20 for n in range(4_000)] + [20 + n % 56 for n in range(6_000)]
    reply = summarize_thread(thread([texts[n] for n in repeated], [likes[n] for n in repeated]))
    assert any(sentence in reply["summary"] for sentence in liked)
    assert any(sentence in reply["summary"] for sentence in unliked)


def test_a_flag_or_a_word_list_keeps_a_comment_out():
    comments = thread(THREADS["en"], [70, 10, 15, 5])
    flagged = [comments[0] | {"quotable": False}, *comments[1:]]
    for reply in (summarize_thread(flagged), summarize_thread(comments, blocked_words=["FINALLY"])):
        assert "finally" not in reply["summary"]
        assert [v["comment_ids"] for v in reply["viewpoints"]] == [["2", "3"], ["1"]]


def test_the_summary_closes_with_subjects_that_the_quotations_leave_out():
    comments = [
        comment
        | {"id": subject + comment["id"], "likes": comment["likes"] * (subject == "library")}
        for subject in ("library", "wind")
        for comment in split_thread(*SPLITS[subject])
    ]
    reply = summarize_thread(comments, max_words=40)
    assert "the wind farm" in reply["topics"]
    assert "the library" not in reply["topics"]


def test_the_shipped_network_writes_english_and_leaves_other_languages_to_quotations():
    english, spanish = (
        summarize_thread(thread(THREADS[code], [5, 15, 10, 70]), method="abstractive")
        for code in ("en", "es")
    )
    assert english["method"] == "abstractive"
    assert english["viewpoints"][0]["comment_id"] == "3"
    assert "lose customers" in english["summary"]
    assert spanish["method"] == "extractive"
    assert spanish["reason"] == "extractive: the network writes only en"
