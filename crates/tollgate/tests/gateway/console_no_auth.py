"""Uses the console of a gateway with no auth in headless Chromium: console_no_auth.py URL TOKEN."""

import shutil
import sys

from playwright.sync_api import expect, sync_playwright

url, token = sys.argv[1:]
expect.set_options(timeout=30_000)

with sync_playwright() as playwright:
    page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-quic"]).new_page()
    page.goto(url)
    page.get_by_role("button", name="Stop").click()
    expect(page.get_by_role("status")).to_contain_text("Stopped")
    expect(page.get_by_role("button", name="Resume")).to_be_hidden()

    page.get_by_role("button", name="Sign in to approve").click()
    page.get_by_label("Token or password").fill("not-the-token")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("wrong")
    page.get_by_label("Token or password").fill(token)
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Resume").click()
    expect(page.get_by_role("status")).to_have_text("operator")
