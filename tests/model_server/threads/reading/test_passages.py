import pytest

from gistline.model_server.threads.reading.cleaning import own_paragraphs
from gistline.model_server.threads.reading.passages import find_passages
from gistline.model_server.threads.reading.readability import readability
from gistline.model_server.threads.reading.voices import read_voices
from gistline.schemas.inference import ThreadComment

OWN = "The plan costs far too much."


def passages(*texts, article=""):
    voices, _ = read_voices([ThreadComment(id=str(n), text=text) for n, text in enumerate(texts)])
    return [p.text for p in find_passages(voices, article, "en", max_words=40)]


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
        f"{OWN} Write to reader [at] example [dot] com today.",
        f"{OWN} Write to reader at example dot com today.",
        f"{OWN} Ring 555-0100 in the evening.",
        f"{OWN} Ring tel.020/7946/0000 in the evening.",
        f"{OWN} Ring (202) 555 – 0100 in the evening.",
        f"{OWN} What a fucking waste of our money.",
        f"{OWN} 😡😡",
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
        "Fares rose in 2019-2020 by £1,250,000 in all.",
    ],
)
def test_a_doubtful_boundary_does_not_cut_a_sentence(sentence):
    assert passages(sentence) == [sentence]


def test_copies_of_a_comment_are_one_voice():
    texts = [OWN, OWN.upper(), f"{OWN} 7", f"{OWN} https://example.com/a", f"{OWN} Really."]
    comments = [ThreadComment(id=str(n), text=text, likes=9 - n) for n, text in enumerate(texts)]
    assert [voice.comment.id for voice in read_voices(comments)[0]] == ["0"]


def test_a_passage_crosses_a_paragraph_break_only_where_nothing_was_taken_out():
    second = "Fares will have to rise."
    assert f"{OWN} {second}" in passages(f"{OWN}\n\n{second}")
    assert passages(f"{OWN}\n\n> It will be free.\n\n{second}") == [OWN, second]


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
        return readability(text, language, opens_comment=True, is_reply=True)

    assert score(leaning) < score(alone) / 2


def test_a_terminals_codes_leave_no_trace():
    link = "\x1b]8;;https://example.org\x07"
    text = f"The \x1b[1;32mnew lane\x1b[0m\x1b(B is {link}far too narrow\x1b]8;;\x1b\\ for a bus."
    assert own_paragraphs(text) == ["The new lane is far too narrow for a bus."]
