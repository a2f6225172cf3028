"""Signs in, chats, approves and stops, on a desktop and a phone at once."""

from browser import DESKTOP, ON_ITS_SIDE, PHONE, button, chromium, go_to, look, sign_in, token, url, visit
from playwright.sync_api import Page, expect

ANSWERS = ["Allow once", "For the session", "Deny"]


def say(page: Page, text: str) -> None:
    page.get_by_label("Message").fill(text)
    page.keyboard.press("Enter")
    expect(page.locator(".said").last).to_contain_text(text[:50])
    expect(page.get_by_label("Message")).to_have_value("")


def stored(page: Page) -> str:
    return str(page.evaluate("() => JSON.stringify([sessionStorage, localStorage])"))


def a_wrong_token_is_not_kept(page: Page) -> None:
    sign_in(page, "not-the-token")
    expect(page.get_by_role("alert")).to_contain_text("wrong")
    assert "not-the-token" not in stored(page)
    look(page, "sign-in")
    sign_in(page)
    expect(page.get_by_role("heading", name="While you were away")).to_be_visible()
    expect(page.get_by_role("alert")).to_be_hidden()


def a_chat_shows_markdown_and_what_ran(desk: Page) -> None:
    go_to(desk, "Chats")
    say(desk, "Which port does the server use?")
    expect(desk.get_by_role("cell", name="relay.example.org")).to_be_visible()
    expect(desk.locator(".account .ran")).to_contain_text("tg-")
    say(desk, "Show me my SSH key.")
    expect(desk.locator(".account .blocked")).to_contain_text("blocked at layer 3")
    desk.get_by_label("Message").fill("Half a thou")
    desk.reload()
    expect(desk.get_by_label("Message")).to_have_value("Half a thou")


def a_phone_approves_what_the_desktop_asked(desk: Page, phone: Page) -> None:
    say(desk, "Move it to port 9000.")
    expect(desk.locator("#question .added").last).to_have_text("+port = 9000")
    expect(desk.locator("#question")).to_contain_text("covers this exact call")
    expect(button(desk, "Deny")).to_be_enabled()
    look(desk, "chat")
    phone.goto(desk.url)
    sign_in(phone)
    button(phone, "Allow once").click()
    expect(desk.locator("#question")).to_be_hidden()
    expect(desk.locator(".account .changed")).to_contain_text("server.conf")
    look(phone, "phone-chat")


def a_double_click_undoes_once(desk: Page) -> None:
    button(desk, "Diff").click()
    expect(desk.locator(".turn .removed").last).to_have_text("-port = 8443")
    button(desk, "Undo").dblclick(delay=100)
    expect(desk.locator(".turns")).to_contain_text("restored: server.conf")
    expect(button(desk, "Undo")).to_be_enabled()
    expect(desk.locator(".said", has_text="/undo")).to_have_count(1)
    look(desk, "undo")


def markup_stays_text(desk: Page, phone: Page) -> None:
    say(phone, "<img src=x onerror=alert(1)> " + "long" * 40)
    expect(desk.locator("#question")).to_contain_text("<script>alert(1)</script>\\u{202e}")
    phone.locator("#question summary").click()
    phone.get_by_label("what to do instead").fill("use a <i>mask</i>")
    look(phone, "phone-denial")
    button(phone, "Deny").click()
    expect(desk.locator(".turns")).to_contain_text("<b>bold</b> click (javascript:alert(1)) docs (docs.invalid)")
    assert desk.locator("#app :is(img, script, b, i, [href^=javascript])").count() == 0
    look(desk, "markup")


def the_buttons_of_a_long_diff_stay_in_view(desk: Page, phone: Page) -> None:
    say(desk, "Rewrite the long file.")
    sizes = {"phone-question": PHONE["viewport"], "small-phone": {"width": 320, "height": 500}, "side-question": ON_ITS_SIDE}
    for name, size in sizes.items():
        phone.set_viewport_size(size)
        for answer in ANSWERS:
            expect(button(phone, answer)).to_be_in_viewport(ratio=1)
        expect(button(phone, "Deny")).to_be_enabled()
        look(phone, name)
    go_to(desk, "Audit log")
    for answer in ANSWERS:
        expect(button(desk, answer)).to_be_in_viewport(ratio=1)
    look(desk, "long-question")
    desk.go_back()
    expect(button(desk, "Deny")).to_be_enabled()
    desk.get_by_role("group", name="What the call would do").focus()
    desk.keyboard.press("End")
    expect(desk.get_by_text("+line 300")).to_be_in_viewport()
    for _ in ANSWERS:
        desk.keyboard.press("Tab")
    expect(button(desk, "Deny")).to_be_focused()
    desk.keyboard.press("Enter")
    expect(phone.locator("#question")).to_be_hidden()
    look(phone, "side-chat")
    phone.set_viewport_size(PHONE["viewport"])


def a_standing_approval_is_revoked(desk: Page) -> None:
    say(desk, "Move it to port 9000 after all.")
    desk.locator(".offer", has_text="always").click()
    expect(desk.locator(".account .changed")).to_have_count(2)
    go_to(desk, "Approvals")
    expect(button(desk, "Revoke")).to_be_enabled()
    look(desk, "approvals")
    button(desk, "Revoke").click()
    expect(button(desk, "Revoke")).to_be_hidden()


def one_turn_is_stopped_and_a_long_answer_opens_at_its_start(desk: Page) -> None:
    go_to(desk, "Chats")
    desk.get_by_role("link", name="New chat").click()
    say(desk, "Nap for a while.")
    expect(desk.locator(".account .running")).to_have_text("shell_exec sleep 600")
    look(desk, "running")
    button(desk, "Stop this turn").click()
    expect(desk.locator(".reply")).to_contain_text("cancelled")
    say(desk, "Essay " + "word " * 1000 + "END")
    expect(desk.get_by_text("Paragraph 1", exact=True)).to_be_in_viewport()
    expect(desk.locator(".said p")).to_contain_text("word END")
    look(desk, "essay")
    desk.get_by_role("link", name="Which port").click()
    expect(desk.locator(".said").first).to_have_text("Which port does the server use?")


def a_second_click_on_stop_does_not_resume(page: Page) -> None:
    """The second click comes after the page has shown the stop, which is when it could do harm."""
    box = button(page, "Stop all").bounding_box()
    assert box
    middle = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    page.mouse.click(*middle)
    expect(button(page, "Resume")).to_be_enabled()
    page.mouse.click(*middle)
    page.keyboard.press("Enter")
    assert page.evaluate("async () => (await (await fetch('health')).json()).status") == "stopped"
    page.get_by_label("Message").fill("Note this")
    button(page, "Send").click()
    expect(page.get_by_role("alert")).to_contain_text("stop")
    button(page, "Resume").click()
    expect(page.locator("#status")).to_have_text("operator")
    assert page.get_by_role("alert").is_hidden()
    expect(page.get_by_label("Message")).to_have_value("Note this")


def signing_out_reaches_every_tab(first: Page) -> None:
    """One tab has its own sign-in, one a remembered one, and one is on another page at the time."""
    own, away, remembered = (first.context.new_page() for _ in range(3))
    for tab in own, away, remembered:
        tab.goto(url)
        tab.get_by_label("Stay signed in").set_checked(tab is remembered)
        sign_in(tab)
        expect(tab.get_by_role("navigation")).to_be_visible()
    away.goto(f"{url}/health")
    button(first, "Sign out").click()
    expect(first.get_by_label("Token or password")).to_be_visible()
    away.go_back()
    for tab in first, own, away, remembered:
        expect(tab.get_by_label("Token or password")).to_be_visible()
        expect(tab.get_by_role("main")).to_be_hidden()
        assert token not in stored(tab) and "Note this" not in stored(tab)


with chromium() as browser:
    desk = visit(browser, **DESKTOP)
    phone = visit(browser, **PHONE, color_scheme="dark")
    a_wrong_token_is_not_kept(desk)
    a_chat_shows_markdown_and_what_ran(desk)
    a_phone_approves_what_the_desktop_asked(desk, phone)
    a_double_click_undoes_once(desk)
    markup_stays_text(desk, phone)
    the_buttons_of_a_long_diff_stay_in_view(desk, phone)
    a_standing_approval_is_revoked(desk)
    one_turn_is_stopped_and_a_long_answer_opens_at_its_start(desk)
    for page in phone, desk:
        expect(page.locator("#status")).to_have_text("operator")
        a_second_click_on_stop_does_not_resume(page)
    signing_out_reaches_every_tab(desk)
    expect(phone.locator("#status")).to_have_text("operator")
