"""Fill the cache with the shipped models, for which both test workers would otherwise wait."""

from concurrent.futures import ThreadPoolExecutor

from gistline.model_server.conversion import export_parts
from gistline.model_server.engines import proven_engine, shipped_model
from gistline.schemas.inference import TASKS

if __name__ == "__main__":
    with ThreadPoolExecutor() as pool:
        parts = pool.submit(export_parts, shipped_model("threads"))
        for task in TASKS:
            proven_engine(shipped_model(task))
        parts.result()
