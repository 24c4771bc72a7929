"""What a stream imports, which takes longer than all else in its start."""

import importlib
import sys

sys.modules.setdefault("apache_beam.ml.inference.model_manager", None)  # As the command does.
for name in ("cli.main", "pipelines.drivers.stream.loop", "model_server.serving.client"):
    importlib.import_module(f"gistline.{name}")
