"""What the console's browser tests share. Each is run as SCRIPT URL TOKEN.

With $SCREENSHOTS set, pictures are saved in that folder. With $PAGE_FOLDER set, the page's files are taken from there,
so that a change to them needs no build.
"""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from playwright.sync_api import Browser, Locator, Page, expect, sync_playwright

url, token = sys.argv[1:]
expect.set_options(timeout=30_000)
problems: list[object] = []

DESKTOP: dict[str, Any] = {"viewport": {"width": 1280, "height": 800}}
PHONE: dict[str, Any] = {"viewport": {"width": 375, "height": 667}, "is_mobile": True, "has_touch": True}
ON_ITS_SIDE: dict[str, Any] = {"width": 667, "height": 331}


@contextmanager
def chromium() -> Iterator[Browser]:
    """Fails at the end if a page had an error, broke its policy, opened a dialog or loaded from elsewhere."""
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-quic"])
    assert not problems, problems


def note(what: str, is_problem: bool) -> None:
    if is_problem:
        problems.append(what)


def visit(browser: Browser, **device: Any) -> Page:
    context = browser.new_context(locale="en-GB", reduced_motion="reduce", **device)
    context.route(lambda address: not address.startswith(url), lambda route: route.abort())
    if folder := os.environ.get("PAGE_FOLDER"):
        context.route("**/console/page/*", lambda route: route.fulfill(path=f"{folder}/{route.request.url.split('/')[-1]}"))
    page = context.new_page()
    page.on("pageerror", lambda error: problems.append(error))
    page.on("dialog", lambda dialog: problems.append(dialog.message))
    page.on("console", lambda line: note(line.text, line.type == "error" and "Failed to load" not in line.text))
    page.on("request", lambda request: note(request.url, not request.url.startswith((url, "data:"))))
    page.goto(url)
    return page


def sign_in(page: Page, credential: str = token) -> None:
    page.get_by_label("Token or password").fill(credential)
    page.keyboard.press("Enter")


def button(page: Page, name: str) -> Locator:
    return page.get_by_role("button", name=name, exact=True)


def go_to(page: Page, name: str) -> None:
    page.get_by_role("navigation").get_by_role("link", name=name).click()


def look(page: Page, name: str) -> None:
    spills = "(node) => node.scrollWidth > node.clientWidth"
    for node in page.locator("html, .page, .scrolls, .details").all():
        assert not node.evaluate(spills), f"{name} scrolls sideways"
    if folder := os.environ.get("SCREENSHOTS"):
        page.screenshot(path=f"{folder}/{name}.png")
