import pytest

from gistline.model_server.titles.checking.habits import capitalized, prefix_of, with_prefix


@pytest.mark.parametrize(
    ("original", "suggested", "title"),
    [
        ("[editor] help", "Undo skips a step", "[editor] Undo skips a step"),
        ("[Bug][UI]: broken", "Undo skips a step", "[Bug][UI]: Undo skips a step"),
        ("net/http, os: bug", "Undo skips a step", "net/http, os: Undo skips a step"),
        ("fix(core): bug", "core: Undo skips a step", "fix(core): Undo skips a step"),
        ("[editor] help", "KeyError: 'undo'", "[editor] KeyError: 'undo'"),
        ("TypeError: x is null", "Undo skips a step", "Undo skips a step"),
        ("std::vector is slow", "Undo skips a step", "Undo skips a step"),
        ("[kim@example.com] help", "Undo skips a step", "Undo skips a step"),
        (None, "core: Undo skips a step", "core: Undo skips a step"),
    ],
)
def test_the_originals_prefix_is_kept(original, suggested, title):
    assert with_prefix(suggested, prefix_of(original)) == title


@pytest.mark.parametrize(
    ("title", "first"),
    [
        ("saving fails", "Saving"),
        ("can't save", "Can't"),
        ("échec du tri", "Échec"),
        ("parse_config fails", "parse_config"),
        ("iPhone freezes", "iPhone"),
        ("npm hangs", "npm"),
        ("cargo hangs", "cargo"),
        ("open() hangs", "open()"),
    ],
)
def test_a_title_starts_with_a_capital_unless_it_starts_with_code(title, first):
    assert capitalized(title, "I ran `cargo build` twice.").split()[0] == first
