"""Correcting on the page, in a real Chromium."""

from playwright.sync_api import expect

from rtsep_clients.meetings import record
from tests.clients.harness import text_fields, wait_until
from tests.clients.web.visiting import click_word, free_port, save_long_meeting, shown, turns, visit

SECOND = 16000


def test_turns_and_words_are_moved_edited_and_deleted_live_and_outlast_a_crash(page, serve, publisher, tmp_path):
    def shows(*lines):
        wait_until(lambda: shown(page) == list(lines))

    web = serve("--save", tmp_path / "saved", port=free_port())
    visit(page, web.link)
    publisher.text("ann", "Shall we start? Yes please.")
    doubtful = text_fields("bob", "We need a quorum", start=4 * SECOND)
    doubtful["words"][1]["confidence"] = doubtful["words"][3]["confidence"] = 0.2
    publisher.send("text/bob/", doubtful)
    for number, words in enumerate(("Cough", "I agree", "So do I"), 1):
        publisher.text("ann", words, start=10 * number * SECOND, utterance=number)
    expect(page.locator(".doubt")).to_have_text(["need", "quorum"])

    expect(turns(page)).to_have_count(5)
    (x, y), (to_x, _) = click_word(page, "Yes"), click_word(page, "please")
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(to_x, y)
    page.mouse.up()
    expect(page.locator("#chosen")).to_have_text("2 selected words")
    page.get_by_role("button", name="Give to").click()
    page.locator("#takers").get_by_role("button", name="bob").click()
    expect(turns(page)).to_have_count(6)
    expect(page.locator("#giving")).to_be_hidden()  # an edit may show first, while its dialog still has the keys
    publisher.revise("ann", ("cy", "Shall we start? Yes please.", 0))

    for key in "ddDde":
        page.keyboard.press(key)
    page.keyboard.type("quota.\n")
    expect(page.locator(".doubt")).to_have_count(0)
    expect(page.locator("#rewording")).to_be_hidden()
    page.keyboard.press("j")
    page.keyboard.press("Delete")
    expect(turns(page)).to_have_count(5)
    page.locator(".turn", has_text="I agree").locator(".name").click()
    page.get_by_label("Split ann").check()
    page.get_by_label("someone new").fill("Dora")
    page.keyboard.press("Enter")
    corrected = ["ann: Shall we start?", "bob: Yes please.", "bob: We need a quota.", "Dora: I agree", "Dora: So do I"]
    shows(*corrected)
    # The daemon has never heard of her.
    page.locator(".person").get_by_role("button", name="Dora", exact=True).click()
    page.keyboard.type("Dorothy\n")
    expect(page.locator(".person .name")).to_have_text(["ann", "bob", "Dorothy"])

    web.kill()
    web = serve("--save", tmp_path / "saved", port=web.port)
    page.reload()
    page.locator("#undo[title*=Dorothy]").click()
    shows(*corrected)
    for label in ("2 turns", "deleted", "edited", "some words"):
        page.locator(f"#undo[title*='{label}']").press("Control+z")
    shows("cy: Shall we start? Yes please.", "bob: We need a quorum", "ann: Cough", "ann: I agree", "ann: So do I")


def test_two_tabs_on_a_saved_meeting_see_each_other_and_overwrite_nothing(page, serve, publisher, tmp_path):
    save_long_meeting(saved := tmp_path / "saved", 2, run=500)
    (path,) = saved.iterdir()
    path.write_text(path.read_text().replace('"endpoint": ""', '"endpoint": "elsewhere"'))
    (sound := path.with_suffix("")).mkdir()
    for file in (sound / "ann.wav", path.with_suffix(".wav"), saved / "mine.wav"):
        file.touch()
    web, other = serve("--save", saved), page.context.new_page()
    for tab in (page, other):
        visit(tab, web.link.replace("#", f"?meeting={path.stem}#"))
        click_word(tab, "Turn 1")
        tab.get_by_role("button", name="Edit").click()
    page.locator("textarea").fill("<b>First</b>")
    page.keyboard.press("Enter")
    expect(turns(other).last).to_have_text("<b>First</b>")
    other.locator("textarea").fill("Second")
    other.keyboard.press("Enter")
    expect(other.get_by_role("alert")).to_contain_text("Meanwhile this became “bob: <b>First</b>”")
    expect(other.locator("textarea")).to_have_value("Second")
    page.get_by_role("button", name="Add a title").click()
    page.keyboard.type("Budget\n")
    expect(other).to_have_title("Budget")
    minutes = path.with_suffix(".md")
    wait_until(lambda: minutes.exists() and minutes.read_text().startswith("# Budget"))
    assert minutes.read_text().endswith("**bob** (00:00:20): \\<b\\>First\\</b\\>\n")
    assert record.read(path).ended

    page.get_by_role("button", name="Meetings").click()
    for label in ("Delete", "Yes, with its sound"):
        page.get_by_role("listitem").filter(has_text="Budget").get_by_role("button", name=label).click()
    for tab in (page, other):  # closing a tab that is still on its way there can hang the browser
        tab.wait_for_url(lambda url: "meeting=" not in url)
    expect(turns(other)).to_have_count(0)
    assert [file.name for file in saved.iterdir()] == ["mine.wav"]
