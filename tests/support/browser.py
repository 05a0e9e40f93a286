"""Opens HTML reports in Chromium, and reads what their canvases show."""

import contextlib
import os
import shutil

import pytest

from support.waiting import PATIENCE

OFFLINE_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]
# For each lane, the columns of its canvas that have the colour, on a line above its label.
COLUMNS_OF_COLOUR = """(canvas, [name, lanes]) => {
    const hex = getComputedStyle(canvas).getPropertyValue(name).trim();
    const wanted = [1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16));
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    return Array.from({ length: lanes }, (_, lane) => {
        const y = Math.floor(((lane + 0.15) * canvas.height) / lanes);
        const at = 4 * y * canvas.width;
        return Array.from({ length: canvas.width }, (_, x) => x).filter((x) =>
            wanted.every((value, channel) => data[at + 4 * x + channel] === value));
    });
}"""


@contextlib.contextmanager
def chromium():
    """Without Chromium the test is skipped, but never in CI."""
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)
    if not program:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not on PATH")
    # It is slow to import, and most runs that collect these tests leave them out.
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=program, args=OFFLINE_FLAGS, chromium_sandbox=os.geteuid() != 0
        )
        yield browser
        browser.close()


class Report:
    """An open file, or the page that a proxy serves at a URL.

    `troubles` gathers its errors, its dialogs and its requests for anything from elsewhere.
    """

    def __init__(self, browser, source, fragment="", **options):
        is_served = isinstance(source, str)
        url = source if is_served else source.as_uri()
        options.setdefault("viewport", {"width": 1400, "height": 1000})
        self.page = browser.new_page(offline=not is_served, **options)
        self.page.set_default_timeout(PATIENCE * 1000)
        self.troubles = []
        self.page.on("console", lambda said: said.type == "error" and self.note(said.text))
        self.page.on("pageerror", self.note)
        self.page.on("dialog", lambda dialog: (self.note(dialog.message), dialog.dismiss()))
        own = url.rpartition("@")[2].partition("?")[0]
        self.page.on("request", lambda asked: own in asked.url or self.note(asked.url))
        self.page.goto(url + fragment)

    def note(self, trouble):
        self.troubles.append(str(trouble))

    def await_drawing(self):
        self.page.evaluate(
            "new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"
        )

    def text(self, selector):
        self.await_drawing()
        return self.page.locator(selector).text_content()

    def texts(self, selector):
        self.await_drawing()
        return self.page.locator(selector).all_text_contents()

    def await_text(self, selector, text):
        self.page.locator(selector, has_text=text).first.wait_for()

    def fragment(self, holding):
        """The address from its "#", once that has the text in it."""
        self.page.wait_for_url(lambda url: holding in url)
        return "#" + self.page.url.partition("#")[2]

    def cut_off(self, selector):
        """The texts of those elements that have more than shows."""
        self.await_drawing()
        return self.page.locator(selector).evaluate_all(
            "all => all.filter((e) => e.scrollWidth > e.clientWidth).map((e) => e.textContent)"
        )

    def rows(self, table):
        return self.page.locator(f"#{table} tbody tr").evaluate_all(
            "rows => rows.map((row) => [...row.cells].slice(0, -1).map((cell) => cell.textContent))"
        )

    def figures(self, selector):
        return dict(zip(self.texts(f"{selector} dt"), self.texts(f"{selector} dd"), strict=True))

    def view(self):
        """The two ends of the timeline, in milliseconds from the start of the run."""
        ends = []
        for end in self.text("#range").split(" to "):
            minutes, _, seconds = end.removesuffix("s").rpartition("m")
            ends.append(round(60_000 * int(minutes or 0) + 1000 * float(seconds)))
        return tuple(ends)

    def canvas(self, pane):
        self.await_drawing()
        return self.page.locator(f"#{pane}-pane .window > canvas")

    def column(self, at_ms):
        first, last = self.view()
        return (at_ms - first) / (last - first) * self.canvas("time").bounding_box()["width"]

    def point(self, pane, at_ms, lane=0, lanes=1):
        """A place for the mouse."""
        self.canvas(pane).scroll_into_view_if_needed()
        box = self.canvas(pane).bounding_box()
        return box["x"] + self.column(at_ms), box["y"] + (lane + 0.5) * box["height"] / lanes

    def tip(self, *place):
        self.page.mouse.move(*self.point(*place))
        return self.texts("#tip > div")

    def columns_of(self, colour, pane, lanes):
        return self.canvas(pane).evaluate(COLUMNS_OF_COLOUR, [f"--{colour}", lanes])

    def lanes_with(self, colour, pane, lanes, at_ms):
        """The lanes that have the colour within a few pixels of that time."""
        column = self.column(at_ms)
        return {
            lane
            for lane, columns in enumerate(self.columns_of(colour, pane, lanes))
            if any(abs(each - column) <= 3 for each in columns)
        }
