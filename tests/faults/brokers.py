"""Three brokers with replicated topics, and the ways to break them.

Broker 1 is also the controller. One partition lives on brokers 2 and 3 alone, so that it can lose
its leader, or its log, while the others go on.
"""

import signal
from contextlib import ExitStack, closing, contextmanager, suppress

import psutil
from kafka import KafkaAdminClient, TopicPartition, errors

from gistline.pipelines.settings import Topics
from tests.support import broker_on, eventually, free_port

FRAGILE = TopicPartition(Topics().issues, 3)
_NODES = (1, 2, 3)
_PREFERRED, _UNCLEAN = 0, 1


class Brokers(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self._folder, self._controller = folder, f"127.0.0.1:{free_port()}"
        self._ports = {node: free_port() for node in _NODES}
        self._launchers = {}
        self.first = f"127.0.0.1:{self._ports[1]}"
        self.addresses = ",".join(f"127.0.0.1:{port}" for port in self._ports.values())

    def start(self):
        for node in _NODES:
            self._start(node)
        replicas = {0: [1, 2, 3], 1: [2, 3, 1], 2: [3, 1, 2], 3: [2, 3, 1]}
        layout = {name: {"assignments": replicas} for name in Topics()}
        self._ask(lambda admin: admin.create_topics(layout))
        self._ask(lambda admin: admin.alter_partition_reassignments({FRAGILE: [2, 3]}))
        eventually(lambda: self._partitions()[FRAGILE]["replica_nodes"] == [2, 3])
        self.await_replicas()

    def kill_and_restart(self, node):
        self._java(node).kill()
        self._launchers[node].wait()
        self._start(node)
        self.await_replicas()

    def change_leader(self, partition, random):
        now = self._partitions()[partition]
        leader = random.choice([n for n in now["replica_nodes"] if n != now["leader_id"]])
        order = sorted(now["replica_nodes"], key=lambda node: node != leader)
        self._ask(lambda admin: admin.alter_partition_reassignments({partition: order}))
        self._elect(_PREFERRED, partition, leader)

    def freeze(self, node):
        """It stays silent with its sockets open, until the others give up on it."""
        self._java(node).send_signal(signal.SIGSTOP)
        eventually(lambda: not any(p["leader_id"] == node for p in self._partitions().values()))
        eventually(lambda: node not in self._partitions()[Topics().issues, 0]["isr_nodes"])

    def thaw(self, node):
        self._java(node).send_signal(signal.SIGCONT)

    @contextmanager
    def without_a_leader(self):
        self.freeze(3)
        self.freeze(2)
        assert self._partitions()[FRAGILE]["leader_id"] == -1
        yield
        self.thaw(2)
        self.thaw(3)
        self.await_replicas()

    def elect_unclean(self):
        """Broker 3 has been frozen. It becomes the leader, without what only broker 2 has."""
        self.freeze(2)
        self.thaw(3)
        self._elect(_UNCLEAN, FRAGILE, 3)

    def await_replicas(self):
        def are_in_step():
            found = self._partitions().values()
            return all(
                p["leader_id"] > 0 and {*p["isr_nodes"]} == {*p["replica_nodes"]} for p in found
            )

        eventually(are_in_step, 180)

    def _elect(self, kind, partition, leader):
        def has_won():
            wanted = {partition.topic: [partition.partition]}
            self._ask(lambda admin: admin.elect_leaders(kind, wanted, raise_errors=False))
            return self._partitions()[partition]["leader_id"] == leader

        eventually(has_won)

    def _partitions(self):
        def described(admin):
            topics = admin.describe_topics(list(Topics()))
            if any(topic["error_code"] for topic in topics):
                raise errors.UnknownTopicOrPartitionError
            return {(t["name"], p["partition_index"]): p for t in topics for p in t["partitions"]}

        return self._ask(described)

    def _ask(self, question):
        """Only broker 1 is sure to be awake, and to know what happened while others slept."""

        def attempt():
            options = {"bootstrap_servers": self.first, "request_timeout_ms": 1_500}
            with (
                suppress(errors.KafkaError),
                closing(KafkaAdminClient(**options)) as admin,
            ):
                admin._manager.least_loaded_node = lambda: 1
                admin._manager.config["socket_connection_setup_timeout_ms"] = 500
                try:
                    return [question(admin)]
                except errors.TopicAlreadyExistsError:
                    return [None]

        return eventually(attempt)[0]

    def _java(self, node):
        (java,) = psutil.Process(self._launchers[node].pid).children()
        return java

    def _start(self, node):
        port = self._ports[node]
        controller = f",CONTROLLER://{self._controller}" if node == 1 else ""
        settings = {
            "node.id": node,
            "process.roles": "broker,controller" if controller else "broker",
            "listeners": f"PLAINTEXT://127.0.0.1:{port}{controller}",
            "controller.quorum.voters": f"1@{self._controller}",
            "offsets.topic.replication.factor": 3,
            "auto.leader.rebalance.enable": "false",
        }
        options = [f"--set={name}={value}" for name, value in settings.items()]
        options += ["--data", self._folder / f"kafka-{node}"]
        log = self._folder / f"kafka-{node}.log"
        self._launchers[node] = self.enter_context(broker_on(port, log, *options))
