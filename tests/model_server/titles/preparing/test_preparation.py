import pytest
from hypothesis import given
from hypothesis import strategies as st

from gistline.model_server.design import Tokenization
from gistline.model_server.titles.preparing.preparation import prepare_body


def test_a_template_is_dropped_and_the_reporters_words_are_kept():
    body = """<!-- Fill this in -->
### Describe the bug
The **sidebar** vanishes after [resizing](https://example.com/a). ![shot](a.png)

### Expected behavior
It stays.

### Environment
- OS: Ubuntu 24.04
- Browser: Firefox

```
lib-a 1.2.3
```
### Affected area

### Workspace commit ID
f3a9c1d

### Additional context
_No response_

- [x] I agree to the rules
"""
    assert prepare_body(body).text == "The sidebar vanishes after resizing. Expected: It stays."


def test_jira_markup_is_parsed():
    body = (
        "h2. Description\n{{Scheduler.run()}} hangs, see [the log|https://example.com/log]. "
        "!screen.png|thumbnail!\n{code:java}\njava.io.IOException: disk full\n"
        "\tat a.b.C.run(C.java:1)\n{code}"
    )
    assert prepare_body(body).text == "Scheduler.run() hangs, see the log. IOException: disk full"


@pytest.mark.parametrize(
    "text",
    ["__init__", "List<String>", "max_pool_2d", "a*b*c", r"C:\_tmp", "XMLHttpRequest", "v1.2.3"],
)
def test_identifiers_keep_their_case_and_punctuation(text):
    assert f" {text} " in prepare_body(f"It fails with {text} as the first argument.").text


@pytest.mark.parametrize(
    ("log", "error"),
    [
        (
            'Traceback (most recent call last):\n  File "a.py", line 1, in f\n'
            "    raise KeyError(name)\nKeyError: 'port'",
            "KeyError: 'port'",
        ),
        (
            "2026-01-01 10:00:00 INFO started\n2026-01-01 10:00:01 ERROR [main] socket closed",
            "socket closed",
        ),
        ("panic: index out of range\n\ngoroutine 1 [running]:", "panic: index out of range"),
        (
            "error[E0308]: mismatched types\nerror: aborting due to 1",
            "error[E0308]: mismatched types",
        ),
    ],
)
def test_the_telling_line_of_a_log_is_found(log, error):
    assert prepare_body(f"```\n{log}\n```").error == error


def test_the_error_survives_a_body_of_the_largest_size():
    noise = "2026-01-01 10:00:00 INFO polling the queue\n" * 6000
    story = "".join(f"Then I tried workaround number {n} again.\n" for n in range(50))
    prepared = prepare_body(f"{story}```\n{noise}TimeoutError: no reply from the queue\n```")
    assert prepared.text.startswith("Then I tried")
    assert prepared.text.endswith("TimeoutError: no reply from the queue")


def test_a_report_that_goes_on_below_the_versions_is_kept():
    body = "Environment:\nWindows 11\n\nThe window flickers whenever a second monitor is attached."
    assert prepare_body(body).text == "The window flickers whenever a second monitor is attached."


@pytest.mark.parametrize(
    "report",
    [
        "Please provide a way to rename a notebook.",
        "Please include the author in printed pages.",
        "Migrated from 4.1 and now no attachment opens.",
        "Created by an import, a tag cannot be deleted.",
        "Browser: hangs while a long note is printed",
        "Device: disconnects when the screen is locked",
    ],
)
def test_a_report_that_opens_like_a_template_is_kept(report):
    assert prepare_body(report).text == report


@pytest.mark.parametrize(
    "before",
    [
        "A clear and concise description of what the bug is.\n\n",
        "A clear and concise description of what the bug is. ",
        "Please answer these questions before submitting your issue.\n",
        "**[Original report](https://example.com) by Ana Velmor (Bitbucket: velmor).**\n\n---\n\n",
        "Reported by velmor on 3 Mar 2014 10:12 UTC\n",
        "Original issue reported on code.example.com by `velmor` on 3 Mar 2014\n",
        "Migrated from https://example.com/tickets/12\n",
        "<style>\n.note { color: gray; margin: 2px; }\n</style>\n",
        '<div><STYLE type="text/css"><!-- td > b { color: gray; } --></STYLE></div>',
    ],
)
def test_a_prompt_an_importers_header_or_a_style_is_not_the_report(before):
    assert prepare_body(f"{before}Printing drops a page.").text == "Printing drops a page."


def test_a_style_that_is_shown_as_code_is_kept():
    assert "<style>a {}</style>" in prepare_body("The parser drops `<style>a {}</style>`.").text


def test_a_link_inside_a_sentence_leaves_no_hole():
    body = "The guide at https://www.example.com/a?b=1 is gone.\nhttps://example.com/shot"
    assert prepare_body(body).text == "The guide at example.com is gone."


PIECES = ["```", "\n", "\r\n", "{code}", "`", "**", "[", "](", "<!--", "# ", "&#0;", "Steps: ", "|"]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=30), max_size=60).map("".join))
def test_any_body_gives_a_text_within_the_budget(body):
    assert (
        len(prepare_body(body).text) <= 2 * Tokenization().source_chars
    )  # The section labels come on top.
