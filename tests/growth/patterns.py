"""Find every regular expression in the source, and make texts that would slow it down."""

import ast
import importlib
import re
from collections import ChainMap
from functools import partial
from re import _constants as sre
from re import _parser

from tests.support import ROOT

_PACKAGES = ("schemas", "model_server", "pipelines", "training", "gistline")
_FLAGS_AT = {"compile": 1, "match": 2, "fullmatch": 2, "search": 2, "findall": 2, "finditer": 2}
_PROBES = " a1\nA-_.,/:!\"'<>[]()*#=@\\`é가"
_REPEATS = (sre.MAX_REPEAT, sre.MIN_REPEAT, sre.POSSESSIVE_REPEAT)


class _AnyName(dict):
    def __missing__(self, name):
        return "name"


def all_patterns():
    """Each one's place, the pattern, and the method that makes it work hardest of those it gets."""
    files = [file for package in _PACKAGES for file in (ROOT / package).rglob("*.py")]
    sources = {file: file.read_text() for file in sorted({file.resolve() for file in files})}
    for file, source in sources.items():
        tree = ast.parse(source)
        names = {
            node.value: node.targets[0].id
            for node in tree.body
            if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name)
        }
        for call in filter(_is_use_of_re, ast.walk(tree)):
            used = {call.func.attr}
            if name := names.get(call):
                users = source if name.startswith("_") else "".join(sources.values())
                used = set(re.findall(rf"\b{name}\b(?! = re)\.?(\w*)", users))
            method = "findall" if used - {"match", "fullmatch"} or not used else min(used)
            yield f"{file.relative_to(ROOT)}:{call.lineno}", _compiled(file, call), method
        yield from ((str(file), own, "findall") for own in _listed(file, source))


def slow_texts(pattern):
    """Each makes a text of a given length from what a repeat takes, what leads there, or both."""
    for lead, unit in sorted(set(_repeats(_parser.parse(pattern.pattern, pattern.flags), ""))):
        for start, piece in {(lead, unit), ("", lead + unit), ("x", unit), ("", lead or unit)}:
            yield partial(_repeated, start, piece)


def _repeated(start, piece, length):
    return start + piece * (length // len(piece)) + "\0z\0"


def _is_use_of_re(node):
    is_call = isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute)
    return is_call and getattr(node.func.value, "id", "") == "re" and node.func.attr != "escape"


def _listed(file, source):
    """Those that a comprehension compiles, into a list of the module."""
    lists = vars(_module(file)).values() if "re.compile(pattern" in source else ()
    items = (item for own in lists if isinstance(own, list) for item in own)
    return [
        item[0] for item in items if isinstance(item, tuple) and isinstance(item[0], re.Pattern)
    ]


def _module(file):
    parts = file.relative_to(ROOT).with_suffix("").parts
    return importlib.import_module(".".join(("gistline", *parts[parts[0] == "gistline" :])))


def _compiled(file, call):
    module = _module(file)
    scope = ChainMap(vars(module), vars(importlib.import_module("builtins")), _AnyName())
    flags = [own.value for own in call.keywords if own.arg == "flags"]
    flags += call.args[_FLAGS_AT.get(call.func.attr, 9) :][:1]

    def value(node):
        return eval(ast.unparse(node), vars(module).copy(), scope)

    try:
        return re.compile(value(call.args[0]), *map(value, flags))
    except (TypeError, AttributeError, ValueError):  # It is made of a caller's values.
        return re.compile("".join(_fixed_parts(call.args[0])), *map(value, flags))


def _fixed_parts(node):
    for part in node.values if isinstance(node, ast.JoinedStr) else [node]:
        yield part.value if isinstance(part, ast.Constant) else "name"


def _repeats(sequence, lead):
    for operation, argument in sequence:
        if operation in _REPEATS and argument[1] > 100:
            yield from ((lead, unit) for unit in _samples(argument[2]) if unit)
        for inner in _inner(operation, argument):
            yield from _repeats(inner, lead)
        lead += _samples([(operation, argument)])[0]


def _inner(operation, argument):
    if operation is sre.BRANCH:
        return argument[1]
    if operation is sre.ATOMIC_GROUP:
        return [argument]
    has_one = operation in (*_REPEATS, sre.SUBPATTERN, sre.ASSERT, sre.ASSERT_NOT)
    return [argument[-1]] if has_one else []


def _samples(sequence):
    """A few short texts that it matches, the plainest first."""
    texts = [""]
    for operation, argument in sequence:
        if operation in (sre.LITERAL, sre.NOT_LITERAL, sre.ANY, sre.IN):
            own = _characters(operation, argument)
        elif operation in (sre.ASSERT, sre.ASSERT_NOT):
            own = [""]
        else:
            own = [text for inner in _inner(operation, argument) for text in _samples(inner)]
            if operation in _REPEATS:
                own = [text * argument[0] for text in own[:1]] + own
        own = own or [""]
        texts = [texts[0] + text for text in own] + [text + own[0] for text in texts[1:]]
    return list(dict.fromkeys(texts))[:8]


def _characters(operation, argument):
    if operation is sre.LITERAL:
        return [chr(argument)]
    one = re._compiler.compile(_parser.SubPattern(_parser.State(), [(operation, argument)]))
    members = argument if operation is sre.IN else ()
    stated = [
        chr(a[0] if o is sre.RANGE else a) for o, a in members if o in (sre.RANGE, sre.LITERAL)
    ]
    return [own for own in (*_PROBES, *stated) if one.match(own)][:6]
