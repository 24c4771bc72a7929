"""How much of each kind of comment the screen stops: `python -m benchmarks.screen FILE...`

A line is `{"text", "lang", "labels"}`, as in SOCC, UCC and DETOXIS. Each label's value is a group.
"""

import argparse
import gzip
import json
import random
from collections import defaultdict
from pathlib import Path
from statistics import fmean
from typing import get_args

from gistline.model_server.engines import shipped_model
from gistline.model_server.judge.network import judge_for
from gistline.model_server.judge.panel import Panel
from gistline.model_server.points.brief import Brief
from gistline.model_server.remembering import TimeSlice
from gistline.model_server.threads.weighing.screen import flag_of
from gistline.schemas.inference import Strictness


def report(file: Path, sample: int | None, model: Path) -> None:
    with gzip.open(file) as lines:
        rows = [json.loads(line) for line in lines]
    rows = random.Random(0).sample(rows, min(len(rows), sample or len(rows)))
    language = rows[0]["lang"]
    panel = Panel(judge_for(model, language), "", TimeSlice())
    verdicts = panel.alone(Brief.of(None, None, row["text"]).comment for row in rows)
    groups = defaultdict(list)
    for row, verdict in zip(rows, verdicts, strict=True):
        for name, value in row["labels"].items():
            if "confidence" not in name:
                groups[f"{name}={value}"].append(verdict)
    levels = [level for level in get_args(Strictness) if level != "off"]
    print(f"\n{file.name}: percent stopped\n{'':32}{'rows':>6}", *(f"{x:>9}" for x in levels))
    for name, own in sorted(groups.items()):
        shares = (
            fmean(bool(flag_of(verdict, level, language)) for verdict in own) for level in levels
        )
        print(f"{name:32}{len(own):6}", *(f"{100 * share:9.1f}" for share in shares))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--sample", type=int, help="so many rows of each, drawn with seed 0")
    parser.add_argument("--model", type=Path, default=shipped_model("threads"))
    arguments = parser.parse_args()
    for given in arguments.files:
        report(given, arguments.sample, arguments.model)
