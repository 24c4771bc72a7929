"""Let every option come from a `GISTLINE_*` variable or a TOML file.

The command line goes before a variable, and a variable before the file.
"""

import tomllib
from collections.abc import Iterator
from datetime import date
from pathlib import Path
from typing import Any

from gistline.schemas.errors import UsageError


def bind_variables(group: Any) -> None:
    for command in group.commands.values():
        for key, option in _options(command).items():
            option.envvar = f"GISTLINE_{key.upper().replace('-', '_')}"
            option.show_envvar = False


def is_typed(context: Any, option: str) -> bool:
    """Whether it stands on the command line."""
    return bool(context.get_parameter_source(option).name == "COMMANDLINE")


def read_defaults(path: Path, group: Any) -> dict[str, dict[str, Any]]:
    """Each command's defaults. A top-level key is for every command that has that option."""
    try:
        content = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise UsageError(f"Cannot read the config file {path}: {error.strerror}.") from None
    except ValueError as error:
        raise UsageError(f"{path} is not valid TOML in UTF-8: {error}.") from None

    options = {name: _options(command) for name, command in group.commands.items()}
    defaults: dict[str, dict[str, Any]] = {name: {} for name in options}

    def assign(key: str, value: object, commands: list[str], place: str) -> None:
        flag = key.replace("_", "-")
        takers = [name for name in commands if flag in options[name]]
        if not takers:
            raise UsageError(f"{path}: {place}{key} is not an option. See `gistline --help`.")
        for name in takers:
            option = options[name][flag]
            if flag == "map" and isinstance(value, dict):
                value = list(_rules(value))
            if isinstance(value, dict) or (isinstance(value, list) and not option.multiple):
                raise UsageError(f"{path}: {place}{key} takes a single value.")
            texts = [_as_typed(item) for item in (value if isinstance(value, list) else [value])]
            defaults[name][option.name] = texts if option.multiple else texts[0]

    tables = {k: v for k, v in content.items() if k in options and isinstance(v, dict)}
    for key in content.keys() - tables:
        assign(key, content[key], list(options), "")
    for command, table in tables.items():
        for key, value in table.items():
            assign(key, value, [command], f"[{command}] ")
    return defaults


def _options(command: Any) -> dict[str, Any]:
    return {p.opts[0][2:]: p for p in command.params if p.opts[0].startswith("--")}


def _rules(table: dict[str, Any], prefix: str = "") -> Iterator[str]:
    """A table as `--map` would be given it: `like = {event_id = "id"}` is `like.event_id=id`."""
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _rules(value, f"{prefix}{key}.")
        else:
            yield from (
                f"{prefix}{key}={v}" for v in (value if isinstance(value, list) else [value])
            )


def _as_typed(value: object) -> str:
    """The value as it would stand on the command line, so that the same checks apply."""
    return value.isoformat() if isinstance(value, date) else str(value)
