"""Recognise what an issue template wrote, as against what the reporter wrote."""

import re
from enum import Enum
from functools import lru_cache


class Section(Enum):
    REPORT = "report"
    ACTUAL = "actual"
    EXPECTED = "expected"
    STEPS = "steps"
    EXTRA = "extra"
    ENVIRONMENT = "environment"


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.I)


_HEADINGS = {
    Section.ACTUAL: _any_of(
        r"(?:describe the )?(?:actual|current|observed)"
        r"(?: (?:behaviou?r|results?|output|outcome))?",
        r"what (?:did|do) you see(?: instead)?|what is the (?:current|actual) behaviou?r",
        r"what is the expected output\? what do you see instead|what actually happen\w+",
        r"实际(?:结果|行为|表现)",
    ),
    Section.EXPECTED: _any_of(
        r"(?:describe the )?(?:expected|desired)(?: (?:behaviou?r|results?|output|outcome))?",
        r"what (?:did )?you expect(?:ed)?(?: to (?:see|happen))?|what is (?:the )?expected.{0,12}",
        r"what should (?:have )?happen\w*|(?:期望|预期|期待)的?(?:结果|行为|表现)",
    ),
    Section.STEPS: _any_of(
        r"(?:(?:steps?|how|code|standalone code) )?to (?:reproduce|replicate)(?: .{1,30})?",
        r"(?:minimal )?repro(?:duce|duction|ducer|ducible)?(?: (?:steps|code|example|case))?",
        r"steps|test ?case|what did you do|what steps will reproduce the problem",
        r"how (?:can|do) (?:we|i|you) reproduce.{0,40}|(?:example|sample) code|code(?: \w+)?",
        r"(?:复现|重现)(?:步骤|方法)",
    ),
    Section.ENVIRONMENT: _any_of(
        r"(?:(?:your|my|test|runtime|build) )?(?:environment|env|system|platform|setup|versions?)"
        r"(?: (?:info(?:rmation)?|details|specs))?(?: \(.*\))?",
        r"(?:desktop|smartphone)(?: \(.*\))?|(?:[\w.-]+ ){1,3}versions?|os|operating system",
        r"versions of .{1,30}|(?:what|which) (?:\w+ )?(?:version|operating|compiler|revision|os).*",
        r"does this issue (?:reproduce|occur) .*|(?:pre-?\w+ )?check ?list|self checks?|checks",
        r"code of conduct|prerequisites?|is there an existing issue.*|search before asking",
        r"(?:are|would) you (?:be )?(?:willing|interested|like).*|contact details|urgency|meta",
        r"(?:issue )?type|priority|severity|browsers?|architecture|installation(?: method)?",
        r"(?:[\w.-]+ ){0,4}(?:commit id|(?:system|version|installation|device|models?) info\w*)",
        r"execution provider|who can help|do you need to file an issue|what arch.*",
        r"(?:运行|系统|开发)?环境(?:信息)?|(?:\w+ )?版本(?:信息|号)?",
    ),
    Section.EXTRA: _any_of(
        r"(?:any )?(?:additional|other|more|further) (?:context|info(?:rmation)?|notes?|details)"
        r"(?: .{1,20})?",
        r"anything else.*|(?:logs and )?screenshots?(?: .{1,20})?",
        r"workarounds?|references?|related(?: \w+)?",
        r"(?:describe )?alternatives?(?: .{0,25}considered)?",
        r"(?:possible|suggested) (?:fix|solution)",
        r"(?:relevant |error |console |full )?(?:logs?|output|stack ?trace|traceback|backtrace)"
        r"(?: output)?",
        r"please provide any additional information below|notes?|(?:补充|其他|附加)信息|截图",
    ),
    Section.REPORT: _any_of(
        r"(?:(?:bug|issue|problem|feature|brief|short|detailed) )?"
        r"(?:description|summary|report|request|details|overview|statement)",
        r"(?:the )?(?:bug|issue|problem|question|feature|proposal|motivation|context|background)",
        r"describe (?:the|your) .{1,50}|description of .{1,25}|(?:proposed )?solution|use ?case",
        r"is your feature request related to .*|what happened|what(?:'s| is) the (?:problem|issue)",
        r"error(?: message)?|suggestion|title|(?:问题|bug ?|功能|需求)?描述|请描述.{0,20}",
    ),
}
_DECORATION = re.compile(r"^[\W\d_]+|(?<![^\w)])[^\w)]+$")

_NO_ANSWER = _any_of(
    r"please describe\.$|_?no response_?$|n/?a\.?$|none\.?$|yes\.?$|no\.?$|\[[ xX]?\]",
    r"(?:go to|click on|scroll down to) '\.+'|see error$",
    r"(?:/?cc:? )?(?:@[\w/-]+[ ,]*)+$",
    r"(?:many )?(?:thanks?|thx|cheers|(?:best |kind )?regards)\b.{0,30}$",
    r"any (?:help|ideas?|suggestions?|thoughts)\b.{0,40}$",
)
_CREDIT = re.compile(
    r"\W*(?:original(?:ly)? )?(?:(?:issue|bug|ticket|comment|report|post) \S{0,12} ?)??"
    r"(?:(?:report|submitt|creat|migrat|import|open|post|fil|copi|mov)ed|(?<=l )\w+)"
    r" (?:on|by|from)\b",
    re.I,
)
_NAME_OR_TIME = re.compile(
    r"\([^()]*\)|\b(?:on|by|from|at|as|via) \S+"
    r"|(?:(?<!\S)|(?<=\)))[^\s\dA-Z@./]{0,100}[\dA-Z@./]\S*"
)
_LOWER_CASE_WORD = re.compile(r"(?<!\S)[^\W\d_A-Z]{2,}(?![^\s.,])")
_CLAUSE_WORDS = 3
_GREETING = re.compile(
    r"(?:hi|hello|hey|dear|greetings)\b(?: (?:all|there|team|guys|everyone|folks))?(?:[,.!:]+ *|$)",
    re.I,
)
_SETTING = _any_of(
    r"(?:[\w./()-]+ ){0,4}(?:versions?|os|platform|operating system|browser|device|gpu|cpu|arch"
    r"|architecture|kernel|distribution|sdk|cli|ide|commit|build id|user[ -]agent|installed from"
    r"|python|node(?:\.?js)?|npm|java|jdk|cuda|cudnn|compiler|issue type)"
    r"(?: (?:used|and \w+|model.*?))?(?: ?\([^)]*\))? ?[:：=]",
    r"have i written custom code|mozilla/5\.0|go version go|(?-i:[A-Z][A-Z0-9_]+=)",
    r"[\w@/.-]+(?: ?(?:==|@|:) ?| )[v^~]?\d+\.\d+[\w.+-]*$",
)
_MAX_SETTING_VALUE_WORDS = 8


@lru_cache(4_096)  # A project's issues share their template.
def section_of(heading: str) -> Section | None:
    """The section that a template's heading opens, or None if the words are the reporter's."""
    if len(heading) > 130:
        return None
    words = _DECORATION.sub("", heading.replace("’", "'"))
    return next((section for section, form in _HEADINGS.items() if form.fullmatch(words)), None)


def is_boilerplate(line: str) -> bool:
    """Whether a line is a placeholder, a checkbox, a courtesy or an importer's header."""
    return bool(_NO_ANSWER.match(line)) or not any(map(str.isalpha, line)) or _is_credit(line)


def _is_credit(line: str) -> bool:
    """It says who wrote the report, where and when, and no more."""
    credit = _CREDIT.match(line)
    rest = credit and _NAME_OR_TIME.sub("", line[line.rindex(" ", 0, credit.end()) :])
    return rest is not None and len(_LOWER_CASE_WORD.findall(rest)) < 2


def is_setting(line: str) -> bool:
    """Whether a line only states a version, a platform or a variable."""
    label = _SETTING.match(line)
    return label is not None and is_value(line[label.end() :])


def is_value(text: str) -> bool:
    """Whether what follows a setting's label names something, and is no clause."""
    plain_words = _LOWER_CASE_WORD.findall(re.sub(r"\([^()]*\)", "", text))
    is_clause = len(plain_words) >= _CLAUSE_WORDS and not any(map(str.isdigit, text))
    return len(text.split()) <= _MAX_SETTING_VALUE_WORDS and not is_clause


def without_greeting(line: str) -> str:
    greeting = _GREETING.match(line)
    return line[greeting.end() :] if greeting else line
