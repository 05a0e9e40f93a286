"""kafault ctl against one proxy. test_sidecars.py has it against several."""

import json
import re

import pytest

from support.browser import Report, chromium
from support.clients import await_reading
from support.control import ctl, ctl_json
from support.kafault import PROGRAM, report_of
from support.matrix import in_matrix
from support.reports import causes, only_group
from support.streams import start_instance
from support.waiting import Process


def test_an_experiment_from_the_shell(controlled, fleet, processes, topic, group, tmp_path):
    through, control = controlled("--record-dir", tmp_path / "flight")
    url = control.url
    watch, events = (
        Process([PROGRAM, "ctl", "-u", url, *words])
        for words in (["watch"], ["events", "types=rebalance"])
    )
    processes.extend([watch, events])
    watch.await_line("no group has come through")
    assert ctl(url, "await", group, "within=10ms").returncode == 1
    (scope,) = ctl_json(url, "open", group, "max_pause=1ms")
    members = fleet(through.bootstrap, "confluent")
    c0, c1 = members.start("c0"), members.start("c1")
    await_reading([c0, c1], 6)
    table = ctl(url, "await", group, "members=2").stdout
    assert re.search(
        rf"stable .* c1 +- +{topic.name}/{','.join(map(str, sorted(c1.owned())))}\n", table
    )

    (kill,) = ctl_json(url, "kill", group, "c1", "mode=evict")
    (after,) = ctl_json(url, "await", group, f"cursor={kill['cursor']}", "fetching=true")
    assert [each["name"] for each in after["members"]] == ["c0"]
    watch.await_line(f"{topic.name}/0,1,2,3,4,5")
    assert json.loads(events.await_line("evicted"))["proxy"] == url
    assert "kill=evict" in ctl(url, "rules").stdout
    assert "c1 was evicted" in ctl(url, "report", f"cursor={kill['cursor']}").stdout
    assert ctl_json(url, "revive", group)[0]["undone"] == [kill["id"]]

    closed = ctl(url, "close", scope["id"], "-o", tmp_path / "scope.xml")
    assert (closed.returncode, "max-pause" in (tmp_path / "scope.xml").read_text()) == (1, True)
    assert ctl(url, "dump", "--last", "30m", "-o", tmp_path / "dump").returncode == 0
    assert ("evicted", "c1") in causes(only_group(report_of(tmp_path / "dump"))["rebalances"])


@pytest.mark.parametrize(
    ("library", "role", "options"),
    [
        ("confluent", "consume", {}),
        in_matrix("java", "share", {}),
        in_matrix("java", "stream", {"assignor": "server"}),
    ],
    ids=["classic", "share", "streams"],
)
def test_the_timeline_follows_the_proxy(controlled, fleet, group, tmp_path, library, role, options):
    through, control = controlled()
    with chromium() as browser:
        report = Report(browser, control.url)
        members = fleet(through.bootstrap, library, role, **options)
        for number in range(2):
            if role == "stream":
                member = start_instance(members, tmp_path, number)
            else:
                member = members.start(f"c{number}")
            report.await_text("#details-heading", f"{member.name} joined")
            control.get(f"/v1/groups/{group}/await", members=number + 1, fetching="true")
        control.post(f"/v1/groups/{group}/kill", member=member.name, mode="evict")
        report.await_text("#details-heading", re.compile("took.*was evicted, after fault 1"))
        assert report.texts(".pane h3")[-1] == "6 partitions"
        assert report.page.locator("#tasks-pane").count() == (role == "stream")
        report.page.screenshot(path=tmp_path / "page.png", full_page=True)
        assert report.troubles == []
