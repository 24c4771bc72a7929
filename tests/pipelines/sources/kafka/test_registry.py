"""Avro and JSON Schema on a real broker. The registry is a small stand-in for its REST API."""

import base64
import io
import json
import ssl
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import fastavro
import pytest
import trustme

from gistline.model_server.serving.tls import Tls
from gistline.pipelines.core.parsing import Chunk, parse_chunk
from gistline.pipelines.core.record import Record
from gistline.pipelines.settings import REGISTRY_VARIABLE, Registry
from gistline.pipelines.sources.kafka.connection import patiently
from gistline.pipelines.sources.kafka.registry import Schemas
from gistline.schemas.errors import GistlineError
from tests.faults.fragile import lead_model
from tests.pipelines.sources.kafka.reading import source_of
from tests.support import BODY, OTHER_BODY, current, eventually, run


def record(name, **types):
    fields = [{"name": key, "type": kind} for key, kind in types.items()]
    return {"type": "record", "name": name, "fields": fields}


TIME = {"type": "long", "logicalType": "timestamp-micros"}
ROW = record("Row", id="long", body=["null", "string"], created_at=TIME)
KEY, CHAIN = record("Key", id="long"), record("Chain", next=["null", "Chain"])
NULLS = record("Nulls", items={"type": "array", "items": "null"})
ENVELOPE = record("Envelope", before=["null", "Row"], after=["null", "Row"], op="string")
REFERENCE = {"name": "Row", "subject": "db/row", "version": 1}
REPLIES = {
    "/schemas/ids/1": {"schema": json.dumps(ENVELOPE), "references": [REFERENCE]},
    "/subjects/db%2Frow/versions/1": {"schema": json.dumps(ROW)},
    "/schemas/ids/2": {"schema": json.dumps(KEY)},
    "/schemas/ids/3": {"schema": "{}", "schemaType": "JSON"},
    "/schemas/ids/4": {"schema": "syntax = 'proto3';", "schemaType": "PROTOBUF"},
    "/schemas/ids/5": {"schema": json.dumps(CHAIN)},
    "/schemas/ids/6": {"schema": json.dumps(NULLS)},
}
LOGIN, MARCH = "reader:p%40ss-word", datetime(2026, 3, 2, tzinfo=UTC)


def framed(number, data):
    return b"\0" + number.to_bytes(4) + data


def avro(number, schema, value):
    fastavro.parse_schema(ROW, named := {})
    fastavro.schemaless_writer(data := io.BytesIO(), fastavro.parse_schema(schema, named), value)
    return framed(number, data.getvalue())


def created(key):
    row = {"id": key, "body": BODY, "created_at": MARCH}
    return avro(1, ENVELOPE, {"before": None, "after": row, "op": "c"})


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        reply = REPLIES.get(self.path.partition("?")[0])
        is_known = (
            self.headers["Authorization"]
            == f"Basic {base64.b64encode(b'reader:p@ss-word').decode()}"
        )
        self.send_response(self.server.failure or (401 if not is_known else 200 if reply else 404))
        self.end_headers()
        self.wfile.write(json.dumps(reply or {"error_code": 40403}).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def registry(tmp_path, monkeypatch):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        server.failure, server.ca = None, tmp_path / "ca.pem"
        authority.cert_pem.write_to_path(server.ca)
        server.url = f"https://{LOGIN}@127.0.0.1:{server.server_port}"
        server.settings = Registry.of(server.url, Tls(server.ca))
        monkeypatch.setenv(REGISTRY_VARIABLE, server.url)
        Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


def decoded(settings, value):
    return parse_chunk(Chunk(0, [Schemas(settings).decoded(Record("issues", "", value, 0))]))


def test_a_stream_reads_both_kinds_and_a_tombstone(registry, kafka, topics, send, out, tmp_path):
    for key in (1, 2):
        send(topics.issues, created(key), avro(2, KEY, {"id": key}))
    send(topics.issues, None, avro(2, KEY, {"id": 2}))
    send(topics.issues, framed(3, json.dumps({"id": 3, "body": OTHER_BODY}).encode()))
    send(topics.issues, {"id": 4, "body": BODY}, framed(0, b"a binary key"))
    models = [f"--model={lead_model(tmp_path / task, task)}" for task in ("titles", "threads")]
    options = ["--schema-registry", registry.url, "--registry-ca", registry.ca, *models]
    told = run("stream", *kafka, *options, "--out", out, "--until-caught-up").stderr
    rows = current(out, "titles")
    assert {key: row["status"] for key, row in rows.items()} == dict.fromkeys("134", "ok") | {
        "2": "deleted"
    }
    assert (rows["1"]["event_time"], "0 rejects" in told, "ss-word" in told) == (MARCH, True, False)


def test_a_registry_that_is_down_holds_up_only_what_needs_it(registry, brokers, topics, send):
    for partition, value in ((0, b"1"), (0, created(1)), (0, b"2"), (1, b"3")):
        send(topics.issues, value, partition=partition)
    registry.failure, records = 503, []
    with source_of(brokers, topics, registry=registry.settings) as source:

        def read_until(count):
            batch = patiently(lambda: source.read(0.2), 30)
            records.extend(batch.records)
            return len(records) == count and batch

        assert "HTTP 503" in eventually(lambda: read_until(2), 30).hindrances["registry"]
        assert {own.value for own in records} == {b"1", b"3"}
        registry.failure = None
        assert eventually(lambda: read_until(4), 30).hindrances == {}
    assert (json.loads(records[2].value)["op"], records[3].value) == ("c", b"2")


@pytest.mark.parametrize(
    ("value", "reason"),
    [
        (framed(9, b"x"), "schema 9: the registry does not have it"),
        (framed(4, b"x"), "schema 4: it is PROTOBUF"),
        (created(1)[:-9], "invalid Avro for schema 1"),
        (created(1) + b"x", "invalid Avro for schema 1"),
        (framed(5, b"\x02" * 500_000), "invalid Avro for schema 5"),
        (framed(6, b"\xfe" + b"\xff" * 7 + b"\x01\x00"), "schema 6"),
    ],
    ids=["unknown", "Protobuf", "cut", "too long", "endlessly deep", "endlessly wide"],
)
def test_a_message_that_cannot_be_decoded_is_a_reject(registry, value, reason):
    assert reason in decoded(registry.settings, value).rejects[0].row.reason


def test_a_wrong_login_or_certificate_stops_the_run(registry):
    with pytest.raises(GistlineError, match="refused the login"):
        decoded(Registry(registry.settings.url, tls=Tls(registry.ca)), created(1))
    with pytest.raises(GistlineError, match="Check --registry-ca"):
        decoded(Registry.of(registry.url), created(1))


def test_without_the_option_the_reject_names_it():
    (rejection,) = parse_chunk(Chunk(0, [Record("issues", "", created(1), 0)])).rejects
    assert "--schema-registry" in rejection.row.reason
