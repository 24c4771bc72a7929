"""TLS and SASL, on a real broker and a real Triton."""

from types import SimpleNamespace

import pytest
import trustme
from cryptography.hazmat.primitives import serialization as forms
from kafka import KafkaAdminClient
from kafka.admin import UserScramCredentialUpsertion

from tests.faults.fragile import lead_model
from tests.support import BODY, broker_on, current, free_port, run, triton_on, write_lines

PASSWORD = "correct horse battery"
_MODULES = "org.apache.kafka.common.security"


@pytest.fixture(scope="module")
def pem(tmp_path_factory):
    folder, authority = tmp_path_factory.mktemp("tls"), trustme.CA()
    server, client = (authority.issue_cert(name) for name in ("127.0.0.1", "client.invalid"))
    blobs = {
        "ca": authority.cert_pem,
        "other_ca": trustme.CA().cert_pem,
        "server": server.private_key_and_cert_chain_pem,
        "cert": client.cert_chain_pems[0],
        "key": client.private_key_pem,
    }
    for name, blob in blobs.items():
        blob.write_to_path(folder / name)
    key_in_pkcs8(folder / "server", server)
    return SimpleNamespace(**{name: folder / name for name in blobs})


def key_in_pkcs8(file, leaf):
    """Java reads no other form."""
    key = forms.load_pem_private_key(leaf.private_key_pem.bytes(), None)
    pkcs8 = key.private_bytes(forms.Encoding.PEM, forms.PrivateFormat.PKCS8, forms.NoEncryption())
    file.write_bytes(pkcs8 + leaf.cert_chain_pems[0].bytes())


@pytest.fixture(scope="module")
def secured(pem, tmp_path_factory):
    """Each listener's address. The SSL one wants a client's certificate."""
    ports = {name: free_port() for name in ("PLAINTEXT", "SSL", "SASL_SSL")}
    properties = {
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": pem.server,
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": pem.ca,
        "listener.name.ssl.ssl.client.auth": "required",
        "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-512",
        "listener.name.sasl_ssl.plain.sasl.jaas.config": (
            f'{_MODULES}.plain.PlainLoginModule required user_desk="{PASSWORD}";'
        ),
        "listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config": (
            f"{_MODULES}.scram.ScramLoginModule required;"
        ),
    }
    options = [f"--listener={name}:{ports[name]}" for name in ("SSL", "SASL_SSL")]
    options += [f"--set={name}={value}" for name, value in properties.items()]
    with broker_on(ports["PLAINTEXT"], tmp_path_factory.mktemp("kafka") / "log", *options):
        admin = KafkaAdminClient(bootstrap_servers=f"127.0.0.1:{ports['PLAINTEXT']}")
        user = UserScramCredentialUpsertion("desk", "SCRAM-SHA-512", PASSWORD)
        admin.alter_user_scram_credentials([user])
        admin.close()
        yield {name: f"127.0.0.1:{port}" for name, port in ports.items()}


@pytest.fixture
def issue(tmp_path):
    return write_lines(tmp_path / "in.jsonl", {"id": 1, "body": BODY})


@pytest.mark.parametrize("way", ["certificate", "PLAIN", "SCRAM-SHA-512"])
def test_events_and_rows_pass_a_secured_broker(way, secured, pem, server, topics, issue, out):
    options, env = ["--kafka-ca", pem.ca, "--issues-topic", topics.issues], {}
    if way == "certificate":
        options += ["--brokers", secured["SSL"], "--kafka-cert", pem.cert, "--kafka-key", pem.key]
    else:
        options += ["--brokers", secured["SASL_SSL"], "--sasl-mechanism", way]
        env = {"GISTLINE_SASL_USERNAME": "desk", "GISTLINE_SASL_PASSWORD": PASSWORD}
    run("publish", "issues", issue, *options, env=env)
    options += ["--out", out, "--server", server, "--output-topic", "rows", "--until-caught-up"]
    log = run("stream", *options, env=env).stderr
    assert current(out, "titles")["1"]["status"] == "ok"
    assert "Warning" not in log
    assert PASSWORD not in log


@pytest.mark.parametrize("mechanism", ["PLAIN", "SCRAM-SHA-512"])
def test_a_wrong_password_is_named_as_the_cause_and_not_shown(mechanism, secured, pem, issue):
    options = ["--brokers", secured["SASL_SSL"], "--kafka-ca", pem.ca, "--sasl-username", "desk"]
    env = {"GISTLINE_SASL_PASSWORD": "hunter2", "GISTLINE_SASL_MECHANISM": mechanism}
    log = run("publish", "issues", issue, *options, env=env, status=1).stderr
    assert "refused the login of 'desk'" in log
    assert "hunter2" not in log


def test_a_broker_that_another_authority_signed_is_refused(secured, pem, issue):
    options = ["--brokers", secured["SSL"], "--kafka-ca", pem.other_ca]
    assert "Check --kafka-ca" in run("publish", "issues", issue, *options, status=1).stderr


def test_triton_serves_only_clients_with_tls_and_a_certificate(pem, issue, out, tmp_path):
    port, model = free_port(), lead_model(tmp_path / "lead")
    fill = ["backfill", "issues", issue, "--out", out, "--server", f"127.0.0.1:{port}", "--wait", 1]
    serving = ["--tls-cert", pem.server, "--tls-client-ca", pem.ca, "--model", model]
    serving += ["--model", lead_model(tmp_path / "threads", "threads")]
    with triton_on(port, tmp_path / "log", *serving):
        assert "--server-tls" in run(*fill, status=1).stderr
        assert "--server-cert" in run(*fill, "--server-ca", pem.ca, status=1).stderr
        fill += ["--server-cert", pem.cert, "--server-key", pem.key]
        assert "TLS with the model" in run(*fill, "--server-ca", pem.other_ca, status=1).stderr
        run(*fill, "--server-ca", pem.ca)
    assert current(out, "titles")["1"]["status"] == "ok"
