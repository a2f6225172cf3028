"""Looks through every page, after a night's work and a restart."""

from browser import DESKTOP, PHONE, button, chromium, go_to, look, sign_in, token, url, visit
from playwright.sync_api import Page, expect

# What shows that each page has loaded.
PAGES = {
    "Overview": ".tile",
    "Chats": ".chat-list .row",
    "Audit log": ".call",
    "Changes": ".files",
    "Schedules": ".reply",
    "Devices": "[aria-label^=temperature][aria-label$='31 °C']",
}


def a_schedule_runs_now(page: Page) -> None:
    go_to(page, "Schedules")
    button(page, "Run now").click()
    expect(page.locator("#question")).to_contain_text("For schedule:watering")
    button(page, "Allow once").click()
    expect(page.locator(".reply")).to_contain_text("The tomatoes are dry")
    page.get_by_role("link", name="All runs").click()
    expect(page.locator(".account .changed")).to_contain_text("notes/watering.md")
    expect(page.get_by_label("Message")).to_be_hidden()


def the_overview_sums_it_up(page: Page) -> None:
    go_to(page, "Overview")
    expect(page.locator(".tile", has_text="Blocked").locator("strong")).to_have_text("1")
    expect(page.locator(".tile", has_text="Files changed").locator("strong")).to_have_text("1")
    expect(page.locator(".report")).to_contain_text("The tomatoes are dry")
    expect(page.locator(".verification")).to_contain_text("verifies")
    expect(page.get_by_role("img", name="token")).to_be_visible()
    page.get_by_role("link", name="Test the relay").click()
    expect(page.locator(".account .contradicted").first).to_contain_text("passed")
    expect(page.locator(".account .verdict")).to_contain_text("tests")
    look(page, "unverified")


def every_channel_and_turn_is_there(page: Page) -> None:
    page.get_by_role("link", name="Which port").click()
    expect(page.locator(".account .ran")).to_contain_text("server.conf")
    page.get_by_label("Search conversations").fill("note")
    expect(page.get_by_role("link", name="Test the relay")).to_be_hidden()
    page.get_by_role("link", name="Note 1").click()
    expect(page.locator(".turn")).to_have_count(20)
    button(page, "Show earlier turns").click()
    expect(page.locator(".turn")).to_have_count(25)
    page.get_by_label("Search conversations").fill("")


def the_log_is_searched(page: Page) -> None:
    go_to(page, "Audit log")
    page.get_by_role("searchbox").fill("BACKUP")
    expect(page.locator(".call")).to_have_count(2)
    page.get_by_label("Outcome").select_option("blocked")
    expect(page.locator(".call")).to_have_count(1)
    page.reload()
    page.locator(".call summary", has_text="blocked at layer 3, workspace").press("Enter")
    expect(page.locator(".unfolded")).to_contain_text("LAYER 3 BLOCK")
    look(page, "search")


def a_question_waits_beside_the_overview(page: Page) -> None:
    go_to(page, "Chats")
    page.get_by_label("Message").fill("Move the relay to port 9000")
    page.keyboard.press("Enter")
    expect(page.locator("#question blockquote")).to_contain_text("Move the relay")
    go_to(page, "Overview")
    page.set_viewport_size({"width": 1440, "height": 900})
    expect(page.locator(".verification")).to_contain_text("verifies")
    expect(button(page, "Deny")).to_be_enabled()
    look(page, "console")


def a_second_question_waits_its_turn_and_asks_for_a_host(page: Page) -> None:
    page.request.post(f"{url}/v1/events", data={"text": "Fetch it"}, headers={"authorization": f"Bearer {token}"})
    panel = page.locator("#question")
    expect(panel).to_contain_text("1 of 2 waiting")
    expect(panel.get_by_role("heading")).to_contain_text("file_edit")
    button(page, "Next").click()
    expect(panel).to_contain_text("make fetch")
    button(page, "Allow once").click()
    expect(panel.get_by_role("heading")).to_contain_text("file_edit")
    button(page, "Deny").click()
    expect(panel.get_by_role("heading")).to_have_text("A command wants to reach unlisted.invalid")
    expect(panel).to_contain_text("covers this host")
    look(page, "host")
    button(page, "Deny").click()
    expect(panel).to_be_hidden()


def a_change_is_taken_back(page: Page) -> None:
    go_to(page, "Changes")
    page.locator("summary", has_text="Diff").click()
    expect(page.locator(".added", has_text="tomatoes")).to_be_visible()
    button(page, "Undo").click()
    look(page, "diff")
    button(page, "Take these changes back").click()
    expect(page.get_by_role("main").get_by_role("status")).to_contain_text("restored: notes/watering.md")


def a_lost_connection_is_shown_while_it_lasts(page: Page) -> None:
    page.route("**/console/state*", lambda route: route.abort())
    page.reload()
    expect(page.get_by_role("alert")).to_contain_text("does not answer")
    page.unroute("**/console/state*")
    expect(page.get_by_role("alert")).to_be_hidden()


with chromium() as browser:
    desk = visit(browser, **DESKTOP)
    sign_in(desk)
    a_schedule_runs_now(desk)
    the_overview_sums_it_up(desk)
    every_channel_and_turn_is_there(desk)
    the_log_is_searched(desk)
    phone = visit(browser, **PHONE, color_scheme="dark")
    sign_in(phone)
    for name, loaded in PAGES.items():
        for device, page in {"desk": desk, "phone": phone}.items():
            go_to(page, name)
            expect(page.locator(loaded).first).to_be_visible()
            look(page, f"{device}-{name.split()[0].lower()}")
    a_question_waits_beside_the_overview(desk)
    a_second_question_waits_its_turn_and_asks_for_a_host(desk)
    a_change_is_taken_back(desk)
    a_lost_connection_is_shown_while_it_lasts(desk)
