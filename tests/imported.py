"""What a stream imports, which takes longer than all else in its start."""

import importlib
import os
import sys

# As the command does.
os.environ.setdefault("GRPC_VERBOSITY", "NONE")
sys.modules.setdefault("apache_beam.ml.inference.model_manager", None)
for name in ("cli.main", "pipelines.drivers.stream.loop", "model_server.serving.client"):
    importlib.import_module(f"gistline.{name}")
