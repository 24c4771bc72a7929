"""What this process has to run a model on."""

import os
from typing import Any


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def gpus() -> int:
    import ctranslate2

    return int(ctranslate2.get_cuda_device_count())


def device_options() -> dict[str, Any]:
    """CTranslate2's: half precision on CUDA if there is a device, or else int8 on each core."""
    import ctranslate2

    if not gpus():
        return {"compute_type": "int8", "inter_threads": cores(), "intra_threads": 1}
    has_halves = "float16" in ctranslate2.get_supported_compute_types("cuda")
    precision = "float16" if has_halves else "float32"
    return {"device": "cuda", "device_index": list(range(gpus())), "compute_type": precision}
