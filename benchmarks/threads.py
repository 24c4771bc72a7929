"""Backfill many made-up threads of three comments with the `lead` model, which has no network.

    .venv/bin/python -m benchmarks.threads --out DIR [--beside CHECKOUT]

Linux only. The other checkout's code runs in this environment, in turns with ours.
"""

import argparse
import json
import shutil
from pathlib import Path
from random import Random

from benchmarks.measuring import measured
from deploy.stack import GISTLINE, SAMPLE

_WORDS = [
    "council",
    "bus",
    "lane",
    "shop",
    "parking",
    "school",
    "park",
    "bridge",
    "budget",
    "tax",
    "road",
    "library",
    "vote",
]


def write_threads(count: int, path: Path) -> None:
    random = Random(1)

    def comment(number: int) -> dict[str, object]:
        text = f"I think the {' '.join(random.choices(_WORDS, k=8))} will matter to all of us."
        return {"id": number, "text": text, "likes": random.randrange(20)}

    with path.open("w") as file:
        for number in range(count):
            thread = {"thread_id": number, "title": f"Plan {number} for the town"}
            print(json.dumps(thread | {"comments": list(map(comment, range(3)))}), file=file)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True, help="a folder that does not exist yet")
    parser.add_argument("--threads", type=int, nargs="+", default=[2_000, 20_000])
    parser.add_argument("--beside", type=Path, help="a checkout of another commit")
    given = parser.parse_args()
    given.out.mkdir(parents=True)
    file, model, out = (given.out.resolve() / name for name in ("threads.jsonl", "lead", "out"))
    sample = SAMPLE / "threads-morning.jsonl"
    measured(*GISTLINE, "train", "threads", sample, "--recipe=lead", "--out", model)
    for count in given.threads:
        write_threads(count, file)
        for checkout in filter(None, (Path(__file__).parents[1], given.beside)):
            command = [*GISTLINE, "backfill", "threads", file, "--model", model, "--out", out]
            run = measured("env", "--chdir", checkout, *command)
            each = f"{run.seconds / count * 1e3:.2f} ms a thread"
            print(
                f"{checkout.name}, {count:,}: {run.seconds:.1f} s, {each}, {run.mebibytes:.0f} MiB"
            )
            shutil.rmtree(out)


if __name__ == "__main__":
    main()
