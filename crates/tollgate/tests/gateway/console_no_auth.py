"""Uses the console of a gateway with no auth."""

from browser import button, chromium, sign_in, visit
from playwright.sync_api import expect

with chromium() as browser:
    page = visit(browser)
    button(page, "Stop all").click()
    expect(page.locator("#status")).to_contain_text("Stopped")
    expect(button(page, "Resume")).to_be_hidden()
    expect(page.get_by_role("link", name="Audit log")).to_be_hidden()

    button(page, "Sign in to approve").click()
    sign_in(page, "not-the-token")
    expect(page.get_by_role("alert")).to_contain_text("wrong")
    sign_in(page)
    button(page, "Resume").click()
    expect(page.locator("#status")).to_have_text("operator")
    expect(page.get_by_role("link", name="Audit log")).to_be_visible()
