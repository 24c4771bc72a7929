"""Time the report in Chromium, from each action to the frame that shows its result.

.venv/bin/python -m benchmarks.report_page PAGE
"""

import argparse
import shutil
import time
from collections.abc import Callable
from pathlib import Path

from playwright.sync_api import sync_playwright

_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("page", type=Path)
    file = parser.parse_args().page.resolve()
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=_QUIET)
        page = browser.new_page()
        search, sort = page.get_by_role("searchbox"), page.locator("#titles [name=sort]")
        actions: dict[str, Callable[[], object]] = {
            f"open {file.stat().st_size / 2**20:.0f} MiB": lambda: page.goto(file.as_uri()),
            "first search": lambda: search.fill("crash"),
            "next search": lambda: search.fill("error"),
            "no search": search.clear,
            "sort by confidence": lambda: sort.select_option("Most confident first"),
            "sort by issue": lambda: sort.select_option("By issue"),
            "next page": page.get_by_role("button", name="Next").click,
            "tick all": page.get_by_role("button", name="Tick all").click,
        }
        for name, action in actions.items():
            started = time.monotonic()
            action()
            page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")
            seconds = time.monotonic() - started
            print(f"{name}: {seconds:.2f} s; {page.get_by_role('status').inner_text()}")


if __name__ == "__main__":
    main()
