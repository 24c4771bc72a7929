from dataclasses import replace

import pytest

from gistline.training.refit.examples import Judged
from gistline.training.refit.gate import run_checks, verdict
from gistline.training.refit.trial import Showing


def answers(scores, text="part{n} fails on start{n}", ungrounded=0, failed=0, trust=0.8):
    return [
        Judged({"rouge1": score}, text.format(n=n), n < ungrounded, n < failed, trust)
        for n, score in enumerate(scores)
    ]


BEFORE, BETTER = [20, 40] * 20, [26, 42] * 20
LIVE = Showing(answers(BEFORE), answers(BEFORE), [10, 10, 10], 2.0)
GOOD = Showing(answers(BETTER), answers([30, 29] * 20), [11, 30, 9], 2.1)


def test_a_sure_gain_passes_despite_noise_in_the_rest():
    checks = run_checks(LIVE, GOOD, ["rouge1"])
    assert all(check.passed for check in checks)
    assert "rouge1 rose from 30.00 to 34.00" in verdict(checks)


@pytest.mark.parametrize(
    ("failing", "changes"),
    [
        ("rouge1", {"held_out": answers([60, 8] * 20)}),  # The same mean gain, by chance.
        ("rouge1", {"held_out": answers(BEFORE)}),
        ("regression_rouge1", {"regression": answers([18, 38] * 20)}),
        ("regression_rouge1", {"regression": answers([0] * 31 + [100] * 9)}),
        ("regression_loss", {"regression_loss": 2.4}),
        ("ungrounded", {"held_out": answers(BETTER, ungrounded=5)}),
        ("trust", {"held_out": answers(BETTER, trust=0.78)}),
        ("failures", {"held_out": answers(BETTER, failed=1)}),
        ("variety", {"held_out": answers(BETTER, "the app fails on start")}),
        ("variety", {"held_out": answers(BETTER, "part{n} fails " * 4)}),
        ("seconds", {"seconds": [16, 16, 16]}),
    ],
)
def test_each_fault_alone_refuses_a_candidate(failing, changes):
    checks = run_checks(LIVE, replace(GOOD, **changes), ["rouge1"])
    assert [check.name for check in checks if not check.passed] == [failing]
    assert verdict(checks).startswith("Refused: ")
