"""The errors that a user can act on. The command line prints them without a traceback."""

from collections.abc import Iterator
from contextlib import contextmanager


class GistlineError(Exception):
    """The run cannot go on. The message names the cause and what to do."""


class UsageError(GistlineError):
    """The call itself is wrong."""


class BadRecordError(GistlineError):
    """One input record is unusable. The message becomes the `reason` of its reject."""


class OtherEventError(BadRecordError):
    """A sound record of a kind that is none of ours. It is a counted skip, not a reject."""


class ServerUnavailableError(GistlineError):
    """The model server did not answer in time. No record is at fault: the work can be retried."""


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
