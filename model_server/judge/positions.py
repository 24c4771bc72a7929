"""DeBERTa's table of relative positions: a row for each near distance, and shared rows beyond."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def distance_rows(length: int, config: Any) -> NDArray[np.int64]:
    """The table's row for each distance from `1 - length` to `length - 1`."""
    distances, exact = np.arange(1 - length, length), config.position_buckets // 2
    far = np.maximum(np.abs(distances), exact)
    spread = np.log(far / exact) / np.log((config.max_position_embeddings - 1) / exact)
    buckets = np.minimum(np.abs(distances), exact) + np.ceil(spread * (exact - 1))
    rows: NDArray[np.int64] = (np.sign(distances) * buckets).astype(np.int64)
    return rows + int(config.position_buckets)
