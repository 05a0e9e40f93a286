"""kafault ctl against one proxy. test_sidecars.py has it against several."""

import json
import re

import pytest

from support.browser import chromium
from support.clients import await_reading
from support.control import ctl, ctl_json
from support.kafault import PROGRAM, kafault, report_of
from support.reports import causes, only_group
from support.routes import brokers_of
from support.waiting import PATIENCE, Process, until
from support.wire import Wire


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


def test_rules_racks_addresses_and_scripts(controlled, script):
    through, control = controlled()
    url = control.url
    (rule,) = ctl_json(url, "arm", "api=Metadata hold", "times=1", "ttl=1h")
    with Wire(through.bootstrap) as wire:
        wire.send("Metadata", 12, Topics=[])
        assert ctl_json(url, "await-hit", rule["id"])[0]["hits"] == 1
        ctl_json(url, "release", rule["id"])
        assert wire.receive()["Brokers"]
    assert ctl_json(url, "disarm", rule["id"])[0]["state"] == "ended"
    assert ctl(url, "rules").stdout == "no fault is armed\n"

    ctl_json(url, "rack", "1", "az-9")
    port = ctl_json(url, "addresses")[0]["brokers"][0]["port"]
    assert "40001" in ctl(url, "advertise", "elsewhere", f"{port}=40001").stdout
    told = {(each["Host"], each["Port"]) for each in brokers_of(through.bootstrap)}
    assert ("elsewhere", 40001) in told
    assert brokers_of(through.bootstrap)[0]["Rack"] == "az-9"
    assert ctl_json(url, "unrack", "1")[0]["undone"] == [2]

    path = script(
        'local a = kf.args { ok = "yes" }\r\nkf.sleep "1ms"\r\nkf.expect(a.ok == "yes", "told no")'
    )
    for answer, status in (("yes", 0), ("no", 1)):
        (started,) = ctl_json(url, "start", path, "-a", f"ok={answer}")
        assert ctl(url, "await-script", started["id"]).returncode == status
    (waiting,) = ctl_json(url, "start", "kill-member")
    assert "stopped" in ctl(url, "stop", waiting["id"]).stdout
    assert "told no" in ctl(url, "scripts").stdout
    assert ctl(url, "scopes").stdout == "no scope is open\n"
    assert "kafault_connections" in ctl(url, "metrics").stdout
    assert ctl_json(url, "reset")[0]["undone"] == []
    assert ctl_json(url, "health") == [{"status": "ok", "proxy": url}]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "name a verb"),
        (["kil"], '"kill"'),
        (["kill", "billing"], "kafault ctl kill GROUP MEMBER"),
        (["await", "billing", "2"], "KEY=VALUE"),
        (["await", "billing", "within=7"], "7s"),
        (["start", "missing.lua"], "cannot read the script"),
        (["groups", "a/b\x1b"], r'unknown group "a/b\x1b"'),
        (["dump"], "--record-dir"),
        (["groups", "-o", "file"], "-o is for"),
    ],
)
def test_mistakes_get_one_line(controlled, words, message):
    _, control = controlled()
    result = ctl(control.url, *words)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert message in result.stderr


def test_a_proxy_that_has_gone_is_named(controlled):
    through, control = controlled()
    through.stop()
    result = kafault("ctl", "reset", env={"KAFAULT_CONTROL_URL": control.url})
    assert (result.returncode, f"no answer from {control.url}" in result.stderr) == (2, True)


def test_the_timeline_follows_the_proxy(controlled, fleet, group):
    through, control = controlled()
    with chromium() as browser:
        page = browser.new_page()
        troubles = []
        page.on("pageerror", troubles.append)
        page.goto(control.url)
        c0 = fleet(through.bootstrap, "confluent").start("c0")
        until(c0.owned, "an assignment")
        page.get_by_text("c0 joined").first.wait_for(timeout=PATIENCE * 1000)
        assert not troubles
