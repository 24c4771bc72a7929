"""Real engines and a real S3 server, each on loopback."""

import json
import logging
import uuid
from contextlib import contextmanager, suppress

import pytest
from distributed import LocalCluster
from pyarrow import fs

from deploy.programs import from_conda_forge, prism
from tests.support import GISTLINE, eventually, free_port, running

_KEY, _SECRET = "gistline", uuid.uuid4().hex


@pytest.fixture(scope="session", autouse=True)
def credentials():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("AWS_ACCESS_KEY_ID", _KEY)
        patch.setenv("AWS_SECRET_ACCESS_KEY", _SECRET)
        yield


@pytest.fixture(scope="session")
def s3_server(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("s3"), free_port()
    keys = [{"accessKey": _KEY, "secretKey": _SECRET}]
    user = {"name": _KEY, "credentials": keys, "actions": ["Admin", "Read", "Write", "List"]}
    (folder / "users.json").write_text(json.dumps({"identities": [user]}))
    parts = ["master.port", "volume.port", "filer.port"]
    command = [
        *(from_conda_forge("weed", "seaweedfs"), "server", f"-dir={folder}", "-s3"),
        *("-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-s3.port.iceberg=0"),
        *(f"-{part}{kind}={free_port()}" for part in parts for kind in ("", ".grpc")),
        *(f"-s3.port={port}", f"-s3.port.grpc={free_port()}", f"-s3.config={folder}/users.json"),
        *("-master.volumeSizeLimitMB=64", "-volume.max=100", "-volume.preStopSeconds=0"),
    ]
    query = f"?region=us-east-1&scheme=http&endpoint_override=127.0.0.1:{port}"

    def takes_a_file():
        with suppress(OSError):
            system, _ = fs.FileSystem.from_uri(f"s3://bucket{query}&allow_bucket_creation=true")
            system.create_dir("bucket")
            with system.open_output_stream("bucket/probe") as file:
                return file.write(b"ready")

    with running(command, folder / "log", "S3 API Server") as process:
        eventually(takes_a_file)
        yield query
        process.kill()  # It takes half a minute to stop.


@pytest.fixture
def s3(s3_server):
    """A function from a name to a URI of this test's own."""
    prefix = uuid.uuid4().hex
    return lambda name: f"s3://bucket/{prefix}/{name}{s3_server}"


@pytest.fixture
def on_prism(tmp_path):
    """Start Prism and a worker, and give the worker's process and Beam's options."""

    @contextmanager
    def start():
        port, pool, logs = free_port(), free_port(), tmp_path / uuid.uuid4().hex
        logs.mkdir()
        engine = [prism(), f"-job_port={port}", "-serve_http=false"]
        worker = [*GISTLINE, "worker", f"--port={pool}"]
        with (
            running(engine, logs / "prism.log", "Serving JobManagement"),
            running(worker, logs / "worker.log", "is ready") as process,
        ):
            runner = ["--runner=PortableRunner", f"--job_endpoint=127.0.0.1:{port}"]
            where = ["--environment_type=EXTERNAL", f"--environment_config=127.0.0.1:{pool}"]
            yield process, ["--", *runner, *where]

    return start


@pytest.fixture(scope="session")
def dask(credentials):
    quiet = {"dashboard_address": "127.0.0.1:0", "silence_logs": logging.CRITICAL}
    with LocalCluster(n_workers=3, threads_per_worker=1, host="127.0.0.1", **quiet) as cluster:
        yield cluster


@pytest.fixture
def on_dask(dask):
    return ["--", "--runner=DaskRunner", f"--dask_client_address={dask.scheduler_address}"]
