"""ExtSen, the extractive baseline of AttSum's paper. It looks at the true title."""

import re

from gistline.model_server.language import guess_language
from gistline.model_server.sentences import split_sentences
from gistline.model_server.titles.preparing import markup

_WORD = re.compile(r"\w+")


def best_sentence(body: str, title: str) -> str:
    """The sentence that holds most of the title's words; of several, the shortest."""
    wanted = set(_WORD.findall(title.lower()))
    language = guess_language(body)
    sentences = [
        s.strip() for line in markup.parse(body) for s in split_sentences(line.text, language)
    ]
    return max(
        sentences,
        key=lambda s: (len(wanted.intersection(_WORD.findall(s.lower()))), -len(s)),
        default="",
    )
