"""`python -m tests.faults.trapped TRAP ARGUMENT...` is `gistline`, but dies at the step in TRAP."""

import os
import signal
import sys
from contextlib import suppress
from pathlib import Path

COMMIT_STEPS = ["state changed", "file written", "files synced", "committed", "file renamed"]
UPKEEP_STEPS = ["merge staged", "merge committed", "merge renamed", "old file removed", "scrubbed"]
UPGRADE_STEPS = ["outbox upgraded", "upgrade staged", "file upgraded"]


def set_traps(trap):
    from gistline.pipelines.storage import compaction
    from gistline.pipelines.storage.commit import FolderWriter
    from gistline.pipelines.storage.state.outbox import Outbox
    from gistline.pipelines.storage.tables import upgrade

    commit = {"rows": False, "merge": False}

    def reach(step, applies=True):
        with suppress(FileNotFoundError):
            if applies and trap.read_text() == step:
                os.kill(os.getpid(), signal.SIGKILL)

    def after(owner, name, then):
        function = getattr(owner, name)

        def trapped(*arguments, **options):
            result = function(*arguments, **options)
            then(arguments[0])
            return result

        setattr(owner, name, trapped)

    def either(of_rows, of_merge, applies=True):
        reach(of_rows, applies and commit["rows"])
        reach(of_merge, applies and commit["merge"])

    stage_all = FolderWriter._stage_all

    def staging(folder, rows, staged):
        commit.update(rows=bool(rows), merge=bool(staged))
        reach("state changed", rows)
        stage_all(folder, rows, staged)
        either("files synced", "merge staged")

    FolderWriter._stage_all = staging
    after(FolderWriter, "_stage", lambda _: reach("file written", commit["rows"]))
    after(FolderWriter, "_finish_state", lambda _: either("committed", "merge committed"))
    after(Path, "rename", lambda p: either("file renamed", "merge renamed", "staging" in p.parts))
    after(Path, "unlink", lambda path: reach("old file removed", path.suffix == ".parquet"))
    after(Path, "rename", lambda path: reach("file upgraded", path.name.startswith("upgraded")))
    after(upgrade, "write_batches", lambda _: reach("upgrade staged"))
    after(Outbox, "upgrade", lambda _: reach("outbox upgraded"))
    after(compaction, "scrub", lambda _: reach("scrubbed"))


if __name__ == "__main__":
    from gistline.cli.main import main

    set_traps(Path(sys.argv.pop(1)))
    main()
