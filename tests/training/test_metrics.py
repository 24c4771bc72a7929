"""Each metric and statistic on an example worked out on paper."""

import json
import math

import pytest

from gistline.training.statistics import bootstrap_interval, cohens_d, effect_size, paired_t_test
from gistline.training.titles.evaluate import evaluate_titles
from gistline.training.titles.metrics import averaged_bleu, rouge_by_issue
from tests.support import run, write_lines


def test_rouge():
    # 3 words shared, of 4 and 5; "images" is not "image". 1 bigram, of 3 and 4. 2 words in order.
    scores = rouge_by_issue(["Export drops images, PDF"], ["PDF export drops every image"])
    assert {name: value for name, (value,) in scores.items()} == pytest.approx(
        {
            "rouge1": 100 * 6 / 9,
            "rouge1_precision": 75,
            "rouge1_recall": 60,
            "rouge2": 100 * 2 / 7,
            "rouge2_precision": 100 / 3,
            "rouge2_recall": 25,
            "rougeL": 100 * 4 / 9,
            "rougeL_precision": 50,
            "rougeL_recall": 40,
        }
    )


def test_averaged_bleu():
    # The precisions are 4/5, 3/4, 2/3 and 1/2. Their running products are 4/5, 3/5, 2/5 and 1/5.
    orders = [4 / 5, (3 / 5) ** (1 / 2), (2 / 5) ** (1 / 3), (1 / 5) ** (1 / 4)]
    brevity = math.exp(1 - 6 / 5)
    assert averaged_bleu(["A b c d x"], ["a b c d e f"]) == pytest.approx(
        25 * brevity * sum(orders)
    )


def test_the_paired_t_test():
    # Mean 2, deviation 1: t = 2 * sqrt(3). With 2 degrees of freedom, p = 1 - t / sqrt(2 + t * t).
    assert paired_t_test([1, 2, 3]) == pytest.approx((math.sqrt(12), 1 - math.sqrt(12 / 14)))
    assert paired_t_test([2, 2]) is None


def test_cohens_d():
    # The means differ by 3, and the variances are 1 and 4.
    assert cohens_d([4, 5, 6], [0, 2, 4]) == pytest.approx(3 / math.sqrt(2.5))
    assert cohens_d([1], [2]) is None
    assert list(map(effect_size, [0.19, -0.2, 0.4, 0.8])) == [
        "negligible",
        "small",
        "moderate",
        "large",
    ]


def test_the_bootstrap_interval():
    # The mean of 400 fair coins has a deviation of 0.025, and 95% lie within 1.96 of those.
    assert bootstrap_interval([0, 1] * 200) == pytest.approx((0.451, 0.549), abs=0.004)


@pytest.fixture
def four_issues(tmp_path):
    issues = [
        {"title": "Export drops images", "body": "Export drops images.", "old": "Export 2.0 fails"},
        {"title": "Sync never ends", "body": "Sync never ends.", "old": "Sync never ends"},
        {"title": "Blank", "body": "", "old": None},
        {"title": "Tabs close", "body": "Tabs keep on closing by themselves.", "old": "Tabs close"},
    ]
    return write_lines(tmp_path / "four.jsonl", *({"id": n} | i for n, i in enumerate(issues)))


def test_a_model_is_scored_beside_stored_titles(train, four_issues, out):
    # ROUGE-1 by issue: the lead has 100, 100, 0 and 25; the stored titles 2/7, 100, 0 and 100.
    lead, old = evaluate_titles([four_issues], [train("lead", out)], ["old"])
    assert (lead["rouge1"], lead["skipped"], lead["with_invented_facts"]) == (56.25, 1, 0)
    assert (old["rouge1"], old["skipped"], old["with_invented_facts"]) == (57.14, 1, 1)
    assert (lead["longest_quarter"]["rouge1"], old["longest_quarter"]["rouge1"]) == (25, 100)
    assert old["first_model_leads_by"]["rouge1"]["difference"] == -0.89


def test_the_command_prints_tables_and_names_a_wrong_field(train, four_issues, out):
    command = "evaluate", "titles", four_issues, "--model", train("lead", out)
    printed = run(*command, "--predictions", "old").stdout
    assert all(part in printed for part in ("56.25", "longest quarter", "Cohen's d", "-0.89"))
    assert "field named 'new'" in run(*command, "--predictions", "new", status=2).stderr
    assert "is an input" in run(*command, "--save-titles", four_issues, status=2).stderr
    assert json.loads(four_issues.read_text().splitlines()[0])["old"]
