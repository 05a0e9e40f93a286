"""kafault ctl, where no consumer group is needed."""

import pytest

from support.control import ctl, ctl_json
from support.kafault import kafault
from support.routes import brokers_of
from support.wire import Wire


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
    assert "does not guess a group" in ctl(url, "start", "kill-member").stderr
    (waiting,) = ctl_json(url, "start", "kill-member", "-a", "group=billing")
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
