"""The page that the control port serves, in Chromium, in front of the fake broker."""

import contextlib
import itertools
import json
import os
import re

import pytest

from support.browser import Report, chromium
from support.control import CONTROL, control_of, ctl
from support.wire import Wire

TOKEN = "a-token-for-the-page"


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def rebalance(fake):
    """A function that takes a group of one member, c0, to its next generation."""
    generations = itertools.count(1)
    roster = {"Leader": "m", "MemberId": "m", "Members": [{"MemberId": "m"}]}
    fake.answers["JoinGroup"] = lambda _: roster | {"GenerationId": next(generations)}
    wires = {}
    with contextlib.ExitStack() as stack:

        def join(through, group):
            if group not in wires:
                wires[group] = stack.enter_context(Wire(through.bootstrap, "c0"))
            own = {"GroupId": group, "MemberId": "m"}
            joined = wires[group].call(
                "JoinGroup", 0, **own, SessionTimeoutMs=600_000, ProtocolType="consumer"
            )
            wires[group].call("SyncGroup", 0, **own, GenerationId=joined["GenerationId"])

        yield join


def test_an_update_has_only_the_blocks_that_the_page_lacks(controlled, rebalance):
    through, control = controlled()
    for _ in range(200):
        rebalance(through, "billing")
    rebalance(through, "audit")
    first = control.post("/v1/timeline")
    rebalance(through, "billing")
    second = control.post("/v1/timeline", have=" ".join(first["blocks"]))
    assert not second["blocks"].keys() & first["blocks"].keys()
    assert len(json.dumps(second)) < len(json.dumps(first)) / 4
    blocks = first["blocks"] | second["blocks"]
    _, *groups = ("".join(map(blocks.get, digests)) for digests in second["sections"])
    assert len(json.loads(groups[0])["rebalances"]) == 201
    page = control.ask("GET", "/").text
    whole = re.search(r'id="group-0">(.*?)</script>', page, re.S)[1]
    assert json.loads(whole)["rebalances"] == json.loads(groups[0])["rebalances"]
    assert control.refusal("POST", "/v1/timeline", scope=7) == (404, "scope")


@pytest.mark.slow
@pytest.mark.xdist_group("html")
def test_the_page_keeps_the_readers_place_and_says_when_the_proxy_has_gone(
    browser, controlled, rebalance
):
    through, control = controlled()
    report = Report(browser, control.url)
    page = report.page
    assert "No consumer group" in report.text("main > :visible >> nth=-1")
    page.evaluate("window.isFirstLoad = true")
    rebalance(through, "billing")
    report.await_text("#details-heading", "Rebalance 1 ")
    page.get_by_role("button", name="Dark theme").click()
    page.locator("#timeline").press("+")
    view = report.view()

    rebalance(through, "billing")
    rebalance(through, "audit")
    report.await_text("#details-heading", "Rebalance 2 ")
    report.await_text(".tab", "new")
    assert report.texts(".tab") == ["billing", "auditnew"]
    assert report.view()[1] - report.view()[0] == pytest.approx(view[1] - view[0], abs=10)
    assert page.locator(":focus").get_attribute("id") == "timeline"

    page.locator("#rebalances .entry").first.click()
    view = report.view()
    rebalance(through, "billing")
    report.await_text("#rebalances .entry", re.compile("^3 "))
    assert report.text("#details-heading").startswith("Rebalance 1 ")
    assert report.text(":focus").startswith("1 ")
    assert report.view() == view
    page.get_by_label("Follow the newest rebalance").check()
    assert report.text("#details-heading").startswith("Rebalance 3 ")
    page.get_by_title("audit").click()
    assert report.texts(".tab") == ["billing", "audit"]
    assert report.text("#theme") == "Light theme"
    assert " so far after " in report.text("h1")
    assert report.troubles == []

    through.stop()
    report.await_text("#loss", "The proxy has gone")
    assert report.text("h1 .badge") == "NOT LIVE"
    page.get_by_title("billing").click()
    assert report.text("#details-heading").startswith("Rebalance 3 ")
    assert page.evaluate("window.isFirstLoad")
    assert all("Failed to load resource" in each for each in report.troubles)
    page.close()


@pytest.mark.slow
@pytest.mark.xdist_group("html")
def test_the_token_is_the_password_and_a_saved_copy_is_still(
    browser, serve, fake, rebalance, tmp_path
):
    environment = os.environ | {"KAFAULT_CONTROL_TOKEN": TOKEN}
    through = serve("-b", fake.address, *CONTROL, env=environment)
    stranger = control_of(through)
    assert "give it as the password" in stranger.ask("GET", "/").json["error"]
    rebalance(through, "billing")
    saved, downloaded = tmp_path / "saved.html", tmp_path / "downloaded.html"
    assert ctl(stranger.url, "report", "-o", saved, env=environment).stderr == ""
    downloaded.write_text(control_of(through, token=TOKEN).ask("GET", "/").text)
    copies = [Report(browser, each) for each in (saved, downloaded)]

    live = Report(browser, stranger.url.replace("//", f"//anyone:{TOKEN}@"))
    rebalance(through, "billing")
    live.await_text("#details-heading", "Rebalance 2 ")
    assert live.fragment("group=") == "#group=billing"
    for copy in copies:
        assert "this is a copy" in copy.text("#reasons")
        assert copy.text("#details-heading").startswith("Rebalance 1 ")
        assert not copy.page.locator("#live").is_visible()
    for each in (*copies, live):
        assert each.troubles == []
        each.page.close()
