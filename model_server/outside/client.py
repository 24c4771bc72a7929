"""Call an OpenAI-compatible server for drafts, with deadlines, retries and a bound on calls."""

import asyncio
import hashlib
import logging
import math
import time
from collections.abc import Sequence
from functools import cache
from threading import Lock, Thread
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

import openai
from cachetools import LRUCache

from gistline.model_server.outside.prompt import MAX_TOKENS, Chat, draft_in, messages_for
from gistline.schemas.errors import UsageError, first_sentence
from gistline.schemas.inference import Task, Wanted

log = logging.getLogger(__name__)

_RETRIES = 2
_REMEMBERED = 50_000  # Drafts: about 25 MB.
_MAX_BYTES = 100_000
_STRIKES = 3  # Failures in a row. One alone may be its comment's doing.
_FIRST_REST, _LONGEST_REST = 30.0, 600.0
_BAD_ANSWER_SECONDS = 3600.0  # At temperature 0 the same call would fare no better soon.
_OF_ONE_CALL = (400, 413, 422)
_CAUSES = {
    401: "refused the key",
    403: "refused the key",
    404: "has no such model or path",
    429: "was too busy",
}
_HEADERS = {"host", "accept", "content-type", "content-length", "user-agent"}


class Draft(NamedTuple):
    text: str | None
    problem: str | None = None
    """Completes "the server ...". It goes into rows, so it holds nothing that the server said."""
    expires_at: float = math.inf


class WriterClient:
    """Any thread may call it. Its state lives on one event loop, whose calls can be cut short."""

    def __init__(self, url: str, key: str | None, model: str, deadline: float, calls: int) -> None:
        parts = urlsplit(url)
        self._address = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
        self._query = parts.query
        self._key = key
        self._model = model
        self._deadline = deadline
        self._slots = asyncio.Semaphore(calls)
        self._drafts: LRUCache[bytes, Draft] = LRUCache(_REMEMBERED)
        self._strikes = 0
        self._rest_seconds = 0.0
        self._rest = Draft(None, expires_at=-math.inf)
        self._told: set[str] = set()
        login = unquote(parts.username or ""), unquote(parts.password or "")
        try:
            self._http = openai.DefaultAsyncHttpxClient(
                auth=login if any(login) else None,
                follow_redirects=False,  # Comments go to the server that was named, or nowhere.
                event_hooks={"request": [self._prepare]},
            )
            self._completions = openai.AsyncOpenAI(
                base_url=self._address,
                api_key="none",  # Or it would read OPENAI_API_KEY. `_prepare` sets ours.
                timeout=deadline,
                max_retries=_RETRIES,
                http_client=self._http,
            ).chat.completions.with_streaming_response
        except Exception as error:  # A host or a proxy that the HTTP library does not accept.
            raise UsageError(f"Cannot call {self._address}: {first_sentence(error)}.") from None
        if self._query:  # The HTTP library logs each URL in full.
            logging.getLogger("httpx2").addFilter(_shows_no_query)
        self._loop = asyncio.new_event_loop()
        Thread(target=self._loop.run_forever, name="writer", daemon=True).start()

    def draft(self, wanted: Sequence[Wanted], task: Task = "threads") -> list[Draft]:
        """One draft each. No failure of the server raises."""
        chats = [messages_for(one, task) for one in wanted]
        work = asyncio.run_coroutine_threadsafe(self._draft_all(chats), self._loop)
        try:
            return work.result()
        finally:
            work.cancel()  # After an interrupt.

    async def _draft_all(self, chats: Sequence[Chat]) -> list[Draft]:
        keys = [hashlib.sha256(repr(chat).encode()) for chat in chats]
        distinct = {key.digest(): chat for key, chat in zip(keys, chats, strict=True)}
        drafts = await asyncio.gather(*map(self._draft, distinct, distinct.values()))
        by_key = dict(zip(distinct, drafts, strict=True))
        return [by_key[key.digest()] for key in keys]

    async def _draft(self, key: bytes, chat: Chat) -> Draft:
        if known := self._known(key):
            return known
        async with self._slots:
            if known := self._known(key):  # The server may have failed while this waited.
                return known
            self._drafts[key] = draft = await self._call(chat)
            return draft

    def _known(self, key: bytes) -> Draft | None:
        known, now = (self._drafts.get(key), self._rest), time.monotonic()
        return next((draft for draft in known if draft and now < draft.expires_at), None)

    async def _call(self, chat: Chat) -> Draft:
        try:
            # The client's own timeout is for each read of each attempt, and so bounds nothing.
            async with asyncio.timeout(self._deadline):
                text = draft_in(await self._complete(chat))
        except (TimeoutError, openai.APITimeoutError):
            return self._failed("was too slow")
        except openai.APIStatusError as error:
            status = error.status_code
            if status in _OF_ONE_CALL:
                return self._answered(None, f"refused the request (HTTP {status})")
            return self._failed(f"{_CAUSES.get(status, 'failed')} (HTTP {status})")
        except Exception:  # A body that breaks off raises the HTTP library's own errors.
            return self._failed("could not be reached")
        return self._answered(text, "gave an unusable answer")

    async def _complete(self, chat: Chat) -> bytes:
        body = b""
        async with self._completions.create(
            model=self._model, messages=chat, temperature=0, max_tokens=MAX_TOKENS
        ) as response:
            async for part in response.iter_bytes():
                body += part
                if len(body) > _MAX_BYTES:
                    return b""
        return body

    async def _prepare(self, request: Any) -> None:
        """The client adds headers from OPENAI_* variables, which are meant for another server."""
        own = _HEADERS | ({"authorization"} if self._http.auth else set())
        for name in {*request.headers} - own:
            if not name.startswith("x-stainless-"):  # The client reads some of these back.
                del request.headers[name]
        if self._key:
            request.headers["authorization"] = f"Bearer {self._key}"
        if self._query:
            request.url = request.url.copy_with(query=self._query.encode())

    def _answered(self, text: str | None, problem: str) -> Draft:
        if self._rest_seconds:
            log.info("The writer at %s answers again.", self._address, extra={"event": "writer_up"})
            self._told.clear()
        self._strikes, self._rest_seconds = 0, 0.0
        self._rest = Draft(None, expires_at=-math.inf)
        return Draft(text) if text else self._without_text(problem, _BAD_ANSWER_SECONDS)

    def _failed(self, problem: str) -> Draft:
        """Rest a server that keeps failing, or each thread would wait for its own deadlines."""
        self._strikes += 1
        if self._strikes >= _STRIKES and time.monotonic() >= self._rest.expires_at:
            self._rest_seconds = min(2 * self._rest_seconds or _FIRST_REST, _LONGEST_REST)
            self._rest = self._without_text(problem, self._rest_seconds)
        return self._without_text(problem, _FIRST_REST)

    def _without_text(self, problem: str, seconds: float) -> Draft:
        if problem not in self._told:
            self._told.add(problem)
            message = "The writer at %s %s. The shipped writer stands in where it fails."
            log.warning(message, self._address, problem, extra={"event": "writer_failed"})
        return Draft(None, problem, time.monotonic() + seconds)


def _shows_no_query(record: logging.LogRecord) -> bool:
    return "chat/completions?" not in record.getMessage()


_clients, _connecting = cache(WriterClient), Lock()


def connect(url: str, key: str | None, model: str, deadline: float, calls: int) -> WriterClient:
    """The process's one client for a writer, so that all threads share its bound and its drafts."""
    with _connecting:
        return _clients(url, key, model, deadline, calls)
