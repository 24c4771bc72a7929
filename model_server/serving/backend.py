"""The model that Triton's Python backend runs. Only Triton can import this module."""

from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import triton_python_backend_utils as pb_utils

from model_server.engines import Engine


class TritonPythonModel:
    def initialize(self, args: dict[str, str]) -> None:
        self._engine = Engine(Path(args["model_repository"]) / args["model_version"])

    def execute(self, requests: list[Any]) -> list[Any]:
        """Answer all the requests that dynamic batching merged in one call to the engine."""
        inputs = [pb_utils.get_input_tensor_by_name(r, "REQUEST").as_numpy() for r in requests]
        replies = iter(self._engine.answer([item for batch in inputs for item in batch.ravel()]))
        outputs = [np.array(list(islice(replies, batch.size)), dtype=object) for batch in inputs]
        return [
            pb_utils.InferenceResponse([pb_utils.Tensor("REPLY", output.reshape(-1, 1))])
            for output in outputs
        ]
