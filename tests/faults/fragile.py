"""Models that crash on one word, or hang while a file exists. Triton imports this too."""

import os
import signal
import time
from pathlib import Path

from gistline.model_server.engines import Engine
from gistline.model_server.manifest import Manifest
from gistline.model_server.versions import seed_repository

CRASH = "zzcrashzz"


def make_fragile(hang_file):
    answer = Engine.answer

    def fragile(engine, requests):
        if any(CRASH.encode() in request for request in requests):
            os.kill(os.getpid(), signal.SIGSEGV)
        while Path(hang_file).exists():
            time.sleep(0.1)
        return answer(engine, requests)

    Engine.answer = fragile


def lead_model(folder, task="titles"):
    """It takes the first words that it is given, and so loads and answers at once."""
    folder.mkdir()
    Manifest(task=task, name="lead", recipe="lead", design={"method": "lead"}).write(folder)
    return folder


def fragile_repository(folder, hang_file, models=()):
    seed_repository(folder, models)
    for entry in folder.glob("*/1/model.py"):
        with entry.open("a") as file:
            file.write(f"import runpy\nrunpy.run_path({__file__!r})['make_fragile']")
            file.write(f"({str(hang_file)!r})\n")
    return folder
