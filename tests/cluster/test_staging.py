"""What makes it safe to leave a proxy running in front of a shared cluster."""

import base64
import json
import os
import shutil
import signal
import ssl

import pytest

from support.clients import await_reading
from support.clusters import Pki
from support.control import CONTROL, Control, control_of, ctl, ctl_json
from support.kafault import kafault
from support.reports import causes, findings, only_group
from support.topics import unique
from support.waiting import now_ms, until
from support.wire import Wire, call

TOKEN = "s3cret-for-tests"


def test_beyond_loopback_the_port_demands_a_token(serve, fake, tmp_path):
    wide = ("-b", fake.address, "--control", "0.0.0.0:0")
    refused = kafault("proxy", "-l", "127.0.0.1:0", *wide)
    assert (refused.returncode, "--control-no-auth" in refused.stderr) == (2, True)
    assert control_of(serve(*wide, "--control-no-auth")).get("/v1/groups")["groups"] == []

    through = serve(*wide, env=os.environ | {"KAFAULT_CONTROL_TOKEN": TOKEN})
    stranger = control_of(through)
    for path in ("/", "/metrics", "/v1/groups", "/proxies", "/v1/events"):
        assert stranger.refusal("GET", path) == (401, "Authorization")
    assert control_of(through, token=TOKEN[:-1]).refusal("POST", "/v1/reset")[0] == 401
    assert stranger.get("/healthz")
    assert control_of(through, token=TOKEN).post("/v1/reset")
    password = base64.b64encode(f"anyone:{TOKEN}".encode()).decode()
    assert stranger.get("/version", headers={"Authorization": f"Basic {password}"})
    (tmp_path / "token").write_text(f"{TOKEN}\r\n")
    assert ctl_json(stranger.url, "groups", "--control-token-file", tmp_path / "token")
    assert "token" in ctl(stranger.url, "groups").stderr
    through.stop()
    assert TOKEN not in through.said + through.recording.read_text()


def test_a_web_page_cannot_drive_it(serve, fake):
    control = control_of(
        serve("-b", fake.address, *CONTROL, "--control-allow-host", "kafault.test")
    )
    for headers, field in [
        ({"Host": "rebound.example:8474"}, "Host"),
        ({"Origin": "https://elsewhere.example"}, "Origin"),
        ({"Origin": "null"}, "Origin"),
        ({"Origin": "http://127.0.0.1:1"}, "Origin"),
        ({"Sec-Fetch-Site": "cross-site"}, "Origin"),
    ]:
        assert control.refusal("POST", "/v1/rules", headers=headers, api="Fetch") == (403, field)
    assert control.get("/v1/rules", headers={"Host": "kafault.test:8474"}) == {"rules": []}
    assert control.get("/v1/rules", headers={"Origin": control.url}) == {"rules": []}


def test_sighup_renews_certificates_and_keeps_the_old_if_the_new_are_bad(
    serve, fake, pki, tmp_path
):
    renewed = Pki(tmp_path / "renewed")
    certificate, key = tmp_path / "proxy.pem", tmp_path / "proxy.key"

    def install(source):
        shutil.copy(source / "proxy.pem", certificate)
        shutil.copy(source / "proxy.key", key)

    def trusting(source):
        return ssl.create_default_context(cafile=source / "ca.pem")

    def connect(source):
        return Wire(
            through.bootstrap,
            wrap=lambda plain: trusting(source).wrap_socket(plain, server_hostname="127.0.0.1"),
        )

    install(pki)
    through = serve(
        *("-b", fake.address, *CONTROL, "--tls-cert", certificate, "--tls-key", key),
        *("--control-tls-cert", certificate, "--control-tls-key", key),
    )
    url = control_of(through).url
    assert "--control-ca" in ctl(url, "groups").stderr
    assert "plain HTTP" in ctl(url.replace("https", "http"), "groups").stderr
    with connect(pki) as old:
        certificate.write_text("half written")
        through.popen.send_signal(signal.SIGHUP)
        through.await_line("reloaded the rest")
        assert "kept the old certificates" in through.said
        assert ctl_json(url, "groups", "--control-ca", pki / "ca.pem")
        connect(pki).close()

        install(renewed)
        through.popen.send_signal(signal.SIGHUP)
        until(lambda: "kafault: reloaded" in through.errors, "the reload")
        assert Control(url, context=trusting(renewed)).get("/v1/groups")
        connect(renewed).close()
        assert old.call("Metadata", 12)["Brokers"]
    through.stop()


def test_sighup_replaces_the_script_and_drops_no_connection(serve, fake, script):
    def rule(rack):
        return script(f'kf.rack {{ broker = 1, rack = "{rack}" }}')

    through = serve("-b", fake.address, "-s", rule("first"))
    with Wire(through.bootstrap) as wire:

        def rack():
            return wire.call("Metadata", 12)["Brokers"][0]["Rack"]

        assert rack() == "first"
        script("kf.rack {")
        through.popen.send_signal(signal.SIGHUP)
        through.await_line("kept the old script")
        assert rack() == "first"
        rule("second")
        through.popen.send_signal(signal.SIGHUP)
        until(lambda: "kafault: reloaded" in through.errors, "the reload")
        assert rack() == "second"
    assert through.stop()["verdict"] == "pass"


def test_only_group_bounds_every_fault(controlled, fleet, group):
    other = unique("payroll")
    through, control = controlled("--only-group", "billing-*")
    members = fleet(through.bootstrap, "confluent")
    inside, outside = members.start("c0"), members.start("c1", group=other)
    await_reading([inside], 6)
    await_reading([outside], 6)

    assert control.refusal("POST", f"/v1/groups/{other}/kill", member="c1") == (403, "group")
    assert control.refusal("PUT", "/v1/advertise", host="elsewhere")[0] == 403
    source = f"""local kf = require "kafault"
        kf.group("{other}"):await_stable()
        kf.group("{other}"):leader():kill {{ mode = "evict" }}"""
    control.post("/v1/scripts", source=source)
    through.await_line("is outside --only-group")
    began_ms = now_ms()
    control.post("/v1/rules", api="Heartbeat", error="UNKNOWN_MEMBER_ID")
    until(lambda: inside.of_kind("lost"), "the fault to reach its group")
    control.post("/v1/rules", drop="close")
    control.post("/proxies/kafka/toxics", type="reset_peer")
    control.post("/proxies/kafka", enabled=False)
    until(lambda: inside.of_kind("error"), "the group to be cut off")
    await_reading([outside], 6, after_ms=now_ms())
    assert not outside.of_kind("lost", "revoked", "error", after_ms=began_ms)


def test_a_dry_run_counts_and_changes_nothing(controlled, fleet, group):
    through, control = controlled("--dry-run", "-f", "api=Heartbeat error=UNKNOWN_MEMBER_ID")
    c0 = fleet(through.bootstrap, "confluent").start("c0")
    await_reading([c0], 6)
    assert control.post(f"/v1/groups/{group}/kill", member="c0")["dry_run"]
    control.put("/v1/racks/1", rack="az-9")
    control.post("/v1/rules", api="Fetch", drop="close")
    control.post("/proxies/kafka/toxics", type="reset_peer")
    control.post("/proxies/kafka", enabled=False)
    control.get("/v1/rules/1/await", hits=5)
    await_reading([c0], 6, after_ms=now_ms())
    assert "az-9" not in str(call(through.bootstrap, "Metadata", 12, Topics=[]))
    assert not c0.of_kind("lost", "revoked", "error")
    report = through.stop()
    assert report["dry_run"]
    assert [each["hits"] > 0 for each in report["faults"]] == [True] * 6
    assert causes(only_group(report)["rebalances"]) == [("joined", "c0")]


@pytest.mark.parametrize(
    "rule",
    [
        {"kill": "silence", "member": "c0"},
        {"api": "Fetch", "drop": "empty"},
        {"api": "Fetch", "hold": True},
    ],
    ids=["kill", "empty", "hold"],
)
def test_a_partition_that_stands_still_undoes_everything(controlled, fleet, rule):
    through, control = controlled("--abort-if-paused", "2s")
    c0 = fleet(through.bootstrap, "confluent", session_ms=30_000).start("c0")
    await_reading([c0], 6)
    fault = control.post("/v1/rules", **rule)
    through.await_line("--abort-if-paused")
    assert now_ms() - fault["cursor"] >= 1000
    assert control.get("/v1/rules") == {"rules": []}
    await_reading([c0], 6, after_ms=now_ms())
    assert through.stop()["verdict"] == "fail"


def test_sigterm_undoes_faults_and_lets_last_commits_and_leaves_through(controlled, fleet):
    through, control = controlled("--drain", "10m")
    members = fleet(through.bootstrap, "confluent", session_ms=30_000)
    c0 = members.start("c0")
    await_reading([c0], 6)
    control.post("/v1/rules", api="OffsetCommit,LeaveGroup", hold=True)
    control.get("/v1/rules/1/await")
    through.popen.send_signal(signal.SIGTERM)
    through.await_line("every fault is undone")
    assert (
        control.refusal("GET", "/healthz")[0]
        == control.refusal("POST", "/v1/rules", api="Fetch")[0]
        == 503
    )
    members.client.stop()
    assert through.wait() == 0
    report = through.report()
    assert report["complete"]
    assert not findings(report)
    delivered = {
        each["api"]
        for each in through.events("call")
        if "delivered" in each["ago_ms"] and each["at_ms"] >= report["stop_ms"]
    }
    assert {"OffsetCommit", "LeaveGroup"} <= delivered


def test_a_drain_ends_at_its_limit(serve, fake):
    through = serve("-b", fake.address, "--drain", "300ms")
    with Wire(through.bootstrap) as wire:
        wire.call("Metadata", 12)
        assert through.stop()["complete"]
        assert wire.is_closed()


def test_options_come_from_the_environment_and_logs_can_be_json(launch, fake):
    variables = {
        "KAFAULT_BOOTSTRAP": fake.address,
        "KAFAULT_LISTEN": "127.0.0.1:0",
        "KAFAULT_CONTROL": "127.0.0.1:0",
        "KAFAULT_FAULT": "api=Fetch delay=1s\napi=Produce hold",
        "KAFAULT_DRY_RUN": "true",
        "KAFAULT_STRICT": "",
        "KAFAULT_SEED": "1",
        "KAFAULT_LOG_FORMAT": "json",
    }
    through = launch("proxy", "--seed", "2", env=os.environ | variables)
    rules = control_of(through).get("/v1/rules")["rules"]
    assert [(each["action"], each["dry_run"]) for each in rules] == [
        ("delay", True),
        ("hold", True),
    ]
    through.popen.terminate()
    assert through.wait() == 0
    lines = [json.loads(each) for each in through.errors]
    assert "seed 2" in lines[0]["message"]
    assert lines[-1]["verdict"] == "untested"

    result = kafault("proxy", env=variables | {"KAFAULT_DRAIN": "7"})
    assert (result.returncode, "KAFAULT_DRAIN" in result.stderr) == (2, True)
