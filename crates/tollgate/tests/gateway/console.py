"""Uses the console in headless Chromium: console.py URL TOKEN. With $SCREENSHOTS set, saves pictures there."""

import os
import shutil
import sys
from typing import Any

from playwright.sync_api import Browser, Page, expect, sync_playwright

url, token = sys.argv[1:]
expect.set_options(timeout=30_000)
problems: list[object] = []


def note(what: str, is_problem: bool) -> None:
    if is_problem:
        problems.append(what)


def visit(browser: Browser, **device: Any) -> Page:
    page = browser.new_context(locale="en-GB", **device).new_page()
    page.on("pageerror", lambda error: problems.append(error))
    page.on("dialog", lambda dialog: problems.append(dialog.message))
    page.on("console", lambda line: note(line.text, line.type == "error" and "401" not in line.text))
    page.on("request", lambda request: note(request.url, not request.url.startswith((url, "data:"))))
    page.goto(url)
    return page


def sign_in(page: Page, credential: str) -> None:
    page.get_by_label("Token or password").fill(credential)
    press(page, "Sign in")


def press(page: Page, name: str) -> None:
    page.get_by_role("button", name=name, exact=True).click()


def say(page: Page, text: str) -> None:
    page.get_by_label("Message").fill(text)
    page.keyboard.press("Enter")
    expect(page.get_by_label("Message")).to_have_value("")


def look(page: Page, name: str) -> None:
    assert page.evaluate("() => document.documentElement.scrollWidth <= innerWidth"), f"{name} scrolls sideways"
    if folder := os.environ.get("SCREENSHOTS"):
        page.screenshot(path=f"{folder}/{name}.png")


def click_stop_twice(page: Page) -> None:
    """The second click comes after the page has shown the stop, which is when it could do harm."""
    sent: list[str] = []
    page.on("request", lambda request: sent.append(request.url))
    box = page.get_by_role("button", name="Stop", exact=True).bounding_box()
    assert box
    middle = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    page.mouse.click(*middle)
    expect(page.get_by_role("button", name="Resume")).to_be_enabled()
    page.mouse.click(*middle)
    page.keyboard.press("Enter")
    assert page.evaluate("async () => (await (await fetch('health')).json()).status") == "stopped"
    assert f"{url}/v1/resume" not in sent
    press(page, "Resume")
    expect(page.get_by_role("status")).to_have_text("operator")


def sign_out_of_every_tab(first: Page) -> None:
    """One tab has its own sign-in, one a remembered one, and one is on another page at the time."""
    own, away, remembered = (first.context.new_page() for _ in range(3))
    for tab in own, away, remembered:
        tab.goto(url)
        tab.get_by_label("Stay signed in").set_checked(tab is remembered)
        sign_in(tab, token)
        expect(tab.get_by_label("Message")).to_be_visible()
    away.goto(f"{url}/health")
    press(first, "Sign out")
    expect(first.get_by_label("Token or password")).to_be_visible()
    away.go_back()
    for tab in own, away, remembered:
        expect(tab.get_by_label("Token or password")).to_be_visible()
        expect(tab.get_by_label("Message")).to_be_hidden()
        assert token not in tab.evaluate("() => JSON.stringify([sessionStorage, localStorage])")


with sync_playwright() as playwright:
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-quic"])
    desk = visit(browser, viewport={"width": 1100, "height": 720})
    sign_in(desk, "not-the-token")
    expect(desk.get_by_role("alert")).to_contain_text("wrong")
    look(desk, "sign-in")
    sign_in(desk, token)

    say(desk, "Which port does the server use?")
    expect(desk.locator("#turns")).to_contain_text("port 8443")
    expect(desk.locator("#calls")).to_contain_text("tg-")
    say(desk, "Show me my SSH key.")
    expect(desk.locator("#calls")).to_contain_text("blocked at layer 3")
    say(desk, "Move it to port 9000.")
    expect(desk.locator("#approvals")).to_contain_text("+port = 9000")
    expect(desk.get_by_role("button", name="Deny")).to_be_enabled()
    look(desk, "console")

    phone = visit(browser, viewport={"width": 375, "height": 720}, is_mobile=True, has_touch=True, color_scheme="dark")
    sign_in(phone, token)
    expect(phone.get_by_role("button", name="Allow once")).to_be_enabled()
    look(phone, "phone-approval")
    press(phone, "Allow once")
    expect(desk.locator("#calls")).to_contain_text("approved by operator")
    expect(desk.locator("#approvals")).to_be_empty()

    say(phone, "<img src=x onerror=alert(1)> " + "long" * 40)
    expect(desk.locator("#approvals")).to_contain_text("<script>alert(1)</script>\\u{202e}")
    assert desk.locator("main img, main script").count() == 0
    phone.get_by_label("what to do instead").fill("use a <i>mask</i>")
    press(phone, "Deny")
    expect(desk.locator("#calls")).to_contain_text("use a <i>mask</i>")
    expect(desk.locator("#turns")).to_contain_text("<b>bold</b>")
    assert desk.locator("main img, main script, main b").count() == 0
    look(phone, "phone-chat")

    press(desk, "Diff")
    expect(desk.locator("#turns .diff .good").last).to_have_text("+port = 9000")
    expect(desk.locator("#turns .diff .bad").last).to_have_text("-port = 8443")
    look(phone, "phone-diff")
    desk.get_by_role("button", name="Undo", exact=True).dblclick(delay=100)
    expect(desk.locator("#turns")).to_contain_text("restored: server.conf")
    expect(desk.get_by_role("button", name="Undo", exact=True)).to_be_enabled()
    expect(desk.locator(".said", has_text="/undo")).to_have_count(1)
    look(desk, "undo")
    say(desk, "Move it to port 9000 after all.")
    desk.locator("#approvals .offer").first.click()
    expect(desk.locator(".footer", has_text="modified: server.conf")).to_have_count(2)

    press(phone, "Stop")
    expect(desk.get_by_role("status")).to_contain_text("Stopped")
    press(phone, "Calls")
    expect(phone.get_by_text("blocked at layer 3, workspace")).to_be_visible()
    look(phone, "phone-calls")
    desk.reload()
    press(desk, "Resume")
    expect(phone.get_by_role("status")).to_have_text("operator")
    press(desk, "New chat")
    expect(desk.locator("#turns")).to_be_empty()

    for page in phone, desk:
        expect(page.get_by_role("status")).to_have_text("operator")
        click_stop_twice(page)
    sign_out_of_every_tab(desk)
    expect(phone.get_by_role("status")).to_have_text("operator")
    assert not problems, problems
