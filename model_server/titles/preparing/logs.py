"""Tell logs and stack traces from prose, and find the line that names the failure."""

import re
from collections.abc import Sequence

_MAX_CHARS = 220

_FRAME = re.compile(
    r"""at\ [\w$.<>/\[\]@-]+(?:\ \[as\ \w+\])?\ ?\(.*\)    # Java, JavaScript, .NET
    | at\ \S+:\d+
    | File\ ".*",\ line\ \d+ | Traceback\ \(most\ recent
    | During\ handling\ of\ the\ above | The\ above\ exception\ was
    | \#\d+\ +(?:0x|\S+\ \() | \d+:?\ +(?:\S+\ +)?0x[0-9a-f]{6}     # native backtraces
    | \.\.\.\ \d+\ (?:more|common) | goroutine\ \d+\ \[ | stack\ backtrace
    | \S+\.\w{1,5}:\d+(?:\ \+?0x[0-9a-f]+)?$ | from\ \S+:\d+:in
    | -*>\ \d+\ | [\^~=*_+|\ -]{4,}$""",
    re.X,
)
_STAMP = (
    r"\[?(?:(?:\d{2,4}[-/]\d\d[-/]\d\d|\d\d-\d\d|[IWEF]\d{4}|[A-Z][a-z]{2} +\d+)[T ]+)?"
    r"\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z| ?[+-]\d\d:?\d\d)?\]?"
)
_LEVEL = r"\[?(?:TRACE|DEBUG|INFO|WARN(?:ING)?|ERROR|SEVERE|FATAL|CRITICAL)\b *\]?"
_LOG_LINE = re.compile(rf"{_STAMP}|{_LEVEL}|[VDIWEF]/[\w.]+ ?[(:]|npm (?:ERR!|WARN)|\$ \S")
_PREFIX = re.compile(
    rf"(?:(?:{_STAMP}|{_LEVEL}|\[[^\]]{{1,60}}\]|[VDIWEF]/[\w.]+ ?(?:\( *\d+\))?|npm ERR!"
    r'|Exception in thread "[^"]*"|Caused by|E(?= ))[ :|-]*)+'
)
_EXCEPTION = re.compile(r"\b[A-Z]\w*(?:Error|Exception)\b(?![.(]\w)(:\s*\S)?")
_CRASH = re.compile(
    r"\bpanic(?:ked at|:)|segmentation fault|\bSIG(?:SEGV|ABRT|BUS|ILL)\b|internal compiler error"
    r"|assertion\b.{0,200}\bfailed|\bfatal(?: error)?:|check failed:|undefined reference to"
    r"|terminate called after",
    re.I,
)
_ERROR = re.compile(r"\berror(?: ?\[?[A-Z]+\d+\]?)?: *\S|\b(?-i:ERROR|FATAL|SEVERE)\b", re.I)
_TROUBLE = re.compile(
    r"\b(?:failed|failure|cannot|can't|could not|unable to|not found|denied|refused|timed out"
    r"|no such|warning:)",
    re.I,
)
# A quick test that most lines fail. Each pattern above needs one of these.
_ANY_SIGN = re.compile(
    r"error|exception|panic|segmentation|sig[sabi]|fa[it][la]|undefined|severe|can(?:no|')t"
    r"|could not|unable|not found|denied|refused|timed out|no such|warning|terminate"
)
_AFTERMATH = re.compile(
    r"aborting due to|^(?:raise|throw|throws|except|catch|import|public|private)\b|\bcatch ?\("
    r"|make(?:\[\d+\])?: \*\*\*|Traceback \(most|^(?://|# )|[{;]$"
)
_PACKAGE = re.compile(r"\b(?:[a-z_][a-z0-9_]{0,60}\.){1,20}(?=[A-Z]\w*(?:Error|Exception)\b)")
_FOLDERS = re.compile(r"(?<![\w/\\.-])(?:[A-Za-z]:|~|\.{1,2})?(?:[/\\][\w.@+-]+){2,}[/\\](?=\w)")


def is_log(line: str) -> bool:
    """Whether a line outside any code block is a program's output all the same."""
    return bool(_FRAME.match(line) or _LOG_LINE.match(line) or _starts_with_exception(line))


def is_frame(line: str) -> bool:
    return bool(_FRAME.match(line))


def telling_lines(lines: Sequence[str], limit: int = 2) -> list[int]:
    """The indexes of the lines that best name what failed, best first, without repeats."""
    best: dict[str, int] = {}
    scored = ((severity(line), index) for index, line in enumerate(lines))
    for score, index in sorted(scored, key=lambda pair: -pair[0]):
        if score == 0 or len(best) == limit:
            break
        best.setdefault(re.sub(r"\d+", "", shorten(lines[index])), index)
    return list(best.values())


def severity(line: str) -> int:
    """How well a line of output names a failure, from 0 (not at all) to 4."""
    if not _ANY_SIGN.search(line.lower()):
        return 0
    if _FRAME.match(line) or _AFTERMATH.search(line) or not re.search(r"\w{3}", shorten(line)):
        return 0
    exception = _EXCEPTION.search(line)
    if (exception and exception[1]) or _CRASH.search(line):
        return 4
    if exception:
        return 3
    if _ERROR.search(line):
        return 2
    return 1 if _TROUBLE.search(line) else 0


def shorten(line: str) -> str:
    """A line of output without its timestamp, level, package and folders."""
    if prefix := _PREFIX.match(line):
        line = line[prefix.end() :]
    line = _FOLDERS.sub("", _PACKAGE.sub("", line))
    return line if len(line) <= _MAX_CHARS else line[:_MAX_CHARS].rsplit(" ", 1)[0]


def _starts_with_exception(line: str) -> bool:
    return bool(
        re.match(r"(?:Caused by: |Exception in thread )|[\w.$]+(?:Error|Exception)(?::|$)", line)
    )
