"""Help in sections. Typer has them only with Rich, which would double the time that help takes."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from typer.core import TyperCommand, TyperGroup


class SectionedGroup(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, self.commands))
        entries = [
            (command, (name.ljust(width), command.get_short_help_str(formatter.width - width - 6)))
            for name, command in self.commands.items()
        ]
        _write(formatter, entries)


class SectionedCommand(TyperCommand):
    def format_options(self, ctx: Any, formatter: Any) -> None:
        _write(formatter, [(own, own.get_help_record(ctx)) for own in self.get_params(ctx)])


def _write(formatter: Any, entries: Sequence[tuple[Any, tuple[str, str] | None]]) -> None:
    sections = defaultdict(list)
    for owner, line in entries:
        usual = "Arguments" if getattr(owner, "param_type_name", "") == "argument" else "Options"
        if line:
            sections[getattr(owner, "rich_help_panel", None) or usual].append(line)
    for heading, lines in sections.items():
        with formatter.section(heading):
            formatter.write_dl(lines)
