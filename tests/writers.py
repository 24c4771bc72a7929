"""Stand-ins for an OpenAI-compatible server, and for a thread model that wants drafts."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from gistline.schemas.inference import ThreadReply, ThreadRequest, Wanted


class Call(NamedTuple):
    path: str
    headers: dict[str, str]
    body: dict

    @property
    def data(self):
        return json.loads(self.body["messages"][-1]["content"])


def completion(content, finish_reason="stop"):
    choice = {"message": {"role": "assistant", "content": content}, "finish_reason": finish_reason}
    return json.dumps({"choices": [choice]}).encode()


def echo(call):
    return 200, completion(call.data["comment"])


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        call = Call(self.path, {k.lower(): v for k, v in self.headers.items()}, body)
        self.server.calls.append(call)
        status, parts = self.server.respond(call)
        with suppress(OSError):  # The client may have given up.
            self.send_response(status)
            self.send_header("content-type", "application/json")
            self.send_header("retry-after-ms", "10")
            self.send_header("location", "/elsewhere")
            self.end_headers()
            for part in [parts] if isinstance(parts, bytes) else parts:
                self.wfile.write(part)

    def log_message(self, *_):
        pass


@contextmanager
def mock_writer():
    """Set its `respond`, from a call to a status and a body, and read its `calls`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.calls, server.respond = [], echo
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def wanting_model(requests):
    """It wants a draft of every comment, and its summary is the drafts, as JSON."""
    return [
        _reply(ThreadRequest.model_validate_json(r)).model_dump_json().encode() for r in requests
    ]


def _reply(request):
    wanted = [
        Wanted(comment_id=c.id, headline=request.title or "", text=c.text, language="en")
        for c in request.comments
        if c.id not in request.drafts
    ]
    if wanted:
        return ThreadReply(status="unfinished", wanted=wanted)
    reason = None if all(request.drafts.values()) else "fell back"
    return ThreadReply(summary=json.dumps(request.drafts), reason=reason)
