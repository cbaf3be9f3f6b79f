"""The page in headless Chromium. In each 8 seconds of the recordings there is a jump, a rest, a wave and a rest."""

import csv
import re
import shutil
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

import kinetrace
from label_server import labelling
from servers import wait_for
from support import write_table, write_video

pytestmark = pytest.mark.usefixtures("here")
expect.set_options(timeout=90_000)

TWO_ENTERS = """for (const _ of [1, 2])
  document.body.dispatchEvent(new KeyboardEvent("keydown", { key: "Enter", bubbles: true }))"""
NASTY = "<img src=x onerror=alert(1)> \"'&amp; 波"


@contextmanager
def opened(browser, server):
    """It must log nothing, and ask no one but its server for anything."""
    page, faults, requests = browser.new_page(viewport={"width": 1280, "height": 720}), [], []
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", faults.append)
    page.on("request", lambda request: requests.append(request.url))
    page.goto(server.address)
    expect(page.locator("#frame")).to_have_text("frame 0")
    yield page
    page.close()
    assert (faults, [url for url in requests if not url.startswith(server.address.partition("?")[0])]) == ([], [])


def settle(page):
    """Wait for all commands so far."""
    page.evaluate("import('./page/queue.js').then(({ run }) => new Promise(run))")


def press(page, keys):
    for key in keys.split():
        page.keyboard.press(key)
    settle(page)


def add_classes(page, *names):
    page.keyboard.type("c" + "".join(f"{name}\n" for name in names))
    press(page, "Escape")


def rows(label=None, file="labels.csv"):
    with Path(file).open(encoding="utf-8") as table:
        found = [(Path(r["path"]).stem, r["label"], float(r["start"]), float(r["end"])) for r in csv.DictReader(table)]
    return [row for row in found if (row[1] == label if label else row[1] != "(scored)")]


def point(page, lane, seconds):
    """Where a time lies in a lane, when the whole recording is shown. Lane 0 is that of what was scored."""
    lanes, name = page.locator("#lanes").bounding_box(), page.locator("#lane-names li").nth(lane).bounding_box()
    return lanes["x"] + 1 + (lanes["width"] - 2) * seconds / 32, name["y"] + name["height"] / 2


def drag(page, lane, start, end):
    page.mouse.move(*point(page, lane, start))
    page.mouse.down()
    page.mouse.move(*point(page, lane, end), steps=4)
    page.mouse.up()
    settle(page)


def click(page, name):
    page.get_by_role("button", name=name).locator("visible=true").first.click()
    settle(page)


def suggestions(page):
    expect(page.locator("#work")).to_have_text("Suggestions are up to date")
    return page.evaluate("import('./page/state.js').then(({ state }) => state.lanes.suggestions)")


def assert_results(page):
    """The second recording has hardly any labels, so its bouts are the model's."""
    expect(page.locator("#outcome")).to_contain_text("summary.csv")
    assert kinetrace.load("labels-files/model.safetensors").actions == ("jump", "wave")
    middles = [
        (label, (start + end) / 2 % 8)
        for day, label, start, end in rows(file="labels-files/bouts.csv")
        if day == "day1"
    ]
    assert sum(abs(middle - {"jump": 1, "wave": 5}[label]) < 1 for label, middle in middles) >= max(6, len(middles) - 2)
    with Path("labels-files/summary.csv").open() as file:
        return list(csv.DictReader(file))


def test_by_keyboard_alone(browser):
    two_seconds = " Shift+ArrowRight" * 2 + " "
    with labelling("videos") as server, opened(browser, server) as page:
        add_classes(page, "jump", "wave")
        press(page, "i " + two_seconds.join(["1", "1", "2", "2", ""]) * 2 + "o s")
        assert rows() == [
            ("day0", "jump", 0, 2),
            ("day0", "wave", 4, 6),
            ("day0", "jump", 8, 10),
            ("day0", "wave", 12, 14),
        ]
        assert rows("(scored)") == [("day0", "(scored)", 0, 16)]

        press(page, "ArrowUp ArrowRight ArrowRight i Escape")
        assert rows()[-1][2:] == (12.08, 14)
        press(page, "z")
        assert rows()[-1][2:] == (12, 14)

        assert len(suggestions(page)) >= 3
        assert len(rows()) == 4
        press(page, "End ArrowUp")
        expect(page.locator("#guide h2")).to_have_text("Suggested: wave")
        press(page, "x ArrowUp Enter")
        assert (rows()[-1][1], round(rows()[-1][2]), round(rows("(scored)")[-1][2])) == ("jump", 24, 28)
        press(page, "z z")

        press(page, "n")
        for _ in range(3):
            expect(page.locator("#play")).to_have_text("Play")
            start = float(re.search(r"0:([\d.]+) to", page.inner_text("#guide"))[1])
            key = "2" if start % 8 else "1"
            press(page, f"{key}{two_seconds}{key} s")
        assert sum(end - start for *_, start, end in rows("(scored)")) == 28
        assert {(label, start % 8, end - start) for _, label, start, end in rows()} == {("jump", 0, 2), ("wave", 4, 2)}

        press(page, "m Tab Tab 8 Shift+Tab Enter")
        assert len(assert_results(page)) == 2 * 2 * 4


def test_by_mouse(browser):
    with labelling("videos") as server, opened(browser, server) as page:
        for name in ("jump", "waev"):
            page.fill("#class-name", name)
            click(page, re.compile("^Add$"))
        click(page, re.compile("^waev$"))
        page.fill("#new-name", "wave")
        click(page, "Rename")
        expect(page.locator("#lane-names .name")).to_have_text(["jump", "wave"])

        for lane, start, end in [
            (1, 0, 2),
            (2, 4, 7.5),
            (1, 8, 10),
            (2, 12, 14),
            (1, 14.5, 15.5),
            (0, 0, 16),
            (2, 7.5, 6),
        ]:
            drag(page, lane, start, end)
        page.mouse.click(*point(page, 1, 15))
        click(page, "Delete")
        click(page, "Undo")
        assert len(rows()) == 5
        click(page, "Redo")
        assert np.allclose([row[2:] for row in rows()], [(0, 2), (4, 6), (8, 10), (12, 14)], atol=0.06)

        start = min(start for label, start, _ in suggestions(page) if label == "jump" and start > 22)
        drag(page, 1, start, start + 3)
        assert rows()[-1][2:] == pytest.approx((start, start + 3), abs=0.06)
        click(page, "Undo")
        suggestions(page)
        page.mouse.dblclick(*point(page, 1, 17))
        wait_for(lambda: len(rows()) == 5)
        page.mouse.click(*point(page, 2, 21))
        click(page, "Accept")
        assert [(label, round(start)) for _, label, start, _ in rows()[4:]] == [("jump", 16), ("wave", 20)]

        click(page, "day1.mp4")
        assert len(suggestions(page)) >= 6
        page.mouse.move(*point(page, 1, 16))
        page.mouse.wheel(0, -400)
        page.locator("#ruler").click(position={"x": 2, "y": 28})
        expect(page.locator("#time")).to_have_text(re.compile(r"0:1[12]\."))

        click(page, "Model and tables")
        click(page, "Save the model and the tables")
        assert len(assert_results(page)) == 4
        with page.expect_download() as download:
            page.get_by_role("link", name="bouts.csv").click()
        assert download.value.path().read_bytes() == Path("labels-files/bouts.csv").read_bytes()


def test_the_loop_writes_only_what_was_seen(browser, recordings):
    for number in range(2, 5):
        shutil.copy("videos/day1.mp4", f"videos/day{number}.mp4")
    truth = [(f"videos/{path.name}", *rest) for path, *rest in recordings[1] if path.stem == "day0"]
    write_table(Path("labels.csv"), "path,label,start,end", [*truth, ("videos/day0.mp4", "(scored)", 0, 32)])

    def scored_seconds():
        return sum(end - start for *_, start, end in rows("(scored)")) - 32

    def watch():
        expect(page.locator("#play")).to_have_text("Play")
        return page.inner_text("#guide")

    with labelling("videos") as server, opened(browser, server) as page:
        suggestions(page)
        press(page, "n")
        first = watch()
        assert "Suggested" in first
        page.evaluate(TWO_ENTERS)
        settle(page)
        expect(page.locator("#message")).to_contain_text("look at it first")
        assert (scored_seconds(), len(rows()) > len(truth)) == (4, True)
        press(page, "z")
        assert (watch(), scored_seconds(), len(rows())) == (first, 0, len(truth))

        press(page, "ArrowDown Shift+ArrowRight o Escape")
        shortened = rows()
        press(page, "Enter")
        assert set(shortened) <= set(rows())
        press(page, "z")
        watch()
        press(page, "z ArrowDown x")
        assert 0 < scored_seconds() <= 4
        press(page, "z n n")
        assert "A check" in watch()
        assert page.locator("#on-screen li").count() == 0
        press(page, "Enter")
        expect(page.locator("#message")).to_contain_text("nothing to accept")
        press(page, "Shift+Digit2")
        assert (scored_seconds(), [end - start for *_, start, end in rows("wave")][-1]) == (4, 4)

        click(page, "day0.mp4")
        page.mouse.click(*point(page, 1, 1))
        expect(page.locator("#guide h2")).to_have_text("Your label: jump")
        press(page, "Shift+ArrowRight Shift+ArrowRight 2 ArrowRight 2")
        assert [label for _, label, start, _ in rows()[:2]] == ["jump", "wave"]


def test_a_suggestion_is_saved_as_it_was_corrected(browser):
    """The stretch is given its suggestions, whose outer edges lie a cell from its own."""
    show = """import('./page/moving.js').then(({ select }) => select({
      start: 4, end: 20, reason: "doubt", suggested: [["jump", 0, 4.2], ["wave", 4.2, 12], ["jump", 12, 19.8]] }))"""

    def accepted():
        press(page, "Escape Enter" if page.inner_text("#guide h2").startswith("Your") else "Enter")
        found = [(label, round(start, 1), round(end, 1)) for _, label, start, end in rows()]
        press(page, "z")
        while rows():
            press(page, "z")
        expect(page.locator("#play")).to_have_text("Play")
        press(page, "v")
        page.evaluate(show)
        return found

    with labelling("videos/day0.mp4") as server, opened(browser, server) as page:
        add_classes(page, "jump", "wave", "kick")
        expect(page.locator("#work")).to_contain_text("Suggestions begin")
        page.evaluate(show)
        drag(page, 2, 12, 10)
        assert accepted() == [("wave", 4, 10), ("jump", 12, 20)]
        drag(page, 1, 12, 14)
        assert accepted() == [("wave", 4, 12), ("jump", 14, 20)]
        drag(page, 1, 12, 18)
        assert accepted() == [("wave", 4, 12), ("jump", 12, 18)]

        page.mouse.click(*point(page, 2, 8.02))
        press(page, "o ArrowLeft 3")
        assert accepted() == [("kick", 4, 8), ("jump", 12, 20)]
        page.mouse.click(*point(page, 2, 8))
        press(page, "3")
        page.mouse.click(*point(page, 3, 8))
        press(page, "x")
        assert accepted() == [("jump", 12, 20)]
        drag(page, 2, 12, 10)
        press(page, "z")
        drag(page, 1, 20, 18)
        assert accepted() == [("wave", 4, 12), ("jump", 12, 18)]


def test_through_a_second_tab_an_outside_edit_a_kill_and_a_restart(browser, here):
    (here / "videos/day1.mp4").rename(here / "videos/<b>day1.mp4")
    (here / "videos/broken.mp4").write_text("no video")
    with labelling("videos/day0.mp4", "videos") as server, opened(browser, server) as page:
        add_classes(page, NASTY, "wave")
        drag(page, 1, 0, 2)
        old = Path("labels.csv").read_text("utf-8")
        with opened(browser, server) as other:
            expect(other.locator("#on-screen")).to_have_text(NASTY)
            drag(other, 2, 4, 6)
        drag(page, 2, 12, 14)
        assert [row[1] for row in rows()] == [NASTY, "wave", "wave"]

        Path("labels.csv").write_text(old + "videos/day0.mp4,kick,20,22\n", "utf-8")
        expect(page.locator("#lane-names .name")).to_have_text([NASTY, "wave", "kick"])
        click(page, "Put them back")
        expect(page.locator("#banner")).to_be_hidden()
        click(page, "broken.mp4")
        expect(page.locator("#screen-text")).to_contain_text("not a video")
        click(page, "<b>day1.mp4")
        drag(page, 2, 4, 6)
        expect(page.locator("#saved")).to_have_text("All saved in labels.csv")

        server.kill()
        expect(page.locator("#banner")).to_contain_text("kinetrace has stopped")
        drag(page, 2, 20, 22)
        expect(page.locator("#saved")).to_have_text("Your last edit was not saved")
    assert [row[1] for row in rows()] == [NASTY, "wave", "wave", "kick", "wave"]

    with labelling("videos/day0.mp4") as server, opened(browser, server) as page:
        expect(page.locator("#lane-names .name")).to_have_text([NASTY, "wave", "kick"])
        expect(page.locator("#on-screen")).to_have_text(NASTY)
        drag(page, 1, 8, 10)
        assert len(rows()) == 6
        assert suggestions(page)


def test_a_saved_model_suggests_at_once_and_the_figure_shows(browser, recordings, model_file):
    with labelling("videos", "--model", model_file) as server, opened(browser, server) as page:
        expect(page.locator("#lane-names .name")).to_have_text(["jump", "squat", "wave"])
        assert {"jump", "wave"} <= {label for label, *_ in suggestions(page)}
        assert not Path("labels.csv").exists()
    for number in range(2, 10):
        Path(f"videos/day{number}.mp4").write_bytes(Path(f"videos/day{number % 2}.mp4").read_bytes())
    truth = [
        (f"videos/day{n}.mp4", *rest) for n in range(10) for path, *rest in recordings[1] if path.stem == f"day{n % 2}"
    ]
    write_table(Path("labels.csv"), "path,label,start,end", truth)
    with labelling("videos") as server, opened(browser, server) as page:
        expect(page.locator("#figure b")).to_have_text(re.compile(r"^(8|9|10)\d%$"))
        expect(page.locator("#figure circle").nth(1)).to_be_visible()


def test_a_video_that_no_browser_plays_is_shown_at_its_own_times(browser):
    """Each frame's brightness is its number, and its rate halves after a second."""
    frames = [np.full((48, 64), 20 + 4 * number, np.uint8) for number in range(50)]
    times = np.r_[np.arange(25) / 25, 1 + np.arange(25) / 12.5]
    write_video(Path("odd.mkv"), frames, codec="ffv1", pixels="gray", times=times)

    def shown():
        pixels = cv2.imdecode(np.frombuffer(page.locator("#picture").screenshot(), np.uint8), cv2.IMREAD_GRAYSCALE)
        return round((int(pixels[len(pixels) // 2, pixels.shape[1] // 2]) - 20) / 4), page.inner_text("#time")[:7]

    with labelling("odd.mkv") as server, opened(browser, server) as page:
        press(page, "Shift+ArrowRight ArrowRight ArrowRight")
        assert shown() == (27, "0:01.16")
        press(page, "ArrowLeft ArrowLeft ArrowLeft")
        assert shown() == (24, "0:00.96")
        press(page, ". . Space")
        expect(page.locator("#frame")).to_have_text("frame 49")
        assert (shown(), page.inner_text("#speed")) == ((49, "0:02.92"), "2×")
