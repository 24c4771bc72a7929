"""Made-up secrets are put together here, so that no scanner takes this file for a leak."""

import pytest

from gistline import suggest_titles
from gistline.model_server.titles.preparing.preparation import prepare_body

RANDOM = "q7Zk3VbX9mT2LwR8" + "cY5nJ1hF6dG4sA0pE"

LEAKS = [
    ("Sign-in fails with password=tulip-Garden4 in the settings file of the server.", "tulip"),
    ("Sign-in fails with DB_PASSWORD=tulip in the environment of the server.", "tulip"),
    ('The password "tulip garden" is refused by the sign-in form of the app.', "tulip"),
    ("My password is tulip99! and the form refuses it. Is tulip99! too short?", "tulip"),
    ("The cache at redis://shop:tu$lip@cache.example.com drops every connection.", "lip"),
    ("Cloning https://shop:tulip@code.example.com/a.git hangs after the prompt.", "tulip"),
    ("```\nOSError: no route to mqtt://shop:tulip7@broker.example.com:1883\n```", "tulip"),
    ("The access key tulip-0000-Garden is refused with 403 by every endpoint.", "tulip"),
    ("Every call with the secret token tulip42 is refused by the gateway.", "tulip"),
    ("secret=tulip-42 refused", "tulip"),
    ("The upload stops when I pass --auth-token tulip-42 to the uploader.", "tulip"),
    ("`curl -u shop:tulip localhost` returns an empty page for every account.", "tulip"),
    ("A request with Authorization: Bearer tulip42garden is answered with 500.", "tulip"),
    (f"Pushing with ghp_{'tulip1' * 6} is refused although it has every scope.", "tulip"),
    (f"The bucket refuses AKIA{'TULIP234' * 2} since the last rotation of keys.", "tulip"),
    (f"The client refuses {RANDOM} although the console shows it as active.", RANDOM[:6]),
    ("No invoice is ever sent to tulip.garden+shop@example.com after an order.", "tulip"),
    ("No invoice is ever sent to <tulip@example.com> after an order is placed.", "tulip"),
    ("Die Rechnung an tulip@example.com kommt seit Montag nicht mehr an.", "tulip"),
    ("发送到tulip@example.com的邮件一直失败，其他地址正常。", "tulip"),
    ("The code is never sent to +44 20 7946 0958 when I sign in from abroad.", "7946"),
    ("The form refuses my phone number 020 7946 0958 as too long for the field.", "7946"),
    ("The form refuses (202) 555-0143 as too long for the contact field.", "0143"),
]


def test_no_title_or_alternative_holds_a_secret_and_each_issue_still_gets_one():
    for (body, secret), reply in zip(LEAKS, suggest_titles([b for b, _ in LEAKS]), strict=True):
        assert reply["title"], body
        assert secret.lower() not in " ".join([reply["title"], *reply["alternatives"]]).lower()


@pytest.mark.parametrize(("body", "secret"), LEAKS)
def test_no_model_reads_a_secret(body, secret):
    assert secret.lower() not in repr(prepare_body(body)).lower()


@pytest.mark.parametrize(
    "body",
    [
        "Since 9fceb02d0ae598e95dc970b74767f19372d61af8 the build fails with 0x80070005.",
        "The password field is cleared, and the token expires after 30 seconds.",
        "With password=${DB_PASSWORD} or token=None the client of 2.10.1.20240131 hangs.",
        "Installing lodash@4.17.21 or @types/node breaks icon@2x.png and git@example.com:a/b.",
        "Order 20261228041100 of 2026-12-28 fails on the iPhone with code 1234567890.",
        "TestHTTP2ServerPushRejectsAfterGoAway404 fails in /home/ci/build-Linux/RelWithDebInfo.",
        "Unexpected token '<' is reported for every page of the manual.",
    ],
)
def test_hashes_codes_versions_and_names_are_no_secrets(body):
    assert prepare_body(body).text == body
