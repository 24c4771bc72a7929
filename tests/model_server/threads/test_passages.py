import pytest

from model_server.threads.cleaning import own_paragraphs
from model_server.threads.passages import find_passages, gather_voices
from model_server.threads.readability import readability
from schemas.inference import ThreadComment

OWN = "The plan costs far too much."


def passages(*texts, article=""):
    comments = [(ThreadComment(id=str(n), text=t), own_paragraphs(t)) for n, t in enumerate(texts)]
    voices = gather_voices(comments, "en")
    return [p.text for p in find_passages(voices, article, "en", searched=99, max_words=40)]


@pytest.mark.parametrize(
    "text",
    [
        "The plan costs <b>far</b> too much.<br/>",
        "The plan costs **far** too&nbsp;much.",
        "The [plan](https://example.com) costs far too much.",
        f"> Someone else said this first.\n{OWN}",
        f"&gt; Someone else said this first.\n\n{OWN}",
        f"<blockquote>Someone else said this first.</blockquote>{OWN}",
        f"<i>Someone else said this first.</i>\n\n{OWN}",
        f'"Someone else said this first."\n\n{OWN}',
        f"@reader {OWN}",
        f"{OWN}\n\nEdit: thanks for all the votes.",
        f"{OWN} Read more at https://example.com today.",
        f"{OWN} Write to me at reader@example.com today.",
        f"{OWN} Call me on +44 20 7946 0000 today.",
        f"{OWN} And the other thing that I wanted to...",
        f"{OWN} <script>alert('This is a whole sentence.')</script>",
    ],
)
def test_only_the_authors_own_whole_sentences_can_be_quoted(text):
    assert passages(text) == [OWN]


def test_an_unmarked_quotation_of_a_comment_or_the_article_is_not_quoted():
    said = "Buses will never run on time here."
    assert passages(f"{said} {OWN}", article=said) == [OWN]
    assert passages(f"{said}\n\n{OWN}", said) == [OWN]


@pytest.mark.parametrize(
    "sentence",
    [
        "Ask Sen. Doe about the cost.",
        "I bought it on shop.example last week.",
        "Yahoo! is gone now.",
    ],
)
def test_a_doubtful_boundary_does_not_cut_a_sentence(sentence):
    assert passages(sentence) == [sentence]


def test_copies_of_a_comment_are_one_voice():
    assert passages(OWN, OWN.upper(), OWN) == [OWN]


@pytest.mark.parametrize(
    ("language", "alone", "leaning"),
    [
        ("en", "Rents will rise once the new line opens.", "But rents will rise once it opens."),
        (
            "en",
            "The mayor never listens to anyone at all.",
            "Sadly he never listens to anyone at all.",
        ),
        ("es", "Los alquileres van a subir con la obra.", "Pero los alquileres van a subir igual."),
        ("ko", "집값이 너무 많이 올라서 살기 힘들다.", "그리고 집값이 많이 올라서 살기 힘들다."),
    ],
)
def test_a_passage_that_needs_its_context_reads_worse(language, alone, leaning):
    def score(text):
        return readability(text, language, opens_comment=True, is_reply=False)

    assert score(leaning) < score(alone) / 2
