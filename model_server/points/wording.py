"""Word points as a paragraph: where the weight lies, who adds to that, and who disagrees."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from gistline.model_server.sentences import count_words
from gistline.model_server.threads.weighing.support import FEW_COMMENTS, is_majority
from gistline.schemas.inference import ThreadReply, Viewpoint

Role = Literal["leads", "adds", "disputes", "apart"]

_LEAST_SHARE_SHOWN = 0.2
_FIRST_FRAME_WORDS, _LATER_FRAME_WORDS = 11, 6


class _Verbs(NamedTuple):
    """Each is for one reader, and then for several."""

    clause: tuple[str, str]
    quotation: tuple[str, str]


class _Wording(NamedTuple):
    numbers: tuple[str, ...]
    """From two up."""
    many: str
    """For a larger group, since no sentence opens with a figure."""
    only: str
    one: tuple[str, ...]
    """For single readers, in turn."""
    several: tuple[str, ...]
    """For groups, in turn."""
    most: str
    minority: str
    share: str
    verbs: dict[Role, _Verbs]
    other_verbs: _Verbs | None = None
    """For a side issue that follows a side issue."""


_WORDINGS = {
    "en": _Wording(
        numbers=("two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"),
        many="at least {}",
        only="The only comment",
        one=("One commenter", "Another", "One reader", "Another commenter"),
        several=("{} commenters", "{} others", "{} readers"),
        most="Most commenters",
        minority="A minority of {} commenters",
        share=", with {:.0%} of the likes,",
        verbs={
            "leads": _Verbs(("says that", "argue that"), ("writes:", "share this view:")),
            "adds": _Verbs(("adds that", "add that"), ("adds:", "back this point:")),
            "disputes": _Verbs(("counters that", "counter that"), ("disagrees:", "disagree:")),
            "apart": _Verbs(("argues that", "say that"), ("says:", "make this point:")),
        },
        other_verbs=_Verbs(("thinks that", "think that"), ("writes:", "hold this view:")),
    ),
    "es": _Wording(
        numbers=("dos", "tres", "cuatro", "cinco", "seis", "siete", "ocho", "nueve", "diez"),
        many="al menos {}",
        only="El único comentario",
        one=("Un lector", "Otro", "Otro lector"),
        several=("{} lectores", "{} más", "{} lectores más"),
        most="Más de la mitad de los lectores",
        minority="{} lectores, en minoría,",
        share=", con el {:.0%} de los votos,",
        verbs={
            "leads": _Verbs(("dice que", "sostienen que"), ("dice:", "comparten esta opinión:")),
            "adds": _Verbs(("añade que", "añaden que"), ("añade:", "respaldan esta idea:")),
            "disputes": _Verbs(("replica que", "replican que"), ("discrepa:", "discrepan:")),
            "apart": _Verbs(("opina que", "opinan que"), ("opina:", "coinciden en esto:")),
        },
        other_verbs=_Verbs(("cree que", "creen que"), ("escribe:", "comparten esta idea:")),
    ),
    "ko": _Wording(
        numbers=(),
        many="{}",
        only="유일한 댓글의",
        one=("한 독자의", "다른 독자의", "또 다른 독자의"),
        several=("독자 {}명의", "다른 독자 {}명의"),
        most="대다수 독자의",
        minority="소수 독자 {}명의",
        share="",
        verbs={
            "leads": _Verbs(("의견:", "의견:"), ("의견:", "의견:")),
            "adds": _Verbs(("의견:", "의견:"), ("의견:", "의견:")),
            "disputes": _Verbs(("반론:", "반론:"), ("반론:", "반론:")),
            "apart": _Verbs(("의견:", "의견:"), ("의견:", "의견:")),
        },
    ),
}


def words_of(point: str, *, first: bool) -> int:
    """About what it takes up in a paragraph."""
    return count_words(point) + (_FIRST_FRAME_WORDS if first else _LATER_FRAME_WORDS)


def paragraph(reply: ThreadReply, comments: int, max_words: int) -> str:
    """Of weighed viewpoints. They stand bare in another language, or if the words run out."""
    views = _by_side(reply.viewpoints, reply.sides)
    if wording := _WORDINGS.get(reply.language or ""):
        text = " ".join(_sentences(views, reply, comments, wording))
        if count_words(text) <= max_words:
            return text
    return " ".join(
        view.point if view.point and view.comment_id in reply.restatements else f"“{view.text}”"
        for view in views
    )


def _by_side(views: Sequence[Viewpoint], sides: Mapping[str, int]) -> list[Viewpoint]:
    """The most liked view, then each side's views together, then the side issues."""
    order = [*dict.fromkeys(side for view in views if (side := sides.get(view.comment_id))), 0]
    return [*views[:1], *sorted(views[1:], key=lambda v: order.index(sides.get(v.comment_id, 0)))]


def _sentences(
    views: Sequence[Viewpoint], reply: ThreadReply, comments: int, wording: _Wording
) -> Iterator[str]:
    one, several = iter(wording.one), iter(wording.several)
    side_before, verbs = 0, wording.verbs["leads"]
    for view in views:
        count, side = view.comment_count, reply.sides.get(view.comment_id, 0)
        roles: dict[int, Role] = {1: "adds", -1: "disputes", 0: "apart"}
        role: Role = "leads" if view is views[0] else roles[side * side_before]
        side_before = side
        number = dict(enumerate(wording.numbers, 2)).get(count, wording.many.format(count))
        if comments == 1:
            subject = wording.only
        elif count == 1:
            subject = next(one, wording.one[-1])
        elif role == "leads" and is_majority(view, comments) and 2 * count > comments:
            subject = wording.most
            next(several)
        else:
            frame = wording.minority if view.minority else next(several, wording.several[-1])
            subject = frame.format(number)
        if role == "leads" and comments > FEW_COMMENTS and view.like_share >= _LEAST_SHARE_SHOWN:
            subject += wording.share.format(view.like_share)
        repeats = role == "apart" and verbs is wording.verbs[role]
        verbs = wording.other_verbs if repeats and wording.other_verbs else wording.verbs[role]
        clause = reply.restatements.get(view.comment_id)
        said = (
            f"{verbs.clause[count > 1]} {clause}"
            if clause
            else f"{verbs.quotation[count > 1]} “{view.text}”" + "." * view.text[-1].isalnum()
        )
        yield f"{subject[0].upper()}{subject[1:]} {said}"
