"""Deal several systems' titles to readers who cannot tell whose they are, and add up their marks.

    .venv/bin/python -m benchmarks.reading deal DIR ISSUES ... --systems served=shipped field=title
    .venv/bin/python -m benchmarks.reading tally DIR

A reader gets DIR/sheets alone, where INSTRUCTIONS.md says what to do.
"""

import argparse
import random
import sys
from pathlib import Path

from benchmarks.papers.attsum.systems import best_beams
from benchmarks.papers.runs import count
from benchmarks.reading.sheets import SCALES, deal, refuse_dealt
from benchmarks.reading.tally import tally
from gistline.model_server.engines import shipped_model
from gistline.pipelines.sources.locations import find_files
from gistline.schemas.errors import GistlineError, UsageError
from gistline.training.titles.issues import TitledIssue, read_titled_issues
from gistline.training.titles.systems import model_answers, stored_answers

_KINDS = (
    "served=DIR is a model with its checks, beam=DIR its best beam, and field=NAME a field of the "
    "input. DIR may be 'shipped'. The first is compared with the others."
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    steps = parser.add_subparsers(dest="step", required=True)
    dealing = steps.add_parser("deal")
    dealing.add_argument("folder", type=Path)
    dealing.add_argument("issues", nargs="+", help="files or folders")
    dealing.add_argument("--systems", nargs="+", type=_system, required=True, help=_KINDS)
    dealing.add_argument("--sample", type=count, default=200, help="issues, drawn at random")
    dealing.add_argument("--scales", nargs="+", choices=SCALES, default=[], help="beside the grade")
    steps.add_parser("tally").add_argument("folder", type=Path)
    given = parser.parse_args()
    try:
        if given.step == "tally":
            print(tally(given.folder))
            return
        refuse_dealt(given.folder)
        fields = [name for kind, name in given.systems if kind == "field"]
        issues = read_titled_issues(find_files(given.issues), fields)
        if not issues:
            raise UsageError("No issue in the input has a title.")
        issues = random.Random(0).sample(issues, min(given.sample, len(issues)))
        titles = {f"{kind}={name}": _titles(kind, name, issues) for kind, name in given.systems}
        sheets = deal([issue.body for issue in issues], titles, given.scales, given.folder)
        print(f"Give each reader {sheets}, and the number of a sheet.")
    except (GistlineError, OSError) as error:
        sys.exit(f"Error: {error}")


def _system(text: str) -> tuple[str, str]:
    kind, _, name = text.partition("=")
    if kind not in ("served", "beam", "field") or not name:
        raise argparse.ArgumentTypeError(_KINDS)
    return kind, name


def _titles(kind: str, name: str, issues: list[TitledIssue]) -> list[str]:
    folder = shipped_model("titles") if name == "shipped" else Path(name)
    if kind == "beam":
        return best_beams(folder, [issue.body for issue in issues])
    answers = stored_answers(name, issues) if kind == "field" else model_answers(folder, issues)
    return [reply.title or "" for reply in answers.replies]


if __name__ == "__main__":
    main()
