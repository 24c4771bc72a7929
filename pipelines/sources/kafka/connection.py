"""Connect to Kafka, and say in plain words why that failed."""

import logging
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from threading import Lock
from typing import Any, TypeVar

from kafka import errors

from gistline.pipelines.settings import Brokers
from gistline.schemas.errors import BrokerUnavailableError, GistlineError
from gistline.schemas.limits import MAX_RECORD_BYTES

log = logging.getLogger(__name__)

T = TypeVar("T")

REQUEST_MS = 10_000
PASSING = (errors.RetriableError, errors.UnknownBrokerIdError)
"""The second is raised for a broker that has just come back."""
ANY_SIZE = {
    "max_request_size": 2 * MAX_RECORD_BYTES,
    "enable_idempotence": False,
    "max_in_flight_requests_per_connection": 1,
}
"""For a producer, so that the broker's own limit decides what is too large.

A refused message would leave a gap in an idempotent producer's numbering, and fail those after it.
One request at a time keeps the order.
"""
_BOOTSTRAP_MS = 2_000
_REFUSED_LOGIN = ("SaslAuthenticationFailed", "UnsupportedSaslMechanism", "IllegalSaslState")
_TIMEOUT = re.compile("timed? ?out", re.IGNORECASE)
_one_at_a_time = Lock()
_answered: dict[str, str] = {}  # Of each list of addresses, the one that did last.
_slow_addresses: set[str] = set()  # They get more time than a closed port, which fails at once.


def connect(make_client: Callable[..., T], brokers: Brokers, **options: Any) -> T:
    """A kafka-python client. `BrokerUnavailableError` if no broker answers.

    Given several addresses, it would spend all its time on any one that is silent.
    """
    is_slow, last = brokers.addresses in _slow_addresses, _answered.get(brokers.addresses)
    with _one_at_a_time, _causes() as causes:
        for address in sorted(brokers.addresses.split(","), key=lambda own: own != last):
            with suppress(errors.KafkaError, OSError):
                client = make_client(
                    bootstrap_servers=address,
                    client_id="gistline",
                    bootstrap_timeout_ms=REQUEST_MS if is_slow else _BOOTSTRAP_MS,
                    reconnect_backoff_max_ms=2_000,
                    **_security(brokers),
                    **options,
                )
                _answered[brokers.addresses] = address
                return client
        # The last attempt may just have run out of time, after others were refused.
        cause = next((c for c in reversed(causes) if not _TIMEOUT.search(c)), "")
        if not cause:
            _slow_addresses.add(brokers.addresses)
        raise _explained(brokers, cause or "no answer in time")


def create_no_topics(client: Any) -> None:
    """kafka-python 3.0 takes `allow_auto_create_topics`, and leaves it out of its requests."""
    metadata = client._cluster if hasattr(client, "_cluster") else client._metadata
    metadata.config["allow_auto_create_topics"] = False


def patiently(attempt: Callable[[], T], wait: float) -> T:
    """The first result of `attempt` that Kafka gives within `wait` seconds."""
    give_up, has_told = time.monotonic() + wait, False
    while True:
        try:
            return attempt()
        except BrokerUnavailableError as error:
            if time.monotonic() >= give_up:
                raise GistlineError(
                    f"{error} It had {wait:g} s. Check --brokers, and whether it needs --kafka-tls "
                    "or --sasl-username; or start a local one with `make kafka`."
                ) from None
            if not has_told:
                log.info("%s Waiting up to %g s for it.", error, wait)
                has_told = True
            time.sleep(0.25)


@contextmanager
def talking_to(brokers: Brokers, purpose: str) -> Iterator[None]:
    """Turn kafka-python's errors into ours."""
    try:
        yield
    except (*PASSING, OSError) as error:
        raise BrokerUnavailableError(
            f"Kafka at {brokers.addresses} does not let us {purpose} now ({error})."
        ) from None
    except errors.KafkaError as error:
        raise GistlineError(f"Cannot {purpose} at {brokers.addresses}: {error}.") from None


def _security(brokers: Brokers) -> dict[str, Any]:
    protocol = "SSL" if brokers.tls else "PLAINTEXT"
    options: dict[str, Any] = {"security_protocol": protocol}
    if brokers.tls:
        options["ssl_context"] = brokers.tls.client_context()
    if brokers.sasl:
        options |= {
            "security_protocol": f"SASL_{protocol}",
            "sasl_mechanism": brokers.sasl.mechanism,
            "sasl_plain_username": brokers.sasl.username,
            "sasl_plain_password": brokers.sasl.password,
        }
    return options


def _explained(brokers: Brokers, cause: str) -> GistlineError:
    if brokers.sasl and any(name in cause for name in _REFUSED_LOGIN):
        return GistlineError(
            f"Kafka at {brokers.addresses} refused the login of '{brokers.sasl.username}' with "
            f"{brokers.sasl.mechanism} ({cause}). Check --sasl-username, --sasl-mechanism and "
            "the password."
        )
    if "CERTIFICATE" in cause:
        return GistlineError(
            f"TLS with Kafka at {brokers.addresses} failed ({cause}). Check --kafka-ca and "
            "--kafka-cert."
        )
    return BrokerUnavailableError(f"No Kafka broker answered at {brokers.addresses} ({cause}).")


@contextmanager
def _causes() -> Iterator[list[str]]:
    """kafka-python raises a bare timeout, and only logs why each attempt failed.

    It turns a failed handshake and a slow connection into one type, so only their text differs.
    """
    causes: list[str] = []

    def keep(record: logging.LogRecord) -> bool:
        if str(record.msg).startswith("Bootstrap connection") and isinstance(record.args, tuple):
            causes.append(str(record.args[1])[:200].rstrip("."))
        return True

    logger = logging.getLogger("kafka.net.manager")
    logger.addFilter(keep)
    try:
        yield causes
    finally:
        logger.removeFilter(keep)
