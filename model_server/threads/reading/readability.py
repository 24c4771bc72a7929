"""Estimate how well a passage reads when it is quoted with nothing around it."""

import re
from typing import NamedTuple

from gistline.model_server.sentences import count_words, stop_words
from gistline.model_server.threads.reading.cleaning import GAP


class _Cues(NamedTuple):
    """Patterns of one language."""

    leans_back: re.Pattern[str]
    """An opening that continues or answers something else."""
    stands_alone: re.Pattern[str]
    """An opening that looks like one of those, and is not."""
    third_person: re.Pattern[str]
    second_person: re.Pattern[str]
    aside: re.Pattern[str]
    """Chat slang, and talk about the thread itself."""
    offensive: re.Pattern[str]
    ideal_words: int


def _words(alternatives: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{'|'.join(alternatives.replace('_', '[ ]').split())})\b", re.I)


_NEVER = re.compile("(?!)")
_NO_CUES = _Cues(_NEVER, _NEVER, _NEVER, _NEVER, _NEVER, _NEVER, 14)
_CUES = {
    "en": _Cues(
        leans_back=_words(
            """and but or so also because plus then yet still instead however therefore thus anyway
            besides moreover furthermore meanwhile otherwise again likewise similarly except which
            second(?:ly)? third(?:ly)? finally lastly another other such same both neither either
            yes yeah yea yep yup no(?=[,.!]) nope nah exactly agreed? true right ok okay sure indeed
            well oh ah huh ugh hmm+ wait lol lmao haha thanks thank actually probably seems looks
            sounds that thats those these here this it its like not even just too especially
            i_(?:dis)?agree me_too for_(?:example|instance|one) on_the_other after_all at_least
            in_(?:fact|addition|other_words|that|this|summary|short|the_(?:last|first)) of_course
            as_a_result as_for now(?=,) worse better(?=_yet) to_(?:be_fair|add) at_the_same_time
            at_that_point"""
        ),
        stands_alone=re.compile(
            r"it(?:'s| is| was| seems) .{2,60} (?:to|that|how|when) |it's time"
            r"|this (?:country|article|story|administration|president|government|war|law) ",
            re.I,
        ),
        third_person=_words("he she they him her them his their"),
        second_person=_words("you your yours"),
        aside=_words(
            r"""lol lmao haha tl;?dr imo
            op upvot\w+ downvot\w+ commenters? (?:this|the|other|top)_(?:thread|post|sub|comments?)
            mods? above upthread til idk"""
        ),
        offensive=_words(
            r"""\w*fuck\w* \w*shit(?:s|t\w+|hole|show)? cunts? (?:ass|arse)holes? bitch\w*
            dickheads? retard(?:s|ed)? wtf twats? wankers? whores? sluts? nigg(?:er|a)s?
            fag(?:got)?s? kikes? trann(?:y|ies) subhumans?"""
        ),
        ideal_words=16,
    ),
    "es": _Cues(
        leans_back=_words(
            """y e pero o sino porque pues entonces adem[aá]s tambi[eé]n tampoco aunque igual sí
            si(?=,) no(?=[,.!]) exacto claro tal_cual obvio dale gracias ah oh ja(?:ja?)+ eso esa
            ese esos esas esto ah[ií] allí lo_mismo (?:\\w+_)?por_eso por_ejemplo sin_embargo
            de_hecho o_sea osea es_que encima aparte as[ií]_que en_cambio de_acuerdo totalmente
            bueno por_otro despu[eé]s luego mientras_tanto"""
        ),
        stands_alone=_NEVER,
        third_person=_words("él ella ellos ellas"),
        second_person=_words("vos tú tu tus te usted sos ten[eé]s"),
        aside=_words("a?we[ao]n?[aáe]?s? wn xd ja(?:ja)+ op post sub hilo"),
        offensive=_words(
            r"""mierdas? put[oa]s? pelotud\w+ bolud\w+ forr[oa]s? culia\w+ conchas? maric[oó]n\w*
            hdp ctm orto mog[oó]lic\w+ gilipollas"""
        ),
        ideal_words=16,
    ),
    "ko": _Cues(
        leans_back=_words(
            """그리고 그러나 하지만 그런데 근데 그래서 그러니까 그니까 그러니 그러면 그럼
            그래도 또 또한 게다가 따라서 즉 맞아요? 맞습니다 맞다 그게 그건 그거 그걸
            그런 그렇게 저게 아니 네 응 ㅇㅇ"""
        ),
        stands_alone=_NEVER,
        third_person=_NEVER,
        second_person=_words("님 님은 님이 당신은?"),
        aside=re.compile("댓글|[ㄱ-ㅣ]{2}"),
        offensive=re.compile("시발(?!점)|씨발|병신|새끼|지랄|좆"),
        ideal_words=8,
    ),
}

_FINISHED = re.compile(r"""[.!?。！？؟।]["'”’)\]」]*$""")
_KOREAN_ENDING = re.compile("(?:[다요까라자네지냐죠임음함됨듯나오야가군걸래어아해][ ~.]*|[!?])$")
_TRAILS_OFF = re.compile(r"""(?:\.\s?\.|…|[,;:–—-])["'”’)]*$""")
_LEFTOVER_MARKUP = re.compile(rf"[{GAP}\ufffd*`|<>\\{{}}^]|__|~~|\]\(|&#?\w+;|(?<!\w)/s\b")
_SYMBOL = re.compile("[\u2600-\u27bf\U0001f000-\U0001faff#]|\\.\\.|…|[!?]{2}")
_FRAGMENT = re.compile(r"(?:^|[.!?] )[A-Za-z]+[.!?](?: |$)(?<!Mr\. )(?<!Ms\. )(?<!Dr\. )")
_NAME_OR_PLURAL = re.compile(r"\b[A-Z][a-z]{2,}\b(?<!ly)|\b[a-z]{4,}s\b|\bpeople\b")
_NUMBERED = re.compile(r"\d{1,2} ?[.)-](?!\d)")
_QUOTATION = re.compile(r'"[^"]*"|“[^“”]*”|«[^«»]*»')


def is_quotable(passage: str) -> bool:
    """Whether a passage is whole and its author's own: no markup, gap, quotation or loose end."""
    quoted = sum(map(len, _QUOTATION.findall(passage)))
    return not (
        _LEFTOVER_MARKUP.search(passage)
        or _TRAILS_OFF.search(passage)
        or not (passage[0].isalnum() or passage[0] in "¿¡$€£")
        or _NUMBERED.match(passage)
        or quoted > len(passage) / 3
        or passage.count('"') % 2
        or any(
            passage.count(a) != passage.count(b) for a, b in (("(", ")"), ("[", "]"), ("“", "”"))
        )
    )


def is_offensive(text: str, language: str) -> bool:
    """Whether it holds one of the commonest obscenities or slurs. It is no moderation."""
    return any(_CUES.get(code, _NO_CUES).offensive.search(text) for code in {language, "en"})


def is_finished(passage: str, language: str) -> bool:
    # In Korean comments the verb's ending closes a sentence; full stops come and go freely.
    return bool((_KOREAN_ENDING if language == "ko" else _FINISHED).search(passage))


def readability(passage: str, language: str, *, opens_comment: bool, is_reply: bool) -> float:
    """From 0 to 1: the product of a penalty for each sign that the passage needs its context."""
    cues = _CUES.get(language, _NO_CUES)
    text = passage.replace("’", "'").lstrip("¿¡")
    pronoun = cues.third_person.search(text)
    letters = [character for character in text if character.isalpha()]
    # What opens a comment of its own can lean only on the article, which the reader has.
    on_article = opens_comment and not is_reply
    signs = (
        (
            0.3 if on_article else 0.12,
            cues.leans_back.match(text) and not cues.stands_alone.match(text),
        ),
        (
            0.4 if on_article else 0.2,
            pronoun and not _names_someone(text[: pronoun.start()], language),
        ),
        (0.3 if is_reply else 0.75, cues.second_person.search(text)),
        (0.3, cues.aside.search(text)),
        (0.5 if on_article else 0.2, not is_finished(text, language)),
        (0.5, _FRAGMENT.search(text)),
        (0.6, text[:1].islower()),
        (0.6, text.endswith("?")),
        (0.4, _SYMBOL.search(text)),
        (0.4, sum(letter.isupper() for letter in letters) > len(letters) / 3),
        (0.75, not opens_comment),
        (0.7, is_reply),
    )
    full = cues.ideal_words * (0.6 if on_article else 1)
    score = min(1.0, count_words(text) / full) ** 1.5
    for penalty, found in signs:
        if found:
            score *= penalty
    return float(score)


def _names_someone(text: str, language: str) -> bool:
    words = (word.lower() for word in _NAME_OR_PLURAL.findall(text))
    return any(word not in stop_words(language) for word in words)
