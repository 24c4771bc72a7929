"""Take a title from the body's own words, for when the network cannot write one."""

import re
from collections.abc import Iterator
from itertools import accumulate, takewhile

from gistline.model_server.language import guess_language
from gistline.model_server.sentences import DENSE_SCRIPTS, count_words, split_sentences
from gistline.model_server.titles.preparing.preparation import PreparedBody
from gistline.model_server.titles.proposing.candidates import is_whole, overlap, repeats_itself

_MAX_WORDS = 16
_MAX_CHARS = 120
_MIN_WORDS = 3
_TELLING_WORDS = 4
_FULL_WORDS = 8
_LINES_SEARCHED = 8
_OPENING_LINES = 3
_READY_MADE_SENTENCES = 6
_MARKS = " .,;:。，；：、"
# Where a text may be cut, the best kind of place first: after a clause, before a phrase, after a
# word, before a bracket, after a character of a script that has no spaces.
_CUTS = [
    re.compile(
        r"(?<=[,;:.] )|(?<=[，；：。])|(?<=[\u4e00-\u9fff],)"
        r"|(?= (?:but |because |which |so that |[-–] |\())"
    ),
    re.compile(r"(?= (?:and|or|when|while|if|after|that|in|on|at|for|from|with|by)\b)|(?<=、)"),
    re.compile(r"(?= )"),
    re.compile(r"(?=[(\[{])"),
    re.compile(r"(?<=[^\x00-\u0dff])"),
]
_ENUMERATOR = re.compile(r"^[(（]?\d{1,2}(?:[、)）]|[./．](?=[^\x00-\x7f]| ))(?=\D)")
_CLAUSE_END = re.compile(r"(?<=[，；])")
# Words for a fault or a wish, in Chinese, Japanese, Korean, Russian and the Romance languages.
_TROUBLE = re.compile(
    r"无法|無法|不能|报错|错误|錯誤|失败|失敗|异常|崩溃|闪退|没有|不显示|不生效"
    r"|不支持|无效|希望|期望|建议|できない|できません|エラー|失敗|오류|에러|실패|않"
    r"|ошибк|\bне |\b(?:no|não|pas) |\berr[oe]|\bfal[lh]",
    re.I,
)
_NARRATES = re.compile(
    r"\b(?:i|we|my|our|me|you|following|below|above|attached|here|this|these|tested|tried|please"
    r"|thanks?|reproduc\w+)\b|^(?:it|that|they|but|and|so|also|however|then)\b",
    re.I,
)
_POINTS_ELSEWHERE = re.compile(r"如下|如上|同上|以下|如[题題图圖]|下[图圖]|다음과 같")


def reporters_language(body: PreparedBody) -> str:
    """Chinese, Japanese or Korean among the first lines outweighs pasted English, however long."""
    if (language := guess_language(" ".join(body.prose))) != "en":
        return language
    # A line in quotation marks is sample data.
    lines = [line for line in body.prose if count_words(line) >= _TELLING_WORDS and line[0] != '"']
    opening = map(guess_language, lines[:_OPENING_LINES])
    return next((code for code in opening if code in DENSE_SCRIPTS), "en")


def extract_title(body: PreparedBody, language: str, hint: str = "") -> str:
    """The sentence or error most like `hint`, or else the one that best states the trouble."""
    telling = _telling_sentences(body, language)
    if language in DENSE_SCRIPTS:
        telling = [text for text in telling if guess_language(text) in DENSE_SCRIPTS] or telling
    texts = [*telling, *filter(None, [body.error])] or [*body.prose[:1]] or [body.text]
    if hint:
        titles = map(shorten_to_title, texts)
        return max(titles, key=lambda title: (_is_sound(title), overlap(title, hint)))
    return max(_passages(texts), key=lambda passage: passage[0])[1]


def quotable_titles(body: PreparedBody, hint: str) -> list[str]:
    """Those that are ready made, and the error and the sentence most like `hint`, cut to fit."""
    cut = extract_title(body, "en", hint), shorten_to_title(body.error or "")
    return list(dict.fromkeys(filter(None, [*ready_made_titles(body), *cut])))


def ready_made_titles(body: PreparedBody) -> list[str]:
    """The first English sentences, and the error, that can be a title as they stand."""
    texts = [*_telling_sentences(body, "en")[:_READY_MADE_SENTENCES], body.error or ""]
    return [
        text.rstrip(_MARKS)
        for text in texts
        if count_words(text) >= _TELLING_WORDS and fits_a_title(text) and not _NARRATES.search(text)
    ]


def _telling_sentences(body: PreparedBody, language: str) -> list[str]:
    return [
        _ENUMERATOR.sub("", sentence.strip()).lstrip()
        for line in body.prose[:_LINES_SEARCHED]
        for sentence in split_sentences(line, language)
        if count_words(sentence) >= _TELLING_WORDS
    ]


def _passages(sentences: list[str]) -> Iterator[tuple[float, str]]:
    """Each title that starts at a sentence or, in Chinese, at a clause, with its merit."""
    for place, sentence in enumerate(sentences):
        clauses = _CLAUSE_END.split(sentence)
        for skipped in range(len(clauses)):
            title = shorten_to_title("".join(clauses[skipped:]))
            merit = (
                1.5 * bool(_TROUBLE.search(title))
                - 1.5 * bool(_POINTS_ELSEWHERE.search(title))
                - 3 * (not _is_sound(title))
                + min(count_words(title), _FULL_WORDS) / 4
                - place
                - skipped / 3
            )
            if title or not skipped:
                yield merit, title


def lead_sentence(body: PreparedBody) -> str:
    """The reporter's first sentence, however long: the baseline that a model has to beat."""
    line = body.prose[0] if body.prose else body.error or body.text
    return split_sentences(line, guess_language(line))[0].strip().rstrip(".。")


def shorten_to_title(text: str) -> str:
    """The longest start of the text that has a title's length and can stand as one."""
    text = text.strip().rstrip(_MARKS)
    fewest = min(_MIN_WORDS, count_words(text))
    starts = [
        start
        for cut in _CUTS
        for start in reversed(_fitting_starts(cut.split(text)))
        if count_words(start) >= fewest
    ]
    return next(filter(_is_sound, starts), starts[0] if starts else text[:_MAX_CHARS])


def _is_sound(title: str) -> bool:
    return is_whole(title) and not repeats_itself(title)


def _fitting_starts(parts: list[str]) -> list[str]:
    return list(takewhile(fits_a_title, (start.rstrip(_MARKS) for start in accumulate(parts))))


def fits_a_title(title: str) -> bool:
    return count_words(title) <= _MAX_WORDS and len(title) <= _MAX_CHARS
