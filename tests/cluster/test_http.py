"""The control port, driven as a test would drive it, and judged by what the consumers saw."""

import pytest
from prometheus_client.parser import text_string_to_metric_families

from support.clients import await_reading
from support.control import holdings
from support.reports import assert_passes, causes, findings, only_group
from support.topics import unique
from support.waiting import now_ms, until


@pytest.mark.parametrize(("library", "assignor"), [("confluent", "range"), ("franz-go", "server")])
def test_kill_the_owner_and_wait_for_the_group(controlled, fleet, topic, group, library, assignor):
    through, control = controlled()
    path = f"/v1/groups/{group}"
    assert control.refusal("GET", f"{path}/await", within="10ms") == (408, "within")
    members = fleet(through.bootstrap, library, assignor=assignor)
    consumers = {name: members.start(name) for name in ("c0", "c1", "c2")}
    await_reading(consumers.values(), 6)
    before = control.get(f"{path}/await", members=3)
    assert holdings(before) == {name: each.owned() for name, each in consumers.items()}
    assert [each["id"] for each in control.get("/v1/groups")["groups"]] == [group]
    events = control.stream(types="rebalance")

    kill = control.post(f"{path}/kill", member=f"owner:{topic.name}/0", mode="evict")
    victim = kill["member"]
    assert 0 in holdings(before)[victim]
    assert 590_000 < kill["expires_ms"] - now_ms() <= 600_000
    assert control.refusal("POST", f"{path}/kill", member=victim)[1] == "member"
    after = control.get(f"{path}/await", cursor=kill["cursor"], fetching="true")
    survivors = {name: each for name, each in consumers.items() if name != victim}
    await_reading(survivors.values(), 6)
    assert holdings(after) == {name: each.owned() for name, each in survivors.items()}
    assert (after["killed"], control.get(path)["state"]) == ([victim], "stable")
    assert next(events)["cause"] | {"reason": None} == after["last_rebalance"]["cause"] | {
        "reason": None
    }

    since = control.get("/v1/report", cursor=kill["cursor"])
    assert causes(only_group(since)["rebalances"]) == [("evicted", victim)]
    assert len(only_group(control.get("/v1/report"))["rebalances"]) > 1
    metrics = {
        (sample.name, *sorted(sample.labels.values())): sample.value
        for family in text_string_to_metric_families(control.ask("GET", "/metrics").text)
        for sample in family.samples
    }
    assert metrics["kafault_rebalances_total", group, "evicted"] == 1
    assert metrics["kafault_faults_armed", "kill"] == 1
    assert metrics["kafault_pause_seconds_count", group] >= 2
    assert metrics["kafault_requests_total", "Fetch"] > 0

    revival = control.post(f"{path}/revive", member=victim)
    assert revival["undone"] == [kill["id"]]
    control.get(f"{path}/await", members=3, cursor=revival["cursor"])
    await_reading(consumers.values(), 6)
    assert not findings(through.stop(), through.recording)


def test_a_cursor_keeps_the_calm_before_a_fault_from_answering(controlled, fleet, group):
    through, control = controlled()
    path = f"/v1/groups/{group}/await"
    c0 = fleet(through.bootstrap, "confluent").start("c0")
    control.get(path, members=1)
    rule = control.post(
        "/v1/rules", api="Heartbeat", error="REBALANCE_IN_PROGRESS", times=1, after="1s"
    )
    assert control.get(path, members=1)["rebalances"] == 1
    assert control.get(path, members=1, cursor=rule["cursor"])["rebalances"] == 2
    assert c0.of_kind("revoked", after_ms=rule["cursor"])


def test_a_scenario_runs_and_gives_its_result(controlled, fleet, group):
    through, control = controlled()
    members = fleet(through.bootstrap, "confluent")
    c0, c1 = members.start("c0"), members.start("c1")
    await_reading([c0, c1], 6)
    arguments = {"group": group, "members": 2, "mode": "evict"}
    script = control.post("/v1/scripts", scenario="kill-member", args=arguments)
    assert control.get(f"/v1/scripts/{script['id']}/await")["state"] == "done"
    until(lambda: c0.of_kind("lost") or c1.of_kind("lost"), "the victim to notice")
    assert_passes(through.stop(), through.recording)


def test_parallel_tests_share_a_proxy_through_scopes(controlled, fleet):
    through, control = controlled()
    groups = unique("first"), unique("second")
    first = control.post("/v1/scopes", groups=[groups[0]], max_rebalances=1)
    second = control.post("/v1/scopes", groups=["second-*"], name="bystander")
    assert control.refusal("POST", "/v1/scopes", groups=[groups[1]]) == (409, "groups")
    assert len(control.get("/v1/scopes")["scopes"]) == 2
    members = fleet(through.bootstrap, "confluent")
    victim, bystander = (members.start(f"c{n}", group=each) for n, each in enumerate(groups))
    await_reading([victim], 6)
    await_reading([bystander], 6)

    refusal = control.refusal(
        "POST", f"/v1/groups/{groups[1]}/kill", member="c1", scope=first["id"]
    )
    assert refusal == (403, "group")
    rule = control.post(
        "/v1/rules", api="Heartbeat", error="REBALANCE_IN_PROGRESS", every=2, scope=first["id"]
    )
    control.get(f"/v1/rules/{rule['id']}/await", hits=3)
    failed = control.delete(f"/v1/scopes/{first['id']}")
    assert (failed["verdict"], only_group(failed)["id"]) == ("fail", groups[0])
    assert "max-rebalances" in findings(failed)
    assert control.get("/v1/rules") == {"rules": []}
    assert victim.of_kind("revoked")
    assert not bystander.of_kind("revoked")
    passed = control.delete(f"/v1/scopes/{second['id']}")
    assert (passed["verdict"], passed["faults"]) == ("pass", [])

    again = control.post("/v1/scopes", groups=[groups[1]])
    control.post("/v1/rules", api="DescribeAcls", group=groups[1], delay="1s")
    answer = control.ask("DELETE", f"/v1/scopes/{again['id']}", format="text")
    assert (answer.headers["Kafault-Verdict"], "never fired" in answer.text) == ("untested", True)
