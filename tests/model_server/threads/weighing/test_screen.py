import pytest

from gistline.model_server.judge.questions import QUESTIONS, Verdict
from gistline.model_server.threads.weighing.screen import flag_of

CLEAN = Verdict(*[0.0] * len(QUESTIONS))


@pytest.mark.parametrize("flag", ["insult", "sarcasm", "accusation", "empty"])
def test_a_stricter_screen_stops_more(flag):
    verdicts = [CLEAN._replace(**{flag: percent / 100}) for percent in range(101)]
    stopped = [
        [flag_of(verdict, strictness, "en") for verdict in verdicts].count(flag)
        for strictness in ("off", "lenient", "standard", "strict")
    ]
    assert 0 == stopped[0] < stopped[1] < stopped[2] < stopped[3] < len(verdicts)


def test_the_surest_flag_is_the_reason():
    assert flag_of(CLEAN._replace(insult=0.8, accusation=0.99), "standard", "en") == "accusation"
