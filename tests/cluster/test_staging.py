"""What makes it safe to leave a proxy running in front of a shared cluster."""

import signal

import pytest

from support.clients import await_reading
from support.reports import causes, findings, only_group
from support.topics import unique
from support.waiting import now_ms, until
from support.wire import call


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
    assert not findings(report, through.recording)
    delivered = {
        each["api"]
        for each in through.events("call")
        if "delivered" in each["ago_ms"] and each["at_ms"] >= report["stop_ms"]
    }
    assert {"OffsetCommit", "LeaveGroup"} <= delivered
