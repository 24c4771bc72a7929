"""Run a real, empty Apache Kafka broker on loopback, in the foreground: `make kafka PORT=9092`.

It needs Java 17 or later, and Maven the first time. Its data goes when it stops, unless it is
given --data.
"""

import argparse
import fcntl
import hashlib
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

HOST = "127.0.0.1"
POM = Path(__file__).with_name("pom.xml")
COPY_GOAL = "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies"
CLUSTER_ID = "gistline-local-broker0"
PROTOCOLS = ("PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL")

PROPERTIES = """\
process.roles=broker,controller
node.id=1
listeners={listeners},CONTROLLER://{host}:{controller_port}
advertised.listeners={listeners}
controller.listener.names=CONTROLLER
listener.security.protocol.map=CONTROLLER:PLAINTEXT,{protocols}
controller.quorum.voters=1@{host}:{controller_port}
log.dirs={data}
num.partitions=3
# By default a record stamped over a week ago is deleted at the next check, read or not.
log.retention.ms=-1
offsets.topic.replication.factor=1
offsets.topic.num.partitions=3
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
transaction.state.log.num.partitions=3
group.initial.rebalance.delay.ms=0
# After a kill, the broker must wait this long before it may register again.
broker.session.timeout.ms=3000
broker.heartbeat.interval.ms=500
"""


def require(program: str, what: str) -> str:
    return shutil.which(program) or sys.exit(
        f"The local broker needs {what}, and `{program}` is not on PATH. On Debian or Ubuntu: "
        "apt-get install default-jre-headless maven"
    )


def fetch_jars() -> Path:
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "gistline"
    cache = Path(os.environ.get("GISTLINE_CACHE") or home).absolute()
    jars = cache / f"kafka-{hashlib.sha256(POM.read_bytes()).hexdigest()[:12]}"
    if jars.exists():
        return jars
    maven = require("mvn", "Maven")
    cache.mkdir(parents=True, exist_ok=True)
    with jars.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # Two Mavens would trip over each other's downloads.
        if not jars.exists():
            print("Fetching Kafka's jars with Maven. This happens once.", file=sys.stderr)
            with tempfile.TemporaryDirectory(dir=cache) as folder:
                staged = Path(folder, "jars")
                goal = [COPY_GOAL, f"-DoutputDirectory={staged}"]
                run([maven, "-q", "-B", "-f", str(POM), *goal], "Maven could not fetch Kafka")
                staged.rename(jars)
    return jars


def run(command: list[str], failure: str) -> None:
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode:
        sys.exit(f"{failure}:\n{(result.stdout + result.stderr)[:1000]}")


def claim_port(port: int) -> int:
    """The port, checked to be free; for 0, any free one."""
    try:
        with socket.create_server((HOST, port)) as probe:
            return int(probe.getsockname()[1])
    except (OSError, OverflowError) as error:
        sys.exit(f"Cannot listen on {HOST}:{port}: {error}. Choose another with PORT=N.")


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, default=9092)
    parser.add_argument("--data", type=Path, help="keep the topics in this folder")
    parser.add_argument(
        "--listener", action="append", default=[], metavar="PROTOCOL:PORT", help="such as SSL:9093"
    )
    parser.add_argument("--set", action="append", default=[], metavar="PROPERTY=VALUE")
    options = parser.parse_args()
    port = claim_port(options.port)
    listeners = [f"PLAINTEXT:{port}", *options.listener]
    java = [require("java", "Java 17 or later"), "-Xmx1g", "-cp", str(fetch_jars() / "*")]
    java += ["-Djava.net.preferIPv4Stack=true", "-Dorg.slf4j.simpleLogger.defaultLogLevel=error"]

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    with tempfile.TemporaryDirectory(prefix="gistline-kafka-") as folder:
        config = Path(folder, "server.properties")
        properties = PROPERTIES.format(
            host=HOST,
            listeners=",".join(entry.replace(":", f"://{HOST}:") for entry in listeners),
            protocols=",".join(f"{name}:{name}" for name in PROTOCOLS),
            controller_port=claim_port(0),
            data=(options.data or Path(folder, "data")).absolute(),
        )
        config.write_text(properties + "\n".join(options.set))
        storage = ["kafka.tools.StorageTool", "format", "-g", "-t", CLUSTER_ID, "-c", str(config)]
        run(java + storage, "Kafka could not format its storage (is Java 17 or later?)")
        broker = subprocess.Popen([*java, "kafka.Kafka", str(config)])
        try:
            while broker.poll() is None and not is_listening(port):
                time.sleep(0.2)
            if broker.poll() is None:
                print(f"Kafka is ready. Use it with --brokers {HOST}:{port}", file=sys.stderr)
            sys.exit(f"Kafka stopped with status {broker.wait()}.")
        finally:
            broker.kill()  # What it has confirmed is with the system already.
            broker.wait()


if __name__ == "__main__":
    with suppress(KeyboardInterrupt):
        main()
