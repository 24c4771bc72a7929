from gistline.model_server.titles.proposing.steering import Steering

SALIENCE = {"crash": 2.0, "serializer": 1.0, "please": -4.0, "offline": 1.0}


def rewards(*choices, written=()):
    """The tokens here are their own pieces."""
    return Steering(SALIENCE, str)(written, choices)


def test_a_word_is_rewarded_by_its_chance_in_any_case_and_from_its_first_token():
    crash, capital, begun, please, absent = rewards(
        "Ġcrash", "ĠCrash", "Ġserial", "Ġplease", "Ġcat"
    )
    assert crash == capital > begun > 0 > please > absent


def test_a_word_gains_only_once():
    assert rewards("Ġcrash", written=["ĠCrash"]) == rewards("Ġcat")


def test_a_short_word_is_not_taken_for_the_start_of_a_longer_one():
    assert rewards("Ġof") == rewards("Ġcat")


def test_marks_the_rest_of_a_word_and_the_end_are_left_alone():
    assert rewards("Ġ(", "izer", "</s>", "", written=["Ġ(", "izer"]) == [0, 0, 0, 0]
