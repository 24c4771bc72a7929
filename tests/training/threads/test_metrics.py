"""Each figure here was worked out on paper."""

import math

import pytest

from gistline.pipelines.core.fold import Thread
from gistline.schemas.inference import ThreadComment
from gistline.training.threads.metrics import UnicodeTokenizer, score_summary
from gistline.training.threads.reading import Notes, StoredThread


def stored(likes, title=None, references=()):
    texts = ["red cats sleep here", "dogs bark"]
    comments = [ThreadComment(id=t, text=t, likes=n) for t, n in zip(texts, likes, strict=True)]
    return StoredThread("t", Thread(title, None, comments, False, None), Notes(list(references)))


@pytest.mark.parametrize(
    ("likes", "recall"), [([3, 1], 11 / 16), ([3, -5], 3 / 4), ([0, 0], 5 / 8)]
)
def test_weighted_recall(likes, recall):
    # The summary has 3 of the first comment's 4 words, and 1 of the second's 2.
    scores = score_summary("Red cats sleep, dogs!", stored(likes))
    assert scores["weighted_recall"] == pytest.approx(recall)


def test_xent_rouge():
    # The F1s are 3/4 and 1/3, and each gains 0.01.
    first, second = 0.76, 1 / 3 + 0.01
    expected = math.log(first + second) - 0.75 * math.log(first) - 0.25 * math.log(second)
    assert score_summary("red cats sleep dogs", stored([3, 1]))["xent_rouge"] == pytest.approx(
        expected
    )
    assert score_summary("", stored([3, 1]))["xent_rouge"] == pytest.approx(math.log(2))


def test_title_recall_and_the_mean_over_references():
    scores = score_summary(
        "cats sleep", stored([1, 1], "Why cats purr now", ["cat sleeping", "no"])
    )
    assert scores["title_rouge"] == 0.25
    assert (scores["rouge1"], scores["rouge2"], scores["rougeL"]) == (50, 50, 50)
    assert set(score_summary("cats", stored([1, 1]))) == {"weighted_recall", "xent_rouge"}


def test_the_tokenizer_keeps_every_script():
    tokens = UnicodeTokenizer().tokenize("¿Qué AÑO? 버스 차로, 公交ok")
    assert tokens == ("qué", "año", "버스", "차로", "公", "交", "ok")
