import pytest

from gistline.model_server.threads.reading.voices import read_voices
from gistline.model_server.threads.writing.grounding import ground
from gistline.schemas.inference import ThreadComment

FIRST = "The director Alvarez said that the museum does not show 40% of the facts."
SECOND = "Visitors deserve to hear the whole story."
OTHER = "Minister Rojas has been right about this from the very start."
VOICES, _ = read_voices(
    [
        ThreadComment(id="1", text=f"{FIRST} {SECOND}", likes=2),
        ThreadComment(id="2", text=OTHER, likes=1),
        ThreadComment(id="3", text="Write to the curator at desk@example.com for the full list."),
    ]
)


def test_a_light_rewording_is_traced_to_its_passage():
    written = "Director Alvarez said the museum does not show 40% of the facts."
    assert ground(written, VOICES, "en") == (written, 0, FIRST)


@pytest.mark.parametrize(
    "written",
    [
        FIRST.replace("Alvarez", "Rojas"),
        FIRST.replace("40%", "4%"),
        FIRST.replace("does not show", "does show"),
        FIRST.replace("museum", "school"),
        "The museum said that the director Alvarez does not show 40% of the facts.",
        "The museum does not show the facts.",
        FIRST.removesuffix(" the facts."),
        SECOND.removesuffix(" story.") + ".",
        "Visitors never deserve to hear the whole story.",
        "Write to the curator at for the full list.",
        "",
    ],
)
def test_what_no_comment_says_is_refused(written):
    assert ground(written, VOICES, "en") is None


def test_a_text_is_cut_where_it_leaves_its_comment():
    assert ground(f"{FIRST} {SECOND}", VOICES, "en").written == f"{FIRST} {SECOND}"
    assert ground(f"{FIRST} {OTHER} {SECOND}", VOICES, "en").written == FIRST
