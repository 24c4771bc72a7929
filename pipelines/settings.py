"""The drivers' settings. This imports nothing heavy, so `gistline --help` can read the defaults."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

from pipelines.freshness import Timing
from schemas.limits import DEFAULT_MAX_WORDS

if TYPE_CHECKING:
    from model_server.serving.tls import Tls


def is_uri(address: str) -> bool:
    return bool(re.match(r"[a-z][a-z0-9+]+://", address))


@dataclass(frozen=True)
class Settings:
    out: Path
    server: str | None = None
    """Triton's gRPC address. Without it the models run in process."""
    server_tls: "Tls | None" = None
    models: tuple[Path, ...] = ()
    """Model folders to run in process, in place of the shipped ones."""
    repository: Path | None = None
    """Without a server, run this repository's live versions in process."""
    keep_text: bool | None = None
    """Keep issues' bodies for refits. False also removes those that were kept."""
    max_words: int = DEFAULT_MAX_WORDS
    method: Literal["abstractive", "extractive"] | None = None
    """How to summarize. None for the model's default."""
    blocked_words: Path | None = None
    """A file of words. A comment that holds one is kept out of summaries."""
    timing: Timing = field(default_factory=Timing)
    mapping: tuple[str, ...] = ()
    """The rules of a `schemas.mapping.FieldMapping`, for Kafka's records."""
    quality: Literal["fast", "balanced", "best"] = "balanced"
    """Of titles."""
    only_poor_titles: bool = False
    wait: float = 60.0
    """Seconds to wait at the start for the broker and the model server."""
    deadline: float = 300.0
    """Seconds that one call to the model server may take."""
    beam_arguments: tuple[str, ...] = ()
    out_uri: str | None = None
    """Stands in for `out` if the folder is in object storage."""
    shards: int | None = None
    """Into how many parts a cluster's work is divided."""


@dataclass(frozen=True)
class Hints:
    """What the user says about files that do not say it themselves."""

    mapping: tuple[str, ...] = ()
    project: str | None = None
    dates: Literal["day-first", "month-first"] | None = None


class Topics(NamedTuple):
    issues: str = "issues"
    comments: str = "comments"


@dataclass(frozen=True)
class Sasl:
    mechanism: str
    username: str
    password: str = field(repr=False)


@dataclass(frozen=True)
class Brokers:
    addresses: str
    """Comma-separated."""
    tls: "Tls | None" = None
    sasl: Sasl | None = None


@dataclass(frozen=True)
class Subscription:
    """What a stream reads."""

    topics: Topics = field(default_factory=Topics)
    start: Literal["beginning", "end"] | int = "beginning"
    """Where to start in a topic that is new to the folder. A time is in microseconds."""
    until_caught_up: bool = False
    accept_new_cluster: bool = False
    share: tuple[int, int] = (0, 1)
    """Only the partitions whose number leaves the first as its remainder by the second."""


@dataclass(frozen=True)
class Outlets:
    """What a stream tells others, besides its tables."""

    group: str | None = "gistline"
    """The consumer group to which the offsets are mirrored."""
    topic: str | None = None
    """Where new rows are published."""
    metrics_host: str = "127.0.0.1"
    metrics_port: int | None = None
    unhealthy_after: float = 60.0
