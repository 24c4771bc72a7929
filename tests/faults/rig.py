"""Brokers, a Triton and a stream of its own, and the ways to break them."""

import os
import resource
import signal
import time
from contextlib import ExitStack, contextmanager, suppress
from urllib.request import urlopen

import psutil
from kafka import TopicPartition

from gistline.pipelines.settings import Topics
from tests.faults.brokers import FRAGILE, Brokers
from tests.faults.fragile import fragile_repository
from tests.faults.workload import Workload
from tests.forked import start_command
from tests.support import current, eventually, free_port, triton_on


class Rig(ExitStack):
    def __init__(self, folder, disk, models, random):
        super().__init__()
        self.out = (disk or folder) / "out"
        self.log = []
        self._stream = None
        self._folder, self._disk, self._models, self._random = folder, disk, models, random
        self._trap, self._hang = folder / "trap", folder / "hang"
        self._triton_port, self._metrics_port = free_port(), free_port()
        self._brokers = self.enter_context(Brokers(folder))
        server = f"127.0.0.1:{self._triton_port}"
        self.options = ["--brokers", self._brokers.addresses, "--server", server]
        self.workload = Workload(self._brokers.first, Topics(), random)

    def start(self):
        repository = fragile_repository(self._folder / "models", self._hang, self._models)
        log = self._folder / "triton.log"
        self._serve = self.enter_context(triton_on(self._triton_port, log, "--models", repository))
        self._brokers.start()
        self.callback(lambda: self._stream and self._stream.kill())
        self._start_stream()
        self.callback(self.workload.close)

    def stop_stream(self, number=signal.SIGTERM):
        os.kill(self._stream.pid, number)
        self._await_exit(-number if number == signal.SIGKILL else 0)

    def settle(self, tables=("titles", "summaries")):
        """A stream that was not killed must get over each fault by itself."""
        assert self._stream.is_alive(), "".join(self.log[-20:])
        before = {table: self._rows(table) for table in tables}
        self.workload.burst()
        eventually(lambda: all(self._rows(table) > before[table] for table in tables))

    def kill_stream(self, number=signal.SIGKILL):
        self._under_traffic()
        self.stop_stream(number)
        self._start_stream()

    def kill_in_commit(self, step):
        with self._trapped(step):
            self.workload.burst()

    def kill_in_upkeep(self, step):
        self._under_traffic()
        with self._trapped(step):
            compact = start_command(["compact", self.out], [])
        compact.join(60)
        assert compact.exitcode == 0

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
        self._brokers.kill_and_restart(self._random.choice([1, 2, 3]))

    def change_leader(self):
        self._under_traffic()
        partition = TopicPartition(self._random.choice(Topics()), self._random.randrange(2))
        self._brokers.change_leader(partition, self._random)

    def lose_leader(self):
        """The other partitions go on, also for a stream that starts meanwhile."""
        seen = len(self.log)
        with self._brokers.without_a_leader():
            eventually(lambda: f"for {FRAGILE.topic}[3]" in "".join(self.log[seen:]))
            self.settle()
            self.stop_stream(signal.SIGKILL)
            self._start_stream()
            self.settle(["titles"])
        self.workload.send_apart(FRAGILE, 2)

    def elect_unclean(self, is_stream_away):
        """Records that were read are cut from the log, and it grows past them."""
        self._brokers.freeze(3)
        cut, end = self.workload.send_apart(FRAGILE, 3)
        eventually(lambda: cut <= current(self.out, "titles").keys())
        self.workload.cut |= cut
        self.workload.losses.append(f"{FRAGILE.topic}[{FRAGILE.partition}]@{end}")
        if is_stream_away:
            self.stop_stream(signal.SIGKILL)
        self._brokers.elect_unclean()
        later, later_end = self.workload.send_apart(FRAGILE, 5)
        assert later_end == end + 2, (end, later_end)
        self._brokers.thaw(2)  # Any sooner, and broker 3 might still fetch from it.
        self._brokers.await_replicas()
        if is_stream_away:
            self._start_stream()
        eventually(lambda: later <= current(self.out, "titles").keys())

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
        self._await_exit(-signal.SIGKILL)
        self._trap.unlink()
        self._start_stream()

    def _await_exit(self, status):
        self._stream.join(60)
        assert self._stream.exitcode == status, "".join(self.log[-20:])

    def _under_traffic(self):
        self.workload.burst()
        time.sleep(self._random.uniform(0, 1))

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

    def _start_stream(self):
        timing = {"--refresh-interval": 0.5, "--purge-after": 10, "--archive-after": 2}
        own = {"--out": self.out, "--metrics-port": self._metrics_port, "--deadline": 6, **timing}
        options = [*self.options, *(f"{name}={value}" for name, value in own.items())]
        seen = len(self.log)
        self._stream = start_command(["stream", *options], self.log, self._trap)
        eventually(lambda: "Reading" in "".join(self.log[seen:]) or not self._stream.is_alive())

    def _rows(self, table):
        return self._metric(f'gistline_rows_total{{table="{table}"')

    def _metric(self, name):
        with urlopen(f"http://127.0.0.1:{self._metrics_port}/metrics") as page:
            lines = page.read().decode().splitlines()
        return sum(float(line.split()[-1]) for line in lines if line.startswith(name))
