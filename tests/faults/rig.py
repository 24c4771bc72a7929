"""A broker, a Triton and a stream of its own, and the ways to break them."""

import resource
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress
from threading import Thread
from urllib.request import urlopen

import psutil

from gistline.pipelines.settings import Topics
from tests.faults.fragile import fragile_repository
from tests.faults.workload import Workload
from tests.support import GISTLINE, ROOT, broker_on, eventually, free_port, triton_on


class Rig(ExitStack):
    def __init__(self, folder, disk, models, random):
        super().__init__()
        self.out = (disk or folder) / "out"
        self.log = []
        self._folder, self._disk, self._models, self._random = folder, disk, models, random
        self._trap, self._hang = folder / "trap", folder / "hang"
        self._kafka_port, self._triton_port, self._metrics_port = (free_port() for _ in range(3))
        brokers = f"127.0.0.1:{self._kafka_port}"
        self.options = ["--brokers", brokers, "--server", f"127.0.0.1:{self._triton_port}"]
        self.workload = Workload(brokers, Topics(), random)

    def start(self):
        repository = fragile_repository(self._folder / "models", self._hang, self._models)
        log = self._folder / "triton.log"
        self._serve = self.enter_context(triton_on(self._triton_port, log, "--models", repository))
        self._start_broker()
        self._start_stream()

    def stop_stream(self):
        self._stream.terminate()
        assert self._stream.wait(30) == 0

    def settle(self):
        """A stream that was not killed must get over each fault by itself."""
        assert self._stream.poll() is None, "".join(self.log[-20:])
        self.workload.burst()
        titles, summaries = self._rows()
        eventually(lambda: (now := self._rows())[0] > titles and now[1] > summaries)

    def kill_stream(self, number=signal.SIGKILL):
        self._under_traffic()
        self._stream.send_signal(number)
        assert self._stream.wait(30) == (-number if number == signal.SIGKILL else 0)
        self._start_stream()

    def kill_in_commit(self, step):
        with self._trapped(step):
            self.workload.burst()

    def kill_in_upkeep(self, step):
        self._under_traffic()
        with self._trapped(step):
            compact = subprocess.Popen([*GISTLINE, "compact", self.out], stderr=subprocess.DEVNULL)
        assert compact.wait(60) == 0

    def kill_triton(self):
        self._under_traffic()
        self._kill_and_await_restart(self._triton())

    def kill_stub(self, task):
        self._under_traffic()
        (stub,) = (p for p in self._triton().children() if f"/{task}/" in " ".join(p.cmdline()))
        self._kill_and_await_restart(stub)

    def hang_triton(self):
        """Its health endpoints go on saying "ready"."""
        failures = self._metric("gistline_model_failures_total")
        self._hang.touch()
        self.workload.burst()
        eventually(lambda: self._metric("gistline_model_failures_total") > failures)
        self._hang.unlink()

    def restart_broker(self):
        self._under_traffic()
        (java,) = psutil.Process(self._broker.pid).children()
        java.kill()
        self._broker.wait()
        self._start_broker()

    def fill_disk(self):
        seen = len(self.log)
        with self._full_disk():
            self.workload.burst()
            eventually(lambda: any("Cannot write to" in line for line in self.log[seen:]))

    @contextmanager
    def _full_disk(self):
        """Without a disk of its own, the stream is forbidden to write past 200 bytes of a file."""
        if self._disk:
            with suppress(OSError), (self._disk / "ballast").open("wb", buffering=0) as ballast:
                while ballast.write(bytes(4096)):
                    pass
            yield
            (self._disk / "ballast").unlink()
        else:
            usual = resource.prlimit(self._stream.pid, resource.RLIMIT_FSIZE)
            resource.prlimit(self._stream.pid, resource.RLIMIT_FSIZE, (200, usual[1]))
            yield
            resource.prlimit(self._stream.pid, resource.RLIMIT_FSIZE, usual)

    @contextmanager
    def _trapped(self, step):
        self._trap.write_text(step)
        yield
        assert self._stream.wait(60) == -signal.SIGKILL
        self._trap.unlink()
        self._start_stream()

    def _under_traffic(self):
        self.workload.burst()
        time.sleep(self._random.uniform(0, 1.5))

    def _triton(self):
        (triton,) = psutil.Process(self._serve.pid).children()
        return triton

    def _kill_and_await_restart(self, process):
        def starts():
            return (self._folder / "triton.log").read_text().count("Triton is ready")

        before = starts()
        process.kill()
        self.workload.burst()
        eventually(lambda: starts() > before)

    def _start_broker(self):
        options = self._folder / "kafka.log", "--data", self._folder / "kafka"
        self._broker = self.enter_context(broker_on(self._kafka_port, *options))

    def _start_stream(self):
        timing = {"--refresh-interval": 0.5, "--purge-after": 10, "--archive-after": 2}
        own = {"--out": self.out, "--metrics-port": self._metrics_port, "--deadline": 6, **timing}
        command = [sys.executable, "-m", "tests.faults.trapped", self._trap, "stream"]
        command += [*self.options, *(f"{name}={value}" for name, value in own.items())]
        stream = subprocess.Popen(command, cwd=ROOT, stderr=subprocess.PIPE, text=True)
        self._stream, seen = stream, len(self.log)
        self.callback(stream.kill)
        Thread(target=lambda: [self.log.append(x) for x in stream.stderr], daemon=True).start()
        eventually(lambda: "Reading" in "".join(self.log[seen:]) or stream.poll() is not None)

    def _rows(self):
        return [self._metric(f'gistline_rows_total{{table="{t}"') for t in ("titles", "summaries")]

    def _metric(self, name):
        with urlopen(f"http://127.0.0.1:{self._metrics_port}/metrics") as page:
            lines = page.read().decode().splitlines()
        return sum(float(line.split()[-1]) for line in lines if line.startswith(name))
