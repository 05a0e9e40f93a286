"""The HTML report, in Chromium. What it shows is held to the JSON and text reports."""

import itertools
import json
import re

import pytest

from support import synthetic
from support.browser import Report, chromium
from support.kafault import ROOT, kafault, report_of
from support.synthetic import START_MS, Call, Recording

# One browser serves them all.
pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("html")]

HOSTILE = "</script><!--<script><img src=x onerror=alert(1)>\"'&amp;\u2028\x1b\u202e"
HOSTILE_SHOWN = HOSTILE[:-3] + r"\u2028\x1b\u202e"
COLUMNS_WITH_TEXT = """(canvas) => {
    const { width, height } = canvas;
    const { data } = canvas.getContext("2d").getImageData(0, height / 2, width, height / 2);
    const dark = [...data.keys()].filter((at) => at % 4 === 0 && data[at + 1] < 70);
    return dark.map((at) => (at / 4) % width);
}"""
HEBREW = "\u05e9\u05dc\u05d5\u05dd"


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def record(tmp_path):
    return lambda events: synthetic.write(tmp_path / "recording.jsonl", events)


@pytest.fixture
def show(browser, tmp_path):
    opened = []

    def open_report(recording, edit=None, **options):
        path = tmp_path / f"report-{len(opened)}.html"
        result = kafault("report", recording, "-o", path)
        assert result.returncode == 0, result.stderr
        if edit:
            path.write_text(edit(path.read_text()))
        opened.append(Report(browser, path, **options))
        return opened[-1]

    yield open_report
    for report in opened:
        report.await_drawing()
        report.page.close()
        assert report.troubles == []


def a_minute(protocol="eager"):
    """Three members form a group. At 20 s a fourth joins, and at 40 s one leaves."""
    recording = Recording()
    group = recording.group(protocol, partitions=12)
    c0, *_ = group.join("c0", "c1", "c2")
    recording.wait(START_MS + 20_000 - recording.now_ms)
    group.join("c3", reason="scaling up")
    recording.wait(START_MS + 40_000 - recording.now_ms)
    c0.leave()
    c0.close()
    group.rebalance()
    recording.wait(START_MS + 60_000 - recording.now_ms)
    return ended(recording)


def troubled(name="billing", member="c1", topic="orders", words="scaling up", others=1):
    """In the last group, a member commits what is not its own at 20 s, and is killed at 40 s."""
    recording = Recording()
    for index in range(others):
        recording.group(name=f"calm-{index}", topic=topic).join("c0")
    group = recording.group(name=name, topic=topic)
    group.join("c0")
    (second,) = group.join(member, reason=words)
    recording.wait(START_MS + 20_000 - recording.now_ms)
    second.commit(partition=1, offset=0)
    recording.wait(20_000)
    second.kill("disconnect")
    recording.wait(8000)
    recording.event("script", name="test.lua", state="failed", message=words)
    return ended(recording)


def assigned_by_broker(api, exchanges):
    """Each member joins, 2 s after the last, with these fields in its request and response."""
    recording = Recording()
    recording.topic("orders", 2)
    for epoch, (name, (request, response)) in enumerate(exchanges.items(), 1):
        asked = {"GroupId": "billing", "MemberId": name, "MemberEpoch": 0}
        answer = {"MemberId": name, "MemberEpoch": epoch, "HeartbeatIntervalMs": 5000}
        call = Call(recording, recording.connect(name), api, asked | request)
        call.forward().answer(**answer | response).deliver()
        recording.now_ms += 2000
    return ended(recording)


def with_data(section, **fields):
    """An edit of the page that sets those fields of one section's data, each by a function."""

    def edit(html):
        text = re.search(rf'id="{section}">(.*?)</script>', html, re.S)[1]
        data = json.loads(text)
        data |= {key: make(data.get(key)) for key, make in fields.items()}
        return html.replace(text, json.dumps(data).replace("<", r"\u003c"))

    return edit


def ended(recording):
    recording.event("end")
    return recording.events


@pytest.mark.parametrize("name", ["format-1-evict", "format-1-evict-848"])
def test_a_real_run_is_told_in_the_text_reports_words(show, name):
    recording = ROOT / "tests" / "recordings" / f"{name}.jsonl"
    text = " ".join(kafault("report", recording).stdout.split())
    (group,) = report_of(recording)["groups"]
    report = show(recording)
    assert text.startswith(report.text("h1"))
    assert "not processing" in report.text("footer")
    assert report.text("#checks summary").replace("Checks", "Checks:") in text
    assert "was evicted, after fault" in report.text("#details-heading")
    entries = report.page.get_by_role("list", name="Rebalances").get_by_role("button").all()
    for entry, rebalance in zip(entries, group["rebalances"], strict=True):
        entry.click()
        assert report.text("#details-heading") in text
        assert report.figures("#details")["Moved"].split()[0] == str(len(rebalance["moved"]))
        for partition, change, owners, pause, _ in report.rows("reassignments"):
            # The text puts long names on a line of their own.
            names = re.escape(owners.replace("→", "->")).replace("…", r"\S*")
            pause = re.escape(pause)
            told = rf"{change} {partition} ({names} {pause}|{pause} {names})"
            assert change == "first assigned" or re.search(told, text)
        for more in report.page.locator("#requests .more").all():
            more.click()
        calls = sorted(rebalance["calls"], key=lambda call: call["received_ms"])
        for (_, member, api, *_), call in zip(report.rows("requests"), calls, strict=True):
            assert (api, call["member"].endswith(member.lstrip("…"))) == (call["api"], True)


@pytest.mark.parametrize("scheme", ["light", "dark"])
@pytest.mark.parametrize("protocol", ["eager", "cooperative"])
def test_a_pause_of_50ms_shows_in_a_minute_on_just_the_lanes_that_paused(
    show, record, protocol, scheme
):
    recording = record(a_minute(protocol))
    rebalance = report_of(recording)["groups"][0]["rebalances"][1]
    assert {each["ms"] for each in rebalance["paused"]} == {50}
    moved = {each["partition"] for each in rebalance["moved"]}
    assert 0 < len(moved) < 12
    report = show(recording, color_scheme=scheme)
    assert report.view() == (0, 60_000)
    paused = report.lanes_with("pause", "partitions", 12, 20_050)
    assert paused == (set(range(12)) if protocol == "eager" else moved)
    assert not report.lanes_with("pause", "partitions", 12, 30_000)


def test_the_mouse_selects_zooms_and_pans(show, record):
    report = show(record(a_minute()))
    mouse, keyboard = report.page.mouse, report.page.keyboard
    mouse.click(*report.point("partitions", 40_020, 5, 12))
    assert report.text("#details-heading") == "Rebalance 3 at 40.0s, took 25ms: c0 left"
    mouse.click(*report.point("rebalances", 20_010))
    assert report.text("#details-heading") == "Rebalance 2 at 20.0s, took 25ms: c3 joined"
    assert report.text("#details q") == "scaling up"
    assert report.figures("#details")["Moved"] == "6 where 3 would do"
    assert report.tip("members", 10_000, 0, 4)[0] == "c0: 4 partitions"
    assert report.tip("members", 30_000, 0, 4)[0] == "c0: 3 partitions"
    assert report.tip("members", 50_000, 0, 4)[0] == "c0: not seen in the group"
    assert report.tip("partitions", 30_000, 11, 12) == [
        "orders/11",
        "owned by c3, 20.025s to 40.000s",
    ]

    x, y = report.point("partitions", 30_000)
    mouse.move(x, y)
    keyboard.down("Control")
    mouse.wheel(0, -150)
    keyboard.up("Control")
    report.page.locator("#range", has_not_text="60.0s").wait_for()
    assert report.view() == pytest.approx((15_000, 45_000), abs=200)
    mouse.down()
    mouse.move(*report.point("partitions", 20_000))
    mouse.up()
    assert report.view() == pytest.approx((25_000, 55_000), abs=200)
    report.page.get_by_role("button", name="Whole run").click()
    report.page.get_by_role("button", name="Zoom in").click()
    assert report.view() == (10_000, 40_000)
    mouse.dblclick(*report.point("rebalances", 20_010))
    assert report.view() == (19_975, 20_075)
    half = report.canvas("partitions").bounding_box()["width"] / 2
    for columns in report.columns_of("pause", "partitions", 12):
        assert max(columns) - min(columns) == pytest.approx(half, abs=3)


def test_the_keyboard_alone_reaches_everything(show, record):
    report = show(record(a_minute()))
    press = report.page.keyboard.press
    focused = report.page.locator(":focus")
    for _ in range(20):
        press("Tab")
        assert focused.evaluate("each => getComputedStyle(each).outlineStyle") == "solid"
        if focused.get_attribute("id") == "timeline":
            break
    for key, number in [("n", 3), ("n", 3), ("p", 2), ("p", 1), ("p", 1), ("n", 2)]:
        press(key)
        assert report.text("#details-heading").startswith(f"Rebalance {number} ")
    for key, view in [
        ("+", (10_000, 40_000)),
        ("ArrowRight", (16_000, 46_000)),
        ("ArrowLeft", (10_000, 40_000)),
        ("z", (19_975, 20_075)),
        ("-", (19_950, 20_150)),
        ("0", (0, 60_000)),
    ]:
        press(key)
        assert report.view() == view

    assert report.lanes_with("hue-1", "partitions", 12, 30_000) == {3, 4, 5}
    press("ArrowDown")
    assert report.text("#readout").startswith("Rebalances in view: Rebalance 1 at 0ms")
    press("+")
    assert report.text("#readout") == (
        "Rebalances in view: Rebalance 2 at 20.0s, took 25ms: c3 joined; "
        "Rebalance 3 at 40.0s, took 25ms: c0 left"
    )
    press("ArrowDown")
    assert report.text("#readout").startswith("At 25.000s: c0: 3 partitions")
    press("0")
    assert report.text("#readout").startswith("At 30.000s: c0: 3 partitions")
    assert report.lanes_with("hue-0", "partitions", 12, 30_000) == {0, 1, 2}
    assert not report.lanes_with("hue-1", "partitions", 12, 30_000)
    for _ in range(4):
        press("ArrowDown")
    assert report.text("#readout").startswith("At 30.000s: orders/0; owned by c0")

    press("Tab")
    assert focused.text_content().startswith("2 c3 joined")
    press("ArrowDown")
    assert focused.text_content().startswith("3 c0 left")
    assert focused.get_attribute("aria-current") == "true"
    assert report.text("#details-heading").endswith("c0 left")


def test_the_theme_follows_the_system_until_it_is_chosen(show, record):
    report = show(record(a_minute()), color_scheme="dark")

    def brightness():
        """Of a place on a canvas where nothing is drawn."""
        read = "canvas => canvas.getContext('2d').getImageData(20, 0, 1, 1).data[0]"
        return report.canvas("time").evaluate(read)

    assert brightness() < 50
    report.page.emulate_media(color_scheme="light")
    toggle = report.page.get_by_role("button", name="Dark theme")
    toggle.wait_for()
    assert brightness() > 200
    toggle.click()
    assert brightness() < 50


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_pauses_and_members_differ_in_more_than_hue(show, record, scheme):
    report = show(record(a_minute()), color_scheme=scheme)

    def luminance(name):
        read = "name => getComputedStyle(document.body).getPropertyValue(name)"
        channels = bytes.fromhex(report.page.evaluate(read, f"--{name}")[1:])
        weights = (0.2126, 0.7152, 0.0722)
        return sum(w * (c / 255) ** 2.2 for w, c in zip(weights, channels, strict=True))

    for hue, other in itertools.product(range(7), ["pause", "text"]):
        darker, lighter = sorted([luminance(f"hue-{hue}"), luminance(other)])
        assert (lighter + 0.05) / (darker + 0.05) >= (3 if other == "pause" else 4.5)
    report.await_drawing()
    textures = report.page.locator("#members-pane .swatch").evaluate_all(
        """all => all.map((each) => each.getContext("2d").getImageData(0, 0, 8, 8).data)
            .map((bytes) => [...new Uint32Array(bytes.buffer)])
            .map((pixels) => pixels.map((pixel) => +(pixel === pixels[0])).join(""))"""
    )
    assert len(set(textures)) == len(textures) == 4


@pytest.mark.parametrize("others", [1, 8])
def test_a_finding_shows_its_requests_in_its_group_time_and_lane(show, record, others):
    recording = record(troubled(others=others))
    report = show(recording)
    assert report.text("h1").startswith("FAIL after 48.0s")
    assert report.text("#group-name") == "Group billing classic-eager, range"
    if others == 1:
        report.page.get_by_role("button", name="calm-0").click()
    else:
        report.page.get_by_role("combobox", name="Group").select_option(index=0)
    assert report.text("#group-name").startswith("Group calm-0 ")
    assert not report.page.locator("#faults-pane, #findings-pane").count()
    report.page.get_by_role("button", name="at 20.0s in billing").click()
    assert report.text("#group-name").startswith("Group billing ")
    checks = {each["name"]: each for each in report_of(recording)["checks"]}
    events = checks["commits-owned"]["findings"][0]["events"]
    assert [(row[1], int(row[4])) for row in report.rows("events")] == [
        (each["what"], each["line"]) for each in events
    ]
    assert events[-1]["what"] == "OffsetCommit"
    first, last = report.view()
    assert first <= events[0]["at_ms"] - START_MS < 20_000 < last < 30_000
    assert report.tip("evidence", 20_000) == [f"At 20.0s: OffsetCommit, line {events[-1]['line']}"]
    assert "only for partitions that it owns" in report.text("#evidence")
    assert {row[1] for row in report.rows("member-requests")} == {"c1"}
    assert "fail commits-owned at 20.0s" in report.text("#readout")
    assert report.text(".labels .current") == "orders/1"
    assert report.tip("findings", 20_000)[0].startswith("fail commits-owned")
    report.page.keyboard.press("Escape")
    assert not report.page.locator("#evidence").is_visible()


def test_every_check_has_its_meaning():
    listed = (ROOT / "tests/promises/interface.txt").read_text()
    meanings = (ROOT / "proxy/report/web/check_meanings.js").read_text()
    checks = set(re.findall(r"^check (\S+)$", listed, re.M))
    assert set() < checks <= set(re.findall(r'^  "?([a-z-]+)"?:', meanings, re.M))


def test_a_link_opens_the_same_view(show, record):
    recording = record(troubled(HOSTILE))
    report = show(recording)
    report.page.locator("#findings .link").first.click()
    report.page.keyboard.press("p")
    report.page.keyboard.press("+")
    report.page.mouse.click(*report.point("members", sum(report.view()) // 2, 1, 2))
    parts = ("#group-name", "#evidence", "#details-heading", "#member h3", "#range")
    shown = [report.text(each) for each in parts]
    assert all(shown)
    opened = show(recording, fragment=report.fragment("member=c1&from="))
    assert [opened.text(each) for each in parts] == shown

    opened.page.evaluate("location.hash = 'group=calm-0&from=1000&to=3000'")
    opened.await_text("#group-name", "calm-0")
    assert (opened.view(), opened.page.locator("#evidence").is_visible()) == ((1000, 3000), False)
    opened.page.evaluate("location.hash = 'group=gone&finding=x&rebalance=9&from=z&to=1e999'")
    opened.await_text("#details-heading", "No rebalance is chosen.")
    assert opened.view() == (0, 48_000)


def test_diagnoses_come_first_and_members_show_their_margins(show, record):
    events = [
        {"line": line, "at_ms": START_MS + ms, "what": what, "error": None, "connection": 3}
        for line, ms, what in [(40, 10_000, "Fetch"), (50, 15_000, "LeaveGroup")]
    ]
    diagnosis = {
        "kind": "poll-loop",
        "group": "calm-0",
        "members": ["c0"],
        "message": HOSTILE,
        "cure": "Raise max.poll.interval.ms above 14000.",
        "inferred": True,
        "likely_cause": "setting",
        "at_ms": START_MS + 15_000,
        "events": events,
    }
    groupless = diagnosis | {"group": None, "members": [], "events": []}
    margins = {
        "session_timeout_ms": 45_000,
        "longest_heartbeat_gap_ms": 9000,
        "poll_interval_ms": 7000,
        "longest_poll_gap_ms": None,
    }
    more = {"subscription": ["orders", "refunds"], "margins": margins}
    diagnose = with_data("run", diagnoses=lambda _: [diagnosis, groupless])
    measure = with_data("group-0", members=lambda members: [each | more for each in members])
    report = show(record(troubled()), edit=lambda html: measure(diagnose(html)))
    assert report.texts("main > :visible")[0].startswith(
        f"Diagnosespoll-loopat 15.0s in calm-0: {HOSTILE_SHOWN} (inferred)What to change: Raise"
    )
    report.page.get_by_role("button", name="billing", exact=True).click()
    report.page.get_by_role("button", name="at 15.0s in calm-0").click()
    assert report.text("#group-name").startswith("Group calm-0 ")
    assert report.view() == (9000, 16_000)
    assert [row[:2] for row in report.rows("events")] == [
        ["10.000s", "Fetch"],
        ["15.000s", "LeaveGroup"],
    ]
    assert report.text("#details-heading") == "The group did not rebalance in this time."
    facts = report.figures("#member")
    assert facts["Subscription"] == "orders, refunds"
    assert facts["Session timeout"] == "45.0s; at most 9.0s between heartbeats (20%)"
    assert facts["Poll interval"] == "7.0s"
    report.page.get_by_role("button", name="at 15.0s", exact=True).click()
    assert report.text("#evidence h2") == "poll-loop at 15.0s"


def test_the_time_with_two_readers_is_drawn_and_covers_no_label(show, record):
    recording = Recording()
    group = recording.group(partitions=2)
    c0, zombie = group.join("c0", "c1")
    recording.wait(START_MS + 10_000 - recording.now_ms)
    zombie.heartbeats = False
    group.remove(zombie)
    group.rebalance(c0)
    recording.wait(4000)
    zombie.fetch([1], 5)
    zombie.close()
    recording.wait(26_000)
    recording = record(ended(recording))
    assert report_of(recording)["groups"][0]["totals"]["longest_overlap_ms"] == 4000
    report = show(recording)
    assert report.lanes_with("overlap", "partitions", 2, 12_000) == {1}
    assert not report.lanes_with("overlap", "partitions", 2, 15_000)
    assert report.tip("partitions", 12_000, 1, 2)[-1] == "two readers for 4.0s, 10.050s to 14.050s"
    assert report.texts("#legend :visible")[2] == "two readers"
    # The new owner's name has moved from the start of its bar to the end of the overlap.
    written = report.canvas("partitions").evaluate(COLUMNS_WITH_TEXT)
    assert any(0 < each - report.column(14_050) < 30 for each in written)


POD = "consumer-payments-settlement-reconciliation-eu-west-1-pod-{}"
THREAD = "word-count-{}0e8400-e29b-41d4-a716-446655440000-StreamThread-1-consumer"
TOPIC = "com.example.payments.settlement.reconciliation.completed-events.avro.v2"


def test_long_names_lose_what_they_share_and_are_whole_on_hover(show, record):
    labels_by_names = {
        (POD.format(2), POD.format(3), "kcat"): ["…eu-west-1-pod-2", "…eu-west-1-pod-3", "kcat"],
        ("consumer-payments-settlement-1",) * 2: [
            "…payments-settlement-1",
            "…payments-settlement-1#2",
        ],
        (THREAD.format(55), THREAD.format(66)): ["…count-550e8400…", "…count-660e8400…"],
    }
    recording = Recording()
    for number, names in enumerate(labels_by_names):
        group = recording.group(name=f"payments-settlement-reconciliation-{number}", topic=TOPIC)
        group.join(names[0])
        recording.wait(5000)
        group.join(*names[1:])
    report = show(record(ended(recording)), viewport={"width": 1280, "height": 900})
    assert report.texts(".tab") == [f"…reconciliation-{number}" for number in range(3)]
    for number, (names, labels) in enumerate(labels_by_names.items()):
        report.page.get_by_title(f"payments-settlement-reconciliation-{number}", exact=True).click()
        assert report.texts("#members-pane .labels > div") == labels
        assert report.rows("reassignments")[0][2].endswith(f" → {labels[1]}")
        assert report.cut_off(".labels > div, .labels span, .table, .tab") == []
        assert report.tip("members", 15_000, 0, len(names))[0].startswith(f"{names[0]}: ")
        report.page.mouse.click(*report.point("members", 15_000, 0, len(names)))
        assert report.text("#member h3") == names[0]
    assert report.texts("#partitions-pane .labels > div")[5] == "…completed-events.avro.v2/5"
    assert report.tip("partitions", 15_000, 5, 6)[0] == f"{TOPIC}/5"


def test_a_killed_members_partitions_are_paused_while_it_still_owns_them(show, record):
    report = show(record(troubled()))
    assert report.lanes_with("pause", "partitions", 6, 45_000) == {3, 4, 5}
    assert report.tip("partitions", 45_000, 4, 6)[1:] == [
        "owned by c1, 0.125s to 48.000s",
        "paused 8.0s, and not fetched since, 40.000s to 48.000s",
    ]
    assert report.lanes_with("fault", "members", 2, 40_000) == {1}
    assert report.tip("faults", 45_000)[0].startswith("Fault 1: kill=disconnect")
    report.page.get_by_role("button", name="1 hit, from 40.0s").click()
    assert report.view() == pytest.approx((36_800, 48_000), abs=100)
    assert report.text("#details").strip() == "Fault 1 caused no rebalance in this group."
    assert not report.page.locator("#rebalances [aria-current]").count()
    report.page.keyboard.press("p")
    assert report.text("#details-heading").endswith("c1 joined")


def test_names_stay_text(show, record):
    recording = record(troubled(HOSTILE, HOSTILE, HEBREW, HOSTILE))
    report = show(recording)
    assert report.text("#group-name").startswith(f"Group {HOSTILE_SHOWN} ")
    assert report.text("#details q") == HOSTILE_SHOWN
    assert HOSTILE_SHOWN in report.text("#reasons")
    assert "</script><!--" in report.text("#faults")
    assert "</script><!--" in report.tip("members", 10_000, 1, 2)[0]
    assert report.rows("reassignments")[0][0] == f"\u2068{HEBREW}\u2069/3"
    assert not re.search("[\x1b\u2028\u202e]", report.text("main"))
    assert report.page.locator("img").count() == 0
    assert report.page.locator("script").count() == 4


def test_the_policy_stops_code_that_is_not_the_pages_own(show, record):
    intruder = "<script>document.body.id = 'ran'</script></body>"
    report = show(record(a_minute()), edit=lambda html: html.replace("</body>", intruder))
    assert report.text("h1").startswith("PASS")
    assert report.page.locator("#ran").count() == 0
    assert "Content Security Policy" in report.troubles.pop()


def test_the_same_recording_gives_the_same_bytes(record):
    recording = record(troubled())
    first, second = (kafault("report", recording, "--format", "html").stdout for _ in range(2))
    assert first == second
    assert first.endswith("</html>\n")


def test_marks_are_drawn(show, record):
    marks = [{"at_ms": START_MS + 30_000, "text": "deploy begins"}]
    report = show(record(a_minute()), edit=with_data("run", marks=lambda _: marks))
    assert report.lanes_with("text", "marks", 1, 30_000) == {0}
    assert report.tip("marks", 30_000) == ["At 30.0s: deploy begins"]


def test_a_share_group_gives_a_partition_several_owners(show, record):
    both = {"TopicPartitions": [{"TopicId": synthetic.topic_id(1), "Partitions": [0, 1]}]}
    exchange = ({"SubscribedTopicNames": ["orders"]}, {"Assignment": both})
    report = show(
        record(assigned_by_broker("ShareGroupHeartbeat", {"s0": exchange, "s1": exchange}))
    )
    assert report.tip("partitions", 3000, 0, 2) == [
        "orders/0",
        "owned by s0, 0.000s to 4.000s",
        "owned by s1, 2.000s to 4.000s",
    ]
    assert report.lanes_with("hue-0", "partitions", 4, 3000) == {0, 2}


def test_streams_members_show_their_tasks_and_servers(show, record):
    def exchange(host, **roles):
        topology = {"Subtopologies": [{"SubtopologyId": "0", "SourceTopics": ["orders"]}]}
        tasks = {
            f"{role}Tasks": [{"SubtopologyId": "0", "Partitions": roles.get(role, [])}]
            for role in ("Active", "Standby", "Warmup")
        }
        return {"Topology": topology, "UserEndpoint": {"Host": host, "Port": 80}}, tasks

    exchanges = {"s0": exchange("a", Active=[0, 1]), "s1": exchange("b", Standby=[0], Warmup=[1])}
    report = show(record(assigned_by_broker("StreamsGroupHeartbeat", exchanges)))
    assert report.texts("#members-pane .labels small") == ["a:80", "b:80"]
    assert report.tip("members", 3000, 1, 2)[0] == "s1: 1 standby, 1 warm-up; 0 partitions"
    assert report.tip("tasks", 3000, 1, 2) == [
        "Task 0_1",
        "s0 active, 0.000s to 4.000s",
        "s1 warm-up, 2.000s to 4.000s",
    ]
    assert report.texts("#legend :visible")[1:4] == ["active task", "standby task", "warm-up task"]


def test_a_connect_group_has_members_and_no_partitions(show, record):
    report = show(record(a_minute("connect")))
    assert report.text("#group-name") == "Group billing other, connect"
    assert not report.page.locator("#partitions-pane").count()
    assert report.lanes_with("hue-0", "members", 4, 30_000) == {0}
    assert not report.lanes_with("hue-0", "members", 4, 50_000)
    assert list(report.figures("#totals")) == ["Rebalances"]


def test_an_empty_run_says_so(show, record):
    report = show(record(ended(Recording())))
    assert report.text("h1") == "UNTESTED after 0ms, seed 1"
    assert report.page.get_by_text("No consumer group came through the proxy.").is_visible()
    assert not report.page.locator("#timeline").is_visible()


def test_a_big_group_is_all_there(show, record):
    report = show(record(synthetic.churn(members=200, partitions=2000, rebalances=25)))
    assert report.texts(".pane h3") == ["212 members", "2,000 partitions"]
    assert report.figures("#totals")["Paused"].startswith("48,000 ")
    entries = report.page.locator("#rebalances li button")
    assert entries.count() == 25
    # Every line of pixels has the pauses of every rebalance but the first.
    lines = report.canvas("partitions").evaluate("canvas => canvas.height")
    for columns in report.columns_of("pause", "partitions", lines):
        assert sum(each - 1 not in columns for each in columns) == 24

    entries.last.click()
    assert report.text("#details-heading").endswith("joined")
    assert report.figures("#details")["Paused"] == "2,000 of 2,000 partitions"
    report.page.get_by_role("button", name="Fit all lanes").click()
    report.page.locator("#partitions-pane .scroller").evaluate("each => each.scrollTo(0, 1e6)")
    labels = report.page.locator("#partitions-pane .labels > div")
    labels.get_by_text("/1999").wait_for()
    assert labels.count() == 16
    assert report.tip("partitions", report.view()[1] - 5000, 15, 16)[1].startswith(
        "owned by c77#2, "
    )


def test_a_storm_is_listed_a_page_at_a_time(show, record):
    report = show(record(synthetic.churn(members=2, partitions=2, rebalances=1100, calm_ms=2000)))
    report.page.locator("#rebalances [aria-current]").press("End")
    assert report.text("#details-heading").startswith("Rebalance 1100 ")
    report.page.get_by_role("button", name="1,000 earlier").click()
    assert report.text("#rebalances [aria-current]").startswith("1000 ")
