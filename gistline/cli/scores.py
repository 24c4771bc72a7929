"""Print the scores of `evaluate` as tables. `--json` has every figure."""

from collections.abc import Iterable, Sequence
from typing import Any

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

_HEADLINE = {"rouge1": "ROUGE-1", "rouge2": "ROUGE-2", "rougeL": "ROUGE-L", "bleu": "BLEU"}
_COUNTS = {"skipped": "Skipped", "extracted": "Extracted", "with_invented_facts": "Inventing"}
_THESIS = {"weighted_recall": "Weighted recall", "xent_rouge": "XENT", "title_rouge": "Title ROUGE"}
_REPLIES = {"threads": "Threads", "skipped": "Skipped", "abstractive": "Abstractive"}
_SIDES = {
    "supporters": "Supporters",
    "on_side": "On its side",
    "by_chance": "By chance",
    "cited": "Cited",
    "both_sides": "Both given",
}
_SUBSETS = {"longest_quarter": "  longest quarter", "confident_half": "  most confident half"}


def print_title_scores(rows: list[dict[str, Any]]) -> None:
    _print(["F1 and BLEU", "Issues", *_HEADLINE.values()], _headline_lines(rows))
    _print(
        ["ROUGE-1", "Precision", "Recall", "F1, 95%"],
        (
            [r["model"], r["rouge1_precision"], r["rouge1_recall"], _span(r["intervals"]["rouge1"])]
            for r in rows
        ),
    )
    _print(["Titles", *_COUNTS.values()], ([r["model"], *map(r.get, _COUNTS)] for r in rows))
    if leads := [(r["model"], r["first_model_leads_by"]["rouge1"]) for r in rows[1:]]:
        _print(
            ["The first model against", "ROUGE-1", "95%", "p", "Cohen's d"],
            (
                [name, f"{c['difference']:+}", _span(c["interval"]), str(c["p"]), c["cohens_d"]]
                for name, c in leads
            ),
        )


def print_thread_scores(rows: list[dict[str, Any]]) -> None:
    parts = []
    for row in rows:
        parts.append((row["model"], row))
        if "unchecked" in row:
            parts.append(("  before grounding", row["unchecked"]))
    thesis = {key: name for key, name in _THESIS.items() if key in rows[0]}
    _print(
        ["The thesis's metrics", "Words", *thesis.values()],
        ([name, f"{s['words']:.0f}", *(f"{s[key]:.3f}" for key in thesis)] for name, s in parts),
    )
    compared = {"weighted_recall": "weighted recall"}
    if rows[0]["with_references"]:
        compared["rouge1"] = "ROUGE-1"
        _print(
            ["Against references", "ROUGE-1", "95%", "ROUGE-2", "ROUGE-L"],
            (
                [name, s["rouge1"], _span(s["intervals"]["rouge1"]), s["rouge2"], s["rougeL"]]
                for name, s in parts
            ),
        )
    if "sides" in rows[0]:
        lines = ([r["model"], *map(r["sides"].get, _SIDES)] for r in rows)
        _print(["Sides, in percent", *_SIDES.values()], lines)
    _print(["Replies", *_REPLIES.values()], ([r["model"], *map(r.get, _REPLIES)] for r in rows))
    for key, heading in compared.items() if rows[1:] else []:
        leads = ((r["model"], r["first_model_leads_by"][key]) for r in rows[1:])
        _print(
            ["The first model against", heading, "95%", "p"],
            (
                [name, f"{c['difference']:+}", "{} to {}".format(*c["interval"]), str(c["p"])]
                for name, c in leads
            ),
        )


def _headline_lines(rows: list[dict[str, Any]]) -> Iterable[list[Any]]:
    for row in rows:
        parts = {row["model"]: row} | {
            name: row[key] for key, name in _SUBSETS.items() if key in row
        }
        parts |= {f"  fold {fold}": scores for fold, scores in row.get("folds", {}).items()}
        for name, scores in parts.items():
            yield [name, scores["issues"], *map(scores.get, _HEADLINE)]


def _print(headings: Sequence[str], lines: Iterable[list[Any]]) -> None:
    figures = (Column(heading, justify="right") for heading in headings[1:])
    table = Table(Column(headings[0], overflow="fold"), *figures, box=None)
    for line in lines:
        table.add_row(*(Text(f"{v:.2f}" if isinstance(v, float) else str(v)) for v in line))
    Console().print(table, "")


def _span(interval: list[float]) -> str:
    return f"{interval[0]:.1f} to {interval[1]:.1f}"
