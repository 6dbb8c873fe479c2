"""The report of a replay, in a real browser."""

import shutil

import cv2
import numpy as np
import pytest
from click.testing import CliRunner
from recordings import noisy_recording, write_bag

from edgesr_ros.cli import main

playwright = pytest.importorskip("playwright.sync_api")
CHROMIUM = shutil.which("chromium")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs chromium on PATH")

NAME = "<img src=x onerror=\"document.title='run'\"> & `é`"
DRAWN = "new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    bag = write_bag(folder / "in", noisy_recording()).rename(folder / NAME)
    arguments = "replay", bag, folder / "out", "--report", folder / "report"
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return (folder / "report/report.html").rename(folder / "alone.html")


@pytest.fixture(scope="module")
def browser():
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu"], timeout=0)


@pytest.fixture
def page(browser, report):
    page = browser.new_page(offline=True, has_touch=True, viewport={"width": 900, "height": 900})
    page.set_default_timeout(0)
    errors, requests = [], []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda message: errors.append(message.text))
    page.on("request", lambda request: requests.append(request.url))
    page.goto(report.as_uri())
    yield page
    page.close()
    assert not errors
    assert [url for url in requests if not url.startswith("data:")] == [report.as_uri()]


def picture(page, selector):
    page.evaluate(DRAWN)
    png = np.frombuffer(page.locator(selector).last.screenshot(), np.uint8)
    return cv2.imdecode(png, cv2.IMREAD_COLOR)


def middle(page, selector):
    page.locator(selector).last.scroll_into_view_if_needed()
    box = page.locator(selector).last.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def box_in_cloud(page):
    """Where the red box is drawn, as x and y, and its area."""
    blue, _, red = np.moveaxis(picture(page, "canvas").astype(int), 2, 0)
    rows, columns = np.nonzero(red > blue + 100)
    assert len(rows) > 100
    return np.array([columns.mean(), rows.mean(), len(rows)])


def touch(page, *moments):
    session = page.context.new_cdp_session(page)
    kinds = "touchStart", *["touchMove"] * (len(moments) - 1), "touchEnd"
    for kind, fingers in zip(kinds, [*moments, []], strict=True):
        points = [{"x": x, "y": y, "id": n} for n, (x, y) in enumerate(fingers)]
        session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})


def test_it_opens_with_the_verdict_and_keeps_a_name_as_text(page):
    assert page.title() == page.inner_text("h1") == f"Replay of {NAME}"
    assert page.inner_text("h1 + p").startswith("Worth it")
    assert page.evaluate("[...document.images].every((image) => image.naturalWidth > 0)")


def test_it_fits_a_phone(page):
    page.set_viewport_size({"width": 380, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 380


def test_the_slider_wipes_from_output_to_input(page):
    split, ends = page.get_by_label("Split"), []
    for key in "Home", "End":
        split.press(key)
        ends.append(picture(page, ".stack"))
    x, y = middle(page, ".stack")
    page.mouse.click(x, y)
    assert float(split.input_value()) == pytest.approx(50, abs=1)
    (output, given), both = ends, picture(page, ".stack")
    left, right = np.s_[:, 10:380], np.s_[:, 420:-10]
    assert (given[left] != output[left]).any() and (given[right] != output[right]).any()
    assert np.array_equal(both[left], given[left]) and np.array_equal(both[right], output[right])


def test_the_slider_shows_shaded_surfaces_or_depth(page):
    page.get_by_label("Colour image").press("Home")
    pictures = [picture(page, ".stack")]
    page.get_by_label("View").select_option("depth")
    pictures.append(picture(page, ".stack"))
    # The box and the wall both face the camera, so only their depth tells them apart.
    wall, box = np.s_[60:140, 410:470], np.s_[260:340, 410:470]
    shaded, depth = (np.abs(p[wall].mean((0, 1)) - p[box].mean((0, 1))).max() for p in pictures)
    assert shaded < 30 and depth > 100


def test_the_cloud_turns_by_mouse_keys_and_touch(page):
    start, (x, y) = box_in_cloud(page), middle(page, "canvas")
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x - 60, y, steps=3)
    page.mouse.up()
    dragged = box_in_cloud(page)
    assert dragged[0] < start[0] - 20  # what is near follows the hand

    page.keyboard.press("0")
    assert box_in_cloud(page) == pytest.approx(start, rel=0.02)
    for _ in range(4):
        page.keyboard.press("ArrowLeft")
    assert box_in_cloud(page) == pytest.approx(dragged, rel=0.02)

    page.keyboard.press("0")
    touch(page, [(x, y)], [(x - 30, y)], [(x - 60, y)])
    assert box_in_cloud(page) == pytest.approx(dragged, rel=0.02)
    touch(page, [(x - 60, y), (x + 60, y)], [(x - 30, y), (x + 30, y)])
    assert box_in_cloud(page)[2] < 0.6 * dragged[2]
