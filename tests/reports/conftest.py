"""One Chromium for every page's tests, and the checks that any page must pass."""

import os
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

PHONE, DESKTOP = 390, 1280
MOST_KEY_PRESSES = 12


@pytest.fixture(scope="session")
def browser():
    path = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")
    if not path:
        assert not os.environ.get("CI"), "CI must install Chromium"
        pytest.skip("no Chromium on PATH; CHROMIUM may name one")
    with sync_playwright() as playwright:
        context = playwright.chromium.launch(executable_path=path).new_context(offline=True)
        context.add_init_script(path=Path(__file__).with_name("page_checks.js"))
        context.set_default_timeout(60_000)
        yield context


@pytest.fixture(scope="session")
def tab(browser):
    """Opening a tab costs more than loading a page, so the tests share one."""
    return browser.new_page()


@pytest.fixture
def visit(tab):
    """Open a file. The test fails if a script raises, or the page asks the network for anything."""
    problems = []

    def note_error(error):
        problems.append(error)

    def note_request(request):
        if not request.url.startswith(("file:", "data:", "blob:")):
            problems.append(request.url)

    def open_file(path, width=DESKTOP):
        tab.set_viewport_size({"width": width, "height": 800})
        tab.goto(path.as_uri())
        return tab

    tab.on("pageerror", note_error)
    tab.on("request", note_request)
    yield open_file
    tab.remove_listener("pageerror", note_error)
    tab.remove_listener("request", note_request)
    assert problems == []


@pytest.fixture
def checked(visit):
    """Open a file, check it on a phone, on a desktop and by keyboard, and return it freshly loaded."""

    def open_and_check(path):
        page = visit(path)
        page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
        for width in (PHONE, DESKTOP):
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate("checks.layout()")[:10] == [], f"at {width} px"
        # Backwards from the end, since that is how the focus gets under a sticky bar.
        for _ in range(min(page.evaluate("checks.controls()"), MOST_KEY_PRESSES)):
            page.keyboard.press("Shift+Tab")
            assert page.evaluate("checks.focus()") == []
        return visit(path)

    return open_and_check
