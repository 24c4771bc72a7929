"""What a written point must satisfy before the judge reads it, whoever wrote it."""

import re

from gistline.model_server.judge.questions import CaseTokenizer
from gistline.model_server.language import guess_language
from gistline.model_server.points.brief import Brief
from gistline.model_server.sentences import count_words, split_sentences, stop_words
from gistline.model_server.threads.reading.cleaning import own_paragraphs
from gistline.model_server.threads.reading.readability import is_finished, is_offensive, is_quotable

MAX_POINT_WORDS = 35

_MIN_POINT_WORDS = 4
_FUNCTION_WORDS = 200  # So many of a vocabulary's commonest tokens begin no name.
_PARENT_RUN = 4
_WORD = re.compile(r"\d+(?:[.,:]\d+)*|[^\W\d_]+")
_NUMERAL = re.compile(
    r"two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|(?:thir|four|fif|six|seven|eigh"
    r"|nine)teen|(?:twen|thir|for|fif|six|seven|eigh|nine)ty|half|twice|double|triple"
    r"|(?:dozen|hundred|thousand|[mb]illion|trillion)s?"
    r"|dos|tres|cuatro|cinco|seis|siete|ocho|nueve|diez|veinte|cien|cientos|mil|miles|mill[oó]n\w*"
)


def is_well_formed(point: str, brief: Brief, language: str, tokenizer: CaseTokenizer) -> bool:
    """One whole sentence in the thread's language, with no name or number of its own.

    Nor does it copy from the comment that is answered, since that may be deleted without it.
    """
    source = f"{brief.headline} {brief.comment}"
    return (
        _MIN_POINT_WORDS <= count_words(point) <= MAX_POINT_WORDS
        and own_paragraphs(point) == [point]
        and is_quotable(point)
        and is_finished(point, language)
        and not point.endswith("?")
        and len(split_sentences(point, language)) == 1
        and not is_offensive(point, language)
        and guess_language(point) in (language, guess_language(brief.comment))
        and not _new_facts(point, brief, language, tokenizer)
        and not _only_repeats_headline(point, brief, language)
        and _runs(point).isdisjoint(_runs(brief.parent) - _runs(source))
    )


def as_clause(point: str, brief: Brief, tokenizer: CaseTokenizer) -> str:
    """The point as it stands inside a sentence: with a capital only if it opens with a name."""
    return point if _opens_with_name(point, brief, tokenizer) else point[0].lower() + point[1:]


def _new_facts(point: str, brief: Brief, language: str, tokenizer: CaseTokenizer) -> list[str]:
    known = {_stem(word) for word in _WORD.findall(f"{brief.headline} {brief.comment}")}
    return [
        word
        for place, word in enumerate(_WORD.findall(point))
        if _stem(word) not in known
        and (
            word[0].isdigit()
            or _NUMERAL.fullmatch(word.lower())
            or (place and word[0].isupper() and language != "de")  # Its nouns all have capitals.
            or (not place and word[0].isupper() and _opens_with_name(point, brief, tokenizer))
        )
        and (place or word.lower() not in stop_words(language) or _NUMERAL.fullmatch(word.lower()))
    ]


def _only_repeats_headline(point: str, brief: Brief, language: str) -> bool:
    own, headline, comment = (
        {_stem(word) for word in _WORD.findall(text) if word.lower() not in stop_words(language)}
        for text in (point, brief.headline, brief.comment)
    )
    return own <= headline and 2 * len(own & comment) < len(own)


def _opens_with_name(point: str, brief: Brief, tokenizer: CaseTokenizer) -> bool:
    """By how the comment spells the word, or else by which spelling is the commoner."""
    first, second, *_ = [*_WORD.findall(point), "", ""]
    if first == "I" or any(letter.isupper() for letter in first[1:]):
        return True
    lower, capital = (tokenizer.rank(form) for form in (first.lower(), first))
    if lower < _FUNCTION_WORDS and lower < capital and first != "New":
        return False
    source = f"{brief.comment} {brief.headline}"
    is_lower_case = first.lower() in _WORD.findall(source)
    if not is_lower_case and re.search(rf"\b[a-z]+,? {re.escape(first)}\b", brief.comment):
        return True
    if second.istitle() and re.search(rf"\w {re.escape(first)}\W{re.escape(second)}", source):
        return True
    if lower == capital:  # It knows neither.
        return not is_lower_case and not first.endswith("ing")
    return capital < lower


def _stem(word: str) -> str:
    return word.casefold().removesuffix("s")


def _runs(text: str) -> set[tuple[str, ...]]:
    words = _WORD.findall(text.casefold())
    return {tuple(words[at : at + _PARENT_RUN]) for at in range(len(words) - _PARENT_RUN + 1)}
