"""The shipped thread model, through the public API."""

import pytest

from gistline import summarize_thread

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


@pytest.mark.parametrize("language", THREADS)
@pytest.mark.parametrize(
    ("likes", "groups"),
    [([70, 10, 15, 5], [["0", "1"], ["2", "3"]]), ([5, 15, 10, 70], [["3", "2"], ["1", "0"]])],
)
def test_views_are_grouped_and_the_likes_decide_their_order(language, likes, groups):
    reply = summarize_thread(thread(THREADS[language], likes))
    viewpoints = reply["viewpoints"]
    assert reply["language"] == language
    assert [viewpoint["comment_ids"] for viewpoint in viewpoints] == groups
    assert [viewpoint["like_share"] for viewpoint in viewpoints] == [0.8, 0.2]
    for viewpoint in viewpoints:
        assert viewpoint["text"] == THREADS[language][int(viewpoint["comment_id"])]
        assert viewpoint["text"] in reply["summary"]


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
