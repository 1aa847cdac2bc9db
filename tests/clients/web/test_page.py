"""The page in a real browser."""

import re
from urllib.parse import urlsplit

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.clients.browser import chromium
from tests.clients.harness import HOP, PATIENCE_SECONDS, tone, wait_until

BLUE, AMBER = (76, 201, 240), (255, 180, 84)
NEWEST_COLUMN = "canvas => [...canvas.getContext('2d').getImageData(canvas.width - 1, 0, 1, canvas.height).data]"
NOTE_WHAT_IS_PLAYED = """
    window.played = [];
    const start = AudioBufferSourceNode.prototype.start;
    AudioBufferSourceNode.prototype.start = function (when) {
        played.push(this.buffer.getChannelData(0)[0]);
        start.call(this, when);
    };
"""


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=1000 * PATIENCE_SECONDS)
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    """Fails the test if a script raises, or if anything is fetched from another machine."""
    faults = []
    with browser.new_page() as page:
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda request: urlsplit(request.url).hostname == "127.0.0.1" or faults.append(request))
        yield page
    assert faults == []


def visit(page, url):
    with page.expect_response(re.compile("/(events|captions)$")):
        page.goto(url)


def lane(page, talker):
    return page.get_by_role("region", name=talker, exact=True)


def captions(page, talker):
    return lane(page, talker).locator(".caption p")


def test_each_talker_has_a_lane_in_which_a_final_replaces_its_partials(page, web, publisher):
    visit(page, web.url)
    publisher.text("ann", "Good mourning", final=False, stable=1)
    publisher.text("bob", "Um", final=False)
    expect(lane(page, "ann").locator(".unsettled")).to_have_text("mourning")
    expect(captions(page, "bob")).to_have_text(["Um"])
    publisher.text("ann", "Good morning")
    publisher.text("bob", "")
    expect(captions(page, "ann")).to_have_text(["Good morning"])
    expect(captions(page, "bob")).to_have_count(0)
    with page.expect_download() as download:
        page.get_by_role("link", name="Text").click()
    assert download.value.path().read_text() == "ann: Good morning\n"


def test_it_shows_the_state_the_losses_and_who_is_speaking(page, web, publisher):
    def shows_everything():
        publisher.status(dropped={"input_samples": 8000, "recognisers": 0}, hint="The microphone clips.")
        publisher.send("speakers/", {"start": 0, "posterior": {}, "active": ["bob"], "gain_db": {}})
        shown = " ".join(page.locator("body").inner_text().split())
        parts = (
            "Running Latency 104 ms Lost 0.50 s of input Download",
            "microphone clips",
            "ann Listen",
            "bob speaking",
        )
        return all(part in shown for part in parts)

    visit(page, web.url)
    wait_until(shows_everything)
    publisher.stop()
    expect(page.get_by_role("status")).to_have_text("The daemon has stopped")
    expect(lane(page, "bob").get_by_text("speaking")).to_be_hidden()


def test_a_tone_moves_its_talkers_meter_and_is_drawn_at_its_height_in_their_colour(page, web, publisher):
    visit(page, web.url)
    for start in range(0, 4 * HOP, HOP):
        publisher.audio("ann", start, tone(500, start))
        publisher.audio("bob", start, tone(4500, start) // 2)
    publisher.text("ann", "Done")
    expect(captions(page, "ann")).to_have_text(["Done"])
    levels_db = page.locator("meter").evaluate_all("meters => meters.map(meter => meter.value)")
    assert levels_db == pytest.approx([-15.3, -21.3], abs=0.2)
    page.evaluate("new Promise(requestAnimationFrame)")
    column = np.reshape(page.locator("canvas").evaluate(NEWEST_COLUMN), (-1, 4))[::-1]
    for hertz, colour in ((500, BLUE), (4500, AMBER)):
        assert column[int(len(column) * np.sqrt(hertz / 8000))] == pytest.approx([*colour, 255], abs=25)
    assert column[len(column) // 2, 3] == 0


def test_the_keyboard_picks_one_talker_to_listen_to(page, web, publisher):
    page.add_init_script(NOTE_WHAT_IS_PLAYED)
    visit(page, web.url)
    for talker in ("ann", "bob"):
        publisher.text(talker, "Hello")
    page.get_by_role("button", name="Listen to ann").press("Enter")
    expect(page.get_by_role("button", pressed=True)).to_have_accessible_name("Listen to ann")
    expect(lane(page, "bob")).to_be_visible()
    page.keyboard.press("2")
    expect(page.get_by_role("button", pressed=True)).to_have_accessible_name("Listen to bob")
    publisher.audio("ann", 0, np.full(HOP, 8192))
    publisher.audio("bob", 0, np.full(HOP, -16384))
    assert wait_until(lambda: page.evaluate("played")) == [-0.5]


def test_names_and_words_stay_text_and_fit_a_phone(page, web, publisher):
    name, words = "<img src=x>" + "n" * 60, "<i>hello</i> " + "w" * 200
    page.set_viewport_size({"width": 340, "height": 700})
    for view, shown in (("", ".lane"), ("overlay", ".line")):
        visit(page, web.url + view)
        publisher.text(name, words)
        expect(page.locator(shown)).to_contain_text(name)
        expect(page.locator(shown)).to_contain_text(words)
        expect(page.locator(shown).locator("img, i")).to_have_count(0)
        for box in (element.bounding_box() for element in page.locator(":is(a, button, meter, p):visible").all()):
            assert box["x"] + box["width"] <= 340


def test_a_late_page_gets_the_finals_and_reconnects_without_repeating_them(page, web, publisher, client):
    publisher.text("ann", "Before")
    visit(page, web.url)
    expect(captions(page, "ann")).to_have_text(["Before"])
    web.kill()
    expect(page.get_by_role("status")).to_have_text("Reconnecting")
    client("rtsep-web", "--port", str(urlsplit(web.url).port))
    publisher.text("ann", "Before")
    publisher.text("ann", "After", utterance=1)
    expect(captions(page, "ann")).to_have_text(["Before", "After"])


def test_the_overlay_is_the_latest_words_alone_and_clears_itself(page, web, publisher):
    page.clock.install()
    page.clock.pause_at("2100-01-01")
    visit(page, web.url + "overlay")
    publisher.text("ann", "Old")
    publisher.text("ann", "New", utterance=1, final=False)
    expect(page.locator("body")).to_have_text("annNew")
    expect(page.locator("body")).to_have_css("background-color", "rgba(0, 0, 0, 0)")
    page.clock.run_for(7000)
    expect(page.locator(".line")).to_have_count(0)
