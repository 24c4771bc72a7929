"""The errors that a user can act on. The command line prints them without a traceback."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

from gistline.schemas.limits import MAX_NESTING, MAX_RECORD_BYTES

Cause = Literal[
    "invalid JSON",
    "invalid file",
    "invalid UTF-8",
    "too large",
    "too deep",
    "unknown type",
    "model failed",
    "model crashed",
    "records lost",
    "invalid field",
]
"""The few kinds of reject that are counted apart."""


class GistlineError(Exception):
    """The run cannot go on. The message names the cause and what to do."""


class UsageError(GistlineError):
    """The call itself is wrong."""


class BadRecordError(GistlineError):
    """One input record is unusable. The message becomes the `reason` of its reject."""

    def __init__(self, reason: str, cause: Cause = "invalid field") -> None:
        super().__init__(reason)
        self.cause = cause


class RecordTooLargeError(BadRecordError):
    def __init__(
        self, reason: str = f"too large: over the limit of {MAX_RECORD_BYTES:,} bytes"
    ) -> None:
        super().__init__(reason, "too large")


class RecordTooDeepError(BadRecordError):
    def __init__(
        self, reason: str = f"nested too deeply: over the limit of {MAX_NESTING} levels"
    ) -> None:
        super().__init__(reason, "too deep")


class OtherEventError(BadRecordError):
    """A sound record of a kind that is none of ours. It is a counted skip, not a reject."""


class ServerUnavailableError(GistlineError):
    """The model server did not answer in time. No record is at fault: the work can be retried."""


class DeadlineError(ServerUnavailableError):
    """The call took too long, and may still be in the server's queue."""


class ModelCrashError(ServerUnavailableError):
    """The model's process died. One of the records that it was given may be the cause."""


class BrokerUnavailableError(GistlineError):
    """Kafka did not answer. The work can be retried."""


class WriteError(GistlineError):
    """The output folder's disk is full or failing. Nothing was changed: the work can be retried."""


def refuse_newer_format(place: object, found: int, known: int) -> None:
    """Stop at a table, state or model that a later release wrote."""
    if found > known:
        raise GistlineError(
            f"{place} has format version {found}, and this release reads up to {known}. "
            "Upgrade Gistline."
        )


def first_sentence(error: Exception) -> str:
    """The start of a library's error message, to quote inside one of ours."""
    line = (str(error).strip() or type(error).__name__).splitlines()[0]
    return line.split(". ")[0].rstrip(".")[:240]


@contextmanager
def listening(host: str, port: int, option: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = (error.strerror or str(error)).split(" (")[0]
        raise GistlineError(
            f"Cannot listen on {host}:{port}: {cause}. Choose another {option}."
        ) from None
